"""Sums, comparators and argmax against NumPy, on every input where that is possible."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from lutnet.hardware import HardwareOptions
from lutnet.netlist.cost import estimate
from lutnet.netlist.design import MappedDesign
from lutnet.netlist.mapping.cells import Strategy
from lutnet.netlist.nodes import Argmax, Sum
from tests.hardware import (
    TARGETS,
    all_words,
    count,
    defined,
    gather,
    lut,
    outputs,
    popcount,
    reach,
    stack,
    voting,
)
from tests.networks import random_table, random_words

every_target = pytest.mark.parametrize("target", TARGETS, ids="-".join)


def ramp(bits, samples=40):
    """Random rows with every number of ones."""
    rows = np.tile(np.tri(bits + 1, bits, -1, np.uint8), (samples, 1))
    return np.random.default_rng(bits).permuted(rows, axis=1)


def comparators(bits, constants):
    nodes = [reach(0, constant) for constant in constants]
    return stack([bits], nodes, [gather(range(1, len(nodes) + 1))])


def argmax(classes, bits):
    return stack([bits] * classes, [Argmax(sources=tuple(range(classes)))])


@every_target
def test_popcounts(target):
    for bits in (*range(1, 17), 31, 64, 257):
        words = all_words(popcount(bits)) if bits <= 16 else ramp(bits, 8)
        assert_array_equal(outputs(popcount(bits), words, *target), words.sum(axis=1))


@every_target
def test_a_count_against_every_threshold(target):
    for bits in 7, 10, 13, 23:
        words = all_words(popcount(bits)) if bits <= 13 else ramp(bits)
        # The families share out the thresholds of the longest count.
        first, step = (TARGETS.index(target) // 2 % 3, 3) if bits > 13 else (0, 1)
        for threshold in range(first - 1, bits + 3, step):
            network = stack([1] * bits, [count(range(bits))], [reach(bits, threshold)])
            assert_array_equal(outputs(network, words, *target), words.sum(axis=1) >= threshold)


@every_target
def test_weighted_sums(target):
    rng = np.random.default_rng(0)
    words = all_words(popcount(12))
    for limit in 1, 1, 3, 9, 200:
        weights = rng.integers(-limit, limit + 1, 12) * rng.choice([1, 1, 6])
        totals = words @ weights
        bias = int(rng.integers(5) - totals.min())
        node = Sum(sources=tuple(range(12)), weights=tuple(weights.tolist()), bias=bias)
        assert_array_equal(outputs(stack([1] * 12, [node]), words, *target), totals + bias)
        for threshold in rng.choice(totals + bias, 2).tolist():
            network = stack([1] * 12, [node], [reach(12, threshold)])
            assert_array_equal(outputs(network, words, *target), totals + bias >= threshold)


@pytest.mark.parametrize("family", ["xilinx", "generic"])
def test_votes_that_are_adders_too(family):
    rng = np.random.default_rng(0)
    for trial in range(30):
        votes = []
        for _ in range(rng.integers(3, 30)):
            sources = rng.choice(12, rng.integers(4, 7), replace=False).tolist()
            if votes and rng.random() < trial % 3 / 3:
                sources = votes[-1].sources
            votes.append(lut(random_table(rng, len(sources)), *sources))
        weights = rng.choice([[1], [1, -1], [1, 2, 3]][trial // 10], len(votes)).tolist()
        end = 12 + len(votes)
        total = Sum(sources=tuple(range(12, end)), weights=tuple(weights), bias=weights.count(-1))
        for last in [], [[reach(end, len(votes) // 2)]]:
            network = stack([1] * 12, votes, [total], *last)
            words = all_words(network)
            assert_array_equal(outputs(network, words, family), defined(network, words))


@every_target
def test_every_comparator_of_nine_bits(target):
    values = np.arange(512)
    for constants in np.random.default_rng(0).permutation(520).reshape(-1, 8) - 4:
        got = outputs(comparators(9, constants.tolist()), values[:, None], *target)
        assert_array_equal(got[:, None] >> np.arange(8) & 1, values[:, None] >= constants)


@every_target
def test_wide_comparators_that_begin_alike(target):
    rng = np.random.default_rng(0)
    for start in 0, 0x5A3 << 20, 0xFFF << 20:
        constants = start + (rng.integers(1, 1 << 20, 12) >> rng.integers(0, 18, 12)) + 1
        # Each constant, its neighbours, and each of those with one bit changed.
        near = (constants[:, None] + [-1, 0, 1]).reshape(-1, 1)
        values = (near ^ (1 << np.arange(33) >> 1)).reshape(-1, 1)
        got = outputs(comparators(32, constants.tolist()), values, *target)
        assert_array_equal(got[:, None] >> np.arange(12) & 1, values >= constants)


@every_target
@pytest.mark.parametrize(
    ("classes", "bits"), [(1, 2), (2, 8), (3, 6), (4, 4), (3, 5), (5, 3), (8, 2), (10, 1), (17, 1)]
)
def test_argmax_on_every_input(target, classes, bits):
    words = all_words(network := argmax(classes, bits))
    assert_array_equal(outputs(network, words, *target), words.argmax(axis=1))


@every_target
@pytest.mark.parametrize(("classes", "bits"), [(10, 4), (26, 5), (100, 7)])
def test_argmax_of_many(target, classes, bits):
    words = random_words(network := argmax(classes, bits), 4000)
    assert_array_equal(outputs(network, words, *target), words.argmax(axis=1))


def fewest_luts(network, *, latches=False):
    """On Xilinx, with any number of carry blocks."""
    return MappedDesign(network, HardwareOptions(), strategy=Strategy("area", latches=latches)).luts


@pytest.mark.parametrize(("bits", "luts"), [(7, 2), (13, 5), (31, 14), (64, 33), (1024, 515)])
def test_with_latches_a_xilinx_popcount_takes_half_a_lut_a_bit(bits, luts):
    assert fewest_luts(popcount(bits), latches=True) <= luts


@pytest.mark.parametrize(("bits", "luts"), [(7, 3), (13, 7), (31, 20), (64, 46), (1024, 764)])
def test_a_xilinx_popcount_takes_three_quarters_of_a_lut_a_bit(bits, luts):
    assert fewest_luts(popcount(bits)) <= luts


def test_a_sum_that_is_only_compared_is_cheaper():
    def decision(bits):
        return estimate(stack([1] * bits, [count(range(bits))], [reach(bits, bits // 2)])).total

    assert decision(6) == 1
    assert decision(20) < estimate(popcount(20)).total


def test_comparators_read_only_significant_bits_and_share_their_beginnings():
    assert estimate(comparators(24, [1 << 23])).total == 0
    assert estimate(comparators(24, [0b101011 << 18])).total == 1
    assert estimate(comparators(24, [0b10101 << 19, 0b01011 << 19])).total == 1
    assert estimate(comparators(24, [5])).total == 5
    assert estimate(comparators(24, [3, 5, 7, 9, 11, 13])).total == 7


@pytest.mark.parametrize(("bits", "luts"), [(3, 24), (4, 33), (5, 37)])
def test_xilinx_argmax_of_ten(bits, luts):
    assert estimate(argmax(10, bits)).total <= luts


def test_a_bias_that_all_scores_share_is_free():
    def head(bias):
        sums = [count(range(i, i + 7)).model_copy(update={"bias": bias}) for i in (0, 7, 14)]
        return estimate(stack([1] * 21, sums, [Argmax(sources=(21, 22, 23))]))

    assert head(-5) == head(0) == head(1001)


def test_with_latches_five_input_votes_are_counted_for_free():
    assert fewest_luts(voting(10, [6] * 15), latches=True) == 150 + 99
    assert fewest_luts(voting(10, [6] * 8 + [5] * 7), latches=True) == 150 + 53


def test_the_depth_goal_fits_a_head_in_eight_levels():
    area = estimate(voting(10, [6] * 20), goal="depth")
    assert area.levels <= 1 + 8
    assert area.footprint <= 200 + 191
