"""Going on from a model: how much training that takes, and which trials."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from pydantic import ValidationError

from lutnet.data.samples import Samples
from lutnet.data.split import some_rows
from lutnet.data.targets import Classes
from lutnet.data.words import quantise
from lutnet.errors import LutnetError
from lutnet.netlist.design import MappedDesign
from lutnet.netlist.network import Network
from lutnet.netlist.nodes import ValueRange
from lutnet.train.settings import Model, Settings
from lutnet.train.trainer.coding import InputCoding, fit_coding
from lutnet.train.trainer.effort import WorkPlan
from lutnet.train.trainer.head_shapes import HeadShape, node_inputs
from lutnet.train.trainer.job import TrainingJob
from lutnet.train.trainer.lifted import Lifted, NotLiftableError
from lutnet.train.trainer.lifted_convolutions import lifted_convolutions
from lutnet.train.trainer.lifted_neurons import DenseLifter, LiftedNeurons
from lutnet.train.trainer.loop import TrainingTrial
from lutnet.train.trainer.shapes import class_counts
from lutnet.train.trainer.sizing import is_within_budget
from lutnet.train.trainer.start_neurons import NeuronStart, kept_coding
from lutnet.train.trainer.start_trial import Start, StartTrial

log = logging.getLogger(__name__)

QUICK_EFFORT = 0.07
"""The share of the effort that a model gets at first, if its budget stays about the same. With the
extra trial that only refines it, that is about a tenth of the work."""
MUCH = 0.02
"""If that moves the validation score by more, the data is new to it, and it gets all the effort."""
CHANCE_ROWS = 2
"""So many more validation rows may change by chance."""
_LEAST_BUDGET, _MOST_BUDGET = 0.9, 1.25
"""Within these multiples of its footprint, a model's budget counts as the same."""
_ROWS = 4000


def with_score_word(samples: Samples, settings: Settings, network: Network) -> Samples:
    """Scores that reach a port, or meet one, keep the word that they have in `network`."""
    target = samples.target
    if len(network.scores) == 2 and (settings.false_positive_rate or settings.threshold_port):
        if settings.score_ports:
            raise LutnetError(
                "--start keeps the ports, and a threshold would replace this model's two scores by "
                "their difference. Give --no-scores, or train without --start."
            )
        return samples
    shows_scores = network.scores and (settings.score_ports or settings.threshold_port)
    if shows_scores and isinstance(target, Classes) and not target.score_word:
        coding = ValueRange.union(network.ranges[score] for score in network.scores)
        word = tuple(ValueRange.of_word(coding.width, signed=coding.signed))
        samples = replace(samples, target=target.model_copy(update={"score_word": word}))
    return samples


class Origin(NamedTuple):
    """The model to go on from, taken apart."""

    lifted: Lifted | LiftedNeurons
    has_same_budget: bool
    """Whether the budget is about the one that the model was made for, so that it need not change
    shape."""
    afresh: Settings | None = None
    """Those of a rival that is trained from nothing, if the data is new or the budget much larger.
    Dense binary neurons need one, since they gain no neurons and no input bits."""


def prepared(samples: Samples, settings: Settings) -> tuple[Samples, Settings, Origin | None]:
    """The samples with the scores' word of the start, and the settings with its budget and layers.

    There is no origin if the model gives only its ports.
    """
    network = samples.guidance.start
    assert network is not None
    samples = with_score_word(samples, settings, network)
    if not (lifted := _lift(network, settings)):
        log.warning(
            "Training cannot go on from the layers of this model%s. It gives its ports, and the "
            "network behind them is trained afresh.",
            "" if settings.model == Model() else " with this `model`",
        )
        return samples, settings, None
    if settings.luts is None and not network.has_maps:
        luts = max(parallel_footprint(network, settings), _least_luts(samples, settings))
        settings = settings.model_copy(update={"luts": luts})
    if isinstance(lifted, LiftedNeurons):
        own = settings.model_copy(update={"model": Model(layers=lifted.listed)})
        fits = settings.luts is None or is_within_budget(MappedDesign(network, own))
        model = Model(kind="bnn") if settings.model == Model() else settings.model
        afresh = None if network.has_maps else settings.model_copy(update={"model": model})
        return samples, own, Origin(lifted, fits, afresh)
    is_open = not (settings.model.votes or settings.model.layers)
    is_same = not has_room(network, settings) and (
        _LEAST_BUDGET * parallel_footprint(network, settings) <= (settings.luts or 0)
    )
    return samples, settings, Origin(lifted, is_open and is_same)


def parallel_footprint(network: Network, settings: Settings) -> int:
    return MappedDesign(network, settings.model_copy(update={"luts": None})).footprint


def has_room(network: Network, settings: Settings) -> bool:
    """Whether the budget is much larger than the model."""
    return (settings.luts or 0) > _MOST_BUDGET * parallel_footprint(network, settings) + 8


def start_of(
    origin: Origin, samples: Samples, settings: Settings
) -> tuple[InputCoding, Start | NeuronStart]:
    """The coding with the bits that the model reads, and the model ready for its trials."""
    lifted = origin.lifted
    words = quantise(lifted.network.inputs, samples.take(some_rows(len(samples), _ROWS)))
    if isinstance(lifted, LiftedNeurons):
        coding = kept_coding(lifted, samples)
        return coding, NeuronStart(lifted, coding, words, origin.has_same_budget)
    coding, places = lifted.offered(fit_coding(samples, settings.inputs, lifted.sums))
    return coding, Start(lifted, places, words, origin.has_same_budget)


def start_trials(
    job: TrainingJob, start: Start, plan: WorkPlan, fresh: list[Callable[[], TrainingTrial]]
) -> list[Callable[[], TrainingTrial]]:
    """The model takes the place of the first fresh network. With its head, it is also refined."""
    seen = plan.steps * job.settings.training.batch
    trial = partial(StartTrial, job, start, plan.trials[0], seen=seen)
    refined = [partial(trial, 0)] if start.keeps_head else []
    return [*refined, partial(trial, plan.steps), *fresh[1:]]


def _lift(network: Network, settings: Settings) -> Lifted | LiftedNeurons | None:
    """As tables or as binary neurons, unless `model` asks for another kind of network."""
    model = settings.model
    if model.is_lut_network:
        with suppress(NotLiftableError):
            return Lifted(network, node_inputs(settings))
    try:
        lifted = lifted_convolutions(network) if network.has_maps else DenseLifter(network).lifted()
    except (NotLiftableError, ValidationError):
        return None
    kinds = {layer.kind for layer in lifted.listed}
    asked = {layer.kind for layer in model.layers or ()} or {model.kind}
    is_asked = (
        kinds <= asked | {"bnn"} and asked != {"lut"} and model.has_windows == network.has_maps
    )
    has_alarm = settings.false_positive_rate or settings.threshold_port
    # Binary neurons give a score for each class, and tables cannot be narrowed to be folded.
    changes_ports = settings.score_ports and len(network.scores) == 1 and not has_alarm
    cannot_fold = settings.folds is not None and "lutnet" in kinds
    return lifted if (is_asked or model == Model()) and not (changes_ports or cannot_fold) else None


def _least_luts(samples: Samples, settings: Settings) -> int:
    return HeadShape.of(class_counts(*(each.target for each in samples.outputs)), 1, settings).luts
