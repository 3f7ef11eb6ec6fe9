"""The teacher of an anomaly detector: how unusual a row is, and unusual rows to learn that from."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutnet.data.samples import Samples
from lutnet.train.kernels.lut import Floats

_NEIGHBOURS = 5
_TREES = 100
_MOST_REFERENCE_ROWS = 2000
_MOST_RANKED_ROWS = 10_000
_MOST_CATEGORIES = 16
_LOGITS_A_DEVIATION = 1.3
_EVEN_CHANCE_AT = 1.0
_STRAY_SHARE = 0.4
FAR = 4
"""A value that lies so many times the width of the normal range outside it always alarms."""


class Novelty:
    """Ranks a row among normal ones, by the mean verdict of three measures.

    The distance to the nearest rows finds the gaps between them, the Mahalanobis distance finds a
    broken correlation, and an isolation forest finds a single odd feature.
    """

    def __init__(self, normal: Samples, seed: int) -> None:
        from sklearn.covariance import LedoitWolf
        from sklearn.ensemble import IsolationForest
        from sklearn.neighbors import NearestNeighbors

        rows = np.random.default_rng(seed).permutation(len(normal))
        values = np.ma.masked_invalid(normal.values[rows[:_MOST_RANKED_ROWS]].astype(np.float64))
        self.middle = np.ma.median(values, axis=0).filled(0)
        self.spread = np.abs(values - self.middle).mean(axis=0).filled(0)
        self.spread = np.where(self.spread > 0, self.spread, 1e-3 * np.abs(self.middle) + 1e-9)
        if normal.image_shape:
            self.spread[:] = self.spread.mean()
        self.gappy = np.flatnonzero(np.ma.getmaskarray(values).any(axis=0))
        self.common = {
            column: np.argsort(-np.bincount(values[:, column].compressed().astype(int)))
            for column in normal.categories
        }
        points = self._points(values.filled(np.nan))
        count = min(_MOST_REFERENCE_ROWS, len(points) * 2 // 3)
        self.near = NearestNeighbors(n_neighbors=min(_NEIGHBOURS, count), algorithm="brute")
        self.near.fit(points[:count])
        self.forest = IsolationForest(n_estimators=_TREES, random_state=seed)
        self.forest.fit(plain := self._plain(values.filled(np.nan)))
        self.deviation = plain.std(axis=0).clip(1)
        self.ellipsoid = LedoitWolf().fit(plain / self.deviation)
        self.usual = np.sort(self._measures(values[count:].filled(np.nan)))

    def __call__(self, values: NDArray[Any]) -> Floats:
        """For each [row, class], a chance of an anomaly that rises evenly with the row's normal
        score."""
        from scipy.special import expit, ndtri

        deviations = []
        for usual, found in zip(self.usual, self._measures(values), strict=True):
            ranks = np.searchsorted(usual, found) + np.searchsorted(usual, found, side="right")
            beyond = np.log(np.maximum(1, found / max(usual[-1], 1e-9)))
            deviations.append(ndtri((ranks + 1) / (2 * len(usual) + 2)) + 3 * beyond)
        mixed = np.mean(deviations, axis=0)
        chance = expit(_LOGITS_A_DEVIATION * (mixed - _EVEN_CHANCE_AT))
        return np.column_stack([1 - chance, chance]).astype(np.float32)

    def _measures(self, values: NDArray[Any]) -> NDArray[np.float64]:
        distances = self.near.kneighbors(self._points(values))[0].mean(axis=1)
        plain = self._plain(values)
        centred = plain / self.deviation - self.ellipsoid.location_
        radii = np.sqrt((centred @ self.ellipsoid.precision_ * centred).sum(axis=1).clip(0))
        return np.array([distances, radii, -self.forest.score_samples(plain)])

    def _plain(self, values: NDArray[Any]) -> NDArray[Any]:
        return np.nan_to_num((values - self.middle) / self.spread).clip(-1e30, 1e30)

    def _points(self, values: NDArray[Any]) -> NDArray[np.float32]:
        """Heavy tails are drawn in, so that they do not hide the other features."""
        numbers = np.delete(np.arcsinh(self._plain(values) / 2), list(self.common), axis=1)
        flags = [values[:, [c]] == order[:_MOST_CATEGORIES] for c, order in self.common.items()]
        return np.hstack([numbers, np.isnan(values[:, self.gappy]), *flags], dtype=np.float32)


def strayed(rows: NDArray[Any], normal: Samples, generator: np.random.Generator) -> NDArray[Any]:
    """`rows`, of which some are moved off the normal ones: a little or far, in few features or all.

    A feature moves by a multiple of its difference from another row's. With a multiple of -1 it
    takes that row's value, which is usual on its own and breaks only the pattern.
    """
    count, features = rows.shape
    others = normal.values[generator.integers(len(normal), size=count)].astype(np.float64)
    share = features ** -generator.random((count, 1))
    moves = generator.random(rows.shape) < share
    moves &= generator.random((count, 1)) < _STRAY_SHARE
    size = np.exp(generator.normal(0.3, 1, (count, 1))) * generator.choice([-1, 1], (count, 1))
    swaps = (generator.random((count, 1)) < 0.3) | np.isin(range(features), list(normal.categories))
    far = rows + size * (rows - others)
    moved = np.where(moves, np.where(swaps | np.isnan(far), others, far), rows)
    return moved.clip(0, 255).astype(np.uint8) if rows.dtype == np.uint8 else moved


def normal_range(column: NDArray[Any]) -> tuple[float, float, float]:
    """The least and the greatest normal value, and a width that is never 0."""
    low, high = float(np.fmin.reduce(column)), float(np.fmax.reduce(column))
    if math.isnan(low):
        return 0, 0, 1
    return low, high, high - low or (1 if low.is_integer() else abs(low) / 4)


def with_room(normal: Samples) -> Samples:
    """`normal` and two far rows, so that words chosen for it do not saturate near normal values."""
    if normal.image_shape or normal.values.dtype == np.uint8:
        return normal
    low, high, width = np.array([normal_range(column) for column in normal.values.T]).T
    roomy = normal.take(np.r_[0, 0, : len(normal)])
    values = roomy.values.astype(np.float64)
    values[:2] = low - FAR * width, high + FAR * width
    return replace(roomy, values=values)
