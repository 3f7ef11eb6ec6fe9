"""The loss of a classifier with integer scores; `trainer.objective` has the formula."""

import numpy as np
from numpy.typing import NDArray

from lutnet.jit import inlined
from lutnet.train.kernels.lanes import kernel
from lutnet.train.kernels.lut import Floats

_LEAST_EXPONENT = np.float32(-25)


@kernel
def class_gradient(
    logits: Floats, targets: Floats, rows: NDArray[np.int64], earlier: float, later: float
) -> None:
    """Replace `logits`, [class, sample], by the loss's gradient for `targets[rows]`.

    In the softmax, the terms of the classes before the true class are multiplied by `earlier`, and
    those after it by `later`.
    """
    classes = len(logits)
    odds, shares = np.empty(classes, np.float32), np.empty(classes, np.float32)
    for sample, row in enumerate(rows):
        top, before, after, shared = logits[0, sample], 0.0, 0.0, 0.0
        for index in range(classes):
            top = max(top, logits[index, sample])
        for index in range(classes):
            odds[index] = np.exp(max(logits[index, sample] - top, _LEAST_EXPONENT))
            after += odds[index]
        for index in range(classes):
            after -= odds[index]
            shares[index] = targets[row, index] / _contest(
                odds[index], before, after, earlier, later
            )
            before += odds[index]
            shared += shares[index]
        before, after = 0.0, shared
        for index in range(classes):
            after -= shares[index]
            pull = _contest(shares[index], after, before, earlier, later)
            logits[index, sample] = odds[index] * pull - targets[row, index]
            before += shares[index]


@inlined
def _contest(own: float, before: float, after: float, earlier: float, later: float) -> float:
    return own + earlier * max(before, 0.0) + later * max(after, 0.0)


@inlined
def class_loss(
    counts: NDArray[np.int16], targets: Floats, row: int, odds: Floats, earlier: float, later: float
) -> float:
    """The loss of `counts[row]`. `odds[n]` is the softmax term of a class `n` votes behind."""
    classes = counts.shape[1]
    top, before, after, loss = 0, 0.0, 0.0, 0.0
    for index in range(classes):
        top = max(top, counts[row, index])
    for index in range(classes):
        after += odds[top - counts[row, index]]
    for index in range(classes):
        own = odds[top - counts[row, index]]
        after -= own
        if targets[row, index] != 0:
            contest = _contest(own, before, after, earlier, later)
            loss += targets[row, index] * np.log(np.float32(contest / own))
        before += own
    return loss
