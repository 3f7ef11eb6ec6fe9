"""Accuracy against area and depth, beside the peers: runs the rows, then redraws the docs.

DATA holds `mnist/`, `tabular/NAME_{train,test}.csv.gz` and `tabular/jets_standin.npz`. Each row is
one `lutnet run` on one thread. Finished rows are kept in `results.json`. `--again` runs the chosen
rows afresh, and `--recount` builds and measures their stored models, with no training.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from compare_pages import SHALLOW, redraw, table_peers

from lutnet import predict
from lutnet.data.load import load
from lutnet.files import write_atomically

HERE = Path(__file__).parent
RESULTS = HERE / "results.json"
JETS = "tabular/jets_standin.npz"
KEPT = ("accuracy", "r2", "luts", "footprint", "depth", "mismatches", "budget")


@dataclass(frozen=True)
class Row:
    name: str
    arguments: tuple[object, ...]
    keeps_model: bool = False

    @property
    def model(self) -> Path:
        return HERE / "models" / f"{self.name}.json"

    @property
    def limits(self) -> dict[str, Any]:
        """What its recipe says about the hardware, and `generate` needs to hear again."""
        recipe = yaml.safe_load((HERE / "recipes" / f"{self.name}.yaml").read_text())
        return {key: recipe[key] for key in ("depth", "output", "goal") if key in recipe}


def rows(data: Path, fashion: Path) -> list[Row]:
    found, sources = [], {"mnist": data / "mnist", "jets": data / JETS}
    # The recipes without a budget in their names belong to other benchmarks.
    for recipe in sorted((HERE / "recipes").glob("*-[0-9]*.yaml")):
        source = sources.get(recipe.stem.split("-")[0], fashion)
        found.append(Row(recipe.stem, (recipe, "--data", source), keeps_model=source != fashion))
    peers = table_peers(pd.read_csv(HERE / "peers.csv"))
    for name, luts in [*zip(peers.data, peers.budget, strict=True), ("houses", 1500)]:
        train, test = table_files(data, name)
        arguments = train, "--test", test, "--luts", luts
        found.append(Row(f"{name}-{luts}", arguments))
        if name != "houses":
            found.append(Row(f"{name}-{luts}-depth{SHALLOW}", (*arguments, "--depth", SHALLOW)))
    return found


def table_files(data: Path, name: str) -> list[Path]:
    return [data / "tabular" / f"{name}_{part}.csv.gz" for part in ("train", "test")]


def lutnet(*arguments: object) -> dict[str, Any]:
    """What the command prints, with the CPU time of it and of its tools as `seconds`."""
    command = [sys.executable, "-m", "lutnet", *map(str, arguments), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return json.loads(printed) | {"seconds": round(usage.ru_utime + usage.ru_stime)}


def measure(row: Row, work: Path, data: Path) -> dict[str, Any]:
    out = work / row.name
    shutil.rmtree(out, ignore_errors=True)  # A run that resumed would report too short a time.
    report = lutnet("run", *row.arguments, "--set", "training.threads=1", "-o", out)
    result = {key: report[key] for key in KEPT if report.get(key) is not None}
    result["seconds"] = report["seconds"]
    if row.keeps_model:
        shutil.copy(out / "model.json", row.model)
        result |= recount(row, work)
    if "r2" in result:
        result["boosting_r2"] = boosting_r2(*table_files(data, "houses"))
    return result


def recount(row: Row, work: Path) -> dict[str, Any]:
    """Build, verify and count the stored model, and measure it on the test samples."""
    out, source = work / f"{row.name}-recount", row.arguments[-1]
    shutil.rmtree(out, ignore_errors=True)
    lutnet("generate", row.model, *(f"--{k}={v}" for k, v in row.limits.items()), "-o", out)
    report = lutnet("verify", out, "--data", source) | lutnet("synth", out)
    result = {key: report[key] for key in KEPT if report.get(key) is not None}
    said, test = predict(row.model, source), load(source).test
    result["accuracy"] = np.mean(said.astype(str) == np.array(test.target.labels)[test.targets])
    if row.name.startswith("jets"):
        chances = np.load(source)["p_test"].astype(float)
        earned = chances[range(len(said)), said.astype(int)]
        result["regret"] = 100 * np.mean(chances.max(axis=1) - earned)
    return result | {"output": row.limits.get("output", "class")}


def boosting_r2(train: Path, test: Path) -> float:
    from sklearn.ensemble import HistGradientBoostingRegressor

    seen, held = (pd.read_csv(path).to_numpy() for path in (train, test))
    model = HistGradientBoostingRegressor(random_state=0).fit(seen[:, :-1], seen[:, -1])
    return float(model.score(held[:, :-1], held[:, -1]))


def read_results() -> dict[str, Any]:
    return json.loads(RESULTS.read_text()) if RESULTS.exists() else {}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--fashion", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    parser.add_argument("--only", nargs="+", default=["*"], help="row names; * matches anything")
    parser.add_argument("--again", action="store_true")
    parser.add_argument("--recount", action="store_true")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--work", type=Path, default=HERE / "work")
    options = parser.parse_args()

    every = rows(options.data, options.fashion)
    chosen = {row.name: row for name in options.only for row in every if fnmatch(row.name, name)}
    if options.recount:
        chosen = {name: row for name, row in chosen.items() if row.keeps_model}
    elif not options.again:
        chosen = {name: row for name, row in chosen.items() if name not in read_results()}
    run = recount if options.recount else partial(measure, data=options.data)
    failed = []
    with ThreadPoolExecutor(options.jobs) as pool:
        names = {pool.submit(run, row, options.work): name for name, row in chosen.items()}
        for future in as_completed(names):
            if future.exception():
                failed.append(f"{names[future]}: {future.exception()}")
                continue
            results, name = read_results(), names[future]
            kept = results.get(name, {}) if options.recount else {}
            results[name] = kept | future.result()
            write_atomically(RESULTS, json.dumps(results, indent=1, sort_keys=True) + "\n")
            print(names[future], future.result(), flush=True)
    redraw(read_results(), pd.read_csv(HERE / "peers.csv"), HERE.parent / "docs")
    sys.exit("\n".join(failed) or None)


if __name__ == "__main__":
    main()
