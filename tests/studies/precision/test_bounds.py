import json

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import lutnet
from lutnet import LutnetError
from lutnet.cli.main import main
from lutnet.convert.builder import Builder
from lutnet.convert.to_onnx import linear_file
from lutnet.flow.predict import open_model
from lutnet.numerics.evaluate import evaluate
from tests.graphs import dense_graph

RNG = np.random.default_rng(0)
CONTROLLER = dense_graph(
    [(RNG.normal(0, 0.4, (6, 2)), RNG.normal(size=6)), (RNG.normal(size=(1, 6)), [0.1])], "tanh"
)


def seeded(*layers):
    torch.manual_seed(3)
    module = nn.Sequential(*layers)
    for parameter in module.parameters():
        nn.init.normal_(parameter)
    return module.double().eval()


def command(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(["precision", *map(str, arguments)])
    assert stop.value.code == 0


@pytest.fixture
def linear(tmp_path):
    """A linear model of features on very different scales, and a table of samples for it."""
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"mass": rng.uniform(900, 1100, 80), "gap": rng.uniform(0, 1e-3, 80)})
    table["fixed"] = 7.0
    weight, bias = np.array([0.01, -2000, 1]), -16
    table["kind"] = np.where(table.to_numpy() @ weight + bias > 0, "heavy", "light")
    table.to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "model.onnx").write_bytes(linear_file(weight, bias, labels=["light", "heavy"]))
    return tmp_path / "model.onnx", tmp_path / "data.csv", table


def test_the_bound_holds_of_the_simulated_verilog_on_every_input_word(tmp_path):
    result = lutnet.precision_fix(CONTROLLER, tmp_path, box="-6:6", word=6, parts=256)
    middles = -6 + 12 / 64 * (np.indices((64, 64)).reshape(2, -1).T + 0.5)
    lutnet.generate(tmp_path, tmp_path)
    assert lutnet.verify(tmp_path, data=middles).test_samples == 64 * 64
    y = lutnet.predict(tmp_path, middles)
    corners = (middles + 12 / 64 * (np.array(corner) - 0.5) for corner in np.ndindex(2, 2))
    worst = max(np.abs(evaluate(CONTROLLER, x)[:, 0] - y).max() for x in corners)
    assert result.worst_seen <= worst <= result.fixed.error < 4 * worst
    same = lutnet.precision_bound(CONTROLLER, box=(-6, 6), word=6, parts=256)
    assert same.fixed == result.fixed and same.floating.classes is None


def test_splitting_tightens_the_bound():
    whole, split = (lutnet.precision_bound(CONTROLLER, box=(-6, 6), parts=n) for n in (1, 256))
    assert split.fixed.error < whole.fixed.error
    assert split.floating.absolute < whole.floating.absolute


def test_a_torch_classifier_becomes_verilog(tmp_path):
    hidden = nn.Flatten(), nn.Linear(4, 5), nn.BatchNorm1d(5), nn.ReLU6()
    module = seeded(*hidden, nn.Linear(5, 3), nn.Softmax(1))
    x = np.random.default_rng(0).integers(256, size=(300, 2, 2))
    module[4].bias.data -= module[:5](torch.tensor(x / 255)).mean(0)
    wanted = module(torch.tensor(x / 255)).argmax(1).numpy()
    options = {"scale": 1 / 255, "input_shape": (2, 2), "error": 0.01, "parts": 16}
    result = lutnet.precision_fix(module, tmp_path, x, **options)
    kept = np.mean(lutnet.predict(tmp_path, x).astype(int) == wanted)
    assert len(set(wanted)) > 1 and kept == result.agreement >= result.certified > 0.8
    assert [word.name for word in result.fixed.words] == ["input", "1", "1", "3", "4", "4"]
    lutnet.generate(tmp_path, tmp_path, scores=True, pipeline=2, target="ice40")
    assert lutnet.verify(tmp_path, data=x).mismatches == 0


def test_a_linear_model_takes_names_and_scales_from_the_data(linear, tmp_path, capsys):
    model, data, table = linear
    command("fix", model, "--data", data, "--error", "1e-3", "-o", tmp_path)
    printed = capsys.readouterr().out
    assert "one of 2 classes" in printed and "100.00%. In floating point: 100.00%." in printed
    assert lutnet.predict(tmp_path, table[["gap", "fixed", "mass"]]).tolist() == table.kind.tolist()
    assert max(word.bits for word in open_model(tmp_path).inputs) < 16
    far = pd.DataFrame({"mass": [1e9, -1e9], "gap": 5e-4, "fixed": 7})
    assert lutnet.predict(tmp_path, far).tolist() == ["heavy", "light"]


def test_a_table_needs_no_labels_and_may_hold_one_class_or_one_row(linear, tmp_path):
    model, _, table = linear
    heavy = table[table.kind == "heavy"]
    assert lutnet.precision_bound(model, heavy, per_class=True).regions == 1
    assert lutnet.precision_bound(model, heavy[:1]).regions == 1
    lutnet.precision_fix(model, tmp_path, table.drop(columns="kind"), error=1e-3)
    assert lutnet.predict(tmp_path, table[["gap", "fixed", "mass"]]).tolist() == table.kind.tolist()
    line = dense_graph([([[1.0]], [0])])
    assert lutnet.precision_bound(line, table[["mass"]]).regions == len(table)


