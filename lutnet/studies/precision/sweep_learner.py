"""The precision sweep of a linear learner: from a data set to its result and files."""

import logging
from itertools import count, product
from typing import Annotated, Any

import numpy as np
from pydantic import Field, field_validator

from lutnet.convert.to_onnx import linear_file
from lutnet.data.load import load
from lutnet.data.samples import Dataset, Samples
from lutnet.data.split import some_rows
from lutnet.data.targets import Classes
from lutnet.errors import LutnetError
from lutnet.flow.columns import Names
from lutnet.flow.folder import as_json
from lutnet.progress import progress
from lutnet.record import Record
from lutnet.studies.plots import as_csv
from lutnet.studies.precision import cross_validation, sweep_plots
from lutnet.studies.precision.cross_validation import FOLDS, Hyperparameters, Precision
from lutnet.studies.precision.learners import DOUBLE, MOST_NARROW_BITS, Learner, Task
from lutnet.studies.precision.options import SweepOptions

log = logging.getLogger(__name__)

LINEAR = "linear.onnx"
FILES = ("sweep.json", "sweep.csv", "sweep.png", LINEAR)
MOST_WORK = 50_000_000
"""The most samples times features times outputs. The time is in proportion to that product."""
MOST_WEIGHTS = 20_000_000
"""Features x outputs x pairs of reading and training precision. Each takes about 100 bytes."""


class LearnerOptions(SweepOptions):
    learner: Learner = "averaged-perceptron"
    """The linear learner to train."""
    categories: Names = ()
    """Columns that a learner reads as categories, although they hold numbers."""
    mantissas: tuple[int, ...] = cross_validation.MANTISSAS
    """The mantissa bits that a learner is tried with."""
    exponent: Annotated[int, Field(ge=2, le=11)] = 10
    """A learner's exponent bits."""

    @field_validator("mantissas")
    @classmethod
    def _in_order_and_with_double(cls, mantissas: tuple[int, ...]) -> tuple[int, ...]:
        for bits in mantissas:
            if bits != DOUBLE and not 1 <= bits <= MOST_NARROW_BITS:
                raise ValueError(
                    f"A mantissa has from 1 to {MOST_NARROW_BITS} bits, or {DOUBLE}, not {bits}"
                )
        return tuple(sorted({*mantissas, DOUBLE}))


class Measured(Precision):
    accuracy: float


class LearnerSweep(Record):
    """sweep.json."""

    learner: Learner
    samples: int
    features: list[str]
    """The inputs of the saved model. A category is one input for each value, 1 or 0."""
    labels: list[str]
    folds: int = FOLDS
    exponent: int
    mantissas: list[int]
    seed: int
    settings: list[Hyperparameters]
    """For each fold, then for the saved model."""
    accuracy: float
    """The accuracy with 52 bits for every stage."""
    tolerance: float
    least_alone: Precision
    """For each stage, while the other two have 52 bits."""
    least: Measured
    """The fewest bits that suffice for all three stages at once."""
    model: str | None
    """The file of the model that was trained on all samples, in the output folder."""
    results: list[Measured]


