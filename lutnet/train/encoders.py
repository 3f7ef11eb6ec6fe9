"""Modules that turn input words, [sample, feature], into bits."""

import math
from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import torch
from torch import Tensor, nn

from lutnet.netlist.layers import Layer, LayerBuilder
from lutnet.netlist.nodes import Bit, Lut, Sum, Threshold, ValueRange, WordTable
from lutnet.netlist.window import Shape, Window

_CLIPPED = {False: 0b11111000, True: 0b11110100}
"""The table of a clipped bit on (bit, not below, above), by whether that bit is inverted."""


class _Encoder(nn.Module):
    features: Tensor
    settings: Tensor

    def __init__(self, by_feature: Iterable[Iterable[float]]) -> None:
        super().__init__()
        self.by_feature = rows = list(map(tuple, by_feature))
        # A whole number reaches 2.5 when it reaches 3.
        pairs = [(feature, math.ceil(each)) for feature, row in enumerate(rows) for each in row]
        features, settings = torch.tensor(pairs, dtype=torch.long).view(-1, 2).T.contiguous()
        self.register_buffer("features", features)
        self.register_buffer("settings", settings)
        self.in_features, self.out_features = len(rows), len(pairs)

    def pairs(self, sources: Sequence[int]) -> list[tuple[int, int]]:
        """For each output, the source that it reads and its threshold or position."""
        pairs = zip(self.features.tolist(), self.settings.tolist(), strict=True)
        return [(sources[feature], setting) for feature, setting in pairs]


class Thermometer(_Encoder):
    """An encoder that gives the bit `word >= t` for each listed threshold t.

    Each is a comparator on the chip, unless no later layer reads it.

    Args:
        thresholds: For each feature, its thresholds.
    """

    def __init__(self, thresholds: Iterable[Iterable[float]]) -> None:
        super().__init__(thresholds)

    def forward(self, words: Tensor) -> Tensor:
        return (words.long()[:, self.features] >= self.settings).float()

    def export(self, builder: LayerBuilder, sources: Sequence[int], name: str) -> Sequence[int]:
        nodes = tuple(Threshold(sources=(word,), at_least=t) for word, t in self.pairs(sources))
        return builder.add_nodes(name, nodes, "encoder")


class RawBits(_Encoder):
    """An encoder that gives the listed bits of each word, which cost no logic.

    Args:
        positions: For each feature, the positions of its bits, where 0 is the least significant.
    """

    def __init__(self, positions: Iterable[Iterable[int]]) -> None:
        super().__init__(positions)

    def forward(self, words: Tensor) -> Tensor:
        return (words.long()[:, self.features] >> self.settings & 1).float()

    def export(self, builder: LayerBuilder, sources: Sequence[int], name: str) -> Sequence[int]:
        nodes = tuple(Bit(sources=(word,), position=bit) for word, bit in self.pairs(sources))
        return builder.add_nodes(name, nodes, "encoder")


