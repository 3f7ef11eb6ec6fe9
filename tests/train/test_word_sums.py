"""Sums of two input words: their arithmetic, their choice, and training on them."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from lutnet.data.quantisers import FixedWord
from lutnet.data.targets import Value
from lutnet.data.words import quantise
from lutnet.netlist.design import MappedDesign
from lutnet.netlist.evaluate import evaluate, evaluate_values
from lutnet.netlist.network import NetworkBuilder
from lutnet.train.inputs import Inputs
from lutnet.train.trainer.coding import adder_size, fit_coding
from lutnet.train.trainer.directions import choose_sums
from lutnet.train.trainer.learn import learn
from lutnet.train.trainer.lifted import Lifted
from lutnet.train.word_sums import Addend, WordSums
from tests.networks import assert_conforms
from tests.train.cases import quick, table

S12 = FixedWord(name="x", bits=12, signed=True)
DIFFERENCE = Addend(0, 2, 1), Addend(1, 2, -1)


def correlated(rows=3000, seed=0):
    """The class is which of the first two words is greater. They differ by little."""
    rng = np.random.default_rng(seed)
    x = rng.normal(0, 400, (rows, 4))
    x[:, 1] = x[:, 0] + rng.normal(0, 60, rows)
    x = x.round().clip(-2048, 2047)
    words = {at: S12.model_copy(update={"name": f"f{at}"}) for at in range(4)}
    return table(x, x[:, 0] > x[:, 1], words=words)


def chances(logits):
    second = 0.5 + 0.5 * np.tanh(logits / 2)
    return np.column_stack([1 - second, second]).astype(np.float32)


def slanted(values):
    return chances((values[:, 0] - values[:, 1]) / 10)


def test_a_sum_is_exact_and_starts_at_the_bottom_of_its_word():
    inputs = [FixedWord(name="a", bits=5, signed=True), FixedWord(name="b", bits=4)]
    adders = WordSums(inputs, [(Addend(0, 1, 1), Addend(1, 0, -2))])
    words = np.array([(a, b) for a in range(-16, 16) for b in range(16)])
    plain = words[:, 0] // 2 - 2 * words[:, 1]
    expected = plain - plain.min() - 32
    builder = NetworkBuilder(inputs)
    *_, number = adders.export(builder, range(2), "sums")
    network = builder.finish(output=number, target=Value())
    assert adders.words[0].value_range == (-32, 31)
    np.testing.assert_array_equal(adders(torch.from_numpy(words))[:, 2], expected)
    np.testing.assert_array_equal(evaluate_values(network, words, [number])[:, 0], expected)


def test_ten_bits_are_subtracted_on_one_carry_chain():
    assert adder_size([S12, S12], DIFFERENCE, "xilinx") == (11, 3)


@pytest.mark.parametrize(
    ("teacher", "luts", "levels", "most", "pairs"),
    [
        (slanted, 100, None, None, [{0, 1}]),
        (lambda values: chances(values[:, 2] / 50), 100, None, None, []),
        (slanted, 30, None, None, []),
        (slanted, 100, 4, None, []),
        (slanted, 100, None, 0, []),
    ],
    ids=["slanted", "upright", "no area", "no time", "turned off"],
)
def test_sums_are_chosen_where_they_pay(teacher, luts, levels, most, pairs):
    samples = correlated()
    coding, settings = fit_coding(samples, Inputs()), quick(inputs={"sums": most})
    sums = choose_sums(samples, coding, lambda rows: teacher(rows.values), settings, luts, levels)
    assert [{addend.feature for addend in each} for each in sums] == pairs
    assert all(first.weight == -second.weight for first, second in sums)


def test_a_design_with_a_sum_is_better_within_its_limits_and_can_be_trained_on(tmp_path):
    samples, unseen = correlated(), correlated(seed=1)
    samples = replace(samples, guidance=replace(samples.guidance, teacher=slanted))

    def accuracy(network):
        return np.mean(evaluate(network, quantise(network.inputs, unseen)) == unseen.targets)

    settings = quick(luts=60, depth=8, augment={}, training={"steps": 600})
    network = learn(samples, settings).network
    plain = learn(samples, settings.model_copy(update={"inputs": Inputs(sums=0)})).network
    design = MappedDesign(network, settings)
    assert design.footprint <= 60 and design.depth <= 8
    assert accuracy(network) > max(0.92, accuracy(plain) + 0.06)
    assert len(Lifted(network, 6).sums) == 1
    assert_conforms(network, tmp_path, depth=8)

    guidance = replace(samples.guidance, start=network)
    again = learn(replace(samples, guidance=guidance), settings).network
    assert Lifted(again, 6).sums == Lifted(network, 6).sums
    assert accuracy(again) > 0.92
