"""`learn`, from samples to a Network, judged on fresh samples by the Network's own definition."""

import random
from dataclasses import replace

import numba
import numpy as np
import pytest
import torch
from sklearn.metrics import balanced_accuracy_score, r2_score

from lutnet.data.load import load
from lutnet.data.split import split
from lutnet.data.targets import Classes, Value
from lutnet.data.words import quantise
from lutnet.errors import LutnetError
from lutnet.netlist.design import MappedDesign
from lutnet.netlist.file import dumps
from lutnet.netlist.unroll import unroll
from lutnet.targets.families import FAMILIES
from lutnet.train import lut
from lutnet.train.settings import Settings
from lutnet.train.trainer import checkpoint
from lutnet.train.trainer import learn as learning
from lutnet.train.trainer.effort import WorkPlan
from lutnet.train.trainer.learn import learn
from lutnet.train.trainer.lut_trial import LutTrial
from lutnet.train.trainer.schedule_trial import ScheduleTrial
from lutnet.train.trainer.shapes import BudgetError, Limits, lut_layers
from tests.networks import assert_conforms
from tests.train.cases import TASKS, quick, table, task

KINDS = {"lut": {}, "bnn": {"luts": 250, "model": {"kind": "bnn"}, "inputs": {"comparators": 6}}}


def predict(network, samples):
    outputs = network.trace(quantise(network.inputs, samples))[network.output]
    if isinstance(network.target, Value):
        return network.target.offset + network.target.step * outputs
    return outputs


def score(network, samples):
    predictions = predict(network, samples)
    if isinstance(samples.target, Value):
        return r2_score(samples.targets, predictions)
    return np.mean(predictions == samples.targets)


def area(network, settings):
    return MappedDesign(network, settings.model_copy(update={"luts": None})).footprint


def model_text(*arguments, **options):
    return dumps(learn(*arguments, **options).network)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", TASKS)
def test_each_task_is_learned_within_the_budget(name, kind):
    samples, settings = task(name), quick(**KINDS[kind])
    trained = learn(samples, settings)
    assert area(trained.network, settings) <= trained.luts == settings.luts
    assert score(trained.network, task(name, seed=1)) > 0.85
    _, held = split(samples, settings.training.validation, settings.seed)
    assert trained.validation == pytest.approx(score(trained.network, held))
    assert [point["step"] for point in trained.history] == [100, 200, 300]


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("name", TASKS)
def test_the_budget_holds_for_each_family(name, family):
    settings = quick(luts=60, target=family)
    network = learn(task(name), settings).network
    assert area(network, settings) <= 60
    assert score(network, task(name, seed=1)) > 0.8


@pytest.mark.parametrize(
    "fields",
    [
        {"scores": True},
        {"goal": "depth"},
        {"target": "ice40", "model": {"k": 6}, "luts": 120},
        {"model": {"k": 3}},
        {"training": {"focus": True}},
        {"augment": {}},
        {"inputs": {"comparators": 0}},
    ],
    ids=str,
)
def test_the_budget_holds_under_other_settings(fields):
    settings = quick(**fields)
    network = learn(task("classes"), settings).network
    assert area(network, settings) <= settings.luts
    assert score(network, task("classes", seed=1)) > 0.8


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"target": "ice40"},
        {"target": "gowin"},
        {"model": {"votes": 5}},
        {"model": {"kind": "bnn"}},
    ],
    ids=str,
)
@pytest.mark.parametrize("name", TASKS)
def test_the_smallest_budget_is_met_and_one_fewer_is_refused(name, fields):
    fields = {**fields, "training": {"steps": 100}}
    with pytest.raises(BudgetError) as refusal:
        learn(task(name), quick(luts=0, **fields))
    smallest = refusal.value.smallest
    with pytest.raises(BudgetError, match=f"smallest budget here is {smallest}"):
        learn(task(name), quick(luts=smallest - 1, **fields))
    settings = quick(luts=smallest, **fields)
    assert area(learn(task(name), settings).network, settings) <= smallest


