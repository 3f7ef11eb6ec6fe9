"""RandBET: training any torch model on random errors in its stored weights."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from lutnet.errors import LutnetError
from lutnet.train.quantise import Quantised, Words

Loss = Callable[[Callable[..., Any]], Tensor]
"""Calls the model that it is given on one batch, and returns the mean loss."""


class RandBet:
    """Trains a model against bit errors in its weights, in place of `loss.backward()`.

    Call `backward(lambda net: cross_entropy(net(x), y))` on each batch. The gradient is the mean of
    a clean pass's and that of a pass with bit errors.

    Args:
        model: The quantised model.
        rate: The chance that a stored bit is flipped.
        start: Errors begin once a clean loss has been below this.
        clamp: The gradient under errors is kept within plus and minus this.
        chip: The seed of one fixed pattern of errors. By default they are drawn afresh at each
            step.
    """

    def __init__(
        self,
        model: Quantised,
        rate: float,
        *,
        start: float = 1.75,
        clamp: float = 0.05,
        chip: int | None = None,
    ) -> None:
        if not 0 <= rate <= 1:
            raise LutnetError(f"A bit error rate runs from 0 to 1, and {rate} does not.")
        self.model, self.rate, self.start, self.clamp, self.chip = model, rate, start, clamp, chip
        self.started = False

    def backward(self, loss_of: Loss) -> Tensor:
        """Add the gradient to each parameter's `grad`, and return the clean loss."""
        words = self.model.words()
        loss = loss_of(self.model.reading(words.values()))
        self.started = self.started or (self.rate > 0 and loss.item() < self.start)
        if not self.started:
            loss.backward()
            return loss.detach()
        (loss / 2).backward()

        # Running statistics are those of the clean model, so this pass updates copies.
        buffers = {name: buffer.clone() for name, buffer in self.model.model.named_buffers()}
        faulty = loss_of(self.model.reading(words.values(words.pack(self.flips(words))), buffers))
        parameters = [each for each in self.model.parameters() if each.requires_grad]
        gradients = torch.autograd.grad(faulty, parameters, allow_unused=True)
        for parameter, gradient in zip(parameters, gradients, strict=True):
            if gradient is not None:
                if parameter.grad is None:
                    parameter.grad = torch.zeros_like(parameter)
                parameter.grad.add_(gradient.clamp(-self.clamp, self.clamp), alpha=0.5)
        return loss.detach()

    def flips(self, words: Words) -> Tensor:
        """One flag for each stored bit."""
        device = words.codes.device
        generator = None if self.chip is None else torch.Generator(device).manual_seed(self.chip)
        bits = len(words.codes) * words.quantisation.bits
        return torch.rand(bits, generator=generator, device=device) < self.rate
