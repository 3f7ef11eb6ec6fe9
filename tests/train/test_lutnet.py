import copy
import itertools
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from torch import nn

from lutnet.data.quantisers import Range
from lutnet.errors import LutnetError
from lutnet.netlist.cost import estimate
from lutnet.netlist.evaluate import evaluate, evaluate_values
from lutnet.netlist.layers import Tiled
from lutnet.netlist.window import Window
from lutnet.train.export import export
from lutnet.train.layer_plan import LayerPlan
from lutnet.train.lutnet import LutnetHead, LutnetLayer
from lutnet.train.residual import Residual
from lutnet.train.schedule import Schedule
from lutnet.train.settings import Model
from lutnet.train.spatial import Convolution
from lutnet.train.trainer.layered import Layered
from lutnet.train.trainer.learn import learn
from lutnet.validation import validate
from tests.networks import assert_conforms
from tests.train.cases import every_pattern, quick, random_bits, task

ROOT = Path(__file__).parents[2]
PLANS = {
    "bnn": dict(kind="bnn", wiring="fixed"),
    "bnn that rewires, two levels": dict(kind="bnn", levels=2),
    "as published": dict(k=4, levels=2, wiring="fixed"),
    "three levels": dict(k=2, levels=3),
    "shrunk": dict(k=6, shrink=0.5),
    "tiled": dict(k=5, tiles=(2, 2)),
    "tiled, all else": dict(k=4, tiles=(3, 2), stored=2, levels=2, shrink=0.3),
}
INPUTS, CLASSES = 12, 4


def mlp(prune=0.5, nodes=12, **keys):
    plan = LayerPlan(prune=prune, **keys)
    first = LutnetLayer(INPUTS, nodes, plan)
    second = LutnetLayer(first.out_features, 6, plan, first.residual)
    last = plan.model_copy(update={"levels": 1})
    return nn.Sequential(
        first, second, LutnetHead(second.out_features, CLASSES, last, second.residual)
    )


def labels_of(x):
    return ((x[:, :3].sum(dim=1) > 1) + 2 * (x[:, 7:].sum(dim=1) > 2)).long()


def train(model, schedule, steps):
    for _ in range(steps):
        torch.manual_seed(schedule.done)
        x = random_bits(128, INPUTS)
        schedule.zero_grad()
        nn.functional.cross_entropy(model(x), labels_of(x)).backward()
        schedule.step()
    return model


def stir(model, x):
    """Arbitrary parameters, with gains of every sign, and norms that suit `x`."""
    for name, parameter in model.named_parameters():
        if name.endswith(("norm.weight", "bias", "stored")):
            parameter.data.normal_()
        elif name.endswith("exponents") and parameter.requires_grad:
            parameter.data += 0.5 * torch.randn_like(parameter)
        elif name.endswith("tables.tables"):
            parameter.data.uniform_()
    for norm in model.modules():
        if isinstance(norm, nn.BatchNorm1d):
            norm.momentum = 1.0
            norm.weight.data[:2] = torch.tensor([0.0, -1.0])
    model.train()(x)
    return model.eval()


def exported(model, inputs=INPUTS):
    return export(model, [Range(name=f"x{i}", bits=1, low=0, step=1) for i in range(inputs)])


def assert_exact(model, x):
    """The scores, and not just the winner, are those of torch."""
    network, words = exported(model, x.shape[1]), x.numpy().astype(np.uint8)
    with torch.no_grad():
        logits = model.eval()(x)
        head = model[-1]
        counts = head._sums(model[:-1](x)).T + head._greatest() / 2 + head._offsets()
    scores = evaluate_values(network, words, network.scores)
    np.testing.assert_array_equal(scores - scores[:, :1], counts - counts[:, :1])
    np.testing.assert_array_equal(evaluate(network, words), logits.argmax(dim=1))
    return network


@pytest.mark.parametrize("name", PLANS)
def test_export_is_exact_in_every_phase(name):
    model, x = mlp(**PLANS[name]), every_pattern(INPUTS)
    schedule = Schedule(model, 20)
    for steps in (1, 3, 16):
        train(model, schedule, steps)
        assert_exact(model, x)
        model.train()
    network = assert_exact(stir(model, x[::16]), x)
    assert len(np.unique(evaluate_values(network, x.byte().numpy(), network.scores), axis=0)) > 2
    assert any(isinstance(layer, Tiled) for layer in network.layers) == name.startswith("tiled")


@pytest.mark.parametrize("name", ["three levels", "tiled, all else"])
def test_torch_agrees_with_the_hardware(tmp_path, name):
    model, x = mlp(**PLANS[name]), random_bits(300, INPUTS)
    train(model, Schedule(model, 60), 60).eval()
    expected = model(x).argmax(dim=1).numpy()
    assert_conforms(exported(model), tmp_path, words=x.byte().numpy(), expected=expected)


