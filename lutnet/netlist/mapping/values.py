"""Builds the cells for each node of a Network, and remembers which nets carry each value."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import count, islice

import numpy as np

from lutnet.boolean.functions import FALSE, TRUE, Function, apply, literal
from lutnet.netlist.mapping.argmax import argmax
from lutnet.netlist.mapping.cells import FIRST_INPUT, BuiltValue, Nets
from lutnet.netlist.mapping.compare import at_least
from lutnet.netlist.mapping.framing import Timer
from lutnet.netlist.mapping.logic import Logic
from lutnet.netlist.mapping.sharing import share_additions
from lutnet.netlist.mapping.sums import Terms, reaches, total
from lutnet.netlist.mapping.tables import wide_table
from lutnet.netlist.network import Bus, Netlist
from lutnet.netlist.nodes import (
    Argmax,
    Bit,
    BitSlice,
    Delay,
    Lut,
    MovingSum,
    Node,
    Sum,
    Threshold,
    ValueRange,
    WordTable,
)


class ValueBuilder:
    """Builds the nodes in order. A sum is built later, in the form that its reader needs."""

    def __init__(self, netlist: Netlist, logic: Logic, buses: Iterable[Bus]) -> None:
        self._logic, self._declared = logic, netlist.ranges
        x = map(literal, count(FIRST_INPUT))
        self.words = {
            number: _twos_complement(list(islice(x, word.width)), word)
            for number, word in enumerate(netlist.input_ranges)
        }
        self.shared: dict[int, Sum] = {}
        self.addends: dict[int, Sequence[Function]] = {}
        self._sums: dict[int, Terms] = {}
        self._layers: dict[int, int] = {}
        self._shifted: dict[tuple[int, int, int], list[Function]] = {}
        self._reads = Counter(value for bus in buses for value in bus.values)
        for _, _, node in netlist.numbered():
            self._reads.update(node.sources)
        # If only the scores have ports, the logic that picks the class is not built.
        decisions = {value for bus in netlist.ports().values() for value in bus.values}
        unread = decisions.difference(self._reads)

        self._summed, self.timer = netlist.summed, None
        if netlist.framing:
            kinds = [layer.kind for layer in netlist.layers]
            logic.layer = kinds.index(MovingSum.kind) if MovingSum.kind in kinds else 0
            lengths = {n.samples for _, _, n in netlist.numbered() if isinstance(n, MovingSum)}
            self.timer = Timer(logic, netlist.framing, netlist.frame, lengths)

        number = len(self.words)
        for logic.layer, layer in enumerate(netlist.layers):
            nodes = dict(enumerate(layer.nodes, number))
            self._add_layer({n: node for n, node in nodes.items() if n not in unread})
            number += len(nodes)

    def port(self, bus: Bus) -> Nets:
        nets: list[int] = []
        for number in bus.values:
            self._logic.layer = self._layers.get(number, 0)
            nets += map(self._logic.wire, self._above(number, 0, bus.coding.width))
        return tuple(nets)

    def _add_layer(self, nodes: dict[int, Node]) -> None:
        nodes = (
            self._share({n: node for n, node in nodes.items() if isinstance(node, Sum)}) or nodes
        )
        thresholds: dict[int, dict[int, int]] = defaultdict(dict)
        for number, node in nodes.items():
            self._layers[number] = self._logic.layer
            if isinstance(node, Threshold):
                thresholds[node.sources[0]][number] = node.at_least
            elif isinstance(node, Sum):
                self._sums[number] = self._terms(node)
            else:
                self.words[number] = self._build(number, node)
        for source, constants in thresholds.items():
            results = self._compare(source, sorted(set(constants.values())))
            self.words |= {
                number: BuiltValue([results[each]]) for number, each in constants.items()
            }

    def _share(self, sums: dict[int, Sum]) -> dict[int, Node]:
        """Shared partial sums, then `sums` rewritten to use them. Empty if that saves nothing."""
        if self._logic.goal != "area" or len(sums) < 2:
            return {}
        uses = Counter(source for node in sums.values() for source in node.sources)
        widths: Mapping[int, int] = {
            source: sum(bool(bit.inputs) for bit in self._word(source).bits)
            for source, times in uses.items()
            if times > 1 and self._declared[source].width > 1
        }
        first = max([len(self._declared) - 1, *self.shared]) + 1
        if restated := share_additions(sums, widths, first, self._logic.costs):
            self.shared |= restated
            return dict(restated)
        return {}

    def _terms(self, node: Sum) -> Terms:
        bits: list[Function] = []
        weights, bias = [], node.bias
        for source, weight in zip(node.sources, node.weights, strict=True):
            # A sum that is only shifted into this one joins its heap, with no adder of its own.
            if source not in self.words and self._reads[source] == weight.bit_count() == 1:
                places, offset = self._sums[source]
                terms: Iterable[tuple[Function, int]] = places.items()
            else:
                word, offset = self._word(source)
                terms = ((bit, 1 << place) for place, bit in enumerate(word))
            for bit, place in terms:
                bits.append(bit)
                weights.append(weight * place)
            bias += weight * offset
        return Terms.of(bits, weights, bias)

    def _build(self, number: int, node: Node) -> BuiltValue:
        logic, declared = self._logic, self._declared[number]
        match node:
            case Lut():
                function = apply(node.table, [self._bit(source) for source in node.sources])
                return BuiltValue([logic.node(function, self._reads[number])])
            case Bit() | BitSlice():
                bits = self._low_bits(node.sources[0], node.position + declared.width)
                return _twos_complement(bits[node.position :], declared)
            case WordTable():
                words = map(self._low_bits, node.sources, node.widths)
                address, entries = [bit for word in words for bit in word], np.array(node.entries)
                # A reader may need an adder to undo an offset, so the entries are offset only if
                # that saves an output bit.
                low = ValueRange.of_word(declared.width, signed=declared.signed).low
                narrowest = ValueRange(0, declared.high - declared.low).width
                if logic.goal == "area" and narrowest < declared.width:
                    low = declared.low
                roots = (
                    wide_table(logic, address, entries - low >> place & 1)
                    for place in range(ValueRange(0, declared.high - low).width)
                )
                return BuiltValue([logic.node(root, self._reads[number]) for root in roots], low)
            case Argmax():
                base, high = ValueRange.union(map(self._range, node.sources))
                width = ValueRange(0, high - base).width
                return BuiltValue(
                    argmax(logic, [self._above(n, base, width) for n in node.sources])
                )
            case Delay() | MovingSum(samples=1):
                word, steps, when = self._word(node.sources[0]), node.samples, TRUE
                if self.timer:
                    when = self.timer.valid
                    if node.sources[0] in self._summed:
                        steps, when = steps // self.timer.frame, self.timer.ended
                return word._replace(bits=[logic.delayed(bit, steps, when) for bit in word.bits])
            case MovingSum() if self.timer:
                source = self._declared[node.sources[0]]
                addend = self.addends[number] = self._low_bits(node.sources[0], source.width)
                bits = self.timer.moving_sum(addend, node.samples, declared.width, source.signed)
                return _twos_complement(bits, declared)
        raise TypeError(f"no hardware is defined for a {type(node).__name__} node")

    def _compare(self, source: int, constants: Sequence[int]) -> dict[int, Function]:
        logic, (low, high) = self._logic, self._range(source)
        results = {each: TRUE if each <= low else FALSE for each in constants}
        constants = [each for each in constants if low < each <= high]
        if terms := self._sums.get(source):
            one_table = len(terms.weights) <= logic.family.lut_inputs
            if one_table or self._reads[source] == 1:
                return results | {each: reaches(logic, terms, each) for each in constants}
        if constants:
            base = self._word(source).offset
            bits = self._above(source, base, (high - base).bit_length())
            compared = at_least(logic, bits, [each - base for each in constants])
            results |= zip(constants, compared, strict=True)
        return results

    def _range(self, number: int) -> ValueRange:
        """The range of a value as built, which constant folding may have narrowed."""
        if terms := self._sums.get(number):
            return ValueRange(terms.offset, terms.greatest)
        bits, offset = self.words[number]
        return ValueRange(offset, offset + (1 << len(bits)) - 1)

    def _word(self, number: int, offset: int | None = None) -> BuiltValue:
        """The bits of a value. An unbuilt sum is built now, at `offset` or a default one."""
        if number not in self.words:
            low, high = self._range(number)
            word = ValueRange.of_word(ValueRange(low, high).width, signed=low < 0)
            # A filter's sign, its slices and its moving sums all need two's complement.
            is_plain = self.timer and word.width == ValueRange(0, high - low).width
            offset = (word.low if is_plain else low) if offset is None else offset
            terms = self._sums[number]._replace(offset=low - offset)
            with self._logic.in_layer(self._layers[number]):
                bits = total(self._logic, terms, ValueRange(0, high - offset).width)
            self.words[number] = BuiltValue(bits, offset)
        return self.words[number]

    def _bit(self, number: int) -> Function:
        word = self.words.get(number)
        return word.bits[0] if word and not word.offset else self._above(number, 0, 1)[0]

    def _low_bits(self, number: int, width: int) -> list[Function]:
        return self._above(number, 0, max(width, self._range(number).width))[:width]

    def _above(self, number: int, base: int, width: int) -> list[Function]:
        """The `width` bits of a value minus `base`, in two's complement."""
        low, high = self._range(number)
        wanted = ValueRange(low - base, high - base)
        held = ValueRange.of_word(wanted.width, signed=wanted.signed)
        bits, offset = self._word(number, base + held.low if wanted.width <= width else low)
        *lower, top = bits
        above, rest = divmod(offset - base, 1 << len(lower))
        if not rest:
            # The constant changes only the top bit and above, so each of those bits is a function
            # of the top bit alone.
            tables = ((above >> p & 1) | (above + 1 >> p & 1) << 1 for p in range(width))
            return [*lower, *(apply(table, [top]) for table in tables)][:width]
        if (number, base, width) not in self._shifted:
            terms = Terms.of(bits, [1 << place for place in range(len(bits))], offset - base)
            self._shifted[number, base, width] = total(self._logic, terms, width)
        return self._shifted[number, base, width]


def _twos_complement(bits: Sequence[Function], value_range: ValueRange) -> BuiltValue:
    if not value_range.signed:
        return BuiltValue(bits)
    return BuiltValue([*bits[:-1], ~bits[-1]], -(1 << len(bits) - 1))
