"""Bit-sliced samples, in which one machine word holds the same bit of 64 samples.

Planes are uint64 arrays of [block, bit, word]. A block holds `LANES` samples: sample `s` of a block
is bit `s // WORDS` of word `s % WORDS`. This order makes both packing and unpacking long contiguous
loops.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lutnet.boolean.vectors import LANES, WORDS
from lutnet.jit import cached_jit, inner

Planes = NDArray[np.uint64]


class Packer:
    """Packs chosen bits of rows of unsigned integers."""

    def __init__(self, bits: Sequence[tuple[int, int]]) -> None:
        """`bits` gives a (column, position) for each plane."""
        self._columns, self._positions = np.array(bits, np.intp).reshape(-1, 2).T

    def pack(self, rows: NDArray[np.integer]) -> tuple[Planes, NDArray[np.unsignedinteger]]:
        """The planes of `rows`, padded with zeros to whole blocks, and the OR of each column."""
        rows = np.ascontiguousarray(rows, rows.dtype.newbyteorder("<"))
        planes = np.zeros((-(-len(rows) // LANES), len(self._columns), WORDS), np.uint64)
        octets = rows.view(np.uint8)
        offsets = self._columns * rows.itemsize + self._positions // 8
        # A position that the type does not have is left at zero.
        shifts = np.where(self._positions < 8 * rows.itemsize, self._positions % 8, -1)
        seen = np.zeros((WORDS, octets.shape[1]), np.uint8)
        whole = len(rows) // LANES
        parts = [(octets[: whole * LANES], planes[:whole])]
        if rest := len(rows) % LANES:
            parts.append((np.pad(octets[-rest:], ((0, LANES - rest), (0, 0))), planes[whole:]))
        for part, packed in parts:
            chunks = part.reshape(len(packed), 64, seen.size)
            chunks.flags.writeable = False  # One compiled kernel then serves read-only input too.
            _pack(chunks, offsets, shifts, packed, seen.reshape(-1))
        return planes, np.bitwise_or.reduce(seen, axis=0).view(rows.dtype)


def unpack(planes: Planes, *, signed: bool = False) -> NDArray[np.int64]:
    """One integer a sample, padding included, with plane 0 as its least significant bit."""
    numbers = np.zeros(len(planes) * LANES, np.int64)
    _unpack(np.ascontiguousarray(planes).view(np.int64), signed, numbers)
    return numbers


@cached_jit(nogil=True)
def _pack(
    chunks: NDArray, offsets: NDArray, shifts: NDArray, planes: Planes, seen: NDArray
) -> None:
    size = chunks.shape[2]
    octets = np.empty((8, size), np.uint8)
    words = np.empty(size, np.uint64)
    wanted = np.zeros(8, np.bool_)
    for shift in shifts:
        if shift >= 0:
            wanted[shift] = True
    wanted[0] = True  # Every byte is looked at, for `seen`, even when no plane is wanted.
    for block in range(len(chunks)):
        for shift in range(8):
            if not wanted[shift]:
                continue
            for group in range(8):
                _gather_bits(chunks[block, 8 * group : 8 * group + 8], shift, octets[group], seen)
            for index in range(size):
                word = np.uint64(0)
                for group in range(8):
                    word |= np.uint64(octets[group, index]) << np.uint64(8 * group)
                words[index] = word
            for plane in range(len(offsets)):
                if shifts[plane] == shift:
                    for position in range(WORDS):
                        source = np.uint64(position * (size // WORDS) + offsets[plane])
                        planes[block, plane, position] = words[source]


@inner
def _gather_bits(chunks: NDArray, shift: int, octets: NDArray, seen: NDArray) -> None:
    """Bit `k` of `octets[i]` becomes bit `shift` of `chunks[k, i]`; eight bytes move at a time."""
    rows, result, union = chunks.view(np.uint64), octets.view(np.uint64), seen.view(np.uint64)
    for index in range(len(result)):
        gathered = every = np.uint64(0)
        for row in range(8):
            word = rows[row, index]
            every |= word
            gathered |= (word >> np.uint64(shift) & np.uint64(0x0101010101010101)) << np.uint64(row)
        result[index] = gathered
        union[index] |= every


@cached_jit(nogil=True)
def _unpack(planes: NDArray, signed: bool, numbers: NDArray) -> None:
    blocks, width, _ = planes.shape
    for block in range(blocks):
        result = numbers[block * LANES : (block + 1) * LANES].reshape(64, WORDS)
        for bit in range(width):
            weight = -1 << bit if signed and bit == width - 1 else 1 << bit
            for lane in range(64):
                for word in range(WORDS):
                    result[lane, word] |= -(planes[block, bit, word] >> lane & 1) & weight
