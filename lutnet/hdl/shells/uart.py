# amaranth: UnusedElaboratable=no
"""A core behind a serial line.

Bytes are at least 80 clocks apart, so every decision here is spread over several registers. That
lets the shell share the clock of the fastest core.
"""

from functools import cache
from typing import Any

from amaranth.hdl import Cat, Const, Module, ResetInserter, Signal, Value
from amaranth.lib.crc import Processor
from amaranth.lib.wiring import Component, In, Out

from lutnet.errors import LutnetError
from lutnet.hdl.shells.countdown import Countdown
from lutnet.hdl.shells.line import Receiver, Transmitter
from lutnet.hdl.shells.protocol import (
    BAUD,
    CRC,
    CRC_SEPTETS,
    HASH_SEPTETS,
    LENGTH_SHIFT,
    MAX_RESULT_BITS,
    START,
    divisor,
    septets_for,
    to_septets,
)
from lutnet.hdl.shells.socket import Socket

_LINE_CELLS = 2
"""The logic cells that decode one row or one column of the sample's register."""


class Uart(Component):
    """Answers each request of `protocol` on `rx` with a reply on `tx`.

    `mhz` is the clock of the `sync` domain, and `model` is `protocol.model_hash` of the Network.
    The start of a request abandons the one before it, unless that one's reply has begun.

    For the core of a signal, a request is one window, sample after sample, and it resets the core.
    """

    rx: Signal
    tx: Signal

    def __init__(self, core: Component, *, model: int, mhz: float, baud: int = BAUD) -> None:
        self._divisor = divisor(mhz, baud)
        self.about = f"a UART at {baud} baud on a clock of {mhz:g} MHz, for model {model:07x}"
        self._socket = socket = Socket(core)
        if socket.framing:
            socket.beats, socket.read = socket.framing.window, range(len(socket.data))
        if (width := len(Cat(socket.outputs))) > MAX_RESULT_BITS:
            raise LutnetError(
                f"The outputs come to {width} bits, and a UART's reply holds {MAX_RESULT_BITS}."
            )
        self._hash = to_septets(model, HASH_SEPTETS)
        super().__init__({"rx": In(1, init=1), "tx": Out(1, init=1)})

    def elaborate(self, platform: Any) -> Module:
        m, socket = Module(), self._socket
        m.submodules.receiver = receiver = Receiver(self._divisor)
        feeder = _Feeder(socket)
        m.submodules.reply = reply = _Reply(self._divisor, self._hash, len(feeder.y))
        byte = receiver.data

        # What the byte is, and where in the request it falls.
        body_end = HASH_SEPTETS + septets_for(len(socket.data) * socket.beats)
        index = Signal(range(body_end + CRC_SEPTETS + 1), reset_less=True)
        in_request, in_hash, in_sample = Signal(), Signal(), Signal()
        ends_hash, ends_sample, ends_request = (
            _later(m, index == end - 1) for end in (HASH_SEPTETS, body_end, body_end + CRC_SEPTETS)
        )
        start = _later(m, receiver.strobe & byte[7] & ~byte[6])
        septet = _later(m, receiver.strobe & ~byte[7] & in_request)
        expected = _later(m, _pick([Const(each) for each in self._hash], index[:2])[:7])
        differs = _later(m, byte[:7] != expected)
        intact = _later(m, _crc(m, byte, restart=start, take=start | septet).match_detected)
        checked = _later(m, _later(m, _later(m, septet & ends_request)))

        m.submodules.feeder = ResetInserter(start)(feeder)
        m.d.comb += [receiver.rx.eq(self.rx), self.tx.eq(reply.tx)]
        m.d.comb += [feeder.septet.eq(byte), feeder.load.eq(_later(m, septet & in_sample))]

        tag, due = Signal(6, reset_less=True), Signal()
        refused, damaged = Signal(), Signal()
        with m.If(septet):
            m.d.sync += [index.eq(index + 1), refused.eq(refused | in_hash & differs)]
            m.d.sync += [in_hash.eq(in_hash & ~ends_hash), in_request.eq(~ends_request)]
            m.d.sync += in_sample.eq(ends_hash | in_sample & ~ends_sample)
        # Another model's request may have any length, so its refusal cannot wait for the end.
        with m.If(in_request & in_sample & refused):
            m.d.sync += [in_request.eq(0), due.eq(1)]
        with m.If(checked):
            m.d.sync += [damaged.eq(~intact), due.eq(1)]
        with m.If(reply.send):
            m.d.sync += due.eq(0)
        with m.If(start):
            m.d.sync += [tag.eq(byte), index.eq(0), in_request.eq(1), in_hash.eq(1)]
            m.d.sync += Cat(in_sample, refused, damaged, due).eq(0)

        faults = Cat(refused, damaged, feeder.overrun)
        can_send = due & (faults.any() | feeder.done) & ~reply.busy
        m.d.sync += reply.send.eq(can_send & ~reply.send & ~start)
        m.d.comb += [reply.tag.eq(tag), reply.faults.eq(faults), reply.y.eq(feeder.y)]
        return m


