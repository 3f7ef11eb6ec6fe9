"""Gathering the loose wires between modules into buses that are named after their sources.

Amaranth gives a module a port for every net that crosses its boundary, and names it after the net.
This module rewrites the RTLIL so that instance `a` drives one bus `a_out`, which its readers take
whole. Signals from the parent's own logic arrive on `a_in`. Explicitly named ports stay as they
are.
"""

import re
from collections import Counter
from itertools import count
from typing import NamedTuple

Bit = tuple[str, int]
"""A wire, as RTLIL writes its name, and a position in it."""

_LOOSE = r"\\(?:N\d+|[AL]\d+\w*_[A-Z]\d*|port_\d+_\d+)"
_MODULE = re.compile(r"^module (\S+)\n(.*?)^end$", re.M | re.S)
_CELL = re.compile(r"^  cell (\\\S+) \\(\S+)\n(.*?)^  end$", re.M | re.S)
_PORT = re.compile(rf"^  wire width (\d+) (input|output) \d+ +(?:signed +)?({_LOOSE})$", re.M)
_PIN = re.compile(rf"^    connect ({_LOOSE}) (.*)\n", re.M)
_ESCAPED = re.compile(r"\\\w*\$[\w$]*")
_STATEMENT = re.compile(r"^(?:  attribute .*\n)*(?:  wire .* (\S+)|connect (\S+) .*|.*)\n", re.M)
_NAME = re.compile(r"[\\$]\S+")


class _Bus(NamedTuple):
    name: str
    width: int


def with_buses(text: str) -> str:
    """The same design, whose first module is its top, with no loose wire at any boundary."""
    taken, plain = set(_NAME.findall(text)), {}
    for name in dict.fromkeys(_ESCAPED.findall(text)):
        plain[name] = _unused(name.replace("$", "_"), taken)
        taken.add(plain[name])
    text = _ESCAPED.sub(lambda found: plain[found[0]], text)
    bodies = dict(_MODULE.findall(text))
    top = next(iter(bodies))
    _gather(bodies, top, {}, taken)
    # Verification looks for a node's wire in its layer, so node wires are removed only from the top
    # module.
    bodies = {
        name: _without_idle(body, _LOOSE if name == top else r"\\port_\S+")
        for name, body in bodies.items()
    }
    return _MODULE.sub(lambda found: f"module {found[1]}\n{bodies[found[1]]}end", text)


def _gather(
    bodies: dict[str, str], module: str, places: dict[Bit, tuple[_Bus, int]], taken: set[str]
) -> None:
    """Rewire the submodules of `module`. `places` tells where its loose inputs are on buses."""
    cells = [cell for cell in _CELL.findall(bodies[module]) if cell[0] in bodies]
    if not cells:
        return
    taken, wires, joins = set(taken), [], []

    def new_bus(name: str, width: int) -> _Bus:
        taken.add(name := _unused(name, taken))
        wires.append(f"  wire width {width} {name}\n")
        return _Bus(name, width)

    # For each submodule and direction: the bit of this module that each loose port bit connects to.
    crossings: dict[tuple[str, str], dict[Bit, Bit]] = {}
    outputs: dict[str, _Bus] = {}
    for child, instance, pins in cells:
        ways = {name: way for _, way, name in _PORT.findall(bodies[child])}
        crossings[child, "input"], crossings[child, "output"] = {}, {}
        for pin, joined in _PIN.findall(pins):
            crossings[child, ways[pin]] |= {(pin, n): bit for n, bit in enumerate(_bits(joined))}
        if given := crossings[child, "output"]:
            bus = outputs[child] = new_bus(f"\\{instance}_out", len(given))
            places |= {bit: (bus, n) for n, bit in enumerate(given.values())}
            joins += _joins({bit: places[bit] for bit in given.values()})

    rewired = {}
    for child, instance, pins in cells:
        read = crossings[child, "input"]
        inside = {pin: places[bit] for pin, bit in read.items() if bit in places}
        if own := [pin for pin in read if pin not in inside]:
            bus = new_bus(f"\\{instance}_in", len(own))
            inside |= {pin: (bus, n) for n, pin in enumerate(own)}
            joins.append(f"connect {bus.name} {_joined([read[pin] for pin in own])}\n")
        ports, within = dict.fromkeys((bus for bus, _ in inside.values()), "input"), _joins(inside)
        if child in outputs:
            ports[outputs[child]] = "output"
            given_bits = _joined(list(crossings[child, "output"]))
            within.append(f"connect {outputs[child].name} {given_bits}\n")
        first = bodies[child].count("\n")  # Port numbers only have to differ.
        declared = (
            f"  wire width {bus.width} {way} {number} {bus.name}\n"
            for number, (bus, way) in enumerate(ports.items(), first)
        )
        body = _PORT.sub(r"  wire width \1 \3", bodies[child])
        bodies[child] = "".join([*declared, body, *within])
        connected = "".join(f"    connect {bus.name} {bus.name}\n" for bus in ports)
        rewired[child] = f"  cell {child} \\{instance}\n{_PIN.sub('', pins)}{connected}  end"
        _gather(bodies, child, inside, taken)
    body = _CELL.sub(lambda found: rewired.get(found[1], found[0]), bodies[module])
    bodies[module] = "".join([*wires, body, *joins])


def _bits(joined: str) -> list[Bit]:
    """The bits of an RTLIL signal, lowest first."""
    parts = reversed(re.findall(r"(\S+) \[(\d+)(?::(\d+))?\]", joined))
    return [(wire, n) for wire, high, low in parts for n in range(int(low or high), int(high) + 1)]


def _joined(bits: list[Bit]) -> str:
    return f"{{ {' '.join(f'{wire} [{n}]' for wire, n in reversed(bits))} }}"


def _joins(places: dict[Bit, tuple[_Bus, int]]) -> list[str]:
    """Drive each of these wires, whose bits are all there in order, from its buses."""
    by_wire: dict[str, list[Bit]] = {}
    for (wire, _), (bus, position) in places.items():
        by_wire.setdefault(wire, []).append((bus.name, position))
    return [f"connect {wire} {_joined(bits)}\n" for wire, bits in by_wire.items()]


def _without_idle(body: str, loose: str) -> str:
    """Remove the unnamed and `loose` wires that are only another name for something."""
    while True:
        uses = Counter(_NAME.findall(body))
        joined = re.findall(rf"^connect (\$\d+|{loose}) ", body, re.M)
        if not (idle := {wire for wire in joined if uses[wire] == 2}):
            return body
        lines = _STATEMENT.finditer(body)
        body = "".join(line[0] for line in lines if (line[1] or line[2]) not in idle)


def _unused(name: str, taken: set[str]) -> str:
    return next(each for n in count(1) if (each := name + f"_{n}" * (n > 1)) not in taken)
