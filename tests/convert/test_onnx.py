import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from lutnet import LutnetError
from lutnet.convert.load import load_graph
from lutnet.convert.to_onnx import linear_file
from lutnet.numerics import graph as g
from lutnet.numerics.evaluate import evaluate
from tests.convert.modules import module_cases

EXPORTED = Path(__file__).parent / "exported"
RNG = np.random.default_rng(0)


def single(kind, shape, *constants, opset=21, **attributes):
    names = [
        "x" if each is ... else "" if each is None else f"c{n}" for n, each in enumerate(constants)
    ]
    stored = [
        numpy_helper.from_array(np.array(each), name)
        for name, each in zip(names, constants, strict=True)
        if name.startswith("c")
    ]
    graph = helper.make_graph(
        [helper.make_node(kind, ["x", *names], ["y"], "only", **attributes)],
        "single",
        [helper.make_tensor_value_info("x", onnx.TensorProto.DOUBLE, ["batch", *shape])],
        [helper.make_empty_tensor_value_info("y")],
        stored,
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])


def normal(*shape):
    return RNG.normal(size=shape)


@pytest.mark.parametrize("name", [path.stem for path in sorted(EXPORTED.glob("*.onnx"))])
def test_what_keras_and_torch_really_export(name):
    stored = np.load(EXPORTED / f"{name}.npz")
    found = evaluate(load_graph(EXPORTED / f"{name}.onnx"), stored["x"])
    np.testing.assert_allclose(found, stored["y"], atol=2e-6)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["residual", "dense", "pools"])
@pytest.mark.parametrize(("opset", "axes"), [(11, None), (17, {"x": {0: "batch"}})])
def test_what_the_torchscript_exporter_writes(name, opset, axes, tmp_path):
    module, shape = module_cases()[name]
    x, path = torch.randn(3, *shape), tmp_path / "model.onnx"
    if name == "pools":
        module[0] = torch.nn.Conv2d(4, 6, 3, padding=2, dilation=2, groups=2)
    options = {"opset_version": opset, "input_names": ["x"], "dynamic_axes": axes}
    torch.onnx.export(module.eval(), (x[:1],), path, dynamo=False, **options)
    np.testing.assert_allclose(evaluate(load_graph(path), x), module(x).detach(), atol=2e-6)


@pytest.mark.parametrize(
    "model",
    [
        single("Gemm", [4], normal(4, 3), normal(1, 3), alpha=0.5, beta=2.0),
        single("MatMul", [2, 4], normal(4)),
        single("Conv", [4, 6, 7], normal(2, 2, 3, 2), group=2, strides=[2, 1], pads=[0, 1, 2, 0]),
        single("Conv", [2, 6], normal(3, 2, 2), normal(3), auto_pad="SAME_LOWER"),
        single("Conv", [1, 4, 4, 4], normal(2, 1, 2, 2, 2), dilations=[1, 2, 3]),
        single("BatchNormalization", [3, 2], *normal(3, 3), RNG.random(3), epsilon=0.25),
        single("MaxPool", [2, 6, 6], kernel_shape=[3, 3], strides=[2, 2], ceil_mode=1),
        single("AveragePool", [2, 5, 6], kernel_shape=[2, 3], auto_pad="SAME_UPPER"),
        single("AveragePool", [2, 5], kernel_shape=[3], pads=[1, 2], count_include_pad=1),
        single("GlobalMaxPool", [2, 3, 4]),
        single("ReduceMean", [2, 3, 4], [1, -1], keepdims=0),
        single("Pad", [3, 4], [0, 1, 2, 0, 0, 1], 1.5),
        single("Pad", [3, 4], [2, 1], None, [-1], mode="wrap"),
        single("Transpose", [2, 3, 4], perm=[0, 3, 1, 2]),
        single("Reshape", [2, 6], [0, -1, 4]),
        single("Clip", [5], None, 0.25),
        single("Clip", [5], min=-0.5, max=0.5, opset=9),
        single("Elu", [5], alpha=0.5),
        single("Softmax", [3, 4], axis=1),
        single("Sum", [3], ..., normal(3)),
        single("Div", [3, 2], normal(3, 1)),
    ],
    ids=lambda model: model.graph.node[0].op_type,
)
def test_each_operation_against_the_reference_evaluator(model):
    graph = load_graph(model)
    x = normal(3, *graph.input_shape)
    [wanted] = ReferenceEvaluator(model).run(None, {"x": x})
    assert evaluate(graph, x).shape == wanted.shape
    np.testing.assert_allclose(evaluate(graph, x), wanted, atol=1e-12)


