"""A chip that listens, against a model of the microphone that shares no code with it."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from amaranth_boards.icebreaker import ICEBreakerPlatform
from scipy.signal import lfilter

from lutnet.board.clocking import clocking
from lutnet.board.files import BUILT_IN, open_board
from lutnet.board.listening import connected, listener, pins_of_classes, sampling
from lutnet.data.layout import Framing
from lutnet.data.quantisers import FixedWord
from lutnet.data.targets import Classes, Value
from lutnet.design import Design
from lutnet.errors import LutnetError
from lutnet.flow.live import live_accuracy
from lutnet.hardware import HardwareOptions
from lutnet.hdl.shells.display import patterns, shown
from lutnet.hdl.shells.verilog import board_module
from lutnet.netlist.evaluate import evaluate
from lutnet.netlist.network import NetworkBuilder
from lutnet.netlist.nodes import Argmax, Delay, Lut, MovingSum, Sum, Threshold
from tests.networks import class_labels

BOARD = open_board("icebreaker-microphone")
needs_icarus = pytest.mark.skipif(not shutil.which("iverilog"), reason="Icarus is not installed")


def pitch_network(rate, channels=1, bits=16):
    """It counts how often the first channel rises through a level: often, seldom or never."""
    words = [
        FixedWord(name=f"c{n}", bits=bits, signed=True, fraction=bits - 16) for n in range(channels)
    ]
    builder = NetworkBuilder(words)
    [above] = builder.add_nodes("above", [Threshold(sources=(0,), at_least=1 << bits - 3)])
    [before] = builder.add_nodes("before", [Delay(sources=(above,))])
    [rises] = builder.add_nodes("rises", [Lut(sources=(above, before), table=0b0010)])
    counts = builder.add_nodes("count", [MovingSum(sources=(rises,), samples=15)])
    lines = [
        Sum(sources=tuple(counts), weights=(w,), bias=b) for w, b in ((4, -7), (2, -1), (0, 0))
    ]
    [choice] = builder.add_nodes(
        "choice", [Argmax(sources=tuple(builder.add_nodes("scores", lines)))]
    )
    target = Classes(labels=("high", "low", "nothing"))
    return builder.finish(
        output=choice, target=target, framing=Framing(window=16, hop=4, rate=rate)
    )


def board_with(mhz, microphone=(), outputs=()):
    outputs = {"pins": ("26", "27", "25"), **dict(outputs)}
    parts = {"clock": {"mhz": mhz}, "microphone": dict(microphone), "outputs": outputs}
    return BOARD.model_copy(
        update={k: getattr(BOARD, k).model_copy(update=v) for k, v in parts.items()}
    )


def heard(folder, sources, sound, mhz, *defines):
    """The bench's lines for `sound`, which is [frame, slot]."""
    (folder / "sound.hex").write_text("".join(f"{n % (1 << 24):06x}\n" for n in sound.ravel()))
    defines = [f"-D{each}" for each in (f"WORDS={sound.size}", f"MHZ={mhz}", *defines)]
    bench = Path(__file__).with_name("i2s_bench.v")
    subprocess.run(
        ["iverilog", "-g2012", "-sbench", "-orun", *defines, bench, *sources],
        cwd=folder,
        check=True,
    )
    return subprocess.run(
        ["vvp", "-n", "run"], cwd=folder, check=True, capture_output=True, text=True
    ).stdout


