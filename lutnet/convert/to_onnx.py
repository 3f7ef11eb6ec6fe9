"""Writes a linear model as an ONNX file, which `from_onnx` reads back."""

import json
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from lutnet.extras import require


def linear_file(
    weight: ArrayLike,
    bias: ArrayLike,
    *,
    labels: Sequence[str] = (),
    low: ArrayLike | None = None,
    high: ArrayLike | None = None,
) -> bytes:
    """x @ weight.T + bias as ONNX, with its class labels and the box that its inputs lie in."""
    require("onnx", "Saving a model")
    from onnx import TensorProto, helper, numpy_helper

    weights, biases = np.array(weight, float, ndmin=2), np.array(bias, float, ndmin=1)
    graph = helper.make_graph(
        [helper.make_node("Gemm", ["x", "weight", "bias"], ["y"], "linear", transB=1)],
        "linear",
        [helper.make_tensor_value_info("x", TensorProto.DOUBLE, ["batch", weights.shape[1]])],
        [helper.make_tensor_value_info("y", TensorProto.DOUBLE, ["batch", weights.shape[0]])],
        [numpy_helper.from_array(weights, "weight"), numpy_helper.from_array(biases, "bias")],
    )
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])
    notes = {"labels": list(labels), "low": np.array(low).tolist(), "high": np.array(high).tolist()}
    helper.set_model_props(model, {"lutnet": json.dumps(notes)})
    return model.SerializeToString()
