"""Folders of WAV files, with one subfolder for each class."""

import logging
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutnet.data.arrays import from_arrays
from lutnet.data.images import files_in, folder_labels
from lutnet.data.quantisers import FixedWord
from lutnet.data.samples import Samples
from lutnet.data.signals import AUDIO_BITS, FULL_SCALE
from lutnet.data.sources import RawSamples, Request, SignalOptions, check_size
from lutnet.data.targets import Classes
from lutnet.errors import LutnetError
from lutnet.progress import progress

log = logging.getLogger(__name__)

SUFFIXES = frozenset({".wav", ".wave", ".flac"})
NOTHING = "nothing"
"""The class for a window that holds no sound, or only the start or the end of one."""
_BACKGROUND = re.compile(r"_*(background([ _-]noise)?|silence|nothing)_*", re.IGNORECASE)
"""The names of a folder that holds recordings of nothing."""
_USUAL_RATE = 16_000
"""The default limit on the sample rate. A higher rate needs longer delay lines for the same pitch,
and seldom improves accuracy."""
_FEW_FILES = 0.02
_HOPS_A_WINDOW = 8
_LONGEST_WINDOW = 1 << 14
_WINDOW_STEP = 128
_FAINT = 0.01
"""The share of a clip's energy that may lie outside the span taken as its sound. A window with less
than this share of the loudest window's energy is a pause."""


