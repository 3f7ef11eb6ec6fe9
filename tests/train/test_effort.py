from collections import Counter

import numpy as np
import pytest

from lutnet.netlist.design import MappedDesign
from lutnet.train.settings import Settings
from lutnet.train.trainer import head_shapes, refine
from lutnet.train.trainer.effort import plan_for
from lutnet.train.trainer.hard import HardNetwork
from lutnet.train.trainer.shapes import Limits
from lutnet.train.trainer.teacher import Teacher
from tests.train.cases import job_for, lut_network, quick, table


def voting_cost(classes, votes, settings, budget=None):
    return head_shapes.HeadShape.of(classes, votes, settings, budget=budget).luts


@pytest.mark.parametrize("classes", [0, 2, 3, 26])
@pytest.mark.parametrize("target", ["xilinx", "ice40"])
@pytest.mark.parametrize("spare", [0, 9, 150])
def test_every_shape_of_the_default_plan_leaves_its_votes_room(classes, target, spare):
    settings = Settings(target=target)
    luts = voting_cost(classes, 1, settings) + spare
    plan = plan_for(Limits(luts=luts), classes, 20_000, settings)
    assert plan.trials
    assert all(
        voting_cost(classes, each[-1].nodes // head_shapes.sums_for(classes), settings, luts)
        <= luts
        for each in plan.trials
    )


def test_a_small_design_for_two_classes_is_tried_as_a_tree_and_with_many_votes():
    votes = {layers[-1].nodes for layers in plan_for(Limits(luts=40), 2, 20_000, Settings()).trials}
    assert min(votes) == 1 and max(votes) > 10


@pytest.mark.parametrize("classes", [2, 10])
def test_more_effort_is_more_steps(classes):
    plans = [
        plan_for(Limits(luts=300), classes, 20_000, Settings(effort=effort))
        for effort in (0.1, 1, 10)
    ]
    steps = [plan.steps * len(plan.trials) for plan in plans]
    assert steps[0] * 4 < steps[1] < steps[2] / 4


def test_the_votes_of_many_classes_are_chosen_on_a_small_head(monkeypatch):
    mapped = []

    def counted(network, *arguments, **options):
        mapped.append(len(network.scores))
        return MappedDesign(network, *arguments, **options)

    monkeypatch.setattr(head_shapes, "MappedDesign", counted)
    settings = Settings(effort=0.05)
    [layers] = plan_for(Limits(luts=1200), 40, 2400, settings).trials
    assert 500 < voting_cost(40, layers[-1].nodes // 40, settings, 1200) < 750
    assert 1 <= mapped.count(40) <= 2


@pytest.mark.parametrize(("classes", "features"), [(40, 4), (3, 200)])
def test_making_a_design_fit_takes_work_in_proportion_to_the_training(
    classes, features, monkeypatch
):
    """The network is untrained and far over its budget, which is the most that can be asked."""
    x = np.random.default_rng(0).random((2000, features))
    settings = quick(luts=voting_cost(classes, 4, quick()) + 150)
    job = job_for(table(x, (x[:, 0] * classes).astype(int), classes), settings)
    network = lut_network(job, 300, 100, 4 * classes)
    calls = Counter()
    for owner, name in (HardNetwork, "sensitivities"), (type(job), "design"):
        real = getattr(owner, name)

        def counted(self, *arguments, name=name, real=real):
            calls[name] += len(self.losses) * classes if name == "sensitivities" else 1
            return real(self, *arguments)

        monkeypatch.setattr(owner, name, counted)
    monkeypatch.setattr(refine, "_LEAST_CUTTING_WORK", 0)
    seen = 20_000
    refine.refine(job, network, 0, seen, seed=0)
    assert calls["sensitivities"] < 3 * seen * (400 + 4 * classes) and calls["design"] < 10
    assert 0.5 * job.luts < job.area(network.model) <= job.luts


def test_a_cut_without_search_holds_each_value_at_its_usual_level():
    x = np.random.default_rng(0).random((300, 4))
    job = job_for(table(x, x[:, 0] > 0.5), quick(inputs={"comparators": 3}))
    network = lut_network(job, 12, 6)
    hard = HardNetwork(network, job.training_set, 300)
    cut = np.flatnonzero(hard.readers)[3::4]
    expected = hard.values[: hard.size].copy()
    levels = expected.mean(axis=1) > 0.5
    for value in range(hard.size):
        if value in cut:
            expected[value] = levels[value]
        elif value >= hard.bits:
            addresses = (1 << np.arange(6)) @ expected[hard.pins[value]]
            expected[value] = hard.entries_of(hard.tables[value])[addresses]
    hard.make_constant(cut)
    np.testing.assert_array_equal(hard.values[hard.bits : hard.size], expected[hard.bits :])
    assert not hard.readers[cut[cut < hard.first_vote]].any()


def test_the_teacher_of_a_wide_table_shrinks_with_the_effort(monkeypatch):
    monkeypatch.setattr("lutnet.train.trainer.teacher._LEAST_WORK", 0)
    x = np.random.default_rng(0).random((400, 300))
    fitted = []
    for effort in 0.0005, 0.002:
        forest = Teacher(0, Settings(effort=effort))._forest(x, x[:, 0])
        fitted.append(sum(tree.tree_.n_node_samples[0] for tree in forest.estimators_))
    assert fitted[1] == pytest.approx(4 * fitted[0], rel=0.05)
