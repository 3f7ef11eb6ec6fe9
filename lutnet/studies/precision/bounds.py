"""How many bits are enough, proved; and hardware at those word lengths."""

import logging
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from lutnet.api import takes
from lutnet.convert.to_network import check_dense, to_network
from lutnet.data.labels import identity, listed_classes
from lutnet.data.load import Data
from lutnet.data.quantisers import Range
from lutnet.data.samples import Samples
from lutnet.data.sources import default_names
from lutnet.data.split import some_rows
from lutnet.data.targets import Classes, Value
from lutnet.data.words import quantise
from lutnet.errors import CheckError, LutnetError
from lutnet.flow.folder import MODEL, OUT, Place, as_json, output_folder
from lutnet.netlist import file
from lutnet.netlist.evaluate import evaluate_values
from lutnet.netlist.network import Network
from lutnet.numerics.evaluate import Accumulation, evaluate
from lutnet.numerics.fixed import LEAST_WORD, MOST_WORD
from lutnet.numerics.floating import LEAST_PRECISION, MOST_PRECISION, Floating
from lutnet.numerics.intervals import Interval
from lutnet.numerics.rewrite import logits, pruned
from lutnet.options import refuse
from lutnet.progress import progress
from lutnet.record import Record
from lutnet.studies.precision import imported
from lutnet.studies.precision.imported import ImportedModel
from lutnet.studies.precision.options import ModelOptions
from lutnet.studies.precision.regions import (
    FixedBound,
    FloatBound,
    fixed_bound,
    float_bound,
    for_fixed_point,
)
from lutnet.validation import validate

log = logging.getLogger(__name__)

PRECISION = "precision.json"
_TRIAL_POINTS = 512


class FixOptions(ModelOptions):
    box: Any = None
    """The inputs' range: -6:6, or one for each input as in 0:1,-6:6; in Python also (low, high)."""
    word: Annotated[int, Field(ge=LEAST_WORD, le=MOST_WORD)] | None = None
    """Give every fixed-point word this length. By default 12."""
    error: PositiveFloat | None = None
    """Find the fixed-point word lengths that meet this error."""
    parts: Annotated[int, Field(ge=1, le=1 << 16)] | None = None
    """Split each box into this many parts, for a tighter bound. By default, what is quick."""

    @model_validator(mode="after")
    def _word_or_error(self) -> Self:
        if self.word and self.error:
            raise ValueError("Give either a word length or an error, not both")
        return self


class BoundOptions(FixOptions):
    precision: Annotated[int, Field(ge=LEAST_PRECISION, le=MOST_PRECISION)] = 24
    """The significant bits of floating point, with the hidden one."""
    exponent: Annotated[int, Field(ge=2, le=11)] | None = None
    """Allow for overflow and underflow with this many exponent bits."""
    accumulate: Accumulation = "running"
    """How floating-point sums are added up."""
    confidence: Annotated[float, Field(gt=0.5, le=1)] = 0.6
    """The least top probability, p*, of an input whose class must not change."""
    radius: PositiveFloat | None = None
    """Bound a box of this radius around each sample."""
    per_class: bool = False
    """Bound the box around each class's samples."""
    samples: PositiveInt | None = None


class PrecisionBound(Record):
    over: Literal["points", "boxes"]
    regions: int
    floating: FloatBound
    fixed: FixedBound | None


class PrecisionFix(Record):
    """precision.json. `fixed` is proved, and the rest is measured."""

    fixed: FixedBound
    classes: int | None
    """How many the design picks from, or None if it gives a number."""
    output_step: float
    """What 1 stands for in the output, or in a class's score."""
    worst_seen: float
    """The largest error on the samples and on random points of the box."""
    samples: int = 0
    outside: int = 0
    """Samples outside the box. Their inputs saturate, and the bound is for the nearest point."""
    agreement: float | None = None
    """The share of the samples that get the floating-point model's class."""
    certified: float | None = None
    """The share whose margin is so wide that the bound leaves them no other."""
    accuracy: float | None = None
    float_accuracy: float | None = None


