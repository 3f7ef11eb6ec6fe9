"""Measuring features on many windows at once, with 64 samples of a comparator in each word."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutnet.jit import cached_jit
from lutnet.netlist.nodes import ValueRange
from lutnet.train.signals.features import (
    MOST_TAPS,
    Channel,
    Feature,
    Filter,
    Frames,
    Mix,
    filters_in,
    range_of,
)

Plane = NDArray[np.uint64]
"""A comparator's results as [word, window]. Bit 0 of word 0 is the window's first sample."""
_CHUNK = 1 << 17


def filtered(source: Filter, words: NDArray[Any], dtype: type = np.int64) -> NDArray[Any]:
    """The filter on `words` [window, channel, time]. Its first `history` samples mean nothing."""
    if isinstance(source, Channel):
        return (words[:, source.number] >> source.shift).astype(dtype, order="C", copy=False)
    first = filtered(source.first, words, dtype)
    second = first if source.second == source.first else filtered(source.second, words, dtype)
    # The windows lie end to end, which makes each step one pass over memory.
    result: NDArray[Any] = np.zeros(first.shape, dtype)
    skipped = min(first.size, source.delay + source.lag)
    count, out = first.size - skipped, result.ravel()[skipped:]
    operands = first.ravel()[source.lag :][:count], second.ravel()[:count]
    if source.is_mean:
        np.right_shift(np.add(*operands, out=out), 1, out=out)
    else:
        np.subtract(*operands, out=out)
    return result


class Windows:
    """Windows of input words, with a cache of each comparator's results."""

    def __init__(self, words: NDArray[Any], rows: NDArray[np.intp] | None = None) -> None:
        self.words, self.rows = words, rows
        self.planes: dict[tuple[Filter, int], Plane] = {}
        self._whole: Windows | None = None

    def __len__(self) -> int:
        return len(self.words if self.rows is None else self.rows)

    def take(self, rows: NDArray[np.intp]) -> "Windows":
        """A subset of the windows. Its comparators are computed on all windows, and cached here."""
        part = Windows(self.words, rows)
        part._whole = self
        return part

    def sums(self, feature: Feature, frames: Frames) -> NDArray[np.int64]:
        """The feature as [column, window], with the latest frame first."""
        starts = np.array([frames.start(age) for age in frames.ages(feature)])
        sums = self._sums(feature, starts, frames.length)
        return np.asarray(sums.sum(axis=0, keepdims=True) if frames.is_pooled else sums)

    def _sums(self, feature: Feature, starts: NDArray[np.int64], length: int) -> Any:
        if isinstance(feature, Channel):
            values = self.words[slice(None) if self.rows is None else self.rows, feature.number]
            values = values >> feature.shift
            return np.stack([values[:, at:][:, :length].sum(1, np.int64) for at in starts])
        if isinstance(feature, Mix):
            terms = (weight * self._sums(event, starts, length) for event, weight in feature.terms)
            return feature.bias * length + sum(terms)
        taps, table = (
            feature.taps + feature.taps[:1] * (MOST_TAPS - len(feature.taps)),
            feature.table,
        )
        for inputs in range(len(feature.taps), MOST_TAPS):
            table |= table << (1 << inputs)
        planes = tuple(self._plane(tap.source, tap.at_least) for tap in taps)
        return _count(planes, tuple(tap.lag for tap in taps), table, starts, length)

    def _plane(self, source: Filter, at_least: int) -> Plane:
        if (plane := self.planes.get((source, at_least))) is None:
            if self._whole is None or self.rows is None:
                plane = self._compare(source, at_least)
            else:
                plane = self._whole._plane(source, at_least).take(self.rows, axis=1)
            self.planes[source, at_least] = plane
        return plane

    @cached_property
    def _width(self) -> int:
        return ValueRange(min(-1, int(self.words.min())), int(self.words.max())).width

    def _compare(self, source: Filter, at_least: int) -> Plane:
        count, channels, window = self.words.shape
        packed = np.zeros((count, -(-window // 64) * 8), np.uint8)
        step = 1 + _CHUNK // window
        ranges = (ValueRange.of_word(self._width, signed=True),) * channels
        wide = max(range_of(each, ranges).width for each in filters_in(source)) + 1
        dtype = np.int16 if wide <= 16 else np.int32 if wide <= 32 else np.int64
        for first in range(0, count, step):
            bits = filtered(source, self.words[first : first + step], dtype) >= at_least
            packed[first : first + step, : -(-window // 8)] = np.packbits(bits, 1, "little")
        return np.ascontiguousarray(packed.view("<u8").T)


@cached_jit(inline="always")
def _ones(word: Any) -> Any:
    # LLVM knows this idiom, and uses the processor's own instruction for it.
    word -= word >> np.uint64(1) & np.uint64(0x5555555555555555)
    pairs = np.uint64(0x3333333333333333)
    word = (word & pairs) + (word >> np.uint64(2) & pairs)
    word = word + (word >> np.uint64(4)) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64(word * np.uint64(0x0101010101010101) >> np.uint64(56))


@cached_jit(inline="always")
def _select(bit: Any, low: Any, high: Any) -> Any:
    return low ^ (low ^ high) & bit


@cached_jit(inline="always")
def _of_two(table: int, a: Any, b: Any) -> Any:
    low = _select(a, np.uint64(-(table & 1)), np.uint64(-(table >> 1 & 1)))
    return _select(b, low, _select(a, np.uint64(-(table >> 2 & 1)), np.uint64(-(table >> 3 & 1))))


@cached_jit()
def _count(planes: Any, lags: Any, table: int, starts: Any, length: int) -> Any:
    """How often the table of four delayed planes gives 1, as [frame, window]."""
    windows, full = planes[0].shape[1], ~np.uint64(0)
    counts, taps = np.zeros((len(starts), windows), np.int64), np.empty((4, windows), np.uint64)
    a, b, c, d = taps[0], taps[1], taps[2], taps[3]
    for frame, start in enumerate(starts):
        total = counts[frame]
        for at in range(start, start + length, 64):
            for tap in range(4):
                plane, bits = planes[tap], taps[tap]
                word, shift = (at - lags[tap]) >> 6, np.uint64((at - lags[tap]) & 63)
                rest = np.uint64(63) - shift
                low, high = plane[word], plane[min(word + 1, len(plane) - 1)]
                for row in range(windows):
                    bits[row] = low[row] >> shift | high[row] << np.uint64(1) << rest
            mask = full >> np.uint64(max(0, at + 64 - start - length))
            for row in range(windows):
                x, y, z = a[row], b[row], c[row]
                lower = _select(z, _of_two(table, x, y), _of_two(table >> 4, x, y))
                upper = _select(z, _of_two(table >> 8, x, y), _of_two(table >> 12, x, y))
                total[row] += _ones(_select(d[row], lower, upper) & mask)
    return counts
