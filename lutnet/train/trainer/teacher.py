"""The model that labels the noisy copies of a table's rows: trees, a neural network, or a mix.

Its probabilities are smoother than the labels, and right also where noise carries a row across
a boundary, so a small network can be shown far more rows than the data set has.
"""

from concurrent.futures import ThreadPoolExecutor
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from lutnet.train.kernels.lut import Floats
from lutnet.train.settings import Settings
from lutnet.train.trainer.perceptron import Perceptron, TailPerceptron
from lutnet.train.trainer.sampler import by_weight

_WORK = 5e10  # For each member at effort 1, in feature values that are looked at.
_LEAST_WORK = 2e9
_TREES = (16, 64)
_LEAST_ROUNDS = 20
_WORK_A_TREE_VALUE = 100  # A forest looks at a row once at each depth, and out of order.
_WORK_A_HISTOGRAM = 15_000  # The bins that boosting scans for one feature of one tree.
_MOST_TREE_ROWS = 200_000
_MOST_CLASSES_TO_BOOST = 10  # Boosting grows one tree for each class in every round.
_MOST_LEAF_VALUES = 400_000
_MIX_PARTS = 4
_CHUNK = 20_000
_FAR = 1000  # In standard deviations.


class Teacher:
    """A forest, gradient boosting and a neural network, mixed as does best on held-out rows."""

    def __init__(self, classes: int, settings: Settings) -> None:
        """`classes` is 0 for a regression."""
        self.classes, self.seed, self.threads = classes, settings.seed, torch.get_num_threads()
        self.work = max(_LEAST_WORK, settings.effort * _WORK)
        self.balance = bool(settings.balance)
        self.members: list[tuple[float, Any]] = []
        """Each model that has a share in the mix, after that share."""
        self.offset = 0.0
        """What is taken from values that lie so far from 0 that float32 would blur them."""

    def fit(
        self,
        x: NDArray[Any],
        y: NDArray[Any],
        held_x: NDArray[Any],
        held_y: NDArray[Any],
        row_weights: NDArray[Any] | None = None,
        held_weights: NDArray[Any] | None = None,
    ) -> None:
        """Learn `y` from `x`. Where the effort is short, with fewer trees, rows and steps."""
        if not self.classes and abs(median := float(np.median(y))) > _FAR * y.std():
            self.offset, y, held_y = median, y - median, held_y - median
        rows = np.random.default_rng(self.seed).permutation(len(x))[:_MOST_TREE_ROWS]
        some = x[rows], y[rows], None if row_weights is None else row_weights[rows]
        members = [self._forest(*some)]
        if np.ptp(y[rows]) > 0:
            members += self._boosted(*some)
            drawn = slice(None) if row_weights is None else by_weight(row_weights, 2 * len(x))
            members.append(Perceptron(x[drawn], y[drawn], self.classes, self.work, self.seed))
            if not self.classes and TailPerceptron.suits(y):
                members.append(TailPerceptron(x[drawn], y[drawn], self.work, self.seed))
        answers = np.stack([self._answers(member, held_x) for member in members])
        truth = np.eye(self.classes)[held_y] if self.classes else held_y[:, None]

        counted = np.ones(len(held_y)) if held_weights is None else held_weights
        if isinstance(tail := members[-1], TailPerceptron):
            # Noise grows with such a value, so a few large ones would decide by chance.
            sizes = np.abs(answers.mean(axis=0)[:, 0] - tail.median) / tail.unit
            counted = counted / (1 + sizes) ** 1.5

        def error(shares: NDArray[np.float64]) -> float:
            mix = np.tensordot(shares, answers, 1)
            if not self.balance:
                return float(np.sum((mix - truth) ** 2, axis=1) @ counted)
            weights = 1 / np.bincount(y, row_weights, self.classes).clip(1)
            mix *= weights / (mix @ weights)[:, None]
            return float(np.sum((mix - truth) ** 2, axis=1) @ (counted * weights[held_y]))

        parts = combinations_with_replacement(np.eye(len(members)), _MIX_PARTS)
        shares = min((np.mean(each, axis=0) for each in parts), key=error).tolist()
        self.members = [pair for pair in zip(shares, members, strict=True) if pair[0]]

    def __call__(self, x: NDArray[Any]) -> Floats:
        """Probabilities as [row, class], or values as [row, 1]."""
        mix = np.sum([share * self._answers(member, x) for share, member in self.members], axis=0)
        return np.asarray(mix.astype(np.float64) + self.offset if self.offset else mix)

    def _forest(self, x: NDArray[Any], y: NDArray[Any], weights: Any = None) -> Any:
        from sklearn import ensemble  # It takes a second, and pictures have no teacher.

        tried = max(1, int(x.shape[1] ** 0.5 if self.classes else x.shape[1] / 2))
        tree_rows = int(self.work / (_WORK_A_TREE_VALUE * (tried + self.classes / 8)))
        trees = int(np.clip(tree_rows // len(x), *_TREES))
        some = slice(max(1, tree_rows // trees))
        # Class weights magnify the small chances of a rare class, which sharp trees round to 0.
        leaf = 3 if self.balance else 1
        kind = ensemble.ExtraTreesClassifier if self.classes else ensemble.ExtraTreesRegressor
        forest = kind(
            trees,
            max_features=tried,
            min_samples_leaf=max(leaf, 1 + len(x) * self.classes // (4 * _MOST_LEAF_VALUES)),
            n_jobs=self.threads,
            random_state=self.seed,
        )
        # Its threads would add up the trees in an order that differs from run to run.
        return forest.fit(x[some], y[some], None if weights is None else weights[some]).set_params(
            n_jobs=1
        )

    def _boosted(self, x: NDArray[Any], y: NDArray[Any], weights: Any) -> list[Any]:
        """The boosted trees, unless the work allows too few rounds."""
        from sklearn import ensemble

        a_round = (self.classes if self.classes > 2 else 1) * x.shape[1]
        a_round *= 3 * len(x) + _WORK_A_HISTOGRAM
        rounds = min(100 if self.classes else 250, int(self.work / a_round))
        if self.classes > _MOST_CLASSES_TO_BOOST or rounds < _LEAST_ROUNDS:
            return []
        kind = "Classifier" if self.classes else "Regressor"
        boosted = getattr(ensemble, f"HistGradientBoosting{kind}")(
            max_iter=rounds,
            l2_regularization=20 * self.balance,
            early_stopping=False,
            random_state=self.seed,
        )
        return [boosted.fit(x, y, weights)]

    def _answers(self, member: Any, x: NDArray[Any]) -> Floats:
        chunks = np.array_split(x, 1 + len(x) // _CHUNK)
        if isinstance(member, Perceptron):
            return np.concatenate(list(map(member, chunks)))
        predict = member.predict_proba if self.classes else member.predict
        is_forest = hasattr(member, "n_jobs")
        with ThreadPoolExecutor(self.threads) as pool:
            answers = np.concatenate(list((pool.map if is_forest else map)(predict, chunks)))
        if not self.classes:
            return answers[:, None].astype(np.float32)
        chances = np.zeros((len(x), self.classes), np.float32)
        chances[:, member.classes_] = answers
        return chances
