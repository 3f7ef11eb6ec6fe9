"""Working points, weights, several outputs and anomalies, judged by scikit-learn's measures."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, r2_score, recall_score, roc_auc_score

import lutnet
from lutnet.errors import LutnetError
from lutnet.flow.resolve import resolve

QUICK = {"target": "ice40", "effort": 0.02, "training": {"threads": 1}}


def events(seed, count=4000):
    """Signal lies higher in `mass`. The background's tail in `angle` is heavy, once weighted."""
    rng = np.random.default_rng(seed)
    signal = rng.random(count) < 0.5
    mass, angle = rng.normal(size=(2, count)) + np.outer([2, 1], signal)
    weight = np.where(~signal & (angle > 0.5), 6.0, 1.0)
    return pd.DataFrame({"mass": mass, "angle": angle, "flat": 3, "w": weight, "signal": signal})


def test_a_working_point_of_weighted_rows_with_its_threshold_on_a_port(tmp_path):
    test = events(1)
    options = {"weight": "w", "false_positive_rate": 0.05, "threshold_port": True, "luts": 60}
    report = lutnet.run(events(0), tmp_path, test=test, **options, **QUICK)
    said, scores = lutnet.predict(report, test), lutnet.predict(report, test, scores=True)[:, 0]
    weighted = {"sample_weight": test.w}
    rate = 1 - recall_score(test.signal, said, pos_label=False, **weighted)
    assert report.false_positive_rate == pytest.approx(rate) and 0.02 < rate < 0.07
    assert report.efficiency == pytest.approx(recall_score(test.signal, said, **weighted))
    assert report.efficiency > 0.5
    assert report.auc == pytest.approx(roc_auc_score(test.signal, scores, **weighted))
    assert (said == (scores >= report.threshold)).all()
    for threshold, _, efficiency in report.roc[0].points[1::3]:
        moved = lutnet.predict(report, test, threshold=threshold)
        assert moved[test.signal].mean() == pytest.approx(efficiency, abs=1e-6)
    with pytest.raises(LutnetError, match="whole number from"):
        lutnet.predict(report, test, threshold=1 << 20)

    assert list(report.importance) == ["mass", "angle"]
    for html in (tmp_path / "report.html").read_text(), report._repr_html_():
        assert f"{report.efficiency:.2%}" in html and f"{report.importance['mass']:.2%}" in html
        assert "Not read: flat" in html and "The layers of the network" in html
    assert "ROC curve" in (tmp_path / "report.html").read_text()


def test_weights_move_the_decision():
    rng = np.random.default_rng(0)
    x = rng.random((2000, 1))
    y = rng.random(2000) < x[:, 0]
    model = lutnet.LutClassifier(luts=20, **QUICK).fit(x, y, np.where(y, 0.8, 0.2))
    # A class that counts four times as much wins from a chance of a fifth.
    assert model.predict(np.linspace(0, 1, 1000)[:, None]).mean() == pytest.approx(0.8, abs=0.07)


def test_a_low_rate_holds_out_more_rows_unless_their_share_is_given():
    def share(**options):
        return resolve(events(0), options)[0].training.validation

    assert share(false_positive_rate=0.001) > share(false_positive_rate=0.4) == share()
    assert share(false_positive_rate=0.001, training={"validation": 0.1}) == 0.1


def plant(seed):
    a, b = np.random.default_rng(seed).uniform(-1, 1, (2, 1500))
    state = np.array(["cold", "fine", "hot"])[np.digitize(b, [-0.4, 0.4])]
    return pd.DataFrame({"a": a, "b": b, "power": 500 + 40 * a, "state": state, "same": a * b > 0})


def test_a_number_and_classes_from_one_network(tmp_path):
    test, labels = plant(1), ["power", "state", "same"]
    report = lutnet.run(plant(0), tmp_path, test=test, label=labels, luts=260, **QUICK)
    power, state, same = lutnet.predict(report, test[["a", "b"]]).T
    assert report.mismatches == 0 and report.footprint <= 260
    assert report.r2 == pytest.approx(r2_score(test.power, power)) and report.r2 > 0.9
    for output, said in zip(report.other_outputs, (state, same), strict=True):
        assert output.accuracy == accuracy_score(test[output.name], said.tolist()) > 0.9
    assert [output.port for output in report.network.outputs] == ["y", "y_1", "y_2"]


def readings(seed, count=1500):
    """The current follows the load."""
    rng = np.random.default_rng(seed)
    load = rng.normal(50, 10, count)
    return pd.DataFrame({"load": load, "amps": load / 10 + rng.normal(0, 0.15, count)})


