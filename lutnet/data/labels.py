"""From labels as they were written to class indices or numbers."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from lutnet.data.samples import UNKNOWN_CLASS
from lutnet.data.sources import listed, plain_text
from lutnet.data.split import some_rows
from lutnet.data.targets import Classes, Target, Value
from lutnet.errors import LutnetError

Task = Literal["classification", "regression"]
log = logging.getLogger(__name__)

FEW_CLASSES = 20
MOST_NUMBERED_CLASSES = 256
MOST_CLASSES = 10_000
# Cells that are meant as numbers but are not plain ones: digits with currency, grouping or per cent
# signs, infinity, and a spreadsheet's error codes.
DIGITS = r"[-+\u2212($€£¥\s]*\d[\d.,_'\u2019\s]*(e[-+]?\d+)?[-%)$€£¥\s]*"
SPOILT_NUMBER = re.compile(rf"{DIGITS}|[-+]?inf(inity)?|#[A-Z/0]+[!?]", re.IGNORECASE)


def choose_target(
    name: str, labels: NDArray[Any], task: Task | None, features: NDArray[Any] | None = None
) -> Target:
    """Decide whether the training labels are classes or numbers to predict.

    If the labels are many whole numbers, which could be either, the `features` help to decide.
    """
    counts = Counter(map(str, labels.tolist()))
    classes: dict[float | str, str] = {}
    for text, _ in counts.most_common():
        classes.setdefault(identity(plain_text(text)), text)
    numbers = sorted(key for key in classes if isinstance(key, float))
    texts = sorted(key for key in classes if isinstance(key, str))
    if len(classes) < 2:
        raise LutnetError(
            f"Every sample has {name!r} = {next(iter(counts))!r}, so there is nothing to learn. "
            "Name the column to predict with --label."
        )
    if task is None and not texts and features is not None and _could_be_either(numbers):
        task = _task_by_order(name, code_labels(labels, Value(name=name)), features, numbers)
    if task == "regression" or (task is None and not texts and not _are_classes(numbers)):
        return Value(name=name)
    looks_numeric = bool(texts) and all(map(SPOILT_NUMBER.fullmatch, texts))
    if task is None and len(classes) > FEW_CLASSES and looks_numeric:
        raise LutnetError(
            f"The target {name!r} holds numbers such as {max(texts, key=len)!r}. Write them as "
            "1234.5, or if they name classes, give --task classification."
        )
    if task is None and len(classes) > max(FEW_CLASSES, len(labels) // 2):
        raise LutnetError(
            f"{name!r} has {len(classes)} different values in {len(labels)} samples, such as "
            f"{texts[0] if texts else numbers[0]!r}, so it is neither classes nor numbers. "
            "Name the column to predict with --label, or insist with --task classification."
        )
    if task is None and texts and len(numbers) > FEW_CLASSES and not _are_classes(numbers):
        raise _not_a_number(name, texts[0])
    if len(classes) > MOST_CLASSES:
        raise LutnetError(f"{name!r} has {len(classes):,} classes. The most is {MOST_CLASSES:,}.")
    warn_of_lookalikes(name, texts)
    return _typed(name, (*(classes[number] for number in numbers), *texts), labels)


def listed_classes(
    name: str, labels: NDArray[Any], classes: Sequence[str], task: Task | None
) -> Classes:
    """The classes in the user's order. Each training label must be among them."""
    if task == "regression":
        raise LutnetError("--classes cannot go with --task regression.")
    known = {identity(plain_text(text)) for text in classes}
    if not 2 <= len(known) == len(classes) <= MOST_CLASSES or "" in known:
        raise LutnetError(f"--classes needs 2 to {MOST_CLASSES:,} labels, each given once.")
    found = set(map(str, labels.tolist()))
    if others := sorted(text for text in found if identity(plain_text(text)) not in known):
        raise LutnetError(f"{name!r} holds {listed(others, 3)}, which --classes does not list.")
    if len(found) < 2:
        raise LutnetError(
            f"Every sample has {name!r} = {found.pop()!r}: there is nothing to learn."
        )
    return _typed(name, tuple(classes), labels)


def _typed(name: str, texts: tuple[str, ...], labels: NDArray[Any]) -> Classes:
    """Classes with the type of `labels`.

    Labels from a text file have no type. They count as integers or booleans only if they are spelt
    just as Python prints those, so that `007` and `+1` stay as they were written.
    """
    is_written = labels.dtype.kind == "T"
    kinds: Any = ["int", "bool"] if is_written else [type(np.array(labels[0]).item()).__name__]
    for kind in kinds:
        with suppress(ValueError):
            found = Classes(name=name, labels=texts, label_type=kind)
            if not is_written or tuple(map(str, found.typed_labels)) == texts:
                return found
    return Classes(name=name, labels=texts)


def code_labels(labels: NDArray[Any], target: Target) -> NDArray[Any]:
    """Class indices or floats, as `target` defines them."""
    texts = list(map(str, labels.tolist()))
    identities = {text: identity(plain_text(text)) for text in dict.fromkeys(texts)}
    if isinstance(target, Value):
        for text, key in identities.items():
            if isinstance(key, str):
                raise _not_a_number(target.name, text)
        return np.array([identities[text] for text in texts], np.float64)

    known = {identity(plain_text(label)): index for index, label in enumerate(target.labels)}
    indices = np.array([known.get(identities[text], UNKNOWN_CLASS) for text in texts], np.int64)
    unknown = np.flatnonzero(indices == UNKNOWN_CLASS)
    if 2 * len(unknown) > len(indices):
        raise LutnetError(
            f"Most test labels, such as {texts[unknown[0]]!r}, are not among the training labels "
            f"({', '.join(map(repr, target.labels[:10]))})."
        )
    if len(unknown):
        log.warning(
            "%d test samples have a label unseen in training, such as %r. They count as wrong.",
            len(unknown),
            texts[unknown[0]],
        )
    return indices


