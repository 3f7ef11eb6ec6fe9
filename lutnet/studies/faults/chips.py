"""Simulated chips, whose errors at one rate include those at every lower rate."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from lutnet.data.metrics import Measure
from lutnet.progress import progress
from lutnet.record import Record

Bits = NDArray[np.bool_]
Chances = Callable[[int], float | NDArray[np.floating]]
"""Given a chip's number, the chance of an error: one for all stored bits, or one for each."""


@runtime_checkable
class ScoredMemory(Protocol):
    """The stored bits of a model, with samples to score it on."""

    @property
    def bits(self) -> Bits: ...
    @property
    def parts(self) -> Mapping[str, int]:
        """How many of the bits each layer has."""

    @property
    def measure(self) -> Measure: ...
    @property
    def samples(self) -> int: ...
    def score(self, flips: Bits) -> float:
        """The measure, with the bits that are marked in `flips` inverted."""


class Spread(Record):
    """Scores over the chips: accuracy, or R² for a value."""

    rate: float
    """The mean chance that a bit is flipped."""
    accuracy: float
    """The mean."""
    deviation: float
    worst: float
    best: float
    chips: tuple[float, ...]


class Chips:
    """Each chip draws a uniform number per bit, and flips the bit if it is below the error rate."""

    def __init__(self, memory: ScoredMemory, count: int, seed: int) -> None:
        self.memory, self.count, self.seed = memory, count, seed
        self.clean = memory.score(np.zeros_like(memory.bits))

    def draws(self, chip: int) -> NDArray[np.float64]:
        return np.random.default_rng((self.seed, chip)).random(len(self.memory.bits))

    def at_rates(self, rates: Sequence[float]) -> list[Spread]:
        return self.under([lambda _, rate=rate: rate for rate in rates])  # type: ignore[misc]

    def under(self, conditions: Sequence[Chances]) -> list[Spread]:
        rates, scores = np.empty((2, len(conditions), self.count))
        with progress("Simulating chips", scores.size) as update:
            for chip in range(self.count if conditions else 0):
                draws = self.draws(chip)
                for index, condition in enumerate(conditions):
                    chances = condition(chip)
                    flips = draws < chances
                    rates[index, chip] = np.mean(chances)
                    scores[index, chip] = self.memory.score(flips) if flips.any() else self.clean
                    update(chip * len(conditions) + index + 1)
        return [
            Spread(
                rate=_mean(rate),
                accuracy=_mean(row),
                deviation=float((row - row[0]).std()),
                worst=row.min(),
                best=row.max(),
                chips=row.tolist(),
            )
            for rate, row in zip(rates, scores, strict=True)
        ]


def _mean(values: NDArray[np.float64]) -> float:
    """The mean, which is exact where the values are all equal."""
    return float(values[0] + (values - values[0]).mean())
