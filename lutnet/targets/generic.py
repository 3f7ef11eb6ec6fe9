"""Portable Verilog with no primitive, which is counted as Yosys maps it for Xilinx."""

from __future__ import annotations

from lutnet.boolean.functions import Function
from lutnet.targets import xilinx
from lutnet.targets.base.family import Chain, Estimates, Family
from lutnet.targets.base.style import (
    Portable,
)


def _fits(left: Function, right: Function) -> bool:
    return left.is_wire and len(right.inputs) <= 5


FAMILY = Family(
    name="generic",
    lut_inputs=6,
    dual_inputs=0,
    widest_table=6,
    chain=Chain(_fits, atoms=((3,), (5, 1), (7, 1, 1), (5, 3, 1)), in_blocks=True, inferred=2),
    has_logic_cells=False,
    delays=xilinx.FAMILY.delays._replace(source="UltraScale+, whose delays this target borrows"),
    device_delays=xilinx.FAMILY.device_delays,
    ram=xilinx.FAMILY.ram,
    estimates=Estimates(counting=0.7, xnor=0.7, multiplexer=0.4, rom_multiplexer=0.4),
    style=Portable,
    # Without models, Verilog that does use a primitive is refused.
    library=xilinx.FAMILY.library._replace(models=()),
    devices=None,
)
