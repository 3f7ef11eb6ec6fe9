"""How well a board's pins show the class of sounds that come at any moment."""

import numpy as np
from numpy.typing import NDArray

from lutnet.board.description import OutputPins
from lutnet.board.listening import quiet_class, repeats_for
from lutnet.data.words import Words
from lutnet.flow.result import LiveAccuracy
from lutnet.hdl.shells.display import shown
from lutnet.netlist.evaluate import evaluate
from lutnet.netlist.network import Network

_MOST_CLIPS = 500
_HISS = 0.01
"""The level of the background, as a share of that of the usual clip."""


def live_accuracy(
    network: Network, outputs: OutputPins, words: Words, classes: NDArray[np.integer]
) -> LiveAccuracy:
    """Play the clips as one stream, and score the pins. `words` has one window for each clip."""
    framing, rng = network.framing, np.random.default_rng(0)
    assert framing and framing.rate
    chosen = rng.permutation(len(words))[:_MOST_CLIPS]
    clips = words[chosen].reshape(len(chosen), -1, framing.window).swapaxes(1, 2)
    gaps = framing.window + rng.integers(round(framing.rate) + 1, size=len(clips) + 1)
    starts = np.cumsum(gaps + framing.window) - framing.window
    hiss = _HISS * np.median(clips.std(axis=1))
    stream = rng.normal(0, hiss, (starts[-1], clips.shape[2]))
    for start, clip in zip(starts, clips, strict=False):
        stream[start : start + framing.window] += clip
    low, high = np.array(network.input_ranges).T
    results = evaluate(network, stream.round().clip(low, high).astype(words.dtype))

    quiet = quiet_class(network.target)
    nothing = -1 if quiet is None else quiet
    # With no hold, the class of one clip is never taken for that of the next.
    pins = np.array([*shown(results.tolist(), nothing, repeats_for(outputs, framing), hold=1)])
    ends = framing.window + framing.hop * np.arange(len(pins))
    right = missed = wrong = 0
    during = np.split(pins, np.searchsorted(ends, starts[:-1], "right"))[1:]
    for truth, seen in zip(classes[chosen], during, strict=True):
        seen = seen[seen != nothing]
        right += (seen[-1] if len(seen) else nothing) == truth
        missed += not len(seen) and truth != nothing
        wrong += (seen != truth).any()
    return LiveAccuracy(clips=len(clips), accuracy=right / len(clips), missed=missed, wrong=wrong)
