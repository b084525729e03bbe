"""Improving a contraction tree by simulated annealing. Importing this loads Numba.

A move turns ((a, b), c) into ((a, c), b), which changes two merges and nothing else. It is judged by the ratio of
their costs, so that cheap parts of the tree stay as well arranged as dear ones (Kalachev, Panteleev and Yung, 2021).
"""

import numpy as np

from certify.arrays import Floats, Ints
from certify.kernel.budget import Budget
from certify.kernel.contraction.network import Network
from certify.machine.jit import inner, kernel
from certify.solvers.exact.costs import Prices
from certify.solvers.exact.trees import TreeDraft, tree_of_pairs

HOT, COLD = 1.0, 15.0
WORDS_PER_CALL = 3_000_000
"""A few hundredths of a second."""


def annealed(network: Network, tree: TreeDraft, prices: Prices, sweeps: int, seed: int, budget: Budget) -> TreeDraft:
    """The tree after one cooling, which tries each merge `sweeps` times."""
    children, (sets, bits) = np.array(tree.pairs, np.int64), _bit_sets(network, tree)
    storing = prices.entry * np.exp2(tree.widths[len(network.scopes) :])
    multiplying = prices.product * np.exp2(tree.spans)
    generator = np.random.default_rng(seed)
    for betas in np.array_split(np.linspace(HOT, COLD, sweeps), 1 + sweeps * sets.size // WORDS_PER_CALL):
        budget.poll()
        draws = generator.random((len(betas), len(children)))
        _sweep(children, sets, bits, storing, multiplying, prices.entry, prices.product, betas, draws)
    return tree_of_pairs(network, children.tolist())


def _bit_sets(network: Network, tree: TreeDraft) -> tuple[Ints, Floats]:
    """Each tensor's variables as a row of 62-bit words, and log₂ of the number of states that goes with each word."""
    states, bits, mask = network.graph.states, [], {}
    for count in np.unique(states[network.degrees > 0]):
        for rank, v in enumerate(np.flatnonzero((states == count) & (network.degrees > 0)).tolist()):
            if rank % 62 == 0:
                bits.append(np.log2(count))
            mask[v] = 1 << (64 * (len(bits) - 1) + rank % 62)
    rows = (sum([mask[v] for v in scope]).to_bytes(8 * len(bits), "little") for scope in tree.scopes)
    return np.frombuffer(b"".join(rows), "<i8").reshape(-1, len(bits)).astype(np.int64), np.array(bits)


@inner
def _ones(word: int) -> int:
    """The number of bits that are set. LLVM knows this pattern, and emits one instruction."""
    x = np.uint64(word)
    x -= (x >> np.uint64(1)) & np.uint64(0x5555555555555555)
    x = (x & np.uint64(0x3333333333333333)) + ((x >> np.uint64(2)) & np.uint64(0x3333333333333333))
    x = (x + (x >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64(np.multiply(x, np.uint64(0x0101010101010101)) >> np.uint64(56))  # type: ignore[return-value]


@kernel
def _sweep(
    children: Ints,
    sets: Ints,
    bits: Floats,
    storing: Floats,
    multiplying: Floats,
    entry: float,
    product: float,
    betas: Floats,
    draws: Floats,
) -> None:
    tables = len(children) + 1
    for sweep in range(len(betas)):
        for upper in range(len(children)):
            choice = int(4 * draws[sweep, upper])
            chance, side, stays = 4 * draws[sweep, upper] - choice, choice & 1, choice >> 1
            if children[upper, side] < tables:
                side = 1 - side
            lower = children[upper, side] - tables
            if lower < 0:
                continue
            a, b, c = children[lower, stays], children[lower, 1 - stays], children[upper, 1 - side]
            width = lower_span = upper_span = 0.0
            for word in range(len(bits)):
                met = sets[a, word] | sets[c, word]
                kept = met & (sets[b, word] | sets[tables + upper, word])
                width += bits[word] * _ones(kept)
                lower_span += bits[word] * _ones(met)
                upper_span += bits[word] * _ones(kept | sets[b, word])
            stored, below, above = entry * 2.0**width, product * 2.0**lower_span, product * 2.0**upper_span
            gain = (storing[lower] + multiplying[lower] + multiplying[upper]) / (stored + below + above)
            if gain >= 1 or chance < gain ** betas[sweep]:
                children[lower, 1 - stays], children[upper, 1 - side] = c, b
                storing[lower], multiplying[lower], multiplying[upper] = stored, below, above
                for word in range(len(bits)):
                    met = sets[a, word] | sets[c, word]
                    sets[tables + lower, word] = met & (sets[b, word] | sets[tables + upper, word])
