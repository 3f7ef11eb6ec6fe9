"""Compiling functions with Numba, and keeping the machine code outside the package.

Numba would keep it beside the source, where pip does not remove it. What is left of an uninstalled
package then hides the next installation.
"""

import os
import sys
from collections.abc import Callable
from typing import Any

import numba
from platformdirs import user_cache_path

config: Any = numba.config
_njit: Any = numba.njit  # Its annotations leave out the options that are used here.

# On macOS torch brings its own OpenMP library, and a process that loads a second one can crash.
if sys.platform == "darwin" and "NUMBA_THREADING_LAYER" not in os.environ:
    config.THREADING_LAYER = "workqueue"

INNER: Any = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
"""An entry from Python can take longer to compile than the function itself."""
inner: Any = _njit(_nrt=False, **INNER)
"""For a function that makes no array. Only compiled code may call it: Python would crash."""
inlined: Any = _njit(forceinline=True, **INNER)
"""The same for one that is copied into each caller."""


def cached_jit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit`, cached in `$NUMBA_CACHE_DIR` or else in the user's cache folder."""

    def decorate(function: Callable[..., Any]) -> Any:
        # Numba reads the setting here alone, so the user's own functions are not affected.
        chosen = config.CACHE_DIR
        config.CACHE_DIR = chosen or str(user_cache_path("lutnet") / "numba")
        try:
            return _njit(cache=True, no_cfunc_wrapper=True, **options)(function)
        finally:
            config.CACHE_DIR = chosen

    return decorate
