"""Torch layers for a training loop of your own, and in `trainer`, the loop that lutnet runs.

The layers are imported on first use, so that `import lutnet` does not load torch.
"""

import sys
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any, TypeVar

_MODULES = {
    "bit_errors": ("bit_errors",),
    "bnn": ("XnorHead", "XnorLayer"),
    "containers": ("Concat",),
    "encoders": ("RawBits", "Thermometer"),
    "export": ("export",),
    "formats": ("FastELU", "FastSigmoid", "Round", "in_format", "round_to", "rounded_state"),
    "heads": ("ClassHead", "SeveralHeads", "ValueHead"),
    "layer_plan": ("LayerPlan",),
    "lut": ("LutLayer",),
    "lutnet": ("LutnetHead", "LutnetLayer"),
    "neurons": ("OwnNeurons",),
    "optimiser": ("LutOptimiser",),
    "quantise": ("Quantisation", "Quantised"),
    "randbet": ("RandBet",),
    "schedule": ("Schedule",),
    "spatial": ("Convolution", "MaxPool", "Planes", "XnorConvolution", "XnorScores"),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)
_Function = TypeVar("_Function", bound=Callable[..., Any])


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lutnet.train' has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def _called_through_its_module(function: _Function) -> _Function:
    """Make a function's module callable, since importing the module binds their shared name to
    it."""

    class CallableModule(ModuleType):
        __call__ = __wrapped__ = staticmethod(function)  # type: ignore[var-annotated]

    module = sys.modules[function.__module__]
    module.__class__, module.__doc__ = CallableModule, function.__doc__
    return function
