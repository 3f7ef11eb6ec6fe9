import pytest

from lutnet.design import Design
from lutnet.hardware import HardwareOptions
from lutnet.verification.verify import verify_design
from tests.networks import random_words
from tests.signals import signal_network


@pytest.fixture(scope="module")
def design():
    """It has shift register LUTs, a pipeline and two outputs."""
    network = signal_network((150, 20, (12, 60), (20,)), others=True, lag=60)
    return Design(network, HardwareOptions(pipeline=2, scores=True, luts=250))


def with_wrapper(design):
    return (*design.sources, ("rtl/lutnet_wrapper.v", design.emitted.wrapper.encode()))


@pytest.mark.parametrize("simulator", ["yosys", "icarus"])
def test_a_core_and_its_wrapper_pass(design, simulator):
    recording = random_words(design.network, 300)
    result = verify_design(design, recording, simulator=simulator, sources=with_wrapper(design))
    assert result.mismatches == 0, result.message
    assert result.test_samples == 8 and not result.unseen_layers and not result.not_covered


def test_the_estimate_is_what_synthesis_counts(design):
    counted = design.synthesis
    assert counted.lut_ram > 0 and counted.ffs <= 500
    estimate = design.footprint, design.flip_flops, design.depth
    assert estimate == (counted.footprint, counted.ffs, counted.depth)


def test_amaranth_runs_the_core():
    design = Design(signal_network((400, 400, (300,), ())), HardwareOptions(target="generic"))
    assert verify_design(design, simulator="amaranth").mismatches == 0
