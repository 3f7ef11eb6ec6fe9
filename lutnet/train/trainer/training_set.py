"""The rows that training draws from: augmented, encoded and packed once."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray

from lutnet.data.samples import Samples
from lutnet.data.targets import Classes
from lutnet.data.words import quantise
from lutnet.progress import progress
from lutnet.train.kernels.batch import pack_bytes
from lutnet.train.kernels.lut import Floats
from lutnet.train.settings import Augment, Settings
from lutnet.train.trainer.augment import augmenter
from lutnet.train.trainer.coding import InputCoding
from lutnet.train.trainer.own_loss import OwnLoss
from lutnet.train.trainer.warp import warp

Packed = NDArray[np.uint32]

_MOST_BYTES = 500_000_000
_CHUNK_VALUES = 1 << 23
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
    """As `Objective.targets`."""
    value_scale: tuple[float, float] | None
    """For a regression, the mean and deviation by which the targets were standardised."""
    others: tuple["TrainingSet", ...] = field(default=(), kw_only=True)
    """The same rows with the targets of each further output."""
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
    return _finish(
        samples.values.reshape(-1, *coding.feature_map)
        if coding.feature_map
        else _packer(samples, coding)(samples),
        _labels(samples),
        samples,
        coding,
        settings,
        like.value_scale,
    )


def training_set_of(
    samples: Samples, held: Samples, coding: InputCoding, settings: Settings, rows: int
) -> TrainingSet:
    """About `rows` augmented copies of `samples` in random order, or with no augmentation, them."""
    assert samples.targets is not None
    generator = np.random.default_rng(settings.seed)
    labels = _labels(samples) if samples.soft is None else samples.soft
    scale = None
    if not isinstance(samples.target, Classes):
        mean = float(labels.mean())
        scale = mean, float(labels.std()) or 1e-9 * (abs(mean) or 1)
    if coding.feature_map:
        order = generator.permutation(len(samples))
        maps = samples.values[order].reshape(-1, *coding.feature_map)
        return _finish(maps, labels[order], samples, coding, settings, scale)
    rows = min(rows, _MOST_BYTES // (coding.size // 8 + 4 * labels.shape[1] + 4))
    copies = max(1, round(rows / len(samples))) if settings.augment else 1
    order = np.concatenate([generator.permutation(len(samples)) for _ in range(copies)])
    packed = np.empty((len(order), -(-coding.size // 32)), np.uint32)
    targets = labels[order]
    pack = _packer(samples, coding)
    with progress("Preparing samples", len(order)) as update:
        vary, teach = augmenter(samples, held, coding, settings, generator)
        step = max(1, _CHUNK_VALUES // max(coding.size // 2, len(samples.names)))
        for start in range(0, len(order), step):
            part = slice(start, start + step)
            chunk = replace(samples, values=vary(order[part]), targets=None)
            packed[part] = pack(chunk)
            if teach:
                targets[part] = teach(chunk)
            update(start)
    return _finish(packed, targets, samples, coding, settings, scale)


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
        targets = targets if loss else _class_weights(targets, samples, settings)
    else:
        standard = np.hstack([np.ones_like(targets), (targets - scale[0]) / scale[1]])
        targets = standard.astype(np.float32)
    own_loss = OwnLoss(loss, targets, scale) if loss else None
    if coding.feature_map:
        varying = coding, settings.augment, samples.guidance.augment
        return FeatureMapSet(packed, coding.size, targets, scale, *varying, own_loss=own_loss)
    return TrainingSet(packed, coding.size, targets, scale, own_loss=own_loss)


def _class_weights(targets: Floats, samples: Samples, settings: Settings) -> Floats:
    if settings.balance:
        counts = _labels(samples).sum(axis=0)
        targets *= counts.sum() / np.count_nonzero(counts) / np.maximum(counts, 1)
    # Taking the same from every class leaves the best answer as it is, and spends no area on rows
    # where the answer hardly matters.
    least = np.maximum(targets.min(axis=1), _FAINT_CHANCE * targets.max(axis=1))
    targets -= least[:, None]
    np.maximum(targets, 0, out=targets)
    # Only the best class is asked for, so area is not spent on the exact chances of the others.
    targets *= targets / (targets.max(axis=1, keepdims=True) + np.float32(1e-20))
    return targets


def _packer(samples: Samples, coding: InputCoding) -> Callable[[Samples], Packed]:
    def encode(chunk: Samples) -> NDArray[np.uint8]:
        words = torch.from_numpy(quantise(coding.quantisers, chunk).astype(np.int64))
        return np.concatenate([coding.encoder(part).byte().numpy() for part in words.split(1024)])

    if samples.values.dtype == np.uint8:
        # Each bit is a function of one byte, so it is enough to encode every byte once.
        levels = np.arange(256, dtype=np.uint8).repeat(len(samples.names)).reshape(256, -1)
        table = np.ascontiguousarray(encode(replace(samples, values=levels, targets=None)).T)
        features = coding.features
        return lambda chunk: pack_bytes(chunk.values, features, table)

    def pack(chunk: Samples) -> Packed:
        packed = np.packbits(encode(chunk), axis=1, bitorder="little")
        return np.pad(packed, ((0, 0), (0, -packed.shape[1] % 4))).view(np.uint32)

    return pack
