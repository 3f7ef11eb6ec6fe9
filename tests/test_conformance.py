"""Network = reloaded Network = emitted Verilog = synthesised netlist."""

import re
import shutil

import numpy as np
import pytest

from lutnet.netlist import folding
from lutnet.synthesis.tools import job
from lutnet.targets.families import FAMILIES
from lutnet.verification.design import StoredDesign
from lutnet.verification.simulators import stage
from tests.designs import prove, synthesise, verify, write_design
from tests.maps import STACKS, dense_bnn
from tests.networks import PITFALLS, assert_conforms, random_network, word_network


@pytest.mark.parametrize(("goal", "pipeline"), [("area", 0), ("depth", 3)])
@pytest.mark.parametrize("family", FAMILIES)
def test_every_node_kind_in_every_family(tmp_path, family, goal, pipeline):
    network = random_network(1 + pipeline, "mixed")
    assert_conforms(network, tmp_path, family=family, goal=goal, pipeline=pipeline, scores=True)
    area = synthesise(tmp_path)
    assert sum(part.luts for part in area.parts.values()) == area.luts
    assert all(part.luts + part.carry for part in area.parts.values())
    assert (area.ffs > 0) == (pipeline > 0)


@pytest.mark.parametrize(
    ("kind", "family", "goal", "pipeline"),
    [
        ("luts", "gowin", "area", 1),
        ("bnn", "xilinx", "area", 2),
        ("binary", "ecp5", "depth", 0),
        ("value", "ice40", "area", 30),
    ],
)
def test_every_kind_of_network(tmp_path, kind, family, goal, pipeline):
    options = {"family": family, "goal": goal, "pipeline": pipeline, "scores": kind == "binary"}
    assert_conforms(random_network(0, kind), tmp_path, name="my_net", **options)


@pytest.mark.parametrize(
    ("family", "pipeline", "delays"),
    [("xilinx", 0, True), ("ice40", 3, True), ("ecp5", 1, True), ("generic", 2, False)],
)
def test_words_delays_and_several_outputs(tmp_path, family, pipeline, delays):
    network = word_network(pipeline, delays=delays, others=True)
    assert_conforms(network, tmp_path, family=family, pipeline=pipeline, scores=True)
    assert prove(tmp_path).verdict == "proved"


def test_a_delay_that_starts_wrong_is_caught(tmp_path):
    write_design(word_network(1, delays=True), tmp_path, scores=True)
    path = tmp_path / "rtl" / "lutnet.v"
    path.write_text(re.sub(r"(reg \w+ = 1'h)0", r"\g<1>1", path.read_text(), count=1))
    assert verify(tmp_path).mismatches
    assert "start at rest" in prove(tmp_path).piece


@pytest.mark.parametrize(
    ("kind", "family", "options"),
    [
        ("valid", "ice40", {"folds": 3}),
        ("colour", "xilinx", {"folds": {"l1": (2, 3)}}),
        ("padded", "ice40", {}),
        ("pruned", "gowin", {"folds": 2}),
        ("signal", "intel", {"folds": 2, "pipeline": 1}),
        ("lutnet", "generic", {"pipeline": 1}),
        ("tiled", "ice40", {}),
        ("tiny", "ecp5", {"cycles": 60, "ram": 0}),
        ("signed", "ice40", {"folds": {"l0": (2, 2)}}),
        ("halves", "ice40", {}),
        ("rows", "ice40", {"luts": 450}),
    ],
)
def test_every_kind_of_stream(tmp_path, kind, family, options):
    network = dense_bnn(40, 24, 12, 3) if kind == "rows" else STACKS[kind]()
    result = assert_conforms(network, tmp_path, family=family, scores=True, **options)
    area, plan = synthesise(tmp_path), folding.plan(network, family, scores=True, **options)
    # On iCE40 the plan is of logic cells, and a flip-flop may take one of its own.
    estimate, cells = sum(size.luts for size in plan.sizes), area.ffs * (family == "ice40")
    assert area.luts <= estimate <= 1.2 * area.footprint + 30
    assert estimate <= plan.luts <= 1.03 * (estimate + cells) + 1
    assert area.footprint <= plan.luts
    assert area.ram_blocks == plan.ram_blocks
    assert sum(part.luts for part in area.parts.values()) == area.luts
    unmodelled = area.ram_blocks > 0 and family != "ice40"
    assert result.before_ram_mapping == unmodelled == ("before RAM mapping" in result.message)
    assert len(result.checks) == (3 if unmodelled else 5)


@pytest.mark.skipif(not shutil.which("iverilog"), reason="Icarus Verilog is not installed")
def test_icarus_agrees_on_a_stream(tmp_path):
    write_design(STACKS["pruned"](), tmp_path, family="generic", folds={"l0": 2}, scores=True)
    result = verify(tmp_path, simulator="icarus")
    assert result.mismatches == 0, result.message


@pytest.mark.skipif(not shutil.which("iverilog"), reason="Icarus Verilog is not installed")
@pytest.mark.parametrize("simulator", ["icarus", "amaranth"])
def test_other_simulators_agree_on_delays(tmp_path, simulator):
    write_design(word_network(2, delays=True, others=True), tmp_path, pipeline=2, scores=True)
    result = verify(tmp_path, simulator=simulator)
    assert result.mismatches == 0, result.message


@pytest.mark.parametrize("case", PITFALLS)
def test_known_answers_in_hardware(tmp_path, case):
    network, words, answers = PITFALLS[case]
    assert_conforms(network, tmp_path, words=words, expected=np.array(answers), family="ice40")


@pytest.mark.skipif(not shutil.which("iverilog"), reason="Icarus Verilog is not installed")
@pytest.mark.parametrize("family", FAMILIES)
def test_icarus_agrees_in_every_family(tmp_path, family):
    write_design(random_network(2), tmp_path, family=family, pipeline=2, scores=True)
    result = verify(tmp_path, simulator="icarus")
    assert result.mismatches == 0, result.message


@pytest.mark.skipif(not shutil.which("verilator"), reason="Verilator is not installed")
@pytest.mark.parametrize("kind", ["combinational", "pipelined", "streamed"])
@pytest.mark.parametrize("family", FAMILIES)
def test_verilator_lint_is_clean(tmp_path, family, kind):
    if kind == "streamed":
        write_design(STACKS["colour"](), tmp_path, family=family, folds={"l1": 2})
    else:
        pipeline = 2 * (kind == "pipelined")
        write_design(random_network(1), tmp_path, family=family, pipeline=pipeline, scores=True)
    with job() as scratch:
        arguments = stage(scratch, StoredDesign(tmp_path), library_flag="-v")
        # Yosys's cell models are not ours to lint.
        (scratch.folder / "models.vlt").write_text(
            '`verilator_config\nlint_off -file "*models/*"\n'
        )
        lint = ["verilator", "--lint-only", "--top-module", "lutnet", "models.vlt"]
        lint += ["--timescale", "1ps/1ps"]  # The iCE40 models have one.
        if family == "xilinx":  # The model of CARRY4 makes its vector CO from itself.
            lint.append("-Wno-UNOPTFLAT")
        assert scratch.run([*lint, *arguments], check=False) == ""
