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
    """The port's name."""
    direction: Literal["input", "output"]
    """Either input or output."""
    width: int
    """The port's width in bits."""
    signed: bool | None = None
    """For a word of the wrapper, whether it is in two's complement."""


class Slice(Record):
    """Bits `first` and up of `port`, which carry the Network's value number `value`."""

    name: str
    """The name of the feature or the result."""
    port: str
    """The core's port that holds the word."""
    first: int
    """The position of the word's lowest bit in that port."""
    width: int
    """The word's bits."""
    signed: bool = False
    """Whether it is in two's complement."""
    value: int
    """The number of its value in the model file."""
    beat: int | None = None
    """On a streaming core, which transfer of the frame holds the word, from 0."""
    wrapper_port: str | None = None
    """The wrapper's port for this word. An image has none, as it stays on `x`."""
    format: Quantiser | None = None
    """For an input, how a value becomes the word, as in the model file."""
    read: bool | None = None
    """For an input, whether any result depends on it."""
    unread_bits: tuple[int, ...] | None = None
    """For an input, the bits that no result depends on, counted from its lowest."""
    target: Target | None = None
    """For an output that is no score, what the word means, as in the model file."""


class Wrapper(Record):
    """The module with a named port for each word, and what it adds to the core's count."""

    module: str
    """The wrapper's name."""
    ports: tuple[Port, ...]
    """The wrapper's ports."""
    flip_flops: int
    """The flip-flops that it adds."""
    luts: int
    """The most LUTs that it adds."""


class StreamStage(Record):
    layers: tuple[str, ...]
    """The layers that the stage computes."""
    cycles: int
    """The clocks for which it is busy with each frame."""
    units: int | None = None
    """The stage's arithmetic units, or None if it takes a pixel a clock."""
    lanes: int | None = None
    """The inputs that a unit takes in one clock."""
    weights: Style | None = None
    """The kind of memory that holds its weights."""


class Stream(Record):
    """How a streaming core takes a frame, and how it is folded."""

    shape: Shape
    """The channels, rows and columns of a frame."""
    beats: int
    """The transfers that make up a frame."""
    interval: int
    """The most clocks between the results of frames that come back to back."""
    stages: tuple[StreamStage, ...]
    """The stages, in order."""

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
    """All that is needed to drive a core: `sim/ports.json`. Release 0.2.0 had fewer fields."""

    module: str
    """The core's name."""
    version: str | None = None
    """The version of lutnet that wrote the design."""
    model_sha256: str | None = None
    """The checksum of the model's file."""
    latency: int
    """Rising clock edges from a sample on `x` to its result; in a stream, from its first beat."""
    history: int = 0
    """How many earlier samples a result can depend on."""
    framing: Framing | None = None
    """For a signal, its window and hop. The latency counts from the last sample of a window."""
    stream: Stream | None = None
    """For a streaming core, how it takes a frame and how it is folded."""
    layout: Layout | None = None
    """How the inputs were arranged in the arrays that the model was made for."""
    rules: dict[str, str] | None = None
    """How to read this file, in words."""
    wrapper: Wrapper | None = None
    """The module with a named port for each word."""
    ports: tuple[Port, ...]
    """The core's ports."""
    inputs: tuple[Slice, ...]
    """Each input word, in the order of the features."""
    outputs: tuple[Slice, ...]
    """Each output and each score that has a port. They have the same keys as `inputs`."""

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
    """Describe the wrapper. Its controls stay the same when the pipeline depth changes."""
    controls = [each for each in CONTROLS if design.plan or not each.endswith("_ready")]
    ports = [Port(name=n, direction=_HANDSHAKES.get(n, "input"), width=1) for n in controls]
    if not words[0].wrapper_port:
        ports.append(Port(name="x", direction="input", width=bus_width, signed=False))
    ports += [
        Port(name=name, direction="input" if w.format else "output", width=w.width, signed=w.signed)
        for w in words
        if (name := w.wrapper_port)
    ]
    # A stream's two handshakes need a gate each. Otherwise the valid bits need one gate on families
    # whose reset works only when enabled, and the delays need an enable at each stage.
    stages = 0 if design.plan else design.options.pipeline
    luts = 2 if design.plan else bool(stages) + bool(design.network.history) * (stages + 1)
    if design.network.framing:  # Each enable and each clear passes a gate, and so does the reset.
        stages, luts = 0, 1 + 2 * len({shift.inputs[1:] for shift in design.mapped.shifts})
    module = f"{design.options.name}_wrapper"
    return Wrapper(module=module, ports=tuple(ports), flip_flops=stages, luts=luts)
