"""Single upsets of synthesised LUTs, and hardening against them."""

import json
import re
import shutil
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

import lutnet
from lutnet.boolean.planes import Packer
from lutnet.cli.main import main
from lutnet.flow.hardware import Run
from lutnet.flow.recipe import Recipe
from lutnet.netlist.cost import estimate
from lutnet.netlist.evaluate import evaluate, input_bits
from lutnet.netlist.file import save
from lutnet.netlist.mapping.mapper import map_network
from lutnet.studies.faults.criticality import changed_predictions
from lutnet.studies.faults.fabric import FabricBuilder, Site, input_planes
from lutnet.studies.faults.selection import Sensitivity
from lutnet.synthesis.tools import job
from lutnet.synthesis.yosys import synthesised
from lutnet.targets.base.library import CellOutput
from lutnet.targets.families import FAMILIES
from lutnet.verification import simulators
from lutnet.verification.design import StoredDesign
from tests.designs import write_design
from tests.maps import STACKS
from tests.networks import random_network, random_table, random_words

NETWORK = random_network(3, "luts", features=4, width=10, classes=3, lut_inputs=5)
WORDS = random_words(NETWORK, 1100)
TABLES = ("INIT", "LUT_INIT", "LUT")


@pytest.mark.parametrize("seed", range(3))
def test_one_pass_equals_a_simulation_of_each_upset(seed):
    """Second outputs read the low pins of the same table, as O5 and a carry's LUT2 do."""
    rng, builder = np.random.default_rng(seed), FabricBuilder(10)
    for index in range(12):
        count = 1 + index % 6
        pins = tuple(rng.choice(builder.size, count).tolist())
        reads = [CellOutput(builder.new_net(), pins)]
        if index > 3:
            reads.append(CellOutput(builder.new_net(), pins[: rng.integers(count)]))
        builder.site(Site("", "", "", 1 << count, random_table(rng, count), tuple(reads)))
    fabric = builder.finish(range(2, 10), range(builder.size - 4, builder.size))
    planes = Packer([(0, bit) for bit in range(8)]).pack(rng.integers(256, size=(1100, 1)))[0]
    counts, clean = changed_predictions(fabric, planes, 1100), fabric.outputs(planes)
    assert counts.any(axis=1).sum() > 4
    for index, site in enumerate(fabric.sites):
        for bit in range(site.size):
            tables = [s.table ^ (i == index) << bit for i, s in enumerate(fabric.sites)]
            assert counts[index, bit] == (fabric.outputs(planes, tables) != clean)[:1100].sum()


def changed_in_icarus(design, upsets, words):
    """Write the synthesised cells out as Verilog, once for each upset, and count wrong answers."""
    family = design.options.target
    module = json.loads(synthesised(design.sources, "lutnet", family))["modules"]["lutnet"]
    size = 1 + max(b for n in module["netnames"].values() for b in n["bits"] if isinstance(b, int))

    def wires(bits):
        return (
            "{" + ",".join(f"n{b}" if isinstance(b, int) else f"1'b{b}" for b in bits[::-1]) + "}"
        )

    def value(text):
        return f"{len(text)}'b{text}" if re.fullmatch("[01x]+", text) else f'"{text.strip()}"'

    ports = {name: wires(port["bits"]) for name, port in module["ports"].items()}
    width, lines = len(module["ports"]["x"]["bits"]), []
    for number, (lut, bit) in enumerate(upsets):
        lines += [
            f"module upset{number}(input [{width - 1}:0] x, output [7:0] y);",
            f"wire {','.join(f'n{net}' for net in range(size))};",
            f"assign {ports['x']} = x; assign y = {ports['y']};",
        ]
        for index, (name, cell) in enumerate(module["cells"].items()):
            settings = dict(cell["parameters"])
            if name == lut.name or (lut.kind == "CCU2C" and name == lut.name[:-2]):
                key = {"CCU2C": f"INIT{lut.name[-1]}", "MISTRAL_ALUT_ARITH": f"LUT{bit // 16}"}
                key = key.get(lut.kind) or next(key for key in TABLES if key in settings)
                settings[key] = f"{int(settings[key], 2) ^ 1 << bit % len(settings[key]):064b}"[
                    -len(settings[key]) :
                ]
            given = ",".join(f".{key}({value(text)})" for key, text in settings.items())
            pins = ",".join(f".{p}({wires(b)})" for p, b in cell["connections"].items() if b)
            lines.append(f"{cell['type']} {f'#({given})' * bool(given)} c{index}({pins});")
        lines.append("endmodule")
    lines.append(f"module bench; reg [{width - 1}:0] x; wire [7:0] y [0:{len(upsets)}]; integer i;")
    lines += [f"upset{number} u{number}(x, y[{number}]);" for number in range(len(upsets))]
    lines.append("initial begin")
    for row in words.tolist():
        bits = "".join(
            str(row[feature] >> place & 1) for feature, place in input_bits(design.network)
        )
        show = f'for (i = 0; i < {len(upsets)}; i = i + 1) $display("%d", y[i]);'
        lines.append(f"x = {width}'b{bits[::-1]}; #1 {show}")
    source = "\n".join([*lines, "end endmodule"]).encode()
    staged = design.changed(name="bench", target=FAMILIES[family].library.family)
    with job() as scratch:
        staged.sources = (("bench.v", source),)
        arguments = simulators.stage(scratch, staged, library_flag="-l")
        scratch.run(["iverilog", "-g2012", "-o", "run", "-s", "bench", *arguments])
        outputs = np.array(scratch.run(["vvp", "-n", "run"]).split(), int).reshape(len(words), -1)
    return (outputs != evaluate(design.network, words)[:, None]).sum(axis=0).tolist()


