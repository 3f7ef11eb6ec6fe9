"""Which bits of its input words a Network never reads."""

from collections.abc import Iterable, Sequence
from math import prod

from lutnet.boolean.table import support
from lutnet.netlist.layers import AnyLayer, Layer
from lutnet.netlist.network import Block, Netlist, Network, channel_ranges
from lutnet.netlist.nodes import Bit, BitSlice, Delay, Lut, Node, Sum, Threshold, ValueRange


def unread_bits(network: Network) -> list[tuple[int, ...]]:
    """For each input word, the positions that no output or score depends on.

    A bit that is listed cannot change a result. One that is not listed almost always can.
    """
    pairs = zip(_read(network, network.results), network.inputs, strict=False)
    return [tuple(n for n in range(word.bits) if not mask >> n & 1) for mask, word in pairs]


def read_bits(network: Network) -> list[int]:
    """The bits that are read, by their positions in the concatenated input words."""
    masks = zip(_read(network, network.results), network.inputs, strict=False)
    flags = (mask >> n & 1 for mask, word in masks for n in range(word.bits))
    return [place for place, is_read in enumerate(flags) if is_read]


def _read(netlist: Netlist, wanted: Iterable[int]) -> list[int]:
    """For each value, a mask of the bits that the `wanted` values need."""
    ranges, masks, end = netlist.ranges, [0] * len(netlist.ranges), len(netlist.ranges)
    for number in wanted:
        masks[number] = (1 << ranges[number].width) - 1
    for layer in reversed(netlist.layers):
        end -= layer.size
        if window := layer.window:
            pixels = prod(window.shape[1:])
            channels = _read_channels(layer, channel_ranges(window, ranges[:end]))
            for number in range(end - prod(window.shape), end):
                masks[number] |= channels[(number - end) // pixels]
            continue
        for number, node in enumerate(layer.nodes, end):
            reads = _read_by(node, masks[number], ranges) if masks[number] else ()
            for source, mask in zip(node.sources, reads, strict=False):
                top = ranges[source].width - 1
                sign = bool(mask >> top + 1 and ranges[source].signed) << top
                masks[source] |= mask & (2 << top) - 1 | sign
    return masks


def _read_channels(layer: AnyLayer, channels: Sequence[ValueRange]) -> list[int]:
    if not (isinstance(layer, Layer) and layer.window):
        return [-1] * len(channels)
    block, read = Block.of_kernel(layer, channels), [0] * len(channels)
    for number, mask in enumerate(_read(block, block.outputs)[: layer.window.size]):
        read[number // layer.window.taps] |= mask
    return read


def _read_by(node: Node, mask: int, ranges: Sequence[ValueRange]) -> Sequence[int]:
    """The bits of each source that the bits in `mask` need. A negative mask includes all above."""
    match node:
        case Lut():
            pins = support(node.table, len(node.sources))
            return [pin in pins for pin in range(len(node.sources))]
        case Bit() | BitSlice():
            return [mask << node.position]
        case Delay():
            return [mask]
        case Threshold():
            low, high = ranges[node.sources[0]]
            lowest = node.at_least & -node.at_least or 1 << ranges[node.sources[0]].width
            return [-lowest if low < node.at_least <= high else 0]
        case Sum():
            return [-(weight != 0) for weight in node.weights]
    widths = getattr(node, "widths", None)
    return [(1 << width) - 1 for width in widths] if widths else [-1] * len(node.sources)
