"""The training step, and the record of it that lets later steps and reruns pick up from there."""

import io
import logging
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from lutnet.data.metrics import Outcomes
from lutnet.data.samples import Dataset
from lutnet.data.saturation import warn_of_saturation
from lutnet.data.words import Words, quantise
from lutnet.design import Design
from lutnet.flow.fit import fit, job_name, learn
from lutnet.flow.folder import MODEL, ROWS, TEST_WORDS, TRAINING, Folder, as_json, checksum
from lutnet.flow.measure import measured
from lutnet.flow.overlap import SplitRows
from lutnet.flow.recipe import Recipe
from lutnet.flow.result import ModelResult
from lutnet.flow.teaching import teacher_score
from lutnet.netlist import file
from lutnet.netlist.network import Network
from lutnet.progress import progress
from lutnet.train.trained import Trained

log = logging.getLogger(__name__)


class Training(ModelResult):
    """training.json. The measures are the integer network's on the test samples."""

    validation: float
    """Accuracy (balanced, with `balance`) or R² on samples held out of the training data."""
    estimated_luts: int
    estimated_footprint: int | None = None
    train_samples: int
    job: str
    model_sha256: str
    recipe: Recipe
    history: list[Any]
    outcomes: Outcomes | None = None


def read_training(folder: Path, network: Network) -> Training | None:
    """The record in `folder`, if there is one and it describes `network`."""
    try:
        training = Training.model_validate_json((folder / TRAINING).read_bytes())
    except (OSError, ValidationError):
        return None
    return training if training.model_sha256 == checksum(file.dumps(network).encode()) else None


@progress("Training")
def train_in(folder: Folder, recipe: Recipe, dataset: Dataset) -> tuple[Design, Training, Words]:
    """Leave a model in `folder` that is within budget, training only what is not there already.

    Gives its design, the record of the training, and the test samples as input words.
    """
    folder.claim([MODEL, TRAINING, TEST_WORDS, ROWS])
    job = job_name(dataset.train, recipe.settings)
    checkpoints = folder.path / "checkpoints" / job
    if checkpoints.exists():
        log.info("Resuming from %s.", checkpoints)
    trained = _earlier(folder, job) or learn(dataset.train, recipe.settings, checkpoints)
    trained, design = fit(trained, dataset.train, recipe, checkpoints)

    network, model = trained.network, design.model_file
    test_words = quantise(network.inputs, dataset.test)
    warn_of_saturation(dataset.train.words.values(), dataset.test)
    split = SplitRows.of(dataset)
    repeats = np.isin(split.test_rows, split.training_rows)
    measures, outcomes = measured(network, dataset.test, test_words, recipe, repeats)
    training = Training(
        outcomes=outcomes,
        **measures,
        teacher=teacher_score(network, dataset, recipe),
        validation=trained.validation,
        estimated_luts=design.luts,
        estimated_footprint=design.footprint,
        train_samples=len(dataset.train),
        job=job,
        model_sha256=checksum(model),
        recipe=recipe,
        history=trained.history,
    )
    np.savez_compressed(words := io.BytesIO(), words=test_words)
    files = {MODEL: model, TEST_WORDS: words.getvalue(), ROWS: split.file_for([model])}
    folder.write(files | {TRAINING: as_json(training)})

    shutil.rmtree(checkpoints, ignore_errors=True)
    with suppress(OSError):
        checkpoints.parent.rmdir()
    return design, training.standing_for(network, folder.path), test_words


def _earlier(folder: Folder, job: str) -> Trained | None:
    """The result of the same job, if the folder still has it as it was written."""
    if not (folder.is_intact(MODEL) and folder.is_intact(TRAINING)):
        return None
    network = file.load(folder.path / MODEL)
    training = read_training(folder.path, network)
    if training is None or training.job != job:
        return None
    log.info("Keeping %s, which has these settings and data.", folder.path / MODEL)
    return Trained(network=network, validation=training.validation, history=training.history)