@pytest.mark.parametrize("kind", KINDS)
def test_a_trained_network_conforms(kind, tmp_path):
    samples = task("classes")
    network = learn(samples, quick(**KINDS[kind])).network
    assert_conforms(network, tmp_path, words=quantise(network.inputs, samples))


@pytest.mark.parametrize("kind", KINDS)
def test_the_seed_alone_decides_the_model(kind):
    samples, fields = task("binary"), {**KINDS[kind], "augment": {}, "training": {"steps": 100}}
    first = model_text(samples, quick(**fields))
    torch.manual_seed(99)
    assert model_text(samples, quick(**fields)) == first
    assert model_text(samples, quick(**fields, seed=1)) != first


@pytest.mark.skipif(numba.config.NUMBA_NUM_THREADS < 2, reason="needs two threads")
@pytest.mark.parametrize("data", ["table", "images"])
def test_the_model_does_not_depend_on_the_number_of_threads(data):
    samples = task("classes") if data == "table" else load("digits").train
    first, second = (
        model_text(samples, quick(luts=150, augment={}, training={"steps": 100, "threads": count}))
        for count in (1, 2)
    )
    assert first == second


def test_the_callers_random_numbers_threads_and_samples_are_untouched():
    def state():
        generators = torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()
        threads = torch.get_num_threads(), numba.get_num_threads()
        data = samples.values.tolist(), samples.targets.tolist()
        return generators, np.random.get_state()[2], random.getstate(), threads, data

    samples = task("binary")
    torch.set_num_threads(2)
    before = state()
    learn(samples, quick(augment={}, balance=True, training={"steps": 100}))
    assert state() == before


def count_steps(monkeypatch, stop_after=None):
    """Save at every chance, and count steps in the list that is returned."""
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 0)
    taken = []
    for trial in (LutTrial, ScheduleTrial):

        def step(self, rows, seed, real=trial.step):
            if len(taken) == stop_after:
                raise KeyboardInterrupt
            taken.append(seed)
            real(self, rows, seed)

        monkeypatch.setattr(trial, "step", step)
    return taken


def assert_resumes(settings, stop_after, steps, folder):
    samples = task("classes")
    unbroken = learn(samples, settings)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        count_steps(patch, stop_after)
        learn(samples, settings, checkpoints=folder)
    with pytest.MonkeyPatch.context() as patch:
        taken = count_steps(patch)
        resumed = learn(samples, settings, checkpoints=folder)
    assert len(taken) == steps - stop_after // 100 * 100
    assert dumps(resumed.network) == dumps(unbroken.network)
    assert resumed.history == unbroken.history


@pytest.mark.parametrize("stop_after", [150, 450], ids=["wiring free", "wiring fixed"])
@pytest.mark.parametrize("fields", [{}, {"focus": True}, {"device": "cpu:0"}], ids=str)
def test_an_interrupted_run_resumes_to_the_identical_model(fields, stop_after, tmp_path):
    assert_resumes(quick(training={"steps": 500, **fields}), stop_after, 500, tmp_path)


def test_an_interrupted_bnn_resumes_to_the_identical_model(tmp_path):
    assert_resumes(quick(**KINDS["bnn"]), 150, 300, tmp_path)


def test_a_run_interrupted_in_its_second_trial_resumes(tmp_path, monkeypatch):
    shapes = tuple(
        lut_layers(Limits(luts=40), 4, quick(), vote_share) for vote_share in (1, 0.6, 1.3)
    )
    monkeypatch.setattr(learning, "plan_for", lambda *_: WorkPlan(shapes, 200))
    assert_resumes(quick(), 350, 600, tmp_path)


