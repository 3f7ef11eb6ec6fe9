"""From a model to Verilog, and checking and counting that Verilog."""

import json
import logging
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lutnet.api import takes
from lutnet.data.load import Data
from lutnet.data.sources import DAMAGED
from lutnet.data.words import Words, quantise
from lutnet.design import Design
from lutnet.errors import CheckError, LutnetError
from lutnet.flow.folder import (
    DESIGN_MODEL,
    GENERATED,
    MODEL,
    OUT,
    REPORT,
    TEST_WORDS,
    TRAINING,
    Folder,
    Place,
    checksum,
    input_folder,
    output_folder,
)
from lutnet.flow.predict import (
    Model,
    home_of,
    is_design_only,
    is_model,
    open_model,
    read_model,
    read_samples,
    refuse_an_edit,
)
from lutnet.flow.recipe import Recipe
from lutnet.flow.shells import shell_files
from lutnet.flow.training import Training, read_training
from lutnet.hardware import HardwareOptions
from lutnet.hdl.companions import companion_files
from lutnet.hdl.ports import PortMap
from lutnet.netlist import file
from lutnet.netlist.mapping.cells import Strategy
from lutnet.netlist.network import Network
from lutnet.synthesis.area import Synthesis
from lutnet.synthesis.yosys import Sources
from lutnet.verification.design import StoredDesign, design_files, read_sources
from lutnet.verification.formal.prove import prove_design
from lutnet.verification.result import SimulatorName, Verification
from lutnet.verification.verify import verify_design

log = logging.getLogger(__name__)


class MismatchError(CheckError):
    """The Verilog and the model disagree."""


@takes(Recipe, *HardwareOptions.model_fields, "shell", "bus_width", "baud", inherited=True)
def generate(
    model: Model, out: Place = OUT, *, data: Data | None = None, **options: Any
) -> PortMap:
    """Write the Verilog to `out/rtl`, and its port map, testbench and vectors to `out/sim`.

    Beside them go a C header, a VHDL package, a FuseSoC core file and a Vivado script.
    A network is folded to fit `luts` and `ram`, to take at most `cycles` a sample, or over the
    units that `folds` gives. The test samples and the options default to those of the training
    run, if the model is still in that run's folder.
    """
    network, earlier, words, training = open_run(model)
    recipe = earlier.for_trained_model(options)
    # This writes no files for a board, so the run's board gives the clock no use.
    recipe.model_copy(update={"board": None}).refuse_unused(options)
    if data is not None:
        words = words_of(network, data)
    design = Design(network, recipe)
    with output_folder(out) as folder:
        if folder.own(MODEL):
            refuse_another_model(folder, network)
        design.require_time()
        was_counted = not options and training and training.estimated_footprint == design.footprint
        if not was_counted and design.may_exceed_budget:
            design.require_budget()
        write_files(folder, files_of(design, recipe, words))
    return design.ports


def verify(
    folder: Place,
    *,
    simulator: SimulatorName = "yosys",
    data: Data | None = None,
    seed: int = 0,
    formal: bool = False,
    timeout: float | None = None,
) -> Verification:
    """Check what is in `folder/rtl` now against its model, and raise MismatchError if they differ.

    The inputs are the test samples, corner cases and random words. Corner cases are the extremes of
    each word, and both sides of each threshold on it. The Verilog as written is always compared at
    every layer, and each layer is also driven on its own. A table entry that nothing can address is
    not checked. If an edit renames a layer's wires, that layer is checked only through its effect
    on the others, and the result says so.

    The simulator yosys then runs the synthesised netlist, and needs nothing installed. The
    simulators icarus (version 11 or later) and verilator (version 5, with make and a C++ compiler)
    run the Verilog on fewer random words. The simulator amaranth runs the model's portable Amaranth
    core, and not the file.

    A streaming core is run at full rate, with stalls on both sides, and across a reset in
    mid-frame. It also fails if it stops, gives a result too many, changes a result that is waiting,
    or has another latency or interval than its port map gives.

    Args:
        timeout: The seconds for the proof, by default 300. If it is still unknown by then,
            CheckError is raised.
    """
    if timeout is not None and not formal:
        raise LutnetError("--timeout limits a proof, so it needs --formal.")
    design = open_design(folder)
    words = design.test_words() if data is None else words_of(design.network, data)
    proof = prove_design(design, words, timeout) if formal else None
    result = verify_design(design, words, simulator=simulator, seed=seed).with_proof(proof)
    require_agreement(result, result)
    return result


def require_agreement(verification: Verification, result: object) -> None:
    """Raise an error that carries `result`, after a mismatch or a proof that stayed unknown."""
    if verification.mismatches:
        raise MismatchError(verification.message, result)
    if verification.proof and verification.proof.verdict != "proved":
        raise CheckError(verification.message, result)


