"""Choosing the trials of a search, and keeping them on disk as they finish.

A budget's first trial is the recipe as it stands. The next two draw settings at random, and later
ones come from Optuna's tree-structured Parzen estimator. A setting that the recipe gives is not
searched. With several workers, which trials the estimator has seen depends on timing.
"""

import logging
import shutil
import zlib
from collections import deque
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from pathlib import Path

import optuna
from optuna.distributions import BaseDistribution, FloatDistribution
from pydantic import ValidationError

from lutnet.data.samples import Samples
from lutnet.errors import LutnetError
from lutnet.files import write_atomically
from lutnet.flow.folder import as_json
from lutnet.flow.recipe import Recipe
from lutnet.progress import progress
from lutnet.studies.exploration.front import TrialRecord
from lutnet.studies.exploration.trial import TrialResult
from lutnet.studies.exploration.workers import Workers

log = logging.getLogger(__name__)

SPACE: dict[str, BaseDistribution] = {
    "training.rate": FloatDistribution(0.01, 0.1, log=True),
    "augment.noise": FloatDistribution(0.01, 0.12, log=True),
    "model.vote_share": FloatDistribution(0.5, 1.5, log=True),
}
RANDOM_TRIALS = 2
"""For each budget, before Optuna's estimator takes over."""


class BudgetSearch:
    """The trials of one recipe on one set of training samples. It never sees the test samples."""

    def __init__(self, folder: Path, recipe: Recipe, samples: Samples) -> None:
        self.folder, self.recipe, self.samples = folder, recipe, samples
        self.space = {key: SPACE[key] for key in SPACE if _is_free(key, recipe, samples)}
        self.trials: dict[tuple[int, int], TrialRecord] = {}

    def model_path(self, trial: TrialRecord) -> Path:
        return self.folder / f"{trial.budget}-{trial.number}.model.json"

    def run(self, budgets: Sequence[int], each: int, workers: Workers) -> list[TrialRecord]:
        """Run the trials that have not succeeded yet, and return all that were asked for."""
        # A round at a time, so that a trial can learn from the earlier ones of its budget.
        wanted = [(budget, n) for n in range(each if self.space else 1) for budget in budgets]
        for key in wanted:
            if (path := self._record_path(*key)).exists():
                self.trials[key] = _read(path)
        waiting = deque(key for key in wanted if not self._has_succeeded(key))
        if len(waiting) < len(wanted):
            log.info("Keeping %d finished trials.", len(wanted) - len(waiting))

        running: dict[Future[TrialResult], TrialRecord] = {}
        with progress("Exploring", len(wanted)) as update:
            while waiting or running:
                while waiting and len(running) < workers.slots():
                    trial = self._begin(*waiting.popleft())
                    recipe = self.recipe.changed({"luts": trial.budget, **trial.settings})
                    running[workers.start(self.samples, recipe, self._checkpoints(trial))] = trial
                update(len(wanted) - len(waiting) - len(running))
                for future in wait(running, timeout=5, return_when=FIRST_COMPLETED).done:
                    self._end(running.pop(future), future)
        return [self.trials[key] for key in wanted]

    def _has_succeeded(self, key: tuple[int, int]) -> bool:
        trial = self.trials.get(key)
        return bool(trial and trial.validation is not None and self.model_path(trial).exists())

    def _begin(self, budget: int, number: int) -> TrialRecord:
        """An interrupted trial keeps its settings, so that its checkpoints still apply."""
        earlier = self.trials.get((budget, number))
        settings = earlier.settings if earlier else self._propose(budget, number)
        return self._keep(
            TrialRecord(
                budget=budget, number=number, settings=settings, most_depth=self.recipe.depth
            )
        )

    def _propose(self, budget: int, number: int) -> dict[str, float]:
        if number == 0:
            return {}  # The recipe as it stands, which the search must never do worse than.
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        seed = zlib.crc32(f"{self.recipe.seed} {budget} {number}".encode())
        sampler = optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, seed=seed)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        study.add_trials(
            optuna.trial.create_trial(
                params=trial.settings,
                distributions=self.space,
                value=trial.validation,
            )
            for trial in self.trials.values()
            if trial.budget == budget and trial.settings and trial.validation is not None
        )
        return {key: float(f"{value:.3g}") for key, value in study.ask(self.space).params.items()}

    def _end(self, trial: TrialRecord, future: Future[TrialResult]) -> None:
        depth = "" if trial.most_depth is None else f" and depth {trial.most_depth}"
        title = f"Trial {trial.number} for {trial.budget} LUTs{depth}"
        try:
            outcome = future.result()
        except (Exception, CancelledError) as error:
            reason = str(error) or type(error).__name__
            log.warning("%s failed: %s", title, reason)
            self._keep(trial.model_copy(update={"error": reason}))
            return
        result = f"footprint {outcome.footprint}, validation {outcome.validation:.4f}"
        log.info("%s: %s.", title, result)
        facts = outcome._asdict()
        write_atomically(self.model_path(trial), facts.pop("model"))
        self._keep(trial.model_copy(update=facts))
        shutil.rmtree(self._checkpoints(trial), ignore_errors=True)

    def _keep(self, trial: TrialRecord) -> TrialRecord:
        write_atomically(self._record_path(trial.budget, trial.number), as_json(trial))
        self.trials[trial.budget, trial.number] = trial
        return trial

    def _record_path(self, budget: int, number: int) -> Path:
        return self.folder / f"{budget}-{number}.json"

    def _checkpoints(self, trial: TrialRecord) -> Path:
        return self.folder.absolute() / f"{trial.budget}-{trial.number}.checkpoints"


def _read(path: Path) -> TrialRecord:
    try:
        return TrialRecord.model_validate_json(path.read_bytes())
    except ValidationError:
        raise LutnetError(f"{path} is damaged. Delete it to run that trial again.") from None


def _is_free(key: str, recipe: Recipe, samples: Samples) -> bool:
    """Whether the setting has an effect here, and the user has left it open."""
    section, name = key.split(".")
    settings = getattr(recipe, section)
    if key == "augment.noise" and (settings is False or samples.image_shape):
        return False
    model = recipe.model
    if key == "model.vote_share" and (model.kind == "bnn" or model.votes or model.layers):
        return False
    return name not in settings.model_fields_set
