"""Every kind of network is brought within the budget, or refused with the least that it needs."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from lutnet.data.words import quantise
from lutnet.netlist.design import MappedDesign
from lutnet.netlist.evaluate import evaluate
from lutnet.train import LutLayer, LutOptimiser
from lutnet.train.settings import ListedLayer
from lutnet.train.trainer.hard import HardNetwork
from lutnet.train.trainer.learn import learn
from lutnet.train.trainer.lut_trial import LutTrial
from lutnet.train.trainer.refine import Refiner, refine
from lutnet.train.trainer.shapes import DepthError, check_depth
from tests.train.cases import job_for, lut_network, quick, random_bits, table, task
from tests.train.test_spatial import pulses


def accuracy(network, samples):
    return np.mean(evaluate(network, quantise(network.inputs, samples)) == samples.targets)


def listed(layers, **fields):
    return quick(**{"model": {"layers": layers}, "inputs": {"comparators": 6}} | fields)


DENSE = {
    "bnn": [dict(nodes=40), {}],
    "lutnet": [dict(kind="lutnet", nodes=24, prune=0.5), dict(kind="lutnet", prune=0.5)],
    "shrunk": [dict(kind="lutnet", nodes=24, prune=0.5, shrink=0.2, wiring="fixed"), {}],
    "lut": [dict(kind="lut", nodes=100), dict(kind="lut", nodes=120)],
    "mixed": [dict(kind="lut", nodes=100), dict(kind="lut", nodes=80, k=4)],
}


@pytest.mark.parametrize("name", DENSE)
def test_listed_layers_are_pruned_to_the_budget(name):
    settings = listed(DENSE[name], luts=70, training={"steps": 600})
    network = learn(task("classes"), settings).network
    design = MappedDesign(network, settings)
    assert design.plan is None and 20 < design.footprint <= 70
    assert accuracy(network, task("classes", seed=1)) > 0.85


def test_a_list_of_tables_is_the_same_as_its_shorthand():
    layers = [dict(kind="lut", nodes=30), dict(kind="lut", nodes=12)]
    short = quick(model={"hidden": [30], "votes": 3})
    long = quick(model={"layers": layers})
    assert learn(task("classes"), long).network == learn(task("classes"), short).network


@pytest.mark.parametrize("luts", [900, 20_000], ids=["folded", "parallel"])
def test_listed_layers_that_fit_are_left_as_they_are(luts):
    layers, samples, training = [dict(nodes=64), {}], task("classes"), {"steps": 50}
    settings = listed(layers, luts=luts, training=training)
    network = learn(samples, settings).network
    assert network == learn(samples, listed(layers, luts=None, training=training)).network
    assert (MappedDesign(network, settings).plan is not None) == (luts == 900)


@pytest.mark.parametrize(
    ("first", "luts"), [({}, 300), (dict(kind="lutnet", prune=0.5), 600)], ids=["bnn", "lutnet"]
)
def test_a_convolution_loses_channels_until_it_fits(first, luts, caplog):
    caplog.set_level("INFO")
    layers = [first | dict(nodes=64, kernel=5, padding=2, pool=24), dict(nodes=32)]
    settings = listed(layers, luts=luts, inputs={"shape": (1, 24), "bits": 2})
    trained = learn(pulses(), settings)
    assert 0.6 * luts < MappedDesign(trained.network, settings).luts <= luts
    assert trained.validation > 0.8 and "narrowed" in caplog.text


def test_the_tables_that_are_pruned_are_those_that_the_loss_does_not_read():
    layer, x = LutLayer(8, 6, k=3), random_bits(256, 8)
    optimiser = LutOptimiser(layer, 10)
    layer(x)[:, [1, 4]].sum().backward()
    optimiser.step()
    optimiser.prune(layer, kept=2)
    assert torch.nonzero(layer.tables.std(dim=1)).flatten().tolist() == [1, 4]


@pytest.mark.parametrize(("name", "depth"), [("binary", 4), ("classes", 6)])
def test_a_limit_on_depth_is_met(name, depth):
    free = quick(luts=100)
    assert MappedDesign(learn(task(name), free).network, free).depth > depth
    settings = quick(luts=100, depth=depth)
    network = learn(task(name), settings).network
    design = MappedDesign(network, settings)
    assert design.depth <= depth and design.footprint <= 100
    assert accuracy(network, task(name, seed=1)) > 0.85


@pytest.mark.parametrize("model", [{}, {"kind": "bnn"}], ids=["lut", "bnn"])
def test_too_small_a_depth_is_refused_with_one_that_can_be_had(model):
    fields = {"luts": 100, "model": model, "training": {"steps": 100}}
    with pytest.raises(DepthError) as refusal:
        learn(task("classes"), quick(depth=1, **fields))
    settings = quick(depth=refusal.value.smallest, **fields)
    assert MappedDesign(learn(task("classes"), settings).network, settings).depth <= settings.depth


def test_a_register_at_the_outputs_gives_no_more_levels():
    def least(**options):
        with pytest.raises(DepthError) as refusal:
            check_depth(10, 100, quick(depth=0, **options))
        return refusal.value.smallest

    assert least(pipeline=1) == least() > least(pipeline=2)


@pytest.mark.parametrize(
    "limit",
    [{"latency": 2.5}, {"clock": 600, "pipeline": 2}, {"depth": 3, "output": "scores"}],
    ids=str,
)
def test_a_limit_on_time_shapes_the_network(limit):
    settings = quick(luts=100, **limit)
    free = learn(task("classes"), quick(luts=100)).network
    assert MappedDesign(free, settings.model_copy(update={"luts": None})).excess_levels
    network = learn(task("classes"), settings).network
    design = MappedDesign(network, settings)
    assert not design.excess_levels and design.footprint <= 100
    assert accuracy(network, task("classes", seed=1)) > 0.85


def test_a_mapping_that_is_large_only_for_its_depth_does_not_cut_the_network_away(monkeypatch):
    job = replace(job_for(task("classes"), quick(luts=200)), levels=20)
    network = lut_network(job, 20, 40)
    refiner = Refiner(job, HardNetwork(network, job.training_set, 600), limit=0)
    before, footprints = job.design(network.model).luts, iter([2000])
    monkeypatch.setattr(refiner, "area", lambda: next(footprints, 200))
    refiner.shrink()
    refiner.hard.write_back()
    assert 0.8 * before < job.design(network.model).luts <= before


def test_changes_that_make_the_design_too_deep_are_undone():
    job = replace(job_for(task("classes"), quick(luts=200, depth=4)), levels=4)
    refiner = Refiner(
        job, hard := HardNetwork(lut_network(job, 20, 20, 40), job.training_set, 99), 0
    )
    deep = hard.pins.copy(), hard.tables.copy()
    hard.make_constant(np.arange(hard.first_vote, hard.size))
    shallow = hard.tables.copy()
    with refiner.keeping_time():
        hard.reset(*deep)
    assert (hard.tables == shallow).all() and (shallow != deep[1]).any()


def test_a_network_that_is_nearly_always_right_is_not_fitted_to_its_few_errors():
    samples = task("classes", 12_000)
    samples.targets[::100] ^= 1
    job = job_for(samples, quick(luts=200))
    layers = tuple(ListedLayer(kind="lut", nodes=nodes) for nodes in (20, 60))
    trial = LutTrial(job, layers, 600)
    for seed, batch in enumerate(np.random.default_rng(0).integers(12_000, size=(600, 128))):
        trial.step(batch, seed)
    trained = job.network(trial.model)
    refine(job, trial.network, work=1e8, seen=10**7, seed=0)
    assert job.network(trial.model) == trained


@pytest.mark.parametrize(("luts", "reads_late_bits"), [(400, False), (4000, True)])
def test_late_bits_are_read_only_if_a_shallower_head_is_affordable(luts, reads_late_bits):
    samples = table(np.random.default_rng(0).random((260, 5)), np.arange(260) % 26, 26)
    job = replace(job_for(samples, quick(luts=luts, depth=10)), levels=10)
    job.bit_levels[0] = 3
    (readable,) = lut_network(job, 130).readable
    assert readable[0] == reads_late_bits and readable[1:].all()
