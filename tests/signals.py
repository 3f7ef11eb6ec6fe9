"""Seeded random models of signals, and their results by the definition."""

import numpy as np

from lutnet.data.quantisers import FixedWord
from lutnet.data.targets import Value
from lutnet.netlist.network import Framing, NetworkBuilder, Output
from lutnet.netlist.nodes import Argmax, BitSlice, Delay, Lut, MovingSum, Sum, Threshold
from tests.networks import class_labels, random_table, random_words

# Window, hop, the lengths of the moving sums, and the delays after them.
SHAPES = {
    "one frame": (24, 24, (19,), ()),
    "frames in a hop": (32, 32, (4, 1), (8, 24)),
    "overlapping": (29, 8, (8, 5), (8, 16)),
    "running sums": (30, 3, (20, 7), (3,)),
    "every sample": (12, 1, (6, 1), (2,)),
    "gaps": (9, 14, (5,), ()),
    "a prime window": (23, 23, (6, 4), (6, 12)),
}


def signal_network(shape="one frame", seed=0, *, others=False, lag=3):
    """Filters, events and their counts on two channels, with scores and an argmax behind them."""
    window, hop, lengths, lags = SHAPES.get(shape, shape)
    rng = np.random.default_rng(seed)
    builder = NetworkBuilder([FixedWord(name=n, bits=4, signed=True) for n in ("left", "right")])

    def pick(values, count=1):
        return tuple(rng.choice(values, count, replace=False).tolist())

    def add(name, nodes, part="encoder"):
        return list(builder.add_nodes(name, nodes, part)) if nodes else []

    [before] = add("before", [Delay(sources=(0,))])
    [change] = add("change", [Sum(sources=(0, before), weights=(1, -1))])
    steps = add("steps", [Threshold(sources=(n,), at_least=t) for n in (change, 1) for t in (0, 3)])
    taps = add("taps", [Delay(sources=(step,), samples=lag) for step in steps[::2]])
    tables = [Lut(sources=pick(steps + taps, 3), table=random_table(rng, 3)) for _ in range(3)]
    addends = [*add("events", tables), taps[0], change, 1]
    sums = [MovingSum(sources=(n,), samples=lengths[n % len(lengths)]) for n in addends]
    counts = add("counts", sums)
    counts[-2:] = add(
        "tops", [BitSlice(sources=(n,), position=1, width=3, signed=True) for n in counts[-2:]]
    )
    counts += add("frames", [Delay(sources=pick(counts), samples=each) for each in lags * 2])
    signs = rng.choice([-1, 1], (3, len(counts))).tolist()
    scores = [Sum(sources=tuple(counts), weights=tuple(row)) for row in signs]
    framing = Framing(window=window, hop=hop, rate=8000)
    so_far = builder.finish(output=0, target=Value(), framing=framing)
    seen = so_far.trace(random_words(so_far, 20 * window))[counts]
    centred = [n.model_copy(update={"bias": -int(np.median(n.evaluate(seen)))}) for n in scores]
    scores = add("scores", centred, "head")
    [output] = add("choice", [Argmax(sources=tuple(scores))], "head")
    more = (Output(port="y_level", value=counts[-1], target=Value(name="level")),) * others
    return builder.finish(
        output=output, target=class_labels(3), scores=scores, other_outputs=more, framing=framing
    )


def windows_of(network, recording):
    """As [window, channel, time]."""
    framing = network.framing
    return np.lib.stride_tricks.sliding_window_view(recording, framing.window, 0)[:: framing.hop]


def defined(network, recording, numbers):
    """The values for each window, from the definition on that window alone."""
    if len(recording) < network.framing.window:
        return np.empty((0, len(numbers)), int)
    return np.array([network.trace(w.T)[numbers, -1] for w in windows_of(network, recording)])
