import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from flint import ctx
from hypothesis import HealthCheck, Phase, settings

from certify.cli.main import main
from certify.machine import here
from tests.support.machines import PretendedMachine

ctx.prec = 200  # 60 digits, for every use of Arb
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# Hypothesis also draws the constants of whichever of our modules are loaded, which would tie examples to test order.
if hasattr(providers := sys.modules.get("hypothesis.internal.conjecture.providers"), "_get_local_constants"):
    providers._get_local_constants = lambda: providers._local_constants


def pytest_addoption(parser):
    parser.addoption("--corpus", type=Path, help="a folder of public models with a reference.tsv")
    parser.addoption("--without-solvers", action="store_true", help="every solver and planner proposes nothing")


def pytest_configure(config):
    config.addinivalue_line("markers", "containment: compares what solvers prove with the truth; fails without them")
    if config.getoption("--without-solvers"):
        from tests.support.without_solvers import disable_solvers

        disable_solvers(patch := pytest.MonkeyPatch())
        config.add_cleanup(patch.undo)
        settings.register_profile("unshrunk", settings(), phases=[Phase.generate], max_examples=15)
        settings.load_profile("unshrunk")


@pytest.fixture(autouse=True)
def machine(request, monkeypatch):
    """What `here()` gives. The corpus is too large for a clock that counts readings, so it gets the real one."""
    if "corpus" not in request.fixturenames:
        monkeypatch.setattr("certify.machine._here", PretendedMachine())
    return here()


@pytest.fixture
def corpus(request):
    return request.config.getoption("--corpus") or pytest.skip("needs --corpus DIR")


@pytest.fixture
def cli(capsys):
    """Run the command in this process."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run
