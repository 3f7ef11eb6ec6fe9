"""Constants against the definition: every pair of valid inputs, with codings written out afresh."""

from fractions import Fraction
from itertools import combinations, product

import numpy as np
import pytest

import lutnet
from lutnet.boolean.arithmetic import MAJORITY, PARITY, rom
from lutnet.boolean.circuit import ZERO, CircuitBuilder, Write
from lutnet.boolean.lipschitz.cells import cell_constants
from lutnet.boolean.lipschitz.coding import Listed
from lutnet.errors import LutnetError
from lutnet.netlist.bnn import compile_bnn
from lutnet.netlist.evaluate import evaluate
from tests.unclimbed import lipschitz_without_climbing

GAPPED = {"000": -2, "101": 0, "011": 3, "110": 4, "111": 9}
VALUES = {
    "binary": {code: code for code in range(8)},
    "twos-complement": {value % 8: value for value in range(-4, 4)},
    "gray": {code: value for value, code in enumerate([0, 1, 3, 2, 6, 7, 5, 4])},
    "thermometer": {0: 0, 1: 1, 3: 2, 7: 3},
    "one-hot": {1: 0, 2: 1, 4: 2},
    "listed": {int(pattern, 2): value for pattern, value in GAPPED.items()},
}


def capped(first, second):
    return min(Fraction(abs(first - second), 2), Fraction(4, 3))


METRICS = ["l1", "linf", "hamming", capped]


def distance(ports, first, second):
    total, greatest = 0, 0
    for (coding, metric), a, b in zip(ports, first, second, strict=True):
        u, v = VALUES[coding][a], VALUES[coding][b]
        if metric == "linf":
            greatest = max(greatest, abs(u - v))
        else:
            total += {"l1": abs(u - v), "hamming": (a ^ b).bit_count(), capped: capped(u, v)}[
                metric
            ]
    return Fraction(total + greatest)


def tabulated(function, inputs="ab", outputs="yz"):
    """A circuit of three-bit ports, from a function of their patterns."""
    builder = CircuitBuilder()
    address = sum((builder.input(name, 3) for name in inputs), ())
    rows = [function(*codes[::-1]) for codes in product(range(8), repeat=len(inputs))]
    return builder.finish(
        {name: rom(builder, address, [row[i] for row in rows], 3) for i, name in enumerate(outputs)}
    )


def ripple(width, sum_table=PARITY, carry_table=MAJORITY):
    builder, bits = CircuitBuilder(), []
    a, b, [carry] = builder.input("a", width), builder.input("b", width), builder.input("c", 1)
    for pins in zip(a, b, strict=True):
        bits.append(builder.gate((*pins, carry), sum_table))
        carry = builder.gate((*pins, carry), carry_table)
    return builder.finish({"s": [*bits, carry]})


def assert_agrees_with_every_pair(ports, rng):
    inputs, outputs = ports[:2], ports[2:]
    valid = list(product(*(VALUES[coding] for coding, _ in inputs)))
    # A smooth function with one fault hides its constant in few pairs. Invalid inputs give junk.
    table = dict.fromkeys(product(range(8), repeat=2), (5, 2))
    slopes, odd = rng.random((2, 2)) / 2, valid[rng.integers(len(valid))]
    for codes in valid:
        values = [VALUES[coding][code] + 4 for (coding, _), code in zip(inputs, codes, strict=True)]
        ranks = (slopes @ values).astype(int) + (codes == odd)
        choices = [list(VALUES[coding]) for coding, _ in outputs]
        table[codes] = tuple(c[min(r, len(c) - 1)] for c, r in zip(choices, ranks, strict=True))

    def ratio(first, second):
        return distance(outputs, table[first], table[second]) / distance(inputs, first, second)

    expected = max(ratio(*pair) for pair in combinations(valid, 2))
    named = dict(zip("abyz", ports, strict=True))
    for method in ("enumeration", "sat"):
        result = lipschitz_without_climbing(
            tabulated(lambda *codes: table[codes]),
            coding={n: Listed(GAPPED) if c == "listed" else c for n, (c, _) in named.items()},
            metric={name: metric for name, (_, metric) in named.items()},
            method=method,
        )
        assert (result.status, Fraction(result.fraction)) == ("exact", expected), ports
        assert result.constant == result.lower == result.upper == float(expected)
        ends = [
            tuple({v: c for c, v in VALUES[named[n][0]].items()}[point.inputs[n]] for n in "ab")
            for point in (result.witness.first, result.witness.second)
        ]
        assert ratio(*ends) == expected


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("coding", VALUES)
def test_each_coding_under_each_metric(coding, metric):
    assert_agrees_with_every_pair([(coding, metric)] * 4, np.random.default_rng(0))


@pytest.mark.parametrize("seed", range(60))
def test_a_different_choice_for_each_port(seed):
    rng = np.random.default_rng(seed)
    metrics = rng.choice([0, 1, 1, 2, 3], 4)
    ports = [(str(rng.choice(list(VALUES))), METRICS[metric]) for metric in metrics]
    assert_agrees_with_every_pair(ports, rng)


def test_linf_has_diagonal_neighbours():
    assert lutnet.lipschitz(ripple(5), metric="linf").constant == 3


def test_one_hot_words_are_two_bits_apart_with_nothing_between():
    circuit = tabulated(lambda a: ({1: 0, 2: 3, 4: 7}.get(a, 0),), "a", "y")
    result = lutnet.lipschitz(circuit, coding={"a": "one-hot"}, metric={"a": "hamming"})
    assert (result.constant, result.fraction) == (3.5, "7/2")
    assert {result.witness.first.patterns["a"], result.witness.second.patterns["a"]} == {
        "001",
        "100",
    }


