"""Pipeline cuts, against paths added up by hand and against trying every cut."""

import random
from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import pytest

from lutnet.boolean.functions import Function, literal
from lutnet.netlist.mapping.cells import Strategy
from lutnet.netlist.mapping.mapper import map_with, pipelined, trained_layers
from lutnet.netlist.mapping.timing import Timing
from lutnet.targets.base.cells import UNUSED, Adder, Table
from lutnet.targets.base.family import Delays
from lutnet.targets.families import FAMILIES
from tests.networks import image_network

REGISTER, TABLE, NODE, CHAIN, POSITION = 1500, 3200, 4600, 4000, 280
TRAINED = {0}
DELAYS = Delays(REGISTER, TABLE, NODE, CHAIN, POSITION)


class AtAnySize(Delays):
    def node_among(self, cells):
        return self.node


FAMILY = replace(FAMILIES["ice40"], delays=AtAnySize(*DELAYS))


def table(layer, inputs, output):
    return Table(layer, (Function(tuple(inputs), 1),), (output,))


def adder(left, right, outputs):
    return Adder(1, tuple(map(literal, left)), tuple(map(literal, right)), 0, tuple(outputs))


def timing_of(cells):
    return Timing(SimpleNamespace(family=FAMILY, size=100, cells=cells), TRAINED)


def longest_path(cells, stages, trained=TRAINED):
    """From register to register. A path is followed backwards while it stays in a stage."""
    drivers = {net: index for index, cell in enumerate(cells) for net in cell.outputs}
    known = {}

    def ending_at(index):
        if index not in known:
            cell = cells[index]
            own = NODE if cell.layer in trained else TABLE
            own = CHAIN + POSITION * len(cell.left) if isinstance(cell, Adder) else own
            sources = [drivers[net] for net in cell.inputs if net in drivers]
            before = [ending_at(each) for each in sources if stages[each] == stages[index]]
            known[index] = own + max(before, default=REGISTER)
        return known[index]

    return max(map(ending_at, range(len(cells))))


def runs_forwards(cells, stages):
    made = {net: stage for cell, stage in zip(cells, stages, strict=True) for net in cell.outputs}
    pairs = zip(cells, stages, strict=True)
    return all(made.get(net, 0) <= stage for cell, stage in pairs for net in cell.inputs)


def test_a_design_added_up_by_hand():
    """Two trained tables in a row, a two-bit adder, and a table; and a short path beside them."""
    timing = timing_of(
        [
            table(0, [2, 3], 10),
            table(0, [10, 4], 11),
            table(1, [4, 5], 12),
            adder([11, 12], [2, 3], [13, 14, UNUSED]),
            table(1, [13, 14], 15),
        ]
    )
    assert timing.period(1) == 1500 + 4600 + 4600 + 4560 + 3200
    assert (timing.period(2), timing.cut(2)) == (1500 + 4600 + 4600, [0, 0, 0, 1, 1])
    assert (timing.period(3), timing.cut(3)) == (1500 + 4560 + 3200, [0, 1, 0, 2, 2])
    assert timing.period(4) == timing.period(99) == timing.shortest == 1500 + 4600
    periods = 18460, 18459, 10700, 10699, 9260, 9259, 1
    assert [timing.stages(period) for period in periods] == [1, 2, 2, 3, 3, 4, 4]


@pytest.mark.parametrize("seed", range(20))
def test_no_other_cut_is_faster(seed):
    rng, nets, cells = random.Random(seed), [2, 3, 4], []
    for _ in range(6):
        width, new = rng.randint(0, 3), max(nets) + 1
        if width > 1:
            sides = (rng.choices(nets[-5:], k=width) for _ in range(2))
            cells.append(adder(*sides, range(new, new + width + 1)))
        else:
            cells.append(table(width, rng.sample(nets[-4:], 2), new))
        nets += cells[-1].outputs
    timing = timing_of(cells)
    for count in 1, 2, 3, 4:
        cuts = (cut for cut in product(range(count), repeat=6) if runs_forwards(cells, cut))
        best, ours = min(longest_path(cells, cut) for cut in cuts), timing.cut(count)
        assert runs_forwards(cells, ours) and max(ours) < count
        assert timing.period(count) == longest_path(cells, ours) == best


def test_the_registers_of_a_pipelined_design_give_the_promised_period():
    network = image_network(widths=(60, 130), lut_inputs=4)
    trained = trained_layers(network)
    logic = map_with(network, FAMILY, False, Strategy("area"))
    timing = Timing(logic, trained)
    for stages in 1, 2, 5, 9:
        cells = pipelined(logic, network, stages).cells
        assert longest_path(cells, [0] * len(cells), trained) == timing.period(stages)


def test_the_wires_of_trained_tables_grow_with_the_root_of_the_design():
    family = replace(FAMILY, delays=DELAYS)
    for count, wire in (175, 700), (700, 1400), (2800, 2800):
        cells = [table(0, [2, 3], 4 + n) for n in range(count)]
        timing = Timing(SimpleNamespace(family=family, size=3000, cells=cells), TRAINED)
        assert timing.period(1) == REGISTER + TABLE + wire
