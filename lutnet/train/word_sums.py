"""Sums and differences of two input words, which an encoder may read as further words."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from lutnet.data.quantisers import FixedWord, Quantiser
from lutnet.netlist.layers import LayerBuilder
from lutnet.netlist.nodes import BitSlice, Sum, ValueRange


class Addend(NamedTuple):
    """`weight * (word >> shift)`."""

    feature: int
    shift: int
    weight: int


WordSum = tuple[Addend, ...]


class WordSums(nn.Module):
    """Gives the input words, and after them each of `sums` as a signed word that cannot overflow.

    A constant puts the least value of a sum at the least value of its word, which needs no logic.
    """

    def __init__(self, inputs: Sequence[Quantiser], sums: Sequence[WordSum]) -> None:
        super().__init__()
        self.inputs, self.sums = inputs, sums
        self.words: list[FixedWord] = []
        self.biases: list[int] = []
        for addends in sums:
            ends = [
                sorted(weight * (end >> shift) for end in inputs[feature].value_range)
                for feature, shift, weight in addends
            ]
            low, high = map(sum, zip(*ends, strict=True))
            bits = ValueRange(0, high - low).width
            self.words.append(FixedWord(name="sum", bits=bits, signed=True))
            self.biases.append(self.words[-1].value_range[0] - low)

    def forward(self, words: Tensor) -> Tensor:
        words = words.long()
        sums = (
            bias + sum(weight * (words[:, feature] >> shift) for feature, shift, weight in addends)
            for addends, bias in zip(self.sums, self.biases, strict=True)
        )
        return torch.column_stack([words, *map(torch.as_tensor, sums)])

    def export(self, builder: LayerBuilder, sources: Sequence[int], name: str) -> Sequence[int]:
        slices = []
        for feature, shift, _ in (addend for addends in self.sums for addend in addends):
            whole = ValueRange(*self.inputs[feature].value_range)
            source, width = (sources[feature],), whole.width - shift
            word = BitSlice(sources=source, position=shift, width=width, signed=whole.signed)
            slices.append(word)
        cut = iter(builder.add_nodes(f"{name}_addends", slices, "encoder"))
        nodes = [
            Sum(
                sources=tuple(next(cut) for _ in addends),
                weights=tuple(addend.weight for addend in addends),
                bias=bias,
            )
            for addends, bias in zip(self.sums, self.biases, strict=True)
        ]
        return [*sources, *builder.add_nodes(name, nodes, "encoder")]
