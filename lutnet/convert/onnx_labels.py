"""The labels that an ONNX classifier carries."""

from typing import Any

import onnx
from onnx import helper, numpy_helper


def class_labels(model: onnx.ModelProto) -> tuple[Any, ...]:
    """In the order of its scores; none if it does not name them."""
    constants = {each.name: each for each in model.graph.initializer}
    winners = {node.output[0] for node in model.graph.node if node.op_type == "ArgMax"}
    found: Any = ()
    for node in model.graph.node:
        for each in node.attribute:
            if each.name.startswith("classlabels_"):
                found = helper.get_attribute_value(each) or found
        is_look_up = node.op_type in ("ArrayFeatureExtractor", "Gather")
        if is_look_up and node.input[0] in constants and node.input[1] in winners:
            found = numpy_helper.to_array(constants[node.input[0]]).ravel().tolist()
    return tuple(each.decode() if isinstance(each, bytes) else each for each in found)