def test_a_run_interrupted_while_refining_the_best_trial_resumes(tmp_path, monkeypatch):
    samples, settings = task("binary", 3000), quick(luts=12)
    plan = WorkPlan((lut_layers(Limits(luts=12), 2, settings),), 100, polish_rounds=3)
    monkeypatch.setattr(learning, "plan_for", lambda *_: plan)
    monkeypatch.setattr("lutnet.train.trainer.loop.POLISH_ROUND", 2e7)
    unbroken, rounds = model_text(samples, settings), []

    def finish(self, work, seed, real=LutTrial.finish):
        rounds.append(seed)
        if len(rounds) == 3:
            raise KeyboardInterrupt
        real(self, work, seed)

    monkeypatch.setattr(LutTrial, "finish", finish)
    with pytest.raises(KeyboardInterrupt):
        learn(samples, settings, checkpoints=tmp_path)
    assert model_text(samples, settings, checkpoints=tmp_path) == unbroken
    assert len(rounds) == 5


@pytest.mark.parametrize("name", TASKS)
def test_a_low_effort_with_every_other_default_learns(name):
    settings = Settings(luts=40, effort=0.02, training={"threads": 1})
    network = learn(task(name), settings).network
    assert area(network, settings) <= 40
    assert score(network, task(name, seed=1)) > 0.85


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("binary", lambda samples: {"values": 4 * samples.values}),
        ("binary", lambda samples: {"names": tuple("abcde")}),
        ("binary", lambda samples: {"target": Classes(labels=("no", "yes"))}),
        ("value", lambda samples: {"targets": 4 * samples.targets}),
    ],
    ids=["units", "names", "labels", "target units"],
)
def test_other_data_never_resumes_from_a_checkpoint(name, change, tmp_path):
    samples, settings = task(name), quick(training={"steps": 100})
    learn(samples, settings, checkpoints=tmp_path)
    other = replace(samples, **change(samples))
    assert model_text(other, settings, checkpoints=tmp_path) == model_text(other, settings)


def test_a_damaged_checkpoint_means_a_fresh_start(tmp_path, caplog):
    samples, settings = task("binary"), quick(training={"steps": 100})
    first = model_text(samples, settings, checkpoints=tmp_path)
    [path] = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:200])
    assert model_text(samples, settings, checkpoints=tmp_path) == first
    assert "damaged" in caplog.text


@pytest.mark.parametrize(
    "fields", [{"luts": 10}, {"luts": 10, "augment": {}}, KINDS["bnn"]], ids=str
)
def test_balance_raises_balanced_accuracy(fields):
    def imbalanced(seed):
        generator = np.random.default_rng(seed)
        rare = generator.random(3000) < 0.07
        return table(generator.normal(size=(3000, 2)) + rare[:, None], rare)

    test = imbalanced(1)
    plain, balanced = (
        balanced_accuracy_score(test.targets, predict(trained.network, test))
        for balance in (False, True)
        for trained in [learn(imbalanced(0), quick(balance=balance, **fields))]
    )
    assert balanced > max(0.7, plain + 0.1)


RARE = {
    "lut": {"luts": 30},
    "bnn": {"luts": 200, "model": {"kind": "bnn"}},
    "listed": {"luts": None, "model": {"layers": [{"nodes": 16}]}},
}


@pytest.mark.parametrize(("kind", "classes"), [*((kind, 2) for kind in RARE), ("lut", 3)])
def test_a_rare_class_is_found_by_default(kind, classes):
    generator = np.random.default_rng(0)
    x, rare = generator.normal(size=(44_000, 4)), generator.random(44_000) < 0.015
    x[rare, :2] += 1.3
    samples = table(x, np.where(rare, 0, 1 + (x[:, 2] > 0) * (classes - 2)), classes)
    train, test = samples.take(slice(4000)), samples.take(slice(4000, None))
    settings = quick(augment={}, inputs={"comparators": 6}, **RARE[kind])
    trained = learn(train, settings)
    said = predict(trained.network, test) == 0
    assert said[test.targets == 0].mean() > 0.4 and said.mean() < 0.3
    _, held = split(train, settings.training.validation, settings.seed)
    expected = balanced_accuracy_score(held.targets, predict(trained.network, held))
    assert trained.validation == pytest.approx(expected)


