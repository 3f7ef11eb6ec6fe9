"""Reading the samples together with the user's teacher, start model, augmentation and loss."""

import math
import uuid
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any

import numpy as np

from lutnet.convert.predictor import Predictor
from lutnet.data.guidance import Values
from lutnet.data.load import Data, load
from lutnet.data.reading import Frame
from lutnet.data.samples import Dataset
from lutnet.data.sources import ModelColumns
from lutnet.data.user_form import UserForm
from lutnet.errors import LutnetError
from lutnet.flow.predict import open_model
from lutnet.flow.start import load_options, refuse_another_label, with_ports
from lutnet.flow.teaching import open_teacher, predictor_of, taught


def load_guided(
    data: Data,
    *,
    teacher: Any = None,
    start: Any = None,
    augment: Callable[..., Any] | None = None,
    loss: Callable[..., Any] | None = None,
    has_alarm: bool = False,
    **options: Any,
) -> Dataset:
    """`has_alarm` says that a threshold is asked for. `options` are those of `load`."""
    network = None if start is None else open_model(start)
    columns = getattr(teacher, "columns", None)
    teacher = None if teacher is None else open_teacher(teacher)
    is_soft = isinstance(teacher, np.ndarray)
    if options.get("signal") and (augment or loss or is_soft):
        raise LutnetError(
            "A signal takes a model as its teacher, but no soft labels, and no augmentation or "
            "loss of your own."
        )
    if options["task"] == "anomaly" and teacher is not None:
        raise LutnetError(
            "--task anomaly takes no teacher. To copy a detector, leave the task out."
        )
    if network:
        options |= load_options(network, options)
    if isinstance(teacher, Predictor):
        count = teacher.shape and math.prod(teacher.shape)
        options.setdefault("model", ModelColumns(names=teacher.names, count=count or None))
        options["task"] = options["task"] or teacher.task
    elif is_soft:
        options = {"model": ModelColumns(is_reading=False)} | options | {"soft": teacher}
    dataset = load(data, **options)
    if network and not options["label"] and isinstance(data, str | PathLike | Frame):
        refuse_another_label(dataset, network)

    first = data[0] if isinstance(data, tuple) else data
    frame = first if isinstance(first, Frame) else None
    if network and teacher is None and dataset.train.targets is None:
        teacher = predictor_of(network)
    if dataset.train.other_targets and not (teacher is None and loss is None):
        raise LutnetError("A teacher, or a loss of your own, is for a model with one output.")
    if teacher is not None:
        classes = getattr(network and network.target, "labels", options["classes"])
        task: Any = options["task"] or ("classification" if has_alarm else None)
        dataset = taught(dataset, teacher, frame, task, classes, columns)
    train = dataset.train
    guidance = replace(train.guidance, loss=loss)
    if augment:
        guidance = replace(guidance, augment=partial(_varied, augment, UserForm(train, frame)))
    if augment or loss:
        # Nothing tells whether a function is the same as last time, so no result is reused.
        guidance = replace(guidance, digest=uuid.uuid4().hex)
    dataset = Dataset(replace(train, guidance=guidance), dataset.test)
    return with_ports(dataset, network) if network else dataset


def _varied(
    augment: Callable[..., Any], form: UserForm, values: Values, generator: np.random.Generator
) -> Values:
    given = form.natural(values)
    varied = augment(given, generator)
    if np.shape(varied) != given.shape:
        raise LutnetError(
            f"`augment` must return rows of the shape it gets, {given.shape}, "
            f"not {np.shape(varied)}."
        )
    return form.values(varied)
