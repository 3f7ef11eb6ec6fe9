"""Going on from a model: how much training that takes, and which trials."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from lutnet.data.samples import Samples
from lutnet.data.split import some_rows
from lutnet.data.targets import Classes
from lutnet.data.words import quantise
from lutnet.netlist.design import MappedDesign
from lutnet.netlist.network import Network
from lutnet.netlist.nodes import ValueRange
from lutnet.train.settings import Settings
from lutnet.train.trainer.coding import InputCoding, with_sums
from lutnet.train.trainer.effort import WorkPlan
from lutnet.train.trainer.head_shapes import HeadShape, node_inputs
from lutnet.train.trainer.job import TrainingJob
from lutnet.train.trainer.lifted import Lifted, NotLiftableError
from lutnet.train.trainer.loop import TrainingTrial
from lutnet.train.trainer.shapes import class_counts
from lutnet.train.trainer.start_trial import Start, StartTrial

log = logging.getLogger(__name__)

QUICK_EFFORT = 0.07
"""The share of the effort that a model gets at first, if its budget stays about the same. With the
extra trial that only refines it, that is about a tenth of the work."""
MUCH = 0.02
"""If that moves the validation score by more, the data is new to it, and it gets all the effort."""
_SAME_BUDGET = (0.9, 1.25)
_ROWS = 4000


def with_score_word(samples: Samples, settings: Settings, network: Network) -> Samples:
    """Scores that reach a port, or meet one, keep the word that they have in `network`."""
    target = samples.target
    shows_scores = network.scores and (settings.score_ports or settings.threshold_port)
    if shows_scores and isinstance(target, Classes) and not target.score_word:
        coding = ValueRange.union(network.ranges[score] for score in network.scores)
        word = tuple(ValueRange.of_word(coding.width, signed=coding.signed))
        samples = replace(samples, target=target.model_copy(update={"score_word": word}))
    return samples


def prepared(samples: Samples, settings: Settings) -> tuple[Samples, Settings, bool]:
    """With the scores' word and the budget of the start, and whether its head can stay."""
    network = samples.guidance.start
    assert network is not None
    samples = with_score_word(samples, settings, network)
    if not settings.model.is_lut_network or not _lift(samples, settings):
        log.warning(
            "Only a dense network of tables, of at most the family's inputs, can be trained on. "
            "This model gives its ports, and the network behind them is trained afresh."
        )
        return samples, settings, False
    unlimited = settings.model_copy(update={"luts": None})
    footprint = MappedDesign(network, unlimited).footprint
    if settings.luts is None:
        settings = settings.model_copy(
            update={"luts": max(footprint, _least_luts(samples, settings))}
        )
    low, high = _SAME_BUDGET
    is_open = not (settings.model.votes or settings.model.layers)
    return (
        samples,
        settings,
        is_open and low * footprint <= (settings.luts or 0) <= high * footprint + 8,
    )


def start_of(
    samples: Samples, coding: InputCoding, settings: Settings, keeps_head: bool
) -> tuple[InputCoding, Start | None]:
    """The coding with the bits that the model reads, and the model ready for its trials."""
    if not (lifted := settings.model.is_lut_network and _lift(samples, settings)):
        return coding, None
    coding, places = lifted.offered(with_sums(coding, lifted.sums, samples, settings.inputs))
    words = quantise(lifted.network.inputs, samples.take(some_rows(len(samples), _ROWS)))
    return coding, Start(lifted, places, words, keeps_head)


def start_trials(
    job: TrainingJob, start: Start, plan: WorkPlan, fresh: list[Callable[[], TrainingTrial]]
) -> list[Callable[[], TrainingTrial]]:
    """The model takes the place of the first fresh network. With its head, it is also refined."""
    seen = plan.steps * job.settings.training.batch
    trial = partial(StartTrial, job, start, plan.trials[0], seen=seen)
    refined = [partial(trial, 0)] if start.keeps_head else []
    return [*refined, partial(trial, plan.steps), *fresh[1:]]


def _lift(samples: Samples, settings: Settings) -> Lifted | None:
    if (start := samples.guidance.start) is None:
        return None
    try:
        return Lifted(start, node_inputs(settings), is_detector=samples.all_normal)
    except NotLiftableError:
        return None


def _least_luts(samples: Samples, settings: Settings) -> int:
    return HeadShape.of(class_counts(*(each.target for each in samples.outputs)), 1, settings).luts
