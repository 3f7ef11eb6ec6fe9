"""Neural networks made of FPGA look-up tables.

Each command is a function here, such as `run` or `precision_bound`, and `__all__` lists all that is
public. It is imported on first use, so that `import lutnet` takes no time.
"""

from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any

from lutnet.errors import CheckError, LutnetError

__version__ = "0.3.0"

_HOMES = {
    "Recipe": "flow.recipe",
    "Network": "netlist.network",
    "LutClassifier": "estimators",
    "LutRegressor": "estimators",
    "run": "flow.run",
    "train": "flow.run",
    "predict": "flow.predict",
    "generate": "flow.hardware",
    "verify": "flow.hardware",
    "synth": "flow.hardware",
    "explore": "studies.exploration.explore",
    "boards": "flow.build",
    "build": "flow.build",
    "program": "flow.build",
    "complete": "studies.logic.functions",
    "table": "studies.logic.functions",
    "bnn": "studies.logic.functions",
    "lipschitz": "studies.logic.lipschitz",
    "cells": "studies.logic.cells",
    "robustness": "studies.robustness.certify",
    "faults": "studies.faults.bit_errors",
    "upsets": "studies.faults.upsets",
    "harden": "studies.faults.harden",
    "precision_sweep": "studies.precision.sweep",
    "activation": "studies.precision.activations",
    "precision_bound": "studies.precision.bounds",
    "precision_fix": "studies.precision.bounds",
}
__all__ = ["CheckError", "LutnetError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lutnet' has no attribute {name!r}")
    found = getattr(import_module(f"lutnet.{_HOMES[name]}"), name)
    return import_module("lutnet.api").documented(found)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


class _CallablePackage(ModuleType):
    """`lutnet.train` names a package and a function, so the package passes calls on.

    Binding the function instead would last only until somebody imported the package.
    """

    @property
    def __wrapped__(self) -> Callable[..., Any]:
        return __getattr__("train")

    @property
    def __doc__(self) -> str:  # type: ignore[override]
        """`help` takes this for a module, and would show no signature."""
        from inspect import signature

        return f"train{signature(self)}\n\n{self.__wrapped__.__doc__}\n\n{vars(self)['__doc__']}"

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.__wrapped__(*args, **kwargs)


import_module("lutnet.train").__class__ = _CallablePackage
