"""The parts of a training step, each against autograd or a plain formula."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from lutnet.train.kernels import batch, update
from lutnet.train.lut import LutLayer
from lutnet.train.trainer.fused import FusedStep
from lutnet.train.trainer.hard import HardNetwork
from lutnet.train.trainer.objective import Objective
from lutnet.train.trainer.sampler import Sampler
from tests.train.cases import TASKS, documented_losses, job_for, lut_network, quick, task

HEADS = {
    "exact": {},
    "saturating": {"counts": ((5, 2), (2, 2))},
    "weighted": {"vote_weights": (1, 3)},
    "both": {"counts": ((5, 2),), "vote_weights": (4, 1)},
}
heads = pytest.mark.parametrize("head", HEADS.values(), ids=HEADS)
tasks = pytest.mark.parametrize("names", [*TASKS, "value classes binary"])


def small_network(names, head):
    settings = quick(inputs={"comparators": 3})
    job, *others = (job_for(task(name, 200), settings) for name in names.split())
    rows = replace(job.training_set, others=tuple(each.training_set for each in others))
    if others:
        # Each task chose its own bits, and all must have those of the first.
        shared = (replace(each, packed=rows.packed, size=rows.size) for each in rows.others)
        rows = replace(rows, others=tuple(shared))
    targets = tuple(each.target for each in others)
    job = replace(job, training_set=rows, validation=rows, other_targets=targets)
    sums = sum(4 if name == "classes" else 1 for name in names.split())
    return job, lut_network(job, 20, 9, sums * (20 if "counts" in head else 6), **head)


def losses_of(votes, network, rows):
    shares, total = votes.split([each.head.in_features for each in network.readouts], dim=1), 0
    for own, (_, head, objective, centre, _) in zip(shares, network.readouts, strict=True):
        logits = objective.scale * (head.count(own) - centre)
        options = {key: getattr(objective, key) for key in ("is_value", "scale", "margin")}
        total += documented_losses(logits, torch.from_numpy(objective.targets[rows]), **options)
    return total


@pytest.mark.parametrize(("groups", "is_value"), [(1, True), (1, False), (2, False), (7, False)])
@pytest.mark.parametrize("spread", [1, 5])
def test_the_loss_gradient_is_that_of_the_documented_formula(groups, is_value, spread):
    targets = torch.rand(30, max(2, groups)) * (torch.rand(30, max(2, groups)) < 0.6)
    rows = np.random.default_rng(0).integers(30, size=50)
    logits = (spread * torch.randn(50, groups)).requires_grad_()
    options = {"is_value": is_value, "scale": 0.8, "margin": 0.6}
    loss = documented_losses(logits.double(), targets[rows], **options).sum()
    Objective(targets.numpy(), sampler=Sampler(30, focus=False), **options).backward(logits, rows)
    assert_close(logits.grad, torch.autograd.grad(loss, logits)[0], atol=1e-4, rtol=1e-4)


@tasks
@heads
def test_the_fused_step_gives_the_gradients_of_autograd(names, head):
    job, network = small_network(names, head)
    layers, rows = copy.deepcopy(network.layers), np.random.default_rng(0).integers(200, size=384)
    step = FusedStep(network, len(rows))
    step(job.training_set.packed, rows[::-1].copy(), 5)  # Nothing may be left over from this.
    step(job.training_set.packed, rows, 7)

    values = torch.from_numpy(job.training_set.bits(rows)).float()
    for seed, layer in enumerate(layers, 7):
        chances = layer.probabilities(values)
        votes = chances + (layer.fused(values, seed=seed) - chances).detach()
        values = torch.cat([values, votes], dim=1)
    losses_of(votes, network, rows).sum().backward()
    for found, expected in zip(network.layers, layers, strict=True):
        assert expected.wiring.grad.abs().max() > 0.01
        assert_close(found.tables.grad, expected.tables.grad, atol=2e-4, rtol=1e-3)
        assert_close(found.wiring.grad, expected.wiring.grad, atol=2e-4, rtol=1e-3)


@tasks
@heads
def test_sensitivities_are_the_change_in_loss_from_forcing_a_node(names, head):
    job, network = small_network(names, head)
    hard, rows = HardNetwork(network, job.training_set, 150), np.arange(150)
    network.model.eval()

    def losses(node, forced):
        values = torch.from_numpy(job.training_set.bits(rows)).float()
        for layer in network.layers:
            values = torch.cat([values, layer(values)], dim=1)
            values[:, node : node + 1] = forced
        return losses_of(values[:, network.firsts[-2] :].double(), network, rows).numpy()

    def check():
        expected = [losses(node, 1) - losses(node, 0) for node in range(hard.bits, hard.size)]
        found = [hard.sensitivities(node) for node in range(hard.bits, hard.size)]
        assert np.abs(expected[:20]).max() > 0.1
        np.testing.assert_allclose(found, expected, atol=1e-4)

    check()
    generator = np.random.default_rng(0)
    for node in generator.integers(hard.bits, hard.size, 15):
        pins = generator.integers(hard.reach[node], size=hard.pins.shape[1], dtype=np.int32)
        hard.edit(node, pins, np.uint64(hard.table_of(generator.random(1 << len(pins)) < 0.5)))
    hard.write_back()
    check()


def nearest_on_simplex(points):
    """By bisection on the level that is taken from every weight."""
    low, high = points.min(axis=0) - 1.0, points.max(axis=0).astype(float)
    for _ in range(50):
        level = (low + high) / 2
        too_much = np.maximum(points - level, 0).sum(axis=0) > 1
        low, high = np.where(too_much, level, low), np.where(too_much, high, level)
    return np.maximum(points - level, 0)


@pytest.mark.parametrize("spread", [0, 0.05, 1, 20])
def test_wiring_is_projected_on_the_simplex(spread):
    points = (spread * torch.randn(8, 1002)).numpy()
    wiring, zeros = points.copy(), np.zeros_like(points)
    update.step_wiring(wiring, zeros, zeros, zeros.copy(), zeros[0].copy(), 0.0, 0.0)
    np.testing.assert_allclose(wiring, nearest_on_simplex(points), atol=2e-5)

    layer = LutLayer(3, 167)
    layer.wiring.data.copy_(torch.from_numpy(points).view(8, 167, 6))
    layer(torch.zeros(1, 3))
    np.testing.assert_allclose(layer.wiring.data.view(8, -1), nearest_on_simplex(points), atol=2e-5)


def test_tables_take_the_steps_of_adam():
    expected = torch.rand(5000, requires_grad=True)
    adam = torch.optim.Adam([expected], lr=0.03, betas=(0.9, 0.997))
    found, (first, second) = expected.detach().numpy().copy(), np.zeros((2, 5000), np.float32)
    for step in range(1, 9):
        expected.grad = (0.1 + torch.rand(5000)) * torch.randn(5000).sign()
        adam.step()
        expected.data.clamp_(0, 1)
        rate = 0.03 * update.bias_correction(step)
        update.step_tables(found, expected.grad.numpy(), first, second, rate, 0.0)
    np.testing.assert_allclose(found, expected.detach(), atol=1e-5)


def test_only_unused_unfavourable_candidates_are_redrawn():
    wiring = (torch.rand(8, 200) < 0.3).float().numpy()
    first, before = torch.randn(8, 200).numpy(), np.arange(8, dtype=np.int32).repeat(200)
    idle, sources = (wiring == 0) & (first > 0), before.reshape(8, 200).copy()
    update.redraw(wiring, first, sources, np.arange(100, 131, dtype=np.int32), 7)
    changed = sources != before.reshape(8, 200)
    assert not changed[~idle].any() and changed[idle].mean() > 0.8
    assert all(len(set(pin)) == 8 for pin in sources.T)


def test_packing_and_unpacking_keep_every_bit():
    generator = np.random.default_rng(0)
    values = generator.integers(256, size=(40, 9), dtype=np.uint8)
    features = generator.integers(9, size=70)
    codes = generator.integers(2, size=(70, 256), dtype=np.uint8)
    rows, x = generator.integers(40, size=48), np.empty((70, 6), np.uint8)
    batch.unpack(batch.pack_bytes(values, features, codes), rows, x)
    np.testing.assert_array_equal(
        np.unpackbits(x, axis=1, bitorder="little").T,
        codes[np.arange(70), values[rows][:, features]],
    )


def test_focus_draws_hard_rows_more_often_and_weighs_them_less():
    sampler = Sampler(100, focus=True)
    sampler.difficulty[:] = np.where(np.arange(100) < 10, 1, 0)
    rows = sampler.draw(np.random.default_rng(0), 20, 128)
    assert (rows < 10).mean() > 0.8 and (rows >= 10).any()
    gradient = np.ones((1, 2), np.float32)
    sampler.weigh(gradient, np.array([0, 50]))
    assert gradient[0, 0] < 1 < gradient[0, 1]


@pytest.mark.parametrize(
    ("focus", "score", "expected"),
    [(None, 0.8, False), (None, 0.97, True), (False, 0.97, False), (True, 0.8, True)],
)
def test_an_open_focus_follows_the_score(focus, score, expected):
    sampler = Sampler(100, focus=focus)
    sampler.difficulty[10:] = 0
    sampler.follow(score)
    rows = sampler.draw(np.random.default_rng(0), 20, 128)
    assert ((rows < 10).mean() > 0.5) == expected