def test_a_fault_in_the_data_is_named(linear):
    model, _, table = linear
    with pytest.raises(LutnetError, match=r"'gap'.*inf|inf.*'gap'"):
        lutnet.precision_bound(model, table.assign(gap=np.inf))
    ramp = table.assign(mass=np.arange(len(table)))
    with pytest.raises(LutnetError, match=r"'mass' follows the order .*--keep"):
        lutnet.precision_bound(model, ramp)
    assert lutnet.precision_bound(model, ramp, keep=["mass"]).floating.values[0].high == 79


def test_a_final_sigmoid_picks_a_class_unless_the_labels_are_numbers(tmp_path):
    build = Builder((1,), 2)
    graph, x = build.finish(build.activation(build.input, "sigmoid")), np.linspace(-1, 1, 30)
    assert lutnet.precision_fix(graph, tmp_path, x[:, None], parts=4).classes == 2
    assert np.array_equal(lutnet.predict(tmp_path, x[:, None]) == 1, x > 0)
    y = 1 / (1 + np.exp(-x))
    result = lutnet.precision_fix(graph, tmp_path, (x[:, None], y), parts=4)
    assert np.abs(lutnet.predict(tmp_path, x[:, None]) - y).max() <= result.fixed.error < 1e-3


def test_channels_last_images_reach_the_right_weights(tmp_path):
    build, rng = Builder((5, 2, 3), 2), np.random.default_rng(0)
    graph = build.finish(build.dense(build.reshape(build.input, (30,)), rng.normal(size=(1, 30))))
    x = rng.random((20, 5, 2, 3))
    for data in (x, None):
        lutnet.precision_fix(graph, tmp_path, data, box=(0, [1, 2, 3]), error=0.01)
        assert np.abs(lutnet.predict(tmp_path, x) - evaluate(graph, x)[:, 0]).max() <= 0.01


def test_the_box_comes_from_the_training_part(tmp_path):
    parts = {"x_train": [[0], [1], [0.5]], "y_train": [0, 1, 0], "x_test": [[0.25], [9]]}
    np.savez(tmp_path / "data.npz", **parts, y_test=[0, 1])
    graph = dense_graph([([[1.0]], [-0.75])])
    result = lutnet.precision_fix(graph, tmp_path, tmp_path / "data.npz")
    assert (result.outside, result.accuracy, result.certified) == (1, 1, 0.5)


def test_points_boxes_and_classes(linear):
    model, data, _ = linear
    points = lutnet.precision_bound(model, data)
    assert (points.over, points.regions, points.fixed) == ("points", 80, None)
    classes = points.floating.classes
    assert classes.certified == 1 and classes.by_margin == max(classes.margins) > min(
        classes.margins
    )
    exact = lutnet.precision_bound(model, data, accumulate="exact", samples=30)
    assert exact.regions == 30 and exact.floating.absolute < points.floating.absolute
    boxes = lutnet.precision_bound(model, data, radius=1e-4, parts=1)
    assert boxes.over == "boxes" and 0.5 < boxes.floating.classes.certified < 1
    whole = lutnet.precision_bound(model, data, per_class=True, word=10)
    assert whole.regions == 2 and whole.floating.classes.margins == [None, None] and whole.fixed


def test_the_command_prints_bounds_and_says_when_they_are_vacuous(linear, capsys):
    model, data, _ = linear
    command("bound", model, "--json")
    printed = capsys.readouterr()
    assert "from -1 to 1" in printed.err
    assert json.loads(printed.out)["fixed"]["words"][1]["top_bit"] == 11
    command("bound", model, "--data", data, "--precision", "4")
    assert "vacuous" in capsys.readouterr().out
    command("bound", model, "--box", "0:1e4,-1:1,0:9", "--exponent", "4")
    assert "may overflow" in capsys.readouterr().out


def test_another_model_is_set_aside_and_a_users_file_is_kept(tmp_path):
    for word in (5, 6):
        lutnet.precision_fix(CONTROLLER, tmp_path, box=(-1, 1), word=word, parts=1)
    assert open_model(tmp_path / "previous" / "1").inputs[0].bits == 5
    (tmp_path / "own").mkdir()
    (tmp_path / "own" / "model.json").write_text("mine")
    with pytest.raises(LutnetError, match="in the way"):
        lutnet.precision_fix(CONTROLLER, tmp_path / "own", box=(-1, 1))
    assert (tmp_path / "own" / "model.json").read_text() == "mine"


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (CONTROLLER, {"box": None}, "--box"),
        (CONTROLLER, {"box": "1:0"}, "low at most"),
        (CONTROLLER, {"box": "0:nan"}, "low at most"),
        (CONTROLLER, {"box": "0:1,0:1,0:1"}, "each of the 2 inputs"),
        (CONTROLLER, {"box": "1"}, "LOW:HIGH"),
        (CONTROLLER, {"word": 8, "error": 0.1}, "not both"),
        (CONTROLLER, {"word": 99}, "word cannot be 99"),
        (CONTROLLER, {"word": 26}, "address bits"),
        (CONTROLLER, {"data": np.ones((3, 5))}, r"a sample has 5\."),
        (CONTROLLER, {"data": np.full((3, 2), np.nan)}, "gaps"),
        (dense_graph([(np.ones((1, 2)) / 3, [0])]), {"word": 48}, "sum would need"),
        (dense_graph([(np.ones((2, 200_000)), [0, 0])]), {}, "400000 multipliers"),
        (nn.Conv1d(1, 1, 2), {"input_shape": (1, 2)}, "is a Conv"),
    ],
)
def test_what_cannot_be_built_is_refused(model, options, message, tmp_path):
    with pytest.raises(LutnetError, match=message):
        lutnet.precision_fix(model, tmp_path, **{"box": (-1, 1), "parts": 1} | options)
    assert not (tmp_path / "model.json").exists()