def listen(folder, network, board, sound, *, early=False):
    """The time of each frame and the output pins then, and the words that the core was given."""
    design, mhz = Design(network, HardwareOptions(target="generic", pipeline=1)), board.clock.mhz
    shell, _ = listener(design, board, mhz)
    top = board_module(shell, "lutnet_top", clocking(board, None).drive, [])
    (folder / "chip.v").write_text(top + design.emitted.files["lutnet.v"])
    printed = heard(folder, ["chip.v"], sound, mhz, f"EARLY={early:d}")
    times, pins = np.array(re.findall(r"frame (\S+) (\S+)", printed), float).T
    x, bits = np.array(re.findall(r"sample (\S+)", printed), int), network.inputs[0].bits
    words = x[:, None] >> bits * np.arange(len(network.inputs))
    return times, pins.astype(int), (words + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def without_offset(signal):
    return lfilter([1, -1], [1, -127 / 128], signal, axis=0)


@needs_icarus
def test_the_pins_show_what_is_heard_and_then_nothing(tmp_path):
    time, network = np.arange(40), pitch_network(8000)
    tones = [np.sin(time * 2 * np.pi / period) * (1 << 18) for period in (3, 10)]
    left = np.r_[np.zeros(20), *tones, np.zeros(50)].astype(int) - 20_000
    noise = np.random.default_rng(0).integers(-1 << 23, 1 << 23, len(left))
    board = board_with(2.4, outputs={"hold": 0.002})
    times, pins, words = listen(tmp_path, network, board, np.c_[left, noise])
    assert 1e9 / np.diff(times).mean() == pytest.approx(8000, rel=1e-3)
    np.testing.assert_allclose(words[:, 0], without_offset(left) * 16 / 256, atol=2)
    expected = [(1, 2, 0)[each] for each in shown(evaluate(network, words), 2, repeats=2, hold=4)]
    assert pins[16::4].tolist() == expected
    assert pins[[19, 55, 112, 149]].tolist() == [0, 1, 2, 0]


@needs_icarus
def test_two_fast_microphones_are_averaged_and_saturate(tmp_path):
    sound = np.random.default_rng(0).integers(-1 << 22, 1 << 22, (48, 2))
    board = board_with(5, {"gain": 4, "slowest": 16000}, {"active_low": True})
    times, pins, words = listen(tmp_path, pitch_network(8000, 2, 12), board, sound, early=True)
    assert 1e9 / np.diff(times).mean() == pytest.approx(16000, rel=1e-3) and pins[0] == 7
    expected = without_offset(sound.reshape(-1, 2, 2).mean(axis=1)) * 4 / 4096
    assert (abs(expected) > 2048).any()
    np.testing.assert_allclose(words, expected.clip(-2048, 2047)[: len(words)], atol=2)


def test_clips_with_random_gaps_are_right_missed_or_wrong():
    hum, silence = np.sin(np.arange(16) * 2 * np.pi / 10) * 20_000, np.zeros(16)
    high, low, nothing = range(3)
    clips = [(hum, low)] * 5 + [(hum, high)] * 3 + [(silence, low), (silence, nothing)]
    words, classes = (np.array(each).astype(int) for each in zip(*clips, strict=True))
    live = live_accuracy(pitch_network(100), BOARD.outputs, words, classes)
    assert (live.clips, live.accuracy, live.missed, live.wrong) == (10, 0.6, 1, 3)


def test_the_built_in_pins_are_those_of_pmod_1a_and_the_leds():
    platform = ICEBreakerPlatform()
    first, break_off = (platform.connectors["pmod", number].mapping for number in (0, 2))
    leds = [each.ios[0].names[0] for each in platform.break_off_pmod if each.name == "led"]
    lights = [break_off[name.split(":")[1]] for name in leds]
    assert list(BOARD.pins.values()) == ["35", first["1"], first["2"], first["3"], *lights]


@pytest.mark.parametrize("rate", [500, 8000, 11025, 16000, 22050, 44100])
def test_the_usual_rates_are_met(rate):
    timing = sampling(BOARD, 12, rate)
    assert timing.rate == pytest.approx(rate, rel=1e-3) and timing.rate * timing.frames >= 7800


def test_no_cycle_is_shorter_than_the_microphone_allows():
    assert sampling(BOARD, 12, 48000).rate == 12e6 / 4 / 64
    with pytest.raises(LutnetError, match="at most 46,875"):
        sampling(BOARD, 12, 96000)


def test_classes_have_a_pin_each_or_else_a_number():
    assert patterns(4, 1, 5) == [0b001, 0, 0b010, 0b100]
    assert patterns(11, 10, 5) == [*(2 * digit + 1 for digit in range(10)), 0]
    sounds = Classes(labels=("beep", "nothing", "thud"))
    assert pins_of_classes(BOARD, sounds) == {"beep": ("26",), "nothing": (), "thud": ("27",)}
    assert pins_of_classes(BOARD, class_labels(7))["c6"] == ("26", "25", "23")


@pytest.mark.parametrize(
    ("rate", "channels", "target", "message"),
    [
        (None, 1, class_labels(2), "of sound files"),
        (8000, 3, class_labels(2), "this one has 3"),
        (8000, 1, Value(), "gives a class"),
        (8000, 1, class_labels(17), "takes 6 output pins"),
    ],
)
def test_a_model_that_cannot_listen_is_refused(rate, channels, target, message):
    with pytest.raises(LutnetError, match=message):
        connected(BOARD, 12, Framing(window=8, hop=8, rate=rate), channels, target)


def test_a_model_of_a_table_keeps_the_serial_line():
    assert list(connected(BOARD, 12, None, 5, Value()).pins) == ["clk", "rx", "tx"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("sd: 47", "sd: 26", "different pins"),
        ("outputs:", "#", "go together"),
        ("gain: 16", "gain: 3", "gain"),
    ],
)
def test_a_bad_microphone_is_refused(tmp_path, old, new, message):
    text = (BUILT_IN / "icebreaker-microphone.yaml").read_text()
    (tmp_path / "mine.yaml").write_text(text.replace(old, new))
    with pytest.raises(LutnetError, match=message):
        open_board(tmp_path / "mine.yaml")
