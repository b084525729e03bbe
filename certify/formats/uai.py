"""UAI models, MARKOV and BAYES, and their logarithmic form LG."""

import numpy as np

from certify.arrays import Bools, Ints, runs, starts_of
from certify.formats.bayes import normalisation_note
from certify.formats.instance import Instance
from certify.formats.tables import PRODUCT_MEANING, checked_scopes, log_tables, state_counts
from certify.formats.uai_dialects import Dialect, UaiTables, recognised, standardised
from certify.formats.words import Words, after_keyword, uncommented
from certify.formats.written import written_tables
from certify.kernel.arithmetic.elementary import exp_near
from certify.kernel.model import FactorGraph
from certify.kernel.model.terms import require_size

LG_MEANING = "the sum of exp(beta·Σ of the tables) over all states, the entries being natural logarithms"


def read(text: str, logarithms: bool = False, dialect: Dialect | None = None) -> Instance:
    """Without a `dialect`, in the one that the text proves."""
    kind, words = after_keyword(uncommented(text, "c"), "MARKOV|BAYES", "MARKOV or BAYES")
    n = words.count("the number of variables")
    require_size(n)
    states = state_counts(words.take(n, "the numbers of states"))
    starts = words.skip_lists(words.count("the number of factors"), "a scope")
    arities = words.values[starts - 1].astype(np.int64)
    scopes, sizes = checked_scopes(states, arities, words[runs(starts, arities)])
    entries = words[_entry_mask(words, sizes)]
    del words  # the entries are a copy, and the rest is as large again
    values, slack = log_tables(entries, sizes, logarithms)
    written = UaiTables(kind == "bayes", states, arities, scopes, sizes, entries.values)
    dialect = dialect or recognised(text, written)
    notes = [] if dialect == "standard" else [f"read as uai-{dialect}: that library has its own order of entries"]
    if written.bayes:
        notes.append(_bayes_note(written.with_child_fastest() if dialect == "pgmpy" else written, logarithms))
    scopes = standardised(dialect, text, written).scopes
    model = FactorGraph.of_logs(states, arities, scopes, values, 0.0, slack)
    if logarithms:
        model.keeping(written_tables(states, arities, scopes, values))
    return Instance(model, LG_MEANING if logarithms else PRODUCT_MEANING, notes=tuple(notes))


def _entry_mask(words: Words, sizes: Ints) -> Bools:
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
    first = words.skip(int(sizes.sum()) + len(sizes), "the tables")
    words.finish("the last table")
    is_entry = np.ones(len(words), bool)
    is_entry[:first] = is_entry[heads] = False
    return is_entry


def _bayes_note(tables: UaiTables, logarithms: bool) -> str:
    if not tables.is_network:
        return "not every variable of this Bayesian network has exactly one table; the tables are taken as written"
    weights = exp_near(np.minimum(tables.entries, 100.0)) if logarithms else tables.entries
    return normalisation_note(weights, tables.rows, as_written=not logarithms)
