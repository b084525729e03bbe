"""Which rules a witness applies. This is for reports: no bound rests on it."""

from collections.abc import Iterator
from typing import Any, Literal

import msgspec

from certify.rules.rule import Rule

Side = Literal["lower", "upper"]

ONE_SIDED: dict[str, Side] = {
    **dict.fromkeys(("layer", "mean-field", "rounding", "structured", "truncation"), "lower"),
    **dict.fromkeys(("blend", "gaussian", "indicators", "potts-sdp", "quadratic"), "upper"),
    **dict.fromkeys(("sdp", "stars", "sum-of-squares", "triangles"), "upper"),
}


def rules_in(witness: object, side: Side | None = None) -> list[str]:
    """The name of each rule, once, outermost first. With a `side`, the proofs of the other side alone are left out."""
    names: dict[str, None] = {}
    level = list(_outermost(witness))
    while level:
        level = [rule for rule in level if side is None or _only_side(rule) in (None, side)]
        names |= dict.fromkeys(map(_name, level))
        level = list(_outermost([msgspec.structs.astuple(rule) for rule in level]))
    return list(names)


def rules_behind(proof: object, side: Side) -> list[str]:
    """For a proof that is known to give this side: one that aims at the other side gives both if it drops nothing."""
    return rules_in(proof, side) or rules_in(proof)


def holds_proof(statement: object) -> bool:
    """Marginals can also be proved by walks, which apply no rule."""
    cutoffs = getattr(statement, "cutoffs", None)
    return any(_outermost(statement)) or (cutoffs is not None and bool((cutoffs > 0).any()))


def _outermost(part: object) -> Iterator[Rule]:
    if isinstance(part, Rule):
        yield part
    elif isinstance(part, msgspec.Struct):
        yield from _outermost(msgspec.structs.astuple(part))
    elif isinstance(part, list | tuple):
        for item in part:
            yield from _outermost(item)


def _name(rule: Rule) -> str:
    return str(rule.__struct_config__.tag)


def _only_side(rule: Any) -> Side | None:
    match _name(rule):
        case "twin":
            return _only_side(rule.proof)
        case "incomplete":
            return rule.side
        case "structured" if len(rule.averaged) == 0:  # it is exact
            return None
        case "mini-bucket" if (rule.weights < 0).any():
            return "lower"
        case "mini-bucket" if len(rule.weights) > len(rule.order):  # with a region for each variable it is exact
            return "upper"
    return ONE_SIDED.get(_name(rule))
