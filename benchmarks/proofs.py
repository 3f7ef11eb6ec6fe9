"""CPU seconds of the formal proof, of finding flipped table bits, and of certified robustness.

usage: python benchmarks/proofs.py MODEL... [--data DATA] [--flips N] [--radius R:SAMPLES]...

Each model becomes a Xilinx design, which is proved. Then single bits of its LUTs are flipped at
random, one at a time, in the Verilog. With DATA, robustness is decided at each radius. The seconds
include Yosys, and the reading of the data.
"""

import argparse
import os
import random
import re
import sys
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import lutnet

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.designs import prove


@contextmanager
def timed(label):
    notes, start = [], sum(os.times()[:4])
    yield notes.append
    print(f"  {label}: {sum(os.times()[:4]) - start:.1f} s; {'; '.join(notes)}", flush=True)


def flip_bits(folder, count):
    path, rng = folder / "rtl/lutnet.v", random.Random(0)
    text = path.read_text()
    tables = list(re.finditer(r"\.INIT\((\d+)'([hd])(\w+)\)", text))
    for table in rng.choices(tables, k=count):
        size, bits = int(table[1]), int(table[3], 16 if table[2] == "h" else 10)
        changed = f".INIT({size}'h{bits ^ 1 << rng.randrange(size):x})"
        path.write_text(text[: table.start()] + changed + text[table.end() :])
        yield prove(folder, 60).verdict


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--data")
    parser.add_argument("--flips", type=int, default=0)
    parser.add_argument("--radius", action="append", metavar="R:SAMPLES")
    options = parser.parse_args()
    for model in options.models:
        print(model)
        with TemporaryDirectory() as folder:
            lutnet.generate(model, folder, target="xilinx")
            with timed("proof") as note:
                note(prove(folder).message)
            if options.flips:
                with timed(f"{options.flips} flipped bits") as note:
                    note(str(dict(Counter(flip_bits(Path(folder), options.flips)))))
        for choice in (options.radius or ["1:10000", "2:1000"]) if options.data else ():
            radius, first = map(int, choice.split(":"))
            with timed(f"radius {radius}, {first:,} samples") as note:
                result = lutnet.robustness(model, options.data, radius=radius, row=range(first))
                note(f"accuracy {result.accuracy:.2%}, certified {result.certified_accuracy:.2%}")
                note(f"{result.unknown} unknown")


if __name__ == "__main__":
    main()
