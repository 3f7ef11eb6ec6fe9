"""Signals: cutting recordings into windows, and knowing which windows belong together."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from lutnet.data.identifiers import number_identifier
from lutnet.data.layout import MAX_WINDOW, Framing, Layout
from lutnet.data.samples import Samples
from lutnet.data.sources import RawSamples, SignalOptions, check_size, listed
from lutnet.data.targets import Classes
from lutnet.data.timeline import starts_of
from lutnet.errors import LutnetError

log = logging.getLogger(__name__)

AUDIO_BITS = 16
FULL_SCALE = 1 << AUDIO_BITS - 1
"""The value that a full-scale audio sample is scaled to, whatever the file's format."""
_MOST_OVERLAP = 16
"""About the most labelled windows that may share a time step. More would only add work, so the hop
is lengthened."""
_BLOCKS = 12
_MOSTLY = 0.8  # A log may drop some rows.
_LEAST_RUN = 8
"""A column that marks recordings changes at most once in so many rows."""


def as_signal(origin: object, values: NDArray[Any], window: int | None, channels: int) -> NDArray:
    """An array as [sample, channel, time], or as [time, channel] if it is one long recording.

    `channels` is 0 if the array itself says how many there are.
    """
    if values.ndim <= 1:
        return values.reshape(-1, 1)
    if values.ndim == 2:
        rows, columns = values.shape
        if columns == channels or (not channels and window and columns < window):
            return values
        return values[None] if rows == channels > 1 else values[:, None]
    is_turned = values.shape[1] > values.shape[2] and not channels and window != values.shape[2]
    if values.ndim > 3 or is_turned:
        raise LutnetError(
            f"{origin}: a signal is an array of [sample, channel, time], and this one has the "
            f"shape {values.shape}. For [sample, time, channel], give x.transpose(0, 2, 1). "
            "If there are more channels than time steps, give the steps as --window."
        )
    return values


def cut(
    samples: Samples, shape: tuple[int, ...], options: SignalOptions, channels: Sequence[str]
) -> Samples:
    """A row for each window, from a table's time steps or from recordings of that `shape`.

    A table's columns other than `channels` tell its recordings apart.
    """
    is_table = len(shape) == 1
    if is_table and options.window is None:
        raise LutnetError(
            "With --signal, each row of a table is one time step, so --window must say how many "
            "rows a result is made from. If each row is a whole recording, give the values as an "
            "array of [sample, time], in an npz file."
        )
    window = options.window or shape[1]
    if window > MAX_WINDOW:
        raise LutnetError(f"A window has at most {MAX_WINDOW:,} samples. Give a shorter --window.")
    framing = Framing(window=window, hop=options.hop or window, rate=options.rate)
    if is_table:
        samples, firsts = _recordings(samples, channels, window)
        steps = samples.values.T
    else:
        steps = np.hstack(list(samples.values.reshape(-1, *shape)))
        firsts = np.arange(len(samples)) * shape[1]
    starts = _starts(firsts, steps.shape[1], framing, is_labelled=samples.targets is not None)
    check_size("The signal's windows", len(starts) * window, len(steps))
    values = sliding_window_view(steps, window, axis=1).swapaxes(0, 1)[starts]

    rows = _labelling_rows(samples, starts, window) if is_table else starts // shape[1]
    windows = replace(samples, values=np.empty((len(samples), 0))).take(rows)
    groups = windows.groups
    if is_table:
        groups = _blocks(windows, starts) if groups is None else groups
    else:
        places = starts_of(samples.values.reshape(-1, *shape), samples.strata)
        starts = places[rows] + starts % shape[1]
        if groups is None and (np.diff(np.sort(places)) < shape[1]).any():
            groups = _blocks(samples, places)[rows]
        elif groups is None and window < shape[1]:
            groups = rows.astype(str)
    return replace(
        windows,
        values=values.reshape(len(values), -1),
        layout=Layout(shape=values.shape[1:]),
        framing=framing,
        starts=starts,
        groups=groups,
    )


def channels_of(rows: RawSamples, keep: Sequence[str], window: int) -> tuple[str, ...]:
    """The names of the signal's channels.

    Text columns, and a time column that keeps restarting, are not channels: they show where each
    recording begins.
    """
    if len(rows.shape) > 1:
        return rows.names
    marks = [rows.names[column] for column in rows.categories]
    for name, values in zip(rows.names, rows.values.T, strict=True):
        if name not in keep and 1 < (turns := _turns(values)) < window:
            raise LutnetError(
                f"{name!r} goes round the same {turns} values, row after row. If it names "
                "recordings whose rows are interleaved, sort the table by it. If not, give it to "
                "--ignore, or to --keep if it is a channel."
            )
        restarts = np.append(False, np.diff(values) < 0)
        if name not in (*marks, *keep) and 0 < restarts.sum() < len(values) / _LEAST_RUN:
            with suppress(LutnetError):
                if number_identifier(name, values[: restarts.argmax()]):
                    marks.append(name)
    if len(marks) == len(rows.names):
        raise LutnetError(f"The table has no channel: {listed(marks)} only marks the recordings.")
    for name in marks:
        log.info("%r is used to tell the recordings apart, and not as a channel.", name)
    return tuple(name for name in rows.names if name not in marks)


def _turns(values: NDArray[Any]) -> int:
    """How many values take turns, as the names of interleaved recordings do; 0 if none do."""
    count = len(np.unique(values))
    if len(values) < _LEAST_RUN * count:
        return 0
    in_turn = (values[count:] == values[:-count]) & (values[1:] != values[:-1])[count - 1 :]
    return count if in_turn.mean() > _MOSTLY else 0


