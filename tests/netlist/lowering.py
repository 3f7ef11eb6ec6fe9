"""Lowers a Network to a Circuit that has the structure of its hardware."""

from itertools import pairwise

from lutnet.boolean.arithmetic import AND, CHOOSE, MAJORITY, NOT, PARITY
from lutnet.boolean.circuit import ONE, ZERO, Circuit, CircuitBuilder
from lutnet.boolean.functions import Function
from lutnet.netlist.mapping.cells import FIRST_INPUT, Shift
from lutnet.netlist.mapping.mapper import map_network
from lutnet.netlist.network import Network
from lutnet.targets.base.cells import Table
from lutnet.targets.families import FamilyName, Goal


def lower(
    network: Network,
    family: FamilyName = "xilinx",
    goal: Goal = "area",
    **options,
) -> Circuit:
    """A gate for each table and addend, and a full adder for each position of a carry chain.

    The ports are those of the Verilog, without the clock.
    """
    return circuit_of(map_network(network, family, goal, **options))


def circuit_of(design) -> Circuit:
    circuit = CircuitBuilder()
    nets = {ZERO: ZERO, ONE: ONE}
    nets |= enumerate(circuit.input("x", design.input_width), FIRST_INPUT)
    for name, net in zip(("x_valid", "rst"), design.controls, strict=False):
        [nets[net]] = circuit.input(name, 1)
    flip_flops = design.shifts + [Shift(0, source, (net,)) for _, source, net in design.registers]
    for net in (net for shift in flip_flops for net in shift.inner + shift.outputs):
        nets[net] = circuit.register(ZERO, net in design.initial_ones)

    def gate(function: Function) -> int:
        return circuit.gate([nets[net] for net in function.inputs], function.table)

    for cell in design.flat:
        if isinstance(cell, Shift):
            continue
        if isinstance(cell, Table):
            nets |= zip(cell.outputs, map(gate, cell.functions), strict=True)
            continue
        carry = nets[cell.carry_in]
        for left, right, output in zip(cell.left, cell.right, cell.outputs, strict=False):
            addends = gate(left), gate(right), carry
            nets[output], carry = circuit.gate(addends, PARITY), circuit.gate(addends, MAJORITY)
        nets[cell.outputs[-1]] = carry
    for shift in flip_flops:
        for source, net in pairwise([shift.source, *shift.inner, *shift.outputs]):
            taken = circuit.gate((nets[net], nets[source], nets[shift.enable]), CHOOSE)
            kept = circuit.gate((nets[shift.clear],), NOT)
            circuit.connect(nets[net], circuit.gate((taken, kept), AND))
    ports = design.ports | {"delays": [shift.outputs[0] for shift in design.shifts]}
    return circuit.finish({name: [nets[n] for n in port] for name, port in ports.items()})
