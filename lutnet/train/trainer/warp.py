"""Image augmentation: small random affine and elastic distortions, and changes of gain."""

import numpy as np
from numba import prange
from numpy.typing import NDArray

from lutnet.train.kernels.lanes import parallel_kernel
from lutnet.train.settings import Augment

_IMAGES_A_WARP = 48  # Making a warp costs far more than applying it.
_ELASTIC_GRID = 4


def warp(
    images: NDArray[np.generic],
    augment: Augment,
    generator: np.random.Generator,
    images_a_warp: int = _IMAGES_A_WARP,
) -> NDArray[np.generic]:
    """Distorted copies of `images`, [image, channel, row, column]. Edges extend outwards."""
    height, width = images.shape[2:]
    count = -(-len(images) // images_a_warp)
    places = _source_places(count, height, width, augment, generator)
    last = np.array([height - 1, width - 1], np.float32)[:, None]
    places = np.clip(places, 0, last)
    corners = np.minimum(np.floor(places), np.maximum(last - 1, 0))
    starts = (corners[:, 0] * width + corners[:, 1]).astype(np.uint32)
    flat = np.ascontiguousarray(images).reshape(*images.shape[:2], -1)
    result = np.empty_like(flat)
    is_whole = np.issubdtype(images.dtype, np.integer)
    # A gain makes soft edges cross a threshold elsewhere, so strokes get thicker or thinner.
    gains = (1 + (augment.gain or 0)) ** generator.uniform(-1, 1, count)
    ends = (flat.min(), flat.max()) if augment.gain else (-np.inf, np.inf)
    right, down = int(width > 1), width * (height > 1)
    levels = gains.astype(np.float32), np.float32(is_whole / 2), *np.array(ends, np.float32)
    _resample(flat, starts, places - corners, right, down, images_a_warp, *levels, result)
    return result.reshape(images.shape)


def _source_places(
    count: int, height: int, width: int, augment: Augment, generator: np.random.Generator
) -> NDArray[np.float32]:
    """Where each pixel is read from, [warp, row or column, pixel]."""

    def spread(limit: float, *shape: int) -> NDArray[np.float64]:
        return generator.uniform(-limit, limit, (count, *shape))

    # Strengths vary, so that some copies stay close to the originals, as test images are.
    strength = generator.uniform(0.3, 1, (count, 1, 1))
    angle = np.radians(spread(augment.rotate))
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = turn.transpose(2, 0, 1) - np.eye(2) + spread(augment.stretch, 2, 2)
    size = np.array([height, width])[:, None]
    centre = (size - 1) / 2
    grid = np.indices((height, width)).reshape(2, -1) - centre
    knots = generator.normal(0, augment.elastic, (count, 2, _ELASTIC_GRID, _ELASTIC_GRID))
    elastic = (_hats(height) @ knots @ _hats(width).T).reshape(count, 2, -1)
    moved = grid + strength * (linear @ grid + (spread(augment.shift, 2, 1) + elastic) * size)
    if augment.flip:
        moved[:, 1] *= generator.choice((-1, 1), (count, 1))
    return (moved + centre).astype(np.float32)


def _hats(length: int) -> NDArray[np.float64]:
    """Weights that interpolate linearly from the elastic grid's knots, [pixel, knot]."""
    places = np.linspace(0, _ELASTIC_GRID - 1, length)[:, None]
    return np.maximum(0, 1 - np.abs(places - np.arange(_ELASTIC_GRID)))


@parallel_kernel
def _resample(
    images: NDArray[np.generic],
    starts: NDArray[np.uint32],
    fractions: NDArray[np.float32],
    right: int,
    down: int,
    images_a_warp: int,
    gains: NDArray[np.float32],
    rounding: np.float32,
    least: np.float32,
    greatest: np.float32,
    result: NDArray[np.generic],
) -> None:
    for index in prange(len(images)):
        which = index // images_a_warp
        corners, lower, across = starts[which], fractions[which, 0], fractions[which, 1]
        step, jump = np.uint32(right), np.uint32(down)
        for channel in range(images.shape[1]):
            image, target = images[index, channel], result[index, channel]
            for pixel in range(len(target)):
                at = corners[pixel]
                top, bottom = np.float32(image[at]), np.float32(image[at + jump])
                top += across[pixel] * (np.float32(image[at + step]) - top)
                bottom += across[pixel] * (np.float32(image[at + jump + step]) - bottom)
                value = gains[which] * (top + lower[pixel] * (bottom - top))
                target[pixel] = max(least, min(value, greatest)) + rounding
