"""Learning from a user's teacher model: reading its answers, and measuring agreement with it."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutnet.convert.predictor import Predictor, is_booster_file, open_predictor
from lutnet.data import metrics
from lutnet.data.guidance import Values, decided
from lutnet.data.labels import Task, choose_target, identity, listed_classes
from lutnet.data.layout import Layout
from lutnet.data.samples import Dataset, Samples
from lutnet.data.sources import listed, plain_text, reading
from lutnet.data.split import split
from lutnet.data.tables import exported_name
from lutnet.data.targets import Classes, Target, Value
from lutnet.data.user_form import UserForm
from lutnet.data.words import features_of, quantise
from lutnet.errors import LutnetError
from lutnet.flow.predict import open_model, predict
from lutnet.flow.result import ModelResult, TeacherScore
from lutnet.netlist.evaluate import evaluate
from lutnet.netlist.network import Network
from lutnet.train.settings import Settings

log = logging.getLogger(__name__)

Answers = NDArray[Any]
"""[row, column], as the teacher gives them."""
_VALUES_AT_ONCE = 1 << 19
_MOSTLY = 0.99


def open_teacher(teacher: Any) -> Predictor | Answers:
    """The model, or the soft labels."""
    path = Path(teacher).expanduser() if isinstance(teacher, str | PathLike) else None
    if isinstance(teacher, Network | ModelResult) or (
        path and (path.is_dir() or (path.suffix == ".json" and not is_booster_file(path)))
    ):
        return predictor_of(open_model(teacher))  # type: ignore[arg-type]
    if path and path.suffix == ".npy":
        try:
            with reading(path):
                teacher = np.load(path)
        except ValueError:
            raise LutnetError(f"{path} is damaged, or holds pickled objects.") from None
    if hasattr(teacher, "__array__") or isinstance(teacher, list):
        return _checked(teacher, len(teacher))
    return open_predictor(teacher)


def predictor_of(network: Network) -> Predictor:
    if network.other_outputs:
        raise LutnetError("A teacher has one output, and this model has several.")
    is_classifier = isinstance(network.target, Classes)
    return Predictor(
        answers=partial(predict, network),
        names=tuple(word.name for word in features_of(network.inputs)),
        shape=network.layout.shape if network.layout else None,
        classes=network.target.typed_labels if isinstance(network.target, Classes) else None,
        task="classification" if is_classifier else "regression",
    )


def taught(
    dataset: Dataset,
    teacher: Predictor | Answers,
    frame: Any,
    task: Task | None,
    classes: Sequence[str],
    columns: Sequence[Any] | None = None,
) -> Dataset:
    """The samples with the teacher's answers, which also stand in for labels that are absent.

    `frame` is the DataFrame that the samples were read from, if any. `columns` are the column names
    of a table of soft labels. If they match the data's classes, they give the order of the classes.
    """
    train, test = dataset.train, dataset.test
    truth = next((part.target for part in (train, test) if part.targets is not None), None)
    if isinstance(teacher, Predictor):
        form, own, task = UserForm(train, frame), teacher.classes, task or teacher.task
        answers = _ask(teacher, form, train.values)
        if teacher.decisions and answers.shape[1] > 1:
            # A support vector machine or a tuned threshold does not decide by the top score.
            deciding = replace(teacher, answers=teacher.decisions)
            labels = _ask(deciding, form, train.values)
            tops = np.array(range(answers.shape[1]) if own is None else own).take
            fits = own is None or answers.shape[1] == len(own)
            if not fits or np.mean(tops(answers.argmax(1)) == labels[:, 0]) < _MOSTLY:
                teacher, answers = deciding, labels
        ask = partial(_ask, teacher, form)
        test_answers: Any = _ask(teacher, UserForm(test, frame), test.values)
    else:
        assert train.soft is not None
        ask, own, answers, test_answers = None, None, train.soft, test.soft
        known = set(map(_key, classes or getattr(truth, "labels", ())))
        if columns is not None and set(map(_key, columns)) == known:
            own = list(columns)
    meaning = _Meaning.of(answers, own, truth, task, classes, train.target.name)

    def with_answers(part: Samples, answers: Answers | None) -> Samples:
        if answers is None and part.targets is None:
            raise LutnetError("The test samples need labels, since no soft labels cover them.")
        soft, targets = None if answers is None else meaning(answers), part.targets
        guidance = replace(
            part.guidance,
            teacher=ask and partial(_answer, meaning, ask),
            true_labels=targets is not None,
        )
        part = replace(part, target=meaning.target, soft=soft, guidance=guidance)
        return replace(part, targets=decided(part)) if targets is None else part

    train = with_answers(train, answers)
    assert train.targets is not None
    measure = metrics.measure_for(train.target, balance=True)
    if not metrics.Standing.of(measure, train.targets, decided(train)).beats_baseline:
        log.warning(
            "The teacher is no better than a constant answer on these rows. It gets the values as "
            "they are in the data, so any scaling must be a part of it."
        )
    if train.framing:  # Training on signals uses only hard labels.
        train = replace(train, targets=decided(train), soft=None, guidance=dataset.train.guidance)
    return Dataset(train, with_answers(test, test_answers))


def teacher_score(network: Network, dataset: Dataset, settings: Settings) -> TeacherScore | None:
    """The teacher's score and agreement, or None if there was no teacher."""
    if dataset.train.soft is None and dataset.test.soft is None:
        return None
    test, compared, score = dataset.test, dataset.test, None
    if test.soft is None:
        compared = split(dataset.train, settings.training.validation, settings.seed)[1]
    elif test.guidance.true_labels:
        assert test.targets is not None
        measure = metrics.measure_for(test.target, balance=bool(settings.balance))
        score = metrics.Standing.of(measure, test.targets, decided(test), None, test.weights).score
    outputs = evaluate(network, quantise(network.inputs, compared))
    quality = metrics.measure(network.target, decided(compared), outputs, weights=compared.weights)
    agreement = getattr(quality, metrics.measure_for(network.target))
    return TeacherScore(score=score, agreement=agreement, true_labels=test.guidance.true_labels)


