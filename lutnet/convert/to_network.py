"""A dense Graph at proved word lengths, as a Network that computes just what `numerics.fixed` says.

Each neuron is a Sum of words, of which a slice keeps as many bits as its proved range needs.
An activation is a table. The mapper builds the multipliers and the tables.
"""

from collections.abc import Sequence
from fractions import Fraction
from itertools import groupby
from typing import NamedTuple

import numpy as np

from lutnet.convert.tables import table_of
from lutnet.data.quantisers import Quantiser
from lutnet.data.targets import Classes, Value
from lutnet.errors import LutnetError
from lutnet.netlist.layers import Part
from lutnet.netlist.network import Network, NetworkBuilder, Output
from lutnet.netlist.nodes import (
    MAX_VALUE_BITS,
    Argmax,
    BitSlice,
    Lut,
    Node,
    Sum,
    Threshold,
    ValueRange,
    WordTable,
)
from lutnet.netlist.passes import simplify
from lutnet.numerics import graph as g
from lutnet.numerics.fixed import Fit, in_steps

MOST_WEIGHTS = 200_000

_Products = list[tuple[Sequence[Sum], list[int], float]]
"""The operands, whole weights and bias of each result."""


class _Number(NamedTuple):
    """The value `total >> shift`, which is proved to lie from `low` to `high`.

    Its nodes are added only when another operation uses it.
    """

    total: Sum
    low: int
    high: int
    shift: int = 0

    @classmethod
    def constant(cls, value: int) -> "_Number":
        return cls(Sum(sources=(), weights=(), bias=value), value, value)


def check_dense(graph: g.Graph) -> None:
    """Refuse what `to_network` cannot build, before any time goes into word lengths."""
    for op in graph.ops:
        if isinstance(op, g.Conv | g.MaxPool | g.AveragePool | g.Softmax):
            raise LutnetError(
                f"Only dense networks become hardware, and {op.name!r} is a {type(op).__name__}."
            )
    weights = sum(
        np.prod(op.shape) * op.weight.shape[1] for op in graph.ops if isinstance(op, g.Dense)
    )
    if weights > MOST_WEIGHTS:
        raise LutnetError(
            f"The model has {weights} multipliers, and a design may have {MOST_WEIGHTS} at most."
        )


def to_network(fit: Fit, inputs: Sequence[Quantiser], target: Classes | Value) -> Network:
    """`inputs` are the words of the graph's inputs. With a Value, each number is an output."""
    nodes, largest = _NodeSorter(inputs), (1 << fit.point.fraction(0)) - 1
    # A word stands for the middle of its step, in a box that runs from -1 to 1.
    middles = (Sum(sources=(word,), weights=(2,), bias=-largest) for word in range(len(inputs)))
    values = [[_Number(middle, -largest, largest) for middle in middles]]
    for number, op in enumerate(fit.point.graph.ops, 1):
        nodes.begin(f"{type(op).__name__.lower()}{number}", "layers")
        values.append(_apply(nodes, fit, number, *(values[source] for source in op.inputs)))

    if isinstance(target, Value):
        step, outputs = 2.0 ** -fit.point.fraction(len(values) - 1), []
        for number, result in enumerate(values[-1]):
            name = f"{target.name}{number}" if len(values[-1]) > 1 else target.name
            meaning = Value(name=name, offset=result.low * step, step=step)
            port, word = f"y_{number}" if number else "y", _word(nodes, result, result.low)
            outputs.append(Output(port=port, value=word, target=meaning))
        return nodes.finish(outputs[0].value, outputs[0].target, others=outputs[1:])
    # In two's complement of one width, the scores compare and reach a port as they are.
    every = ValueRange(min(-1, *(n.low for n in values[-1])), max(n.high for n in values[-1]))
    scores = [_word(nodes, each._replace(low=every.low, high=every.high), 0) for each in values[-1]]
    nodes.begin("output", "head")
    if len(scores) == 1:
        return nodes.finish(nodes.add(Threshold(sources=(scores[0],), at_least=1)), target, scores)
    return nodes.finish(nodes.add(Argmax(sources=tuple(scores))), target, scores)


