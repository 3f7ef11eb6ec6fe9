"""The layers of a Network. A layer is nodes, with a window if it slides.

`Layer` lists its nodes. `Convolution`, `Pool` and `Tiled` are sliding layers that store their nodes
in a compact form.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from itertools import islice
from math import prod
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
import pydantic
from numpy.typing import ArrayLike, NDArray
from pydantic import Field, InstanceOf, SerializeAsAny, TypeAdapter

from lutnet.boolean.circuit import ONE, ZERO, restate
from lutnet.errors import LutnetError
from lutnet.netlist.hex_bits import Hex, from_hex, to_hex
from lutnet.netlist.nodes import BIT, NODE_TYPES, Lut, Node, Sum, Threshold, ValueRange
from lutnet.netlist.window import Count, Shape, Window
from lutnet.record import Record

Part = Literal["encoder", "layers", "head"]
NodeKind = Literal[
    "bits", "slices", "thresholds", "luts", "tables", "sums", "argmaxes", "delays", "moving_sums"
]


class Kernel(NamedTuple):
    """What a sliding layer computes at one window position, as parallel layers.

    Their inputs are the window's values and then, if `flagged`, a bit for each tap. A tap that lies
    in the padding has that bit set, and each of its channels has its value in `fills`.
    """

    layers: Sequence["Layer"]
    outputs: Sequence[int]
    fills: Sequence[int]
    flagged: bool = False


class _Layer(Record):
    name: str = Field(pattern=r"^[a-z][a-z0-9_]*$")
    part: Part = "layers"
    """Where the layer's area is reported."""
    window: Window | None = None

    @property
    def channels(self) -> int:
        """The number of outputs at each window position."""
        raise NotImplementedError

    @property
    def shape(self) -> Shape:
        """The shape of the output feature map. A parallel layer gives one pixel."""
        return (self.channels, *(self.window.grid if self.window else (1, 1)))

    @property
    def size(self) -> int:
        """How many values it gives."""
        return prod(self.shape)


class KernelStep(NamedTuple):
    """A run of a sliding layer's nodes that are of one kind and do not read each other."""

    name: str
    part: Part
    kind: NodeKind
    size: int


