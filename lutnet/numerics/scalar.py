"""The `xp` of compiled loops: NumPy's functions for single numbers, which Numba can vectorise."""

from typing import Any

import numpy as np
from numba import njit
from numba.extending import overload, register_jitable

from lutnet.numerics import rounding

round = np.rint


@njit(forceinline=True)
def where(condition: bool, if_true: float, if_false: float) -> float:
    return if_true if condition else if_false


@njit(forceinline=True)
def clip(x: float, low: float, high: float) -> float:
    return where(x < low, low, where(x > high, high, x))


@njit(forceinline=True)
def sign(x: float) -> float:
    return where(x < 0, -1.0, where(x > 0, 1.0, 0.0))


# Numba can reinterpret a scalar's bits only when the call is written in this form.
@overload(rounding.bits_of, jit_options={"forceinline": True}, strict=False)
def _bits_of(x: Any, xp: Any) -> Any:
    return lambda x, xp: np.float64(x).view(np.int64)


@overload(rounding.from_bits, jit_options={"forceinline": True}, strict=False)
def _from_bits(bits: Any, xp: Any) -> Any:
    return lambda bits, xp: np.int64(bits).view(np.float64)


for _name in ("to_fixed", "binade", "to_float", "posit_fields", "to_posit"):
    register_jitable(error_model="numpy", forceinline=True)(getattr(rounding, _name))
