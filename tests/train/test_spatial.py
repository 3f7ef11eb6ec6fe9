import numpy as np
import pytest
import torch
from torch import nn

from lutnet.data.quantisers import Range
from lutnet.data.samples import Samples
from lutnet.data.targets import Classes, Value
from lutnet.errors import LutnetError
from lutnet.netlist import file
from lutnet.netlist.evaluate import evaluate, evaluate_values
from lutnet.netlist.window import Window
from lutnet.train.export import export
from lutnet.train.lut import LutLayer
from lutnet.train.settings import Model, Settings
from lutnet.train.spatial import Convolution, XnorConvolution, XnorScores
from lutnet.train.trainer.layered import Layered
from lutnet.train.trainer.learn import learn
from lutnet.train.trainer.schedule_trial import ScheduleTrial
from lutnet.validation import validate
from tests.networks import assert_conforms
from tests.train.cases import interrupted

STACKS = {
    "bnn on colour words": (
        (3, 9, 8),
        4,
        [
            dict(nodes=6, kernel=3, padding=1, pool=2),
            dict(nodes=5, kernel=3, padding=1, fill=0),
            dict(nodes=5, kernel=(3, 1), padding=(1, 0), stride=(2, 1), fill=1),
            dict(nodes=7),
        ],
    ),
    "bnn that gives words": (
        (2, 8, 9),
        3,
        [
            dict(nodes=5, kernel=3, padding=1, pool=2, bits=2, prune=0.5),
            dict(nodes=4, kernel=3, padding=1, bits=3),
            dict(nodes=14, bits=2),
        ],
    ),
    "bnn on a signal": ((2, 1, 21), 1, [dict(nodes=6, kernel=5, stride=2, padding=2, pool=3)]),
    "lut": (
        (1, 7, 7),
        2,
        [
            dict(kind="lut", nodes=6, kernel=3, padding=1, fill=0, pool=2),
            dict(kind="lut", nodes=8, kernel=3, padding=1, fill=1),
            dict(kind="lut", nodes=12, k=3),
        ],
    ),
    "lutnet with levels": (
        (2, 6, 6),
        2,
        [
            dict(kind="lutnet", nodes=4, kernel=3, padding=1, prune=0.5, levels=2),
            dict(nodes=4, kernel=2, stride=2),
            dict(kind="lutnet", prune=0.5),
        ],
    ),
    "pooled lutnet": ((1, 1, 16), 1, [dict(kind="lutnet", nodes=4, kernel=5, pool=2, prune=0.3)]),
    "every kind": (
        (3, 6, 7),
        2,
        [
            dict(nodes=6, kernel=3, padding=1, pool=(1, 2)),
            dict(kind="lutnet", nodes=4, kernel=3, padding=1, stride=(2, 1), prune=0.8, levels=2),
            dict(kind="lutnet", nodes=6, kernel=3, padding=1, fill=1, tiles=(9, 2), prune=0.3),
            dict(kind="lut", nodes=8, kernel=2, k=3),
        ],
    ),
}


def stirred(shape, bits, layers):
    """A model whose norms have every sign of gain, and whose LUTNet layers are expanded."""
    torch.manual_seed(1)
    model = nn.Sequential(*Layered(Model(layers=layers).layers, shape, bits, 3, 4).modules)
    for module in model.modules():
        if getattr(getattr(module, "plan", None), "kind", None) == "lutnet":
            module.prune(module.plan.prune)
            module.expand()
    for module in model.modules():
        if isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d):
            module.momentum = 1.0
            module.weight.data.normal_()[0] = 0
            module.bias.data.normal_(0, 0.3)
        if type(module) is LutLayer:
            module.tables.data.uniform_(0, 0.7 if module.k == 4 else 1)
        if hasattr(module, "binarise"):
            module.binarise()
    words = torch.randint(1 << bits, (200, int(np.prod(shape))))
    model(words.float()).sum().backward()
    inputs = [Range(name=f"x{i}", bits=bits, low=0, step=1) for i in range(words.shape[1])]
    return model.eval(), inputs, words


@pytest.mark.parametrize("name", STACKS)
def test_the_network_is_what_torch_computes(name):
    model, inputs, words = stirred(*STACKS[name])
    network = file.loads(file.dumps(export(model, inputs)))
    logits = model(words.float()).detach().numpy().astype(float)
    scores = evaluate_values(network, words.numpy(), network.scores)
    assert len(np.unique(scores, axis=0)) > 3
    # Logits are the scores on another scale.
    ahead, logits = scores - scores[:, :1], logits - logits[:, :1]
    np.testing.assert_allclose(
        logits / np.abs(logits).max(), ahead / np.abs(ahead).max(), atol=1e-4
    )


@pytest.mark.parametrize(
    ("name", "folds"), [("every kind", 2), ("bnn on a signal", None), ("bnn that gives words", 2)]
)
def test_the_verilog_and_its_netlist_are_what_torch_computes(tmp_path, name, folds):
    model, inputs, words = stirred(*STACKS[name])
    classes = model(words.float()).detach().numpy().argmax(axis=1)
    assert len(set(classes)) == 3
    options = {"family": "ice40", "scores": True, "folds": folds}
    result = assert_conforms(
        export(model, inputs), tmp_path, words=words.numpy(), expected=classes, **options
    )
    assert any("netlist" in check.subject for check in result.checks)


