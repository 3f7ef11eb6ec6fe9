"""Where along one feature the labels change."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutnet.data.samples import Samples
from lutnet.data.split import some_rows
from lutnet.data.targets import Classes

_MOST_SPLITS = 12
_MOST_VALUES = 2_000_000
"""The most rows times features. A larger table is judged by some of its rows."""
_FEWEST_ROWS = 500
_LEAST_GAIN = 15
"""The least gain of a split, in units of the mean gain of one split of random labels."""
_SLACK = 0.03
"""The share of the rows on its smaller side that a split may be moved past."""


class Split(NamedTuple):
    """Any threshold above `below`, up to `above`, parts the labels about equally well."""

    below: float
    above: float
    gain: float


def label_splits(column: NDArray[Any], samples: Samples) -> list[Split]:
    """The clear splits of a decision tree on `column`, which has a value for each of `samples`."""
    labelled = (output for output in samples.outputs if output.targets is not None)
    return [split for output in labelled for split in _splits(column, output)]


def _splits(column: NDArray[Any], samples: Samples) -> list[Split]:
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor  # It takes a second.

    assert samples.targets is not None
    rows = some_rows(len(column), max(_FEWEST_ROWS, _MOST_VALUES // len(samples.names)))
    rows = rows[np.isfinite(column[rows])]
    rows = rows[np.argsort(column[rows], kind="stable")]
    values, targets = column[rows], samples.targets[rows]
    if len(rows) < 2 or values[0] == values[-1]:
        return []
    if isinstance(samples.target, Classes):
        kind = DecisionTreeClassifier
    else:
        # The ranks show the changes in the bulk, and the values those in a heavy tail.
        both = np.column_stack([np.searchsorted(np.sort(targets), targets), targets])
        kind, targets = DecisionTreeRegressor, (both - both.mean(0)) / both.std(0).clip(1e-300)
    # Ranks, since the trees work in float32. Equal values get the rank of their first row.
    ranks = np.searchsorted(values, values)
    tree = kind(max_leaf_nodes=_MOST_SPLITS + 1, min_samples_leaf=3, random_state=0)
    nodes = tree.fit(ranks[:, None], targets).tree_
    losses = nodes.impurity * nodes.n_node_samples
    splits = []
    for node in np.flatnonzero(nodes.children_left >= 0):
        sides = [nodes.children_left[node], nodes.children_right[node]]
        gain = (losses[node] - losses[sides].sum()) / nodes.impurity[node]
        if gain > _LEAST_GAIN:
            first = np.searchsorted(ranks, nodes.threshold[node], side="right")
            slack = int(_SLACK * nodes.n_node_samples[sides].min())
            splits.append(Split(values[first - 1 - slack], values[first + slack], gain))
    return splits
