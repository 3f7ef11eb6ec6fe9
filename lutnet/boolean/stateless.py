"""A combinational Circuit as gates alone."""

from lutnet.boolean.arithmetic import rom
from lutnet.boolean.circuit import ONE, ZERO, Circuit, CircuitBuilder, Gate, Memory
from lutnet.errors import LutnetError


def gates_only(circuit: Circuit) -> Circuit:
    """Replace the read-only memories by gates. A circuit that holds state is refused."""
    if circuit.registers or any(memory.write for memory in circuit.memories):
        raise LutnetError("The circuit has registers or RAM, and only combinational logic will do.")
    if not circuit.memories:
        return circuit
    builder, nets = CircuitBuilder(), {ZERO: ZERO, ONE: ONE}
    for name, port in circuit.inputs.items():
        nets.update(zip(port, builder.input(name, len(port)), strict=True))
    parts: list[Gate | Memory] = list(circuit.gates)
    for memory in reversed(circuit.memories):
        parts.insert(memory.after, memory)
    for part in parts:
        sources = tuple(nets[source] for source in part.sources)
        if isinstance(part, Gate):
            nets[part.net] = builder.gate(sources, part.table)
        else:
            word = rom(builder, sources, part.initial, len(part.nets))
            nets.update(zip(part.nets, word, strict=True))
    return builder.finish({name: [nets[n] for n in port] for name, port in circuit.outputs.items()})
