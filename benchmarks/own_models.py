"""Teachers and `--start`, on a table with a training and a test file.

    python benchmarks/own_models.py teacher adult_train.csv.gz adult_test.csv.gz --luts 150
    python benchmarks/own_models.py start adult_train.csv.gz adult_test.csv.gz --luts 150

`teacher` fits XGBoost with 200 trees, and lets it teach on the training rows without their labels.
`start` trains on some of the rows and replaces a tenth of them by others. Then it trains on those,
afresh and from the first model, at the same budget and at `--smaller`. Times are CPU seconds of
`lutnet.train` on one thread, with reading and synthesis, once the kernels are loaded.
"""

import argparse
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import lutnet


def timed(title, data, **options):
    with TemporaryDirectory() as out:
        before = sum(os.times()[:4])
        result = lutnet.train(data, out, training={"threads": 1}, **options)
        seconds = sum(os.times()[:4]) - before
    score = getattr(result, result.measure)
    print(f"{title}: {score:.4f} in {result.estimated_footprint} LUTs, {seconds:.1f} s", flush=True)
    return result


def teach(train, **options):
    from xgboost import XGBClassifier

    x = train.iloc[:, :-1]
    x = x.astype({name: "category" for name in x if x[name].dtype.kind == "O"})
    model = XGBClassifier(n_estimators=200, learning_rate=0.1, enable_categorical=True, n_jobs=1)
    model.fit(x, train.iloc[:, -1].astype("category").cat.codes)
    options["test"] = options["test"].rename(columns={train.columns[-1]: "label"})
    teacher = timed("taught", x, teacher=model, **options).teacher
    print(f"teacher: {teacher.score:.4f}, agreement {teacher.agreement:.4f}")


def go_on(train, smaller, keep, **options):
    train, changed = train.sample(frac=1, random_state=0), len(train) // 11
    old, new = train[:-changed], train[changed:]
    first = lutnet.train(old, keep, training={"threads": 1}, **options)
    print(f"first: {getattr(first, first.measure):.4f}")
    for luts in options["luts"], *smaller:
        timed(f"start, {luts}", new, **options | {"luts": luts, "start": first})
        timed(f"fresh, {luts}", new, **options | {"luts": luts})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["teacher", "start"])
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--luts", type=int, default=150)
    parser.add_argument("--effort", type=float, default=1)
    parser.add_argument("--smaller", type=int, nargs="*", default=[])
    parser.add_argument("--keep", default="first-model", help="the folder for the first model")
    given = parser.parse_args()
    common = {"test": pd.read_csv(given.test), "luts": given.luts, "effort": given.effort}
    if given.what == "teacher":
        teach(pd.read_csv(given.train), **common)
    else:
        go_on(pd.read_csv(given.train), given.smaller, given.keep, **common)