def _answer(meaning: "_Meaning", ask: Callable[[Values], Answers], values: Values) -> Answers:
    return meaning(ask(values))


def _ask(teacher: Predictor, form: UserForm, values: Values) -> Answers:
    parts = []
    if teacher.shape and (count := math.prod(teacher.shape)) != values.shape[1]:
        raise LutnetError(
            f"The teacher takes {count} features, and the data has {values.shape[1]}. "
            "--label names the column to predict, and --ignore leaves others out."
        )
    for rows in np.array_split(values, min(len(values), 1 + values.size // _VALUES_AT_ONCE)):
        takes = "frame" if teacher.takes == "array" and form.samples.categories else teacher.takes
        takes = "array" if form.samples.framing else takes
        x = getattr(form, takes)(rows)
        if form.samples.framing and set(names := form.samples.names) == set(teacher.names or ()):
            x = x[:, [names.index(name) for name in teacher.names or ()]]
        if takes == "array" and teacher.shape:
            x = Layout(shape=teacher.shape).arrange(x.reshape(len(x), -1), x.shape[1:])
            x = x.reshape(-1, *teacher.shape)
        elif takes == teacher.takes == "frame" and teacher.names:
            x = _named(x, teacher.names)
        try:
            answers = teacher.answers(x)
        except Exception as error:  # The user's code may raise anything.
            raise LutnetError(
                f"The teacher fails on samples of shape {x.shape[1:]}: "
                f"{type(error).__name__}: {error}"
            ) from error
        parts.append(_checked(answers, len(rows)))
    return np.concatenate(parts)


def _named(frame: Any, names: tuple[str, ...]) -> Any:
    """The columns in the teacher's order and spelling. Unnamed ones are taken to be in order."""
    places = {exported_name(str(name)): name for name in frame.columns}
    places |= {str(name): name for name in frame.columns}
    if set(names) <= set(places):
        frame = frame[[places[name] for name in names]]
    return frame.set_axis(names, axis=1)


def _checked(answers: Any, rows: int) -> Answers:
    answers = np.asarray(answers.detach().cpu() if hasattr(answers, "detach") else answers)
    if answers.shape[:1] != (rows,) or not answers.size:
        raise LutnetError(f"The teacher gives an array of shape {answers.shape} for {rows} rows.")
    answers = answers.reshape(rows, -1)
    if answers.dtype.kind == "f" and answers.shape[1] > 1:
        answers = np.maximum(answers, -1e30)  # The logarithm of a probability of 0.
    if answers.dtype.kind == "f" and not np.isfinite(answers).all():
        raise LutnetError("The teacher gives NaN or infinity. It may not take missing values.")
    return answers


@dataclass(frozen=True)
class _Meaning:
    """How a teacher's answers are interpreted. This is decided once, on all the training rows."""

    target: Target
    kind: str = "values"
    """One of values, labels, probabilities or logits."""
    columns: dict[float | str, int] | None = None
    """The class of the target for each of the teacher's, in the teacher's order."""

    @classmethod
    def of(
        cls,
        answers: Answers,
        own: Sequence[Any] | None,
        truth: Target | None,
        task: Task | None,
        classes: Sequence[str],
        name: str,
    ) -> "_Meaning":
        """`own` are the teacher's classes, `truth` the data's target, `classes` the user's."""
        width, is_float = answers.shape[1], answers.dtype.kind == "f"
        is_labels = width == 1 and not (is_float and (answers % 1).any())
        if truth is None and classes:
            truth = listed_classes(name, np.array(classes, "T"), classes, task)
        if truth is None and is_labels and own is None:
            truth = choose_target(name, answers[:, 0], task)
        if isinstance(truth, Value) or task == "regression" or (width == 1 and not (truth or task)):
            if width > 1 or answers.dtype.kind not in "biuf":
                raise LutnetError(
                    "The target is a number, and the teacher does not give one number."
                )
            if not (truth or task):
                log.info(
                    "The teacher's output is a value. If it is a score, give --task classification."
                )
            return cls(truth if isinstance(truth, Value) else Value(name=name))

        kind = "labels"
        if not is_labels:
            kind = "probabilities" if answers.min() >= 0 and answers.max() <= 1 + 1e-5 else "logits"
        labels = np.unique(answers) if is_labels else np.arange(max(2, width))
        labels = labels if own is None else np.asarray(own)
        if not is_labels and len(labels) != max(2, width):
            raise LutnetError(f"The teacher has {len(labels)} classes, and gives {width} scores.")
        truth = truth or choose_target(name, labels, "classification")
        assert isinstance(truth, Classes)
        theirs, ours = [_key(label) for label in labels.tolist()], list(map(_key, truth.labels))
        if set(ours) <= set(theirs) or (set(theirs) < set(ours) and (is_labels or own is not None)):
            more = [
                str(x) for x, key in zip(labels.tolist(), theirs, strict=True) if key not in ours
            ]
            truth = truth.model_copy(update={"labels": (*truth.labels, *more)})
            ours = list(map(_key, truth.labels))
            return cls(truth, kind, {key: ours.index(key) for key in theirs})
        if theirs == list(range(len(ours))):
            log.info("The teacher's classes are taken to be %s, in order.", listed(truth.labels))
            return cls(truth, kind, {key: index for index, key in enumerate(theirs)})
        raise LutnetError(
            f"The teacher's classes, {listed(list(map(str, labels)))}, are not the data's, "
            f"{listed(truth.labels)}. --task regression learns a number instead."
        )

    def __call__(self, answers: Answers) -> Answers:
        """The answers in the form of `Samples.soft`."""
        if self.columns is None:
            return answers.astype(np.float64)
        assert isinstance(self.target, Classes)
        soft = np.zeros((len(answers), len(self.target.labels)), np.float32)
        if self.kind == "labels":
            labels, numbers = np.unique(answers[:, 0], return_inverse=True)
            found = np.array([self.columns.get(_key(label), -1) for label in labels.tolist()])
            soft[:] = found[numbers, None] == np.arange(soft.shape[1])
            return soft
        if answers.shape[1] == 1:
            answers = np.hstack([0 * answers if self.kind == "logits" else 1 - answers, answers])
        if self.kind == "logits":
            answers = np.exp(answers - answers.max(axis=1, keepdims=True))
        answers = answers.clip(1e-30)
        soft[:, list(self.columns.values())] = answers / answers.sum(axis=1, keepdims=True)
        return soft


def _key(label: Any) -> float | str:
    """The key by which class labels are matched. True equals 1, as it does in most models."""
    text = plain_text(str(label))
    return identity({"True": "1", "False": "0"}.get(text, text))
