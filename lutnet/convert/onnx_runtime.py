"""Running an ONNX model: by onnxruntime, or if it has QONNX's operations, by that package."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import onnx
from onnx import helper

from lutnet.convert.onnx_labels import class_labels
from lutnet.convert.predictor import Predictor
from lutnet.errors import LutnetError
from lutnet.extras import require

_QONNX_DOMAINS = ("qonnx.", "finn.", "onnx.brevitas")
_QONNX_BATCH = 2048  # Large, since qonnx sets up every node again for each batch.

_Run = Callable[[dict[str, Any]], list[Any]]


def onnx_predictor(model: onnx.ModelProto) -> Predictor:
    """A model with several inputs takes one column in each, by name, as skl2onnx writes it."""
    is_qonnx = any(node.domain.startswith(_QONNX_DOMAINS) for node in model.graph.node)
    require("qonnx" if is_qonnx else "onnxruntime", "This teacher")
    try:
        model, run = _by_qonnx(model) if is_qonnx else (model, _by_onnxruntime(model))
    except Exception as error:  # Neither package has a base class for its errors.
        raise LutnetError(f"The teacher cannot be run: {error}") from None
    graph = model.graph
    weights = {each.name for each in graph.initializer}
    ports = [each for each in graph.input if each.name not in weights]
    batch, *shape = [dim.dim_value for dim in ports[0].type.tensor_type.shape.dim] or [0]
    is_label = [_is_whole_or_text(each) for each in graph.output]
    labels = is_label.index(True) if any(is_label) else None
    scores = is_label.index(False) if not all(is_label) else 0
    classes = class_labels(model)

    def output(number: int, x: Any) -> Any:
        if len(ports) > 1:
            feeds = {port.name: _fed(port, x[port.name]) for port in ports}
        else:
            feeds = {ports[0].name: _fed(ports[0], x)}
        # A model with a fixed batch size gets its last batch filled up with repeats.
        size = batch or len(x)
        batches = np.resize(np.arange(len(x)), (-(-len(x) // size), size))
        parts = [run({n: fed[rows] for n, fed in feeds.items()})[number] for rows in batches]
        if isinstance(parts[0], list):  # ZipMap gives a dictionary for each row.
            parts = [[[row[label] for label in classes] for row in part] for part in parts]
        return np.concatenate([np.reshape(part, (size, -1)) for part in parts])[: len(x)]

    kinds = {node.op_type for node in graph.node}
    task: Any = None
    if classes or graph.node[-1].op_type == "Sigmoid":
        task = "classification"
    elif any(kind.endswith("Regressor") for kind in kinds):
        task = "regression"
    return Predictor(
        answers=partial(output, scores),
        decisions=None if labels in (None, scores) else partial(output, labels or 0),
        takes="frame" if len(ports) > 1 else "array",
        names=tuple(port.name for port in ports) if len(ports) > 1 else None,
        shape=tuple(shape) if len(ports) == 1 and shape and all(shape) else None,
        classes=classes or None,
        task=task,
    )


def _type_of(port: onnx.ValueInfoProto) -> np.dtype[Any]:
    return helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type)


def _is_whole_or_text(port: onnx.ValueInfoProto) -> bool:
    return port.type.HasField("tensor_type") and _type_of(port).kind != "f"


def _fed(port: onnx.ValueInfoProto, x: Any) -> np.ndarray:
    if _type_of(port).kind == "O":
        x = x.astype(object).fillna("").map(str)
    x = np.asarray(x).astype(_type_of(port))
    return x[:, None] if x.ndim < len(port.type.tensor_type.shape.dim) else x


def _by_onnxruntime(model: onnx.ModelProto) -> _Run:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # Do not log errors: they are raised anyway.
    providers = ["CPUExecutionProvider"]
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers)
    return partial(session.run, None)


def _by_qonnx(model: onnx.ModelProto) -> tuple[onnx.ModelProto, _Run]:
    from qonnx.core.modelwrapper import ModelWrapper
    from qonnx.core.onnx_exec import execute_onnx
    from qonnx.util.cleanup import cleanup_model

    wrapper = ModelWrapper(model, make_deepcopy=True)
    wrapper = cleanup_model(wrapper, override_inpsize=_QONNX_BATCH)
    return wrapper.model, lambda feeds: list(execute_onnx(wrapper, feeds).values())