def test_an_alarm_from_normal_rows_alone(tmp_path, caplog):
    options = {"task": "anomaly", "false_positive_rate": 0.05, "luts": 120}
    result = lutnet.train(readings(0), tmp_path, **options, **QUICK | {"effort": 0.05})
    normal = readings(1)
    assert result.accuracy is None and 0 < lutnet.predict(result, normal).mean() < 0.08
    # Each value of these is usual on its own.
    broken = normal.assign(amps=10 - normal.amps)[abs(normal.load - 50) > 5]
    scores = lutnet.predict(result, pd.concat([normal, broken]), scores=True)[:, 0]
    assert roc_auc_score(np.arange(len(scores)) >= len(normal), scores) > 0.9
    for far in {"load": 1e4}, {"load": -1e4}, {"amps": 1e4}, {"load": 1e4, "amps": 1e3}:
        assert lutnet.predict(result, normal.assign(**far)).all()

    # What is normal drifts, and the detector follows with the same ports.
    drifted = normal.assign(amps=normal.amps + 1)
    # The model's file alone says that it is a detector, and for which rate.
    alone = (tmp_path / "model.json").rename(tmp_path / "alone.json")
    later = lutnet.train(drifted, tmp_path / "later", start=alone, effort=0.03, target="ice40")
    assert (later.recipe.task, later.recipe.false_positive_rate) == ("anomaly", 0.05)
    assert "afresh" not in caplog.text and later.network.inputs == result.network.inputs
    assert lutnet.predict(later, drifted).mean() < 0.1 < 0.6 < lutnet.predict(later, normal).mean()


def test_identifiers_and_times_are_no_features_without_labels_either():
    rows = np.arange(1500)
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(1500, 2)), columns=["a", "b"])
    table = table.assign(id=rows, timestamp=1.7e9 + 5 * rows)
    soft = np.eye(2)[(table.a > 0).to_numpy(int)]
    for options in {"task": "anomaly"}, {"teacher": soft}:
        assert resolve(table, options)[1].train.names == ("a", "b")


def test_binary_neurons_give_an_alarm_that_fires_or_are_refused(tmp_path):
    normal, wide = np.random.default_rng(0).normal(size=(2, 1200, 5)) * [[[1]], [[2]]]
    options = {"task": "anomaly", "false_positive_rate": 0.05, "luts": 150, "effort": 0.1}
    result = lutnet.train(normal, tmp_path, model={"kind": "bnn"}, **options)
    assert lutnet.predict(result, wide).astype(int).mean() > 0.3
    with pytest.raises(LutnetError, match="score is too coarse"):
        options |= {"effort": 0.01, "false_positive_rate": 0.001}
        lutnet.train(normal, tmp_path, model={"kind": "bnn", "hidden": [1]}, **options)


def hum(seed, count, pitch=0.3, gain=60):
    rng = np.random.default_rng(seed)
    phase = pitch * np.arange(64) + rng.uniform(0, 7, (count, 1, 1))
    return (gain * np.sin(phase) + rng.normal(0, 4, phase.shape)).round()


def test_an_alarm_from_a_normal_signal_alone(tmp_path):
    options = {"task": "anomaly", "signal": True, "luts": 250, "format": "s8"}
    result = lutnet.train(hum(0, 600), tmp_path, **options, **QUICK)
    assert lutnet.predict(result, hum(1, 300)).mean() < 0.05
    for fault in {"pitch": 0.9}, {"gain": 10}:
        assert lutnet.predict(result, hum(2, 100, **fault)).mean() > 0.8


def test_a_wild_value_spoils_no_others_and_a_heavy_tail_is_kept():
    from lutnet.train.trainer.wild import without_wild_targets

    x = np.random.default_rng(0).normal(size=(1000, 2))
    for y, kept in (np.r_[99999, x[1:, 0]], x[1:]), (np.exp(3 * x[:, 0]), x):
        samples = resolve((x, y), {"test": (x, y)})[1].train
        assert np.array_equal(without_wild_targets(samples).values, kept)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "state", "false_positive_rate": 0.1}, "needs two classes"),
        ({"label": "power", "threshold_port": True}, "needs two classes"),
        ({"label": "same", "weight": "a"}, "0 or more"),
        ({"task": "anomaly", "teacher": np.sin}, "anomal"),
        ({"label": ["same", "same"]}, "only one role"),
    ],
)
def test_outputs_that_cannot_be_are_refused(options, message, tmp_path):
    with pytest.raises(LutnetError, match=message):
        lutnet.train(plant(0), tmp_path, **options, **QUICK)
