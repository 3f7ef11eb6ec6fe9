"""A design's footprint, depth and time, and the mappings that limits on them choose."""

import json
import re
import subprocess
from collections import Counter

import numpy as np
import pytest

import lutnet
from lutnet.board import implement, place
from lutnet.board.files import open_board
from lutnet.boolean.functions import literal
from lutnet.boolean.simulate import simulate
from lutnet.data.targets import Classes
from lutnet.design import Design
from lutnet.errors import LutnetError
from lutnet.flow.recipe import Recipe
from lutnet.hardware import HardwareOptions
from lutnet.netlist.design import MappedDesign
from lutnet.netlist.mapping.cells import FIRST_INPUT, Strategy
from lutnet.netlist.mapping.compare import at_least
from lutnet.netlist.mapping.logic import Logic
from lutnet.netlist.nodes import Argmax, Threshold, WordTable
from lutnet.targets.families import FAMILIES
from lutnet.verification.formal.prove import prove_circuit
from tests.hardware import count, defined, number, popcount, reach, stack, voting
from tests.netlist.lowering import circuit_of

VOTES = voting(5, [6] * 8 + [5] * 9, pixels=40)
CLASSIFIER = VOTES.replace(
    target=Classes(labels=tuple("abcde")), scores=VOTES.layers[-1].nodes[0].sources
)
SHALLOWEST = Strategy("depth", blocks=0, all_pairs=True)


def argmax(classes, bits):
    return stack([bits] * classes, [Argmax(sources=tuple(range(classes)))])


@pytest.mark.parametrize("options", [{}, {"goal": "depth"}, {"pipeline": 2}, {"depth": 9}])
def test_xilinx_footprint_and_depth_are_those_of_the_cells(options):
    design = Design(CLASSIFIER, HardwareOptions(**options))
    cells = json.loads(design.netlist)["modules"]["lutnet"]["cells"].values()
    kinds = Counter(cell["type"][:3] for cell in cells)
    # No chain here is longer than a CARRY8, so each block begins with a constant on CI.
    blocks = sum(cell["connections"].get("CI") == ["0"] for cell in cells)
    counted = design.synthesis
    assert design.footprint == counted.footprint == max(kinds["LUT"], 8 * blocks)
    assert design.depth == counted.depth
    # No position needs a latch, or a LUT that is not counted, to give out its carry.
    assert counted.sites == counted.luts


def test_ice40_depth_is_foreseen_where_both_scores_lack_a_top_bit():
    network = stack([4, 4, 5], [Argmax(sources=(0, 1, 2))])
    design = Design(network, HardwareOptions(target="ice40"), strategy=Strategy("depth"))
    assert design.mapped.adders
    assert (design.footprint, design.depth) == (design.synthesis.footprint, design.synthesis.depth)


def nextpnr(design, board, folder, *options):
    """Its log, for a popcount of 60 bits behind a shift register."""
    clock = ".clk(clk), " * bool(design.options.pipeline)
    top = f"""module top(input clk, input rx, output reg tx);
      reg [59:0] x; wire [5:0] y; lutnet core({clock}.x(x), .y(y));
      always @(posedge clk) {{tx, x}} <= {{^y, x[58:0], rx}}; endmodule"""
    (folder / "in.json").write_bytes(place.join(design.netlist, "lutnet", top, "top", board))
    (folder / "pins").write_text(place.constraints(board))
    tools = place.tools_of(board)
    options += tuple(each for each in tools.options(board) if "routed" not in each)
    command = [tools.package, "--json=in.json", *options]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stderr


