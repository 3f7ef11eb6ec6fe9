"""The Verilog of streaming cores, driven here a clock at a time, and what `verify` makes of it."""

import json
import re
import shutil

import numpy as np
import pytest

import lutnet
from lutnet.boolean.simulate import Simulator
from lutnet.boolean.vectors import WORDS
from lutnet.errors import CheckError, LutnetError
from lutnet.hdl.verilog import emit
from lutnet.netlist import file
from lutnet.netlist.evaluate import evaluate
from lutnet.netlist.layers import Convolution, Pool
from lutnet.synthesis.load import Loader
from lutnet.synthesis.yosys import lower_verilog
from lutnet.verification.design import StoredDesign
from tests.designs import verify, write_design
from tests.maps import STACKS, Stack, dense_bnn
from tests.networks import random_words


class Device:
    """One copy of the core in a design folder."""

    def __init__(self, folder):
        design = StoredDesign(folder)
        self.ports, name = design.ports, design.options.name
        lowered = lower_verilog(design.sources, name, design.options.target, ram=True)
        self.loaded = Loader(lowered, name)
        bits = [
            (port.direction, port.name, place, wire)
            for port in self.ports.ports
            for place, wire in enumerate(self.loaded.find(port.name))
        ]
        self.outputs = [bit[1:] for bit in bits if bit[0] == "output"]
        self.circuit, wires = self.loaded.circuit([wire for *_, wire in self.outputs])
        self.inputs = [next(bit[1:3] for bit in bits if bit[3] == wire) for wire in wires]

    def run(self, frames, valid=lambda cycle: True, ready=lambda cycle: True, reset=()):
        """The cycle, `y` and scores of each result. A beat stays on offer until it is taken."""
        beats = []
        for words in np.asarray(frames).tolist():
            frame = [0] * self.ports.stream.beats
            for field, word in zip(self.ports.inputs, words, strict=True):
                frame[field.beat] |= word << field.first
            beats += frame
        simulator, results, offered = Simulator(self.circuit), [], False
        for cycle in range(20 * len(frames) * self.ports.latency):
            offered = bool(beats) and (offered or valid(cycle))
            levels = {"x": beats[0] if offered else 0, "x_valid": offered}
            levels |= {"rst": cycle in reset, "y_ready": ready(cycle)}
            column = np.array([levels[port] >> place & 1 for port, place in self.inputs], np.uint64)
            planes = simulator.run(np.repeat(column[None, :, None], WORDS, axis=2))
            seen = {port: 0 for port, *_ in self.outputs}
            for (port, place, _), bit in zip(self.outputs, planes[0, :, 0].tolist(), strict=True):
                seen[port] |= (bit & 1) << place
            if offered and seen["x_ready"]:
                beats, offered = beats[1:], False
            if seen["y_valid"] and levels["y_ready"]:
                results.append([cycle, *(_field(seen, each) for each in self.ports.outputs)])
                if len(results) == len(frames):
                    break
        return np.array(results).T


def _field(ports, field):
    word = ports[field.port] >> field.first & (1 << field.width) - 1
    return word - (word >> field.width - 1 << field.width) * field.signed


def device(network, folder, **options):
    write_design(network, folder, family="ice40", **options)
    return Device(folder)


@pytest.fixture(scope="module")
def folded(tmp_path_factory):
    """With a stage of each kind."""
    folder = tmp_path_factory.mktemp("folded")
    lutnet.generate(STACKS["valid"](), folder, target="ice40", folds={"l1": 3, "l3": (1, 6)})
    return folder


@pytest.mark.parametrize("folds", [None, 1])
@pytest.mark.parametrize(("fill", "dot"), [(0, 4), (1, 9), (-1, -1)])
def test_padding_in_a_binary_convolution(tmp_path, fill, dot, folds):
    stack = Stack((1, 2, 2))
    window = stack.window(3, 1, 1)
    stack.add(Convolution.of, weights=np.ones((1, 9)), window=window, fill=fill, sign=False)
    _, _, *scores = device(stack.finish(), tmp_path, scores=True, folds=folds).run([[1] * 4])
    assert np.ravel(scores).tolist() == [dot] * 4


@pytest.mark.parametrize("folds", [None, 1])
def test_pooling_moved_past_a_falling_threshold(tmp_path, folds):
    # sign(2 - max(a, b)) is the least of sign(2 - a) and sign(2 - b).
    stack = Stack((1, 1, 2), bits=2)
    stack.add(Convolution.of, weights=[[-1]], bias=2, window=stack.window(1), bipolar=False)
    stack.add(Pool, window=stack.window((1, 2), (1, 2)), least=(0,))
    network = stack.builder.finish(output=stack.values[0], target=Stack((1, 1, 2)).finish().target)
    assert device(network, tmp_path, folds=folds).run([[1, 3], [2, 1]])[1].tolist() == [0, 1]


