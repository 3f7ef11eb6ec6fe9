"""Intel (Altera) parts with adaptive logic modules. The PLL is that of the Cyclone V.

The Verilog is portable, since Yosys and Quartus share no LUT primitive. The count is of Yosys's
ALUTs, and takes no credit for two functions in one ALM or for its shared arithmetic mode.
"""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from amaranth.hdl import Cat, Instance, Module

from lutnet.boolean.arithmetic import NOT, XOR
from lutnet.boolean.circuit import ONE, ZERO
from lutnet.targets import generic, xilinx
from lutnet.targets.base.cells import Adder
from lutnet.targets.base.clocks import Pll, PllSetting, Wiring
from lutnet.targets.base.devices import TIMING, Devices, VendorTool
from lutnet.targets.base.family import Chain, Estimates, Family, Ram, fits_wires
from lutnet.targets.base.library import (
    BLOCK_RAM,
    CellLogic,
    CellOutput,
    CellType,
    Library,
    lut,
    lut_ram,
    register,
)
from lutnet.targets.base.style import (
    LOW,
    Portable,
)

if TYPE_CHECKING:
    from lutnet.board.description import Board


class Intel(Portable):
    """Plain expressions: Quartus and Yosys have no LUT or adder primitive in common."""

    clear_needs_enable = True
    # Quartus has no `keep_hierarchy`.
    redundant_wire: ClassVar[dict[str, int]] = {"keep": 1}
    redundant_register: ClassVar[dict[str, int]] = {"dont_merge": 1}

    def adder(self, adder: Adder) -> None:
        left, right = (Cat(map(self.expression, side)) for side in (adder.left, adder.right))
        if carried := adder.carry_in != ZERO:
            left, right = (Cat(self.wire(adder.carry_in), side) for side in (left, right))
        self.m.d.comb += Cat(self.outputs(adder)).eq((left + right)[carried:])


def _carry(cell: CellLogic) -> None:
    first, second = (
        CellOutput(cell.new_net(), cell.nets(f"A B C D{half}"), 16 * half) for half in (0, 1)
    )
    cell.lut(32, cell.number("LUT1") << 16 | cell.number("LUT0"), first, second)
    select = cell.gate(XOR ^ 0b1111, first.net, second.net)
    cell.add_position(select, first.net, cell["CI"], cell.output("SO"), cell.output("CO"))


def _pll_instance(m: Module, pll: PllSetting, wiring: Wiring) -> Instance:
    return Instance(
        "altera_pll",
        p_reference_clock_frequency=f"{pll.source:f} MHz",
        p_operation_mode="direct",
        p_number_of_clocks=1,
        p_output_clock_frequency0=f"{pll.mhz:f} MHz",
        i_refclk=wiring.source,
        i_rst=LOW,
        i_fbclk=LOW,
        o_outclk=wiring.output,
        o_locked=wiring.locked,
    )


def _loader_options(board: Board, cable: str | None, flash: bool) -> dict[str, str]:
    """A USB-Blaster II needs firmware from Quartus, and writing flash needs the part's name."""
    options = {}
    has_blaster_2 = board.loader in ("de10nano", "de0nanoSoc", "de1Soc")
    if cable == "usb-blasterII" or (has_blaster_2 and not cable):
        shell = shutil.which("quartus_sh")
        roots = [os.environ.get("QUARTUS_ROOTDIR"), shell and Path(shell).resolve().parents[1]]
        found = [path for root in roots if root for path in Path(root).glob("*/blaster_6810.hex")]
        if found:
            options["--probe-firmware"] = str(found[0])
    if flash and (part := re.match(r"(5cs?e)[a-z]a(\d)[a-z](\d\d)", board.device.lower())):
        options["--fpga-part"] = "".join(part.groups())
    return options


_QSF_PIN = """\
set_location_assignment PIN_{pin} -to {port}
set_instance_assignment -name IO_STANDARD {{{standard}}} -to {port}
"""
_QUARTUS = """\
{start}load_package flow
project_new {top} -overwrite -part {device}
set_global_assignment -name TOP_LEVEL_ENTITY {top}
foreach source {{{sources}}} {{set_global_assignment -name VERILOG_FILE $source}}
set_global_assignment -name SDC_FILE {top}.sdc
set_global_assignment -name GENERATE_RBF_FILE ON
# A compressed bitstream cannot be loaded through JTAG.
set_global_assignment -name ON_CHIP_BITSTREAM_DECOMPRESSION OFF
{pins}execute_flow -compile
project_close
puts "Quartus writes a bitstream even if the clock is missed: read {top}.sta.summary."
"""

FAMILY = Family(
    name="intel",
    lut_inputs=6,
    dual_inputs=0,
    widest_table=6,
    chain=Chain(fits_wires, closed=True),
    has_logic_cells=False,
    delays=generic.FAMILY.delays,
    # Cyclone V is of the 7 series' generation, and far slower than UltraScale+.
    device_delays={"5C": xilinx.ARTIX_7._replace(source="Artix-7, whose delays this part borrows")},
    ram=Ram(
        10240, ((256, 40), (512, 20), (1024, 10), (2048, 5), (4096, 2), (8192, 1)), least_use=0.05
    ),
    estimates=Estimates(counting=1, xnor=0.8, multiplexer=0.4, rom_multiplexer=0.4),
    style=Intel,
    library=Library(
        family="intel",
        synthesis="synth_intel_alm -noiopad -noclkbuf -nodsp -nobram -nolutram",
        models=("intel_alm/common/alm_sim.v", "intel_alm/common/dff_sim.v"),
        models_ram=False,
        cells={
            "MISTRAL_ALUT[2-6]": lut("LUT", "A B C D E F", "Q"),
            "MISTRAL_NOT": lut(NOT, "A", "Q"),
            "MISTRAL_ALUT_ARITH": CellType(luts=1, carry=1, carry_in="CI", logic=_carry),
            "MISTRAL_FF": register("DATAIN", clear="SCLR", ENA=ONE, ACLR=ONE, SLOAD=ZERO),
            "MISTRAL_MLAB": lut_ram(1),
            "MISTRAL_M10K": BLOCK_RAM,
        },
        reserved=r"MISTRAL_\w+",
    ),
    devices=Devices(
        example="5CSEBA6U23I7",
        pattern=r".+",
        keys=(),
        io_standard="3.3-V LVTTL",
        most_luts=4000,
        # These limits are within those of several parts. Quartus chooses the dividers for itself.
        pll=lambda _: Pll(
            _pll_instance,
            range(1, 11),
            range(1, 261),
            range(1, 513),
            (5, 325),
            (600, 1300),
            (2, 460),
        ),
        oscillator=None,
        tools=VendorTool(
            name="Quartus",
            command="quartus_sh -t build.tcl",
            suffix="rbf",
            pin=_QSF_PIN,
            files={
                "{top}.sdc": TIMING + "derive_pll_clocks\nderive_clock_uncertainty\n",
                "build.tcl": _QUARTUS,
            },
        ),
        loader_options=_loader_options,
    ),
)
