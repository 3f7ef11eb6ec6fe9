"""Searching for the best design at each of several budgets."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from lutnet import extras
from lutnet.api import takes
from lutnet.data.load import Data
from lutnet.data.metrics import measure_for
from lutnet.errors import LutnetError
from lutnet.flow.fit import job_name
from lutnet.flow.folder import OUT, ROWS, Folder, Place, as_json, output_folder
from lutnet.flow.overlap import SplitRows
from lutnet.flow.predict import assess
from lutnet.flow.recipe import Recipe
from lutnet.flow.resolve import resolve
from lutnet.netlist import file
from lutnet.options import as_list, check_least, no_effect
from lutnet.studies.exploration import front
from lutnet.studies.exploration.front import Exploration, FrontPoint
from lutnet.studies.exploration.workers import open_workers

RESULT, TABLE, PLOT, MODELS = "front.json", "front.csv", "front.png", "models/"
_POINTS = 5
# Reset these before hashing a job: its samples are hashed themselves, each trial sets its own
# budget, and the simulator does not affect a trial.
_NOT_THE_JOB = dict.fromkeys(("data", "test", "luts")) | {"simulator": "yosys"}


@takes(Recipe, without=("simulator", "formal", "shell", "bus_width", "baud"))
def explore(
    source: Recipe | Data | None = None,
    out: Place = OUT,
    *,
    luts: str | int | Sequence[int] = "100..2000",
    depth: str | int | Sequence[int] | None = None,
    points: int = _POINTS,
    trials: int = 4,
    workers: int | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> Exploration:
    """Search for the front of accuracy against area, and against depth.

    It writes front.csv, front.png, front.json and models/. The same call again keeps the
    trials that succeeded, and runs the rest.

    A budget's first trial is the recipe as it stands. Later trials search training.rate,
    augment.noise and model.vote_share with Optuna, except for those that the recipe gives. With
    several workers, what the search has seen depends on timing.

    Each trial is a process of its own, so one that crashes does not stop the others. It is
    synthesised and held to its budget, but not verified. The front is chosen on validation data, so
    its test scores need not rise at every step.

    A Dask cluster needs the same lutnet on every machine, but no shared files. It runs whatever
    code it is sent, so keep it on a network that you trust.

    Args:
        luts: The budgets: a list such as 100,300, or a range LOW..HIGH.
        depth: The most levels of logic. With a list such as 6,8,12, each budget is tried at each,
            and the plot also shows area against depth.
        points: How many budgets are spread over a range, in equal ratios.
        trials: The trials for each budget.
        workers: How many trials run at a time. By default, one for each core.
        scheduler: The address of a Dask cluster to run the trials on.
    """
    extras.require("explore", "lutnet explore")
    if scheduler:
        extras.require("dask", "--scheduler")
    from lutnet.studies.exploration.search import BudgetSearch

    check_least(1, points=points, trials=trials, workers=workers)
    budgets = choose_budgets(luts, points)
    recipe, dataset = resolve(source, options)
    for budget in budgets:
        recipe.changed({"luts": budget})
    depths: Sequence[int | None] = [recipe.depth] if depth is None else _depths(depth)
    recipe = recipe.changed({"depth": depths[0] if len(depths) == 1 else None})
    recipe = recipe.changed({"luts": None, "training.threads": recipe.training.threads or 1})

    with output_folder(out) as folder:
        folder.claim([RESULT, TABLE, PLOT])
        searches, done = {}, []
        with open_workers(scheduler, workers) as pool:
            for most in depths:
                limited = recipe.changed({"depth": most})
                job = job_name(dataset.train, limited.changed(_NOT_THE_JOB))
                searches[most] = BudgetSearch(folder.path / "trials" / job, limited, dataset.train)
                done += searches[most].run(budgets, trials, pool)
        best = front.undominated(done)
        if not best:
            raise LutnetError(f"Every trial failed. The last said: {done[-1].error}")

        models, chosen = {}, []
        balance, split = bool(recipe.balance), SplitRows.of(dataset)
        repeats = split.in_training(dataset.test)
        for trial in best:
            deep = f"-depth-{trial.depth}" * (len(depths) > 1)
            name = f"{MODELS}luts-{trial.footprint}{deep}.json"
            path = searches[trial.most_depth].model_path(trial)
            models[name] = path.read_bytes()
            facts = trial.model_dump(exclude={"number", "error"})
            quality = assess(file.load(path), dataset.test, balance=balance, in_training=repeats)
            chosen.append(FrontPoint(**dict(quality), **facts, model=name))
        measure = measure_for(dataset.train.target, balance=balance)
        exploration = Exploration(measure=measure, front=chosen, trials=done, recipe=recipe)
        _publish(folder, exploration, models | {MODELS + ROWS: split.file_for(models.values())})
    return exploration


def choose_budgets(luts: str | int | Sequence[int], points: int) -> list[int]:
    if not isinstance(luts, str | int):
        luts = ",".join(map(str, luts))
    text = str(luts).replace(" ", "")
    if re.fullmatch(r"[0-9]{1,9}(,[0-9]{1,9})*", text):
        if points != _POINTS:
            raise no_effect("points", "spreads budgets over a range, and these are listed")
        return sorted(set(map(int, text.split(","))))
    if match := re.fullmatch(r"([1-9][0-9]{0,8})(?:\.\.|-|:)([1-9][0-9]{0,8})", text):
        spread = np.geomspace(int(match[1]), int(match[2]), points)
        return sorted({round(budget) for budget in spread})
    raise LutnetError(f"--luts takes budgets, as in 100,300 or in 100..2000, not {luts!r}.")


def _depths(depth: str | int | Sequence[int]) -> list[int]:
    text = ",".join(map(str, as_list(depth))).replace(" ", "")
    if not re.fullmatch(r"[0-9]{1,9}(,[0-9]{1,9})*", text):
        raise LutnetError(f"--depth takes numbers of levels, as in 8 or in 6,8,12, not {depth!r}.")
    return sorted(set(map(int, text.split(","))))


def _publish(folder: Folder, exploration: Exploration, models: dict[str, bytes]) -> None:
    summaries = {
        TABLE: front.table(exploration),
        PLOT: front.plot(exploration),
        RESULT: as_json(exploration),
    }
    folder.claim(folder.changed(models))
    if any(folder.read(name) != models.get(name) for name in folder.own(MODELS)):
        folder.back_up(folder.own(*summaries, MODELS))
    folder.write(models | summaries)
