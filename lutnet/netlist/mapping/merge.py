"""Merges a table into all of its readers, if they have spare inputs and that saves a LUT."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from lutnet.boolean.functions import Function
from lutnet.netlist.mapping.cells import Cell
from lutnet.targets.base.cells import Adder, Table
from lutnet.targets.families import Family


def merge(
    cells: Sequence[Cell], ports: Collection[int], family: Family, partners: Mapping[int, int]
) -> list[Cell]:
    """The cells after merging. Merged tables stay in the list, but nothing reads them.

    `partners` are the indices of tables that would share a dual-output LUT without merging. If a
    merge breaks up a pair with common inputs, the extra area counts against that merge.
    """
    cells = list(cells)
    twins = {
        index: other
        for index, other in partners.items()
        if not set(cells[index].inputs).isdisjoint(cells[other].inputs)
    }
    readers: dict[int, dict[int, None]] = defaultdict(dict)
    for index, cell in enumerate(cells):
        for net in cell.inputs:
            readers[net][index] = None

    def luts(group: Collection[int], changes: Mapping[int, Cell | None]) -> float:
        total = 0.0
        for index in group:
            if isinstance(cell := changes.get(index, cells[index]), Table):
                twin = changes.get(twins[index], cells[twins[index]]) if index in twins else None
                paired = twin is not None and _fit_together(cell, twin, family)
                total += 0.5 if paired else family.share(len(cell.inputs))
        return total

    def attempt(index: int, table: Table) -> None:
        (net,), (function,) = table.outputs, table.functions
        changes: dict[int, Cell | None] = {index: None}
        for reader in readers[net]:
            changes[reader] = _absorb(cells[reader], net, function, family)
            if changes[reader] is None:
                return
        group = {*changes, *(twins[each] for each in changes if each in twins)}
        if luts(group, changes) > luts(group, {}) - 0.01 and not function.is_wire:
            return
        for each, changed in changes.items():
            for source in cells[each].inputs:
                readers[source].pop(each, None)
            if changed is not None:
                cells[each] = changed
                for source in changed.inputs:
                    readers[source][each] = None
        if index in twins:
            del twins[twins.pop(index)]

    for index, cell in enumerate(cells):
        if isinstance(cell, Table) and cell.outputs[0] not in ports:
            attempt(index, cell)
    return cells


def _fit_together(first: Cell, second: Cell, family: Family) -> bool:
    return len({*first.inputs, *second.inputs}) <= family.dual_inputs


def _absorb(reader: Cell, net: int, function: Function, family: Family) -> Cell | None:
    """`reader` with `function` in place of `net`, if it still fits."""
    if isinstance(reader, Table):
        (old,) = reader.functions
        if len({*old.inputs, *function.inputs}) - 1 > max(family.lut_inputs, len(old.inputs)):
            return None
        return reader._replace(functions=(old.substitute(net, function),))
    if not isinstance(reader, Adder):
        return None
    if net == reader.carry_in or len(function.inputs) > family.lut_inputs - 1:
        return None
    positions = []
    for left, right in zip(reader.left, reader.right, strict=True):
        if net in left.inputs or net in right.inputs:
            if len({*left.inputs, *right.inputs, *function.inputs}) - 1 > family.lut_inputs:
                return None
            left, right = left.substitute(net, function), right.substitute(net, function)
            if not family.chain.fits(left, right):
                left, right = right, left
                if not family.chain.fits(left, right):
                    return None
        positions.append((left, right))
    lefts, rights = zip(*positions, strict=True)
    return Adder(reader.layer, lefts, rights, reader.carry_in, reader.outputs)
