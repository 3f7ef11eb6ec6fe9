"""Maps a Network: builds each node, then merges, pairs and pipelines the cells."""

from collections.abc import Sequence
from functools import partial

from lutnet.errors import LutnetError
from lutnet.hardware import MAX_PIPELINE
from lutnet.netlist.mapping.cells import (
    RESULT_VALID,
    Cell,
    Loop,
    Mapped,
    Strategy,
    Unoptimised,
    sweep,
)
from lutnet.netlist.mapping.logic import Logic
from lutnet.netlist.mapping.merge import merge
from lutnet.netlist.mapping.pairing import Pairing
from lutnet.netlist.mapping.pipeline import add_registers, start_at_rest, with_shift_luts
from lutnet.netlist.mapping.strategies import for_goal, smallest
from lutnet.netlist.mapping.triplicate import triplicate
from lutnet.netlist.mapping.values import ValueBuilder
from lutnet.netlist.network import Netlist, Scores
from lutnet.netlist.nodes import Lut
from lutnet.targets.base.cells import Adder
from lutnet.targets.families import FAMILIES, Family, FamilyName, Goal, check_options


def map_network(
    network: Netlist,
    family: FamilyName = "xilinx",
    goal: Goal = "area",
    *,
    pipeline: int = 0,
    scores: Scores = False,
    triplicated: Sequence[int] = (),
) -> Mapped:
    """The cells that compute the output ports, `pipeline` clocks after `x`."""
    check_options(family, goal)
    if not 0 <= pipeline <= MAX_PIPELINE:
        raise LutnetError(f"The pipeline has 0 to {MAX_PIPELINE} stages, not {pipeline}.")
    build = partial(map_with, network, FAMILIES[family], scores)
    return pipelined(smallest(for_goal(build, goal)), network, pipeline, triplicated)


def map_with(network: Netlist, family: Family, scores: Scores, strategy: Strategy) -> Mapped:
    """The combinational design that one strategy gives."""
    input_width = sum(word.width for word in network.input_ranges)
    logic, buses = Logic(family, strategy, input_width), network.ports(scores=scores)
    builder = ValueBuilder(network, logic, buses.values())
    ports = {name: builder.port(bus) for name, bus in buses.items()}
    controls: tuple[int, ...] = ()
    if timer := builder.timer:
        ports[RESULT_VALID], controls = timer.due.inputs, timer.valid.inputs + timer.reset.inputs

    cells = _optimised(logic, logic.cells, {net for nets in ports.values() for net in nets})
    # Leave out bits whose table an adder absorbed: the adder bypasses the net, even if other cells
    # still read it.
    words = {
        number: word
        for number, word in builder.words.items()
        if len(word.bits) > 1 or logic.taken_over.isdisjoint(word.bits[0].inputs)
    }
    sums = logic.derivations, builder.shared, builder.addends
    unoptimised = Unoptimised(logic.cells, builder.words, ports, *sums)
    parts = cells, ports, words, unoptimised
    return Mapped(family, input_width, logic.size, *parts, strategy, controls=controls)


def _optimised(logic: Logic, built: Sequence[Cell], wanted: set[int]) -> list[Cell]:
    """The cells that the `wanted` nets need, merged and paired. Each loop is taken on its own."""
    family, goal = logic.family, logic.goal
    cells = [
        cell._replace(logic=tuple(_optimised(logic, cell.logic, cell.fed_back)))
        if isinstance(cell, Loop)
        else cell
        for cell in sweep(built, wanted)
    ]
    partners = Pairing(cells, logic.size, family, goal).partners
    cells = sweep(merge(cells, wanted, family, partners), wanted)
    cells = Pairing(cells, logic.size, family, goal).packed()
    if logic.costs.exits:
        cells = [cell.with_exit() if isinstance(cell, Adder) else cell for cell in cells]
    return cells


def pipelined(
    design: Mapped,
    network: Netlist,
    pipeline: int,
    triplicated: Sequence[int] = (),
    luts: int | None = None,
) -> Mapped:
    """The combinational `design` of `network`, with redundant cells and a pipeline added.

    `luts` is the budget, which also bounds the flip-flops of the core of a signal.
    """
    design = add_registers(triplicate(design, triplicated), pipeline, trained_layers(network))
    return start_at_rest(with_shift_luts(design, luts))


def trained_layers(network: Netlist) -> set[int]:
    return {index for index, layer in enumerate(network.layers) if layer.kind == Lut.kind}