@pytest.mark.parametrize("folds", [None, 1])
def test_no_word_is_taken_during_reset(tmp_path, folds):
    stack = Stack((1, 1, 1), bits=2)
    stack.add(Convolution.of, weights=[[1]], window=stack.window(), bipolar=False, sign=False)
    network = stack.builder.finish(output=stack.values[0], target=Stack((1, 1, 4)).finish().target)
    core, rng = device(network, tmp_path, folds=folds), np.random.default_rng(0)
    for _ in range(10):
        stalls = {
            "valid": lambda c: c < 4 or rng.random() < 0.5,
            "ready": lambda c: rng.random() < 0.5,
        }
        assert core.run([[1], [2], [3]], reset=range(4), **stalls)[1].tolist() == [1, 2, 3]


def test_slow_input_gives_the_same_results(folded):
    network, core = STACKS["valid"](), Device(folded)
    words = random_words(network, 2, seed=3)
    for every in 1, 2, 17:
        _, results = core.run(words, valid=lambda cycle, every=every: cycle % every == 0)
        assert results.tolist() == evaluate(network, words).tolist()


def test_the_report_has_the_ram_and_the_timing_of_the_simulation(tmp_path):
    rng = np.random.default_rng(0)
    data = rng.integers(0, 2, (300, 36)), rng.integers(0, 3, 300)
    report = lutnet.run(
        data,
        tmp_path,
        target="ice40",
        cycles=400,
        luts=900,
        inputs={"shape": [1, 6, 6], "bits": 1},
        model={"layers": [{"nodes": 8, "kernel": 3}, {"nodes": 12, "kernel": 3, "pool": 2}, {}]},
        training={"steps": 5},
    )
    assert json.loads((tmp_path / "report.json").read_text())["interval_cycles"] <= 400
    core = Device(tmp_path)
    cycles, _ = core.run(data[0][:8])
    assert (report.latency_cycles, report.interval_cycles) == (cycles[0], max(np.diff(cycles)))
    held = sum(len(memory.nets) * len(memory.initial) for memory in core.circuit.memories)
    assert 0 < held <= report.ram_bits == 4096 * report.ram_blocks
    assert report.ram_blocks == lutnet.synth(tmp_path).cells["SB_RAM40_4K"]
    assert report.luts <= 900


def flipped(match):
    return f"{match[1]}{int(match[2], 16) ^ 1:x};"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (r"(Weights\[1\] = \d+'h\w*)(\w);", flipped, r"channel \d at pixel \d of layer 'l2' is"),
        (r"~ rst", "1'h1", "ready or valid during reset"),
        (r"\.o__ready\(y_ready\)", ".o__ready(1'h1)", "withdrawn"),
        (r"\.rst\(rst\)", ".rst(1'h0)", "with stalls and a reset: "),
    ],
    ids=["a weight", "ready in reset", "no stalls", "no reset"],
)
def test_verify_finds_a_fault(folded, tmp_path, old, new, message):
    shutil.copytree(folded, tmp_path, dirs_exist_ok=True)
    text, edits = re.subn(old, new, (tmp_path / "rtl/lutnet.v").read_text())
    assert edits
    (tmp_path / "rtl/lutnet.v").write_text(text)
    result = verify(tmp_path, simulator="amaranth")
    assert result.mismatches
    assert re.search(message, result.message), result.message


def test_verify_refuses_a_second_driver_beside_a_memory(folded, tmp_path, edit):
    shutil.copytree(folded, tmp_path, dirs_exist_ok=True)
    edit(tmp_path, r"(?s)initial begin\n.*?(assign \w+ = )", r"\g<0>1'h0; \1")
    with pytest.raises(LutnetError, match="conflicting drivers"):
        verify(tmp_path)


def test_verify_holds_the_core_to_its_latency(folded, tmp_path):
    shutil.copytree(folded, tmp_path, dirs_exist_ok=True)
    ports = json.loads((tmp_path / "sim/ports.json").read_text())
    (tmp_path / "sim/ports.json").write_text(json.dumps(ports | {"latency": ports["latency"] - 1}))
    assert f"its latency is {ports['latency']}" in verify(tmp_path, simulator="amaranth").message


def test_synth_fails_over_the_budget_of_generate(tmp_path):
    file.save(dense_bnn(40, 24, 3), tmp_path / "model.json")
    lutnet.generate(tmp_path, tmp_path, target="ice40", luts=400)
    counted = lutnet.synth(tmp_path)
    assert counted.luts <= 400
    manifest = tmp_path / "sim/design.json"
    manifest.write_text(manifest.read_text().replace('"luts":400', f'"luts":{counted.luts - 1}'))
    with pytest.raises(CheckError, match="over the budget"):
        lutnet.synth(tmp_path)


def test_two_streaming_cores_share_no_module():
    texts = [emit(STACKS["tiny"](), name=name, folds=2).files[f"{name}.v"] for name in ("a", "b")]
    for name, text in zip("ab", texts, strict=True):
        modules = re.findall(r"^module (\S+?) ?\(", text, re.M)
        assert len(set(modules)) == len(modules) > 3
        assert all(re.fullmatch(rf"{name}(_layer_\w+)?", module) for module in modules)
