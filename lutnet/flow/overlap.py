"""Telling which samples a model was trained on, from 8 bytes a row and not the data itself."""

import io
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from lutnet.data.samples import Dataset, Samples
from lutnet.data.sources import DAMAGED
from lutnet.data.timeline import overlap
from lutnet.flow.folder import checksum

Hashes = NDArray[np.uint64]
_VALUES_AT_ONCE = 1 << 20


class SplitRows(NamedTuple):
    """The rows on each side of a training run, as hashes."""

    training_rows: Hashes
    """The hashes of the training rows' features, sorted and without repeats."""
    test_rows: Hashes
    """The hashes of the test rows' features, in the order of the test part."""
    test_labels: Hashes

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        train, test = dataset.train, dataset.test
        return cls(np.unique(row_hashes(train)), row_hashes(test), _label_hashes(test))

    @classmethod
    def read(cls, path: Path, model: bytes) -> Self | None:
        """What `path` holds, if it is there and was written for the file `model`."""
        try:
            with np.load(path) as archive:
                is_its_own = checksum(model) in archive["models"]
                return cls(*(archive[key] for key in cls._fields)) if is_its_own else None
        except (*DAMAGED, ValueError, KeyError):
            return None

    def file_for(self, models: Iterable[bytes]) -> bytes:
        """rows.npz, for the model files that were trained on this split."""
        np.savez(archive := io.BytesIO(), models=sorted(map(checksum, models)), **self._asdict())
        return archive.getvalue()

    def in_training(self, samples: Samples) -> NDArray[np.bool_]:
        """For each sample, whether a training row has the same features."""
        return np.isin(row_hashes(samples), self.training_rows)

    def held_out(self, samples: Samples) -> NDArray[np.bool_]:
        """Which samples may serve as test data: those that repeat or overlap no training row.

        If the samples include the run's whole test part, all of that part is kept, even rows that
        repeat a training row. So the file that was trained on gives exactly the run's test part.
        """
        rows, wanted = row_hashes(samples), self.test_rows
        is_new = ~np.isin(rows, self.training_rows)
        if samples.framing and samples.starts is not None:
            is_new &= ~overlap(samples.starts, samples.starts[~is_new], samples.framing.window)
        if samples.targets is not None:
            rows, wanted = rows ^ _label_hashes(samples), wanted ^ self.test_labels
        in_test = np.isin(_numbered(rows), _numbered(wanted))
        return is_new | in_test if in_test.sum() == len(wanted) else is_new


def row_hashes(samples: Samples) -> Hashes:
    """A hash of each row's features, which does not depend on the file's format or precision."""
    hashes = np.empty(len(samples), np.uint64)
    # NumPy keeps this generator's stream fixed, so stored hashes stay valid.
    factors = np.random.RandomState(0).randint(0, 2**64, samples.values.shape[1], np.uint64) | 1
    texts = {
        column: np.array([*(zlib.crc32(text.encode()) for text in texts), 0], np.uint32)
        for column, texts in samples.categories.items()
    }
    step = _VALUES_AT_ONCE // factors.size + 1
    for first in range(0, len(samples), step):
        values = samples.values[first : first + step]
        bits = _float_bits(values)
        for column, codes in texts.items():
            bits[:, column] = codes[np.nan_to_num(values[:, column], nan=-1).astype(np.intp)]
        hashes[first : first + step] = (bits ^ bits >> 16).astype(np.uint64) @ factors
    return hashes


def _float_bits(values: NDArray) -> NDArray[np.uint32]:
    with np.errstate(over="ignore"):
        floats = values.astype(np.float32) + np.float32(0)  # The sum turns -0 into 0.
    floats[np.isnan(floats)] = np.nan
    return floats.view(np.uint32)


def _label_hashes(samples: Samples) -> Hashes:
    assert samples.targets is not None
    return _float_bits(samples.targets).astype(np.uint64)


def _numbered(hashes: Hashes) -> Hashes:
    """New hashes that also tell apart the first, second and later copies of a row."""
    order = np.argsort(hashes, kind="stable")
    copy = np.empty_like(hashes)
    copy[order] = np.arange(len(hashes)) - np.searchsorted(hashes[order], hashes[order])
    return hashes + copy * np.uint64(0x9E3779B97F4A7C15)