def checked_weights(weights: Any, count: int) -> NDArray[np.float64]:
    """A weight for each of `count` rows, scaled to a mean of 1."""
    given = np.asarray(weights)
    if given.shape != (count,) or given.dtype.kind not in "buif":
        raise LutnetError(
            f"{count} samples need one number each as a weight, not {given.dtype} of shape "
            f"{given.shape}."
        )
    for row in np.flatnonzero(~(np.isfinite(given) & (given >= 0))):
        raise LutnetError(f"A weight is 0 or more, and that of sample {row} is {given[row]}.")
    if not given.any():
        raise LutnetError("Every weight is 0.")
    return np.asarray(given / given.mean(dtype=np.float64), np.float64)


def identity(text: str) -> float | str:
    """The key by which labels are compared, so that `+1`, `1` and `1.0` are equal."""
    try:
        number = float(text)
    except ValueError:
        return text
    # Python reads 1_2 as 12, and long codes would collide as floats.
    exact = abs(number) < 2**53 or not text.isdigit()
    return number if np.isfinite(number) and exact and "_" not in text else text


def warn_of_lookalikes(name: str, texts: Iterable[str]) -> None:
    """Warn of texts such as `m` and `M`. They may be a typing error, but are never merged."""
    seen: dict[str, str] = {}
    for text in texts:
        first = seen.setdefault(unicodedata.normalize("NFKC", text).casefold().rstrip("."), text)
        if first != text:
            log.warning(
                "Column %r has both %r and %r, which count as different.", name, first, text
            )
            return


def _are_classes(numbers: list[float]) -> bool:
    """Two values, a few whole numbers, or a complete numbering from 0 or 1."""
    whole = all(number.is_integer() for number in numbers)
    numbered = numbers[0] in (0, 1) and numbers[-1] - numbers[0] == len(numbers) - 1
    most = MOST_NUMBERED_CLASSES if numbered else FEW_CLASSES
    return len(numbers) == 2 or (whole and len(numbers) <= most)


def _could_be_either(numbers: list[float]) -> bool:
    """Many whole numbers with few gaps: a numbering of classes, or percentages, ages or counts."""
    is_dense = numbers[-1] - numbers[0] < 2 * len(numbers)
    many = FEW_CLASSES < len(numbers) <= MOST_NUMBERED_CLASSES
    return many and is_dense and all(number.is_integer() for number in numbers)


def _task_by_order(
    name: str, labels: NDArray[Any], features: NDArray[Any], numbers: list[float]
) -> Task | None:
    """Regression if the features change smoothly with the label, or None to keep the default.

    Raises an error if the data is ambiguous.
    """
    ranks = np.searchsorted(numbers, labels)
    order = _label_order(ranks, features)
    if order is not None and order > 0.8:
        return "regression"
    if not _are_classes(numbers):
        is_clear = order is None or order > 0.4
    elif order is None:
        # Classes tend to have similar numbers of samples, and the values of a quantity do not.
        counts = np.bincount(ranks)
        is_clear = counts.var() < 2.5 * counts.mean()
    else:
        is_clear = order < 0.55
    if is_clear:
        return None
    raise LutnetError(
        f"{name!r} has {len(numbers)} whole numbers from {numbers[0]:g} to {numbers[-1]:g}, and "
        "the data does not show whether they name classes or measure an amount. "
        "Give --task classification or --task regression."
    )


def _label_order(ranks: NDArray[np.intp], features: NDArray[Any]) -> float | None:
    """How alike the samples of neighbouring labels are. None if no feature follows the label.

    This is 1 if the features' means change smoothly from one label to the next, and about 0 if
    neighbouring labels differ as much as any two. It is the serial correlation of those means,
    after the part that is due to their sampling noise is taken off.
    """
    rows = some_rows(len(ranks), 10_000)
    x = features[rows, :: 1 + features.shape[1] // 256].astype(np.float64)
    x = np.ma.masked_invalid(x)
    x = np.ma.filled((x - x.mean(0)) / x.std(0), 0).clip(-3, 3)
    # The label may follow a feature's size, and not its sign.
    x = np.hstack([x, np.abs(x)])
    x -= x.mean(0)
    _, ranks, counts = np.unique(ranks[rows], return_inverse=True, return_counts=True)
    means = np.zeros((len(counts), x.shape[1]))
    np.add.at(means, ranks, x / counts[ranks, None])
    steps = len(counts) - 1
    noise = ((x - means[ranks]) ** 2).sum(0) / max(1, len(x) - len(counts))
    spread = counts @ means**2 - steps * noise
    weights = 1 / (1 / counts[1:] + 1 / counts[:-1])
    jumps = weights @ np.diff(means, axis=0) ** 2 - steps * noise
    follows = spread > 5 * np.sqrt(2 * steps) * noise + 1e-9
    if len(x) < 2 * len(counts) or not follows.any():
        return None
    return float(1 - (jumps[follows].sum() / weights.sum()) / (2 * spread[follows].sum() / len(x)))


def _not_a_number(name: str, text: str) -> LutnetError:
    return LutnetError(f"The target {name!r} should hold numbers, but one of them is {text!r}.")
