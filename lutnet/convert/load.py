"""The entry point for importing floating-point models."""

import sys
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from lutnet.errors import LutnetError
from lutnet.extras import require
from lutnet.numerics.graph import Graph

_ADVICE = {
    (".pt", ".pth", ".pkl", ".ckpt", ".pt2"): (
        "Loading a torch file can run code. Export it with torch.onnx.export, "
        "or pass the module itself to the Python function."
    ),
    (".h5", ".keras", ".pb", ".tflite"): "Convert it with tf2onnx, or Keras's model.export.",
    (
        ".json",
    ): "This command takes a floating-point model, and a lutnet model is integers already.",
}


def load_graph(model: Any, input_shape: Sequence[int] | None = None) -> Graph:
    """Import a `torch.nn.Module`, an ONNX file or an `onnx.ModelProto`. A Graph is passed on.

    `input_shape` leaves out the batch axis. It is needed only where the model does not tell it.
    """
    if isinstance(model, Graph):
        return model
    if "torch" in sys.modules and isinstance(model, sys.modules["torch"].nn.Module):
        from lutnet.convert.from_torch import from_torch

        return from_torch(model, input_shape)
    if isinstance(model, str | PathLike):
        model = read_model(Path(model).expanduser())
    if "onnx" in sys.modules and isinstance(model, sys.modules["onnx"].ModelProto):
        from lutnet.convert.from_onnx import from_onnx

        return from_onnx(model, input_shape)
    raise LutnetError(f"A model is a torch.nn.Module or an ONNX file, not {type(model).__name__}.")


def read_model(path: Path) -> Any:
    """The `onnx.ModelProto` in a file."""
    if not path.is_file():
        raise LutnetError(f"There is no file {path}. The model must be an ONNX file.")
    for suffixes, advice in _ADVICE.items():
        if path.suffix.lower() in suffixes:
            raise LutnetError(f"{path} is not an ONNX file. {advice}")
    require("onnx", "Reading an ONNX file")
    from lutnet.convert.from_onnx import read_onnx

    return read_onnx(path)
