"""Finding columns that are identifiers or timestamps, which a model would only memorise.

A column is left out if it holds texts that differ in most rows, whole numbers with a name such as
`id`, a shuffled numbering of the rows, or dates that never return to an earlier value. So is a
column that is in order and named like a time. A column is in order if it has more than 20 rows and
only rises or only falls.

An error asks the user to decide about a column in order whose name could also be a measurement,
such as `year`, and about one that looks like a row count or Unix time. Any other column in order,
such as a swept voltage, stays.
"""

import re
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from lutnet.data.cells import Cells
from lutnet.data.columns import DATE_OR_TIME, is_missing
from lutnet.errors import LutnetError

_FEW_ROWS = 20
_ROWS_TO_JUDGE_BY = 1000
_LATE_ROWS = 0.05
_IDENTIFIER = re.compile(
    r"(?i:(^|[\W_])(id|idx|uid|uuid|rowid)([\W_]|$)|^(index|row|no|nr|key|serial|#)\W*$)|[a-z]I[dD]$"
)
# The patterns below, except _WITH_UNIT and _SYMBOL, match one word of a column's name.
_RECORDING = re.compile(
    r"rec(ord(ing)?)?|take|trial|run|session|series|sequence|segment|clip|file|exp(eriment)?"
    r"|rep(etition)?|subject|user|person|patient|participant|speaker|unit|device|machine"
)
_NUMBER = re.compile(r"id|idx|index|no|nr|num|number")
_COUNTER = re.compile(
    r"i|n|no|nr|num|number|count|counter|index|row|line|seq|sequence|sample|record|entry|obs"
    r"|observation|event|frame|packet|case|run|trial|serial|unnamed"
)
_CLOCK = re.compile(
    r"((unix|sys|up|run|wall|date)?time|t)(stamp|step|code)?([mnu]?s|sec)?|stamp|date|epoch|elapsed"
    r"|clock|millis|micros|nanos|ticks?|utc|unix|monotonic|m?jd|when|created|recorded|logged"
    r"|(uhr)?zeit(stempel)?|datum|temps|heure|tiempo|fecha|hora|tijd|tid|czas|время|时间|時間|時刻"
)
_TIME_UNIT = re.compile(r"[mnuµμ]?s(ecs?)?|(milli|micro|nano)?seconds?|minute|hour|day")
_WITH_UNIT = re.compile(rf"(\d+\.?\d*) ?({_TIME_UNIT.pattern}|min|h)")
# These may be a log's time axis, but more often they are an amount, as in `hours_studied`.
_DURATION = re.compile(r"(year|month|week|day|hour|hr|minute)s")
_PERIOD = re.compile(r"year|month|week|day|hour|minute|\w*time")
# Words that may accompany a timestamp's name, as in `gps_time`. Any other word, as in `rise_time`,
# suggests a measurement.
_OF_A_CLOCK = re.compile(
    r"posix|gps|rtc|ros|sys|system|host|pc|device|sensor|log|local|wall|sample|frame|event|record"
    r"|header|measurement|acq|acquisition|sim|rel|relative|abs|absolute|current|since|start|boot"
    r"|step|index|offset|up|at|in|of|hh?|hr|min|\d+"
)
# Short names that could be a time, but also a temperature or a sensor.
_SYMBOL = re.compile(r"T|[Ss]|US|[TtSs][ _]?\d+")
# Physical quantities. One that is swept in steps of 1 must not be taken for a row number.
_QUANTITY = re.compile(
    r"[mk]?v(in|out|olts?|oltage)?|current|ma|power|dbm?|gain|freq(uency)?|[kmg]?hz|wavelength|nm"
    r"|temp(erature)?|pressure|angle|deg(rees?)?|phase|position|distance|length|[mc]m|speed|rpm"
    r"|load|force|dose|level|setpoint|threshold|duty|pwm|percent|dac|adc|input|age"
)


def text_identifier(name: str, cells: Cells) -> str | None:
    """Why a column of texts is no feature; None if it is one."""
    if names_rows(cells):
        return "most rows have a text of their own"
    # Dates have too many formats to sort, so test only that no value returns after a different one.
    runs = [text for text, _ in groupby(filter(None, cells.tolist())) if not is_missing(text)]
    if len(cells) <= _FEW_ROWS or not 1 < len(runs) == len(set(runs)):
        return None
    is_time = all(map(DATE_OR_TIME.search, runs)) or (
        all(re.search(r"\d", text) for text in runs) and _is_the_time_of_a_log(name, is_even=True)
    )
    return "it is the time of a log" if is_time else None


