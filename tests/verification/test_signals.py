"""Simulation and proof of the core of a signal."""

import re
import shutil
from dataclasses import replace

import pytest

from lutnet.design import Design
from lutnet.hardware import HardwareOptions
from lutnet.netlist.mapping.mapper import map_network
from lutnet.verification import signals, testbench
from lutnet.verification.formal.prove import prove_circuit, prove_design
from lutnet.verification.verify import verify_design
from tests.netlist.lowering import circuit_of
from tests.networks import random_words
from tests.signals import SHAPES, signal_network


@pytest.fixture(autouse=True)
def few_samples(monkeypatch):
    monkeypatch.setattr(signals, "_SAMPLES", 1 << 14)
    monkeypatch.setattr(testbench, "_MOST_CLOCKS", 200)


@pytest.fixture(scope="module")
def design():
    """It has shift register LUTs, a pipeline and two outputs."""
    network = signal_network((70, 10, (6, 30), (10,)), 1, others=True, lag=20)
    return Design(network, HardwareOptions(pipeline=2, scores=True, luts=170))


def sources_of(design, old="", new=""):
    files = (*design.sources, ("rtl/lutnet_wrapper.v", design.emitted.wrapper.encode()))
    edited = tuple(
        (name, re.sub(old, new, text.decode(), count=1).encode()) for name, text in files
    )
    assert not old or edited != files
    return edited


def test_a_core_and_its_wrapper_pass_and_are_proved(design):
    result = verify_design(design, random_words(design.network, 140), sources=sources_of(design))
    assert result.mismatches == 0, result.message
    assert result.test_samples == 8 and not result.unseen_layers and not result.not_covered
    assert prove_design(design).verdict == "proved"


def test_the_estimate_is_what_synthesis_counts(design):
    counted = design.synthesis
    assert counted.lut_ram > 0 and counted.ffs <= 340
    estimate = design.footprint, design.flip_flops, design.depth
    assert estimate == (counted.footprint, counted.ffs, counted.depth)


@pytest.mark.parametrize(
    ("old", "new", "message", "simulator"),
    [
        (r"\.CE\(.*\)", ".CE(1'b1)", "with gaps and resets", "icarus"),
        (r"\.rst\(rst\)", ".rst(1'b0)", "y_valid is wrongly", "amaranth"),
    ],
)
def test_a_corrupted_core_fails(design, old, new, message, simulator):
    simulator = simulator if shutil.which("iverilog") else "amaranth"
    sources = sources_of(design, old, new)
    result = verify_design(design, simulator=simulator, sources=sources)
    assert result.mismatches and message in result.message
    # That simulator is given the design's own Verilog, which is right.
    assert result.checks[-1].subject == simulator and not result.checks[-1].mismatches
    assert prove_design(design, sources=sources).verdict == "unknown"


def proved(network, built_from):
    hints = map_network(built_from, "ice40")
    circuit = circuit_of(hints)
    joined = replace(circuit, inputs={"x": sum(circuit.inputs.values(), ())})
    return prove_circuit(network, joined, hints=hints)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_proof_finds_a_mapping_that_is_a_sample_off(shape):
    window, _, lengths, _ = SHAPES[shape]
    network = signal_network(shape)
    assert proved(network, network).verdict == "proved"
    late = network.replace(framing=network.framing.model_copy(update={"window": window + 1}))
    assert proved(network, late).piece == "the timer"
    [index] = [n for n, layer in enumerate(network.layers) if layer.name == "counts"]
    layers = list(network.layers)
    nodes = [
        n.model_copy(update={"samples": n.samples - (n.samples == lengths[0])})
        for n in layers[index].nodes
    ]
    layers[index] = layers[index].model_copy(update={"nodes": tuple(nodes)})
    assert "layer 'counts'" in proved(network, network.replace(layers=layers)).piece
