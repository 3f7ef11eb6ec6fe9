"""The Network: a trained model as integers alone, from input words to named outputs."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from math import gcd, prod
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from lutnet.data.layout import Framing, Layout
from lutnet.data.quantisers import Quantiser
from lutnet.data.targets import Classes, Target
from lutnet.errors import LutnetError
from lutnet.netlist.layers import AnyLayer, Layer, LayerBuilder
from lutnet.netlist.nodes import BIT, Delay, MovingSum, Node, Rows, Sum, ValueRange
from lutnet.netlist.window import Window
from lutnet.record import Record

Scores = bool | Literal["only"]
"""Whether class scores have ports: not at all, beside the class, or in its place."""


class Bus(NamedTuple):
    """An output port: these values side by side, the first in the lowest bits."""

    values: tuple[int, ...]
    coding: ValueRange
    """Each value takes this range's width, in two's complement if it is signed."""

    @property
    def width(self) -> int:
        return len(self.values) * self.coding.width


class Netlist(Record):
    """Layers over numbered values: the input words first, then each layer's values in order.

    This is all that the evaluator and the mapper need of a Network.
    """

    layers: tuple[AnyLayer, ...]
    """The layers in order. Each reads the input words and the layers before it."""

    framing: Framing | None = None
    """The window and hop of a model of a signal. Each input word is then one channel's sample."""

    @property
    def input_ranges(self) -> list[ValueRange]:
        """Port `x` holds the input words side by side, each in the width of its range."""
        raise NotImplementedError

    def ports(self, *, scores: Scores = False) -> dict[str, Bus]:
        """The output ports by name, with those for the class scores as `scores` says."""
        raise NotImplementedError

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed. Unlike `model_copy`, it works its ranges out anew."""
        return type(self)(
            **{name: getattr(self, name) for name in type(self).model_fields} | changes
        )

    @property
    def has_maps(self) -> bool:
        """Whether a layer slides a window, so that the hardware takes a stream of pixels."""
        return any(layer.window for layer in self.layers)

    @property
    def has_word_nodes(self) -> bool:
        """Whether a parallel layer has slices, wide tables or delays, or sums more than bits."""
        sums = (node for layer in self.layers if layer.kind == Sum.kind for node in layer.nodes)
        summed = {source for node in sums for source in node.sources}
        if not all(BIT.holds(self.ranges[source]) for source in summed):
            return True
        return any(layer.kind in ("slices", "tables", "delays") for layer in self.layers)

    def parallel_layers(self) -> list[Layer]:
        """The layers, for work that needs a node for each value. Sliding layers are refused."""
        for name in (layer.name for layer in self.layers if layer.window):
            raise LutnetError(
                f"This works on fully parallel networks, and layer {name!r} shares its weights "
                "over positions or tiles. lutnet.netlist.unroll.unroll gives the parallel form."
            )
        return [layer for layer in self.layers if isinstance(layer, Layer)]

    def numbered(self) -> Iterator[tuple[int, Layer, Node]]:
        """Every node of the parallel layers in order, with its value's number and its layer."""
        nodes = ((layer, node) for layer in self.parallel_layers() for node in layer.nodes)
        return ((number, *pair) for number, pair in enumerate(nodes, len(self.input_ranges)))

    @cached_property
    def ranges(self) -> list[ValueRange]:
        """The range of every value."""
        ranges = self.input_ranges
        for layer in self.layers:
            ranges += layer_ranges(layer, ranges)
        return ranges

    @cached_property
    def lags(self) -> list[int]:
        """For every value, how many earlier samples it can depend on."""
        if not any(layer.kind in (Delay.kind, MovingSum.kind) for layer in self.layers):
            return [0] * len(self.ranges)
        lags = [0] * len(self.input_ranges)
        for _, _, node in self.numbered():
            own = getattr(node, "samples", 0) - isinstance(node, MovingSum)
            lags.append(own + max((lags[source] for source in node.sources), default=0))
        return lags

    @cached_property
    def history(self) -> int:
        """How many earlier samples any value can depend on."""
        return max(self.lags, default=0)

    @cached_property
    def summed(self) -> set[int]:
        """The moving sums and all that follows from them, which hardware needs once a `frame`."""
        summed: set[int] = set()
        for number, _, node in self.numbered() if self.framing else ():
            if isinstance(node, MovingSum) or not summed.isdisjoint(node.sources):
                summed.add(number)
        return summed

    @cached_property
    def frame(self) -> int:
        """The samples between the times at which the summed values are needed.

        It divides each of their delays, and the hop too unless each window can have its own frames.
        """
        if not self.framing:
            return 1
        window, hop = self.framing.window, self.framing.hop
        nodes = [node for number, _, node in self.numbered() if number in self.summed]
        frame = gcd(*(node.samples for node in nodes if isinstance(node, Delay))) or hop
        # A sum that starts with its window's first sample would leave no time to clear it.
        lengths = {node.samples for node in nodes if isinstance(node, MovingSum)} - {1}
        return frame if hop >= window and window % frame not in lengths else gcd(frame, hop)

    def require_no_framing(self, subject: str) -> None:
        """Refuse a model of a signal, for work that needs a result for every sample."""
        if self.framing:
            raise LutnetError(f"{subject} cannot be worked out for a model of a signal.")

    def require_no_delays(self, subject: str) -> None:
        """Refuse delays, for work that takes each sample on its own."""
        self.require_no_framing(subject)
        if self.history:
            raise LutnetError(
                f"{subject} needs a model that takes each sample on its own, and this one has "
                f"delays: it also reads the {self.history:,} before."
            )

    @cached_property
    def at_rest(self) -> list[int]:
        """Every value before the first sample, when each input word has always been 0."""
        return self.trace(np.zeros((1, len(self.input_ranges)), np.int64))[:, 0].tolist()

    def trace(self, words: NDArray[np.integer]) -> Rows:
        """Every value, as [value, sample], for a sequence of `words` as [sample, feature].

        This is the definition, and is slow. `lutnet.netlist.evaluate` is fast.
        """
        values = np.zeros((len(self.ranges), 1 + len(words)), np.int64)
        values[: words.shape[1], 1:] = words.T  # After a sample of zeros, for the delays.
        for number, _, node in self.numbered():
            values[number] = node.evaluate(values[list(node.sources)])
        return values[:, 1:]


