"""Proved bounds beside the errors really seen: the figures of docs/benchmarks/precision.md.

    python benchmarks/bounds.py digits MNIST_FOLDER
    python benchmarks/bounds.py pendulum
    python benchmarks/bounds.py mobilenet
    python benchmarks/bounds.py libsvm FILE

Times are CPU seconds. `--cache DIR` keeps the trained digits network between runs.
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import lutnet
from lutnet.convert.load import load_graph
from lutnet.data.load import load
from lutnet.flow.predict import open_model
from lutnet.numerics.compiled import rounder
from lutnet.numerics.evaluate import ACCUMULATIONS, evaluate
from lutnet.numerics.formats import Float
from tests.graphs import dense_graph

PENDULUM_BOX = (-6, 6)


def timed(call, *arguments, **options):
    start = time.process_time()
    return call(*arguments, **options), time.process_time() - start


def seen(graph, x, precision, accumulate):
    """The output's worst absolute and relative error in u, and the share of classes kept."""
    exact = evaluate(graph, x)
    found = evaluate(graph, x, rounder(Float(11, precision - 1)), accumulate)
    error = np.abs(found - exact) * 2.0 ** (precision - 1)
    kept = np.mean(found.argmax(1) == exact.argmax(1))
    return (
        f"seen {error.max():.3g}u, relative {(error / np.abs(exact)).max():.3g}u, kept {kept:.1%}"
    )


def proved(result):
    found = result.floating
    text = f"proved {found.absolute or np.inf:.3g}u, relative {found.relative or np.inf:.3g}u"
    return text + " (vacuous)" * found.vacuous


def classes(result):
    found = result.floating.classes
    least = np.array([each or 99 for each in found.margins])
    shares = ", ".join(f"k={k}: {np.mean(least <= k):.1%}" for k in (8, 12, 16, 20, 24))
    return f"by p* {found.by_confidence}, by margin {found.by_margin}; certified {shares}"


def trained_digits(train):
    import torch
    from torch import nn

    torch.manual_seed(0)
    hidden = (nn.Linear(784, 512), nn.ReLU(), nn.Linear(512, 512), nn.ReLU())
    model = nn.Sequential(*hidden, nn.Linear(512, 10))
    x, y = torch.tensor(train.values) / 255, torch.tensor(train.targets)
    optimiser = torch.optim.Adam(model.parameters(), fused=True)
    for _ in range(3):
        for batch in torch.randperm(len(x)).split(200):
            optimiser.zero_grad()
            nn.functional.cross_entropy(model(x[batch]), y[batch]).backward()
            optimiser.step()
    return model.append(nn.Softmax(1)).eval()


