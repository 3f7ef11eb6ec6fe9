import numpy as np
import pytest
from numpy.testing import assert_array_equal

from lutnet.errors import LutnetError
from lutnet.netlist.cost import estimate
from lutnet.netlist.mapping.cells import FIRST_INPUT, levels
from lutnet.netlist.mapping.mapper import map_network
from lutnet.targets.base.cells import Adder
from tests.hardware import (
    TARGETS,
    all_words,
    circuit_ports,
    defined,
    gather,
    lut,
    number,
    outputs,
    popcount,
    ports,
    stack,
)
from tests.netlist.lowering import circuit_of
from tests.networks import KINDS, PITFALLS, image_network, random_network, random_words

every_target = pytest.mark.parametrize("target", TARGETS, ids="-".join)
XOR, XOR3, XOR5, XOR6 = 0x6, 0x96, 0x96696996, 0x6996966996696996


def assert_legal(design):
    """Each cell fits the family, and reads only earlier cells, so that no pair closes a loop."""
    family = design.family
    ready = set(range(FIRST_INPUT + design.input_width))
    for cell in design.cells:
        assert ready.issuperset(cell.inputs)
        ready.update(cell.outputs)
        if isinstance(cell, Adder):
            assert all(map(family.chain.fits, cell.left, cell.right))
        else:
            limit = {1: family.widest_table, 2: family.dual_inputs}[len(cell.outputs)]
            assert len(cell.inputs) <= limit


def luts(network, family="xilinx"):
    """The estimate, once the hardware is shown to be right."""
    words = all_words(network)
    assert_array_equal(outputs(network, words, family), defined(network, words))
    return estimate(network, family).total


@every_target
@pytest.mark.parametrize("kind", KINDS)
def test_random_networks(target, kind):
    # Each family meets all six sizes: three for area, and three for depth.
    for seed in range(sum(divmod(TARGETS.index(target), 2)) % 2, 6, 2):
        sizes = {"width": 5 + 5 * seed, "classes": 2 + seed, "lut_inputs": 6 - seed}
        network = random_network(seed, kind, **sizes)
        words = random_words(network, 500, seed)
        values = network.trace(words)
        assert_legal(design := map_network(network, *target))
        got = circuit_ports(circuit_of(design), network, words)
        assert_array_equal(number(got["y"]), values[network.output])
        if network.scores:
            got, width = (
                ports(network, words, *target, scores=True),
                network.ports(scores=True)["score"].coding.width,
            )
            scores = [number(bits) for bits in np.hsplit(got["score"], len(network.scores))]
            assert_array_equal(scores, values[list(network.scores)] % (1 << width))
            assert_array_equal(number(got["y"]), values[network.output])


@every_target
def test_known_answers(target):
    for name, (network, words, answers) in PITFALLS.items():
        assert outputs(network, words, *target).tolist() == answers, name


@pytest.mark.parametrize("family", ["xilinx", "ice40"])
def test_each_minterm_alone(family):
    for minterm in range(64):
        network = stack([1] * 6, [lut(1 << minterm, *range(6))])
        words = all_words(network)
        assert_array_equal(outputs(network, words, family), number(words) == minterm)


def test_two_tables_with_five_inputs_between_them_share_a_lut():
    def pair(first, second):
        return stack([1] * 6, [first, second], [gather([6, 7])])

    assert luts(pair(lut(XOR5, *range(5)), lut(1 << 31, *range(5)))) == 1
    assert luts(pair(lut(XOR, 0, 1), lut(XOR3, 2, 3, 4))) == 1
    assert luts(pair(lut(XOR3, 0, 1, 2), lut(XOR3, 3, 4, 5))) == 2
    assert luts(pair(lut(XOR, 0, 1), lut(XOR3, 2, 3, 4)), "generic") == 2


def test_a_table_does_not_share_a_lut_with_its_reader():
    assert luts(stack([1] * 3, [lut(XOR, 0, 1)], [lut(8, 2, 3)], [gather([3, 4])])) == 2


@pytest.mark.parametrize("family", ["xilinx", "generic"])
def test_a_small_table_merges_into_readers_with_spare_pins(family):
    readers = [lut(XOR5, 10, 2, 3, 4, 5), lut(XOR5, 10, 6, 7, 8, 9)]
    assert luts(stack([1] * 10, [lut(8, 0, 1)], readers, [gather([11, 12])]), family) == 2
    readers[1] = lut(XOR6, 10, 5, 6, 7, 8, 9)
    assert luts(stack([1] * 10, [lut(8, 0, 1)], readers, [gather([11, 12])]), family) == 3


@pytest.mark.parametrize(("family", "expected"), [("ice40", 7), ("ecp5", 4), ("gowin", 4)])
def test_six_inputs_in_four_input_luts(family, expected):
    assert luts(stack([1] * 6, [lut(0x9E3779B97F4A7C15, *range(6))]), family) <= expected


@pytest.mark.parametrize("stages", [1, 2, 5, 40])
@pytest.mark.parametrize("family", ["xilinx", "ice40"])
def test_a_pipeline_gives_a_sample_a_clock_after_its_latency(family, stages):
    network = random_network(stages)
    words = random_words(network, 200)
    got = outputs(network, words, family, pipeline=stages)
    assert_array_equal(got[stages:], defined(network, words)[:-stages])


@pytest.mark.parametrize("stages", [1, 2, 3, 7])
def test_stages_are_of_equal_depth(stages):
    network = image_network(widths=(60, 130))
    design = map_network(network, pipeline=stages)
    assert max(levels(design.cells, design.size)) == -(-estimate(network).levels // stages)
    registered = {register.output for register in design.registers}
    assert registered.issuperset(design.ports["y"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"family": "altera"}, "Unknown family 'altera'"),
        ({"goal": "speed"}, "Unknown goal 'speed'"),
        ({"pipeline": -1}, "0 to 1000 stages"),
        ({"scores": True}, "no class scores"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(LutnetError, match=message):
        map_network(popcount(3), **options)
