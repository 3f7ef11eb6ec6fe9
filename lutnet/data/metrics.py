"""Measures of how well predictions meet the targets."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutnet.data.samples import UNKNOWN_CLASS
from lutnet.data.targets import Classes, Target, Value
from lutnet.measures import MEASURE_NAMES, Measure, score_text
from lutnet.record import Record

Vector = NDArray[Any]
_PAIRS_KEPT = 500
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
    r2: float | None = None
    """For a regression, the coefficient of determination."""
    rmse: float | None = None
    """For a regression, the root-mean-square error in the target's units."""
    mae: float | None = None
    """For a regression, the mean absolute error in the target's units."""


class Standing(Record):
    """A score beside that of the best constant answer on the same samples."""

    samples: int
    score: float
    standard_error: float
    baseline: float

    @classmethod
    def of(
        cls, measure: Measure, targets: Vector, predictions: Vector, groups: Vector | None = None
    ) -> "Standing":
        """The rows of one of the `groups` err together, which widens the standard error."""
        # Each row's term is how far it moves the score.
        if measure == "r2":
            score, baseline = r2(targets, predictions), float(np.var(targets) == 0)
            terms = (targets - predictions) ** 2 - (1 - score) * (targets - targets.mean()) ** 2
            terms = terms / (len(targets) * np.var(targets) or np.inf)
        else:
            labels, classes, counts = np.unique(targets, return_inverse=True, return_counts=True)
            right = targets == predictions
            if measure == "accuracy":
                score = right.mean()
                baseline = counts[labels != UNKNOWN_CLASS].max(initial=0) / len(targets)
                terms = (right - score) / len(targets)
            else:
                recalls = np.bincount(classes, weights=right) / counts
                score, baseline = recalls.mean(), 1 / len(labels)
                terms = (right - recalls[classes]) / (counts[classes] * len(labels))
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
    """The measures on test samples, with what tells whether they mean anything.

    The rest is None where the model was not measured, or was measured by lutnet 0.2.0.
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


class Confusion(NamedTuple):
    target: int
    predicted: int
    samples: int


class Outcomes(Record):
    """What was predicted for what."""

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


def measure_for(target: Target, *, balance: bool = False) -> Measure:
    """The one by which models are compared."""
    if isinstance(target, Value):
        return "r2"
    return "balanced_accuracy" if balance else "accuracy"


def accuracy(targets: Vector, predictions: Vector) -> float:
    return float(np.mean(targets == predictions))


def balanced_accuracy(targets: Vector, predictions: Vector) -> float:
    """The mean recall of the classes that occur in `targets`."""
    _, classes, counts = np.unique(targets, return_inverse=True, return_counts=True)
    return float(np.mean(np.bincount(classes, weights=targets == predictions) / counts))


def auc(targets: Vector, scores: NDArray[Any]) -> float | None:
    """The area under the ROC curve, from `scores` as [sample, score].

    A single score stands for class 1. With one a class, this is the mean over the classes that
    occur of one against the rest, ranked by the class's lead over its best rival.
    """
    scores = scores.astype(np.float64)
    if scores.shape[1] == 1:
        return _binary_auc(targets == 1, scores[:, 0])
    second, best = np.sort(scores, axis=1)[:, -2:].T
    areas = (
        _binary_auc(targets == index, score - np.where(score == best, second, best))
        for index, score in enumerate(scores.T)
    )
    defined = [area for area in areas if area is not None]
    return float(np.mean(defined)) if defined else None


def _binary_auc(positive: Vector, score: Vector) -> float | None:
    """The chance that a positive outranks a negative, with a tie counting half."""
    if positive.all() or not positive.any():
        return None
    negatives = np.sort(score[~positive])
    beaten = np.searchsorted(negatives, score[positive], side="left")
    beaten_or_tied = np.searchsorted(negatives, score[positive], side="right")
    return float(np.mean(beaten + beaten_or_tied) / (2 * len(negatives)))


def r2(targets: Vector, predictions: Vector) -> float:
    """The share of variance explained. Constant targets give 1 if met exactly, and else 0."""
    error, variance = np.mean((targets - predictions) ** 2), np.var(targets)
    return float(1 - error / variance) if variance > 0 else float(error == 0)


def values(target: Value, outputs: Vector) -> Vector:
    """The numbers that a regression design's output words stand for."""
    return target.offset + target.step * outputs.astype(np.float64)


def measure(
    target: Target, targets: Vector, outputs: Vector, scores: NDArray[Any] | None = None
) -> Quality:
    """Every measure that suits the task, from a design's output words."""
    if isinstance(target, Classes):
        return Quality(
            accuracy=accuracy(targets, outputs),
            balanced_accuracy=balanced_accuracy(targets, outputs),
            auc=None if scores is None else auc(targets, scores),
        )
    predictions = values(target, outputs)
    return Quality(
        r2=r2(targets, predictions),
        rmse=float(np.sqrt(np.mean((targets - predictions) ** 2))),
        mae=float(np.mean(np.abs(targets - predictions))),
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
) -> Assessment:
    """The measures, beside the baseline. `in_training` marks the rows that training also had."""
    chosen = measure_for(target, balance=balance)
    predictions = values(target, outputs) if isinstance(target, Value) else outputs
    overall, new_rows, warning = Standing.of(chosen, targets, predictions, groups), None, None
    repeats = None if in_training is None else int(in_training.sum())
    if repeats == len(targets):
        warning = "Every test row repeats a training row, so the score says nothing of new inputs."
    elif in_training is not None and repeats:
        new = ~in_training
        new_groups = None if groups is None else groups[new]
        new_rows = Standing.of(chosen, targets[new], predictions[new], new_groups)
    for standing, where in (new_rows, " on rows that training did not have"), (overall, ""):
        if standing and not standing.beats_baseline:
            warning = (
                f"The model is no better than the baseline, a constant answer{where}: it scores "
                f"{score_text(chosen, standing.score, standing.standard_error)}, and the baseline "
                f"{score_text(chosen, standing.baseline)} ({MEASURE_NAMES[chosen].lower()})."
            )
    return Assessment(
        **dict(measure(target, targets, outputs, scores)),
        warning=warning,
        measure=chosen,
        baseline=overall.baseline,
        standard_error=overall.standard_error,
        test_samples=len(targets),
        test_rows_in_training=repeats,
        new_rows=new_rows,
    )
