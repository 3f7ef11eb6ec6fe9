"""Loading a data set from a file, a folder, a name or arrays."""

import logging
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lutnet.data import anomaly, recordings, signals
from lutnet.data.arrays import Part
from lutnet.data.declared import declare_inputs, declare_target, parse_formats, parse_word
from lutnet.data.labels import Task, checked_weights, choose_target, code_labels, listed_classes
from lutnet.data.layout import Framing, Layout
from lutnet.data.quantisers import Categories, FixedWord, Quantiser
from lutnet.data.reading import Frame, locate, read_part, read_whole
from lutnet.data.samples import Dataset, Samples
from lutnet.data.saturation import warn_of_saturation
from lutnet.data.sources import (
    ModelColumns,
    RawSamples,
    Request,
    SignalOptions,
    default_names,
    listed,
    plain_text,
)
from lutnet.data.split import split
from lutnet.data.targets import Classes, Target, Value
from lutnet.errors import LutnetError
from lutnet.progress import progress

log = logging.getLogger(__name__)


Data = str | os.PathLike[str] | Frame | tuple[ArrayLike, ArrayLike] | NDArray[Any]
"""A path, the name of a public set, a DataFrame, arrays (x, y), or for a prediction x alone."""

TEST_SHARE = 0.2
# Not the training seed: runs on one file must share one test part, or they cannot be compared.
TEST_SEED = 0


@progress("Reading")
def load(
    data: Data,
    *,
    test: Data | None = None,
    label: str | Sequence[str] | None = None,
    task: Task | Sequence[Task] | Literal["anomaly"] | None = None,
    weight: str | ArrayLike | None = None,
    categories: Sequence[str] | Mapping[str, Sequence[str] | None] = (),
    classes: Sequence[str] = (),
    format: Sequence[str] = (),
    score_format: str | None = None,
    ignore: Sequence[str] = (),
    keep: Sequence[str] = (),
    group: str | None = None,
    images: bool = False,
    convolutions: bool = False,
    signal: SignalOptions | None = None,
    model: ModelColumns | None = None,
    soft: NDArray[Any] | None = None,
) -> Dataset:
    """Read the training and the test samples.

    The test samples are `test`, or else the test part of `data`, or else a fixed fifth of `data`.
    `label` names a table's column to predict, by default its last. `categories` names columns to
    read as categories although they hold numbers, `ignore` those to leave out, and `keep` those
    to learn from although they look like identifiers or times. Rows with the same value in the
    column `group` stay on one side of every split.

    Several labels are several outputs, and `task` may then be one for each. With the task
    `anomaly` there need be no labels, and only normal rows are left to train on. `weight` is a
    column, or an array, of how much each row counts.

    The ports can be declared. `categories` may list each column's categories in the order of their
    codes, as `classes` lists the labels. `format` holds texts such as `s12` or `COLUMN=u8`.

    `images` declares that an array holds pictures. `convolutions` says that the model slides
    windows over the samples, which are then ordered as pictures are, whatever they show.
    With `signal`, the data is cut into windows, and each of them is a sample.

    With `model`, the columns that it reads are the features, and there need be no labels. `soft`
    holds a teacher's soft labels, one row for each training row.
    """
    words = parse_formats(format)
    score_word = parse_word(score_format) if score_format else None
    given = categories if isinstance(categories, Mapping) else {}
    lists = {column: texts for column, texts in given.items() if texts}
    source = locate(data)
    labels = [label] if isinstance(label, str) else list(label or ())
    first, others = labels[0] if labels else None, labels[1:]
    if is_anomaly := task == "anomaly":
        if others:
            raise LutnetError("--task anomaly has one output.")
        # The training rows need not have the column that marks the anomalies among the test rows.
        first, model = None, replace(model or ModelColumns(is_reading=False), label=first)
    request = Request(
        label=first,
        other_labels=tuple(others),
        weight=weight if isinstance(weight, str) else None,
        categories=tuple(categories),
        ignore=tuple(ignore),
        keep=tuple(keep),
        declared=tuple(words),
        group=group,
        model=model,
        signal=signal,
    )
    rows = read_part(source, "train", request) or read_whole(source, request)
    if is_anomaly and (mark := _constant_mark(rows, request)):
        request = replace(request, label=mark)
        rows = read_part(source, "train", request) or read_whole(source, request)
    if weight is not None and not request.weight:
        rows = replace(rows, weights=np.asarray(weight))
    if request.weight and rows.weights is None:
        raise LutnetError(
            f"--weight needs a column, or an array in an npz or HDF5 file, {weight!r}."
        )
    if soft is not None and len(soft) != len(rows.values):
        raise LutnetError(f"There are {len(soft):,} soft labels for {len(rows.values):,} samples.")
    if group and rows.groups is None:
        raise LutnetError(f"--group needs a column, or an array in an npz or HDF5 file, {group!r}.")
    if images and len(rows.shape) == 1:
        raise LutnetError(
            "--images needs an array such as [sample, height, width], and these samples are flat "
            "rows. To read a table's columns as a picture, give `inputs.shape` in a recipe."
        )
    if signal:
        if signal.rate and not rows.signal:
            raise LutnetError("--sample-rate is for WAV files. Other data is never resampled.")
        window = signal.window or (rows.shape[1] if len(rows.shape) > 1 else None)
        signal = rows.signal or replace(signal, window=window)
    is_image = images or rows.is_image
    layout = Layout.of_images(rows.shape) if is_image or convolutions else Layout(shape=rows.shape)
    if len(rows.shape) > 1 and not (rows.is_image or signal):
        _say_how_it_was_read(layout, is_image=is_image, convolutions=convolutions)
    texts = tuple(rows.names[column] for column in rows.categories)
    request = Request(
        label=rows.label_name,
        other_labels=tuple(rows.other_labels),
        names=rows.names,
        categories=texts,
        group=group,
        weight=request.weight,
        model=model,
        signal=signal,
    )
    held = read_part(source, "test", request) if test is None else _read_test(locate(test), request)
    label_words = {name: words.pop(name, None) for name in (rows.label_name, *rows.other_labels)}
    if is_anomaly:
        normal = anomaly.normal_label([rows, held] if held else [rows], classes)
        if label and normal is None:
            raise LutnetError(f"Neither the training nor the test data has a column {label!r}.")
        alarm = anomaly.alarm_target(rows.label_name, classes)
        targets = [declare_target(alarm, label_words[rows.label_name], score_word)]
    elif rows.labels is None:
        targets = [Value(name=rows.label_name)]
        if held and held.labels is not None:
            targets = _targets(held, task, classes, label_words, score_word)
    else:
        targets = _targets(rows, task, classes, label_words, score_word)

    channels = signals.channels_of(rows, keep, signal.window or 0) if signal else ()

    def arranged(part: RawSamples) -> Samples:
        own = Layout(shape=part.shape) if signal else layout
        if is_anomaly:
            samples = _samples(replace(part, labels=None), targets, own)
            samples = replace(samples, targets=anomaly.anomalous(part, normal))
        else:
            samples = _samples(part, targets, own)
        if signal:
            return signals.cut(samples, part.shape, signal, channels)
        if samples.values.dtype == np.uint8 and not (is_image or convolutions):
            samples = replace(samples, values=samples.values.astype(np.float32))
        return replace(samples, image_shape=layout.feature_map if is_image else None)

    train = replace(arranged(rows), soft=soft)
    if rows.signal:
        words = recordings.audio_words(words)
        if not (classes or is_anomaly):
            train = recordings.with_nothing(train)
            targets[0] = train.target
    train = declare_inputs(train, words, lists)
    warn_of_saturation(train.words.values(), train)
    for output, word in zip(train.outputs, label_words.values(), strict=False):
        if word and isinstance(output.target, Value) and output.targets is not None:
            warn_of_saturation([word], Samples(names=(word.name,), values=output.targets[:, None]))
    if held is None:
        train, tested = split(train, TEST_SHARE, TEST_SEED)
    else:
        _warn_of_flattery(rows, held)
        tested = arranged(held)
    return Dataset(anomaly.normal_rows(train) if is_anomaly else train, tested)


