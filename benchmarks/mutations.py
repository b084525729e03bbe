"""The faults that `mutants` plants: a charge deleted, a rounding direction flipped or dropped, a check removed."""

import ast
import re
from collections import Counter
from dataclasses import dataclass

CHARGE = re.compile(
    r"(\w+_)?(slack|error|radius|defect|doubt|tail|miss|charge|distance|underflow|roundings)|in_sums|in_logs"
    r"|UNIT|TINY|PAD|FLOOR|\w+_(ERROR|DOUBT|ROUNDINGS)"
)
CHECK = re.compile(r"_?require\w*|check_all|check_model|refuse_unsupported")
REFUSAL = re.compile(r"raise (Rejected|TooLarge|Unchecked|InputError|expected|\w+\.ends_early)")
CHARGING = re.compile(r"gamma|\w+_(error|defect|slack)")
OTHER_END = {"lo": "hi", "hi": "lo", "lower": "upper", "upper": "lower", "a": "b", "b": "a"}


@dataclass(frozen=True)
class Mutant:
    file: str
    name: str  # it has no line number, so that it outlasts edits elsewhere
    kind: str
    lines: range
    in_function: bool
    source: bytes


def _last_name(node):
    return getattr(node, "id", None) or getattr(node, "attr", "")


def _changes(node):
    """Each (kind, text to put in the node's place)."""
    text = ast.unparse
    called = _last_name(node.value.func) if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) else ""
    increased = text(node.target) if isinstance(node, ast.AugAssign) else ""
    skipped = "if False: {}".format  # unlike `pass`, it leaves a closure its variables
    if CHECK.fullmatch(called) or (isinstance(node, ast.Raise) and REFUSAL.match(text(node))):
        yield "check removed", skipped(text(node))
    elif called == "charge" or CHARGE.fullmatch(increased) or "ERROR" in increased:
        yield "charge deleted", skipped(text(node))
    elif isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
        if CHARGE.fullmatch(_last_name(node)):
            yield "charge deleted", f"(0 * {text(node)})"
        elif _last_name(node) == "SAFETY":
            yield "charge deleted", "1"
        elif isinstance(node, ast.Attribute) and node.attr in OTHER_END:
            yield "end swapped", f"({text(node.value)}).{OTHER_END[node.attr]}"
    elif isinstance(node, ast.Constant) and node.value == "fc":  # mpmath's floor, then ceiling
        yield "rounding flipped", "'cf'"
    elif isinstance(node, ast.Call):
        name, arguments = _last_name(node.func), [text(argument) for argument in node.args]
        if name in ("up", "down", "_raised", "_lowered"):
            yield "rounding dropped", f"({arguments[0]})"
        if name in ("up", "down"):
            yield "rounding flipped", f"(-{name}(-({arguments[0]})))"
        elif name == "nextafter" and arguments[0] == "x":
            yield "rounding dropped", "x"
        elif name == "outward":
            yield "rounding dropped", f"Interval(*map(__import__('numpy').asarray, ({', '.join(arguments)},)))"
        elif name in ("widened", "printable") and isinstance(node.func, ast.Attribute):
            yield "rounding dropped", f"({text(node.func.value)})"
        elif name == "sum_up" and len(arguments) > 1:
            for k, argument in enumerate(node.args):
                if not any(kind == "charge deleted" for kind, _ in _changes(argument)):
                    yield "charge deleted", f"sum_up({', '.join(arguments[:k] + arguments[k + 1 :])})"
        elif CHARGING.fullmatch(name):
            yield "charge deleted", f"(0 * {text(node)})"


def _nodes(node, function=""):
    """Every node but the names of called functions, with the function that it is in."""
    yield node, function
    if isinstance(node, ast.JoinedStr | ast.Raise):  # a message
        return
    function = node.name if isinstance(node, ast.FunctionDef) else function
    for child in ast.iter_child_nodes(node):
        is_callee = isinstance(node, ast.Call) and child is node.func
        yield from list(_nodes(child, function))[is_callee:]


def mutants_of(file, source):
    starts, seen = [0], Counter()
    for line in source.splitlines(keepends=True):
        starts.append(starts[-1] + len(line))
    for node, function in _nodes(ast.parse(source)):
        for kind, replacement in _changes(node):
            name = f"{file} {function or 'top'}: {kind}: {ast.unparse(node)[:70].strip()}"
            seen[name] += 1
            start, end = starts[node.lineno - 1] + node.col_offset, starts[node.end_lineno - 1] + node.end_col_offset
            padding = "\n" * (node.end_lineno - node.lineno)  # every line keeps its number
            padded = replacement + padding if isinstance(node, ast.stmt) else f"({replacement}{padding})"
            yield Mutant(
                file,
                name if seen[name] == 1 else f"{name} #{seen[name]}",
                kind,
                range(node.lineno, node.end_lineno + 1),
                bool(function),
                source[:start] + padded.encode() + source[end:],
            )
