"""What a firmware team gets: the wrapper, the port map, and the files for other tools."""

import json
import math
import re
import shutil
import subprocess
import sys
from bisect import bisect_right

import numpy as np
import pytest

import lutnet
from lutnet.data.quantisers import Categories, FixedWord, Quantiles, Range
from lutnet.data.targets import Classes
from lutnet.data.words import codes_of
from lutnet.errors import CheckError
from lutnet.hdl.identifiers import identifiers
from lutnet.hdl.unread import unread_bits
from lutnet.netlist.evaluate import evaluate, evaluate_values
from lutnet.netlist.network import NetworkBuilder
from lutnet.netlist.nodes import Argmax, BitSlice, Sum, Threshold
from lutnet.synthesis.tools import job
from lutnet.synthesis.yosys import lower_verilog, synthesised
from lutnet.targets.families import FAMILIES
from lutnet.verification.design import StoredDesign
from lutnet.verification.simulators import stage
from lutnet.verification.subset import core_sources
from lutnet.verification.wrapper import WrapperChecks
from tests.maps import STACKS
from tests.networks import KINDS, random_network, random_words, word_network

LABELS = ("élevé", "signal", '*/ "??/" `x')
INPUTS = (
    FixedWord(name="pT (GeV)", bits=12, signed=True, fraction=8, rounding="truncate", missing=-3),
    FixedWord(name="input", bits=8, fraction=-1),
    Range(name="温度", bits=3, low=-1.5, step=0.75, missing=2),
    Categories(name="range", bits=2, codes={"a": 1, "A": 2, "--\n": 3}),
    Quantiles(name="y", bits=2, edges=(-1.0, 0.0, 2.5)),
    FixedWord(name="class", bits=4),
)


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def awkward_network():
    builder = NetworkBuilder(INPUTS)
    [top] = builder.add_nodes("top", [BitSlice(sources=(0,), position=8, width=4, signed=True)])
    [large] = builder.add_nodes("large", [Threshold(sources=(1,), at_least=4)])
    sums = [
        Sum(sources=(top, 2), weights=(1, 1), bias=-2),
        Sum(sources=(large, 3), weights=(3, -1)),
        Sum(sources=(4, top), weights=(1, -1)),
    ]
    scores = builder.add_nodes("scores", sums, "head")
    [choice] = builder.add_nodes("choice", [Argmax(sources=tuple(scores))], "head")
    return builder.finish(output=choice, scores=scores, target=Classes(labels=LABELS))


def generated(factory, network, **options):
    lutnet.generate(network, folder := factory.mktemp("design"), **{"target": "generic", **options})
    return folder


@pytest.fixture(scope="module")
def piped(tmp_path_factory):
    return generated(tmp_path_factory, awkward_network(), pipeline=3, scores=True, name="tag")


@pytest.fixture(scope="module")
def streamed(tmp_path_factory):
    return generated(tmp_path_factory, STACKS["signed"](), name="tag", shell="axis", folds=1)


@pytest.fixture(scope="module")
def delayed(tmp_path_factory):
    network = word_network(1, delays=True, others=True)
    return generated(tmp_path_factory, network, pipeline=2, name="tag", target="ice40")


def word_of(coding, value, low, high):
    """By the rules in ports.json, and nothing else."""
    if value is None:
        return coding["missing"]
    if coding["kind"] == "categories":
        return coding["codes"].get(value, coding["missing"])
    if coding["kind"] == "quantiles":
        return bisect_right(coding["edges"], value)
    if coding["kind"] == "range":
        steps = (value - coding["low"]) / coding["step"]
    else:
        steps = value * 2 ** coding["fraction"] + 0.5 * (coding["rounding"] == "nearest")
    return min(max(math.floor(steps), low), high)


