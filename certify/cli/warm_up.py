"""`certify warm-up`."""

import click

from certify.cli.output import say


@click.command("warm-up")
def command() -> None:
    """Compile the kernels now, once for each installation.

    Otherwise each is compiled when it is first needed. That run then takes longer, and proves the same.

    \b
    Example:
      certify warm-up
    """
    from certify.exercises import warm_up

    warm_up()
    say("the kernels are compiled")