class SaturatingCode(NamedTuple):
    """The code `(word - low) >> shift`, which saturates at 0 and at `2**bits - 1`.

    `low` is a multiple of half the stretch of words that the codes cover, so no subtractor is
    needed: the code is some of the word's own bits, of which the top one may be inverted.
    """

    low: int
    shift: int
    bits: int

    @classmethod
    def covering(cls, values: ValueRange, word: ValueRange, bits: int) -> "SaturatingCode":
        """The finest code of so many bits for `values`, of which the very greatest may saturate."""
        bits = min(bits, word.width)
        for shift in range(word.width - bits):
            half = 1 << shift + bits - 1
            low = min(values.low // half * half, word.high + 1 - 2 * half)
            if values.high <= low + 2 * half:
                return cls(low, shift, bits)
        return cls(word.low, word.width - bits, bits)

    @property
    def end(self) -> int:
        """The least word above those that the codes cover."""
        return self.low + (1 << self.shift + self.bits)

    def __call__(self, words: Tensor) -> Tensor:
        return (words.long() - self.low >> self.shift).clamp(0, (1 << self.bits) - 1)


class ClippedBits(_Encoder):
    """Words to bits: those of a short code for the stretch of each word that the values lie in.

    A word outside that stretch gives the lowest or the highest code, and never wraps round.

    Args:
        clips: For each feature, its `SaturatingCode`, or None for no bits.
    """

    def __init__(self, clips: Sequence[SaturatingCode | None]) -> None:
        super().__init__(range(clip.bits if clip else 0) for clip in clips)
        self.clips = {feature: clip for feature, clip in enumerate(clips) if clip}

    def forward(self, words: Tensor) -> Tensor:
        codes = torch.zeros_like(words, dtype=torch.long)
        for feature, clip in self.clips.items():
            codes[:, feature] = clip(words[:, feature])
        return (codes[:, self.features] >> self.settings & 1).float()

    def export(self, builder: LayerBuilder, sources: Sequence[int], name: str) -> Sequence[int]:
        ends = (
            Threshold(sources=(sources[feature],), at_least=end)
            for feature, clip in self.clips.items()
            for end in (clip.low, clip.end)
        )
        compared = builder.add_nodes(f"{name}_ends", ends, "encoder")
        guards = dict(zip(self.clips, zip(compared[::2], compared[1::2], strict=True), strict=True))
        pairs = self.pairs(range(len(sources)))
        own = (Bit(sources=(sources[f],), position=self.clips[f].shift + bit) for f, bit in pairs)
        raw = builder.add_nodes(f"{name}_raw", own, "encoder")
        tables = []
        for source, (feature, bit) in zip(raw, pairs, strict=True):
            clip = self.clips[feature]
            inverted = bool(clip.low >> clip.shift + bit & 1)
            tables.append(Lut(sources=(source, *guards[feature]), table=_CLIPPED[inverted]))
        return builder.add_nodes(name, tables, "encoder")


class ClippedChannels(nn.Module):
    """A feature map of whole words to one of short codes, for a first convolution to read.

    Args:
        shape: The channels, rows and columns of the feature map.
        clips: The code of each channel.
    """

    def __init__(self, shape: Shape, clips: Sequence[SaturatingCode]) -> None:
        super().__init__()
        self.window, self.clips = Window(shape=shape), clips

    def forward(self, words: Tensor) -> Tensor:
        channels = words.reshape(-1, *self.window.shape).unbind(1)
        codes = [clip(channel) for clip, channel in zip(self.clips, channels, strict=True)]
        return torch.stack(codes, dim=1).float()

    def export(self, builder: LayerBuilder, sources: Sequence[int], name: str) -> Sequence[int]:
        pixel = LayerBuilder(len(self.clips))
        bits = iter(ClippedBits(self.clips).export(pixel, range(len(self.clips)), "bits"))
        places = (tuple(1 << bit for bit in range(clip.bits)) for clip in self.clips)
        codes = (Sum(sources=tuple(islice(bits, len(each))), weights=each) for each in places)
        outputs = pixel.add_nodes("codes", codes, "encoder")
        fields = {"name": name, "part": "encoder", "window": self.window}
        return builder.add(Layer.sliding(pixel.layers, outputs, **fields))


class CategorySets(_Encoder):
    """Words to bits: whether a category's code is in each of the listed sets.

    Args:
        sets: For each feature, its sets of codes.
        bits: For each feature, how many low bits its codes take.
    """

    members: Tensor

    def __init__(self, sets: Sequence[Sequence[Collection[int]]], bits: Sequence[int]) -> None:
        widths = [[width] * len(own) for own, width in zip(sets, bits, strict=True)]
        super().__init__(widths)
        self.sets, self.bits = sets, bits
        size = 1 << max((width for own in widths for width in own), default=0)
        members = torch.zeros(self.out_features, size)
        for row, codes in zip(members, (codes for own in sets for codes in own), strict=True):
            row[list(codes)] = 1
        self.register_buffer("members", members)

    def forward(self, words: Tensor) -> Tensor:
        codes = words.long()[:, self.features] % (1 << self.settings)
        return self.members[torch.arange(self.out_features), codes]

    def export(self, builder: LayerBuilder, sources: Sequence[int], name: str) -> Sequence[int]:
        nodes = (
            WordTable(sources=(word,), widths=(width,), entries=row[: 1 << width].long().tolist())
            for (word, width), row in zip(self.pairs(sources), self.members, strict=True)
        )
        return builder.add_nodes(name, nodes, "encoder")
