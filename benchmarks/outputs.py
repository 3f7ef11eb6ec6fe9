"""Regression, anomalies and working points with default settings, beside scikit-learn's models.

    python benchmarks/outputs.py values houses_train.csv.gz houses_test.csv.gz --luts 500
    python benchmarks/outputs.py values turbine_train.csv.gz turbine_test.csv.gz --label CO NOX
    python benchmarks/outputs.py anomaly annthyroid.npz mammography.npz shuttle.npz
    python benchmarks/outputs.py point adult_train.csv.gz adult_test.csv.gz --rate 0.01

The peers are untuned and in floating point: histogram gradient boosting, and IsolationForest.
An anomaly set holds `x_train`, all normal, and `x_test` with `y_test`, which is 1 for an anomaly.
Every figure is scikit-learn's measure of what `lutnet.predict` gives.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import ensemble
from sklearn.metrics import r2_score, roc_auc_score, roc_curve

import lutnet


def run(data, out, **options):
    before = time.process_time()
    result = lutnet.train(data, out, **options)
    seconds = time.process_time() - before
    print(f"{out.name}: footprint {result.estimated_footprint}, {seconds:.0f} s", flush=True)
    return result


def values(train_file, test_file, labels, out, **options):
    train, test = pd.read_csv(train_file), pd.read_csv(test_file)
    labels = labels or [train.columns[-1]]
    result = run(train, out / train_file.name.split("_")[0], test=test, label=labels, **options)
    found = lutnet.predict(result, test).reshape(len(test), -1)
    x, x_test = (part.drop(columns=labels) for part in (train, test))
    for label, column in zip(labels, found.T, strict=True):
        peer = ensemble.HistGradientBoostingRegressor(random_state=0).fit(x, train[label])
        own, theirs = r2_score(test[label], column), peer.score(x_test, test[label])
        print(f"  {label}: R² {own:.4f}, and boosting {theirs:.4f}", flush=True)


def anomalies(path, out, **options):
    x, x_test, y_test = (np.load(path)[name] for name in ("x_train", "x_test", "y_test"))
    result = run(x, out / path.stem, test=(x_test, y_test), task="anomaly", **options)
    own = roc_auc_score(y_test, lutnet.predict(result, x_test, scores=True)[:, 0])
    peer = ensemble.IsolationForest(random_state=0).fit(x)
    theirs = roc_auc_score(y_test, -peer.score_samples(x_test))
    alarms = lutnet.predict(result, x_test)
    found, false = (alarms[y_test == each].mean() for each in (1, 0))
    print(f"  AUC {own:.4f}, and IsolationForest {theirs:.4f}")
    print(f"  the alarm finds {found:.1%}, with {false:.2%} false positives", flush=True)


def working_point(train_file, test_file, out, **options):
    train, test = pd.read_csv(train_file), pd.read_csv(test_file)
    result = run(train, out / train_file.name.split("_")[0], test=test, **options)
    positive = result.network.target.typed_labels[1]
    y, y_test = (part.iloc[:, -1].to_numpy() == positive for part in (train, test))
    said = lutnet.predict(result, test) == positive
    found, false = said[y_test].mean(), said[~y_test].mean()
    x = pd.get_dummies(pd.concat([train, test]).iloc[:, :-1])
    peer = ensemble.HistGradientBoostingClassifier(random_state=0).fit(x[: len(y)], y)
    rates, efficiencies, _ = roc_curve(y_test, peer.predict_proba(x[len(y) :])[:, 1])
    print(f"  efficiency {found:.2%} at a rate of {false:.2%}")
    print(f"  boosting has {np.interp(false, rates, efficiencies):.2%} there", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["values", "anomaly", "point"])
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--label", nargs="*")
    parser.add_argument("--rate", type=float, default=0.01, help="of false positives, for point")
    parser.add_argument("--luts", type=int, help="by default 1000 for values, and else 150")
    parser.add_argument("--out", type=Path, default="outputs", help="the folder for the runs")
    given = parser.parse_args()
    if given.what == "values":
        values(*given.files, given.label, given.out, luts=given.luts or 1000)
    elif given.what == "point":
        rate = given.rate
        working_point(*given.files, given.out, luts=given.luts or 150, false_positive_rate=rate)
    else:
        for file in given.files:
            anomalies(file, given.out, luts=given.luts or 150)
