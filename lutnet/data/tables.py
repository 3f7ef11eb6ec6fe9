"""Reading CSV and other tables: finding the header, the label and the kind of each column."""

import logging
import re
from collections import Counter
from contextlib import nullcontext, suppress
from dataclasses import replace
from difflib import get_close_matches

import numpy as np

from lutnet.data.cells import ROWS_TO_JUDGE_BY, Cells, Grid, as_text, is_text
from lutnet.data.columns import (
    Floats,
    holds_numbers,
    is_missing,
    is_number,
    plain_spellings,
    read_categories,
    read_numbers,
)
from lutnet.data.identifiers import (
    is_time_with_a_unit,
    names_rows,
    number_identifier,
    numbers_recordings,
    text_identifier,
)
from lutnet.data.labels import SPOILT_NUMBER
from lutnet.data.margins import without_margins
from lutnet.data.sources import RawSamples, Request, default_names, listed
from lutnet.errors import LutnetError

log = logging.getLogger(__name__)

UNNAMED_LABEL = "label"
USUAL_LABELS = ("label", "target", "class")


def read_table(grid: Grid, request: Request) -> RawSamples:
    """The features that `request` names, or else those that are fit to learn from."""
    if grid.header is None and _has_header(grid, request):
        grid = replace(grid.take(slice(1, None)), header=grid.row(0))
    if grid.header is not None:
        _check_header(grid, grid.header)
        header = _adopt_default_names(grid.header, request)
    elif grid.doubtful_title and not holds_numbers(grid.columns[0]):
        raise LutnetError(
            f"{grid.origin}, line {grid.doubtful_title}: this could be a title, or a sample with "
            "missing values. Add a header."
        )
    else:
        header = _positional_header(grid, request)
    grid = without_margins(grid)
    if request.model:
        header, request = _for_model(grid, header, request)
    columns = {name: column for column, name in enumerate(header)}

    label = request.label or next((n for n in header[::-1] if n != request.weight), header[-1])
    if request.labelled:
        _require(grid, header, [label, *request.other_labels])
    if request.names is None:
        _check_roles(grid, header, label, request)
        request = replace(request, keep=(*request.keep, *request.declared))
        if request.label is None:
            _warn_of_a_likelier_label(header)
        names, texts = _choose_features(grid, columns, label, request)
        if (model := request.model) and model.keeps_order and set(names) == set(model.names or ()):
            names = list(model.names or ())
    else:
        _require(grid, header, list(request.names))
        names, texts = list(request.names), set(request.categories)

    values = np.empty((len(grid), len(names)))
    categories = {}
    for index, name in enumerate(names):
        if name in texts:
            values[:, index], categories[index] = read_categories(grid.columns[columns[name]], name)
        else:
            values[:, index] = read_numbers(grid, columns[name], name)
    if request.names is None:
        kept = _without_row_numbers(names, values, {*texts, *request.keep})
        categories = {new: categories[old] for new, old in enumerate(kept) if old in categories}
        names, values = [names[index] for index in kept], values.take(kept, axis=1)
    labels = _labels(grid, columns[label], label) if request.labelled else None
    group = request.group or ""
    groups = _groups(grid, columns[group], group) if request.group in columns else None
    others = request.other_labels if request.labelled else ()
    weight = request.weight or ""
    return RawSamples(
        other_labels={name: _labels(grid, columns[name], name) for name in others},
        weights=read_numbers(grid, columns[weight], weight) if request.weight in columns else None,
        names=tuple(names),
        values=values,
        shape=(len(names),),
        categories=categories,
        groups=groups,
        labels=labels,
        label_name=label,
    )


def exported_name(name: str) -> str:
    """A column's name as exporters to ONNX spell it, with `_` for all but letters and digits."""
    return re.sub(r"\W", "_", name)


def _for_model(grid: Grid, header: list[str], request: Request) -> tuple[list[str], Request]:
    """Take the features that the request's model reads, and a label if one is left over."""
    model = request.model
    assert model is not None
    if request.names is not None:
        return header, replace(request, labelled=request.label in header)
    if grid.header is None and model.count == len(header):
        header = list(default_names(len(header)))
    unused = (
        "",
        "Unnamed: 0",
        request.group,
        request.weight,
        *request.other_labels,
        *request.ignore,
    )
    features = [name for name in header if name not in unused and name != request.label]
    spare = []
    if model.names and not (grid.header is None or model.names == default_names(len(model.names))):
        spelt = {exported_name(name): name for name in header} | {n: n for n in header}
        read = [spelt.get(name, name) for name in model.names]
        _require(grid, header, read)
        features, spare = read, [name for name in features if name not in read]
    elif not request.label and model.label in features:
        spare = [features.pop(features.index(model.label))]
    elif not request.label and features:
        is_usual = grid.header is not None and features[-1].lower() in (*USUAL_LABELS, "y")
        # A signal's table may have columns beside its channels, so counting them tells nothing.
        count = None if request.signal and grid.header else model.count
        if len(features) == count + 1 if count else is_usual:
            spare = [features.pop()]
    label = request.label or next((n for n in (model.label, *spare[::-1]) if n in spare), None)
    if label is None:
        log.info("%s is read as features alone. If it has labels, give --label.", grid.origin)
    # What no model is known to read may still be an identifier or a time.
    is_read = model.is_reading and (model.names or not request.signal)
    return header, replace(
        request,
        label=label
        or next(
            name for name in (model.label, *USUAL_LABELS, "teacher") if name and name not in header
        ),
        labelled=label is not None,
        categories=(*request.categories, *model.categories),
        keep=(*request.keep, *features) if is_read else request.keep,
        ignore=(*request.ignore, *(name for name in spare if name != label)),
    )


