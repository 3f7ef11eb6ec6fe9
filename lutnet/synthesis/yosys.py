"""The two things asked of Yosys: to synthesise Verilog, and to lower a design to plain gates."""

import re
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from lutnet.synthesis.tools import Job, job
from lutnet.targets.families import FAMILIES, FamilyName

Sources = tuple[tuple[str, bytes], ...]
"""Verilog files, by name and content."""
Module = dict[str, Any]
"""One module of Yosys's JSON netlist."""

WHOLE_MUX, WHOLE_SHIFT = "$__whole_mux", "$__whole_shift"
"""Yosys's `$mux` and unsigned `$shr`, renamed so that they are not cut into gates."""

STRICT = [
    f"logger -werror {warning}"
    for warning in ("conflicting.drivers", "Resizing.cell.port", "out.of.bounds")
] + ["verilog_defines -DNO_ICE40_DEFAULT_ASSIGNMENTS"]
"""Commands that make Yosys fail where it would otherwise guess, as at a pin that is left open."""
CHECK_DRIVERS = ["insbuf", "check"]
"""Without buffers, two assignments to one wire would just be joined."""
_CONTENTS = re.compile(rb"(?m)^ *initial begin\n( *\w+\[\d+\] = \d+'h\w+;\n)+ *end$")


def synthesised(sources: Sources, top: str, family: FamilyName, *, ram: bool = False) -> bytes:
    """The flat netlist as JSON. With `ram`, memories may become block RAM or LUT RAM."""
    library = FAMILIES[family].library
    synthesis = f"{library.script(ram=ram)} -top {top}"
    with job() as scratch:
        script = [
            _read(scratch, sources),
            synthesis if ram else library.script_without_ram.format(synthesis=synthesis, top=top),
            "setattr -mod -unset keep_hierarchy",
            "setattr -unset keep_hierarchy",
            "flatten -noscopeinfo",
            "delete t:$scopeinfo",
            f"json -o netlist.json {top}",
        ]
        return scratch.yosys(script, result="netlist.json")


def lower_verilog(sources: Sources, top: str, family: FamilyName, *, ram: bool = False) -> bytes:
    """Lower the Verilog as written, with only constants folded, and give its modules as JSON."""
    with job() as scratch, ThreadPoolExecutor(1) as background:
        read = [*STRICT, _read(scratch, sources)]
        if not ram:
            read += ["design -push-copy", *CHECK_DRIVERS, "design -pop"]
            return _lower(scratch, "; ".join(read), top, family, ram)
        checked = background.submit(_check_drivers, sources)
        lowered = _lower(scratch, "; ".join(read), top, family, ram)
        checked.result()
        return lowered


def _check_drivers(sources: Sources) -> None:
    """Check for conflicting drivers, without the memories' initial contents, which are slow."""
    emptied = tuple(
        (name, _CONTENTS.sub(lambda match: b"\n" * match[0].count(b"\n"), text))
        for name, text in sources
    )
    with job() as scratch:
        script = [*STRICT, _read(scratch, emptied), *CHECK_DRIVERS, "design -reset"]
        scratch.yosys([*script, "write_json nothing.json"], result="nothing.json")


def lower_netlist(
    netlist: bytes, top: str, family: FamilyName, *, ram: bool = False, strict: bool = False
) -> bytes:
    """Lower a result of `synthesised`, and give its modules as JSON."""
    with job() as scratch:
        (scratch.folder / "netlist.json").write_bytes(netlist)
        # The pins and the contents of a block RAM that are not in use are left undefined.
        read = "; ".join([*STRICT * strict, "read_json netlist.json"])
        read += "; setundef -zero -params" * ram
        return _lower(scratch, read, top, FAMILIES[family].library.family, ram)


def _read(scratch: Job, sources: Sources) -> str:
    return f"read_verilog -sv {' '.join(scratch.add_sources(dict(sources)))}"


def _lower(scratch: Job, read: str, top: str, family: FamilyName, ram: bool) -> bytes:
    """Give each vendor cell the body that Yosys's model has, and keep the hierarchy.

    With `ram`, memories stay whole, without the x that their ports carry between writes.
    """
    script = [
        read,
        *(f"read_verilog -sv -defer +/{model}" for model in FAMILIES[family].library.models),
        f"hierarchy -check -top {top}",
        "proc -norom",
        "memory_collect",
        "opt_expr -mux_undef t:$mem_v2 %m" if ram else "memory_map",
        "async2sync",
        "dffunmap",
        # Tables are made of multiplexers and shifts, which are far quicker to load whole.
        f"chtype -set {WHOLE_MUX} t:$mux",
        f"chtype -set {WHOLE_SHIFT} t:$shr r:A_SIGNED=0 %i",
        "techmap",
        "write_json -noscopeinfo lowered.json",
    ]
    return scratch.yosys(script, result="lowered.json")