def _targets(
    rows: RawSamples,
    task: Any,
    classes: Sequence[str],
    words: Mapping[str, FixedWord | None],
    score_word: FixedWord | None,
) -> list[Target]:
    """What each output means. `classes` are those of the first."""
    columns: dict[str, Any] = {rows.label_name: rows.labels} | rows.other_labels
    tasks: Sequence[Any] = [task] * len(columns) if task is None or isinstance(task, str) else task
    if len(tasks) != len(columns) or "anomaly" in tasks:
        raise LutnetError(
            "Give --task once, or as classification or regression once for each --label."
        )
    targets: list[Target] = []
    for (name, labels), own in zip(columns.items(), tasks, strict=True):
        if classes and not targets:
            targets.append(listed_classes(name, labels, classes, own))
        else:
            targets.append(choose_target(name, labels, own, rows.values))
    has_classes = any(isinstance(each, Classes) for each in targets)
    return [
        declare_target(
            each, words.get(each.name), None if has_classes and each.kind == "value" else score_word
        )
        for each in targets
    ]


def _constant_mark(rows: RawSamples, request: Request) -> str | None:
    """The name of a table's last column, if it is constant and so probably marks normal rows.

    As a feature, such a column would reveal which test rows are anomalies.
    """
    name, is_open = rows.names[-1], rows.labels is None and not (request.model or request).label
    is_named = rows.names != default_names(len(rows.names)) and len(rows.names) > 1
    if not (is_open and is_named) or name in request.keep or np.ptp(rows.values[:, -1]) != 0:
        return None
    log.warning("%r never changes, so it is read as the label. For a feature, give --keep.", name)
    return name


