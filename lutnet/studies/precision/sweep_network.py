"""The precision sweep of an imported network: its accuracy in each number format."""

from functools import partial
from typing import Any

import numpy as np
from pydantic import field_validator

from lutnet.data.labels import code_labels
from lutnet.data.load import load_test
from lutnet.data.split import some_rows
from lutnet.data.targets import Classes
from lutnet.errors import LutnetError
from lutnet.flow.folder import as_json
from lutnet.numerics.activations import has_fast_ways
from lutnet.numerics.evaluate import Accumulation
from lutnet.numerics.formats import NAMED, Format, parse_format
from lutnet.options import as_list, refuse
from lutnet.progress import progress
from lutnet.record import Record
from lutnet.studies.plots import as_csv
from lutnet.studies.precision import emulation, imported, sweep_plots
from lutnet.studies.precision.emulation import InFormat
from lutnet.studies.precision.options import DataOptions, ModelOptions, SweepOptions

FILES = ("formats.json", "formats.csv", "formats.png")
_NAMES: dict[Format, str] = {number_format: name for name, number_format in NAMED.items()}


class FormatOptions(SweepOptions, ModelOptions):
    format: tuple[Any, ...] = ()
    """Formats to run a model in, such as posit(8,0), fixed(8,4), float(5,10), bfloat16 or e4m3."""
    accumulate: Accumulation = "exact"
    """How a model's sums are added up."""
    fast: bool = False
    """Also try each posit(n, 0) with the fast sigmoid and fastELU."""

    @field_validator("format", mode="before")
    @classmethod
    def _parsed(cls, formats: Any) -> tuple[Format, ...]:
        return tuple(dict.fromkeys(map(parse_format, as_list(formats))))


class FormatSweep(Record):
    """formats.json."""

    samples: int
    accumulate: Accumulation
    accuracy: float | None
    """The accuracy in float64. It is None for a regression, or for samples without labels."""
    tolerance: float
    least: InFormat | None
    """The best of the narrowest formats that lose no more than the tolerance."""
    results: list[InFormat]


def measure(model: Any, data: Any, options: FormatOptions) -> tuple[FormatSweep, dict[str, bytes]]:
    with progress("Reading"):
        subject = imported.open_subject(model, data, options)
        classifies, classes = _classes(subject, data, options)
    asked = options.model_dump(exclude_defaults=True)
    if classes is None:
        refuse(asked, ["tolerance"], "limits a loss of accuracy, and the samples have no classes")
    if not options.samples:
        refuse(asked, ["seed"], "draws the --samples")
    assert subject.x is not None
    graph, rows = subject.graph, some_rows(len(subject.x), options.samples, options.seed)
    x, classes = subject.x[rows], None if classes is None else classes[rows]
    if options.fast:
        emulation.require_fast_curves(graph)
        if options.format and not any(map(has_fast_ways, options.format)):
            raise LutnetError("--fast needs a posit(n,0) among the formats.")

    with progress("Running in float64", len(x)) as update:
        reference = emulation.emulate(graph, x, NAMED["float64"], tick=update)
        if not np.isfinite(reference).all():
            raise LutnetError("The model gives infinity or NaN on these samples, even in float64.")
        formats = options.format or emulation.usual_formats(graph, x)
    expected = emulation.classify(graph, reference) if classifies else None

    def share(outputs: np.ndarray, wanted: np.ndarray | None) -> float | None:
        return None if wanted is None else np.mean(emulation.classify(graph, outputs) == wanted)

    runs = [(own, False) for own in formats]
    runs += [(own, True) for own in formats if options.fast and has_fast_ways(own)]
    results: list[InFormat] = []
    with progress("Emulating", len(runs)) as update:

        def tick(own: Format, done: int) -> None:
            update(len(results) + done / len(x), str(own))

        for own, fast in runs:
            outputs = emulation.emulate(graph, x, own, options.accumulate, fast, partial(tick, own))
            errors = abs(outputs - reference)
            finite = np.isfinite(errors).all()
            row = InFormat(
                format=_NAMES.get(own, str(own)),
                bits=own.bits,
                fast=fast,
                accuracy=share(outputs, classes),
                agreement=share(outputs, expected),
                max_error=errors.max() if finite else None,
                rms_error=np.sqrt(np.mean(errors**2)) if finite else None,
            )
            results.append(row)

    accuracy, enough = share(reference, classes), []
    if accuracy is not None:
        floor = accuracy - options.tolerance - 1e-12
        enough = [row for row in results if (row.accuracy or 0) >= floor]
    result = FormatSweep(
        samples=len(x),
        accumulate=options.accumulate,
        accuracy=accuracy,
        tolerance=options.tolerance,
        least=min(enough, key=lambda row: (row.bits, -(row.accuracy or 0)), default=None),
        results=results,
    )
    return result, {}


def _classes(
    subject: imported.ImportedModel, data: Any, options: DataOptions
) -> tuple[bool, np.ndarray | None]:
    """Whether the model gives classes, and the output that stands for each sample's label."""
    graph, samples = subject.graph, subject.samples
    assert samples is not None
    if not subject.classifies:
        return False, None
    outputs = Classes(labels=imported.class_labels(graph, samples))
    if isinstance(samples.target, Classes):
        return True, code_labels(np.array(samples.target.labels)[samples.targets], outputs)
    # Labels do not look like classes if they are all alike, or if there are very many.
    try:
        if samples.targets is not None:
            return True, code_labels(samples.targets, outputs)
        labelled = load_test(data, target=outputs, **options.columns)
    except LutnetError:
        if options.label and samples.targets is None:
            raise
        return samples.targets is None or options.task is not None, None
    return True, labelled.targets if len(labelled.names) == len(samples.names) else None


def files(result: FormatSweep) -> dict[str, bytes]:
    return {
        "formats.json": as_json(result),
        "formats.csv": as_csv(result.results),
        "formats.png": sweep_plots.by_format(result.results, result.accuracy),
    }
