"""Puts two tables in one dual-output LUT wherever their inputs allow."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, islice

from lutnet.netlist.mapping.cells import Cell, levels
from lutnet.targets.base.cells import UNUSED, Table
from lutnet.targets.families import Family, Goal

_TRIES = 12
"""The most candidate partners of each size that are tried, to bound the time on large designs."""


class Pairing:
    """A greedy matching, widest tables first since they have the fewest possible partners.

    Timing analysis assumes a path from every LUT input to both outputs. So a table must not pair
    with one that it feeds, however indirectly. Keeping partners on one level rules out such loops.
    """

    def __init__(self, cells: Sequence[Cell], size: int, family: Family, goal: Goal) -> None:
        self.partners: dict[int, int] = {}
        self._cells = cells
        timed = family if goal == "depth" else None
        self._levels = levels(cells, size, through_delays=True, family=timed)
        # Pairs may double the depth of a design that is mapped for area.
        self._deepest = max(self._levels, default=0) * (2 if goal == "area" else 1)
        self._limit = family.dual_inputs
        self._inputs = {
            index: sorted(cell.inputs)
            for index, cell in enumerate(cells)
            if isinstance(cell, Table) and len(cell.inputs) <= self._limit and not cell.is_wire
        }
        if not self._inputs:
            return
        self._readers = _readers(cells)
        # Tables by their number of inputs and a set of inputs that they have, then by level.
        self._free: dict[tuple[int, tuple[int, ...]], dict[int, list[int]]] = {}
        order = sorted(self._inputs, key=lambda index: -len(self._inputs[index]))
        for index in reversed(order):
            inputs = self._inputs[index]
            for count in range(max(0, 2 * len(inputs) - self._limit), len(inputs) + 1):
                for shared in combinations(inputs, count):
                    by_level = self._free.setdefault((len(inputs), shared), {})
                    by_level.setdefault(self._levels[index], []).append(index)
        for index in order:
            if index not in self.partners:
                self._find_partner(index)

    def packed(self) -> list[Cell]:
        """The cells with each pair as one, in order of level."""
        packed: list[Cell] = []
        for index in sorted(range(len(self._cells)), key=self._levels.__getitem__):
            cell, partner = self._cells[index], self.partners.get(index, index)
            other = self._cells[partner]
            if partner == index:
                packed.append(cell)
            elif partner > index and isinstance(cell, Table) and isinstance(other, Table):
                functions, outputs = cell.functions + other.functions, cell.outputs + other.outputs
                packed.append(Table(cell.layer, functions, outputs))
        return packed

    def _find_partner(self, index: int) -> None:
        for size in range(len(self._inputs[index]), 0, -1):
            for other in islice(self._candidates(index, size), _TRIES):
                if self._align(index, other):
                    self.partners[index], self.partners[other] = other, index
                    return

    def _candidates(self, index: int, size: int) -> Iterator[int]:
        """Unpaired tables of `size` inputs that fit beside this one, the nearest levels first."""
        inputs, level = self._inputs[index], self._levels[index]
        lists = [
            entry
            for shared in combinations(inputs, max(0, len(inputs) + size - self._limit))
            for entry in self._free.get((size, shared), {}).items()
        ]
        for _, others in sorted(lists, key=lambda entry: abs(entry[0] - level)):
            while others and others[-1] in self.partners:
                others.pop()
            free = (other for other in reversed(others) if other not in self.partners)
            yield from islice((other for other in free if other != index), _TRIES // 3)

    def _align(self, first: int, second: int) -> bool:
        """Move the earlier table to the later one's level, if it does not feed that table."""
        early, late = sorted((first, second), key=self._levels.__getitem__)
        moved = {early: self._levels[late]}
        pending = [early]
        while pending:
            index = pending.pop()
            for reader in self._readers[index]:
                if moved.get(reader, self._levels[reader]) <= moved[index]:
                    if reader == late or moved[index] >= self._deepest:
                        return False
                    for member in {reader, self.partners.get(reader, reader)}:
                        moved[member] = moved[index] + 1
                        pending.append(member)
        for index, level in moved.items():
            self._levels[index] = level
        return True


def _readers(cells: Sequence[Cell]) -> dict[int, list[int]]:
    drivers = {net: index for index, cell in enumerate(cells) for net in cell.outputs}
    drivers.pop(UNUSED, None)
    readers = defaultdict(list)
    for index, cell in enumerate(cells):
        for net in cell.inputs:
            if net in drivers:
                readers[drivers[net]].append(index)
    return readers
