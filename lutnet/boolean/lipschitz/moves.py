"""The changes of input among which a Lipschitz constant is reached.

If a third valid input lies on a shortest way between two, the output's triangle inequality gives
one of the halves a ratio as great as the whole's. So only pairs with nothing between them count.
Where distances add, such a pair differs in one word, or only in the words under L∞.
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

    A `flip` sets bit `position`, a `step` goes up one rank, and a `jump` is any change so short.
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
    """Every pair with nothing between is in some move that has just its distance."""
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
    """The distances under L∞ at which a pair can have nothing between."""
    if all(word.coding.consecutive for word in words):
        return [1]
    # A word with gaps may be unable to stop where the others do, so every distance counts.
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
