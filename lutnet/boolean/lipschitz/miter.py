"""Two copies of a circuit, a move apart, with the distance between their outputs."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from lutnet.boolean.arithmetic import AND, XOR, add, any_of, at_most, rom
from lutnet.boolean.circuit import ONE, ZERO, CircuitBuilder, Nets
from lutnet.boolean.lipschitz.cores import Count
from lutnet.boolean.lipschitz.maximise import Maximum
from lutnet.boolean.lipschitz.metric import Space, Word
from lutnet.boolean.lipschitz.moves import Move
from lutnet.boolean.lipschitz.subject import Codes, Subject
from lutnet.boolean.table import TruthTable, compose

_HEAVIEST_COUNTED = 16
_GAINS = TruthTable.of(3, lambda a, b, falling: a > b if falling else a < b).bits
_NO_LOSS = TruthTable.of(3, lambda a, b, falling: a >= b if falling else a <= b).bits


class _Copies:
    """Two copies of the logic that drives `wanted`, with every input word valid."""

    def __init__(self, subject: Subject, wanted: Iterable[int], moved: Sequence[Word] = ()) -> None:
        self._subject, self._builder = subject, CircuitBuilder()
        self._places, nets = subject.cone(wanted)
        used = {subject.word_of[net] for net in nets if net in subject.word_of}.union(moved)
        self._before = {ZERO: ZERO, ONE: ONE} | dict.fromkeys(subject.undefined, ZERO)
        self._ranks = {
            word: self._any_rank(word, f"{index}")
            for index, word in enumerate(subject.inputs.words)
            if word in used
        }
        for word, rank in self._ranks.items():
            self._set(self._before, word, rank)
        self._after = dict(self._before)

    def _any_rank(self, word: Word, name: str) -> Nets:
        """New inputs that select a rank. A value beyond the last rank counts as 0."""
        last = word.coding.count - 1
        bits = self._builder.input(name, last.bit_length())
        if not last & last + 1:
            return bits
        valid = at_most(self._builder, bits, last)
        return tuple(self._builder.gate((bit, valid), AND) for bit in bits)

    def _set(self, copy: dict[int, int], word: Word, rank: Nets) -> None:
        copy.update(zip(word.nets, word.coding.build_code(self._builder, rank), strict=True))

    def _copy_gates(self, move: int | None = None) -> None:
        before, after, gate = self._before, self._after, self._builder.gate
        for place in self._places:
            net, sources, table = self._subject.circuit.gates[place]
            old, new = [before[s] for s in sources], [after[s] for s in sources]
            before[net] = gate(old, table)
            reached = move is None or self._subject.reach[net] >> move & 1
            after[net] = gate(new, table) if reached and new != old else before[net]

    def _finish(self, number: Nets, ceiling: int) -> Maximum:
        ends = [c[net] for c in (self._before, self._after) for w in self._ranks for net in w.nets]
        self._encoders = self._builder.finish({"codes": ends}).gates
        return Maximum(self._builder.finish({"number": number}), number, ceiling)

    def inputs(self, ones: set[int]) -> tuple[Codes, Codes]:
        """The inputs of the two copies when just the free nets `ones` are set."""
        bits = dict.fromkeys((ONE, *ones), 1)
        for net, sources, table in self._encoders:
            bits[net] = compose(table, [bits.get(source, 0) for source in sources], 1)

        def code(word: Word, copy: dict[int, int]) -> int:
            if word not in self._ranks:
                return word.coding.code(0)
            return sum(bits.get(copy[net], 0) << i for i, net in enumerate(word.nets))

        words = self._subject.inputs.words
        before, after = (tuple(code(w, c) for w in words) for c in (self._before, self._after))
        return before, after


class Miter(_Copies):
    """`maximum` bounds the scaled distance by which move `index` can change the `outputs`."""

    def __init__(self, subject: Subject, index: int, outputs: Space, ceiling: int) -> None:
        wanted: list[int] = []
        for word in outputs.words:
            nets = word.nets if word.terms is None else [net for net, _ in word.terms]
            reached = [net for net in nets if subject.reach[net] >> index & 1]
            wanted += nets if reached and word.terms is None else reached
        move = subject.moves[index]
        super().__init__(subject, wanted, move.words)
        self._outputs, self._allowed = outputs, self._make(move)
        self._copy_gates(index)
        distance = outputs.build_distance(self._builder, self._before, self._after)
        number = tuple(self._builder.gate((bit, self._allowed), AND) for bit in distance)
        self.maximum = self._finish(number, ceiling)

    @cached_property
    def count(self) -> Count | None:
        """The distance as a weighted count of nets, or None unless it is a sum of small terms."""
        builder, terms, offset = self._builder, [], 0
        for number, word in enumerate(self._outputs.words):
            if word.terms is None or word.metric == "linf":
                return None
            pairs = word.changes(self._before, self._after)
            if any(abs(weight) > _HEAVIEST_COUNTED for _, _, weight in pairs):
                return None
            if word.metric == "hamming" or len(pairs) < 2:
                terms += [(builder.gate((a, b), XOR), abs(weight)) for a, b, weight in pairs]
                continue
            # The size of a change is the greater of it and its negative: the solver picks a sign.
            [falling] = builder.input(f"sign {number}", 1)
            for a, b, weight in pairs:
                pins = (a, b, falling) if weight > 0 else (b, a, falling)
                terms += [(builder.gate(pins, table), abs(weight)) for table in (_GAINS, _NO_LOSS)]
                offset -= abs(weight)
        circuit = builder.finish({"terms": [net for net, _ in terms], "allowed": [self._allowed]})
        scale = self._outputs.scale
        return Count(circuit, [weight * scale for _, weight in terms], offset * scale)

    def _make(self, move: Move) -> int:
        """Move the second copy's inputs, and give the net that says if the move is allowed."""
        builder = self._builder
        if move.kind == "flip":
            self._before[move.nets[0]], self._after[move.nets[0]] = ZERO, ONE
            return ONE
        if move.ranks:
            [word], width = move.words, (len(move.ranks) - 1).bit_length()
            choice, ranks = builder.input("choice", width), (move.ranks * 2)[: 1 << width]
            for copy, rise in ((self._before, 0), (self._after, 1)):
                entries = [rank + rise for rank in ranks]
                self._set(copy, word, rom(builder, choice, entries, len(self._ranks[word])))
            return ONE
        if move.kind == "step":
            [word] = move.words
            rank = self._ranks[word]
            weights = [1 << position for position in range(len(rank))]
            self._set(self._after, word, add(builder, rank, weights, 1, len(rank)))
            return at_most(builder, rank, word.coding.count - 2)
        for index, word in enumerate(move.words):
            self._set(self._after, word, self._any_rank(word, f"moved {index}"))
        space = Space(move.words)
        distance = space.build_distance(builder, self._before, self._after)
        return at_most(builder, distance, int(move.distance * space.scale))


class Flaws(_Copies):
    """`maximum` is 1 if a valid input leaves one of `words` undefined, or outside its coding."""

    def __init__(self, subject: Subject, words: Sequence[Word], *, undefined: bool) -> None:
        nets = [net for word in words for net in word.nets]
        super().__init__(subject, nets)
        if undefined:
            free = self._builder.input("undefined", len(subject.undefined))
            self._after.update(zip(subject.undefined, free, strict=True))
        self._copy_gates()
        builder, before = self._builder, self._before
        if undefined:
            flaws = [builder.gate((before[net], self._after[net]), XOR) for net in nets]
        else:
            flaws = [
                w.coding.build_invalid(builder, tuple(map(before.__getitem__, w.nets)))
                for w in words
            ]
        self.maximum = self._finish((any_of(builder, flaws),), 1)
