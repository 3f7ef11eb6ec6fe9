"""Varied copies of the training samples: warped images, or a table's rows with noise."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutnet.data.guidance import decided
from lutnet.data.samples import Samples
from lutnet.data.words import quantise
from lutnet.train.kernels.lut import Floats
from lutnet.train.settings import Settings
from lutnet.train.trainer.coding import InputCoding
from lutnet.train.trainer.novelty import Novelty, strayed
from lutnet.train.trainer.shapes import classes_of
from lutnet.train.trainer.teacher import Teacher
from lutnet.train.trainer.warp import warp

Teach = Callable[[Samples], Floats]
"""Gives [row, column]: the probabilities of the classes, or the value, of each output in turn."""

_STROKE_GAIN = 0.7


def augmenter(
    samples: Samples,
    coding: InputCoding,
    settings: Settings,
    generator: np.random.Generator,
) -> Callable[[NDArray[np.int64]], NDArray[Any]]:
    """A function from row numbers to varied values."""
    augment, shape = settings.augment, samples.image_shape
    if samples.all_normal:
        vary = augmenter(replace(samples, all_normal=False), coding, settings, generator)
        return lambda rows: strayed(vary(rows), samples, generator)
    if own := samples.guidance.augment:
        return lambda rows: own(samples.values[rows], generator)
    if not augment:
        return samples.values.__getitem__
    if shape is not None:
        if augment.gain is None and coding.has_strokes:
            augment = augment.model_copy(update={"gain": _STROKE_GAIN})

        def warped(rows: NDArray[np.int64]) -> NDArray[Any]:
            images = samples.values[rows].reshape(-1, *shape)
            return warp(images, augment, generator).reshape(len(rows), -1)

        return warped
    noise = augment.noise
    if noise is None:
        # More rows leave smaller gaps to fill, and noise on more features carries a row further.
        noise = min(0.15, 9 / (len(samples) * len(samples.names)) ** 0.5)
    return _Jitter(samples, noise, generator)


def teacher_of(
    samples: Samples, held: Samples, coding: InputCoding, settings: Settings
) -> Teach | None:
    """What labels the varied copies of the samples; None if they keep their own labels."""
    given, own_augment = samples.guidance.teacher, samples.guidance.augment
    if samples.all_normal:
        novelty = Novelty(samples, settings.seed)
        return lambda varied: novelty(varied.values)
    is_noisy_table = settings.augment and not samples.image_shape
    if coding.feature_map or not (own_augment or is_noisy_table):
        return None
    if given:
        return lambda varied: given(varied.values)
    return None if own_augment else _own_teacher(samples, held, coding, settings)


def _own_teacher(samples: Samples, held: Samples, coding: InputCoding, settings: Settings) -> Teach:
    """Soft labels say nothing of other rows, so with those it learns to stand in for them."""
    words, held_words = (quantise(coding.quantisers, part) for part in (samples, held))
    teachers = [Teacher(classes_of(output.target), settings) for output in samples.outputs]
    for teacher, seen, kept in zip(teachers, samples.outputs, held.outputs, strict=True):
        teacher.fit(words, decided(seen), held_words, decided(kept), seen.weights, kept.weights)

    def teach(varied: Samples) -> Floats:
        words = quantise(coding.quantisers, varied)
        return np.hstack([teacher(words) for teacher in teachers])

    return teach


class _Jitter:
    """Noise on ranks, which suits any distribution, and gives only values that were seen."""

    def __init__(self, samples: Samples, noise: float, generator: np.random.Generator) -> None:
        self.samples, self.noise, self.generator = samples, noise, generator
        shuffle = generator.permutation(len(samples))
        order = shuffle[np.argsort(samples.values[shuffle], axis=0, kind="stable")]
        self.ordered = np.take_along_axis(samples.values, order, axis=0)
        self.ranks = np.argsort(order, axis=0).astype(np.int32)
        self.known = np.count_nonzero(~np.isnan(samples.values), axis=0)

    def __call__(self, rows: NDArray[np.int64]) -> NDArray[Any]:
        ranks, random = self.ranks[rows], self.generator.random
        strength = self.noise * 1.5 * random((len(rows), 1))
        moved = ranks + strength * self.known * self.generator.standard_normal(ranks.shape)
        # Reflected, not clipped, or the extremes would be drawn far too often.
        moved = self.known - np.abs(self.known - np.abs(moved + 0.5))
        moved = np.where(ranks < self.known, np.clip(moved, 0, self.known - 1), ranks).astype(int)
        for feature in self.samples.categories:
            swapped = random(len(rows)) < strength[:, 0]
            others = self.generator.integers(len(self.samples), size=len(rows))
            moved[:, feature] = np.where(swapped, others, ranks[:, feature])
        return np.take_along_axis(self.ordered, moved, axis=0)
