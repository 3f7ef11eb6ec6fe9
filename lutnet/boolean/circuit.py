"""The Circuit: a flat graph of small truth tables, registers and memories on one clock."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from lutnet.boolean.table import column, compose, support

ZERO, ONE = 0, 1
"""The two constant nets."""
MAX_GATE_INPUTS = 6

Nets = tuple[int, ...]


class Gate(NamedTuple):
    """Drives `net` with bit `i` of `table`, where source 0 is bit 0 of `i`."""

    net: int
    sources: Nets
    table: int


class Register(NamedTuple):
    """Drives `net` with what `source` was one clock earlier, and with `initial` at first."""

    net: int
    source: int
    initial: int = 0


class Write(NamedTuple):
    """At a clock edge, each bit of `data` whose enable is 1 goes into the word at `address`."""

    address: Nets
    data: Nets
    enables: Nets


class Memory(NamedTuple):
    """Drives `nets` with the word at `address`, at once. A register after it makes a block RAM."""

    nets: Nets
    address: Nets
    initial: tuple[int, ...]
    """The word at each address."""
    write: Write | None = None
    after: int = 0
    """How many gates are listed before it is read."""

    @property
    def sources(self) -> Nets:
        return self.address + sum(self.write or (), ())


@dataclass(frozen=True)
class Circuit:
    """Nets numbered below `size`, with each gate listed after the gates that it reads.

    A port lists its nets from the least significant up. `check.check` states the rules in full.
    """

    size: int
    inputs: Mapping[str, Nets]
    outputs: Mapping[str, Nets]
    gates: tuple[Gate, ...]
    registers: tuple[Register, ...] = ()
    memories: tuple[Memory, ...] = ()


class CircuitBuilder:
    """Hands out nets, and folds constants, unused pins and duplicate gates as it goes."""

    def __init__(self) -> None:
        self._size = 2
        self._inputs: dict[str, Nets] = {}
        self._gates: dict[tuple[Nets, int], int] = {}
        self._registers: dict[int, Register] = {}
        self._memories: dict[Nets, Memory] = {}

    def _new_net(self) -> int:
        self._size += 1
        return self._size - 1

    def input(self, name: str, width: int) -> Nets:
        if name in self._inputs:
            raise ValueError(f"the circuit already has an input named {name!r}")
        self._inputs[name] = tuple(self._new_net() for _ in range(width))
        return self._inputs[name]

    def gate(self, sources: Sequence[int], table: int) -> int:
        """The net that carries `table` of `sources`, which may be one that exists already."""
        sources = tuple(sources)
        if len(sources) > MAX_GATE_INPUTS or table >> (1 << len(sources)):
            raise ValueError(f"no gate has {len(sources)} sources and table {table:#x}")
        pins = tuple([net if net <= ONE else 2 + sources.index(net) for net in sources])
        positions, table = _reduced(table, pins)
        if len(positions) < len(sources):
            sources = tuple([sources[position] for position in positions])
        if not sources:
            return ONE if table else ZERO
        if len(sources) == 1 and table == 0b10:
            return sources[0]
        if (sources, table) not in self._gates:
            self._gates[sources, table] = self._new_net()
        return self._gates[sources, table]

    def register(self, source: int = ZERO, initial: int = 0) -> int:
        """A register's output. If its source does not exist yet, `connect` it later."""
        net = self._new_net()
        self._registers[net] = Register(net, source, initial)
        return net

    def connect(self, register: int, source: int) -> None:
        self._registers[register] = self._registers[register]._replace(source=source)

    def memory(self, address: Sequence[int], width: int, initial: Sequence[int]) -> Nets:
        """The word that is read. It is read-only until `connect_write` is given these nets."""
        nets = tuple(self._new_net() for _ in range(width))
        self._memories[nets] = Memory(nets, tuple(address), tuple(initial))
        return nets

    def connect_write(self, memory: Nets, write: Write) -> None:
        self._memories[memory] = self._memories[memory]._replace(write=write)

    def finish(self, outputs: Mapping[str, Sequence[int]]) -> Circuit:
        """The circuit, without the parts that no output depends on."""
        gates = [Gate(net, sources, table) for (sources, table), net in self._gates.items()]
        reads = {gate.net: gate.sources for gate in gates}
        reads |= {net: (register.source,) for net, register in self._registers.items()}
        for nets, memory in self._memories.items():
            reads |= dict.fromkeys(nets, nets[:1]) | {nets[0]: memory.sources}
        live = reachable((net for nets in outputs.values() for net in nets), reads)
        gates = [gate for gate in gates if gate.net in live]
        return Circuit(
            size=self._size,
            inputs=dict(self._inputs),
            outputs={name: tuple(nets) for name, nets in outputs.items()},
            gates=tuple(gates),
            registers=tuple(item for item in self._registers.values() if item.net in live),
            memories=tuple(
                memory._replace(after=bisect_left(gates, nets[0], key=lambda gate: gate.net))
                for nets, memory in self._memories.items()
                if nets[0] in live
            ),
        )


@lru_cache(maxsize=1 << 14)
def _reduced(table: int, pins: Nets) -> tuple[Nets, int]:
    """The positions of the pins that matter, and `table` over those pins.

    A pin is ZERO, ONE, or 2 more than the first position that carries its net. The result is
    cached, since designs use few distinct tables.
    """
    distinct = tuple(dict.fromkeys(pin for pin in pins if pin > ONE))
    table = restate(table, pins, distinct)
    used = tuple(distinct[position] for position in support(table, len(distinct)))
    return tuple(pin - 2 for pin in used), restate(table, distinct, used)


def reachable(starts: Iterable[int], reads: Mapping[int, Iterable[int]]) -> set[int]:
    """`starts`, and all that they depend on through `reads`."""
    found, pending = set(), list(starts)
    while pending:
        if (number := pending.pop()) not in found:
            found.add(number)
            pending += reads.get(number, ())
    return found


def restate(table: int, sources: Nets, kept: Nets) -> int:
    """`table` over `kept` alone; any other source but ONE is held at 0."""
    ones = (1 << (1 << len(kept))) - 1
    columns = {ONE: ones} | {net: column(position, len(kept)) for position, net in enumerate(kept)}
    return compose(table, [columns.get(net, 0) for net in sources], ones)