def _check_roles(grid: Grid, header: list[str], label: str, request: Request) -> None:
    """Each column that an option names must exist, and have one use."""
    roles = [name for name in (label, *request.other_labels, request.group, request.weight) if name]
    features = [*request.categories, *request.keep]
    _require(grid, header, [*request.ignore, *features, *roles[1:]])
    if request.group in (label, *features):
        raise LutnetError(f"The group column {request.group!r} cannot be a label or a feature.")
    for name in (name for name in roles if roles.count(name) > 1):
        raise LutnetError(
            f"Column {name!r} can have only one role: a label, the weight or the group."
        )
    if request.weight in features:
        raise LutnetError(f"The weight column {request.weight!r} cannot be a feature.")
    for name in {label, *request.other_labels} & {*request.ignore, *features}:
        raise LutnetError(
            f"{name!r} is the label, and --ignore, --keep and --categories are for features. "
            "--label names another column to predict, and --task says how to read it."
        )
    if both := listed([name for name in request.ignore if name in features]):
        raise LutnetError(f"{both} cannot be in --ignore, and in --keep or --categories too.")


def _groups(grid: Grid, column: int, name: str) -> Cells:
    indices, texts = read_categories(grid.columns[column], name)
    for row in np.flatnonzero(np.isnan(indices)):
        raise LutnetError(f"{grid.place(row)}: the group {name!r} is missing.")
    return np.array(texts)[indices.astype(int)]


def _has_header(grid: Grid, request: Request) -> bool:
    first = grid.row(0)
    if request.names is not None:
        # A header names the features, or at least has text where they would have numbers.
        names = set(request.names)
        texts = list(filter(_is_a_word, first))
        if names <= set(first) or names & set(texts):
            return True
        return len(texts) > len(request.categories) + max(0, len(first) - len(names))
    if len(first) > 2 and first[:-1] == [str(index) for index in range(len(first) - 1)]:
        return True  # As pandas names the columns of an array.
    body = np.stack([cells[:ROWS_TO_JUDGE_BY] for cells in grid.columns], axis=1)
    body = body[(body != body[0]).any(axis=1)]
    for column, text in enumerate(first):
        if not _is_a_word(text):
            continue
        cells = grid.columns[column][1:]
        if holds_numbers(body[:, column]) or not (names_rows(cells) or (cells == text).any()):
            if 2 * sum(map(is_number, first)) > len(first) and text.lower() not in USUAL_LABELS:
                log.warning(
                    "%s is mostly numbers, but is read as the header because of %r.",
                    grid.place(0),
                    text,
                )
            return True
    return False


def _is_a_word(text: str) -> bool:
    """Whether the cell could be a column's name.

    A malformed number such as `5%` is not, or a first sample with one would pass for the header.
    """
    return not (is_number(text) or is_missing(text) or SPOILT_NUMBER.fullmatch(text))


def _check_header(grid: Grid, header: list[str]) -> None:
    if not len(grid):
        raise LutnetError(f"{grid.origin} has a header but no samples.")
    for name, count in Counter(header).items():
        if name and count > 1:
            raise LutnetError(f"{grid.origin} has {count} columns named {name!r}.")
    for column, name in enumerate(header):
        if not name and column > 0 and (as_text(grid.columns[column]) != "").any():
            raise LutnetError(f"{grid.origin}: column {column + 1} has values but no name.")
    last = grid.columns[-1]
    for row in np.flatnonzero(last == header[-1]).tolist() if is_text(last) else ():
        if grid.row(row) == header:
            raise LutnetError(f"{grid.place(row)} repeats the header.")


