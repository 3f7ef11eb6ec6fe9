"""Checking a design's Verilog against its Network, by simulation."""

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from lutnet.collector import without_collection
from lutnet.data.words import Words
from lutnet.design import Design
from lutnet.netlist.evaluate import checked_words, windows_of
from lutnet.options import check_least
from lutnet.progress import progress
from lutnet.synthesis.load import Loader
from lutnet.synthesis.yosys import Sources, lower_netlist, lower_verilog
from lutnet.targets.families import FAMILIES
from lutnet.verification import simulators
from lutnet.verification.parallel import ParallelChecks
from lutnet.verification.result import SimulatorName, Verification
from lutnet.verification.samples import check_ports, renumbered
from lutnet.verification.signals import SignalChecks
from lutnet.verification.streamed import StreamedChecks
from lutnet.verification.subset import CoreSources, core_sources
from lutnet.verification.tokens import OutsideSubsetError
from lutnet.verification.wrapper import WrapperChecks

_BLOCK_RAM = re.compile(rb'(?m)^ *\(\* ram_style = "block" \*\)$')


@progress("Verifying")
@without_collection()
def verify_design(
    design: Design,
    test: Words | None = None,
    *,
    simulator: SimulatorName = "yosys",
    seed: int = 0,
    sources: Sources | None = None,
) -> Verification:
    """Check the Verilog on the `test` words, on corners and on random inputs.

    It is checked as written, inside and at its ports, and then at its ports in `simulator`.
    `sources` are all the files of its `rtl/`, if there are more than the design's own. Wrong values
    are reported in the result. Verilog that cannot be compared at all raises LutnetError.
    """
    simulators.require(simulator)
    check_least(0, seed=seed)
    name, family, rng = design.options.name, design.options.target, np.random.default_rng(seed)
    none = np.empty((0, len(design.network.inputs)), np.uint8)
    test = windows_of(design.network, checked_words(design.network, none if test is None else test))
    sources = sources or design.sources

    def load(lowered: bytes, watched: list[str]) -> Loader:
        check_ports(design.ports, loaded := Loader(lowered, name, watched))
        return loaded

    try:
        core = core_sources(sources, name)
    except OutsideSubsetError:
        if simulator not in ("icarus", "verilator"):
            raise
        core = CoreSources(sources, ())  # The chosen simulator checks its own reading too.
    wrapper = WrapperChecks(design, sources, core)
    # Yosys reads the Verilog while the Network's answers are worked out.
    with ThreadPoolExecutor(2) as background:
        written = background.submit(
            lower_verilog, *wrapper.with_core, family, ram=design.is_streamed
        )
        netlist = background.submit(_lowered_netlist, design) if simulator == "yosys" else None
        whole = SignalChecks if design.network.framing else ParallelChecks
        kind = StreamedChecks if design.is_streamed else whole
        checker = kind(design, test, simulator, rng)
        stimulus, loaded = checker.stimulus, load(written.result(), checker.watched)
        checks = list(checker.as_written("the Verilog", loaded))
        # A fault in the core would only show again in its wrapper.
        is_right = not any(check.mismatches for check in checks)
        of_wrapper = wrapper.run(loaded.hierarchy, stimulus.words, rng) if is_right else []
    if not netlist:
        chosen = checker.samples_for(simulator)
        outcome = simulators.OTHERS[simulator](design, stimulus.words[chosen])
        checks.append(stimulus.report(simulator, renumbered(outcome, chosen), len(chosen)))
    elif lowered := netlist.result():
        checks += checker.at_ports("the synthesised netlist", load(lowered, []))
    checks += of_wrapper

    # A layer on its own gets samples of its own, and a broken handshake counts as one mismatch.
    forced = sum(c.mismatches for c in checks if c.first and c.first.stimulus == "layer")
    return Verification(
        simulator=simulator,
        samples=len(stimulus.words),
        test_samples=len(test),
        mismatches=max(len(stimulus.wrong) + forced, *(check.mismatches for check in checks)),
        checks=tuple(checks),
        unseen_layers=tuple(sorted(checker.unseen_layers)),
        not_covered=wrapper.not_covered,
        before_ram_mapping=bool(netlist and not netlist.result()),
    )


def _lowered_netlist(design: Design) -> bytes | None:
    """The lowered netlist, or None if it holds block RAM of which Yosys has no model."""
    name, family, ram = design.options.name, design.options.target, design.is_streamed
    lacks_model = ram and not FAMILIES[family].library.models_ram
    if lacks_model and (
        # Yosys obeys this attribute, so the answer need not wait for synthesis.
        any(_BLOCK_RAM.search(text) for _, text in design.sources)
        or any(cost.blocks for cost in design.cells.costs.values())
    ):
        return None
    return lower_netlist(design.netlist, name, family, ram=ram)