class _NodeSorter:
    """Takes nodes one by one, and sorts those of each operation into layers."""

    def __init__(self, inputs: Sequence[Quantiser]) -> None:
        self._inputs = inputs
        self._numbers: dict[Node, int] = {}
        self._ranges = [ValueRange(*word.value_range) for word in inputs]
        self._places = [(-1, 0, "")] * len(inputs)
        """For each value, its operation, its depth within that, and its kind."""
        self._operations: list[tuple[str, Part]] = []
        self.begin("input", "layers")

    def begin(self, name: str, part: Part) -> None:
        self._operations.append((name, part))

    def add(self, node: Node) -> int:
        if node not in self._numbers:
            self._ranges.append(node.value_range([self._ranges[each] for each in node.sources]))
            if (width := self._ranges[-1].width) > MAX_VALUE_BITS:
                raise LutnetError(
                    f"A sum would need {width} bits, and the most is {MAX_VALUE_BITS}. "
                    "Allow a larger error, or use shorter words."
                )
            operation, read = len(self._operations) - 1, map(self._places.__getitem__, node.sources)
            depth = max((depth for own, depth, _ in read if own == operation), default=0)
            self._numbers[node] = len(self._places)
            self._places.append((operation, depth + 1, node.kind))
        return self._numbers[node]

    def finish(
        self,
        output: int,
        target: Classes | Value,
        scores: Sequence[int] = (),
        others: Sequence[Output] = (),
    ) -> Network:
        builder = NetworkBuilder(self._inputs)
        nodes = {number: node for node, number in self._numbers.items()}
        order = sorted(range(len(self._places)), key=self._places.__getitem__)
        new = {old: number for number, old in enumerate(order)}
        layers = groupby(order[builder.size :], self._places.__getitem__)
        for (operation, depth, kind), olds in layers:
            name, part = self._operations[operation]
            layer = (nodes[old].rewired(new.__getitem__) for old in olds)
            builder.add_nodes(f"{name}_{kind}{depth}", layer, part)
        scores = [new[score] for score in scores]
        others = [each.model_copy(update={"value": new[each.value]}) for each in others]
        return simplify(
            builder.finish(output=new[output], target=target, scores=scores, other_outputs=others)
        )


def _apply(
    nodes: _NodeSorter, fit: Fit, value: int, x: list[_Number], y: Sequence[_Number] = ()
) -> list[_Number]:
    """The numbers of the graph's `value`, from those of its operation's inputs."""
    point, op = fit.point, fit.point.graph.ops[value - 1]
    fraction, before = point.fraction(value), point.fraction(op.inputs[0])
    match op:
        case g.Gather():
            padded = [*x, _Number.constant(int(in_steps(op.fill, fraction)))]
            return [padded[index] for index in op.index.ravel()]
        case g.Clip():
            return [_clip(nodes, op, each, fraction) for each in x]
        case g.Nonlinearity():
            return [_look_up(nodes, op, each, before, fraction) for each in x]
        case g.Add():
            other = point.fraction(op.inputs[1])
            grid = max(before, other)
            weights = [1 << grid - before, op.sign << grid - other]
            pairs = zip(_operands(nodes, x), _operands(nodes, y), strict=True)
            products: _Products = [(pair, weights, 0) for pair in pairs]
        case g.Dense() | g.Scale():
            own = point.fractions["weights", value]
            grid, products = before + own, _products(op, _operands(nodes, x), own)
        case _:
            return x
    ends = zip(*(map(int, end.ravel()) for end in fit.steps[value]), strict=True)
    shift = max(0, grid - fraction)
    return [
        _Number(_dot(*each, grid, fraction), low, high, shift)
        for each, (low, high) in zip(products, ends, strict=True)
    ]


def _word(nodes: _NodeSorter, number: _Number, base: int) -> int:
    """Add the nodes that compute `number - base`, and return the index of that value."""
    total, wanted = number.total, ValueRange(number.low - base, number.high - base)
    source = nodes.add(total.model_copy(update={"bias": total.bias - (base << number.shift)}))
    return nodes.add(
        BitSlice(sources=(source,), position=number.shift, width=wanted.width, signed=wanted.signed)
    )


