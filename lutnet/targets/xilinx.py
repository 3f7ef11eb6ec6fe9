"""AMD Xilinx: the 7 series and UltraScale. The PLL is that of the 7 series.

No design has been through Vivado. UG953 (LUT6_2) confirms that O5 is the lower half of INIT, and
that one LUT holds two functions of five inputs, or one of six and its five-input half. UG474 (Carry
Logic) confirms that S comes from O6, DI from O5 or the bypass pin, and a dynamic carry in from AX.
lutnet always takes DI from O5, so AX is never wanted twice. UG574 describes the same chain on
UltraScale, where Vivado is expected to convert CARRY4 to CARRY8. Versal has another carry
structure, and needs the family `generic`.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from amaranth.hdl import Cat, ClockSignal, Const, Instance, Module, Signal, Value

from lutnet.boolean.arithmetic import COPY, NOT, OR
from lutnet.boolean.circuit import ONE
from lutnet.boolean.functions import Function, nets_of
from lutnet.boolean.table import support
from lutnet.targets.base.cells import Adder, Table
from lutnet.targets.base.clocks import Pll, PllSetting, Wiring
from lutnet.targets.base.devices import TIMING, Devices, VendorTool
from lutnet.targets.base.family import SHAPES_18K, Chain, Delays, Estimates, Family, Ram
from lutnet.targets.base.library import (
    BLOCK_RAM,
    REGISTER,
    CellLogic,
    CellOutput,
    CellType,
    JsonCell,
    Library,
    lut,
    lut_ram,
    register,
)
from lutnet.targets.base.style import (
    HIGH,
    LOW,
    NUMBERED_PINS,
    Portable,
    adder_name,
    differ,
    padded,
)

if TYPE_CHECKING:
    from lutnet.board.description import Board


class Xilinx(Portable):
    """LUT1 to LUT6, LUT6_2 and CARRY4.

    Each position of a chain takes S from O6 and DI from O5 of its own LUT, so the bypass pin stays
    free for the carry in.
    """

    has_primitives = True
    longest_shift = 32

    def table(self, table: Table) -> None:
        if len(table.functions) == 1:
            super().table(table)
        else:
            low, high = table.functions
            self._dual(f"L{table.outputs[0]}", low, high, *map(self.wire, table.outputs))

    def lut(self, name: str, function: Function, output: Value) -> None:
        size = len(function.inputs)
        pins = self.pins(NUMBERED_PINS[:size], function.inputs)
        self.add(name, f"LUT{size}", p_INIT=Const(function.table, 1 << size), **pins, o_O=output)

    def adder(self, adder: Adder) -> None:
        name = adder_name(adder)
        selects, data = [], []
        for place, (left, right) in enumerate(zip(adder.left, adder.right, strict=True)):
            data.append(Signal(name=f"{name}_D{place}"))
            selects.append(Signal(name=f"{name}_S{place}"))
            self._dual(f"{name}_L{place}", right, differ(left, right), data[-1], selects[-1])
        *sums, carry_out = self.outputs(adder)
        carry: Value = LOW
        for start in range(0, len(sums), 4):
            block = slice(start, start + 4)
            carries = Signal(4, name=f"{name}_C{start}")
            spare = [Signal(name=f"{name}_X{place}") for place in range(len(sums), start + 4)]
            self.add(
                f"{name}_K{start}",
                "CARRY4",
                i_CI=carry,
                i_CYINIT=LOW if start else self.wire(adder.carry_in),
                i_DI=Cat(*data[block], Const(0, 4))[:4],
                i_S=Cat(*selects[block], Const(0, 4))[:4],
                o_O=Cat(*sums[block], *spare),
                o_CO=carries,
            )
            carry = carries[len(sums[block]) - 1]
        self.m.d.comb += carry_out.eq(carry)

    def shift(self, source: int, enable: Value, length: int, output: int) -> None:
        self.add(
            f"S{output}",
            "SRLC32E",
            i_CLK=ClockSignal(),
            i_CE=enable,
            i_D=self.wire(source),
            i_A=Const(length - 1, 5),
            o_Q=self.wire(output),
            o_Q31=Signal(name=f"S{output}_Q31"),
        )

    def _dual(self, name: str, low: Function, high: Function, o5: Value, o6: Value) -> None:
        """With six inputs, `low` must be what `high` gives when the input it lacks is 0."""
        nets = nets_of(low, high)
        pins = self.pins(NUMBERED_PINS, nets)
        if len(nets) == 6:
            init = high.over(nets)
        else:
            init = high.over(padded(nets, 5)) << 32 | low.over(padded(nets, 5))
            pins["i_I5"] = HIGH
        self.add(name, "LUT6_2", p_INIT=Const(init, 64), **pins, o_O5=o5, o_O6=o6)


def _fits(left: Function, right: Function) -> bool:
    # O6 gives left XOR right, and O5 must give an addend. O5 is O6 with the sixth pin at 0, so a
    # sixth input has to be the other addend as it is.
    return len(nets_of(left, right)) <= 5 or (left.is_wire and len(right.inputs) <= 5)


def _dual_table(cell: CellLogic) -> None:
    pins = cell.nets("I0 I1 I2 I3 I4 I5")
    reads = CellOutput(cell.output("O6"), pins), CellOutput(cell.output("O5"), pins[:5])
    cell.lut(64, cell.number("INIT"), *reads)


def _dual_reaches(cell: JsonCell, pin: str, index: int, output: str, position: int) -> bool:
    table = int(cell["parameters"].get("INIT", "0").replace("x", "0"), 2)
    if cell["connections"].get("I5") == ["1"] and output == "O6":
        return int(pin[1]) in support(table >> 32, 5)
    return int(pin[1]) in support(table, 5 if output == "O5" else 6)


def _carry(cell: CellLogic) -> None:
    carry = cell.gate(OR, cell["CI"], cell["CYINIT"])
    for position, (select, data) in enumerate(zip(cell.pins["S"], cell.pins["DI"], strict=True)):
        if position in cell.route_throughs:
            through = CellOutput(cell.new_net(), (select,))
            cell.lut(2, COPY, through, part=f".S{position}")
            select = through.net
        outputs = (cell.output(pin, position) for pin in ("O", "CO"))
        carry = cell.add_position(select, data, carry, *outputs)


def _carry_reaches(cell: JsonCell, pin: str, index: int, output: str, position: int) -> bool:
    return index < position + (pin != "DI" or output == "CO")


def _pll_instance(m: Module, pll: PllSetting, wiring: Wiring) -> Instance:
    feedback, unbuffered = Signal(), Signal()
    m.submodules.clock_buffer = Instance("BUFG", i_I=unbuffered, o_O=wiring.output)
    return Instance(
        "PLLE2_BASE",
        p_CLKIN1_PERIOD=round(1000 / pll.source, 3),
        p_DIVCLK_DIVIDE=pll.before,
        p_CLKFBOUT_MULT=pll.multiply,
        p_CLKOUT0_DIVIDE=pll.after,
        i_CLKIN1=wiring.source,
        i_RST=LOW,
        i_PWRDWN=LOW,
        i_CLKFBIN=feedback,
        o_CLKFBOUT=feedback,
        o_CLKOUT0=unbuffered,
        o_LOCKED=wiring.locked,
    )


def _loader_options(board: Board, cable: str | None, flash: bool) -> dict[str, str]:
    """Writing flash needs the part's name, unless the loader knows it from the board's name."""
    part = re.fullmatch(r"(xc7[a-z]\d+t?)[il]?([a-z]{3,4}\d+).*", board.device.lower())
    return {"--fpga-part": part[1] + part[2]} if flash and part and not board.loader else {}


_XDC_PIN = "set_property -dict {{PACKAGE_PIN {pin} IOSTANDARD {{{standard}}}}} [get_ports {port}]\n"
_VIVADO = """\
{start}create_project -force {top} vivado -part {device}
add_files {{{sources}}}
add_files -fileset constrs_1 {top}.xdc
set_property top {top} [current_fileset]
synth_design -top {top}
opt_design
place_design
route_design
report_utilization -file utilisation.txt
report_timing_summary -file timing.txt
if {{[get_property SLACK [get_timing_paths -setup]] < 0}} {{
    error "The clock is missed: build again with more --pipeline stages, or a lower --clock."
}}
write_bitstream -force {top}.bit
"""

ARTIX_7 = Delays(400, 900, 1200, 1100, 50, "Artix-7")
"""A fit to nextpnr on Project X-Ray's delays."""

