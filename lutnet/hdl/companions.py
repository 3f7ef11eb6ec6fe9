"""The files that go beside a core: its C header, a VHDL package, and scripts for other tools."""

import re
from collections.abc import Iterator, Sequence

from lutnet.data.quantisers import Categories, FixedWord
from lutnet.data.targets import Classes, Value
from lutnet.hdl.c_header import c_header
from lutnet.hdl.identifiers import VHDL_RESERVED, identifiers
from lutnet.hdl.legend import provenance
from lutnet.hdl.ports import CONTROLS, PortMap, Slice
from lutnet.hdl.rendering import render
from lutnet.netlist.network import Network
from lutnet.targets.families import FAMILIES, FamilyName


def companion_files(
    network: Network, ports: PortMap, family: FamilyName, sources: Sequence[str]
) -> dict[str, bytes]:
    """The files, by their paths in the output folder. `sources` are the Verilog's paths there."""
    name, has_primitives = ports.module, FAMILIES[family].style.has_primitives
    fields = {"name": name, "ports": ports, "sources": sorted(sources)}
    files = {
        f"c/{name}.h": c_header(network, ports),
        f"vhdl/{name}_pkg.vhd": _vhdl_package(ports),
        "fusesoc.core": render(
            "fusesoc.core", family=family, has_primitives=has_primitives, **fields
        ),
    }
    if family in ("xilinx", "generic"):
        files["vivado/out_of_context.tcl"] = render("out_of_context.tcl", **fields)
    return {path: text.encode() for path, text in files.items()}


def _vhdl_package(ports: PortMap) -> str:
    wrapper = ports.wrapper
    assert wrapper
    constants: list[tuple[str, str, object]] = [
        ("LATENCY", "natural", ports.latency),
        ("INTERVAL", "natural", ports.interval),
        ("BEATS", "natural", ports.stream.beats if ports.stream else 1),
        ("MODEL_SHA256", "std_logic_vector(255 downto 0)", f'x"{ports.model_sha256}"'),
    ]
    constants += [
        (f"{port.name}_BITS", "natural", port.width)
        for port in wrapper.ports
        if port.name not in CONTROLS
    ]
    for word in (*ports.inputs, *ports.outputs):
        if word.wrapper_port:
            constants += [(f"{word.wrapper_port}_{c[0]}", *c[1:]) for c in _constants(word)]
    # The names start with the design's, so that a file can use two such packages.
    texts = [f"{ports.module}_{text}" for text in ("pkg", *(each[0] for each in constants))]
    package, *names = identifiers([(text, "c") for text in texts], [wrapper.module])
    return render(
        "package.vhd",
        name=ports.module,
        notes=provenance(ports).replace("//", "--"),
        package=package,
        constants=[(name, *each[1:]) for name, each in zip(names, constants, strict=True)],
        components=[(_as_is(each.module), each.ports) for each in (wrapper, ports)],
        controls=CONTROLS,
    )


def _constants(word: Slice) -> Iterator[tuple[str, str, object]]:
    def code(name: str, number: int) -> tuple[str, str, str]:
        bits = f"{number % (1 << word.width):0{word.width}b}"
        return name, f"std_logic_vector({word.width - 1} downto 0)", f'"{bits}"'

    yield "SIGNED", "boolean", str(word.signed).lower()
    if word.format:
        yield code("MISSING", word.format.missing)
    match meaning := word.format or word.target:
        case FixedWord():
            yield "FRACTION", "integer", meaning.fraction
        case Categories():
            yield from (code(f"IS_{text}", number) for text, number in meaning.codes.items())
        case Classes():
            yield from (code(f"IS_{text}", number) for number, text in enumerate(meaning.labels))
        case Value():
            yield "OFFSET", "real", f"{meaning.offset:.16e}"
            yield "STEP", "real", f"{meaning.step:.16e}"


def _as_is(module: str) -> str:
    """A Verilog module's name in VHDL, whose backslashes allow any name."""
    return (
        f"\\{module}\\" if module.lower() in VHDL_RESERVED or re.search("__|_$", module) else module
    )
