"""The AXI4-Stream shell's Verilog, against cocotbext-axi."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from amaranth.sim import Simulator
from cocotb_tools.runner import get_results, get_runner

import lutnet
from lutnet.errors import LutnetError
from lutnet.hdl.core import Core
from lutnet.hdl.shells.axis import AxiStream
from lutnet.netlist.evaluate import evaluate, evaluate_values
from tests.maps import STACKS
from tests.networks import random_network, random_words, word_network
from tests.signals import defined, signal_network

NETWORK = random_network(3, "luts", classes=5, width=20)


def packed(values, widths):
    starts = np.cumsum([0, *widths]).tolist()
    return sum(int(v) % (1 << w) << at for v, w, at in zip(values, widths, starts, strict=False))


def in_words(number, bits, width):
    return number.to_bytes(-(-bits // width) * width // 8, "little")


def sample_bytes(network, row, beats, width):
    """As the docstring of `AxiStream` lays them out."""
    features = np.arange(len(row)).reshape(-1, beats).T
    widths = [network.inputs[feature].bits for feature in features[0]]
    numbers, bits = [packed(row[beat], widths) for beat in features], sum(widths)
    lanes = max(1, width // bits)
    groups = (numbers[start : start + lanes] for start in range(0, beats, lanes))
    return b"".join(in_words(packed(group, [bits] * lanes), bits, width) for group in groups)


def result_bytes(network, ports, row, width):
    values = evaluate_values(network, row[None], [each.value for each in ports.outputs])[0]
    widths = [8, *(each.width for each in ports.outputs[1:])]
    return in_words(packed(values, widths), sum(widths), width)


@pytest.mark.skipif(not shutil.which("iverilog"), reason="Icarus is not installed")
@pytest.mark.parametrize(
    ("network", "width", "options"),
    [
        (NETWORK, 64, {"pipeline": 9}),
        (NETWORK, 8, {"pipeline": 2, "scores": True}),
        (NETWORK, 16, {}),
        (STACKS["tiny"](), 8, {}),
        (STACKS["signal"](), 8, {}),
        (STACKS["pruned"](), 32, {"scores": True, "folds": 2}),
    ],
    ids=["word a sample", "long results", "combinational", "one word", "wide beats", "folded"],
)
def test_against_cocotbext_axi(tmp_path, monkeypatch, network, width, options):
    ports = lutnet.generate(
        network, tmp_path, target="generic", shell="axis", bus_width=width, **options
    )
    beats = ports.stream.beats if ports.stream else 1
    rows = random_words(network, 5 if ports.stream else 40)
    samples = [sample_bytes(network, row, beats, width) for row in rows]
    results = [result_bytes(network, ports, row, width) for row in rows]
    assert len(set(results)) > 1

    # The first sample with all but its first word at 0: clear each bit that a later word carries.
    cut = rows[0].copy()
    for feature, word in enumerate(network.inputs):
        for bit in range(word.bits):
            alone = np.zeros_like(cut)
            alone[feature] = 1 << bit
            if not any(sample_bytes(network, alone, beats, width)[: width // 8]):
                cut &= ~alone
    interval = max(len(samples[0]) * 8 // width, ports.stream.interval if ports.stream else 1)
    case = {
        "samples": [sample.hex() for sample in samples],
        "results": [result.hex() for result in results],
        "cut": len(samples[0]) > width // 8 and result_bytes(network, ports, cut, width).hex(),
        "clocks": len(rows) * interval + ports.latency + 12,
    }
    (tmp_path / "case.json").write_text(json.dumps(case))

    monkeypatch.syspath_prepend(Path(__file__).parent)
    runner, top = get_runner("icarus"), {"hdl_toplevel": "lutnet_axis", "build_dir": tmp_path / "b"}
    runner.build(sources=sorted((tmp_path / "rtl").iterdir()), timescale=("1ns", "1ps"), **top)
    report = runner.test("axis_bench", extra_env={"CASE": str(tmp_path / "case.json")}, **top)
    assert get_results(report) == (7, 0)


def test_the_shell_goes_round_an_amaranth_core():
    shell = AxiStream(Core(NETWORK, pipeline=2), width=64)
    rows, answers = random_words(NETWORK, 20), []

    async def bench(context):
        context.set(shell.m_axis_tready, 1)
        for row in [*rows, *[None] * 8]:
            context.set(shell.s_axis_tvalid, row is not None)
            if row is not None:
                context.set(shell.s_axis_tdata, packed(row, [w.bits for w in NETWORK.inputs]))
            *_, valid, data = await context.tick().sample(shell.m_axis_tvalid, shell.m_axis_tdata)
            answers.extend([data] * valid)

    simulator = Simulator(shell)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    assert answers == evaluate(NETWORK, rows).tolist()


@pytest.mark.skipif(not shutil.which("verilator"), reason="Verilator is not installed")
@pytest.mark.parametrize("shell", ["axis", "uart"])
def test_a_shell_passes_lint_and_leaves_the_core_verifiable(tmp_path, shell):
    clock = {"clock": 50} if shell == "uart" else {}
    lutnet.generate(NETWORK, tmp_path, target="generic", name="net", shell=shell, **clock)
    lint = ["verilator", "--lint-only", "--top-module", f"net_{shell}"]
    done = subprocess.run([*lint, *(tmp_path / "rtl").iterdir()], capture_output=True, text=True)
    assert done.stderr == ""
    if shell == "axis":
        assert lutnet.verify(tmp_path, simulator="icarus").mismatches == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shell": "axis", "bus_width": 12}, "whole bytes"),
        ({"shell": "axi"}, "'bare', 'axis' or 'uart'"),
        ({"shell": "uart"}, "needs --clock"),
        ({"shell": "uart", "clock": 12, "baud": 3_000_000}, "cannot make 3,000,000 baud"),
        ({"shell": "uart", "clock": 12, "baud": 1_150_000}, "cannot make 1,150,000 baud"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(tmp_path, options, message):
    with pytest.raises(LutnetError, match=message):
        lutnet.generate(NETWORK, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


@pytest.mark.filterwarnings("ignore::amaranth.hdl.UnusedElaboratable")
def test_delays_without_a_framing_are_refused(tmp_path):
    network, message = word_network(delays=True), "has delays"
    with pytest.raises(LutnetError, match=message):
        AxiStream(Core(network))
    for options in {"shell": "axis"}, {"shell": "uart", "clock": 12}:
        with pytest.raises(LutnetError, match=message):
            lutnet.generate(network, tmp_path, **options)


@pytest.mark.skipif(not shutil.which("iverilog"), reason="Icarus is not installed")
def test_a_signal_with_two_outputs_goes_on_from_packet_to_packet(tmp_path, monkeypatch):
    network = signal_network("overlapping", others=True)
    lutnet.generate(network, tmp_path, target="generic", shell="axis", bus_width=8, pipeline=2)
    recording = random_words(network, 29 + 8 * 12)
    results = defined(network, recording, [output.value for output in network.outputs])
    width = network.ports()["y_level"].width
    case = {
        "samples": [f"{packed(sample, [4, 4]):02x}" for sample in recording],
        "results": [f"{y:02x}{level % (1 << width):02x}" for y, level in results.tolist()],
    }
    (tmp_path / "case.json").write_text(json.dumps(case | {"cut": False}))
    monkeypatch.syspath_prepend(Path(__file__).parent)
    runner, top = get_runner("icarus"), {"hdl_toplevel": "lutnet_axis", "build_dir": tmp_path / "b"}
    runner.build(sources=sorted((tmp_path / "rtl").iterdir()), timescale=("1ns", "1ps"), **top)
    environment = {"CASE": str(tmp_path / "case.json")}
    report = runner.test("axis_signal_bench", extra_env=environment, **top)
    assert get_results(report) == (2, 0)
