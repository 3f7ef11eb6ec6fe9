"""Checking the wrapper: its named ports, its valid signals and its clock enable."""

from collections.abc import Sequence

import numpy as np

from lutnet.boolean.planes import Packer, unpack
from lutnet.boolean.simulate import Simulator
from lutnet.boolean.vectors import LANES
from lutnet.data.words import Words
from lutnet.design import Design
from lutnet.hdl.names import is_primitive
from lutnet.hdl.ports import CLOCK, RESET, PortMap, Slice
from lutnet.netlist.evaluate import evaluate_values
from lutnet.synthesis.flatten import Hierarchy
from lutnet.synthesis.load import Loader
from lutnet.synthesis.yosys import Sources, lower_verilog
from lutnet.verification.result import Check
from lutnet.verification.samples import check_ports
from lutnet.verification.signals import SignalBench
from lutnet.verification.subset import CoreSources, core_sources
from lutnet.verification.taps import Tap
from lutnet.verification.tokens import OutsideSubsetError

_BOTH = "core__and__wrapper"
_SAMPLES = 8
"""In each of the `LANES` copies, after the delays have filled."""

Place = tuple[str, int]
"""A net's path, and a bit of it."""


class WrapperChecks:
    """The check of the wrapper among `sources`, whose `core` is known.

    There is none if the wrapper is gone, or if edits have left it without modules that it needs or
    outside the subset of Verilog. It is then among the modules that are `not_covered`.
    """

    def __init__(self, design: Design, sources: Sources, core: CoreSources) -> None:
        self._design, self._own, name = design, tuple[tuple[str, bytes], ...](), design.options.name
        self.not_covered = core.other_modules
        self.with_core = core.sources, name
        """The files and the top module to lower, so that Yosys reads shared layers only once."""
        if not (wrapper := design.ports.wrapper) or wrapper.module not in core.other_modules:
            return
        try:
            found = core_sources(sources, wrapper.module, core.instances)
        except OutsideSubsetError:
            return
        if not all(map(is_primitive, found.undefined)):
            return
        self._own = tuple(each for each in found.sources if each not in core.sources)
        self.not_covered = tuple(each for each in core.other_modules if each in found.other_modules)
        if not design.is_streamed:
            both = f"module {_BOTH}; {name} a (); {wrapper.module} b (); endmodule"
            self.with_core = (*core.sources, *self._own, ("both.v", both.encode())), _BOTH

    def run(
        self, lowered: bytes | Hierarchy, words: Words, rng: np.random.Generator
    ) -> list[Check]:
        """`lowered` is what Yosys made of `with_core`."""
        if not self._own:
            return []
        if self._design.is_streamed:
            return [_check_streamed(self._design.ports, self._own, rng)]
        if self._design.network.framing:
            return [_check_signal(self._design, lowered, words, rng)]
        return [_check_parallel(self._design, lowered, words, rng)]


def _check_parallel(
    design: Design, lowered: bytes | Hierarchy, words: Words, rng: np.random.Generator
) -> Check:
    """Send some of `words` with gaps, stalls and a reset, and compare with the Network."""
    ports, network, loaded = design.ports, design.network, _load(design.ports, lowered)
    latency, history = ports.latency, ports.history
    # First the pipeline fills and is reset. At the end, it drains.
    filling, count = latency + 1, history + _SAMPLES
    valid = np.r_[[1] * filling, rng.permutation([1] * count + [0] * 4), [0] * latency]
    edges = np.repeat(np.arange(len(valid)), rng.permutation(1 + (np.arange(len(valid)) % 3 == 0)))
    enabled = np.r_[edges[1:] != edges[:-1], True]
    reset = enabled & (edges == latency)
    controls = {"x_valid": np.where(enabled, valid[edges], rng.integers(2, size=len(edges)))}
    controls |= {"ce": enabled & ~(reset & (latency % 2 == 1)), RESET: reset}
    rows = rng.integers(len(words), size=(len(edges), LANES))

    results = ["y_valid", *(word.wrapper_port for word in ports.outputs)]
    circuit, pins = loaded.circuit([wire for port in results for wire in _wires(loaded, port)])
    sources = {_wires(loaded, port)[0]: port for port in controls}
    bits = {
        _wires(loaded, port)[position]: (word.value, n)
        for word in ports.inputs
        for n, (port, position) in enumerate(_outer_bits(word))
    }
    packer, simulator = Packer([bits.get(pin, (0, 0)) for pin in pins]), Simulator(circuit)
    seen = []
    for clock, chosen in enumerate(rows):
        planes = packer.pack(words[chosen])[0]
        for place, pin in enumerate(pins):
            if pin in sources:
                planes[:, place] = ~np.uint64(0) * np.uint64(controls[sources[pin]][clock])
        seen.append(simulator.run(planes))

    taken = np.concatenate(seen)[enabled][filling:]
    expected_valid = np.r_[[0] * latency, valid[filling : len(valid) - latency]].astype(bool)
    wrong = unpack(taken[:, :1]) != expected_valid.repeat(LANES)
    if wrong.any():
        return _check(
            count * LANES, int(wrong.sum()), f"y_valid is not x_valid after {latency} clocks"
        )
    sent = rows[enabled][filling:][valid[filling:] == 1].T.ravel()
    expected = evaluate_values(network, words[sent], [word.value for word in ports.outputs])
    first = 1
    for word, right in zip(ports.outputs, expected.T, strict=True):
        planes = taken[expected_valid, first : (first := first + word.width)]
        got = unpack(planes, signed=word.signed).reshape(count, LANES).T
        if mismatches := int((got != right.reshape(LANES, count))[:, history:].sum()):
            return _check(count * LANES, mismatches, f"port {word.wrapper_port} is not the model's")
    return _check(count * LANES)


