"""The bits that the first layer may choose among, and what each costs on the chip.

A word offers its top bits, which are free, and comparators, which stand where the rows are dense or
the labels change. If its values fill only a small stretch of the word, it also offers a short code
for that stretch, which saturates outside it. A sum of two words offers bits as a word does.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from lutnet.budget import MAX_LUTS
from lutnet.data.quantisers import Categories, FixedWord, Quantiser
from lutnet.data.samples import Samples
from lutnet.data.targets import Value
from lutnet.data.words import codes_of, quantise
from lutnet.errors import LutnetError
from lutnet.hardware import HardwareOptions
from lutnet.netlist.design import MappedDesign
from lutnet.netlist.network import NetworkBuilder
from lutnet.netlist.nodes import Sum, ValueRange
from lutnet.netlist.window import Shape
from lutnet.targets.families import Family, FamilyName
from lutnet.train.containers import Concat
from lutnet.train.encoders import (
    CategorySets,
    ClippedBits,
    ClippedChannels,
    RawBits,
    SaturatingCode,
    Thermometer,
)
from lutnet.train.inputs import Inputs
from lutnet.train.trainer import strokes
from lutnet.train.trainer.scales import (
    IMAGE_BITS,
    RAW_BITS,
    bulk,
    by_mean_target,
    extent,
    fit_quantisers,
)
from lutnet.train.trainer.splits import label_splits
from lutnet.train.word_sums import WordSum, WordSums

_MOST_FEATURE_MAP_BITS = 8
_COMPARATORS = {"image": 4, "table": 48}
_MOST_BITS_ON_OFFER = 8192
_MOST_ROWS = 50_000
_SPARE_BITS = 2
"""Clipped bits are on offer where the values leave so many of a word's top bits idle."""
_CROWDED = 1 / 12
"""A stretch of a whole word that holds this share of the rows is split, however narrow it is."""
_SHARERS = 4
"""About this many bits of a word share the logic that compares its idle top bits."""
_SMALL_TABLE = 0.6
_SUM_BIT = 0.1
"""A bit of a sum is not quite free, so that the last cuts can still remove its adder."""


