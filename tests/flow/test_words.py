"""From declared and default words to Verilog that takes them as they are."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

import lutnet

TRAINING = {"steps": 600, "batch": 128, "threads": 1}
DECLARED = {
    "format": {"energy": "ap_ufixed<16,10>", "angle": "s8"},
    "categories": {"layer": ["pixel", "strip", "drift", "calo"]},
    "classes": ["pion", "kaon", "muon", "electron"],
    "scores": True,
    "score_format": "u8",
}


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def hits(rows, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "energy": rng.uniform(0, 20 + seed, rows).round(2),
            "angle": rng.integers(-60, 60, rows),
            "layer": rng.choice(["pixel", "strip", "drift"][: 3 - seed], rows),
        }
    )
    is_muon = (frame.layer == "strip") & (frame.angle < -10)
    others = np.where(frame.energy > 7.3, "electron", "pion")
    return frame.assign(particle=np.where(is_muon, "muon", others))


def simulate(folder, words, width, output):
    """The core's `y` in Icarus, for each number on `x`."""
    if not shutil.which("iverilog"):
        pytest.skip("Icarus Verilog is not installed")
    steps = "".join(f'x = {width}\'d{word}; #1 $display("%0d", y);' for word in words)
    Path("bench.v").write_text(
        f"module bench; reg [{width - 1}:0] x; wire {output} y; lutnet core(.x(x), .y(y));"
        f"initial begin {steps} end endmodule"
    )
    subprocess.run(["iverilog", "-o", "bench", "bench.v", f"{folder}/rtl/lutnet.v"], check=True)
    said = subprocess.run(["vvp", "bench"], capture_output=True, text=True, check=True).stdout
    return np.array(said.split(), int)


def test_declared_ports_stay_put_and_take_the_words_as_they_are():
    frame = hits(1500, 0)
    options = {**DECLARED, "target": "generic", "training": TRAINING}
    report = lutnet.run(frame, "first", luts=80, formal=True, **options)
    assert report.accuracy > 0.95 and report.verification.proof.verdict == "proved"
    assert report.inputs.coding == "fixed"

    lutnet.train(hits(300, 1), "second", seed=5, **options)
    lutnet.generate("second", "second")
    first, second = (json.loads(Path(f, "sim/ports.json").read_text()) for f in ("first", "second"))
    assert first["ports"] == second["ports"]
    models = [json.loads(Path(f, "model.json").read_text()) for f in ("first", "second")]
    assert all(models[0][key] == models[1][key] for key in ("inputs", "target"))

    layers = frame.layer.map({"pixel": 0, "strip": 1, "drift": 2})
    words = (frame.energy * 64 // 1).astype(int) + (frame.angle % 256) * 2**16 + layers * 2**24
    said = np.array(DECLARED["classes"])[simulate("first", words, 27, "[1:0]")]
    np.testing.assert_array_equal(said, lutnet.predict("first", frame))


def test_a_regression_answers_in_its_declared_word():
    x = np.random.default_rng(0).integers(-100, 100, (800, 2))
    y = (x[:, 0] - x[:, 1]) / 16 + 3
    options = {"format": "label=fixed(12,6)", "target": "generic", "training": TRAINING}
    report = lutnet.run((x, y), "out", luts=150, formal=True, **options)
    assert report.verification.proof.verdict == "proved"
    said = simulate("out", (x % 256) @ [1, 256], 16, "signed [11:0]") / 64
    np.testing.assert_array_equal(said, lutnet.predict("out", x))
    assert r2_score(y, said) > 0.9


def test_a_narrow_word_for_the_scores_limits_what_they_reach():
    options = {**DECLARED, "score_format": "u2", "training": TRAINING}
    assert lutnet.train(hits(300, 0), "out", **options).accuracy > 0.9
    assert {port.name: port.width for port in lutnet.generate("out", "out").ports}["score"] == 8


def test_scores_that_cannot_fit_their_word_are_refused_before_training(monkeypatch):
    monkeypatch.setattr("lutnet.train.trainer.learn.run_trials", None)
    options = {**DECLARED, "score_format": "u2", "training": TRAINING, "augment": False}
    with pytest.raises(lutnet.LutnetError, match="word holds 0 to 3"):
        lutnet.train(hits(300, 0), "out", model={"kind": "bnn", "hidden": [30]}, **options)
