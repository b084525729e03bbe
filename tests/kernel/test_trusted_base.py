"""docs/trust.md names all of the trusted code, and nothing reaches around the kernel's steps.

`lint-imports` checks the layers, and ruff checks that underscore names stay inside the kernel.
"""

import ast
import re
from functools import cache
from graphlib import TopologicalSorter

import pytest

from benchmarks.trusted_lines import PACKAGE, groups
from certify.kernel.model import FactorGraph, Ising
from certify.kernel.tables.machine import Handle
from certify.kernel.tables.pool import Pool

KERNEL = PACKAGE / "kernel"
OUTSIDE = [file for file in PACKAGE.rglob("*.py") if KERNEL not in file.parents]


@cache
def nodes(file):
    return list(ast.walk(ast.parse(file.read_text("utf-8"))))


def file_of(module):
    path = PACKAGE.parent.joinpath(*module.split("."))
    return next((file for file in (path.with_suffix(".py"), path / "__init__.py") if file.is_file()), None)


def names_imported(file):
    """Pairs of a module and a name, also from inside functions."""
    froms = [node for node in nodes(file) if isinstance(node, ast.ImportFrom)]
    plain = [alias.name for node in nodes(file) if isinstance(node, ast.Import) for alias in node.names]
    return [(node.module, alias.name) for node in froms for alias in node.names] + [(name, "") for name in plain]


def imported(file):
    ours = [(module, name) for module, name in names_imported(file) if module.startswith("certify")]
    return {file_of(f"{module}.{name}") or file_of(module) for module, name in ours}


def with_imports(files):
    reached = set(files)
    while more := {other for file in reached for other in imported(file)} - reached:
        reached |= more
    return reached


def test_the_page_names_the_kernel_the_readers_and_all_that_they_import():
    named = {file for group in groups() for file in group.files}
    assert with_imports([*KERNEL.rglob("*.py"), *(PACKAGE / "formats").rglob("*.py")]) <= named


def test_the_first_group_is_all_of_the_kernel_that_log_z_needs():
    needed = with_imports([KERNEL / "questions/log_z.py", *KERNEL.glob("steps/*.py"), *KERNEL.glob("tables/*.py")])
    assert {file for file in needed if KERNEL in file.parents} <= set(groups()[0].files)


@pytest.mark.parametrize("group", groups(), ids=lambda group: group.name)
def test_the_page_is_up_to_date(group):
    """`python -m benchmarks.trusted_lines` prints the counts."""
    assert [path for path in group.paths if not path.exists()] == []
    assert group.stated == pytest.approx(group.lines, rel=0.03)


def test_the_kernel_has_no_import_circle():
    graph = {file: imported(file) for file in KERNEL.rglob("*.py")}
    assert set(TopologicalSorter(graph).static_order()) >= graph.keys()  # a circle raises CycleError


def test_only_the_kernel_imports_what_writes_to_a_table_machine():
    inner = {f"certify.kernel.tables.{name}" for name in ("pool", "instructions", "combine")}
    used = {name for file in OUTSIDE for module, name in names_imported(file) if module in inner}
    assert {name for name in used if not name.isupper()} <= {"width_of", "variable_of", "entry_of", "work_of"}


def test_no_rule_looks_inside_a_table_machine():
    """Numba allows no underscore in the fields of a tuple. So this goes by the names that rules give them."""
    private = {*Pool._fields, *Handle._fields} - {"pool"}
    parts = [node for file in OUTSIDE for node in nodes(file) if isinstance(node, ast.Attribute)]
    ours = [node for node in parts if ast.unparse(node.value) in ("machine", "machine.pool", "pool")]
    assert "pool" in {node.attr for node in ours}
    assert [ast.unparse(node) for node in ours if node.attr in private] == []


def test_compiled_code_in_the_kernel_and_the_rules_checks_its_indices():
    """A wild index in a rule could overwrite the kernel's memory. Inlined code follows its caller."""
    files = [*KERNEL.rglob("*.py"), *KERNEL.with_name("rules").rglob("*.py")]
    files.remove(KERNEL / "arithmetic/compiled.py")  # it has no arrays
    functions = [node for file in files for node in nodes(file) if isinstance(node, ast.FunctionDef)]
    decorators = {ast.unparse(decorator) for function in functions for decorator in function.decorator_list}
    compilers = {name for name in decorators if "kernel" in name or "inner" in name}
    assert "checked_kernel" in compilers
    assert [name for name in compilers if not (name.startswith("checked_") or "boundscheck=True" in name)] == []


def test_nothing_scatters_into_an_array_of_a_model():
    """A ufunc's `at` ignores that an array is read-only. This goes by the names of the model's attributes."""
    names = {name for form in (Ising, FactorGraph) for name in (*dir(form), *form.__dataclass_fields__)}
    calls = [node for file in OUTSIDE for node in nodes(file) if isinstance(node, ast.Call)]
    targets = [call.args[0] for call in calls if re.fullmatch(r"np\.\w+\.at", ast.unparse(call.func))]
    parts = [part for target in targets for part in ast.walk(target) if isinstance(part, ast.Attribute)]
    assert targets
    assert [ast.unparse(part) for part in parts if part.attr in names] == []
