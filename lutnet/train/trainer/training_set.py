"""The rows that training draws from: augmented, encoded and packed once."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray

from lutnet.data.metrics import passed_by
from lutnet.data.samples import Samples
from lutnet.data.targets import Classes
from lutnet.data.words import quantise
from lutnet.progress import progress
from lutnet.train.kernels.batch import pack_bytes
from lutnet.train.kernels.lut import Floats
from lutnet.train.settings import Augment, Settings
from lutnet.train.trainer.augment import Teach, augmenter
from lutnet.train.trainer.coding import InputCoding
from lutnet.train.trainer.own_loss import OwnLoss
from lutnet.train.trainer.sampler import by_weight
from lutnet.train.trainer.warp import warp

Packed = NDArray[np.uint32]

_MOST_BYTES = 500_000_000
_CHUNK_VALUES = 1 << 23
_WEIGHTED_COPIES = 2
_MOST_STRAY_ROWS = 150_000
_FAINT_CHANCE = 0.02
_LIVE_IMAGES_A_WARP = 16
_LEVELS = np.arange(256)


@dataclass(frozen=True)
class TrainingSet:
    """Rows of encoded bits, with their targets."""

    packed: Packed
    """[row, word]: 32 of the encoder's bits in each word, the first lowest."""
    size: int
    """Bits in a row."""
    targets: Floats
    """The targets, in the form of `Objective.targets`."""
    value_scale: tuple[float, float] | None
    """For a regression, the mean and deviation by which the targets were standardised."""
    others: tuple["TrainingSet", ...] = field(default=(), kw_only=True)
    """The same rows with the targets of each further output."""
    is_ranking: bool = field(default=False, kw_only=True)
    """The targets grade every row, and the score is to follow them over its whole range."""
    own_loss: OwnLoss | None = field(default=None, kw_only=True)

    @property
    def outputs(self) -> list["TrainingSet"]:
        """The rows with the targets of each output."""
        return [replace(self, others=()), *self.others]

    def __len__(self) -> int:
        return len(self.packed)

    def bits(self, rows: slice | NDArray[np.int64]) -> NDArray[np.uint8]:
        packed = self.packed[rows].view(np.uint8)
        return np.unpackbits(packed, axis=1, count=self.size, bitorder="little")

    def batch(self, rows: NDArray[np.int64], seed: int) -> NDArray[np.uint8]:
        """What a model trains on."""
        return self.bits(rows)


@dataclass(frozen=True)
class FeatureMapSet(TrainingSet):
    """Images or signals for a convolution, kept as they are and turned into words on demand.

    A step takes far longer than warping its batch, so every batch of images is warped afresh.
    """

    coding: InputCoding
    augment: Augment | Literal[False]
    own_augment: Callable[[NDArray[Any], np.random.Generator], NDArray[Any]] | None

    def bits(self, rows: slice | NDArray[np.int64]) -> NDArray[np.uint8]:
        return self._words(self.packed[rows])

    def batch(self, rows: NDArray[np.int64], seed: int) -> NDArray[np.uint8]:
        generator = np.random.default_rng(seed)
        if self.own_augment:
            maps = self.packed[rows]
            varied = self.own_augment(maps.reshape(len(rows), -1), generator)
            return self._words(varied.reshape(maps.shape))
        if not (self.augment and self.coding.is_image):
            return self.bits(rows)
        return self._words(warp(self.packed[rows], self.augment, generator, _LIVE_IMAGES_A_WARP))

    def _words(self, maps: NDArray[Any]) -> NDArray[np.uint8]:
        words = np.empty(maps.shape, np.uint8)
        for channel in range(maps.shape[1]):
            if maps.dtype == np.uint8:
                words[:, channel] = self.coding.map_words(_LEVELS, channel).take(maps[:, channel])
            else:
                words[:, channel] = self.coding.map_words(maps[:, channel], channel)
        return words


