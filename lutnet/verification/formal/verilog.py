"""Reading a core's Verilog for a proof: anything ambiguous is refused.

Yosys resolves an x, conflicting drivers or tool-dependent code in its own way. A proof of that one
reading would say nothing about another tool's.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from lutnet.boolean.circuit import Circuit
from lutnet.design import Design
from lutnet.errors import LutnetError
from lutnet.hdl.core import wire_name
from lutnet.hdl.ports import CLOCK, RESET
from lutnet.netlist.evaluate import input_bits
from lutnet.netlist.mapping.cells import RESULT_VALID
from lutnet.synthesis.flatten import Bit
from lutnet.synthesis.load import Loader
from lutnet.synthesis.tools import job
from lutnet.synthesis.undefined import mark_undefined
from lutnet.synthesis.yosys import CHECK_DRIVERS, STRICT, Module, Sources, lower_netlist
from lutnet.targets.families import FamilyName
from lutnet.verification.samples import list_ports

DELAYS = "delays"
"""A further output of a core's Circuit: the flip-flops of its delays, in the mapper's order."""
_UNDEFINED = "(undefined)"


def load_core(design: Design, sources: Sources) -> Circuit:
    """The core in `sources`, which must have the Network's ports, whatever the port map says.

    For a signal, `x_valid` and `rst` are the top bits of the Circuit's `x`.
    """
    network, options = design.network, design.options
    places = _state(design)
    delays = list(dict.fromkeys(name for name, _ in places))
    loaded = Loader(_lower(sources, options.name, options.target), options.name, delays)
    outputs = {name: bus.width for name, bus in network.ports(scores=options.score_ports).items()}
    wanted = {CLOCK: ("input", 1)} if options.pipeline or delays else {}
    wanted["x"] = "input", len(input_bits(network))
    controls = ["x_valid", RESET] if network.framing else []
    outputs |= {RESULT_VALID: 1} if network.framing else {}
    wanted |= dict.fromkeys(controls, ("input", 1))
    wanted |= {name: ("output", width) for name, width in outputs.items()}
    if loaded.ports != wanted:
        listed = list_ports(wanted)
        raise LutnetError(f"--formal needs module {options.name} to have just the ports {listed}.")
    for name in (name for name, bit in places if len(loaded.find(name) or ()) <= bit):
        raise LutnetError(f"--formal finds each delay by the name of its wire, and {name} is gone.")

    try:
        shown = [wire for name in outputs for wire in loaded.find(name) or ()]
        shown += [(loaded.find(name) or ())[bit] for name, bit in places]
        circuit, wires = loaded.circuit(shown)
    except LutnetError as error:
        if found := re.match(rf"net {re.escape(_UNDEFINED)}\S* of module (\S+)", str(error)):
            raise LutnetError(
                f"Module {found[1]} computes with what may be x or z: such a constant, an index "
                "out of range, or a division by zero."
            ) from None
        raise
    used = dict(zip(wires, circuit.inputs["inputs"], strict=True))
    given = (wire for name in ("x", *controls) for wire in loaded.find(name) or ())
    x = [used.get(wire, spare) for spare, wire in enumerate(given, circuit.size)]
    nets = iter(circuit.outputs["outputs"])
    return replace(
        circuit,
        size=circuit.size + len(x),
        inputs={"x": tuple(x)},
        outputs={name: tuple(next(nets) for _ in range(n)) for name, n in outputs.items()}
        | {DELAYS: tuple(nets)},
    )


def _state(design: Design) -> list[tuple[str, int]]:
    """The net and the bit of each flip-flop that keeps state."""
    if not design.logic.shifts:
        return []
    instances = list(design.emitted.instances)
    places: dict[int, tuple[str, int]] = {}
    for layer, _, (last,), *_, inner in design.mapped.shifts:
        # The flip-flops of a shift-register LUT are register `r` in Yosys's model.
        name = f"{instances[layer]}.{f'S{last}.r' if inner else wire_name(last)}"
        places |= {net: (name, bit) for bit, net in enumerate((*inner, last))}
    return [places.pop(shift.outputs[0]) for shift in design.logic.shifts] + list(places.values())


def _lower(sources: Sources, top: str, family: FamilyName) -> bytes:
    netlist = json.loads(_elaborate(sources, top))
    for module in netlist["modules"].values():
        mark_undefined(module)
        _undrive(module)
    return lower_netlist(json.dumps(netlist).encode(), top, family, strict=True)


def _elaborate(sources: Sources, top: str) -> bytes:
    with job() as scratch:
        script = [
            *STRICT,
            f"read_verilog -sv -noblackbox {' '.join(scratch.add_sources(dict(sources)))}",
            f"hierarchy -top {top}",
            "proc -norom",
            "memory_collect",
            "write_json netlist.json",
            *CHECK_DRIVERS,
        ]
        return scratch.yosys(script, result="netlist.json")


def _undrive(module: Module) -> None:
    """Make each x and z an undriven wire of its own, which nothing can fold away or cancel."""
    names = module["netnames"]
    pins = [cell["connections"] for cell in module["cells"].values()]
    groups = [net["bits"] for net in names.values()] + [b for each in pins for b in each.values()]
    first = 1 + max((bit for bits in groups for bit in bits if isinstance(bit, int)), default=1)
    fresh = count(first)

    def undriven(bits: Sequence[Bit]) -> list[Bit]:
        return [next(fresh) if bit in ("x", "z") else bit for bit in bits]

    for each in pins:
        each.update({pin: undriven(bits) for pin, bits in each.items()})
    for name, port in module["ports"].items():
        port["bits"] = names[name]["bits"] = undriven(port["bits"])
    if wires := list(range(first, next(fresh))):
        names[_UNDEFINED] = {"bits": wires}
