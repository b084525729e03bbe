"""libDAI's .fg: sparse tables on labelled variables, in which the first variable changes fastest."""

import numpy as np

from certify.arrays import runs, starts_of
from certify.formats.instance import Instance
from certify.formats.numbers import numbered
from certify.formats.source import MAX_NUMBERS
from certify.formats.tables import PRODUCT_MEANING, checked_scopes, logs_of_weights, state_counts, weights
from certify.formats.words import Words, uncommented
from certify.kernel.model import FactorGraph


def read(text: str) -> Instance:
    words, blocks = Words(uncommented(text)), []
    for _ in range(words.count("the number of factors")):
        arity = words.count("the size of a scope")
        scope_at = words.skip(2 * arity, "a scope and its numbers of states")
        listed = words.count("the number of entries")
        blocks.append((arity, scope_at, listed, words.skip(2 * listed, "a table, which is truncated")))
    words.finish("the last factor")
    arities, scopes_at, lengths, tables_at = np.array(blocks, np.int64).reshape(-1, 4).T

    # With each scope reversed, the last variable changes fastest.
    backwards = np.repeat(2 * scopes_at + arities - 1, arities) - runs(scopes_at, arities)
    labels, counts = words[backwards], words[backwards + np.repeat(arities, arities)]
    distinct, ranks, notes = numbered(labels.whole("the label"))
    states = state_counts(counts[np.unique(ranks, return_index=True)[1]])
    counts.require(
        counts.whole("the number of states", 1, MAX_NUMBERS) == states[ranks],
        lambda k: f"variable {labels.values[k]:.0f} has {{}} states here, but had {states[ranks[k]]} before",
    )
    scopes, sizes = checked_scopes(states, arities, labels, ranks)

    pairs = words[runs(tables_at, 2 * lengths)]
    indices = pairs[0::2].whole("the index", 0, np.repeat(sizes - 1, lengths))
    positions = np.repeat(starts_of(sizes)[:-1], lengths) + indices
    pairs[0::2].require_distinct(positions, "entry {} of this table is given twice")
    entries = np.zeros(sizes.sum())
    entries[positions] = weights(pairs[1::2])
    values, slack = logs_of_weights(entries, starts_of(sizes))
    model = FactorGraph.of_logs(states, arities, scopes, values, 0.0, slack)
    return Instance(model, PRODUCT_MEANING + "; entries that are not listed are 0", notes=notes, labels=distinct)
