import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F

from lutnet import LutnetError
from lutnet.convert.load import load_graph
from lutnet.numerics import graph as g
from lutnet.numerics.evaluate import ACCUMULATIONS, evaluate
from lutnet.numerics.rewrite import folded, normalised
from tests.convert.modules import module_cases
from tests.graphs import dense_graph

CASES = module_cases()


class Calls(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def agrees(module, shape):
    x = np.random.default_rng(1).normal(size=(5, *shape))
    wanted = module(torch.tensor(x)).detach().numpy()
    graph = load_graph(module, shape)
    for accumulate in ACCUMULATIONS:
        np.testing.assert_allclose(evaluate(graph, x, np.copy, accumulate), wanted, atol=1e-12)
    low, high = x.min(0), x.max(0)
    rewritten = folded(normalised(graph, low, high))
    np.testing.assert_allclose(
        evaluate(rewritten, 2 * (x - low) / (high - low) - 1), wanted, atol=1e-12
    )


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("name", CASES)
def test_a_module_computes_what_torch_does(name):
    module, shape = CASES[name]
    agrees(module.double(), shape)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: F.avg_pool2d(x, 3, 2, 1, ceil_mode=True),
        lambda x: F.avg_pool2d(x, 2, 3, 1, ceil_mode=True, count_include_pad=False),
        lambda x: F.avg_pool2d(x, (2, 3), divisor_override=5),
        lambda x: F.max_pool2d(x, 2, 3, 1, dilation=2, ceil_mode=True),
        lambda x: torch.max_pool2d(x, (3, 2)),
        lambda x: x.mean((1, 3)),
        lambda x: x.amax(2, keepdim=True),
        lambda x: F.pad(x, (2, -1, 1, 1), mode="replicate").transpose(1, 2),
        lambda x: 1 - 2 * torch.tanh(x).sub(x, alpha=3),
        lambda x: -x.clamp(max=0.5).unsqueeze(1).flatten(2) @ torch.ones(96, 2, dtype=x.dtype),
    ],
)
def test_functions_and_their_options(function):
    agrees(Calls(function), (2, 6, 8))


@pytest.mark.parametrize(
    ("module", "named"),
    [
        (nn.Sequential(nn.Linear(4, 4), nn.GELU()), r"gelu \(in GELU '1'\)"),
        (nn.LayerNorm(4), "LayerNorm"),
        (nn.LSTM(4, 2), "LSTM"),
        (nn.BatchNorm1d(4, track_running_stats=False), "no running statistics"),
        (nn.Softmax(0), "across the batch"),
        (nn.Linear(3, 2), r"fails on an input of shape \(4,\)"),
        (Calls(lambda x: x * x), "mul.*constant"),
        (Calls(lambda x: torch.cat([x, x])), "cat.*across the batch"),
        (Calls(lambda x: x.relu() if x.sum() > 0 else x), "sum"),
        (Calls(lambda x: x.transpose(0, 1).reshape(2, 4)), "batch"),
        (Calls(lambda x: x.to(torch.int32).float()), "floating-point"),
        (Calls(F.dropout), "even in eval mode"),
        (Calls(lambda x: x / 0), "infinity"),
        (Calls(lambda x: x.view(-1, 2, 2).relu_().flatten(1) + x), "in place"),
        (Calls(lambda x: {"y": x}), "must return tensors"),
    ],
)
def test_anything_else_is_refused_by_name(module, named):
    with pytest.raises(LutnetError, match=named):
        load_graph(module, (4,))


def test_what_escapes_the_tracer_is_caught():
    def hidden(x):
        with torch._C.DisableTorchFunction():
            square = x.square().sum()
        return x + square

    with pytest.raises(LutnetError, match="cannot be traced"):
        load_graph(Calls(hidden), (4,))


def test_the_module_is_read_in_eval_mode_and_left_alone():
    module = nn.Sequential(nn.Linear(3, 2), nn.BatchNorm1d(2), nn.Dropout())
    graph = load_graph(module)
    assert [type(op) for op in graph.ops] == [g.Dense, g.Scale]
    assert module[1].training and module[1].num_batches_tracked == 0
    assert not module[0]._forward_hooks


def test_equal_quantities_share_a_number():
    difference = load_graph(Calls(lambda x: x.tanh() - x.view(-1, 2, 2).flatten(1).tanh()), (4,))
    assert difference.ops[-1].inputs == (1, 1)


def test_emulated_float32_is_a_float32_loop():
    rng = np.random.default_rng(0)
    weight, bias, x = (rng.normal(size=size).astype(np.float32) for size in ((3, 6), 3, (50, 6)))
    p = x[:, None] * weight
    wanted = {
        "running": p.cumsum(-1)[..., -1] + bias,
        "tree": ((p[..., 0] + p[..., 1]) + (p[..., 2] + p[..., 3]))
        + (p[..., 4] + p[..., 5])
        + bias,
        "exact": (x.astype(float) @ weight.T + bias).astype(np.float32),
    }
    graph = dense_graph([(weight, bias)])
    for accumulate, result in wanted.items():
        found = evaluate(graph, x, lambda v: v.astype(np.float32).astype(float), accumulate)
        assert np.array_equal(found, result)
