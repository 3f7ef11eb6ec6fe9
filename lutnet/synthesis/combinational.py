"""Loading any combinational Verilog as a Circuit that keeps the module's ports."""

import json
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path

from lutnet.boolean.circuit import ONE, ZERO, Circuit, CircuitBuilder, Nets
from lutnet.errors import LutnetError
from lutnet.synthesis.flatten import UNDEFINED, Body, Hierarchy, sources_first
from lutnet.synthesis.tools import job
from lutnet.synthesis.undefined import mark_undefined
from lutnet.synthesis.yosys import Module, Sources, lower_netlist
from lutnet.targets.families import FamilyName

UNDEFINED_PORT = "(undefined)"
"""An extra input, with a separate net for each x or z that the outputs read."""

# Yosys has no gates for `**`, so it becomes repeated squaring.
_POWER = r"""
module \$pow (A, B, Y);
  parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1;
  input [A_WIDTH-1:0] A;
  input [B_WIDTH-1:0] B;
  output [Y_WIDTH-1:0] Y;
  wire [Y_WIDTH-1:0] square[0:B_WIDTH], product[0:B_WIDTH];
  assign square[0] = {{Y_WIDTH{A_SIGNED && A[A_WIDTH-1]}}, A}, product[0] = 1;
  genvar i;
  for (i = 0; i < B_WIDTH; i = i + 1) begin
    assign square[i+1] = square[i] * square[i];
    assign product[i+1] = B[i] ? product[i] * square[i] : product[i];
  end
  wire whole = !(B_SIGNED && B[B_WIDTH-1]) || A == 1 || (A_SIGNED && &A);
  assign Y = whole ? product[B_WIDTH] : A == 0 ? {Y_WIDTH{1'bx}} : 0;
endmodule
"""
_BIT_OF_BUS = re.compile(r"(.+?)[\[<(](-?\d{1,4})[\]>)]")
_FILE_NAME = re.compile(rb'"(?:\./)?((?:\w[\w.-]*/)*\w[\w.-]*)"')


def load_combinational(
    sources: Sources, top: str | None = None, family: FamilyName = "xilinx"
) -> Circuit:
    """Module `top`, by default the one module that no other instantiates.

    `sources` are named by their paths, and may use the primitives of `family`.
    """
    netlist = json.loads(_elaborate(sources))
    top = _choose_top(netlist["modules"], top)
    for module in netlist["modules"].values():
        mark_undefined(module)
    try:
        lowered = lower_netlist(json.dumps(netlist).encode(), top, family)
    except LutnetError as error:
        if not (missing := re.search(r"Module `\\(\S+)' referenced", str(error))):
            raise
        raise LutnetError(
            f"Module {missing[1]} is not in these files, nor a primitive of {family}: give its "
            "file too, or its family with --target."
        ) from None
    if state := re.search(rb'"type": "\$_(\w*FF|DLATCH|SR)_', lowered):
        held = "is clocked: it holds registers" if state[1].endswith(b"DFF") else "holds state"
        hint = "" if state[1].endswith(b"DFF") else " (a latch, as when a branch assigns nothing)"
        raise LutnetError(f"Module {top} {held}{hint}, and only combinational logic will do.")
    body = Hierarchy(lowered, ()).flatten(top)
    for name, port in body.module["ports"].items():
        if port["direction"] == "inout":
            raise LutnetError(f"Port {name} of module {top} is inout, not input or output.")
    for direction in ("input", "output"):
        if not body.ports(direction):
            raise LutnetError(f"Module {top} has no {direction} port.")
    return _with_buses(_circuit(body))


def _with_buses(circuit: Circuit) -> Circuit:
    """Join ports such as `\\a[0]` and `\\a[1]`, as netlist writers split a bus, into port `a`."""
    ports = {**circuit.inputs, **circuit.outputs}
    buses: dict[str, dict[int, str]] = {}
    for name, nets in ports.items():
        if len(nets) == 1 and (found := _BIT_OF_BUS.fullmatch(name)):
            buses.setdefault(found[1], {})[int(found[2])] = name
    spare = count(circuit.size)

    def joined(side: Mapping[str, Nets], missing_bit: Callable[[], int]) -> dict[str, Nets]:
        members = {
            name: bus
            for bus, bits in buses.items()
            if len(bits) > 1 and bus not in ports and all(name in side for name in bits.values())
            for name in bits.values()
        }
        result = {members.get(name, name): nets for name, nets in side.items()}
        for bus in dict.fromkeys(members.values()):
            bits = buses[bus]
            # A bit that was optimised away leaves a gap, and the others keep their weights.
            places = range(min(bits), max(bits) + 1)
            result[bus] = tuple(side[bits[i]][0] if i in bits else missing_bit() for i in places)
        return result

    inputs = joined(circuit.inputs, spare.__next__)
    outputs = joined(circuit.outputs, lambda: ZERO)
    return replace(circuit, size=next(spare), inputs=inputs, outputs=outputs)


