"""A small neural network in floating point, which teaches smooth data better than trees do."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from lutnet.train.kernels.lut import Floats
from lutnet.train.trainer.sampler import by_weight

_WIDE, _NARROW = 128, 64
_BATCH = (128, 512)
_STEPS_A_PASS = 16
_MOST_PASSES = 60
_LEAST_STEPS = 50
_RATE, _DECAY = 0.01, 0.02
_MOST_TO_WHITEN = 256
_LEAST_VARIANCE = 0.05
_HEAVY_TAIL = 3  # For a normal distribution, the ratio is 1.5.
_TAIL_WEIGHT = 0.75
_MOST_LINE_ROWS = 50_000
_STEP_OVERHEAD = 20_000  # In weights.


class Perceptron:
    """Two hidden layers, trained on `x` and `y` for about `work`, in the units of the `Teacher`.

    `classes` is 0 for a regression.
    """

    def __init__(
        self, x: NDArray[Any], y: NDArray[Any], classes: int, work: float, seed: int
    ) -> None:
        self.classes, self.centres = classes, np.median(x, axis=0)
        self.spreads = np.abs(x - self.centres).mean(axis=0) + 1e-9
        self.mean, self.deviation = float(y.mean()), float(y.std())
        self.whitening: Tensor | None = None
        standard = torch.tensor((y[:, None] - self.mean) / self.deviation, dtype=torch.float32)
        targets = torch.tensor(y, dtype=torch.long) if classes else standard
        loss = nn.functional.cross_entropy if classes else nn.functional.mse_loss
        with _one_thread(), torch.random.fork_rng(()), torch.enable_grad():  # type: ignore[no-untyped-call]
            torch.manual_seed(seed)
            if 1 < x.shape[1] <= _MOST_TO_WHITEN:
                # Differences between correlated features are slow to learn until they are enlarged.
                variances, axes = torch.linalg.eigh(self._scaled(x).T.cov())
                self.whitening = axes / (variances + _LEAST_VARIANCE).sqrt() @ axes.T
            inputs, batch = self._scaled(x), int(np.clip(len(x) // _STEPS_A_PASS, *_BATCH))
            self.model = nn.Sequential(
                nn.Linear(x.shape[1], _WIDE),
                nn.SiLU(),
                nn.Linear(_WIDE, _NARROW),
                nn.SiLU(),
                nn.Linear(_NARROW, classes or 1),
            )
            weights = list(self.model.parameters())
            a_step = batch * (sum(map(torch.numel, weights)) + _STEP_OVERHEAD) / 2
            steps = max(_LEAST_STEPS, int(min(work / a_step, _MOST_PASSES * len(x) / batch)))
            optimiser = torch.optim.AdamW(weights, weight_decay=_DECAY, fused=True)
            for step in range(steps):
                optimiser.param_groups[0]["lr"] = _RATE * min((step + 1) / 20, 1 - step / steps)
                rows = torch.randint(len(x), (batch,))
                optimiser.zero_grad()
                loss(self.model(inputs[rows]), targets[rows]).backward()  # type: ignore[no-untyped-call]
                optimiser.step()

    def __call__(self, x: NDArray[Any]) -> Floats:
        """Probabilities as [row, class], or values as [row, 1]."""
        with _one_thread(), torch.no_grad():
            outputs: Tensor = self.model(self._scaled(x))
            outputs = outputs.softmax(1) if self.classes else self.mean + self.deviation * outputs
        return outputs.numpy()

    def _scaled(self, x: NDArray[Any]) -> Tensor:
        """Linear in the bulk of each feature, and logarithmic in its tails."""
        scaled = 2 * torch.from_numpy((x - self.centres) / self.spreads / 2).float().asinh()
        return scaled if self.whitening is None else scaled @ self.whitening


class TailPerceptron(Perceptron):
    """For a value with a heavy tail: it learns the logarithm of a value's distance from the median.

    The many small values then show the trend that the few large ones follow.
    """

    def __init__(self, x: NDArray[Any], y: NDArray[Any], work: float, seed: int) -> None:
        self.median, self.unit = float(np.median(y)), _bulk_spread(y)
        drawn_in = np.arcsinh((y - self.median) / self.unit)
        # An error of so many per cent counts for more in a large value.
        rows = by_weight(np.cosh(drawn_in) ** _TAIL_WEIGHT, 2 * len(x))
        super().__init__(x[rows], drawn_in[rows], 0, work, seed)
        self.ends, self.line = (drawn_in.min(), drawn_in.max()), np.array([1.0, 0.0])
        # The mean of a logarithm is below the logarithm of the mean.
        some = slice(None, None, 1 + len(x) // _MOST_LINE_ROWS)
        found = self(x[some])[:, 0].astype(np.float64)
        self.line = np.linalg.lstsq(np.column_stack([found, np.ones_like(found)]), y[some])[0]

    @staticmethod
    def suits(y: NDArray[Any]) -> bool:
        return bool(0 < _HEAVY_TAIL * _bulk_spread(y) < y.std())

    def __call__(self, x: NDArray[Any]) -> Floats:
        values = self.unit * np.sinh(super().__call__(x).clip(*self.ends), dtype=np.float64)
        return self.line[0] * values + self.line[1]  # type: ignore[no-any-return]


def _bulk_spread(y: NDArray[Any]) -> float:
    return float(np.median(np.abs(y - np.median(y))))


@contextmanager
def _one_thread() -> Iterator[None]:
    """Sums that are split among threads round differently for each number of them."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
