"""Onto a board: listing them, building for one, and loading it."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from lutnet.api import takes
from lutnet.board import loader, vendor
from lutnet.board.description import Board
from lutnet.board.files import built_in_names, open_board
from lutnet.board.implement import check_board
from lutnet.budget import Budget
from lutnet.data.load import Data
from lutnet.data.words import quantise
from lutnet.design import Design
from lutnet.errors import LutnetError
from lutnet.flow.finish import Stopwatch, finish
from lutnet.flow.folder import (
    BOARD,
    MODEL,
    OUT,
    PAGE,
    REPORT,
    Folder,
    Place,
    checksum,
    input_folder,
    output_folder,
)
from lutnet.flow.hardware import open_run, refuse_another_model
from lutnet.flow.held_out import held_out, rows_of
from lutnet.flow.measure import measured
from lutnet.flow.predict import Model, home_of, open_model, read_labelled_if_possible
from lutnet.flow.recipe import Recipe
from lutnet.flow.report import Report
from lutnet.netlist.network import Network
from lutnet.record import Record
from lutnet.targets.families import Goal
from lutnet.verification.design import StoredDesign

log = logging.getLogger(__name__)


class Boards(Record):
    boards: tuple[Board, ...]


class Programmed(Record):
    board: str
    bitstream: str
    command: tuple[str, ...]


def boards(*files: Place) -> Boards:
    """List the boards, or check board files of your own.

    Args:
        files: YAML files that each describe a board.
    """
    return Boards(boards=tuple(map(open_board, files or built_in_names())))


_LIMITS = (*Budget.model_fields, "folds")


@takes(
    Recipe, "board", "clock", "baud", "pipeline", "goal", *_LIMITS, "name", "seed", inherited=True
)
def build(model: Model, out: Place = OUT, *, data: Data | None = None, **options: Any) -> Report:
    """Make a bitstream, with the model behind a UART.

    The bitstream, or the project for a vendor's tool, goes to board/, and the verified core to
    rtl/. Unless `pipeline` fixes the stages, they are added until the clock is met. The limits
    fold the core, as in `lutnet generate`. The test samples and the options default to those of the
    training run, if the model is still in that run's folder. Training rows are left out.

    A model of a signal listens to the board's microphone instead, if it has one. A hardened design
    keeps its redundancy, or the build is refused. A bit on the serial line must last at least 8
    clocks, and a whole number of them to within 2%.

    The first number of stages comes from the delay model. While the routed clock is too slow, the
    core is cut finer, or else mapped for speed, and routed again, up to six times. A design that
    does not fit or misses its clock fails, and leaves an earlier build as it was. Without limits, a
    network that has convolutions or does not fit gets the smallest core that is twice as fast as
    the serial line.
    """
    timed = Stopwatch()
    network, earlier, words, training = open_run(model)
    board = options.pop("board", None)
    if board is None and earlier.board is None:
        raise LutnetError("Give --board: a name from `lutnet boards`, or a YAML file.")
    chosen = open_board(board or str(earlier.board))
    if "luts" in options:
        options.setdefault("ram", chosen.ram)
    hardening = _hardening(model, out, network, chosen, options.get("goal"))
    triplicated, strategy = hardening.pop("triplicated", ()), hardening.pop("strategy", None)
    recipe = _kept(earlier, board, chosen).for_trained_model(hardening | options)
    check_board(chosen, recipe.clock, recipe.baud)
    measures: dict[str, Any] = {}
    if data is not None:
        without = "Without labels, these samples only verify the design."
        samples = read_labelled_if_possible(network, data, without, weight=recipe.weight)
        test = held_out(model, network, samples, data)
        words = quantise(network.inputs, test.samples)
        if samples.targets is not None and test.repeats != len(test.rows):
            measures = measured(network, test.samples, words, recipe, test.in_training)[0]

    with output_folder(out) as folder:
        has_model = (folder.path / MODEL).exists()
        refuse_another_model(folder, network)
        folder.claim([REPORT, PAGE, f"rtl/{recipe.name}.v"])
        design = Design(network, recipe, triplicated, strategy=strategy)
        report = finish(folder, design, recipe, chosen, words, training, timed, measures)
        if not has_model:
            folder.write({MODEL: design.model_file} | rows_of(model, network))
    return report


def _kept(earlier: Recipe, board: Place | None, chosen: Board) -> Recipe:
    """The part of the training run's recipe that still holds on this board."""
    kept = earlier.model_dump(exclude={"pipeline", "output"})
    kept |= {"target": chosen.family, "device": chosen.device, "scores": bool(earlier.score_ports)}
    if earlier.target != chosen.family or not earlier.may_fold:
        kept |= {"luts": None, "ram": None, "depth": None}
    if earlier.device != chosen.device:
        kept["latency"] = None
    if board is not None and str(board) != earlier.board:
        kept["board"] = str(board)
        kept["clock"] = None if earlier.board else earlier.clock
    return Recipe().changed(kept)


