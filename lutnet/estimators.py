"""scikit-learn estimators, which train a LUT network and predict what its hardware would."""

from inspect import Parameter, Signature
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from lutnet.data import metrics
from lutnet.data.samples import Samples
from lutnet.data.sources import default_names, plain_text
from lutnet.data.targets import Classes
from lutnet.data.words import quantise
from lutnet.flow import fit as training
from lutnet.flow.folder import OUT, Place
from lutnet.flow.hardware import generate
from lutnet.flow.importance import importance
from lutnet.flow.predict import answers, read_samples
from lutnet.flow.recipe import Recipe
from lutnet.flow.resolve import resolve
from lutnet.hardware import HardwareOptions
from lutnet.hdl.ports import PortMap
from lutnet.options import as_list

_NOT_OPTIONS = {
    *("data", "test", "label", "task", "classes", "weight", "keep", "seed", "simulator", "formal"),
    *("images", "signal", "window", "hop", "sample_rate"),
}
_KEYS = [key for key in Recipe.model_fields if key not in _NOT_OPTIONS]
_OPTIONS = [*_KEYS, "random_state"]
_MODELS = ("teacher", "start")
_MOST_REPEATS = 10


class _LutEstimator(BaseEstimator):
    options = Recipe, _KEYS
    """The options that `help` describes."""

    def __init__(self, **options: Any) -> None:
        _SIGNATURE.bind(self, **options)
        for key in _OPTIONS:
            setattr(self, key, options.get(key))

    def __sklearn_clone__(self) -> Self:
        """A teacher stays trained, although it may be an estimator itself."""
        options = self.get_params(deep=False)
        copies = {key: clone(options[key], safe=False) for key in options.keys() - _MODELS}
        return type(self)(**options | copies)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Train. With a `teacher` or a `start`, `y` may be left out."""
        options = self.get_params(deep=False)
        x = self._checked(X, reset=True)
        if y is None and all(options[key] is None for key in _MODELS):
            raise ValueError("This estimator requires y to be passed, but the target y is None.")
        if y is not None:
            y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_consistent_length(x, y, sample_weight)
        rows, options["weight"] = _rows_of(x, y, sample_weight)
        if is_soft := hasattr(options["teacher"], "__array__"):
            options["teacher"] = np.asarray(options["teacher"])[rows]
        x, y = x.take(rows, axis=0), None if y is None else y[rows]
        options |= self._task(y, has_start=options["start"] is not None)
        seed = options.pop("random_state")
        is_number = seed is None or isinstance(seed, int | np.integer)
        options["seed"] = seed if is_number else check_random_state(seed).randint(1 << 31)
        if hasattr(x, "columns"):
            unused = [*as_list(options["ignore"]), options["group"]]
            options["keep"] = [name for name in x if name not in unused]
            names = (name for name in ("label", "target", "prediction") if name not in x)
            options["label"] = None if y is None else next(names)
        # The caller does the testing, so one row stands in for the test part and none is held out.
        data, test = (x, x[:1]) if y is None else ((x, y), (x[:1], y[:1]))
        options["test"] = None if y is None and is_soft else test
        self.recipe_, dataset = resolve(data, options)
        with TemporaryDirectory() as folder:
            trained = training.learn(dataset.train, self.recipe_.settings, Path(folder))
            trained, _ = training.fit(trained, dataset.train, self.recipe_, Path(folder))
        self.network_ = trained.network
        found = importance(self.network_, quantise(self.network_.inputs, dataset.train))
        columns = getattr(self, "feature_names_in_", default_names(self.n_features_in_))
        shares = np.array([found.get(plain_text(name).strip(), 0.0) for name in columns])
        self.feature_importances_ = shares / (shares.sum() or 1)
        self._finish(dataset.train, y)
        return self

    def write_verilog(self, out: Place = OUT, **options: Any) -> PortMap:
        """Write the design to the folder `out`. The options are those of `lutnet.generate`."""
        check_is_fitted(self)
        keys = {*HardwareOptions.model_fields, "shell", "bus_width", "baud"}
        recipe = self.recipe_.for_trained_model(options)
        return generate(
            self.network_, out, **recipe.model_dump(include=keys, exclude_defaults=True)
        )

    def _task(self, y: Any, *, has_start: bool) -> dict[str, Any]:
        raise NotImplementedError

    def _finish(self, samples: Samples, y: Any) -> None:
        """Note what else predictions need."""

    def _checked(self, X: Any, *, reset: bool) -> Any:
        """A DataFrame with named columns stays one, since it may hold categories."""
        names = getattr(X, "columns", [0])
        if hasattr(X, "assign") and all(isinstance(name, str) for name in names):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        checks = {"ensure_all_finite": "allow-nan", "ensure_min_samples": 2 if reset else 1}
        return validate_data(self, X, reset=reset, dtype=[np.float64, np.float32], **checks)

    def _answers(self, X: Any) -> tuple[NDArray[Any], NDArray[Any] | None]:
        check_is_fitted(self, "network_")
        x = self._checked(X, reset=False)
        if hasattr(self, "feature_names_in_") and not hasattr(x, "columns"):
            import pandas as pd

            x = pd.DataFrame(x, columns=self.feature_names_in_)
        return answers(
            self.network_, quantise(self.network_.inputs, read_samples(self.network_, x))
        )


_SIGNATURE = _LutEstimator.__init__.__signature__ = Signature(  # type: ignore[attr-defined]
    [
        Parameter("self", Parameter.POSITIONAL_OR_KEYWORD),
        *(Parameter(key, Parameter.KEYWORD_ONLY, default=None) for key in _OPTIONS),
    ]
)


def _rows_of(x: Any, y: Any, weights: Any) -> tuple[NDArray[np.intp], NDArray[Any] | None]:
    """The rows to train on and their weights, so that a weight of 2 is just a row given twice.

    For the same reason the rows of an array are sorted.
    """
    rows = np.arange(len(x))
    if isinstance(x, np.ndarray) and y is not None:
        rows = np.lexsort([*x.T, np.unique(y, return_inverse=True)[1]])
    if weights is None:
        return rows, None
    weights = check_array(weights, ensure_2d=False, dtype=float, ensure_non_negative=True)
    if weights.ndim != 1 or not weights.any():
        raise ValueError("sample_weight must be one number for each sample, and not all zero.")
    if (weights % 1).any() or weights.mean() > _MOST_REPEATS:
        rows = rows[weights[rows] > 0]
        return rows, weights[rows]
    return rows.repeat(weights[rows].astype(int)), None


class LutClassifier(ClassifierMixin, _LutEstimator):
    """A scikit-learn classifier whose predictions are those of a circuit of look-up tables.

    Its parameters are the options of `lutnet.train`, such as `luts`, `effort`, `target` and
    `teacher`. None stands for the default. After `fit`, `network_` is the model that every
    function of lutnet takes, and `write_verilog` writes it. `feature_importances_` says how far
    the results move when each feature is shuffled, as shares that sum to 1.

    Args:
        random_state: The seed of every random choice. By default 0.
    """

    def predict(self, X: Any) -> NDArray[Any]:
        """The class that the hardware gives for each sample."""
        outputs, _ = self._answers(X)
        return np.asarray(self.classes_[outputs])

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Probabilities from the hardware's scores, on a scale fitted to the training rows."""
        leads = self._leads(*self._answers(X))
        return np.asarray(special.softmax(self.scale_ * leads, axis=1))

    def _leads(self, outputs: NDArray[Any], scores: NDArray[Any] | None) -> NDArray[np.float64]:
        """A score for each class, of which the hardware's choice is the first greatest."""
        if scores is None or scores.shape[1] > 1:
            return np.eye(len(self.classes_))[outputs] if scores is None else scores.astype(float)
        lead = np.where(outputs, 1, -1) * np.maximum(np.abs(scores[:, 0] - self.threshold_), 0.5)
        return np.column_stack([0 * lead, lead])

    def _task(self, y: Any, *, has_start: bool) -> dict[str, Any]:
        if y is None:
            return {"task": "classification"}
        check_classification_targets(y)
        if len(classes := np.unique(y)) < 2:
            raise ValueError("y has only one class, so there is nothing to learn.")
        labels = None if has_start else list(map(str, classes.tolist()))
        return {"task": "classification", "classes": labels}

    def _finish(self, samples: Samples, y: Any) -> None:
        target = self.network_.target
        assert isinstance(target, Classes)
        self.classes_ = np.array(target.typed_labels)
        if y is not None and np.array_equal(self.classes_, np.unique(y)):
            self.classes_ = np.unique(y)
        outputs, scores = answers(self.network_, quantise(self.network_.inputs, samples))
        if scores is not None and scores.shape[1] == 1:
            self.threshold_ = scores[outputs == 1].min(initial=scores.max() + 1) - 0.5
        leads = self._leads(outputs, scores)
        truth = (
            np.eye(len(self.classes_))[samples.targets] if samples.soft is None else samples.soft
        )

        def loss(scale: float) -> float:
            # A little doubt keeps the scale finite where every row is right.
            logs = special.log_softmax(scale * leads, axis=1)
            return float(-(logs * truth).sum() - logs.mean())

        self.scale_ = optimize.minimize_scalar(loss, bounds=(1e-3, 20)).x


class LutRegressor(RegressorMixin, _LutEstimator):
    """A scikit-learn regressor whose predictions are those of a circuit of look-up tables.

    Its parameters and attributes are as in `LutClassifier`.

    Args:
        random_state: The seed of every random choice. By default 0.
    """

    def predict(self, X: Any) -> NDArray[np.float64]:
        """The number that the hardware's output word stands for, for each sample."""
        outputs, _ = self._answers(X)
        return metrics.values(self.network_.target, outputs)  # type: ignore[arg-type]

    def _task(self, y: Any, *, has_start: bool) -> dict[str, Any]:
        return {"task": "regression"}
