"""One optimiser step for tables and for wiring. `lutnet.train.optimiser` describes the method.

Loops over candidates run to `len(wiring)`, since LLVM spends seconds on unrolling a constant.
"""

import numpy as np
from numba import prange
from numpy.typing import NDArray

from lutnet.jit import inner
from lutnet.train.kernels.lanes import kernel, parallel_kernel
from lutnet.train.kernels.lut import CANDIDATES, Floats, Indices

_FIRST_DECAY = np.float32(0.9)
_SECOND_DECAY = np.float32(0.997)
_ONE = np.float32(1)
_ZERO = np.float32(0)
_HALF = np.float32(0.5)
_TINY = np.float32(1e-15)  # Keeps the moments of unused entries clear of slow subnormal numbers.
_EPSILON = np.float32(1e-8)
_NODES_A_TASK = 64


def bias_correction(step: int) -> float:
    """Adam's factor on the rate at `step`, counted from 1."""
    return float((1 - float(_SECOND_DECAY) ** step) ** 0.5 / (1 - float(_FIRST_DECAY) ** step))


@inner
def _step_entries(
    entries: Floats, gradient: Floats, first: Floats, second: Floats, rate: float, push: float
) -> None:
    for i in range(len(entries)):
        slope = gradient[i] + _TINY
        first[i] = _FIRST_DECAY * first[i] + (_ONE - _FIRST_DECAY) * slope
        second[i] = _SECOND_DECAY * second[i] + (_ONE - _SECOND_DECAY) * slope * slope + _TINY
        moved = entries[i] + push * (entries[i] - _HALF)
        moved -= rate * first[i] / (np.sqrt(second[i]) + _EPSILON)
        entries[i] = min(max(moved, _ZERO), _ONE)


@parallel_kernel
def step_tables(
    tables: Floats, gradient: Floats, first: Floats, second: Floats, rate: float, push: float
) -> None:
    """Adam on flat arrays, then a push away from 0.5, clamped to [0, 1]."""
    size = 64 * _NODES_A_TASK
    for task in prange(-(-len(tables) // size)):
        a, b = task * size, (task + 1) * size
        _step_entries(
            tables[a:b], gradient[a:b], first[a:b], second[a:b], np.float32(rate), np.float32(push)
        )


@inner
def _project(wiring: Floats, a: int, b: int, room: Floats) -> None:
    """Move each pin's weights to the nearest point of the simplex, by Michelot's method."""
    size = len(wiring[0, a:b])
    level, total, count = room[0], room[1], room[2]
    for pin in range(size):
        level[pin] = -np.inf
    kept_before = -1
    while True:
        for pin in range(size):
            total[pin] = count[pin] = 0
        for candidate in range(len(wiring)):
            weights = wiring[candidate, a:b]
            for pin in range(size):
                above = _ONE if weights[pin] > level[pin] else _ZERO
                total[pin] += above * weights[pin]
                count[pin] += above
        kept = 0
        for pin in range(size):
            level[pin] = max(level[pin], (total[pin] - _ONE) / count[pin])
            kept += np.int32(count[pin])  # type: ignore[assignment]
        if kept == kept_before:
            break
        kept_before = kept
    for candidate in range(len(wiring)):
        weights = wiring[candidate, a:b]
        for pin in range(size):
            weights[pin] = max(weights[pin] - level[pin], _ZERO)


@inner
def _step_pins(
    wiring: Floats,
    gradient: Floats,
    penalties: Floats,
    first: Floats,
    second: Floats,
    rate: float,
    sharpen: float,
    a: int,
    b: int,
    room: Floats,
) -> None:
    squares = second[a:b]
    size = len(squares)
    mean, scale = room[0], room[1]
    for pin in range(size):
        mean[pin] = scale[pin] = 0
    for candidate in range(len(wiring)):
        weights, slopes, penalty = (
            wiring[candidate, a:b],
            gradient[candidate, a:b],
            penalties[candidate, a:b],
        )
        for pin in range(size):
            mean[pin] += weights[pin] * (slopes[pin] + penalty[pin])
    for candidate in range(len(wiring)):
        slopes, penalty, moment = (
            gradient[candidate, a:b],
            penalties[candidate, a:b],
            first[candidate, a:b],
        )
        for pin in range(size):
            slope = slopes[pin] + penalty[pin] - mean[pin] + _TINY
            moment[pin] = _FIRST_DECAY * moment[pin] + (_ONE - _FIRST_DECAY) * slope
            scale[pin] += slope * slope
    for pin in range(size):
        fresh = (_ONE - _SECOND_DECAY) * scale[pin] / np.float32(CANDIDATES)
        squares[pin] = _SECOND_DECAY * squares[pin] + fresh + _TINY
        scale[pin] = rate / (np.sqrt(squares[pin]) + _EPSILON)
    for candidate in range(len(wiring)):
        weights, moment = wiring[candidate, a:b], first[candidate, a:b]
        for pin in range(size):
            weights[pin] = (weights[pin] - scale[pin] * moment[pin]) * (_ONE + sharpen)
    _project(wiring, a, b, room)


@parallel_kernel
def step_wiring(
    wiring: Floats,
    gradient: Floats,
    penalties: Floats,
    first: Floats,
    second: Floats,
    rate: float,
    sharpen: float,
) -> None:
    """A projected Adam step on [candidate, pin]. A pin's candidates share one second moment.

    `penalties` is added to `gradient`.
    """
    size = 6 * _NODES_A_TASK
    rate, sharpen = np.float32(rate), np.float32(sharpen)  # type: ignore[assignment]
    rooms = np.empty((-(-len(second) // size), 3, size), np.float32)
    for task in prange(len(rooms)):
        a, b = task * size, (task + 1) * size
        _step_pins(wiring, gradient, penalties, first, second, rate, sharpen, a, b, rooms[task])


@kernel
def redraw(wiring: Floats, first: Floats, sources: Indices, offers: Indices, start: int) -> None:
    """Replace each candidate with weight 0 and an unfavourable gradient by the next of `offers`."""
    for candidate in range(len(wiring)):
        for pin in range(wiring.shape[1]):
            if wiring[candidate, pin] == 0 and first[candidate, pin] > 0:
                start = start + 1 if start + 1 < len(offers) else 0
                taken = False
                for other in range(len(wiring)):
                    taken |= sources[other, pin] == offers[start]
                if not taken:
                    sources[candidate, pin] = offers[start]
                    first[candidate, pin] = 0


@kernel
def add_usage(wiring: Floats, sources: Indices, nodes: Indices, usage: NDArray[np.float64]) -> None:
    """Add to each source the weight that the pins of `nodes` give it."""
    for candidate in range(len(wiring)):
        for node in nodes:
            for pin in range(wiring.shape[2]):
                usage[sources[candidate, node, pin]] += wiring[candidate, node, pin]
