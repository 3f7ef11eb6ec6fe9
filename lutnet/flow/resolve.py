"""From a command's source and options to the recipe that they amount to, and its data."""

import logging
from collections.abc import Mapping
from difflib import get_close_matches
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from lutnet.board import files as board_files
from lutnet.board.clocking import check_baud, clocking
from lutnet.board.description import Board
from lutnet.data import named
from lutnet.data.load import Data
from lutnet.data.metrics import needs_balance
from lutnet.data.samples import Dataset, Samples
from lutnet.data.targets import Value
from lutnet.errors import LutnetError
from lutnet.flow.recipe import BUILT_IN, BY_COLUMN, Recipe, built_in_names, merged, path_text, read
from lutnet.flow.start import inherited_options
from lutnet.options import given, no_effect, refuse
from lutnet.train.settings import ALARM_RATE
from lutnet.train.trainer.architecture import wants_convolutions
from lutnet.validation import validate

log = logging.getLogger(__name__)

DEFAULT = "digits"
_AMPLE_FALSE_POSITIVES = 50
_MOST_VALIDATION = 0.25
_PICTURES_AN_EFFORT = 15_000
_MOST_DEFAULT_EFFORT = 4


def resolve(source: Recipe | Data | None, options: Mapping[str, Any]) -> tuple[Recipe, Dataset]:
    """The recipe that a command's arguments amount to, and its data. An option of None is unset."""
    options = given(options)
    recipe = _named_recipe(DEFAULT if source is None and "data" not in options else source)
    if recipe is None:
        # After a public set's name, --data is a local copy of it.
        is_public = isinstance(source, str) and source in named.NAMES
        if (
            source is not None
            and options.setdefault("data", source) is not source
            and not is_public
        ):
            raise LutnetError(
                f"{source} is not a recipe, so --data cannot follow it.{_hint(source)}"
            )
        recipe = Recipe()
    objects = _take_objects(options)
    # A stored recipe holds every default, so only its other values were asked for.
    asked = _dotted(recipe.model_dump(exclude_defaults=True)) | _dotted(options)
    if "data" in options:
        # The recipe's test part belongs to its own data, and may lie within the new.
        options.setdefault("test", None)

    if (start := objects.get("start", options.get("start", recipe.start))) is not None:
        earlier = validate(Recipe, inherited_options(start)).model_dump(exclude_defaults=True)
        recipe = validate(Recipe, merged(earlier, recipe.model_dump(exclude_unset=True)))
    sources = {key: options[key] for key in ("data", "test") if key in options}
    recipe = recipe.changed(options | {key: path_text(value) for key, value in sources.items()})
    recipe.refuse_unused(asked)
    board = board_files.open_board(recipe.board) if recipe.board else None
    if board:
        recipe = _on_board(recipe, board)
    data = sources.get("data", recipe.data)
    if data is None:
        raise LutnetError("The recipe names no data. Add `data:` to it, or give --data.")
    if data is source and path_text(source) and not Path(str(source)).exists() and _hint(source):
        raise LutnetError(f"There is no file, folder or recipe {source}.{_hint(source)}")
    dataset = recipe.load(data, sources.get("test", recipe.test), **objects)
    _announce(dataset.train)
    if recipe.false_positive_rate or recipe.threshold_port:
        _announce_positive_class(dataset.train)
    if dataset.train.all_normal and recipe.false_positive_rate is None:
        recipe = recipe.changed({"false_positive_rate": ALARM_RATE})
    if recipe.false_positive_rate and "training.validation" not in asked:
        # The threshold is set on the validation rows, so their false positives must be countable.
        negatives = int(np.count_nonzero(dataset.train.targets == 0))
        expected = recipe.false_positive_rate * max(1, negatives)
        share = min(_MOST_VALIDATION, _AMPLE_FALSE_POSITIVES / expected)
        recipe = recipe.changed({"training.validation": max(share, recipe.training.validation)})
    if recipe.score_ports and all(isinstance(each.target, Value) for each in dataset.train.outputs):
        option = "--scores" if recipe.scores else "--output scores"
        raise LutnetError(f"{option} is for classes. In a regression, the output is the score.")
    _refuse_unused_augmentation(recipe, dataset.train, asked)
    recipe = _with_balance(recipe, dataset.train)
    if board and recipe.luts is None and recipe.model.hidden is None and not recipe.model.layers:
        luts = board_files.budget(board, len(dataset.train.names), recipe.inputs.bits)
        log.info("Training for %s, within %d of its %d LUTs.", board.name, luts, board.luts)
        recipe = recipe.changed({"luts": luts})
    if board and wants_convolutions(dataset.train, recipe):
        recipe = _within_board(recipe, board)
    return _with_effort(recipe, dataset.train), dataset


def _announce(samples: Samples) -> None:
    targets = [output.target for output in samples.outputs]
    kinds = (f"{len(t.labels)} classes" if t.kind == "classes" else "a number" for t in targets)
    what = ", ".join(f"{t.name!r} ({kind})" for t, kind in zip(targets, kinds, strict=True))
    what = "anomalies" if samples.all_normal else what
    features = f"{len(samples.names)} features"
    if framing := samples.framing:
        features = f"{framing.window:,} samples of {len(samples.names)} channel(s)"
        features += f" at {framing.rate:g} Hz" if framing.rate else ""
        features += f", with a result every {framing.hop:,}"
    log.info("Predicting %s from %s.", what, features)


