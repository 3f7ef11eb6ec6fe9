"""A torch model's parameters as fixed-point words in a memory that can have bit errors.

The methods are those of "Bit Error Robustness for Energy-Efficient DNN Accelerators", by Stutz,
Chandramoorthy, Hein and Schiele.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from lutnet.data import metrics
from lutnet.errors import LutnetError
from lutnet.train.gradients import straight_through

_NORMS = (nn.modules.batchnorm._NormBase, nn.GroupNorm, nn.LayerNorm, nn.RMSNorm)


@dataclass(frozen=True, kw_only=True)
class Quantisation:
    """How weights become stored words. The defaults are the RQuant method of Stutz and others.

    Args:
        bits: The width of a stored word, 2 to 8.
        per_layer: Each tensor has a range of its own; otherwise the model has one.
        asymmetric: The range runs from the least value to the greatest; otherwise it is centred on
            0.
        unsigned: A word is the level plus `2**(bits - 1)`; otherwise it is the level in two's
            complement.
        rounding: To the nearest level; otherwise towards level 0.
    """

    bits: int = 8
    per_layer: bool = True
    asymmetric: bool = True
    unsigned: bool = True
    rounding: bool = True

    def __post_init__(self) -> None:
        if self.bits not in range(2, 9):
            raise LutnetError(f"A stored weight has 2 to 8 bits, not {self.bits}.")


RQUANT = Quantisation()
PLAIN = Quantisation(per_layer=False, asymmetric=False, unsigned=False, rounding=False)


@dataclass(frozen=True)
class Words:
    """Every stored word. Their ranges are kept apart, and are never corrupted."""

    codes: Tensor
    centres: Tensor
    steps: Tensor
    quantisation: Quantisation

    @classmethod
    def of(cls, tensors: list[Tensor], quantisation: Quantisation) -> "Words":
        low, high = torch.stack([torch.stack(tensor.aminmax()) for tensor in tensors]).T
        if not quantisation.per_layer:
            low, high = low.min().expand_as(low), high.max().expand_as(high)
        if not quantisation.asymmetric:
            high = torch.maximum(-low, high)
            low = -high
        half = 1 << quantisation.bits - 1
        ranges = zip(
            torch.stack([(low + high) / 2, (high - low) / (2 * half - 2)], 1), tensors, strict=True
        )
        centres, steps = torch.cat([pair[:, None].expand(2, t.numel()) for pair, t in ranges], 1)
        # A constant tensor has no step. Slack keeps a range's ends from being cut a level short.
        levels = ((torch.cat(tensors) - centres) / steps).nan_to_num(0, 0, 0)
        levels = levels.round() if quantisation.rounding else (levels * (1 + 1e-6)).trunc()
        levels = levels.clamp(1 - half, half - 1).int()
        codes = levels + half if quantisation.unsigned else levels & 2 * half - 1
        return cls(codes.to(torch.uint8), centres, steps, quantisation)

    def values(self, errors: Tensor | None = None) -> Tensor:
        """What is read back, if the bits that are set in each word of `errors` are flipped."""
        codes = self.codes if errors is None else self.codes ^ errors
        half = 1 << self.quantisation.bits - 1
        levels = (codes if self.quantisation.unsigned else codes ^ half).float() - half
        return self.centres + self.steps * levels

    def pack(self, flips: Tensor) -> Tensor:
        """Words from one flag a bit: word after word, the least significant bit first."""
        places = torch.arange(self.quantisation.bits, dtype=torch.uint8, device=self.codes.device)
        flags = flips.to(places).view(len(self.codes), -1)
        return (flags << places).sum(dim=1, dtype=torch.uint8)


class Quantised(nn.Module):
    """Any torch model, computing with what its parameters become when they are stored.

    The model keeps its floating-point parameters, and gradients pass straight through to them. A
    normalisation scale is stored as its difference from 1, so that clipping spares it. Buffers,
    such as running statistics, are not stored.

    Args:
        model: The torch model.
        quantisation: How its parameters become words.
        clip: If given, parameters are kept within plus and minus this.
    """

    def __init__(
        self, model: nn.Module, quantisation: Quantisation = RQUANT, *, clip: float | None = None
    ) -> None:
        super().__init__()
        if clip is not None and not clip > 0:
            raise LutnetError(f"Weights are clipped to a size above 0, not to {clip}.")
        self.model, self.quantisation, self.clip = model, quantisation, clip
        scales = {id(each.weight) for each in model.modules() if isinstance(each, _NORMS)}
        self._origins = {
            name: float(id(tensor) in scales)
            for name, tensor in model.named_parameters()
            if tensor.is_floating_point() and tensor.numel()
        }
        if not self._origins:
            raise LutnetError(f"{type(model).__name__} has no parameters to store.")

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self.reading(self.words().values())(*args, **kwargs)

    def words(self) -> Words:
        """Clip the model's parameters in place, and quantise them."""
        tensors = []
        for name, origin in self._origins.items():
            tensor = self.model.get_parameter(name).data
            if self.clip is not None:
                tensor.clamp_(origin - self.clip, origin + self.clip)
            tensors.append(
                tensor.flatten().float() - origin if origin else tensor.flatten().float()
            )
        return Words.of(tensors, self.quantisation)

    def reading(
        self, values: Tensor, buffers: Mapping[str, Tensor] | None = None
    ) -> Callable[..., Any]:
        """The model as a function, with `values` for its parameters, and any other `buffers`."""
        parameters = {name: self.model.get_parameter(name) for name in self._origins}
        parts = values.split([parameter.numel() for parameter in parameters.values()])
        state = dict(buffers or {})
        for (name, parameter), part in zip(parameters.items(), parts, strict=True):
            part = part + origin if (origin := self._origins[name]) else part
            state[name] = straight_through(part.view_as(parameter).clone(), parameter)
        return lambda *args, **kwargs: torch.func.functional_call(self.model, state, args, kwargs)

    def memory(self, inputs: Tensor, labels: Tensor, *, batch: int = 1000) -> "TorchMemory":
        """The stored bits and samples to score them on, for `lutnet.faults`.

        Whole `labels` are classes, for a model that gives a logit each, or one for two classes.
        Floating-point ones are values, and are scored by R².
        """
        return TorchMemory(self, inputs, labels, batch)


