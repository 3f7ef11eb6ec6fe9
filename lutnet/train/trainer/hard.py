"""A trained LUT network as bits on a fixed set of rows, which can be edited one node at a time."""

from functools import reduce

import numpy as np
import torch
from numpy.typing import NDArray

from lutnet.train.kernels import flips
from lutnet.train.kernels.lut import Floats
from lutnet.train.trainer.lut_network import LutNetwork, Readout
from lutnet.train.trainer.training_set import TrainingSet


class _Loss:
    """The loss of one output on each row."""

    def __init__(self, readout: Readout, rows: int) -> None:
        self.sums, self.objective = readout.sums, readout.objective
        self.targets = np.ascontiguousarray(self.objective.targets[:rows])
        self.now = np.zeros(rows, np.float32)
        votes, scale = (
            np.arange(readout.head.counter.top + 1, dtype=np.float32),
            self.objective.scale,
        )
        self._odds = np.exp(np.maximum(-scale * votes, -25))
        self._lone = self.objective.lone_losses(scale * (votes - readout.centre))

    def after(
        self, counts: NDArray[np.int16], changes: NDArray[np.int16], moved: NDArray[np.bool_]
    ) -> Floats:
        """The loss once `changes`, [sum, row], are added to `counts`, [row, sum], of the `moved`
        rows."""
        losses, changes = self.now.copy(), np.ascontiguousarray(changes[self.sums])
        counts = np.ascontiguousarray(counts[:, self.sums])
        if len(changes) == 1:
            flips.lone_losses(counts, changes, self.targets, self._lone, losses)
        else:
            factors = self.objective.rival_factors
            flips.class_losses(counts, changes, self.targets, self._odds, *factors, moved, losses)
        return losses


