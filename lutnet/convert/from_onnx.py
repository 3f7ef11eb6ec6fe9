"""Reads an ONNX model, as torch, skl2onnx and tf2onnx (and so Keras) write them."""

import json
import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
from onnx import helper, numpy_helper

from lutnet.convert import onnx_ml
from lutnet.convert.builder import Builder, GraphValue, Unsupported, refusal, same_padding, window
from lutnet.convert.onnx_labels import class_labels
from lutnet.convert.onnx_ml import Winner
from lutnet.errors import LutnetError
from lutnet.numerics.graph import Graph, SlidingWindow

log = logging.getLogger(__name__)

_LAYOUT = {
    "Reshape",
    "Flatten",
    "Squeeze",
    "Unsqueeze",
    "Transpose",
    "Pad",
    "Slice",
    "Gather",
    "Split",
}
_OF_LABELS = {
    "Identity",
    "Cast",
    "Reshape",
    "Flatten",
    "Squeeze",
    "Unsqueeze",
    "Gather",
    "ArrayFeatureExtractor",
}
_ON_ANY_AXES = {
    "Identity",
    "Cast",
    "MatMul",
    "Add",
    "Sub",
    "Mul",
    "Div",
    "Neg",
    "Clip",
    "Relu",
    "LeakyRelu",
    "Elu",
    "Sigmoid",
    "Tanh",
}
_REDUCTIONS: dict[str, Any] = {"ReduceMax": "max", "ReduceMean": "average", "ReduceSum": "sum"}
_FLOATS = (onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE)
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RuntimeError)


def read_onnx(path: Path) -> onnx.ModelProto:
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
    except (DecodeError, ValueError) as error:
        raise LutnetError(f"{path} is not an ONNX model, or is damaged: {error}") from None
    if not model.graph.node:
        raise LutnetError(f"{path} is not an ONNX model: it holds no operations.")
    try:
        onnx.load_external_data_for_model(model, str(path.absolute().parent))
    except (onnx.checker.ValidationError, ValueError) as error:
        raise LutnetError(
            f"{path} keeps its weights in another file, which is missing or incomplete: {error}"
        ) from None
    return model


def from_onnx(model: onnx.ModelProto, input_shape: Sequence[int] | None) -> Graph:
    graph = model.graph
    if any(each.data_location == each.EXTERNAL for each in graph.initializer):
        raise LutnetError("The model was loaded without its external data. Give its file instead.")
    try:
        known: dict[str, Any] = {t.name: numpy_helper.to_array(t) for t in graph.initializer}
    except _MALFORMED as error:
        raise LutnetError(f"The model's weights are damaged: {error}") from None
    inputs = [each for each in graph.input if each.name not in known]
    if len(inputs) != 1 or not graph.output:
        raise LutnetError(
            "A model must have one input and an output, "
            f"but this has {len(inputs)} and {len(graph.output)}."
        )
    builder = _builder(inputs[0], input_shape)
    known |= {inputs[0].name: builder.input, "": None}
    versions = [each.version for each in model.opset_import if each.domain in ("", "ai.onnx")]
    reader = _Reader(builder, max(versions, default=onnx.defs.onnx_opset_version()))
    # If the model outputs a label, its other outputs are only the scores behind it.
    outputs = [each.name for each in graph.output]
    outputs = [name for name in outputs if _is_label(graph, name)][:1] or outputs
    for node in _needed(graph, outputs):
        builder.name = node.name or "".join(node.output[:1])
        try:
            if missing := [name for name in node.input if name not in known]:
                raise Unsupported(f"it reads {missing[0]!r}, which no supported operation gives")
            with np.errstate(all="ignore"):
                results = reader.read(node, [known[name] for name in node.input])
        except (Unsupported, *_MALFORMED) as reason:
            raise refusal(node.op_type, f"node {builder.name!r}", reason) from None
        known |= {name: result for name, result in zip(node.output, results, strict=False) if name}
    values: list[Any] = [known.get(name) for name in outputs]
    if not all(isinstance(each, GraphValue) and not isinstance(each, _Stacked) for each in values):
        raise LutnetError("The model must give one output for each sample of its input.")
    if reader.roundings:
        log.warning(
            "%d QuantizeLinear nodes keep their range, but not their rounding, since lutnet "
            "chooses the words. Errors are given against the model without that rounding.",
            reader.roundings,
        )
    labels = class_labels(model)
    if not labels and isinstance(values[0], Winner):
        labels = tuple(range(max(2, math.prod(values[0].shape))))
    return _with_notes(builder.finish(*values), model, labels)


