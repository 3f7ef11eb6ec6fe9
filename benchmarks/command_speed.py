"""Every command and its Python function, on a small and a large input. For Linux.

The samples are drawn at random, so no default was tuned to them. Training gets a tenth of the usual
effort, which shows what is spent beside it. Times are CPU seconds, with those of Yosys and nextpnr.
A function's time is taken inside its command, once its module is imported.
"""

import argparse
import os
import subprocess
import sys
import time
from fnmatch import fnmatch
from functools import wraps
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import lutnet

QUICK = "--effort 0.1"
RUNS = (f"small.csv --luts 100 {QUICK}", f"large.csv --luts 1000 {QUICK}")
PAIRS = ("small small.csv", "large large.csv")
CASES = {
    "run": (f"{RUNS[0]} -o small", f"{RUNS[1]} -o large"),
    "run --images": (f"images0.npz --luts 200 {QUICK}", f"images1.npz --luts 2000 {QUICK}"),
    "run --signal": (f"signal0.npz --luts 300 {QUICK}", f"signal1.npz --luts 1000 {QUICK}"),
    "train": RUNS,
    "train --task anomaly": tuple(f"{each} --ignore label" for each in RUNS),
    "train --start": (f"small small.csv {QUICK}", f"large large.csv {QUICK}"),
    "train --teacher": (f"small/model.json {RUNS[0]}", f"large/model.json {RUNS[1]}"),
    "explore": (
        f"small.csv --luts 50,200 --trials 1 {QUICK}",
        f"large.csv --luts 200,1000 --trials 1 {QUICK}",
    ),
    "predict": PAIRS,
    "generate": ("small", "large"),
    "verify": ("small", "large"),
    "verify --formal": ("small", "large"),
    "synth": ("small", "large"),
    "boards": ("",),
    "build --board icebreaker": ("small", "large"),
    "table": ("2:7", "6:fee8e880e8808000"),
    "complete": ("2:7", "large"),
    "bnn": ("3:96", "adder30.v"),
    "lipschitz": ("adder30.v", "large --timeout 10"),
    "cells": ("--width 2", "--width 4"),
    "robustness --samples 200": PAIRS,
    "faults --rate 0.01": PAIRS,
    "upsets": ("small", "large"),
    "harden --area 1.5": ("small --data small.csv", "large --data large.csv"),
    "activation": ("elu --format posit(8,0)", "elu --format posit(12,0)"),
    "precision sweep": ("small.csv", "two.csv"),
    "precision bound": ("2-6-1.onnx --box=-1:1", "784-512-512-10.onnx --box=0:1"),
    "precision fix --error 0.1": ("2-6-1.onnx --box=-1:1", "64-16-10.onnx --box=-1:1"),
    "LutClassifier.fit": ("small.csv 100", "large.csv 1000"),
    "LutRegressor.fit": ("small.csv 100", "large.csv 1000"),
}


