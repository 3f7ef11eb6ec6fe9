"""The Lipschitz constant of a ripple adder whose full adder is replaced by any other cell."""

import numpy as np
from numpy.typing import NDArray

from lutnet.errors import LutnetError

MAX_WIDTH = 6


def cell_constants(width: int) -> NDArray[np.int8]:
    """The constant for every cell, as [carry table, sum table], by enumeration.

    A cell's inputs are a, b and the carry, in that order. Input distances add over the numbers a
    and b and the carry in, and the output is the one number that has the carry out on top.
    """
    if not isinstance(width, int) or not 1 <= width <= MAX_WIDTH:
        raise LutnetError(f"The adder's width is from 1 to {MAX_WIDTH}, not {width!r}.")
    a, b, carry_in = np.ogrid[: 1 << width, : 1 << width, :2]
    tables = np.arange(256)
    entries = (tables >> np.arange(8)[:, None] & 1).astype(np.int8)
    constants = np.empty((256, 256), np.int8)
    for table in tables:
        # The carries do not depend on the sum table, so all 256 sum tables are evaluated at once,
        # along the last axis.
        carry, outputs = carry_in, np.zeros((1 << width, 1 << width, 2, 256), np.int8)
        for position in range(width):
            row = a >> position & 1 | (b >> position & 1) << 1 | carry << 2
            outputs += (entries << position)[row]
            carry = table >> row & 1
        outputs += (carry << width).astype(np.int8)[..., None]
        steps = [np.abs(np.diff(outputs, axis=axis)).max(axis=(0, 1, 2)) for axis in range(3)]
        constants[table] = np.max(steps, axis=0)
    return constants
