"""Activations on the codes of a number format, and the implementations of each in hardware.

The fast sigmoid is from Gustafson and Yonemoto's "Beating floating point at its own game", and
fastELU from Cococcioni, Rossi, Ruffaldi and Saponara's "A novel posit-based fast approximation of
ELU activation function for deep neural networks". Both are for posit(n, 0), whose codes in [-1, 1]
are fixed point. Codes are sign-extended, NaR gives NaR, and `xp` is NumPy or torch.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from lutnet.errors import LutnetError
from lutnet.numerics.evaluate import curve
from lutnet.numerics.formats import Format, Posit
from lutnet.numerics.graph import Nonlinearity
from lutnet.options import check_choice

NAMES = ("sigmoid", "elu", "tanh")
WAYS = ("fast", "table", "shift")
FEWEST_BITS = 4


def has_fast_ways(number_format: Format) -> bool:
    is_plain_posit = isinstance(number_format, Posit) and number_format.es == 0
    return is_plain_posit and number_format.bits >= FEWEST_BITS


def code_of_one(number_format: Format) -> int:
    if not has_fast_ways(number_format):
        raise LutnetError(
            f"The fast activations need posit(n,0) with n of {FEWEST_BITS} or more, "
            f"not {number_format}."
        )
    return 1 << (number_format.bits - 2)


def fast_sigmoid(codes: Any, number_format: Format, xp: Any = np) -> Any:
    """The sigmoid of posit codes, approximated by an addition and a shift."""
    codes, one = xp.asarray(codes, dtype=xp.int64), code_of_one(number_format)
    return xp.where(codes == -2 * one, codes, (codes + 2 * one + 2) >> 2)


def fast_elu(codes: Any, number_format: Format, xp: Any = np) -> Any:
    """Below zero, ELU(x) = -2 (1 - 1 / (2 sigmoid(-x))), with each step done on the code."""
    codes, one = xp.asarray(codes, dtype=xp.int64), code_of_one(number_format)
    # Each step is written for the values that reach it: the sigmoid is in [1/2, 1].
    sigmoid = fast_sigmoid(-codes, number_format, xp)
    is_power_of_two = (sigmoid & (sigmoid - 1)) == 0
    reciprocal = xp.where(is_power_of_two, 2 * one - sigmoid, sigmoid ^ (2 * one - 1))
    half = reciprocal - one // 2
    return xp.where((codes >= 0) | (codes == -2 * one), codes, -2 * (one - half))


def shift_sigmoid(codes: Any, number_format: Format, xp: Any = np) -> Any:
    """The fast sigmoid without its rounding: invert the sign, and shift by two."""
    codes, one = xp.asarray(codes, dtype=xp.int64), code_of_one(number_format)
    return xp.where(codes == -2 * one, codes, (codes + 2 * one) >> 2)


def shift_elu(codes: Any, number_format: Format, xp: Any = np) -> Any:
    """Halve a negative code, which is within 3 codes of fastELU."""
    codes, one = xp.asarray(codes, dtype=xp.int64), code_of_one(number_format)
    return xp.where((codes >= 0) | (codes == -2 * one), codes, codes >> 1)


SHORTCUTS: dict[tuple[str, str], Callable[..., Any]] = {
    ("sigmoid", "fast"): fast_sigmoid,
    ("sigmoid", "shift"): shift_sigmoid,
    ("elu", "fast"): fast_elu,
    ("elu", "shift"): shift_elu,
}


def exact(name: str, x: np.ndarray) -> np.ndarray:
    """The true curve, in float64."""
    return curve(Nonlinearity(name=name, inputs=(0,), shape=x.shape, curve=name), x)  # type: ignore[arg-type]


def rounded_curve(name: str, codes: Any, number_format: Format) -> Any:
    """What a table holds: the true curve, rounded."""
    values = exact(name, number_format.decode(codes))
    if name == "sigmoid" and isinstance(number_format, Posit):
        # Where float64 underflows, the true value is still above zero.
        values = np.maximum(values, number_format.smallest)
    return number_format.encode(values)


def ways(name: str, number_format: Format) -> dict[str, Callable[[Any], Any]]:
    """The implementations of an activation in this format, as functions from codes to codes."""
    check_choice("activation", name, NAMES)
    found: dict[str, Callable[..., Any]] = {"table": partial(rounded_curve, name)}
    if has_fast_ways(number_format):
        found |= {way: function for (own, way), function in SHORTCUTS.items() if own == name}
    return {way: partial(found[way], number_format=number_format) for way in WAYS if way in found}


def on_values(function: Callable[..., Any], number_format: Format, x: Any, xp: Any = np) -> Any:
    """Apply one of the functions above to numbers, which are rounded to the format first."""
    return number_format.decode(function(number_format.encode(x, xp), number_format, xp), xp)