def validation_set_of(
    samples: Samples, coding: InputCoding, settings: Settings, like: TrainingSet
) -> TrainingSet:
    """`samples` as they are, with values on the scale of `like`."""
    samples = samples if samples.weights is None else samples.take(_order(samples, 1, 0))
    if coding.feature_map:
        packed = samples.values.reshape(-1, *coding.feature_map)
    else:
        packed = _packer(samples, coding)(samples)
    labels, scales = map(_labels, samples.outputs), (each.value_scale for each in like.outputs)
    return _joined(packed, labels, samples, coding, settings, scales)


def training_set_of(
    samples: Samples,
    coding: InputCoding,
    settings: Settings,
    rows: int,
    teach: Teach | None = None,
) -> TrainingSet:
    """About `rows` augmented copies of `samples` in random order, or with no augmentation, them.

    A row is copied in proportion to its weight, so the rest of training needs no weights.
    `teach` labels the copies, unless they keep the labels of their rows.
    """
    generator = np.random.default_rng(settings.seed)
    labels = list(map(_labels, samples.outputs)) if samples.soft is None else [samples.soft]
    scales = list(map(_scale, samples.outputs, labels))
    copies = 1 if samples.weights is None else _WEIGHTED_COPIES
    if coding.feature_map:
        order = _order(samples, copies, generator)
        maps = samples.values[order].reshape(-1, *coding.feature_map)
        return _joined(maps, (each[order] for each in labels), samples, coding, settings, scales)
    ends = np.cumsum([each.shape[1] for each in labels])
    rows = min(rows, _MOST_BYTES // (coding.size // 8 + 4 * ends[-1] + 4))
    if samples.all_normal:
        rows = min(rows, int(_MOST_STRAY_ROWS * max(1, settings.effort)))
    if settings.augment or samples.all_normal or samples.weights is not None:
        copies = max(copies, round(rows / len(samples)))
    order = _order(samples, copies, generator)
    packed = np.empty((len(order), -(-coding.size // 32)), np.uint32)
    targets = np.hstack(labels)[order]
    pack = _packer(samples, coding)
    with progress("Preparing samples", len(order)) as update:
        vary = augmenter(samples, coding, settings, generator)
        step = max(1, _CHUNK_VALUES // max(coding.size // 2, len(samples.names)))
        for start in range(0, len(order), step):
            part = slice(start, start + step)
            chunk = replace(samples, values=vary(order[part]), targets=None)
            packed[part] = pack(chunk)
            if teach:
                targets[part] = teach(chunk)
            update(start)
    return _joined(packed, np.hsplit(targets, ends[:-1]), samples, coding, settings, scales)


def _order(samples: Samples, copies: int, seed: np.random.Generator | int) -> NDArray[np.int64]:
    generator = np.random.default_rng(seed)
    if samples.weights is None or not samples.weights.any():
        return np.concatenate([generator.permutation(len(samples)) for _ in range(copies)])
    return generator.permutation(by_weight(samples.weights, copies * len(samples)))


def _scale(samples: Samples, labels: Floats) -> tuple[float, float] | None:
    if isinstance(samples.target, Classes):
        return None
    mean = float(np.average(labels[:, 0], weights=samples.weights))
    variance = float(np.average((labels[:, 0] - mean) ** 2, weights=samples.weights))
    return mean, variance**0.5 or 1e-9 * (abs(mean) or 1)


def _joined(
    packed: Packed,
    labels: Iterable[Floats],
    samples: Samples,
    coding: InputCoding,
    settings: Settings,
    scales: Iterable[tuple[float, float] | None],
) -> TrainingSet:
    """One set with the `labels` and `scales` of every output."""
    sets = []
    for output, targets, scale in zip(samples.outputs, labels, scales, strict=True):
        sets.append(_finish(packed, targets, output, coding, settings, scale))
        settings = settings.model_copy(
            update={"false_positive_rate": None, "threshold_port": False}
        )
    return replace(sets[0], others=tuple(sets[1:]), is_ranking=samples.all_normal)


def _labels(samples: Samples) -> Floats:
    assert samples.targets is not None
    if isinstance(samples.target, Classes):
        classes = np.arange(len(samples.target.labels))
        return (samples.targets[:, None] == classes).astype(np.float32)
    return samples.targets[:, None].astype(np.float64)  # type: ignore[return-value]


def _finish(
    packed: Packed,
    targets: Floats,
    samples: Samples,
    coding: InputCoding,
    settings: Settings,
    scale: tuple[float, float] | None,
) -> TrainingSet:
    loss = samples.guidance.loss
    if scale is None:
        targets = np.ascontiguousarray(targets, np.float32)
        if not (loss or samples.all_normal):
            targets = _class_weights(targets, samples, settings)
    else:
        standard = np.hstack([np.ones_like(targets), (targets - scale[0]) / scale[1]])
        targets = standard.astype(np.float32)
    own_loss = OwnLoss(loss, targets, scale) if loss else None
    if coding.feature_map:
        varying = coding, settings.augment, samples.guidance.augment
        return FeatureMapSet(packed, coding.size, targets, scale, *varying, own_loss=own_loss)
    return TrainingSet(packed, coding.size, targets, scale, own_loss=own_loss)


def _class_weights(targets: Floats, samples: Samples, settings: Settings) -> Floats:
    if rate := settings.false_positive_rate:
        return _at_working_point(targets, rate)
    if settings.balance:
        counts = np.average(_labels(samples), axis=0, weights=samples.weights) * len(samples)
        targets *= counts.sum() / np.count_nonzero(counts) / np.maximum(counts, 1)
    if settings.threshold_port:
        return targets
    # Taking the same from every class leaves the best answer as it is, and spends no area on rows
    # where the answer hardly matters.
    least = np.maximum(targets.min(axis=1), _FAINT_CHANCE * targets.max(axis=1))
    targets -= least[:, None]
    np.maximum(targets, 0, out=targets)
    # Only the best class is asked for, so area is not spent on the exact chances of the others.
    targets *= targets / (targets.max(axis=1, keepdims=True) + np.float32(1e-20))
    return targets


def _at_working_point(targets: Floats, rate: float) -> Floats:
    """Weigh the two classes so that they are even just where `rate` of class 0 lies beyond."""
    even = passed_by(targets[:, 1], targets[:, 0], rate)
    weights = np.array([even, 1 - even])
    if not _FAINT_CHANCE**2 < even < 1 - _FAINT_CHANCE**2:
        # Plain labels do not show that place. This is about the slope of a usual ROC curve there.
        weights = np.array([(0.5 / rate - 0.5) ** 0.5, 1]) / targets.mean(axis=0).clip(1e-6)
    return (targets * weights / (targets @ weights).mean()).astype(np.float32)


def _packer(samples: Samples, coding: InputCoding) -> Callable[[Samples], Packed]:
    module = coding.module

    def encode(chunk: Samples) -> NDArray[np.uint8]:
        words = torch.from_numpy(quantise(coding.quantisers, chunk).astype(np.int64))
        return np.concatenate([module(part).byte().numpy() for part in words.split(1024)])

    if samples.values.dtype == np.uint8 and not coding.sums:
        # Each bit is a function of one byte, so it is enough to encode every byte once.
        levels = np.arange(256, dtype=np.uint8).repeat(len(samples.names)).reshape(256, -1)
        table = np.ascontiguousarray(encode(replace(samples, values=levels, targets=None)).T)
        features = coding.features
        return lambda chunk: pack_bytes(chunk.values, features, table)

    def pack(chunk: Samples) -> Packed:
        packed = np.packbits(encode(chunk), axis=1, bitorder="little")
        return np.pad(packed, ((0, 0), (0, -packed.shape[1] % 4))).view(np.uint32)

    return pack