def measure(data: Any, options: LearnerOptions) -> tuple[LearnerSweep, dict[str, bytes]]:
    with progress("Reading"):
        dataset = load(data, task=options.task, categories=options.categories, **options.columns)
    target = dataset.train.target
    if not isinstance(target, Classes):
        raise LutnetError(
            f"{target.name!r} holds numbers, and these learners need classes. "
            "Name the column to predict with --label, or insist with --task classification."
        )
    classes = np.concatenate([dataset.train.targets, dataset.test.targets])  # type: ignore[arg-type]
    rows = np.flatnonzero(classes >= 0)
    rows = rows[some_rows(len(rows), options.samples, options.seed)]
    present, classes = np.unique(classes[rows], return_inverse=True)
    if len(rows) < 2 * FOLDS or len(present) < 2:
        raise LutnetError(
            f"{FOLDS} folds need {2 * FOLDS} samples and 2 classes, "
            f"not {len(rows)} and {len(present)}."
        )
    _check_size(dataset.train, len(rows), len(present) if len(present) > 2 else 1, options)
    names, raw = _numbers(dataset, rows)
    low, high = raw.min(axis=0), raw.max(axis=0)
    middle, radius = low / 2 + high / 2, np.where(high > low, high / 2 - low / 2, np.inf)
    x = np.column_stack([np.clip((raw - middle) / radius, -1, 1), np.ones(len(raw))])

    task, learner = Task(x, classes, options.seed, options.exponent), options.learner
    folds = cross_validation.deal(classes, options.seed)
    mantissas, done = options.mantissas, count(1)
    with progress("Sweeping", 2 * cross_validation.EPOCHS[-1]) as update:
        settings = cross_validation.tune(task, learner, folds, lambda: update(next(done)))
        weight, bias = cross_validation.train_on_all(task, learner, settings[-1])
        if not np.isfinite(np.append(weight, bias)).all():
            raise LutnetError(
                f"With {options.exponent} exponent bits, the {learner} overflows on "
                f"{len(rows):,} samples at any precision. Raise --exponent."
            )
        accuracy = cross_validation.sweep(
            task, learner, folds, settings, mantissas, lambda: update(next(done))
        )
    alone, together = cross_validation.least_sufficient(accuracy, mantissas, options.tolerance)

    # The scale of the scores depends only on the learning rate. Normalise the weights to about 1,
    # which suits every format.
    scale = 2.0 ** -np.frexp(abs(weight).max())[1]
    weight, bias = weight * scale / radius, bias * scale
    labels = [target.labels[index] for index in present]
    try:
        saved = {
            LINEAR: linear_file(weight, bias - weight @ middle, labels=labels, low=low, high=high)
        }
    except LutnetError as error:
        log.warning("%s", error)
        saved = {}
    results = {
        bits: Measured(read=bits[0], train=bits[1], test=bits[2], accuracy=score)
        for bits, score in zip(product(mantissas, repeat=3), accuracy.flat, strict=True)
    }
    result = LearnerSweep(
        **options.model_dump(include={"learner", "exponent", "mantissas", "seed", "tolerance"}),
        samples=len(rows),
        features=names,
        labels=labels,
        settings=settings,
        accuracy=accuracy[-1, -1, -1],
        least_alone=alone,
        least=results[together.read, together.train, together.test],
        model=LINEAR if saved else None,
        results=list(results.values()),
    )
    return result, saved


def _check_size(train: Samples, samples: int, outputs: int, options: LearnerOptions) -> None:
    width = len(train.names) + sum(len(texts) - 1 for texts in train.categories.values())
    size, pairs = f"{width:,} features x {outputs} outputs", len(options.mantissas) ** 2
    # Tuning keeps about as many models as 100 pairs do.
    if width * outputs > (most := MOST_WEIGHTS // max(pairs, 100)):
        raise LutnetError(f"{size} is more than the {most:,} weights that this sweep takes.")
    if samples * width * outputs > MOST_WORK:
        raise LutnetError(
            f"{samples:,} samples x {size} is more than the {MOST_WORK:,} that a sweep takes. "
            f"Use fewer, as with --samples {MOST_WORK // (width * outputs)}."
        )


def _numbers(dataset: Dataset, rows: np.ndarray) -> tuple[list[str], np.ndarray]:
    """Both parts as one matrix: a column for each category, and the mean for a missing number."""
    train, test = dataset.train, dataset.test
    names, columns = [], []
    for index, name in enumerate(train.names):
        for text in train.categories.get(index, ()):
            hits = []
            for part in train, test:
                texts = part.categories[index]
                hits.append(part.values[:, index] == (texts.index(text) if text in texts else -1))
            names.append(f"{name}={text}")
            columns.append(np.concatenate(hits)[rows])
        if index not in train.categories:
            column = np.concatenate([train.values[:, index], test.values[:, index]])[rows] * 1.0
            known = ~np.isnan(column)
            names.append(name)
            columns.append(np.where(known, column, column[known].mean() if known.any() else 0))
    return names, np.column_stack(columns).astype(np.float64)


def files(result: LearnerSweep) -> dict[str, bytes]:
    accuracy = np.reshape([row.accuracy for row in result.results], 3 * [len(result.mantissas)])
    return {
        "sweep.json": as_json(result),
        "sweep.csv": as_csv(result.results),
        "sweep.png": sweep_plots.by_stage(accuracy, result.mantissas, result.learner),
    }
