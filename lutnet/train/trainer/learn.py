"""From samples and settings to a Network within the budget."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from math import inf, prod
from pathlib import Path

import numba
import torch
from threadpoolctl import threadpool_limits

from lutnet.data.layout import Layout
from lutnet.data.metrics import measure, measure_for, needs_balance
from lutnet.data.samples import Samples
from lutnet.data.split import split
from lutnet.data.words import quantise
from lutnet.errors import LutnetError
from lutnet.netlist.design import MappedDesign
from lutnet.netlist.evaluate import evaluate_values
from lutnet.netlist.network import Network
from lutnet.netlist.window import Shape
from lutnet.progress import progress
from lutnet.train.settings import Settings
from lutnet.train.trained import Trained
from lutnet.train.trainer import start as starting
from lutnet.train.trainer.architecture import wants_convolutions
from lutnet.train.trainer.augment import teacher_of
from lutnet.train.trainer.checkpoint import Checkpoint
from lutnet.train.trainer.coding import fit_coding, fit_feature_map_coding
from lutnet.train.trainer.convolution_trial import ConvolutionTrial
from lutnet.train.trainer.convolutions import with_convolutions
from lutnet.train.trainer.directions import choose_sums
from lutnet.train.trainer.effort import plan_for
from lutnet.train.trainer.formats import with_formats
from lutnet.train.trainer.head_shapes import sums_for
from lutnet.train.trainer.job import TrainingJob
from lutnet.train.trainer.loop import TrainingTrial, run_trials
from lutnet.train.trainer.lut_trial import LutTrial
from lutnet.train.trainer.novelty import with_room
from lutnet.train.trainer.schedule_trial import ScheduleTrial
from lutnet.train.trainer.shapes import (
    DepthError,
    Limits,
    check_depth,
    class_counts,
    classes_of,
    luts_for,
    scheduled_layers,
)
from lutnet.train.trainer.sizing import is_within_budget, size_layers
from lutnet.train.trainer.start_neurons import NeuronStart
from lutnet.train.trainer.start_trial import Start
from lutnet.train.trainer.training_set import training_set_of, validation_set_of
from lutnet.train.trainer.wild import without_wild_targets
from lutnet.train.trainer.working_point import Alarm

log = logging.getLogger(__name__)

_ATTEMPTS = 4
_RETRY_SHARE = 0.88
_VISITS_A_ROW = 8
_MOST_TABLE_ROWS = 300_000


def learn(
    samples: Samples,
    settings: Settings,
    *,
    checkpoints: Path | None = None,
    validation_samples: Samples | None = None,
) -> Trained:
    """Train on `samples`. A part of them is held out, unless there are `validation_samples`.

    A rerun resumes from the folder `checkpoints`.
    """
    train = partial(_learn, checkpoints=checkpoints, validation_samples=validation_samples)
    if (model := samples.guidance.start) is None:
        return train(samples, settings)
    samples, settings, origin = starting.prepared(samples, settings)
    if not (origin and origin.has_same_budget):
        return train(samples, settings, origin=origin)
    quick = settings.model_copy(update={"effort": starting.QUICK_EFFORT * settings.effort})
    trained = train(samples, quick, origin=origin)
    held = validation_samples or split(samples, settings.training.validation, settings.seed)[1]
    moved = abs(trained.validation - validation_score(model, held, settings))
    if is_new := moved > starting.MUCH + starting.CHANCE_ROWS / len(held):
        log.info("The validation score has moved, so training goes on with all the effort.")
        trained = train(samples, settings, origin=origin)
    if origin.afresh and (is_new or starting.has_room(model, settings)):
        log.info("A new network with the same ports is tried too.")
        try:
            return max(trained, train(samples, origin.afresh), key=lambda each: each.validation)
        except LutnetError as error:
            log.info("The new network is dropped. %s", error)
    return trained


def _learn(
    samples: Samples,
    settings: Settings,
    *,
    checkpoints: Path | None,
    validation_samples: Samples | None,
    origin: starting.Origin | None = None,
) -> Trained:
    targets = [output.target for output in samples.outputs]
    classes = class_counts(*targets)
    if samples.targets is None:
        raise LutnetError("The training samples have no labels.")
    samples, shape = _shaped(samples, settings)
    chosen = wants_convolutions(samples, settings) and with_convolutions(samples, settings)
    settings = chosen or settings
    settings.check_training(max(map(classes_of, targets)))
    _check_outputs(samples, settings)
    _check_device(settings.training.device)
    checkpoint_for = partial(Checkpoint, checkpoints, samples, settings)
    if settings.balance is None:
        settings = settings.model_copy(update={"balance": needs_balance(samples)})
    samples = without_wild_targets(samples)
    feature_map = shape if settings.model.has_windows else None
    roomy = with_room(samples) if samples.all_normal else samples
    samples = replace(samples, words=with_formats(roomy, settings.inputs, feature_map).words)
    luts = luts_for(classes, settings)
    if settings.model.is_lut_network:
        check_depth(classes, luts, settings)
    word, levels = getattr(samples.target, "score_word", None), settings.most_levels
    has_alarm = samples.all_normal or settings.false_positive_rate or settings.threshold_port
    # The check of an anomaly's inputs takes the score's top bit.
    greatest = word and (word[1] - 1) // 2 if samples.all_normal else word and word[1]
    is_graded = bool(has_alarm) or 0 in map(classes_of, targets)
    limits = Limits(luts, levels and levels * settings.stages, greatest, is_graded)
    if validation_samples is None:
        seen, held = split(samples, settings.training.validation, settings.seed)
    else:
        seen, held = samples, validation_samples

    with limited_threads(settings.training.threads), torch.random.fork_rng():
        start: Start | NeuronStart | None = None
        if origin:
            coding, start = starting.start_of(origin, seen, settings)
        elif settings.model.has_windows:
            coding = fit_feature_map_coding(seen, settings.inputs, shape)
        else:
            coding = fit_coding(seen, settings.inputs)
        with progress("Training the teacher"):
            teach = teacher_of(seen, held, coding, settings)
        is_table = not (seen.all_normal or seen.guidance.augment)
        if teach and is_table and luts and settings.model.is_lut_network and not start:
            sums = choose_sums(seen, coding, teach, settings, luts, limits.levels)
            coding = fit_coding(seen, settings.inputs, sums) if sums else coding
        if coding.sums:
            limits = limits._replace(adder_levels=int(coding.adder_sizes(settings.target)[1].max()))
        plan = plan_for(limits, classes, len(seen), settings)
        rows = plan.steps * settings.training.batch * max(1, len(plan.trials)) // _VISITS_A_ROW
        if samples.image_shape is None:
            rows = min(rows, int(_MOST_TABLE_ROWS * max(1, settings.effort)))
        training_set = training_set_of(seen, coding, settings, rows, teach)
        validation = validation_set_of(held, coding, settings, training_set)
        job = TrainingJob(settings, luts, samples.target, coding, training_set, validation)
        alarm = Alarm(seen, held, coding, settings, luts) if has_alarm else None
        job = replace(job, other_targets=tuple(targets[1:]), alarm=alarm)
        job = replace(job, kept_words=getattr(samples.guidance.start, "inputs", ()))
        job = replace(job, set_start=start if isinstance(start, NeuronStart) else None)
        if chosen or (start and settings.model.has_windows and settings.cycles and luts):
            trials = _as_it_is(job, start)
            trials.append(partial(ConvolutionTrial, job, plan.steps))
            model, history = run_trials(job, plan, trials, checkpoint_for(0))
            network = job.network(model)
        else:
            network, history = _train_within_budget(job, limits, len(seen), checkpoint_for, start)

    if alarm:
        alarm.check_rate(network)
    network = network.replace(layout=samples.layout)
    score = validation_score(network, held, settings)
    return Trained(network=network, validation=score, history=history, luts=luts)


def _check_outputs(samples: Samples, settings: Settings) -> None:
    asked = "--threshold-port" if settings.threshold_port else "--false-positive-rate"
    has_alarm = settings.threshold_port or settings.false_positive_rate
    if has_alarm and classes_of(samples.target) != 2:
        raise LutnetError(f"{asked} needs two classes or --task anomaly, as the first output.")
    if settings.model.has_windows and (settings.threshold_port or samples.all_normal):
        raise LutnetError("--task anomaly and --threshold-port take no layer with a `kernel`.")
    if samples.other_targets and not settings.model.is_lut_network:
        raise LutnetError("Several outputs need a network of kind lut, with one `k`.")


def validation_score(network: Network, held: Samples, settings: Settings) -> float:
    """The mean over the outputs."""
    numbers = [output.value for output in network.outputs]
    results, scores = evaluate_values(network, quantise(network.inputs, held), numbers).T, []
    for output, labelled, found in zip(network.outputs, held.outputs, results, strict=True):
        assert labelled.targets is not None
        quality = measure(output.target, labelled.targets, found, weights=held.weights)
        scores.append(getattr(quality, measure_for(output.target, balance=bool(settings.balance))))
    return float(sum(scores) / len(scores))


def _train_within_budget(
    job: TrainingJob,
    aim: Limits,
    samples: int,
    checkpoint_for: Callable[[int], Checkpoint],
    start: Start | NeuronStart | None,
) -> tuple[Network, list[dict[str, float]]]:
    """Train, and aim lower for as long as the design turns out over the budget.

    Training meets the footprint of a parallel design exactly. Its depth and delay, and the LUTs of
    a folded design, are known only roughly until it is trained.
    """
    settings = job.settings
    classes, late = class_counts(job.target, *job.other_targets), []
    for attempt in range(_ATTEMPTS):
        job = replace(job, luts=aim.luts, levels=aim.levels)
        plan, may_fold = plan_for(aim, classes, samples, settings), False
        makers: list[Callable[[], TrainingTrial]] = [
            partial(LutTrial, job, layers, plan.steps) for layers in plan.trials
        ]
        if isinstance(start, Start) and not attempt:
            makers = starting.start_trials(job, start, plan, makers)
        if not makers:
            layers = scheduled_layers(aim, classes_of(job.target), job.coding.size, settings)
            sizing = size_layers(job, layers, is_retry=attempt > 0)
            makers = [] if attempt else _as_it_is(job, start, sizing.density)
            makers.append(partial(ScheduleTrial, job, *sizing, plan.steps))
            may_fold = sizing.density is None and settings.luts is not None
        model, history = run_trials(job, plan, makers, checkpoint_for(attempt))
        design = MappedDesign(job.network(model), settings)
        if may_fold and attempt < _ATTEMPTS - 1 and not is_within_budget(design):
            aim = aim._replace(luts=int(_RETRY_SHARE * (aim.luts or 0)))
            log.info("The design is over its budget, so a smaller one is trained.")
        elif not design.excess_levels:
            return design.network, history
        else:
            late.append((design, history))
            if not plan.trials or not aim.levels:
                break
            # The last attempt is the shallowest network that there is.
            is_least = all(layers[0].nodes == sums_for(classes) for layers in plan.trials)
            lower = 0 if is_least or attempt >= _ATTEMPTS - 2 else aim.levels - design.excess_levels
            aim = aim._replace(levels=max(0, lower))
            log.info("The design is over its limit on depth or time: a shallower one is trained.")
    least = min(design.depth for design, _ in late)
    if settings.depth is not None and least > settings.depth:
        raise DepthError(settings.depth, least)
    # Delays are only estimated, so the flow decides whether a design that is too slow is refused.
    design, history = min(late, key=lambda pair: pair[0].period)
    return design.network, history


def _as_it_is(
    job: TrainingJob, start: Start | NeuronStart | None, density: float | None = None
) -> list[Callable[[], TrainingTrial]]:
    """Binary neurons that are within the budget also compete untrained, so none get worse."""
    if not (isinstance(start, NeuronStart) and start.fits):
        return []
    layers = job.settings.model.layers or ()
    return [partial(ScheduleTrial, job, layers, None if density is None else inf, 0)]


def _shaped(samples: Samples, settings: Settings) -> tuple[Samples, Shape | None]:
    """The samples, and their shape as a feature map if they have one."""
    shape, has_windows = settings.inputs.shape, settings.model.has_windows
    if shape is None:
        return samples, samples.image_shape or (
            samples.layout.feature_map if samples.layout else None
        )
    if prod(shape) != len(samples.names) or samples.categories:
        numbers = len(samples.names) - len(samples.categories)
        raise LutnetError(
            f"`inputs.shape` is {list(shape)}, which takes {prod(shape)} features, all numbers. "
            f"The data has {len(samples.names)}, of which {numbers} are numbers."
        )
    feature_map = shape[0], prod(shape[1:-1]), shape[-1]
    if samples.layout is None or len(samples.layout.shape) == 1:
        samples = replace(samples, layout=Layout(shape=shape))
    # Where no convolution reads it, the shape of an image can only declare pictures.
    if samples.image_shape or (len(shape) == 3 and not has_windows):
        samples = replace(samples, image_shape=feature_map)
    return samples, feature_map


def _check_device(name: str) -> None:
    try:
        torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0]
        raise LutnetError(f"torch cannot use the device {name!r}: {reason}") from None


@contextmanager
def limited_threads(count: int | None) -> Iterator[None]:
    """Work on so many threads, or on all. Matrix products take one, so that results repeat."""
    before = numba.get_num_threads(), torch.get_num_threads()
    count = min(count or before[0], numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    numba.set_num_threads(count)
    torch.set_num_threads(count)
    try:
        with threadpool_limits({"openmp": count, "blas": 1}):
            yield
    finally:
        numba.set_num_threads(before[0])
        torch.set_num_threads(before[1])
