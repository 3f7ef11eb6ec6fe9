"""A small table, and a stand-in for the trainer, for tests of all that happens round training."""

from types import SimpleNamespace

import numpy as np

from lutnet.data.quantisers import Categories, Range
from lutnet.design import Design
from lutnet.netlist.layers import Layer
from lutnet.netlist.network import NetworkBuilder
from lutnet.netlist.nodes import Lut, Threshold
from lutnet.train.trained import Trained

# iCE40 is the family that Yosys takes least time over.
QUICK = {"target": "ice40", "effort": 0.02}


def write_fruit(path, count=400, seed=0):
    """Fruit is ripe if it is red and its size is 6 or more. Returns the labels."""
    rng = np.random.default_rng(seed)
    rows = list(zip(rng.integers(0, 16, count), rng.choice(["red", "green"], count), strict=True))
    labels = ["ripe, sweet" if size >= 6 and colour == "red" else "007" for size, colour in rows]
    lines = (f'{row[0]},{row[1]},"{label}"\n' for row, label in zip(rows, labels, strict=True))
    path.write_text("size,colour,state\n" + "".join(lines))
    return labels


def fruit_network(target, threshold=6):
    builder = NetworkBuilder(
        [
            Range(name="size", bits=4, low=0, step=1),
            Categories(name="colour", bits=1, codes={"green": 0, "red": 1}),
        ]
    )
    compare = Threshold(sources=(0,), at_least=threshold)
    [large] = builder.add(Layer(name="large", part="encoder", nodes=(compare,)))
    both = Lut(sources=(large, 1), table=0b1000)
    [ripe] = builder.add(Layer(name="ripe", part="layers", nodes=(both,)))
    return builder.finish(output=ripe, scores=[ripe], target=target)


class StandInTrainer:
    """Gives the right network under seed 0 and another under any other, and counts its calls."""

    def __init__(self, monkeypatch):
        self.calls = 0
        monkeypatch.setattr("lutnet.train.trainer.learn.learn", self)

    def __call__(self, samples, settings, checkpoints):
        self.calls += 1
        network = fruit_network(samples.target, 6 + settings.seed)
        return Trained(network=network, validation=1.0, history=[])


def count_luts_as(monkeypatch, count):
    """Stand in for Yosys: `count` gives the LUTs of a Design."""
    counted = property(
        lambda design: SimpleNamespace(
            luts=count(design), footprint=count(design), depth=1, ram_bits=0, ffs=0
        )
    )
    monkeypatch.setattr(Design, "synthesis", counted)


def contents(folder):
    """Every file in `folder` but lutnet's own bookkeeping."""
    files = (path for path in folder.rglob("*") if path.is_file() and ".lutnet" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
