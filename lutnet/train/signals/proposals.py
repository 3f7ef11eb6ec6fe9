"""Features for the search to try: random ones, and small changes to good ones."""

import random
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutnet.train.signals.features import (
    MOST_TAPS,
    Channel,
    Comb,
    Event,
    Filter,
    Simple,
    Tap,
    filters_in,
)
from lutnet.train.signals.windows import filtered
from lutnet.train.trainer.coding import roundest

_SURVEY_VALUES = 1 << 17
_RUNGS = (0.0003, 0.002, 0.008, 0.025, 0.06, 0.12, 0.2, 0.3, 0.42)
_QUANTILES = (*_RUNGS, *(1 - share for share in reversed(_RUNGS)))
_FILTER_BITS = (6, 9, 12)
_SUMMED_BITS = (4, 6)
_MOST_COMBS = 5
_JOINS = (0b0110, 0b0110, 0b1000, 0b0100, 0b0010, 0b0001)


class Proposals:
    """Draws features that mostly look no more than `reach` samples back.

    With `is_registered`, every adder and comparator is followed by a register, for a short path.
    """

    def __init__(self, words: NDArray[Any], seed: int, *, is_registered: bool) -> None:
        self.random, self.reach, self.delay = random.Random(seed), 0, int(is_registered)
        rows = max(200, _SURVEY_VALUES // words.shape[2])
        self.survey = words[np.random.default_rng(seed).permutation(len(words))[:rows]]
        self.stride = 1 + self.survey[:, 0].size // _SURVEY_VALUES
        ends = np.quantile(self.survey, (0.001, 0.999), axis=(0, 2))
        self.widths = [int(high - low).bit_length() for low, high in ends.T]
        self.thresholds = cache(self._thresholds)
        self.taps: Sequence[Tap] = ()
        """The taps of the best features so far, which are often worth using again."""

    def new(self) -> Simple:
        """A random new feature, which may reuse taps of the best features so far."""
        if self.random.random() < 0.03:
            return self._channel(_SUMMED_BITS)
        event = Event((self._tap()._replace(lag=self.delay),))
        return self._joined(event) if self.random.random() < 0.7 else event

    def on_lines(self, events: Sequence[Event]) -> Event:
        """A random event that reuses the comparators and delay lines of `events`.

        It detects one pattern of its taps or the inverse pattern. With one tap, it is that tap.
        """
        taps = [tap for event in events for tap in event.taps]
        first, count = self.random.choice(taps), self.random.choice((1, 2, 2, 2, 3, 3, 4, 4))
        chosen = {first._replace(lag=self.delay): None}
        for _ in range(count - 1):
            tap = first if self.random.random() < 0.85 else self.random.choice(taps)
            longest = self.random.choice([each.lag for each in taps if each[:2] == tap[:2]])
            lag = self.random.randint(self.delay, max(longest, tap.lag, self.delay + 2))
            chosen[tap._replace(lag=lag)] = None
        last = (1 << len(chosen)) - 1
        pattern = self.random.randint(0, last) // 2 if last > 3 else 1
        table = 1 << pattern | 1 << last - pattern if last > 1 else 0b10
        return Event(tuple(sorted(chosen, key=lambda tap: tap.lag)), table)

    def changed(self, feature: Simple) -> Simple:
        """`feature` with another lag, threshold, filter or table, or with a tap more or less."""
        if isinstance(feature, Channel):
            return feature._replace(shift=max(0, feature.shift + self.random.choice((-1, 1))))
        taps, table = feature
        chance, at = self.random.random(), self.random.randrange(len(taps))
        if chance < 0.3 and len(taps) < MOST_TAPS:
            return self._joined(feature)
        if chance < 0.5 and len(taps) > 1:
            flips = {self.random.randrange(1 << len(taps)) for _ in range(len(taps) - 1)}
            return self._tidy(taps, table ^ sum(1 << entry for entry in flips))
        old = taps[at]
        if chance < 0.65 and len(taps) > 1:
            step = round(self.random.gauss(0, 1 + old.lag / 5)) or 1
            new = old._replace(lag=max(0, old.lag + step))
        elif chance < 0.8:
            ladder = self.thresholds(old.source)
            rung = ladder.index(old.at_least) + self.random.choice((-2, -1, -1, 1, 1, 2))
            new = old._replace(at_least=ladder[rung % len(ladder)])
        elif chance < 0.9:
            source = self._changed_filter(old.source)
            before, after = self.thresholds(old.source), self.thresholds(source)
            rung = after[before.index(old.at_least) * len(after) // len(before)]
            new = Tap(source, rung if old.at_least or 0 not in after else 0, old.lag)
        else:
            new = self._tap()._replace(lag=old.lag)
        if new.lag == old.lag and self.random.random() < 0.5:
            # Taps on one delay line change together.
            moved = (new._replace(lag=tap.lag) if tap[:2] == old[:2] else tap for tap in taps)
            return self._tidy(tuple(moved), table)
        return self._tidy((*taps[:at], new, *taps[at + 1 :]), table)

    def _joined(self, event: Event) -> Event:
        """The AND, OR or XOR of `event` and one more tap, either of which may be inverted."""
        tap = self.random.choice(event.taps) if self.random.random() < 0.5 else self._tap()
        taps = (*event.taps, tap._replace(lag=self._lag() * (self.random.random() < 0.85)))
        join, size = self.random.choice(_JOINS), 1 << len(event.taps)
        entries = (
            join >> (event.table >> i % size & 1 | i // size * 2) & 1 for i in range(2 * size)
        )
        return self._tidy(taps, sum(entry << i for i, entry in enumerate(entries)))

    def _tidy(self, taps: tuple[Tap, ...], table: int) -> Event:
        """Normalise an event: drop the taps that its table ignores, and make the lags minimal."""
        entries = range(1 << len(taps))
        for at in range(len(taps) if len(taps) > 1 else 0):
            low, high = ([table >> i & 1 for i in entries if i >> at & 1 == bit] for bit in (0, 1))
            if low == high:
                kept = sum(entry << i for i, entry in enumerate(low))
                return self._tidy(taps[:at] + taps[at + 1 :], kept)
        least = min(tap.lag for tap in taps) - self.delay
        taps = tuple(tap._replace(lag=tap.lag - least) for tap in taps)
        return Event(taps, table) if len(taps) > 1 else Event(taps)

    def _tap(self) -> Tap:
        chance = self.random.random() if self.taps else 1
        if chance < 0.45:
            return self.random.choice(self.taps)
        source = self.random.choice(self.taps).source if chance < 0.7 else self._filter()
        ladder = self.thresholds(source)
        is_sign = 0 in ladder and self.random.random() < 0.3
        return Tap(source, 0 if is_sign else self.random.choice(ladder), 0)

    def _filter(self) -> Filter:
        if self.random.random() < 0.35:
            return Channel(self.random.randrange(len(self.widths)))
        source: Filter = self._channel(_FILTER_BITS)
        if self.random.random() < 0.15:
            # Means at lags of 1, 2, 4 and so on make a moving average.
            for stage in range(self.random.randint(1, _MOST_COMBS - 1)):
                source = Comb(source, source, 1 << stage, True, self.delay)
            return self._comb(source) if self.random.random() < 0.5 else source
        source = self._comb(source)
        return self._comb(source) if self.random.random() < 0.25 else source

    def _comb(self, source: Filter) -> Comb:
        is_mean = self.random.random() < 0.3
        if isinstance(source, Channel) and self.random.random() < 0.25:
            other = source._replace(number=self.random.randrange(len(self.widths)))
            if other != source:
                return Comb(source, other, 0, is_mean, self.delay)
        lag = self._lag() if self.random.random() < 0.3 else self.random.choice((1, 1, 2, 4))
        return Comb(source, source, lag, is_mean, self.delay)

    def _changed_filter(self, source: Filter) -> Filter:
        chance = self.random.random()
        if isinstance(source, Channel):
            return self._comb(self._channel(_FILTER_BITS, source.number))
        if chance < 0.3 and len(list(filters_in(source))) <= _MOST_COMBS:
            return self._comb(source)
        if chance < 0.45:
            return source.first
        if chance < 0.75:
            return source._replace(lag=max(1, source.lag + self.random.choice((-2, -1, 1, 2))))
        return self._rescaled(source, self.random.choice((-2, -1, 1, 2)))

    def _rescaled(self, source: Filter, bits: int) -> Filter:
        if isinstance(source, Channel):
            least = max(0, self.widths[source.number] - _FILTER_BITS[-1])
            return source._replace(shift=max(least, source.shift + bits))
        first, second = self._rescaled(source.first, bits), self._rescaled(source.second, bits)
        return source._replace(first=first, second=second)

    def _channel(self, widths: Sequence[int], number: int | None = None) -> Channel:
        number = self.random.randrange(len(self.widths)) if number is None else number
        return Channel(number, max(0, self.widths[number] - self.random.choice(widths)))

    def _lag(self) -> int:
        return int((self.reach + 1) ** self.random.random())

    def _thresholds(self, source: Filter) -> list[int]:
        """Cheap thresholds that cover the filter's values, with more of them in the tails."""
        values = filtered(source, self.survey)[
            :, min(source.history, self.survey.shape[2] // 2) :: self.stride
        ]
        ordered = np.sort(values, axis=None)
        edges = np.unique(ordered[(np.array(_QUANTILES) * len(ordered)).astype(int)]).tolist()
        return [roundest(*pair) for pair in pairwise(edges)] or [edges[0] + 1]
