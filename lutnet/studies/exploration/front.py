"""The Pareto front of quality against area and depth: its points, its table and its plot."""

from collections.abc import Sequence
from typing import Any

from lutnet.data.metrics import Assessment, Measure, Quality
from lutnet.flow.recipe import Recipe
from lutnet.measures import MEASURE_NAMES
from lutnet.record import Record
from lutnet.studies.plots import as_csv, as_png, new_figure


class TrialRecord(Record):
    budget: int
    most_depth: int | None = None
    number: int
    settings: dict[str, float]
    """What the search changed in the recipe."""
    validation: float | None = None
    luts: int | None = None
    levels: int | None = None
    footprint: int | None = None
    depth: int | None = None
    error: str | None = None


class FrontPoint(Assessment):
    """A design on the front. It was chosen by validation score, and then measured on test data."""

    luts: int
    """The LUTs that Yosys counts."""
    levels: int
    footprint: int | None = None
    """What the budget bounds."""
    depth: int | None = None
    validation: float
    model: str
    """The model file, relative to the output folder."""
    budget: int
    most_depth: int | None = None
    settings: dict[str, float]


class Exploration(Record):
    """front.json."""

    measure: Measure
    """What `validation` is."""
    front: list[FrontPoint]
    trials: list[TrialRecord]
    recipe: Recipe


def undominated(trials: Sequence[TrialRecord]) -> list[TrialRecord]:
    """The trials that validate better than every one that is no larger, smallest first.

    Where several depths were tried, a trial competes only with those that are no deeper.
    """
    by_depth, front = _has_depths(trials), []
    scored = [
        (t.footprint or 0, -t.validation, (t.depth or 0) * by_depth, t)
        for t in trials
        if t.validation is not None
    ]
    kept: list[tuple[float, int]] = []
    for _, loss, depth, trial in sorted(scored, key=lambda item: item[:3]):
        if not any(best <= loss and levels <= depth for best, levels in kept):
            front.append(trial)
            kept.append((loss, depth))
    return front


def _has_depths(trials: Sequence[TrialRecord]) -> bool:
    return len({trial.most_depth for trial in trials}) > 1


def table(exploration: Exploration) -> bytes:
    points = exploration.front
    measures = [
        key for key in Quality.model_fields if any(getattr(p, key) is not None for p in points)
    ]
    context = ["standard_error", "baseline", "test_rows_in_training"]
    columns = ["luts", "levels", "validation", *measures, "budget", "model", *context]
    return as_csv(points, [*columns, "footprint", "depth"])


def plot(exploration: Exploration) -> bytes:
    from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter, ScalarFormatter

    figure = new_figure()
    if _has_depths(exploration.trials):
        figure.set_figwidth(2 * figure.get_figwidth())
        axes, beside = figure.subplots(1, 2)
        _plot_depths(beside, exploration)
    else:
        axes = figure.subplots()
    trials = [(t.footprint, t.validation) for t in exploration.trials if t.validation is not None]
    axes.plot(*zip(*trials, strict=True), ".", color="silver", label="Every trial, validation")
    luts = [point.footprint for point in exploration.front]
    line = "o" if _has_depths(exploration.trials) else "o-"
    styles = {"validation": (line, "validation"), exploration.measure: ("s", "test")}
    for key, (style, label) in styles.items():
        scores = [getattr(point, key) for point in exploration.front]
        axes.plot(luts, scores, style, markersize=5, label=f"Front, {label}")
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter(ScalarFormatter())
    axes.xaxis.set_minor_formatter(NullFormatter())
    if exploration.measure != "r2":
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_xlabel(f"Footprint of the whole design, in LUTs (Yosys, {exploration.recipe.target})")
    axes.set_ylabel(MEASURE_NAMES[exploration.measure])
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    return as_png(figure)


def _plot_depths(axes: Any, exploration: Exploration) -> None:
    points = ((point.depth, point.footprint, point.validation) for point in exploration.front)
    depths, areas, scores = zip(*points, strict=True)
    dots = axes.scatter(depths, areas, c=scores)
    axes.figure.colorbar(dots, label=f"{MEASURE_NAMES[exploration.measure]}, validation")
    axes.set(xlabel="Depth, in logic levels", ylabel="Footprint, in LUTs")
    axes.locator_params(axis="x", integer=True)
    axes.grid(alpha=0.3)