@pytest.mark.parametrize(
    ("name", "stages"),
    [("icebreaker", 0), ("icebreaker", 4), ("ulx3s-12f", 0), ("tang-nano-9k", 0)],
)
def test_the_footprint_is_what_nextpnr_packs(name, stages, tmp_path):
    board = open_board(name)
    options = HardwareOptions(target=board.family, pipeline=stages)
    design = Design(popcount(60), options, strategy=Strategy("depth"))
    assert design.mapped.adders
    assert (design.footprint, design.depth) == (design.synthesis.footprint, design.synthesis.depth)
    log = nextpnr(design, board, tmp_path, "--pack-only")
    packed = int(re.search(rf"{place.tools_of(board).logic}: +(\d+)/", log)[1])
    # The frame has a parity gate of two LUTs, and on iCE40 a cell for each bit of its register.
    assert 0 <= packed - design.footprint - 60 * (board.family == "ice40") <= 4


def test_nextpnr_times_every_path_through_gowin_logic(tmp_path):
    design = Design(popcount(60), HardwareOptions(target="gowin", pipeline=3))
    assert design.synthesis.cells["LUT3"] and design.synthesis.cells["ALU"]
    nextpnr(design, open_board("tang-nano-9k"), tmp_path, "--sdf=delays")
    _, wires, *cells = (tmp_path / "delays").read_text().split("(CELL\n")
    untimed = {re.search(r"INSTANCE (.*)\)", c)[1] for c in cells if "IOPATH" not in c}
    links = re.findall(r"INTERCONNECT \S+/(F|SUM|COUT) (\S+)/I\d", wires)
    assert len(links) > 60
    assert not [reader for _, reader in links if reader in untimed and "BUF" not in reader]


def test_room_is_left_for_the_stages_that_a_board_adds():
    asked = MappedDesign(VOTES, HardwareOptions(target="ice40", clock=48))
    stages = asked.pipeline_for(0.95e6 / 48)
    built = MappedDesign(VOTES, HardwareOptions(target="ice40", pipeline=stages))
    assert asked.footprint >= built.footprint > asked.logic.footprint


@pytest.mark.parametrize("network", [popcount(100), popcount(300)])
def test_the_smallest_mapping_beats_both_ends(network):
    def footprint(strategy=None):
        return MappedDesign(network, HardwareOptions(), strategy=strategy).footprint

    assert footprint() < min(footprint(Strategy("area")), footprint(Strategy("area", blocks=0)))
    part = MappedDesign(network, HardwareOptions(), within=100_000)
    assert (part.strategy, part.footprint) == (Strategy("area"), part.luts)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    "strategy", [SHALLOWEST, Strategy("depth", True, all_pairs=True), Strategy("area", blocks=3)]
)
def test_every_strategy_is_right_and_proved(family, strategy):
    decision = stack([1] * 90, [count(range(90))], [reach(90, 41)])
    for network in VOTES, decision, argmax(1, 2), argmax(3, 11), argmax(10, 3), argmax(13, 2):
        logic = MappedDesign(network, HardwareOptions(target=family), strategy=strategy).logic
        assert strategy.blocks != 0 or not logic.adders
        bits = network.inputs[0].bits
        words = np.random.default_rng(0).integers(0, 1 << bits, (500, len(network.inputs)))
        x = (words[:, :, None] >> np.arange(bits) & 1).reshape(len(words), -1)
        circuit = circuit_of(logic)
        assert (number(simulate(circuit, {"x": x})["y"]) == defined(network, words)).all()
        assert prove_circuit(network, circuit, hints=logic, seconds=20).verdict == "proved"


@pytest.mark.parametrize(("step", "depth"), [(64, 1), (24, 2), (25, 2)])
def test_quick_comparators_take_the_levels_that_training_counts_on(step, depth):
    constants = range(1792, 2400, step)
    thresholds = [Threshold(sources=(0,), at_least=each) for each in constants]
    network = stack([12], thresholds, [count(range(1, 1 + len(constants)))])
    strategy = Strategy("depth", small_comparators=True, quick_comparators=True)
    design = MappedDesign(network, HardwareOptions(), strategy=strategy)
    words = np.arange(4096)[:, None]
    found = simulate(circuit_of(design.logic), {"x": words >> np.arange(12) & 1})["y"]
    assert (number(found) == (words >= np.array(constants)).sum(axis=1)).all()
    logic = Logic(FAMILIES["xilinx"], strategy, 12)
    bits = [literal(FIRST_INPUT + place) for place in range(12)]
    assert max(map(logic.level, at_least(logic, bits, constants))) == depth