def _circuit(body: Body) -> Circuit:
    builder, nets = CircuitBuilder(), {ZERO: ZERO, ONE: ONE, UNDEFINED: ZERO}
    inputs = {name: builder.input(name, len(wires)) for name, wires in body.inputs.items()}
    for name, wires in body.inputs.items():
        nets.update(zip(wires, inputs[name], strict=True))
    unknown: dict[int, int] = {}

    def any_value(wire: int) -> int:
        [net] = builder.input(f"{UNDEFINED_PORT} {len(unknown)}", 1)
        unknown[net] = wire
        return net

    def read(wire: int) -> int:
        return any_value(wire) if wire == UNDEFINED else nets[wire]

    outputs = body.ports("output")
    for target in (wire for wires in outputs.values() for wire in wires):
        for wire in sources_first(body, target, nets):
            if wire in body.gates:
                sources, table = body.gates[wire]
                nets[wire] = builder.gate([read(source) for source in sources], table)
            else:
                nets[wire] = any_value(wire)
    circuit = builder.finish({name: [read(w) for w in wires] for name, wires in outputs.items()})

    used = {net for gate in circuit.gates for net in gate.sources}.union(*circuit.outputs.values())
    undefined = tuple(net for net in unknown if net in used)
    named = {
        b for net in body.module["netnames"].values() if not net["hide_name"] for b in net["bits"]
    }
    for wire in named.intersection(unknown[net] for net in undefined):
        raise LutnetError(f"{body.describe(wire)} is used, but nothing drives it.")
    return replace(circuit, inputs=inputs | ({UNDEFINED_PORT: undefined} if undefined else {}))


def _elaborate(sources: Sources) -> bytes:
    with job() as scratch:
        named: dict[str, bytes] = {}
        for name, text in sources:
            _find_named_files(text, Path(name).expanduser().parent, named)
        for name, content in named.items():
            (scratch.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (scratch.folder / name).write_bytes(content)
        (scratch.folder / ".power.v").write_text(_POWER)
        script = [
            f"read_verilog -sv -noblackbox {' '.join(scratch.add_sources(dict(sources)))}",
            "hierarchy",
            "proc -norom",
            "delete t:$print t:$check",
            "techmap -autoproc -map .power.v t:$pow",
            "opt_expr -keepdc",
            # A loop's counter that some branch leaves unassigned is a latch that nothing reads.
            "opt_clean",
            "memory_collect",
            "write_json netlist.json",
        ]
        return scratch.yosys(script, result="netlist.json")


def _find_named_files(text: bytes, home: Path, found: dict[str, bytes]) -> None:
    """Add the headers and memory contents that the strings of `text` name in or below `home`."""
    for name in map(bytes.decode, _FILE_NAME.findall(text)):
        if os.path.isfile(home / name):
            content = (home / name).read_bytes()
            if name not in found:
                found[name] = content
                _find_named_files(content, home, found)
            elif found[name] != content:
                raise LutnetError(f"The Verilog reads two different files named {name}.")


def _choose_top(modules: Mapping[str, Module], top: str | None) -> str:
    # A copy with other parameters is named like $paramod$1f3a\adder or $paramod\adder\N=1.
    written = {name: name.split("\\")[1] if name.startswith("$") else name for name in modules}
    used = {written.get(c["type"]) for module in modules.values() for c in module["cells"].values()}
    names = sorted(set(written.values()))
    if not names:
        raise LutnetError("The Verilog holds no module.")
    if top is None:
        roots = [name for name in names if name not in used] or names
        if len(roots) > 1:
            raise LutnetError(f"The top module may be {' or '.join(roots)}: name it with --top.")
        [top] = roots
    if top not in names:
        raise LutnetError(f"There is no module {top!r}: the modules are {', '.join(names)}.")
    if not re.fullmatch(r"[A-Za-z_][\w$]*", top, re.ASCII):
        raise LutnetError(f"The top module needs a plain name, not the escaped name {top!r}.")
    return top