@pytest.mark.skipif(not shutil.which("iverilog"), reason="needs Icarus Verilog")
@pytest.mark.parametrize("family", ["xilinx", "ice40", "ecp5", "gowin", "intel"])
def test_upsets_are_those_of_verilog_with_the_same_bit_flipped(family, tmp_path):
    words, rng = WORDS[:100], np.random.default_rng(0)
    write_design(NETWORK, tmp_path, family=family, words=words)
    result = lutnet.upsets(tmp_path)
    assert result.luts == lutnet.synth(tmp_path).luts
    assert {"thermometer", "first", "scores", "choice"} <= result.layers.keys()
    counts = [lut.changed for lut in result.ranking]
    assert counts == sorted(counts, reverse=True) and sum(counts) == result.changed

    # Of each layer and kind of cell: critical bits, and one drawn from all. Other cells have no
    # table in Yosys's models.
    groups, upsets = {}, []
    for lut in result.ranking:
        if re.search("LUT|CCU2C", lut.kind):
            groups.setdefault((lut.layer, lut.kind), lut)
    for lut in groups.values():
        critical = sorted(lut.bits)
        upsets += [
            (lut, bit) for bit in {*critical[:1], *critical[-1:], int(rng.integers(lut.size))}
        ]
    expected = [lut.bits.get(bit, 0) for lut, bit in upsets]
    assert np.count_nonzero(expected) > 8
    assert changed_in_icarus(StoredDesign(tmp_path), upsets, words) == expected


@pytest.mark.parametrize(
    ("family", "pipeline"), [("xilinx", 2), ("ice40", 0), ("ecp5", 1), ("gowin", 0), ("generic", 0)]
)
def test_whole_triplication_survives_synthesis(family, pipeline, tmp_path, monkeypatch):
    # As after a run, whose budget is for the plain design.
    recipe = Recipe(luts=estimate(NETWORK, family).footprint, target=family, ram=0)
    run = Run(NETWORK, recipe, None, None)
    monkeypatch.setattr("lutnet.studies.faults.harden.open_run", lambda _: run)
    result = lutnet.harden(NETWORK, tmp_path, target=family, pipeline=pipeline, test=WORDS)
    assert result.mismatches == 0 and result.voters == NETWORK.output_width
    assert result.after.luts == lutnet.synth(tmp_path).luts
    assert result.after.luts == pytest.approx(
        3 * result.before.luts + result.voters * (3 if family in ("ecp5", "gowin") else 1),
        abs=3 * (family == "generic"),
    )
    # A voter that ends in a LUT is wrong on every sample for one of its bits.
    left = result.voters * len(WORDS) if family in ("ice40", "generic") else 0
    assert result.after.changed == left < result.before.changed / 2


def test_a_design_made_from_a_hardened_folder_keeps_its_test_samples(tmp_path):
    hardened, again = tmp_path / "hardened", tmp_path / "again"
    lutnet.harden(NETWORK, hardened, target="ice40", test=WORDS)
    lutnet.generate(hardened, again)
    assert np.array_equal(StoredDesign(again).test_words(), WORDS)


def test_a_generated_folder_is_hardened_with_its_own_options(tmp_path):
    plain, hardened = tmp_path / "plain", tmp_path / "hardened"
    lutnet.generate(NETWORK, plain, target="ice40", pipeline=1, name="core", data=WORDS)
    result = lutnet.harden(plain, hardened)
    assert (result.family, result.samples, result.mismatches) == ("ice40", len(WORDS), 0)
    assert StoredDesign(hardened).ports.latency == 1 and (hardened / "rtl/core.v").exists()

    save(random_network(4, "luts"), plain / "sim/model.json")
    with pytest.raises(lutnet.LutnetError, match="was edited or replaced"):
        lutnet.harden(plain, hardened)


