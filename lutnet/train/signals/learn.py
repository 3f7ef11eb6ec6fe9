"""From windows of a signal to a Network within the budget: a front end, and a network behind it."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lutnet.data.metrics import needs_balance
from lutnet.data.quantisers import Quantiser
from lutnet.data.samples import Samples
from lutnet.data.split import split
from lutnet.errors import LutnetError
from lutnet.netlist.alarm import with_kept_threshold
from lutnet.netlist.design import MappedDesign
from lutnet.netlist.mapping.pipeline import FLIP_FLOPS_A_LUT
from lutnet.netlist.network import Network
from lutnet.progress import progress
from lutnet.train.settings import Augment, Model, Settings
from lutnet.train.signals.choices import prepare_search
from lutnet.train.signals.copies import WindowSet
from lutnet.train.signals.features import COLUMN_LUTS, Event, Feature, Mix, Simple
from lutnet.train.signals.front_end import Front, FrontEnd
from lutnet.train.signals.kept_front_end import KeptFrontEnd
from lutnet.train.signals.mixing import Mixer
from lutnet.train.trained import Trained
from lutnet.train.trainer.formats import with_formats
from lutnet.train.trainer.learn import learn, limited_threads, validation_score
from lutnet.train.trainer.shapes import BudgetError, DepthError, class_counts, classes_of, luts_for
from lutnet.train.trainer.start import MUCH, has_room, parallel_footprint, with_score_word

log = logging.getLogger(__name__)

_SHARES = (0.35, 0.55)
"""The shares of the budget that the front end is tried with."""
_WORD_SHARE = 0.66
"""The part of a front end of mixes that goes to its counters and their delay lines."""
_LEVELS_OF_A_MIX = 10
_TRIAL_EFFORT = 0.1
_LEAST_EFFORT_FOR_TRIALS = 0.3
_TABLE_ROWS, _TRIAL_ROWS = 120_000, 36_000
_TABLE_VALUES = 300_000_000
_VALIDATION_ROWS = 3_000
_ATTEMPTS = 5
_TIMER_LUTS = 20
_MARGIN = 0.01
"""Of the budget. A network that trains longer reads more of the front end than its trial did."""


class _Result(NamedTuple):
    trained: Trained
    design: MappedDesign
    overhead: int
    """The LUTs that the front end took beyond its estimate."""


def learn_signal(
    samples: Samples, settings: Settings, *, checkpoints: Path | None = None
) -> Trained:
    """Train on the windows of `samples`, less a validation part."""
    if settings.model.has_windows:
        raise LutnetError("With --signal the filters are learned, so no layer takes a `kernel`.")
    targets = [output.target for output in samples.outputs]
    settings.check_training(max(map(classes_of, targets)))
    if start := samples.guidance.start:
        samples = with_score_word(samples, settings, start)
        samples = replace(samples, guidance=replace(samples.guidance, start=None))
        settings = settings.model_copy(
            update={"luts": settings.luts or parallel_footprint(start, settings)}
        )
    if settings.luts is None:
        # The usual budget is for the network alone.
        usual = luts_for(class_counts(*targets), settings.model_copy(update={"model": Model()}))
        settings = settings.model_copy(update={"luts": 2 * (usual or 0)})
    if settings.balance is None:
        settings = settings.model_copy(update={"balance": needs_balance(samples)})
    words = with_formats(samples.steps, settings.inputs, None).words
    seen, held = split(replace(samples, words=words), settings.training.validation, settings.seed)
    trainer = partial(_SignalTrainer, seen, held, checkpoints, start.inputs if start else ())
    with limited_threads(settings.training.threads), progress("Learning the front end"):
        result = _from_start(start, trainer, held, settings) if start else trainer(settings).train()
    return result.trained.model_copy(update={"luts": settings.luts})


def _from_start(
    start: Network,
    trainer: Callable[[Settings], "_SignalTrainer"],
    held: Samples,
    settings: Settings,
) -> _Result:
    """Keep the front end. A new one is tried too for new data, or for a much larger budget."""
    assert settings.luts
    footprint = parallel_footprint(start, settings)
    is_over = footprint > settings.luts
    # The search then only settles how the windows are varied.
    brief = settings.model_copy(update={"effort": _TRIAL_EFFORT * settings.effort})
    try:
        result = trainer(settings if is_over else brief).go_on(start, footprint, settings.effort)
    except BudgetError:
        log.info("The model's front end does not fit in the budget, so a new one is learned.")
        return trainer(settings).train()
    gain = result.trained.validation - validation_score(start, held, settings)
    if gain <= MUCH and not has_room(start, settings):
        return result
    log.info("The data or the budget is new to the model, so a new front end is tried too.")
    return max(result, trainer(settings).train(), key=lambda each: each.trained.validation)


class _SignalTrainer:
    def __init__(
        self,
        seen: Samples,
        held: Samples,
        checkpoints: Path | None,
        kept_words: tuple[Quantiser, ...],
        settings: Settings,
    ) -> None:
        assert settings.luts is not None and seen.framing
        self.settings, self.luts, self.checkpoints = settings, settings.luts, checkpoints
        self.framing, self.kept_words = seen.framing, kept_words
        whole, generator = WindowSet.of(seen), np.random.default_rng(settings.seed)
        self.search, variation = prepare_search(whole, settings, _SHARES[-1] * self.luts)
        rows = (
            min(_TABLE_ROWS, _TABLE_VALUES // whole.words[0].size) * min(1, settings.effort) ** 0.5
        )
        self.seen = whole.copies(max(len(whole), int(rows)), variation, generator)
        self.some = self.seen.take(slice(-_TRIAL_ROWS, None))
        # Varied copies of the windows leave nothing to gain from noise on the counts.
        self.augment = not any(variation) and settings.augment and Augment()
        self.held = WindowSet.of(held)
        # Varied copies tell two trials apart where the few plain windows would not.
        self.judged = self.held.copies(max(len(held), _VALIDATION_ROWS), variation, generator)

    def train(self) -> _Result:
        """Find the front end's share of the budget by short trials, and then train in earnest."""
        search, effort = self.search, self.settings.effort
        has_trials = effort >= _LEAST_EFFORT_FOR_TRIALS and not self.seen.samples.all_normal
        plain: dict[tuple[Simple, ...], float] = {}
        features: list[Simple] = []
        for share in _SHARES if has_trials else _SHARES[-1:]:
            if features := search.grow(features, share * self.luts):
                plain.setdefault(tuple(features), share)
        if not plain:
            raise LutnetError("No feature of the signal that fits the budget predicts the label.")
        if not has_trials:
            return self._fit(*self._front(features), effort, _TIMER_LUTS)
        trials: dict[tuple[Feature, ...], _Result] = {}

        def best_of(*fronts: tuple[Feature, ...]) -> tuple[Feature, ...]:
            for front in (front for front in fronts if front not in trials):
                try:
                    trials[front] = self._fit(
                        *self._front(front), _TRIAL_EFFORT * effort, _TIMER_LUTS, trial=True
                    )
                except BudgetError:
                    if not trials:
                        raise
            return max(trials, key=lambda front: trials[front].trained.validation)

        best = best_of(*plain, *self._mixed(features))
        for front in [front for front in plain if front == best]:
            best = best_of(tuple(search.revise(front, plain[front] * self.luts)))
        return self._fit(
            *self._front(best), effort, trials[best].overhead + ceil(_MARGIN * self.luts)
        )

    def go_on(self, start: Network, footprint: int, effort: float) -> _Result:
        """Train on from `start`, whose front end keeps its share of a smaller budget."""
        front = KeptFrontEnd(start)
        if footprint > self.luts:
            share = front.luts(self.settings) / footprint
            front = front.within(share * self.luts, self.judged.windows, self.settings)
        return self._fit(front, front.luts(self.settings), effort, 0, start=front.behind())

    def _front(self, features: Sequence[Feature]) -> tuple[Front, int]:
        """The front end of `features`, and an estimate of its LUTs."""
        search = self.search
        front = FrontEnd(features, search.frames, self.seen.inputs, search.windows)
        columns = len(features) * search.frames.columns
        return front, round(search.luts(features) - COLUMN_LUTS * columns)

    def _mixed(self, features: list[Simple]) -> Iterator[tuple[Feature, ...]]:
        """Front ends with fewer counters than `features`, each of which adds several events."""
        search, settings = self.search, self.settings
        events = [each for each in features if isinstance(each, Event)]
        if not events or (settings.most_levels or _LEVELS_OF_A_MIX) < _LEVELS_OF_A_MIX:
            return
        labels = self.some.labels(balance=bool(settings.balance))
        mixer = Mixer(search.pool(features), search.frames, self.some.windows, labels)
        word = search.own(Mix(((events[0], 4), (events[0], 4))))
        for share in _SHARES:
            luts = share * self.luts
            if words := min(len(features), round(_WORD_SHARE * luts / word)):
                yield tuple(mixer.mixes(words, search.luts, luts, settings))

    def _fit(
        self,
        front: Front,
        estimate: int,
        effort: float,
        overhead: int,
        *,
        trial: bool = False,
        start: Network | None = None,
    ) -> _Result:
        """Train the network with the LUTs that `front` leaves, and again if the whole is over a
        limit."""
        settings = self.settings
        parts = (self.some, self.judged) if trial else (self.seen, self.held)
        table, held = (_table(front, part) for part in parts)
        if start:
            table = replace(table, guidance=replace(table.guidance, start=start))
        changes: dict[str, Any] = {"effort": effort, "augment": not trial and self.augment}
        last = 0
        for attempt in range(_ATTEMPTS):
            changes["luts"] = max(0, self.luts - estimate - overhead)
            own = settings.model_copy(update=changes)
            try:
                trained = learn(table, own, checkpoints=self.checkpoints, validation_samples=held)
            except BudgetError as error:
                raise BudgetError(self.luts, error.smallest + estimate + overhead) from None
            network = front.before(trained.network, self.framing)
            network = with_kept_threshold(network, self.kept_words)
            design = MappedDesign(network, settings)
            over = max(
                design.footprint - self.luts, -(-design.flip_flops // FLIP_FLOPS_A_LUT) - self.luts
            )
            alone = MappedDesign(trained.network, own)
            measured = design.footprint - alone.footprint - estimate
            log.debug(
                "%d columns in %d LUTs, and a network in %d: %.4f.",
                len(front.words),
                design.footprint - alone.footprint,
                alone.footprint,
                trained.validation,
            )
            result = _Result(trained.model_copy(update={"network": network}), design, measured)
            if trial or (over <= 0 and not design.excess_levels):
                return result
            if over > 0:
                overhead = max(overhead + over, measured) + 4**attempt
            if design.excess_levels:
                levels = min(own.most_levels or 0, alone.depth)
                if not levels or (last and design.excess_levels >= last):
                    break
                changes["depth"], last = max(0, levels - design.excess_levels), design.excess_levels
            log.info("With its front end the design is over a limit, so a smaller one is trained.")
        if settings.depth is not None and design.depth > settings.depth:
            raise DepthError(settings.depth, design.depth)
        return result


def _table(front: Front, part: WindowSet) -> Samples:
    """What the front end makes of the windows, with their labels."""
    words, values = front.words, front.table(part.windows)
    names = tuple(word.name for word in words.values())
    plain: dict[str, Any] = dict.fromkeys(("framing", "starts", "layout"))
    return replace(part.samples, names=names, values=values, words=words, **plain)
