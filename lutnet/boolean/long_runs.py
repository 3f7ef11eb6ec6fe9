"""Prepares a Circuit for a very long simulation, so that each clock takes half the time."""

from collections import defaultdict
from functools import reduce
from itertools import count
from operator import xor

from lutnet.boolean.check import check
from lutnet.boolean.circuit import ONE, ZERO, Circuit, Gate, Nets, Register, Write, reachable
from lutnet.boolean.simulate import BY_WORD, PARITY, Machine, machine_of
from lutnet.boolean.table import column

_PARITIES = {
    (size, reduce(xor, (column(pin, size) for pin in range(size)), flip))
    for size in (4, 5, 6)
    for flip in (0, (1 << (1 << size)) - 1)
}


def long_run_machine(circuit: Circuit, data: Nets) -> Machine:
    """A Machine in which only the ports can be read, and each `settle` needs a `tick` after it.

    Every input but those in `data` must be all 0 or all 1 in each word.
    """
    check(circuit)
    machine, varying = machine_of(_with_shared_rows(circuit)), _fan_out(circuit, data)
    for index, (net, sources, table) in enumerate(circuit.gates):
        if (len(sources), table) in _PARITIES:
            machine.gates[index, 1] = PARITY
        elif len(sources) > 3 and net not in varying:
            machine.gates[index, 1] = BY_WORD
    return machine


def _fan_out(circuit: Circuit, nets: Nets) -> set[int]:
    """`nets`, and all that depends on them at any later clock."""
    readers: defaultdict[int, list[int]] = defaultdict(list)
    for driven, sources in (
        *(((gate.net,), gate.sources) for gate in circuit.gates),
        *(((register.net,), (register.source,)) for register in circuit.registers),
        *((memory.nets, memory.sources) for memory in circuit.memories),
    ):
        for source in sources:
            readers[source] += driven
    return reachable(nets, readers)


def _with_shared_rows(circuit: Circuit) -> Circuit:
    """Reuse net numbers once they are no longer needed, so that the values fit in the cache.

    Where no later gate reads a register, the gate that makes its next value overwrites it.
    """
    last_read = {net: index for index, gate in enumerate(circuit.gates) for net in gate.sources}
    at_the_edge = [
        *(net for nets in circuit.outputs.values() for net in nets),
        *(register.source for register in circuit.registers),
        *(net for memory in circuit.memories for net in memory.sources),
    ]
    last_read |= dict.fromkeys(at_the_edge, len(circuit.gates))
    feeds = {register.source: register.net for register in circuit.registers}
    fixed = [
        *(net for nets in circuit.inputs.values() for net in nets),
        *(register.net for register in circuit.registers),
        *(net for memory in circuit.memories for net in memory.nets),
    ]
    unused = count()
    rows = dict(zip([ZERO, ONE, *fixed], unused, strict=False))

    def rows_of(nets: Nets) -> Nets:
        return tuple(rows[net] for net in nets)

    gates, free, lent = [], list[int](), set[int]()
    for index, (net, sources, table) in enumerate(circuit.gates):
        free += (rows[each] for each in lent.intersection(sources) if last_read[each] == index)
        if net in feeds and last_read.get(feeds[net], 0) <= index:
            rows[net] = rows[feeds[net]]
        else:
            rows[net] = free.pop() if free else next(unused)
            lent.add(net)
        gates.append(Gate(rows[net], rows_of(sources), table))
    return Circuit(
        size=next(unused),
        inputs={name: rows_of(nets) for name, nets in circuit.inputs.items()},
        outputs={name: rows_of(nets) for name, nets in circuit.outputs.items()},
        gates=tuple(gates),
        registers=tuple(
            Register._make((*rows_of(each[:2]), each.initial)) for each in circuit.registers
        ),
        memories=tuple(
            memory._replace(
                nets=rows_of(memory.nets),
                address=rows_of(memory.address),
                write=memory.write and Write(*map(rows_of, memory.write)),
            )
            for memory in circuit.memories
        ),
    )
