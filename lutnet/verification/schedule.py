"""When the core of a signal is given samples and resets, and when its results are then due."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutnet.data.words import Words
from lutnet.netlist.network import Framing

_IDLE, _SAMPLE, _RESET, _SAMPLE_IN_RESET = range(4)
_LEAST_SAMPLES = 256


class SampleSchedule(NamedTuple):
    """The levels of `x_valid` and `rst` in each clock, and what follows from them."""

    valid: NDArray[np.bool_]
    reset: NDArray[np.bool_]
    due: NDArray[np.intp]
    """The clocks in which `y_valid` is high."""
    ends: NDArray[np.intp]
    """For each of those clocks, the total samples taken when its window was complete."""

    @classmethod
    def of_windows(cls, framing: Framing, latency: int, count: int) -> "SampleSchedule":
        """Each window after a reset of its own, with no gap."""
        clocks = np.repeat([_RESET, _SAMPLE, _IDLE], [1, framing.window, latency])
        return cls._of([clocks] * count, framing, latency)

    @classmethod
    def of_stream(
        cls, framing: Framing, latency: int, rng: np.random.Generator
    ) -> "SampleSchedule":
        """A window from power-up, two that a reset cuts off, and then a long stream with gaps."""
        window, hop = framing.window, framing.hop

        def samples(count: int, gaps: float) -> NDArray[np.int64]:
            waits = rng.geometric(1 - gaps, count)
            clocks = np.zeros(waits.sum(), np.int64)
            clocks[waits.cumsum() - 1] = _SAMPLE
            return clocks

        part, idle = max(hop, window // 2, _LEAST_SAMPLES), [_IDLE] * latency
        parts = [samples(window, 0), [_RESET], samples(window - 1, 0), [_SAMPLE_IN_RESET]]
        parts += [samples(int(rng.integers(window)), 0.3), [_RESET] * 2, samples(window, 0.3)]
        parts += [samples(part, 0), np.tile([_IDLE, _SAMPLE], part), samples(part, 0.3), idle]
        return cls._of(parts, framing, latency)

    @classmethod
    def _of(cls, parts: Iterable, framing: Framing, latency: int) -> "SampleSchedule":
        clocks = np.concatenate(list(parts))
        reset, taken = clocks >= _RESET, (clocks == _SAMPLE).cumsum()
        since = taken - np.maximum.accumulate(taken * reset) - framing.window
        last = np.flatnonzero((clocks == _SAMPLE) & (since >= 0) & (since % framing.hop == 0))
        resets = reset.cumsum()
        last = last[resets[last + latency - 1] == resets[last]]
        return cls(clocks % 2 == 1, reset, last + latency, taken[last])

    @property
    def positions(self) -> NDArray[np.intp]:
        """The index of the sample on `x` in each clock. It is arbitrary where none is taken."""
        is_taken = self.valid & ~self.reset
        taken = is_taken.cumsum()
        return np.where(is_taken, taken - 1, np.arange(len(taken)) * 37 % taken[-1])

    def recordings(self, windows: Words, channels: int, lanes: int) -> tuple[Words, NDArray]:
        """The flat rows of `windows` in turn, as one recording a lane: [lane, time, channel].

        It also gives the row in which each result's window ends, as [result, lane].
        """
        window = windows.shape[1] // channels
        count = -(-(self.positions.max() + 1) // window)
        rows = np.arange(count * lanes).reshape(count, lanes) % len(windows)
        joined = windows.reshape(-1, channels, window).swapaxes(1, 2)[rows.T]
        return joined.reshape(lanes, -1, channels), rows[(self.ends - 1) // window]


def windows_ending(recordings: Words, ends: NDArray[np.intp], window: int) -> Words:
    """The windows as flat rows, ordered by result and then by lane."""
    views = np.lib.stride_tricks.sliding_window_view(recordings, window, 1)
    return views[:, ends - window].swapaxes(0, 1).reshape(len(ends) * len(recordings), -1)
