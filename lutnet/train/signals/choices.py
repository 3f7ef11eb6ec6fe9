"""Short feature searches that choose the frames and the augmentation before the main search."""

import logging
from collections.abc import Sequence

import numpy as np

from lutnet.errors import LutnetError
from lutnet.train.settings import Augment, Settings
from lutnet.train.signals.augment import Variation, sensor_axes, varied
from lutnet.train.signals.copies import WindowSet
from lutnet.train.signals.features import FeatureCosts, Frames, Simple, frames_for
from lutnet.train.signals.probe import Labels
from lutnet.train.signals.proposals import Proposals
from lutnet.train.signals.search import FeatureSearch
from lutnet.train.signals.windows import Windows

log = logging.getLogger(__name__)

_TRIALS = 1500
"""The features that are tried for each one that is chosen, at effort 1."""
_LEAST_TRIALS = 90
_SHORT_SEARCH = 0.2
_SEARCH_WINDOWS = 12_000
_SEARCH_VALUES = 30_000_000
_CLEAR_GAIN = 0.9
"""More frames make a larger network, so they must cut the loss to this share."""
_MOST_HARM = Variation(shift=1.15, stretch=1.15, gain=1.15, noise=1.03, rotate=1.5, tempo=1.15)
"""The factor by which each kind of augmentation may raise the loss. Rotation gets the most, since a
sensor's tilt varies far more in use than in any data set. Noise rarely helps much."""
_NO_LOSS = 0.005
_EASY_LOSS, _AFFORDABLE_LOSS = 0.025, 0.04
_STRONG = Variation(gain=1, noise=0.4, tone=0.25)
"""Stronger augmentation for easy tasks. A model could otherwise separate their classes by details
that change with the load, room or mounting, and they have accuracy to spare."""
_DEGREES = 18
_TEMPO_A_STRETCH = 6
_NOISE, _GAIN, _SOUND_GAIN = 0.1, 0.25, 1.5


def prepare_search(
    seen: WindowSet, settings: Settings, luts: float
) -> tuple[FeatureSearch, Variation]:
    """The search for a front end of about `luts`, and the variation of the windows that it uses."""
    framing, generator = seen.samples.framing, np.random.default_rng(settings.seed)
    assert framing
    most = min(_SEARCH_WINDOWS, _SEARCH_VALUES // framing.window) * min(1, settings.effort) ** 0.5
    rows = max(300, int(most))
    variation = _asked_variation(seen, settings)

    def searches(windows: WindowSet, options: Sequence[Frames], work: float) -> list[FeatureSearch]:
        words, labels = windows.for_search(balance=bool(settings.balance), generator=generator)
        proposals = Proposals(words, settings.seed, is_registered=settings.most_levels is not None)
        shared, trials = (
            Windows(words),
            max(_LEAST_TRIALS, int(work * settings.effort**0.5 * _TRIALS)),
        )
        costs = (FeatureCosts(settings.family, seen.ranges, each, framing.hop) for each in options)
        return [FeatureSearch(shared, labels, each, proposals, trials) for each in costs]

    # Live sound is not aligned with the window, so compare the frames on shifted windows.
    is_live = seen.nothing is not None
    some = seen.copies(rows // 2, variation if is_live else Variation(), generator)
    best, least = None, np.inf
    for search in searches(some, frames_for(framing.window, framing.hop), _SHORT_SEARCH):
        features = search.grow([], luts)
        loss = search.probe(features).losses.mean() + _NO_LOSS
        log.debug("%s: %d features, with a loss of %.4f.", search.frames, len(features), loss)
        if features and loss < _CLEAR_GAIN * least:
            best, least = (search, features), loss
    if best is None:
        raise LutnetError(
            f"{settings.luts} LUTs are too few for this signal: not even one counter fits beside "
            "the network. Give more, or a --hop that is as long as the --window."
        )
    if any(variation):
        variation = _harmless(variation, settings, some, *best, generator)
    log.debug("%s", variation)
    (search,) = searches(seen.copies(rows, variation, generator), [best[0].frames], 1)
    return search, variation


def _asked_variation(seen: WindowSet, settings: Settings) -> Variation:
    augment, framing = settings.augment, seen.samples.framing
    # Augmentation would widen what counts as normal, and anomalies would then be missed.
    if not augment or seen.samples.all_normal:
        return Variation()
    gain = _SOUND_GAIN if framing and framing.rate else _GAIN
    has_axes = bool(sensor_axes(seen.words, seen.ranges))
    return Variation(
        augment.shift,
        augment.stretch,
        gain if augment.gain is None else augment.gain,
        _NOISE if augment.noise is None else augment.noise,
        augment.rotate if augment.rotate != Augment().rotate else _DEGREES * has_axes,
        min(0.5, _TEMPO_A_STRETCH * augment.stretch),
    )


def _harmless(
    variation: Variation,
    settings: Settings,
    some: WindowSet,
    search: FeatureSearch,
    features: list[Simple],
    generator: np.random.Generator,
) -> Variation:
    """`variation`, reducing or dropping each kind that raises the loss on unaugmented windows.

    Augmentation can destroy the label, as a change of gain does if the label is the signal's level.
    On an easy task, some kinds are made stronger instead.
    """
    plain = search.probe(features).losses.mean() + _NO_LOSS
    labels: Labels = search.labels.take(np.tile(np.arange(len(some)), 2))

    def loss_with(name: str, size: float) -> float:
        change = Variation(**{name: size})
        copies = Windows(varied(some.words, change, some.ranges, generator))
        pairs = ([search.columns(each), search.measure(copies, each)] for each in features)
        losses = search.fitted(np.block(list(pairs)), labels).losses[: len(some)]
        log.debug("%s: a loss of %.4f, from %.4f.", change, losses.mean() + _NO_LOSS, plain)
        return float(losses.mean() + _NO_LOSS)

    is_easy, kept = plain <= _EASY_LOSS and not labels.is_value, {}
    for name, size in variation._asdict().items():
        key = "gain" if name == "tone" else name
        if getattr(settings.augment, key, None) == getattr(Augment(), key, None):
            strong, usual = getattr(_STRONG, name) * is_easy, plain * getattr(_MOST_HARM, name)
            tries = [(each, _AFFORDABLE_LOSS) for each in (strong, strong / 2) if each > size]
            tries += [(each, usual) for each in (size, size / 3) if each]
            kept[name] = next((each for each, most in tries if loss_with(name, each) <= most), 0)
    return variation._replace(**kept)