def test_an_old_softmax_runs_over_all_later_axes():
    y = evaluate(load_graph(single("Softmax", [3, 4], opset=11)), normal(2, 3, 4))
    np.testing.assert_allclose(y.sum((1, 2)), 1)


@pytest.mark.parametrize(
    ("model", "named"),
    [
        (single("Erf", [3]), r"Erf \(node 'only'\)"),
        (single("Concat", [3], ..., axis=0), "Concat.*across the batch"),
        (single("ArgMax", [3, 2], axis=1), "all the scores"),
        (single("Relu", [3], domain="com.example"), "com.example"),
        (single("Mul", [3], ...), "Mul.*constant"),
        (single("MatMul", [2], ...), "constant weights"),
        (single("MatMul", [2], normal(3, 3)), "do not fit"),
        (single("MatMul", [1], [[np.nan]]), "NaN"),
        (single("Transpose", [2], perm=[1, 0]), "batch"),
        (single("Cast", [2], to=onnx.TensorProto.INT8), "Cast"),
        (single("Conv", [1, 3]), "Conv"),
        (single("Relu", ["height"]), "leaves its input's shape open"),
        (single("Relu", [1 << 20, 1 << 20]), "values"),
    ],
)
def test_anything_else_is_refused_by_name(model, named):
    with pytest.raises(LutnetError, match=named):
        load_graph(model)


def test_a_split_layer_is_joined():
    kinds = [type(op) for op in load_graph(EXPORTED / "keras_dense.onnx").ops]
    assert kinds[:3] == [g.Dense, g.Scale, g.Nonlinearity] and kinds[-2:] == [
        g.Dense,
        g.Nonlinearity,
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("cut.onnx", (EXPORTED / "keras_dense.onnx").read_bytes()[:900], "damaged"),
        ("empty.onnx", b"", "no operations"),
        ("model.pt", b"PK", "torch.onnx.export"),
    ],
    ids=["cut", "empty", "pickle"],
)
def test_other_files_are_refused(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(LutnetError, match=message):
        load_graph(tmp_path / name)


def test_weights_in_a_file_of_their_own(tmp_path):
    weight, path = normal(40, 30), tmp_path / "m.onnx"
    onnx.save(single("MatMul", [40], weight), path, save_as_external_data=True, location="m.data")
    assert np.array_equal(load_graph(path).ops[0].weight, weight.T)
    with pytest.raises(LutnetError, match="without its external data"):
        load_graph(onnx.load(path, load_external_data=False))
    for spoil in (lambda data: data.write_bytes(b"cut"), Path.unlink):
        spoil(tmp_path / "m.data")
        with pytest.raises(LutnetError, match="weights in another file"):
            load_graph(path)


def test_a_linear_model_keeps_its_labels_and_box(tmp_path):
    (tmp_path / "m.onnx").write_bytes(
        linear_file([[0.1, 2]], [3], labels=["a", "b"], low=[0, -1], high=[1, 5])
    )
    onnx.checker.check_model(tmp_path / "m.onnx")
    graph = load_graph(tmp_path / "m.onnx")
    assert graph.labels == ("a", "b") and np.array_equal(graph.box, [[0, -1], [1, 5]])
    assert evaluate(graph, [[1, 1]]) == 0.1 + 2 + 3


def test_an_onnx_file_is_bounded_without_torch():
    code = (
        "import sys, lutnet; lutnet.precision_bound(sys.argv[1]); sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, EXPORTED / "keras_mobile.onnx"], check=True)