@dataclass(frozen=True)
class InputCoding:
    """The quantiser of each feature, and the encoder that turns their words into bits."""

    quantisers: tuple[Quantiser, ...]
    encoder: Any
    is_image: bool
    feature_map: Shape | None = None
    """The feature map's shape, if the model takes short words and no bits are on offer."""
    has_strokes: bool = False
    """The samples are bright strokes on a black ground, so one bit a pixel tells nearly all."""
    sums: tuple[WordSum, ...] = ()
    """The encoder reads these as words after the inputs."""

    @cached_property
    def adders(self) -> WordSums:
        return WordSums(self.quantisers, self.sums)

    @property
    def words(self) -> tuple[Quantiser, ...]:
        """All that the encoder reads."""
        return *self.quantisers, *self.adders.words

    @property
    def module(self) -> nn.Module:
        """From the input words to the bits."""
        return nn.Sequential(self.adders, self.encoder) if self.sums else self.encoder

    @property
    def features(self) -> NDArray[np.int64]:
        """The one of `words` that each of the encoder's bits comes from."""
        parts = [] if self.feature_map else [part.features.numpy() for part in self.encoder]
        return np.concatenate([np.empty(0, np.int64), *parts])

    @property
    def size(self) -> int:
        return len(self.features)

    @property
    def model_input(self) -> tuple[Shape, int]:
        """The shape of what the model behind the encoder takes, and the width of each value."""
        if not self.feature_map:
            return (self.size, 1, 1), 1
        if isinstance(self.encoder, ClippedChannels):
            return self.feature_map, max(clip.bits for clip in self.encoder.clips)
        return self.feature_map, self.quantisers[0].bits

    def map_words(self, maps: NDArray[Any], channel: int) -> NDArray[np.uint8]:
        """The short words for any array of the values of one channel."""
        assert self.feature_map
        words = codes_of(self.quantisers[channel * math.prod(self.feature_map[1:])], maps)
        if isinstance(self.encoder, ClippedChannels):
            words = self.encoder.clips[channel](torch.from_numpy(words)).numpy()
        return words.astype(np.uint8)

    def bit_costs(self, family: Family) -> NDArray[np.float64]:
        """The LUTs that each of the encoder's bits is likely to take, apart from an adder."""
        raw, thermometer, clipped, sets = self.encoder
        features = range(len(words := self.words))

        def chain(inputs: int) -> float:
            chained = -(-(inputs - 1) // (family.lut_inputs - 1))
            return _SMALL_TABLE if inputs <= family.dual_inputs else chained

        def idle(feature: int) -> int:
            clip = clipped.clips.get(feature)
            return int(words[feature].bits - clip.shift - clip.bits if clip else 0)

        costs = [0.0] * raw.out_features
        for feature, threshold in thermometer.pairs(features):
            word = words[feature]
            read, shared = _bits_compared(word, threshold), 0
            if isinstance(word, FixedWord):
                shared = max(idle(feature), word.bits - abs(threshold).bit_length())
            costs.append(min(chain(read), chain(read - shared + 2) + chain(shared) / _SHARERS))
        for feature, _ in clipped.pairs(features):
            costs.append(chain(3) + 2 * chain(idle(feature) + 1) / _SHARERS)
        costs += [family.share(width) for _, width in sets.pairs(features)]
        return np.array(costs) + _SUM_BIT * (self.features >= len(self.quantisers))

    def adder_sizes(self, family: FamilyName) -> NDArray[np.int64]:
        """The LUTs and the levels that make each of `words`, as two rows."""
        sizes = (adder_size(self.quantisers, addends, family) for addends in self.sums)
        return np.array([*[(0, 0)] * len(self.quantisers), *sizes]).T

    def bit_levels(self, family: Family) -> NDArray[np.int64]:
        """The levels of logic that each of the encoder's bits is likely to take after its word."""
        raw, thermometer, clipped, sets = self.encoder
        reads = [_bits_compared(*pair) for pair in thermometer.pairs(self.words)]

        def levels(inputs: int) -> int:
            return (inputs > 1) + (inputs > family.lut_inputs)

        found = [0] * raw.out_features + list(map(levels, reads)) + [2] * clipped.out_features
        return np.array(found + [levels(width) for _, width in sets.pairs(self.words)])


def adder_size(
    inputs: Sequence[Quantiser], addends: WordSum, family: FamilyName
) -> tuple[int, int]:
    """The LUTs and levels of one sum, in a design that has carry blocks to spare."""
    builder = NetworkBuilder([inputs[addend.feature] for addend in addends])
    own = tuple(addend._replace(feature=place) for place, addend in enumerate(addends))
    adders = WordSums(builder.inputs, [own])
    *_, signed = adders.export(builder, range(len(own)), "sum")
    # Its readers invert the sign for nothing, which a port cannot.
    node = Sum(sources=(signed,), weights=(1,), bias=-adders.words[0].value_range[0])
    network = builder.finish(output=builder.add_nodes("word", [node])[0], target=Value())
    design = MappedDesign(network, HardwareOptions(target=family, goal="depth"), within=MAX_LUTS)
    return design.footprint, design.depth


def _bits_compared(word: Quantiser, threshold: int) -> int:
    """The low zeros of a threshold need no comparison."""
    above = threshold - word.value_range[0]
    return word.bits + 1 - (above & -above).bit_length()


class _Offer(NamedTuple):
    """The bits of one word."""

    raw: range
    thresholds: list[int]
    clip: SaturatingCode | None = None
    sets: tuple[list[int], ...] = ()


def fit_coding(samples: Samples, settings: Inputs, sums: Sequence[WordSum] = ()) -> InputCoding:
    """Choose the words and the bits on offer for a dense network, with those of these `sums`."""
    is_image = samples.image_shape is not None
    shared = len(samples.names) if is_image and settings.scheme == "range" else 0
    quantisers = fit_quantisers(samples, settings, shared)
    samples = samples.take(slice(None, None, 1 + len(samples) // _MOST_ROWS))
    most, has_strokes = settings.comparators, strokes.has_strokes(samples)
    if most is None:
        room = max(1, _MOST_BITS_ON_OFFER // len(quantisers) - 1)
        most = min(room, _COMPARATORS["image" if is_image else "table"])
    raw = 1 if is_image and most else RAW_BITS
    if settings.bits and (not most or settings.scheme == "fixed"):
        raw = settings.bits

    words, offers = quantise(quantisers, samples), []
    # Training would take comparators on strokes too, though nodes make better use of their LUTs.
    is_open = settings.comparators is None and settings.bits is None
    top_bit_suffices = has_strokes and is_open and strokes.top_bits_tell(words, quantisers)
    for feature, column in enumerate(words.T):
        word = quantisers[feature]
        if top_bit_suffices:
            offers.append(_Offer(range(word.bits - 1, word.bits), []))
        elif isinstance(word, FixedWord):
            offers.append(_offer_of_whole_word(word, column, samples, raw, most))
        elif feature in samples.words and word.missing == len(getattr(word, "codes", ())) > 0:
            offers.append(_offer_of_listed_categories(word, column, samples, most))
        else:
            lowest = 0 if isinstance(word, Categories) else max(0, word.bits - raw)
            offers.append(_Offer(range(lowest, word.bits), _halvings(word, np.sort(column), most)))
    adders = WordSums(quantisers, tuple(sums))
    if sums:
        columns = adders(torch.from_numpy(words.astype(np.int64)))[:, len(quantisers) :].numpy().T
        most = _COMPARATORS["table"] if settings.comparators is None else settings.comparators
        for total, column in zip(adders.words, columns, strict=True):
            offers.append(
                _offer_of_whole_word(total, column, samples, total.bits, most)._replace(clip=None)
            )
    positions, thresholds, clips, sets = zip(*offers, strict=True)
    # The trainer parks idle pins on bit 0, which must therefore be one that costs nothing.
    positions = (positions[0] or range(1), *positions[1:])
    widths = [word.missing.bit_length() for word in quantisers] + [0] * len(sums)
    parts = (
        RawBits(positions),
        Thermometer(thresholds),
        ClippedBits(clips),
        CategorySets(sets, widths),
    )
    return InputCoding(
        quantisers, Concat(parts), is_image, has_strokes=has_strokes, sums=tuple(sums)
    )


def fit_feature_map_coding(samples: Samples, settings: Inputs, shape: Shape | None) -> InputCoding:
    """Fit one scale for all the words of a channel, since a convolution shares its weights."""
    bits = settings.bits or IMAGE_BITS
    if shape is None:
        raise LutnetError(
            "A layer with a `kernel` needs images or signals. To read a table's columns as such, "
            "give `inputs.shape`: [channels, length] or [channels, height, width]."
        )
    if settings.scheme == "quantile" or settings.comparators or bits > _MOST_FEATURE_MAP_BITS:
        raise LutnetError(
            f"A convolution reads up to {_MOST_FEATURE_MAP_BITS} bits of each word, on a plain "
            "scale and with no comparators."
        )
    size = math.prod(shape[1:])
    quantisers = fit_quantisers(samples, settings, size)
    coding = InputCoding(quantisers, nn.Identity(), samples.image_shape is not None, shape)
    if settings.scheme != "fixed":
        return coding
    clips = []
    for first in range(0, len(quantisers), size):
        word, channel = quantisers[first], samples.values[:, first:][:, :size]
        if len({each.model_copy(update={"name": ""}) for each in quantisers[first:][:size]}) > 1:
            raise LutnetError("For a convolution, all the words of a channel need one --format.")
        low, high = codes_of(word, np.array(extent(channel))).astype(int).tolist()
        high -= channel.dtype == np.uint8  # `extent` ends above the greatest whole number.
        clips.append(
            SaturatingCode.covering(ValueRange(low, high), ValueRange(*word.value_range), bits)
        )
    is_as_given = all(word.value_range == (0, (1 << clips[0].bits) - 1) for word in quantisers)
    return coding if is_as_given else replace(coding, encoder=ClippedChannels(shape, clips))


def _offer_of_whole_word(
    word: FixedWord, column: NDArray[Any], samples: Samples, raw: int, most: int
) -> _Offer:
    """The values may fill little of such a word, and then its top bits tell little."""
    ordered, top = np.sort(column), range(max(0, word.bits - raw), word.bits)
    if samples.image_shape:
        # In pixels of 0 to 16, the top bit costs nothing but only crowds out the comparators.
        is_idle = most and not word.signed and ordered[-1] <= 1 << word.bits - 1 and word.bits > 2
        return _Offer(range(0) if is_idle else top, _halvings(word, ordered, most))
    splits = sorted(label_splits(column, samples), key=lambda split: -split.gain)[: most // 4]
    found = {roundest(int(split.below), int(split.above)) for split in splits}
    found -= {word.value_range[0] + (1 << word.bits - 1)}
    thresholds = sorted({*found, *_halvings(word, ordered, most - len(found))})
    low, high = bulk(ordered.astype(np.float64))
    clip = SaturatingCode.covering(
        ValueRange(int(low), int(high)), ValueRange(*word.value_range), raw
    )
    if word.bits - clip.shift - clip.bits < _SPARE_BITS:
        return _Offer(top, thresholds)
    return _Offer(top[-1:], thresholds, clip)


def _offer_of_listed_categories(
    word: Quantiser, column: NDArray[Any], samples: Samples, most: int
) -> _Offer:
    """The user chose the codes, so tables stand in for comparators on an order that suits us."""
    order = by_mean_target(column, samples)
    cuts = np.linspace(0, len(order), min(len(order), most + 1), endpoint=False)[1:].astype(int)
    return _Offer(range(word.missing.bit_length()), [], sets=tuple(order[cut:] for cut in cuts))


def roundest(below: int, most: int) -> int:
    """The number above `below`, up to `most`, with the most low zeros: the cheapest to compare."""
    if below < 0 <= most:
        return 0
    zeros = (below ^ most).bit_length() - 1
    return most >> zeros << zeros


def _halvings(word: Quantiser, ordered: NDArray[Any], most: int) -> list[int]:
    """Up to `most` thresholds, found by halving the fullest stretch of codes again and again.

    Each has as few significant bits as its split of the samples allows, and so the cheapest
    comparator. The middle code is left out: it is the top raw bit.
    """
    found: list[int] = []
    least, greatest = word.value_range
    crowded = _CROWDED * len(ordered) if isinstance(word, FixedWord) else math.inf
    stretches = [(False, 0.0, least, greatest + 1)]
    while stretches and len(found) < most:
        *_, low, high = stretches.pop(stretches.index(max(stretches)))
        middle = (low + high) // 2
        first, split, end = np.searchsorted(ordered, np.array([low, middle, high])).tolist()
        if first < split < end and high - low < 1 << word.bits:
            found.append(middle)
        for start, stop, a, b in (low, middle, first, split), (middle, high, split, end):
            if b > a and ordered[a] < ordered[b - 1]:
                # Wide stretches get a bonus, since tails matter and coarse comparators are cheap.
                stretches.append((b - a > crowded, (b - a) * (stop - start) ** 0.5, start, stop))
    return sorted(found)