class TorchMemory:
    def __init__(self, stored: Quantised, inputs: Tensor, labels: Tensor, batch: int) -> None:
        if len(inputs) != len(labels) or not len(labels):
            raise LutnetError(f"There are {len(inputs)} samples and {len(labels)} labels.")
        if labels.numel() != len(labels):
            raise LutnetError(f"Give one label a sample, not the shape {list(labels.shape)}.")
        self._stored, self._words = stored, stored.words()
        self._batches, self._labels = inputs.split(batch), labels.detach().flatten().double().cpu()
        codes, width = self._words.codes.cpu().numpy(), stored.quantisation.bits
        self.bits = np.unpackbits(codes[:, None], 1, width, "little").ravel().view(np.bool_)
        self.parts = {
            name: stored.model.get_parameter(name).numel() * width for name in stored._origins
        }
        self.measure = "r2" if labels.is_floating_point() else "accuracy"
        self.samples = len(labels)

    @torch.no_grad()
    def score(self, flips: NDArray[np.bool_]) -> float:
        words, model = self._words, self._stored.model
        read = self._stored.reading(words.values(words.pack(torch.from_numpy(flips))))
        modes = {module: module.training for module in model.modules()}
        model.eval()
        try:
            outputs = torch.cat([read(rows.to(words.codes.device)) for rows in self._batches])
        finally:
            for module, training in modes.items():
                module.training = training
        return self._judge(outputs.double().cpu().reshape(self.samples, -1))

    def _judge(self, outputs: Tensor) -> float:
        labels, width = self._labels, outputs.shape[1]
        if self.measure == "r2":
            if width != 1:
                raise LutnetError(
                    f"The labels are values, and the model gives {width} a sample. Classes are "
                    "given as integers."
                )
            return metrics.r2(labels.numpy(), outputs[:, 0].numpy())
        if labels.min() < 0 or labels.max() >= max(width, 2):
            raise LutnetError(
                f"The model gives classes 0 to {max(width, 2) - 1}, and the labels run from "
                f"{labels.min():g} to {labels.max():g}. Values are given as floats."
            )
        chosen = outputs.argmax(dim=1) if width > 1 else outputs[:, 0] > 0
        return float((chosen == labels).double().mean())