def names_rows(cells: Cells) -> bool:
    """Whether most rows have a text of their own."""
    return len(set(cells.tolist())) > max(_FEW_ROWS, len(cells) // 2)


def numbers_recordings(name: str, cells: Cells) -> bool:
    """Whether a column of a signal's table says which recording each time step is from."""
    words = [word for word in _words(name) if not _NUMBER.fullmatch(word)]
    is_named = _IDENTIFIER.search(name) or (words and all(map(_RECORDING.fullmatch, words)))
    return bool(is_named and _FEW_ROWS * np.count_nonzero(cells[1:] != cells[:-1]) < len(cells))


def number_identifier(name: str, values: NDArray[np.float64]) -> str | None:
    """Why a column of numbers is no feature; None if it is one. Raises if it could be either."""
    known = values[~np.isnan(values)]
    if len(known) < 2:
        return None
    steps = np.diff(known)
    in_order = len(known) > _FEW_ROWS and (steps > 0).any() != (steps < 0).any()
    # Timestamps rise in even steps, whereas a column that the table was sorted by has uneven gaps.
    is_even = np.ptp(steps[steps != 0]) < np.abs(steps).max() / 2 if in_order else False
    if (in_order or _nearly_rises(known)) and _is_the_time_of_a_log(name, is_even=bool(is_even)):
        return "it is the time of a log"
    counters = [_COUNTER.fullmatch(word) for word in _words(name)]
    is_quantity = any(map(_QUANTITY.fullmatch, _words(name))) and not any(counters)
    if in_order and _is_unix_time(known) and not is_quantity:
        raise _in_doubt(name, "be the time of a log")
    if (known != np.round(known)).any():
        return None
    distinct = len(np.unique(known))
    if _IDENTIFIER.search(name) and distinct > min(_FEW_ROWS, len(known) - 1):
        return "it is named as an identifier"
    if is_quantity or not distinct == len(values) > _FEW_ROWS:
        return None
    # Row numbers cover at least half of their range, even in a shuffled subset of the rows.
    is_dense = np.ptp(known) < 2 * distinct
    if not in_order:
        return "it numbers the rows" if is_dense else None
    if all(counters) and (is_dense or is_even):
        return "it numbers the rows"
    if all(counters) or is_dense:
        raise _in_doubt(name, "number or time the rows")
    return None


def is_time_with_a_unit(name: str, cells: Cells) -> bool:
    """Whether texts such as `10ms` are the time of a log."""
    parts = [_WITH_UNIT.fullmatch(text) for text in cells[:_ROWS_TO_JUDGE_BY].tolist()]
    numbers = np.array([float(part[1]) for part in parts if part])
    return all(parts) and _nearly_rises(numbers) and _is_the_time_of_a_log(name, is_even=True)


def _nearly_rises(values: NDArray[np.float64]) -> bool:
    """Whether the values rise as a log's time does, even if a few rows arrived late."""
    if len(values) <= _FEW_ROWS or values[0] >= values[-1]:
        return False
    return bool(np.mean(values < np.maximum.accumulate(values)) <= _LATE_ROWS)


def _is_the_time_of_a_log(name: str, *, is_even: bool) -> bool:
    """Whether a column in order is a timestamp, by its name and by whether its steps are even."""
    words = _words(name)

    def has(*kinds: re.Pattern[str]) -> list[bool]:
        return [any(kind.fullmatch(word) for kind in kinds) for word in words]

    if {"timestamp", "datetime", "date"} & set(words):
        return True
    if not all(has(_CLOCK, _TIME_UNIT, _DURATION, _OF_A_CLOCK)):
        is_doubtful = any(has(_PERIOD)) or (is_even and any(has(_DURATION)))
    elif _SYMBOL.fullmatch(name):
        is_doubtful = is_even
    elif any(has(_CLOCK, _TIME_UNIT)) or (is_even and any(has(_DURATION))):
        return True
    else:
        is_doubtful = any(has(_DURATION))
    if is_doubtful:
        raise _in_doubt(name, "be the time of a log")
    return False


def _is_unix_time(values: NDArray[np.float64]) -> bool:
    """Whether all are Unix times from 2001 to 2039, in seconds, ms, µs or ns."""
    return any(
        unit <= values.min() and values.max() < 2.2 * unit for unit in (1e9, 1e12, 1e15, 1e18)
    )


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _in_doubt(name: str, guess: str) -> LutnetError:
    return LutnetError(
        f"Column {name!r} follows the order of the rows. It may {guess}, or be an input that was "
        "swept or sorted by. Name it in --keep to learn from it, or in --ignore to leave it out."
    )