def digits(options):
    data, path = load(options.data), options.cache / "digits.onnx"
    if not path.exists():
        import torch

        torch.onnx.export(trained_digits(data.train), (torch.zeros(1, 784),), path, dynamo=False)
    graph, x = load_graph(path), data.test.values / 255
    print(f"accuracy {np.mean(evaluate(graph, x).argmax(1) == data.test.targets):.2%}")
    some = x[: options.samples]
    for accumulate in ACCUMULATIONS:
        result, seconds = timed(lutnet.precision_bound, graph, some, accumulate=accumulate)
        print(f"{accumulate}: {1e3 * seconds / len(some):.2f} ms an image; {classes(result)}")
        print(f"  k=24: {proved(result)}; {seen(graph, some, 24, accumulate)}")
        print(f"  k=8: {seen(graph, some, 8, accumulate)}")
    for name, task in (("with the searches", None), ("the bound alone", "regression")):
        bound = partial(lutnet.precision_bound, graph, task=task)
        seconds = np.mean([timed(bound, image[None])[1] for image in some[:50]])
        print(f"one image a call, {name}: {1e3 * seconds:.1f} ms")
    few = x[: options.samples // 20]
    for name, points, region in (
        ("+-1/256", few, {"radius": 1 / 256, "box": (0, 1)}),
        ("+-4/256", few, {"radius": 4 / 256, "box": (0, 1)}),
        ("whole classes", x, {"per_class": True}),
    ):
        result, seconds = timed(lutnet.precision_bound, graph, points, **region)
        print(
            f"{name}: {seconds / result.regions:.2f} s a box; {proved(result)}; {classes(result)}"
        )
    for aim in ({"word": 24}, {"word": 32}, {"error": 0.1}):
        result, seconds = timed(lutnet.precision_bound, graph, box=(0, 1), **aim)
        bits = [word.bits for word in result.fixed.words]
        print(f"fixed, {aim}: logits within {result.fixed.error:.3g}; {bits}; {seconds:.1f} s")


def pendulum_controller():
    """2-6-1 with tanh, fitted to the torque clip(-2 angle - 0.8 velocity, -2, 2)."""
    from scipy.optimize import least_squares

    def layers(p):
        return [(p[:12].reshape(6, 2), p[12:18]), (p[None, 18:24], p[24:])]

    def misfit(p):
        # The small penalty keeps the neurons from growing large and cancelling each other.
        return np.append(evaluate(dense_graph(layers(p), "tanh"), x)[:, 0] - torque, 0.1 * p)

    rng = np.random.default_rng(0)
    x = rng.uniform(*PENDULUM_BOX, (1000, 2))
    torque = np.clip(x @ [-2, -0.8], -2, 2)
    fitted = least_squares(misfit, rng.normal(0, 0.5, 25), max_nfev=60)
    print(f"fit: rms error {np.sqrt(np.mean(fitted.fun[:1000] ** 2)):.3f}")
    return dense_graph(layers(fitted.x), "tanh")


def dense_search(graph, network):
    """The Network's worst error at the corners of its input steps: all, or 2^18 of them.

    The middles of those steps come with it, for the Verilog to be simulated on.
    """
    from lutnet.netlist.evaluate import evaluate as run

    bits = network.inputs[0].bits
    if bits <= 9:
        words = np.indices([1 << bits] * 2).reshape(2, -1).T
    else:
        words = np.random.default_rng(0).integers(1 << bits, size=(1 << 18, 2))
    y = network.target.offset + network.target.step * run(network, words)
    corners = (PENDULUM_BOX[0] + (words + c) * network.inputs[0].step for c in np.ndindex(2, 2))
    worst = max(np.abs(evaluate(graph, x)[:, 0] - y).max() for x in corners)
    return worst, PENDULUM_BOX[0] + (words + 0.5) * network.inputs[0].step


def build(folder, data, **options):
    lutnet.generate(folder, folder, **options)
    checked = lutnet.verify(folder, data=data)
    footprint = lutnet.synth(folder).footprint
    print(f"  footprint {footprint}; {checked.mismatches} mismatches on {checked.samples} samples")


def pendulum(options):
    graph = pendulum_controller()
    x = np.random.default_rng(1).uniform(*PENDULUM_BOX, (200_000, 2))
    bound = partial(lutnet.precision_bound, graph, box=PENDULUM_BOX)
    for precision in (8, 24):
        result, seconds = timed(bound, precision=precision)
        found = seen(graph, x, precision, "running")
        print(f"k={precision}: {proved(result)}; {found}; {seconds:.2f} s")
    for word in (24, 32):
        print(f"{word} bits: {bound(word=word).fixed.error:.3g}")
    aims = [{"error": error} for error in (0.1, 0.01, 0.001)] + [{"word": 8}, {"word": 12}]
    for number, aim in enumerate(aims):
        folder = options.cache / f"pendulum{number}"
        result, seconds = timed(lutnet.precision_fix, graph, folder, box=PENDULUM_BOX, **aim)
        error, (worst, searched) = result.fixed.error, dense_search(graph, open_model(folder))
        print(f"{aim}: {[word.bits for word in result.fixed.words]}; {seconds:.1f} s")
        print(f"  proved {error:.4g}, seen {worst:.4g}: {error / worst:.2f}x")
        if options.synth and "error" in aim:
            build(folder, searched)


def libsvm(options):
    folder = options.cache / "linear"
    lutnet.precision_sweep(options.data, folder, mantissas=[52])
    for error in (0.5, 0.05):
        result = lutnet.precision_fix(folder / "linear.onnx", folder, options.data, error=error)
        print([word.bits for word in result.fixed.words], f"proved {result.fixed.error:.3g}")
        print(" ", result.model_dump(exclude={"fixed"}))
        if options.synth:
            build(folder, options.data, scores=True)


def mobilenet_v1(images):
    """With random weights, and batch norms that are calibrated on `images`."""
    import torch
    from torch import nn

    def block(inputs, outputs, kernel, stride=1, groups=1):
        conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
        return conv, nn.BatchNorm2d(outputs, momentum=1), nn.ReLU6()

    torch.manual_seed(0)
    layers, width = [*block(3, 32, 3, 2)], 32
    for wider in (64, 128, 128, 256, 256, *[512] * 6, 1024, 1024):
        stride = 2 if wider > width > 32 else 1
        layers += [*block(width, width, 3, stride, width), *block(width, wider, 1)]
        width = wider
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, 1000), nn.Softmax(1)
    model = nn.Sequential(*layers, *head)
    with torch.no_grad():
        model(torch.tensor(images).float())
    return model


def mobilenet(options):
    from sklearn.datasets import load_sample_images

    images = np.array(load_sample_images().images)[:, :426:2, 100:548:2] / 127.5 - 1
    images = np.pad(images, [(0, 0), (5, 6), (0, 0), (0, 0)], "edge").transpose(0, 3, 1, 2)
    graph, seconds = timed(load_graph, mobilenet_v1(images), images.shape[1:])
    parameters = sum(op.weight.size + op.bias.size for op in graph.ops if hasattr(op, "weight"))
    print(f"{parameters:,} parameters, imported in {seconds:.1f} s")
    result, seconds = timed(lutnet.precision_bound, graph, images[:1])
    print(f"{seconds:.1f} s; {proved(result)}; {classes(result)}")
    clips = [value for value in result.floating.values if value.operation == "clip"]
    print("error after each layer:", *(f"{v.absolute * result.floating.u:.1g}" for v in clips))
    for precision in (8, 24):
        print(f"k={precision}, exact sums: {seen(graph, images[:1], precision, 'exact')}")


if __name__ == "__main__":
    studies = {study.__name__: study for study in (digits, pendulum, mobilenet, libsvm)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("data", nargs="?")
    parser.add_argument("--samples", type=int, default=1000)
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--synth", action=argparse.BooleanOptionalAction, default=True)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        arguments.cache = arguments.cache or Path(scratch)
        studies[arguments.study](arguments)
