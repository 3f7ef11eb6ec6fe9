"""Training samples a second of 400 + 200 six-input LUTs on 784 bits, beside torchlogix.

usage: python benchmarks/train_speed.py [--torchlogix PYTHON] [--threads N] [--batch N]

Whole optimiser steps are timed, from drawing a batch to the update, for ten classes on random bits.
Each contender has a process of its own with the same threads, and its best of several repeats
counts. lutnet learns its wiring throughout, and skips no unread node. torchlogix has fixed wiring,
which is faster than its learned one, and both of its forms of six-input table are timed.

torchlogix 0.2.2 needs Python 3.12, so PYTHON is an interpreter that has it, torch and NumPy.
"""

import argparse
import os
import subprocess
import sys
import time
from functools import partial

import torch
from torch import nn

BITS, HIDDEN, VOTES, CLASSES, K = 784, 400, 200, 10, 6
ROWS = 20_000
ENDLESS = 10**9  # Steps in the schedule, so that the wiring is never fixed.
REPEATS = 5


def autograd_step(model, optimiser, bits, labels, batch):
    bits = bits.float()

    def step():
        rows = torch.randint(ROWS, (batch,))
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(bits[rows]), labels[rows]).backward()
        optimiser.step()

    return step


def fused_step(bits, labels, batch):
    import numpy as np

    from lutnet.data.samples import Samples
    from lutnet.data.targets import Classes
    from lutnet.train.inputs import Inputs
    from lutnet.train.optimiser import LutOptimiser
    from lutnet.train.settings import ListedLayer, Settings
    from lutnet.train.trainer.coding import fit_coding
    from lutnet.train.trainer.formats import with_formats
    from lutnet.train.trainer.fused import FusedStep
    from lutnet.train.trainer.job import TrainingJob
    from lutnet.train.trainer.lut_network import LutNetwork
    from lutnet.train.trainer.training_set import training_set_of

    target = Classes(labels=tuple(map(str, range(CLASSES))))
    names = tuple(map(str, range(BITS)))
    samples = Samples(names=names, values=bits.numpy(), targets=labels.numpy(), target=target)
    settings = Settings(inputs=Inputs(bits=1, range=(0, 2), comparators=0), augment=False)
    coding = fit_coding(with_formats(samples, settings.inputs, None), settings.inputs)
    assert coding.size == BITS
    training_set = training_set_of(samples, coding, settings, ROWS)
    job = TrainingJob(settings, None, target, coding, training_set, training_set)
    network = LutNetwork(job, tuple(ListedLayer(kind="lut", nodes=n) for n in (HIDDEN, VOTES)))
    gradients, optimiser = FusedStep(network, batch), LutOptimiser(network.model, ENDLESS)
    generator = np.random.default_rng(0)

    def step():
        gradients(training_set.packed, generator.integers(ROWS, size=batch), optimiser.done)
        optimiser.step()

    return step


def layers_step(*data, plain=False):
    from lutnet.train.heads import ClassHead
    from lutnet.train.lut import LutLayer
    from lutnet.train.optimiser import LutOptimiser

    class Definition(LutLayer):
        forward = LutLayer.probabilities

    layer = Definition if plain else LutLayer
    head = ClassHead(VOTES, CLASSES)
    model = nn.Sequential(layer(BITS, HIDDEN, K), layer(HIDDEN, VOTES, K), head)
    return autograd_step(model, LutOptimiser(model, ENDLESS), *data)


def torchlogix_step(*data, form):
    from torchlogix.layers import GroupSum, LogicDense

    layer = partial(LogicDense, lut_rank=K, parametrization=form, connections="fixed")
    model = nn.Sequential(layer(BITS, HIDDEN), layer(HIDDEN, VOTES), GroupSum(CLASSES))
    return autograd_step(model, torch.optim.Adam(model.parameters(), 0.02, fused=True), *data)


CONTENDERS = {
    "lutnet, the trainer's fused step": fused_step,
    "lutnet, layers under autograd": layers_step,
    "lutnet, plain-torch definition": partial(layers_step, plain=True),
    "torchlogix, light, fixed wiring": partial(torchlogix_step, form="light"),
    "torchlogix, warp, fixed wiring": partial(torchlogix_step, form="warp"),
}


def samples_a_second(name, batch, seconds):
    torch.manual_seed(0)
    bits = torch.randint(2, (ROWS, BITS), dtype=torch.uint8)
    labels = bits[:, : 5 * CLASSES].view(ROWS, CLASSES, -1).sum(dim=2).argmax(dim=1)
    step = CONTENDERS[name](bits, labels, batch)

    def rate():
        steps, start = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - start) < seconds:
            step()
            steps += 1
        return steps * batch / elapsed

    step()  # Compiles.
    return max(rate() for _ in range(REPEATS))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--torchlogix", metavar="PYTHON", help="without it, lutnet runs alone")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--batch", type=int, default=256, choices=[128 << n for n in range(7)])
    parser.add_argument("--seconds", type=float, default=2, help="of each repeat")
    parser.add_argument("--only", choices=CONTENDERS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.only:
        rate = samples_a_second(options.only, options.batch, options.seconds)
        print(f"{options.only:36}{rate:12,.0f} samples/s   torch {torch.__version__}")
        return

    print(f"threads {options.threads}, batch {options.batch}", flush=True)
    limits = {f"{pool}_NUM_THREADS": str(options.threads) for pool in ("OMP", "MKL", "NUMBA")}
    for name in CONTENDERS:
        python = options.torchlogix if name.startswith("torchlogix") else sys.executable
        if python:
            command = [python, __file__, *sys.argv[1:], "--only", name]
            subprocess.run(command, env=os.environ | limits, check=True)


if __name__ == "__main__":
    main()
