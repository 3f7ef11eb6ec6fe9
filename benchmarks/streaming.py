"""Streaming cores: the estimate against Yosys, and the CPU time of each step.

usage: python benchmarks/streaming.py [mnist | cifar | dense | MODEL]... [--verify]
                                      [--target FAMILY] [--luts N] [--ram BITS] [--cycles N]

The named designs have random weights, and limits of their own.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from lutnet.netlist import file, folding
from lutnet.netlist.evaluate import evaluate

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.designs import synthesise, verify, write_design
from tests.maps import Stack, dense_bnn
from tests.networks import random_words


def four_convolutions(shape, bits, channels):
    stack = Stack(shape, bits).conv(channels, 3).conv(channels, 3).pool()
    return stack.conv(2 * channels, 3).conv(2 * channels, 3).pool().classes(10)


DESIGNS = {
    "mnist": (
        lambda: four_convolutions((1, 28, 28), 1, 32),
        {"family": "ice40", "ram": 30 * 4096, "cycles": 20_000},
    ),
    "cifar": (
        lambda: four_convolutions((3, 32, 32), 8, 64),
        {"family": "xilinx", "ram": 1_000_000, "cycles": 20_000},
    ),
    "dense": (lambda: dense_bnn(784, 256, 256, 10), {"family": "xilinx", "luts": 1000}),
}


def timed(step, function, *arguments, **options):
    start = sum(os.times()[:4])
    result = function(*arguments, **options)
    print(f"  {step}: {sum(os.times()[:4]) - start:.1f} CPU s", flush=True)
    return result


def measure(network, options, check):
    words = random_words(network, 10_000).astype("u2")
    evaluate(network, words[:1000])
    timed("evaluate 10,000 frames", evaluate, network, words)
    plan = timed("plan", folding.plan, network, **options)
    if plan is None:
        sys.exit("This design is fully parallel.")
    print(f"  latency {plan.latency:,}, interval {plan.interval:,}")
    with tempfile.TemporaryDirectory() as folder:
        timed("generate", write_design, network, folder, words=words, **options)
        area = timed("synth", synthesise, folder)
        print(f"  estimated {plan.luts:,} LUTs (logic cells on iCE40), {plan.ram_blocks} blocks")
        print(f"  counted {area.luts:,} LUTs, {area.ffs:,} registers, {area.ram_blocks} blocks")
        if check:
            print(" ", timed("verify", verify, folder).message)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", default=list(DESIGNS))
    parser.add_argument("--verify", action="store_true")
    parser.add_argument("--target", dest="family")
    for limit in "luts", "ram", "cycles":
        parser.add_argument(f"--{limit}", type=int)
    given = {key: value for key, value in vars(parser.parse_args()).items() if value is not None}
    designs, check = given.pop("designs"), given.pop("verify")
    for name in designs:
        make, options = DESIGNS.get(name, (lambda name=name: file.load(name), {}))
        print(name)
        measure(make(), options | given, check)


if __name__ == "__main__":
    main()
