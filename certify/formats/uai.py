"""UAI models, MARKOV and BAYES, and their logarithmic form LG."""

import numpy as np

from certify.arrays import Floats, Ints, runs, starts_of
from certify.formats.tables import PRODUCT_MEANING, checked_scopes, log_tables, state_counts
from certify.formats.words import Words, after_keyword, uncommented
from certify.model import FactorGraph
from certify.model.instance import Instance
from certify.model.terms import require_size
from certify.rigor.elementary import exp_near

LG_MEANING = "the sum of exp(beta·Σ of the tables) over all states, the entries being natural logarithms"


def read(text: str, logarithms: bool = False) -> Instance:
    kind, words = after_keyword(uncommented(text, "c"), "MARKOV|BAYES", "MARKOV or BAYES")
    n = words.count("the number of variables")
    require_size(n)
    states = state_counts(words.take(n, "the numbers of states"))
    firsts = [
        words.skip(words.count("the size of a scope"), "a scope") for _ in range(words.count("the number of factors"))
    ]
    starts = np.array(firsts, np.int64)
    arities = words.values[starts - 1].astype(np.int64)
    scopes, sizes = checked_scopes(states, arities, words[runs(starts, arities)])
    values, slack = log_tables(words[_entry_positions(words, sizes)], sizes, logarithms)
    notes = (bayes_note(states, arities, scopes, sizes, values),) if kind == "bayes" else ()
    model = FactorGraph.of_logs(states, arities, scopes, values, 0.0, slack)
    return Instance(model, LG_MEANING if logarithms else PRODUCT_MEANING, notes=notes)


def _entry_positions(words: Words, sizes: Ints) -> Ints:
    """The scopes fix where each table must stand. Check that its length is written there."""
    heads = words.at + starts_of(sizes + 1)[:-1]
    lengths = words[heads[heads < len(words)]]
    lengths.require(
        lengths.values == sizes[: len(lengths)],
        lambda k: (
            f"expected {sizes[k]}, the length of table {k} by its scope, but found {{}}"
            + (f"; or table {k - 1}, from {lengths.place(k - 1)}, is truncated or too long" if k else "")
        ),
    )
    cut = np.flatnonzero(heads + sizes >= len(words))
    if len(cut):
        k = cut[0]
        raise words.ends_early(
            f"table {k}, which is truncated to {max(0, len(words) - heads[k] - 1)} of {sizes[k]} entries"
        )
    words.skip(int(sizes.sum()) + len(sizes), "the tables")
    words.finish("the last table")
    return runs(heads + 1, sizes)


def bayes_note(states: Ints, arities: Ints, scopes: Ints, sizes: Ints, logs: Floats) -> str:
    """What being a Bayesian network says about Z. No bound rests on it."""
    children = scopes[starts_of(arities)[1:][arities > 0] - 1]
    if len(arities) != len(states) or not np.array_equal(np.sort(children), np.arange(len(states))):
        return "not every variable of this Bayesian network has exactly one table; the tables are taken as written"
    rows = starts_of(np.repeat(states[children], sizes // states[children]))[:-1]
    excess = np.abs(np.add.reduceat(exp_near(np.minimum(logs, 100.0)), rows) - 1).max(initial=0.0)
    if excess > 1e-12:  # more than the rounding of doubles explains
        return f"rows of this Bayesian network miss a sum of 1 by up to {excess:.2g}; they are taken as written"
    return (
        "this Bayesian network is normalised: if it has no directed cycle, then at beta = 1 "
        "Z is the probability of the evidence, so without evidence Z = 1 and log Z = 0"
    )