@pytest.mark.parametrize(("tiles", "levels"), [((9, 2), 1), ((18, 1), 2), ((9, 4), 3)])
def test_tiles_follow_a_window(tiles, levels):
    reads, window = Residual(2), Window(shape=(8, 3, 4), kernel=(3, 3), padding=(1, 1))
    plan = LayerPlan(prune=0.25, k=4, tiles=tiles, levels=levels)
    layer = LutnetLayer(window.size, 4, plan, reads)
    convolution = Convolution(layer, window, fill=1)
    head = LutnetHead(layer.out_features * 12, 3, LayerPlan(tiles=(6, 3)), layer.residual)
    head.tile_over(Window.whole((layer.out_features, 3, 4)))
    for each in (layer, head):
        each.prune(0.25)
        each.expand()
    model, x = (
        nn.Sequential(convolution, nn.Flatten(), head),
        random_bits(128, 96),
    )
    assert_exact(stir(model, x), x)


@pytest.mark.parametrize(
    "name", ["bnn that rewires, two levels", "as published", "shrunk", "tiled"]
)
def test_the_schedule_learns_and_meets_its_plan(name):
    model, x = mlp(nodes=24, **PLANS[name]), every_pattern(INPUTS)
    train(model, Schedule(model, 400, rate=0.04), 400).eval()
    assert (model(x).argmax(dim=1) == labels_of(x)).float().mean() > 0.9
    for layer in model:
        assert layer.binary and layer.mask.mean() == 0.5
        assert (layer.tables is None) == (layer.plan.kind == "bnn")
        if layer.tables is not None:
            assert layer.tables.live.float().mean() == 1 - layer.plan.shrink
            moved = layer.tables.chosen_sources() != layer.tables.sources[0]
            assert moved.any() == (layer.plan.wiring == "learned")


@pytest.mark.parametrize("stop", [3, 10, 18, 35])
def test_resuming_gives_the_unbroken_result(stop):
    def start():
        model = mlp(k=4, levels=2, shrink=0.5)
        return model, Schedule(model, 40)

    model, schedule = start()
    saved = copy.deepcopy((train(model, schedule, stop).state_dict(), schedule.state_dict()))
    resumed, again = start()
    resumed.load_state_dict(saved[0])
    again.load_state_dict(saved[1])
    assert exported(train(resumed, again, 40 - stop)) == exported(train(model, schedule, 40 - stop))


def test_residual_bits_are_those_of_rebnet():
    residual, values = Residual(3), torch.randn(1, 500) * 2
    residual.exponents.data = torch.tensor([1.2, 0.7, 0.2]).log2()
    left, expected = values[0].clone(), []
    for magnitude in (1.2, 0.7, 0.2):
        expected.append(left >= 0)
        left -= magnitude * (2 * expected[-1] - 1)
    assert torch.equal(residual(values), torch.stack(expected).float())
    assert residual.weights().tolist() == [8, 4, 1]
    assert Residual.of_word(8).weights().tolist() == [128, 64, 32, 16, 8, 4, 2, 1]


def test_zero_weights_of_either_sign_are_plus_one():
    layer = LutnetLayer(2, 1, LayerPlan(kind="bnn")).eval()
    layer.weight.data = torch.tensor([[0.0, -0.0]])
    assert layer(every_pattern(2))[:, 0].tolist() == [0, 1, 1, 1]


def test_fixed_pruning_is_for_good_and_learned_pruning_is_not():
    weights = torch.tensor([[0.1, -0.2, 0.3], [-0.9, 0.8, 0.7]])
    masks = {}
    for wiring in ("fixed", "learned"):
        layer = LutnetLayer(3, 2, LayerPlan(wiring=wiring))
        layer.weight.data = weights.clone()
        layer.prune(1 / 3)
        first = layer.mask.tolist()
        layer.weight.data[0, 0] = 1
        layer.prune(1 / 2)
        masks[wiring] = first, layer.mask.tolist()
    assert masks["fixed"] == ([[0, 0, 1], [1, 1, 1]], [[0, 0, 0], [1, 1, 1]])
    assert masks["learned"] == ([[0, 1, 1], [1, 1, 0]], [[1, 0, 0], [1, 1, 0]])


def test_a_table_starts_as_its_weight_and_the_pruned_ones_beside_it():
    layer = LutnetLayer(40, 5, LayerPlan(k=4, wiring="fixed"))
    layer.prune(0.8)
    layer.expand()
    tables = layer.tables
    pins, entries = tables.chosen_sources(), tables.tables >= 0.5
    assert torch.equal(torch.stack([tables.owners, pins[:, 0]], dim=1), layer.mask.nonzero())
    for neuron, inputs, table in zip(tables.owners, pins.tolist(), entries, strict=True):
        assert len(set(inputs)) == 4
        weights = [
            layer.weight[neuron, i].item() * (i == inputs[0] or not layer.mask[neuron, i])
            for i in inputs
        ]
        assert torch.equal(table, (2 * every_pattern(4) - 1) @ torch.tensor(weights) >= 0)


@pytest.mark.parametrize("keys", [dict(k=3), dict(k=4, tiles=(2, 3))])
def test_expanding_a_dense_layer_changes_nothing(keys):
    layer, x = LutnetLayer(16, 6, LayerPlan(**keys), Residual(2)).eval(), random_bits(200, 16)
    before = layer._sums(x)
    layer.expand()
    assert torch.equal(layer._sums(x), before)
    assert torch.equal(layer.train()._sums(x), before)


