"""Choosing the features of a front end, one at a time, by what each adds for its LUTs."""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from lutnet.train.signals.features import Event, Feature, FeatureCosts, Filter, Parts, Simple
from lutnet.train.signals.probe import Floats, Judge, Labels, Probe
from lutnet.train.signals.proposals import Proposals
from lutnet.train.signals.windows import Windows

_GENERATIONS = 6
_PARENTS = 16
_REMEMBERED = 120
_BATCH = 32
_MOST_PLANE_BYTES = 600_000_000
_COMPARED_A_TRIAL = 60_000
"""Limits the time spent on new comparators: the samples compared for each feature tried."""
_SHARED_LATER = 0.5
"""Later features will share new filters and delay lines, so the first pays only this part."""
_MOST_FEATURES = 96
_NEAR_MISSES = (3, 10, 25, 60, 120)
_POOL = 240
_FEW_LUTS = 3


class FeatureSearch:
    """An evolutionary search. `trials` features are tried for each one that is chosen."""

    def __init__(
        self,
        windows: Windows,
        labels: Labels,
        costs: FeatureCosts,
        proposals: Proposals,
        trials: int,
    ) -> None:
        self.windows, self.labels, self.costs, self.proposals = windows, labels, costs, proposals
        self.trials, self.frames = trials, costs.frames
        self.generator = np.random.default_rng(proposals.random.getrandbits(32))
        self.runners_up: list[Simple] = []
        self.near_misses: list[Simple] = []
        self.own, self.shared = cache(costs.own), cache(costs.shared)
        self.columns = cache(lambda feature: self.measure(windows, feature))

    def luts(self, features: Sequence[Feature]) -> float:
        return sum(map(self.own, features)) + sum(self._parts(features).values())

    def probe(self, features: Sequence[Simple]) -> Probe:
        columns = [np.empty((0, len(self.windows)), np.float32), *map(self.columns, features)]
        return self.fitted(np.vstack(columns), self.labels)

    def fitted(self, columns: Floats, labels: Labels) -> Probe:
        return Probe(columns, labels, 0.03 if self.frames.columns > 1 else 0.003)

    def grow(self, features: Sequence[Simple], luts: float) -> list[Simple]:
        """`features`, and as many more as fit in `luts`."""
        chosen = list(features)
        while len(chosen) < _MOST_FEATURES and (best := self._best(chosen, luts)):
            chosen.append(best)
        return chosen

    def revise(self, features: Sequence[Simple], luts: float) -> list[Simple]:
        """Choose each feature again, now that the others are known."""
        chosen, least = list(features), self.probe(features).losses.sum()
        for old in features:
            others = [feature for feature in chosen if feature != old]
            new = self._best(others, luts, old)
            if new and new != old and (loss := self.probe([*others, new]).losses.sum()) < least:
                chosen, least = [*others, new], loss
        return self.grow(chosen, luts)

    def pool(self, features: Sequence[Simple]) -> list[Simple]:
        """`features`, and other events that mostly reuse their comparators and delay lines."""
        parts, events = self._parts(features), [f for f in features if isinstance(f, Event)]
        drawn = [self.proposals.on_lines(events) for _ in range(2 * _POOL if events else 0)]
        near = [f for f in self.near_misses if isinstance(f, Event)]
        cheap = [f for f in near if self._added(f, parts) <= _FEW_LUTS][: _POOL // 3]
        within = (f for f in (*features, *cheap, *drawn) if f.history <= self.frames.reach)
        return list(dict.fromkeys(within))[:_POOL]

    def measure(self, windows: Windows, feature: Simple) -> Floats:
        """The feature as [column, window], scaled so that its noise is similar at every value."""
        sums = windows.sums(feature, self.frames).astype(np.float32)
        most = self.frames.length * len(self.frames.ages(feature)) // len(sums)
        if isinstance(feature, Event):
            return np.sqrt(sums) - np.sqrt(most - sums)
        return sums / np.float32(most**0.5)

    def _parts(self, features: Iterable[Feature]) -> Parts:
        parts: Parts = {}
        for feature in features:
            for key, luts in self.shared(feature).items():
                parts[key] = max(parts.get(key, 0), luts)
        return parts

    def _added(self, feature: Feature, parts: Parts) -> float:
        return sum(max(0, luts - parts.get(key, 0)) for key, luts in self.shared(feature).items())

    def _best(self, chosen: list[Simple], luts: float, *seeds: Simple) -> Simple | None:
        """The best addition to `chosen` that keeps them within `luts`."""
        parts, room, proposals = self._parts(chosen), luts - self.luts(chosen), self.proposals
        if chosen and room < min(map(self.own, chosen)):
            return None
        proposals.reach = self.frames.reach
        judge = Judge(self.probe(chosen), self.generator)
        hard, planes = self.windows.take(judge.rows), self.windows.planes
        samples = self.windows.words[:, 0].size
        self._forget_planes([*chosen, *seeds, *self.runners_up], 8 * _MOST_PLANE_BYTES // samples)
        merits: dict[Simple, float] = dict.fromkeys(chosen, 0)
        ranked: list[Simple] = []
        tried = [*seeds, *self.runners_up]
        for generation in range(_GENERATIONS):
            parents = (ranked[:_PARENTS] + list(seeds) * 4) or chosen
            proposals.taps = [t for f in chosen + parents if isinstance(f, Event) for t in f.taps]
            for _ in range(self.trials // _GENERATIONS):
                is_new = not parents or proposals.random.random() < (0.2 if generation else 0.7)
                parent = None if is_new else proposals.random.choice(parents)
                tried.append(proposals.changed(parent) if parent else proposals.new())
            allowance = 2 + self.trials // _GENERATIONS * _COMPARED_A_TRIAL // samples
            areas: dict[Simple, float] = {}
            wanted: set[tuple[Filter, int]] = set()
            for feature in dict.fromkeys(tried):
                if feature in merits or feature.history > self.frames.reach:
                    continue
                taps = feature.taps if isinstance(feature, Event) else ()
                missing = {tap[:2] for tap in taps if tap[:2] not in planes} - wanted
                if missing and len(wanted) >= allowance:
                    continue
                added = self._added(feature, parts)
                if self.own(feature) + added <= room:
                    areas[feature] = self.own(feature) + _SHARED_LATER * added
                    wanted |= missing
            tried = list(areas)
            for feature, gain in zip(tried, self._gains(judge, hard, tried), strict=True):
                merits[feature] = gain / areas[feature]
            ranked = sorted(filter(merits.get, merits), key=merits.__getitem__, reverse=True)
            tried = []
        self.runners_up = ranked[1:_REMEMBERED]
        self.near_misses += [ranked[rank] for rank in _NEAR_MISSES if rank < len(ranked)]
        return ranked[0] if ranked else None

    def _gains(self, judge: Judge, hard: Windows, features: list[Simple]) -> Iterable[float]:
        for first in range(0, len(features), _BATCH):
            batch = features[first : first + _BATCH]
            values = np.zeros((len(batch), self.frames.columns, len(hard)), np.float32)
            for place, feature in zip(values, batch, strict=True):
                measured = self.measure(hard, feature)
                place[: len(measured)] = measured
            yield from judge.gains(values).tolist()

    def _forget_planes(self, features: list[Simple], most: int) -> None:
        planes = self.windows.planes
        needed = {tap[:2] for each in features if isinstance(each, Event) for tap in each.taps}
        for key in [key for key in planes if key not in needed][: max(0, len(planes) - most)]:
            del planes[key]
