"""A score comes with what it must be read against, and training rows never pass for test data."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lutnet
from lutnet.cli.summaries import flow as show
from lutnet.data.samples import Samples
from lutnet.flow.overlap import row_hashes
from lutnet.flow.resolve import resolve


@pytest.fixture
def weighed(trainer):
    """400 distinct rows, which the stand-in trainer's network gets right."""
    rng = np.random.default_rng(0)
    size, colour = rng.permutation(400) / 25, rng.choice(["red", "green"], 400)
    state = np.where((size >= 6) & (colour == "red"), "ripe", "green")
    frame = pd.DataFrame({"size": size, "colour": colour, "state": state})
    frame.to_csv("all.csv", index=False)
    return frame


def test_repeated_rows_are_counted_and_the_others_scored(weighed):
    train, new = weighed[:300], weighed[300:].assign(state=weighed.state[300:].values[::-1])
    result = lutnet.train(train, test=pd.concat([train, new]))
    assert (result.test_rows_in_training, result.new_rows.samples) == (300, 100)
    assert result.new_rows.score == np.mean(lutnet.predict("out", new) == new.state) < 0.7
    assert result.baseline == (weighed.state == "green").mean() < result.accuracy
    summary = show.training(result, Path("out"))
    assert summary.startswith("The model is no better than the baseline")
    assert "300 of 400" in summary


@pytest.mark.parametrize("version", ["current", "0.2.0", "0.2.0, with the data moved"])
def test_the_training_file_gives_only_its_held_out_part(weighed, version):
    trained = lutnet.train("all.csv")
    assert (trained.warning, trained.test_rows_in_training) == (None, 0)
    if version != "current":
        Path("out/rows.npz").unlink()
    data = Path("all.csv").rename("moved.csv") if "moved" in version else "all.csv"
    result = lutnet.faults("out", data, rate=0.1, chips=1)
    assert (result.samples, result.test_rows_in_training) == (80, 0)


def test_every_study_leaves_training_rows_out(weighed):
    lutnet.train(weighed[:300], test=weighed[300:350])
    mixed = weighed[100:]
    proved = lutnet.robustness("out", mixed)
    assert [each.sample for each in proved.results] == list(range(200, 300))
    assert lutnet.robustness("out", mixed, row=[0, 299]).test_rows_in_training == 1
    assert lutnet.faults("out", weighed[:50], rate=0.1, chips=1).test_rows_in_training == 50
    report = lutnet.build("out", "built", board="arty-a7", data=mixed)
    assert report.test_samples == report.verification.test_samples == 100
    assert json.loads(Path("built/report.json").read_text())["test_rows_in_training"] == 0
    assert f"{report.baseline:.2%}</b>baseline" in Path("built/report.html").read_text()
    assert "a clip for 1 of the features" in Path("built/report.html").read_text()
    assert lutnet.upsets("built", mixed).samples == 100
    assert lutnet.harden("built", "hard", data=mixed).samples == 100
    assert lutnet.faults("hard", mixed, rate=0.1, chips=1).samples == 100

    Path("out/model.json").rename("alone.json")
    assert lutnet.faults("alone.json", mixed, rate=0.1, chips=1).test_rows_in_training is None


def test_repeats_in_the_held_out_part_stay_and_are_counted(trainer):
    trained = lutnet.train("fruit.csv")
    assert trained.test_rows_in_training == 80
    assert trained.warning.startswith("Every test row repeats")
    result = lutnet.faults("out", "fruit.csv", rate=0.1, chips=1)
    assert (result.samples, result.test_rows_in_training) == (80, 80)


def test_faults_of_a_balanced_model_are_measured_in_balanced_accuracy(weighed):
    trained = lutnet.train("all.csv", balance=True, seed=2)
    result = lutnet.faults("out", rate=0.1, chips=1)
    assert (trained.baseline, result.measure) == (0.5, "balanced_accuracy")
    assert result.clean == trained.balanced_accuracy != trained.accuracy


def test_a_hash_is_of_the_values_and_not_of_their_form():
    values = np.array([[0.1, 0], [-0.0, 1], [np.nan, np.nan], [0, 0], [1, 0.0]])
    samples = Samples(names=("a", "b"), values=values, categories={1: ("x", "y")})
    other = np.array([[0.1, 1], [0, 0], [-np.nan, np.nan], [0, 1], [1, 1]], np.float32)
    hashes = row_hashes(samples)
    assert len(set(hashes)) == 5
    assert (row_hashes(replace(samples, values=other, categories={1: ("y", "x")})) == hashes).all()


@pytest.mark.parametrize(
    ("rare", "options", "expected"),
    [(20, {}, True), (240, {}, False), (20, {"balance": False}, False)],
)
def test_very_uneven_classes_are_balanced_unless_that_is_declined(rare, options, expected):
    x, y = np.random.default_rng(0).random((1000, 2)), np.arange(1000) < rare
    assert resolve((x, y), options)[0].balance is expected


@pytest.mark.parametrize(
    ("shape", "options", "expected"),
    [
        ((4, 4), {}, 2),
        ((4, 4), {"effort": 1}, 1),
        ((4, 4), {"luts": 90, "cycles": 16}, 1),
        ((4,), {}, 1),
    ],
)
def test_many_pictures_get_more_effort_unless_one_is_given(shape, options, expected):
    x = np.random.default_rng(0).integers(256, size=(40_000, *shape), dtype=np.uint8)
    options = {"images": len(shape) > 1, "augment": {"gain": 1} if shape[1:] else None, **options}
    assert resolve((x, np.arange(len(x)) % 2), options)[0].effort == expected


@pytest.mark.parametrize(
    ("function", "options", "named"),
    [
        (lutnet.run, {"clock": 500}, "--clock"),
        (lutnet.run, {"baud": 115200}, "--baud"),
        (lutnet.run, {"bus_width": 8, "shell": "uart", "clock": 12}, "--bus-width"),
        (lutnet.run, {"augment": {"rotate": 3}}, "augment.rotate"),
        (lutnet.run, {"training": {"steps": 3}, "training.steps": 4}, "training.steps"),
        (lutnet.run, {"augment.noise": 0.1, "augment": False}, "augment is given twice"),
        (lutnet.train, {"formal": True}, "formal"),
        (lutnet.explore, {"luts": "10,20", "points": 3}, "--points"),
    ],
)
def test_an_option_without_effect_is_refused_before_training(trainer, function, options, named):
    with pytest.raises(lutnet.LutnetError, match=named):
        function("fruit.csv", **options)
    assert trainer.calls == 0


@pytest.mark.parametrize(
    ("options", "named"), [({"clock": 900}, "900"), ({"baud": 2_500_000}, "2,500,000 baud")]
)
def test_what_a_board_cannot_do_is_refused_before_training(trainer, options, named):
    with pytest.raises(lutnet.LutnetError, match=named):
        lutnet.train("fruit.csv", board="ulx3s", **options)
    assert trainer.calls == 0


def test_a_stored_recipe_with_every_default_runs_and_generates(trainer):
    lutnet.train("fruit.csv")
    stored = json.loads(Path("out/training.json").read_text())["recipe"]
    Path("stored.yaml").write_text(json.dumps(stored))
    lutnet.train("stored.yaml")
    assert lutnet.generate("out").module == "lutnet"
    with pytest.raises(lutnet.LutnetError, match="--baud"):
        lutnet.generate("out", baud=9600)
