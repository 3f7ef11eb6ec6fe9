"""Which rows of the training set make up each batch."""

import numpy as np
from numpy.typing import NDArray

from lutnet.train.kernels.lut import Floats

_CONSIDERED = 8  # Rows looked at for each one drawn.
_NEARLY_ALWAYS = 0.93
_FLOOR = 0.1  # Even a row that was easy has this share of the mean difficulty.


class Sampler:
    """Uniform, or while it is focused, in proportion to the size of each row's last gradients.

    A large network gets nearly every row right, and learns nothing from those. The bias of drawing
    hard rows is only half undone by weights, which trains better than undoing all of it.
    """

    def __init__(self, rows: int, *, focus: bool | None) -> None:
        """With a `focus` of None, the network's score decides: see `follow`."""
        self.rows, self.focus, self.is_focused = rows, focus, bool(focus)
        self.difficulty = np.full(0 if focus is False else rows, 0.5, np.float32)
        self._floor = self._norm = 1.0

    def follow(self, training_score: float) -> None:
        """Focus only a network that is nearly always right: else the hard rows are mostly noise."""
        if self.focus is None:
            self.is_focused = training_score > _NEARLY_ALWAYS

    def draw(self, generator: np.random.Generator, steps: int, batch: int) -> NDArray[np.int64]:
        """Row numbers as [step, sample]."""
        if not self.is_focused:
            return generator.integers(self.rows, size=(steps, batch))
        count = steps * batch
        considered = generator.integers(self.rows, size=_CONSIDERED * count)
        difficulty = self.difficulty[considered]
        self._floor = _FLOOR * float(difficulty.mean()) + 1e-9
        rows = considered[by_weight(difficulty + self._floor, count)]
        self._norm = float(np.mean((self.difficulty[rows] + self._floor) ** -0.5))
        return generator.permutation(rows).reshape(steps, batch)

    def weigh(self, gradient: Floats, rows: NDArray[np.int64]) -> None:
        """Note how hard `rows` were, and weigh their `gradient`, [group, sample], in place."""
        if self.is_focused:
            before = self.difficulty[rows]
            self.difficulty[rows] = before / 2 + np.abs(gradient).sum(axis=0) / 4
            gradient *= (before + self._floor) ** -0.5 / self._norm


def by_weight(weights: NDArray[np.floating], count: int) -> NDArray[np.int64]:
    """`count` row numbers in order, among which each row comes as often as its weight says."""
    ends = np.cumsum(weights, dtype=np.float64)
    return np.searchsorted(ends, (np.arange(count) + 0.5) * ends[-1] / count)
