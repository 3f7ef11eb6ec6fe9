"""Which sums of two words are worth their adders, judged by the teacher's slopes.

Comparators on single words follow a slanted boundary as a staircase, which takes more steps the
further the teacher's answer moves over each word's spread. So the effort of a row is taken as the
sum of `|slope * spread| ** 0.7` over the words. A sum of two words can take over the slope of
either one, and saves much where their slopes are in step, or where they are strongly correlated.
"""

from dataclasses import replace
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutnet.data.quantisers import FixedWord
from lutnet.data.samples import Samples
from lutnet.data.split import some_rows
from lutnet.data.words import quantise
from lutnet.train.settings import Settings
from lutnet.train.trainer.augment import Teach
from lutnet.train.trainer.coding import InputCoding, adder_size
from lutnet.train.trainer.shapes import classes_of
from lutnet.train.word_sums import Addend, WordSum

_POWER = 0.7
_ROWS = 1000
_ROWS_SEEN_FOR_ONE = 8
_MOST_ANSWERS = 60_000
_MOST_FEATURES, _PAIRED_FEATURES = 256, 16
_NUDGE = 0.1  # Of a word's spread.
_STEPS_A_SPREAD = 16
_MOST_SUMS = 12
_LEAST_LUTS = 30
_LEAST_GAIN = 0.015
_MOST_SHARE = 0.25
_MOST_BITS = 24
_LEVELS_AFTER = 4  # A comparator, a vote and the count of the votes.


class _Direction(NamedTuple):
    """`first + factor * second`, where the factor is plus or minus a power of two."""

    first: int
    second: int
    factor: float
    spread: float

    def word_sum(self) -> WordSum:
        """Without the low bits that are small beside its spread."""
        power = round(np.log2(abs(self.factor)))
        shift = max(round(np.log2(self.spread / _STEPS_A_SPREAD)), min(0, power))
        terms = (self.first, shift, 1), (self.second, shift - power, int(np.sign(self.factor)))
        return tuple(Addend(word, max(0, by), sign << max(0, -by)) for word, by, sign in terms)


def choose_sums(
    samples: Samples,
    coding: InputCoding,
    teach: Teach,
    settings: Settings,
    luts: int,
    levels: int | None,
) -> list[WordSum]:
    """Those that are likely to save more of `luts` than they take, and leave room in `levels`."""
    words = coding.quantisers
    most = _MOST_SUMS if settings.inputs.sums is None else settings.inputs.sums
    numbers = [at for at, word in enumerate(words) if isinstance(word, FixedWord) and word.bits > 2]
    if not most or luts < _LEAST_LUTS or not 2 <= len(numbers) <= _MOST_FEATURES:
        return []
    rows = min(_ROWS, _MOST_ANSWERS // (2 * len(numbers)))
    samples = samples.take(some_rows(len(samples), _ROWS_SEEN_FOR_ONE * rows))
    columns = quantise(words, samples).T.astype(np.float64)
    spreads = _spread(columns)
    slopes = _slopes(samples, coding, teach, numbers, spreads, rows)
    efforts = _effort(slopes * spreads[:, None])
    whole = efforts.sum()
    order = np.argsort(-efforts.sum(axis=1), kind="stable")[:_PAIRED_FEATURES]
    paired = sorted(word for word in order.tolist() if efforts[word].any())

    def moved(direction: _Direction) -> tuple[float, NDArray[np.float64]]:
        """The share of the effort that the direction saves, and the slope that it takes over."""
        first, second, factor, spread = direction
        taken = np.stack([np.zeros_like(slopes[first]), slopes[first], slopes[second] / factor])
        left = _effort(taken * spread) + _effort((slopes[first] - taken) * spreads[first])
        left += _effort((slopes[second] - factor * taken) * spreads[second])
        return (left[0] - left.min(axis=0)).sum() / whole, np.choose(left.argmin(axis=0), taken)

    gains = {}
    for (first, second), sign, power in product(combinations(paired, 2), (1, -1), (-1, 0, 1)):
        factor = sign * 2.0 ** (round(np.log2(spreads[first] / spreads[second])) + power)
        if spread := float(_spread(columns[first] + factor * columns[second])):
            direction = _Direction(first, second, factor, spread)
            gains[direction] = moved(direction)[0]

    sums: list[WordSum] = []
    room = _MOST_SHARE * luts
    while gains and len(sums) < most:
        best = max(gains, key=gains.__getitem__)
        gains.pop(best)
        # Gains mostly fall as slopes are taken over, so only the leader is worked out again.
        gain, taken = moved(best)
        if gain < max(gains.values(), default=0):
            gains[best] = gain
            continue
        if gain < _LEAST_GAIN:
            break
        addends = best.word_sum()
        if not all(2 <= words[word].bits - shift <= _MOST_BITS for word, shift, _ in addends):
            continue
        cost, depth = adder_size(words, addends, settings.target)
        if cost <= min(room, gain * luts) and (levels is None or depth + _LEVELS_AFTER <= levels):
            sums.append(addends)
            room -= cost
            slopes[best.first] -= taken
            slopes[best.second] -= best.factor * taken
    return sums


def _spread(columns: NDArray[np.float64]) -> NDArray[np.float64]:
    middle = np.median(columns, axis=-1, keepdims=True)
    return np.asarray(np.abs(columns - middle).mean(axis=-1))


def _effort(change: NDArray[np.float64]) -> NDArray[np.float32]:
    return np.abs(change).astype(np.float32) ** _POWER


def _slopes(
    samples: Samples,
    coding: InputCoding,
    teach: Teach,
    numbers: list[int],
    spreads: NDArray[np.float64],
    rows: int,
) -> NDArray[np.float64]:
    """[word, row]: how a value, or the lead of the best class in a close case, follows a word."""
    answers, outputs = teach(samples), samples.outputs
    chosen, readings, start = [], [], 0
    for output in outputs:
        classes, count = classes_of(output.target), max(1, rows // len(outputs))
        own = answers[:, start : start + max(1, classes)]
        reading = np.zeros(answers.shape)
        if classes:
            ranked = start + np.argsort(-own, axis=1, kind="stable")[:, :2]
            np.put_along_axis(reading, ranked, [1, -1], axis=1)
            chosen.append(np.argsort((reading * answers).sum(axis=1), kind="stable")[:count])
        else:
            reading[:, start] = 1 / (own.std() or 1)
            chosen.append(some_rows(len(samples), count))
        readings.append(reading[chosen[-1]])
        start += own.shape[1]

    near, reading = samples.take(np.concatenate(chosen)), np.concatenate(readings)
    numbers = [word for word in numbers if spreads[word]]
    nudged = np.tile(near.values, (len(numbers), 2, 1, 1))
    moves = np.zeros((len(numbers), len(near)))
    for both, move, word in zip(nudged, moves, numbers, strict=True):
        step = coding.quantisers[word].step  # type: ignore[union-attr]
        nudge = step * max(1, round(_NUDGE * spreads[word])) * np.array([[-1.0], [1.0]])
        seen = np.nanmin(samples.values[:, word]), np.nanmax(samples.values[:, word])
        both[:, :, word] = ends = np.clip(near.values[:, word] + nudge, *seen)
        move[:] = np.nan_to_num(ends[1] - ends[0]) / step
    slopes = np.zeros((len(spreads), len(near)))
    if numbers:
        values = nudged.reshape(-1, nudged.shape[-1])
        found = teach(replace(near, values=values, targets=None)).reshape(*nudged.shape[:3], -1)
        slopes[numbers] = ((found[:, 1] - found[:, 0]) * reading).sum(axis=2) / moves.clip(1)
    return slopes
