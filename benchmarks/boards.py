"""MNIST on each board: accuracy, use of the device, routed Fmax, latency, and the time to build.

usage: python benchmarks/boards.py MNIST_FOLDER [BOARD...] [--unpack N]

Seconds are CPU time, of lutnet and its tools, from the model file to the verified bitstream.
With --unpack, the iCEBreaker's design is also built without its PLL, turned back into Verilog by
icebox_vlog, and asked for N test images through its UART in Icarus Verilog.
"""

import argparse
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import lutnet
from lutnet.data.load import load

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent))
from tests.serial_bench import chip, terminal, unpacked  # noqa: E402

ROWS = {
    "icebreaker": ("mnist-ice40", {"clock": 48, "goal": "depth"}),
    "ulx3s": ("mnist-750-depth7", {"clock": 40, "latency": 25}),
    "tang-nano-9k": ("mnist-ice40", {"clock": 81, "goal": "depth"}),
    "arty-a7": ("mnist-500", {"clock": 200}),
}


def cpu_seconds():
    return sum(os.times()[:4])


def measure(board, data, folder):
    name, limits = ROWS[board]
    model, start = HERE / "models" / f"{name}.json", cpu_seconds()
    report = lutnet.build(model, folder, board=board, data=data, **limits)
    seconds, built = cpu_seconds() - start, report.build
    cells = [
        f"`{board}`",
        f"`{name}`",
        f"{report.accuracy:.2%}",
        f"{report.footprint:,}",
        f"{built.logic.used:,} of {built.logic.available:,}" if built.logic else "",
        f"{built.clock_mhz:g}",
        f"{built.fmax_mhz:.1f}" if built.fmax_mhz else "not routed",
        f"{1000 * report.latency_cycles / report.estimated_ns:.1f}",
        f"{report.latency_cycles}, {built.latency_ns:g}",
        f"{len(built.attempts)}",
        f"{seconds:.0f}",
    ]
    print(f"| {' | '.join(cells)} |", flush=True)


def ask_the_bitstream(images, folder):
    model = HERE / "models" / f"{ROWS['icebreaker'][0]}.json"
    built = lutnet.build(model, folder, board="icebreaker", baud=1_500_000).build
    verilog = unpacked(Path(folder, built.bitstream), built.board.pins, folder)
    with chip([verilog], "chip", folder) as board, terminal(board) as port:
        answers = lutnet.predict(folder, images, port=port, timeout=600)
    agreeing = (answers == lutnet.predict(model, images)).sum()
    print(f"The bitstream agrees with the model on {agreeing} of {len(images)} images.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("boards", nargs="*", help=", ".join(ROWS))
    parser.add_argument("--unpack", type=int, default=0)
    options = parser.parse_args()
    print(
        "| Board | Model | Accuracy | Footprint | Logic cells | Clock, MHz | Fmax, MHz "
        f"| Estimated Fmax | Latency: clocks, ns | Routings | Seconds |\n{'|---' * 11}|"
    )
    for board in options.boards or ROWS:
        with TemporaryDirectory() as folder:
            measure(board, options.data, folder)
    if options.unpack:
        with TemporaryDirectory() as folder:
            ask_the_bitstream(load(options.data).test.values[: options.unpack], folder)


if __name__ == "__main__":
    main()
