"""Small data sets, jobs and layers for the tests of training."""

import itertools
from contextlib import contextmanager

import numpy as np
import pytest
import torch

from lutnet.data.samples import Samples
from lutnet.data.targets import Value
from lutnet.train.settings import ListedLayer, Settings
from lutnet.train.trainer import checkpoint
from lutnet.train.trainer.coding import fit_coding
from lutnet.train.trainer.formats import with_formats
from lutnet.train.trainer.job import TrainingJob
from lutnet.train.trainer.lut_network import LutNetwork
from lutnet.train.trainer.training_set import training_set_of
from tests.networks import class_labels

TASKS = {"binary": 2, "classes": 4, "value": 0}


def table(values, targets, classes=2, **fields):
    values = np.asarray(values, float).reshape(len(values), -1)
    return Samples(
        names=tuple(f"f{i}" for i in range(values.shape[1])),
        values=values,
        targets=np.asarray(targets, int if classes else float),
        target=class_labels(classes) if classes else Value(),
        **fields,
    )


def task(name, rows=600, seed=0):
    """Five uniform features, of which two decide the target."""
    x = np.random.default_rng(seed).random((rows, 5))
    targets = {
        "binary": x[:, 0] + x[:, 1] > 1,
        "classes": (x[:, 0] > 0.4) + 2 * (x[:, 1] > 0.6),
        "value": 100 + 20 * x[:, 0] - 10 * x[:, 1],
    }
    return table(x, targets[name], TASKS[name])


def quick(*, training=None, **fields):
    """Settings for a run of about a second."""
    training = {"steps": 300, "batch": 128, "threads": 1, **(training or {})}
    return Settings(**{"luts": 40, "augment": False, "training": training, **fields})


def job_for(samples, settings):
    coding = fit_coding(with_formats(samples, settings.inputs, None), settings.inputs)
    training_set = training_set_of(samples, coding, settings, len(samples))
    return TrainingJob(settings, settings.luts, samples.target, coding, training_set, training_set)


def lut_network(job, *widths, **head):
    """With arbitrary tables and wiring."""
    layers = tuple(ListedLayer(kind="lut", nodes=nodes, **head) for nodes in widths)
    network = LutNetwork(job, layers)
    for layer in network.layers:
        scramble(layer)
    return network


def scramble(layer):
    """Arbitrary tables, and wiring on the simplex with some weights exactly zero."""
    weights = torch.rand(layer.wiring.shape) * (torch.rand(layer.wiring.shape) < 0.6)
    weights[0] += 0.01
    layer.wiring.data.copy_(weights / weights.sum(dim=0))
    layer.tables.data.uniform_()
    return layer


def random_bits(*shape):
    return torch.randint(2, shape).float()


def every_pattern(bits):
    """Row `i` holds the bits of `i`, the lowest first."""
    return torch.tensor(list(itertools.product((0.0, 1.0), repeat=bits))).flip(1)


def documented_losses(logits, targets, *, is_value, scale, margin):
    """Each sample's loss, written straight from the docstring of `Objective`."""
    if is_value:
        return (logits[:, 0] - targets[:, 1]) ** 2 / 2
    if logits.shape[1] == 1:
        # The head's centre already lies half a vote off a whole count.
        logits, scale = torch.nn.functional.pad(logits, (1, 0)), 0
    classes, losses = range(logits.shape[1]), 0
    for c in classes:
        odds = sum(
            torch.exp(logits[:, k] - logits[:, c] + margin + (scale if k < c else -scale) / 2)
            for k in classes
            if k != c
        )
        losses = losses + targets[:, c] * torch.log1p(odds)
    return losses


@contextmanager
def interrupted(kind, done):
    """Expect Ctrl-C once a trial of this `kind` has done so many steps, saving at every chance."""
    step = kind.step

    def step_or_stop(trial, rows, seed):
        if trial.schedule.done == done:
            raise KeyboardInterrupt
        step(trial, rows, seed)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkpoint, "SECONDS_BETWEEN_SAVES", 0)
        patch.setattr(kind, "step", step_or_stop)
        yield