class Layer(_Layer):
    """Nodes of one kind, which read input words and earlier layers. Each gives one value.

    With a `window`, the nodes read the window's values, and are used at each of its positions.
    """

    kind: Literal[NodeKind, "slide"] = "luts"
    """Follows from the nodes and the window."""
    nodes: tuple[SerializeAsAny[Node], ...]
    fill: int = 0
    """The value of the padding, if the layer slides."""
    outputs: tuple[int, ...] = ()
    """For a sliding layer, the number of the value that each output channel carries."""
    steps: tuple[KernelStep, ...] = ()

    @classmethod
    def sliding(cls, layers: Iterable["Layer"], outputs: Iterable[int], **fields: Any) -> "Layer":
        """Make one sliding layer of parallel `layers` that read a `window`'s values, from 0."""
        return cls.model_validate({"layers": tuple(layers), "outputs": tuple(outputs), **fields})

    @property
    def channels(self) -> int:
        return len(self.outputs if self.window else self.nodes)

    @property
    def kernel(self) -> Kernel:
        nodes = iter(self.nodes)
        layers = [
            Layer(name=name, part=part, kind=kind, nodes=tuple(islice(nodes, size)))
            for name, part, kind, size in self.steps
        ]
        return Kernel(
            layers, self.outputs, [self.fill] * self.window.channels if self.window else ()
        )

    def output_ranges(self, channels: Sequence[ValueRange]) -> list[ValueRange]:
        """The range of each output channel, given the range of each input channel."""
        assert self.window
        ranges = self.window.spread(channels)
        for node in self.nodes:
            ranges.append(node.value_range([ranges[source] for source in node.sources]))
        return [ranges[output] for output in self.outputs]

    def rewired(self, renumber: Callable[[int], int]) -> "Layer":
        """A copy of this parallel layer that reads value `renumber(n)` in place of each `n`."""
        return self.model_copy(update={"nodes": tuple(n.rewired(renumber) for n in self.nodes)})

    @pydantic.model_validator(mode="before")
    @classmethod
    def _from_stored_form(cls, given: Any) -> Any:
        """A file holds a sliding layer's steps as layers."""
        if not isinstance(given, dict):
            return given
        fields = dict(given)
        if "kind" not in fields and "window" not in fields:
            kinds = (getattr(node, "kind", "") for node in fields.get("nodes", ()))
            fields["kind"] = next(kinds, "luts")
        if fields.setdefault("kind", "slide") != "slide":
            if fields.keys() & {"window", "fill", "outputs", "steps"}:
                raise ValueError("Only a sliding layer has a window, a fill or outputs")
            return fields
        if not (fields.get("window") and fields.get("outputs")):
            raise ValueError("A sliding layer needs a window and outputs")
        nodes = fields.pop("nodes", None)
        listed = fields.pop(
            "layers", None if nodes is None else [{"name": "nodes", "nodes": nodes}]
        )
        layers = _Steps(layers=listed).layers
        if any(layer.window for layer in layers):
            raise ValueError("A sliding layer cannot hold another")
        steps = [(layer.name, layer.part, layer.kind, layer.size) for layer in layers]
        return fields | {"steps": steps, "nodes": [n for layer in layers for n in layer.nodes]}

    @pydantic.field_validator("nodes", mode="before")
    @classmethod
    def _nodes_of_kind(cls, nodes: Any, info: pydantic.ValidationInfo) -> Any:
        return _node_list(info.data.get("kind")).validate_python(nodes)

    @pydantic.model_serializer(mode="wrap")
    def _stored_form(self, dump: Callable[..., Any], info: pydantic.SerializationInfo) -> Any:
        fields = dump(self)
        if not self.window:
            return {key: fields[key] for key in ("name", "part", "kind", "nodes")}
        del fields["nodes"], fields["steps"]
        return fields | {"layers": [each.model_dump(mode=info.mode) for each in self.kernel.layers]}


class _Steps(Record):
    layers: tuple[Layer, ...]


@cache
def _node_list(kind: str) -> TypeAdapter[Any]:
    node: Any = NODE_TYPES.get(kind, InstanceOf[Node])
    return TypeAdapter(tuple[node, ...])


class LayerBuilder:
    """Collects the layers that follow `inputs` input words, and numbers their values."""

    def __init__(self, inputs: int) -> None:
        self.layers: list[Any] = []
        self.size = inputs

    def add(self, layer: "AnyLayer") -> range:
        self.layers.append(layer)
        self.size += layer.size
        return range(self.size - layer.size, self.size)

    def add_nodes(self, name: str, nodes: Iterable[Node], part: Part = "layers") -> range:
        """Add a parallel layer, unless there are no nodes."""
        layer = Layer(name=name, part=part, nodes=tuple(nodes))
        return self.add(layer) if layer.nodes else range(0)


class _Compact(_Layer):
    window: Window

    @property
    def kernel(self) -> Kernel:
        raise NotImplementedError

    @property
    def nodes(self) -> tuple[Node, ...]:
        """The nodes at one window position."""
        return tuple(node for layer in self.kernel.layers for node in layer.nodes)

    def output_ranges(self, channels: Sequence[ValueRange]) -> list[ValueRange]:
        """The range of each output channel, given the range of each input channel."""
        return [BIT] * self.channels


def _add_sums(builder: LayerBuilder, sums: Iterable[Sum], *, sign: bool) -> range:
    totals = builder.add_nodes("sums", sums)
    signs = (Threshold(sources=(total,), at_least=0) for total in totals)
    return builder.add_nodes("signs", signs) if sign else totals


class Filter(Record):
    signs: Hex
    """For each value of the window, 1 for a weight of +1."""
    pruned: Hex = "0"
    """1 for a weight of 0."""
    bias: int = 0


