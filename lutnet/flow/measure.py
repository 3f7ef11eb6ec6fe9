"""Measuring a Network on test samples, for the results of `train`, `run` and `build`."""

import logging
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutnet.board.files import open_board
from lutnet.data import metrics
from lutnet.data.samples import Samples
from lutnet.data.targets import Classes
from lutnet.data.words import Words
from lutnet.flow.importance import importance
from lutnet.flow.live import live_accuracy
from lutnet.flow.recipe import Recipe
from lutnet.flow.result import LiveAccuracy, OutputResult
from lutnet.netlist.alarm import threshold_of
from lutnet.netlist.evaluate import evaluate_values
from lutnet.netlist.network import Network

log = logging.getLogger(__name__)


def measured(
    network: Network,
    samples: Samples,
    words: Words,
    recipe: Recipe,
    in_training: NDArray[np.bool_] | None,
) -> tuple[dict[str, Any], metrics.Outcomes]:
    """The fields of a `ModelResult` on labelled `samples`, and the first output's outcomes."""
    ends = np.cumsum([1 + len(output.scores) for output in network.outputs])
    columns = np.hsplit(evaluate_values(network, words, network.results), ends[:-1])
    results = []
    for output, labelled, found in zip(network.outputs, samples.outputs, columns, strict=True):
        target, targets, weights = output.target, labelled.targets, samples.weights
        assert targets is not None
        said, scores = found[:, 0], found[:, 1:] if output.scores else None
        is_alarm = recipe.false_positive_rate is not None and output.port == "y"
        options: Any = {"in_training": in_training, "groups": samples.groups, "weights": weights}
        balance = is_alarm or bool(recipe.balance)
        fields = dict(metrics.assess(target, targets, said, scores, balance=balance, **options))
        if is_alarm and fields["efficiency"] is None:
            # The test data has no positive samples, so accuracy would only reward never raising an
            # alarm.
            kept = "false_positive_rate", "test_samples", "test_rows_in_training"
            fields = {key: fields[key] for key in kept}
        if isinstance(target, Classes) and scores is not None:
            fields["roc"] = metrics.RocCurve.all_of(target, targets, scores, weights)
        results.append(result := OutputResult(name=target.name, **fields))
        if result.warning:
            log.warning("%s%s", f"{target.name}: " * bool(network.other_outputs), result.warning)
    assert samples.targets is not None
    return dict(results[0]) | {
        "other_outputs": results[1:],
        "threshold": threshold_of(network),
        "importance": importance(network, words),
        "live": _live(network, samples, words, recipe),
    }, metrics.Outcomes.of(network.target, samples.targets, columns[0][:, 0])


def _live(network: Network, samples: Samples, words: Words, recipe: Recipe) -> LiveAccuracy | None:
    """Only a classifier of sound, on a board with a microphone, has this measure."""
    is_sound = network.framing and network.framing.rate and isinstance(network.target, Classes)
    if not (is_sound and recipe.board and (outputs := open_board(recipe.board).outputs)):
        return None
    return live_accuracy(network, outputs, words, np.asarray(samples.targets))
