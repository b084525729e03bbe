"""`certify generate`"""

from typing import Any

import click

from certify.cli.destinations import Output
from certify.cli.interruption import held
from certify.families import FAMILIES, LAWS, generate
from certify.files import write_atomically
from certify.formats.convert import json_bytes, packed


@click.command("generate")
@click.argument("family", type=click.Choice(list(FAMILIES)), metavar="FAMILY")
@click.argument("size", type=int)
@click.option("-o", "--output", type=Output(), help="Write here, not to standard output.")
@click.option("--seed", type=int, default=0, show_default=True)
@click.option("--coupling", type=float, default=1.0, show_default=True, help="Multiplies every coupling.")
@click.option("--law", type=click.Choice(list(LAWS)), help="Of the couplings. [default: normal; ferromagnet: constant]")
@click.option("--field", type=float, default=0.0, show_default=True, help="Fields are uniform between ± this.")
@click.option("--degree", type=int, help="For regular. [default: 3]")
@click.option("--periodic", is_flag=True, help="For grid, lattice and potts: join opposite sides.")
@click.option("--hidden", type=int, help="For rbm: the hidden spins. [default: half of SIZE]")
@click.option("--states", type=int, help="For potts. [default: 3]")
@click.option("--shuffle", is_flag=True, help="Number the variables at random. Z stays the same.")
def command(family: str, size: int, output: str | None, **options: Any) -> None:
    """Write a seeded random model as JSON.

    \b
    FAMILY       the model
    sk           SIZE spins, all coupled, with couplings divided by sqrt(SIZE)
    grid         a square of side SIZE
    lattice      a cube of side SIZE
    regular      a random regular graph on SIZE spins
    ferromagnet  SIZE spins, all coupled, with positive couplings divided by SIZE
    rbm          SIZE visible spins and a hidden layer, with couplings divided by sqrt(SIZE)
    potts        a square of side SIZE, whose variables have several states

    \b
    Example:
      certify generate grid 30 --law uniform --field 0.25 --seed 1 -o grid.json
    """
    content = json_bytes(generate(family, size, **options))
    if output is None:
        click.echo(content.decode(), nl=False)
    else:
        with held():
            write_atomically(output, packed(content, output))
