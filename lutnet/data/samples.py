"""Samples in memory, whatever file they came from."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutnet.data.guidance import Guidance
from lutnet.data.layout import Framing, Layout
from lutnet.data.quantisers import Quantiser
from lutnet.data.targets import Classes, Target, Value

UNKNOWN_CLASS = -1
"""The target of a test sample whose label was not in the training data. No prediction equals it."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Samples:
    """Rows of features, with their labels if they have any."""

    names: tuple[str, ...]
    values: NDArray[Any]
    """[sample, feature]: uint8 for 8-bit images, else floats with NaN for a missing value."""
    categories: dict[int, tuple[str, ...]] = field(default_factory=dict)
    """The texts of each category feature. Its column of `values` holds indices into them."""
    targets: NDArray[Any] | None = None
    """Class indices, or floats for a regression; None if the samples have no labels."""
    target: Target = field(default_factory=Value)
    image_shape: tuple[int, int, int] | None = None
    """(channels, height, width), in the order of the features. Only pictures have one."""
    layout: Layout | None = None
    """How the user's arrays hold a sample."""
    groups: NDArray[np.str_] | None = None
    """Each row's group. A split keeps the rows of a group on one side."""
    words: dict[int, Quantiser] = field(default_factory=dict)
    """The input word of each feature whose format is already decided."""
    soft: NDArray[Any] | None = None
    """What the user's teacher answers: probabilities as [sample, class], or [sample, 1] values."""
    guidance: Guidance = field(default_factory=Guidance)
    weights: NDArray[np.float64] | None = None
    """How much each row counts, in training and in the measures."""
    other_targets: tuple[tuple[Target, NDArray[Any]], ...] = ()
    """The `target` and `targets` of each output after the first."""
    all_normal: bool = False
    """Set for anomaly detection: every row is normal (class 0), and class 1 is anything else."""
    framing: Framing | None = None
    """The window and hop of a signal. `names` are then its channels, and a row is [channel,
    time]."""
    starts: NDArray[np.intp] | None = None
    """Where each window begins in the signal. Those that overlap stay on one side of a split."""

    @property
    def steps(self) -> "Samples":
        """A signal with a row for each time step of each window. A table is returned unchanged."""
        if self.framing is None:
            return self
        windows = self.values.reshape(len(self), len(self.names), -1).swapaxes(1, 2)
        values = windows.reshape(-1, len(self.names))
        return Samples(names=self.names, values=values, words=self.words)

    @property
    def outputs(self) -> list["Samples"]:
        """For each output, the samples with its labels alone."""
        pairs = (self.target, self.targets), *self.other_targets
        return [replace(self, target=what, targets=y, other_targets=()) for what, y in pairs]

    @property
    def strata(self) -> NDArray[np.intp]:
        """A number for each row's class, counting only those that occur. Without classes, 0."""
        if isinstance(self.target, Classes) and self.targets is not None:
            return np.unique(self.targets, return_inverse=True)[1]
        return np.zeros(len(self), np.intp)

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def digest(self) -> str:
        """A hash that identifies the samples."""
        facts = (self.names, self.categories, self.image_shape, self.layout, self.target)
        digest = hashlib.sha256(repr((facts, self.words, self.values.dtype.str)).encode())
        digest.update(self.guidance.digest.encode())
        digest.update(repr([self.all_normal, *(what for what, _ in self.other_targets)]).encode())
        if self.framing:
            digest.update(repr(self.framing).encode())
        others = (targets for _, targets in self.other_targets)
        for array in (self.values, self.targets, self.groups, self.soft, self.weights, *others):
            if array is not None:
                digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def take(self, indices: NDArray[np.integer] | NDArray[np.bool_] | slice) -> "Samples":
        """The rows that `indices` selects."""
        names = "values", "targets", "groups", "soft", "weights", "starts"
        arrays = {name: a[indices] for name in names if (a := getattr(self, name)) is not None}
        others = tuple((target, targets[indices]) for target, targets in self.other_targets)
        return replace(self, other_targets=others, **arrays)


@dataclass(frozen=True, eq=False)
class Dataset:
    """The samples to learn from, and those that only measure the result."""

    train: Samples
    test: Samples
