"""Kernels for the start and the end of a training step: packing input bits, and summing votes."""

import numpy as np
from numba import prange
from numpy.typing import NDArray

from lutnet.train.kernels.lanes import LANES, kernel, load, parallel_kernel, store
from lutnet.train.kernels.lut import Activations, Floats


@parallel_kernel
def pack_bytes(
    values: NDArray[np.uint8], features: NDArray[np.int64], table: NDArray[np.uint8]
) -> NDArray[np.uint32]:
    """Rows of packed bits, in which bit `i` is `table[i, values[row, features[i]]]`."""
    packed = np.empty((len(values), -(-len(features) // 32)), np.uint32)
    for row in prange(len(values)):
        for word in range(packed.shape[1]):
            bits = 0
            for bit in range(32 * word, min(32 * word + 32, len(features))):
                at = np.uint64(bit)
                bits |= table[at, values[row, np.uint64(features[at])]] << (bit & 31)
            packed[row, word] = bits
    return packed


@kernel
def unpack(packed: NDArray[np.uint32], rows: NDArray[np.int64], x: Activations) -> None:
    """Fill `x`, which is [bit, sample], from `rows` of `packed`, which is [row, 32 bits]."""
    words = np.empty((packed.shape[1], len(rows)), np.uint32)
    for sample, row in enumerate(rows):
        for word in range(packed.shape[1]):
            words[word, sample] = packed[row, word]
    values = np.empty(len(rows), np.float32)
    for bit in range(len(x)):
        mask, source = np.uint32(1 << (bit & 31)), words[bit >> 5]
        for sample in range(len(rows)):
            values[sample] = np.float32(1) if np.uint32(source[sample] & mask) else np.float32(0)
        for start in range(0, len(rows), LANES):
            store(x, (bit, start), load(values, (start,)))


@kernel
def count_votes(votes: Activations, counts: Floats) -> None:
    """Split the rows of `votes` into equal groups, and sum each group into a row of `counts`."""
    counts[:] = 0
    for vote in range(len(votes)):
        group = vote * len(counts) // len(votes)
        for start in range(0, counts.shape[1], LANES):
            store(counts, (group, start), load(counts, (group, start)) + load(votes, (vote, start)))


@kernel
def spread_to_votes(counts: Floats, votes: Floats) -> None:
    """The gradient of `count_votes`."""
    for vote in range(len(votes)):
        source, target = counts[vote * len(counts) // len(votes)], votes[vote]
        for sample in range(len(source)):
            target[sample] = source[sample]
