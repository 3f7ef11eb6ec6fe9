"""The mapped design: the single description of the hardware, for both cost and HDL.

Nets 0 and 1 are the constants, the bits of port `x` follow, and every other net has one driver.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from lutnet.boolean.circuit import ONE, ZERO
from lutnet.boolean.functions import Function
from lutnet.netlist.nodes import Sum
from lutnet.targets.base.cells import UNUSED, Adder, Table
from lutnet.targets.base.family import BLOCK
from lutnet.targets.families import Family, Goal

FIRST_INPUT = ONE + 1
RESULT_VALID = "y_valid"
"""The port on which the core of a signal marks a result as valid."""
Nets = tuple[int, ...]


class Shift(NamedTuple):
    """A flip-flop that keeps state. It loads `source` if `enable` is 1, and 0 if `clear` is 1."""

    layer: int
    source: int
    outputs: Nets
    enable: int = ONE
    clear: int = ZERO
    inner: Nets = ()
    """For a shift-register LUT: the nets of all but the last flip-flop that it holds, in order."""

    @property
    def inputs(self) -> Nets:
        return self.source, self.enable, self.clear

    def rewired(self, rename: Callable[[int], int]) -> "Shift":
        source, enable, clear = map(rename, self.inputs)
        return self._replace(source=source, enable=enable, clear=clear)

    def luts(self, family: Family) -> int:
        return int(bool(self.inner))


class Loop(NamedTuple):
    """Flip-flops, and the `logic` that feeds them back. A pipeline cannot cut through it."""

    layer: int
    logic: tuple["Cell", ...]
    shifts: tuple[Shift, ...]

    @property
    def outputs(self) -> Nets:
        return tuple(shift.outputs[0] for shift in self.shifts)

    @property
    def inputs(self) -> Nets:
        cells = self.logic + self.shifts
        own = {net for cell in cells for net in cell.outputs}
        return tuple(dict.fromkeys(net for cell in cells for net in cell.inputs if net not in own))

    @property
    def fed_back(self) -> set[int]:
        """The nets that its flip-flops read."""
        return {net for shift in self.shifts for net in shift.inputs}

    def rewired(self, rename: Callable[[int], int]) -> "Loop":
        names = {net: rename(net) for net in self.inputs}
        logic = tuple(cell.rewired(lambda net: names.get(net, net)) for cell in self.logic)
        shifts = tuple(cell.rewired(lambda net: names.get(net, net)) for cell in self.shifts)
        return Loop(self.layer, logic, shifts)

    def luts(self, family: Family) -> int:
        return sum(cell.luts(family) for cell in self.logic)

    def swept(self, wanted: set[int]) -> "Loop":
        """The loop without the parts that the `wanted` nets do not depend on."""
        kept = self._replace(shifts=tuple(s for s in self.shifts if s.outputs[0] in wanted))
        kept = kept._replace(logic=tuple(sweep(self.logic, kept.fed_back)))
        more = set(kept.inputs).intersection(self.outputs)
        return self.swept(wanted | more) if more else kept


class Register(NamedTuple):
    """A flip-flop of the pipeline."""

    layer: int
    source: int
    output: int


Cell = Table | Adder | Shift | Loop


class BuiltValue(NamedTuple):
    """A value of the Network: `offset` plus `bits` read as an unsigned number."""

    bits: Sequence[Function]
    offset: int = 0


class BuiltCounter(NamedTuple):
    """One counter as built: `outputs` are bits of `constant` plus the sum of `taken`."""

    column: int
    taken: Sequence[Sequence[Function]]
    """The bits of each column, from `column` up."""
    outputs: Sequence[Function]
    constant: int = 0
    dropped: int = 0
    """The number of low bits of the sum that are left out of `outputs`."""


Derivations = dict[tuple[Function, ...], list[list[BuiltCounter]]]
"""For the bits of a sum, or a comparison of one: each series of counters that computed them."""


class Strategy(NamedTuple):
    """The choices that decide a mapping. A design folder stores them, to reproduce it."""

    goal: Goal
    whole_chains: bool = False
    """Sums are planned counting the extra cells at each chain's ends, and its block as a level."""
    blocks: int | None = None
    """No new chain is started once this many carry blocks are in use. 0 forbids all chains."""
    all_pairs: bool = False
    """An argmax compares every score with every other at once."""
    small_comparators: bool = False
    """Comparisons with constants are mapped for area, whatever the goal."""
    latches: bool = False
    """A carry leaves beside its sum, through a latch, as in the folders of release 0.2.0."""
    quick_comparators: bool = False
    """Small comparators take one level if one table holds them, and otherwise two."""


