"""An imported floating-point model, with the samples and the box that it is studied on."""

import logging
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lutnet.convert.load import load_graph
from lutnet.data.labels import identity
from lutnet.data.layout import Layout
from lutnet.data.load import Data, load_inputs, load_test
from lutnet.data.quantisers import Range
from lutnet.data.samples import Samples
from lutnet.data.sources import default_names
from lutnet.data.tables import UNNAMED_LABEL
from lutnet.data.targets import Classes, Value
from lutnet.errors import LutnetError
from lutnet.numerics.graph import Graph
from lutnet.numerics.intervals import Interval
from lutnet.numerics.rewrite import logits
from lutnet.options import refuse
from lutnet.studies.precision.options import DataOptions, ModelOptions

log = logging.getLogger(__name__)

_LARGEST_INPUT = 1e30


@dataclass(frozen=True, eq=False)
class ImportedModel:
    graph: Graph
    classifies: bool
    samples: Samples | None
    x: np.ndarray | None
    """The samples as the graph takes them."""
    box: Interval | None
    """The range of the inputs, as the options or the model's file give it."""


def open_subject(
    model: Any, data: Data | None, options: ModelOptions, box: Any = None
) -> ImportedModel:
    if data is None:
        asked = options.model_dump(exclude_defaults=True)
        refuse(asked, options.columns, "names a column of --data")
    graph = load_graph(model, options.input_shape)
    samples = None if data is None else _read(graph, data, options)
    classifies = options.task == "classification" if options.task else _classifies(graph, samples)
    x = None if samples is None else graph_inputs(graph, samples, options.scale)
    box = graph.box if box is None else box
    return ImportedModel(graph, classifies, samples, x, None if box is None else _box(graph, box))


def graph_inputs(graph: Graph, samples: Samples, scale: float = 1.0) -> np.ndarray:
    """The samples as [sample, *input_shape]."""
    x, wanted = samples.values.astype(np.float64) * scale, math.prod(graph.input_shape)
    if x.shape[1] != wanted:
        beside = "" if samples.targets is None else " beside its label"
        raise LutnetError(
            f"The model takes {wanted} numbers, but a sample has {x.shape[1]}{beside}."
        )
    for column in *samples.categories, *np.flatnonzero(np.isnan(x).any(axis=0)):
        raise LutnetError(
            f"Column {samples.names[column]!r} has text or gaps, and the model takes only numbers."
        )
    shape = samples.layout.shape if samples.layout else (wanted,)
    return layout_of(graph).arrange(x, shape).reshape(-1, *graph.input_shape)


def layout_of(graph: Graph) -> Layout:
    """A design's inputs keep the order that the imported model gave them."""
    return Layout(shape=graph.input_shape or (1,))


def class_labels(graph: Graph, samples: Samples | None) -> tuple[str, ...]:
    """The class labels from the model's file, or else from the data.

    Numeric labels are indices of the model's outputs. Text labels are taken in sorted order.
    """
    count = max(2, math.prod(graph.shapes[-1]))
    labels = graph.labels
    if not labels:
        found = samples.target.labels if samples and isinstance(samples.target, Classes) else ()
        numbered = {identity(label): label for label in found}
        if not all(number in range(count) for number in numbered):
            labels = found
        labels = labels or tuple(numbered.get(number, str(number)) for number in range(count))
    if len(set(labels)) != count or len(labels) != count:
        raise LutnetError(
            f"The model tells {count} classes apart, but there are {len(set(labels))} labels. "
            f"Number them from 0 to {count - 1}, in the order of the model's outputs."
        )
    return labels


def training_box(subject: ImportedModel, data: Data, options: ModelOptions) -> Interval:
    """The box around the training part of `data`, or around all of it if it has no parts."""
    x = subject.x
    assert x is not None and subject.samples is not None
    if subject.samples.targets is not None:
        with suppress(LutnetError):
            train = load_test(data, labelled=False, part="train", **options.columns)
            x = graph_inputs(subject.graph, train, options.scale)
    return _box(subject.graph, (x.min(0), x.max(0)))


def _classifies(graph: Graph, samples: Samples | None) -> bool:
    if (count := math.prod(graph.shapes[-1])) > 1 and not graph.labels:
        is_clear = logits(graph) < len(graph.ops) or (samples and samples.target.kind == "classes")
        log.log(
            logging.INFO if is_clear else logging.WARNING,
            "The model's %d numbers are taken as class scores. --task regression keeps them all.",
            count,
        )
    if count > 1 or graph.labels:
        return True
    if samples is None or samples.targets is None:
        return logits(graph) < len(graph.ops)
    return isinstance(samples.target, Classes) and len(samples.target.labels) == 2


def _read(graph: Graph, data: Data, options: DataOptions) -> Samples:
    """Read the samples, even if their labels are absent or useless, as when all are one class."""
    count, chosen = math.prod(graph.input_shape), options.label or options.ignore
    try:
        samples = load_test(data, labelled=not isinstance(data, np.ndarray), **options.columns)
    except LutnetError:
        if count == 1 and not chosen:
            with suppress(LutnetError):
                return _all_columns(data, count)
        samples = load_test(data, labelled=False, **options.columns)
        if options.label and len(samples.names) != count:
            raise
    if len(samples.names) == count - 1 and not chosen:
        with suppress(LutnetError):
            whole, last = _all_columns(data, count), samples.target.name
            log.info("The model takes all %d columns, so none is a label.", count)
            return whole if last == UNNAMED_LABEL else replace(whole, names=(*samples.names, last))
    return samples


def _all_columns(data: Data, count: int) -> Samples:
    inputs = [Range(name=name, bits=1, low=0, step=1) for name in default_names(count)]
    return load_inputs(data, inputs, Value())


def _box(graph: Graph, box: Any) -> Interval:
    count = math.prod(graph.input_shape)
    try:
        if isinstance(box, str):
            box = zip(*(side.split(":") for side in box.split(",")), strict=True)
        low, high = (_spread(np.array(end, float), graph.input_shape) for end in box)
    except (ValueError, TypeError):
        raise LutnetError(
            f"A box is LOW:HIGH, once or for each of the {count} inputs, as in -1:1 or 0:1,-6:6."
        ) from None
    if not ((low >= -_LARGEST_INPUT) & (low <= high) & (high <= _LARGEST_INPUT)).all():
        raise LutnetError(
            f"A box has each low at most its high, and both within {_LARGEST_INPUT:g}."
        )
    return Interval(low, high)


def _spread(end: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    if end.size == math.prod(shape):
        return end.reshape(shape)
    return np.broadcast_to(end, shape).copy()