def _positional_header(grid: Grid, request: Request) -> list[str]:
    width = len(grid.columns)
    if request.names is None:
        names = default_names(width)
        if request.label is None:
            log.info(
                "%s has no header: the label is its last column. For the first, give --label x0.",
                grid.origin,
            )
        return list(names) if request.label in names else [*names[:-1], UNNAMED_LABEL]
    # The training file had no header either, and its label was not the last column.
    if request.label in default_names(width) and width > len(request.names):
        return list(default_names(width))
    header = [*request.names, request.label or UNNAMED_LABEL]
    if set(request.names) < set(default_names(width - 1)):
        header = [*default_names(width - 1), header[-1]]
    if width not in (len(header), len(header) - 1):
        raise LutnetError(
            f"{grid.origin} has {width} columns and no header, but {len(request.names)} features "
            f"are needed: {listed(request.names)}."
        )
    if width == len(header) and not set(request.names) <= set(default_names(width)):
        features = listed(request.names, 3)
        log.warning("%s has no header, so it is read as %s, then the label.", grid.origin, features)
    return header[:width]


def _adopt_default_names(header: list[str], request: Request) -> list[str]:
    """A model trained without names takes the columns in order, if their count leaves no doubt."""
    names = request.names
    if names is None or names != default_names(len(names)) or set(names) & set(header):
        return header
    features = [name for name in header if name and name.lower() not in USUAL_LABELS]
    if len(features) != len(names):
        return header
    adopted = dict(zip(features, names, strict=True))
    return [name and adopted.get(name, request.label or UNNAMED_LABEL) for name in header]


def _warn_of_a_likelier_label(header: list[str]) -> None:
    usual = [name for name in header if name.lower() in USUAL_LABELS]
    if usual and header[-1] not in usual:
        log.warning("The label is the last column, %r. Is it --label %s?", header[-1], usual[0])


def _require(grid: Grid, header: list[str], names: list[str]) -> None:
    present = set(header)
    if absent := [name for name in names if name not in present]:
        spare = {name.lower(): name for name in header if name and name not in names}
        close = get_close_matches(absent[0].lower(), spare, n=1)
        hint = f"Did you mean {spare[close[0]]!r}?" if close else f"It has {listed(header)}."
        raise LutnetError(f"{grid.origin} has no column {listed(absent)}. {hint}")


def _choose_features(
    grid: Grid, columns: dict[str, int], label: str, request: Request
) -> tuple[list[str], set[str]]:
    """The names of the features, and those among them that are categories."""
    names, texts = [], set(request.categories)
    roles = label, *request.other_labels, request.group, request.weight
    for name, column in columns.items():
        # A first column without a name is the row index that pandas and R write.
        if name in ("", "Unnamed: 0", *roles, *request.ignore):
            continue
        cells = grid.columns[column]
        is_open = name not in texts and name not in request.keep
        if is_open and is_text(cells) and is_time_with_a_unit(name, cells):
            _warn_of_ignoring(name, "it is the time of a log")
            continue
        if is_open and request.signal and numbers_recordings(name, cells):
            texts.add(name)
        if name not in texts and not holds_numbers(cells):
            if is_open and (reason := text_identifier(name, cells)):
                _warn_of_ignoring(name, reason)
                continue
            texts.add(name)
        names.append(name)
    if not names:
        raise LutnetError(f"{grid.origin} has no feature columns beside the label {label!r}.")
    return names, texts


def _without_row_numbers(names: list[str], values: Floats, wanted: set[str]) -> list[int]:
    """The columns that are not identifiers; or all, if nothing else is there to learn from."""
    reasons = {}
    # A single feature is kept in any case, so do not ask the user about it.
    with suppress(LutnetError) if len(names) == 1 else nullcontext():
        for index, name in enumerate(names):
            if name not in wanted and (reason := number_identifier(name, values[:, index])):
                reasons[index] = reason
    if len(reasons) == len(names):
        log.warning("The only features, %s, look like identifiers.", listed(names))
        reasons = {}
    for index, reason in reasons.items():
        _warn_of_ignoring(names[index], reason)
    return [index for index in range(len(names)) if index not in reasons]


def _warn_of_ignoring(name: str, reason: str) -> None:
    log.warning("Ignoring column %r: %s. If it is a feature, name it in --keep.", name, reason)


def _labels(grid: Grid, column: int, name: str) -> Cells:
    cells = as_text(grid.columns[column])
    texts = set(cells.tolist())
    numeric = all(is_number(text) or is_missing(text) for text in texts)
    numeric &= sum(map(is_number, texts)) > 1
    for text in sorted(texts):
        if not text or (numeric and is_missing(text)):
            place = grid.place((cells == text).argmax())
            raise LutnetError(f"{place}: the label {name!r} is missing. Fill or remove the row.")
    if not is_text(grid.columns[column]):
        return grid.columns[column]
    if numeric:
        plain = plain_spellings(grid, column, name)
        cells = np.array([plain[text] for text in cells.tolist()], cells.dtype)
    return cells.astype(object) if grid.is_typed and texts != {"True", "False"} else cells
