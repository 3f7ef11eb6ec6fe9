"""Teachers of every kind. Most tests stop at what training would be shown, which is quick."""

import numpy as np
import pandas as pd
import pytest
import torch
import xgboost
from skl2onnx import to_onnx
from sklearn import compose, ensemble, linear_model, pipeline, preprocessing, svm
from sklearn.metrics import accuracy_score
from torch import nn

import lutnet
from lutnet import LutnetError
from lutnet.data.guidance import decided
from lutnet.flow.resolve import resolve
from lutnet.measures import measure_rows

pytestmark = pytest.mark.filterwarnings("ignore")
RNG = np.random.default_rng(0)
X = (RNG.normal(size=(600, 3)) * [1, 50, 0.01] + [0, 1000, 0]).astype(np.float32)
Z = (X - X.mean(0)) / X.std(0)
KINDS = np.array(["b", "c", "a"])[Z.argmax(1)]
TABLE = pd.DataFrame(X, columns=["p-t", "mass", "gap"]).assign(
    colour=RNG.choice(["red", "dark blue"], len(X)), id=np.arange(len(X))
)
IS_TOP = (Z[:, 0] > 0) ^ (TABLE.colour == "red").to_numpy()
SMALL = {"effort": 0.01, "model": {"hidden": [12], "votes": 9}}


def shown(data, teacher, **options):
    """The training samples, of which there are all of X."""
    test = data if isinstance(data, str) else data[:9] if not isinstance(data, tuple) else None
    test = (data[0][:9], data[1][:9]) if test is None else test
    return resolve(data, {"teacher": teacher, "test": test, **options})[1].train


def labels_of(samples):
    return np.array(samples.target.typed_labels)[decided(samples)]


def scaled(model):
    return pipeline.make_pipeline(preprocessing.StandardScaler(), model)


@pytest.fixture(scope="module")
def logistic():
    return scaled(linear_model.LogisticRegression()).fit(X, KINDS)


@pytest.mark.parametrize("form", ["estimator", "method", "zipmap", "tensor", "fixed batch", "soft"])
def test_probabilities_reach_their_own_classes(logistic, form):
    teacher = {"estimator": logistic, "method": logistic.predict_proba}.get(form)
    classes = ["c", "a", "b"]
    if form == "soft":
        teacher = logistic.predict_proba(X)[:, [2, 0, 1]]
    elif teacher is None:
        teacher = to_onnx(logistic, X[:1], options={"zipmap": form == "zipmap"})
        if form == "fixed batch":
            teacher.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 7
    samples = shown((X, KINDS) if form == "soft" else X, teacher, classes=classes)
    assert samples.target.labels == tuple(classes)
    np.testing.assert_allclose(samples.soft, logistic.predict_proba(X)[:, [2, 0, 1]], atol=1e-4)


def test_numbered_classes_stand_for_the_sorted_labels():
    model = xgboost.XGBClassifier(n_estimators=5, n_jobs=1)
    model.fit(X, np.unique(KINDS, return_inverse=True)[1])
    for teacher in model, model.get_booster():
        assert np.mean(labels_of(shown((X, KINDS), teacher)) == KINDS) > 0.95


@pytest.mark.parametrize("form", ["frame", "csv", "onnx"])
def test_columns_are_found_by_name_and_texts_stay_texts(form, tmp_path):
    read = TABLE[["id", "colour", "p-t"]]
    encoder = compose.make_column_transformer(
        (preprocessing.OneHotEncoder(), ["colour"]), remainder="passthrough"
    )
    forest = ensemble.RandomForestClassifier(5, random_state=0)
    model = pipeline.make_pipeline(encoder, forest).fit(read, IS_TOP * 1)
    data, teacher = TABLE.assign(top=IS_TOP * 1), model
    if form != "frame":
        data.to_csv(data := str(tmp_path / "table.csv"), index=False)
    if form == "onnx":
        (teacher := tmp_path / "m.onnx").write_bytes(to_onnx(model, read[:1]).SerializeToString())
    samples = shown(data, teacher)
    assert (samples.names, samples.target.name) == (("p-t", "colour", "id"), "top")
    np.testing.assert_allclose(samples.soft, model.predict_proba(read), atol=1e-6)