@needs("iverilog")
@needs("g++")
def test_the_port_map_alone_drives_the_core_and_the_wrapper_and_c_agrees(piped, tmp_path):
    rng, ports = np.random.default_rng(0), json.loads((piped / "sim/ports.json").read_text())
    numbers = np.where(rng.random((200, 6)) < 0.1, np.nan, rng.normal(0, 5, (200, 6)).round(2))
    texts = ["a", "A", "--\n", "other"]
    numbers[:, 3] = rng.integers(4, size=200)
    steps, samples = [], []
    for row in numbers.tolist():
        values = [None if math.isnan(value) else value for value in row]
        values[3], x = texts[int(row[3])], 0
        for word, value in zip(ports["inputs"], values, strict=True):
            low = -word["signed"] << word["width"] - 1
            code = word_of(word["format"], value, low, low + (1 << word["width"]) - 1)
            samples.append(str(code))
            code ^= sum(int(rng.integers(2)) << bit for bit in word["unread_bits"])
            x |= code % (1 << word["width"]) << word["first"]
        steps.append(f"x = 'h{x:x}; #1 clk = 1; #1 clk = 0;")
    pins = [f".{w['wrapper_port']}(x[{w['first']} +: {w['width']}])" for w in ports["inputs"]]
    shown = ", ".join(f"w.{word['wrapper_port']}" for word in ports["outputs"])
    (tmp_path / "t.v").write_text(
        f"module t; reg clk = 0; reg [{ports['ports'][1]['width'] - 1}:0] x; wire [1:0] y;"
        f"{ports['module']} core(.clk(clk), .x(x), .y(y)); {ports['wrapper']['module']} w("
        f".clk(clk), .rst(1'b0), .ce(1'b1), .x_valid(1'b1), {', '.join(pins)});"
        f'always @(negedge clk) if (w.y_valid) $display("%d %d %d %d %d", y, {shown});'
        f"initial begin {' '.join(steps + steps[: ports['latency'] - 1])} #1; end endmodule"
    )
    run(tmp_path, "iverilog", "-o", "t", "t.v", *piped.glob("rtl/*.v"))
    said = np.loadtxt(run(tmp_path, "vvp", "-n", "t").splitlines(), np.int64)

    network = awkward_network()
    words = np.array([codes_of(*pair, texts) for pair in zip(INPUTS, numbers.T, strict=True)])
    expected = evaluate_values(network, words.T.astype(np.int64), network.results)
    assert len(set(expected[:, 0])) == 3
    assert ports["outputs"][0]["target"]["labels"] == list(LABELS)
    np.testing.assert_array_equal(said, np.c_[expected[:, 0], expected])

    (tmp_path / "t.c").write_text(
        f'#include <stdio.h>\n#include "tag.h"\nint64_t words[] = {{{",".join(samples)}}};\n'
        "int main(void) { int64_t r[tag_RESULTS]; for (int n = 0; n < 200; n++) {"
        "tag_predict(words + n * tag_WORDS, r);"
        'printf("%d %d %d %d\\n", (int)r[tag_AT_y_label],'
        "(int)r[tag_AT_score_eleve], (int)r[2], (int)r[3]);"
        "} return 0; }\n"
    )
    for compiler in ("gcc", "-std=c99"), ("g++",):
        run(tmp_path, *compiler, "-Wall", "-Wextra", "-pedantic", "-Werror", f"-I{piped}/c", "t.c")
        np.testing.assert_array_equal(
            np.loadtxt(run(tmp_path, "./a.out").splitlines()), said[:, 1:]
        )


def test_the_wrapper_names_and_marks_its_words(piped):
    ports = StoredDesign(piped).ports
    names = ["pT_GeV", "x_input", ports.inputs[2].wrapper_port, "x_range", "y", "x_class"]
    assert [word.wrapper_port for word in ports.inputs] == names
    assert [word.read for word in ports.inputs] == [True] * 5 + [False]
    assert [word.unread_bits for word in ports.inputs[:3]] == [tuple(range(8)), (0, 1), ()]
    text = (piped / "rtl/tag_wrapper.v").read_text()
    assert "input wire signed [11:0] pT_GeV," in text and text.isascii()
    assert lutnet.__version__ in text and ports.model_sha256 in (piped / "rtl/tag.v").read_text()
    assert run(piped, "sha256sum", "sim/model.json").startswith(ports.model_sha256)


def test_names_are_legal_distinct_and_do_not_depend_on_order():
    texts = ["a b", "a_b", "A_B", "a__b_", "1st", "", "é", "e", "温", "度", "wire", "Signal", "clk"]
    texts += ["x_wire", "long" * 30, "long" * 31]
    names = identifiers([(text, "x") for text in texts], ["clk"])
    assert all(re.fullmatch("[A-Za-z](_?[A-Za-z0-9])*", name) for name in names)
    assert len({name.lower() for name in names}) == len(texts)
    assert (names[1], names[4], names[7], names[11]) == ("a_b", "x_1st", "e", "x_Signal")
    assert identifiers([(text, "x") for text in reversed(texts)], ["clk"]) == names[::-1]
    assert len(set(identifiers([("a", "x"), ("a", "y")]))) == 2


@pytest.mark.parametrize("kind", [*KINDS, "lutnet", "halves"])
def test_unread_bits_change_nothing(kind):
    for seed in range(1 if kind in STACKS else 8):
        network = STACKS[kind]() if kind in STACKS else random_network(seed, kind, features=12)
        words, other = (random_words(network, 200, n).astype(np.int64) for n in (1, 2))
        masks = [sum(1 << bit for bit in bits) for bits in unread_bits(network)]
        low, high = np.array(network.input_ranges).T
        mixed = ((words ^ other & masks) - low) % (high - low + 1) + low
        np.testing.assert_array_equal(
            *(evaluate_values(network, w, network.results) for w in (words, mixed))
        )


