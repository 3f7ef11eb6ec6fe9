"""A table of any size as a tree of LUTs, in which equal and complementary branches are shared."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lutnet.boolean.functions import FALSE, TRUE, Function, apply
from lutnet.netlist.hex_bits import to_hex
from lutnet.netlist.mapping.logic import Logic


def wide_table(logic: Logic, address: Sequence[Function], entries: NDArray) -> Function:
    """The bit of `entries` at `address`, as a function that fits one LUT. Its inputs are built."""
    if (entries == entries[0]).all():
        return TRUE if entries[0] else FALSE
    pins = logic.family.widest_table
    if len(address) <= pins:
        return apply(int(to_hex(entries), 16), address)
    # The root takes as many of the top address bits as leave a pin for each distinct branch.
    for top in range(min(len(address) - pins, pins - 1), 0, -1):
        rows = entries.reshape(1 << top, -1)
        firsts = rows[:, :1]
        seen: dict[bytes, int] = {}
        chosen = np.array([seen.setdefault(row.tobytes(), len(seen)) for row in rows ^ firsts])
        distinct = np.array([np.frombuffer(row, entries.dtype) for row in seen])
        varying = distinct.max(axis=1) > 0
        if top + varying.sum() <= pins:
            break
    branches = [logic.table(wide_table(logic, address[:-top], row)) for row in distinct[varying]]
    pin = (np.cumsum(varying) - varying)[chosen, None]
    root = (np.arange(1 << len(branches)) >> pin & 1) * varying[chosen, None] ^ firsts
    return apply(int(to_hex(root), 16), [*branches, *address[-top:]])