FAMILY = Family(
    name="xilinx",
    lut_inputs=6,
    dual_inputs=5,
    widest_table=6,
    chain=Chain(
        _fits,
        atoms=((3,), (5, 1), (7, 1, 1), (5, 3, 1), (7, 0)),
        votes=True,
        in_blocks=True,
        one_exit=True,
    ),
    has_logic_cells=False,
    # Fitted to Vivado's reports of loosely constrained designs. A level includes its carry logic.
    delays=Delays(240, 430, 430, 430, 0, "UltraScale+ at speed -2"),
    device_delays={"x[acq]7": ARTIX_7},
    ram=Ram(18432, SHAPES_18K, distributed=((32, 14, 8), (64, 7, 8)), shifter=32),
    estimates=Estimates(counting=0.52, xnor=0.55, multiplexer=0.4, rom_multiplexer=0.4),
    style=Xilinx,
    library=Library(
        family="xilinx",
        synthesis="synth_xilinx -family xcup -flatten -noiopad -noclkbuf"
        " -nodsp -nobram -nolutram -nosrl -nowidelut",
        models=("xilinx/cells_sim.v",),
        models_ram=False,
        cells={
            "LUT[1-6]": lut("INIT", "I0 I1 I2 I3 I4 I5", "O"),
            "LUT6_2": CellType(luts=1, reaches=_dual_reaches, logic=_dual_table),
            "INV": lut(NOT, "I", "O"),
            "CARRY[48]": CellType(
                carry=1, select="S", links=("CI", "CO"), reaches=_carry_reaches, logic=_carry
            ),
            "MUXF[789]": CellType(muxes=1),
            "FD[RS]E": register("D", clear="R", preset="S", CE=ONE),
            "FD[CP]E": REGISTER,
            "SRLC?(16|32)E?|RAM(32|64)X1S": lut_ram(1),
            "RAM(32|64)X1D|RAM128X1S": lut_ram(2),
            "RAM(32|64)M|RAM128X1D|RAM256X1S": lut_ram(4),
            "RAM32M16|RAM64M8|RAM256X1D|RAM512X1S|RAM64X8SW|RAM32X16DR8": lut_ram(8),
            "RAMB18E[12]": BLOCK_RAM,
            "RAMB36E[12]": CellType(blocks=2, clocked=True),
        },
        reserved=r"LUT\d(_2)?|CARRY\d|MUXF\d|INV|FD[RSCP]E|SRLC?\d\w+|RAMB?\d\w+",
        select_drivers=("O", "O6"),
        # Reading the maps of block RAM and the list of hard blocks takes three seconds.
        script_without_ram="read_verilog -lib -specify +/xilinx/cells_sim.v;"
        " hierarchy -check -top {top};"
        " {synthesis} -run prepare:map_memory; {synthesis} -run map_ffram:check",
    ),
    devices=Devices(
        example="xc7a35ticsg324-1L",
        pattern=r"x[acq].+",
        keys=(),
        io_standard="LVCMOS33",
        most_luts=4000,
        pll=lambda _: Pll(
            _pll_instance,
            range(1, 57),
            range(2, 65),
            range(1, 129),
            (19, 450),
            (800, 1600),
            (7, 464),
        ),
        oscillator=None,
        tools=VendorTool(
            name="Vivado",
            command="vivado -mode batch -source build.tcl",
            suffix="bit",
            pin=_XDC_PIN,
            files={"{top}.xdc": "{pins}" + TIMING, "build.tcl": _VIVADO},
        ),
        loader_options=_loader_options,
    ),
)
