"""LutClassifier and LutRegressor, by scikit-learn's own checks and in its tools."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import lutnet
from lutnet import LutClassifier, LutRegressor

SMALL = {"effort": 0.01, "augment": False, "model": {"hidden": [], "votes": 16}}
RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 2))


@parametrize_with_checks([LutClassifier(**SMALL), LutRegressor(**SMALL)])
def test_scikit_learn_s_checks(estimator, check):
    check(estimator)


def test_a_search_over_a_pipeline_leaves_no_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    models = [{"hidden": [], "votes": votes} for votes in (1, 24)]
    steps = make_pipeline(StandardScaler(), LutRegressor(**SMALL))
    search = GridSearchCV(steps, {"lutregressor__model": models}, cv=2).fit(X, 3 * X[:, 0] + 100)
    assert search.best_params_ == {"lutregressor__model": models[1]}
    assert search.best_score_ > 0.85
    assert not list(tmp_path.iterdir())


def test_a_teacher_stays_trained_in_a_search_and_needs_no_labels():
    y = np.where(X[:, 0] + RNG.normal(0, 0.5, len(X)) > 0, "up", "down")
    teacher = LogisticRegression().fit(X, y)
    student = LutClassifier(teacher=teacher, **SMALL)
    assert (
        GridSearchCV(student, {"random_state": [1]}, cv=2, refit=False).fit(X, y).best_score_ > 0.8
    )
    assert np.mean(student.fit(X).predict(X) == teacher.predict(X)) > 0.93
    # It is about as sure as its teacher, although it nearly always agrees.
    own, taught = (model.predict_proba(X).max(axis=1).mean() for model in (student, teacher))
    assert own == pytest.approx(taught, abs=0.05)


def test_a_pickled_classifier_of_a_dataframe_writes_its_verilog(tmp_path):
    frame = pd.DataFrame({"label": X[:, 0], "colour": RNG.choice(["red", "green"], len(X))})
    y = pd.Series((frame.label > 0) & (frame.colour == "red"))
    fitted = LutClassifier(target="ice40", name="ripe", **SMALL).fit(frame, y, RNG.random(len(y)))
    again = pickle.loads(pickle.dumps(fitted))
    assert again.score(frame, y) > 0.97
    assert again.feature_importances_.min() > 0.2
    assert (lutnet.predict(again.network_, frame) == again.predict(frame)).all()
    assert again.write_verilog(tmp_path).module == "ripe"
    assert lutnet.verify(tmp_path, data=frame).mismatches == 0


def test_values_far_from_zero_keep_their_resolution():
    y = 1e9 + X[:, 0].astype(float)
    fitted = LutRegressor(luts=30, effort=0.01, target="ice40").fit(X, y)
    assert fitted.score(X, y) > 0.8
    assert fitted.feature_importances_[0] > 0.9
    with pytest.raises(lutnet.LutnetError, match="DataFrame"):
        lutnet.predict(fitted.network_, {"x0": 1})
    with pytest.raises(lutnet.LutnetError, match="network_"):
        lutnet.predict(fitted, X)


def test_an_unknown_parameter_is_refused():
    with pytest.raises(TypeError, match="lutz"):
        LutClassifier(lutz=3)