def test_the_categories_of_xgboost_keep_their_codes():
    kinds = pd.Categorical(TABLE.colour, categories=["red", "green", "dark blue"])
    frame = TABLE[["p-t"]].assign(colour=kinds, floor=pd.Categorical(TABLE.id % 3 + 5))
    model = xgboost.XGBClassifier(n_estimators=5, enable_categorical=True, n_jobs=1)
    model.fit(frame, IS_TOP ^ (frame.floor == 6))
    np.testing.assert_allclose(shown(frame, model).soft, model.predict_proba(frame), atol=1e-6)


@pytest.mark.parametrize("name", ["bdt.json", "bdt.ubj"])
def test_a_file_of_xgboost(name, tmp_path):
    frame, path = TABLE[["p-t", "mass", "gap"]], tmp_path / name
    model = xgboost.XGBClassifier(n_estimators=3, n_jobs=1).fit(frame, Z.argmax(1))
    model.save_model(path)
    soft = shown(frame.iloc[:, ::-1], path).soft
    np.testing.assert_allclose(soft, model.predict_proba(frame), atol=1e-6)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(LutnetError, match="cannot read"):
        shown(frame, path)


def test_xgboost_teaches_without_the_trees_that_early_stopping_dropped(tmp_path):
    model = xgboost.XGBClassifier(n_estimators=9, early_stopping_rounds=5, n_jobs=1)
    model.fit(X, Z[:, 0] > 0, eval_set=[(X, Z[:, 0] < 0)], verbose=False)
    model.save_model(path := tmp_path / "bdt.json")
    np.testing.assert_allclose(shown(X, path).soft, model.predict_proba(X), atol=1e-6)


def test_a_table_of_soft_labels_is_read_by_its_headings():
    soft = pd.DataFrame({kind: 0.1 + 0.7 * (kind == KINDS) for kind in "cab"})
    assert (labels_of(shown((X, KINDS), soft)) == KINDS).all()


def test_a_working_point_makes_a_lone_output_a_score(caplog):
    caplog.set_level("INFO", "lutnet")
    samples = shown(X, lambda x: x[:, 0], false_positive_rate=0.1)
    assert (labels_of(samples) == (X[:, 0] > 0)).all()
    assert "'1' is the positive class" in caplog.text


def test_a_file_labels_the_windows_of_a_signal(tmp_path):
    x = RNG.integers(-50, 50, (200, 2, 8))
    module = nn.Sequential(nn.Conv1d(2, 3, 8), nn.Flatten())
    torch.onnx.export(module, (torch.zeros(1, 2, 8),), tmp_path / "m.onnx", dynamo=False)
    wanted = module(torch.tensor(x).float()).argmax(1)
    assert labels_of(shown(x, tmp_path / "m.onnx", signal=True)).tolist() == wanted.tolist()


def test_a_teacher_that_does_not_decide_by_its_top_score():
    model = scaled(svm.SVC()).fit(X, KINDS)
    for teacher in model, to_onnx(model, X[:1]):
        assert np.mean(labels_of(shown(X, teacher)) == model.predict(X)) > 0.99


@pytest.mark.parametrize(
    ("outputs", "last"),
    [
        (3, nn.Identity()),
        (3, nn.Softmax(1)),
        (3, nn.LogSoftmax(1)),
        (1, nn.Identity()),
        (1, nn.Sigmoid()),
    ],
)
def test_logits_and_probabilities_mean_the_same(outputs, last):
    module = nn.Sequential(nn.Linear(3, outputs), nn.Dropout(), last)
    logits = nn.functional.pad(module[0](torch.tensor(Z)), (int(outputs == 1), 0)).detach()
    samples = shown(Z, module, task="classification")
    np.testing.assert_allclose(samples.soft, logits.softmax(1), atol=1e-6)
    assert module.training


def test_a_regressor_teaches_numbers_although_they_are_few_and_whole():
    y = (Z[:, 0] > 0) * 2 + (Z[:, 1] > 0)
    model = ensemble.GradientBoostingRegressor(n_estimators=5).fit(X, y)
    for teacher in model, to_onnx(model, X[:1]):
        np.testing.assert_allclose(shown((X, y), teacher).soft[:, 0], model.predict(X), atol=1e-5)


def test_pictures_reach_the_teacher_as_they_were_given():
    pictures = RNG.integers(256, size=(60, 6, 5, 3), dtype=np.uint8)
    samples = shown(pictures, lambda x: x[:, 1, 2, 0] > x[:, 4, 0, 2], images=True)
    assert labels_of(samples).tolist() == (pictures[:, 1, 2, 0] > pictures[:, 4, 0, 2]).tolist()


