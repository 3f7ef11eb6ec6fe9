"""Deciding, before training, how a list of layers will meet the budget.

A fully parallel design pays for each weight and table, so those are pruned. A folded design keeps
its weights in RAM and pays for each channel, so its layers are made narrower. Both are sized on a
rehearsal: the untrained network, taken through its whole schedule in one step.
"""

import logging
from bisect import bisect_left
from dataclasses import replace
from math import gcd, inf, lcm
from typing import NamedTuple

import torch

from lutnet.errors import LutnetError
from lutnet.netlist.design import MappedDesign
from lutnet.netlist.nodes import ValueRange
from lutnet.netlist.streams.dense import with_dense_layers
from lutnet.train.lut import LutLayer
from lutnet.train.settings import Layers
from lutnet.train.trainer.head_shapes import sums_for
from lutnet.train.trainer.job import TrainingJob
from lutnet.train.trainer.schedule_trial import ScheduleTrial
from lutnet.train.trainer.shapes import DepthError, classes_of

log = logging.getLogger(__name__)

_MOST_WEIGHTS_A_LUT = 6
_REHEARSALS = 3
_WIDTHS = 32  # A folded network is narrowed in steps of one part in so many.
_MARGIN = 0.97
_ANY_CYCLES = 1 << 40


class Sizing(NamedTuple):
    """What `ScheduleTrial` is to train."""

    layers: Layers
    density: float | None
    """The pruning density, or None if the design is folded or has no budget."""


def size_layers(job: TrainingJob, layers: Layers, *, is_retry: bool) -> Sizing:
    """Leave `layers` as they are if they fit, even by folding; or else say how they shrink."""
    if not (word := getattr(job.target, "score_word", None)):
        return _sized(job, layers, is_retry)
    undeclared = replace(job, target=job.target.model_copy(update={"score_word": None}))
    sizing = _sized(undeclared, layers, is_retry)
    network = undeclared.network(_rehearsal(job, *sizing).model.cpu())
    scores = ValueRange.union(network.ranges[score] for score in network.scores)
    if not ValueRange(*word).holds(scores):
        raise LutnetError(
            f"The scores of these layers run from about {scores.low} to {scores.high}, and their "
            f"word holds {word[0]} to {word[1]}. Declare a wider word with --score-format, or use "
            "kind lut."
        )
    return sizing


def _sized(job: TrainingJob, layers: Layers, is_retry: bool) -> Sizing:
    settings = job.settings
    streams = bool(settings.folds) or any(layer.kernel or layer.tiles for layer in layers)
    if streams and (settings.depth is not None or (job.luts is None and settings.cycles)):
        # Cycles and depth do not depend on the weights, so they are refused now or never.
        depth = _design(job, layers, None).depth
        if settings.depth is not None and depth > settings.depth:
            raise DepthError(settings.depth, depth)
    if job.luts is None:
        return Sizing(layers, None)
    if streams or (settings.model.layers and all(layer.kind == "bnn" for layer in layers)):
        try:
            design = _design(job, layers, job.luts, dear=is_retry)
            if design.plan and (settings.depth is None or design.depth <= settings.depth):
                return Sizing(layers, None)
        except LutnetError:
            if streams:
                return Sizing(_narrowed_to_fit(job, layers, int(_MARGIN * job.luts)), None)
    return Sizing(layers, _first_density(job, layers, job.luts))


def is_within_budget(design: MappedDesign) -> bool:
    """False too if no folding of the network meets the limits."""
    try:
        return design.footprint <= (design.options.luts or 0)
    except LutnetError:
        return False


def _rehearsal(job: TrainingJob, layers: Layers, density: float | None) -> ScheduleTrial:
    torch.manual_seed(job.settings.seed)
    trial = ScheduleTrial(job, layers, density, steps=1)
    trial.schedule.step()
    trial.pruner.hold_tables(trial.schedule)
    return trial


def _first_density(job: TrainingJob, layers: Layers, luts: int) -> float:
    # Far more weights than could ever fit would only be slow to count.
    sizes = ScheduleTrial(job, layers, 0, steps=1).pruner.planned.values()
    most = _MOST_WEIGHTS_A_LUT * luts
    density = inf if sum(sizes) <= most else most / sum(size**0.5 for size in sizes)
    for _ in range(_REHEARSALS):
        trial = _rehearsal(job, layers, density)
        area = job.area(trial.model)
        if area <= luts and trial.pruner.kept == trial.pruner.planned:
            break
        density = trial.pruner.density * min(2, luts / max(area, 1))
    return density


def _design(
    job: TrainingJob, layers: Layers, luts: int | None, *, dear: bool = False
) -> MappedDesign:
    """The rehearsal's design, whose `plan` raises if no folding fits in `luts`.

    Tables start as simple functions, which cost less than trained ones. `dear` makes them random.
    """
    model, options = _rehearsal(job, layers, None).model, job.settings
    for layer in model.modules():
        if dear and isinstance(layer, LutLayer):
            layer.tables.data.uniform_()
    # The slowest folding is the smallest, so it is the only one that needs to be counted.
    cycles = options.cycles or _ANY_CYCLES
    options = options.model_copy(update={"luts": luts, "cycles": cycles})
    network = job.network(model.cpu())
    if not network.has_maps and options.depth is None:
        # Given sums, `plan` would also map the whole parallel design, which takes far longer.
        network = with_dense_layers(network, serial=cycles >= len(network.inputs))
    return MappedDesign(network, options)


def _narrowed_to_fit(job: TrainingJob, layers: Layers, luts: int) -> Layers:
    def is_too_large(width: int) -> bool:
        try:
            _ = _design(job, _narrowed(job, layers, width), luts, dear=True).plan
        except LutnetError:
            return True
        return False

    width = bisect_left(range(1, _WIDTHS + 1), True, key=is_too_large)
    layers = _narrowed(job, layers, width)
    if not width:
        _ = _design(job, layers, job.luts).plan  # It refuses, and gives the narrowest size.
    nodes = ", ".join(str(layer.nodes) for layer in layers if layer.nodes)
    log.info("To fit in %d LUTs, the layers are narrowed to %s nodes.", job.luts, nodes)
    return layers


def _narrowed(job: TrainingJob, layers: Layers, width: int) -> Layers:
    """Each layer with `width` parts of its nodes, in a number that tiles and classes divide."""
    readers = [layer.tiles[0] if layer.tiles else 1 for layer in layers[1:]]
    readers.append(sums_for(classes_of(job.target)) if layers[-1].kind == "lut" else 1)
    narrowed = []
    for layer, parts in zip(layers, readers, strict=True):
        if layer.nodes:
            unit = gcd(layer.nodes, lcm(parts, layer.tiles[1] if layer.tiles else 1))
            nodes = unit * max(1, layer.nodes * width // _WIDTHS // unit)
            layer = layer.model_copy(update={"nodes": nodes})
        narrowed.append(layer)
    return tuple(narrowed)