class Convolution(_Compact):
    """Each filter's bias plus its weights, of -1, 0 or +1, times the window's values.

    With a whole window it is a dense layer.
    """

    kind: Literal["convolution"] = "convolution"
    bipolar: bool = True
    """Whether it reads bits, with 0 standing for -1. Otherwise it reads words."""
    fill: int = 0
    """What the padding counts as: -1, 0 or +1 if `bipolar`, else a word."""
    sign: bool = True
    """Whether it gives a bit, 1 for a sum of 0 or more, in place of the sum."""
    filters: tuple[Filter, ...] = Field(min_length=1)

    @classmethod
    def of(cls, weights: ArrayLike, bias: ArrayLike = 0, **fields: Any) -> "Convolution":
        """Build the layer from `weights` as [filter, channel, row, column] or [filter, value]."""
        rows = np.asarray(weights).reshape(len(np.asarray(weights)), -1)
        if rows.shape[1] != fields["window"].size or not np.isin(rows, (-1, 0, 1)).all():
            raise LutnetError(f"Each filter needs {fields['window'].size} weights of -1, 0 or +1.")
        filters = (
            Filter(signs=to_hex(row > 0), pruned=to_hex(row == 0), bias=offset)
            for row, offset in zip(rows, np.broadcast_to(bias, len(rows)).tolist(), strict=True)
        )
        return cls(filters=tuple(filters), **fields)

    @property
    def channels(self) -> int:
        return len(self.filters)

    @property
    def weights(self) -> NDArray[np.int8]:
        """The weights as a read-only array of [filter, value of the window]."""
        return _weights(self.filters, self.window.size)

    @property
    def biases(self) -> NDArray[np.int64]:
        return np.array([each.bias for each in self.filters], np.int64)

    @property
    def kernel(self) -> Kernel:
        window, weights, biases = self.window, self.weights.astype(np.int64), self.biases
        flagged, fill = self.bipolar and window.padded and self.fill == 0, self.fill
        if self.bipolar:
            # Zero padding enters as -1. Each tap's padding flag then cancels that contribution.
            undo = weights.reshape(self.channels, -1, window.taps).sum(axis=1)
            biases, fill = biases - weights.sum(axis=1), int(fill > 0)
            weights = np.hstack([2 * weights, undo] if flagged else [2 * weights])
        sums = (
            Sum(sources=(*np.flatnonzero(row).tolist(),), weights=row[row != 0].tolist(), bias=bias)
            for row, bias in zip(weights, biases.tolist(), strict=True)
        )
        builder = LayerBuilder(weights.shape[1])
        outputs = _add_sums(builder, sums, sign=self.sign)
        return Kernel(builder.layers, outputs, [fill] * window.channels, flagged)

    def output_ranges(self, channels: Sequence[ValueRange]) -> list[ValueRange]:
        if self.sign:
            return [BIT] * self.channels
        words = [ValueRange.of_word(each.width, signed=each.signed) for each in channels]
        ends = np.array(self.window.spread([(-1, 1)] * len(words) if self.bipolar else words))
        sums = (self.weights > 0) @ ends - (self.weights < 0) @ ends[:, ::-1]
        return [ValueRange(*pair) for pair in (sums + self.biases[:, None]).tolist()]


class Pool(_Compact):
    """The greatest bit in the window, channel by channel. Padding is ignored."""

    kind: Literal["pool"] = "pool"
    least: tuple[int, ...] = ()
    """Channels that take the minimum, as when pooling moves past a negative-scale threshold."""

    @property
    def channels(self) -> int:
        return self.window.channels

    @property
    def kernel(self) -> Kernel:
        taps, builder = self.window.taps, LayerBuilder(self.window.size)
        least = [int(channel in self.least) for channel in range(self.channels)]
        windows = (tuple(range(first, first + taps)) for first in range(0, builder.size, taps))
        sums = (
            Sum(sources=sources, weights=(1,) * taps, bias=-taps if every else -1)
            for sources, every in zip(windows, least, strict=True)
        )
        return Kernel(builder.layers, _add_sums(builder, sums, sign=True), least)


