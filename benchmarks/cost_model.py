"""The error of the estimated footprint against Yosys's, for each family.

usage: python benchmarks/cost_model.py [MODEL...] [--families NAME...] [--seeds N]

With no model, the designs are random networks of every kind, mapped for area and for depth.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

from lutnet.design import Design
from lutnet.hardware import HardwareOptions
from lutnet.netlist.file import load
from lutnet.netlist.passes import simplify
from lutnet.targets.families import FAMILIES

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.networks import KINDS, random_network


def random_networks(family, seeds):
    sizes = {"features": 10, "width": 30, "classes": 5, "lut_inputs": FAMILIES[family].lut_inputs}
    return [
        simplify(random_network(seed, kind, **sizes)) for seed in range(seeds) for kind in KINDS
    ]


def both_counts(network, family, goal):
    design = Design(network, HardwareOptions(target=family, goal=goal))
    return design.footprint, design.synthesis.footprint


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, nargs="*")
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    print("| Family | Designs | Footprint | Exact | Mean error | Most under | Most over |")
    print("|---" * 7 + "|")
    for family in options.families:
        networks = [load(path) for path in options.models] or random_networks(family, options.seeds)
        estimated, counted = np.transpose(
            [both_counts(each, family, goal) for each in networks for goal in ("area", "depth")]
        )
        errors = estimated - counted
        print(
            f"| {family} | {len(errors)} | {counted.min()} to {counted.max()} | {sum(errors == 0)} "
            f"| {np.mean(abs(errors) / np.maximum(counted, 1)):.1%} "
            f"| {max(0, -errors.min())} | {max(0, errors.max())} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
