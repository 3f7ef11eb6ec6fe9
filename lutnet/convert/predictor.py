"""Any model that a user has, as functions of raw rows."""

import json
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np

from lutnet.convert.load import read_model
from lutnet.data.labels import Task
from lutnet.errors import LutnetError
from lutnet.extras import require_package


@dataclass(frozen=True, kw_only=True)
class Predictor:
    """A uniform interface to a user's model. A field is None if the model does not provide it."""

    answers: Callable[[Any], Any]
    """For each row: probabilities, logits, a number or a label."""
    decisions: Callable[[Any], Any] | None = None
    """The labels, if it gives those too."""
    takes: Literal["array", "frame", "natural"] = "natural"
    """The method of `UserForm` that makes its input."""
    names: tuple[str, ...] | None = None
    """The columns that it reads, if it finds them by name."""
    shape: tuple[int, ...] | None = None
    """The shape of one sample."""
    classes: Sequence[Any] | None = None
    """The label of each column of its answers."""
    task: Task | None = None


def open_predictor(model: Any) -> Predictor:
    """The Predictor for an ONNX or XGBoost model or file, torch module, estimator or function."""
    if isinstance(model, str | PathLike):
        path = Path(model).expanduser()
        if not path.is_file():
            raise LutnetError(f"There is no file {path}.")
        if path.suffix.lower() in (".csv", ".txt", ".npz", ".joblib", ".pkl", ".pickle"):
            raise LutnetError(
                f"{path} cannot be a teacher. Give an ONNX file, one from XGBoost's `save_model`, "
                "or soft labels as a .npy file. In Python, give the model itself."
            )
        model = _read_booster(path) if is_booster_file(path) else read_model(path)
    if _is_a(model, "onnx", "ModelProto"):
        from lutnet.convert.onnx_runtime import onnx_predictor

        return onnx_predictor(model)
    if _is_a(model, "torch.nn", "Module"):
        return _of_module(model)
    if _is_a(model, "xgboost", "Booster"):
        return _of_booster(model)
    if isinstance(model, type):
        raise LutnetError(f"The teacher must be a trained {model.__name__}, not the class.")
    if hasattr(model, "predict"):
        answers = getattr(model, "predict_proba", None)
        return _of_estimator(model, answers or model.predict, answers and model.predict)
    if not callable(model):
        raise LutnetError(
            "A teacher is an estimator, a torch module, a function, an ONNX file or an array of "
            f"soft labels, not {type(model).__name__}."
        )
    if hasattr(owner := getattr(model, "__self__", None), "n_features_in_"):
        return _of_estimator(owner, model, None)
    return Predictor(answers=model)


def is_booster_file(path: Path) -> bool:
    """Whether XGBoost's `save_model` wrote it, as JSON or in binary."""
    with suppress(OSError), path.open("rb") as file:
        return path.suffix in (".json", ".ubj") and b"learner" in file.read(64)
    return False


def _read_booster(path: Path) -> Any:
    require_package("xgboost", "xgboost", "Reading an XGBoost model")
    import xgboost

    try:
        return xgboost.Booster(model_file=path)
    except xgboost.core.XGBoostError:
        raise LutnetError(f"XGBoost {xgboost.__version__} cannot read {path}.") from None


def _is_a(model: Any, module: str, name: str) -> bool:
    return module in sys.modules and isinstance(model, getattr(sys.modules[module], name))


def _of_estimator(estimator: Any, answers: Any, decisions: Any) -> Predictor:
    names, count, classes = (
        getattr(estimator, name, None)
        for name in ("feature_names_in_", "n_features_in_", "classes_")
    )
    task: Any = None if classes is None else "classification"
    if hasattr(estimator, "__sklearn_tags__") and sys.modules["sklearn.base"].is_regressor(
        estimator
    ):
        task = "regression"
    return Predictor(
        answers=answers,
        decisions=decisions,
        takes="frame" if names is not None else "array" if count else "natural",
        names=None if names is None else tuple(map(str, names)),
        shape=(count,) if count else None,
        classes=classes,
        task=task,
    )


def _of_booster(booster: Any) -> Predictor:
    names = booster.feature_names
    objective = json.loads(booster.save_config())["learner"]["objective"]["name"]
    # After early stopping, the estimator that was saved leaves out the trees past the best.
    rounds = int(booster.attr("best_iteration") or -1) + 1

    def answers(x: Any) -> Any:
        found = booster.inplace_predict(x, iteration_range=(0, rounds))
        return found.astype(int) if objective in ("multi:softmax", "binary:hinge") else found

    return Predictor(
        answers=answers,
        takes="frame" if names else "array",
        names=tuple(names) if names else None,
        shape=(booster.num_features(),),
        task="classification" if objective.startswith(("binary", "multi")) else "regression",
    )


def _of_module(module: Any) -> Predictor:
    import torch

    from lutnet.convert.from_torch import dense_input, evaluating

    like = next((p for p in module.parameters() if p.is_floating_point()), torch.zeros(()))

    def answers(x: Any) -> Any:
        with torch.no_grad(), evaluating(module):
            result = module(torch.from_numpy(x.astype(np.float64)).to(like))
        # Brevitas wraps a result with its scale.
        result = result if isinstance(result, torch.Tensor) else result[0]
        return (result.double() if result.is_floating_point() else result).numpy(force=True)

    is_chance = isinstance([*module.modules()][-1], torch.nn.Sigmoid)
    task: Any = "classification" if is_chance and isinstance(module, torch.nn.Sequential) else None
    # Only in a plain chain of modules is the first one known to read the whole input.
    first = module[0] if isinstance(module, torch.nn.Sequential) else module
    shape = dense_input(first) if isinstance(first, torch.nn.Linear) else None
    return Predictor(answers=answers, takes="array", shape=shape, task=task)
