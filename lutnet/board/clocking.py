"""The clock that a design has on a board, and the serial rates that the board can make."""

from typing import NamedTuple

from amaranth.hdl import Module, Signal

from lutnet.board.description import BRIDGES, Board
from lutnet.errors import LutnetError
from lutnet.hdl.shells.protocol import divisor
from lutnet.targets.base.clocks import Oscillator, PllSetting, Wiring

_MISMATCH = 0.03
"""The greatest relative difference in baud rate between the two ends, by FTDI's note AN232B-05."""


class Clocking(NamedTuple):
    """`source` MHz come from the board's pin or the chip's `oscillator`, and may feed a PLL."""

    board: Board
    source: float
    oscillator: Oscillator | None
    pll: PllSetting | None

    @property
    def mhz(self) -> float:
        """The design's clock."""
        return self.pll.mhz if self.pll else self.source

    @property
    def fastest(self) -> float:
        """The clock that the design has to meet, since an internal oscillator may run fast."""
        return self.mhz * (1 + self.oscillator.error) if self.oscillator else self.mhz

    def drive(self, m: Module, locked: Signal) -> tuple[list[Signal], Signal]:
        """Add the primitives to `m`. Returns the ports that they need, and the design's clock."""
        source = clock = Signal(name="clk")
        if self.oscillator:
            m.submodules.oscillator = self.oscillator.instance(self.source, source)
        if self.pll:
            clock, pll = Signal(name="core_clk"), self.board.devices.pll(self.board)
            m.submodules.pll = pll.instance(m, self.pll, Wiring(source, clock, locked))
        return [] if self.oscillator else [source], clock


def clocking(board: Board, wanted: float | None) -> Clocking:
    """The clock nearest to `wanted` MHz, or by default the board's own."""
    source, wanted = board.clock.mhz, wanted or board.clock.mhz
    oscillator = board.devices.oscillator if board.clock.is_internal else None
    if wanted == source or (oscillator and wanted in oscillator.rates):
        return Clocking(board, wanted, oscillator, None)
    return Clocking(board, source, oscillator, board.devices.pll(board).solve(source, wanted))


def check_baud(board: Board, mhz: float, baud: int) -> None:
    """Refuse a baud rate unless a clock of `mhz` and the board's USB bridge can both make it."""
    if not board.uart:
        return
    ours = mhz * 1e6 / divisor(mhz, baud)
    if not board.uart.bridge:
        return
    # FTDI's chips divide their fastest rate by 1, by 1.5, or from 2 upwards in eighths.
    top = BRIDGES[board.uart.bridge]
    theirs = baud if baud in (top, top / 1.5) else top / max(2, round(8 * top / baud) / 8)
    if (baud > top / 2 and baud != theirs) or abs(theirs / ours - 1) > _MISMATCH:
        raise LutnetError(
            f"The {board.uart.bridge.upper()} on {board.name} cannot match {baud:,} baud. It makes "
            f"{top:,}, {top * 2 // 3:,}, and {top // 2:,} or less in steps: here {theirs:,.0f}, "
            f"against the design's {ours:,.0f}. Give another --baud."
        )
