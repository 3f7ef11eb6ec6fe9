"""Measures of how well predictions meet the targets."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutnet.data.samples import UNKNOWN_CLASS, Samples
from lutnet.data.targets import Classes, Target, Value
from lutnet.measures import MEASURE_NAMES, Measure, score_text
from lutnet.record import Record

Vector = NDArray[Any]
_PAIRS_KEPT = 500
_ROC_POINTS = 48
_MOST_CURVES = 10
_UNEVEN_RATIO = 10
_FEWEST_TO_LEARN = 5


class Quality(Record):
    """A measure is None where it does not apply to the task, or is not defined on the samples."""

    accuracy: float | None = None
    """The share of the test samples that get the right class, from 0 to 1."""
    balanced_accuracy: float | None = None
    """The mean of each class's accuracy."""
    auc: float | None = None
    """The area under the ROC curve, from the integer scores. With many classes it is the mean of
    each against the rest, ranked by the class's lead over its best rival."""
    efficiency: float | None = None
    """With two classes, the share of class 1 that is found: the true-positive rate."""
    false_positive_rate: float | None = None
    """With two classes, the share of class 0 that is taken for class 1."""
    r2: float | None = None
    """For a regression, the coefficient of determination."""
    rmse: float | None = None
    """For a regression, the root-mean-square error in the target's units."""
    mae: float | None = None
    """For a regression, the mean absolute error in the target's units."""


class Standing(Record):
    """A score beside that of the best constant answer on the same samples."""

    samples: int
    """The number of samples."""
    score: float
    """The model's score on them."""
    standard_error: float
    """The standard error of that score."""
    baseline: float
    """The score of the best constant answer on them."""

    @classmethod
    def of(
        cls,
        measure: Measure,
        targets: Vector,
        predictions: Vector,
        groups: Vector | None = None,
        weights: Vector | None = None,
    ) -> "Standing":
        """Errors within one of the `groups` are correlated, which widens the standard error."""
        shares = _shares(targets, weights)
        # `terms` holds each row's contribution to the score's sampling error.
        if measure == "r2":
            spreads = (targets - shares @ targets) ** 2 * (np.ptp(targets) > 0)
            score, baseline = r2(targets, predictions, weights), float(shares @ spreads == 0)
            terms = (targets - predictions) ** 2 - (1 - score) * spreads
            terms = shares * terms / (shares @ spreads or np.inf)
        else:
            labels, classes = np.unique(targets, return_inverse=True)
            right, sizes = targets == predictions, np.bincount(classes, shares)
            if measure == "accuracy":
                score = accuracy(targets, predictions, weights)
                baseline = accuracy(
                    targets, labels[(sizes * (labels != UNKNOWN_CLASS)).argmax()], weights
                )
                baseline *= labels.max() != UNKNOWN_CLASS
                terms = shares * (right - score)
            else:
                score = balanced_accuracy(targets, predictions, weights)
                baseline, sizes = 1 / np.count_nonzero(sizes), sizes.clip(1e-300)
                recalls = np.bincount(classes, shares * right) / sizes
                terms = baseline * shares * (right - recalls[classes]) / sizes[classes]
        variance = terms @ terms
        if groups is not None:
            sums = np.bincount(np.unique(groups, return_inverse=True)[1], weights=terms)
            variance = max(variance, sums @ sums * len(sums) / max(1, len(sums) - 1))
        error = np.sqrt(variance)
        return cls(samples=len(targets), score=score, standard_error=error, baseline=baseline)

    @property
    def beats_baseline(self) -> bool:
        """Whether the lead is more than twice the standard error, and so hardly luck."""
        return self.score - self.baseline > 2 * self.standard_error


class Assessment(Quality):
    """The measures on test samples, with the baseline and standard error to judge them by.

    The added fields are None if the model was not measured, or was measured by lutnet 0.2.0.
    """

    warning: str | None = None
    """Says so if the model is no better than the baseline, or was tested on no new row."""
    measure: Measure | None = None
    """What `baseline`, `standard_error` and `new_rows` are of."""
    baseline: float | None = None
    """The score of the best constant answer."""
    standard_error: float | None = None
    """The standard error of the model's score."""
    test_samples: int | None = None
    """The number of test samples."""
    test_rows_in_training: int | None = None
    """The test rows that have the same features as a training row, if that is known."""
    new_rows: Standing | None = None
    """The score on the other test rows, if there are both kinds."""


