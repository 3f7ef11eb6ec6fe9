"""The port map: where each feature goes into a core, and where each result comes out."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, Literal

from lutnet import __version__
from lutnet.data.layout import Layout
from lutnet.data.quantisers import Quantiser
from lutnet.data.targets import Classes, Target
from lutnet.hdl.identifiers import identifiers
from lutnet.hdl.unread import unread_bits
from lutnet.netlist.design import MappedDesign
from lutnet.netlist.folding import Plan
from lutnet.netlist.network import Bus, Framing, Network
from lutnet.netlist.streams.folded import Folded
from lutnet.netlist.streams.memories import Style
from lutnet.netlist.window import Shape
from lutnet.record import Record

CLOCK, RESET = "clk", "rst"
_HANDSHAKES: dict[str, Literal["input", "output"]] = {
    "x_valid": "input",
    "x_ready": "output",
    "y_valid": "output",
    "y_ready": "input",
}
CONTROLS = (CLOCK, RESET, "ce", *_HANDSHAKES)
"""Every port that carries no word."""
_MOST_UNNAMED = 256
"""More features than this, with only numbers for names, are taken for an image."""
_RULES = {
    "words": "A word is `width` bits of `port` from bit `first`, in two's complement if signed. "
    "A missing value is the word `missing`. Unread bits may hold anything.",
    "fixed": "floor(value * 2**fraction + r), saturating; r is 0.5 for nearest and 0 for truncate.",
    "range": "floor((value - low) / step), saturating.",
    "quantiles": "How many of the `edges` are at most the value.",
    "categories": "The text's entry in `codes`. Any other text is missing.",
    "classes": "The output is an index into `labels`, from 0.",
    "value": "The output stands for offset + step * output.",
}


class Port(Record):
    """A port of a Verilog module."""

    name: str
    direction: Literal["input", "output"]
    width: int
    signed: bool | None = None
    """Stated for the wrapper's words."""


class Slice(Record):
    """Bits `first` and up of `port`, which carry the Network's value number `value`."""

    name: str
    port: str
    first: int
    width: int
    signed: bool = False
    value: int
    beat: int | None = None
    """Of the frame, on a streaming core's `x`."""
    wrapper_port: str | None = None
    """The wrapper's port for this word. An image has none, as it stays on `x`."""
    format: Quantiser | None = None
    """Of an input: how a value becomes the word."""
    read: bool | None = None
    """Of an input: False if no result depends on it."""
    unread_bits: tuple[int, ...] | None = None
    """Of an input: the bits that no result depends on, counted from its lowest."""
    target: Target | None = None
    """Of an output that is no score: what the word means."""


class Wrapper(Record):
    """The module with a named port for each word, and what it adds to the core's count."""

    module: str
    ports: tuple[Port, ...]
    flip_flops: int
    luts: int
    """At most."""


class StreamStage(Record):
    layers: tuple[str, ...]
    cycles: int
    """That it is busy for, each frame."""
    units: int | None = None
    """None if it takes a pixel a clock."""
    lanes: int | None = None
    weights: Style | None = None


class Stream(Record):
    """How a streaming core takes a frame, and how it is folded."""

    shape: Shape
    beats: int
    interval: int
    """The most clocks between the results of frames that come back to back."""
    stages: tuple[StreamStage, ...]

    @classmethod
    def of(cls, plan: Plan) -> "Stream":
        stages = []
        for stage in plan.stages:
            names = dict.fromkeys(link.layer.name for link in (stage.link, stage.last))
            fields: dict[str, Any] = {"layers": tuple(names), "cycles": stage.cycles}
            if isinstance(stage, Folded):
                fields |= {
                    "units": stage.units,
                    "lanes": stage.sweep.lanes,
                    "weights": stage.weights,
                }
            stages.append(StreamStage(**fields))
        beats = plan.shape[1] * plan.shape[2]
        return cls(shape=plan.shape, beats=beats, interval=plan.interval, stages=tuple(stages))


class PortMap(Record):
    """All that is needed to drive a core: `sim/ports.json`. Release 0.2.0 left out the optional."""

    module: str
    version: str | None = None
    """Of lutnet."""
    model_sha256: str | None = None
    """Of the model's file."""
    latency: int
    """Rising clock edges from a sample on `x` to its result; in a stream, from its first beat."""
    history: int = 0
    """How many earlier samples a result can depend on."""
    framing: Framing | None = None
    """Of the core of a signal. Its latency counts from the last sample of a window."""
    stream: Stream | None = None
    layout: Layout | None = None
    """How the inputs were arranged in the arrays that the model was made for."""
    rules: dict[str, str] | None = None
    """How to read this file, in words."""
    wrapper: Wrapper | None = None
    ports: tuple[Port, ...]
    inputs: tuple[Slice, ...]
    outputs: tuple[Slice, ...]

    @property
    def interval(self) -> int:
        """The most clocks between the results of samples that come back to back."""
        return self.stream.interval if self.stream else self.framing.hop if self.framing else 1


