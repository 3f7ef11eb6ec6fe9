"""Every single upset of a design, and the curve of selective hardening, measured after synthesis.

    python benchmarks/hardening.py benchmarks/models/mnist-345.json MNIST_FOLDER

Logic is ranked on training images and measured on the test images. With no allowances it only
times `lutnet upsets`, from the Verilog to the ranking.
"""

import argparse
import os
import time
from tempfile import TemporaryDirectory

import lutnet


def cpu_seconds():
    return sum(os.times()[:4])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model")
    parser.add_argument("data")
    parser.add_argument("--areas", type=float, nargs="*", default=[1.1, 1.5, 4])
    parser.add_argument("--target", default="xilinx")
    options = parser.parse_args()

    with TemporaryDirectory() as design:
        lutnet.generate(options.model, design, data=options.data, target=options.target)
        wall, cpu = time.perf_counter(), cpu_seconds()
        upsets = lutnet.upsets(design)
    print(
        f"{upsets.bits:,} upsets in {upsets.luts:,} LUTs on {upsets.samples:,} samples: "
        f"{time.perf_counter() - wall:.1f} s, {cpu_seconds() - cpu:.1f} s of CPU"
    )
    for name, layer in upsets.layers.items():
        print(f"  {name}: {layer}")
    for area in options.areas:
        with TemporaryDirectory() as out:
            result = lutnet.harden(
                options.model, out, area=area, data=options.data, target=options.target
            )
        before, after = result.before, result.after
        print(
            f"{area:g}x: {before.luts:,} to {after.luts:,} LUTs, {result.voters} voters, "
            f"{before.changed:,} to {after.changed:,} predictions changed, "
            f"{after.critical_bits:,} critical bits",
            flush=True,
        )


if __name__ == "__main__":
    main()
