"""The error and the area of each implementation of an activation, over every code of a format."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from lutnet.boolean.circuit import ONE
from lutnet.boolean.simulate import simulate
from lutnet.errors import CheckError, LutnetError
from lutnet.flow.folder import Place, output_folder
from lutnet.hdl.activations import MOST_TABLE_BITS, Activation
from lutnet.numerics.activations import exact, ways
from lutnet.numerics.formats import Format, parse_format
from lutnet.options import as_list
from lutnet.progress import progress
from lutnet.record import Record
from lutnet.synthesis.cells import CellNetlist
from lutnet.synthesis.load import Loader
from lutnet.synthesis.yosys import lower_netlist, synthesised
from lutnet.targets.families import FAMILIES, FamilyName, check_options


class ActivationImplementation(Record):
    way: str
    max_error: float
    """The largest distance from the true curve, over every code that is a finite number."""
    worst_input: float
    mean_error: float
    luts: int
    levels: int
    mismatches: int
    """The codes, of all, at which the synthesised netlist differs from the software."""


class ActivationStudy(Record):
    name: str
    format: str
    target: FamilyName
    ways: list[ActivationImplementation]


def activation(
    name: str,
    format: Format | str = "posit(8,0)",
    out: Place | None = None,
    *,
    target: FamilyName = "xilinx",
    way: str | Sequence[str] = (),
) -> ActivationStudy:
    """Compare the implementations of an activation: error and LUTs.

    Each synthesised netlist is checked against the software on every code.

    The table implementation serves any format of up to 16 bits. The other two are for sigmoid and
    ELU in posit(n,0), where a few integer steps on the code approximate the curve.

    Args:
        name: The curve: sigmoid, elu or tanh.
        format: The number format, such as fixed(8,4), float(5,10), bfloat16 or e4m3.
        out: A folder for the Verilog of each. By default, nothing is written.
        way: Only these implementations: fast, table or shift. By default, all that suit.
    """
    number_format = parse_format(format)
    name = name.lower().removeprefix("fast").lstrip("-_")
    check_options(target, "area")
    if number_format.bits > MOST_TABLE_BITS:
        raise LutnetError(
            f"Every code is tried, so a format may have {MOST_TABLE_BITS} bits at most; "
            f"{number_format} has {number_format.bits}."
        )
    known = ways(name, number_format)
    chosen = as_list(way) or known
    with progress("Synthesising"), ThreadPoolExecutor() as pool:
        parts = {f"{name}_{each}": Activation(name, number_format, each) for each in chosen}
        sources = {f"{module}.v": part.verilog(module).encode() for module, part in parts.items()}
        if out is not None:
            with output_folder(out) as folder:
                folder.write(sources, back_up=folder.own(*folder.changed(sources)))
        jobs = [
            pool.submit(_measure, part, module, sources[f"{module}.v"], target)
            for module, part in parts.items()
        ]
        studied = [job.result() for job in jobs]
    result = ActivationStudy(name=name, format=str(number_format), target=target, ways=studied)
    for each in studied:
        if each.mismatches:
            message = f"The netlist of {each.way!r} is wrong for {each.mismatches} codes."
            raise CheckError(message, result)
    return result


def _measure(
    part: Activation, module: str, verilog: bytes, family: FamilyName
) -> ActivationImplementation:
    number_format = part.number_format
    codes = number_format.codes()
    x, answers = number_format.decode(codes), part.model(codes)
    finite = np.isfinite(x)
    errors = abs(number_format.decode(answers[finite]) - exact(part.name, x[finite]))

    synthesis = synthesised(((f"{module}.v", verilog),), module, family)
    netlist = CellNetlist(json.loads(synthesis)["modules"][module], FAMILIES[family].library)
    loader = Loader(lower_netlist(synthesis, module, family), module)
    x_wires, y_wires = (list(loader.find(port) or ()) for port in "xy")
    circuit, read = loader.circuit(y_wires)
    positions = np.array([x_wires.index(wire) for wire in read])
    if read:
        bits = simulate(circuit, {"inputs": codes[:, None] >> positions & 1})["outputs"]
    else:  # So coarse a format that the curve is a constant.
        bits = np.array([circuit.outputs["outputs"]]) == ONE
    wrong = bits != (answers[:, None] >> np.arange(number_format.bits) & 1)
    return ActivationImplementation(
        way=part.way,
        max_error=errors.max(),
        worst_input=x[finite][errors.argmax()],
        mean_error=errors.mean(),
        luts=sum(map(netlist.luts, netlist.cells)),
        levels=netlist.levels(),
        mismatches=wrong.any(axis=1).sum(),
    )
