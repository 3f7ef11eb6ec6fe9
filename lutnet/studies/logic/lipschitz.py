"""Lipschitz constants of models and of combinational logic."""

import csv
import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from lutnet.boolean.circuit import Circuit
from lutnet.boolean.lipschitz.coding import Coding, Listed
from lutnet.boolean.lipschitz.metric import Metric
from lutnet.boolean.lipschitz.ports import INPUT, OUTPUT, Reading
from lutnet.boolean.lipschitz.search import METHODS, Bounds, Search
from lutnet.boolean.lipschitz.subject import Subject
from lutnet.errors import LutnetError
from lutnet.flow.folder import Place
from lutnet.flow.predict import Model, open_model
from lutnet.options import as_list, check_choice, check_least, check_timeout, no_effect
from lutnet.progress import progress
from lutnet.studies.logic.functions import is_verilog, open_circuit, read_file
from lutnet.studies.logic.layer_constants import LayerBounds, network_bounds
from lutnet.synthesis.combinational import UNDEFINED_PORT
from lutnet.targets.families import FamilyName

T = TypeVar("T")
ByPort: TypeAlias = T | Mapping[str, T] | None
"""One choice for all, or choices by a port's name, "input" or "output"."""
EVERY_PORT = ""


class Lipschitz(Bounds):
    """The constant, or its bounds. For a model, also those up to each layer."""

    layers: tuple[LayerBounds, ...] = ()


def lipschitz(
    source: Model | Circuit | Sequence[Place],
    *,
    coding: ByPort[str | Coding | Place] = None,
    metric: ByPort[Metric | Place] = None,
    word: ByPort[int] = None,
    join: Sequence[str | Sequence[str]] = (),
    top: str | None = None,
    target: FamilyName = "xilinx",
    method: str = "auto",
    timeout: float = 60,
    seed: int = 0,
) -> Lipschitz:
    """Find a Lipschitz constant, with a witness pair.

    It is that of a model's class scores, or of combinational logic. By default each port is an
    unsigned number, and distances add over ports. A choice can be made for one port by its name, or
    for all ports of a side by the name input or output.

    The constant is the greatest ratio of output distance to input distance over all pairs of valid
    inputs, whether they are realistic or not. Expect an exact result for networks of tables, and
    bounds that stay far apart for a dense BNN or an imported model. Registers, latches, loops and
    undefined outputs are errors.

    A coding's CSV file has a bit pattern and its value on each line, such as 011,2. A metric's has
    a line of values, and then the square table of their distances. In Python a metric may be a
    function of two values. Of all the words under linf on one side, only the greatest distance
    counts.

    Args:
        source: A model, Verilog files or a Circuit.
        coding: How bits stand for a number: binary (the default), twos-complement, gray,
            thermometer, one-hot or a CSV file.
        metric: The distance: l1 (the default), linf, hamming or a CSV file.
        word: Split a port into numbers of so many bits.
        join: Ports to read as one number, the highest first, such as cout,sum.
        target: The family whose primitives the Verilog may use.
        method: How to search: auto, enumeration or sat.
        timeout: The seconds to search. Then the status is unknown, and the bounds still hold.
    """
    check_choice("method", method, METHODS)
    check_timeout(timeout)
    check_least(0, seed=seed)
    [first, *others] = as_list(source) or [None]
    if first is None:
        raise LutnetError("Give a model or a Verilog file.")
    is_model = not (others or isinstance(first, Circuit) or is_verilog(first))
    if is_model and top is not None:
        raise LutnetError(f"Only Verilog has a top module, and {first} does not end in .v or .sv.")
    if is_model and target != "xilinx":
        raise no_effect("target", "is for Verilog, and this is a model")
    sides = (INPUT,) if is_model else (INPUT, OUTPUT)
    reading = Reading(
        coding=_by_port(coding, sides, _read_coding),
        metric=_by_port(metric, (INPUT, OUTPUT), _read_metric),
        word=_by_port(word, sides),
        join=[names.split(",") if isinstance(names, str) else names for names in as_list(join)],
    )
    circuit = None if is_model else open_circuit(source, top, target)
    with progress("Lipschitz constant") as update:

        def report(name: str, search: Search) -> None:
            update(0, f"{name}: {search.lower} to {search.upper}")

        if circuit is None:
            network = open_model(first)
            bounds, layers = network_bounds(
                network, reading, method=method, seed=seed, seconds=timeout, report=report
            )
            return Lipschitz(**dict(bounds), layers=tuple(layers))
        ports = {name: nets for name, nets in circuit.inputs.items() if name != UNDEFINED_PORT}
        inputs, outputs = reading.spaces(ports, circuit.outputs)
        search = Search(Subject(circuit, inputs), outputs, method, seed)
        search.tighten(timeout, lambda: report("outputs", search))
        return Lipschitz(**dict(search.bounds()))


def _by_port(
    choices: ByPort, sides: Sequence[str], read: Callable[[Any], Any] | None = None
) -> dict[str, Any]:
    if choices is None:
        return {}
    choices = dict(choices) if isinstance(choices, Mapping) else {EVERY_PORT: choices}
    for port, choice in choices.items():
        if read and isinstance(choice, str | PathLike) and Path(choice).suffix:
            try:
                choices[port] = read(_rows(choice))
            except (ValueError, ZeroDivisionError, csv.Error, LutnetError) as error:
                raise LutnetError(f"{choice}: {error}") from None
    if EVERY_PORT in choices:
        return dict.fromkeys(sides, choices.pop(EVERY_PORT)) | choices
    return choices


def _rows(place: Place) -> list[list[str]]:
    lines = read_file(place).decode("utf-8-sig").splitlines()
    return [[cell.strip() for cell in row] for row in csv.reader(filter(str.strip, lines))]


def _read_coding(rows: list[list[str]]) -> Listed:
    if any(len(row) != 2 for row in rows) or len({row[0] for row in rows}) < len(rows):
        raise LutnetError("Each line must hold a different pattern and its value, such as 011,2.")
    return Listed({pattern: int(value) for pattern, value in rows})


def _read_metric(rows: list[list[str]]) -> Metric:
    values, matrix = [int(cell) for row in rows[:1] for cell in row], rows[1:]
    if {len(set(values)), len(matrix), *map(len, rows)} != {len(values)} or not values:
        raise LutnetError("A line of different values must be followed by a square of distances.")
    if any(not math.isfinite(float(cell.partition("/")[0])) for row in matrix for cell in row):
        raise LutnetError("Every distance must be a finite number.")
    distances = {
        (first, second): Fraction(cell)
        for first, row in zip(values, matrix, strict=True)
        for second, cell in zip(values, row, strict=True)
    }

    def distance(first: int, second: int) -> Fraction:
        if (first, second) not in distances:
            raise LutnetError(f"The file has no distance from {first} to {second}.")
        return distances[first, second]

    return distance