def _announce_positive_class(samples: Samples) -> None:
    if len(labels := getattr(samples.target, "labels", ())) == 2 and not samples.all_normal:
        log.info(
            "%r is the positive class, which is kept, and %r gives the false positives. "
            "--classes NEGATIVE,POSITIVE sets them.",
            *labels[::-1],
        )


def _refuse_unused_augmentation(recipe: Recipe, samples: Samples, asked: Mapping[str, Any]) -> None:
    if samples.framing:
        warps = ["augment.rotate", "augment.elastic", "augment.flip"]
        refuse(asked, warps, "is for pictures, and these samples are a signal")
    elif samples.image_shape or recipe.inputs.shape:
        refuse(asked, ["augment.noise"], "is for tables, and these samples are pictures")
    else:
        warps = [key for key in asked if key.startswith("augment.") and key != "augment.noise"]
        refuse(asked, warps, "is for pictures (--images), and these samples are not")


def _with_balance(recipe: Recipe, samples: Samples) -> Recipe:
    """Settle whether the classes are weighed."""
    if recipe.false_positive_rate and not samples.other_targets:
        if recipe.balance is False:
            raise LutnetError(
                "--no-balance has no effect: the false-positive rate weighs the classes."
            )
        recipe = recipe.changed({"balance": True})
    elif samples.guidance.loss or samples.soft is not None:
        if recipe.balance and samples.guidance.loss:
            raise no_effect("balance", "weighs the classes in lutnet's own loss")
        # The teacher, or the loss, has already settled what each class is worth.
        recipe = recipe.changed({"balance": bool(recipe.balance)})
    elif recipe.balance is None:
        recipe = recipe.changed({"balance": needs_balance(samples)})
        if recipe.balance:
            log.info(
                "The classes are very uneven, so training and the baseline go by balanced "
                "accuracy. --no-balance goes by plain accuracy."
            )
    return recipe


def _with_effort(recipe: Recipe, samples: Samples) -> Recipe:
    """A LUT network on many pictures is still learning fast when the usual work is spent."""
    effort = min(_MOST_DEFAULT_EFFORT, len(samples) // _PICTURES_AN_EFFORT)
    is_set = "effort" in recipe.model_fields_set or recipe.training.steps or samples.guidance.start
    is_dense = recipe.model.is_lut_network and not wants_convolutions(samples, recipe)
    if is_set or effort <= 1 or not (samples.image_shape and is_dense):
        return recipe
    log.info("So many pictures get --effort %d. A lower effort is quicker.", effort)
    return recipe.changed({"effort": effort})


def _take_objects(options: dict[str, Any]) -> dict[str, Any]:
    """Take the models, arrays and functions out of `options`, since a recipe cannot hold them."""
    objects = {key: options.pop(key) for key in ("augment", "loss") if callable(options.get(key))}
    if "loss" in options:
        raise LutnetError("`loss` takes a function, and so only in Python.")
    for key in options.keys() & {"weight", "teacher", "start"}:
        value, options[key] = options[key], path_text(options[key])
        objects |= {key: value} if options[key] is None else {}
    return objects


def _on_board(recipe: Recipe, board: Board) -> Recipe:
    if "target" in recipe.model_fields_set and recipe.target != board.family:
        raise LutnetError(
            f"{board.name} is of family {board.family}, and the target is {recipe.target}. "
            "Leave the target out."
        )
    if recipe.luts is not None and recipe.luts > board.luts:
        raise LutnetError(
            f"{board.name} has {board.luts:,} LUTs: --luts cannot be {recipe.luts:,}."
        )
    check_baud(board, clocking(board, recipe.clock).mhz, recipe.baud)
    return recipe.changed({"target": board.family, "device": board.device})


def _within_board(recipe: Recipe, board: Board) -> Recipe:
    """A network that is chosen to fill its limits must know all those of the board."""
    return recipe.changed(
        {
            "luts": min(recipe.luts or 0, board.luts - board_files.SHELL_LUTS),
            "ram": board.ram if recipe.ram is None else min(recipe.ram, board.ram),
            "clock": recipe.clock or board.clock.mhz,
        }
    )


def _named_recipe(source: object) -> Recipe | None:
    if isinstance(source, Recipe):
        return source
    if isinstance(source, str) and source in built_in_names():
        return read(BUILT_IN / f"{source}.yaml")
    text = path_text(source)
    is_file = text is not None and text.lower().endswith((".yaml", ".yml"))
    return read(Path(str(text)).expanduser()) if is_file else None


def _hint(source: object) -> str:
    names = [] if source in named.NAMES else built_in_names()
    close = get_close_matches(path_text(source) or "", names, n=1)
    return f" Did you mean the recipe {close[0]!r}?" if close else ""


def _dotted(options: Mapping[str, Any], section: str = "") -> dict[str, Any]:
    """Each option under its whole key, such as `training.steps`. None may be given twice."""
    found: dict[str, Any] = {}
    for key, value in options.items():
        if isinstance(value, BaseModel):
            value = value.model_dump(exclude_defaults=True)
        name = f"{section}{key}"
        is_section = isinstance(value, Mapping) and key not in BY_COLUMN
        inner = _dotted(value, f"{name}.") if is_section else {name: value}
        for first, second in product(found, inner):
            short, long = sorted((first, second), key=len)
            if f"{long}.".startswith(f"{short}."):
                raise LutnetError(f"{short} is given twice.")
        found |= inner
    return found
