"""Measured precision: of a linear learner that is trained here, or of the user's model."""

from os import PathLike
from pathlib import Path
from typing import Any

from lutnet.api import takes
from lutnet.data.load import Data
from lutnet.errors import LutnetError
from lutnet.flow.folder import OUT, Place, output_folder
from lutnet.options import refuse
from lutnet.progress import progress
from lutnet.studies.precision import sweep_learner, sweep_network
from lutnet.studies.precision.sweep_learner import LearnerOptions, LearnerSweep
from lutnet.studies.precision.sweep_network import FormatOptions, FormatSweep
from lutnet.validation import validate


class _EitherOptions(FormatOptions, LearnerOptions):
    pass


@takes(_EitherOptions)
def precision_sweep(
    source: Any, out: Place | None = OUT, *, data: Data | None = None, **options: Any
) -> LearnerSweep | FormatSweep:
    """Measure a learner's or a model's accuracy at each precision.

    Given data alone, it trains a linear learner at each reading, training and testing precision.
    Given a model and `data`, it runs the model in each number format.

    A learner's features are scaled to the range -1 to 1. All samples are dealt into four folds, and
    for each fold the other three choose the learning rate and the epochs. A precision is sufficient
    if it, and every wider one, loses at most `tolerance` against 52 bits. An overflow counts as a
    wrong answer. With the onnx extra, the trained learner is written as linear.onnx, which the
    other precision commands open.

    A model's inputs, weights and values are all rounded. Each operation is done in double precision
    first, so a format of over 25 significant bits may, rarely, be one step off. Exact accumulation
    rounds a dot product once, and the other two kinds round every product and sum. Labels from 0 up
    number the outputs, and other labels stand for them in sorted order.

    Args:
        source: Data to learn from, or a model: an ONNX file or a torch module.
        out: The folder for the tables and plots. With None, nothing is written.
        data: The samples to run a model on.
    """
    of_learner, of_model = LearnerOptions.model_fields.keys(), FormatOptions.model_fields.keys()
    own: Any
    if data is None:
        is_onnx = isinstance(source, str | PathLike) and Path(source).suffix.lower() == ".onnx"
        if is_onnx or hasattr(source, "forward"):
            raise LutnetError("A model is measured on samples: name them with --data.")
        refuse(options, sorted(of_model - of_learner), "is for a model, given with --data")
        own, inputs = sweep_learner, [source, validate(LearnerOptions, options)]
    else:
        refuse(options, sorted(of_learner - of_model), "is for a learner, not for a model")
        own, inputs = sweep_network, [source, data, validate(FormatOptions, options)]
    if out is None:
        return own.measure(*inputs)[0]
    with output_folder(out) as folder:
        folder.claim(own.FILES)
        result, extras = own.measure(*inputs)
        with progress("Plotting"):
            files = own.files(result) | extras
        folder.write(files, back_up=folder.own(*own.FILES) if folder.changed(files) else ())
    return result
