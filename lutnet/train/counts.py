"""How the votes for one class become its score: by exact, weighted or saturating counts."""

from collections.abc import Sequence
from itertools import product
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from lutnet.errors import LutnetError
from lutnet.netlist.layers import LayerBuilder
from lutnet.netlist.nodes import MAX_LUT_INPUTS, Sum, WordTable

Counts = tuple[tuple[int, int], ...]
"""For each stage of saturating counts, the words that one count adds and the bits that it gives."""
VoteWeights = tuple[int, ...]
"""What a vote counts for, in each of so many equal shares of a score's votes."""
MAX_SCORE = (1 << 15) - 1
LEAK = 0.3
"""The share of the gradient that passes a saturated count, so that its votes can come back."""
_VOTES_A_STEP = 3


class _Stage(NamedTuple):
    """Gives the sum of so many `words`, less `low`, and saturated at 0 and at `top`."""

    words: int
    low: int
    top: int

    def __call__(self, sums: Any) -> Any:
        return (sums - self.low).clip(0, self.top)

    def slopes(self, sums: Any) -> Any:
        return LEAK + (1 - LEAK) / 2 * (self(sums + 1) - self(sums - 1))


class VoteCounter:
    """Adds up groups of `votes` bits through the stages of `counts`, and what is left exactly.

    A saturating count keeps the middle of its sum's range. It reads at most six bits, so it is
    one level of LUTs with no carry chain. With `weights`, a group is so many equal shares that are
    counted apart, and its score is their weighted sum.
    """

    def __init__(
        self, votes: int, counts: Sequence[Sequence[int]] = (), weights: Sequence[int] = (1,)
    ) -> None:
        if min(weights, default=0) < 1:
            raise LutnetError(f"The weights of votes are whole numbers from 1, not {weights}.")
        self.weights = tuple(weights)
        self.stages: list[_Stage] = []
        top = 1
        for words, bits in counts:
            if min(words - 1, bits) < 1 or words * top.bit_length() > MAX_LUT_INPUTS:
                raise LutnetError(
                    f"A saturating count adds two or more words of up to {MAX_LUT_INPUTS} bits in "
                    f"all, and gives at least one bit. {[words, bits]} does not."
                )
            most, top = words * top, min(words * top, (1 << bits) - 1)
            self.stages.append(_Stage(words, (most - top + 1) // 2, top))
        fan_ins = [stage.words for stage in self.stages]
        if votes % (unit := prod(fan_ins) * len(weights)):
            raise LutnetError(f"These counts take a multiple of {unit} votes, not {votes}.")
        self.fan_ins = [*fan_ins, votes // unit]
        self.parts = votes // self.fan_ins[0]
        """The number of first sums in a group: those that add the votes themselves."""
        self.top = top * self.fan_ins[-1] * sum(weights)
        """The greatest score."""
        power = sum(weight**2 for weight in weights)
        self.effective_votes = power * min(
            votes // len(weights), _VOTES_A_STEP * top * self.fan_ins[-1]
        )
        """The number of votes in a plain count whose score would spread about as widely."""

    def __call__(self, votes: Tensor) -> Tensor:
        """The scores, [sample, group], of [sample, vote]. This defines them and their gradient."""
        sums = votes.unflatten(1, (-1, self.fan_ins[0])).sum(dim=2)
        for stage, fan_in in zip(self.stages, self.fan_ins[1:], strict=True):
            fixed = sums.detach()
            words = stage(fixed) + stage.slopes(fixed) * (sums - fixed)
            sums = words.unflatten(1, (-1, fan_in)).sum(dim=2)
        return (sums.unflatten(1, (-1, len(self.weights))) * sums.new_tensor(self.weights)).sum(2)

    def scores(self, sums: NDArray[Any], slopes: NDArray[Any] | None = None) -> NDArray[Any]:
        """[group, sample] from the first sums, [part, sample]. `slopes` gets the slope of each."""
        for stage, fan_in in zip(self.stages, self.fan_ins[1:], strict=True):
            if slopes is not None:
                below = slopes.reshape(len(sums), -1, sums.shape[1])
                below *= stage.slopes(sums)[:, None]
            sums = stage(sums).reshape(-1, fan_in, sums.shape[1]).sum(axis=1, dtype=sums.dtype)
        if self.weights == (1,):
            return sums
        weights = np.array(self.weights, sums.dtype)
        if slopes is not None:
            below = slopes.reshape(len(sums) // len(weights), len(weights), -1)
            below *= weights[:, None]
        return np.einsum("gws,w->gs", sums.reshape(-1, len(weights), sums.shape[1]), weights)

    def export(self, builder: LayerBuilder, sources: Sequence[int]) -> Sequence[int]:
        """Add the nodes that count `sources`, and return the numbers of the scores."""

        def shares(size: int) -> list[tuple[int, ...]]:
            return [tuple(sources[at : at + size]) for at in range(0, len(sources), size)]

        width = 1
        for number, stage in enumerate(self.stages, 1):
            sums = np.sum(list(product(range(1 << width), repeat=stage.words)), axis=1)
            table = {"widths": (width,) * stage.words, "entries": stage(sums).tolist()}
            tables = [WordTable(sources=share, **table) for share in shares(stage.words)]
            sources = builder.add_nodes(f"counts{number}", tables, "head")
            width = stage.top.bit_length()
        weights = tuple(np.repeat(self.weights, self.fan_ins[-1]).tolist())
        nodes = [Sum(sources=each, weights=weights) for each in shares(len(weights))]
        return builder.add_nodes("scores", nodes, "head")
