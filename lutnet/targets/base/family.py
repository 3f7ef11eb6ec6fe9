"""What lutnet knows of an FPGA family. A family states every fact: none has a default."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from lutnet.errors import LutnetError

if TYPE_CHECKING:
    from lutnet.boolean.functions import Function
    from lutnet.targets.base.devices import Devices
    from lutnet.targets.base.library import Library
    from lutnet.targets.base.style import Portable

Atom = tuple[int, ...]
"""The bits that a chain's first positions can add from each column, counting the carry in."""

SHAPES_18K = ((512, 36), (1024, 18), (2048, 9), (4096, 4), (8192, 2), (16384, 1))
BLOCK = 8
"""The positions in a CARRY8. An UltraScale+ device also has this many LUTs per CARRY8."""
_USUAL_CELLS = 700
_LIKELY_SHARE = (0, 0.5, 0.5, 0.65, 0.85, 0.95)


@dataclass(frozen=True)
class Chain:
    """A carry chain. Each position adds two one-bit addends, which its LUT may compute."""

    fits: Callable[[Function, Function], bool]
    """Whether one position can compute these two addends."""
    atoms: tuple[Atom, ...] = ((3,),)
    shortest: int = 2
    """A shorter chain is not worth the cells that it takes to enter and leave it."""
    in_pairs: bool = False
    """Positions come two to a cell, and even a carry in of 0 takes one."""
    closed: bool = False
    """A carry enters or leaves only through a position of its own."""
    votes: bool = False
    """One position can take the majority of three copies, and no upset in its LUT matters."""
    bypasses_luts: bool = False
    """The carry is made from the addends themselves, so only the sums pass through LUTs."""
    placer_adds_ends: bool = False
    """Synthesis counts only the positions. Placement adds cells for `closed` and `in_pairs`."""
    in_blocks: bool = False
    """The chain follows its LUTs, in blocks of `BLOCK` positions that chains cannot share."""
    one_exit: bool = False
    """A position can output its sum or its carry, not both, so the carry out needs one more."""
    inferred: int = 0
    """The extra positions that a chain takes in its blocks when synthesis infers it."""

    def luts(self, positions: int, *, carry_in: bool, carry_out: bool) -> int:
        """The LUTs of a chain, as synthesis counts them."""
        if self.placer_adds_ends:
            return positions
        return self.placed(positions, carry_in=carry_in, carry_out=carry_out)

    def placed(self, positions: int, *, carry_in: bool, carry_out: bool) -> int:
        """The cells of a placed chain, with its ends."""
        if self.closed:
            positions += (carry_in or self.in_pairs) + carry_out
        return positions + (self.in_pairs and positions % 2)

    def blocks(self, positions: int) -> int:
        return self.in_blocks * -(-(positions + self.inferred) // BLOCK)


def fits_wires(left: Function, right: Function) -> bool:
    """Whether a position can add these two addends, in a chain that takes only plain nets."""
    return left.is_wire and right.is_wire


class Delays(NamedTuple):
    """Cell delays in picoseconds, each including the routing that leads to the cell."""

    register: int
    table: int
    node: int
    """The delay of a trained table, whose sources may lie anywhere in a design of typical size."""
    chain: int
    position: int
    source: str = ""
    """Which device they are for, and where they come from, for a report."""

    @property
    def level(self) -> int:
        """The delay of a typical level of logic."""
        return (self.table + self.node) // 2

    def level_within(self, luts: int | None) -> int:
        """The same for a budget. A small design's wires are short."""
        return min(self.level, (self.table + self.node_among(luts or _USUAL_CELLS)) // 2)

    def node_among(self, cells: int) -> int:
        """A trained table's delay in a design of `cells` cells. Routing grows as sqrt(cells)."""
        return round(self.table + (self.node - self.table) * (cells / _USUAL_CELLS) ** 0.5)


class Ram(NamedTuple):
    """The memories that synthesis can infer."""

    block_bits: int
    """The size of the smallest block RAM."""
    shapes: tuple[tuple[int, int], ...]
    """The depths and widths of a block, with one port that writes and one that reads."""
    distributed: tuple[tuple[int, int, int], ...] = ()
    """The depth, width and LUTs of each kind of LUT RAM."""
    shifter: int = 0
    """The length of the shift register that one LUT can be."""
    least_use: float = 0
    """Synthesis builds a memory from logic if it would use a smaller share of a block."""


class Estimates(NamedTuple):
    """The LUTs of parts that a streaming core is planned from before it is mapped."""

    counting: float
    """For each bit that a sum adds, from the mapper's popcounts."""
    xnor: float
    """For each product of a binary weight."""
    multiplexer: float
    """For each further input of a multiplexer."""
    rom_multiplexer: float
    """For each further LUT of a read-only memory, to join it to the others."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Family:
    """All the facts of one family. `name` is that of its module."""

    name: str
    lut_inputs: int
    """The inputs of one LUT: the K that suits the family."""
    dual_inputs: int
    """The most inputs of a LUT that has two outputs; 0 if there is none."""
    widest_table: int
    """The most inputs of a table that LUTs and their dedicated multiplexers can hold."""
    chain: Chain
    has_logic_cells: bool
    """Whether a flip-flop with no LUT in front, or the end of a chain, takes up a LUT's site."""
    delays: Delays
    device_delays: Mapping[str, Delays]
    """The delays of devices that differ from the family's, by a pattern for the name's start."""
    ram: Ram
    estimates: Estimates
    style: type[Portable]
    """Writes tables and adders in the family's primitives."""
    library: Library
    devices: Devices | None
    """The family's chips, or None if no board can be of this family."""

    @cache  # noqa: B019
    def on(self, device: str | None) -> Family:
        """The family with the delays of this device, where those differ from its own."""
        known = self.devices if self.device_delays else None
        if device and known and not re.match(known.pattern, device, re.IGNORECASE):
            raise LutnetError(f"--device takes a part number like {known.example}, not {device!r}.")
        for pattern, delays in self.device_delays.items():
            if re.match(pattern, device or "", re.IGNORECASE):
                return replace(self, delays=delays)
        return self

    def footprint(self, cells: int, blocks: int) -> int:
        """The share of a device, in LUTs, that these placed logic cells and carry blocks take."""
        # Where there are logic cells, the placer drives each constant from one.
        return max(cells + (2 * self.has_logic_cells if cells else 0), BLOCK * blocks)

    def share(self, inputs: int) -> float:
        """The likely LUTs for a table with `inputs` inputs. Small tables often pair up."""
        if inputs > self.dual_inputs:
            return 1 << max(0, inputs - self.lut_inputs)
        return _LIKELY_SHARE[inputs]
