"""`pytest --without-solvers`: the checker is as it was, and nothing is proposed to it."""

import importlib
import pkgutil

from certify import solvers
from certify.errors import TooLarge
from certify.kernel.bounds import Bounds
from certify.solvers.ledger import Ledger, Setbacks


def _nothing(*_, **__):
    return None


def _no_plan(*_, **__):
    raise TooLarge("the planners are disabled")


STAND_INS = {"solve": _nothing, "solve_lower": _nothing, "solve_upper": _nothing, "planned": _no_plan}


def disable_solvers(patch):
    """Call this before the tests are imported, since some of them import a solver by its name."""
    for found in pkgutil.walk_packages(solvers.__path__, "certify.solvers."):
        module = importlib.import_module(found.name)
        for name in STAND_INS.keys() & vars(module).keys():
            patch.setattr(module, name, STAND_INS[name])
    # Every job of every query, walks and annealing among them. Fitting proves nothing: it makes the model.
    attempt = Setbacks.attempt
    patch.setattr(Setbacks, "attempt", lambda own, name, work: attempt(own, name, work) if name == "fitting" else None)
    patch.setattr(Ledger, "submit", lambda *_: Bounds())  # whatever is called by another name
