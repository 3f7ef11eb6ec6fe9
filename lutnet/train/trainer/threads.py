"""Choosing the number of threads for the kernels, by trying them while training runs.

A step takes under a millisecond, and its threads wait for each other many times. So if other
programs hold some cores, or the network is small, fewer threads are faster, at times tenfold.
The kernels give the same results on any number.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import inf
from time import perf_counter

import numba

_SLICE_SECONDS = 0.04
_SLICES_A_TRY = 12


class ThreadTuner:
    """Keeps to the fastest of `most` threads, half as many, a quarter and so on."""

    def __init__(self, most: int, clock: Callable[[], float] = perf_counter) -> None:
        self._counts = [most >> halvings for halvings in range(most.bit_length())]
        self._clock, self._start = clock, clock()
        self._steps = self._slices = self._now = self._best = 0
        self._pace = inf
        """The seconds of a step on the best count."""

    def step(self) -> None:
        """Call it after each step."""
        self._steps += 1
        if (seconds := self._clock() - self._start) < _SLICE_SECONDS:
            return
        pace, move = seconds / self._steps, self._now - self._best
        is_slowed = not move and pace > 2 * self._pace
        if not move or pace < self._pace:
            self._best, self._pace = self._now, pace
        else:
            move = 0
        # A try that paid is followed by another in its direction. Others come now and then.
        tries, since = divmod(self._slices, _SLICES_A_TRY)
        if is_slowed:
            move = 1
        elif not (move or since):
            move = -1 if tries % 2 else 1
        self._now = min(max(self._best + move, 0), len(self._counts) - 1)
        numba.set_num_threads(self._counts[self._now])
        self._steps, self._slices, self._start = 0, self._slices + 1, self._start + seconds


@contextmanager
def tuned_threads() -> Iterator[Callable[[], None]]:
    """Gives the function to call after each step. No more threads are used than were set before."""
    most = numba.get_num_threads()
    try:
        yield ThreadTuner(most).step
    finally:
        numba.set_num_threads(most)