@takes(BoundOptions)
def precision_bound(model: Any, data: Data | None = None, **options: Any) -> PrecisionBound:
    """Prove floating- and fixed-point errors, and find word lengths.

    Floating point is studied on the samples, on boxes around them, or else on `box`. Fixed point is
    studied on the box. With `data`, that is done only if `word` or `error` asks for it.

    In floating point, errors are in units of u = 2^(1-k) for k significant bits. The input, each
    weight, each product and each sum are rounded to nearest. An activation is rounded once, so a
    library whose tanh is less accurate than that is not covered. The bound for running sums holds
    for any order of summing.

    A classifier gets two least precisions that cannot change the class. One holds for any input
    whose top probability is at least `confidence`. The other holds for each point or box, because
    no logit's error can close its gap to the greatest. A bound is called vacuous when it is half
    the size of the output or more.

    Args:
        model: An ONNX file, or a torch module.
        data: Samples, which need no labels.
    """
    given = validate(BoundOptions, options)
    subject = imported.open_subject(model, data, given, given.box)
    if data is None:
        refuse(options, ["scale"], "multiplies the samples of --data")
    elif not (given.radius or given.word or given.error):
        refuse(options, ["box"], "goes with --radius, --word or --error when there is --data")
    if not given.samples:
        refuse(options, ["seed"], "draws the --samples")
    if not subject.classifies:
        refuse(options, ["confidence"], "is for a classifier")
    box = subject.box
    if box is None and subject.x is None:
        log.warning("With no --box and no --data, each input is taken to run from -1 to 1.")
        box = Interval(*(np.full(subject.graph.input_shape, end) for end in (-1.0, 1.0)))
    regions = _regions(subject, box, given)
    with progress("Bounding", 1) as update:
        floating = float_bound(
            subject.graph,
            regions,
            Floating(given.precision, given.accumulate, given.exponent),
            confidence=given.confidence if subject.classifies else None,
            parts=given.parts,
            update=update,
        )
    fixed = None
    if data is None or given.word or given.error:
        if box is None and data is not None:
            around = imported.training_box(subject, data, given)
            box = Interval(around.low - (given.radius or 0), around.high + (given.radius or 0))
        assert box is not None
        graph = for_fixed_point(subject.graph, box, subject.classifies)
        with progress("Choosing word lengths"):
            fixed, _ = fixed_bound(graph, word=given.word, error=given.error, parts=given.parts)
    over: Any = "points" if np.array_equal(*regions) else "boxes"
    return PrecisionBound(over=over, regions=len(regions.low), floating=floating, fixed=fixed)


@takes(FixOptions)
def precision_fix(
    model: Any, out: Place = OUT, data: Data | None = None, **options: Any
) -> PrecisionFix:
    """Write a dense model in fixed point, with a proved error.

    The result is a model.json like any other, for `lutnet generate` and the later steps. A model
    with several numbers is a classifier, which picks the greatest. With `task` as regression, each
    number is an output, on the ports y, y_1, y_2 and so on.

    It takes dense layers, batch norms, residual sums, clips and activations. An input word divides
    its side of the box into equal steps, and values outside the box saturate. No value overflows
    for an input inside the box.

    The bound, in precision.json, is against the exact model at the unquantised input, once batch
    norms have been folded into the weights in double precision. A classifier's bound is of its
    logits.

    Args:
        model: An ONNX file, or a torch module.
        data: Samples. They name the inputs and classes, and give the box if nothing else does.
    """
    given = validate(FixOptions, options)
    subject = imported.open_subject(model, data, given, given.box)
    box = subject.box
    if box is None:
        if data is None:
            raise LutnetError("Give the range of the inputs with --box LOW:HIGH, or with --data.")
        box = imported.training_box(subject, data, given)
    graph = for_fixed_point(subject.graph, box, subject.classifies)
    check_dense(graph)
    target = _target(subject)
    with output_folder(out) as folder, progress("Building"):
        folder.claim([MODEL, PRECISION])
        bound, fit = fixed_bound(graph, word=given.word, error=given.error, parts=given.parts)
        inputs = _quantisers(subject, box, fit.point.fraction(0), given.scale)
        network = to_network(fit, inputs, target)
        network = network.replace(layout=imported.layout_of(subject.graph))
        step = 2.0 ** -fit.point.fraction(len(graph.ops))
        result = _measured(network, subject, box, given, bound, step)
        folder.write({MODEL: file.dumps(network).encode(), PRECISION: as_json(result)})
    return result


def _regions(subject: ImportedModel, box: Interval | None, given: BoundOptions) -> Interval:
    x = subject.x
    if x is None:
        if given.radius or given.per_class or given.samples:
            raise LutnetError("--radius, --per-class and --samples need --data.")
        assert box is not None
        return Interval(box.low[None], box.high[None])
    x = x[some_rows(len(x), given.samples, given.seed)]
    regions = Interval(x, x)
    if given.per_class:
        if not subject.classifies:
            raise LutnetError("--per-class needs a classifier.")
        classes = _classes(_scores(subject, x))
        groups = [x[classes == each] for each in np.unique(classes)]
        lows, highs = [each.min(0) for each in groups], [each.max(0) for each in groups]
        regions = Interval(np.array(lows), np.array(highs))
    if given.radius:
        wide = regions.widened(np.array(given.radius))
        limit = box or wide
        regions = Interval(
            np.clip(limit.low, wide.low, regions.low), np.clip(limit.high, regions.high, wide.high)
        )
    return regions


