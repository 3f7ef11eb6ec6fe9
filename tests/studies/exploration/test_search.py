"""The search itself, with trials that take no time."""

import csv
from concurrent.futures import Future
from contextlib import nullcontext
from pathlib import Path

import pytest

import lutnet
from lutnet import extras
from lutnet.errors import LutnetError
from lutnet.netlist import file
from lutnet.studies.exploration.explore import choose_budgets
from lutnet.studies.exploration.front import TrialRecord, undominated
from lutnet.studies.exploration.trial import TrialResult
from lutnet.studies.exploration.workers import Workers
from tests.flows import contents, fruit_network


class StandInWorkers:
    """Validation rises with the rate, and with the budget up to 40, while the model gets worse."""

    def __init__(self):
        self.recipes = []
        self.fault = lambda recipe: None

    def start(self, samples, recipe, checkpoints):
        assert (len(samples), recipe.training.threads) == (320, 1)
        future = Future()
        if error := self.fault(recipe):
            future.set_exception(error)
            return future
        self.recipes.append(recipe)
        model = file.dumps(fruit_network(samples.target, threshold=5 + recipe.luts // 10))
        validation = (recipe.luts % 50) / 50 + (recipe.training.rate or 0)
        future.set_result(
            TrialResult(model, validation, recipe.luts - 1, 2, recipe.luts - 1, recipe.depth or 2)
        )
        return future


@pytest.fixture
def workers(fruit, monkeypatch):
    workers = StandInWorkers()
    pool = nullcontext(Workers(workers.start, lambda: 1))
    monkeypatch.setattr("lutnet.studies.exploration.explore.open_workers", lambda *_: pool)
    return workers


def test_the_front_is_chosen_by_validation_alone(workers):
    result = lutnet.explore("fruit.csv", luts=[10, 40, 60], trials=5)
    assert [point.luts for point in result.front] == [9, 39]
    assert result.front[0].accuracy == 1 > result.front[1].accuracy
    for point in result.front:
        rates = [recipe.training.rate for recipe in workers.recipes if recipe.luts == point.budget]
        assert len(set(rates)) == 5
        assert point.settings["training.rate"] == max(filter(None, rates))
        assert (
            file.load(Path("out", point.model)).layers[0].nodes[0].at_least
            == 5 + point.budget // 10
        )
    rows = list(csv.DictReader(Path("out/front.csv").read_text().splitlines()))
    assert [(row["luts"], row["model"]) for row in rows] == [
        ("9", "models/luts-9.json"),
        ("39", "models/luts-39.json"),
    ]
    assert Path("out/front.png").read_bytes().startswith(b"\x89PNG")


def test_what_the_user_set_is_not_searched(workers):
    lutnet.explore("fruit.csv", luts=10, trials=3, training={"rate": 0.3}, augment=False)
    assert [(r.training.rate, r.augment) for r in workers.recipes] == [(0.3, False)] * 3


def test_a_failed_trial_loses_no_other_and_is_tried_again(workers):
    workers.fault = lambda recipe: RuntimeError("out of luck") if recipe.luts == 20 else None
    result = lutnet.explore("fruit.csv", luts="10,20,30", trials=1)
    assert [trial.error for trial in result.trials] == [None, "out of luck", None]
    assert [point.luts for point in result.front] == [9, 29]
    workers.fault = lambda recipe: None
    assert len(lutnet.explore("fruit.csv", luts="10,20,30", trials=1).front) == 3
    assert [recipe.luts for recipe in workers.recipes] == [10, 30, 20]


def test_an_interrupted_search_ends_as_an_unbroken_one(workers):
    workers.fault = lambda recipe: KeyboardInterrupt() if len(workers.recipes) == 5 else None
    with pytest.raises(KeyboardInterrupt):
        lutnet.explore("fruit.csv", luts="10,20")
    workers.fault = lambda recipe: None
    resumed = lutnet.explore("fruit.csv", luts="10,20")
    assert len(workers.recipes) == 8
    assert resumed == lutnet.explore("fruit.csv", "unbroken", luts="10,20")


def test_another_search_reuses_no_trial_and_keeps_the_earlier_front(workers):
    lutnet.explore("fruit.csv", luts=10, trials=1)
    earlier = {name: text for name, text in contents(Path("out")).items() if "trials" not in name}
    lutnet.explore("fruit.csv", luts="10,20", trials=1, target="ecp5")
    assert [recipe.luts for recipe in workers.recipes] == [10, 10, 20]
    lutnet.explore("fruit.csv", luts=20, trials=1, target="ecp5")
    assert {path.name for path in Path("out/models").iterdir()} == {"luts-19.json", "rows.npz"}
    assert contents(Path("out/previous/1"))["models/luts-9.json"] == earlier["models/luts-9.json"]


def test_when_every_trial_fails_the_reason_is_given(workers):
    workers.fault = lambda recipe: LutnetError("The smallest design takes 12 LUTs.")
    with pytest.raises(LutnetError, match=r"Every trial failed.*takes 12"):
        lutnet.explore("fruit.csv", luts=1)


def test_budgets():
    assert choose_budgets("100..1600", 5) == [100, 200, 400, 800, 1600]
    assert choose_budgets("300, 100", 5) == choose_budgets([100, 300, 100], 5) == [100, 300]
    with pytest.raises(LutnetError, match="--luts takes budgets"):
        choose_budgets("0..9", 5)


@pytest.mark.parametrize(("absent", "package"), [("optuna", "optuna"), ("distributed", "dask")])
def test_a_missing_extra_gives_the_install_command(monkeypatch, absent, package):
    monkeypatch.setattr(extras, "find_spec", lambda module: None if module == absent else module)
    with pytest.raises(LutnetError, match=rf'^[^\n]*pip install "{package}[^\n]*$'):
        lutnet.explore(scheduler="tcp://127.0.0.1:1")


def test_each_budget_is_tried_at_each_depth(workers):
    result = lutnet.explore("fruit.csv", luts=[10, 40], depth="6,9", trials=1)
    assert [(r.luts, r.depth) for r in workers.recipes] == [(10, 6), (40, 6), (10, 9), (40, 9)]
    assert [point.model for point in result.front] == [
        f"models/luts-{n}-depth-6.json" for n in (9, 39)
    ]


def test_with_several_depths_a_shallower_trial_stays_on_the_front():
    def trial(footprint, validation, depth, most):
        facts = {"footprint": footprint, "validation": validation, "depth": depth}
        return TrialRecord(budget=footprint, number=0, settings={}, most_depth=most, **facts)

    trials = [trial(10, 0.9, 12, 12), trial(20, 0.8, 5, 6), trial(30, 0.8, 6, 6)]
    assert undominated(trials) == trials[:2]
    assert (
        undominated([each.model_copy(update={"most_depth": 12}) for each in trials]) == trials[:1]
    )
