"""Bytes to and from a serial line: 8 data bits, no parity and one stop bit."""

from typing import Any

from amaranth.hdl import Cat, Module, Signal
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import Component, In, Out

from lutnet.hdl.shells.countdown import Countdown


class Receiver(Component):
    """`strobe` is high for a clock when `data` takes a byte, which it holds until the next.

    A byte without its stop bit is dropped, and so is a start bit that is only a glitch.
    """

    rx: Signal
    data: Signal
    strobe: Signal

    def __init__(self, divisor: int) -> None:
        self._divisor = divisor
        super().__init__({"rx": In(1, init=1), "data": Out(8), "strobe": Out(1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        line, busy, first = Signal(init=1), Signal(), Signal()
        timer, middle = _bit_timer(m, self._divisor, busy), Signal()
        shift = Signal(9, reset_less=True)
        m.submodules.synchroniser = FFSynchronizer(self.rx, line, init=1)

        m.d.sync += [self.strobe.eq(0), middle.eq(timer.has_taken(self._divisor // 2 - 2))]
        with m.If(~busy):
            m.d.sync += [busy.eq(~line), first.eq(1), shift.eq(-1)]
        with m.Elif(middle):
            m.d.sync += [first.eq(0), shift.eq(Cat(shift[1:], line))]
            with m.If(first & line):
                m.d.sync += busy.eq(0)
            with m.If(~shift[0]):  # The start bit has reached the end of the register.
                m.d.sync += [busy.eq(0), self.strobe.eq(line), self.data.eq(shift[1:])]
        return m


class Transmitter(Component):
    """Sends `data` if `strobe` is high while `busy` is low."""

    data: Signal
    strobe: Signal
    busy: Signal
    tx: Signal

    def __init__(self, divisor: int) -> None:
        self._divisor = divisor
        super().__init__({"data": In(8), "strobe": In(1), "busy": Out(1), "tx": Out(1, init=1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        timer = _bit_timer(m, self._divisor, self.busy)
        left = Countdown(9, "bits", reset_less=True)
        shift = Signal(9, reset_less=True)
        low = Signal()  # Inverted, so that the line is idle before the first clock.

        m.d.comb += self.tx.eq(~low)
        m.d.sync += low.eq(self.busy & ~shift[0])
        with m.If(~self.busy):
            m.d.sync += [self.busy.eq(self.strobe), shift.eq(Cat(0, self.data))]
            m.d.sync += left.restart()
        with m.Elif(timer.over):
            m.d.sync += [self.busy.eq(~left.over), shift.eq(Cat(shift[1:], 1))]
            m.d.sync += left.step()
        return m


def _bit_timer(m: Module, divisor: int, running: Signal) -> Countdown:
    """A timer that is `over` in the last clock of each bit."""
    timer = Countdown(divisor - 1, "timer", reset_less=True)
    with m.If(~running | timer.over):
        m.d.sync += timer.restart()
    with m.Else():
        m.d.sync += timer.step()
    return timer
