"""Noticing values that lie outside what their words can hold."""

import logging
from collections.abc import Iterable
from statistics import median_low

import numpy as np

from lutnet.data.quantisers import FixedWord, Quantiles, Quantiser, Range
from lutnet.data.samples import Samples
from lutnet.data.sources import listed
from lutnet.data.words import features_of

log = logging.getLogger(__name__)


def warn_of_saturation(inputs: Iterable[Quantiser], samples: Samples) -> None:
    """Count the values that fixed-point words cannot hold, and warn where that is most of a column.

    The usual cause of the latter is another unit than in training.
    """
    limits = [(word, reach) for word in features_of(list(inputs)) if (reach := _reach(word))]
    if not limits or not len(samples):
        return
    samples = samples.steps
    columns = {name: column for column, name in enumerate(samples.names)}
    least, most = np.fmin.reduce(samples.values), np.fmax.reduce(samples.values)
    counts, saturated = {}, []
    for word, (low, high, below, above) in limits:
        column = columns[word.name]
        if low - below <= float(least[column]) and float(most[column]) < high + above:
            continue
        values = samples.values[:, column].astype(np.float64)
        outside = (values < low - below) | (values >= high + above)
        if isinstance(word, FixedWord) and outside.any():
            counts[word.name] = int(outside.sum())
        if 2 * outside.sum() > np.isfinite(values).sum():
            saturated.append((word.name, median_low(values[outside].tolist()), low, high))
    if counts:
        worst = sorted(counts, key=counts.__getitem__, reverse=True)
        log.warning(
            "%s of the values do not fit their words, and saturate: %s%s.",
            f"{sum(counts.values()):,}",
            ", ".join(f"{counts[name]:,} in {name!r}" for name in worst[:5]),
            f", and some in {len(worst) - 5:,} more columns" if len(worst) > 5 else "",
        )
    if saturated:
        log.warning(
            "Most values of %s saturate: %r is about %.4g, and its word holds %.4g to %.4g. "
            "Check the units, and that the data holds real values and not raw codes.",
            listed([name for name, *_ in saturated], 3),
            *saturated[0],
        )


def _reach(word: Quantiser) -> tuple[float, float, float, float] | None:
    """The least and the greatest value of a word, and the margins below and above them."""
    match word:
        case FixedWord():
            low, high = (end * word.step for end in word.value_range)
            if word.rounding == "truncate":
                return low, high, 0, word.step
            # Tolerate one step above the greatest code, as with 1.0 in a word that spans [0, 1).
            return low, high, word.step / 2, word.step * (1.001 if word.fraction > 0 else 0.5)
        case Range():
            return word.low, word.low + word.step * 2**word.bits, word.step, word.step
        case Quantiles() if len(word.edges) > 2:
            # The outer codes are meant for values beyond the edges, but not for ones far beyond.
            low, high = word.edges[0], word.edges[-1]
            return low, high, high - low, high - low
    return None
