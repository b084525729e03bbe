"""A small language of real expressions: parsed, never executed; then enclosed and differentiated."""

from __future__ import annotations

import ast
import operator
import re
import unicodedata
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any, TypeAlias

from certify.errors import InputError
from certify.kernel.arithmetic import scalar
from certify.kernel.arithmetic.scalar import hull, real
from certify.papers import functions, reals

Number: TypeAlias = Any
"""A Fraction for as long as a value is known exactly, and a `Real` from then on."""

LONGEST_TEXT = 2000
_LONGEST_FRACTION = 8000  # bits; a longer one goes on as an interval


def _divide(x: Number, y: Number) -> Number:
    if not (y > 0 or y < 0):
        raise ValueError("a divisor may be zero")
    return x / y


def _power(x: Number, y: Number) -> Number:
    """x^0 is 1 for every x, as in a polynomial."""
    if isinstance(y, Fraction) and y.denominator == 1 and abs(y) < 2**64:
        whole = (x if abs(y) <= 100 else real(x)) ** abs(int(y))
        return whole if y >= 0 else _divide(1, whole)
    x = real(x)
    if x.a == 0 and y > 0:
        return hull(0, _power(x.b, y) if x.b > 0 else 0)
    if not x > 0:
        raise ValueError("only whole powers of a number that may not be positive are defined")
    return scalar.exp(scalar.log(x) * y)


# Each operation, and its derivatives with respect to its arguments x and y where they are known.
OPERATIONS: dict[str, tuple[Callable[..., Number], *tuple[str | None, ...]]] = {
    "+": (operator.add, "1", "1"),
    "-": (operator.sub, "1", "-1"),
    "*": (operator.mul, "y", "x"),
    "/": (_divide, "1/y", "-x/y^2"),
    "^": (_power, "y*x^(y-1)", "x^y*log(x)"),
    "pi": (scalar.pi,),
    "abs": (abs, "x/abs(x)"),
    "sqrt": (scalar.sqrt, "1/(2*sqrt(x))"),
    "exp": (scalar.exp, "exp(x)"),
    "log": (scalar.log, "1/x"),
    "sin": (functions.sin, "cos(x)"),
    "asin": (reals.asin, "1/sqrt(1-x^2)"),
    "atan": (reals.atan, "1/(1+x^2)"),
    "erf": (reals.erf, "2/sqrt(pi)*exp(-x^2)"),
    "Phi": (scalar.normal_cdf, "phi(x)"),
    "Hbits": (functions.spin_bits, "-atanh(x)/log(2)"),
    "h": (functions.sharp_entropy, None),
    "eta": (functions.truncated_entropy, None),
}

# Everything else is written in the language. The arguments are x and y.
DEFINITIONS = {
    "e": "exp(1)",
    "ln": "log(x)",
    "log2": "log(x)/log(2)",
    "arcsin": "asin(x)",
    "arctan": "atan(x)",
    "cos": "1-2*sin(x/2)^2",
    "tan": "sin(x)/cos(x)",
    "sinh": "(exp(x)-exp(-x))/2",
    "cosh": "(exp(x)+exp(-x))/2",
    "tanh": "1-2/(exp(2*x)+1)",
    "atanh": "(log(1+x)-log(1-x))/2",
    "min": "(x+y-abs(x-y))/2",
    "max": "(x+y+abs(x-y))/2",
    "phi": "exp(-x^2/2)/sqrt(2*pi)",
    "H": "log(2)*Hbits(x)",
    "G": "2/pi",
    "b0": "21.8202",
    "q0": "phi(3^(1/4))*(3^(-1/4)-3^(-3/4))",
    "kappa": "-log(1-q0)",
    "Fc": "(1-1/sqrt(sqrt(3)*x))^2/25",
    "F": "sqrt(x)*Fc(x)",
}
_SIGNS: dict[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^"}
_RELATIONS: dict[type, str] = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "=="}
_SPELLINGS = str.maketrans({"^": "**", "≤": "<=", "≥": ">=", "−": "-", "×": "*", "·": "*", "π": "pi"})


class Node:
    """An operation on other nodes, or a leaf: a "number" with its value, or a "variable" with its name."""

    def __init__(self, kind: str, *arguments: Node, leaf: Number = None) -> None:
        self.kind, self.arguments, self.leaf = kind, arguments, leaf
        self.variables: set[str] = {leaf} if kind == "variable" else set().union(*(a.variables for a in arguments))
        self._derivatives: dict[str, Node] = {}

    def value(self, known: dict[Any, Number]) -> Number:
        """Enclose the value. `known` gives the variables by name and collects the nodes. Raises ValueError
        unless the expression is certainly defined throughout."""
        if not self.arguments and self.kind != "pi":
            return self.leaf if self.kind == "number" else known[self.leaf]
        if self not in known:
            result = OPERATIONS[self.kind][0](*(argument.value(known) for argument in self.arguments))
            long = isinstance(result, Fraction) and (result.numerator * result.denominator).bit_length()
            known[self] = real(result) if long > _LONGEST_FRACTION else result
        return known[self]

    def derivative(self, variable: str) -> Node:
        """Where this can be evaluated too, it is the derivative. Raises ValueError if none is known."""
        if variable not in self.variables or self.kind == "variable":
            return number(variable in self.variables)
        if variable not in self._derivatives:
            terms, names = [], dict(zip("xy", self.arguments, strict=False))
            for argument, rule in zip(self.arguments, OPERATIONS[self.kind][1:], strict=True):
                if variable in argument.variables:
                    if rule is None:
                        raise ValueError(f"the derivative of {self.kind} is not known")
                    terms.append(Node("*", parse(rule, names), argument.derivative(variable)))
            self._derivatives[variable] = Node("+", *terms) if len(terms) == 2 else terms[0]
        return self._derivatives[variable]


