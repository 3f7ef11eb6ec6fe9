"""Sweeps pruning for BNNs, LUTNet and Logic Shrinkage on MNIST, with equal steps.

The best BNN and LUTNet shapes are also compared at three times the steps.

`mlp` counts the footprint of a whole network. `convolution` counts that of one 3x3 layer's window,
in a network whose other layers stay the same. Finished points are kept in `work/lutnet-sweep/`, and
several processes may share the work through `--only`. It ends by writing tables and a plot there.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lutnet_sweep_page import redraw

from lutnet.data.load import load
from lutnet.data.quantisers import Range
from lutnet.data.samples import Dataset
from lutnet.data.targets import Value
from lutnet.data.words import quantise
from lutnet.files import write_atomically
from lutnet.netlist.evaluate import evaluate
from lutnet.netlist.network import Network, NetworkBuilder
from lutnet.netlist.nodes import Sum
from lutnet.netlist.passes import simplify
from lutnet.netlist.unroll import unroll
from lutnet.netlist.window import Window
from lutnet.train.settings import Settings
from lutnet.train.trainer.learn import learn
from tests.designs import synthesise, write_design

HERE = Path(__file__).parent
RESULTS = HERE / "work/lutnet-sweep/results.json"
PIXELS, CLASSES, WINDOW = 784, 10, 16 * 3 * 3
TRAINING = {"mlp": {"steps": 8000, "batch": 256}, "convolution": {"steps": 2000, "batch": 128}}
LONGER = ", 3x steps"
Keys = dict[str, Any]

METHODS: dict[str, Keys] = {
    "BNN": {"kind": "bnn"},
    "LUTNet K=2": {"kind": "lutnet", "k": 2},
    "LUTNet K=4": {"kind": "lutnet", "k": 4},
    "LUTNet K=6": {"kind": "lutnet", "k": 6},
    "Logic Shrinkage": {"kind": "lutnet", "k": 6, "shrink": 0.4},
    "BNN, fixed": {"kind": "bnn", "wiring": "fixed"},
    "LUTNet K=4, fixed": {"kind": "lutnet", "k": 4, "wiring": "fixed"},
}
# Hidden widths, then for each point the weights that a neuron keeps in each layer. The shapes with
# learned wiring were chosen on validation samples.
MLP: dict[str, dict[tuple[int, ...], list[tuple[int, ...]]]] = {
    "BNN": {
        (1200, 400): [(6, 6, 127)],
        (640, 200): [(6, 6, 63), (12, 6, 63)],
        (256, 128): [(6, 6, 40), (12, 12, 63), (24, 18, 63)],
    },
    "LUTNet K=2": {(128,): [(6, 31), (12, 63), (24, 63)]},
    "LUTNet K=4": {(64,): [(5, 20), (10, 40), (20, 60)]},
    "LUTNet K=6": {(64,): [(4, 20), (6, 31), (10, 40), (16, 60)]},
    f"BNN{LONGER}": {(1200, 400): [(6, 6, 127)], (900, 300): [(6, 6, 63)]},
    f"LUTNet K=6{LONGER}": {(50,): [(6, 31)], (64,): [(8, 31)]},
    "Logic Shrinkage": {(64,): [(6, 31), (12, 50)]},
    "BNN, fixed": {(256, 128): [(24, 18, 63), (64, 32, 63)]},
    "LUTNet K=4, fixed": {(256, 128): [(6, 6, 40), (16, 10, 63)]},
}
CONVOLUTION = {
    "BNN": (6, 12, 24, 72),
    "LUTNet K=2": (3, 6, 12),
    "LUTNet K=4": (2, 5, 10),
    "LUTNet K=6": (2, 4, 8),
    "Logic Shrinkage": (4, 8),
}
PURE_CHANNELS = (16, 32, 60)


def points() -> Iterator[tuple[str, list[Keys]]]:
    """Each point's name, as `study/method/size`, and its `model.layers`."""
    for method, shapes in MLP.items():
        keys = METHODS[method.removesuffix(LONGER)]
        for widths, sweep in shapes.items():
            for kept in sweep:
                sizes = zip((PIXELS, *widths), (*widths, None), kept, strict=True)
                layers = [
                    {**keys, "nodes": nodes, "prune": 1 - fan_in / inputs}
                    for inputs, nodes, fan_in in sizes
                ]
                if layers[-1].get("k") == 6:
                    layers[-1]["k"] = 5  # A vote of five inputs is a full adder too.
                size = " ".join(f"{a}x{b}" for a, b in zip((*widths, CLASSES), kept, strict=True))
                yield f"mlp/{method}/{size}", layers
    first, head = {"kind": "bnn", "nodes": 16, "kernel": 4, "stride": 2, "pool": 2}, {"kind": "bnn"}
    for method, fan_ins in CONVOLUTION.items():
        for fan_in in fan_ins:
            layer = {**METHODS[method], "nodes": 32, "kernel": 3, "prune": 1 - fan_in / WINDOW}
            yield f"convolution/{method}/32x{fan_in}", [first, layer, head]
    for nodes in PURE_CHANNELS:
        layer = {"kind": "lut", "nodes": nodes, "kernel": 3}
        yield f"convolution/pure LUTs/{nodes}x1", [first, layer, head]