def test_small_comparators_are_right_and_save_area_in_a_mapping_for_depth():
    thresholds = [Threshold(sources=(0,), at_least=each) for each in range(1800, 2300, 24)]
    network = stack([12], thresholds, [count(range(1, 1 + len(thresholds)))])
    fast, small = (
        MappedDesign(network, HardwareOptions(), strategy=SHALLOWEST._replace(small_comparators=s))
        for s in (False, True)
    )
    assert small.luts < fast.luts
    words = np.arange(4096)[:, None]
    circuit = circuit_of(small.logic)
    found = number(simulate(circuit, {"x": words >> np.arange(12) & 1})["y"])
    assert (found == defined(network, words)).all()
    assert prove_circuit(network, circuit, hints=small.logic, seconds=20).verdict == "proved"


def test_ten_tables_and_their_argmax_take_four_levels():
    rng = np.random.default_rng(0)
    tables = [
        WordTable(sources=(n,), widths=(6,), entries=tuple(rng.integers(n % 3, 8, 64).tolist()))
        for n in range(10)
    ]
    network = stack([6] * 10, tables, [Argmax(sources=tuple(range(10, 20)))])
    assert MappedDesign(network, HardwareOptions(), strategy=SHALLOWEST).depth == 4


def test_a_lower_limit_costs_area_and_an_impossible_one_names_the_least(tmp_path):
    least = MappedDesign(CLASSIFIER, HardwareOptions(depth=0)).depth
    designs = [MappedDesign(CLASSIFIER, HardwareOptions(depth=n)) for n in range(least, 30, 2)]
    assert all(design.depth <= design.options.depth for design in designs)
    areas = [design.footprint for design in designs]
    assert areas == sorted(areas, reverse=True)
    assert areas[0] > areas[-1]
    with pytest.raises(LutnetError, match=f"least that can be met is {least}"):
        lutnet.generate(CLASSIFIER, tmp_path / "no", depth=least - 1)
    assert not (tmp_path / "no" / "rtl").exists()
    lutnet.generate(CLASSIFIER, tmp_path, depth=least)
    assert lutnet.verify(tmp_path, formal=True).proof.verdict == "proved"


@pytest.mark.parametrize("stages", [0, 2])
def test_an_impossible_latency_names_one_that_is_met(stages, tmp_path):
    with pytest.raises(LutnetError, match="too short") as refusal:
        lutnet.generate(CLASSIFIER, tmp_path, latency=1, pipeline=stages)
    least = float(re.search(r"is ([\d.]+) ns", str(refusal.value))[1])
    MappedDesign(CLASSIFIER, HardwareOptions(latency=least, pipeline=stages)).require_time()
    tighter = MappedDesign(CLASSIFIER, HardwareOptions(latency=least - 0.02, pipeline=stages))
    assert tighter.excess_levels == 1
    assert least < MappedDesign(CLASSIFIER, HardwareOptions(pipeline=stages)).latency_ns


def test_a_clock_that_the_stages_miss_is_refused(tmp_path):
    with pytest.raises(LutnetError, match="too fast for --pipeline 1"):
        lutnet.generate(CLASSIFIER, tmp_path, clock=900, pipeline=1)
    for options in {"pipeline": 1}, {"latency": 5}:
        with pytest.raises(LutnetError, match="misses 200 MHz"):
            lutnet.build(CLASSIFIER, tmp_path, board="arty-a7", clock=200, **options)
    assert not (tmp_path / "board").exists()


@pytest.mark.parametrize("target", ["xilinx", "generic"])
def test_a_device_chooses_the_delays(target):
    for device, source in (None, "UltraScale+"), ("xcvu9p", "UltraScale+"), ("XC7A35T", "Artix-7"):
        assert HardwareOptions(target=target, device=device).family.delays.source.startswith(source)