class Output(Record):
    """One result of a Network."""

    port: str = Field(pattern=r"^y(_[a-z0-9_]+)?$")
    value: int
    scores: tuple[int, ...] = ()
    """The values that a class is chosen from: one a class, or one alone for two classes."""
    target: Target

    @property
    def score_port(self) -> str:
        return f"score{self.port.removeprefix('y')}"


class Network(Netlist):
    """A trained model. `output`, `scores` and `target` describe its first output, on port `y`."""

    inputs: tuple[Quantiser, ...]
    """For each word of port `x`, its feature and how a value of that becomes the word."""
    output: int
    """The value on port `y`."""
    scores: tuple[int, ...] = ()
    """The values that the class is chosen from: one a class, or one alone for two classes."""
    target: Target
    """What the word on port `y` means: a class, or a number."""
    other_outputs: tuple[Output, ...] = ()
    """Any further outputs, each on a port of its own."""
    layout: Layout | None = None
    """How the features of a sample were arranged in the arrays that it was made for."""

    @property
    def input_ranges(self) -> list[ValueRange]:
        return [ValueRange(*word.value_range) for word in self.inputs]

    @property
    def outputs(self) -> tuple[Output, ...]:
        """Every output, starting with `y`."""
        first = Output(port="y", value=self.output, scores=self.scores, target=self.target)
        return first, *self.other_outputs

    @property
    def results(self) -> list[int]:
        """The numbers of all the outputs and their scores."""
        return [value for output in self.outputs for value in (output.value, *output.scores)]

    @property
    def output_width(self) -> int:
        """The width of port `y`."""
        return self.ports()["y"].width

    def ports(self, *, scores: Scores = False) -> dict[str, Bus]:
        if scores and not any(output.scores for output in self.outputs):
            raise LutnetError("This model has no class scores to put on a port.")
        ports = {}
        for output in self.outputs:
            target, coding = output.target, self.ranges[output.value]
            if isinstance(target, Classes):
                coding = ValueRange(0, len(target.labels) - 1)
            ports[output.port] = Bus((output.value,), ValueRange(*target.word or coding))
            if scores and output.scores and isinstance(target, Classes):
                coding = ValueRange.union(self.ranges[score] for score in output.scores)
                ports[output.score_port] = Bus(
                    output.scores, ValueRange(*target.score_word or coding)
                )
                if scores == "only":
                    del ports[output.port]
        return ports

    def rewired(self, layers: Sequence[AnyLayer], renumber: Callable[[int], int]) -> "Network":
        """The same ports on other `layers`, in which value `n` has the number `renumber(n)`."""
        first, *others = (
            dict(each, value=renumber(each.value), scores=tuple(map(renumber, each.scores)))
            for each in self.outputs
        )
        return self.replace(
            layers=tuple(layers),
            output=first["value"],
            scores=first["scores"],
            other_outputs=others,
        )


