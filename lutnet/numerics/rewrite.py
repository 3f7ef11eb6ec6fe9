"""Rewrites that keep a Graph's function, but for the float64 rounding of merged coefficients."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from lutnet.numerics import graph as g

Merge = Callable[[g.Op, g.Op], g.Op | None]


def pruned(graph: g.Graph, output: int) -> g.Graph:
    """Just the operations that give value `output`."""
    live = {0, output}
    for number in range(output, 0, -1):
        if number in live:
            live.update(graph.ops[number - 1].inputs)
    new = {old: place for place, old in enumerate(sorted(live))}
    kept = [graph.ops[old - 1] for old in new if old]
    return replace(
        graph, ops=tuple(replace(op, inputs=tuple(new[old] for old in op.inputs)) for op in kept)
    )


def tidied(graph: g.Graph) -> g.Graph:
    """Join what exporters split: a product and its bias, or the steps of a batch norm."""
    return _merged(graph, _join)


def folded(graph: g.Graph) -> g.Graph:
    """Fold each Scale into a neighbouring layer, so that it costs no multipliers."""
    return _merged(graph, _fold)


def normalised(graph: g.Graph, low: np.ndarray, high: np.ndarray) -> g.Graph:
    """The same function, with its inputs rescaled so that -1 to 1 covers `low` to `high`.

    If the graph begins by reshaping its input, the result takes that shape instead.
    """
    rest = graph.ops[1:]
    if rest and isinstance(graph.ops[0], g.Reshape) and all(0 not in op.inputs for op in rest):
        # Otherwise the scale could not be folded into a dense layer.
        shape = graph.ops[0].shape
        graph = replace(graph, input_shape=shape, ops=_moved(rest, -1))
        low, high = low.reshape(shape), high.reshape(shape)
    scale = g.Scale(
        name="input scale",
        inputs=(0,),
        shape=graph.input_shape,
        weight=(high - low) / 2,
        bias=(high + low) / 2,
    )
    if graph.ops and (scale.weight == 1).all() and not scale.bias.any():
        return graph
    return replace(graph, ops=(scale, *_moved(graph.ops, 1)))


def logits(graph: g.Graph) -> int:
    """The value that decides the class: the output, or what a final softmax or sigmoid reads."""
    number = len(graph.ops)
    while number > 1 and isinstance(graph.ops[number - 1], g.Reshape):
        number = graph.ops[number - 1].inputs[0]
    last = graph.ops[max(number, 1) - 1]
    whole = isinstance(last, g.Softmax) and last.shape[last.axis] == math.prod(last.shape)
    sigmoid = isinstance(last, g.Nonlinearity) and last.curve == "sigmoid"
    return last.inputs[0] if whole or (sigmoid and math.prod(last.shape) == 1) else len(graph.ops)


def with_probabilities(graph: g.Graph) -> g.Graph:
    """Add a final softmax, or for one output a sigmoid, unless the graph has one."""
    end, size = len(graph.ops), math.prod(graph.shapes[-1])
    if logits(graph) != end and not any(getattr(op, "log", 0) for op in graph.ops[logits(graph) :]):
        return graph
    flat = g.Reshape(name="logits", inputs=(end,), shape=(size,))
    place: dict[str, Any] = {"name": "probabilities", "inputs": (end + 1,), "shape": (size,)}
    last = g.Softmax(**place) if size > 1 else g.Nonlinearity(curve="sigmoid", **place)
    return replace(graph, ops=(*graph.ops, flat, last))


def _moved(ops: Sequence[g.Op], by: int) -> tuple[g.Op, ...]:
    return tuple(replace(op, inputs=tuple(value + by for value in op.inputs)) for op in ops)


def _merged(graph: g.Graph, merge: Merge) -> g.Graph:
    """Let `merge` replace an operation and the one before it, if nothing else reads that."""
    ops = list(graph.ops)
    readers = Counter(value for op in ops for value in op.inputs)
    for index in range(len(ops)):
        while (source := ops[index].inputs[0]) and readers[source] == 1:
            first = ops[source - 1]
            if (both := merge(first, ops[index])) is None:
                break
            ops[index] = replace(both, inputs=first.inputs, shape=ops[index].shape)
    return pruned(replace(graph, ops=tuple(ops)), len(ops))


def _join(first: g.Op, second: g.Op) -> g.Op | None:
    if isinstance(first, g.Reshape) and isinstance(second, g.Reshape):
        return second
    if isinstance(second, g.Scale) and (isinstance(first, g.Scale) or (second.weight == 1).all()):
        return _scaled(first, second)
    return None


def _fold(first: g.Op, second: g.Op) -> g.Op | None:
    if isinstance(second, g.Scale):
        return _scaled(first, second)
    if not isinstance(first, g.Scale):
        return None
    weight, bias = (np.broadcast_to(each, first.shape) for each in (first.weight, first.bias))
    if isinstance(second, g.Dense) and len(first.shape) == 1:
        return replace(
            second, weight=second.weight * weight, bias=second.weight @ bias + second.bias
        )
    return None


def _scaled(first: g.Op, scale: g.Scale) -> g.Op | None:
    """`first` and then `scale` as one, if the scale varies only from output to output."""
    if isinstance(first, g.Scale):
        weight, bias = scale.weight, scale.bias
        return replace(first, weight=first.weight * weight, bias=first.bias * weight + bias)
    if not isinstance(first, g.Dense | g.Conv):
        return None
    both = np.stack([np.broadcast_to(each, first.shape) for each in (scale.weight, scale.bias)])
    both = np.moveaxis(both, -1 if isinstance(first, g.Dense) else 1, 1)
    both = both.reshape(2, len(first.bias), -1)
    if (both != both[..., :1]).any():
        return None
    weight, bias = both[..., 0]
    return replace(first, weight=(first.weight.T * weight).T, bias=first.bias * weight + bias)
