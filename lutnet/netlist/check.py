"""The rules that every Network obeys. Evaluators, passes and hardware rely on them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import prod

from lutnet.data.quantisers import Categories, Quantiles, Quantiser
from lutnet.data.targets import Value
from lutnet.errors import LutnetError
from lutnet.netlist.layers import AnyLayer, Convolution, Layer, Pool, Tiled
from lutnet.netlist.network import Network, Output, channel_ranges, layer_ranges
from lutnet.netlist.nodes import (
    BIT,
    MAX_ADDRESS_BITS,
    MAX_DELAY,
    MAX_VALUE_BITS,
    Bit,
    Lut,
    MovingSum,
    Node,
    Sum,
    Threshold,
    ValueRange,
    WordTable,
)
from lutnet.netlist.window import Window

MAX_MAP_WORD_BITS = 16
MAX_BIAS_BITS = 30
MAX_MAP_VALUES = 1 << 22
MAX_STORED_BITS = 1 << 26
"""Weights and stored bits, in all the sliding layers together."""
MAX_READ_VALUES = 1 << 26
"""The pixels under a layer's window, over all its positions."""
MAX_ALL_VALUES = 1 << 24
"""The most values in all feature maps and windows. A short file could otherwise fill memory."""


def check(network: Network) -> None:
    """Raise a LutnetError that names the first rule that `network` breaks."""
    for fault in _faults(network):
        raise LutnetError(f"Invalid network: {fault}.")


def _faults(network: Network) -> Iterator[str]:
    # Lazy and in this order: ranges can be computed only once the wiring is known to be sound.
    if not network.inputs:
        yield "it has no inputs"
    yield from _repeats("inputs", [word.name for word in network.inputs])
    yield from _repeats("layers", [layer.name for layer in network.layers])
    for word in network.inputs:
        yield from (f"input {word.name!r} {fault}" for fault in _input_faults(word))

    kinds = {each.kind for one in network.layers for each in (one, *getattr(one, "steps", ()))}
    if network.has_maps and ("delays" in kinds or network.framing):
        yield "it has both delays and sliding layers"
    if MovingSum.kind in kinds and not network.framing:
        yield "it has moving sums, but no framing"

    ranges = network.input_ranges
    first, last, values, stored = 0, None, 0, 0
    for layer in network.layers:
        if window := layer.window:
            faults = _window_faults(layer, window, last, ranges)
            yield from (f"layer {layer.name!r} {fault}" for fault in faults)
            if (values := values + layer.size + window.size) > MAX_ALL_VALUES:
                yield f"its sliding layers hold more than {MAX_ALL_VALUES:,} values in all"
            if (stored := stored + _stored_bits(layer)) > MAX_STORED_BITS:
                yield f"it has more than {MAX_STORED_BITS:,} weights and stored bits in all"
            first = len(ranges)
            ranges += layer_ranges(layer, ranges)
        else:
            yield from _wiring_faults(layer.name, layer.nodes, ranges, first)
        last = layer
    if min(network.results) in range(first):
        yield "the output or a score comes from before the last layer that has a window"
    if network.framing:
        yield from _signal_faults(network, network.framing.window)
    elif network.history > MAX_DELAY:
        yield f"its delays add up to more than {MAX_DELAY:,} samples"
    yield from _repeats("output ports", [output.port for output in network.outputs])
    for output in network.outputs:
        yield from _output_faults(output, ranges)


def _signal_faults(network: Network, window: int) -> Iterator[str]:
    if network.history >= window:
        yield f"it reads {network.history + 1:,} samples, which is more than its window"
    rule = "every path from an input to an output must cross one moving sum, but"
    unsummed = set(range(len(network.inputs)))
    for number, layer, node in network.numbered():
        if isinstance(node, MovingSum):
            if node.sources[0] in network.summed:
                yield f"{rule} one crosses a second in layer {layer.name!r}"
        elif not unsummed.isdisjoint(node.sources):
            unsummed.add(number)
            if number in network.summed:
                yield f"{rule} layer {layer.name!r} reads values from both sides"
    if not unsummed.isdisjoint(network.results):
        yield f"{rule} an output or a score has a path that crosses none"


def _wiring_faults(
    name: str, nodes: Sequence[Node], ranges: list[ValueRange], first: int = 0
) -> Iterator[str]:
    """Faults of nodes that may read values from `first` on. Appends their ranges to `ranges`."""
    readable = len(ranges)
    for index, node in enumerate(nodes):
        place = f"node {index} of layer {name!r}"
        for source in node.sources:
            if not first <= source < readable:
                yield (
                    f"{place} reads value {source}, "
                    f"but inputs and earlier layers give only {first} to {readable - 1}"
                )
        sources = [ranges[source] for source in node.sources]
        yield from (f"{place} {fault}" for fault in _node_faults(node, sources))
        ranges.append(node.value_range(sources))
        if (width := ranges[-1].width) > MAX_VALUE_BITS:
            yield f"{place} needs {width} bits, and the most is {MAX_VALUE_BITS}"


