"""Exact effects of changing one node of a binarised network. Values are uint8 [value, sample]."""

import numpy as np
from numpy.typing import NDArray

from lutnet.train.kernels.lanes import LANES, kernel, load, spread, store
from lutnet.train.kernels.loss import class_loss
from lutnet.train.kernels.lut import Floats, Indices

Bytes = NDArray[np.uint8]
Counts = NDArray[np.int16]


@kernel
def find_addresses(values: Bytes, rows: Indices, addresses: Bytes) -> None:
    """Each sample's index into a table whose pins are `rows` of `values`."""
    addresses[:] = 0
    for pin, row in enumerate(rows):
        bits, weight = values[row], np.uint8(1 << pin)
        for sample in range(len(addresses)):
            addresses[sample] |= weight if bits[sample] else np.uint8(0)


@kernel
def look_up(values: Bytes, rows: Indices, table: np.uint64, output: Bytes) -> None:
    find_addresses(values, rows, output)
    for sample in range(len(output)):
        output[sample] = (table >> np.uint64(output[sample])) & np.uint64(1)


@kernel
def cone(pins: Indices, live: NDArray[np.bool_], node: int) -> NDArray[np.int64]:
    """`node` and the live nodes that depend on it, in order."""
    reached = np.zeros(len(pins), np.bool_)
    reached[node] = True
    for value in range(node + 1, len(pins)):
        for pin in range(pins.shape[1]):
            reached[value] |= live[value] and reached[pins[value, pin]]
    return np.flatnonzero(reached)


@kernel
def flip(
    values: Bytes,
    pins: Indices,
    tables: NDArray[np.uint64],
    groups: Indices,
    nodes: NDArray[np.int64],
    changes: Counts,
) -> None:
    """Write to `changes`, [group, sample], how the vote counts change if `nodes[0]` is inverted.

    `nodes` is its fan-out cone, from `cone`. Their new values go in the spare rows at the end of
    `values`.
    """
    rows = np.arange(len(pins), dtype=np.int32)
    changes[:] = 0
    for position, node in enumerate(nodes):
        rows[node] = len(pins) + position
        old, new = values[node], values[rows[node]]
        if position == 0:
            for sample in range(len(old)):
                new[sample] = old[sample] ^ np.uint8(1)
        else:
            look_up(values, rows[pins[node]], tables[node], new)
        if groups[node] >= 0:
            change = changes[groups[node]]
            for sample in range(len(old)):
                change[sample] += np.int16(new[sample]) - np.int16(old[sample])


@kernel
def class_losses(
    counts: Counts,
    changes: Counts,
    targets: Floats,
    odds: Floats,
    earlier: float,
    later: float,
    wanted: NDArray[np.bool_],
    losses: Floats,
) -> None:
    """Write the loss of `counts + changes` for `wanted` samples; `counts` is [sample, class]."""
    for sample in range(len(counts)):
        if wanted[sample]:
            for group in range(len(changes)):
                counts[sample, group] += changes[group, sample]
            losses[sample] = class_loss(counts, targets, sample, odds, earlier, later)
            for group in range(len(changes)):
                counts[sample, group] -= changes[group, sample]


@kernel
def lone_losses(
    counts: Counts, changes: Counts, targets: Floats, table: Floats, losses: Floats
) -> None:
    """The losses for a head with one sum, from a table of [count, column of targets]."""
    for sample in range(len(counts)):
        count = np.uint32(counts[sample, 0] + changes[0, sample])
        losses[sample] = targets[sample, 0] * table[count, 0] + targets[sample, 1] * table[count, 1]


@kernel
def tally(
    packed: NDArray[np.uint32],
    addresses: Bytes,
    sensitivities: Floats,
    sums: Floats,
    totals: Floats,
) -> None:
    """Sum the samples' `sensitivities` by table address into `totals`.

    `sums`, [address, bit], gets the same sums over only the samples whose bit in `packed` is set.
    """
    sums[:], totals[:] = 0, 0
    for sample in np.flatnonzero(sensitivities):
        address, sensitivity = addresses[sample], sensitivities[sample]
        totals[address] += sensitivity
        for word in range(sums.shape[1] // 32):
            bits = np.uint64(packed[sample, word])
            for start in range(0, 32, LANES):
                at = (address, 32 * word + start)
                store(sums, at, load(sums, at) + spread(bits >> np.uint64(start)) * sensitivity)


@kernel
def best_losses(sums: Floats, totals: Floats, losses: Floats) -> None:
    """For each [pin, bit], the loss with that bit wired to that pin and the best table for it.

    `sums` and `totals` come from `tally`.
    """
    losses[:] = 0
    for pin in range(len(losses)):
        loss = losses[pin]
        for low in range(len(totals)):
            if not low >> pin & 1:
                high = low | 1 << pin
                total, first, second = totals[low] + totals[high], sums[low], sums[high]
                for bit in range(len(loss)):
                    where_set = first[bit] + second[bit]
                    loss[bit] += min(where_set, np.float32(0)) + min(
                        total - where_set, np.float32(0)
                    )


@kernel
def set_column(packed: NDArray[np.uint32], value: int, old: Bytes, new: Bytes) -> None:
    for sample in range(len(old)):
        if old[sample] != new[sample]:
            packed[sample, value >> 5] ^= np.uint32(1 << (value & 31))
