"""Questions about Boolean functions, given as tables, Verilog, Circuits or models.

Models and Yosys are imported where they are needed, so that a table is answered at once.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lutnet.boolean.circuit import Circuit, Gate
from lutnet.boolean.npn import MAX_NPN_INPUTS, npn_class
from lutnet.boolean.post import CLASSES, Completeness, classes_escaped, completeness
from lutnet.boolean.stateless import gates_only
from lutnet.boolean.table import TruthTable
from lutnet.boolean.threshold import Neuron, bnn_node, threshold_function
from lutnet.errors import LutnetError
from lutnet.flow.folder import MODEL, OUT, Place, output_folder
from lutnet.options import as_list, no_effect
from lutnet.progress import progress
from lutnet.record import Record

if TYPE_CHECKING:
    from lutnet.flow.predict import Model
    from lutnet.targets.families import FamilyName

Table = TruthTable | str
VERILOG = (".v", ".sv")


class TableFacts(Record):
    table: str
    support: list[int]
    influence: list[float]
    npn_class: str | None
    """The least table of its class; None above six inputs."""
    post_classes: list[str]
    """The classes of Post that hold the table. With none, it is complete on its own."""
    threshold: dict[str, Any] | None
    """`weights` and `at_least`, over bits of 0 and 1."""
    not_threshold: dict[str, Any] | None
    """`true_rows` and `false_rows` that any weights give the same total."""
    bnn_node: dict[str, Any] | None
    """`weights` and `threshold`, over inputs of -1 and +1."""


class Compiled(Record):
    model: str
    """The file that was written."""
    inputs: dict[str, int]
    outputs: dict[str, int]
    """The width of each port, in the order in which they lie in `y` from its lowest bit."""
    first_bit: int
    output_bits: int
    """`y` holds so many bits of the outputs, from `first_bit` up."""
    nodes: int
    depth: int


def table(function: Table) -> TableFacts:
    """Describe a truth table: influence, classes and weights.

    Args:
        function: The table, as K:HEX for K inputs, such as 3:E8 for the majority.
    """
    function = _table(function)
    found, node = threshold_function(function), bnn_node(function)
    escaped = classes_escaped(function)
    return TableFacts(
        table=str(function),
        support=function.support,
        influence=function.influence,
        npn_class=str(npn_class(function).table) if function.inputs <= MAX_NPN_INPUTS else None,
        post_classes=[closed for closed in CLASSES if closed not in escaped],
        threshold=found._asdict() if isinstance(found, Neuron) else None,
        not_threshold=None if isinstance(found, Neuron) else found._asdict(),
        bnn_node=node._asdict() if node else None,
    )


def complete(
    *functions: Table | Model | Sequence[Table | Model], constants: bool = False
) -> Completeness:
    """Say whether tables or a model can build every function.

    By Post's criterion they can, unless all of them are in one of five classes: 0-preserving,
    1-preserving, monotone, self-dual or affine. The result names the classes that hold them all,
    and gives a function outside each other class.

    Args:
        functions: Tables such as 2:7 for NAND, or models, which stand for their nodes' functions.
        constants: Take 0 and 1 as free.
    """
    named: dict[str, TruthTable | Neuron] = {}
    for function in (each for given in functions for each in as_list(given)):
        if _is_table(function):
            named[str(_table(function))] = _table(function)
            continue
        from lutnet.flow.predict import open_model
        from lutnet.studies.logic.node_functions import node_functions

        with progress("Reading the model"):
            learned = node_functions(open_model(function))
        if not learned:
            raise LutnetError("The model has no tables or neurons.")
        for name, each in learned.items():
            named[f"{name} (again, {len(named)})" if name in named else name] = each
    if not named:
        raise LutnetError("Give at least one table, such as 2:7, or a model.")
    return completeness(named, constants=constants)


def bnn(
    function: Table | Circuit | Place | Sequence[Place],
    out: Place = OUT,
    *,
    top: str | None = None,
    target: FamilyName = "xilinx",
    first_bit: int | None = None,
) -> Compiled:
    """Compile a table or Verilog into a BNN.

    Its nodes are AND, OR and NOT, and it is written as model.json.

    This shows that binarised networks are complete, and makes no effort to be small. Each input
    port becomes a feature. The output ports lie side by side in y, with the first in the lowest
    bits. Whatever the Verilog leaves undefined becomes 0.

    Args:
        function: A table such as 3:E8, files of combinational Verilog, or a Circuit.
        target: The family whose primitives the Verilog may use.
        first_bit: A model puts out up to 62 bits. Of wider outputs, take those from this bit up.
    """
    from lutnet.netlist import file
    from lutnet.netlist.bnn import compile_bnn
    from lutnet.netlist.nodes import MAX_VALUE_BITS, Threshold

    [first, *others] = as_list(function) or [""]
    if (_is_table(first) or isinstance(first, Circuit)) and (top or target != "xilinx"):
        raise no_effect("top" if top else "target", "is for Verilog")
    if _is_table(first) and not others:
        source: TruthTable | Circuit = _table(first)
        outputs = {"y": 1}
    else:
        source = _with_undefined_as_zero(open_circuit(function, top, target))
        outputs = {name: len(nets) for name, nets in source.outputs.items()}
    width = sum(outputs.values())
    if first_bit is None and width > MAX_VALUE_BITS:
        raise LutnetError(
            f"The outputs have {width} bits, and a model has up to {MAX_VALUE_BITS}: make one "
            f"with --first-bit 0, another with --first-bit {MAX_VALUE_BITS}, and so on."
        )
    first_bit = first_bit or 0
    if not 0 <= first_bit < width:
        raise LutnetError(f"The outputs have bits 0 to {width - 1}, and no bit {first_bit}.")
    with progress("Compiling"):
        network = compile_bnn(source, bits=slice(first_bit, first_bit + MAX_VALUE_BITS))
        files = {MODEL: file.dumps(network).encode()}
    with output_folder(out) as folder:
        folder.write(files)
    sizes = [layer.size for layer in network.layers if layer.kind == Threshold.kind]
    return Compiled(
        model=str(folder.path / MODEL),
        inputs={word.name: word.bits for word in network.inputs},
        outputs=outputs,
        first_bit=first_bit,
        output_bits=min(width - first_bit, MAX_VALUE_BITS),
        nodes=sum(sizes),
        depth=len(sizes),
    )


def is_verilog(given: object) -> bool:
    return isinstance(given, str | PathLike) and Path(given).suffix.lower() in VERILOG


def open_circuit(given: Any, top: str | None, target: FamilyName) -> Circuit:
    """A Circuit that has passed its checks, or the top module of Verilog files."""
    from lutnet.boolean.check import check
    from lutnet.synthesis.combinational import load_combinational
    from lutnet.targets.families import check_options

    if isinstance(given, Circuit):
        check(given)
        return gates_only(given)
    check_options(target, "area")
    sources = []
    for place in as_list(given):
        if not is_verilog(place):
            raise LutnetError(f"{place} is not a Verilog file: its name must end in .v or .sv.")
        sources.append((str(place), read_file(place)))
    with progress("Reading the Verilog"):
        return load_combinational(tuple(sources), top, target)


def read_file(place: Place) -> bytes:
    try:
        return Path(place).expanduser().read_bytes()
    except OSError as error:
        raise LutnetError(f"Cannot read {place}: {error.strerror}.") from None


def _with_undefined_as_zero(circuit: Circuit) -> Circuit:
    """Tie the circuit's don't-care values, written as x in Verilog, to 0."""
    from lutnet.synthesis.combinational import UNDEFINED_PORT

    inputs = dict(circuit.inputs)
    zeros = tuple(Gate(net, (), 0) for net in inputs.pop(UNDEFINED_PORT, ()))
    return replace(circuit, inputs=inputs, gates=zeros + circuit.gates)


def _is_table(given: object) -> bool:
    """Text that starts with `K:` is a table, even if the rest is mistyped. Other text is a path."""
    if not isinstance(given, str):
        return isinstance(given, TruthTable)
    if re.match(r"[0-9]*:", given):
        return True
    if not (re.search(r"[./\\]", given) or os.path.exists(given)):
        raise LutnetError(f"{given!r} is neither a file nor a table K:HEX, such as 2:7 for NAND.")
    return False


def _table(given: Any) -> TruthTable:
    return given if isinstance(given, TruthTable) else TruthTable.parse(str(given))
