"""Finding where pre-cut windows lay in their original signal, from how they overlap."""

from math import log2
from typing import Any

import numpy as np
from numpy.typing import NDArray

_SHORT_HEAD, _LONG_HEAD = 8, 16
"""The lengths of a window's head: the first time steps, which are searched for in the other
windows. They must be powers of two."""
_LEAST_EVIDENCE = 20
"""Roughly the bits of information that an overlap must hold to rule out a coincidence."""
_LEAST_SPAN = 3
"""The least length, in windows, of a stretch of signal that can be split into training and test
parts."""
_VALUES_AT_ONCE = 1 << 22
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def starts_of(windows: NDArray[Any], classes: NDArray[np.intp]) -> NDArray[np.intp]:
    """The start time of each window of [sample, channel, time].

    Overlapping windows form a stretch of signal. Unrelated stretches are placed end to end.
    """
    count, _, length = windows.shape
    links = _links(windows) if count > 1 and length > _SHORT_HEAD else {}
    roots, starts = np.arange(count), np.zeros(count, np.intp)
    while links:
        chain = [links.popitem()]
        while (earlier := chain[-1][1][0]) in links:
            chain.append((earlier, links.pop(earlier)))
        for row, (earlier, hop) in reversed(chain):
            # The links form a cycle only if the signal is periodic, and then any start will do.
            roots[row], starts[row] = roots[earlier], starts[earlier] + hop
    spans = np.zeros(count, np.intp)
    np.maximum.at(spans, roots, starts)
    # If most of a class lies in one short stretch, it is a repeated synthetic pattern. Treat its
    # windows as unrelated, or the class could not be split.
    is_most = 2 * np.bincount(roots)[roots] > np.bincount(classes)[classes]
    is_pattern = is_most & (spans[roots] + length < _LEAST_SPAN * length)
    roots[is_pattern], starts[is_pattern] = np.flatnonzero(is_pattern), 0
    roots, spans = np.unique(roots, return_inverse=True)[1], np.zeros(count, np.intp)
    np.maximum.at(spans, roots, starts + length)
    return np.asarray((np.cumsum(spans) - spans)[roots] + starts)


def overlap(starts: NDArray[np.intp], others: NDArray[np.intp], window: int) -> NDArray[np.bool_]:
    """Which of the windows at `starts` share a step with one at `others`."""
    others = np.sort(others)
    before = np.searchsorted(others, starts - window, "right")
    return np.asarray(before != np.searchsorted(others, starts + window))


def _links(windows: NDArray[Any]) -> dict[int, tuple[int, int]]:
    """For each window that begins inside another: the other's row, and the offset into it."""
    links = {}
    for row, (earlier, hop) in enumerate(zip(*_nearest_heads(windows), strict=True)):
        if hop and earlier != row and _follows(windows[earlier], windows[row], hop):
            shared = windows[row, :, :-hop]
            if np.count_nonzero(np.diff(shared)) * log2(len(np.unique(shared))) >= _LEAST_EVIDENCE:
                links[row] = earlier, hop
    if links:
        # A nearly constant head matches in many places, so try the previous row at the usual hop.
        hop = int(np.bincount([hop for _, hop in links.values()]).argmax())
        for row in set(range(1, len(windows))) - links.keys():
            is_flat = not np.diff(windows[row, :, :-hop]).any()
            if not is_flat and _follows(windows[row - 1], windows[row], hop):
                links[row] = row - 1, hop
        # The first window of a stretch has no link, so link its duplicates to it here.
        firsts = {windows[row].tobytes(): row for row, _ in links.values() if row not in links}
        for row in set(range(len(windows))) - links.keys() - set(firsts.values()):
            if (first := firsts.get(windows[row].tobytes())) is not None:
                links[row] = first, 0
    return links


def _follows(earlier: NDArray[Any], later: NDArray[Any], hop: int) -> bool:
    return np.array_equal(earlier[:, hop:], later[:, :-hop], equal_nan=True)


def _nearest_heads(windows: NDArray[Any]) -> tuple[list[int], list[int]]:
    """For each window, the row that holds its head at the least offset above 0, and that offset.

    The offset is 0 if no row holds it.
    """
    count, _, length = windows.shape
    steps = _LONG_HEAD if length >= _SHORT_HEAD * _LONG_HEAD else _SHORT_HEAD
    heads, kinds = np.unique(_hashes(windows[:, :, :steps], steps), return_inverse=True)
    best = np.full(len(heads), length * count)
    chunk = 1 + _VALUES_AT_ONCE // windows[0].size
    for first in range(0, count, chunk):
        hashes = _hashes(windows[first : first + chunk, :, 1:], steps)
        # A table of the top bits rules out nearly all places, far faster than a search does.
        rows, places = np.nonzero(np.isin(hashes >> 40, heads >> 40, kind="table"))
        found = np.searchsorted(heads, hashes[rows, places]) % len(heads)
        is_equal = heads[found] == hashes[rows, places]
        np.minimum.at(best, found[is_equal], ((places + 1) * count + first + rows)[is_equal])
    hops, rows = np.divmod(best[kinds.ravel()] % (length * count), count)
    return rows.tolist(), hops.tolist()


def _hashes(windows: NDArray[Any], steps: int) -> NDArray[np.uint64]:
    """A hash of every run of `steps` time steps, as [sample, first step]."""
    hashes = np.zeros_like(windows[:, 0], np.uint64)
    for channel in windows.swapaxes(0, 1):
        hashes = _mixed(hashes + channel.astype(np.float32).view(np.uint32))
    for reach in 1 << np.arange(steps.bit_length() - 1):
        hashes = _mixed(hashes[:, :-reach]) + hashes[:, reach:]
    return hashes


def _mixed(hashes: NDArray[np.uint64]) -> NDArray[np.uint64]:
    return np.asarray((hashes ^ hashes >> 29) * _MIXER)
