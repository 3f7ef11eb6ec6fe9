"""Choosing a convolutional network for pictures, from the limits and the effort.

Widths are sized on the folding planner's guess for an untrained network. Training starts a little
wider, and `ConvolutionTrial` prunes that to the planner's count.
"""

import logging
from dataclasses import replace
from math import prod
from typing import NamedTuple

import torch
from torch import nn

from lutnet.data.quantisers import Range
from lutnet.data.samples import Samples
from lutnet.errors import LutnetError
from lutnet.netlist import folding
from lutnet.netlist.design import CLOCK_MARGIN, MappedDesign
from lutnet.netlist.network import Network
from lutnet.train.export import export
from lutnet.train.heads import ValueHead
from lutnet.train.lutnet import Neurons
from lutnet.train.settings import Model, Settings
from lutnet.train.trainer.architecture import Architecture
from lutnet.train.trainer.effort import plan_for
from lutnet.train.trainer.layered import Layered
from lutnet.train.trainer.shapes import Limits, classes_of

log = logging.getLogger(__name__)

_LEAST_WIDTH, _MOST_WIDTH = 6, 64
_SURPLUS = 1.2
_GUESSES = 3
_AREA_EXPONENT = 1.4
"""The area grows about as this power of the width."""
_WORTH_OF_BITS = {1: 1.0, 2: 1.7, 3: 2.0}
"""A channel that gives so many bits is taken to be worth so many that give one."""
_USUAL_SAMPLES = 500_000
_USUAL_PRODUCTS = 6_000_000
"""The multiplications a picture that training on the usual samples can afford."""


class _Sized(NamedTuple):
    architecture: Architecture
    input_bits: int
    width: float


def with_convolutions(samples: Samples, settings: Settings) -> Settings | None:
    """`settings` with the layers, the input bits and the steps; None if no such network fits."""
    assert samples.image_shape and settings.cycles and settings.luts
    classes, cycles = classes_of(samples.target), settings.cycles
    streamed = settings.model_copy(update={"model": Model(layers=[{"nodes": 1, "kernel": 1}])})  # type: ignore[arg-type]
    steps = plan_for(Limits(settings.luts), classes, len(samples), streamed).steps
    # More effort goes to a larger network and to longer training alike, unless the steps are fixed.
    share = steps * settings.training.batch / _USUAL_SAMPLES
    products = _USUAL_PRODUCTS * max(1, share if settings.training.steps else share**0.5)

    with torch.random.fork_rng():
        torch.manual_seed(settings.seed)
        architecture = Architecture(samples.image_shape, classes, cycles, bits=2)
        widest = _widest_trainable(architecture, products)
        best = _fitted(architecture, widest, samples, settings)
        # A tight budget may be better spent on channels, and a loose one on a third bit.
        bits = 3 if best.width >= widest else 1
        other = _fitted(replace(architecture, bits=bits), widest, samples, settings)
        best = max(best, other, key=_worth)
        if obstacle := _obstacle(best, settings):
            log.warning(
                "No convolutional network meets these limits. %s A dense network is trained "
                "instead, which takes a whole picture at once.",
                obstacle,
            )
            return None
        width = min(widest, _SURPLUS * max(best.width, _LEAST_WIDTH))
        if not settings.training.steps:
            work = _products(best.architecture, best.width) / _USUAL_PRODUCTS
            steps = int(steps / max(1, work))
    if widest <= best.width < _MOST_WIDTH:
        log.info("The budget would hold a wider network, which more --effort would train.")
    layers = best.architecture.layers(width)
    inputs = {"coding": settings.inputs.scheme, "bits": best.input_bits}
    return settings.model_copy(
        update={
            "model": Model(layers=layers),
            "inputs": settings.inputs.model_copy(update=inputs),
            "training": settings.training.model_copy(update={"steps": steps}),
        }
    )


def smallest_core(network: Network, settings: Settings) -> MappedDesign:
    """Within the limits on cycles and RAM, and with the stages that a board adds for its clock."""
    options = settings.model_copy(update={"luts": None})
    design = MappedDesign(network, options)
    if not options.clock or options.pipeline:
        return design
    stages = design.pipeline_for(CLOCK_MARGIN * 1e6 / options.clock)
    staged = MappedDesign(network, options.model_copy(update={"pipeline": stages}))
    return max(design, staged, key=lambda each: each.luts) if stages else design


def _worth(sized: _Sized) -> float:
    """Of networks that are too narrow, that with the fewest bits comes nearest to fitting."""
    bits = sized.architecture.bits
    return sized.width * _WORTH_OF_BITS[bits] if sized.width >= _LEAST_WIDTH else -bits


def _modules(architecture: Architecture, input_bits: int, width: float) -> nn.Sequential:
    classes = architecture.classes
    built = Layered(architecture.layers(width), architecture.shape, input_bits, classes, 0)
    return nn.Sequential(*built.modules, *([] if classes else [ValueHead(prod(built.shape))]))


def _products(architecture: Architecture, width: float) -> int:
    """The multiplications for one picture."""
    with torch.device("meta"):
        modules = _modules(architecture, 1, width)
    layers = [each for each in modules if isinstance(each, Neurons)]
    return sum(each.weight.numel() * each.window.positions for each in layers)  # type: ignore[union-attr, operator, misc]


def _widest_trainable(architecture: Architecture, products: float) -> int:
    width = _LEAST_WIDTH
    while width < _MOST_WIDTH and _products(architecture, width + 2) <= products:
        width += 2
    return width


def _rehearsal(sized: _Sized) -> Network:
    """Random weights that are pruned as planned, and cost what trained ones do."""
    model = _modules(*sized)
    for layer in model:
        if isinstance(layer, Neurons):
            layer.prune(layer.plan.prune)
    names = map(str, range(prod(sized.architecture.shape)))
    return export(model, [Range(name=name, bits=sized.input_bits, low=0, step=1) for name in names])


def _fitted(
    architecture: Architecture, widest: int, samples: Samples, settings: Settings
) -> _Sized:
    """About the widest that is within the budget, up to `widest`."""
    assert settings.luts and settings.cycles
    input_bits = settings.inputs.bits or architecture.input_bits(samples)
    sized = _Sized(architecture, input_bits, widest)
    for _ in range(_GUESSES):
        luts = folding.guess(_rehearsal(sized), settings.target, settings.cycles, settings.ram)
        width = min(widest, sized.width * (settings.luts / luts) ** (1 / _AREA_EXPONENT))
        width = max(width, sized.width / 4)
        is_settled = abs(width / sized.width - 1) < 0.05
        if is_settled or (sized.width == _LEAST_WIDTH and width < _LEAST_WIDTH):
            return sized._replace(width=width)
        sized = sized._replace(width=max(width, _LEAST_WIDTH))
    return sized


def _obstacle(sized: _Sized, settings: Settings) -> str | None:
    """Why pruning may not reach the limits, by the planner's count for the narrowest network."""
    network = _rehearsal(sized._replace(width=_LEAST_WIDTH))
    try:
        design = smallest_core(network, settings)
        if design.footprint > (settings.luts or 0):
            return f"The smallest takes about {design.footprint:,} LUTs."
    except LutnetError as error:
        return str(error)
    return "It would be over the limit on depth or time." if design.excess_levels else None
