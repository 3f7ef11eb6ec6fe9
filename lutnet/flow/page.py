"""report.html: a run's results as one page that needs no other file, and runs no script."""

from functools import partial
from typing import Any

import numpy as np

from lutnet.data.metrics import Assessment, Outcomes, RocCurve
from lutnet.data.quantisers import Categories, FixedWord, Quantiser, Range
from lutnet.data.targets import Classes
from lutnet.flow.learned import TEMPLATES, learned
from lutnet.flow.report import Report
from lutnet.flow.training import Training
from lutnet.hdl.ports import PortMap
from lutnet.measures import MEASURE_NAMES, measure_rows, score_text
from lutnet.netlist.network import Network

_MOST_CLASSES_IN_A_GRID = 45
_CONFUSIONS_LISTED = 40
_WIDTH, _HEIGHT = 520, 220
_TICK = "{:,.10g}"


def page(report: Report, network: Network, ports: PortMap, training: Training | None) -> bytes:
    TEMPLATES.filters |= {"number": _number, "duration": _duration, "coding": _coding}
    # A build may have measured the model again, on other samples.
    same_test = training and all(
        getattr(training, key) == getattr(report, key) for key in Assessment.model_fields
    )
    outcomes = training.outcomes if training and same_test else None
    labels = network.target.labels if isinstance(network.target, Classes) else ()
    text = TEMPLATES.get_template("page.html").render(
        report=report,
        measure=MEASURE_NAMES.get(report.measure or "", "").lower(),
        score=partial(score_text, report.measure or ""),
        network=network,
        ports=ports,
        labels=labels,
        learned=learned(network, report.importance),
        measures=measure_rows(report),
        rocs=[(each, _roc(each.roc, each)) for each in (report, *report.other_outputs) if each.roc],
        confusion=_confusion(outcomes, len(labels)) if outcomes and labels else None,
        scatter=_scatter(outcomes) if outcomes and not labels else None,
        curve=_curve(training.history, bool(labels)) if training and training.history else None,
        recipe=report.recipe.model_dump_json(indent=2, exclude_defaults=True),
    )
    return text.encode()


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.4g}"


def _duration(nanoseconds: float) -> str:
    for unit, size in ("ms", 1e6), ("µs", 1e3):
        if nanoseconds >= size:
            return f"{_number(nanoseconds / size)} {unit}"
    return f"{_number(nanoseconds)} ns"


def _coding(word: Quantiser) -> str:
    if isinstance(word, FixedWord):
        return f"{word.step:.6g} a step" + ", signed" * word.signed
    if isinstance(word, Range):
        return f"{word.low:.6g} + {word.step:.6g} a step"
    if isinstance(word, Categories):
        return ", ".join(f"{code}: {text}" for text, code in sorted(word.codes.items()))
    return "by rank, with edges at " + ", ".join(f"{edge:.4g}" for edge in word.edges)


def _confusion(outcomes: Outcomes, classes: int) -> dict[str, Any]:
    if classes > _MOST_CLASSES_IN_A_GRID:
        wrong = [each for each in outcomes.confusion if each.target != each.predicted]
        worst = sorted(wrong, key=lambda each: -each.samples)[:_CONFUSIONS_LISTED]
        return {"grid": None, "worst": worst}
    # The last row is for labels that training never saw, whose index is -1.
    grid = np.zeros((classes + 1, classes), int)
    for each in outcomes.confusion:
        grid[each.target, each.predicted] = each.samples
    return {"grid": grid[: classes + grid[-1].any()].tolist()}


def _scatter(outcomes: Outcomes) -> dict[str, Any]:
    targets, predictions = np.array(outcomes.pairs).T
    axis = _ticks(np.concatenate([targets, predictions]))
    chart = _chart(axis, axis, _TICK)
    ends = _places(axis[[0, -1]], axis[[0, -1]], axis, axis)
    return chart | {"dots": _places(targets, predictions, axis, axis), "lines": {"ideal": ends}}


def _curve(history: list[Any], is_accuracy: bool) -> dict[str, Any]:
    points = [dict(point) for point in history]
    steps = np.array([point["step"] for point in points])
    # An early R² can be so far below zero that nothing else would show.
    series = {
        name: np.array([max(0.0, point[name]) for point in points])
        for name in ("training", "validation")
    }
    across, up = _ticks(np.append(steps, 0)), _ticks(np.concatenate(list(series.values())))
    lines = {name: _places(steps, values, across, up) for name, values in series.items()}
    return _chart(across, up, "{:.1%}" if is_accuracy else _TICK) | {"dots": [], "lines": lines}


def _roc(curves: tuple[RocCurve, ...], result: Assessment) -> dict[str, Any]:
    """The ROC plot. Its rate is on a log scale, since working points lie at the low end."""
    points = [np.array(curve.points) for curve in curves]
    least = min(rate for each in points for rate in each[:, 1] if rate > 0)
    across, up = np.arange(min(-1, np.floor(np.log10(least))), 1), np.linspace(0, 1, 6)

    def places(rates: Any, efficiencies: Any) -> list[tuple[float, float]]:
        return _places(np.log10(np.maximum(rates, 10.0 ** across[0])), efficiencies, across, up)

    chart = _chart(across, up, "{:.0%}")
    pairs = zip(chart["across"], across, strict=True)
    chart["across"] = [(at, f"{100 * 10.0**power:g}%") for (at, _), power in pairs]
    lines = {f"c{index}": places(each[:, 1], each[:, 2]) for index, each in enumerate(points)}
    chance = np.logspace(across[0], 0, 30)
    has_point = result.efficiency is not None and result.false_positive_rate is not None
    dots = places([result.false_positive_rate], [result.efficiency]) if has_point else []
    return chart | {"dots": dots, "lines": {"ideal": places(chance, chance)} | lines}


def _ticks(values: np.ndarray) -> np.ndarray:
    """About five round numbers that enclose `values`."""
    low, high = values.min(), values.max()
    rough = (high - low or abs(high) or 1) / 5
    power = 10 ** np.floor(np.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    first = np.floor(low / step)
    return step * np.arange(first, max(first + 1, np.ceil(high / step)) + 1)


def _places(
    x: np.ndarray, y: np.ndarray, across: np.ndarray, up: np.ndarray
) -> list[tuple[float, float]]:
    left = np.interp(x, across[[0, -1]], (0, _WIDTH)).round(1)
    down = np.interp(y, up[[0, -1]], (_HEIGHT, 0)).round(1)
    return list(zip(left.tolist(), down.tolist(), strict=True))


def _chart(across: np.ndarray, up: np.ndarray, form: str) -> dict[str, Any]:
    columns = np.linspace(0, _WIDTH, len(across)).round(1)
    rows = np.linspace(_HEIGHT, 0, len(up)).round(1)
    return {
        # Room for the longest number on the upright axis, at about 8 units a character.
        "margin": 24 + 8 * max(len(form.format(tick)) for tick in up),
        "width": _WIDTH,
        "height": _HEIGHT,
        "across": [(at, _TICK.format(tick)) for at, tick in zip(columns, across, strict=True)],
        "up": [(at, form.format(tick)) for at, tick in zip(rows, up, strict=True)],
    }
