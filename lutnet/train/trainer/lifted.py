"""A stored LUT network, taken apart into what the trainer holds: encoder bits, tables and votes."""

from collections import Counter
from dataclasses import replace
from math import gcd

import numpy as np

from lutnet.data.words import features_of
from lutnet.netlist.network import Network
from lutnet.netlist.nodes import (
    BIT,
    Bit,
    BitSlice,
    Lut,
    Node,
    Sum,
    Threshold,
    ValueRange,
    WordTable,
)
from lutnet.train.containers import Concat
from lutnet.train.encoders import CategorySets, RawBits, Thermometer
from lutnet.train.trainer.coding import InputCoding
from lutnet.train.word_sums import Addend, WordSum, WordSums

_PROBES = 256


class NotLiftableError(Exception):
    """The Network has parts that the trainer's layers cannot stand for."""


class Lifted:
    """Values keep the numbers that they have in `network`."""

    def __init__(self, network: Network, k: int) -> None:
        """`k` is the most inputs that a table may have."""
        if network.has_maps:
            raise NotLiftableError
        self.network, self.k = network, k
        self.nodes = {number: node for number, _, node in network.numbered()}
        self.bits: dict[int, Node] = {}
        """The encoder's bits. Each reads one of `words`."""
        self.words = {number: number for number in range(len(features_of(network.inputs)))}
        """The place of each input, and then of each of `sums`, among the encoder's words."""
        self.sums: list[WordSum] = []
        for number, node in self.nodes.items():
            if addends := self._addends(node):
                self.words[number] = len(self.words)
                self.sums.append(addends)
        self.hidden: dict[int, int] = {}
        """The layer of each table that another table reads."""
        self.is_linear = True
        """Whether the votes are counted exactly."""
        self.votes: list[dict[int, int]] = []
        """For each sum, the weight of each of its votes."""
        for output in network.outputs:
            sums = [self._votes(value) for value in output.scores or [output.value]]
            classes = len(getattr(output.target, "labels", ()))
            if len(sums) == 2:
                sums[1].subtract(sums.pop(0))
            if len(sums) != (classes if classes > 2 else 1):
                raise NotLiftableError
            if getattr(output.target, "detects_anomalies", None):
                # The check of the inputs' ranges outweighs all votes, and is made anew.
                whole = sum(map(abs, sums[0].values()))
                sums = [Counter({v: w for v, w in sums[0].items() if 2 * abs(w) <= whole})]
            unit = gcd(*(weight for votes in sums for weight in votes.values())) or 1
            self.votes += [{v: w // unit for v, w in votes.items() if w} for votes in sums]
        for vote in {vote for votes in self.votes for vote in votes}:
            self._depth(vote)

    def offered(self, coding: InputCoding) -> tuple[InputCoding, dict[int, int]]:
        """`coding`, which has `sums`, with the Network's bits too, and the place of each."""
        raw, thermometer, clipped, sets = coding.encoder
        features = range(len(coding.words))
        positions, thresholds = set(raw.pairs(features)), set(thermometer.pairs(features))
        tables = {
            (feature, tuple(row[: 1 << width].long().tolist()))
            for (feature, width), row in zip(sets.pairs(features), sets.members, strict=True)
        }
        keys: dict[int, tuple[int, object]] = {}
        for value, node in self.bits.items():
            word = self.words[node.sources[0]]
            if isinstance(node, Threshold):
                keys[value] = 1, (word, node.at_least)
            elif isinstance(node, WordTable):
                keys[value] = 3, (word, node.entries)
            else:
                keys[value] = 0, (word, getattr(node, "position", 0))
        offers: list[list] = [
            sorted(own | {key for kind, key in keys.values() if kind == part})
            for part, own in enumerate(
                [positions, thresholds, set(clipped.pairs(features)), tables]
            )
        ]

        def by_feature(part: int) -> list[list]:
            found: list[list] = [[] for _ in features]
            for feature, setting in offers[part]:
                found[feature].append(setting)
            return found

        sizes = [max(map(len, own), default=1) for own in by_feature(3)]
        members = [
            [np.flatnonzero(np.resize(entries, size)).tolist() for entries in own]
            for own, size in zip(by_feature(3), sizes, strict=True)
        ]
        sets = CategorySets(members, [size.bit_length() - 1 for size in sizes])
        encoder = Concat([RawBits(by_feature(0)), Thermometer(by_feature(1)), clipped, sets])
        order = [(part, key) for part, own in enumerate(offers) for key in own]
        places = {key: place for place, key in enumerate(order)}
        return replace(coding, encoder=encoder), {v: places[key] for v, key in keys.items()}

    def table(self, value: int) -> Lut:
        """A table that gives `value`: its own, or a wire."""
        node = self.nodes.get(value)
        return node if isinstance(node, Lut) else Lut(sources=(value,), table=0b10)

    def _is_input(self, node: Node) -> bool:
        return len(node.sources) == 1 and node.sources[0] in self.words

    def _addends(self, node: Node) -> WordSum:
        """Those of a sum as `WordSums` makes it; none for any other node."""
        inputs, addends = self.network.inputs, []
        if not isinstance(node, Sum) or len(node.sources) != 2:
            return ()
        for source, weight in zip(node.sources, node.weights, strict=True):
            cut = self.nodes.get(source)
            if not isinstance(cut, BitSlice) or cut.sources[0] >= len(inputs):
                return ()
            ends = tuple(end >> cut.position for end in inputs[cut.sources[0]].value_range)
            if cut.width < 2 or ends != ValueRange.of_word(cut.width, signed=cut.signed):
                return ()
            addends.append(Addend(cut.sources[0], cut.position, weight))
        return tuple(addends) if WordSums(inputs, [tuple(addends)]).biases == [node.bias] else ()

    def _votes(self, value: int) -> Counter[int]:
        node, ranges = self.nodes.get(value), self.network.ranges
        is_count = isinstance(node, Sum | WordTable | BitSlice) and not self._is_input(node)
        if node is None or not (is_count or isinstance(node, Sum)):
            return Counter({value: 1})
        weights = node.weights if isinstance(node, Sum) else None
        if weights is None:
            # A saturating count, or the scaling of one: only the direction of each source matters.
            self.is_linear &= len(node.sources) == 1
            draw = np.random.default_rng(0).integers
            rows = np.array(
                [draw(ranges[s].low, ranges[s].high + 1, _PROBES) for s in node.sources]
            )
            found = node.evaluate(rows)
            weights = tuple(1 if each >= 0 else -1 for each in rows @ (found - found.mean()))
        votes: Counter[int] = Counter()
        for source, weight in zip(node.sources, weights, strict=True):
            votes.update({vote: weight * own for vote, own in self._votes(source).items()})
        return votes

    def _depth(self, value: int) -> int:
        """The tables on the longest way to `value`, with itself. All that it reads is noted."""
        node = self.nodes.get(value)
        if isinstance(node, Lut) and len(node.sources) <= self.k:
            for source in node.sources:
                if source not in self.hidden and (depth := self._depth(source)):
                    self.hidden[source] = depth - 1
            return 1 + max((self.hidden.get(each, -1) + 1 for each in node.sources), default=0)
        node = node or Bit(sources=(value,), position=0)
        is_known = isinstance(node, Bit | BitSlice | Threshold | WordTable) and self._is_input(node)
        if not (is_known and BIT.holds(self.network.ranges[value])):
            raise NotLiftableError
        self.bits[value] = node
        return 0
