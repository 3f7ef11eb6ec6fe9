"""The delay models against nextpnr: cores between registers, routed on iCE40, ECP5 and Gowin.

usage: python benchmarks/delays.py [BOARD...] [--fit]

It prints the error of each family's model on the designs that it was fitted to, and on others.
`--fit` prints the model that suits the first kind best, for the family's module. Routed delays are
kept in `delays.json`; delete an entry to route it again. A new model cuts pipelines anew.
"""

import argparse
import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares

from lutnet.board import place
from lutnet.board.files import open_board
from lutnet.design import Design
from lutnet.hardware import HardwareOptions
from lutnet.netlist import file
from lutnet.netlist.mapping.cells import Strategy
from lutnet.netlist.mapping.mapper import trained_layers
from lutnet.netlist.mapping.timing import Timing

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent))
from tests.hardware import voting  # noqa: E402
from tests.networks import random_network  # noqa: E402

ROUTED = HERE / "delays.json"
AREA, DEPTH = Strategy("area"), Strategy("depth")
CHAINLESS = Strategy("depth", blocks=0, all_pairs=True)
RANDOM = {
    "2 x 3 votes": voting(2, [4] * 3, pixels=20),
    "4 x 7 votes": voting(4, [4] * 7, pixels=60),
    "6 x 20 votes": voting(6, [4] * 20, pixels=100),
    "10 x 12 votes": voting(10, [4] * 12, pixels=200),
    "3 x 25 votes": voting(3, [4] * 25, pixels=150),
    "8 x 9 votes": voting(8, [4] * 9, pixels=120),
    "words": random_network(3, "luts", classes=5, width=40, lut_inputs=4),
}
FITTED = {
    "tiny": ("2 x 3 votes", AREA, 0),
    "small": ("6 x 20 votes", AREA, 0),
    "small, for depth": ("6 x 20 votes", DEPTH, 0),
    "small, without chains": ("6 x 20 votes", CHAINLESS, 0),
    "trained": ("mnist-ice40", DEPTH, 0),
    "four classes": ("4 x 7 votes", DEPTH, 0),
    "ten classes": ("10 x 12 votes", AREA, 0),
    "ten classes, 4 stages": ("10 x 12 votes", DEPTH, 4),
    "words, 2 stages": ("words", DEPTH, 2),
}
UNSEEN = {
    "three classes": ("3 x 25 votes", DEPTH, 0),
    "eight classes, 3 stages": ("8 x 9 votes", AREA, 3),
}
TOO_SLOW = {("ecp5", "trained"), ("ice40", "trained")}  # Their routers take minutes.
TOP = """
module top(input clk, input rx, output reg tx);
  reg [{x}:0] x;
  reg [{y}:0] held;
  wire [{y}:0] y;
  lutnet core({clock}.x(x), .y(y));
  always @(posedge clk) {{tx, held, x}} <= {{^held, y, x[{x} - 1:0], rx}};
endmodule
"""


def design_of(board, model, strategy, stages):
    network = RANDOM.get(model) or file.load(HERE / "models" / f"{model}.json")
    return Design(network, HardwareOptions(target=board.family, pipeline=stages), strategy=strategy)


def routed_ns(board, name, design):
    kept = json.loads(ROUTED.read_text()) if ROUTED.exists() else {}
    if (key := f"{board.name}: {name}") not in kept:
        x, y = design.logic.input_width - 1, len(design.logic.ports["y"]) - 1
        top = TOP.format(x=x, y=y, clock=".clk(clk), " * bool(design.options.pipeline))
        whole = place.join(design.netlist, "lutnet", top, "top", board)
        # No design meets this clock, which saves packing a bitstream.
        kept[key] = round(1000 / place.route(whole, board, 1000, 1).fmax_mhz, 2)
        ROUTED.write_text(json.dumps(kept, indent=1, sort_keys=True) + "\n")
    return kept[key]


def estimated_ns(design, delays):
    logic = replace(design.logic, family=replace(design.logic.family, delays=delays))
    timing = Timing(logic, trained_layers(design.network))
    return timing.period(max(1, design.options.pipeline)) / 1000


def fit(delays, cases):
    """Least squares on ratios, with a weak pull towards `delays` for what the cases leave open."""
    # Small designs say little about long wires, so `node` is set from those of boards.py.
    fields = ("register", "table", "chain")

    def scaled(logs):
        factors = zip(fields, np.exp(logs), strict=True)
        return delays._replace(**{key: round(getattr(delays, key) * by) for key, by in factors})

    def errors(logs):
        ratios = [estimated_ns(design, scaled(logs)) / ns for design, ns in cases]
        return [*np.log(ratios), *0.05 * logs]

    start = np.full(len(fields), 0.1)
    return scaled(least_squares(errors, start, diff_step=0.3, max_nfev=30).x)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("boards", nargs="*", default=["icebreaker", "ulx3s-12f", "tang-nano-9k"])
    parser.add_argument("--fit", action="store_true")
    options = parser.parse_args()
    print(f"| Board | Design | Fitted | LUTs | Routed, ns | Estimated, ns | Error |\n{'|---' * 7}|")
    for board in map(open_board, options.boards):
        cases = []
        for name, case in (FITTED if options.fit else FITTED | UNSEEN).items():
            if (board.family, name) in TOO_SLOW:
                continue
            design = design_of(board, *case)
            routed, guess = routed_ns(board, name, design), design.period / 1000
            cases.append((design, routed))
            figures = f"{design.luts:,} | {routed:.1f} | {guess:.1f} | {guess / routed - 1:+.0%}"
            print(f"| {board.name} | {name} | {'yes' if name in FITTED else 'no'} | {figures} |")
        if options.fit:
            print(fit(design.options.family.delays, cases))


if __name__ == "__main__":
    main()
