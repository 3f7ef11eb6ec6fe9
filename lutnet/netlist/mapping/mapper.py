"""Maps a Network: builds each node, then merges, pairs and pipelines the cells."""

from collections.abc import Sequence
from functools import partial

from lutnet.errors import LutnetError
from lutnet.hardware import MAX_PIPELINE
from lutnet.netlist.mapping.cells import Mapped, Strategy, Unoptimised, sweep
from lutnet.netlist.mapping.logic import Logic
from lutnet.netlist.mapping.merge import merge
from lutnet.netlist.mapping.pairing import Pairing
from lutnet.netlist.mapping.pipeline import add_registers, start_at_rest
from lutnet.netlist.mapping.strategies import for_goal, smallest
from lutnet.netlist.mapping.triplicate import triplicate
from lutnet.netlist.mapping.values import ValueBuilder
from lutnet.netlist.network import Block, Netlist, Scores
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
    # Folding is planned in plain LUTs, so its parts may have any number of chains.
    is_part = isinstance(network, Block)
    design = build(Strategy(goal)) if is_part else smallest(for_goal(build, goal))
    return pipelined(design, network, pipeline, triplicated)


def map_with(network: Netlist, family: Family, scores: Scores, strategy: Strategy) -> Mapped:
    """The combinational design that one strategy gives."""
    input_width, goal = sum(word.width for word in network.input_ranges), strategy.goal
    logic, buses = Logic(family, strategy, input_width), network.ports(scores=scores)
    builder = ValueBuilder(network, logic, buses.values())
    ports = {name: builder.port(bus) for name, bus in buses.items()}

    wanted = {net for nets in ports.values() for net in nets}
    cells = sweep(logic.cells, wanted)
    partners = Pairing(cells, logic.size, family, goal).partners
    cells = sweep(merge(cells, wanted, family, partners), wanted)
    cells = Pairing(cells, logic.size, family, goal).packed()
    if logic.costs.exits:
        cells = [cell.with_exit() if isinstance(cell, Adder) else cell for cell in cells]
    # An adder that took a table over does not read its net, even if something else still does.
    words = {
        number: word
        for number, word in builder.words.items()
        if len(word.bits) > 1 or logic.taken_over.isdisjoint(word.bits[0].inputs)
    }
    unoptimised = Unoptimised(logic.cells, builder.words, ports, logic.derivations, builder.shared)
    return Mapped(family, input_width, logic.size, cells, ports, words, unoptimised, strategy)


def pipelined(
    design: Mapped, network: Netlist, pipeline: int, triplicated: Sequence[int] = ()
) -> Mapped:
    """The combinational `design` of `network`, with redundant cells and a pipeline added."""
    design = add_registers(triplicate(design, triplicated), pipeline, trained_layers(network))
    return start_at_rest(design)


def trained_layers(network: Netlist) -> set[int]:
    return {index for index, layer in enumerate(network.layers) if layer.kind == Lut.kind}
