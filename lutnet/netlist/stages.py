"""A Network as a chain of sliding layers, which is how streams and the fast evaluator take it."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from lutnet.netlist.layers import AnyLayer, Convolution, Layer, LayerBuilder
from lutnet.netlist.network import Block, Network
from lutnet.netlist.nodes import Sum, ValueRange
from lutnet.netlist.window import Shape, Window


class Link(NamedTuple):
    """A sliding layer with the range of each channel that it reads.

    In hardware, a feature map travels as unsigned words: each value minus its channel's offset.
    """

    layer: AnyLayer
    window: Window
    reads: tuple[ValueRange, ...]
    offsets: tuple[int, ...]
    final: bool = False
    """Whether its values go straight to the ports, with no offset."""

    @property
    def gives(self) -> list[ValueRange]:
        return self.layer.output_ranges(self.reads)

    @property
    def widths(self) -> list[int]:
        """The bits of each word that it reads."""
        pairs = zip(self.reads, self.offsets, strict=True)
        return [ValueRange(0, high - offset).width for (_, high), offset in pairs]

    @property
    def logic(self) -> Block:
        """One window position, from the words that it reads to those that it gives."""
        block = Block.of_kernel(self.layer, self.reads)
        offsets = dict(enumerate(self.window.spread(self.offsets)))
        builder, inputs = LayerBuilder(len(block.inputs)), list(block.inputs)
        values = {n: Sum(sources=(n,), weights=(1,), bias=low) for n, low in offsets.items() if low}
        new = list(range(builder.size))
        for old, number in zip(values, builder.add_nodes("values", values.values()), strict=True):
            new[old], inputs[old] = number, ValueRange(0, inputs[old].high - offsets[old])
        for layer in block.parallel_layers():
            new += builder.add(layer.rewired(new.__getitem__))
        outputs: Sequence[int] = [new[output] for output in block.outputs]
        if not self.final and (offset := offset_of(self.gives)):
            words = (Sum(sources=(output,), weights=(1,), bias=-offset) for output in outputs)
            outputs = builder.add_nodes("words", words)
        return Block(inputs=tuple(inputs), layers=tuple(builder.layers), outputs=tuple(outputs))


def input_shape(network: Network) -> Shape:
    """The feature map that the input words form: one pixel, unless a window slides over them."""
    window = network.layers[0].window if network.layers else None
    return window.shape if window else (len(network.inputs), 1, 1)


def chain(network: Network, wanted: Sequence[int]) -> list[Link]:
    """The network as links. Each run of parallel layers becomes one layer with a whole window.

    The last link gives the values `wanted`, none of which may come before the last sliding layer.
    """
    links: list[Link] = []
    shape, start, end = input_shape(network), 0, len(network.inputs)

    def add(layer: AnyLayer) -> None:
        nonlocal shape
        assert layer.window
        reads = tuple(network.ranges[start : end : shape[1] * shape[2]])
        # The lanes of a folded layer serve every channel in turn, so they need one offset for all.
        shared = bool(links) or isinstance(layer, Convolution)
        offsets = (offset_of(reads),) * len(reads) if shared else (each.low for each in reads)
        links.append(Link(layer, layer.window, reads, tuple(offsets)))
        shape = layer.shape

    def add_run(run: Sequence[Layer], outputs: Sequence[int]) -> None:
        layers = [layer.rewired(lambda number: number - start) for layer in run]
        fields = {"name": run[-1].name, "part": run[-1].part} if run else {"part": "head"}
        numbers = (number - start for number in outputs)
        joined = Layer.sliding(layers, numbers, name="run", window=Window.whole(shape))
        # Layer names in a Network are lower case, so this one cannot clash.
        add(joined.model_copy(update={"name": "Output", **fields}))

    run: list[Layer] = []
    for slides, group in groupby(network.layers, lambda layer: layer.window is not None):
        if not slides:
            run = [layer for layer in group if isinstance(layer, Layer)]
            continue
        if run:
            after = end + sum(layer.size for layer in run)
            last = range(after - run[-1].size, after)
            add_run(run, last)
            start, end, run = last.start, last.stop, []
        for layer in group:
            add(layer)
            start, end = end, end + layer.size
    add_run(run, wanted)
    return [*links[:-1], links[-1]._replace(final=True)]


def offset_of(ranges: Sequence[ValueRange]) -> int:
    """The offset that is subtracted from a layer's values to send them as unsigned words."""
    return min(0, *(value_range.low for value_range in ranges))


def widths_of(ranges: Sequence[ValueRange]) -> list[int]:
    """The width of each value once `offset_of(ranges)` is subtracted."""
    offset = offset_of(ranges)
    return [ValueRange(0, value_range.high - offset).width for value_range in ranges]
