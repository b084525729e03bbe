"""`certify audit`"""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict

import click

from certify.cli import output
from certify.cli.options import json_option
from certify.cli.prove import digits_option, point_text
from certify.papers.outcomes import PROVED, REFUTED, TESTED, UNDECIDED, bracket


@click.command("audit")
@click.argument("names", nargs=-1, metavar="[NAME]...")
@digits_option
@json_option
def command(names: tuple[str, ...], digits: int, as_json: bool) -> int:
    """Check the claims of Li-Risteski (2016) and the Wainwright-Jordan slides.

    With no NAME: the main findings, then every other verdict. With an entry's number or name: all its checks.

    \b
    Example:
      certify audit
      certify audit G entropy-as-printed P27 --digits 50

    Exit status: 0 if every verdict is the recorded one; 1 if a calculation contradicts one; 3 if one is undecided.
    """
    from certify.papers.audit import audit  # SymPy is slow to load, and `certify --help` imports this module
    from certify.papers.entries import HEADLINES, NOT_DECIDABLE

    result = audit(*names, digits=digits)
    claims, changed = [asdict(claim) for claim in result.claims], [claim.id for claim in result.changed]
    verdicts = {claim.verdict for claim in result.changed}
    status = output.REFUTED if verdicts - {UNDECIDED} else output.UNDECIDED if verdicts else output.PROVED
    if as_json:
        output.say_json({"claims": claims, "changed": changed, "not_decidable": NOT_DECIDABLE})
        return status
    for claim in claims:
        in_full = bool(names) or claim["id"] in changed
        output.say(f"{claim['id']} {claim['name']}: {claim['verdict'].upper()} ({claim['source']})")
        for label, text in _rows(claim, numbers=in_full or claim["id"] in HEADLINES, checks=in_full):
            output.say(*_wrapped(label, text))
        output.say("")
    if not names:
        output.say("Not decidable by computation", *(f"  {id:<11}{why}" for id, why in NOT_DECIDABLE.items()), "")
    counts = Counter(claim["verdict"] for claim in claims)
    output.say(", ".join(f"{count} {verdict}" for verdict, count in sorted(counts.items())) + ".")
    output.say(f"NOT AS RECORDED: {', '.join(changed)}" if changed else "Every verdict is the recorded one.")
    return status


def _rows(claim: dict, numbers: bool, checks: bool) -> Iterator[tuple[str, str]]:
    yield "statement", claim["statement"]
    if claim["verdict"] != claim["recorded"]:
        yield "recorded", claim["recorded"]
    for check in claim["checks"]:
        place = f" at {point_text(check['witness'])}" * bool(check["witness"])
        place += f": {check['detail']}" * bool(check["detail"])
        if checks:
            yield check["role"], f"{check['statement']}: {check['verdict']}{place}"
        elif check["verdict"] == REFUTED:
            yield "witness", f'"{check["statement"].partition(" for ")[0]}" is false{place}'
    yield "note" if claim["recorded"] in (PROVED, TESTED) else "erratum", claim["note"]
    for name, ends in claim["enclosures"].items() if numbers else ():
        yield "enclosure", f"{name}: {bracket(ends)}"


def _wrapped(label: str, text: str) -> list[str]:
    """Lines break only outside square brackets."""
    glued = re.sub(r" (?=[^[]*\])", "~", text)
    lines = textwrap.wrap(
        glued, 116, initial_indent=f"  {label:<11}", subsequent_indent=" " * 13, break_long_words=False
    )
    return [line.replace("~", " ") for line in lines]
