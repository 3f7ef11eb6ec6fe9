"""Recognising pictures of bright strokes on a black ground, which need only one bit a pixel."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutnet.data.quantisers import Quantiser
from lutnet.data.samples import Samples

_SURVEY_PIXELS = 1_000_000
_TWO_LEVELS = 0.9
"""Pictures have two levels if one bit of each pixel explains this share of their variance."""


def has_strokes(samples: Samples) -> bool:
    if samples.image_shape is None:
        return False
    pixels = _surveyed(samples.values)
    is_black = np.median(pixels) == pixels.min() == 0
    return bool(is_black) and _explains(pixels > pixels.max() / 2, pixels)


def top_bits_tell(words: NDArray[Any], quantisers: tuple[Quantiser, ...]) -> bool:
    """A top bit tells nothing if it is a sign, or if the pixels fill only part of their words."""
    words = _surveyed(words)
    return _explains(words >= [1 << word.bits - 1 for word in quantisers], words)


def _surveyed(pixels: NDArray[Any]) -> NDArray[np.float32]:
    return pixels[:: 1 + pixels.size // _SURVEY_PIXELS].astype(np.float32)


def _explains(bits: NDArray[np.bool_], pixels: NDArray[np.float32]) -> bool:
    if bits.all() or not bits.any():
        return False
    return bool(np.corrcoef(pixels.ravel(), bits.ravel())[0, 1] ** 2 > _TWO_LEVELS)