def _warn_of_flattery(rows: RawSamples, held: RawSamples) -> None:
    if np.array_equal(held.values, rows.values, equal_nan=True):
        log.warning("The test samples are the training samples, so the scores will be too high.")
    if rows.groups is not None and held.groups is not None:
        shared = listed(np.intersect1d(rows.groups, held.groups).tolist(), 3)
        if shared:
            log.warning(
                "Test and training share the groups %s, so scores will be too high.", shared
            )
    if rows.weights is not None and held.weights is None:
        log.warning("The test samples have no weights, so each counts the same.")


def _say_how_it_was_read(layout: Layout, *, is_image: bool, convolutions: bool) -> None:
    if is_image or convolutions:
        assert layout.feature_map is not None
        kind = "a picture" if is_image else "a feature map"
        reading = "{} of {} channel(s), {} high and {} wide.".format(kind, *layout.feature_map)
    else:
        reading = f"{math.prod(layout.shape)} separate features. If it is a picture, give --images."
    log.info("Each sample, of shape %s, is read as %s", layout.shape, reading)


@progress("Reading")
def load_inputs(
    data: Data,
    inputs: Sequence[Quantiser],
    target: Target,
    *others: Target,
    labelled: bool = False,
    weight: str | None = None,
    part: Part = "test",
    layout: Layout | None = None,
    framing: Framing | None = None,
) -> Samples:
    """Read a model's features, and labels if asked. A set that is divided gives that `part`.

    `layout` is the model's. Without one, every array is ordered as a picture would be. With the
    model's `framing`, the data is a signal, and there is a sample for each window.
    """
    signal = SignalOptions(**framing.model_dump()) if framing else None
    request = Request(
        label=plain_text(target.name),
        other_labels=tuple(plain_text(each.name) for each in others),
        weight=weight,
        labelled=labelled,
        names=tuple(plain_text(word.name) for word in inputs),
        categories=tuple(plain_text(word.name) for word in inputs if isinstance(word, Categories)),
        signal=signal,
    )
    rows = _read_test(locate(data), request, part)
    # The reader normalises Unicode, so map each category back to the model's own spelling.
    categories = {}
    for column, word in enumerate(inputs):
        if isinstance(word, Categories):
            spelt = {plain_text(text): text for text in sorted(word.codes, reverse=True)}
            texts = rows.categories[column]
            categories[column] = tuple(spelt.get(text, text) for text in texts)
            if new := listed([text for text in texts if text not in spelt], 3):
                log.warning("Column %r: %s unseen in training, so missing.", word.name, new)
    names = tuple(word.name for word in inputs)
    layout = Layout(shape=rows.shape) if signal else layout or Layout.of_images(rows.shape)
    samples = _samples(replace(rows, names=names, categories=categories), [target, *others], layout)
    return signals.cut(samples, rows.shape, signal, names) if signal else samples


@progress("Reading")
def load_test(
    data: Data,
    *,
    label: str | None = None,
    ignore: Sequence[str] = (),
    keep: Sequence[str] = (),
    target: Target | None = None,
    labelled: bool = True,
    part: Part = "test",
) -> Samples:
    """That `part` of `data`, or all of it if it has none, for a model without named inputs.

    An array keeps the order of its axes.
    """
    request = Request(label=label, labelled=labelled, ignore=tuple(ignore), keep=tuple(keep))
    rows = _read_test(locate(data), request, part)
    if rows.labels is None:
        target = Value(name=rows.label_name)
    elif target is None:
        target = choose_target(rows.label_name, rows.labels, None)
    return _samples(rows, [target], Layout(shape=rows.shape))


def _samples(rows: RawSamples, targets: Sequence[Target], layout: Layout) -> Samples:
    target, *others = targets
    if rows.labels is not None and len(rows.other_labels) != len(others):
        found = 1 + len(rows.other_labels)
        raise LutnetError(f"There are labels for {found} output(s), and {len(targets)} are needed.")
    labelled = zip(others, rows.other_labels.values(), strict=False)
    return Samples(
        other_targets=tuple((each, code_labels(labels, each)) for each, labels in labelled),
        weights=None if rows.weights is None else checked_weights(rows.weights, len(rows.values)),
        names=rows.names,
        values=layout.arrange(rows.values, rows.shape),
        categories=rows.categories,
        layout=layout,
        groups=rows.groups,
        targets=None if rows.labels is None else code_labels(rows.labels, target),
        target=target,
    )


def _read_test(source: Data, request: Request, part: Part = "test") -> RawSamples:
    if isinstance(source, str):
        test = getattr(load(source), part)
        assert test.layout and test.targets is not None and isinstance(test.target, Classes)
        images = test.values.reshape(len(test), *test.layout.shape)
        source = images, np.array(test.target.labels)[test.targets]
    return read_part(source, part, request) or read_whole(source, request)
