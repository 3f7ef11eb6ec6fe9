"""The training loop: trials one after another, of which the best is kept."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from lutnet.progress import progress
from lutnet.train.trainer.checkpoint import Checkpoint
from lutnet.train.trainer.effort import POLISH_ROUND, WorkPlan
from lutnet.train.trainer.job import TrainingJob
from lutnet.train.trainer.objective import Objective
from lutnet.train.trainer.threads import tuned_threads

_ROUND = 100  # Steps between chances to save. Random numbers start afresh in each round.
_POINTS = 10
_CURVE_ROWS = 2048
_JUDGING_ROWS = 100_000


class TrainingTrial(Protocol):
    steps: int
    objective: Objective

    @property
    def model(self) -> nn.Module: ...
    def step(self, rows: NDArray[np.int64], seed: int) -> None: ...
    def finish(self, work: float, seed: int) -> None:
        """Bring the model within the budget, and improve it for about `work`. May be repeated."""

    def state_dict(self) -> dict[str, Any]: ...
    def load_state_dict(self, saved: dict[str, Any]) -> None: ...


def run_trials(
    job: TrainingJob,
    plan: WorkPlan,
    makers: Sequence[Callable[[], TrainingTrial]],
    checkpoint: Checkpoint,
) -> tuple[nn.Module, list[dict[str, float]]]:
    """The best trial's model and curve. Resuming gives exactly what an unbroken run does."""
    state = checkpoint.load() or {"trial": 0, "running": None, "best": None, "polished": 0}
    for index in range(state["trial"], len(makers)):
        torch.manual_seed(seed := _seed(job, index))
        trial = makers[index]()
        title = "Training" + f" {index + 1} of {len(makers)}" * (len(makers) > 1)
        curve = _train(job, trial, title, state, checkpoint)
        with progress("Refining"):
            trial.finish(plan.refining, seed)
        # Augmented rows are too many to learn by heart, and a steadier judge than a few held out.
        judge = job.training_set if job.settings.augment else job.validation
        score = job.merit(trial.model, judge, _JUDGING_ROWS) if len(makers) > 1 else 0.0
        is_limited = job.levels is not None and plan.trials
        rank = [-job.design(trial.model).excess_levels if is_limited else 0, score]
        if state["best"] is None or rank > state["best"]["rank"]:
            model = trial.model.state_dict()
            state["best"] = {"trial": index, "rank": rank, "model": model, "curve": curve}
        state.update(trial=index + 1, running=None)
        checkpoint.save(state)

    best = state["best"]
    trial = makers[best["trial"]]()
    trial.model.load_state_dict(best["model"])
    # A design that is too deep is trained again, so polish would be wasted on it.
    rounds = 0 if best["rank"][0] else plan.polish_rounds
    with progress("Refining the best", rounds) as update:
        for index in range(state["polished"], rounds):
            trial.finish(POLISH_ROUND, _seed(job, len(makers) + index))
            best["model"], state["polished"] = trial.model.state_dict(), index + 1
            checkpoint.save(state)
            update(index + 1)
    return trial.model, best["curve"]


def _seed(job: TrainingJob, index: int) -> int:
    return int(np.random.default_rng((job.settings.seed, index)).integers(1 << 62))


def _train(
    job: TrainingJob,
    trial: TrainingTrial,
    title: str,
    state: dict[str, Any],
    checkpoint: Checkpoint,
) -> list[dict[str, float]]:
    done, curve, note = 0, [], ""
    sampler = trial.objective.sampler
    if running := state["running"]:
        trial.model.load_state_dict(running["model"])
        trial.load_state_dict(running["trial"])
        sampler.difficulty[:] = running["difficulty"].numpy()
        done, curve = running["done"], running["curve"]
    with progress(title, trial.steps) as update, tuned_threads() as tune:
        for start in range(done, trial.steps, _ROUND):
            done = min(trial.steps, start + _ROUND)
            generator = np.random.default_rng((job.settings.seed, state["trial"], start, 1))
            torch.manual_seed(int(generator.integers(1 << 62)))
            sampler.follow(max((point["training"] for point in curve), default=0))
            batches = sampler.draw(generator, done - start, job.settings.training.batch)
            for rows, seed in zip(
                batches, generator.integers(1 << 30, size=_ROUND).tolist(), strict=False
            ):
                trial.step(rows, seed)
                tune()
            if done * _POINTS // trial.steps > start * _POINTS // trial.steps:
                seen, held = (
                    job.score(trial.model, training_set, _CURVE_ROWS)
                    for training_set in (job.training_set, job.validation)
                )
                curve.append({"step": done, "training": seen, "validation": held})
                note = f"validation {held:.3f}"
            update(done, note)
            if checkpoint.due:
                saved: dict[str, Any] = {
                    "model": trial.model.state_dict(),
                    "trial": trial.state_dict(),
                }
                saved["difficulty"] = torch.from_numpy(sampler.difficulty)
                checkpoint.save({**state, "running": {**saved, "done": done, "curve": curve}})
    return curve