class HardNetwork:
    """Arrays are indexed by value number, so their rows for the encoder's bits are idle."""

    def __init__(self, network: LutNetwork, training_set: TrainingSet, rows: int) -> None:
        self.network = network
        firsts, k = network.firsts, network.layers[0].k
        self.size, self.bits, self.first_vote = firsts[-1], firsts[0], firsts[-2]
        self.reach = np.repeat([0, *firsts[:-1]], np.diff([0, *firsts]))
        """A node may read the values below this number."""
        self.counter, sums = network.counter, network.groups * network.counter.parts
        self.groups = np.full(self.size, -1, np.int32)
        """For each vote, the first sum that counts it."""
        self.groups[self.first_vote :] = np.arange(sums).repeat(self.counter.fan_ins[0])
        self.pins = np.zeros((self.size, k), np.int32)
        self.pins[self.bits :] = torch.cat([layer.chosen_sources() for layer in network.layers])
        self._places = np.uint64(1) << np.arange(1 << k, dtype=np.uint64)
        self.tables = np.zeros(self.size, np.uint64)
        entries = torch.cat([layer.tables.detach() >= 0.5 for layer in network.layers])
        self.tables[self.bits :] = self.table_of(entries.numpy())

        self.values = np.zeros((2 * self.size - self.bits, rows), np.uint8)
        self.values[: self.bits] = training_set.bits(slice(rows)).T
        self.packed = np.zeros((rows, -(-self.size // 32)), np.uint32)
        self.packed[:, : training_set.packed.shape[1]] = training_set.packed[:rows]
        self.counts = np.zeros((rows, network.groups), np.int16)
        self._sums, self._changes = np.zeros((2, sums, rows), np.int16)
        self.losses = np.zeros(rows, np.float32)
        self._terms = [_Loss(readout, rows) for readout in network.readouts]
        self.reset(self.pins, self.tables)

    def table_of(self, entries: NDArray[np.bool_]) -> NDArray[np.uint64]:
        return np.asarray(entries @ self._places)

    def entries_of(self, tables: NDArray[np.uint64] | np.uint64) -> NDArray[np.bool_]:
        return np.asarray(np.asarray(tables)[..., None] & self._places != 0)

    def reset(self, pins: NDArray[np.int32], tables: NDArray[np.uint64]) -> None:
        self.pins, self.tables = pins.copy(), tables.copy()
        self._count_readers()
        self._refresh(np.arange(self.bits, self.size))
        self._recount(np.ones(len(self.losses), bool))

    def edit(self, node: int, pins: NDArray[np.int32], table: np.uint64) -> None:
        self.pins[node], self.tables[node] = pins, table
        self._count_readers()
        before = self._sums.copy()
        # Unread nodes are kept up to date too, since a pin may move to one.
        self._refresh(flips.cone(self.pins, self.reach > 0, node))
        self._recount(np.asarray((before != self._sums).any(axis=0)))

    def sensitivities(self, node: int) -> Floats:
        """For each row, the loss if `node` gives 1 less the loss if it gives 0."""
        cone = flips.cone(self.pins, self.live, node)
        flips.flip(self.values, self.pins, self.tables, self.groups, cone, self._changes)
        changes = self._changes
        if self.counter.stages:
            changes = self.counter.scores(self._sums + changes) - self.counts.T
        else:
            changes = self.counter.scores(changes)
        moved = np.asarray(changes.any(axis=0))
        rise = reduce(np.add, (t.after(self.counts, changes, moved) - t.now for t in self._terms))
        return np.asarray(rise * (1 - 2 * self.values[node].view(np.int8)))

    def influences(self) -> NDArray[np.float64]:
        """For each value, about how many votes of a row change if it is made a constant."""
        reaches, weights = np.zeros(self.size), self.counter.weights
        reaches[self.first_vote :].reshape(self.network.groups, len(weights), -1).swapaxes(1, 2)[
            :
        ] = weights
        entries = np.arange(len(self._places))
        partners = entries ^ 1 << np.arange(self.pins.shape[1])[:, None]
        for node in np.flatnonzero(self.live)[::-1]:
            table, pins = self.entries_of(self.tables[node]), self.pins[node]
            visits = np.bincount(self.addresses(pins), minlength=len(entries)) / len(self.losses)
            np.add.at(reaches, pins, reaches[node] * (table[partners] != table) @ visits)
        ones = self.values[: self.size].mean(axis=1)
        return np.asarray(reaches * np.minimum(ones, 1 - ones))

    def make_constant(self, values: NDArray[np.int64]) -> None:
        """Fix each of `values` at the level that it has on most rows, so that nothing reads it."""
        chosen = np.isin(np.arange(self.size), values)
        levels = self.values[: self.size].mean(axis=1) > 0.5
        pins, entries = self.pins.copy(), self.entries_of(self.tables)
        addresses = np.arange(entries.shape[1])
        for pin, sources in enumerate(self.pins.T):
            cut = chosen[sources]
            fixed = np.where(
                levels[sources[cut], None], addresses | 1 << pin, addresses & ~(1 << pin)
            )
            entries[cut], pins[cut, pin] = np.take_along_axis(entries[cut], fixed, axis=1), 0
        entries[chosen], pins[chosen] = levels[chosen, None], 0
        self.reset(pins, self.table_of(entries))

    def readable_bits(self, node: int) -> NDArray[np.bool_]:
        """The encoder's bits that come early enough for `node`."""
        return self.network.readable[self.network.firsts.index(self.reach[node])]

    def pins_of(self, node: int) -> NDArray[np.int32]:
        return self.pins[node].copy()

    def addresses(self, pins: NDArray[np.int32]) -> NDArray[np.uint8]:
        addresses = np.empty(len(self.losses), np.uint8)
        flips.find_addresses(self.values, pins, addresses)
        return addresses

    def write_back(self) -> None:
        """Make the torch layers equal to this."""
        for layer in self.network.layers:
            nodes = slice(layer.in_features, layer.in_features + layer.nodes)
            layer.sources.copy_(torch.from_numpy(self.pins[nodes]))
            layer.tables.data.copy_(torch.from_numpy(self.entries_of(self.tables[nodes])))

    def _count_readers(self) -> None:
        self.readers = np.zeros(self.size, np.int64)
        self.readers[self.first_vote :] = 1
        for layer in reversed(self.network.layers):
            nodes = slice(layer.in_features, layer.in_features + layer.nodes)
            read = self.pins[nodes][self.readers[nodes] > 0]
            self.readers += np.bincount(read.ravel(), minlength=self.size)
        self.live = (self.readers > 0) & (self.reach > 0)

    def _refresh(self, nodes: NDArray[np.int64]) -> None:
        new = np.empty(len(self.losses), np.uint8)
        for node in nodes:
            old = self.values[node]
            flips.look_up(self.values, self.pins[node], self.tables[node], new)
            flips.set_column(self.packed, node, old, new)
            if self.groups[node] >= 0:
                self._sums[self.groups[node]] += (new - old).view(np.int8)
            old[:] = new

    def _recount(self, moved: NDArray[np.bool_]) -> None:
        self.counts[:] = self.counter.scores(self._sums).T
        for term in self._terms:
            term.now = term.after(self.counts, np.zeros(self.counts.T.shape, np.int16), moved)
        self.losses = reduce(np.add, (term.now for term in self._terms))