def test_verification_finds_a_broken_copy_that_the_voters_hide(tmp_path):
    cells = range(len(map_network(NETWORK, "ice40").cells))
    write_design(NETWORK, tmp_path, family="ice40", triplicated=cells)
    verilog = tmp_path / "rtl/lutnet.v"
    table = r"(module lutnet_layer_first_Copy2\b.*?LUT_INIT\(16'h)(\w+)"
    text = re.sub(
        table,
        lambda m: f"{m[1]}{int(m[2], 16) ^ 0xFFFF:04x}",
        verilog.read_text(),
        count=1,
        flags=re.S,
    )
    verilog.write_text(text)
    with pytest.raises(lutnet.CheckError, match="Copy2") as failure:
        lutnet.verify(tmp_path)
    outcomes = {check.subject: check.mismatches for check in failure.value.result.checks}
    assert outcomes["the synthesised netlist"] == 0


def test_the_choice_is_the_best_of_all_subsets():
    network = random_network(1, "binary", features=2, width=4, lut_inputs=3)
    words = random_words(network, 300)
    for family in "xilinx", "ice40", "gowin":
        design = map_network(network, family)
        stakes, cells = (
            Sensitivity(design, input_planes(network, words), 300),
            range(len(design.cells)),
        )
        assert 4 <= len(cells) <= 12
        every = [
            stakes.outcome(each) for n in range(len(cells) + 1) for each in combinations(cells, n)
        ]
        for luts in range(every[0].luts, every[-1].luts + 1, 2):
            choice = stakes.best(luts)
            assert choice.changed == min(each.changed for each in every if each.luts <= luts)
            built = map_network(network, family, triplicated=choice.cells)
            assert sum(cell.luts(built.family) for cell in built.cells) == choice.luts <= luts


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    save(NETWORK, "model.json")
    save(STACKS["pruned"](), "streamed.json")
    labels = np.array(NETWORK.target.labels)[evaluate(NETWORK, WORDS)]
    rows = [[NETWORK.target.name, *(word.name for word in NETWORK.inputs)], *np.c_[labels, WORDS]]
    Path("data.csv").write_text("".join(",".join(row) + "\n" for row in rows))

    def command(line):
        with pytest.raises(SystemExit) as end:
            main(line.split())
        return end.value.code, capsys.readouterr().out

    return command


def test_selective_hardening_keeps_to_its_allowance(command):
    status, printed = command("harden model.json --data data.csv --area 1.6 --target ice40 -o safe")
    assert status == 0 and "Routing upsets are not modelled" in printed
    result = json.loads(Path("safe/hardening.json").read_text())
    before, after = result["before"], result["after"]
    assert (result["ranked_on"], result["samples"], result["mismatches"]) == (880, 220, 0)
    plain = estimate(NETWORK, "ice40").footprint
    assert before["luts"] < after["luts"] < lutnet.synth("safe").footprint <= 1.6 * plain
    assert after["changed"] < 0.8 * before["changed"]
    assert result["curve"][0]["changed"] / 880 == pytest.approx(before["changed"] / 220, rel=0.1)

    held = StoredDesign("safe").test_words()
    assert set(map(tuple, held.tolist())) <= set(map(tuple, WORDS.tolist()))
    assert json.loads(command("upsets safe --json")[1])["changed"] == after["changed"]
    assert "Routing upsets are not modelled" in command("upsets safe data.csv -o safe")[1]
    faults = json.loads(command("faults safe data.csv --netlist --rate 0.05 --chips 3 --json")[1])
    assert faults["bits"] == after["bits"] and faults["rates"][0]["accuracy"] < faults["clean"] == 1

    verilog = Path("safe/rtl/lutnet.v")
    verilog.write_text(verilog.read_text().replace("16'he8e8", "16'h1717"))
    assert "Even without an upset" in command("upsets safe")[0]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("harden model.json --area 0.5", "1 or more"),
        ("harden model.json --latency 1", "too short"),
        ("harden model.json --area 2 --luts 90", "not both"),
        ("harden model.json --area 2", "give --data"),
        ("harden streamed.json", "is streamed"),
        ("upsets .", "holds no design"),
    ],
)
def test_mistakes_are_named(command, line, message):
    assert message in command(line)[0]