def write_samples() -> None:
    import numpy as np
    import pandas as pd
    from scipy.ndimage import gaussian_filter
    from sklearn.datasets import make_classification

    tables = ("small", 500, 8, 2), ("large", 100_000, 40, 5), ("two", 3000, 40, 2)
    for name, rows, features, classes in tables:
        shape = {"n_informative": features // 2, "n_classes": classes}
        x, y = make_classification(rows, features, **shape, random_state=0)
        table = pd.DataFrame(x.round(3)).add_prefix("x").assign(label=y)
        table.to_csv(f"{name}.csv", index=False)
    random = np.random.default_rng(0)
    for size, (count, shape) in enumerate([(500, (12, 12)), (20_000, (32, 32))]):
        y, forms = random.integers(6, size=count), random.normal(size=(6, *shape))
        x = gaussian_filter(forms, (0, 2, 2))[y] * 200 + random.normal(128, 50, (count, *shape))
        np.savez(f"images{size}.npz", x=x.clip(0, 255).astype(np.uint8), y=y)
    for size, shape in enumerate([(300, 1, 128), (3000, 3, 512)]):
        y = random.integers(4, size=shape[0])
        phases = 0.2 * (y[:, None, None] + 1) * np.arange(shape[2])
        waves = np.sin(phases + random.uniform(0, 2 * np.pi, (*shape[:2], 1)))
        np.savez(f"signal{size}.npz", x=random.normal(200 * waves, 300).astype(np.int16), y=y)


def write_models() -> None:
    import numpy as np
    from onnx import TensorProto, helper, numpy_helper, save

    Path("adder30.v").write_text(
        "module adder(input [29:0] a, b, output [30:0] s); assign s = a + b; endmodule\n"
    )
    generator = np.random.default_rng(0)
    for widths in (2, 6, 1), (64, 16, 10), (784, 512, 512, 10):
        nodes, weights, value = [], [], "x"
        for index, shape in enumerate(pairwise(widths)):
            matrix = generator.normal(0, shape[0] ** -0.5, shape).astype(np.float32)
            weights.append(numpy_helper.from_array(matrix, f"w{index}"))
            if index:
                nodes.append(helper.make_node("Relu", [value], [value := f"a{index}"]))
            nodes.append(helper.make_node("MatMul", [value, f"w{index}"], [value := f"s{index}"]))
        ends = [
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, width])]
            for name, width in (("x", widths[0]), (value, widths[-1]))
        ]
        graph = helper.make_graph(nodes, "dense", *ends, weights)
        save(helper.make_model(graph), "-".join(map(str, widths)) + ".onnx")


def cpu_seconds() -> float:
    return time.process_time() + sum(os.times()[2:4])


def clocked(function):
    @wraps(function)
    def call(*arguments, **options):
        start = cpu_seconds()
        result = function(*arguments, **options)
        Path("seconds").write_text(str(cpu_seconds() - start))
        return result

    return call


def run_inside(words: list[str]) -> None:
    """Do what the command does, and note the time of its function."""
    if words[0].endswith(".fit"):
        import pandas as pd

        table = pd.read_csv(words[1])
        estimator = getattr(lutnet, words[0].removesuffix(".fit"))(luts=int(words[2]), effort=0.1)
        labels = table.pop("label" if "Classifier" in words[0] else "x0")
        clocked(estimator.fit)(table, labels)
        return
    from lutnet.cli.main import main

    name = "_".join(words[: 1 + (words[0] == "precision")])
    setattr(lutnet, name, clocked(getattr(lutnet, name)))
    sys.argv[1:] = words
    main()


def timed(line: str) -> str:
    words, start = line.split(), cpu_seconds()
    writes = ("run", "train", "explore", "generate", "build", "bnn", "cells", "harden")
    with TemporaryDirectory() as out:
        if line.startswith((*writes, "precision sweep", "precision fix")) and "-o" not in words:
            words += ["-o", out]
        command = [sys.executable, __file__, "--inside", *words]
        done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        print(f"{line} failed: {done.stderr[-500:]}", file=sys.stderr)
        return "failed"
    return f"{cpu_seconds() - start:.1f}, {float(Path('seconds').read_text()):.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=["*"], help="rows; most need `run` first")
    parser.add_argument("--small", action="store_true", help="leave out the large inputs")
    parser.add_argument("--work", type=Path, help="a folder to keep the inputs and runs in")
    parser.add_argument("--inside", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        run_inside(options.inside)
        return
    print("| Command | Small: command, function | Large: command, function |\n|---|---|---|")
    with TemporaryDirectory() as scratch:
        os.chdir(options.work or scratch)
        if not Path("adder30.v").exists():
            write_samples()
            write_models()
        for name, inputs in CASES.items():
            if any(fnmatch(name, each) for each in options.only):
                chosen = inputs[:1] if options.small else inputs
                cells = [timed(f"{name} {each}") for each in chosen] + [""]
                print(f"| `{name}` | {cells[0]} | {cells[1]} |", flush=True)


if __name__ == "__main__":
    main()
