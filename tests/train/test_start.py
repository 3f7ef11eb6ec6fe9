"""Going on from a model."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import lutnet
from lutnet import LutnetError
from lutnet.data.quantisers import Range
from lutnet.data.targets import Classes
from lutnet.flow.resolve import resolve
from lutnet.netlist import file
from lutnet.netlist.design import MappedDesign
from lutnet.netlist.evaluate import evaluate, evaluate_values
from lutnet.train import ClassHead, LutLayer, Thermometer, XnorLayer, export
from lutnet.train.layer_plan import PLAIN_BNN
from lutnet.train.lutnet import LutnetHead
from lutnet.train.signals.kept_front_end import KeptFrontEnd
from lutnet.train.signals.learn import learn_signal
from lutnet.train.spatial import XnorScores
from lutnet.train.trainer import learn as trainer
from lutnet.train.trainer.schedule_trial import ScheduleTrial
from lutnet.train.trainer.start_trial import StartTrial
from tests.networks import random_words

QUICK = {"effort": 0.01, "target": "ice40"}


def rows(seed, turn=1):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(500, 2)) * (1 + seed), columns=["a", "b"])
    frame = frame.assign(colour=rng.choice(["red", "green", "blue"], 500))
    level = turn * frame.a + (frame.colour == "red")
    return frame.assign(level=level, sign=level > 0, band=np.digitize(level, [-0.5, 0.8]) + 3)


def trained(data, **options):
    recipe, dataset = resolve(data, QUICK | options)
    return trainer.learn(dataset.train, recipe.settings).network


def footprint(network, **limits):
    return MappedDesign(network, lutnet.Recipe(target="ice40", **limits)).footprint


def by_hand(layer):
    torch.manual_seed(0)
    model = nn.Sequential(
        Thermometer([[2, 5, 9]] * 2), layer(6, 8), LutLayer(8, 9, 4), ClassHead(9, 3)
    )
    for each in model[1:3]:
        if isinstance(each, LutLayer):
            each.tables.data.uniform_()
    return export(model, [Range(name=name, bits=4, low=-2, step=0.25) for name in "ab"])


class Begun(Exception):
    pass


def as_training_begins(monkeypatch, data, start, **options):
    """The Network of the first trial, before any step."""

    def stop(trial, work, seed):
        raise Begun(trial.job.network(trial.model))

    with monkeypatch.context() as patch, pytest.raises(Begun) as begun:
        patch.setattr(StartTrial, "finish", stop)
        patch.setattr(ScheduleTrial, "finish", stop)
        trained(data, start=start, **options)
    return begun.value.args[0]


def assert_same_ports(network, start):
    assert network.inputs == start.inputs
    assert [bus.width for bus in network.ports().values()] == [
        bus.width for bus in start.ports().values()
    ]
    for new, old in zip(network.outputs, start.outputs, strict=True):
        assert new.target.model_dump(exclude={"word"}) == old.target.model_dump(exclude={"word"})


@pytest.mark.parametrize("label", ["sign", "band", "level", ["level", "band"]])
def test_training_begins_with_the_model_s_own_answers_and_can_shrink_it(monkeypatch, label):
    columns = ["a", "b", "colour", *np.ravel(label)]
    start = trained(
        rows(0)[columns],
        label=label,
        luts=90,
        categories={"colour": ["red", "green", "blue"]} if label == "band" else None,
    )
    new = rows(1)[columns[::-1]]
    begun = as_training_begins(monkeypatch, new, start)
    assert (lutnet.predict(begun, rows(2)) == lutnet.predict(start, rows(2))).all()
    small = trained(new, start=start, luts=50)
    assert_same_ports(small, start)
    assert footprint(small) <= 50


def test_a_network_that_was_built_by_hand(monkeypatch):
    start = by_hand(lambda *size: LutLayer(*size, 4))
    begun = as_training_begins(monkeypatch, rows(0)[["a", "b"]], start)
    words = random_words(start, 300)
    assert len(set(evaluate(start, words))) > 1
    assert (evaluate(begun, words) == evaluate(start, words)).all()


def test_binary_neurons_that_were_built_by_hand_learn_other_labels(monkeypatch, caplog):
    start, data = by_hand(XnorLayer), rows(0)[["a", "b"]]
    y = np.digitize(data.a, [-0.5, 0.5])
    begun, words = as_training_begins(monkeypatch, data, start), random_words(start, 300)
    assert (evaluate(begun, words) == evaluate(start, words)).all()
    network = trained((data.to_numpy(), y), start=start, luts=50, effort=0.1)
    assert "afresh" not in caplog.text
    assert_same_ports(network, start)
    assert np.mean(lutnet.predict(network, data).astype(int) == y) > 0.9


LUTNET = {"layers": [{"kind": "lutnet", "nodes": 6, "prune": 0.95}, {"kind": "bnn"}]}


@pytest.mark.parametrize(
    ("label", "options"),
    [
        ("band", {"model": {"kind": "bnn", "hidden": [12, 8]}}),
        ("band", {"model": LUTNET}),
        ("level", {"model": {"kind": "bnn"}}),
        ("sign", {"model": {"kind": "bnn"}, "threshold_port": True, "false_positive_rate": 0.1}),
    ],
)
def test_binary_neurons_begin_with_their_own_answers_and_can_shrink(monkeypatch, label, options):
    data, new = (rows(seed)[["a", "b", "colour", label]] for seed in (0, 1))
    start = trained(data, luts=200, **options)
    begun, words = as_training_begins(monkeypatch, data, start), random_words(start, 300)
    expected = evaluate(start, words)
    assert len(set(expected)) > 1 and (evaluate(begun, words) == expected).all()
    luts = footprint(start) * 3 // 4
    small = trained(new, start=start, luts=luts)
    assert footprint(small) <= luts
    assert [word.value_range for word in small.inputs] == [w.value_range for w in start.inputs]
    assert small.output_width == start.output_width


def test_a_threshold_cannot_replace_two_score_ports():
    options = {"label": "sign", "ignore": ["level", "band"]}
    start = trained(rows(0), model={"kind": "bnn"}, luts=200, scores=True, **options)
    with pytest.raises(LutnetError, match="replace this model's two scores"):
        trained(rows(1), start=start, scores=True, false_positive_rate=0.1, **options)
    assert len(trained(rows(1), start=start, threshold_port=True, **options).scores) == 1


def test_a_rival_whose_scores_outgrow_the_ports_is_dropped(caplog):
    options = {"label": "band", "ignore": ["level", "sign"], "scores": True}
    start = trained(rows(0), model={"kind": "bnn", "hidden": [4]}, **options)
    with caplog.at_level("INFO"):
        network = trained(rows(1), start=start, luts=3000, **options)
    assert "The new network is dropped" in caplog.text
    new, old = (
        [bus.width for bus in each.ports(scores=True).values()] for each in (network, start)
    )
    assert new == old


@pytest.mark.parametrize("bits", [None, 1, 2])
def test_biases_that_drift_stay_within_the_word_of_the_scores(bits):
    head = XnorScores((4, 1, 1), 2, bits=bits) if bits else LutnetHead(4, 2, PLAIN_BNN)
    head.bias.data.copy_(torch.tensor([-90.0, 90.0]))
    words = [Range(name=name, bits=bits or 1, low=0, step=1) for name in "abcd"]
    network = export(nn.Sequential(head), words, Classes(labels=("a", "b"), score_word=(-16, 15)))
    assert network.ranges[network.scores[1]].high == 15


def bars(seed):
    """Pictures of a bar that lies across or down."""
    rng = np.random.default_rng(seed)
    x, y = rng.integers(60, size=(200, 8, 8)), rng.integers(2, size=200)
    x[np.arange(200), rng.integers(8, size=200)] += 190
    return np.where(y[:, None, None], x.swapaxes(1, 2), x).astype(np.uint8), y


@pytest.mark.parametrize("bits", [1, 2])
def test_a_convolutional_network_begins_with_its_own_scores_and_can_shrink(monkeypatch, bits):
    first = {"nodes": 8, "kernel": 3, "pool": 2, "bits": bits}
    layers = [first, {"nodes": 8, "kernel": 3, "padding": 1, "fill": 0 if bits == 1 else -1}]
    options = {"images": True, "augment": False, "training": {"steps": 40, "batch": 128}}
    start = trained(bars(0), model={"layers": layers}, **options)
    begun, words = (
        as_training_begins(monkeypatch, bars(1), start, **options),
        random_words(start, 99),
    )
    found, expected = (evaluate_values(each, words, each.scores) for each in (begun, start))
    assert len(set(np.diff(expected).ravel())) > 3
    assert (found == expected).all()
    limits = {"cycles": 3000}
    luts = footprint(start, **limits) * 9 // 10
    small = trained(bars(1), start=start, luts=luts, **limits, **options)
    assert small.has_maps and footprint(small, luts=luts, **limits) <= luts
    assert_same_ports(small, start)


def test_layers_that_cannot_go_on_give_their_ports(caplog):
    data = rows(0)[["a", "b", "band"]]
    start = trained(data, luts=40)
    network = trained(data, start=start, luts=100, model={"kind": "bnn"})
    assert "with this `model`" in caplog.text and "trained afresh" in caplog.text
    assert_same_ports(network, start)


def test_a_run_hands_on_its_budget_and_learns_what_has_changed(tmp_path):
    columns, out = ["a", "colour", "sign"], tmp_path / "out"
    first = lutnet.train(rows(0)[columns], out, luts=30, name="tag", scores=True, **QUICK)
    turned = rows(1, turn=-1)[columns]
    second = lutnet.train(turned, out, start=first, effort=0.02)
    assert (second.recipe.luts, second.recipe.name, second.recipe.target) == (30, "tag", "ice40")
    assert np.mean(lutnet.predict(first, turned) == turned.sign) < 0.3 < 0.9 < second.accuracy
    widths = [result.network.ports(scores=True)["score"].width for result in (first, second)]
    assert widths[0] == widths[1]
    with pytest.raises(LutnetError, match="keeps the ports"):
        resolve(turned, {"start": out, "format": "u8"})
    with pytest.raises(LutnetError, match="'maybe' is not among them"):
        resolve(turned.assign(sign=np.where(turned.sign, "True", "maybe")), {"start": out})
    with pytest.raises(LutnetError, match="label would be 'other'"):
        resolve(turned.rename(columns={"sign": "other"}), {"start": out})
    with pytest.raises(LutnetError, match="no column 'a'"):
        resolve(turned.drop(columns="a"), {"start": out})


def test_a_model_of_format_1_with_a_score_for_each_of_two_classes(monkeypatch):
    start, rng = (
        file.load(Path(__file__).parents[1] / "netlist/version1.json"),
        np.random.default_rng(0),
    )
    data = pd.DataFrame({"size": rng.uniform(0, 4, 200), "weight": rng.uniform(0, 200, 200)})
    data = data.assign(colour=rng.choice(["red", "green"], 200))
    begun = as_training_begins(monkeypatch, data, start)
    assert_same_ports(begun, start)
    assert (lutnet.predict(begun, data) == lutnet.predict(start, data)).all()


def test_the_port_of_the_threshold_keeps_its_width():
    data, options = (
        rows(0)[["a", "colour", "sign"]],
        {"threshold_port": True, "false_positive_rate": 0.2},
    )
    start = trained(data, luts=90, **options)
    small = trained(data, start=start, luts=25)
    assert [word.value_range for word in small.inputs] == [
        word.value_range for word in start.inputs
    ]


def test_a_result_hands_on_its_options_when_its_folder_holds_another_run(tmp_path):
    data = rows(0)[["a", "colour", "sign"]]
    first = lutnet.train(data, tmp_path, name="tag", model={"hidden": [6], "votes": 5}, **QUICK)
    assert str(first).count("\n") < 9 and f"Accuracy: {first.accuracy:.2%}" in str(first)
    (tmp_path / "training.json").unlink()
    recipe = resolve(data, {"start": first})[0]
    assert (recipe.name, recipe.target) == ("tag", "ice40")


def test_arrays_go_on_from_a_model_with_several_outputs():
    frame = rows(0)[["a", "b", "level", "band"]]
    start = trained(frame, label=["level", "band"], model={"hidden": [6], "votes": 6})
    arrays = frame[["a", "b"]].to_numpy(), frame[["level", "band"]].to_numpy()
    level, band = resolve(arrays, {"start": start, "test": arrays})[1].train.outputs
    assert (level.targets == frame.level).all()
    assert (np.array(band.target.typed_labels)[band.targets] == frame.band).all()


def thresholds(network):
    """Those that a model of a signal applies to every sample."""
    nodes = (node for number, _, node in network.numbered() if number not in network.summed)
    return {node.at_least for node in nodes if node.kind == "thresholds"}


def test_a_model_of_a_signal_keeps_its_front_end():
    def tones(seed, gain):
        rng = np.random.default_rng(seed)
        pitch = rng.choice([0.3, 1.5], (300, 1))
        x = gain * np.sin(pitch * np.arange(16) + rng.uniform(0, 7, (300, 1)))
        steps = {"hiss": rng.integers(-9, 9, x.size), "u": x.round().ravel()}
        steps["take"] = np.repeat([f"t{each}" for each in range(300)], 16)
        return pd.DataFrame(steps).assign(pitch=np.where(pitch > 1, "high", "low").repeat(16))

    def model(data, **options):
        recipe, dataset = resolve(data, QUICK | options)
        return learn_signal(dataset.train, recipe.settings).network

    start = model(tones(0, 100), signal=True, window=16, hop=8, threshold_port=True, luts=200)
    new = tones(1, 20)[["take", "u", "hiss", "pitch"]]
    dataset = resolve(new, {"start": start})[1]
    assert len(dataset.train) + len(dataset.test) == 300  # No window spans two recordings.
    assert resolve(new.iloc[:, ::-1], {"start": start})[1].train.target.name == "pitch"
    # Without labels the model teaches, and it must get its channels in its own order.
    taught = resolve(tones(4, 100)[["take", "u", "hiss"]], {"start": start})[1].train
    said = lutnet.predict(start, taught.values.reshape(-1, 2, 16))
    assert len(set(said)) == 2 and (np.array(start.target.labels)[taught.targets] == said).all()
    network = model(new, start=start, luts=150)
    assert network.framing == start.framing and footprint(network) <= 150
    assert [word.value_range for word in network.inputs] == [
        word.value_range for word in start.inputs
    ]
    fresh = tones(2, 20)
    x = fresh[["hiss", "u"]].to_numpy().reshape(300, 16, 2).swapaxes(1, 2)
    assert np.mean(lutnet.predict(network, x) == fresh.pitch[::16]) > 0.9

    # Cut in two and joined again, the model is what it was.
    front, words = KeptFrontEnd(start), random_words(start, 400)
    joined = front.before(front.behind(), start.framing)
    found, expected = (evaluate_values(each, words, each.scores) for each in (joined, start))
    assert (found == expected).all() and np.ptp(expected) > 0
    again = model(tones(3, 100), start=start)
    assert thresholds(again) and thresholds(again) <= thresholds(start)
    with pytest.raises(LutnetError, match="window, hop and sample rate"):
        resolve(new, {"start": start, "hop": 4})
