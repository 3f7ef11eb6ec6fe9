"""What exporters commonly write, against torch, scikit-learn and onnxruntime."""

from itertools import product

import numpy as np
import onnxruntime
import pytest
import torch
from onnx import helper, numpy_helper
from skl2onnx import to_onnx
from sklearn import linear_model, neural_network, pipeline, preprocessing, svm
from torch import nn
from torch.nn import functional as F

import lutnet
from lutnet.convert.load import load_graph
from lutnet.numerics.evaluate import evaluate
from lutnet.numerics.formats import parse_format
from lutnet.studies.precision.emulation import emulate

pytestmark = pytest.mark.filterwarnings("ignore")
X = np.random.default_rng(0).uniform(-1, 1, (300, 4)).astype(np.float32)


class Then(nn.Module):
    def __init__(self, function):
        super().__init__()
        torch.manual_seed(0)
        self.linear, self.function = nn.Linear(4, 6), function

    def forward(self, x):
        return self.function(self.linear(x), x)


CALLS = {
    "leaky": lambda h, x: F.leaky_relu(h, 0.3),
    "prelu": lambda h, x: F.prelu(h, torch.linspace(-1, 2, 6)),
    "slices": lambda h, x: h[:, 1:5:2] + x[:, [3, 0]] - h[:, -2:],
    "column": lambda h, x: h[:, 2],
    "chunks": lambda h, x: torch.sub(*h.chunk(2, 1)),
    "cat": lambda h, x: torch.cat([h.relu(), x, h[:, :1]], -1),
    "stack": lambda h, x: torch.stack([h[:, :4], x], 2).sum(1),
    "sum": lambda h, x: h.reshape(-1, 2, 3).sum(1, keepdim=True),
    "squeeze": lambda h, x: h.unsqueeze(1).squeeze().relu(),
    "two outputs": lambda h, x: (h[:, :2], h.sum(1)),
    "log softmax": lambda h, x: F.log_softmax(h, 1),
}


def flat(result):
    parts = result if isinstance(result, tuple) else [result]
    return torch.hstack([each.reshape(len(X), -1) for each in parts]).detach().numpy()


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("route", ["torch", "onnx", "onnx with any batch"])
def test_a_call_is_imported_as_torch_computes_it(name, route, tmp_path):
    model = module = Then(CALLS[name])
    if route != "torch":
        model, axes = tmp_path / "m.onnx", {"x": {0: "n"}} if "any" in route else None
        options = {"input_names": ["x"], "dynamic_axes": axes, "dynamo": False}
        torch.onnx.export(module, (torch.zeros(1, 4),), model, **options)
    found = evaluate(load_graph(model), X).reshape(len(X), -1)
    np.testing.assert_allclose(found, flat(module(torch.tensor(X))), atol=1e-5)


@pytest.mark.parametrize("name", ["leaky", "cat", "stack", "two outputs"])
def test_a_regression_gives_all_its_numbers(name, tmp_path):
    module = Then(CALLS[name])
    lutnet.precision_fix(module, tmp_path, box=(-1, 1), error=0.01, task="regression")
    assert np.abs(lutnet.predict(tmp_path, X) - flat(module(torch.tensor(X)))).max() <= 0.01


def test_several_numbers_are_a_classifier_by_default_and_it_says_so(tmp_path, caplog):
    module = Then(CALLS["leaky"])
    lutnet.precision_fix(module, tmp_path, box=(-1, 1), word=16)
    assert "--task regression" in caplog.text
    assert np.mean(lutnet.predict(tmp_path, X) == flat(module(torch.tensor(X))).argmax(1)) > 0.99


def test_the_bound_holds_through_a_log_softmax():
    graph = load_graph(Then(lambda h, x: F.log_softmax(8 * h, 1)))
    rounded = emulate(graph, X, parse_format("float16"), "running")
    seen = np.abs(rounded - evaluate(graph, X)).max()
    bound = lutnet.precision_bound(graph, X, precision=11, exponent=5).floating
    assert seen <= bound.absolute * bound.u < 30 * seen


MLP = neural_network.MLPClassifier((5,), solver="lbfgs", max_iter=20, random_state=0)
THREE = np.array(["z", "a", "m"])[X[:, :3].argmax(1)]
TWO = np.where(X[:, 0] > X[:, 1], 7, -2)


@pytest.mark.parametrize("y", [TWO, THREE], ids=["two", "three"])
@pytest.mark.parametrize(
    ("model", "zipmap"),
    [*product([linear_model.LogisticRegression(), MLP], [True, False]), (svm.LinearSVC(), None)],
)
def test_a_scikit_learn_classifier_keeps_its_labels(model, zipmap, y, tmp_path):
    x = 3 * X + 5
    fitted, options = model.fit(x, y), None
    if zipmap is not None:  # skl2onnx cannot write a pipeline that ends in a LinearSVC.
        fitted = pipeline.make_pipeline(preprocessing.StandardScaler(), model).fit(x, y)
        options = {id(model): {"zipmap": zipmap}}
    lutnet.precision_fix(to_onnx(fitted, x[:1], options=options), tmp_path, box=(2, 8), word=16)
    assert np.mean(lutnet.predict(tmp_path, x) == fitted.predict(x)) > 0.99


def test_a_scikit_learn_regressor():
    fitted = pipeline.make_pipeline(preprocessing.MinMaxScaler(), linear_model.Ridge())
    fitted.fit(X, X[:, :2] * [3, -1] + X[:, 2:])
    found = evaluate(load_graph(to_onnx(fitted, X[:1])), X)
    np.testing.assert_allclose(found, fitted.predict(X), atol=1e-5)


def test_quantisers_saturate_as_in_onnxruntime_and_differ_by_their_rounding(caplog):
    constants = {
        "step": np.float32([0.004, 0.005, 0.002, 0.01]),
        "zero": np.int8([0, 20, -30, 5]),
        "codes": np.int8([[3, -7], [50, 1], [-128, 4], [9, 9]]),
        "unit": np.float32(0.01),
    }
    nodes = [
        helper.make_node("QuantizeLinear", ["x", "step", "zero"], ["q"]),
        helper.make_node("DequantizeLinear", ["q", "step", "zero"], ["d"]),
        helper.make_node("DequantizeLinear", ["codes", "unit"], ["w"]),
        helper.make_node("MatMul", ["d", "w"], ["y"]),
    ]
    ports = ([helper.make_tensor_value_info(n, 1, ["n", w])] for n, w in (("x", 4), ("y", 2)))
    stored = [numpy_helper.from_array(np.array(value), name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "qdq", *ports, stored)
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 13)])
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    [wanted] = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, {"x": X})
    rounding = constants["step"] / 2 @ np.abs(0.01 * constants["codes"]) + 1e-6
    assert (np.abs(evaluate(load_graph(model), X) - wanted) <= rounding).all()
    assert "not their rounding" in caplog.text