def read_recordings(path: Path, request: Request) -> RawSamples:
    """Cut sound files into windows, at one sample rate and on the scale of 16-bit integers.

    A clip gives one window, round its sound. A longer recording gives one for each hop.
    """
    if request.signal is None:
        raise LutnetError(f"{path} holds sound. That needs --signal, or a model trained with it.")
    # A class's folder may have folders of its own, as for each speaker.
    files = files_in(path, SUFFIXES, is_deep=True)
    is_sorted = path.is_dir() and any(file.parent != path for file in files)
    is_labelled = request.labelled and (is_sorted or not request.model)
    if is_labelled and is_sorted and (loose := [file for file in files if file.parent == path]):
        log.warning(
            "Leaving out %d files outside the class folders, such as %s.", len(loose), loose[0]
        )
        files = [file for file in files if file.parent != path]
    labels = folder_labels(path, files) if is_labelled else None
    labels = labels and [NOTHING if _BACKGROUND.fullmatch(label) else label for label in labels]
    groups = np.array([_group_of(file, request.group) for file in files])
    sounds, rate = _read_alike(files, request)
    spans = [_sound_span(sound) for sound in sounds]
    lengths = np.diff(spans)[:, 0]
    if labels and set(labels) != {NOTHING}:
        lengths = lengths[np.array(labels) != NOTHING]
    usual = min(float(np.quantile(lengths, 0.9)), rate, _LONGEST_WINDOW)
    window = request.signal.window or _WINDOW_STEP * -int(-usual // _WINDOW_STEP)
    hop = request.signal.hop or max(1, window // _HOPS_A_WINDOW)
    check_size(path, sum(max(1, sound.shape[1] // hop) for sound in sounds) // 2, window)
    cuts = []
    for sound, (first, end) in zip(sounds, spans, strict=True):
        length = sound.shape[1]
        if end - first >= 2 * window or (path.is_file() and length >= window):
            windows = np.lib.stride_tricks.sliding_window_view(sound, window, axis=1)
            windows = windows[:, :: max(hop, window // 4) if labels else hop].swapaxes(0, 1)
            energies = windows.var(axis=2).sum(axis=1)
            cuts.append(windows[energies >= _FAINT * energies.max()] if labels else windows)
        else:
            start = (first + end - window) // 2
            start = int(np.clip(start, 0, length - window)) if length >= window else start
            padded = np.pad(sound, ((0, 0), (window, window)))
            cuts.append(padded[None, :, window + start :][:, :, :window])
    owners = np.repeat(np.arange(len(files)), [len(windows) for windows in cuts])
    request = replace(request, labelled=is_labelled)
    rows = from_arrays(path, np.concatenate(cuts), labels and np.array(labels)[owners], request)
    signal = SignalOptions(window=window, hop=hop, rate=rate)
    return replace(rows, groups=groups[owners], signal=signal)


def _group_of(file: Path, pattern: str | None) -> str:
    """The part of the file's name that `pattern` picks. With none, each file is a group."""
    if pattern is None:
        return str(file)
    try:
        found = re.search(pattern, file.stem)
    except re.error as error:
        raise LutnetError(f"--group {pattern!r} is not a regular expression: {error}.") from None
    if not found:
        raise LutnetError(
            "For sound files, --group is a regular expression that picks a part of each name, as "
            f"'_(.+)_' picks anna from 7_anna_2.wav. {pattern!r} is not found in {file.name}."
        )
    return found[found.lastindex or 0]


def _read_alike(files: list[Path], request: Request) -> tuple[list[NDArray[Any]], int]:
    """Each file as [channel, time], all with the same rate and the same channels."""
    import soundfile
    from scipy.signal import resample_poly

    sounds, rates = [], []
    with progress("Reading", len(files)) as update:
        for file in files:
            try:
                sound, rate = soundfile.read(file, dtype="float32", always_2d=True)
            except (soundfile.LibsndfileError, OSError) as error:
                raise LutnetError(f"Cannot read the recording {file}: {error}") from None
            if not sound.size or not np.isfinite(sound).all():
                raise LutnetError(f"The recording {file} is empty or damaged. Remove it.")
            sounds.append(sound.T * FULL_SCALE)
            rates.append(rate)
            update(len(sounds))
    assert request.signal
    # Use the lowest rate. At a higher one, a model could recognise the upsampled files by their
    # lack of high frequencies.
    common = int(request.signal.rate or min(rates))
    if not request.signal.rate and common > _USUAL_RATE:
        shrill = np.mean(list(map(_is_shrill, sounds, rates)))
        common = common if shrill > _FEW_FILES else _USUAL_RATE
    if others := sum(count for rate, count in Counter(rates).items() if rate != common):
        log.info("Resampling %d of the %d recordings to %d Hz.", others, len(files), common)
    counts = {len(sound) for sound in sounds}
    is_mono = len(counts) > 1 or mode(bool((sound == sound[0]).all()) for sound in sounds)
    channels = len(request.names) if request.names else 1 if is_mono else max(counts)
    for index, (sound, rate) in enumerate(zip(sounds, rates, strict=True)):
        if len(sound) != channels:
            sound = sound.mean(axis=0, keepdims=True).repeat(channels, axis=0)
        sound = sound if rate == common else resample_poly(sound, common, rate, axis=1)
        sounds[index] = sound.round().clip(-FULL_SCALE, FULL_SCALE - 1)
    return sounds, common


def _is_shrill(sound: NDArray[Any], rate: int) -> bool:
    """Whether resampling to `_USUAL_RATE` would remove most of the sound's energy."""
    powers = np.abs(np.fft.rfft(sound[0] - sound[0].mean())) ** 2
    return bool(powers[: len(powers) * _USUAL_RATE // rate].sum() < 0.2 * powers.sum())


def _sound_span(sound: NDArray[Any]) -> tuple[int, int]:
    """The first sample of the sound in a recording, and the one after its last."""
    energy = np.cumsum(np.square(sound - sound.mean(axis=1, keepdims=True)).sum(0), dtype=float)
    first, last = np.searchsorted(energy, energy[-1] * np.array([_FAINT / 2, 1 - _FAINT / 2]))
    return int(first), int(last) + 1


def audio_words(words: dict[str, FixedWord]) -> dict[str, FixedWord]:
    """The declared words, or else s16, each scaled so that it spans a file's full scale."""
    words = {"": FixedWord(name="", bits=AUDIO_BITS, signed=True)} | words
    if not all(word.signed for word in words.values()):
        raise LutnetError("Sound has negative values, so give a signed --format, such as s12.")
    return {
        name: word.model_copy(update={"fraction": word.bits - AUDIO_BITS})
        for name, word in words.items()
    }


def with_nothing(samples: Samples) -> Samples:
    """`samples` with the class `NOTHING` as their last, unless they have one for silence."""
    target, classes = samples.target, samples.targets
    if not isinstance(target, Classes) or classes is None or NOTHING in target.labels:
        return samples
    levels = samples.values.std(axis=1)
    usual = [np.median(levels[classes == each]) for each in np.unique(classes)]
    if min(usual) <= _FAINT * max(usual):
        return samples
    labels = {"labels": (*target.labels, NOTHING), "label_type": None}
    return replace(samples, target=target.model_copy(update=labels))
