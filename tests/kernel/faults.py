"""Plant faults in the rules, one at a time and in memory, and check the stored certificates that meet them.

    NUMBA_DISABLE_JIT=1 python -m tests.kernel.faults COUNT

Without the compiler, the compiled rules can be changed like any other. It prints how often each outcome came.
"""

import ast
import copy
import importlib
import inspect
import itertools
import json
import math
import os
import pkgutil
import random
import subprocess
import sys
import warnings
from collections import Counter, defaultdict
from functools import cache

from flint import ctx

from certify import rules
from certify.errors import Rejected
from tests.support import stored
from tests.support.verdicts import gaps

OPPOSITES = {ast.Add: ast.Sub, ast.Mult: ast.Div, ast.Lt: ast.GtE, ast.Gt: ast.LtE, ast.Eq: ast.NotEq, ast.And: ast.Or}
OPPOSITES |= {second: first for first, second in OPPOSITES.items()}


def faults_of(node):
    """What might be written in place of this node by mistake."""

    def changed(**fields):
        return type(node)(**dict(ast.iter_fields(node)) | fields)

    match node:
        case ast.BinOp(op=op) | ast.AugAssign(op=op) | ast.BoolOp(op=op) if type(op) in OPPOSITES:
            yield changed(op=OPPOSITES[type(op)]())
        case ast.Compare(ops=[op, *others]) if type(op) in OPPOSITES:
            yield changed(ops=[OPPOSITES[type(op)](), *others])
        case ast.UnaryOp(operand=operand) | ast.Call(func=ast.Attribute(value=operand, attr="copy")):
            yield operand
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=int(value) | float(value)):
            yield from (ast.Constant(value + 1), ast.Constant(value - 1))
        case ast.Call(args=[*others, first, second]):
            yield changed(args=[*others, second, first])
    match node:
        case ast.AugAssign() | ast.Expr(value=ast.Call()) | ast.Assign(targets=[ast.Subscript()]) | ast.If():
            yield ast.Pass()
        case ast.Attribute(attr="fields" | "couplings" | "values", ctx=ast.Load()):
            yield ast.parse(f"{ast.unparse(node)}.__imul__(2)", mode="eval").body  # an array is changed in place


class Planter(ast.NodeTransformer):
    def __init__(self, node, fault):
        self.node, self.fault = node, fault

    def visit(self, node):
        return self.fault if node is self.node else self.generic_visit(node)


@cache
def functions():
    """Each function and method of the rules, by its code."""
    found = {}
    for module in pkgutil.walk_packages(rules.__path__, f"{rules.__name__}."):
        members = list(vars(importlib.import_module(module.name)).values())
        members += [each for member in members if inspect.isclass(member) for each in vars(member).values()]
        for member in members:
            member = getattr(member, "__func__", getattr(member, "fget", member))
            if inspect.isfunction(member) and member.__module__ == module.name and not member.__closure__:
                found[member.__code__] = member
    return found


@cache
def tree_of(function):
    source = inspect.getsource(function)
    return ast.parse(f"if True:\n{source}").body[0].body[0] if source[0] == " " else ast.parse(source).body[0]


def faulty_code(function, place, fault):
    tree = copy.deepcopy(tree_of(function))
    tree = Planter(list(ast.walk(tree))[place], fault).visit(tree)
    module = compile(ast.unparse(ast.fix_missing_locations(tree)), "<fault>", "exec")
    return next(code for code in module.co_consts if inspect.iscode(code) and code.co_name == tree.name)


def watched(path, called, most_lines=math.inf):
    """Verifies a certificate, and counts the lines that each function of the rules runs. A fault may never end."""
    known, lines = functions(), itertools.count()

    def note(frame, *_):
        if frame.f_code not in known and frame.f_code.co_filename != "<fault>":
            return None
        called[known.get(frame.f_code)] += 1
        if next(lines) > most_lines:
            raise TimeoutError
        return note

    stored.instance_of.cache_clear()
    sys.settrace(note)
    try:
        return stored.verified(path)
    finally:
        sys.settrace(None)


def outcome(path, expected, most_lines):
    try:
        instance, statement, answer = watched(path, Counter(), most_lines)
    except Rejected:
        return "rejected"
    except Exception:  # a faulty rule may crash, which proves nothing
        return "crashed"
    if gaps(stored.model_of(path), instance, statement, answer) is None:
        return "false"
    return "same" if stored.agree(stored.numbers(answer), expected[path.stem], 1e-10) else "other true bound"


def plant(count):
    """So many faults, or all that there are. Each meets one certificate, and more often a quick one."""
    generator, expected, counts = random.Random(0), stored.recorded("answers"), Counter()
    paths, lines = defaultdict(list), {}
    for path in stored.files("accepted"):
        watched(path, called := Counter())
        lines[path] = called.total()
        for function in called:
            paths[function].append(path)
    faults = [
        (function, place, node, fault)
        for function in paths
        for place, node in enumerate(ast.walk(tree_of(function)))
        for fault in faults_of(node)
    ]
    for function, place, node, fault in generator.sample(faults, min(count, len(faults))):
        original, function.__code__ = function.__code__, faulty_code(function, place, fault)
        (path,) = generator.choices(paths[function], [1 / lines[each] for each in paths[function]])
        counts[found := outcome(path, expected, most_lines=3 * lines[path])] += 1
        function.__code__ = original
        if found == "false":
            change = f"{ast.unparse(node)} -> {ast.unparse(ast.fix_missing_locations(fault))}"
            print(f"{path.stem} is false with, in {function.__qualname__}: {change}", file=sys.stderr)
    return counts


def plant_uncompiled(count):
    command = [sys.executable, "-m", "tests.kernel.faults", str(count)]
    output = subprocess.check_output(command, cwd=stored.FOLDER.parents[1], env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    return Counter(json.loads(next(line for line in output.splitlines() if line[:1] == b"{")))  # LAPACK may print too


if __name__ == "__main__":
    ctx.prec = 200
    warnings.simplefilter("ignore")
    print(json.dumps(plant(int(sys.argv[1]))))