def _scores(subject: ImportedModel, x: np.ndarray) -> np.ndarray:
    graph = subject.graph
    if subject.classifies:
        graph = pruned(graph, logits(graph))
    return evaluate(graph, x).reshape(len(x), -1)


def _classes(scores: np.ndarray) -> np.ndarray:
    return scores.argmax(1) if scores.shape[1] > 1 else (scores[:, 0] > 0).astype(int)


def _target(subject: ImportedModel) -> Classes | Value:
    named = {"name": subject.samples.target.name} if subject.samples else {}
    if not subject.classifies:
        return Value(**named)  # type: ignore[arg-type]
    labels = imported.class_labels(subject.graph, subject.samples)
    given = subject.samples and subject.samples.target
    if isinstance(given, Classes) and set(given.labels) == set(labels):
        return given.model_copy(update={"labels": labels})
    return listed_classes(named.get("name", "label"), np.array(labels, "T"), labels, None)


def _quantisers(subject: ImportedModel, box: Interval, bits: int, scale: float) -> list[Range]:
    """Each word spans its side of the box, in the data's own units."""
    names = subject.samples.names if subject.samples else default_names(box.low.size)
    low, high = (end.ravel() for end in box)
    steps = np.ldexp(high - low, -bits) / scale
    return [
        Range(name=name, bits=bits, missing=1 << bits - 1, low=start / scale, step=step or 1)
        for name, start, step in zip(names, low.tolist(), steps.tolist(), strict=True)
    ]


def _measured(
    network: Network,
    subject: ImportedModel,
    box: Interval,
    given: FixOptions,
    bound: FixedBound,
    step: float,
) -> PrecisionFix:
    """Try the Network against the model that it came from, and raise if that breaks the bound."""
    rng = np.random.default_rng(given.seed)
    reach = (box.high - box.low) / 4
    x = rng.uniform(box.low - reach, box.high + reach, (_TRIAL_POINTS, *box.low.shape))
    x = x if subject.x is None else np.concatenate([x, subject.x])
    inside = np.clip(x, *box)
    names = tuple(word.name for word in network.inputs)
    raw = Samples(names=names, values=x.reshape(len(x), -1) / given.scale)
    words = quantise(network.inputs, raw)
    values = evaluate_values(network, words, network.results)
    wanted = _scores(subject, inside)
    if isinstance(network.target, Value):
        found = step * values + [getattr(each.target, "offset", 0) for each in network.outputs]
    else:
        found = step * values[:, 1:]
    facts: dict[str, Any] = {"worst_seen": float(np.abs(found - wanted).max())}

    if subject.x is not None and subject.samples is not None:
        own = slice(_TRIAL_POINTS, None)
        outside = (x != inside)[own].reshape(len(subject.x), -1).any(1)
        facts |= {"samples": len(outside), "outside": int(outside.sum())}
        if isinstance(network.target, Classes):
            facts |= _agreement(subject, network.target, values[own, 0], outside, bound.error)
    classes = len(network.target.labels) if isinstance(network.target, Classes) else None
    result = PrecisionFix(fixed=bound, classes=classes, output_step=step, **facts)
    if result.worst_seen > bound.error:
        raise CheckError(
            f"The Network errs by {result.worst_seen:.3g}, over its bound of {bound.error:.3g}. "
            "If the box is very narrow for its distance from zero, centre the inputs first.",
            result,
        )
    return result


def _agreement(
    subject: ImportedModel, target: Classes, answers: np.ndarray, outside: np.ndarray, error: float
) -> dict[str, float]:
    samples = subject.samples
    assert subject.x is not None and samples is not None
    scores = _scores(subject, subject.x)
    ranked = np.sort(scores)
    leads = (ranked[:, -1] - ranked[:, -2]) / 2 if scores.shape[1] > 1 else np.abs(scores[:, 0])
    facts = {"agreement": answers == _classes(scores), "certified": (leads > error) & ~outside}
    if samples.targets is not None and isinstance(samples.target, Classes):
        known = {identity(label): index for index, label in enumerate(target.labels)}
        truth = np.array([known.get(identity(label), -1) for label in samples.target.labels])
        truth = truth[samples.targets]
        facts |= {"accuracy": answers == truth, "float_accuracy": _classes(scores) == truth}
    return {name: float(hits.mean()) for name, hits in facts.items()}
