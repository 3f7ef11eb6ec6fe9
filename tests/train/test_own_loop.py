"""The layers in a user's loop, and the page that describes them."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from lutnet.netlist.evaluate import evaluate
from lutnet.netlist.file import load
from lutnet.train.bnn import XnorHead, XnorLayer
from lutnet.train.heads import ClassHead
from lutnet.train.lut import LutLayer
from lutnet.train.optimiser import LutOptimiser
from tests.train.cases import random_bits

PAGE = (Path(__file__).parents[2] / "docs/topics/layers.md").read_text()
STEPS = 400


def accuracy_after_training(model, optimiser, features):
    """On four classes that depend on six of the `features` bits."""

    def batch(size):
        x = random_bits(size, features)
        return x, (x[:, :3].sum(dim=1) > 1) + 2 * (x[:, 3:6].sum(dim=1) > 1)

    for _ in range(STEPS):
        x, labels = batch(128)
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(x), labels).backward()
        optimiser.step()
    x, labels = batch(2000)
    return (model.eval()(x).argmax(dim=1) == labels).float().mean()


def lut_model(features):
    return nn.Sequential(LutLayer(features, 24), LutLayer(24, 20), ClassHead(20, 4))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=["kernel", "torch"])
def test_plain_adam_trains_lut_layers(dtype):
    model = lut_model(16).to(dtype)
    assert accuracy_after_training(model, torch.optim.Adam(model.parameters(), 0.02), 16) > 0.95


def test_plain_adam_trains_a_bnn():
    model = nn.Sequential(XnorLayer(8, 64), XnorHead(64, 4))
    assert accuracy_after_training(model, torch.optim.Adam(model.parameters(), 0.01), 8) > 0.9


def test_lut_optimiser_finds_inputs_that_no_pin_started_with():
    model = lut_model(100)
    model[0].sources.random_(6, 100)
    assert accuracy_after_training(model, LutOptimiser(model, STEPS), 100) > 0.95
    assert set(model[0].wiring.unique().tolist()) == {0, 1}


def test_the_documented_example_runs_and_its_model_file_agrees(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    [code], names = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL), {}
    exec(code, names)
    assert names["accuracy"] > 0.85
    outputs = evaluate(load("model.json"), names["words"][1500:].numpy().astype(np.uint8))
    np.testing.assert_array_equal(outputs, names["predictions"])
