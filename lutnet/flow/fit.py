"""Training a network whose synthesised design is within the budget."""

import logging
from pathlib import Path

from pydantic import ValidationError

from lutnet import __version__
from lutnet.data.samples import Samples
from lutnet.design import Design
from lutnet.errors import LutnetError
from lutnet.files import write_atomically
from lutnet.flow.recipe import Recipe
from lutnet.train.settings import Settings
from lutnet.train.trained import Trained
from lutnet.train.trainer.identity import job_of

log = logging.getLogger(__name__)

MOST_RETRIES = 3


def job_name(samples: Samples, settings: Settings) -> str:
    """What a training is kept under. Another version of lutnet may train otherwise."""
    return f"{job_of(samples, settings)}-{__version__}"


def learn(samples: Samples, settings: Settings, checkpoints: Path) -> Trained:
    """Train, or take up what the folder `checkpoints` holds of the same job."""
    # With this last checkpoint, a failure in a later step does not cost the training.
    path = checkpoints / f"{job_of(samples, settings)}.json"
    if path.exists():
        try:
            return Trained.model_validate_json(path.read_bytes())
        except ValidationError:
            raise LutnetError(f"{path} is damaged. Delete it to train again.") from None
    if samples.framing:
        from lutnet.train.signals.learn import learn_signal

        trained = learn_signal(samples, settings, checkpoints=checkpoints)
    else:
        from lutnet.train.trainer import learn as trainer

        trained = trainer.learn(samples, settings, checkpoints=checkpoints)
    write_atomically(path, trained.model_dump_json())
    return trained


def fit(
    trained: Trained, samples: Samples, recipe: Recipe, checkpoints: Path
) -> tuple[Trained, Design]:
    """Compile the design, and train a smaller one for as long as Yosys counts too many LUTs."""
    counts = []
    for retry in range(MOST_RETRIES + 1):
        design = Design(trained.network, recipe)
        if recipe.luts is None or design.area <= recipe.luts:
            if not recipe.board:
                design.require_time()
            if (recipe.luts, recipe.depth) != (None, None):
                design.require_budget()
            return trained, design
        counts.append(luts := design.area)
        # Without a limit on cycles a core is folded to fill the budget, whatever its network.
        if retry == MOST_RETRIES or (design.is_streamed and recipe.cycles is None):
            break
        # The estimate will fall short in about the same proportion, so leave a growing margin.
        aim = int(design.footprint * recipe.luts / luts * (1 - 0.01 * 3**retry))
        log.info("Yosys counts %d LUTs, over the budget. Training for %d.", luts, aim)
        try:
            trained = learn(samples, recipe.changed({"luts": aim}).settings, checkpoints)
        except LutnetError as error:
            log.info("%s", error)
            break
    raise LutnetError(
        f"The design does not fit in {recipe.luts} LUTs: the smallest that was reached "
        f"synthesises to {min(counts)}."
    )
