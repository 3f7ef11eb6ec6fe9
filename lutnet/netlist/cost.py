"""The cost model: the area of the mapped design, counted without running synthesis."""

from lutnet.netlist.mapping.cells import levels
from lutnet.netlist.mapping.mapper import map_network
from lutnet.netlist.network import Network, Scores
from lutnet.record import Record
from lutnet.targets.families import FamilyName, Goal


class Area(Record):
    """Estimated LUTs by part. A LUT that two parts share is charged to the earlier."""

    encoder: int
    layers: int
    head: int
    footprint: int
    """The share of a device that the LUTs and carry chains take. A budget limits this."""
    levels: int
    """The most LUTs and carry chains on a path from `x` to an output."""

    @property
    def total(self) -> int:
        return self.encoder + self.layers + self.head


def estimate(
    network: Network, family: FamilyName = "xilinx", goal: Goal = "area", *, scores: Scores = False
) -> Area:
    """What Yosys will count for `network`. For `generic`, that is its count for Xilinx."""
    design = map_network(network, family, goal, scores=scores)
    luts = {"encoder": 0, "layers": 0, "head": 0}
    for cell in design.cells:
        luts[network.layers[cell.layer].part] += cell.luts(design.family)
    most = max(levels(design.cells, design.size), default=0)
    return Area(**luts, footprint=design.footprint, levels=most)