def _hardening(
    model: Model, out: Place, network: Network, board: Board, goal: Goal | None
) -> dict[str, Any]:
    """The options that keep this model hardened, if a hardened design is beside it or in `out`."""
    homes = [] if isinstance(model, Network) else [home_of(model), home_of(model).parent]
    for folder in (*homes, Path(out).expanduser()):
        try:
            found = StoredDesign(folder)
        except LutnetError:
            continue
        made = found.options
        if found.triplicated and found.network == network:
            if made.target == board.family and goal in (None, made.goal):
                # The run's budget was for the plain design.
                kept = {"goal": made.goal, "scores": made.scores, **dict.fromkeys(_LIMITS)}
                return kept | {"triplicated": found.triplicated, "strategy": found.strategy}
            raise LutnetError(
                f"{folder} was hardened for family {made.target} and goal {made.goal}, and this "
                f"build would lose its redundancy. Harden it for {board.family} and this goal, or "
                "build a copy of the model file in another folder."
            )
    return {}


def program(
    folder: Place = OUT,
    arguments: Sequence[str] = (),
    *,
    flash: bool = False,
    cable: str | None = None,
) -> Programmed:
    """Load the bitstream onto its board, with openFPGALoader.

    An iCEBreaker is always loaded through its flash. The DE10-Nano's programmer needs the file
    blaster_6810.hex from Quartus, which is looked for under QUARTUS_ROOTDIR and beside quartus_sh.
    Writing that board's flash needs an openFPGALoader that ships spiOverJtag_5cse623, which version
    0.10 does not.

    Args:
        arguments: Passed on to openFPGALoader as they are, such as --probe-firmware FILE.
        flash: Write it to the board's flash memory, where it stays without power.
        cable: openFPGALoader's name for the programmer. By default, the board's own.
    """
    path = input_folder(folder)
    try:
        report = Report.model_validate_json((path / REPORT).read_bytes())
    except (OSError, ValidationError):
        report = None
    if report is None or report.build is None:
        raise LutnetError(f"{path} holds no build for a board: `lutnet build` makes one.")
    if (path / MODEL).exists():
        open_model(path)  # It refuses a model that is no longer the one that was built.
    built, board = report.build, report.build.board
    if built.bitstream is None:
        bitstream = path / BOARD / f"{report.recipe.name}_top.{board.devices.tools.suffix}"
        if not bitstream.is_file():
            command = vendor.tool_of(board).command
            raise LutnetError(f"There is no {bitstream} yet. In its folder, run: {command}")
        sources = [path / name for name in Folder(path).own(BOARD, "rtl/")]
        if any(source.stat().st_mtime > bitstream.stat().st_mtime for source in sources):
            raise LutnetError(f"{bitstream} is older than its project. Make it again.")
    else:
        bitstream = path / built.bitstream
        if not bitstream.is_file() or checksum(bitstream.read_bytes()) != built.bitstream_sha256:
            raise LutnetError(f"{bitstream} is missing, or not what was built. Build it again.")
    called = loader.load(bitstream, board, flash=flash, cable=cable, arguments=arguments)
    return Programmed(board=board.name, bitstream=str(bitstream), command=tuple(called))
