"""Arithmetic at real sizes, proved equal to its plain definition for every family and goal."""

from pathlib import Path

import numpy as np
import pytest

from lutnet.netlist.file import load
from lutnet.netlist.nodes import Argmax, Sum
from lutnet.verification.formal.prove import prove_circuit
from tests.hardware import TARGETS, count, gather, popcount, reach, stack, voting
from tests.netlist.lowering import lower

MODELS = sorted((Path(__file__).parents[3] / "benchmarks/models").glob("mnist-*.json"))[::3]
"""Every third model, since they differ in size and not in their kinds of node."""

every_target = pytest.mark.parametrize("target", TARGETS, ids="-".join)


def assert_proved(network, target):
    proof = prove_circuit(network, lower(network, *target), *target)
    assert proof.verdict == "proved", proof.message


def weighted(size, limit, seed):
    weights = np.random.default_rng(seed).integers(-limit, limit + 1, size).tolist()
    bias = 5 - sum(weight for weight in weights if weight < 0)
    return Sum(sources=tuple(range(size)), weights=tuple(weights), bias=bias)


@every_target
@pytest.mark.parametrize("bits", [31, 64, 257])
def test_popcounts(target, bits):
    assert_proved(popcount(bits), target)


@pytest.mark.parametrize("target", [("xilinx", "area"), ("ice40", "depth")], ids="-".join)
def test_a_popcount_of_a_thousand(target):
    assert_proved(popcount(1024), target)


@every_target
def test_weighted_sums(target):
    for size, limit in (100, 1), (16, 127), (4, 1 << 16):
        assert_proved(stack([1] * size, [weighted(size, limit, seed=size)]), target)


@every_target
def test_thresholds_of_sums(target):
    many = 784 if target[0] == "xilinx" else 196
    for bits, threshold in (many, many // 2 + 1), (40, 3):
        assert_proved(stack([1] * bits, [count(range(bits))], [reach(bits, threshold)]), target)
    total = weighted(32, 15, seed=0)
    middle = total.range_on_bits.high // 2
    assert_proved(stack([1] * 32, [total], [reach(32, middle)]), target)
    levels = [reach(32, middle + step) for step in (-50, 1, 33)]
    assert_proved(stack([1] * 32, [total], levels, [gather(range(33, 36))]), target)


@every_target
@pytest.mark.parametrize("bits", [16, 32])
def test_comparators(target, bits):
    rng = np.random.default_rng(bits)
    alike = (0x5A << bits - 8) + rng.integers(1, 1 << bits - 8, 8)
    constants = [1, (1 << bits) - 1, *rng.integers(1, 1 << bits, 8).tolist(), *alike.tolist()]
    nodes = [reach(0, constant) for constant in constants]
    assert_proved(stack([bits], nodes, [gather(range(1, len(nodes) + 1))]), target)


@every_target
@pytest.mark.parametrize(("classes", "bits"), [(10, 8), (26, 6)])
def test_argmaxes(target, classes, bits):
    assert_proved(stack([bits] * classes, [Argmax(sources=tuple(range(classes)))]), target)


@pytest.mark.parametrize("goal", ["area", "depth"])
def test_an_argmax_of_a_hundred(goal):
    assert_proved(stack([7] * 100, [Argmax(sources=tuple(range(100)))]), ("xilinx", goal))


@pytest.mark.parametrize("family", ["xilinx", "generic"])
def test_a_head_whose_votes_are_adders_too(family):
    assert_proved(voting(10, [6, 5, 5, 4] * 8), (family, "area"))


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_the_benchmark_models(path):
    assert_proved(load(path), ("xilinx", "depth" if "shallow" in path.stem else "area"))