def synth(folder: Place) -> Synthesis:
    """Synthesise what is in `folder/rtl` now, and count it.

    LUTs that serve as RAM or shift registers are counted, and so is a LUT that only passes a bit on
    to a carry chain. Block RAM is counted beside them, in whole blocks. A cell that lutnet does not
    know is an error. Logic that was merged across layers counts in one of them.

    Raises CheckError if the count is over a budget that the design was generated for.
    """
    design = open_design(folder)
    design.require_budget()
    return design.synthesis


def files_of(design: Design, recipe: Recipe, words: Words | None) -> dict[str, bytes]:
    """All of a design's files, with the recipe's shell. `words` are the test samples."""
    files = design_files(design, words) | shell_files(design, recipe)
    sources = [path for path in files if path.startswith("rtl/")]
    return files | companion_files(design.network, design.ports, design.options.target, sources)


def write_files(folder: Folder, files: Mapping[str, bytes]) -> None:
    """Put a design's files in the place of those of any earlier design."""
    folder.write(files, outdated=folder.own(*GENERATED))


def sources_with(folder: Folder, files: Mapping[str, bytes]) -> Sources:
    """The Verilog that `rtl/` will hold once `files` are written, the user's own included."""
    earlier = folder.own("rtl/")
    sources = {name: text for name, text in read_sources(folder.path) if name not in earlier}
    sources |= {name: text for name, text in files.items() if name.startswith("rtl/")}
    return tuple(sorted(sources.items()))


def refuse_another_model(folder: Folder, network: Network) -> None:
    if (folder.path / MODEL).exists() and file.load(folder.path / MODEL) != network:
        raise LutnetError(f"{folder.path} holds another model. Choose another output folder.")


def rtl_checksum(sources: Sources) -> str:
    """The SHA-256 of the Verilog files, joined in the order of their names."""
    return checksum(b"".join(content for _, content in sources))


def words_of(network: Network, data: Data) -> Words:
    return quantise(network.inputs, read_samples(network, data))


class Run(NamedTuple):
    """A model, with what its training left beside its file.

    Without that, the recipe is empty. For a folder that only `generate` wrote, it holds the options
    of that design.
    """

    network: Network
    recipe: Recipe
    words: Words | None
    """The test samples."""
    training: Training | None


def open_run(model: Model) -> Run:
    run = training_run(model, read_model(model))
    # If training_run found training.json, it has already checked that against this model.
    refuse_an_edit(model, run.network, (REPORT,) if run.training else (TRAINING, REPORT))
    return run


def training_run(model: Model, network: Network) -> Run:
    """Like `open_run`, for a `network` that has already been read from `model`."""
    if isinstance(model, Network):
        return Run(network, Recipe(), None, None)
    folder = home_of(model)
    training = read_training(folder, network)
    recipe = training.recipe if training else Recipe()
    if training is None and is_design_only(Path(model).expanduser()):
        recipe = recipe.changed(StoredDesign(folder).options.model_dump(exclude_defaults=True))
    if training and training.estimated_footprint is None and not network.has_maps:
        # Release 0.2.0 trained a parallel core for a budget of LUTs, and not of footprint.
        built = Design(network, recipe, strategy=Strategy(recipe.goal, latches=True))
        if not recipe.may_fold or built.logic.luts <= (recipe.luts or 0):
            recipe = recipe.changed({"luts": None})
    if training is None or not (folder / TEST_WORDS).exists():
        return Run(network, recipe, _design_words(folder, network), training)
    try:
        with np.load(folder / TEST_WORDS) as archive:
            return Run(network, recipe, archive["words"], training)
    except (*DAMAGED, ValueError, KeyError):
        raise LutnetError(f"{folder / TEST_WORDS} is damaged. Train again to restore it.") from None


def _design_words(folder: Path, network: Network) -> Words | None:
    """A folder from `generate`, `harden` or `build` has test samples only in its design."""
    with suppress(LutnetError):
        if (found := StoredDesign(folder)).network == network:
            return found.test_words()
    return None


def open_design(folder: Place) -> StoredDesign:
    """Read the design in `folder`. Warn or raise if the folder's files no longer match."""
    found = StoredDesign(path := input_folder(folder))
    if (path / MODEL).exists() and open_model(path) != found.network:
        log.warning("The design was generated from another model than %s.", path / MODEL)
    written = Folder(path).checksum_of(DESIGN_MODEL)
    if written and not is_model(written, path / DESIGN_MODEL, found.network):
        raise LutnetError(f"{path / DESIGN_MODEL} was edited. Generate the design again.")
    with suppress(OSError, ValueError, KeyError, TypeError):
        if json.loads((path / REPORT).read_bytes())["rtl_sha256"] != rtl_checksum(found.sources):
            log.warning("%s is out of date: the Verilog has changed since.", path / REPORT)
    return found
