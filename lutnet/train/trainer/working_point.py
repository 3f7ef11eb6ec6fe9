"""Giving a Network with two classes the threshold for a false-positive rate."""

import logging
import math

import numpy as np

from lutnet.data.metrics import passed_by
from lutnet.data.quantisers import Categories, FixedWord, Quantiser
from lutnet.data.samples import Samples
from lutnet.data.sources import listed
from lutnet.data.words import codes_of, quantise
from lutnet.errors import LutnetError
from lutnet.netlist.alarm import with_range_check, with_threshold, with_threshold_port
from lutnet.netlist.evaluate import evaluate, evaluate_values
from lutnet.netlist.network import Network
from lutnet.netlist.nodes import ValueRange
from lutnet.train.settings import Settings
from lutnet.train.trainer.coding import InputCoding, roundest
from lutnet.train.trainer.novelty import FAR, normal_range

log = logging.getLogger(__name__)

_FEWEST_EXPECTED, _MOST_EXPECTED = 3, 1000
"""False positives among the validation rows."""
_NEAREST_BOUND = 0.25
_CHECK_SHARE = 0.4
"""The most of a budget that the check of the inputs' ranges may take."""


class Alarm:
    """Called with a Network, it gives that with the decision that the settings ask for."""

    def __init__(
        self,
        seen: Samples,
        held: Samples,
        coding: InputCoding,
        settings: Settings,
        luts: int | None,
    ) -> None:
        self.rate, self.has_port = settings.false_positive_rate, settings.threshold_port
        self.detects_anomalies = seen.all_normal or None
        self.pins, self.ranges = settings.family.lut_inputs, {}
        if seen.all_normal and not seen.image_shape:
            room = math.inf if luts is None else _CHECK_SHARE * luts * (self.pins - 1)
            self.ranges = _affordable(_ranges(seen, held, coding), coding.quantisers, room)
        if self.rate is None:
            return
        negatives = np.flatnonzero(held.targets == 0)
        if not len(negatives):
            raise LutnetError("No row of class 0 is left to set the threshold on.")
        if self.rate * len(negatives) < _FEWEST_EXPECTED:
            log.warning(
                "The threshold is set on %d validation rows of class 0, too few to show a rate of "
                "%g. Give more rows, or a larger `training.validation`.",
                len(negatives),
                self.rate,
            )
        self.held = held.take(negatives[:: 1 + int(self.rate * len(negatives) / _MOST_EXPECTED)])
        self.words = quantise(coding.quantisers, self.held)

    def __call__(self, network: Network) -> Network:
        if len(network.scores) == 2:
            network, at_least = with_threshold(network, 1), 1
        else:
            at_least = network.ranges[network.scores[0]].high // 2 + 1
        greatest = network.ranges[network.scores[0]].high
        if self.ranges:
            network = with_range_check(network, self.ranges, self.pins)
        if self.rate is not None:
            scores = evaluate_values(network, self.words, network.scores)[:, 0]
            at_least = int(passed_by(scores, self.held.weights, self.rate)) + 1
            # A threshold that no score reaches would leave no logic to count.
            at_least = min(at_least, greatest)
        # The model says what it was trained for, so that `--start` can go on from its file alone.
        purpose = {"false_positive_rate": self.rate, "detects_anomalies": self.detects_anomalies}
        network = network.replace(target=network.target.model_copy(update=purpose))
        return (with_threshold_port if self.has_port else with_threshold)(network, at_least)

    def check_rate(self, network: Network) -> None:
        """Refuse a finished Network whose learned score can keep to the rate only by never firing.

        A threshold on a port can be changed, so that gets a warning.
        """
        if self.rate is None:
            return
        fired = evaluate(network, quantise(network.inputs, self.held))
        if (rate := np.average(fired, weights=self.held.weights)) > self.rate + 1e-9:
            fault = (
                f"The score is too coarse for a false-positive rate of {self.rate:g}: "
                f"{rate:.2%} of the validation rows of class 0 get its highest value. "
                "Give more LUTs, more effort or a higher rate."
            )
            if not self.has_port:
                raise LutnetError(fault)
            log.warning(fault)


def _ranges(seen: Samples, held: Samples, coding: InputCoding) -> dict[int, ValueRange]:
    """For each input, words that hold its normal values with a margin, and are cheap to test."""
    ranges = {}
    for index, word in enumerate(coding.quantisers):
        column = np.append(seen.values[:, index], held.values[:, index]).astype(np.float64)
        (least, most), has_gaps = word.value_range, np.isnan(column).any()
        if isinstance(word, Categories):
            if not has_gaps and word.missing > max(word.codes.values(), default=0):
                ranges[index] = ValueRange(least, word.missing - 1)
            continue
        if not isinstance(word, FixedWord):
            continue
        low, high, width = normal_range(column)
        steps = np.array([-FAR, -_NEAREST_BOUND, _NEAREST_BOUND, FAR]) * width
        lowest, low, high, highest = codes_of(word, np.repeat([low, high], 2) + steps).astype(int)
        bottom = roundest(int(lowest), int(low)) if low > lowest else least
        top = roundest(int(high), int(highest)) - 1 if high < highest else most
        if has_gaps and not bottom <= word.missing <= top:
            bottom, top = (least, top) if word.missing < bottom else (bottom, most)
        ranges[index] = ValueRange(bottom, top)
    return ranges


def _affordable(
    ranges: dict[int, ValueRange], words: tuple[Quantiser, ...], pins: float
) -> dict[int, ValueRange]:
    """The cheapest of `ranges` that so many `pins` of LUTs can test."""

    def cost(index: int) -> int:
        word, (low, high) = words[index], ranges[index]
        ends = (end - word.value_range[0] for end in (low, high + 1))
        return sum(word.bits + 1 - (end & -end).bit_length() for end in ends if end)

    order = sorted(ranges, key=cost)
    count = int(np.searchsorted(np.cumsum(list(map(cost, order))), pins, side="right"))
    if left := [words[index].name for index in order[count:]]:
        log.warning(
            "The budget has no room to check the range of %s, so a far value there may pass. "
            "Give more LUTs.",
            listed(left, 3),
        )
    return {index: ranges[index] for index in sorted(order[:count])}
