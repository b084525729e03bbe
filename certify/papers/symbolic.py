"""Identities, by SymPy. Only the audit's own expressions come here, never a user's."""

import operator
from typing import Any

import sympy

from certify.papers.expressions import Node, parse, variable
from certify.papers.findings import exactly
from certify.papers.outcomes import Outcome

_OPERATIONS: dict[str, Any] = {name: getattr(sympy, name) for name in ("sqrt", "exp", "log", "asin")}
_OPERATIONS |= {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "^": operator.pow}
_OPERATIONS |= {"pi": lambda: sympy.pi, "Phi": lambda x: (1 + sympy.erf(x / sympy.sqrt(2))) / 2}


def positive(names: str) -> Any:
    return sympy.symbols(names, positive=True)


def formula(text: str, /, **symbols: Any) -> Any:
    """An expression of the prover's language as one of SymPy's."""

    def convert(node: Node) -> Any:
        if node.kind == "number":
            return sympy.Rational(node.leaf)
        return symbols[node.leaf] if node.kind == "variable" else _OPERATIONS[node.kind](*map(convert, node.arguments))

    return convert(parse(text, {name: variable(name) for name in symbols}))


def equal(statement: str, left: Any, right: Any = 0) -> Outcome:
    """Proved if the difference, a matrix or a scalar, simplifies to 0. Failing to simplify refutes nothing."""
    gaps = left - right
    gaps = [sympy.expand(gap) for gap in (gaps if isinstance(gaps, sympy.MatrixBase) else [gaps])]
    return exactly(statement, all(gap == 0 or sympy.simplify(gap) == 0 for gap in gaps) or None)


def identity(left: str, right: str, names: str = "") -> Outcome:
    """`left` = `right` for all positive values of the named variables."""
    symbols = {name: positive(name) for name in names.split()}
    return equal(f"{left} = {right}", formula(left, **symbols), formula(right, **symbols))