def test_a_brevitas_model_teaches_as_a_module_and_as_qonnx(tmp_path):
    from brevitas import nn as quantised
    from brevitas.export import export_qonnx

    torch.manual_seed(0)
    module = nn.Sequential(
        quantised.QuantLinear(3, 8, weight_bit_width=3),
        quantised.QuantReLU(bit_width=3),
        quantised.QuantLinear(8, 3, weight_bit_width=3),
    )
    module(torch.tensor(Z))
    export_qonnx(module.eval(), torch.zeros(1, 3), str(tmp_path / "q.onnx"), dynamo=False)
    wanted = module(torch.tensor(Z)).softmax(1).detach()
    for teacher in module, tmp_path / "q.onnx":
        np.testing.assert_allclose(shown(Z, teacher).soft, wanted, atol=1e-5)


@pytest.mark.parametrize(
    ("data", "teacher", "message"),
    [
        (X, nn.Linear(5, 2), "takes 5 features, and the data has 3"),
        (X, lambda x: x[:, 7], "fails on samples.*IndexError"),
        (X, lambda x: x * np.nan, "NaN"),
        (X, lambda x: x.sum(), r"shape \(\) for"),
        (X, np.ones((5, 2)), "5 soft labels for 600"),
        (X, 3, "not int"),
        (X, svm.SVC, "trained SVC, not the class"),
        (X, "absent.onnx", "no file"),
        ((X, KINDS), lambda x: x[:, :2], "not the data's"),
        ((X, Z[:, 0]), lambda x: x, "does not give one number"),
    ],
)
def test_a_teacher_that_does_not_fit_is_refused(data, teacher, message):
    with pytest.raises(LutnetError, match=message):
        shown(data, teacher)


def test_the_design_follows_the_teacher_and_not_the_labels(tmp_path):
    y, taught = Z[:, 0] > 0, Z[:, 0] > 0.6
    teacher = xgboost.XGBClassifier(n_estimators=5, n_jobs=1).fit(X, taught)
    test = X[400:], y[400:]
    result = lutnet.train((X[:400], y[:400]), tmp_path, test=test, teacher=teacher, **SMALL)
    said, wanted = lutnet.predict(result, X[400:]), teacher.predict(X[400:])
    assert said.dtype == bool
    assert result.teacher.score == accuracy_score(y[400:], wanted) < 0.85
    assert result.teacher.agreement == accuracy_score(wanted, said) > 0.95
    assert result.accuracy == accuracy_score(y[400:], said)
    rows = dict(measure_rows(result))
    assert rows["Accuracy of the teacher"] == f"{result.teacher.score:.2%}"
    assert rows["Agreement with the teacher"] == f"{result.teacher.agreement:.2%}"

    # Another teacher is another job, and the first result still stands for its own model.
    again = lutnet.train(
        X, tmp_path, teacher=np.where(Z[:, 1] > 0, 0.9, 0.2), task="classification", **SMALL
    )
    assert (again.teacher.true_labels, again.teacher.score) == (False, None)
    assert again.teacher.agreement == again.accuracy > 0.9
    assert (lutnet.predict(result, X[400:]) == said).all()
    with pytest.raises(LutnetError, match="now holds another model"):
        lutnet.verify(result)


def test_an_augmentation_and_a_loss_of_ones_own(tmp_path):
    def mirrored(rows, generator):
        return rows * generator.choice([-1, 1], (len(rows), 1))

    def ninth_decile(outputs, targets):
        return torch.maximum(0.9 * (targets - outputs), 0.1 * (outputs - targets))

    x = np.abs(Z[:, :1])
    y = 1e6 * (x[:, 0] + Z[:, 1])
    options = SMALL | {"training": {"steps": 300}, "format": "fixed(8,5)"}
    result = lutnet.train((x, y), tmp_path, augment=mirrored, loss=ninth_decile, **options)
    assert 0.84 < np.mean(lutnet.predict(result, -x) > y) < 0.96
    assert np.corrcoef(lutnet.predict(result, -x), x[:, 0])[0, 1] > 0.7


@pytest.mark.parametrize("y", [IS_TOP, IS_TOP * 7, IS_TOP * 1.0, np.where(IS_TOP, "1", "0")])
def test_labels_keep_their_type(y):
    for data in (X, y), TABLE.assign(y=y), (TABLE, pd.Series(y)):
        found = resolve(data, {})[1].train.target.typed_labels
        assert [(type(each), each) for each in found] == [
            (type(v), v) for v in np.unique(y).tolist()
        ]