def number(value: Number) -> Node:
    return Node("number", leaf=Fraction(value) if isinstance(value, int | float) else value)


def variable(name: str) -> Node:
    return Node("variable", leaf=name)


def spelled(text: str) -> str:
    """With names as the parser reads them: π is pi, and Python folds letters such as ℯ into plain ones."""
    return unicodedata.normalize("NFKC", text.translate(_SPELLINGS))


def parse(text: str, names: Mapping[str, Node]) -> Node:
    sides, relations = parse_chain(text, names)
    if relations:
        raise InputError(f"{text!r}: a number is needed here, not a comparison")
    return sides[0]


def parse_chain(text: str, names: Mapping[str, Node]) -> tuple[list[Node], list[str]]:
    """The sides of `a < b <= c`, and the relations between them."""
    source = " ".join(text.translate(_SPELLINGS).split())
    if len(source) > LONGEST_TEXT:
        raise InputError(f"an expression may have {LONGEST_TEXT} characters, and this one has {len(source)}")
    try:
        # Python would skip a comment, and warn about a string or a number that runs into a word.
        if stray := re.search(r"[^\w .,+*/()<=>-]|(?<![\w.])[\d.]+(?![\d.]|[eE][-+]?\d)[^\W\d]", source):
            raise InputError(f"{text!r}: cannot read {stray[0]!r}; write products with * and use only ( ) brackets")
        tree = ast.parse(source, mode="eval").body
        if not isinstance(tree, ast.Compare):
            return [_build(tree, source, names)], []
        if any(type(relation) not in _RELATIONS for relation in tree.ops):
            raise InputError(f"{text!r}: the comparisons are {', '.join(_RELATIONS.values())}")
        sides = [_build(side, source, names) for side in (tree.left, *tree.comparators)]
        return sides, [_RELATIONS[type(relation)] for relation in tree.ops]
    except SyntaxError as error:
        raise InputError(f"{text!r}: {error.msg}; write products with *, and equality with ==") from None
    except (RecursionError, MemoryError):
        raise InputError("the expression is nested too deeply") from None


def _build(tree: ast.expr, source: str, names: Mapping[str, Node]) -> Node:
    match tree:
        case ast.Constant(value=int() | float()):
            digits = ast.get_source_segment(source, tree) or ""
            if re.fullmatch(r"[\d.]+([eE][-+]?\d{1,3})?", digits):
                return number(Fraction(digits))
        case ast.BinOp(left, sign, right) if type(sign) in _SIGNS:
            return Node(_SIGNS[type(sign)], _build(left, source, names), _build(right, source, names))
        case ast.UnaryOp(ast.UAdd() | ast.USub() as sign, operand):
            return Node("-" if isinstance(sign, ast.USub) else "+", number(0), _build(operand, source, names))
        case ast.Name(name):
            return names[name] if name in names else _apply(name, [])
        case ast.Call(ast.Name(name), arguments, []):
            if name in names:
                raise InputError(f"{name} has a value, so it is not a function here; write products with *")
            return _apply(name, [_build(argument, source, names) for argument in arguments])
    raise InputError(f"cannot read {ast.get_source_segment(source, tree)!r} as arithmetic on real numbers")


def _apply(name: str, arguments: list[Node]) -> Node:
    if name in OPERATIONS:
        wanted = len(OPERATIONS[name]) - 1
    elif name in DEFINITIONS:
        wanted = len({"x", "y"} & set(re.findall(r"\w+", DEFINITIONS[name])))
    elif arguments:
        known = ", ".join(sorted(filter(str.isidentifier, OPERATIONS | DEFINITIONS), key=str.lower))
        raise InputError(f"there is no function {name!r}; the functions and constants are {known}")
    elif name == "inf":
        raise InputError("inf is not a number; it can only be the end of a range, as in x=0..inf")
    else:
        raise InputError(f"{name!r} has no value: give it a range, as in {name}=0..1")
    if len(arguments) != wanted:
        raise InputError(f"{name} takes {wanted} argument{'s' * (wanted != 1)}, not {len(arguments)}")
    if name in OPERATIONS:
        return Node(name, *arguments)
    return parse(DEFINITIONS[name], dict(zip("xy", arguments, strict=False)))


def evaluate(text: str, /, **values: Number) -> Number:
    """Enclose an expression at the current precision."""
    try:
        return parse(text, {name: number(value) for name, value in values.items()}).value({})
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"{text!r} cannot be evaluated: {error}") from None