def one_window(network: Network) -> Network:
    """The logic of the 3x3 layer at one position, with its channels as the bits of the output."""
    (layer,) = (each for each in network.layers if each.window and each.window.size == WINDOW)
    builder = NetworkBuilder([Range(name=f"x{i}", bits=1, low=0, step=1) for i in range(WINDOW)])
    window = Window.whole((layer.window.channels, *layer.window.kernel))
    bits = builder.add(layer.model_copy(update={"window": window}))
    word = Sum(sources=tuple(bits), weights=tuple(1 << place for place in range(len(bits))))
    (output,) = builder.add_nodes("word", [word], "head")
    return simplify(unroll(builder.finish(output=output, target=Value())))


def measure(name: str, layers: list[Keys], data: Dataset) -> Keys:
    study, method, _ = name.split("/")
    steps = TRAINING[study]["steps"] * (3 if method.endswith(LONGER) else 1)
    settings = Settings.model_validate(
        {
            "inputs": {"bits": 1, "range": (0, 128)},
            "model": {"layers": layers},
            "training": {**TRAINING[study], "steps": steps, "focus": study == "mlp", "threads": 1},
        }
    )
    start = time.process_time()
    trained = learn(data.train, settings)
    seconds, network = time.process_time() - start, trained.network
    answers = evaluate(network, quantise(network.inputs, data.test))
    with tempfile.TemporaryDirectory() as folder:
        write_design(network if study == "mlp" else one_window(network), Path(folder))
        footprint = synthesise(Path(folder)).footprint
    return {
        "accuracy": float(np.mean(answers == data.test.targets)),
        "validation": round(trained.validation, 4),
        "footprint": footprint,
        "cpu_seconds": round(seconds),
    }


def read_results() -> dict[str, Keys]:
    return json.loads(RESULTS.read_text()) if RESULTS.exists() else {}


def sweep(data: Dataset, patterns: list[str], *, again: bool) -> None:
    # Bits and signs are exact in bfloat16, which torch may now use where the processor has it.
    torch.set_float32_matmul_precision("medium")
    for name, layers in points():
        chosen = any(fnmatch(name, pattern) for pattern in patterns)
        if chosen and (again or name not in read_results()):
            result = measure(name, layers, data)
            results = {**read_results(), name: result}
            write_atomically(RESULTS, json.dumps(results, indent=1, sort_keys=True) + "\n")
            print(name, result, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA", help="holds mnist/")
    parser.add_argument("--only", nargs="+", default=["*"], help="point names; * matches anything")
    parser.add_argument("--again", action="store_true", help="measure finished points too")
    options = parser.parse_args()
    for pattern in options.only:
        if not any(fnmatch(name, pattern) for name, _ in points()):
            parser.error(f"no point matches {pattern!r}: they are named like 'mlp/BNN/*'")

    RESULTS.parent.mkdir(parents=True, exist_ok=True)
    sweep(load(options.data / "mnist"), options.only, again=options.again)
    redraw(read_results(), json.loads((HERE / "results.json").read_text()), RESULTS.parent)


if __name__ == "__main__":
    main()
