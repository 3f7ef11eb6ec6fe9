"""The fused forward and backward pass of a LUT layer; `lutnet.train.lut` has the definition.

A table is read as a matrix: the low three pins choose the column, and the other pins and the
output choose the row. With `low` and `high` the probabilities of each column and row, an output is
`high @ table @ low`, and the table's gradient is their outer product.

A `Count` is a number given as the length of a tuple. Numba knows that length when it compiles, so
each K gets its own unrolled code. The number of samples is a multiple of `GRAIN`. Results do not
depend on the number of threads. Short loops run to a constant and test their real bound inside:
LLVM unrolls only those.
"""

from typing import Any

import numpy as np
from numba import prange
from numpy.typing import NDArray

from lutnet.jit import inlined, inner
from lutnet.train.kernels.lanes import (
    LANES,
    exceeds,
    lane,
    load,
    parallel_kernel,
    row_length,
    scratch,
    splat,
    store,
    totals,
    trailing_zeros,
)

Floats = NDArray[np.float32]
Indices = NDArray[np.int32]
Activations = NDArray[np.float32] | NDArray[np.uint8]
"""[value, sample]. Bits can be packed eight to a byte, which keeps a large network in cache."""
Count = tuple[int, ...]

CANDIDATES = 8
TILE = 16  # Vectors of samples that are worked on together; their scratch fits the L1 cache.
_TILE_ROOM = 8 * TILE
_RUN = 8  # Vectors that are summed in registers.
GRAIN = _RUN * LANES
_NODES_A_TASK = 16
_NOISE_SIZE = 1 << 14
# Shuffled, evenly spaced thresholds for sampling bits, so that each probability is sampled without
# bias. At each step, a node reads them from a random offset.
NOISE = np.resize(
    np.random.default_rng(0).permutation(np.arange(_NOISE_SIZE) + 0.5) / _NOISE_SIZE,
    _NOISE_SIZE + TILE * LANES,
).astype(np.float32)


