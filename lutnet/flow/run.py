"""The steps in order."""

from typing import Any

from lutnet.api import takes
from lutnet.board.clocking import clocking
from lutnet.board.files import open_board
from lutnet.board.implement import check_board
from lutnet.board.listening import connected
from lutnet.data.load import Data
from lutnet.errors import LutnetError
from lutnet.flow.finish import Stopwatch, finish
from lutnet.flow.folder import OUT, PAGE, REPORT, Place, output_folder
from lutnet.flow.recipe import Recipe
from lutnet.flow.report import Report
from lutnet.flow.resolve import resolve
from lutnet.flow.training import Training, train_in
from lutnet.synthesis.tools import YOSYS, preparing
from lutnet.train.trainer.architecture import wants_convolutions
from lutnet.verification import simulators
from lutnet.verification.formal.prove import STREAMS_ARE_NOT_PROVED


@takes(Recipe, without=("simulator", "formal"))
def train(source: Recipe | Data | None = None, out: Place = OUT, **options: Any) -> Training:
    """Train, and write model.json.

    With a budget, the design is synthesised too, to make sure that it fits.
    """
    recipe, dataset = resolve(source, options)
    with output_folder(out) as folder:
        return train_in(folder, recipe, dataset)[1]


@takes(Recipe)
def run(source: Recipe | Data | None = None, out: Place = OUT, **options: Any) -> Report:
    """Train, generate, verify, synthesise and report.

    Options override the recipe. With `board`, the family and the budget come from that board, and
    the run ends with its bitstream. The same call again resumes where it stopped. If the Verilog
    and the model disagree, the report is written and the run fails.
    """
    timed = Stopwatch()
    with timed("load"):
        recipe, dataset = resolve(source, options)
    simulators.require(recipe.simulator)
    if board := open_board(recipe.board) if recipe.board else None:
        check_board(board, recipe.clock, recipe.baud)
        mhz, train = clocking(board, recipe.clock).mhz, dataset.train
        connected(board, mhz, train.framing, len(train.names), train.target)
    has_windows = recipe.model.has_windows or wants_convolutions(dataset.train, recipe)
    if recipe.formal and (has_windows or recipe.folds):
        raise LutnetError(STREAMS_ARE_NOT_PROVED)
    with preparing(YOSYS), output_folder(out) as folder:
        folder.claim([REPORT, PAGE, f"rtl/{recipe.name}.v"])
        with timed("train"):
            design, training, words = train_in(folder, recipe, dataset)
        return finish(folder, design, recipe, board, words, training, timed)
