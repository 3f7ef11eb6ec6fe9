"""Samples from I²S microphones, as the words that a model of sound takes."""

from collections.abc import Sequence
from fractions import Fraction
from math import ceil, log2, pi
from typing import Any, NamedTuple

from amaranth.hdl import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib.wiring import Component, In, Out

from lutnet.data.quantisers import FixedWord
from lutnet.errors import LutnetError

SLOT, DATA_BITS = 32, 24
"""The cycles of the bit clock for each of the two channels, and how many of them carry data."""
_FILE_BITS = 16
"""The sample width of a sound file. A recording's values are in units of its last bit."""
_LEAST_PERIOD = 4
_FINEST_STEP = 64
_TOLERANCE = 0.03
_CORNER = 1 / 800
"""The cutoff of the filter that removes the DC offset, as a share of the sample rate."""


class Sampling(NamedTuple):
    """The bit clock's `period` in system clocks, and the I²S `frames` averaged per sample."""

    period: Fraction
    frames: int
    mhz: float

    @classmethod
    def nearest(cls, rate: float, mhz: float, slowest: float, fastest: float) -> "Sampling":
        """The sampling nearest to `rate`, for a microphone whose own rate has these limits."""
        frames = 1 << max(0, ceil(log2(slowest / rate)))
        wanted, least = (
            Fraction(mhz * 1e6 / (2 * SLOT * each)) for each in (rate * frames, fastest)
        )
        period = max(
            wanted.limit_denominator(_FINEST_STEP), Fraction(max(ceil(least), _LEAST_PERIOD))
        )
        if period > wanted * (1 + _TOLERANCE):
            raise LutnetError(
                f"The model takes {rate:,.0f} samples a second, and at {mhz:g} MHz the microphone "
                f"gives at most {cls(period, frames, mhz).rate:,.0f}. Train with a lower "
                "--sample-rate, or build with another --clock."
            )
        return cls(period, frames, mhz)

    @property
    def rate(self) -> float:
        """The samples in a second."""
        return self.mhz * 1e6 / (2 * SLOT * self.frames * self.period)


class I2sReceiver(Component):
    """Drives the bit clock `sck` and the word select `ws`, and reads `sd`.

    `valid` is high for a clock when `x` has a new sample: one of `words` for each of `slots`, where
    slot 0 is the left. The offset is removed, and then the word is multiplied by `gain` and
    saturates. With a gain of 1, the microphone's full scale is that of a sound file.

    `ws` changes as `sck` falls, and a word starts with its top bit one cycle later. `sd` is read
    just as `sck` rises, which also suits microphones that change it soon after that edge.
    """

    sck: Signal
    ws: Signal
    sd: Signal
    x: Signal
    valid: Signal

    def __init__(
        self, sampling: Sampling, words: Sequence[FixedWord], slots: Sequence[int], gain: int
    ) -> None:
        self._sampling, self._words, self._slots, self._gain = sampling, words, slots, gain
        outputs = {"x": Out(sum(word.bits for word in words)), "valid": Out(1)}
        super().__init__({"sck": Out(1), "ws": Out(1), "sd": In(1), **outputs})

    def elaborate(self, platform: Any) -> Module:
        m, frames = Module(), self._sampling.frames
        # Each half period is the nearest whole number of clocks, and their mean is exact.
        clocks, halves = (self._sampling.period / 2).as_integer_ratio()
        phase = Signal(range(halves - clocks, halves), init=halves - clocks)
        cycle = Signal(range(2 * SLOT * frames))
        place, slot, frame = cycle[:5], cycle[5], cycle[6:]
        edge = ~phase[-1]
        m.d.sync += phase.eq(phase + Mux(edge, halves - clocks, halves))
        with m.If(edge):
            m.d.sync += [self.sck.eq(~self.sck), cycle.eq(cycle + self.sck)]
        m.d.comb += self.ws.eq(slot)

        sample, rises = [], edge & ~self.sck
        for word, own in zip(self._words, self._slots, strict=True):
            wanted = _FILE_BITS + word.fraction + self._gain.bit_length() - 1
            heard = Signal(signed(min(max(wanted, 2), DATA_BITS)), name="heard")
            with m.If(rises & (place <= len(heard)) & (slot == own)):
                m.d.sync += heard.eq(Cat(self.sd, heard))
            is_whole = rises & (place == SLOT - 1) & (slot == own)
            level, due = _mean(m, heard, is_whole, frame)
            level = _without_offset(m, level, due).shift_left(wanted - len(heard))
            sample.append(_saturated(m, level, word.bits))
        # The offset and the saturation each take a clock.
        later = Signal()
        m.d.sync += [later.eq(due), self.valid.eq(later)]
        m.d.comb += self.x.eq(Cat(sample))
        return m


def _mean(m: Module, heard: Signal, is_whole: Value, frame: Value) -> tuple[Value, Signal]:
    """The mean over all the values of `frame`, and a strobe for when it is there."""
    due = Signal()
    m.d.sync += due.eq(is_whole & frame.all() if len(frame) else is_whole)
    if not len(frame):
        return heard, due
    total = Signal(signed(len(heard) + len(frame)))
    with m.If(due):
        m.d.sync += total.eq(0)
    with m.Elif(is_whole):
        m.d.sync += total.eq(total + heard)
    return total.shift_right(len(frame)), due


def _without_offset(m: Module, level: Value, due: Value) -> Signal:
    """`level` less its own slow average, a clock later."""
    slowness = ceil(log2(1 / (2 * pi * _CORNER)))
    offset, change = Signal(signed(len(level) + slowness)), Signal(signed(len(level) + 1))
    later = Signal()
    m.d.sync += later.eq(due)
    with m.If(due):
        m.d.sync += change.eq(level - offset.shift_right(slowness))
    with m.If(later):
        m.d.sync += offset.eq(offset + change)
    return change


def _saturated(m: Module, level: Value, bits: int) -> Signal:
    word, above = Signal(signed(bits)), level.shift_right(bits - 1)
    limit = Cat((~level[-1]).replicate(bits - 1), level[-1])
    m.d.sync += word.eq(Mux(above.all() | ~above.any(), level, limit))
    return word
