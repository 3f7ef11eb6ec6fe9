"""Convolutional networks that the limits choose."""

import numpy as np
import pytest
import torch
from torch import nn

import lutnet
from lutnet.data.samples import Samples
from lutnet.data.targets import Classes, Value
from lutnet.errors import LutnetError
from lutnet.flow.resolve import resolve
from lutnet.netlist.design import MappedDesign
from lutnet.netlist.layers import Convolution
from lutnet.train.settings import Model, Settings
from lutnet.train.trainer.architecture import Architecture, wants_convolutions
from lutnet.train.trainer.convolution_trial import ConvolutionTrial
from lutnet.train.trainer.convolutions import with_convolutions
from lutnet.train.trainer.layered import Layered
from lutnet.train.trainer.learn import learn
from tests.train.cases import interrupted


def bars(count=400, regression=False):
    """Pictures with a bar anywhere, whose direction is the label."""
    generator = np.random.default_rng(0)
    labels = generator.integers(3, size=count)
    pictures = generator.integers(40, size=(count, 8, 9), dtype=np.uint8)
    for picture, label in zip(pictures, labels, strict=True):
        (row, column), along = generator.integers(1, 5, size=2), np.arange(3)
        picture[row + along * (label > 0), column + along * (label < 2)] = 255
    return Samples(
        names=tuple(f"p{index}" for index in range(72)),
        values=pictures.reshape(count, -1),
        targets=labels * 10.0 if regression else labels,
        target=Value() if regression else Classes(labels=("a", "b", "c")),
        image_shape=(1, 8, 9),
    )


def limits(steps=150, **fields):
    training = {"steps": steps, "batch": 128, "threads": 1}
    return Settings(**{"luts": 700, "cycles": 72, "ram": 0, "training": training} | fields)


def convolutions(network):
    return [layer for layer in network.layers if isinstance(layer, Convolution)]


def test_the_limits_choose_a_network_that_is_pruned_to_them_and_resumes(tmp_path):
    settings = limits()
    trained = learn(bars(), settings)
    plan = MappedDesign(trained.network, settings).plan
    assert 0.7 * 700 < plan.luts <= 700 and plan.interval == 72 and not plan.ram_bits
    assert trained.validation > 0.9
    start, layers = with_convolutions(bars(), settings).model.layers, convolutions(trained.network)
    assert layers[0].window.positions > 1 and not layers[0].weights.all()
    assert layers[-2].channels < start[-2].nodes

    with interrupted(ConvolutionTrial, 105):
        learn(bars(), settings, checkpoints=tmp_path)
    assert learn(bars(), settings, checkpoints=tmp_path).network == trained.network


def test_a_chosen_network_learns_a_value():
    trained = learn(bars(regression=True), limits(luts=900, cycles=500, ram=None))
    assert trained.network.has_maps and trained.validation > 0.7


def test_too_few_luts_for_convolutions_give_a_dense_network(caplog):
    assert with_convolutions(bars(), limits(luts=100)) is None
    assert "The smallest takes about" in caplog.text
    with pytest.raises(LutnetError, match="smallest budget here"):
        learn(bars(), limits(luts=1))


@pytest.mark.parametrize(
    "fields",
    [{"cycles": 71}, {"cycles": None}, {"model": {"kind": "bnn"}}, {"output": "scores"}],
    ids=str,
)
def test_what_needs_a_dense_network_gets_one(fields):
    assert wants_convolutions(bars(), limits())
    assert not wants_convolutions(bars(), limits(**fields))


def test_a_proof_is_refused_before_training(tmp_path):
    data = bars().values.reshape(-1, 8, 9), bars().targets
    with pytest.raises(LutnetError, match="stream"):
        lutnet.run(data, tmp_path, images=True, luts=700, cycles=72, formal=True)


def test_a_board_gives_its_ram_and_keeps_room_for_its_shell():
    data = bars().values.reshape(-1, 8, 9), bars().targets
    recipe, _ = resolve(data, {"images": True, "board": "icebreaker", "luts": 5280, "cycles": 999})
    assert (recipe.ram, recipe.clock) == (30 * 4096, 12) and recipe.luts < 5000


@pytest.mark.parametrize("seed", range(30))
def test_pictures_of_any_shape_get_layers_that_fit_them(seed):
    generator = np.random.default_rng(seed)
    rows, columns = np.exp(generator.uniform(np.log(4), np.log(300), 2)).astype(int).tolist()
    shape, cycles = (1 + seed % 3, rows, columns), rows * columns * int(generator.choice([1, 30]))
    layers = Architecture(shape, 5, cycles, 1 + seed % 2).layers(6)
    model = nn.Sequential(*Layered(layers, shape, 4, 5, 6).modules)
    assert model(torch.rand(2, *shape)).shape == (2, 5)
    assert model[-1].in_features < 1000


def test_dim_pictures_keep_more_bits_than_ink():
    ink, architecture = bars(), Architecture((1, 8, 9), 3, 72, 1)
    dim = bars()
    dim.values[1:] //= 16
    assert architecture.input_bits(ink) == 1 and architecture.input_bits(dim) >= 4


def test_removing_channels_that_nothing_reads_changes_no_score():
    torch.manual_seed(0)
    layers = Model(layers=[dict(nodes=5, kernel=3, pool=2, bits=2), dict(nodes=6, kernel=2)]).layers
    first, second, head = model = nn.Sequential(*Layered(layers, (2, 9, 9), 3, 4, 6).modules)
    second.mask.view(6, 5, -1)[:, [1, 3]] = 0
    head.mask.view(4, 6, -1)[:, [0, 5]] = 0
    words = torch.randint(8, (50, 2, 9, 9)).float()
    for _ in range(20):
        model(words)
    before = model.eval()(words)
    first.keep(torch.arange(2), torch.tensor([0, 2, 4]))
    second.keep(torch.tensor([0, 2, 4]), torch.arange(1, 5))
    head.keep(torch.arange(1, 5))
    assert len(before.unique(dim=0)) > 20 and second.weight.shape == (4, 12)
    torch.testing.assert_close(model(words), before)