def _is_label(graph: onnx.GraphProto, name: str) -> bool:
    return any(
        node.op_type in ("ArgMax", "LinearClassifier")
        or (node.op_type in _OF_LABELS and any(_is_label(graph, each) for each in node.input))
        for node in graph.node
        if name in node.output[:1] and name not in node.input
    )


def _needed(graph: onnx.GraphProto, outputs: list[str]) -> list[onnx.NodeProto]:
    names, nodes = set(outputs), []
    for node in reversed(graph.node):
        if names & set(node.output):
            names.update(filter(None, node.input))
            nodes.append(node)
    return nodes[::-1]


def _with_notes(graph: Graph, model: onnx.ModelProto, labels: Sequence[Any]) -> Graph:
    """Add `labels` to the graph, or the labels and the box that `linear_file` stored."""
    try:
        notes = json.loads({p.key: p.value for p in model.metadata_props}.get("lutnet", "{}"))
        box: Any = None
        if notes.get("low") is not None:
            ends = np.array([notes["low"], notes["high"]], float)
            box = tuple(ends.reshape(2, *graph.input_shape))
        return replace(graph, labels=tuple(map(str, notes.get("labels", labels))), box=box)
    except _MALFORMED:
        raise LutnetError("The model's metadata entry 'lutnet' is damaged.") from None


def _builder(port: onnx.ValueInfoProto, input_shape: Sequence[int] | None) -> Builder:
    sizes = [dim.dim_value for dim in port.type.tensor_type.shape.dim]
    batch, *shape = [1, *sizes] if len(sizes) < 2 else sizes
    if input_shape is None:
        if min(shape, default=0) < 1:
            raise LutnetError(f"The model leaves its input's shape open: {shape}. Give the shape.")
    elif shape and (
        len(shape) != len(input_shape)
        or any(0 < own != given for own, given in zip(shape, input_shape, strict=True))
    ):
        raise LutnetError(f"The model's input has the shape {shape}, not {list(input_shape)}.")
    # A batch of two reveals operations that mix samples. Keep a fixed batch size, since reshapes
    # may depend on it.
    return Builder(input_shape or shape, batch if batch > 0 else 2)


class _Stacked(GraphValue):
    """A value whose first axis is merged into the batch axis, as in Keras's Dense on a sequence."""


class _Unbatched(GraphValue):
    """A batch of one whose axis was squeezed out."""


