import numpy as np
import pytest

from lutnet.boolean.simulate import simulate
from lutnet.data.quantisers import FixedWord
from lutnet.data.targets import Value
from lutnet.errors import LutnetError
from lutnet.hardware import HardwareOptions
from lutnet.netlist.design import MappedDesign
from lutnet.netlist.mapping.cells import Strategy
from lutnet.netlist.network import Framing, NetworkBuilder
from lutnet.netlist.nodes import MovingSum
from lutnet.targets.families import FAMILIES
from tests.hardware import number
from tests.netlist.lowering import circuit_of
from tests.networks import random_words
from tests.signals import SHAPES, defined, signal_network


def assert_streams(design, seed=0):
    """Random gaps and resets, against the definition on each stretch between two resets."""
    network, latency, rng = design.network, design.options.pipeline + 1, np.random.default_rng(seed)
    window, hop = network.framing.window, network.framing.hop
    words = random_words(network, count := 12 * window + 4 * hop, seed)
    valid = (rng.random(count) < 0.7) | (np.arange(count) > count // 2)
    resets = sorted(rng.choice(count // 2, 3, replace=False))
    x = np.hstack([words[:, [n]] >> np.arange(w.bits) & 1 for n, w in enumerate(network.inputs)])
    levels = {"x": x, "x_valid": valid[:, None], "rst": np.isin(np.arange(count), resets)[:, None]}
    outputs = simulate(circuit_of(design.mapped), levels)
    expected = {}
    for start, end in zip([-1, *resets], [*resets, count - 1], strict=True):
        clocks = start + 1 + np.flatnonzero(valid[start + 1 : end])
        results = defined(network, words[clocks], list(network.scores or [network.output]))
        due = clocks[window - 1 :: hop] + latency
        expected |= {at: list(row) for at, row in zip(due, results, strict=True) if at <= end}
    seen = [at for at in np.flatnonzero(outputs["y_valid"]) if at < count - 1 or at in expected]
    assert seen == list(expected) and len(seen) > 3
    *_, bus = network.ports(scores=design.options.score_ports).values()
    for clock, right in expected.items():
        port = outputs["score" if network.scores else "y"][clock]
        got = number(port.reshape(len(right), -1))
        assert got.tolist() == [value % (1 << bus.coding.width) for value in right]


@pytest.mark.parametrize("shape", SHAPES)
def test_every_family_gives_each_window_its_result(shape):
    for seed, target in enumerate(FAMILIES, list(SHAPES).index(shape)):
        options = HardwareOptions(target=target, scores=True, pipeline=seed % 3 * 2)
        strategy = Strategy("area", blocks=0 if seed % 4 == 3 else None)
        assert_streams(MappedDesign(signal_network(shape, seed), options, strategy=strategy), seed)


def counter(window, hop, samples):
    builder = NetworkBuilder([FixedWord(name="event", bits=1, signed=False)])
    [count] = builder.add_nodes("count", [MovingSum(sources=(0,), samples=samples)])
    return builder.finish(output=count, target=Value(), framing=Framing(window=window, hop=hop))


@pytest.mark.parametrize("seed", range(4))
def test_any_window_hop_and_length(seed):
    rng = np.random.default_rng(seed)
    for window, hop in rng.integers(1, 13, (12, 2)).tolist():
        for samples in {window, min(window, hop), int(rng.integers(window)) + 1}:
            options = HardwareOptions(target=["xilinx", "ice40"][seed % 2], pipeline=seed // 2)
            assert_streams(MappedDesign(counter(window, hop, samples), options), seed)


def test_a_count_of_seven_bits_takes_four_luts_and_no_chain():
    mapped = MappedDesign(counter(128, 128, 120), HardwareOptions()).mapped
    assert mapped.cells[-1].luts(mapped.family) == 4 and not mapped.blocks


def test_delays_become_luts_only_when_flip_flops_run_out():
    network = signal_network((400, 50, (40,), ()), lag=300)
    roomy, tight = (MappedDesign(network, HardwareOptions(luts=n, scores=True)) for n in (500, 250))
    assert not any(shift.inner for shift in roomy.mapped.shifts) and roomy.flip_flops > 600
    assert 500 - 32 < tight.flip_flops <= 500
    assert tight.luts - roomy.luts == -(-(roomy.flip_flops - 500) // 32)
    assert_streams(tight)


def test_a_signal_is_not_folded():
    with pytest.raises(LutnetError, match="leave out --cycles"):
        _ = MappedDesign(signal_network(), HardwareOptions(cycles=4)).footprint
