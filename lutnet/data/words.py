"""Turning samples into the input words of a design."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutnet.data.quantisers import Categories, FixedWord, Quantiles, Quantiser, Range
from lutnet.data.samples import Samples
from lutnet.errors import LutnetError

Words = NDArray[np.integer]


def word_type(ranges: Iterable[tuple[int, int]]) -> np.dtype[Any]:
    """The smallest integer type that holds all these ranges. It is signed only if it must be."""
    lows, highs = zip((0, 1), *ranges, strict=True)
    return np.min_scalar_type(min(*lows, ~max(highs)) if min(lows) < 0 else max(highs))


def features_of(inputs: Sequence[Quantiser]) -> Sequence[Quantiser]:
    """The `inputs` of a Network that come from the data: all but a threshold."""
    return inputs[:-1] if inputs and getattr(inputs[-1], "is_threshold", None) else inputs


def quantise(quantisers: Sequence[Quantiser], samples: Samples) -> Words:
    """Words as [sample, quantiser] in the smallest integer type. Columns are found by name.

    A window of a signal gives a flat row of [quantiser, time].
    """
    dtype = word_type(each.value_range for each in quantisers)
    if len(features := features_of(quantisers)) < len(quantisers):
        words = quantise(features, samples).astype(dtype)
        steps = words.shape[1] // len(features)
        return np.pad(words, ((0, 0), (0, steps)), constant_values=quantisers[-1].missing)
    columns = _columns(quantisers, samples)
    if samples.framing:
        channels = samples.values.reshape(len(samples), len(samples.names), -1).swapaxes(0, 1)
        pairs = zip(quantisers, columns, strict=True)
        return np.hstack([codes_of(word, channels[column]).astype(dtype) for word, column in pairs])
    if samples.values.dtype == np.uint8 and not samples.categories:
        return _quantise_bytes(quantisers, samples.values, columns, dtype)
    words = np.empty((len(samples), len(quantisers)), dtype)
    for index, (quantiser, column) in enumerate(zip(quantisers, columns, strict=True)):
        texts = samples.categories.get(column, ())
        words[:, index] = codes_of(quantiser, samples.values[:, column], texts)
    return words


def _columns(quantisers: Sequence[Quantiser], samples: Samples) -> list[int]:
    positions = {name: position for position, name in enumerate(samples.names)}
    for quantiser in quantisers:
        if quantiser.name not in positions:
            raise LutnetError(f"The data has no column {quantiser.name!r}, which the model reads.")
        if isinstance(quantiser, Categories) != (positions[quantiser.name] in samples.categories):
            kind = "categories" if isinstance(quantiser, Categories) else "numbers"
            raise LutnetError(f"The model needs {kind} in column {quantiser.name!r}.")
    return [positions[quantiser.name] for quantiser in quantisers]


def codes_of(quantiser: Quantiser, column: NDArray[Any], texts: Sequence[str] = ()) -> NDArray[Any]:
    """The words of one feature's values, in an array of any shape."""
    values = column.astype(np.float64)
    missing = np.isnan(values)
    values[missing] = 0
    match quantiser:
        case FixedWord():
            low, high = quantiser.value_range
            steps = values.clip(low * quantiser.step, high * quantiser.step) / quantiser.step
            # A negative value so small that the division makes it zero still truncates to -1.
            codes = np.floor(steps) - ((steps == 0) & (values < 0) & quantiser.signed)
            if quantiser.rounding == "nearest":
                codes += steps - codes >= 0.5
        case Range():
            steps = np.floor((values - quantiser.low) / quantiser.step)
            codes = np.clip(steps, *quantiser.value_range)
        case Quantiles():
            codes = np.searchsorted(quantiser.edges, values, side="right")
        case Categories():
            known = [quantiser.codes.get(text, quantiser.missing) for text in texts]
            codes = np.array(known or [quantiser.missing])[values.astype(np.intp)]
    codes[missing] = quantiser.missing
    return codes


def _quantise_bytes(
    quantisers: Sequence[Quantiser], values: NDArray[Any], columns: list[int], dtype: np.dtype[Any]
) -> Words:
    """Images: code each of the 256 levels once, and look the pixels up a few rows at a time."""
    levels = np.arange(256)
    table = np.concatenate([codes_of(each, levels) for each in quantisers]).astype(dtype)
    starts = 256 * np.arange(len(quantisers))
    words = np.empty((len(values), len(quantisers)), dtype)
    for first in range(0, len(values), 128):
        rows = slice(first, first + 128)
        words[rows] = table.take(values[rows].take(columns, axis=1) + starts)
    return words
