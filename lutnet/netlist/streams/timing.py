"""When a streaming core gives its results, found by simulating its handshakes without data."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lutnet.jit import cached_jit
from lutnet.netlist.streams.folded import Folded
from lutnet.netlist.streams.parallel import Parallel

FRAMES = 24
"""The number of frames that are simulated, back to back."""
_AROUND_COUNTS = 2
"""A folded stage's registers outside its counter: the memory outputs and the accumulators."""


def result_cycles(
    stages: Sequence[Parallel | Folded], registers: Sequence[int]
) -> NDArray[np.int64]:
    """The cycle in which each frame's result is valid, with pixels on offer from cycle 0.

    `registers` are the register stages in the logic of each stage.
    """
    shapes, needs, frees = [], list[NDArray](), list[NDArray]()
    for stage, clocks in zip(stages, registers, strict=True):
        start = sum(map(len, needs))
        if isinstance(stage, Folded):
            sweep = stage.sweep
            need, free = sweep.rows
            row_writes = sweep.row_words * sweep.joined
            work = stage.pixel_cycles, sweep.axes[1].positions, sweep.slices, stage.capacity
            shapes.append((start, len(need), row_writes, clocks + _AROUND_COUNTS, *work))
        else:
            need = free = np.isin(np.arange(stage.cycles), stage.positions).astype(np.intp)
            shapes.append((start, stage.cycles, stage.pixels, clocks - stage.pointwise, 0, 0, 0, 0))
        needs.append(need)
        frees.append(free)
    tables = (np.concatenate(table).astype(np.int64) for table in (needs, frees))
    return _step(np.array(shapes, np.int64), *tables)


@cached_jit()
def _step(shapes: NDArray, needs: NDArray, frees: NDArray) -> NDArray:
    """Simulate the handshakes. For a parallel stage, `work` is 0 and `needs` marks windows."""
    count = len(shapes)
    # Stream s goes into stage s.
    valid, ready = np.zeros(count + 1, np.bool_), np.ones(count + 1, np.bool_)
    valid[0] = True
    place, written, held, step, column, in_flight = np.zeros((6, count), np.int64)
    results, done, cycle = np.empty(FRAMES, np.int64), 0, 0
    working = np.zeros(count, np.bool_)
    while done < FRAMES:
        if valid[count]:
            results[done] = cycle
            done += 1
        # If only the folded stages' counters advance, skip to the end of the next output pixel.
        leap = 1 if valid[count] else 1 << 62
        for s in range(count - 1, -1, -1):
            start, places, writes, delay, work, columns, slices, capacity = shapes[s]
            runs = ready[s + 1] or not valid[s + 1]
            if not work:
                ready[s] = runs and place[s] < writes
                if runs:
                    shifts = valid[s] or place[s] >= writes
                    leap = 1 if shifts or in_flight[s] or valid[s + 1] else leap
                    in_flight[s] = in_flight[s] << 1 | needs[start + place[s]] * shifts
                    valid[s + 1] = in_flight[s] >> delay
                    in_flight[s] &= (1 << delay) - 1
                    place[s] = (place[s] + shifts) % places
                continue
            room = held[s] < capacity
            ready[s] = room and written[s] % slices == slices - 1
            working[s] = runs and held[s] >= needs[start + place[s]]
            if room and valid[s]:
                leap, written[s] = 1, (written[s] + 1) % writes
                held[s] += written[s] == 0
            if runs:
                leap = 1 if in_flight[s] or valid[s + 1] else leap
                valid[s + 1] = in_flight[s] >> (delay - 1)
                in_flight[s] = in_flight[s] << 1 & (1 << delay) - 1
            if working[s]:
                leap = min(leap, max(1, work - 1 - step[s]))
                if step[s] == work - 1:
                    in_flight[s] |= 1
                    column[s] = (column[s] + 1) % columns
                    if not column[s]:
                        held[s] -= frees[start + place[s]]
                        place[s] = (place[s] + 1) % places
        for s in range(count):
            if working[s]:
                step[s] = (step[s] + leap) % shapes[s, 4]
        cycle += leap
    return results
