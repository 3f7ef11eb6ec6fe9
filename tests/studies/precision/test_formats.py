import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lutnet
from lutnet import LutnetError
from lutnet.cli.main import main
from tests.graphs import dense_graph

PNG = b"\x89PNG"


@pytest.fixture
def berries(tmp_path, monkeypatch):
    """Two classes that a line nearly separates, in features far from [-1, 1]."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    size, mass = rng.uniform(100, 140, 200), rng.uniform(-3, 9, 200)
    ripe = (size - 120) / 20 + (mass - 3) / 6 + 0.1 * rng.normal(size=200) > 0.2
    table = pd.DataFrame({"size": size, "mass": mass, "kind": np.where(ripe, "ripe", "green")})
    table.to_csv("berries.csv", index=False)
    return table


def command(capsys, line):
    with pytest.raises(SystemExit) as ending:
        main(line.split())
    assert not ending.value.code
    return capsys.readouterr().out


def test_a_sweep_gives_every_combination_and_a_model_of_the_raw_features(berries, tmp_path, capsys):
    result = json.loads(command(capsys, "precision sweep berries.csv --learner svm --json"))
    scores = {(r["read"], r["train"], r["test"]): r["accuracy"] for r in result["results"]}
    assert len(scores) == 1331 and scores[52, 52, 52] == result["accuracy"] > 0.92
    least = [result["least"][stage] for stage in ("read", "train", "test")]
    wider = [score for bits, score in scores.items() if np.all(np.array(bits) >= least)]
    assert min(wider) >= result["accuracy"] - 0.01001 > min(scores.values())
    with open("out/sweep.csv") as file:
        assert [float(row["accuracy"]) for row in csv.DictReader(file)] == list(scores.values())
    assert (tmp_path / "out/sweep.png").read_bytes().startswith(PNG)

    text = command(capsys, "precision sweep out/linear.onnx --data berries.csv")
    formats = json.loads((tmp_path / "out/formats.json").read_text())
    by_name = {row["format"]: row for row in formats["results"]}
    assert formats["samples"] == 200 and formats["accuracy"] > 0.92
    assert by_name["float32"]["agreement"] == 1 and by_name["posit(4,0)"]["accuracy"] < 0.8
    assert f"at most: {formats['least']['format']}." in text
    assert (tmp_path / "out/formats.png").read_bytes().startswith(PNG)


def test_another_sweep_keeps_the_earlier_model_and_the_users_files(berries, tmp_path, capsys):
    assert "Least, together" in command(capsys, "precision sweep berries.csv --mantissas 3")
    first = (tmp_path / "out/linear.onnx").read_bytes()
    lutnet.precision_sweep("berries.csv", learner="perceptron", mantissas=[3])
    assert (tmp_path / "out/previous/1/linear.onnx").read_bytes() == first
    (tmp_path / "sweep.csv").write_text("mine")
    with pytest.raises(LutnetError, match="in the way"):
        lutnet.precision_sweep("berries.csv", ".")
    assert (tmp_path / "sweep.csv").read_text() == "mine"


def test_categories_gaps_constants_and_three_classes():
    colour = np.array(["red", "green", "blue"])[np.arange(90) % 3]
    noise = np.where(np.arange(90) % 7, np.random.default_rng(0).normal(size=90), np.nan)
    table = pd.DataFrame({"colour": colour, "noise": noise, "flat": 5.0, "kind": colour + "ish"})
    result = lutnet.precision_sweep(table, None, mantissas=[8], samples=60)
    assert result.features == ["colour=blue", "colour=green", "colour=red", "noise", "flat"]
    assert (result.samples, result.accuracy, len(result.results)) == (60, 1, 8)


def test_accuracy_by_format_is_that_of_the_rounded_arithmetic():
    # In fixed(8,1), each product of 0.25 is a tie that rounds to 0, but their sum is 1.
    graph = dense_graph([([[0, 0, 0, 0], [0.5] * 4], [0.5, 0])])
    data = np.array([[0.5] * 4, [0.5] * 4, [0.5] * 4, [0] * 4]), [1, 1, 1, 0]
    for accumulate, accuracy, error in ("exact", 1, 0), ("running", 0.25, 1):
        [row] = lutnet.precision_sweep(
            graph, None, data=data, format="fixed(8,1)", accumulate=accumulate
        ).results
        assert (row.accuracy, row.agreement, row.max_error) == (accuracy, accuracy, error)


def test_a_convolutional_network_gives_what_torch_gives_with_its_own_rounding():
    import torch
    from torch import nn

    torch.manual_seed(0)
    model = nn.Sequential(
        *(nn.Conv2d(2, 4, 3, padding=1), nn.ELU(), nn.MaxPool2d(2), nn.Conv2d(4, 4, 3, groups=4)),
        *(nn.ReLU(), nn.AvgPool2d(2), nn.Flatten(), nn.Linear(4, 3, bias=False)),
    ).double()
    x, y = 3 * torch.randn(1200, 2, 8, 8).double(), torch.arange(1200) % 3
    [row] = lutnet.precision_sweep(
        model, None, data=(x.numpy(), y.numpy()), format="e5m2", input_shape=(2, 8, 8)
    ).results

    def narrow(values):
        return values.to(torch.float8_e5m2).double()

    with torch.no_grad():
        exact, x = model(x), narrow(x)
        model.load_state_dict({key: narrow(value) for key, value in model.state_dict().items()})
        for layer in model:
            x = narrow(layer(x))
    assert row.accuracy == (x.argmax(1) == y).double().mean()
    assert row.agreement == (x.argmax(1) == exact.argmax(1)).double().mean() < 1
    assert row.rms_error == pytest.approx((x - exact).square().mean().sqrt().item())


@pytest.mark.parametrize(
    ("outputs", "labels", "options", "accuracy", "agreement"),
    [
        (3, [2, 2, 2, 2], {}, 0.25, 1),
        (3, None, {}, None, 1),
        (3, [0.5, 1.5, 2.5, 3.5], {}, None, None),
        (3, [0, 1, 2, 0], {"task": "regression"}, None, None),
        (1, [3, 4, 5, 6], {}, None, None),
        (300, list(range(299)), {}, 1, 1),
    ],
)
def test_labels_are_read_as_the_model_needs(outputs, labels, options, accuracy, agreement):
    x = np.eye(outputs)[np.arange(len(labels or "four")) % outputs]
    table = pd.DataFrame(x).add_prefix("x").assign(**{"y": labels} if labels else {})
    graph = dense_graph([(np.eye(outputs), np.zeros(outputs))])
    [row] = lutnet.precision_sweep(graph, None, data=table, format="e4m3", **options).results
    assert (row.accuracy, row.agreement, row.max_error) == (accuracy, agreement, 0)


def test_an_overflow_is_a_wrong_answer():
    graph = dense_graph([([[1, -1], [0, 0]], [0, 0])])
    data = np.array([[2e5, 1e5], [1e5, 2e5]]), [0, 1]
    result = lutnet.precision_sweep(graph, None, data=data, format=["float16"])
    assert (result.accuracy, result.results[0].accuracy) == (1, 0)
    assert result.results[0].max_error is result.least is None


def test_a_regression_has_errors_alone_and_takes_the_fast_activations(tmp_path):
    graph = dense_graph([([[1]], [0]), ([[1]], [0])], "elu")
    x = np.arange(-64, 0)[:, None] / 64
    result = lutnet.precision_sweep(
        graph, tmp_path, data=(x, x[:, 0]), format=["posit(16,0)"], fast=True
    )
    rounded, fast = result.results
    assert result.accuracy is rounded.accuracy is None and rounded.max_error < 1e-4
    assert fast.fast and fast.max_error == pytest.approx(abs(x / 2 - np.expm1(x)).max(), abs=3e-4)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"learner": "svn"}, "learner cannot be 'svn'"),
        ({"mantissas": [30]}, "from 1 to 24"),
        ({"label": "mass"}, "need classes"),
        ({"exponent": 3}, "overflows"),
        ({"samples": 5}, "need 8 samples"),
        ({"format": ["float16"]}, "--format .* is for a model"),
    ],
)
def test_a_bad_sweep_of_a_learner_is_refused(berries, options, cause):
    with pytest.raises(LutnetError, match=cause):
        lutnet.precision_sweep("berries.csv", None, **options)


def test_a_sweep_too_large_for_memory_is_refused():
    data = np.tile(np.eye(40), 125), np.arange(40) // 5
    with pytest.raises(LutnetError, match="32,000 weights"):
        lutnet.precision_sweep(data, None, mantissas=range(1, 25))


@pytest.mark.parametrize(
    ("outputs", "inputs", "options", "cause"),
    [
        (2, 2, {"data": None}, "--data"),
        (2, 4, {}, "takes 4"),
        (2, 2, {"label": "sort", "ignore": ["kind"]}, "sort"),
        (3, 2, {}, "tells 3 classes apart"),
        (2, 2, {"format": ["posit8"]}, "not a number format"),
        (2, 2, {"fast": True}, "has none"),
        (2, 2, {"learner": "svm"}, "--learner .* is for a learner"),
    ],
)
def test_a_bad_sweep_of_a_model_is_refused(berries, outputs, inputs, options, cause):
    from lutnet.convert.to_onnx import linear_file

    Path("model.onnx").write_bytes(linear_file(np.ones((outputs, inputs)), np.zeros(outputs)))
    with pytest.raises(LutnetError, match=cause):
        lutnet.precision_sweep("model.onnx", None, **{"data": "berries.csv"} | options)


def test_activation_counts_and_checks_each_way(tmp_path, capsys):
    line = f"activation fastelu --format posit(8,0) --target ice40 -o {tmp_path} --json"
    fast, table, shift = json.loads(command(capsys, line))["ways"]
    assert (fast["way"], table["way"], shift["way"]) == ("fast", "table", "shift")
    assert [fast["max_error"], table["max_error"]] == pytest.approx([0.13, 0.0077], abs=1e-4)
    assert 0 < shift["luts"] < fast["luts"] < table["luts"]
    assert "module elu_table(" in (tmp_path / "elu_table.v").read_text()


def test_hardware_that_differs_from_its_software_fails(monkeypatch):
    from lutnet.numerics import activations

    monkeypatch.setitem(activations.SHORTCUTS, ("sigmoid", "shift"), activations.fast_sigmoid)
    with pytest.raises(lutnet.CheckError, match="wrong for 128 codes"):
        lutnet.activation("sigmoid", "posit(8,0)", target="ice40", way="shift")


def test_activation_refuses_a_format_with_too_many_codes():
    with pytest.raises(LutnetError, match="16 bits at most"):
        lutnet.activation("elu", "float32")
