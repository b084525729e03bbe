"""`certify fit`."""

from typing import Any

import click

from certify.cli import options, questions
from certify.cli.answers import answer_to, deliver
from certify.cli.destinations import FITTED, Output
from certify.cli.output import say_rows
from certify.files import write_atomically
from certify.formats.convert import json_bytes
from certify.formats.load import load
from certify.queries.fit import BOUNDS, fit


@click.command("fit")
@click.argument("data", type=click.Path())
@click.option("--save", type=Output(FITTED), metavar="MODEL", help="Write the fitted model here.")
@click.option("--graph", type=click.Path(), metavar="MODEL", help="Couple only the pairs that this model couples.")
@click.option("--format", "format", metavar="NAME", help="The graph's format, where its content does not tell.")
@click.option("--bound", type=click.Choice(BOUNDS), default=BOUNDS[0], show_default=True, help="Stands in for log Z.")
@click.option("--ridge", type=float, default=0.1, show_default=True, help="The precision of a normal prior.")
@questions.header_option
@questions.shared_options
def command(
    data: str,
    save: str | None,
    graph: str | None,
    format: str | None,
    output: str | None,
    time_limit: float,
    as_json: bool,
    **settings: Any,
) -> None:
    """Fit an Ising model to the rows of DATA, a CSV or .npy file of spins, and prove its log-likelihood.

    \b
    Example:
      certify fit spins.csv --save fitted.json -o fitted.cert.json
    """
    edges = None if graph is None else load(graph, format=format)
    answer = answer_to(lambda: fit(data, graph=edges, time_limit=options.time_left(time_limit), **settings))
    model_file = save, lambda path: write_atomically(path, json_bytes(answer.model))
    deliver(answer, load(answer.model), output, as_json, model_file, fitted=answer.model)
    if save is None and not as_json:
        listed = [(f"h{i}", h) for i, h in enumerate(answer.model["fields"])]
        listed += [(f"w{i},{j}", w) for i, j, w in answer.model["couplings"]]
        say_rows((name, repr(value)) for name, value in listed)
