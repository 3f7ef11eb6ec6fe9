"""Data augmentation for windows: time shift, speed, rotation, gain, tone and noise."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.signal import resample_poly
from scipy.spatial.transform import Rotation

from lutnet.netlist.nodes import ValueRange

_RATES = 7
"""The speeds that a stretch chooses among."""
_STEPS = 100
_PIECES = 8
_RIPPLES = 8
_LOST = 0.05
"""The share of a clip's energy that may lie outside a window of its class."""
_PARTLY = 0.6
"""A window with at most this share of the clip's energy gets the class `nothing`."""
_EDGES, _SILENCES = 0.1, 0.2
"""The share of copies that hold only a sound's start (as many hold only its end), and the share
that hold none of it. A live stream is nearly all silence, so misclassifying silence would keep an
output pin on."""


class Variation(NamedTuple):
    """The greatest change of each kind, as in `Augment`."""

    shift: float = 0
    stretch: float = 0
    gain: float = 0
    noise: float = 0
    rotate: float = 0
    tempo: float = 0
    """A change of speed that keeps the pitch."""
    tone: float = 0
    """A smooth gain over the spectrum, as another mounting or room would give."""


def varied(
    words: NDArray[Any],
    variation: Variation,
    inputs: tuple[ValueRange, ...],
    generator: np.random.Generator,
    *,
    padding: Any = "reflect",
) -> NDArray[Any]:
    """One copy of each window of `words` [window, channel, time]. `padding` is NumPy's mode."""
    count, channels, window = words.shape
    low, high = np.array(inputs).T[:, :, None]
    # An unsigned ADC idles in the middle of its range, and gain must not move that offset.
    rest = np.where(low < 0, 0, words.mean(axis=(0, 2))[:, None].round())
    values = (words - rest).astype(np.float32 if words.itemsize <= 2 else np.float64)
    shifts = (generator.uniform(-1, 1, count) * variation.shift * window).round().astype(int)
    speeds = np.linspace(-1, 1, _RATES)[generator.integers(_RATES, size=count)] * variation.stretch
    lengths = (_STEPS * (1 + speeds)).round().astype(int)
    for length in np.unique(lengths).tolist() if variation.shift or variation.stretch else ():
        rows = np.flatnonzero(lengths == length)
        part = values[rows]
        if length != _STEPS:
            level = part.mean(axis=2, keepdims=True)
            part = level + resample_poly(part - level, length, _STEPS, axis=2, padtype="edge")
        values[rows] = cropped(part, (part.shape[2] - window) // 2 + shifts[rows], window, padding)
    if variation.tempo and window >= _PIECES:
        values = _paced(values, variation.tempo, generator, padding)
    for axes in sensor_axes(words, inputs) if variation.rotate else ():
        turns = generator.uniform(-1, 1, (count, 3)) * variation.rotate
        matrices = Rotation.from_rotvec(turns, degrees=True).as_matrix().astype(values.dtype)
        values[:, axes] = matrices @ values[:, axes]
    if variation.tone:
        angles = np.arange(1, _RIPPLES + 1)[:, None] * 2 * np.pi * fft.rfftfreq(window)
        ripples = generator.uniform(-variation.tone, variation.tone, (count, 1, _RIPPLES))
        gains = np.exp(ripples @ np.cos(angles), dtype=values.dtype)
        gains[..., 0] = 1
        values = fft.irfft(fft.rfft(values) * gains, window)
    if variation.noise:
        strength = variation.noise * generator.random((count, 1, 1)) * values.std(2, keepdims=True)
        values += strength.astype(np.float32) * generator.standard_normal(values.shape, np.float32)
    shared, own = (
        generator.uniform(-1, 1, (count, 1, 1)),
        generator.uniform(-1, 1, (count, channels, 1)),
    )
    values *= ((1 + variation.gain) ** ((shared + own) / 2 if channels > 1 else shared)).astype(
        "f4"
    )
    return (np.rint(values, out=values) + rest).clip(low, high).astype(words.dtype)


def _paced(
    values: NDArray[Any], most: float, generator: np.random.Generator, padding: Any
) -> NDArray[Any]:
    """Change the tempo but not the pitch, by repeating or skipping samples between pieces."""
    count, _, window = values.shape
    length = -(-window // _PIECES)
    speeds = generator.uniform(-1, 1, (count, 1)) + generator.uniform(-1, 1, (count, _PIECES))
    slips = np.cumsum(speeds * most / 2 * length, axis=1)
    starts = length * np.arange(_PIECES) + (slips - slips[:, :1]).round().astype(int)
    return cropped(values, starts, length, padding).reshape(*values.shape[:2], -1)[..., :window]


def sensor_axes(words: NDArray[Any], inputs: tuple[ValueRange, ...]) -> list[slice]:
    """Triples of channels that could be one sensor's x, y and z: signed, and of similar RMS."""
    sizes = np.sqrt(np.square(words[:: 1 + len(words) // 200], dtype=float).mean(axis=(0, 2)))
    triples = [slice(first, first + 3) for first in range(0, len(inputs) - 2, 3)]
    return [
        axes
        for axes in triples
        if all(word.signed for word in inputs[axes]) and sizes[axes].max() < 8 * sizes[axes].min()
    ]


def cropped(values: NDArray[Any], starts: NDArray[Any], window: int, padding: Any) -> NDArray[Any]:
    """From each of `values`, the window at its own start or starts, even beyond either end."""
    before, after = max(0, -starts.min()), max(0, starts.max() + window - values.shape[2])
    padded = np.pad(values, ((0, 0), (0, 0), (before, after)), padding)
    views = np.lib.stride_tricks.sliding_window_view(padded, window, axis=2)
    rows = np.arange(len(values)).reshape(-1, *[1] * (starts.ndim - 1))
    return np.moveaxis(views[rows, :, starts + before], -2, 1)


def as_heard_live(
    words: NDArray[Any], classes: NDArray[Any], nothing: int, generator: np.random.Generator
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Shift clips as in a live stream: anywhere in the window, partly outside it, or absent.

    A window keeps its class while nearly all of the sound is in it, and else has class `nothing`.
    """
    count, _, window = words.shape
    powers = np.square(words - words.mean(axis=2, keepdims=True), dtype=np.float32).sum(axis=1)
    energy = np.cumsum(powers, axis=1)

    def reaching(share: float) -> NDArray[Any]:
        return (energy < share * energy[:, -1:]).sum(axis=1)

    # The sound moves by a hop between results, so always allow about that much shift.
    room = window // 12
    earliest = np.clip(reaching(1 - _LOST) - window, -window // 4, -room)
    latest = np.clip(reaching(_LOST), room, window // 4)
    starts = generator.integers(earliest, latest + 1)
    chance = generator.random(count)
    is_coming, is_going, is_silent = (
        chance < _EDGES,
        chance > 1 - _EDGES,
        abs(chance - 0.5) < _SILENCES / 2,
    )
    coming = np.minimum(reaching(_PARTLY) - window, earliest - room)
    starts[is_coming] = generator.integers(-window, coming + 1)[is_coming]
    going = np.maximum(reaching(1 - _PARTLY), latest + room)
    starts[is_going] = generator.integers(going, window + 1)[is_going]
    starts[is_silent] = window
    moved = cropped(words, starts, window, "constant").astype(np.float32)
    # The background is anything from digital silence to a hiss well below the faintest clips.
    sounds = np.sqrt(energy[classes != nothing, -1] / powers.shape[1])
    hiss = np.quantile(sounds, 0.05) * 0.3 * generator.random((count, 1, 1), np.float32) ** 3
    moved += hiss * generator.standard_normal(moved.shape, np.float32)
    heard = np.rint(moved).clip(words.min(), words.max()).astype(words.dtype)
    return heard, np.where(is_coming | is_going | is_silent, nothing, classes)


def corrupted(
    words: NDArray[Any], inputs: tuple[ValueRange, ...], generator: np.random.Generator
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Synthetic anomalies: the windows with a random kind of corruption, and each one's kind.

    Kind 0 leaves the window unchanged.

    Features that tell these apart also tell when a signal changes its level, pitch or shape.
    """
    ways = generator.integers(7, size=len(words))
    level = words.mean(axis=2, keepdims=True)
    swings = words - level
    spread = swings.std(axis=(0, 2))[:, None]
    sizes = generator.uniform(0.1, 0.8, (*words.shape[:2], 1))
    spikes = generator.random(words.shape) < 4 / words.shape[2]
    changes = (
        lambda: swings,
        lambda: swings * (1 + sizes),
        lambda: swings / (1 + sizes),
        lambda: swings + sizes * spread * generator.standard_normal(words.shape),
        lambda: swings + sizes * spread * 8 * spikes * generator.choice((-1, 1), words.shape),
        lambda: varied(words, Variation(stretch=0.3), inputs, generator) - level,
        lambda: swings + sizes * spread * generator.choice((-1, 1), sizes.shape),
    )
    low, high = np.array(inputs).T[:, :, None]
    spoilt = np.empty_like(words)
    for way, change in enumerate(changes):
        spoilt[ways == way] = np.rint(level + change()).clip(low, high)[ways == way]
    return spoilt, ways
