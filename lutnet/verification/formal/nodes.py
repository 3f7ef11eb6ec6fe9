"""Proving the mapper's unoptimised netlist equal to its Network, one small piece at a time.

The mapper says which nets carry each value, and which counters built each sum. Those are hints:
each is proved before anything rests on it, so a wrong one can only make the proof fail.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from math import gcd
from typing import NamedTuple

from lutnet.boolean.arithmetic import MAJORITY, PARITY
from lutnet.boolean.circuit import ONE, ZERO
from lutnet.boolean.functions import Function, literal
from lutnet.boolean.graph import FALSE, TRUE, GateGraph, Literals
from lutnet.netlist.mapping.cells import (
    FIRST_INPUT,
    RESULT_VALID,
    BuiltCounter,
    Mapped,
    Shift,
    flattened,
)
from lutnet.netlist.network import Network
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
from lutnet.targets.base.cells import Adder, Table
from lutnet.verification.formal.argmax import same_above, tournament
from lutnet.verification.formal.framing import FramingProof, State
from lutnet.verification.formal.pieces import PieceProof, Proved, UnprovedError
from lutnet.verification.formal.sums import Heap, Weighted, add_up, define, reaches


class _OverNets(NamedTuple):
    """`bias` plus the weight of each net that is 1. Two nets may be one literal of the graph."""

    weights: dict[int, int]
    bias: int


class NodeProof(PieceProof):
    """The unoptimised cells in `graph`, with `x` as the bits of their input port."""

    def __init__(
        self,
        network: Network,
        hints: Mapped,
        graph: GateGraph,
        x: Literals,
        deadline: float,
    ) -> None:
        super().__init__(graph, x, deadline)
        self.state = State(graph, self.literals)
        self._network = network
        self._hints, self._family = hints.unoptimised, hints.family
        self._strategy, self._controls = hints.strategy, hints.controls
        self._sums: dict[int, _OverNets] = {}
        self._add_cells()

    def prove_nodes(self) -> None:
        nets = count(FIRST_INPUT)
        for number, word in enumerate(self._network.input_ranges):
            *bits, top = (literal(next(nets)) for _ in range(word.width))
            self._values[number] = Proved([*bits, ~top if word.signed else top], word.low, word)
        if self._network.framing:
            self._piece, timer = "the timer", self._hints.cells[0]
            self._framing = FramingProof(
                self._network, timer, self._controls, self.state, self._equal
            )
            self._require(self._framing.has_one_run())
            self._require(self._framing.marks_results(*self._hints.ports[RESULT_VALID]))
        starts: dict[str, int] = {}
        for number, layer, node in self._network.numbered():
            index = number - starts.setdefault(layer.name, number)
            self._piece = f"node {index} of layer {layer.name!r}"
            self._prove_node(number, node)
            self.pieces += 1

    def prove_port(self, name: str, numbers: Sequence[int], width: int) -> list[int]:
        """The literals of a port that holds these values side by side, in two's complement."""
        self._piece = f"port {name}"
        got = [self.literals[net] for net in self._hints.ports[name]]
        self._require(len(got) == len(numbers) * width)
        for index, number in enumerate(numbers):
            value = self._value(number)
            self._prove_on([value], got[index * width :][:width], self._above(value, 0, width))
        return got

    def _add_cells(self) -> None:
        given, cells = dict(self.literals), flattened(self._hints.cells)
        self.state.add(cell for cell in cells if isinstance(cell, Shift))
        for cell in cells:
            name = f"layer {self._network.layers[cell.layer].name!r}"
            if isinstance(cell, Table):
                outputs = list(map(self._literal, cell.functions))
            elif not isinstance(cell, Adder):
                outputs = [self.literals[net] for net in cell.outputs]
            else:
                name, outputs, carry = f"an adder of {name}", [], self.literals[cell.carry_in]
                for left, right in zip(cell.left, cell.right, strict=True):
                    addends = self._literal(left), self._literal(right), carry
                    outputs.append(self._graph.gate(addends, PARITY))
                    carry = self._graph.gate(addends, MAJORITY)
                outputs.append(carry)
            self.literals.update(zip(cell.outputs, outputs, strict=True))
            self.names |= dict.fromkeys(cell.outputs, name)
        # The inputs are taken on trust, so no cell may redefine one.
        self.literals |= given

    def _prove_node(self, number: int, node: Node) -> None:
        if isinstance(node, Sum):
            return self._prove_sum(number, self._restated(number, node))
        if number not in self._hints.words:
            return None  # It was not built, so whatever reads it will go unproved.
        bits, offset = self._hints.words[number]
        value_range, got = self._network.ranges[number], list(map(self._literal, bits))
        if isinstance(node, Delay) or (isinstance(node, MovingSum) and node.samples == 1):
            earlier, by_frames = (
                self._value(node.sources[0]),
                node.sources[0] in self._network.summed,
            )
            undone = [self._undelayed(bit, node.samples, by_frames=by_frames) for bit in bits]
            self._require((undone, offset) == (list(earlier.bits), earlier.offset))
            self._values[number] = earlier._replace(bits=bits)
            return self._name(bits, self._piece)
        self._require(offset <= value_range.low and value_range.high - offset < 1 << len(bits))
        if isinstance(node, Lut | Threshold | Argmax):
            self._require(not offset and len(bits) == value_range.width)
        if isinstance(node, Lut):
            sources = [self._literal(self._bit(source)) for source in node.sources]
            self._require(self._equal([(got[0], self._graph.gate(sources, node.table))], sources))
        elif isinstance(node, Threshold):
            self._prove_threshold(node, bits[0])
        elif isinstance(node, Bit | BitSlice):
            # The low bits determine a value, provided that they are enough to cover its range.
            self._require(len(bits) <= node.width)
            value = self._value(node.sources[0])
            wanted = self._above(value, offset << node.position, node.position + len(bits))
            self._prove_on([value], got, wanted[node.position :])
        elif isinstance(node, WordTable):
            self._prove_table(node, got, offset)
        elif isinstance(node, MovingSum):
            self._prove_moving_sum(number, node)
        elif isinstance(node, Argmax):
            self._prove_argmax([self._value(source) for source in node.sources], got)
        else:
            raise UnprovedError(self._piece)
        if isinstance(node, BitSlice | WordTable):
            # Its readers are built to be right for every pattern of the bits, so prove that range.
            value_range = ValueRange(offset, offset + (1 << len(bits)) - 1)
        self._values[number] = Proved(bits, offset, value_range)
        return self._name(bits, self._piece)

    def _undelayed(self, bit: Function, samples: int, *, by_frames: bool) -> Function:
        nets, frame, shifts = bit.inputs, self._network.frame, self.state.shifts
        enables: set[int] = set()
        for _ in range(samples // frame if by_frames else samples):
            self._require(all(net in shifts and shifts[net].clear == ZERO for net in nets))
            enables.update(shifts[net].enable for net in nets)
            nets = tuple(shifts[net].source for net in nets)
        if by_frames:
            self._require(all(map(self._framing.marks_frames, enables)))
        else:
            self._require(enables <= set(self._controls[:1] or [ONE]))
        return bit._replace(inputs=nets)

    def _prove_moving_sum(self, number: int, node: MovingSum) -> None:
        addend, value = self._hints.addends[number], self._value(node.sources[0])
        source = self._network.ranges[node.sources[0]]
        self._prove_on(
            [value], list(map(self._literal, addend)), self._above(value, 0, source.width)
        )
        word = self._hints.words[number]
        self._require(self._framing.sums(word, addend, node.samples, signed=source.signed))

    def _prove_table(self, node: WordTable, got: Sequence[int], offset: int) -> None:
        values = [self._value(source) for source in node.sources]
        address = [self._above(v, 0, width) for v, width in zip(values, node.widths, strict=True)]
        entries = tuple(entry - offset for entry in node.entries)
        plain = WordTable(sources=node.sources, widths=node.widths, entries=entries)
        wanted = [*define(self._graph, plain, address), *[FALSE] * len(got)]
        self._prove_on(values, got, wanted[: len(got)])

    def _restated(self, number: int, node: Sum) -> Sum:
        """The sum as the mapper built it, once the partial sums that it reads are proved."""
        restated = self._hints.shared.get(number, node)
        if restated is not node:
            self._require(self._expanded(restated) == self._expanded(node))
        return restated

    def _expanded(self, node: Sum) -> tuple[dict[int, int], int]:
        """The weights on the Network's own values, and the bias."""
        weights, bias = defaultdict[int, int](int), node.bias
        for source, weight in zip(node.sources, node.weights, strict=True):
            inner = {source: 1}
            if source >= len(self._network.ranges):
                partial = self._hints.shared[source]
                self._require(max(partial.sources) < source and not partial.bias)
                inner, _ = self._expanded(partial)
                if source not in self._sums:
                    self._prove_sum(source, partial)
            for value, times in inner.items():
                weights[value] += weight * times
        return {value: weight for value, weight in weights.items() if weight}, bias

    def _prove_sum(self, number: int, node: Sum) -> None:
        weights, bias = defaultdict[int, int](int), node.bias
        for source, weight in zip(node.sources, node.weights, strict=True):
            inner = self._over_nets(source)
            bias += weight * inner.bias
            for net, times in inner.weights.items():
                weights[net] += weight * times
        self._sums[number] = _OverNets(weights, bias)
        if word := self._hints.words.get(number):
            terms, value_range = self._terms(number)
            self._prove_total(terms, value_range, word.bits, word.offset)
            self._values[number] = Proved(word.bits, word.offset, value_range)

    def _over_nets(self, number: int) -> _OverNets:
        """A value as weighted nets: the bits of its word, or its terms if it is an unbuilt sum."""
        if number in self._sums and number not in self._values:
            return self._sums[number]
        bits, bias, _ = self._value(number)
        weights = defaultdict[int, int](int)
        for place, bit in enumerate(bits):
            self._require(len(bit.inputs) <= 1)
            at_zero, at_one = bit.table & 1, bit.table >> len(bit.inputs) & 1
            bias += at_zero << place
            for net in bit.inputs:
                weights[net] += at_one - at_zero << place
        return _OverNets(weights, bias)

    def _terms(self, number: int) -> tuple[Weighted, ValueRange]:
        """A sum as literals with positive weights, on top of its least value, and its range."""
        weights, bias = self._sums[number]
        terms = [
            (self.literals[net] if weight > 0 else -self.literals[net], abs(weight))
            for net, weight in weights.items()
            if weight
        ]
        low = bias + sum(weight for weight in weights.values() if weight < 0)
        return terms, ValueRange(low, low + sum(weight for _, weight in terms))

    def _prove_total(
        self, terms: Weighted, value_range: ValueRange, bits: Sequence[Function], offset: int
    ) -> None:
        self._require(offset <= value_range.low and value_range.high - offset < 1 << len(bits))
        for counts in self._hints.derivations.get(tuple(bits), [[]]):
            heap = self._follow(Heap(terms, value_range.low - offset), counts)
            left = heap.terms(1 << len(bits))
            wanted = add_up(self._graph, left, heap.constant, len(bits))
            pairs = zip(map(self._literal, bits), wanted, strict=True)
            if self._equal(pairs, [bit for bit, _ in left]):
                return
        raise UnprovedError(f"the weights of {self._piece}")

    def _prove_threshold(self, node: Threshold, result: Function) -> None:
        got, (source,) = self._literal(result), node.sources
        if source in self._sums:
            terms, (low, high) = self._terms(source)
            if not low < node.at_least <= high:
                return self._require(self._equal([(got, TRUE if node.at_least <= low else FALSE)]))
            # Neither capping a weight at the threshold nor a common factor changes the answer.
            terms = [(bit, min(weight, node.at_least - low)) for bit, weight in terms]
            unit = gcd(*(weight for _, weight in terms))
            terms = [(bit, weight // unit) for bit, weight in terms]
            threshold = -((low - node.at_least) // unit)
            for counts in self._hints.derivations.get((result,), []):
                heap = self._follow(Heap(terms, 0), counts)
                total = add_up(self._graph, heap.terms(), 0)
                wanted = reaches(self._graph, total, threshold - heap.constant)
                if self._equal([(got, wanted)], [bit for bit, _ in heap.terms()]):
                    return None
        value = self._value(source)
        bits = list(map(self._literal, value.bits))
        wanted = reaches(self._graph, bits, node.at_least - value.offset)
        return self._prove_on([value], [got], [wanted])

    def _follow(self, heap: Heap, counts: Iterable[BuiltCounter]) -> Heap:
        """Prove each counter against a plain adder, and exchange its inputs for its outputs."""
        for column, bits, outputs, constant, dropped in counts:
            taken = [(self._literal(bit), 1 << k) for k, each in enumerate(bits) for bit in each]
            taken.append((TRUE, constant))
            built = dict(enumerate(map(self._literal, outputs), dropped))
            width = max(sum(weight for _, weight in taken).bit_length(), dropped + len(built))
            digits = add_up(self._graph, taken, 0, width)
            name = f"a counter of {self._piece}"
            pairs = [(bit, digits[place]) for place, bit in built.items()]
            if not self._equal(pairs, [bit for bit, _ in taken]):
                raise UnprovedError(name)
            # Digits that the hardware leaves out stay on the heap, so nothing is lost.
            heap.exchange(
                [(bit, weight << column) for bit, weight in taken],
                [(bit, 1 << column + place) for place, bit in built.items()],
                [(bit, 1 << column + k) for k, bit in enumerate(digits) if k not in built],
            )
            self._name(outputs, name)
            self.pieces += 1
        return heap

    def _prove_argmax(self, values: Sequence[Proved], index: Sequence[int]) -> None:
        base = min(value.offset for value in values)
        width = ValueRange(0, max(value.value_range.high for value in values) - base).width
        scores = [self._above(value, base, width) for value in values]
        wanted = tournament(self._graph, scores, self._family, self._strategy)
        bits = [self._literal(bit) for value in values for bit in value.bits]
        if not same_above(self._graph, index, wanted, bits, self._deadline):
            self._prove_on(values, index, wanted)