EDITS = {
    "piped": [
        ("x_class, y, x_range", "x_class, x_range, y"),
        ("else if (ce)", "else"),
        (".ce(ce)", ".ce(1'b1)"),
        ("if (rst)", "if (rst & ce)"),
    ],
    "streamed": [("y_ready & ce", "y_ready"), (".x(x)", ".x(~x)")],
    "delayed": [(".valid(stage_valid)", ".valid(3'd7)")],
}


@pytest.mark.parametrize("which", EDITS)
def test_faults_in_a_wrapper_are_found(request, which):
    design = StoredDesign(request.getfixturevalue(which))
    words, rng = random_words(design.network, 500), np.random.default_rng(0)
    for old, new in [("", ""), *EDITS[which]]:
        sources = [
            (path, text.replace(old.encode(), new.encode(), "wrapper" in path))
            for path, text in design.sources
        ]
        checks = WrapperChecks(design, sources, core_sources(sources, "tag"))
        lowered = design.is_streamed or lower_verilog(*checks.with_core, design.options.target)
        [check] = checks.run(lowered, words, rng)
        assert bool(check.mismatches) == bool(old), old


def test_verify_checks_the_wrapper_and_the_proof_says_that_it_does_not(piped, tmp_path):
    result = lutnet.verify(folder := shutil.copytree(piped, tmp_path / "copy"), formal=True)
    assert not result.not_covered and "tag_wrapper" in result.proof.not_covered
    path = folder / "rtl/tag_wrapper.v"
    path.write_text(path.read_text().replace("else if (ce)", "else"))
    with pytest.raises(CheckError, match=r"^the wrapper: .* y_valid"):
        lutnet.verify(folder)


@needs("iverilog")
def test_a_stream_may_lose_its_enable_at_any_time(streamed, tmp_path):
    design = StoredDesign(streamed)
    ports, words = design.ports, random_words(design.network, 20)
    beats = np.zeros((20, ports.stream.beats), np.int64)
    for word in ports.inputs:
        beats[:, word.beat] |= (
            words[:, word.value].astype(np.int64) % (1 << word.width) << word.first
        )
    (tmp_path / "x.hex").write_text("\n".join(f"{beat:x}" for beat in beats.ravel()))
    (tmp_path / "t.v").write_text(
        f"module t; reg clk = 0, rst = 1, ce = 0, takes = 0; reg [11:0] x[0:{beats.size}];"
        f"integer n = 0; wire sends = n < {beats.size}; wire ready, valid; wire [1:0] y;"
        "tag_wrapper w(clk, rst, ce, sends, ready, valid, takes, x[n], y); always #1 clk = !clk;"
        "always @(posedge clk) begin {rst, ce, takes} <= $random & 3;"
        "if (ce & sends & ready) n <= n + 1; if (ce & valid & takes) $display(y); end "
        f'initial begin $readmemh("x.hex", x, 0, {beats.size - 1});'
        f"#{200 * ports.interval} $finish; end endmodule"
    )
    run(tmp_path, "iverilog", "-s", "t", "-o", "t", "t.v", *streamed.glob("rtl/*.v"))
    said = run(tmp_path, "vvp", "-n", "t").split()
    assert said[:20] == list(map(str, evaluate(design.network, words)))


def test_the_wrapper_costs_no_more_than_it_says(delayed):
    design = StoredDesign(delayed)
    wrapper, counts = design.ports.wrapper, []
    for top in "tag", wrapper.module:
        cells = json.loads(synthesised(design.sources, top, "ice40"))["modules"][top]["cells"]
        kinds = [cell["type"] for cell in cells.values()]
        counts.append(
            [sum(kind.startswith(start) for kind in kinds) for start in ("SB_DFF", "SB_LUT")]
        )
    flip_flops, luts = np.subtract(counts[1], counts[0])
    assert flip_flops == wrapper.flip_flops == 2 and luts <= wrapper.luts


