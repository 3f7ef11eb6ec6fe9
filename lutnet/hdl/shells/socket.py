"""One interface for every kind of core, so that a shell can wrap any of them."""

from collections.abc import Sequence
from typing import Any

from amaranth.hdl import Cat, ClockSignal, Const, Instance, Module, Signal, Value
from amaranth.lib import stream
from amaranth.lib.wiring import Component, In, Out

from lutnet.errors import LutnetError
from lutnet.hdl.ports import CLOCK, RESET, PortMap


class Socket(Component):
    """A sample enters as `beats` beats on `data`, `valid` and `ready`.

    Its `outputs`, and the `scores` that the core has, are there for the one clock in which `done`
    is high, about `latency` clocks later. A parallel core has one beat, and is always ready.

    The core of a signal, which has a `framing`, is always ready too. Most of its samples give no
    result, and `passed` marks the clock in which each sample's result would have come.
    """

    valid: Signal
    ready: Signal
    done: Signal
    passed: Signal

    def __init__(self, core: Any) -> None:
        self.framing = getattr(core, "framing", None)
        if getattr(core, "history", 0) and not self.framing:
            raise LutnetError(
                "A shell takes each sample on its own, and this model has delays but no framing."
            )
        self._core = core
        self._streams = hasattr(core, "i")
        self.data = core.i.payload if self._streams else core.x
        names = [name for name in core.signature.members if name != "y_valid"]
        self.outputs = [core.o.payload] if self._streams else []
        self.outputs += [getattr(core, name) for name in names if name.split("_")[0] == "y"]
        self.scores = [getattr(core, name) for name in names if name.startswith("score")]
        self.beats: int = core.beats if self._streams else 1
        self.latency: int = core.latency
        self.read: Sequence[int] = getattr(core, "read", None) or range(len(self.data))
        """The bits of `data` that matter."""
        super().__init__({"valid": In(1), "ready": Out(1), "done": Out(1), "passed": Out(1)})

    def spread(self, kept: Value) -> Value:
        """The whole of `data` from the bits that are `read`, with the others at 0."""
        bits = dict(zip(self.read, kept, strict=True))
        return Cat(bits.get(place, Const(0, 1)) for place in range(len(self.data)))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.core = core = self._core
        if self._streams:
            m.d.comb += [core.i.valid.eq(self.valid), self.ready.eq(core.i.ready)]
            m.d.comb += [core.o.ready.eq(1), self.passed.eq(core.o.valid)]
        else:
            under_way = Signal(max(1, self.latency))
            m.d.sync += under_way.eq(Cat(self.valid, under_way))
            m.d.comb += [self.ready.eq(1), self.passed.eq(Cat(self.valid, under_way)[self.latency])]
        m.d.comb += self.done.eq(self.passed & core.y_valid if self.framing else self.passed)
        if self.framing:
            m.d.comb += [core.x_valid.eq(self.valid), core.rst.eq(_reset(m))]
        return m


class VerilogCore(Component):
    """An instance of the module that has these `ports`, shaped like the component it came from.

    `read` lists the bits of a parallel core's `x` that its results depend on.
    """

    def __init__(self, ports: PortMap, read: Sequence[int] | None = None) -> None:
        self._ports, self.read, self.beats = ports, read, ports.stream and ports.stream.beats
        self.latency, self.history, self.framing = ports.latency, ports.history, ports.framing
        members = {
            port.name: (In if port.direction == "input" else Out)(port.width)
            for port in ports.ports
            if port.name != CLOCK
        }
        if self.beats:
            members["i"] = In(stream.Signature(members.pop("x").shape))
            members["o"] = Out(stream.Signature(members.pop("y").shape))
            for name in (RESET, "x_valid", "x_ready", "y_valid", "y_ready"):
                del members[name]
        super().__init__(members)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        this: Any = self
        wires = {
            CLOCK: ClockSignal(),
            **{name: getattr(self, name) for name in self.signature.members},
        }
        if self.beats:
            reset, ready, valid = _reset(m), Signal(), Signal()
            m.d.comb += [this.i.ready.eq(ready & ~reset), this.o.valid.eq(valid & ~reset)]
            wires |= dict(rst=reset, x=this.i.payload, x_valid=this.i.valid, x_ready=ready)
            wires |= dict(y=this.o.payload, y_valid=valid, y_ready=this.o.ready)
        pins = {f"{port.direction[0]}_{port.name}": wires[port.name] for port in self._ports.ports}
        m.submodules.core = Instance(self._ports.module, **pins)
        return m


def _reset(m: Module) -> Signal:
    """High for a clock after any reset of `m`, which an instance would not follow by itself."""
    reset = Signal(init=1)
    m.d.sync += reset.eq(0)
    return reset