class RocCurve(Record):
    """What each threshold on the score of one class would give, against all other classes."""

    label: str
    """The class that counts as positive."""
    auc: float
    """The area under the curve."""
    points: tuple[tuple[int, float, float], ...]
    """Each is a threshold, and the false-positive rate and efficiency of the scores that reach it.
    With a score for each class, the threshold is on the lead over the best of the others."""

    @classmethod
    def all_of(
        cls, target: Classes, targets: Vector, scores: NDArray[Any], weights: Vector | None
    ) -> tuple["RocCurve", ...]:
        """The curve of each class, or of the few with the lowest AUC.

        A long curve is thinned, keeping more points at low false-positive rates.
        """
        curves = roc_curves(targets, scores, weights)
        if len(target.labels) == 2:
            curves.pop(0, None)
        found = []
        for index in sorted(sorted(curves, key=lambda each: _area(curves[each]))[:_MOST_CURVES]):
            curve = curves[index]
            if len(curve) > _ROC_POINTS:
                way = curve[:, 1] ** 0.25 + curve[:, 2]
                rows = np.searchsorted(way, np.linspace(0, way[-1], _ROC_POINTS))
                curve = curve[np.unique(rows)]
            label, area = target.labels[index], _area(curves[index])
            found.append(cls(label=label, auc=area, points=curve.round(7).tolist()))
        return tuple(found)


class Confusion(NamedTuple):
    target: int
    predicted: int
    samples: int