class Unoptimised(NamedTuple):
    """The design before merging, and how its sums were built. A proof checks all that it says."""

    cells: Sequence[Cell]
    words: dict[int, BuiltValue]
    ports: dict[str, Nets]
    derivations: Derivations
    shared: dict[int, Sum]
    """Sums rewritten to use shared partial sums, and the partial sums, which are numbered last."""
    addends: dict[int, Sequence[Function]]
    """The bits that each moving sum adds, in two's complement."""


@dataclass(frozen=True)
class Mapped:
    """Each cell is listed after those that it reads; `layer` indexes the Network's layers."""

    family: Family
    input_width: int
    size: int
    """Every net is below this."""
    cells: Sequence[Cell]
    ports: dict[str, Nets]
    """The output ports."""
    words: dict[int, BuiltValue]
    """The bits of each value, by its number. A net may be gone, if its table was merged away."""
    unoptimised: Unoptimised
    strategy: Strategy
    registers: Sequence[Register] = ()
    delays: dict[int, int] = field(default_factory=dict)
    """The clocks from port `x` to each cell's outputs, if there are registers."""
    copies: dict[int, int] = field(default_factory=dict)
    """For each net that a redundant copy of a cell drives, which copy that is: 1 or 2."""
    twins: dict[int, Nets] = field(default_factory=dict)
    """The redundant copies of each triplicated net."""
    initial_ones: Collection[int] = ()
    """The nets of the flip-flops that start at 1, so that the delays start at rest."""
    controls: Nets = ()
    """For the core of a signal, the nets of `x_valid` and `rst`, which follow those of `x`."""

    @cached_property
    def flat(self) -> list[Cell]:
        """The cells, with each loop as its parts."""
        return flattened(self.cells)

    @cached_property
    def luts(self) -> int:
        """The LUTs that synthesis will count."""
        gated = {s.inputs[1:] for s in self.shifts if s.enable != ONE and s.clear != ZERO}
        luts = sum(cell.luts(self.family) for cell in self.cells)
        return luts + len(gated) * self.family.style.clear_needs_enable

    @cached_property
    def adders(self) -> list[Adder]:
        return [cell for cell in self.flat if isinstance(cell, Adder)]

    @cached_property
    def blocks(self) -> int:
        """The CARRY8s."""
        return sum(self.family.chain.blocks(len(adder.left)) for adder in self.adders)

    @cached_property
    def footprint(self) -> int:
        """The share of a device that it takes, in LUTs."""
        ends = sum(adder.ends(self.family) for adder in self.adders)
        lone = self.lone_flip_flops if self.family.has_logic_cells else 0
        return self.family.footprint(self.luts + ends + lone, self.blocks)

    @cached_property
    def lone_flip_flops(self) -> int:
        """The flip-flops that need their own logic cell, not being the only reader of a LUT."""
        reads = Counter(net for cell in self.flat for net in set(cell.inputs))
        reads.update(net for nets in self.ports.values() for net in nets)
        reads.update(register.source for register in self.registers)
        luts = {net for adder in self.adders for net in adder.outputs[:-1]}
        luts.update(c.outputs[0] for c in self.flat if isinstance(c, Table) and not c.is_wire)
        return sum(net not in luts or reads[net] > 1 for _, net, _ in self.flip_flops)

    @cached_property
    def depth(self) -> int:
        """The most logic levels between ports and registers, as synthesis will count them."""
        depths = [0] * (self.size + 1)  # The spare entry is for UNUSED.
        for cell in self.flat:
            if isinstance(cell, Shift | Loop):
                continue
            if isinstance(cell, Adder):
                reached = _depths_along(cell, self.family, depths)
            else:
                # A wide table's extra inputs go to dedicated multiplexers, which add no level.
                pins = 0 if cell.is_wire else self.family.lut_inputs
                steps = (depths[net] + (pin < pins) for pin, net in enumerate(cell.inputs))
                reached = [max(steps, default=0)] * len(cell.outputs)
            for net, depth in zip(cell.outputs, reached, strict=True):
                depths[net] = depth
        return max(depths)

    @property
    def shifts(self) -> list[Shift]:
        return [cell for cell in self.flat if isinstance(cell, Shift)]

    @property
    def flip_flops(self) -> list[Register]:
        """The flip-flops that keep state, and those of the pipeline."""
        state = (Register(s.layer, s.source, *s.outputs) for s in self.shifts if not s.inner)
        return [*state, *self.registers]


