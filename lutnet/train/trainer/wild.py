"""Leaving out the rows whose target value is wild, such as a 99999 that stands for a fault."""

import logging
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutnet.data.samples import Samples
from lutnet.data.split import some_rows
from lutnet.data.targets import Value

log = logging.getLogger(__name__)

_MOST_SHARE = 0.05
_GAP = 3
_UNEXPECTED = 10
_MOST_VALUES = 200_000


def without_wild_targets(samples: Samples) -> Samples:
    """Squared error would spend the whole design on such rows. A heavy tail is not wild."""
    wild = np.zeros(len(samples), bool)
    for output in samples.outputs:
        if isinstance(output.target, Value) and output.targets is not None:
            wild[rows := _wild_rows(output.values, output.targets)] = True
            if len(rows):
                log.warning(
                    "Training leaves out %d row(s) whose %r, such as %g, is far from all others, "
                    "with nothing in the features to explain it.",
                    len(rows),
                    output.target.name,
                    output.targets[rows[-1]],
                )
    return samples.take(~wild) if wild.any() else samples


def _wild_rows(x: NDArray[Any], y: NDArray[Any]) -> NDArray[np.intp]:
    """The rows beyond a gap in the distances from the median, if rows like them lie far nearer."""
    distances = np.abs(y - np.median(y))
    farthest = np.argsort(distances)[-2 - int(_MOST_SHARE * len(y)) :]
    ordered = distances[farthest]
    gaps = np.flatnonzero((ordered[1:] > _GAP * ordered[:-1]) & (ordered[:-1] > 0))
    if not len(gaps) or len(y) < 20:
        return np.empty(0, np.intp)
    from sklearn.ensemble import ExtraTreesRegressor

    others = np.setdiff1d(some_rows(len(y), max(500, _MOST_VALUES // x.shape[1])), farthest[1:])
    rows = np.concatenate([farthest[1:][::-1][:1000], others])
    unit = ordered[gaps[0]]
    forest = ExtraTreesRegressor(40, bootstrap=True, oob_score=True, random_state=0)
    forest.fit(
        np.nan_to_num(x[rows].astype(np.float64)).clip(-1e30, 1e30),
        np.arcsinh(distances[rows] / unit),
    )
    expected = unit * np.sinh(forest.oob_prediction_)
    # The widest group that is unexpected as a whole.
    for count in len(farthest) - 1 - gaps:
        judged = min(int(count), 1000)
        surprises = distances[rows[:judged]] > _UNEXPECTED * expected[:judged]
        if surprises.mean() > 0.5 and surprises[-1 - judged // 4 :].any():
            return farthest[-count:]
    return np.empty(0, np.intp)