def _stored_bits(layer: AnyLayer) -> int:
    if isinstance(layer, Tiled):
        return layer.channels * layer.tiles * layer.stored
    return layer.channels * layer.window.size if isinstance(layer, Convolution) else 0


def _window_faults(
    layer: AnyLayer, window: Window, last: AnyLayer | None, ranges: list[ValueRange]
) -> Iterator[str]:
    reads = f"reads a feature map of shape {list(window.shape)}"
    if last is None and prod(window.shape) != len(ranges):
        yield f"{reads}, but there are {len(ranges)} inputs"
    if last and window.shape != last.shape:
        yield f"{reads}, but {last.name!r} gives {list(last.shape)}"
    if any(2 * pad >= kernel for pad, kernel in zip(window.padding, window.kernel, strict=True)):
        yield f"has padding {list(window.padding)}, which is not under half its kernel"
    if min(window.grid) < 1:
        yield f"has a kernel of {list(window.kernel)}, which is larger than its padded feature map"
    if max(layer.size, window.size, *window.stride) > MAX_MAP_VALUES:
        yield f"has a window, a stride or a feature map of more than {MAX_MAP_VALUES:,} values"
    if window.positions * window.taps > MAX_READ_VALUES:
        yield f"has a window that covers more than {MAX_READ_VALUES:,} pixels in all its positions"
    channels, pixels = channel_ranges(window, ranges), prod(window.shape[1:])
    if ranges[-prod(window.shape) :] != [each for each in channels for _ in range(pixels)]:
        yield "reads a channel whose words are not all of one width"
    read = ValueRange.union(channels)
    runs = f"its feature map runs from {read.low} to {read.high}"
    if isinstance(layer, Layer) or (isinstance(layer, Convolution) and not layer.bipolar):
        if isinstance(layer, Convolution) and max(c.width for c in channels) > MAX_MAP_WORD_BITS:
            yield f"takes up to {MAX_MAP_WORD_BITS} bits a word, but {runs}"
        if window.padded and not all(low <= layer.fill <= high for low, high in channels):
            yield f"pads with {layer.fill}, which is not a value of every channel"
    elif not BIT.holds(read):
        yield f"takes bits, but {runs}"
    match layer:
        case Convolution():
            yield from _convolution_faults(layer)
        case Tiled():
            yield from _tiled_faults(layer)
        case Layer():
            yield from _step_faults(layer, window.spread(channels))
        case Pool() if not set(layer.least) <= set(range(window.channels)):
            yield "names a channel in `least` that does not exist"


def _convolution_faults(layer: Convolution) -> Iterator[str]:
    if layer.bipolar and layer.fill not in (-1, 0, 1):
        yield f"pads with {layer.fill}, but bits take -1, 0 or +1"
    if _stored_bits(layer) > MAX_STORED_BITS:
        yield f"has more than {MAX_STORED_BITS:,} weights"
    for each in layer.filters:
        if (int(each.signs, 16) | int(each.pruned, 16)) >> layer.window.size:
            yield f"has a filter of more than the window's {layer.window.size} weights"
        if each.bias.bit_length() > MAX_BIAS_BITS:
            yield f"has a bias of more than {MAX_BIAS_BITS} bits"


def _tiled_faults(layer: Tiled) -> Iterator[str]:
    window, lanes = layer.window, layer.lanes
    joins_pixels = window.is_whole and not lanes % window.channels and not window.size % lanes
    if window.channels % lanes and not joins_pixels:
        yield f"has tiles of {lanes}, which do not divide its {window.channels} channels"
    if _stored_bits(layer) > MAX_STORED_BITS or layer.stored > MAX_MAP_VALUES:
        yield f"stores more than {MAX_STORED_BITS:,} bits, or {MAX_MAP_VALUES:,} for a tile"
    ranges = [BIT] * (lanes + layer.stored)
    for unit in layer.units:
        if len(unit.weights) != len(unit.nodes):
            yield f"has a unit with {len(unit.weights)} weights for {len(unit.nodes)} tables"
        if sum(map(abs, unit.weights)).bit_length() > MAX_BIAS_BITS:
            yield f"has a unit whose weights come to more than {MAX_BIAS_BITS} bits"
        yield from (f"has a fault: {f}" for f in _wiring_faults(layer.name, unit.nodes, ranges))
        del ranges[lanes + layer.stored :]
    for neuron in layer.neurons:
        if int(neuron.bits, 16) >> layer.tiles * layer.stored:
            yield f"has a neuron with more than {layer.tiles * layer.stored} stored bits"
        if neuron.bias.bit_length() > MAX_BIAS_BITS:
            yield f"has a bias of more than {MAX_BIAS_BITS} bits"