@inlined
def _noise_offset(seed: int, row: int, start: int) -> int:
    mixed = np.uint64(seed + (row << 32) + (start << 16)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return np.int64(mixed >> np.uint64(40)) % _NOISE_SIZE  # type: ignore[return-value]


@inlined
def _used_candidates(wiring: Floats, node: int, pin: int) -> int:
    used = 0
    for candidate in range(CANDIDATES):
        used |= (wiring[candidate, node, pin] != 0) << candidate
    return used


@inlined
def _mix(
    pins: Any,
    k: int,
    x: Activations,
    wiring: Floats,
    sources: Indices,
    node: int,
    start: int,
    size: int,
) -> None:
    """Fill `pins` with each pin's weighted mean of its candidates; most weights are zero."""
    sums = scratch(_RUN)
    for pin in range(k):
        used = _used_candidates(wiring, node, pin)
        for first in range(0, size, _RUN):
            for i in range(_RUN):
                sums[i] = splat(0)
            left = used
            while left:
                candidate = trailing_zeros(left)
                left &= left - 1
                weight, source = wiring[candidate, node, pin], sources[candidate, node, pin]
                for i in range(_RUN):
                    sums[i] += weight * load(x, (source, start + (first + i) * LANES))
            for i in range(_RUN):
                pins[8 * (first + i) + pin] = sums[i]


@inlined
def _expand(basis: Any, pins: Any, first: int, count: int) -> None:
    """The probability of each pattern of `count` pins."""
    basis[0] = splat(1)
    for pin in range(3):
        for pattern in range(4):
            if pin < count and pattern < 1 << pin:
                one = basis[pattern] * pins[first + pin]
                basis[pattern + (1 << pin)] = one
                basis[pattern] -= one


@inlined
def _contract(slopes: Any, basis: Any, pins: Any, first: int, count: int) -> None:
    """The reverse of `_expand`: replace each pin by its gradient, given that of the basis."""
    for pin in range(2, -1, -1):
        if pin < count:
            gradient = splat(0)
            for pattern in range(4):
                if pattern < 1 << pin:
                    rise = slopes[pattern + (1 << pin)] - slopes[pattern]
                    basis[pattern] += basis[pattern + (1 << pin)]
                    gradient += rise * basis[pattern]
                    slopes[pattern] += rise * pins[first + pin]
            pins[first + pin] = gradient


@inlined
def _row(tables: Floats, node: int, row: int, low: Any, columns: int) -> Any:
    value = splat(0)
    for column in range(8):
        if column < columns:
            value += low[column] * tables[node, row * columns + column]
    return value


@inner
def _forward_nodes(
    pins_a_node: Count,
    outputs_a_node: Count,
    nodes: Indices,
    x: Activations,
    tables: Floats,
    wiring: Floats,
    sources: Indices,
    noise: Floats,
    seed: int,
    y: Activations,
) -> None:
    k, outputs = len(pins_a_node), len(outputs_a_node)
    low_pins = min(k, 3)
    rows = 1 << (k - low_pins)
    pins, low, high = scratch(_TILE_ROOM), scratch(8), scratch(8)
    for node in nodes:
        for start in range(0, row_length(x), TILE * LANES):
            size = min(TILE, (row_length(x) - start) // LANES)
            _mix(pins, k, x, wiring, sources, node, start, size)
            for column in range(size):
                _expand(low, pins, 8 * column, low_pins)
                _expand(high, pins, 8 * column + low_pins, k - low_pins)
                for output in range(outputs):
                    value = splat(0)
                    for row in range(rows):
                        value += high[row] * _row(
                            tables, node, output * rows + row, low, 1 << low_pins
                        )
                    if seed >= 0:
                        offset = _noise_offset(seed, node * outputs + output, start)
                        value = exceeds(value, load(noise, (offset + column * LANES,)))
                    store(y, (node * outputs + output, start + column * LANES), value)


@parallel_kernel
def forward(
    pins_a_node: Count,
    outputs_a_node: Count,
    nodes: Indices,
    x: Activations,
    tables: Floats,
    wiring: Floats,
    sources: Indices,
    noise: Floats,
    seed: int,
    y: Activations,
) -> None:
    """Write the rows of `y` for `nodes`: sampled bits, or probabilities if `seed` is negative.

    `tables` is [node, entry], with one output's entries after another's.
    """
    for task in prange(-(-len(nodes) // _NODES_A_TASK)):
        share = nodes[task * _NODES_A_TASK : (task + 1) * _NODES_A_TASK]
        _forward_nodes(
            pins_a_node, outputs_a_node, share, x, tables, wiring, sources, noise, seed, y
        )


@inner
def _backward_nodes(
    pins_a_node: Count,
    outputs_a_node: Count,
    nodes: Indices,
    x: Activations,
    tables: Floats,
    wiring: Floats,
    sources: Indices,
    y_grad: Floats,
    table_grad: Floats,
    wiring_grad: Floats,
    pin_grad: Floats,
) -> None:
    k, outputs = len(pins_a_node), len(outputs_a_node)
    low_pins = min(k, 3)
    columns, rows = 1 << low_pins, 1 << (k - low_pins)
    pins, lows, highs = scratch(_TILE_ROOM), scratch(_TILE_ROOM), scratch(_TILE_ROOM)
    low, high, low_grad, high_grad, sums = (
        scratch(8),
        scratch(8),
        scratch(8),
        scratch(8),
        scratch(8),
    )
    for node in nodes:
        for start in range(0, row_length(x), TILE * LANES):
            size = min(TILE, (row_length(x) - start) // LANES)
            _mix(pins, k, x, wiring, sources, node, start, size)
            for column in range(size):
                _expand(low, pins, 8 * column, low_pins)
                _expand(high, pins, 8 * column + low_pins, k - low_pins)
                for i in range(8):
                    lows[8 * column + i] = low[i] if i < columns else splat(0)
                    low_grad[i] = high_grad[i] = splat(0)
                for row in range(outputs * rows):
                    gradient = load(y_grad, (node * outputs + row // rows, start + column * LANES))
                    weighted = gradient * high[row % rows]
                    highs[8 * column + row] = weighted
                    high_grad[row % rows] += gradient * _row(tables, node, row, low, columns)
                    for i in range(columns):
                        low_grad[i] += weighted * tables[node, row * columns + i]
                _contract(low_grad, low, pins, 8 * column, low_pins)
                _contract(high_grad, high, pins, 8 * column + low_pins, k - low_pins)

            for row in range(outputs * rows):
                for i in range(8):
                    sums[i] = splat(0)
                for column in range(size):
                    for i in range(8):
                        sums[i] += highs[8 * column + row] * lows[8 * column + i]
                total = totals(sums)
                for i in range(columns):
                    earlier = table_grad[node, row * columns + i] if start else np.float32(0)
                    table_grad[node, row * columns + i] = earlier + lane(total, i)

            for pin in range(k if wiring_grad.size else 0):
                for i in range(CANDIDATES):
                    sums[i] = splat(0)
                for column in range(size):
                    for i in range(CANDIDATES):
                        candidate = load(x, (sources[i, node, pin], start + column * LANES))
                        sums[i] += pins[8 * column + pin] * candidate
                total = totals(sums)
                for i in range(CANDIDATES):
                    earlier = wiring_grad[i, node, pin] if start else np.float32(0)
                    wiring_grad[i, node, pin] = earlier + lane(total, i)

            for pin in range(k if pin_grad.size else 0):
                for column in range(size):
                    at = (start // GRAIN + column // _RUN, node * k + pin, column % _RUN * LANES)
                    store(pin_grad, at, pins[8 * column + pin])


@parallel_kernel
def backward(
    pins_a_node: Count,
    outputs_a_node: Count,
    nodes: Indices,
    x: Activations,
    tables: Floats,
    wiring: Floats,
    sources: Indices,
    y_grad: Floats,
    table_grad: Floats,
    wiring_grad: Floats,
    pin_grad: Floats,
) -> None:
    """Write the gradients for `nodes`. An empty `wiring_grad` or `pin_grad` is left out."""
    for task in prange(-(-len(nodes) // _NODES_A_TASK)):
        share = nodes[task * _NODES_A_TASK : (task + 1) * _NODES_A_TASK]
        _backward_nodes(
            pins_a_node,
            outputs_a_node,
            share,
            x,
            tables,
            wiring,
            sources,
            y_grad,
            table_grad,
            wiring_grad,
            pin_grad,
        )


@parallel_kernel
def scatter(
    nodes: Indices, wiring: Floats, sources: Indices, pin_grad: Floats, first: int, x_grad: Floats
) -> None:
    """Add each pin's gradient to those of its sources, from source `first` on.

    `pin_grad` is [sample // GRAIN, node * k + pin, sample % GRAIN].
    """
    for part in prange(len(pin_grad)):
        _scatter_part(nodes, wiring, sources, pin_grad[part], first, x_grad, np.int64(part) * GRAIN)


@inner
def _scatter_part(
    nodes: Indices,
    wiring: Floats,
    sources: Indices,
    pin_grad: Floats,
    first: int,
    x_grad: Floats,
    start: int,
) -> None:
    k = wiring.shape[2]
    for node in nodes:
        for pin in range(k):
            left = _used_candidates(wiring, node, pin)
            while left:
                candidate = trailing_zeros(left)
                left &= left - 1
                weight, source = wiring[candidate, node, pin], sources[candidate, node, pin]
                if source >= first:
                    for i in range(_RUN):
                        share = weight * load(pin_grad, (node * k + pin, i * LANES))
                        at = (source, start + i * LANES)
                        store(x_grad, at, load(x_grad, at) + share)
