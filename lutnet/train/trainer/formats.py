"""The fixed-point words of features whose format the user has not declared.

Whole numbers keep their values, in the narrowest word that holds them. Other numbers get 16, 24 or
32 bits, which hold the greatest training value and resolve the places where the labels change.
Missing values get a code that no training value has. If training had none, a missing value stands
in as the median.
"""

import logging
import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutnet.budget import MAX_INPUT_BITS
from lutnet.data.quantisers import MAX_FRACTION_BITS, MAX_WORD_BITS, FixedWord
from lutnet.data.samples import Samples
from lutnet.data.words import codes_of
from lutnet.errors import LutnetError
from lutnet.netlist.nodes import ValueRange
from lutnet.netlist.window import Shape
from lutnet.train.inputs import Inputs
from lutnet.train.trainer.splits import Split, label_splits

log = logging.getLogger(__name__)

_WIDTHS = (16, 24, MAX_WORD_BITS)
"""There are few widths, so that other rows of the same kind seldom give another."""
_LEAST_FRACTION = 6
"""A decimal of so many digits or fewer is then never halfway between two words."""
_QUANTILES = 256
_MOST_SHARED_VALUES = 2_000_000


def with_formats(samples: Samples, settings: Inputs, feature_map: Shape | None) -> Samples:
    """`samples` with a word for every number. It follows from the rows, and not from the seed.

    The pixels of a picture share one format. So does each channel of a `feature_map`.
    """
    if settings.range and settings.scheme != "range":
        raise LutnetError(f"`inputs.range` has no effect with `inputs.coding: {settings.scheme}`.")
    if settings.scheme != "fixed":
        is_declared = any(isinstance(word, FixedWord) for word in samples.words.values())
        if is_declared and not samples.guidance.start:
            raise LutnetError(
                "--format gives the core whole words, but the `inputs` section asks for words that "
                "are scaled off the chip. Leave out one of them, or set `inputs.coding` to fixed."
            )
        return samples
    count = len(samples.names)
    size = count // feature_map[0] if feature_map else count if samples.image_shape else 1
    chosen: dict[int, FixedWord] = {}
    for first in range(0, count, size):
        columns = [c for c in range(first, first + size) if c not in samples.words]
        if columns and first not in samples.categories:
            word = _word_for(samples.names[first], samples.values[:, first:][:, :size], samples)
            chosen |= {c: word.model_copy(update={"name": samples.names[c]}) for c in columns}
    # A feature map passes a pixel at a time, and any other sample all at once.
    room = MAX_INPUT_BITS - sum(word.bits for word in samples.words.values())
    if not feature_map and chosen and sum(word.bits for word in chosen.values()) > room:
        bits = max(1, room // (count - len(samples.words)))
        log.warning("Whole words would not fit on one port, so each keeps its top %d bits.", bits)
        chosen = {column: _top_bits(word, bits) for column, word in chosen.items()}
    return replace(samples, words=samples.words | chosen)


def _word_for(name: str, values: NDArray[Any], samples: Samples) -> FixedWord:
    """One format for `values`, which are one or more columns of `samples`."""
    if values.dtype == np.uint8:
        return FixedWord(name="", bits=max(1, int(values.max()).bit_length()))
    has_missing = bool(np.isnan(values).any())
    low, high = (float(end.reduce(values, axis=None)) for end in (np.fmin, np.fmax))
    if math.isnan(low):
        return FixedWord(name="", bits=1)
    some = values[:: 1 + values.size // _MOST_SHARED_VALUES].astype(np.float64)
    known = np.sort(np.append(some[np.isfinite(some)], (low, high)))
    # Missing values need a code that no number has: the lowest if signed, and else the greatest.
    whole = ValueRange(int(low) - (has_missing and low < 0), int(high) + (has_missing and low >= 0))
    if whole.width <= MAX_WORD_BITS and not (values % 1 > 0).any():
        word = FixedWord(name="", bits=whole.width, signed=whole.signed)
    else:
        splits = label_splits(values[:, 0], samples) if values.shape[1] == 1 else []
        word = _fixed_point(known, splits, has_missing=has_missing)
        if lost := [split for split in splits if not _resolves(word, split)]:
            log.warning(
                "The labels change where %r is about %.10g, and no word of %d bits tells that "
                "apart along with the rest. Give its logarithm, or subtract an offset from it.",
                name,
                lost[0].above,
                MAX_WORD_BITS,
            )
    if has_missing:
        return word.model_copy(update={"missing": word.value_range[not word.signed]})
    median = codes_of(word, known[len(known) // 2, None])
    return word.model_copy(update={"missing": int(median[0])})


def _fixed_point(
    known: NDArray[np.float64], splits: list[Split], *, has_missing: bool
) -> FixedWord:
    """A word that holds the greatest value and resolves the fine detail, as far as 32 bits can."""
    signed, reach = bool(known[0] < 0), float(max(-known[0], known[-1]))
    # A greatest value such as 1.0 may saturate by one step, rather than take a bit of its own.
    top = _exponent(reach * 1.001 if has_missing else math.nextafter(reach, 0))
    distinct = np.unique(known)
    gaps = np.diff(distinct[:: 1 + len(distinct) // _QUANTILES]) / 2
    finest = min(gaps.min(initial=reach), *((s.above - s.below) / 2 for s in splits), math.inf)
    needed = signed + top + max(_LEAST_FRACTION, 1 - _exponent(finest))
    bits = next((width for width in _WIDTHS if width >= needed), MAX_WORD_BITS)

    def with_top(exponent: int) -> FixedWord:
        fraction = max(-MAX_FRACTION_BITS, min(MAX_FRACTION_BITS, bits - signed - exponent))
        return FixedWord(name="", bits=bits, signed=signed, fraction=fraction)

    def merit(word: FixedWord) -> tuple[float, int]:
        kept = sum(split.gain for split in splits if _resolves(word, split))
        return kept, len(np.unique(codes_of(word, known[:: 1 + len(known) // _QUANTILES])))

    # Where the values span more than a word, it goes where the labels and the most rows need it.
    return max((with_top(top - lost) for lost in range(1 + max(0, needed - bits))), key=merit)


def _resolves(word: FixedWord, split: Split) -> bool:
    below, above = codes_of(word, np.array([split.below, split.above]))
    return bool(below < above)


def _exponent(value: float) -> int:
    """The least e for which `value` is below 2**e."""
    return math.frexp(value)[1]


def _top_bits(word: FixedWord, bits: int) -> FixedWord:
    lost = max(0, word.bits - bits)
    cut = {"fraction": word.fraction - lost, "missing": word.missing >> lost}
    # Truncating a whole number is only wiring.
    rounding = "nearest" if word.fraction else "truncate"
    return word.model_copy(update={"bits": word.bits - lost, "rounding": rounding, **cut})
