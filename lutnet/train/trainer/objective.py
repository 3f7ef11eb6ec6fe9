"""What training minimises, as a function of the head's outputs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from lutnet.train.kernels.loss import class_gradient
from lutnet.train.kernels.lut import Floats
from lutnet.train.trainer.own_loss import OwnLoss
from lutnet.train.trainer.sampler import Sampler


@dataclass(frozen=True)
class Objective:
    """Cross-entropy for classes, and squared error for a value.

    With logits z and class weights t, a sample's loss is the sum over c of
    `t[c] * log(1 + sum over k != c of exp(z[k] - z[c] + margin ± scale / 2))`. The sign is + for
    k < c: whole counts often tie, the lower class wins a tie, and so the true boundary between two
    classes lies half a vote off centre. A lone output is the logit of the second of two classes.
    """

    targets: Floats
    """[row, class] weights; for a value, [row, 2] holding 1 and the standardised value."""
    is_value: bool
    scale: float
    """The logit of one vote."""
    margin: float
    sampler: Sampler
    own_loss: OwnLoss | None = None

    @property
    def rival_factors(self) -> tuple[float, float]:
        return float(np.exp(self.margin + self.scale / 2)), float(
            np.exp(self.margin - self.scale / 2)
        )

    def to_gradient(self, outputs: Floats, rows: NDArray[np.int64]) -> None:
        """Replace `outputs`, [group, sample], by the loss's gradient."""
        if self.own_loss:
            outputs[:] = self.own_loss.gradient(outputs, self.targets[rows])
        elif len(outputs) > 1:
            class_gradient(outputs, self.targets, rows, *self.rival_factors)
        elif self.is_value:
            outputs -= self.targets[rows, 1]
        else:
            first, second = self.targets[rows].T
            outputs[0] = first * _sigmoid(self.margin + outputs) - second * _sigmoid(
                self.margin - outputs
            )
        self.sampler.weigh(outputs, rows)

    def backward(self, outputs: torch.Tensor, rows: NDArray[np.int64]) -> None:
        """Send the loss's gradient back through autograd from `outputs`, [sample, group]."""
        backward(outputs, rows, self.to_gradient)

    def lone_losses(self, outputs: Floats) -> Floats:
        """For each of `outputs` of a head with one sum, the loss of each column of targets."""
        if self.is_value:
            return np.stack([outputs**2 / 2, -outputs], axis=1)
        return np.logaddexp(0, self.margin + np.stack([outputs, -outputs], axis=1))


def backward(
    outputs: torch.Tensor,
    rows: NDArray[np.int64],
    to_gradient: Callable[[Floats, NDArray[np.int64]], None],
) -> None:
    """Send back through autograd what `to_gradient` makes of `outputs`, [sample, group]."""
    gradient = outputs.numpy(force=True).T.copy()
    to_gradient(gradient, rows)
    outputs.backward(torch.from_numpy(gradient.T).to(outputs.device))


def _sigmoid(x: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(x / 2))
