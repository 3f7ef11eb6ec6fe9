"""Turning a count of votes into the fixed-point word that the user declared for a value."""

import math

import numpy as np

from lutnet.data.targets import Value
from lutnet.netlist.layers import LayerBuilder
from lutnet.netlist.nodes import BitSlice, Sum, ValueRange, WordTable

_FACTOR_BITS = 6
"""The factor then errs by at most a 64th, and takes at most three adders."""
_MOST_SHIFT = 40


def add_value_word(
    builder: LayerBuilder, count: int, votes: int, meaning: Value, target: Value
) -> int:
    """Add the word of `target` for value number `count`, a sum of `votes` that has `meaning`."""
    assert target.word is not None
    word = ValueRange(*target.word)
    exact = meaning.step / target.step
    shift = min(_MOST_SHIFT, _FACTOR_BITS - math.frexp(exact)[1])
    factor = round(math.ldexp(exact, shift)) << max(0, -shift)
    shift = max(0, shift)
    # The middle count is exact, so that the factor's error is shared by both ends.
    middle = (meaning.offset - target.offset) / target.step + exact * votes / 2 + 0.5
    bias = math.floor(math.ldexp(middle, shift) - factor * votes / 2)
    words = [bias + factor * each >> shift for each in range(votes + 1)]
    if words == list(range(votes + 1)) and votes <= word.high:
        return count
    if not word.holds(ValueRange(words[0], words[-1])):
        width = votes.bit_length()
        entries = np.resize([min(max(each, word.low), word.high) for each in words], 1 << width)
        table = WordTable(sources=(count,), widths=(width,), entries=entries.tolist())
        return builder.add_nodes("value", [table], "head")[0]
    scaling = Sum(sources=(count,), weights=(factor,), bias=bias)
    scaled = builder.add_nodes("scaled", [scaling], "head")
    cut = BitSlice(sources=(scaled[0],), position=shift, width=word.width, signed=word.signed)
    return builder.add_nodes("value", [cut], "head")[0]