class Block(Netlist):
    """Parallel layers that are a part of a design, such as the logic for one window position."""

    inputs: tuple[ValueRange, ...]
    outputs: tuple[int, ...]
    """The values on port `y`."""

    @classmethod
    def of_kernel(cls, layer: AnyLayer, channels: Sequence[ValueRange]) -> "Block":
        """A sliding layer at one position, given the range of each channel that it reads."""
        assert layer.window
        kernel = layer.kernel
        inputs = layer.window.spread(channels) + [BIT] * layer.window.taps * kernel.flagged
        return cls(inputs=tuple(inputs), layers=tuple(kernel.layers), outputs=tuple(kernel.outputs))

    @property
    def input_ranges(self) -> list[ValueRange]:
        return list(self.inputs)

    def ports(self, *, scores: Scores = False) -> dict[str, Bus]:
        return {"y": Bus(self.outputs, ValueRange.union(self.ranges[n] for n in self.outputs))}


class NetworkBuilder(LayerBuilder):
    """Collects the layers of a Network, and hands out the numbers of their values."""

    def __init__(self, inputs: Sequence[Quantiser]) -> None:
        super().__init__(len(inputs))
        self.inputs = tuple(inputs)

    def last_channels(self, window: Window) -> Sequence[ValueRange]:
        """The range of each channel that a further layer would read through `window`."""
        ranges = [ValueRange(*word.value_range) for word in self.inputs]
        for layer in self.layers:
            ranges += layer_ranges(layer, ranges)
        return channel_ranges(window, ranges)

    def finish(
        self, *, output: int, target: Target, scores: Sequence[int] = (), **fields: Any
    ) -> Network:
        """The Network. `fields` are any of its others, such as `other_outputs`."""
        fields |= {"inputs": self.inputs, "layers": tuple(self.layers)}
        return Network(output=output, scores=tuple(scores), target=target, **fields)


def channel_ranges(window: Window, ranges: Sequence[ValueRange]) -> Sequence[ValueRange]:
    """The range of each channel of the feature map that ends `ranges`."""
    return ranges[-prod(window.shape) :: prod(window.shape[1:])]


def layer_ranges(layer: AnyLayer, ranges: Sequence[ValueRange]) -> list[ValueRange]:
    """The range of each value of `layer`, given those of all the values before it."""
    if not layer.window:
        return [node.value_range([ranges[s] for s in node.sources]) for node in layer.nodes]
    channels, positions = channel_ranges(layer.window, ranges), layer.window.positions
    return [each for each in layer.output_ranges(channels) for _ in range(positions)]
