"""A linear model that stands in for the network, and tells what another feature would add."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft, optimize, special

Floats = NDArray[np.float32]
FOLDS = 3
_RIDGE = 1.5e-3
_ITERATIONS = 30
_HARD_ROWS = 1500


@dataclass(frozen=True)
class Labels:
    """What the windows of a search should give."""

    targets: Floats
    """[window, class] with a 1 for the class, or standardised values as [window, output]."""
    weights: Floats
    folds: NDArray[np.intp]
    """The copies of a window, and the windows of a group, are in one fold."""
    is_value: bool

    def take(self, rows: Any) -> "Labels":
        return Labels(self.targets[rows], self.weights[rows], self.folds[rows], self.is_value)


class Probe:
    """A cross-validated fit to `columns` [column, window]: each answer is an out-of-fold one."""

    def __init__(self, columns: Floats, labels: Labels, noise: float) -> None:
        """`noise` is the share of each word's variance that the network will not resolve."""
        self.labels, self.noise = labels, noise
        scaled = columns - columns.mean(axis=1, keepdims=True)
        scaled /= scaled.std(axis=1, keepdims=True) + 1e-6
        if len(columns) <= 64:
            # The network puts thresholds on its words, so add hinge terms to model that
            # nonlinearity.
            bends = [np.maximum(side * scaled - 0.5, 0) for side in (-1, 1)]
            scaled = np.vstack([scaled, *bends])
        self.basis = np.vstack([np.full((1, columns.shape[1]), 5, np.float32), scaled]).T
        self.answers = self._fit()

    @property
    def losses(self) -> Floats:
        """Each window's squared error. For classes, that is the Brier score."""
        return self.labels.weights * ((self.labels.targets - self.answers) ** 2).sum(axis=1)

    def _fit(self) -> Floats:
        basis, labels = self.basis, self.labels
        count, size = basis.shape
        # Whiten the basis. The loss is then well conditioned, so a few steps are enough.
        variances, axes = np.linalg.eigh(basis.T @ basis / count)
        stretch = (variances.clip(0) + 30 * _RIDGE) ** -0.5
        white = np.ascontiguousarray((basis @ (axes * stretch)).T)
        targets = np.ascontiguousarray(labels.targets.T)
        shares = (labels.folds != np.arange(FOLDS)[:, None, None]) * labels.weights
        shares /= shares.sum(axis=2, keepdims=True) + 1e-9

        def outputs(weights: NDArray[Any]) -> Floats:
            return (weights.astype(np.float32) @ white).reshape(FOLDS, -1, count)

        def loss(flat: NDArray[Any]) -> tuple[float, NDArray[Any]]:
            weights = flat.reshape(-1, size)
            answers = outputs(weights)
            if labels.is_value:
                losses = (answers - targets) ** 2 / 2
            else:
                answers -= answers.max(axis=1, keepdims=True)
                chances = np.exp(answers.clip(-30))
                totals = chances.sum(axis=1, keepdims=True)
                losses, answers = targets * (np.log(totals) - answers), chances / totals
            slopes = ((answers - targets) * shares).reshape(-1, count) @ white.T
            decay = _RIDGE * stretch**2 * weights
            total = np.sum(losses * shares, dtype=np.float64) + np.sum(decay * weights) / 2
            return float(total), (slopes + decay).ravel()

        start = np.zeros(FOLDS * len(targets) * size)
        options = {"maxfun": _ITERATIONS, "maxcor": 5}
        best = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
        answers = outputs(best.reshape(-1, size))[labels.folds, :, np.arange(count)]
        return answers if labels.is_value else special.softmax(answers, axis=1)


class Judge:
    """Rates candidate features against a Probe, on a sample that favours the hard windows."""

    def __init__(self, probe: Probe, generator: np.random.Generator) -> None:
        labels, answers, self.noise = probe.labels, probe.answers, probe.noise
        errors = labels.targets - answers
        curvatures = np.ones_like(answers) if labels.is_value else answers * (1 - answers) + 1e-3
        need = labels.weights * (curvatures.sum(axis=1) + (errors**2).sum(axis=1))
        chances = np.minimum(1, 1.3 * _HARD_ROWS * need / need.sum())
        self.rows = np.flatnonzero(generator.random(len(need)) < chances)
        weights = (labels.weights / chances)[self.rows, None]
        errors, curvatures = weights * errors[self.rows], weights * curvatures[self.rows]
        self.scale = np.sqrt(curvatures.sum(axis=1))
        basis = probe.basis[self.rows] * self.scale[:, None]
        variances, axes = np.linalg.eigh(basis.T @ basis)
        self.known = basis @ (axes * (variances.clip(0) + 1e-3 * curvatures.sum()) ** -0.5)
        self.totals = curvatures.sum(axis=0)
        errors -= curvatures * errors.sum(axis=0) / self.totals
        self.linear = np.hstack([errors, curvatures]) / self.scale[:, None]
        self.quadratic = curvatures / self.scale[:, None] ** 2

    def gains(self, features: Floats) -> Floats:
        """How far the loss would fall by a Newton step on each of [feature, column, window]."""
        count, columns, _ = features.shape
        features -= features.mean(axis=2, keepdims=True)
        blur = self.noise * np.einsum("fcw,fcw->f", features, features) / features[0].size + 0.02
        if columns > 1:
            # Neighbouring frames are correlated, and a cosine transform nearly decorrelates them.
            features = fft.dct(np.eye(columns, dtype=np.float32), norm="ortho").T @ features
        fresh = features.reshape(count * columns, -1) * self.scale
        fresh -= fresh @ self.known @ self.known.T
        slopes, means = np.hsplit(fresh @ self.linear, 2)
        spreads = np.square(fresh, out=fresh) @ self.quadratic - means**2 / self.totals
        spreads = spreads.clip(0) + blur.repeat(columns)[:, None] * self.totals
        return (slopes**2 / spreads).reshape(count, -1).sum(axis=1)