def _check_signal(
    design: Design, lowered: bytes | Hierarchy, windows: Words, rng: np.random.Generator
) -> Check:
    """Send long streams with gaps, stalls and resets, and compare with the Network."""
    ports = design.ports
    words, results = (
        [Tap(w.name, w.value, str(w.wrapper_port), cycle, 0, w.width, w.signed) for w in slices]
        for slices, cycle in ((ports.inputs, 0), (ports.outputs, ports.latency))
    )
    bench = SignalBench(design, _load(ports, lowered), words, results)
    (wrong, first), count, fault = bench.stream(windows, rng)
    fault = fault or (f"port {first.tap.net} is not the model's" if first else None)
    return _check(count, max(len(wrong), bool(fault)), fault)


def _check_streamed(ports: PortMap, sources: Sources, rng: np.random.Generator) -> Check:
    """Check the wrapper's gates around an empty core. The core is checked separately."""
    declared = ", ".join(f"{p.direction} [{p.width - 1}:0] {p.name}" for p in ports.ports)
    empty = ("empty.v", f"module {ports.module} ({declared}); endmodule".encode())
    assert ports.wrapper
    loaded = _load(ports, lower_verilog((empty, *sources), ports.wrapper.module, "generic"))
    # For each bit that the wrapper drives, the bits whose AND it is.
    wanted: dict[Place, list[Place]] = {(f"core.{RESET}", 0): [(RESET, 0)]}
    wanted |= {(f"core.{name}", 0): [(name, 0), ("ce", 0)] for name in ("x_valid", "y_ready")}
    wanted |= {(name, 0): [(f"core.{name}", 0)] for name in ("x_ready", "y_valid")}
    for word in (*ports.inputs, *ports.outputs):
        for n, outer in enumerate(_outer_bits(word), word.first):
            inner = f"core.{word.port}", n
            wanted |= {inner: [outer]} if word.port == "x" else {outer: [inner]}
    if loaded.find(f"core.{CLOCK}") != loaded.find(CLOCK):
        return _check(LANES, 1, f"it has no instance `core` on {CLOCK}")

    def wire(place: Place) -> int:
        return _wires(loaded, place[0])[place[1]]

    free = {wire(place) for places in wanted.values() for place in places}
    circuit, pins = loaded.circuit(list(map(wire, wanted)), free)
    levels = {each: rng.integers(2, size=LANES, dtype=np.uint8) for each in sorted({*free, *pins})}
    stimulus = np.array([levels[pin] for pin in pins]).T
    planes = Simulator(circuit).run(Packer([(n, 0) for n in range(len(pins))]).pack(stimulus)[0])
    for index, ((net, _), places) in enumerate(wanted.items()):
        right = np.min([levels[wire(place)] for place in places], axis=0)
        if mismatches := int((unpack(planes[:, index : index + 1]) != right).sum()):
            return _check(LANES, mismatches, f"{net} is wired wrongly")
    return _check(LANES)


def _load(ports: PortMap, lowered: bytes | Hierarchy) -> Loader:
    assert ports.wrapper
    check_ports(ports.wrapper, loaded := Loader(lowered, ports.wrapper.module, ["core.x"]))
    return loaded


def _wires(loaded: Loader, net: str | None) -> Sequence[int]:
    return loaded.find(str(net)) or ()


def _outer_bits(word: Slice) -> list[Place]:
    """Where a word is on the wrapper's ports."""
    port, first = (word.wrapper_port, 0) if word.wrapper_port else ("x", word.first)
    return [(port, first + n) for n in range(word.width)]


def _check(samples: int, mismatches: int = 0, fault: str | None = None) -> Check:
    return Check(
        subject="the wrapper", samples=samples, mismatches=mismatches, first=None, fault=fault
    )