def flattened(cells: Iterable[Cell]) -> list[Cell]:
    """The cells, with each loop replaced by its logic and then its flip-flops."""
    parts = (cell.logic + cell.shifts if isinstance(cell, Loop) else (cell,) for cell in cells)
    return [cell for part in parts for cell in part]


def _depths_along(adder: Adder, family: Family, depths: Sequence[int]) -> list[int]:
    """The depth of each output of a chain, given that of each net before it."""
    chain, depth, reached = family.chain, depths[adder.carry_in], []
    luts = [
        1 + max([depths[net] for net in (*left.inputs, *right.inputs)], default=0)
        for left, right in zip(adder.left, adder.right, strict=True)
    ]
    if chain.inferred:
        return [max(depth + 1, *luts) + chain.blocks(len(luts))] * len(adder.outputs)
    depth += chain.closed and (chain.bypasses_luts or not chain.placer_adds_ends)
    together = BLOCK // 2 if chain.in_blocks else 1  # A block is written as two CARRY4s.
    for start in range(0, len(luts), together):
        cell = luts[start : start + together]
        depth = max(depth, *cell) + (chain.in_blocks and start % BLOCK == 0)
        reached += [depth] * len(cell)
    return [*reached, depth - chain.bypasses_luts]


def levels(
    cells: Iterable[Cell], size: int, *, through_delays: bool = False, family: Family | None = None
) -> list[int]:
    """For each cell, the most cells on a path that ends with it. A carry chain counts as one.

    With a `family`, a chain that reads only the inputs also counts a level for each of its blocks.
    """
    of_net = [0] * (size + 1)  # The spare entry is for UNUSED.
    of_cell = []
    for cell in cells:
        level = 1 + max([of_net[net] for net in cell.inputs], default=0)
        if family and level == 1 and isinstance(cell, Adder):
            level += family.chain.blocks(len(cell.left))
        if isinstance(cell, Shift | Loop) and not through_delays:
            level = 0
        of_cell.append(level)
        for net in cell.outputs:
            of_net[net] = level
    return of_cell


def sweep(cells: Sequence[Cell], wanted: Iterable[int]) -> list[Cell]:
    """Remove the cells, and the top positions of adders, that no wanted net depends on."""
    live = set(wanted)
    kept: list[Cell] = []
    for cell in reversed(cells):
        if live.isdisjoint(cell.outputs):
            continue
        if isinstance(cell, Adder) and not live.issuperset(cell.outputs):
            top = max(place for place, net in enumerate(cell.outputs) if net in live)
            left, right = cell.left[: top + 1], cell.right[: top + 1]
            outputs = [net if net in live else UNUSED for net in cell.outputs[: len(left) + 1]]
            cell = cell._replace(left=left, right=right, outputs=tuple(outputs))
        if isinstance(cell, Loop):
            cell = cell.swept(live)
        live.update(cell.inputs)
        kept.append(cell)
    return kept[::-1]