@pytest.mark.parametrize(("fill", "dot"), [(0, 4), (1, 9), (-1, -1)])
def test_padding_counts_as_it_is_told(fill, dot):
    window = Window(shape=(1, 2, 2), kernel=(3, 3), padding=(1, 1))
    layer = XnorConvolution(window, 2, fill=fill).eval()
    layer.weight.data.fill_(1)
    # On bits of 0 and 1, nine weights of +1 sum to (dot + 9) / 2.
    layer.norm.running_mean[:] = (torch.tensor([dot - 0.5, dot + 0.5]) + 9) / 2
    assert layer(torch.ones(1, 4)).flatten().tolist() == [1] * 4 + [0] * 4


def test_pooling_comes_before_a_falling_threshold():
    """The greatest of 1 and 3, and then sign(2 - x), is 0."""
    pool = Window(shape=(1, 1, 2), kernel=(1, 2), stride=(1, 2))
    layer = XnorConvolution(Window(shape=(1, 1, 2)), 1, words=True, pool=pool)
    head = XnorScores((1, 1, 1), 2)
    layer.weight.data.fill_(1)
    layer.norm.weight.data.fill_(-1)
    layer.norm.bias.data.fill_(2)
    head.weight.data[:, 0] = torch.tensor([-1.0, 1.0])
    inputs = [Range(name=name, bits=2, low=0, step=1) for name in "ab"]
    words = np.array([[1, 3], [1, 1], [3, 3]])
    network = export(nn.Sequential(layer, head).eval(), inputs)
    assert evaluate(network, words).tolist() == [0, 1, 0]
    assert layer(torch.tensor(words).float()).flatten().tolist() == [0, 1, 0]


def test_a_convolution_sees_the_windows_of_conv2d():
    window = Window(shape=(2, 5, 6), kernel=(3, 2), stride=(2, 1), padding=(1, 0))
    dense, x = nn.Linear(window.size, 3), torch.rand(4, 2, 5, 6)
    expected = torch.conv2d(x, dense.weight.view(3, 2, 3, 2), dense.bias, (2, 1), (1, 0))
    torch.testing.assert_close(Convolution(dense, window)(x), expected)


def pulses(count=600, regression=False):
    """Signals with a pulse anywhere, whose width is the label."""
    generator = np.random.default_rng(0)
    labels, starts = generator.integers(3, size=count), generator.integers(1, 16, size=count)
    time = np.arange(24)
    values = (time >= starts[:, None]) & (time <= (starts + 2 * labels)[:, None])
    return Samples(
        names=tuple(f"t{index}" for index in time),
        values=values + generator.normal(0, 0.03, values.shape),
        targets=labels * 10.0 if regression else labels,
        target=Value() if regression else Classes(labels=("a", "b", "c")),
    )


def settings(layers, steps=250):
    return Settings(
        inputs={"shape": (1, 24), "bits": 2},
        model={"layers": layers},
        training={"steps": steps, "batch": 128, "threads": 1},
        augment=False,
    )


@pytest.mark.parametrize(
    "first",
    [dict(kind="bnn"), dict(kind="lut"), dict(kind="lutnet", prune=0.5)],
    ids=lambda layer: layer["kind"],
)
def test_each_kind_of_convolution_learns(first):
    layers = [first | dict(nodes=12, kernel=5, padding=2, pool=24), dict(nodes=24)]
    trained = learn(pulses(), settings(layers))
    assert trained.network.has_maps and trained.validation > 0.9
    assert trained.history[-1]["validation"] == pytest.approx(trained.validation)


def test_a_convolution_learns_a_value():
    layers = [dict(nodes=12, kernel=5, padding=2, pool=24), dict(nodes=12)]
    assert learn(pulses(regression=True), settings(layers)).validation > 0.8


def test_an_interrupted_schedule_resumes_to_the_same_model(tmp_path):
    layers = [dict(kind="lutnet", nodes=4, kernel=5, pool=4, prune=0.5)]
    recipe = settings(layers, 210).model_copy(update={"augment": Settings().augment})
    whole = learn(pulses(200), recipe).network
    with interrupted(ScheduleTrial, 150):
        learn(pulses(200), recipe, checkpoints=tmp_path)
    assert list(tmp_path.iterdir())
    assert learn(pulses(200), recipe, checkpoints=tmp_path).network == whole


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"model": {"layers": [dict(nodes=4, pool=2)]}}, "`pool` needs `kernel`"),
        ({"model": {"layers": [{}, dict(nodes=4)]}}, "but the last needs `nodes`"),
        ({"model": {"layers": [dict(nodes=4, k=3)]}}, "bnn layer has no tables"),
        ({"model": {"layers": [dict(kind="lut", nodes=3, prune=0.5)]}}, "not for kind lut"),
        ({"model": {"layers": [{}], "hidden": [4]}}, "`hidden` cannot go"),
        ({"model": {"layers": [dict(nodes=4, kernel=3)]}, "inputs": {}}, "inputs.shape"),
        ({"model": {"layers": [dict(nodes=4, kernel=25)]}}, "Layer 1 .* does not fit"),
        ({"model": {"layers": [dict(nodes=4, kernel=2, padding=1)]}}, "less than half"),
        ({"model": {"layers": [dict(nodes=64, kernel=5)]}, "luts": 20}, "LUTs"),
        ({"model": {"layers": [dict(nodes=4, kernel=3, padding=1, fill=1)]}}, "padded with 0"),
        ({"model": {"layers": [dict(kind="lut", nodes=7)]}}, "multiple of 3, not 7"),
        ({"model": {"layers": [dict(nodes=9000, kernel=3)] * 2}}, "Layer 2 .* 243,000,000 weights"),
        ({"inputs": {"shape": [5, 5]}}, "takes 25 features"),
    ],
)
def test_mistakes_in_the_layers_are_named(fields, message):
    with pytest.raises(LutnetError, match=message):
        learn(pulses(30), validate(Settings, {"inputs": {"shape": [1, 24]}} | fields))