def _recordings(
    samples: Samples, channels: Sequence[str], window: int
) -> tuple[Samples, NDArray[np.intp]]:
    """The samples with only their channels, and the first row of each recording.

    If the samples have no groups, each recording becomes one.
    """
    marks, groups = [], samples.groups
    firsts = _changes(groups, len(samples))
    if groups is not None and _is_interleaved(groups, window):
        raise LutnetError(
            "The recordings are interleaved: the --group column keeps changing, and a window needs "
            f"{window:,} consecutive rows of one recording. Sort the table by that column, keeping "
            "each recording's rows in time order."
        )
    for column, name in enumerate(samples.names):
        if name not in channels:
            mark = np.nan_to_num(samples.values[:, column], nan=-1)
            if column not in samples.categories or _is_restless(mark):
                # Treat the column as a time: a recording begins wherever it falls. Texts are
                # numbered in sorted order, so this works for clock times too.
                mark = np.cumsum(np.append(False, np.diff(samples.values[:, column]) < 0))
            if _is_restless(mark):
                raise LutnetError(
                    f"A signal's channels are numbers, and {name!r} is not. If it names recordings "
                    "whose rows are interleaved, sort the table by it. If not, give it to --ignore."
                )
            marks.append(mark)
            firsts = np.union1d(firsts, _changes(mark, len(mark)))
    if not marks:
        return samples, firsts
    if groups is None and len(firsts) > 1:
        groups = np.unique(marks, axis=1, return_inverse=True)[1].ravel().astype(str)
    values = samples.values[:, [samples.names.index(name) for name in channels]]
    names = tuple(channels)
    return replace(samples, names=names, values=values, categories={}, groups=groups), firsts


def _is_interleaved(groups: NDArray[Any], window: int) -> bool:
    """Whether the groups take turns, in runs of rows that are too short to be recordings."""
    lengths = np.diff(_changes(groups, len(groups)), append=len(groups))
    are_short = lengths.max() < window or lengths.mean() < min(window, _LEAST_RUN)
    return bool(are_short and len(lengths) > 2 * len(np.unique(groups)))


def _is_restless(values: NDArray[Any]) -> bool:
    return _LEAST_RUN * len(_changes(values, len(values))) > max(len(values), _LEAST_RUN)


def _changes(values: NDArray[Any] | None, count: int) -> NDArray[np.intp]:
    """The first row of each run of equal `values`."""
    changed = np.zeros(count - 1, bool) if values is None else values[1:] != values[:-1]
    return np.flatnonzero(np.append(True, changed))


def _starts(firsts: NDArray, steps: int, framing: Framing, *, is_labelled: bool) -> NDArray:
    """Where each window begins, in recordings that begin at `firsts` and lie end to end."""
    window, hop, ends = framing.window, framing.hop, np.append(firsts[1:], steps)
    hop *= max(1, window // (hop * _MOST_OVERLAP)) if is_labelled else 1
    short = int((ends - firsts < window).sum())
    if short == len(firsts):
        raise LutnetError(
            f"A window takes {window:,} samples, and the longest recording has "
            f"{(ends - firsts).max():,}."
        )
    if short:
        log.warning("%d recordings are shorter than the window, and give no result.", short)
    spans = zip(firsts.tolist(), ends.tolist(), strict=True)
    return np.concatenate([np.arange(first, end - window + 1, hop) for first, end in spans])


def _labelling_rows(samples: Samples, starts: NDArray, window: int) -> NDArray[np.intp]:
    """For each window, the row whose label it takes.

    For a regression, that is its last row. For classes, it is the last row of the class that covers
    most of the window. If a class's usual run is shorter than the window, one whole run counts as
    full cover, so that short events are not lost.
    """
    last, classes = starts + window - 1, samples.targets
    if classes is None or not isinstance(samples.target, Classes):
        return last
    firsts = _changes(classes, len(classes))
    lengths, most, rows = np.diff(firsts, append=len(classes)), np.zeros(len(starts)), last.copy()
    usual = {each: np.median(lengths[classes[firsts] == each]) for each in np.unique(classes)}
    # The commonest class is the background between events, so it never counts as a short event.
    usual[max(usual, key=lambda each: np.count_nonzero(classes == each))] = window
    for each, length in usual.items():
        own = np.flatnonzero(classes == each)
        before, upto = np.searchsorted(own, starts), np.searchsorted(own, last, "right")
        latest = own[upto - 1]
        filled = (upto - before) / min(length, window)
        wins = (filled > most) | ((filled == most) & (filled > 0) & (latest > rows))
        most[wins], rows[wins] = filled[wins], latest[wins]
    return rows


def _blocks(windows: Samples, starts: NDArray[np.intp]) -> NDArray[np.str_]:
    """Divide one long recording into groups for splitting: runs of a class, or parts of one."""
    order = np.argsort(starts, kind="stable")
    classes = windows.strata[order]
    firsts, totals = _changes(classes, len(classes)), np.bincount(classes)
    blocks = np.empty(len(classes), int)
    for first, end in zip(firsts, [*firsts[1:], len(classes)], strict=True):
        share = (end - first) / totals[classes[first]]
        parts = round(share * _BLOCKS) if share > 3 / _BLOCKS else 1
        blocks[first:end] = first + np.arange(end - first) * min(parts, end - first) // (
            end - first
        )
    return blocks[np.argsort(order)].astype(str)
