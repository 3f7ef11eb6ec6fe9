"""Number formats and the fast posit activations in torch, with straight-through gradients."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from lutnet.errors import LutnetError
from lutnet.numerics import activations
from lutnet.numerics.compiled import rounder
from lutnet.numerics.formats import Format, parse_format
from lutnet.train.gradients import straight_through


def round_to(x: Tensor, number_format: Format | str) -> Tensor:
    """`x` rounded to the format, in its own dtype and on its device. The gradient is 1.

    Args:
        x: Any floating-point tensor whose dtype holds every value of the format.
        number_format: A `Format`, or its name, such as "posit(8,0)".
    """
    number_format = parse_format(number_format)
    _require_room(x, number_format)
    if x.is_cpu:  # One compiled pass, where torch would take twenty.
        rounded = torch.from_numpy(rounder(number_format)(x.detach().double().numpy()))
    else:
        rounded = number_format.round(x.detach(), torch)
    return straight_through(rounded, x)


def _require_room(x: Tensor, number_format: Format) -> None:
    """A format whose values the dtype cannot hold would be rounded twice, unnoticed."""
    info = torch.finfo(x.dtype) if x.is_floating_point() else None
    if info is None or not (
        number_format.largest <= info.max
        and number_format.smallest >= info.smallest_normal * info.eps
        and 2.0 ** (1 - number_format.precision) >= info.eps
    ):
        raise LutnetError(f"{x.dtype} cannot hold every value of {number_format}: use .double().")


class Round(nn.Module):
    """`round_to` as a layer.

    Args:
        number_format: A `Format`, or its name, such as "posit(8,0)".
    """

    def __init__(self, number_format: Format | str) -> None:
        super().__init__()
        self.number_format = parse_format(number_format)

    def forward(self, x: Tensor) -> Tensor:
        return round_to(x, self.number_format)

    def extra_repr(self) -> str:
        return str(self.number_format)


class _Fast(nn.Module):
    """A posit activation. Its gradient is the slope of the curve that wide posits tend to."""

    on_codes: Callable[..., Tensor]

    def __init__(self, number_format: Format | str | None = None) -> None:
        super().__init__()
        self.number_format = None if number_format is None else parse_format(number_format)
        if self.number_format is not None:
            activations.code_of_one(self.number_format)

    def limit(self, x: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, x: Tensor) -> Tensor:
        if self.number_format is None:
            return self.limit(x)
        _require_room(x, self.number_format)
        value = activations.on_values(self.on_codes, self.number_format, x.detach(), torch)
        return straight_through(value, self.limit(x))

    def extra_repr(self) -> str:
        return str(self.number_format or "")


def _position(x: Tensor) -> Tensor:
    """The code of `x` in a posit(n, 0) of endless width, as a multiple of the code of 1."""
    size = x.abs().clamp(1, torch.finfo(x.dtype).max)
    power = size.detach() / (2 * torch.frexp(size.detach()).mantissa)
    return torch.where(x.abs() < 1, x, x.sign() * (2 + (size / power - 3) / power / 2))


class FastSigmoid(_Fast):
    """The posit fast sigmoid: 1/2 + x/4 within ±1, and flatter in each binade beyond.

    Args:
        number_format: The posit format in which it is bit-exact. With None it is the piecewise
            linear curve that wide posits tend to.
    """

    on_codes = staticmethod(activations.fast_sigmoid)

    def limit(self, x: Tensor) -> Tensor:
        return 0.5 + _position(x) / 4


class FastELU(_Fast):
    """fastELU: x from 0 up, x/2 down to -1, and flatter in each binade below.

    Args:
        number_format: The posit format in which it is bit-exact. With None it is the piecewise
            linear curve that wide posits tend to.
    """

    on_codes = staticmethod(activations.fast_elu)

    def limit(self, x: Tensor) -> Tensor:
        return torch.where(x >= 0, x, _position(x) / 2)


def in_format(model: nn.Module, number_format: Format | str) -> nn.Module:
    """A copy of `model` that rounds its parameters, and the inputs and output of every layer.

    Sums inside a layer keep the precision of the dtype. Training the copy updates unrounded
    parameters; `rounded_state` gives the rounded ones. Its fast activations become bit-exact.

    It sees only modules, so a function that is called in `forward` is rounded where the next layer
    reads it. A model that has parametrisations is refused.

    Args:
        model: Any torch model, which is left as it is.
        number_format: A `Format`, or its name, such as "posit(8,0)".
    """
    if any(map(parametrize.is_parametrized, model.modules())):
        raise LutnetError(
            "The model has parametrisations, as after in_format or weight_norm, whose results "
            "would not be rounded. Remove them with torch's remove_parametrizations."
        )
    number_format, model = parse_format(number_format), copy.deepcopy(model)
    for module in list(model.modules()):
        is_layer = module is model or next(module.children(), None) is None
        if isinstance(module, _Fast):
            activations.code_of_one(number_format)
            module.number_format = number_format
        elif is_layer:
            module.register_forward_pre_hook(partial(_round_inputs, number_format))
            module.register_forward_hook(partial(_round_output, number_format))
        for name, _ in list(module.named_parameters(recurse=False)):
            parametrize.register_parametrization(module, name, Round(number_format))
    return model


def rounded_state(model: nn.Module) -> dict[str, Tensor]:
    """The rounded parameters of a result of `in_format`, for the original's `load_state_dict`.

    Args:
        model: What `in_format` returned.
    """
    state = {}
    for key, value in model.state_dict().items():
        owner, found, rest = key.partition("parametrizations.")
        if found:
            name = rest.removesuffix(".original")
            key, value = owner + name, getattr(model.get_submodule(owner.rstrip(".")), name)
        state[key] = value.detach().clone()
    return state


def _round_inputs(number_format: Format, module: nn.Module, inputs: tuple[Any, ...]) -> Any:
    return tuple(_round_output(number_format, module, (), x) for x in inputs)


def _round_output(number_format: Format, _module: nn.Module, _inputs: Any, output: Any) -> Any:
    is_real = isinstance(output, Tensor) and output.is_floating_point()
    return round_to(output, number_format) if is_real else output