def test_a_misspelt_device_does_not_get_the_fastest_delays(tmp_path):
    with pytest.raises(LutnetError, match=r"part number.*not 'artix7'"):
        lutnet.generate(CLASSIFIER, tmp_path, device="artix7", latency=100)


def routed_slowly(monkeypatch, **limits):
    """On a ULX3S at 25 MHz, which the smallest mapping just misses."""
    slow = 1.02 * 40_000 / MappedDesign(CLASSIFIER, HardwareOptions(target="ecp5")).period

    def route(chip, seed):
        fmax = 1e6 / (slow * chip.design.period)
        return place.Routed(fmax, place.Use(used=1, available=2), {}, b"", b"1" * (fmax >= 25))

    monkeypatch.setattr(implement._Chip, "route", route)
    design = Design(CLASSIFIER, HardwareOptions(target="ecp5", **limits))
    return implement.implement(design, open_board("ulx3s"), None, 115_200, 0)


def test_the_least_latency_is_not_offered_as_if_it_fitted_the_budget():
    fastest = MappedDesign(CLASSIFIER, HardwareOptions(latency=0.1)).footprint
    with pytest.raises(LutnetError, match=f"about {fastest} LUTs, which is over --luts"):
        MappedDesign(CLASSIFIER, HardwareOptions(latency=0.1, luts=fastest - 1)).require_time()
    with pytest.raises(LutnetError, match=r"at speed -2\.$"):
        MappedDesign(CLASSIFIER, HardwareOptions(latency=0.1, luts=fastest)).require_time()


def test_a_routing_that_misses_the_latency_is_mapped_for_speed_within_the_budget(monkeypatch):
    smallest = MappedDesign(CLASSIFIER, HardwareOptions(target="ecp5")).footprint
    design, _, build = routed_slowly(monkeypatch, latency=40)
    assert [each.pipeline for each in build.attempts] == [1, 1] and build.latency_ns == 40
    assert design.footprint > smallest and design.options.latency == 40
    with pytest.raises(LutnetError, match=r"the least that was routed is 40\.[89] ns"):
        routed_slowly(monkeypatch, latency=40, luts=smallest)


def test_a_core_without_registers_takes_a_clock_of_its_board(monkeypatch):
    with pytest.raises(LutnetError, match="least that can be met is 40 ns"):
        routed_slowly(monkeypatch, latency=30, pipeline=0)


def test_generate_counts_where_its_estimate_may_be_too_low(tmp_path, monkeypatch):
    counted = Design(CLASSIFIER, HardwareOptions(target="generic")).synthesis.footprint
    monkeypatch.setattr(Design, "footprint", counted - 5)
    monkeypatch.setattr(Design, "plan", None)
    with pytest.raises(LutnetError, match=f"Yosys counts {counted}"):
        lutnet.generate(CLASSIFIER, tmp_path, target="generic", luts=counted - 1)
    assert not (tmp_path / "rtl").exists()


def test_scores_alone_need_no_argmax(tmp_path):
    ports = lutnet.generate(CLASSIFIER, tmp_path, output="scores", pipeline=1)
    assert [port.name for port in ports.ports] == ["clk", "x", "score"]
    assert lutnet.verify(tmp_path, formal=True).proof.verdict == "proved"
    assert lutnet.synth(tmp_path).layers[CLASSIFIER.layers[-1].name].luts == 0
    with pytest.raises(LutnetError, match="sends the class"):
        lutnet.generate(CLASSIFIER, tmp_path, output="scores", shell="axis")


def test_scores_alone_can_be_had_from_a_run_for_a_board():
    run = Recipe(board="icebreaker", target="ice40", shell="uart")
    later = run.for_trained_model({"output": "scores"})
    assert (later.target, later.board, later.shell) == ("ice40", None, "bare")
