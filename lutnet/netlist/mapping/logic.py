"""Collects the cells of a design, keeping each within what the family can hold."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from lutnet.boolean.circuit import ONE, ZERO
from lutnet.boolean.functions import FALSE, TRUE, Catalogue, Function, literal, mux
from lutnet.netlist.mapping.cells import (
    FIRST_INPUT,
    BuiltCounter,
    Cell,
    Derivations,
    Loop,
    Shift,
    Strategy,
)
from lutnet.netlist.mapping.counters import Costs
from lutnet.targets.base.cells import Adder, Table
from lutnet.targets.families import Family


class Logic:
    """New cells belong to `layer`. Within a layer, no table is built twice."""

    def __init__(self, family: Family, strategy: Strategy, input_width: int) -> None:
        self.family, self.strategy, self.goal = family, strategy, strategy.goal
        self.blocks = 0
        """The carry blocks that have been used so far."""
        self.layer = 0
        self.cells: list[Cell] = []
        self.private: dict[int, Table] = {}
        """By net, the tables whose node has only one reader. That reader may absorb the table."""
        self.taken_over: set[int] = set()
        self.counts: list[BuiltCounter] = []
        """The counters of the sum that is being built."""
        self.derivations: Derivations = {}
        self._levels = [0] * (FIRST_INPUT + input_width)
        self._catalogues: dict[int, Catalogue] = defaultdict(Catalogue)
        self._inverters: dict[Function, int] = {}
        self._shifts: dict[tuple[int, int], int] = {}
        self._fed_back: list[Shift] = []

    @property
    def size(self) -> int:
        return len(self._levels)

    @property
    def has_chains(self) -> bool:
        """Whether the strategy allows another carry chain."""
        return self.strategy.blocks is None or self.blocks < self.strategy.blocks

    @property
    def costs(self) -> Costs:
        """The costs with which the next sum is planned."""
        family, strategy = self.family, self.strategy
        exits = family.chain.one_exit and not strategy.latches
        scarce = bool(strategy.blocks) and not exits
        return Costs(family, strategy.whole_chains, self.has_chains, scarce, exits)

    def level(self, function: Function) -> int:
        """The most cells on a path to an input of `function`."""
        return max([self._levels[net] for net in function.inputs], default=0)

    @contextmanager
    def in_layer(self, layer: int) -> Iterator[None]:
        previous, self.layer = self.layer, layer
        yield
        self.layer = previous

    @contextmanager
    def loop(self) -> Iterator[None]:
        """What is built inside becomes one cell. Only its registers may be read outside."""
        outer = self.cells, self._catalogues, self._inverters
        self.cells, self._catalogues, self._inverters = [], defaultdict(Catalogue), {}
        yield
        loop, self._fed_back = Loop(self.layer, tuple(self.cells), tuple(self._fed_back)), []
        self.cells, self._catalogues, self._inverters = outer
        self.cells.append(loop)

    def register(self) -> Function:
        """A new net, for a port or for a flip-flop that `connect` will add to a loop."""
        self._levels.append(0)
        return literal(self.size - 1)

    def connect(
        self, bit: Function, source: Function, enable: Function = TRUE, clear: Function = FALSE
    ) -> None:
        nets = self.wire(enable), self.wire(clear)
        self._fed_back.append(Shift(self.layer, self.wire(source), bit.inputs, *nets))

    def derived(self, *bits: Function) -> list[Function]:
        """Record that the counters since the last call led to `bits`."""
        self.derivations.setdefault(bits, []).append(self.counts)
        self.counts = []
        return list(bits)

    def inlined(self, bit: Function) -> Function | None:
        """`bit` as a function of the inputs of its table, or None if the table is not private."""
        if not bit.inputs or (table := self.private.get(bit.inputs[0])) is None:
            return None
        return table.functions[0] if bit.is_wire else ~table.functions[0]

    def has_twin(self, bit: Function) -> bool:
        """Whether another table has the same inputs as this private one."""
        table = self.private[bit.inputs[0]]
        return self._catalogues[table.layer].count(table.inputs) > 1

    def node(self, function: Function, readers: int) -> Function:
        """Like `table`, but for a bit that `readers` later nodes and ports read."""
        size = self.size
        bit = self.table(function)
        if self.size == size + 1 and readers == 1 and isinstance(self.cells[-1], Table):
            self.private[size] = self.cells[-1]
        elif bit.inputs:
            self.private.pop(bit.inputs[0], None)
        return bit

    def table(self, function: Function) -> Function:
        """A literal or constant that equals `function`."""
        if len(function.inputs) <= 1:
            return function
        if len(function.inputs) > self.family.widest_table:
            return self._split(function)
        result = self._catalogues[self.layer].share(function, self.size)
        if result.inputs[0] == self.size:
            self._add_table(function)
        return result

    def wire(self, function: Function) -> int:
        """A net that equals `function`, for a pin that cannot invert."""
        function = self.table(function)
        if not function.inputs:
            return ONE if function.table else ZERO
        if function.is_wire:
            return function.inputs[0]
        if function not in self._inverters:
            self._inverters[function] = self._add_table(function)
        return self._inverters[function]

    def adder(
        self, left: Sequence[Function], right: Sequence[Function], carry_in: Function
    ) -> list[Function]:
        """The bits of `left + right + carry_in` from one carry chain, the carry out last."""
        if not carry_in.is_wire:
            # Addition is self-dual, which saves the inverter that the carry-in would need.
            total = self.adder([~bit for bit in left], [~bit for bit in right], ~carry_in)
            return [~bit for bit in total]
        left, right = zip(*map(self._position, left, right), strict=True)
        outputs = tuple(range(self.size, self.size + len(left) + 1))
        self.cells.append(
            Adder(self.layer, tuple(left), tuple(right), self.wire(carry_in), outputs)
        )
        level = self.costs.chain_levels + max(map(self.level, (carry_in, *left, *right)))
        self._levels += [level] * len(outputs)
        self.blocks += self.family.chain.blocks(len(left))
        return [literal(net) for net in outputs]

    def delayed(self, bit: Function, samples: int, enable: Function = TRUE) -> Function:
        """A literal or constant as it was `samples` samples earlier. Taps share flip-flops."""
        if not bit.inputs:
            return bit
        (net,), when = bit.inputs, self.wire(enable)
        for _ in range(samples):
            if (net, when) not in self._shifts:
                self._shifts[net, when] = self.size
                self.cells.append(Shift(self.layer, net, self.register().inputs, when))
            net = self._shifts[net, when]
        return Function((net,), bit.table)

    def _position(self, left: Function, right: Function) -> tuple[Function, Function]:
        """The same two addends, with tables in front of any that the chain cannot compute."""
        fits = self.family.chain.fits
        if fits(left, right):
            return left, right
        if fits(right, left):
            return right, left
        if left.is_wire:
            return left, literal(self.wire(right))
        return self._position(literal(self.wire(left)), right)

    def _add_table(self, function: Function) -> int:
        self.cells.append(Table(self.layer, (function,), (self.size,)))
        self._levels.append(1 + self.level(function))
        return self.size - 1

    def _split(self, function: Function) -> Function:
        """Shannon's expansion, about the input that leaves the smallest cofactors."""
        cofactors = {
            net: (function.substitute(net, FALSE), function.substitute(net, TRUE))
            for net in function.inputs
        }
        net = min(cofactors, key=lambda net: sum(1 << len(half.inputs) for half in cofactors[net]))
        return self.table(mux(literal(net), *map(self.table, cofactors[net])))
