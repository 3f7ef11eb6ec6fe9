"""The input changes ("moves") that are enough to find a Lipschitz constant.

If a third valid input lies on a shortest path between two inputs, then by the triangle inequality
on the outputs, one of the two halves has a ratio at least as great as the whole. So only pairs with
no input between them need checking. Where distances add, such a pair differs in one word, or only
in the words under L∞.
"""

from collections.abc import Iterator
from fractions import Fraction
from typing import Literal, NamedTuple

import numpy as np

from lutnet.boolean.lipschitz.coding import Listed, OneHot, Thermometer
from lutnet.boolean.lipschitz.metric import Space, Word, shortest_detours
from lutnet.errors import LutnetError

MAX_DISTANCES = 1 << 16


class Move(NamedTuple):
    """Pairs of inputs that differ only in `words`, by `distance` at most.

    A `flip` sets bit `position`, a `step` goes up one rank, and a `jump` is any change within
    `distance`.
    """

    kind: Literal["flip", "step", "jump"]
    words: tuple[Word, ...]
    distance: Fraction = Fraction(1)
    position: int = 0
    ranks: tuple[int, ...] = ()
    """The only ranks that a step starts from. If it is empty, a step starts from any."""

    @property
    def nets(self) -> list[int]:
        """The input nets that may change."""
        if self.kind == "flip":
            return [self.words[0].nets[self.position]]
        return [net for word in self.words for net in word.nets]


def moves(space: Space) -> list[Move]:
    """Moves that cover every pair of inputs with none between them, each at its exact distance."""
    words = [word for word in space.words if word.coding.count > 1]
    together = tuple(word for word in words if word.metric == "linf")
    if len(together) < 2:
        return [move for word in words for move in _alone(word)]
    found = [move for word in words if word.metric != "linf" for move in _alone(word)]
    return found + [Move("jump", together, Fraction(size)) for size in _diagonals(together)]


def _alone(word: Word) -> Iterator[Move]:
    if isinstance(word.coding, Listed) or callable(word.metric):
        matrix, divisor = word.matrix
        for size in np.unique(matrix[(shortest_detours(matrix) > matrix) & (matrix > 0)]):
            yield Move("jump", (word,), Fraction(int(size), divisor))
    elif word.metric == "hamming" and isinstance(word.coding, OneHot):
        yield Move("jump", (word,), Fraction(2))
    elif word.coding.width > 1 and (word.metric != "hamming" or type(word.coding) is Thermometer):
        yield Move("step", (word,))
    else:
        for position in range(word.coding.width):
            yield Move("flip", (word,), position=position)


def _diagonals(words: tuple[Word, ...]) -> list[int]:
    """The L∞ distances at which two inputs can have no other input between them."""
    if all(word.coding.consecutive for word in words):
        return [1]
    # A word with gaps in its values may have no value in between, so every distance is needed.
    sizes: set[int] = set()
    for word in words:
        if not word.coding.consecutive:
            sizes.update(word.matrix[0].ravel().tolist())
        elif word.coding.count <= MAX_DISTANCES:
            sizes.update(range(word.coding.count))
        else:
            raise LutnetError(
                f"{word.name} has over {MAX_DISTANCES} values, too many to share L∞ with a coding "
                "whose values have gaps."
            )
    return sorted(sizes - {0})