@pytest.mark.parametrize("layers", [None, [{"nodes": 8, "kernel": 3}]], ids=["dense", "sliding"])
def test_a_sensor_array_is_not_a_picture(layers, monkeypatch):
    """One channel is in g and tells the class; the other is in degrees a second."""
    for module in "augment", "training_set":
        monkeypatch.setattr(f"lutnet.train.trainer.{module}.warp", None)
    generator = np.random.default_rng(0)
    y = generator.integers(2, size=400)
    x = generator.normal(size=(400, 2, 1, 6)) * np.array([0.2, 100])[:, None, None]
    x[:, 0] += y[:, None, None]
    data = load((x, y))
    settings = quick(augment={}, luts=None if layers else 40, model={"layers": layers})
    network = learn(data.train, settings).network
    assert score(unroll(network), data.test) > 0.95
    assert network.layout.shape == (2, 1, 6)


def test_a_fixed_shape_has_no_budget_and_no_more_than_its_nodes():
    trained = learn(task("classes"), quick(luts=None, model={"hidden": [9], "votes": 3, "k": 4}))
    tables = [node for _, _, node in trained.network.numbered() if hasattr(node, "table")]
    assert trained.luts is None
    assert 0 < len(tables) <= 9 + 4 * 3 and max(len(node.sources) for node in tables) == 4
    assert score(trained.network, task("classes", seed=1)) > 0.85


@pytest.mark.parametrize("hidden", [[], [8, 8]])
def test_a_bnn_of_fixed_shape_is_pruned_by_the_given_share(hidden):
    model = {"kind": "bnn", "hidden": hidden, "prune": 0.8}
    settings = quick(luts=None, model=model, inputs={"bits": 4, "comparators": 0})
    network = learn(task("classes"), settings).network
    widths = [20, *hidden, 4]
    kept = sum(len(node.sources) for _, _, node in network.numbered() if hasattr(node, "weights"))
    assert 0 < kept <= np.dot(widths[:-1], widths[1:]) / 5
    assert score(network, task("classes", seed=1)) > 0.6


@pytest.mark.parametrize("bits", [None, 5])
def test_quantile_coding_copes_with_skewed_features(bits):
    train, test = (task("binary", seed=seed) for seed in (0, 1))
    train, test = (replace(each, values=np.exp(40 * each.values)) for each in (train, test))
    network = learn(train, quick(inputs={"coding": "quantile", "bits": bits})).network
    assert {word.kind for word in network.inputs} == {"quantiles"}
    assert bits is None or {word.bits for word in network.inputs} == {bits}
    assert score(network, test) > 0.9


@pytest.mark.parametrize("augment", [False, {}], ids=["plain", "augmented"])
def test_images_are_learned(augment):
    digits = load("digits")
    network = learn(digits.train, quick(luts=200, augment=augment, training={"steps": 900})).network
    assert score(network, digits.test) > 0.85


@pytest.mark.parametrize("augment", [False, {}], ids=["plain", "augmented"])
def test_categories_and_missing_values_can_decide_the_class(augment):
    generator = np.random.default_rng(0)
    kinds, absent = generator.integers(6, size=500), generator.random(500) < 0.3
    values = np.stack([kinds, np.where(absent, np.nan, generator.random(500))], axis=1)
    samples = table(values, (kinds % 2 == 1) | absent, categories={0: tuple("abcdef")})
    assert score(learn(samples, quick(augment=augment)).network, samples) > 0.98