def test_shrinkage_removes_the_least_salient_pins_by_averaging():
    layer = LutnetLayer(3, 2, LayerPlan(k=3, wiring="fixed"))
    layer.expand()
    before = layer.tables.tables.data.uniform_().view(6, 2, 2, 2).clone()
    salience = {
        (node, pin): before[node].diff(dim=2 - pin).abs().sum()
        for node, pin in itertools.product(range(6), range(3))
    }
    gone = sorted(salience, key=salience.get)[:9]
    for node, pin in gone:
        before[node] = before[node].mean(dim=2 - pin, keepdim=True)
    layer.shrink(0.5)
    assert sorted(gone) == list(map(tuple, (~layer.tables.live).nonzero().tolist()))
    torch.testing.assert_close(layer.tables.tables.data, before.flatten(1))
    # However the entries move afterwards, training reads what the hardware will.
    layer.tables.tables.data.uniform_().round_()
    x = random_bits(128, 3)
    assert torch.equal(layer.tables.train()(x), layer.tables.eval()(x))


def test_pruning_and_shrinkage_save_area():
    def area(prune, shrink):
        layer = LutnetLayer(60, 20, LayerPlan(k=6))
        layer.prune(prune)
        layer.expand()
        layer.tables.tables.data.uniform_()
        layer.shrink(shrink)
        head = LutnetHead(20, 3, LayerPlan(kind="bnn"))
        return estimate(exported(nn.Sequential(layer, head), 60)).layers

    assert area(0.9, 0) < 0.25 * area(0.5, 0)
    assert area(0.5, 0.75) < 0.6 * area(0.5, 0)


@pytest.mark.parametrize("share", [0.95, 1])
@pytest.mark.parametrize("name", ["as published", "shrunk", "tiled"])
def test_neurons_and_layers_that_are_pruned_to_nothing(name, share):
    model, x = mlp(**PLANS[name]), random_bits(128, INPUTS)
    for layer in model:
        layer.prune(share)
        layer.expand()
        layer.shrink(0.5)
    assert model[0].sizes().min() == 0
    assert model(x).isfinite().all()
    assert_exact(model, x)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (dict(kind="bnn", shrink=0.5), "`shrink` is for kind lutnet"),
        (dict(stored=2), "`stored` needs `tiles`"),
        (dict(k=3, tiles=(2, 2), stored=2), "at least 4"),
        (dict(levels=4), "levels"),
    ],
)
def test_bad_plans(keys, message):
    with pytest.raises(LutnetError, match=message):
        validate(LayerPlan, keys)


def test_steps_out_of_order_and_shapes_that_do_not_fit():
    layer = LutnetLayer(6, 4, LayerPlan())
    with pytest.raises(LutnetError, match="Expand a layer before"):
        layer.shrink(0.5)
    with pytest.raises(LutnetError, match="from 0 to 1"):
        layer.prune(90)
    layer.expand()
    with pytest.raises(LutnetError, match="before expanding"):
        layer.prune(0.5)
    with pytest.raises(LutnetError, match="only once"):
        layer.expand()
    with pytest.raises(LutnetError, match="does not divide 6 inputs"):
        LutnetLayer(6, 4, LayerPlan(tiles=(4, 2)))
    with pytest.raises(LutnetError, match="not a divisor of the 2 channels"):
        LutnetLayer(6, 4, LayerPlan(tiles=(2, 2))).tile_over(Window(shape=(2, 1, 9), kernel=(1, 3)))
    with pytest.raises(LutnetError, match="2 equal levels"):
        LutnetLayer(7, 4, LayerPlan(), Residual(2))
    with pytest.raises(LutnetError, match="250,000 tables"):
        Schedule(LutnetLayer(1000, 500, LayerPlan(prune=0.5)), 10)
    with pytest.raises(LutnetError, match="at least one step, not 0"):
        Schedule(layer, 0)
    with pytest.raises(LutnetError, match="no `levels`"):
        LutnetHead(6, 3, LayerPlan(levels=2))


def test_the_documented_steps_learn():
    assert runpy.run_path(str(ROOT / "examples/lutnet_steps.py"))["accuracy"] > 0.8


def test_the_documented_recipe_builds_what_it_says():
    page = (ROOT / "docs/topics/layers.md").read_text("utf-8")
    [text] = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    layers = validate(Model, yaml.safe_load(text)["model"]).layers
    model = nn.Sequential(*Layered(layers, (INPUTS, 1, 1), 1, CLASSES, 6).modules)
    train(model, Schedule(model, 10), 10)
    assert [layer.tables and (layer.tables.k, layer.tables.levels) for layer in model] == [
        None,
        (4, 2),
        (5, 1),
    ]


def test_a_recipe_with_tiles_trains_to_a_tiled_network():
    layers = [dict(kind="lutnet", nodes=8, k=5, tiles=(1, 2), prune=0.8), dict(kind="lutnet")]
    trained = learn(task("classes"), quick(luts=None, model={"layers": layers}))
    assert trained.network.has_maps and trained.validation > 0.7
