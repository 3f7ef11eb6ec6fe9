"""Keeping a model's training rows out of whatever is measured as test data."""

import logging
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutnet.data.load import Data
from lutnet.data.samples import Samples
from lutnet.data.words import quantise
from lutnet.errors import LutnetError
from lutnet.flow.folder import ROWS
from lutnet.flow.hardware import training_run
from lutnet.flow.overlap import SplitRows
from lutnet.flow.predict import Model, home_of
from lutnet.netlist import file
from lutnet.netlist.network import Network

log = logging.getLogger(__name__)


class HeldOut(NamedTuple):
    """The samples to measure on."""

    samples: Samples
    rows: NDArray[np.intp]
    """Their row numbers in the data that was given."""
    in_training: NDArray[np.bool_] | None
    """Which of them still repeat a training row; None if the model has no record of those."""

    @property
    def repeats(self) -> int | None:
        return None if self.in_training is None else int(self.in_training.sum())

    def take(self, indices: NDArray[np.integer]) -> "HeldOut":
        known = None if self.in_training is None else self.in_training[indices]
        return HeldOut(self.samples.take(indices), self.rows[indices], known)


def held_out(
    model: Model, network: Network, samples: Samples, data: Data | None, *, keep_all: bool = False
) -> HeldOut:
    """`samples`, read from `data`, without the rows that the model was trained on.

    All stay with `keep_all`, or if none would be left. `in_training` then tells them apart.
    """
    rows = np.arange(len(samples))
    split = _split(model, network, data)
    if split is None:
        log.info("This model has no record of its training, so all rows are taken as new.")
        return HeldOut(samples, rows, None)
    whole = HeldOut(samples, rows, split.in_training(samples))
    kept = rows if keep_all else rows[split.held_out(samples)]
    if not len(kept):
        log.warning("The model was trained on every one of these rows, so they cannot test it.")
        return whole
    if len(kept) < len(rows):
        left_out = len(rows) - len(kept)
        log.warning("Leaving out the %d of %d rows that were trained on.", left_out, len(rows))
    return whole.take(kept)


def rows_of(model: Model, network: Network) -> dict[str, bytes]:
    """The model's rows.npz, if it has one, to be written beside a copy in another folder."""
    split = _split(model, network, None)
    return {} if split is None else {ROWS: split.file_for([file.dumps(network).encode()])}


def _split(model: Model, network: Network, data: Data | None) -> SplitRows | None:
    if isinstance(model, Network):
        return None
    if split := SplitRows.read(home_of(model) / ROWS, file.dumps(network).encode()):
        return split
    # lutnet 0.2.0 saved only the test words. If splitting some data gives exactly those words, it
    # is the data that the model was trained on.
    _, recipe, words, _ = training_run(model, network)
    if words is None or not recipe.model_fields_set:
        return None
    for source in (recipe.data, data):
        if source is not None:
            with suppress(LutnetError):
                dataset = recipe.load(source, recipe.test)
                if np.array_equal(quantise(network.inputs, dataset.test), words):
                    return SplitRows.of(dataset)
    return None