@pytest.mark.parametrize("kind", KINDS)
def test_a_small_spread_round_a_large_value_is_learned(kind):
    train, test = (task("value", seed=seed) for seed in (0, 1))
    train, test = (replace(each, targets=1e10 + each.targets) for each in (train, test))
    trained = learn(train, quick(**KINDS[kind]))
    assert score(trained.network, test) > 0.85
    assert trained.history[-1]["validation"] > 0.7


LINE = np.linspace(0, 1, 100)
ODD = {
    "a class of one row": (table(LINE, np.where(LINE == 1, 2, LINE > 0.5), 3), 0.9),
    "a class of no rows": (table(LINE, 2 * (LINE > 0.5), 3), 0.9),
    "only one class present": (table(LINE, LINE >= 0), 1),
    "one feature": (table(LINE, LINE > 0.3), 0.9),
    "one bit": (table(LINE > 0.5, LINE > 0.5), 1),
    "twenty rows": (task("binary", 20), 0.8),
    "twenty values": (task("value", 20), 0.5),
    "constant features": (table(np.ones((100, 2)), LINE > 0.2), 0.8),
    "an empty column": (table(np.stack([LINE, LINE * np.nan], axis=1), LINE > 0.3), 0.9),
}


@pytest.mark.parametrize("fields", [{}, {"augment": {}}, KINDS["bnn"]], ids=["lut", "noisy", "bnn"])
@pytest.mark.parametrize("case", ODD)
def test_odd_small_data_sets(case, fields):
    (samples, least), settings = ODD[case], quick(**fields)
    trained = learn(samples, settings)
    assert area(trained.network, settings) <= settings.luts
    assert np.isfinite(trained.validation)
    assert score(trained.network, samples) >= least


@pytest.mark.parametrize("kind", KINDS)
def test_a_constant_target_is_predicted(kind):
    samples = table(LINE, np.full(100, 7.5), 0)
    network = learn(samples, quick(**KINDS[kind])).network
    np.testing.assert_allclose(predict(network, samples), 7.5, atol=1e-3)


@pytest.mark.parametrize("name", TASKS)
def test_the_path_for_other_devices_learns_on_the_cpu(name, monkeypatch):
    """Any device name but "cpu" takes the autograd step, and a GPU has no fused kernel."""

    def plain_torch(layer, x, seed):
        chances = layer.probabilities(x)
        return chances + (torch.bernoulli(chances.clamp(0, 1)) - chances).detach()

    monkeypatch.setattr(lut.LutLayer, "fused", plain_torch)
    monkeypatch.setattr("lutnet.train.trainer.lut_trial.FusedStep", None)
    settings = quick(luts=30, training={"device": "cpu:0", "steps": 200})
    network = learn(task(name), settings).network
    assert area(network, settings) <= 30
    assert score(network, task(name, seed=1)) > 0.85


@pytest.mark.parametrize(
    ("samples", "fields", "message"),
    [
        (replace(task("binary"), targets=None), {}, "no labels"),
        (task("value"), {"balance": True}, "balance"),
        (task("value"), {"model": {"kind": "bnn", "hidden": []}}, "model.hidden"),
        (task("binary"), {"model": {"prune": 0.5}}, "prune` is for kind bnn"),
        (task("binary"), {"model": {"kind": "bnn", "votes": 3}}, "votes` is for kind lut"),
        (task("binary"), {"model": {"vote_share": 2, "votes": 3}}, "vote_share"),
        (task("binary"), {"training": {"bfloat16": True}}, "bfloat16"),
        (task("binary"), {"folds": 2}, "folds"),
        (task("binary"), {"inputs": {"range": [0, 1], "coding": "quantile"}}, "by rank"),
        (task("binary"), {"training": {"device": "abacus"}}, "abacus"),
        (table([0, 1], [0, 1]), {}, "too few"),
    ],
)
def test_mistakes_are_named(samples, fields, message):
    with pytest.raises(LutnetError, match=message):
        learn(samples, quick(**fields))
