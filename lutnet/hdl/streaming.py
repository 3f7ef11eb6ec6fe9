# amaranth: UnusedElaboratable=no
"""The streaming core, as an Amaranth component."""

from typing import Any

from amaranth.hdl import Cat, Module, ResetSignal, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import Component, In, Out

from lutnet.budget import MAX_INPUT_BITS
from lutnet.errors import LutnetError
from lutnet.hdl.core import Core
from lutnet.hdl.folded_stage import FoldedStage
from lutnet.hdl.names import STREAM_PORTS
from lutnet.hdl.parallel_stage import ParallelStage
from lutnet.hdl.stage import Stage, resized, split
from lutnet.netlist import folding
from lutnet.netlist.network import Network
from lutnet.netlist.stages import widths_of
from lutnet.netlist.streams.folded import Folded
from lutnet.targets.families import FamilyName, Goal


class StreamCore(Component):
    """Takes a frame as `beats` pixels in raster order, and gives one result for it.

    - `i`: a stream of pixels. `features[beat]` lists the input words on a beat, the lowest first.
      Nothing marks the end of a frame: the core counts.
    - `o`: a stream of output words.
    - `score`, if the plan has scores, and any further outputs: as on `Core`, and valid with `o`.

    With no stalls, a result is valid `latency` clocks after its first pixel was offered, and
    results are at most `interval` clocks apart. A result never waits for a later frame. The reset
    of domain `sync` abandons every frame, and holds `i.ready` and `o.valid` low.
    """

    i: Any
    o: Any
    score: Signal

    def __init__(self, plan: folding.Plan) -> None:
        self.plan, network = plan, plan.network
        channels, rows, columns = plan.shape
        self.beats = rows * columns
        self.features = [range(b, channels * self.beats, self.beats) for b in range(self.beats)]
        self.latency, self.interval = plan.latency, plan.interval
        names = [stage.link.layer.name for stage in plan.stages]
        self.buses = network.ports(scores=plan.scores)
        """The output ports by name. `y` is the payload of `o`."""
        taken = STREAM_PORTS.union(self.buses)
        self.instances = [f"{name}_Layer" if name in taken else name for name in names]
        """The name of each stage's submodule."""
        if (width := sum(network.inputs[each].bits for each in self.features[0])) > MAX_INPUT_BITS:
            raise LutnetError(f"A beat has {width:,} bits, and the most is {MAX_INPUT_BITS:,}.")
        self._results = [bus.coding.width for bus in self.buses.values() for _ in bus.values]
        members = {name: Out(bus.width) for name, bus in self.buses.items() if name != "y"}
        i, o = stream.Signature(width), stream.Signature(network.output_width)
        super().__init__({"i": In(i), "o": Out(o), **members})

    def elaborate(self, platform: Any) -> Module:
        m, plan = Module(), self.plan
        stages: list[Stage] = []
        for each, registers, instance in zip(
            plan.stages, plan.registers, self.instances, strict=True
        ):
            gives = self._results if each is plan.stages[-1] else widths_of(each.last.gives)
            if isinstance(each, Folded):
                stages.append(FoldedStage(each, gives, registers, plan))
            else:
                stages.append(ParallelStage(each, gives, registers, plan))
            m.submodules[instance] = stages[-1]
            if len(stages) > 1:
                wiring.connect(m, stages[-2].o, stages[-1].i)
        first, last, awake = stages[0].i, stages[-1].o, ~ResetSignal()
        m.d.comb += [first.payload.eq(self._unsigned_pixel()), first.valid.eq(self.i.valid)]
        m.d.comb += [self.i.ready.eq(first.ready & awake), self.o.valid.eq(last.valid & awake)]
        results = Cat(self.o.payload, *(getattr(self, name) for name in list(self.buses)[1:]))
        m.d.comb += [results.eq(last.payload), last.ready.eq(self.o.ready)]
        return m

    def _unsigned_pixel(self) -> Value:
        """The pixel with each word's offset subtracted, which inverts a signed word's top bit."""
        link, words = self.plan.stages[0].link, []
        given = split(self.i.payload, [each.width for each in link.reads])
        for word, (low, _), offset, width in zip(
            given, link.reads, link.offsets, link.widths, strict=True
        ):
            above_low = Cat(word[:-1], ~word[-1]) if low else word
            words.append(resized(above_low + (low - offset), width) if low > offset else above_low)
        return Cat(words)


def core_for(
    network: Network,
    *,
    family: FamilyName = "generic",
    goal: Goal = "area",
    pipeline: int = 0,
    scores: bool = False,
    **limits: Any,
) -> Core | StreamCore:
    """The core that suits `network` and the `limits`, which are those of `folding.plan`."""
    plan = folding.plan(network, family, goal, pipeline=pipeline, scores=scores, **limits)
    if plan is None:
        return Core(network, family=family, goal=goal, pipeline=pipeline, scores=scores)
    return StreamCore(plan)
