"""The table work of the mini-bucket rule. `Regions.layout` has validated every index used here."""

import numpy as np

from certify.arrays import Bools, Floats, Ints
from certify.kernel.arithmetic.compiled import exp_normal, log_normal
from certify.kernel.passes.regions import Layout
from certify.machine.jit import lean_inner, lean_kernel

LEAST_EXPONENT = -300.0


@lean_kernel
def write_maps(maps: np.ndarray, origins: Ints, starts: Ints, strides: Ints, dims: Ints, in_row: Bools) -> None:
    """For each term, the place in the pool where each row begins, and then the distance to each column."""
    at = 0
    for term in range(len(origins)):
        for columns in range(2):
            maps[at], length = 0 if columns else origins[term], 1
            for axis in range(starts[term + 1] - 1, starts[term] - 1, -1):
                if in_row[axis] == columns:
                    for i in range(length * (dims[axis] - 1)):
                        maps[at + length + i] = maps[at + i] + strides[axis]
                    length *= dims[axis]
            at += length


@lean_inner
def fill(layout: Layout, region: int, pool: Floats, table: Floats) -> None:
    """Add up the terms of a region."""
    rows, maps = layout.rows[region], layout.maps
    columns = len(table) // rows
    for i in range(len(table)):
        table[i] = 0.0
    for term in range(layout.term_starts[region], layout.term_starts[region + 1]):
        at, sign = layout.map_starts[term], layout.signs[term]
        for row in range(rows):
            origin, first, column_map = maps[at + row], np.uint64(row * columns), np.uint64(at + rows)
            for column in range(np.uint64(columns)):
                table[first + np.uint64(column)] += sign * pool[origin + maps[column_map + np.uint64(column)]]


@lean_inner
def eliminate(table: Floats, weight: float, message: Floats, totals: Floats) -> None:
    """message = weight · ln Σ exp(table / weight), over the slow index. The summands and their sums stay behind."""
    size, scale = len(message), 1 / weight
    for i in range(size):
        message[i], totals[i] = table[i], 0.0
    for start in range(size, len(table), size):
        part = table[start : start + size]
        for i in range(size):
            message[i] = part[i] if (part[i] > message[i]) == (weight > 0) else message[i]
    for start in range(0, len(table), size):
        part = table[start : start + size]
        for i in range(size):
            exponent = (part[i] - message[i]) * scale  # NaN only where the message is −∞, which it then stays
            part[i] = exp_normal(exponent if exponent > LEAST_EXPONENT else LEAST_EXPONENT)
            totals[i] += part[i]
    for i in range(size):
        message[i] += weight * log_normal(totals[i])


@lean_kernel
def evaluate(
    layout: Layout, first: int, last: int, weights: Floats, pool: Floats, table: Floats, totals: Floats
) -> None:
    """Write the messages of these regions into the pool."""
    for region in range(first, last):
        own, message = table[: layout.sizes[region]], layout.message_starts[region : region + 2]
        fill(layout, region, pool, own)
        eliminate(own, weights[region], pool[message[0] : message[1]], totals)
