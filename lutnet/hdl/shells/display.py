"""Showing on pins which class a live stream holds, for long enough to be seen."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from amaranth.hdl import Cat, Const, Module, Signal
from amaranth.lib.wiring import Component, In, Out

from lutnet.errors import LutnetError


def shown(classes: Iterable[int], nothing: int, repeats: int, hold: int) -> Iterator[int]:
    """The class that a `Display` shows after each of these results."""
    last, streak, showing, left = nothing, 0, nothing, 0
    for each in classes:
        last, streak, left = each, streak + 1 if each == last else 1, left - 1
        if each != nothing and streak >= repeats:
            showing, left = each, hold
        yield showing if left > 0 else nothing


def patterns(classes: int, nothing: int | None, pins: int) -> list[int]:
    """The pins that are on for each class, as the bits of a number.

    Each class has a pin of its own if there are enough. Otherwise the first pin tells that there is
    a class, and the others give its number in binary. The class `nothing` has no pin and no number.
    """
    count = classes - (nothing is not None)
    if pins < (least := min(count, 1 + (count - 1).bit_length())):
        raise LutnetError(
            f"Showing {count} classes takes {least} output pins, and the board's file names {pins}."
        )
    codes = [1 << number if count <= pins else number << 1 | 1 for number in range(count)]
    return codes if nothing is None else [*codes[:nothing], 0, *codes[nothing:]]


class Display(Component):
    """Puts on `pins` the pattern of a class that `repeats` results in a row have given.

    It stays until another class takes its place, or until `hold` results have passed without it. A
    class whose pattern is 0 never replaces another.
    """

    y: Signal
    valid: Signal
    pins: Signal

    def __init__(self, codes: Sequence[int], pins: int, repeats: int, hold: int) -> None:
        self._codes, self._repeats, self._hold = codes, repeats, hold
        super().__init__({"y": In(range(max(2, len(codes)))), "valid": In(1), "pins": Out(pins)})

    def elaborate(self, platform: Any) -> Module:
        m, width = Module(), len(self.pins)
        last, arrived = Signal.like(self.y), Signal()
        streak, left = Signal(range(self._repeats + 1)), Signal(range(self._hold + 1))
        code = Cat(Const(each, width) for each in self._codes).word_select(last, width)
        m.d.sync += arrived.eq(self.valid)
        with m.If(self.valid):
            m.d.sync += [last.eq(self.y), streak.eq(streak + (streak != self._repeats))]
            with m.If(self.y != last):
                m.d.sync += streak.eq(1)
        with m.If(arrived):
            with m.If((streak == self._repeats) & code.any()):
                m.d.sync += [self.pins.eq(code), left.eq(self._hold - 1)]
            with m.Elif(left == 0):
                m.d.sync += self.pins.eq(0)
            with m.Else():
                m.d.sync += left.eq(left - 1)
        return m
