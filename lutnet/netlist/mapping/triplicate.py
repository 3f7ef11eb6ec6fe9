"""Triple modular redundancy for chosen cells of a mapped design."""

from collections.abc import Collection
from dataclasses import replace
from itertools import count

from lutnet.boolean.functions import apply, literal, majority
from lutnet.errors import LutnetError
from lutnet.netlist.mapping.cells import Cell, Loop, Mapped, Nets
from lutnet.targets.base.cells import UNUSED, Adder, MuxVoter, Table
from lutnet.targets.families import Family

_EVEN_PARITY = 0x69


def triplicate(design: Mapped, chosen: Collection[int]) -> Mapped:
    """Triplicate each cell whose index is in `chosen`, in a design without registers.

    Each copy reads its own copy of a triplicated source, so a single upset stays in one copy and no
    vote is needed between them. Voters are added only on nets that go to a port or to a cell that
    is not triplicated.
    """
    if not chosen:
        return design
    if design.controls:
        raise LutnetError("The core of a signal has feedback, and cannot be triplicated.")
    chosen = set(chosen)
    if not chosen.issubset(range(len(design.cells))):
        raise LutnetError(f"The cells to triplicate are numbered 0 to {len(design.cells) - 1}.")
    leaving = {net for nets in design.ports.values() for net in nets}
    for index, cell in enumerate(design.cells):
        if index not in chosen:
            leaving.update(cell.inputs)

    fresh = count(design.size)
    second, third, voted = _Renaming(), _Renaming(), _Renaming()
    cells: list[Cell] = []
    for index, cell in enumerate(design.cells):
        if index not in chosen:
            cells.append(cell.rewired(voted.__getitem__))
            continue
        assert not isinstance(cell, Loop)
        cells.append(cell)
        for copy in second, third:
            copy.update({net: next(fresh) for net in cell.outputs if net != UNUSED})
            outputs = tuple(copy[net] for net in cell.outputs)
            cells.append(cell.rewired(copy.__getitem__)._replace(outputs=outputs))
        for net in filter(leaving.__contains__, cell.outputs):
            voted[net] = next(fresh)
            cells.append(
                _voter(design.family, cell.layer, (net, second[net], third[net]), voted[net])
            )
    return replace(
        design,
        size=next(fresh),
        cells=cells,
        ports={name: tuple(voted[net] for net in nets) for name, nets in design.ports.items()},
        copies=dict.fromkeys(second.values(), 1) | dict.fromkeys(third.values(), 2),
        twins={net: (second[net], third[net]) for net in second},
    )


def voter_cost(family: Family) -> tuple[int, bool]:
    """A voter's LUTs, and whether an upset in one of them can change the vote."""
    voter = _voter(family, 0, (2, 3, 4), 5)
    return voter.luts(family), type(voter) is Table


def _voter(family: Family, layer: int, copies: Nets, output: int) -> Cell:
    """The majority of three copies.

    A voter in a plain LUT is wrong whenever the entry in use is upset. So the LUT only drives the
    select of a dedicated multiplexer: the first copy if the second agrees with it, and otherwise
    the third. While all three agree either choice is right, so no single table bit matters. iCE40
    has no such multiplexer. Its SB_CARRY is a majority gate, but place and route adds a LUT to
    bring the carry out.
    """
    first, second, third = map(literal, copies)
    if not family.chain.votes:
        kind = MuxVoter if family.widest_table > family.lut_inputs else Table
        return kind(layer, (majority(first, second, third),), (output,))
    # A position selects its carry in where its addends differ, and otherwise its right addend.
    left = apply(_EVEN_PARITY, (first, second, third))
    return Adder(layer, (left,), (third,), copies[0], (UNUSED, output))


class _Renaming(dict[int, int]):
    def __missing__(self, net: int) -> int:
        return net
