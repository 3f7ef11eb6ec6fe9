"""The Network as a C header: tables, which the code in the templates runs.

Tables compile in a moment whatever the size of the model, and straight-line code does not.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutnet.data.quantisers import Categories, FixedWord, Quantiles, Range
from lutnet.data.targets import Value
from lutnet.data.words import word_type
from lutnet.hdl.legend import provenance
from lutnet.hdl.ports import PortMap
from lutnet.hdl.rendering import render
from lutnet.netlist.layers import AnyLayer, Convolution, Tiled
from lutnet.netlist.network import Block, Network, channel_ranges
from lutnet.netlist.nodes import (
    BIT,
    Argmax,
    Bit,
    BitSlice,
    Delay,
    Lut,
    MovingSum,
    Node,
    Sum,
    Threshold,
    ValueRange,
    WordTable,
)

# In the order of the templates' enumerations.
_FORMATS = (FixedWord, Range, Quantiles, Categories)
_KINDS = {Bit: 0, BitSlice: 0, Threshold: 1, Lut: 2, WordTable: 3, Sum: 4, Argmax: 5, Delay: 6}
_KINDS |= {MovingSum: 7}
_MOST_STACK = 1 << 19
"""Half of the smallest stack that a program on a desktop starts with."""


def c_header(network: Network, ports: PortMap) -> str:
    """The text of `NAME.h`."""
    program, names = _Program(network), {port.name for port in ports.ports}
    results = [output.value for output in network.outputs]
    results += [n for each in network.outputs if each.score_port in names for n in each.scores]
    indices = {each.wrapper_port: each.value for each in ports.inputs if each.wrapper_port}
    # Outputs come before scores. Two of them may be the same value, so their places are counted and
    # not looked up by value.
    places = {output.port: place for place, output in enumerate(network.outputs)}
    scores = iter(range(len(places), len(results)))
    found = [(w.wrapper_port, places[w.port] if w.target else next(scores)) for w in ports.outputs]
    indices |= {name: place for name, place in found if name}
    planes = _planes(network) if program.suits_planes else {}
    scratch = word_type([program.value_range]).itemsize * (len(network.ranges) + program.window)
    window = network.framing.window if network.framing else 1
    scratch += 8 * (program.delayed + window * len(network.inputs)) * bool(network.framing)
    return render(
        "model.h",
        name=ports.module,
        notes=provenance(ports),
        network=network,
        ports=ports,
        program=program,
        results=results,
        indices=indices,
        planes=planes,
        window=window,
        scratch=scratch,
        static_scratch=max(scratch, planes.get("bytes", 0)) > _MOST_STACK,
        word_type=f"{word_type(network.input_ranges)}_t",
        **_meanings(network),
    )


class _Program:
    """The tables of `evaluate.h.jinja`, which says what each field means."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self.nodes: list[str] = []
        self.runs: list[str] = []
        self.sliding: list[str] = []
        self.bits: list[str] = []
        self.sources: list[int] = []
        self.numbers: list[int] = []
        self.calls: list[tuple[AnyLayer, int, int]] = []
        self.value_range = ValueRange.union({ValueRange(-1, 1), *network.ranges})
        self.delayed, self.window, self.planes, self.unit = 0, 1, 1, 1
        """The lengths of the state and of the working arrays."""
        self.has_state = bool(network.history or network.framing)
        self.suits_planes = bool(network.layers) and not (network.has_maps or self.has_state)
        start = len(network.inputs)
        for layer in network.layers:
            if layer.window:
                self.calls.append((layer, len(self.sliding), start))
                self._add_sliding(layer, channel_ranges(layer.window, network.ranges[:start]))
            else:
                self.calls.append((layer, len(self.runs), start))
                self._add_run(layer.nodes, network.ranges, start)
            start += layer.size
        # Bit-sliced evaluation takes an addition for every set bit of a weight, so it suits only
        # simple weights.
        self.suits_planes &= sum(map(int.bit_count, self.numbers)) <= 4 * len(self.sources)

    def _add_run(self, nodes: Sequence[Node], ranges: Sequence[ValueRange], start: int) -> None:
        self.runs.append(_braced(len(self.nodes), len(nodes), len(self.sources), len(self.numbers)))
        for number, node in enumerate(nodes, start):
            constant, numbers = self._operands(node, ranges)
            own = ranges[number]
            fields = [len(node.sources), _KINDS[type(node)], own.width, own.signed]
            if self._network.framing:
                waits = not self._network.summed.isdisjoint(node.sources)
                fields.append(waits * (1 + len(numbers)))
            self.nodes.append(_braced(f"{constant % (1 << 64):#x}u", *fields))
            self.sources += node.sources
            self.numbers += numbers

    def _operands(self, node: Node, ranges: Sequence[ValueRange]) -> tuple[int, Sequence[int]]:
        match node:
            case Lut():
                return node.table, ()
            case Bit() | BitSlice():
                return node.position, ()
            case Threshold():
                read = ranges[node.sources[0]]
                return read.width + 1, [min(max(node.at_least, read.low), read.high + 1)]
            case Sum():
                return node.bias, node.weights
            case WordTable():
                self.suits_planes = False
                return 0, node.widths + node.entries
            case Delay():
                network, (source,) = self._network, node.sources
                steps = node.samples // (network.frame if source in network.summed else 1)
                return steps, (self._reserve(steps), network.at_rest[source])
            case MovingSum():
                kept = node.samples * (node.samples > self._network.frame)
                return node.samples, (self._reserve(1 + kept),)
        return max(ranges[source].width for source in node.sources), ()

    def _reserve(self, count: int) -> int:
        """Reserve `count` more numbers in the state, and return the index of the first."""
        self.delayed += count
        return self.delayed - count

    def _add_block(self, nodes: Sequence[Node], inputs: list[ValueRange]) -> int:
        """Add nodes that number their own values. Returns how many values, with the inputs."""
        ranges = list(inputs)
        for node in nodes:
            ranges.append(node.value_range([ranges[source] for source in node.sources]))
        self._add_run(nodes, ranges, len(inputs))
        self.value_range = ValueRange.union({self.value_range, *ranges})
        return len(ranges)

    def _add_sliding(self, layer: AnyLayer, channels: Sequence[ValueRange]) -> None:
        window = layer.window
        assert window
        starts, size = (len(self.runs), len(self.bits)), window.size
        fields: tuple[int, ...]
        if isinstance(layer, Convolution):
            read = ValueRange.union([ValueRange(-1, 1), *channels])
            kind, fields = 1, (layer.sign, layer.bipolar, read.width, 0, 0, 0)
            self.bits += _packed(np.stack([layer.weights > 0, layer.weights < 0], axis=1))
            self.planes = max(self.planes, read.width * -(-size // 64))
        elif isinstance(layer, Tiled):
            kind, fields = 2, (layer.sign, 0, 0, len(layer.units), layer.lanes, layer.stored)
            self.bits += _packed(layer.bits.ravel())
            inputs = [BIT] * (layer.lanes + layer.stored)
            for unit in layer.units:
                tables = tuple(range(len(inputs), len(inputs) + len(unit.nodes)))
                nodes = [*unit.nodes, Sum(sources=tables, weights=unit.weights)]
                self.unit = max(self.unit, self._add_block(nodes, inputs))
        else:
            kind, fields = 0, (0, 0, 0, 0, 0, 0)
            size = self._add_block(layer.nodes, Block.of_kernel(layer, channels).input_ranges)
        pairs = window.shape[1:], window.kernel, window.stride, window.padding, window.grid
        head = kind, window.channels, *(_braced(*pair) for pair in pairs), layer.channels
        self.sliding.append(_braced(*head, len(self.numbers), *starts, *fields))
        self.window = max(self.window, size)
        if isinstance(layer, Convolution | Tiled):
            self.numbers += [layer.fill] * window.channels + layer.biases.tolist()
        else:
            self.numbers += [*layer.kernel.fills, *layer.kernel.outputs]


def _planes(network: Network) -> dict[str, Any]:
    """The bit planes of `batch.h.jinja`: one of zeros, then the input words, then the nodes."""
    words, bits = len(network.inputs), 8 * word_type(network.input_ranges).itemsize
    widths = (each.width for each in network.ranges[words:])
    firsts = [
        *range(1, 1 + words * bits, bits),
        *accumulate(widths, initial=1 + words * bits + -words * bits % 64),
    ]
    places = zip(firsts, network.ranges, strict=False)
    return {
        "places": [_braced(first, each.width, each.signed) for first, each in places],
        "count": firsts[-1],
        "bytes": 16 * firsts[-1],
        "packed": 64 // bits,
        "swaps": [(step, (1 << 64) // ((1 << step) + 1)) for step in (32, 16, 8, 4, 2, 1)],
    }


def _meanings(network: Network) -> dict[str, list[Any]]:
    """The tables that turn values into words, and results into labels and numbers."""
    formats, edges, categories, outputs, labels = (list[Any]() for _ in range(5))
    for word in network.inputs:
        span = 0, 0
        if isinstance(word, Quantiles):
            span = len(edges), len(word.edges)
            edges += word.edges
        elif isinstance(word, Categories):
            # No string in C can hold the character 0.
            codes = [_braced(_string(t), code) for t, code in word.codes.items() if "\0" not in t]
            span = len(categories), len(codes)
            categories += codes
        rounds = isinstance(word, FixedWord) and word.rounding == "nearest"
        coding = _FORMATS.index(type(word)), word.bits, word.signed, rounds, word.missing
        scale = getattr(word, "low", 0.0), getattr(word, "step", 1.0)
        formats.append(_braced(_string(word.name), *coding, *scale, *span))
    for output in network.outputs:
        target, port = output.target, network.ports()[output.port].coding
        if isinstance(target, Value):
            meaning = 0, 0, target.offset, target.step
        else:
            meaning = len(labels), len(target.labels), 0.0, 1.0
            labels += map(_string, target.labels)
        outputs.append(_braced(_string(target.name), port.width, port.signed, *meaning))
    return dict(formats=formats, edges=edges, categories=categories, outputs=outputs, labels=labels)


def _braced(*fields: object) -> str:
    return f"{{{','.join(str(int(each) if isinstance(each, bool) else each) for each in fields)}}}"


def _string(text: str) -> str:
    """A literal with no trigraph, and whose bytes do not depend on the compiler's character set."""
    escaped = re.sub(rb"[^\w .:+<>=()-]", lambda found: b"\\%03o" % found[0][0], text.encode())
    return f'"{escaped.decode()}"'


def _packed(bits: NDArray[Any]) -> Iterable[str]:
    """The last axis as whole 64-bit words."""
    padded = np.pad(bits, [(0, 0)] * (bits.ndim - 1) + [(0, -bits.shape[-1] % 64)])
    words = np.packbits(padded.ravel(), bitorder="little").view("<u8")
    return (f"{word:#x}u" for word in words.tolist())
