"""DIMACS CNF, as the model counting competition writes it."""

import re
from itertools import chain, pairwise

import numpy as np

from certify.arrays import Floats, Ints, starts_of
from certify.formats.cnf_comments import literal_weights, log_of, multiplier, refuse_unsupported
from certify.formats.instance import Instance
from certify.formats.source import require_few
from certify.formats.words import FROM_ONE, after_keyword, uncommented
from certify.kernel.arithmetic.floats import sum_up
from certify.kernel.model import FactorGraph
from certify.kernel.model.terms import MAX_VARIABLES

LONGEST_CLAUSE = 8

_SATLIB_ENDING = re.compile(r"\n%\s*+0?\s*+\Z")


def read(text: str) -> Instance:
    refuse_unsupported(text)
    _, words = after_keyword(_SATLIB_ENDING.sub("", uncommented(text, "c")), r"p[ \t]+cnf", "'p cnf'")
    variables, announced = words.header("variables clauses")
    n = variables.whole("the number of variables", 0, MAX_VARIABLES).item()
    literals = words[words.at :].whole("the literal", -n, n)
    if literals[-1:].any():
        raise words.ends_early("a clause, which has no final 0")
    ends = np.flatnonzero(literals == 0)
    announced.require(
        announced.values == len(ends), f"the header announces {{}} clauses, but the file has {len(ends):,}"
    )

    lengths, literals = _simplified(n, np.diff(ends, prepend=-1) - 1, literals[literals != 0])
    auxiliary, lengths, literals = _shortened(n, lengths, literals)
    weighted, logs, slack = literal_weights(text, n)
    factor = multiplier(text)
    offset, doubt = log_of(factor)
    model = FactorGraph.of_logs(
        np.full(n + len(auxiliary), 2),
        np.append(lengths, np.ones_like(weighted)),
        np.append(np.abs(literals) - 1, weighted),
        np.append(_clause_tables(lengths, literals), logs),
        offset,
        sum_up(slack, doubt) if doubt else slack,
    )
    meaning = "the number of assignments that satisfy every clause; state 0 is false and state 1 is true"
    if len(weighted):
        meaning = "the sum over satisfying assignments of the product of the literals' weights, to the power beta"
    if factor != 1:
        meaning += "; every assignment also has the weight in 'c MUST MULTIPLY BY', to the power beta"
    copies = factor.numerator if factor.denominator == 1 and factor > 1 else 1
    return Instance(model, meaning, notes=(FROM_ONE,), auxiliary=auxiliary, copies=copies)


def _simplified(n: int, lengths: Ints, literals: Ints) -> tuple[Ints, Ints]:
    """Without repeated literals, and without the clauses that hold both a variable and its negation."""
    clause = np.repeat(np.arange(len(lengths)), lengths)
    keys = np.sort(2 * (clause * (n + 1) + np.abs(literals)) + (literals < 0))
    keys = keys[np.diff(keys, prepend=-1) != 0]
    clause, variable = np.divmod(keys // 2, n + 1)
    needed = np.ones(len(lengths), bool)
    needed[clause[np.diff(keys // 2, prepend=-1) == 0]] = False
    literals = np.where(keys % 2, -variable, variable)
    return np.bincount(clause, minlength=len(lengths))[needed], literals[needed[clause]]


def _shortened(n: int, lengths: Ints, literals: Ints) -> tuple[Ints, Ints, Ints]:
    """In long clauses, replace some literals at a time by a new variable that is defined to equal their OR.

    Returns the literals that each new variable stands for, and the clauses.
    """
    long, step = lengths > LONGEST_CLAUSE, LONGEST_CLAUSE - 1
    require_few(int(np.sum(lengths[long] // LONGEST_CLAUSE)) << LONGEST_CLAUSE, "table entries")
    in_long, starts, clauses = np.repeat(long, lengths), starts_of(lengths[long]).tolist(), []
    flat, replaced = literals[in_long].tolist(), []
    for start, end in pairwise(starts):
        at = start
        while end - at > LONGEST_CLAUSE:
            n, some = n + 1, flat[at : at + step]
            replaced.append(some)
            clauses += [[*some, -n], *([-literal, n] for literal in some)]
            at += step - 1
            flat[at] = n
        clauses.append(flat[at:end])
    new_lengths, new_literals = np.fromiter(map(len, clauses), np.int64), np.fromiter(chain(*clauses), np.int64)
    auxiliary = np.array(replaced, np.int64).reshape(-1, step)
    return auxiliary, np.append(lengths[~long], new_lengths), np.append(literals[~in_long], new_literals)


def _clause_tables(lengths: Ints, literals: Ints) -> Floats:
    """Log tables that are 0, but −∞ at the one assignment that makes each literal false."""
    starts = starts_of(1 << lengths)
    require_few(int(starts[-1]), "table entries")
    from_end = np.repeat(np.cumsum(lengths), lengths) - 1 - np.arange(len(literals))
    falsifying = starts[:-1].copy()
    np.add.at(falsifying, np.repeat(np.arange(len(lengths)), lengths), np.where(literals < 0, 1 << from_end, 0))
    values = np.zeros(starts[-1])
    values[falsifying] = -np.inf
    return values
