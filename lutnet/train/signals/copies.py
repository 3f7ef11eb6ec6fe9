"""The windows that training sees, as input words with their labels."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lutnet.data.quantisers import Quantiser
from lutnet.data.recordings import NOTHING
from lutnet.data.samples import Samples
from lutnet.data.targets import Classes
from lutnet.data.words import quantise
from lutnet.netlist.nodes import ValueRange
from lutnet.train.signals.augment import Variation, as_heard_live, corrupted, varied
from lutnet.train.signals.probe import FOLDS, Labels
from lutnet.train.signals.windows import Windows

_CHUNK_VALUES = 1 << 21
_SILENT_SHARE = 0.05


@dataclass(frozen=True)
class WindowSet:
    """`samples` holds all but the values, which are in `words` as [window, channel, time]."""

    samples: Samples
    words: NDArray[Any]
    folds: NDArray[np.intp]

    @classmethod
    def of(cls, samples: Samples) -> Self:
        """`samples` must have a word for every channel."""
        inputs = [samples.words[channel] for channel in range(len(samples.names))]
        words = quantise(inputs, samples).reshape(len(samples), len(inputs), -1)
        return cls(replace(samples, values=np.empty((len(samples), 0))), words, _folds(samples))

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def windows(self) -> Windows:
        return Windows(self.words)

    @property
    def inputs(self) -> tuple[Quantiser, ...]:
        return tuple(self.samples.words[channel] for channel in range(self.words.shape[1]))

    @property
    def ranges(self) -> tuple[ValueRange, ...]:
        return tuple(ValueRange(*word.value_range) for word in self.inputs)

    @property
    def nothing(self) -> int | None:
        """The class for hearing nothing, if these are sound files and there is one."""
        target, framing = self.samples.target, self.samples.framing
        is_sound = framing and framing.rate and isinstance(target, Classes)
        labels = getattr(target, "labels", ())
        return labels.index(NOTHING) if is_sound and NOTHING in labels else None

    def take(self, rows: Any) -> "WindowSet":
        return WindowSet(self.samples.take(rows), self.words[rows], self.folds[rows])

    def copies(
        self, count: int, variation: Variation, generator: np.random.Generator
    ) -> "WindowSet":
        """`count` windows in random order, each drawn as often as the others and then varied."""
        if not any(variation):
            return self.take(generator.permutation(len(self))[:count])._with_silence()
        draws = [generator.permutation(len(self)) for _ in range(-(-count // len(self)))]
        copies = self.take(np.concatenate(draws)[:count])
        words, classes, nothing = copies.words, copies.samples.targets, self.nothing
        assert classes is not None
        step = 1 + _CHUNK_VALUES // words[0].size
        # Leave some windows unaugmented, since augmentation can also blur fine distinctions.
        for first in range(min(len(self), count // 4), count, step):
            part = slice(first, first + step)
            if nothing is not None:
                words[part], classes[part] = as_heard_live(
                    words[part], classes[part], nothing, generator
                )
            words[part] = varied(words[part], variation, self.ranges, generator)
        return copies

    def _with_silence(self) -> "WindowSet":
        if self.nothing is None or self.nothing in np.asarray(self.samples.targets):
            return self
        both = self.take(np.arange(1 + int(len(self) * (1 + _SILENT_SHARE))) % len(self))
        assert both.samples.targets is not None
        both.words[len(self) :], both.samples.targets[len(self) :] = 0, self.nothing
        return both

    def for_search(
        self, *, balance: bool, generator: np.random.Generator
    ) -> tuple[NDArray[Any], Labels]:
        """The words and labels for the feature search. An anomaly detector gets synthetic ones."""
        if not self.samples.all_normal:
            return self.words, self.labels(balance=balance)
        words, ways = corrupted(self.words, self.ranges, generator)
        targets = np.eye(ways.max() + 1, dtype=np.float32)[ways]
        return words, Labels(targets, np.ones(len(self), np.float32), self.folds, is_value=False)

    def labels(self, *, balance: bool) -> Labels:
        samples = self.samples
        weights = np.ones(len(self)) if samples.weights is None else samples.weights
        targets = [_columns(output) for output in samples.outputs]
        if balance and isinstance(samples.target, Classes):
            weights = weights / (targets[0] @ targets[0].sum(axis=0))
        is_value = len(targets) > 1 or not isinstance(samples.target, Classes)
        weights = (weights / weights.mean()).astype(np.float32)
        return Labels(np.hstack(targets).astype(np.float32), weights, self.folds, is_value)


def _columns(samples: Samples) -> NDArray[np.float64]:
    labels = samples.targets
    assert labels is not None
    if isinstance(samples.target, Classes):
        return np.eye(len(samples.target.labels))[labels]
    return np.asarray((labels - labels.mean()) / (labels.std() or 1))[:, None]


def _folds(samples: Samples) -> NDArray[np.intp]:
    """Each window's cross-validation fold, stratified by class and keeping groups whole.

    If that would put all of a class in one fold, the groups are ignored.
    """
    classes = np.zeros(len(samples), int)
    if isinstance(samples.target, Classes) and samples.targets is not None:
        classes = samples.targets
    rows = np.arange(len(samples))
    for groups in (rows if samples.groups is None else samples.groups, rows):
        _, firsts, numbers = np.unique(groups, return_index=True, return_inverse=True)
        folds = np.lexsort((firsts, classes[firsts])).argsort()[numbers] % FOLDS
        if all(np.ptp(folds[classes == each]) for each in np.unique(classes)):
            break
    return folds
