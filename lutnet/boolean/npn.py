"""NPN classes: functions that are alike but for the order and signs of inputs and output."""

from functools import cache
from itertools import permutations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutnet.boolean.table import TruthTable
from lutnet.errors import LutnetError

MAX_NPN_INPUTS = 6


class NpnClass(NamedTuple):
    """`table(y) = f(x) ^ inverted`, where `x[i] = y[order[i]] ^ negated[i]`."""

    table: TruthTable
    """The least table of the class, which names it."""
    order: tuple[int, ...]
    negated: tuple[int, ...]
    inverted: int


def npn_class(function: TruthTable) -> NpnClass:
    """The least table of the class of `function`, and the transform that leads to it."""
    count = function.inputs
    if count > MAX_NPN_INPUTS:
        raise LutnetError(f"NPN classes are found for up to {MAX_NPN_INPUTS} inputs, not {count}.")
    orders, rows = _transforms(count)
    places = np.arange(1 << count, dtype=np.uint64)
    tables = (np.uint64(function.bits) >> places & np.uint64(1))[rows] @ (np.uint64(1) << places)
    tables = np.concatenate([tables, tables ^ np.uint64(function.ones)])
    best = int(tables.argmin())
    inverted, transform = divmod(best, len(rows))
    order, mask = divmod(transform, 1 << count)
    negated = tuple(mask >> position & 1 for position in range(count))
    return NpnClass(TruthTable(count, int(tables[best])), orders[order], negated, inverted)


@cache
def _transforms(count: int) -> tuple[list[tuple[int, ...]], NDArray[np.integer]]:
    """Every order, and for each order and negation the row of f that each new row comes from."""
    orders, rows = list(permutations(range(count))), np.arange(1 << count)
    bits = rows[:, None] >> np.arange(count) & 1
    moved = np.array([bits[:, list(order)] @ (1 << np.arange(count)) for order in orders])
    return orders, (moved[:, None, :] ^ rows[:, None]).reshape(-1, len(rows))
