"""Which cells to triplicate, to change the fewest predictions within an area.

An upset in a triplicated cell changes nothing, and one in any other cell does the same harm as
before. A voter takes area and, if it is built from a LUT, is as critical as the net that it votes
on. So it pays to triplicate regions whose outgoing nets are few or harmless. That is a minimum cut
with a limit on area, which is solved as an integer programme.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import coo_array

from lutnet.boolean.arithmetic import CHOOSE, XOR
from lutnet.boolean.functions import Function, apply, literal
from lutnet.boolean.planes import Planes
from lutnet.netlist.mapping.cells import FIRST_INPUT, Mapped, Shift
from lutnet.netlist.mapping.triplicate import voter_cost
from lutnet.studies.faults.criticality import changed_predictions
from lutnet.studies.faults.fabric import Fabric, FabricBuilder, Site
from lutnet.targets.base.cells import UNUSED, Adder, Table
from lutnet.targets.base.library import CellOutput

_PORT = -1
_SEARCHED_CELLS = 1000
_CURVE_CELLS = 300  # With more, a search for each point of the curve would take minutes.
_CURVE = (0, 0.05, 0.1, 0.15, 0.25, 0.375, 0.5, 0.75, 1)
# A longer search seldom gains more than this gap. A node limit, unlike a time limit, gives
# repeatable results.
_SEARCH = {"mip_rel_gap": 0.002, "node_limit": 200}


class Selection(NamedTuple):
    """The counts are estimates, from the mapped design and the samples that it was ranked on."""

    cells: tuple[int, ...]
    luts: int
    voters: int
    changed: int


class Sensitivity:
    """The predictions that upsets change in each cell of `design`, and at each of its nets."""

    def __init__(self, design: Mapped, planes: Planes, samples: int) -> None:
        cells = design.cells
        self._luts = np.array([cell.luts(design.family) for cell in cells], int)
        self._drivers = {net: index for index, cell in enumerate(cells) for net in cell.outputs}
        self._readers: dict[int, set[int]] = defaultdict(set)
        ports = ((_PORT, nets) for nets in design.ports.values())
        for index, nets in [*enumerate(cell.inputs for cell in cells), *ports]:
            for net in self._drivers.keys() & set(nets):
                self._readers[net].add(index)

        fabric, homes = _fabric(design)
        changed = changed_predictions(fabric, planes, samples).sum(axis=1)
        at_net = dict(zip((site.reads[0].net for site in fabric.sites), changed, strict=True))
        self._at_net = np.array([at_net[net] for net in self._readers], int)
        self._voter_luts, is_exposed = voter_cost(design.family)
        self._at_net *= is_exposed
        self._in_cell = np.array([sum(at_net[net] for net in nets) for nets in homes], int)

    def whole(self) -> Selection:
        return self.outcome(range(len(self._luts)))

    def curve(self) -> list[Selection]:
        """Selections from no triplication to full, closer together at the start, where most is
        gained."""
        plain, whole = int(self._luts.sum()), self.whole().luts
        areas = (round(plain + share * (whole - plain)) for share in _CURVE)
        return [self.best(luts, roughly=len(self._luts) > _CURVE_CELLS) for luts in areas]

    def outcome(self, cells: Sequence[int]) -> Selection:
        chosen = np.zeros(len(self._luts) + 1, bool)  # The spare entry is for the ports.
        chosen[list(cells)] = True
        voted = np.array(
            [
                chosen[self._drivers[net]] and not chosen[list(readers)].all()
                for net, readers in self._readers.items()
            ],
            bool,
        )
        return Selection(
            cells=tuple(cells),
            luts=int(self._luts @ (1 + 2 * chosen[:-1]) + self._voter_luts * voted.sum()),
            voters=int(voted.sum()),
            changed=int(self._in_cell @ ~chosen[:-1] + self._at_net @ voted),
        )

    def best(self, luts: int, *, roughly: bool = False) -> Selection:
        """The best choice that brings the design to at most `luts`, or `roughly` near to that."""
        if (whole := self.whole()).luts <= luts:
            return whole
        cells, spare = len(self._luts), luts - int(self._luts.sum())
        if spare <= 0:
            return self.outcome(())
        # A variable for each cell, and then for each net: it needs a voter if its driver is
        # triplicated and some reader is not.
        rules = [
            (voter, self._drivers[net], reader)
            for voter, (net, readers) in enumerate(self._readers.items(), cells)
            for reader in sorted(readers)
        ]
        columns = np.array(rules)
        signs = np.array([1, -1, 1]) * (columns != _PORT)
        rows = np.arange(len(rules)).repeat(3)
        area = np.concatenate([2 * self._luts, np.full(len(self._readers), self._voter_luts)])
        needs = coo_array((signs.ravel(), (rows, columns.ravel().clip(0))), (len(rules), len(area)))
        # The area penalty totals less than one prediction, so it only breaks ties towards less
        # area.
        cost = np.concatenate([-self._in_cell, self._at_net]) + area / (spare + 1)
        limits = [LinearConstraint(needs, lb=0), LinearConstraint(area, ub=spare)]
        bounds = Bounds(0, 1)
        if roughly or cells > _SEARCHED_CELLS:
            # The LP relaxation leaves just one region fractional. Fix the other cells, and search
            # only that region.
            shares = milp(cost, constraints=limits, bounds=bounds).x
            if roughly:
                return self.outcome(np.flatnonzero(shares[:cells] > 1 - 1e-6).tolist())
            is_cell = np.arange(len(area)) < cells
            bounds = Bounds(is_cell & (shares > 1 - 1e-6), ~is_cell | (shares > 1e-6))
        # The voter variables need not be integers, but then HiGHS prints to standard output when it
        # repairs a solution.
        result = milp(cost, constraints=limits, integrality=1, bounds=bounds, options=dict(_SEARCH))
        return self.outcome(np.flatnonzero(result.x[:cells] > 0.5).tolist())


def _fabric(design: Mapped) -> tuple[Fabric, list[list[int]]]:
    """A site for every net, and the nets of each cell that come straight from a LUT."""
    builder = FabricBuilder(design.size)

    def site(function: Function, net: int = UNUSED) -> int:
        read = CellOutput(builder.new_net() if net == UNUSED else net, function.inputs)
        builder.site(Site("", "", "", 1 << len(function.inputs), function.table, (read,)))
        return read.net

    homes: list[list[int]] = []
    for cell in design.cells:
        if isinstance(cell, Shift):
            builder.register(cell.source, held := builder.new_net())
            site(literal(held), cell.outputs[0])
            homes.append([])
            continue
        if isinstance(cell, Table):
            nets = list(map(site, cell.functions, cell.outputs))
            homes.append([] if cell.is_wire else nets)
            continue
        assert isinstance(cell, Adder)  # Cores with feedback were refused.
        nets, carry = [], cell.carry_in
        for left, right, output in zip(cell.left, cell.right, cell.outputs, strict=False):
            select, data = site(apply(XOR, (left, right))), site(right)
            total = site(apply(XOR, (literal(select), literal(carry))), output)
            carry = builder.gate(CHOOSE, data, carry, select)
            nets += [total] if design.family.chain.bypasses_luts else [select, data]
        site(literal(carry), cell.outputs[-1])
        homes.append(nets)
    x = range(FIRST_INPUT, FIRST_INPUT + design.input_width)
    outputs = (nets for name, nets in design.ports.items() if name.startswith("y"))
    return builder.finish(x, *outputs, latency=0 if design.flip_flops else None), homes