def _operands(nodes: _NodeSorter, numbers: Sequence[_Number]) -> list[Sum]:
    """Each number as at most one word, so that a multiplier need not repeat its sum."""
    return [
        Sum(sources=(_word(nodes, each, each.low),), weights=(1,), bias=each.low)
        if each.shift or len(each.total.sources) > 1
        else each.total
        for each in numbers
    ]


def _dot(
    operands: Sequence[Sum], weights: Sequence[int], bias: float, grid: int, fraction: int
) -> Sum:
    """Products in steps of 2^-grid, plus `bias`, ready to be cut to steps of 2^-fraction."""
    finer, shift = max(0, fraction - grid), max(0, grid - fraction)
    # The products are whole steps, so the bias can be truncated without changing the result. Adding
    # half a step of the result turns the later shift into rounding to nearest.
    total = (Fraction(bias) * Fraction(2) ** (grid + finer) + Fraction(1 << shift, 2)) // 1
    pairs = [(each, weight << finer) for each, weight in zip(operands, weights, strict=True)]
    return Sum(
        sources=tuple(source for each, _ in pairs for source in each.sources),
        weights=tuple(weight * own for each, weight in pairs for own in each.weights),
        bias=total + sum(weight * each.bias for each, weight in pairs),
    )


def _clip(nodes: _NodeSorter, op: g.Clip, number: _Number, fraction: int) -> _Number:
    def clipped(steps: int) -> int:
        if np.isfinite(op.low):
            steps = max(steps, int(in_steps(op.low, fraction)))
        return min(steps, int(in_steps(op.high, fraction))) if np.isfinite(op.high) else steps

    low, high = clipped(number.low), clipped(number.high)
    if low == high:
        return _Number.constant(low)
    if (low, high) == (number.low, number.high):
        return number
    word = (_word(nodes, number, low),)
    above = nodes.add(Threshold(sources=word, at_least=0))
    limit, never = Threshold(sources=word, at_least=high - low + 1), Lut(sources=(), table=0)
    over, bits = nodes.add(limit if number.high > high else never), []
    for place in range((high - low).bit_length()):
        bit = nodes.add(BitSlice(sources=word, position=place, width=1))
        # Zero unless `above`; then the limit's bit if `over`, and else the number's own.
        table = 0xE0 if high - low >> place & 1 else 0x20
        bits.append(nodes.add(Lut(sources=(bit, over, above), table=table)))
    places = tuple(1 << place for place in range(len(bits)))
    return _Number(Sum(sources=tuple(bits), weights=places, bias=low), low, high)


def _look_up(
    nodes: _NodeSorter, op: g.Nonlinearity, number: _Number, before: int, fraction: int
) -> _Number:
    table = table_of(op, number.low, number.high, before, fraction)
    address, words = (_word(nodes, number, number.low),), []
    for fields, entries in table.pieces:
        slices = (BitSlice(sources=address, position=f.start, width=len(f)) for f in fields)
        sources, widths = tuple(map(nodes.add, slices)), tuple(map(len, fields))
        words.append(nodes.add(WordTable(sources=sources, widths=widths, entries=entries.tolist())))
    total = Sum(sources=tuple(words), weights=(1,) * len(words))
    steps = table.at_each_address()[: number.high - number.low + 1]
    return _Number(total, int(steps.min()), int(steps.max()), table.shift)


def _products(op: g.Dense | g.Scale, x: list[Sum], fraction: int) -> _Products:
    weights = in_steps(op.weight, fraction).astype(np.int64)
    if isinstance(op, g.Scale):
        flat = (np.broadcast_to(each, op.shape).ravel().tolist() for each in (weights, op.bias))
        return [([each], [weight], bias) for each, weight, bias in zip(x, *flat, strict=True)]
    outputs, size = list(zip(weights.tolist(), op.bias.tolist(), strict=True)), weights.shape[1]
    return [(x[i : i + size], *output) for i in range(0, len(x), size) for output in outputs]