class Unit(Record):
    """A weighted sum of LUT outputs. The LUTs' sources index the tile's bits, then stored bits."""

    weights: tuple[int, ...]
    nodes: tuple[Lut, ...]

    @property
    def value_range(self) -> ValueRange:
        return Sum(sources=(), weights=self.weights).range_on_bits


class TiledNeuron(Record):
    bits: Hex
    """The stored bits for the first tile, then for the second, and so on."""
    bias: int = 0


class Tiled(_Compact):
    """A tiled LUTNet layer, whose tables are shared between tiles and read stored bits.

    The window's bits, in the order row, column, channel, are cut into tiles of `lanes`. Neuron `n`
    adds to its bias what unit `n % len(units)` gives for each tile and its own bits for that tile.
    """

    kind: Literal["tiled"] = "tiled"
    lanes: Count
    """Bits per tile: a divisor of the channels, or a multiple that divides a whole window."""
    stored: int = Field(ge=0)
    """The bits that a neuron stores for each tile."""
    fill: Literal[0, 1] = 0
    sign: bool = True
    units: tuple[Unit, ...] = Field(min_length=1)
    neurons: tuple[TiledNeuron, ...] = Field(min_length=1)

    @property
    def channels(self) -> int:
        return len(self.neurons)

    @property
    def tiles(self) -> int:
        return self.window.size // self.lanes

    @property
    def bits(self) -> NDArray[np.uint8]:
        """The stored bits as [neuron, tile, stored bit]."""
        rows = [from_hex(neuron.bits, self.tiles * self.stored) for neuron in self.neurons]
        return np.array(rows).reshape(self.channels, self.tiles, self.stored)

    @property
    def biases(self) -> NDArray[np.int64]:
        return np.array([each.bias for each in self.neurons], np.int64)

    @property
    def kernel(self) -> Kernel:
        # `restate` takes nets, in which 0 and 1 are the constants.
        first = ONE + 1
        tiles = (self.window.stream_order() + first).reshape(self.tiles, self.lanes).tolist()
        builder, tables, sums = LayerBuilder(self.window.size), list[Lut](), []
        for index, stored in enumerate(np.where(self.bits, ONE, ZERO).tolist()):
            unit, start = self.units[index % len(self.units)], builder.size + len(tables)
            for nets in map(list.__add__, tiles, stored):
                for node in unit.nodes:
                    read = tuple(nets[source] for source in node.sources)
                    kept = tuple(dict.fromkeys(net for net in read if net >= first))
                    sources = tuple(net - first for net in kept)
                    tables.append(Lut(sources=sources, table=restate(node.table, read, kept)))
            sources = tuple(range(start, builder.size + len(tables)))
            bias = self.neurons[index].bias
            sums.append(Sum(sources=sources, weights=unit.weights * self.tiles, bias=bias))
        builder.add_nodes("tables", tables)
        outputs = _add_sums(builder, sums, sign=self.sign)
        return Kernel(builder.layers, outputs, [self.fill] * self.window.channels)

    def output_ranges(self, channels: Sequence[ValueRange]) -> list[ValueRange]:
        if self.sign:
            return [BIT] * self.channels
        ends = np.resize([unit.value_range for unit in self.units], (self.channels, 2)) * self.tiles
        return [ValueRange(*pair) for pair in (ends + self.biases[:, None]).tolist()]


AnyLayer = Annotated[Layer | Convolution | Pool | Tiled, Field(discriminator="kind")]


@lru_cache(maxsize=64)
def _weights(filters: Sequence[Filter], size: int) -> NDArray[np.int8]:
    signs = np.array([from_hex(each.signs, size) for each in filters], np.int8)
    pruned = np.array([from_hex(each.pruned, size) for each in filters], np.int8)
    weights = (2 * signs - 1) * (1 - pruned)
    weights.flags.writeable = False
    return weights
