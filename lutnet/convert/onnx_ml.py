"""The operations of the domain ai.onnx.ml, in which skl2onnx writes scikit-learn's models."""

from typing import Any

import numpy as np

from lutnet.convert.builder import Builder, GraphValue, Unsupported


class Winner(GraphValue):
    """The label of the greatest of these scores."""


def translate(build: Builder, kind: str, given: dict[str, Any], x: Any, *others: Any) -> list[Any]:
    """The results of one node, whose attributes are `given`."""
    match kind:
        case "ZipMap":
            return [x]
        case "Scaler":
            scale = np.array(given.get("scale", 1.0))
            return [build.scale(x, scale, -scale * given.get("offset", 0.0))]
        case "ArrayFeatureExtractor" if isinstance(x, GraphValue):
            return [build.rearrange(x, lambda each: each[..., np.ravel(others[0])])]
        case "LinearRegressor":
            return [_transformed(build, build.dense(x, *_coefficients(x, given)), given)]
        case "LinearClassifier":
            weight, bias = _coefficients(x, given)
            scores = decisive = _transformed(build, build.dense(x, weight, bias), given)
            is_logistic = given.get("post_transform") == b"LOGISTIC"
            if len(weight) == 2 and not (weight.sum(axis=0).any() or bias.sum()):
                # Two classes are written as a score and its negative.
                weight, bias = weight[1:], bias[1:]
                decisive = build.dense(x, weight, bias)
                decisive = build.activation(decisive, "sigmoid") if is_logistic else decisive
            elif is_logistic:
                decisive = build.dense(x, weight, bias)
            return [Winner(decisive.number, decisive.shape), scores]
    raise Unsupported("it is not a linear model. As a --teacher, any ONNX model will do")


def _coefficients(x: GraphValue, given: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    weight = np.reshape(given["coefficients"], (-1, x.shape[-1]))
    return weight, np.broadcast_to(given.get("intercepts", 0.0), len(weight))


def _transformed(build: Builder, x: GraphValue, given: dict[str, Any]) -> GraphValue:
    match given.get("post_transform", b"NONE"):
        case b"NONE":
            return x
        case b"LOGISTIC":
            return build.activation(x, "sigmoid")
        case b"SOFTMAX":
            return build.softmax(x, -1)
    raise Unsupported(f"its post_transform is {given['post_transform'].decode()}")