def _step_faults(layer: Layer, ranges: list[ValueRange]) -> Iterator[str]:
    yield from _repeats("of its layers", [step.name for step in layer.steps])
    for step in layer.kernel.layers:
        yield from (f"has a fault: {f}" for f in _wiring_faults(step.name, step.nodes, ranges))
    for output in layer.outputs:
        if not 0 <= output < len(ranges):
            yield f"gives value {output}, which does not exist"
        if ranges[output].width > MAX_MAP_WORD_BITS:
            yield f"gives value {output}, which has more than {MAX_MAP_WORD_BITS} bits"


def _repeats(what: str, names: list[str] | tuple[str, ...]) -> Iterator[str]:
    for name, count in Counter(names).items():
        if count > 1:
            yield f"{count} {what} are named {name!r}"


def _input_faults(word: Quantiser) -> Iterator[str]:
    codes = [word.missing]
    if isinstance(word, Categories):
        codes += word.codes.values()
    if isinstance(word, Quantiles):
        codes.append(len(word.edges))
        if any(low > high for low, high in pairwise(word.edges)):
            yield "has edges that do not ascend"
    for code in codes:
        if not word.value_range[0] <= code <= word.value_range[1]:
            yield f"has the code {code}, which does not fit its {word.bits} bits"


def _node_faults(node: Node, sources: list[ValueRange]) -> Iterator[str]:
    match node:
        case Lut():
            for source, (low, high) in zip(node.sources, sources, strict=True):
                if low < 0 or high > 1:
                    yield f"takes bits, but value {source} runs from {low} to {high}"
            if node.table >> (1 << len(sources)):
                yield f"has a table of more than {1 << len(sources)} bits for {len(sources)} inputs"
        case WordTable() if len(node.widths) != len(sources):
            yield f"has {len(node.widths)} widths for {len(sources)} sources"
        case WordTable() if sum(node.widths) > MAX_ADDRESS_BITS:
            yield f"has {sum(node.widths)} address bits, and the most is {MAX_ADDRESS_BITS}"
        case WordTable() if len(node.entries) != 1 << sum(node.widths):
            yield f"has {len(node.entries)} entries for {sum(node.widths)} address bits"
        case Sum() if len(node.weights) != len(sources):
            yield f"has {len(node.weights)} weights for {len(sources)} sources"
        case Sum() if max(map(abs, (node.bias, *node.weights))).bit_length() > MAX_VALUE_BITS:
            yield f"has a weight or a bias of more than {MAX_VALUE_BITS} bits"
        case Bit() if node.position >= sources[0].width:
            yield f"takes bit {node.position} of a value of {sources[0].width} bits"
        case Threshold() if node.at_least.bit_length() > MAX_VALUE_BITS:
            yield f"has a threshold of more than {MAX_VALUE_BITS} bits"


def _output_faults(output: Output, ranges: list[ValueRange]) -> Iterator[str]:
    if output.port in ("y_valid", "y_ready"):
        yield f"the name {output.port} is kept for the handshake of a stream"
    for value in (output.value, *output.scores):
        if not 0 <= value < len(ranges):
            yield f"the output or a score is value {value}, which does not exist"
    yield from _word_faults(output.target.word, [ranges[output.value]])
    if isinstance(output.target, Value):
        if output.scores:
            yield "a regression has no scores"
        return
    (low, high), classes = ranges[output.value], len(output.target.labels)
    yield from _repeats("classes", output.target.labels)
    yield from _word_faults(output.target.word, [ValueRange(0, classes - 1)])
    yield from _word_faults(output.target.score_word, [ranges[score] for score in output.scores])
    if low < 0:
        yield f"the output can be {low}, but must never be negative"
    if high >= classes:
        yield f"the output can be {high}, but there are only {classes} classes"
    if len(output.scores) not in ((0, 1, 2) if classes == 2 else (0, classes)):
        yield f"there are {len(output.scores)} scores for {classes} classes"


def _word_faults(declared: tuple[int, int] | None, ranges: list[ValueRange]) -> Iterator[str]:
    if declared:
        word = ValueRange(*declared)
        port = f"a port is declared for words from {word.low} to {word.high}"
        if word.width > MAX_VALUE_BITS:
            yield f"{port}, which take more than {MAX_VALUE_BITS} bits"
        for low, high in (each for each in ranges if not word.holds(each)):
            yield f"{port}, but its value runs from {low} to {high}"
