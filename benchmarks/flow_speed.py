"""Whole commands of this version and of an earlier one, side by side. For Linux.

    git worktree add /tmp/earlier 194b1bb
    python benchmarks/flow_speed.py /tmp/earlier --mnist MNIST_FOLDER

The versions take turns, and each figure is that of the fastest repeat. CPU time includes Yosys.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
TITLES = {
    "cold": "`run`, empty caches",
    "warm": "`run`",
    "mnist": "`run mnist`",
    "cifar": "`verify` of `conv-cifar10`",
}
CIFAR = (HERE / "models/conv-cifar10.json", "--luts=15000", "--ram=1000000", "--cycles=20000")


class Timing(NamedTuple):
    seconds: float
    cpu: float
    result: dict

    def __str__(self) -> str:
        result = self.result
        if "accuracy" in result:
            outcome = f"{result['accuracy']:.2%} in {result['luts']} LUTs"
        else:
            outcome = f"{result['samples']:,} samples"
        return f"{self.seconds:.1f} s ({self.cpu:.1f}), {outcome}"


def timed(tree: Path, folder: str, *arguments: object, **variables: str) -> Timing:
    command = [sys.executable, "-m", "lutnet", *map(str, arguments), "--json"]
    environment = os.environ | {"PYTHONPATH": str(tree), **variables}
    before, start = sum(os.times()[2:4]), time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    seconds, cpu = time.perf_counter() - start, sum(os.times()[2:4]) - before
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed in {tree}:\n{done.stderr}")
    return Timing(seconds, cpu, json.loads(done.stdout))


def measure(job: str, tree: Path, options: argparse.Namespace) -> Timing:
    with TemporaryDirectory() as folder:
        if job == "cifar":
            timed(tree, folder, "generate", *CIFAR, "-o", "out")
            data = ["--data", options.cifar.resolve()] if options.cifar else []
            return timed(tree, folder, "verify", "out", *data)
        if job == "mnist":
            data = ["--data", options.mnist.resolve()] if options.mnist else []
            return timed(tree, folder, "run", "mnist", *data)
        caches = ("NUMBA_CACHE_DIR", "YOWASP_CACHE_DIR", "XDG_CACHE_HOME") * (job == "cold")
        return timed(tree, folder, "run", **{name: f"{folder}/{name}" for name in caches})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("earlier", type=Path, help="a checkout of the earlier version")
    parser.add_argument("--mnist", type=Path, help="MNIST's four idx files, if not the download")
    parser.add_argument("--cifar", type=Path, help="test images, beside the random ones")
    parser.add_argument("--only", nargs="+", choices=TITLES, default=list(TITLES))
    parser.add_argument("--repeats", type=int, default=2, help="the first may have to fill a cache")
    options = parser.parse_args()
    trees = options.earlier.resolve(), HERE.parent
    print("| Command | Earlier: time (CPU time) | Now | Share of the time (of the CPU time) |")
    print("|---|---|---|---|")
    for job in options.only:
        repeats = range(1 if job == "cold" else options.repeats)
        rounds = [[measure(job, tree, options) for tree in trees] for _ in repeats]
        old, new = (min(each, key=lambda one: one.seconds) for each in zip(*rounds, strict=True))
        shares = f"{new.seconds / old.seconds:.2f} ({new.cpu / old.cpu:.2f})"
        print(f"| {TITLES[job]} | {old} | {new} | {shares} |", flush=True)


if __name__ == "__main__":
    main()