@pytest.mark.parametrize("width", [*range(1, 14), 32, 70])
def test_the_adder_is_one_lipschitz(width):
    result = lutnet.lipschitz(ripple(width))
    assert result.constant == 1
    assert ("sat" in result.methods) == (width > 11)
    for point in (result.witness.first, result.witness.second):
        assert point.outputs["s"] == sum(point.inputs.values())


def test_sat_finds_a_jump_that_sampling_cannot():
    builder = CircuitBuilder()
    a, hit = builder.input("a", 48), 1
    for position, net in enumerate(a):
        hit = builder.gate((hit, net), 0b1000 if 0xC0FFEE123456 >> position & 1 else 0b0010)
    result = lutnet.lipschitz(builder.finish({"y": [*[ZERO] * 80, hit]}))
    assert result.constant == 1 << 80
    assert 0xC0FFEE123456 in (result.witness.first.inputs["a"], result.witness.second.inputs["a"])


def test_a_time_out_says_unknown_with_true_bounds():
    result = lutnet.lipschitz(ripple(32), timeout=1e-9)
    assert (result.status, result.constant, result.fraction) == ("unknown", None, None)
    assert result.witness.output_distance == result.lower == 1
    assert result.upper == 2**33 - 1


def test_a_constant_output_has_constant_zero():
    result = lutnet.lipschitz(tabulated(lambda a, b: (3, 1)))
    assert (result.constant, result.methods) == (0, ("structure",))


def test_a_rom_is_logic_and_a_ram_is_refused():
    builder = CircuitBuilder()
    a = builder.input("a", 2)
    word = builder.memory([builder.gate(a[:1], 0b01), a[1]], 4, [1, 0, 3, 12])
    outputs = {"y": [*word[:3], builder.gate(word[3:], 0b01)]}
    # The outputs are 8, 9, 4 and 11.
    assert lutnet.lipschitz(builder.finish(outputs)).constant == 7
    network = compile_bnn(builder.finish(outputs))
    assert evaluate(network, np.arange(4)[:, None]).tolist() == [8, 9, 4, 11]
    builder.connect_write(word, Write(a, a * 2, a * 2))
    with pytest.raises(LutnetError, match="RAM"):
        lutnet.lipschitz(builder.finish(outputs))


def test_ports_split_into_words():
    swap = tabulated(lambda a: (a >> 1 | (a & 1) << 2,), "a", "y")
    assert lutnet.lipschitz(swap).constant == 4
    assert lutnet.lipschitz(swap, word=1).constant == 1
    assert lutnet.lipschitz(swap, word=1, metric={"a": "linf"}).constant == 3


@pytest.mark.parametrize("method", ["enumeration", "sat"])
@pytest.mark.parametrize("coding", ["one-hot", "thermometer", Listed({"001": 0, "111": 1})])
def test_an_output_outside_its_coding_is_an_error_with_the_input(coding, method):
    circuit = tabulated(lambda a: (5 if a == 6 else 1,), "a", "y")
    with pytest.raises(LutnetError, match=r"Output y is not a valid .* when a = 6"):
        lutnet.lipschitz(circuit, coding={"y": coding}, method=method)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"coding": "grey"}, "Unknown coding"),
        ({"metric": {"a": "l2"}}, "Unknown metric"),
        ({"metric": {"q": "l1"}}, "no port 'q'"),
        ({"word": {"a": 7}}, "not a whole number of words"),
        ({"word": 0}, "from 1 up"),
        ({"join": ["a,s"]}, "Cannot join"),
        ({"join": ["a,a"]}, "Cannot join"),
        ({"metric": {"a": capped}}, "up to 256"),
        ({"word": {"a": 2}, "metric": {"a": lambda u, v: (u - v) ** 2}}, "by way of a third"),
        ({"metric": {"c": lambda u, v: 2 * u * (1 - v) + v * (1 - u)}}, "both ways"),
        ({"metric": {"c": lambda u, v: 0}}, "above 0"),
        ({"metric": {"c": lambda u, v: float("nan")}}, "not a finite"),
        ({"method": "enumeration"}, "up to 36 bits"),
        ({"method": "guess"}, "Unknown method"),
        ({"timeout": 0}, "above 0"),
    ],
)
def test_bad_choices_are_named(options, message):
    with pytest.raises(LutnetError, match=message):
        lutnet.lipschitz(ripple(20), **options)


@pytest.mark.parametrize("values", [{}, {"0": 1, "1": 1}, {"0": 0, "11": 1}, {"2": 0}, {"0": 0.5}])
def test_bad_codings_are_refused(values):
    with pytest.raises(LutnetError):
        Listed(values)


@pytest.mark.parametrize(
    "width, few, largest", [(1, 1238, 3), (2, 105, 7), (3, 85, 15), (4, 85, 31)]
)
def test_the_cells(width, few, largest):
    constants = cell_constants(width)
    assert ((constants <= 1).sum(), constants.max()) == (few, largest)
    assert constants[MAJORITY, PARITY] == 1


@pytest.mark.parametrize("width", [2, 4])
def test_cells_have_the_constants_of_their_circuits(width):
    constants = cell_constants(width)
    for carry, total in np.random.default_rng(0).integers(256, size=(25, 2)).tolist():
        circuit = ripple(width, total, carry)
        assert lipschitz_without_climbing(circuit, method="sat").constant == constants[carry, total]