def port_map(design: MappedDesign) -> PortMap:
    """The ports of the design's core."""
    network, plan = design.network, design.plan
    stream = Stream.of(plan) if plan else None
    beats = stream.beats if stream else 1
    starts = list(accumulate((word.bits for word in network.inputs[::beats]), initial=0))
    buses = network.ports(scores=design.options.score_ports)
    results: list[dict[str, Any]] = []
    texts = [] if _keeps_bus(network, beats) else [(word.name, "x") for word in network.inputs]
    named = len(texts)
    for output in network.outputs:
        if output.port in buses:
            results += _words(output.port, buses, [{"name": output.port, "target": output.target}])
            texts.append((output.target.name, "y"))
        if (port := output.score_port) in buses and isinstance(output.target, Classes):
            labels = output.target.labels[-len(output.scores) :]
            results += _words(port, buses, [{"name": f"{port} of class {c}"} for c in labels])
            texts += [(f"{port} {label}", "y") for label in labels]
    name = design.options.name
    inner = ["core", "in_flight", "stage_valid", name, f"{name}_wrapper", f"{name}_enabled"]
    names = identifiers(texts, [*CONTROLS, *inner, *["x"] * (not named)])
    inputs = [
        Slice(
            name=word.name,
            port="x",
            first=starts[value // beats],
            width=word.bits,
            signed=word.signed,
            value=value,
            beat=value % beats if stream else None,
            wrapper_port=names[value] if named else None,
            format=word,
            read=len(unread) < word.bits,
            unread_bits=unread,
        )
        for value, (word, unread) in enumerate(
            zip(network.inputs, unread_bits(network), strict=True)
        )
    ]
    outputs = [
        Slice(**each, wrapper_port=n) for each, n in zip(results, names[named:], strict=True)
    ]

    is_clocked = stream or design.options.pipeline or design.mapped.flip_flops
    controls = [CLOCK, RESET] if stream or network.framing else [CLOCK] if is_clocked else []
    ports = [Port(name=name, direction="input", width=1) for name in controls]
    ports.append(Port(name="x", direction="input", width=starts[-1]))
    ports += [Port(name=port, direction="output", width=bus.width) for port, bus in buses.items()]
    for handshake, way in _HANDSHAKES.items():
        if stream or (network.framing and handshake.endswith("_valid")):
            ports.append(Port(name=handshake, direction=way, width=1))
    return PortMap(
        module=name,
        version=__version__,
        model_sha256=hashlib.sha256(design.model_file).hexdigest(),
        latency=plan.latency if plan else design.options.pipeline + bool(network.framing),
        history=network.history,
        framing=network.framing,
        stream=stream,
        layout=network.layout,
        rules=_RULES,
        wrapper=_wrapper(design, [*inputs, *outputs], starts[-1]),
        ports=tuple(ports),
        inputs=tuple(inputs),
        outputs=tuple(outputs),
    )


def _keeps_bus(network: Network, beats: int) -> bool:
    """Whether the inputs are an image or the like, which the wrapper leaves on port `x`."""
    if network.framing:
        return False
    if beats > 1 or (network.layout and len(network.layout.shape) > 1):
        return True
    unnamed = all(re.fullmatch(r"x\d+", word.name) for word in network.inputs)
    return unnamed and len(network.inputs) > _MOST_UNNAMED


def _words(
    port: str, buses: Mapping[str, Bus], fields: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    """The `fields` of each word of an output port, with its place."""
    values, coding = buses[port]
    shape = {"port": port, "width": coding.width, "signed": coding.signed}
    return [
        {**own, **shape, "first": index * coding.width, "value": value}
        for index, (own, value) in enumerate(zip(fields, values, strict=True))
    ]


def _wrapper(design: MappedDesign, words: Sequence[Slice], bus_width: int) -> Wrapper:
    """Its controls do not depend on the pipeline, so that a deeper one breaks no instance of it."""
    controls = [each for each in CONTROLS if design.plan or not each.endswith("_ready")]
    ports = [Port(name=n, direction=_HANDSHAKES.get(n, "input"), width=1) for n in controls]
    if not words[0].wrapper_port:
        ports.append(Port(name="x", direction="input", width=bus_width, signed=False))
    ports += [
        Port(name=name, direction="input" if w.format else "output", width=w.width, signed=w.signed)
        for w in words
        if (name := w.wrapper_port)
    ]
    # A stream's two handshakes pass a gate each. Otherwise the valid bits need one for their reset
    # where that waits for the enable, and the delays need an enable at each stage.
    stages = 0 if design.plan else design.options.pipeline
    luts = 2 if design.plan else bool(stages) + bool(design.network.history) * (stages + 1)
    if design.network.framing:  # Each enable and each clear passes a gate, and so does the reset.
        stages, luts = 0, 1 + 2 * len({shift.inputs[1:] for shift in design.mapped.shifts})
    module = f"{design.options.name}_wrapper"
    return Wrapper(module=module, ports=tuple(ports), flip_flops=stages, luts=luts)
