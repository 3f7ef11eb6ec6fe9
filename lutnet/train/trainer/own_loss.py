"""A loss that the user wrote in torch, in the place of the objective's."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from lutnet.errors import LutnetError
from lutnet.train.kernels.lut import Floats

_USUAL_GRADIENT = 0.5
_ROWS = 4096


class OwnLoss:
    """Calls `function(outputs, targets)` with logits and probabilities, or with plain values."""

    def __init__(
        self, function: Callable[..., Any], targets: Floats, value_scale: tuple[float, float] | None
    ) -> None:
        self.function, self.value_scale, self.factor = function, value_scale, 1.0
        # The area penalty is steered within limits, so the gradients must have their usual size.
        some = targets[:_ROWS]
        sums = 1 if targets.shape[1] == 2 else targets.shape[1]
        sizes = np.abs(self.gradient(np.zeros((sums, len(some)), np.float32), some))
        self.factor = _USUAL_GRADIENT / (float(sizes.sum(axis=0).mean()) or 1)

    def gradient(self, outputs: Floats, targets: Floats) -> Floats:
        """The gradient of each sample's loss. `outputs` are [sum, sample], as `Objective` takes
        them."""
        with torch.enable_grad():
            leaf = torch.tensor(outputs.T, requires_grad=True)
            if self.value_scale:
                given = self.value_scale[0] + self.value_scale[1] * leaf.double()
            else:
                given = torch.nn.functional.pad(leaf, (targets.shape[1] - len(outputs), 0))
            loss = self.mean(given, targets)
            if not loss.requires_grad:
                raise LutnetError("The loss has no gradient: compute it from `outputs` in torch.")
            gradient = torch.autograd.grad(loss, leaf)[0].numpy().T
        if not np.isfinite(gradient).all():
            raise LutnetError("The gradient of the loss is NaN or infinite.")
        return np.asarray(gradient * (len(targets) * self.factor))

    def mean(self, outputs: torch.Tensor, targets: Floats) -> torch.Tensor:
        """The loss of a head's `outputs`."""
        wanted = torch.from_numpy(targets)
        if self.value_scale:
            wanted = self.value_scale[0] + self.value_scale[1] * wanted[:, 1].double()
            outputs = outputs.reshape(-1)
        return torch.as_tensor(self.function(outputs, wanted)).mean()
