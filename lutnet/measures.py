"""The measures by which models are compared, and how they are written for people."""

from typing import Any, Literal

Measure = Literal["accuracy", "balanced_accuracy", "r2"]
MEASURE_NAMES = {"accuracy": "Accuracy", "balanced_accuracy": "Balanced accuracy", "r2": "R2"}


def score_text(measure: str, score: float, error: float | None = None) -> str:
    """A score with its standard error, such as `93.10% +/- 1.20%`."""
    style = ".2%" if measure.endswith("accuracy") else ".4f"
    return format(score, style) + ("" if error is None else f" +/- {error:{style}}")


def measure_rows(result: Any) -> list[tuple[str, str]]:
    """The name and the text of each measure in a result of `train` or `run`, for every output."""
    rows, asked = [], result.recipe.false_positive_rate
    for output in (result, *result.other_outputs):
        prefix = f"{output.name}: " if result.other_outputs else ""
        for key, name in (MEASURE_NAMES | {"auc": "AUC"}).items():
            if (value := getattr(output, key)) is not None:
                error = output.standard_error if key == output.measure else None
                text = score_text(key, value, error) + " (standard error)" * bool(error)
                rows.append((prefix + name, text))
        if output.rmse is not None:
            rows.append((f"{prefix}RMS error", f"{output.rmse:.6g}"))
        if output is result and (asked or result.recipe.threshold_port):
            signal = f"class {result.roc[0].label!r}" if result.roc else "class 1"
            if result.efficiency is not None:
                rows.append((f"{prefix}Efficiency", f"{result.efficiency:.2%} of {signal}"))
            if result.false_positive_rate is not None:
                aim = f", for a target of {100 * asked:g}%" if asked else ""
                rows.append(
                    (f"{prefix}False positives", f"{100 * result.false_positive_rate:.3g}%{aim}")
                )
            rows.append((f"{prefix}Threshold", f"{signal} from a score of {result.threshold}"))
    if (teacher := result.teacher) and result.measure:
        agreement = score_text(result.measure, teacher.agreement)
        note = "" if teacher.true_labels else "; with no labels, every measure is against it"
        rows.append(("Agreement with the teacher", agreement + note))
        if teacher.score is not None:
            name = f"{MEASURE_NAMES[result.measure]} of the teacher"
            rows.append((name, score_text(result.measure, teacher.score)))
    if live := result.live:
        errors = f"{live.missed:,} of {live.clips:,} missed, {live.wrong:,} showed a wrong class"
        rows.append(("Clips with random gaps", f"{live.accuracy:.2%}; {errors}"))
    return rows
