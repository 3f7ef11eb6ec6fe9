"""The model file: a Network as versioned JSON, with one input or node a line."""

import json
import os
import reprlib
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from lutnet.boolean.table import TruthTable
from lutnet.data.quantisers import FixedWord
from lutnet.errors import LutnetError
from lutnet.files import write_atomically
from lutnet.netlist.check import check
from lutnet.netlist.network import Block, Netlist, Network, channel_ranges
from lutnet.netlist.nodes import Bit
from lutnet.progress import progress
from lutnet.validation import validate

FORMAT = "lutnet-model"
VERSION = 3
"""The latest. A network is written in the lowest version that can hold it."""
MAX_FILE_BYTES = 1 << 28
_MOST_DIGITS = 40
_QUICK_BYTES = 1 << 21


def save(network: Network, path: str | os.PathLike[str]) -> None:
    """Write `network` to the model file `path`, which changes in one step or not at all."""
    write_atomically(Path(path), dumps(network))


def load(path: str | os.PathLike[str]) -> Network:
    """Read and check the model file `path`, of any format version so far."""
    try:
        with Path(path).open("rb") as file:
            text = file.read(MAX_FILE_BYTES + 1)
        with progress("Reading the model") if len(text) > _QUICK_BYTES else nullcontext():
            return loads(text)
    except OSError as error:
        raise LutnetError(f"Cannot read the model {path}: {error.strerror}.") from None
    except LutnetError as error:
        raise LutnetError(f"{path}: {error}") from None


def dumps(network: Network) -> str:
    """The text of the model file. Equal networks give equal bytes."""
    check(network)
    fields = network.model_dump(mode="json", exclude={"layout"}, exclude_none=True)
    if not network.other_outputs:
        del fields["other_outputs"]
    if network.layout:
        # Without its defaults, so that a field that is added later changes no model's checksum.
        fields["layout"] = network.layout.model_dump(mode="json", exclude_defaults=True)
    for _, node in _tables(fields):
        node["table"] = str(TruthTable(len(node["sources"]), node["table"]))
    version = _lowest_version(network)
    long = {key: fields.pop(key) for key in ("inputs", "layers")}
    text = _layout({"format": FORMAT, "version": version, **fields, **long}) + "\n"
    _check_size(text)
    return text


def loads(text: str | bytes) -> Network:
    _check_size(text)
    try:
        fields = json.loads(text, object_pairs_hook=_without_repeats, parse_int=_integer)
    except RecursionError:
        raise LutnetError("Not a model file: its JSON nests too deeply.") from None
    except json.JSONDecodeError as error:
        raise LutnetError(
            f"Not a model file, or cut short: its JSON breaks at line {error.lineno}."
        ) from None
    except ValueError:
        raise LutnetError("Not a model file: it is not JSON.") from None
    if not isinstance(fields, dict) or fields.pop("format", None) != FORMAT:
        raise LutnetError(f'Not a model file: it lacks "format": "{FORMAT}".')
    version = fields.pop("version", None)
    if type(version) is not int or not 1 <= version <= VERSION:
        advice = " Upgrade lutnet." if isinstance(version, int) and version > VERSION else ""
        found = reprlib.repr(version)
        raise LutnetError(
            f"The model has format version {found}, and this lutnet reads 1 to {VERSION}.{advice}"
        )
    for place, node in _tables(fields):
        _parse_table(node, place)
    network = validate(Network, fields, "Invalid model: ")
    check(network)
    if version < (needed := _lowest_version(network)):
        raise LutnetError(f"Invalid model: what it holds needs format version {needed}.")
    return network


def _lowest_version(network: Network) -> int:
    """Version 2 added sliding layers, and version 3 all else that version 1 lacks."""
    fixed = any(isinstance(word, FixedWord) for word in network.inputs)
    signed = network.ranges[network.output].signed
    later = ("word", "score_word", "false_positive_rate", "detects_anomalies")
    declared = any(getattr(network.target, field, None) for field in later)
    new_ports = fixed or signed or declared or network.other_outputs
    if new_ports or network.layout or network.framing or _is_past_version_2(network):
        return 3
    return 2 if network.has_maps else 1


def _is_past_version_2(netlist: Netlist) -> bool:
    """Version 2 had no word nodes, and only comparisons could read a signed value."""
    ranges, start, slid = netlist.ranges, len(netlist.input_ranges), False
    for layer in netlist.layers:
        read = [ranges[node.sources[0]] for node in layer.nodes] if layer.kind == Bit.kind else []
        if layer.window:
            channels = channel_ranges(layer.window, ranges[:start])
            read += channels if not slid or layer.kind != "slide" else ()
            if layer.kind == "slide":
                read.append((block := Block.of_kernel(layer, channels)).ports()["y"].coding)
                if _is_past_version_2(block):
                    return True
        if any(each.signed for each in read):
            return True
        start, slid = start + layer.size, bool(layer.window)
    return netlist.has_word_nodes


def _check_size(text: str | bytes) -> None:
    if len(text) > MAX_FILE_BYTES:
        raise LutnetError(f"A model file has {MAX_FILE_BYTES >> 20} MiB at most.")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON lets the last one win, so a line that was added above it would do nothing."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise LutnetError(f"Invalid model: the key {key!r} is given twice.")
    return fields


def _integer(digits: str) -> int:
    if len(digits) > _MOST_DIGITS:
        raise LutnetError(f"Invalid model: it has a number of {len(digits):,} digits.")
    return int(digits)


def _layout(value: Any, indent: str = "") -> str:
    """Break lines only round lists of objects."""
    inner = indent + " "
    if _is_list_of_objects(value):
        return "[\n" + ",\n".join(inner + _layout(item, inner) for item in value) + f"\n{indent}]"
    if isinstance(value, dict) and any(map(_is_list_of_objects, value.values())):
        # Short fields first, so that a layer's name and kind stand above its nodes.
        items = sorted(value.items(), key=lambda item: _is_list_of_objects(item[1]))
        lines = (f'{inner}"{key}": {_layout(item, inner)}' for key, item in items)
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def _is_list_of_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _objects(parent: dict[str, Any], key: str) -> list[tuple[int, dict[str, Any]]]:
    """The objects listed under `key`. Anything else there is for validation to report."""
    items = parent[key] if isinstance(parent.get(key), list) else []
    return [(index, item) for index, item in enumerate(items) if isinstance(item, dict)]


def _tables(parent: dict[str, Any], place: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    """Each node that is a table, with its place in the file."""
    for key in ("layers", "units"):
        for number, item in _objects(parent, key):
            here = f"{place}{key}[{number}]."
            if key == "units" or item.get("kind") == "luts":
                yield from ((f"{here}nodes[{i}]", node) for i, node in _objects(item, "nodes"))
            elif not place:
                yield from _tables(item, here)


def _parse_table(node: dict[str, Any], place: str) -> None:
    if "table" not in node or not isinstance(node.get("sources"), list):
        return
    text = node["table"]
    try:
        table = TruthTable.parse(text if isinstance(text, str) else reprlib.repr(text))
    except LutnetError as error:
        raise LutnetError(f"Invalid model: {place}: {error}") from None
    if table.inputs != len(node["sources"]):
        raise LutnetError(
            f"Invalid model: {place} has the table {table}, but {len(node['sources'])} sources."
        )
    node["table"] = table.bits