class _Reader:
    def __init__(self, builder: Builder, opset: int) -> None:
        self.builder = builder
        self.opset = opset
        self.roundings = 0
        self._sigmoids: dict[int, GraphValue] = {}
        """For each pair of 1 - p and p, that p."""

    def read(self, node: onnx.NodeProto, inputs: list[Any]) -> list[Any]:
        """The node's results, each a GraphValue or a constant array."""
        if node.domain not in ("", "ai.onnx", "ai.onnx.ml"):
            raise Unsupported(f"it belongs to {node.domain}")
        if any(each.type in (each.GRAPH, each.GRAPHS) for each in node.attribute):
            raise Unsupported
        if node.op_type.startswith(("Random", "Bernoulli", "Multinomial")):
            raise Unsupported
        if not any(isinstance(each, GraphValue) for each in inputs):
            return self._run(node, inputs)
        x, *others = inputs
        if node.op_type in ("Shape", "Size"):
            return self._run(node, [np.broadcast_to(0.0, self._whole_shape(x))])
        given = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        if winners := [each for each in inputs if isinstance(each, Winner)]:
            if node.op_type not in _OF_LABELS:
                raise Unsupported("it computes with a label")
            return winners
        if node.op_type in _LAYOUT:
            if any(isinstance(each, GraphValue) for each in others):
                raise Unsupported("only its first operand may depend on the input")
            return [self._rearrange(node, x, others, part) for part in range(len(node.output))]
        stacked = any(isinstance(each, _Stacked) for each in inputs)
        if stacked and node.op_type not in ("MatMul", "Gemm"):
            raise Unsupported("its input has lost the batch axis")
        unbatched = any(isinstance(each, _Unbatched) for each in inputs)
        if unbatched and node.op_type not in _ON_ANY_AXES:
            if node.op_type not in ("Softmax", "LogSoftmax", "ArgMax") or len(x.shape) != 1:
                raise Unsupported("its input has lost the batch axis")
            given["axis"] = -1
        if node.domain == "ai.onnx.ml":
            return onnx_ml.translate(self.builder, node.op_type, given, *inputs)
        result = self._translate(node.op_type, given, *inputs)
        if (stacked or unbatched) and not isinstance(result, Winner):
            result = (_Stacked if stacked else _Unbatched)(result.number, result.shape)
        return [result]

    def _whole_shape(self, x: GraphValue) -> tuple[int, ...]:
        if isinstance(x, _Stacked):
            return (self.builder.batch * x.shape[0], *x.shape[1:])
        return x.shape if isinstance(x, _Unbatched) else (self.builder.batch, *x.shape)

    def _rearrange(
        self, node: onnx.NodeProto, x: GraphValue, others: list[Any], part: int
    ) -> GraphValue:
        def move(numbers: np.ndarray) -> np.ndarray:
            return self._run(node, [numbers.reshape(whole), *others])[part]

        whole, batch = self._whole_shape(x), self.builder.batch
        x = GraphValue(x.number, x.shape)
        if node.op_type == "Reshape":
            rows, *rest = move(np.empty(whole, bool)).shape or [1]
            if len(rest) == 1 and rows > batch and not rows % batch:
                result = self.builder.reshape(x, (rows // batch, *rest))
                return _Stacked(result.number, result.shape)
        drops_batch = node.op_type in ("Squeeze", "Reshape", "Gather") or len(whole) == len(x.shape)
        if batch == 1 and drops_batch and move(np.zeros(whole)).shape[:1] != (1,):
            result = self.builder.rearrange(x, lambda numbers: move(numbers)[None])
            return _Unbatched(result.number, result.shape)
        return self.builder.rearrange(x, move)

    def _run(self, node: onnx.NodeProto, inputs: list[Any]) -> list[Any]:
        """Evaluate a node on constants. Exporters may compute shapes with any operation."""
        from onnx.reference import ReferenceEvaluator

        feeds = {name: each for name, each in zip(node.input, inputs, strict=True) if name}
        ports = (map(helper.make_empty_tensor_value_info, each) for each in (feeds, node.output))
        graph = helper.make_graph([node], "one", *map(list, ports))  # type: ignore[arg-type]
        # The reference evaluator has these operations only from opset 19, which is backward
        # compatible.
        opset = max(self.opset, 19) if node.op_type.endswith("uantizeLinear") else self.opset
        return list(ReferenceEvaluator(graph, opsets={node.domain: opset}).run(None, feeds))

    def _translate(self, kind: str, given: dict[str, Any], x: Any, *others: Any) -> GraphValue:
        build = self.builder
        second, third, *_ = (*others, None, None)
        if given.get("broadcast") and "axis" in given:
            raise Unsupported("it broadcasts as before opset 7")
        match kind:
            case "Identity":
                return x
            case "Dropout" if not third:
                return x
            case "Cast" if given["to"] in _FLOATS:
                return x
            case "MatMul" | "Gemm" if isinstance(second, GraphValue) or given.get("transA"):
                raise Unsupported("it must be the input times constant weights")
            case "MatMul" if second.ndim == 1:
                return build.reshape(build.dense(x, second[None]), x.shape[:-1])
            case "MatMul" | "Gemm":
                weight = np.array(second if given.get("transB") else second.T, float)
                product = build.dense(x, given.get("alpha", 1.0) * weight)
                if third is None:
                    return product
                return build.add(product, self._times(third, given.get("beta", 1.0)))
            case "Conv" if not isinstance(second, GraphValue):
                shape = self._window(x, second.shape[2:], given)
                return build.conv(x, second, third, shape, given.get("group", 1))
            case "BatchNormalization" if not given.get("training_mode"):
                gain, shift, mean, variance = others
                return build.batch_norm(x, gain, shift, mean, variance, given.get("epsilon", 1e-5))
            case "MaxPool" | "AveragePool":
                return build.pool(
                    "max" if kind == "MaxPool" else "average",
                    x,
                    self._window(x, given["kernel_shape"], given),
                    ceil=bool(given.get("ceil_mode")),
                    count_padding=bool(given.get("count_include_pad")),
                )
            case "GlobalMaxPool" | "GlobalAveragePool":
                axes = range(2, len(x.shape) + 1)
                return build.reduce("max" if "Max" in kind else "average", x, axes, keep=True)
            case "ReduceMax" | "ReduceMean" | "ReduceSum":
                axes = given.get("axes", []) if second is None else second.tolist()
                keep = bool(given.get("keepdims", 1))
                if not axes and given.get("noop_with_empty_axes"):
                    return x
                return build.reduce(_REDUCTIONS[kind], x, axes, keep)
            case "Concat":
                whole = build.concatenate([x, *others], given["axis"])
                is_pair = [type(each) for each in (x, *others)] == [GraphValue] * 2
                if is_pair and build.is_complement(x, second):
                    self._sigmoids[whole.number] = second
                return whole
            case "ArgMax":
                axis = given.get("axis", 0) % (len(x.shape) + 1)
                if not axis or not 1 < x.shape[axis - 1] == math.prod(x.shape):
                    raise Unsupported("it must choose among all the scores of one sample")
                scores = self._sigmoids.get(x.number, x)
                return Winner(scores.number, scores.shape)
            case "QuantizeLinear" | "DequantizeLinear":
                return self._quantiser(kind, given, x, second, third)
            case "Add" | "Sum":
                return reduce(build.add, others, x)
            case "Sub":
                return build.add(x, second, -1)
            case "Mul":
                return build.multiply(x, second)
            case "Div":
                return build.divide(x, second)
            case "Neg":
                return build.scale(x, -1)
            case "Relu":
                return build.clip(x, 0)
            case "Clip":
                return build.clip(x, given.get("min", second), given.get("max", third))
            case "Max" | "Min" if len(others) == 1:
                x, limit = (x, second) if isinstance(x, GraphValue) else (second, x)
                return build.clip(x, low=limit) if kind == "Max" else build.clip(x, high=limit)
            case "LeakyRelu" | "PRelu":
                return build.leaky_relu(x, given.get("alpha", 0.01) if second is None else second)
            case "Elu":
                return build.activation(x, "elu", given.get("alpha", 1.0))
            case "Sigmoid":
                return build.activation(x, "sigmoid")
            case "Tanh":
                return build.activation(x, "tanh")
            case "Softmax" | "LogSoftmax" if self.opset >= 13:
                return build.softmax(x, given.get("axis", -1), log="Log" in kind)
            case "Softmax" | "LogSoftmax":
                # Before opset 13 it runs over every axis from `axis` on.
                kept = given.get("axis", 1) % (len(x.shape) + 1) - 1
                if kept < 0:
                    raise Unsupported("it works across the batch")
                flat = build.reshape(x, (*x.shape[:kept], math.prod(x.shape[kept:])))
                return build.reshape(build.softmax(flat, -1, log="Log" in kind), x.shape)
            case "Dropout" | "BatchNormalization":
                raise Unsupported("it is in training mode")
        raise Unsupported

    def _quantiser(
        self, kind: str, given: dict[str, Any], x: GraphValue, scale: Any, zero: Any
    ) -> GraphValue:
        """The codes are kept as real numbers within the range of their type."""
        if given.get("block_size"):
            raise Unsupported("it has a scale for each block")
        if zero is None:
            code = given.get("output_dtype") or onnx.TensorProto.UINT8
            zero = np.zeros((), helper.tensor_dtype_to_np_dtype(code))
        later_axes = len(x.shape) - given.get("axis", 1) % (len(x.shape) + 1)
        along_axis = partial(np.reshape, shape=(-1, *[1] * later_axes))
        step, offset = (along_axis(np.array(each, float)) for each in (scale, zero))
        if kind == "DequantizeLinear":
            return self.builder.scale(x, step, -offset * step)
        self.roundings += 1
        limits = np.iinfo(zero.dtype)
        return self.builder.clip(self.builder.scale(x, 1 / step, offset), limits.min, limits.max)

    def _times(self, term: Any, factor: float) -> Any:
        if isinstance(term, GraphValue):
            return self.builder.scale(term, factor)
        return factor * np.array(term, float)

    def _window(self, x: GraphValue, kernel: Sequence[int], given: dict[str, Any]) -> SlidingWindow:
        stride, dilation = given.get("strides", 1), given.get("dilations", 1)
        automatic = given.get("auto_pad", b"NOTSET")
        if automatic in (b"SAME_UPPER", b"SAME_LOWER"):
            plain = window(kernel, stride, None, dilation)
            padding = same_padding(plain, x.shape[1:], extra_first=automatic == b"SAME_LOWER")
        else:
            pads = given.get("pads", [])
            padding = list(zip(pads[: len(kernel)], pads[len(kernel) :], strict=True))
        return window(kernel, stride, padding, dilation)