class Outcomes(Record):
    """The predictions against the true targets."""

    confusion: tuple[Confusion, ...] = ()
    """For classes: the cells of the confusion matrix that are not 0."""
    pairs: tuple[tuple[float, float], ...] = ()
    """For a value: the target and the prediction of some evenly spaced samples."""

    @classmethod
    def of(cls, target: Target, targets: Vector, outputs: Vector) -> "Outcomes":
        if isinstance(target, Value):
            pairs = np.stack([targets, values(target, outputs)], axis=1)
            return cls(pairs=pairs[:: -(-len(pairs) // _PAIRS_KEPT)].tolist())
        cells = Counter(zip(targets.tolist(), outputs.tolist(), strict=True))
        return cls(confusion=tuple(Confusion(*cell, cells[cell]) for cell in sorted(cells)))


def is_very_uneven(target: Target, targets: Vector) -> bool:
    """Whether the commonest class has at least ten times the samples of another.

    Plain accuracy then hardly rewards finding the rare one. A class of under five samples does not
    count, since it is too small to learn from, and is often a misspelt label.
    """
    if not isinstance(target, Classes):
        return False
    counts = np.unique(targets, return_counts=True)[1]
    return bool(((counts >= _FEWEST_TO_LEARN) & (counts * _UNEVEN_RATIO <= counts.max())).any())


def needs_balance(samples: Samples) -> bool:
    """Whether some output is very uneven, and the user has not weighed the rows."""
    labelled = (each for each in samples.outputs if each.targets is not None)
    return samples.weights is None and any(is_very_uneven(s.target, s.targets) for s in labelled)  # type: ignore[arg-type]


def measure_for(target: Target, *, balance: bool = False) -> Measure:
    """The measure by which models are compared."""
    if isinstance(target, Value):
        return "r2"
    return "balanced_accuracy" if balance else "accuracy"


def _shares(targets: Vector, weights: Vector | None) -> Vector:
    """Each row's share of all the weight."""
    weights = np.ones(len(targets)) if weights is None or not weights.any() else weights
    return weights / weights.sum()  # type: ignore[no-any-return]


def accuracy(targets: Vector, predictions: Vector, weights: Vector | None = None) -> float:
    return _mean(targets == predictions, weights)


def _mean(numbers: Vector, weights: Vector | None) -> float:
    return float(
        np.average(numbers, weights=weights if weights is not None and weights.any() else None)
    )


def balanced_accuracy(targets: Vector, predictions: Vector, weights: Vector | None = None) -> float:
    """The mean recall of the classes that occur in `targets`."""
    classes, right = np.unique(targets, return_inverse=True)[1], targets == predictions
    weights = np.ones(len(targets)) if weights is None or not weights.any() else weights
    sizes = np.bincount(classes, weights)
    return float(np.mean(np.bincount(classes, weights * right)[sizes > 0] / sizes[sizes > 0]))


def roc_curves(
    targets: Vector, scores: NDArray[Any], weights: Vector | None = None
) -> dict[int, NDArray[np.float64]]:
    """Each class's ROC curve, as rows of threshold, false-positive rate and efficiency.

    `scores` is [sample, score]. A single score is that of class 1. With a score for each class,
    each is tested against the rest, and samples are ranked by its margin over the best other class.
    A class without both positive and negative samples gets no curve.
    """
    scores, shares, curves = scores.astype(np.float64), _shares(targets, weights), {}
    leads = {1: scores[:, 0]}
    if scores.shape[1] > 1:
        second, best = np.sort(scores, axis=1)[:, -2:].T
        leads = {c: own - np.where(own == best, second, best) for c, own in enumerate(scores.T)}
    for index, lead in leads.items():
        levels, ranks = np.unique(-np.append(lead, lead.max() + 1), return_inverse=True)
        passed = [
            np.bincount(ranks[:-1], shares * side, len(levels)).cumsum()
            for side in (targets != index, targets == index)
        ]
        if passed[0][-1] and passed[1][-1]:
            curves[index] = np.column_stack([0 - levels, *(each / each[-1] for each in passed)])
    return curves


def auc(targets: Vector, scores: NDArray[Any], weights: Vector | None = None) -> float | None:
    """The mean area under the `roc_curves`: the chance that a positive outranks a negative."""
    areas = [_area(curve) for curve in roc_curves(targets, scores, weights).values()]
    return float(np.mean(areas)) if areas else None


def passed_by(scores: Vector, weights: Vector | None, share: float) -> float:
    """The least of `scores` that at most `share` of them exceed."""
    shares = _shares(scores, weights)
    return float(
        np.quantile(scores, max(0, 1 - share - 1e-12), weights=shares, method="inverted_cdf")
    )


def _area(curve: NDArray[np.float64]) -> float:
    return float(np.trapezoid(curve[:, 2], curve[:, 1]))


def r2(targets: Vector, predictions: Vector, weights: Vector | None = None) -> float:
    """The share of variance explained. Constant targets give 1 if met exactly, and else 0."""
    error = _mean((targets - predictions) ** 2, weights)
    variance = _mean((targets - _mean(targets, weights)) ** 2, weights)
    return float(1 - error / variance) if variance > 0 else float(error == 0)


def values(target: Value, outputs: Vector) -> Vector:
    """The numbers that a regression design's output words stand for."""
    return target.offset + target.step * outputs.astype(np.float64)


def measure(
    target: Target,
    targets: Vector,
    outputs: Vector,
    scores: NDArray[Any] | None = None,
    weights: Vector | None = None,
) -> Quality:
    """Every measure that suits the task, from a design's output words."""
    if isinstance(target, Classes):
        rates = {}
        for key, label in ("false_positive_rate", 0), ("efficiency", 1):
            if len(target.labels) == 2 and (rows := targets == label).any():
                rates[key] = _mean(outputs[rows] == 1, None if weights is None else weights[rows])
        return Quality(
            accuracy=accuracy(targets, outputs, weights),
            balanced_accuracy=balanced_accuracy(targets, outputs, weights),
            auc=None if scores is None else auc(targets, scores, weights),
            **rates,
        )
    predictions = values(target, outputs)
    return Quality(
        r2=r2(targets, predictions, weights),
        rmse=_mean((targets - predictions) ** 2, weights) ** 0.5,
        mae=_mean(np.abs(targets - predictions), weights),
    )


def assess(
    target: Target,
    targets: Vector,
    outputs: Vector,
    scores: NDArray[Any] | None = None,
    *,
    balance: bool = False,
    in_training: NDArray[np.bool_] | None = None,
    groups: Vector | None = None,
    weights: Vector | None = None,
) -> Assessment:
    """The measures, beside the baseline. `in_training` marks the rows that training also had."""
    chosen = measure_for(target, balance=balance)
    predictions = values(target, outputs) if isinstance(target, Value) else outputs
    overall, new_rows, warning = (
        Standing.of(chosen, targets, predictions, groups, weights),
        None,
        None,
    )
    repeats = None if in_training is None else int(in_training.sum())
    if repeats == len(targets):
        warning = "Every test row repeats a training row, so the score says nothing of new inputs."
    elif in_training is not None and repeats:
        new = ~in_training
        of_new = (None if each is None else each[new] for each in (groups, weights))
        new_rows = Standing.of(chosen, targets[new], predictions[new], *of_new)
    for standing, where in (new_rows, " on rows that training did not have"), (overall, ""):
        if standing and not standing.beats_baseline:
            warning = (
                f"The model is no better than the baseline, a constant answer{where}: it scores "
                f"{score_text(chosen, standing.score, standing.standard_error)}, and the baseline "
                f"{score_text(chosen, standing.baseline)} ({MEASURE_NAMES[chosen].lower()})."
            )
    return Assessment(
        **dict(measure(target, targets, outputs, scores, weights)),
        warning=warning,
        measure=chosen,
        baseline=overall.baseline,
        standard_error=overall.standard_error,
        test_samples=len(targets),
        test_rows_in_training=repeats,
        new_rows=new_rows,
    )