def assert_passes_review(folder):
    design = StoredDesign(folder)
    text = b"".join(content for _, content in design.sources).decode()
    for listed in re.findall(r"^module \w+ ?\((.*?)\);", re.sub("//.*", "", text), re.M | re.S):
        assert not re.search(r"\b[NLA]\d|\$|\bport_\d", listed), listed
    with job() as scratch:
        arguments = stage(scratch, design, library_flag="-v")
        # The models of the vendor's cells are not lutnet's to answer for.
        rules = (f'lint_off {rule} -file "models/*"\n' for rule in ("", "-rule UNOPTFLAT"))
        waivers = "`verilator_config\n" + "".join(rules)
        (scratch.folder / "models.vlt").write_text(waivers)
        for path, _ in design.sources:
            top = path.removeprefix("rtl/").removesuffix(".v")
            lint = [
                "--lint-only",
                "-Wall",
                "--no-timing",
                "--timescale",
                "1ns/1ps",
                "--top-module",
                top,
            ]
            assert not run(scratch.folder, "verilator", *lint, "models.vlt", *arguments)


@needs("verilator")
@pytest.mark.parametrize("family", FAMILIES)
def test_lint_is_clean_and_boundaries_are_buses(tmp_path_factory, family):
    options = {"target": family, "pipeline": len(family) % 2 * 2, "shell": "uart", "clock": 12}
    assert_passes_review(folder := generated(tmp_path_factory, random_network(3), **options))
    assert ".first_out(first_out)" in (folder / "rtl/lutnet.v").read_text()


@needs("verilator")
@pytest.mark.parametrize("which", EDITS)
def test_other_kinds_of_core_pass_review(request, which):
    assert_passes_review(request.getfixturevalue(which))


@needs("verilator")
def test_lint_needs_no_options(piped):
    assert not run(piped, "verilator", "--lint-only", "-Wall", *piped.glob("rtl/*.v"))


@needs("ghdl")
@pytest.mark.parametrize("standard", ["93", "08"])
def test_the_vhdl_package(piped, streamed, tmp_path_factory, tmp_path, standard):
    odd = generated(tmp_path_factory, word_network(others=True), name="Odd__", scores=True)
    (tmp_path / "t.vhd").write_text("""
        library ieee; use ieee.std_logic_1164.all; use work.tag_pkg.all; use work.odd_pkg.all;
        entity t is end;
        architecture a of t is
          signal pt : std_logic_vector(tag_pT_GeV_BITS - 1 downto 0) := tag_pT_GeV_MISSING;
          signal x : std_logic_vector(30 downto 0);
          signal class : std_logic_vector(1 downto 0);
        begin
          u : tag port map (clk => '0', x => x, y => class, score => open);
          assert tag_LATENCY = 3 and Odd_LATENCY = 0 and tag_pT_GeV_FRACTION = 8 severity failure;
          assert pt = x"FFD" and tag_y_label_IS_signal = "01" severity failure;
          assert tag_pT_GeV_SIGNED and Odd_level_STEP = 0.5 severity failure;
        end;
    """)
    flag = f"--std={standard}"
    run(tmp_path, "ghdl", "-s", flag, "-Werror", *streamed.glob("vhdl/*"))
    run(tmp_path, "ghdl", "-a", flag, *piped.glob("vhdl/*"), *odd.glob("vhdl/*"), "t.vhd")
    run(tmp_path, "ghdl", "--elab-run", flag, "t")


@needs("iverilog")
def test_fusesoc_runs_the_testbench(piped, tmp_path, monkeypatch):
    for place in "CACHE", "CONFIG", "DATA":
        monkeypatch.setenv(f"XDG_{place}_HOME", str(tmp_path))
    fusesoc = [sys.executable, "-m", "fusesoc.main", "--cores-root", piped, "run"]
    assert "PASS: " in run(tmp_path, *fusesoc, "--target", "sim", "tag")
    run(tmp_path, *fusesoc, "--setup", "--tool", "vivado", "--flag", "tag_vhdl", "tag")
    copied = {path.name for path in tmp_path.glob("build/*/default*/src/*/*/*")}
    assert copied == {"tag.v", "tag_wrapper.v", "tag_pkg.vhd"}


@needs("tclsh")
def test_the_vivado_script_is_tcl_that_names_the_design(piped, tmp_path):
    folder = shutil.copytree(piped, tmp_path / "a [b] $c")
    (tmp_path / "stubs.tcl").write_text("""
        proc unknown args { puts $args }
        proc read_verilog files { foreach file $files { puts [file size $file] } }
        set argv [lassign $argv script]
        source $script
    """)
    said = run(tmp_path, "tclsh", "stubs.tcl", folder / "vivado/out_of_context.tcl", "xc7a35t", "4")
    sizes = "".join(f"{path.stat().st_size}\n" for path in sorted(folder.glob("rtl/*.v")))
    assert said.startswith(
        f"{sizes}synth_design -mode out_of_context -top tag_wrapper -part xc7a35t"
    )
    assert "create_clock -name clk -period 4" in said