class _Feeder(Component):
    """Shifts septets into the core's beats, a bit at a time, and keeps the core's answer."""

    septet: Signal
    load: Signal
    overrun: Signal
    done: Signal
    y: Signal

    def __init__(self, socket: Socket) -> None:
        self._socket = socket
        outputs = {"overrun": Out(1), "done": Out(1), "y": Out(len(Cat(socket.outputs)))}
        super().__init__({"septet": In(7), "load": In(1), **outputs})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.socket = socket = self._socket
        width, beats = len(socket.data), socket.beats
        bits, held = Signal(7, reset_less=True), Signal(7)
        bits_left, beats_left = Countdown(width, "bits_left"), Countdown(beats - 1, "beats_left")

        # A one-hot state machine: waiting, shifting, checking and, once a beat is whole, offering.
        waiting, shifting, checking = Signal(init=1), Signal(), Signal()
        taken = socket.valid & socket.ready
        m.d.sync += [
            waiting.eq(waiting & ~held[0] | checking & ~bits_left.over | taken & ~beats_left.over),
            shifting.eq(waiting & held[0]),
            checking.eq(shifting),
            socket.valid.eq(checking & bits_left.over | socket.valid & ~socket.ready),
        ]
        with m.If(shifting):
            m.d.sync += [bits.eq(bits >> 1), held.eq(held >> 1), bits_left.step()]
        with m.If(taken):
            m.d.sync += [bits_left.restart(), beats_left.step()]
        with m.If(self.load):
            m.d.sync += [bits.eq(self.septet), held.eq(-1), self.overrun.eq(self.overrun | held[0])]

        m.d.comb += socket.data.eq(_gather(m, socket, bits[0], shifting, bits_left))
        with m.If(socket.done):
            m.d.sync += [self.done.eq(1), self.y.eq(Cat(socket.outputs))]
        return m


def _gather(m: Module, socket: Socket, bit: Value, taken: Value, place: Countdown) -> Value:
    """Collect a beat, one `bit` whenever `taken` is high. It is complete two clocks later.

    If that saves cells, only the bits that the core reads get a register. Each is then set by the
    AND of a row select and a column select, which fits in its own LUT and needs no clock enable.
    """
    width, counts = len(socket.data), [place.start + each for each in socket.read]
    lines, split = min(
        (len({n >> k for n in counts}) + len({n % (1 << k) for n in counts}), k)
        for k in range(len(place.count))
    )
    if len(counts) + _LINE_CELLS * lines >= width:
        # This register may hold a whole sample, so its enable is registered for the fan-out.
        beat, bit = Signal(width, reset_less=True), _later(m, bit)
        with m.If(_later(m, taken)):
            m.d.sync += beat.eq(Cat(beat[1:], bit))
        return beat
    row = cache(lambda number: _later(m, place.count[split:] == number))
    column = cache(lambda number: _later(m, taken & bit & (place.count[:split] == number)))
    kept, is_new = Signal(len(counts), reset_less=True), Signal(init=1)
    ones = Cat(row(n >> split) for n in counts) & Cat(column(n % (1 << split)) for n in counts)
    m.d.sync += [is_new.eq(0), kept.eq((kept | ones) & ~is_new.replicate(len(kept)))]
    return socket.spread(kept)


class _Reply(Component):
    """Takes `tag`, `faults` and `y` in the clock of `send`, which must wait until `busy` is low."""

    tag: Signal
    faults: Signal
    y: Signal
    send: Signal
    busy: Signal
    tx: Signal

    def __init__(self, divisor: int, model: list[int], width: int) -> None:
        self._divisor, self._hash = divisor, model
        inputs = {"tag": In(6), "faults": In(LENGTH_SHIFT), "y": In(width), "send": In(1)}
        super().__init__({**inputs, "busy": Out(1), "tx": Out(1, init=1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.transmitter = line = Transmitter(self._divisor)
        is_covered = Signal()
        crc = _crc(m, line.data, restart=self.send, take=line.strobe & is_covered)
        length = septets_for(len(self.y))
        tag, faults, y = (
            Signal(len(each), name=f"sent_{each.name}", reset_less=True)
            for each in (self.tag, self.faults, self.y)
        )
        message = [
            tag | START,
            faults | length << LENGTH_SHIFT,
            *(Const(each, 7) for each in self._hash),
            *(y[7 * place : 7 * place + 7] for place in range(length)),
            *(crc.crc.word_select(place, 7) for place in reversed(range(CRC_SEPTETS))),
        ]
        index = Signal(range(len(message)))
        m.d.sync += is_covered.eq(index < len(message) - CRC_SEPTETS)
        is_last = _later(m, index == len(message) - 1)

        m.d.sync += line.data.eq(_pick(message, index))
        m.d.sync += line.strobe.eq(self.busy & ~line.busy & ~line.strobe)
        m.d.comb += self.tx.eq(line.tx)
        with m.If(line.strobe):
            m.d.sync += [index.eq(index + 1), self.busy.eq(~is_last)]
        with m.If(self.send):
            m.d.sync += [tag.eq(self.tag), faults.eq(self.faults), y.eq(self.y)]
            m.d.sync += [index.eq(0), self.busy.eq(1)]
        return m


def _crc(m: Module, byte: Value, *, restart: Value, take: Value) -> Processor:
    """A CRC that takes `byte` a clock after `take`. It restarts by reset, to save a LUT level."""
    crc = CRC.create()
    m.submodules.crc = ResetInserter(restart)(crc)
    m.d.comb += [crc.data.eq(byte), crc.valid.eq(_later(m, take))]
    return crc


def _pick(octets: list[Value], index: Value) -> Value:
    return Cat(Cat(octet, Const(0, 8))[:8] for octet in octets).word_select(index, 8)


def _later(m: Module, value: Value) -> Signal:
    """`value` as it was a clock ago."""
    register = Signal(len(Value.cast(value)), name="later", reset_less=True)
    m.d.sync += register.eq(value)
    return register
