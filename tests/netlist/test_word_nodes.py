"""Signed words, slices, sums of words, wide tables, delays and several outputs."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import lutnet
from lutnet.data.quantisers import FixedWord
from lutnet.data.targets import Value
from lutnet.errors import LutnetError
from lutnet.netlist import file
from lutnet.netlist.check import check
from lutnet.netlist.cost import estimate
from lutnet.netlist.evaluate import Evaluator, evaluate
from lutnet.netlist.mapping.mapper import map_network
from lutnet.netlist.mapping.sums import signed_digits
from lutnet.netlist.network import NetworkBuilder, Output
from lutnet.netlist.nodes import Bit, BitSlice, Delay, Sum, Threshold, WordTable
from lutnet.netlist.passes import simplify
from lutnet.verification.formal.prove import prove_circuit
from tests.hardware import TARGETS, all_words, number, outputs, ports
from tests.netlist.lowering import lower
from tests.networks import class_labels, random_words, word_network


def signed(widths, *layers):
    """Layers of nodes on signed words of these widths. The last node is the output."""
    builder = NetworkBuilder(
        [FixedWord(name=f"f{i}", bits=n, signed=True) for i, n in enumerate(widths)]
    )
    for index, nodes in enumerate(layers):
        builder.add_nodes(f"step{index}", nodes)
    return builder.finish(output=builder.size - 1, target=Value())


def assert_gives(network, words, expected):
    """By the definition, in the fast evaluator, and in the mapped cells."""
    check(network)
    np.testing.assert_array_equal(network.trace(words)[network.output], expected)
    np.testing.assert_array_equal(Evaluator(network, [network.output])(words)[:, 0], expected)
    mask = (1 << network.output_width) - 1
    np.testing.assert_array_equal(outputs(network, words), np.array(expected) & mask)


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        (Bit(sources=(0,), position=2), [1, 1, 1, 1, 0, 0, 0, 0]),
        (Threshold(sources=(0,), at_least=-1), [0, 0, 0, 1, 1, 1, 1, 1]),
        (BitSlice(sources=(0,), position=1, width=4, signed=True), [-2, -2, -1, -1, 0, 0, 1, 1]),
        (BitSlice(sources=(0,), position=1, width=4), [14, 14, 15, 15, 0, 0, 1, 1]),
        (BitSlice(sources=(0,), width=2, signed=True), [0, 1, -2, -1, 0, 1, -2, -1]),
        (Sum(sources=(0,), weights=(-7,), bias=2), [30, 23, 16, 9, 2, -5, -12, -19]),
        (WordTable(sources=(0,), widths=(2,), entries=(5, -3, 0, 9)), [5, -3, 0, 9] * 2),
        (Delay(sources=(0,), samples=2), [0, 0, -4, -3, -2, -1, 0, 1]),
    ],
)
def test_each_node_on_the_words_from_minus_4_to_3(node, expected):
    assert_gives(signed([3], [node]), np.arange(-4, 4)[:, None], expected)


def test_a_delay_starts_with_what_its_source_is_at_rest():
    network = signed([3], [Sum(sources=(0,), weights=(1,), bias=5)], [Delay(sources=(1,))])
    assert_gives(network, np.array([[1], [-2], [3]]), [5, 6, 3])


def test_delays_and_a_sum_are_scipys_filter_on_a_long_signal():
    taps = (3, -7, 15, 1, -30)
    delays = [Delay(sources=(0,), samples=lag) for lag in range(1, len(taps))]
    network = signed([9], delays, [Sum(sources=range(len(taps)), weights=taps)])
    words = random_words(network, 5000)
    assert_gives(network, words, lfilter(taps, 1.0, words[:, 0]).astype(int))
    assert len(map_network(network).flip_flops) == 9 * len(delays)


@pytest.mark.parametrize("bits", [3, 7, 8, 11])
@pytest.mark.parametrize("family", ["xilinx", "ice40"])
def test_a_table_of_any_size(bits, family):
    index = np.arange(1 << bits)
    noise = np.random.default_rng(bits).integers(2, size=len(index))
    entries = noise + 2 * (index > len(index) // 3) + 4 * (index // 5 & 1)
    network = signed([bits], [WordTable(sources=(0,), widths=(bits,), entries=entries.tolist())])
    words = all_words(network)
    np.testing.assert_array_equal(outputs(network, words, family), entries[words[:, 0]])


@pytest.mark.parametrize("seed", range(24))
def test_random_networks_mean_the_same_everywhere(seed):
    network = word_network(seed, delays=seed % 2, others=seed % 3 > 0)
    assert file.loads(file.dumps(network)) == network
    words = random_words(network, 1500, seed)
    values = network.trace(words)
    low, high = np.array(network.ranges).T
    assert (low <= values.min(axis=1)).all() and (values.max(axis=1) <= high).all()
    np.testing.assert_array_equal(Evaluator(network, range(len(values)))(words), values.T)

    simple = simplify(network)
    check(simple)
    np.testing.assert_array_equal(simple.trace(words)[simple.results], values[network.results])
    buses = network.ports(scores=True)
    assert [bus.width for bus in simple.ports(scores=True).values()] == [
        bus.width for bus in buses.values()
    ]

    pipeline, target = seed % 5, TARGETS[seed // 2]
    found = ports(network, words, *target, pipeline=pipeline, scores=True)
    for name, bus in buses.items():
        bits = values[list(bus.values)].T[:, :, None] >> np.arange(bus.coding.width) & 1
        expected = bits.reshape(len(words), -1)[: len(words) - pipeline]
        np.testing.assert_array_equal(found[name][pipeline:], expected)


@pytest.mark.parametrize("seed", range(12))
def test_random_networks_are_proved_piece_by_piece(seed):
    network, target = word_network(seed, delays=seed % 3, others=seed % 2), TARGETS[seed]
    circuit = lower(network, *target, scores=True, pipeline=seed % 4)
    proof = prove_circuit(network, circuit, *target, latency=seed % 4)
    assert proof.verdict == "proved"
    assert proof.pieces >= len(network.ranges) - len(network.inputs)


def test_a_fault_in_any_register_round_a_delay_stops_the_proof():
    steps = [Sum(sources=(0,), weights=(3,), bias=1)], [Delay(sources=(1,), samples=2)]
    network = signed([3], *steps, [Sum(sources=(0, 2), weights=(1, -1))])
    circuit = lower(network, pipeline=2)
    assert prove_circuit(network, circuit, latency=2).verdict == "proved"
    for index, register in enumerate(circuit.registers):
        other = next(net for net in circuit.inputs["x"] if net != register.source)
        for change in {"initial": 1 - register.initial}, {"source": other}:
            registers = list(circuit.registers)
            registers[index] = register._replace(**change)
            broken = replace(circuit, registers=tuple(registers))
            assert prove_circuit(network, broken, latency=2).verdict != "proved"


def test_a_counterexample_gives_its_words_with_their_signs():
    right, wrong = (signed([4], [Threshold(sources=(0,), at_least=n)]) for n in (-3, -2))
    assert prove_circuit(right, lower(wrong)).counterexample.inputs == (-3,)


def dense(inputs, neurons, seed=0):
    weights = np.random.default_rng(seed).integers(-127, 128, (neurons, inputs))
    sums = [Sum(sources=range(inputs), weights=row, bias=3) for row in weights.tolist()]
    signs = [Threshold(sources=(inputs + n,), at_least=0) for n in range(neurons)]
    first = inputs + neurons
    word = Sum(sources=range(first, first + neurons), weights=[1 << n for n in range(neurons)])
    return signed([8] * inputs, sums, signs, [word]), weights


@pytest.mark.parametrize("family", ["xilinx", "ice40"])
def test_sums_share_their_common_additions(family):
    network, weights = dense(4, 12)
    words = random_words(network, 2000)
    expected = (words.astype(int) @ weights.T + 3 >= 0) @ (1 << np.arange(12))
    np.testing.assert_array_equal(outputs(network, words, family), expected)
    alone = [
        signed([8] * 4, [node], [Threshold(sources=(4,), at_least=0)])
        for node in network.layers[0].nodes
    ]
    assert estimate(network, family).total < 0.9 * sum(estimate(n, family).total for n in alone)
    assert prove_circuit(network, lower(network, family), family).verdict == "proved"


def test_signed_digits_are_never_adjacent():
    for n in range(2000):
        plus, minus = signed_digits(n)
        assert plus - minus == n and not plus & minus
        assert not (plus | minus) & (plus | minus) >> 1


@pytest.mark.parametrize("word", [-5, 4])
@pytest.mark.parametrize("count", [1, 2_000_000])
def test_a_word_outside_its_signed_range_is_refused(word, count):
    network = signed([3], [Threshold(sources=(0,), at_least=n) for n in range(4)])
    with pytest.raises(
        LutnetError, match=f"has {word} for input 'f0', whose words run from -4 to 3"
    ):
        evaluate(network, np.full((count, 1), word, np.min_scalar_type(word)))


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        ([[WordTable(sources=(0,), widths=(2,), entries=(1, 2))]], "2 entries for 2 address bits"),
        ([[WordTable(sources=(0,), widths=(17,), entries=(1,))]], "17 address bits, and the most"),
        ([[WordTable(sources=(0, 0), widths=(1,), entries=(1, 2))]], "1 widths for 2 sources"),
        ([[Delay(sources=(n,), samples=40_000)] for n in range(2)], "delays add up to more than"),
    ],
)
def test_a_faulty_node_is_refused(layers, message):
    with pytest.raises(LutnetError, match=message):
        check(signed([3], *layers))


@pytest.mark.parametrize(("port", "message"), [("y", "2 output ports"), ("y_valid", "handshake")])
def test_an_output_needs_a_port_of_its_own(port, message):
    other = Output(port=port, value=0, target=Value())
    with pytest.raises(LutnetError, match=message):
        check(signed([3]).replace(other_outputs=[other]))


def test_declared_words_set_the_ports():
    network = word_network(1)
    target = network.target.model_copy(
        update={"word": (0, 255), "score_word": (-(2**19), 2**19 - 1)}
    )
    network, words = network.replace(target=target), random_words(network, 200)
    assert file.loads(file.dumps(network)) == network
    found, values = ports(network, words, scores=True), network.trace(words)
    assert found["y"].shape[1] == 8
    np.testing.assert_array_equal(number(found["y"]), values[network.output])
    np.testing.assert_array_equal(number(found["score"][:, 40:]), values[network.scores[2]] % 2**20)
    for narrow in {"word": (0, 1)}, {"score_word": (0, 1)}:
        with pytest.raises(LutnetError, match="declared for words from 0 to 1, but"):
            check(network.replace(target=target.model_copy(update=narrow)))


def small_classifier():
    sums = [Sum(sources=(0, 1), weights=(3, -2), bias=1)]
    network = signed([4, 3], sums, [Threshold(sources=(2,), at_least=0)])
    return network.replace(target=class_labels(2), scores=(2,))


@pytest.mark.parametrize(
    ("metric", "radius"), [("steps", 1), ("steps", 3), ("bits", 1), ("bits", 2)]
)
def test_robustness_on_signed_words_agrees_with_trying_every_neighbour(metric, radius):
    network = small_classifier()
    words = all_words(network)
    classes, first, second = evaluate(network, words), words[:, None], words[None]
    distances = np.abs(first - second).max(axis=2)
    if metric == "bits":
        distances = (((first ^ second) & [15, 7])[..., None] >> np.arange(4) & 1).sum(axis=(2, 3))
    changes = ((distances <= radius) & (classes[:, None] != classes)).any(axis=1)
    table = pd.DataFrame(words, columns=["f0", "f1"])
    found = lutnet.robustness(network, table, metric=metric, radius=radius).results
    assert [each.verdict for each in found] == np.where(changes, "changed", "robust").tolist()


def test_the_lipschitz_constant_of_a_signed_sum_is_its_largest_weight():
    found = lutnet.lipschitz(small_classifier())
    assert found.lower == found.upper == 3


def test_studies_of_single_samples_refuse_delays():
    network = word_network(delays=True)
    with pytest.raises(LutnetError, match="has delays"):
        lutnet.lipschitz(network)
    with pytest.raises(LutnetError, match="has delays"):
        lutnet.robustness(network, random_words(network, 3))


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        (BitSlice(sources=(0,), position=1, width=2), {"position": 2}),
        (BitSlice(sources=(0,), width=2), {"signed": True}),
        (WordTable(sources=(0,), widths=(2,), entries=(0, 3, 1, 2)), {"entries": (0, 3, 1, 1)}),
        (Sum(sources=(0, 1), weights=(7, 3)), {"weights": (7, 2)}),
        (Delay(sources=(0,), samples=2), {"sources": (1,)}),
    ],
)
def test_the_hints_of_another_network_prove_nothing(right, wrong):
    last = [Threshold(sources=(2,), at_least=2)]
    network, other = (signed([4, 4], [n], last) for n in (right, right.model_copy(update=wrong)))
    assert prove_circuit(network, lower(other), hints=map_network(other)).verdict != "proved"


def test_a_wrong_shared_addition_proves_nothing():
    network, _ = dense(4, 12)
    first, *rest = network.layers[0].nodes
    changed = first.model_copy(update={"weights": (first.weights[0] + 1, *first.weights[1:])})
    sums = network.layers[0].model_copy(update={"nodes": (changed, *rest)})
    other = network.replace(layers=(sums, *network.layers[1:]))
    hints = map_network(other)
    assert len(network.inputs) in hints.unoptimised.shared
    assert prove_circuit(network, lower(other), hints=hints).verdict == "differs"
