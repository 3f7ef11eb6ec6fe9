"""Measuring a flat netlist of vendor cells: its LUTs, its depth, and the layer of each cell."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from math import inf
from typing import Any

from lutnet.errors import LutnetError
from lutnet.synthesis.yosys import Module
from lutnet.targets.base.family import BLOCK, Chain
from lutnet.targets.base.library import Library

Cell = dict[str, Any]


class CellNetlist:
    """One flat module of Yosys's JSON, with what each of its cells costs."""

    def __init__(self, module: Module, library: Library) -> None:
        self.module = module
        self.cells: dict[str, Cell] = module["cells"]
        costs = {kind: library.cost(kind) for kind in {c["type"] for c in self.cells.values()}}
        self.costs = {name: costs[cell["type"]] for name, cell in self.cells.items()}
        self._drivers = {
            net: name for name, cell in self.cells.items() for _, _, net in _pins(cell, "output")
        }
        self.route_throughs = self._find_route_throughs(library)
        """For each carry cell, the positions whose select input needs an extra pass-through LUT."""

    def _find_route_throughs(self, library: Library) -> dict[str, list[int]]:
        # A select input can be driven only by the LUT beside it, so each LUT serves one select at
        # most.
        unclaimed = {
            net
            for name, cell in self.cells.items()
            if self.costs[name].luts
            for pin, _, net in _pins(cell, "output")
            if pin in library.select_drivers
        }
        found: dict[str, list[int]] = {}
        for name, cell in self.cells.items():
            if select := self.costs[name].select:
                for pin, position, net in _pins(cell, "input"):
                    if pin == select and net in unclaimed:
                        unclaimed.remove(net)
                    elif pin == select:
                        found.setdefault(name, []).append(position)
        return found

    def luts(self, name: str) -> int:
        return self.costs[name].luts + len(self.route_throughs.get(name, ()))

    @cached_property
    def _reads(self) -> Counter[Any]:
        """How many pins and ports read each net."""
        ports = (p["bits"] for p in self.module["ports"].values() if p["direction"] == "output")
        pins = (net for cell in self.cells.values() for _, _, net in _pins(cell, "input"))
        return Counter([*pins, *(net for bits in ports for net in bits)])

    def _link(self, name: str, end: int) -> Any:
        """The net by which a carry enters (0) or leaves (1) a cell."""
        links = self.costs[name].links
        return (self.cells[name]["connections"].get(links[end]) or [None])[-1] if links else None

    def chains(self, most_readers: float = inf) -> list[list[str]]:
        """Each carry chain's cells, in order. A carry with over `most_readers` ends a chain."""
        cells = [name for name, cost in self.costs.items() if cost.links]
        ends = {net: name for name in cells if (net := self._link(name, 1)) is not None}
        following = {
            ends.pop(net): name
            for name in cells
            if (net := self._link(name, 0)) in ends and self._reads[net] <= most_readers
        }
        later = set(following.values())
        chains = [[name] for name in cells if name not in later]
        for chain in chains:
            while chain[-1] in following:
                chain.append(following[chain[-1]])
        return chains

    def block_starts(self) -> set[str]:
        """The carry cells that begin a CARRY8. Every second CARRY4 shares one with the first."""
        return {
            name
            for chain in self.chains()
            for place, name in enumerate(chain)
            if self.costs[name].select
            and place * len(self.cells[name]["connections"]["S"]) % BLOCK == 0
        }

    def ends(self, chain: Chain) -> int:
        """The logic cells that placement adds, for carries to enter and leave their chains."""
        # A last position whose carry is not read has no carry cell, but is still on the chain.
        kept = (cell for cell in self.cells.values() if "keep" in cell["attributes"])
        last_sums = {net for cell in kept for net in cell["connections"].get("I3", ())}
        total = 0
        for cells in self.chains(1 + chain.bypasses_luts) if chain.placer_adds_ends else ():
            enters = isinstance(self._link(cells[0], 0), int)
            carry = self._link(cells[-1], 1)
            leaves = self._reads[carry] > (carry in last_sums)
            total += chain.placed(len(cells), carry_in=enters, carry_out=leaves) - len(cells)
        return total

    def lone_flip_flops(self) -> int:
        """The flip-flops that need their own logic cell, not being the only reader of a LUT."""
        luts = {net for net, name in self._drivers.items() if self.costs[name].luts}
        cells = (self.cells[name] for name, cost in self.costs.items() if cost.ffs)
        sources = (cell["connections"]["D"][0] for cell in cells)
        return sum(net not in luts or self._reads[net] > 1 for net in sources)

    def carry_exits(self) -> int:
        """The carry outs that take an extra LUT site to leave their blocks without a latch.

        A position can output its sum or its carry, but not both. So the carry leaves as the sum of
        the next position, whose select is a constant. Only in inferred chains does such a position
        have no LUT that is already counted.
        """
        exits = 0
        for cells in self.chains():
            pins = [self.cells[name]["connections"] for name in cells if self.costs[name].select]
            selects, sums = ([net for each in pins for net in each.get(p, ())] for p in "SO")
            exits += sum(
                isinstance(select, str) and below in self._reads and total in self._reads
                for select, below, total in zip(selects[1:], sums, sums[1:], strict=False)
            )
        return exits

    def levels(self) -> int:
        """The most LUTs on a path between ports and registers. Carry chains add none."""
        arcs = {net: sources for name in self.cells for net, sources in self._arcs(name)}
        depths: dict[int, int] = {}
        try:
            for net in TopologicalSorter(arcs).static_order():
                steps = arcs.get(net, {}).items()
                depths[net] = max((depths[source] + step for source, step in steps), default=0)
        except CycleError:
            raise LutnetError("The synthesised design has a combinational loop.") from None
        return max(depths.values(), default=0)

    def depth(self) -> int:
        """The most logic levels on such a path. As in Vivado, a block of 8 carries is a level."""
        if not (starts := self.block_starts()):
            return self.levels()
        logic = {name: cell for name, cell in self.cells.items() if not self.costs[name].clocked}
        sources = {
            name: {self._drivers.get(net) for _, _, net in _pins(cell, "input")} - {name}
            for name, cell in logic.items()
        }
        depths: dict[str | None, int] = {}
        for name in TopologicalSorter(sources).static_order():
            if name in logic:
                level = bool(self.costs[name].luts) or name in starts
                depths[name] = level + max((depths.get(s, 0) for s in sources[name]), default=0)
        return max(depths.values())

    def _arcs(self, name: str) -> Iterator[tuple[int, dict[int, int]]]:
        """Each output of a cell, with the nets that reach it and the LUTs that lie between."""
        cell, cost = self.cells[name], self.costs[name]
        if cost.clocked:
            return
        through = self.route_throughs.get(name, ())
        for output, position, net in _pins(cell, "output"):
            sources: dict[int, int] = {}
            for pin, index, source in _pins(cell, "input"):
                if cost.reaches(cell, pin, index, output, position):
                    passes = pin == cost.select and index in through
                    in_lut = pin != cost.carry_in if cost.luts else passes
                    sources[source] = max(int(in_lut), sources.get(source, 0))
            yield net, sources

    def owners(self, instances: Mapping[str, int]) -> dict[str, int]:
        """For each cell, the rank of the instance that it came from, given each instance's rank.

        Flattening leaves the instance's name on primitives and on some nets. A cell that Yosys made
        takes the earliest instance that names its output, or else the earliest one that it feeds.
        """

        def named(path: str) -> list[int]:
            instance, dot, _ = path.removeprefix("$flatten\\").partition(".")
            return [instances[instance]] if dot and instance in instances else []

        claims: dict[int, list[int]] = {}
        for name, net in self.module["netnames"].items():
            if "hdlname" in net["attributes"]:
                for bit in net["bits"]:
                    claims.setdefault(bit, []).extend(named(name))
        owners = {}
        for name, cell in self.cells.items():
            # Yosys made up any other cell name from a neighbour's, so it does not show the
            # instance.
            ranks = named(name) if name[0] == "$" or "hdlname" in cell["attributes"] else []
            ranks = ranks or [r for _, _, net in _pins(cell, "output") for r in claims.get(net, ())]
            if ranks:
                owners[name] = min(ranks)
        for start in sorted(owners, key=owners.__getitem__):
            pending = [start]
            while pending:
                for _, _, net in _pins(self.cells[pending.pop()], "input"):
                    if (driver := self._drivers.get(net)) and driver not in owners:
                        owners[driver] = owners[start]
                        pending.append(driver)
        last = max(instances.values(), default=0)
        return {name: owners.get(name, last) for name in self.cells}


def _pins(cell: Cell, direction: str) -> Iterator[tuple[str, int, int]]:
    """The pin, position and net of each connection that is not a constant."""
    for pin, bits in cell["connections"].items():
        if cell["port_directions"][pin] == direction:
            yield from ((pin, i, net) for i, net in enumerate(bits) if isinstance(net, int))
