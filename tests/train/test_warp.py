import numpy as np
import pytest

from lutnet.train.settings import Augment
from lutnet.train.trainer.warp import warp

STILL = {"shift": 0, "rotate": 0, "stretch": 0, "elastic": 0}


def warped(images, **changes):
    return warp(images, Augment(**STILL | changes), np.random.default_rng(0))


def displacements(**changes):
    """Each pixel's place and where it was read from, as complex numbers about the centre.

    Interpolation is exact on ramps, so an image of its own coordinates shows the warp.
    """
    grid = np.indices((21, 31), np.float32) - np.float32([10, 15])[:, None, None]
    inner = np.s_[..., 7:14, 12:19]
    moved = warped(np.tile(grid, (3000, 1, 1, 1)), **changes)[inner]
    return grid[inner][0] + 1j * grid[inner][1], moved[:, 0] + 1j * moved[:, 1]


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize("shape", [(3, 5, 7), (1, 1, 6), (2, 6, 1), (1, 1, 1)])
def test_no_distortion_changes_nothing_and_any_keeps_flat_images_flat(shape, dtype):
    images = np.random.default_rng(0).integers(256, size=(100, *shape)).astype(dtype)
    assert warped(images).dtype == dtype
    np.testing.assert_array_equal(warped(images), images)
    flat = np.broadcast_to(images[..., :1, :1], images.shape)
    np.testing.assert_array_equal(warped(flat, shift=0.5, rotate=180, elastic=0.2), flat)


def test_flip_mirrors_about_half_of_the_images_left_to_right():
    images = np.random.default_rng(0).integers(256, size=(3000, 1, 3, 4), dtype=np.uint8)
    result = warped(images, flip=True)
    same, mirrored = ((result == each).all(axis=(1, 2, 3)) for each in (images, images[..., ::-1]))
    assert (same | mirrored).all() and 0.3 < mirrored.mean() < 0.7


def test_shift_moves_the_whole_image_by_up_to_its_share_of_each_side():
    places, sources = displacements(shift=0.1)
    shifts = sources - places
    assert np.abs(shifts - shifts[:, :1, :1]).max() < 1e-4
    assert 1.4 < np.abs(shifts.real).max() <= 2.1 < np.abs(shifts.imag).max() <= 3.1


def test_rotate_turns_about_the_centre_by_up_to_its_degrees():
    places, sources = displacements(rotate=20)
    angles = np.angle(sources[:, 0, 0] / places[0, 0], deg=True)
    assert -20 <= angles.min() < -10 and 10 < angles.max() <= 20
    np.testing.assert_allclose(np.abs(sources) - np.abs(places), 0, atol=0.2)


def test_elastic_displacement_is_smooth_and_uneven():
    places, sources = displacements(elastic=0.02)
    steps = np.abs(np.diff(sources - places, axis=2))
    assert 0.005 < steps.mean() < 0.25 * np.abs(sources - places).mean()


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.float32])
def test_gain_scales_each_image_and_saturates_at_the_ends_of_the_data(dtype):
    least = -100 if dtype == np.int8 else 0
    images = np.tile(np.array([least, 0, 40, 120], dtype), (5000, 1, 1, 1))
    low, black, grey, high = warped(images, gain=1)[:, 0, 0].T.astype(float)
    assert 20 <= grey.min() < 24 and 70 < grey.max() <= 80 and not black.any()
    np.testing.assert_allclose(high, np.minimum(3 * grey, 120), atol=2)
    np.testing.assert_allclose(low, np.maximum(least * grey / 40, least), atol=3)
