"""How training time is spent: on more steps for a large network, on search for a small one.

Work is counted, not timed, so that a seed gives the same model on a slow machine. Its unit is one
node trained on one sample.
"""

from dataclasses import dataclass

from lutnet.train.settings import Layers, Settings
from lutnet.train.trainer.head_shapes import ClassCounts, sums_for
from lutnet.train.trainer.shapes import Limits, lut_layers

POLISH_ROUND = 1e9
_WORK = 6e9  # At effort 1.
_LARGE_SAMPLES = 1_500_000  # The least that a large network sees at effort 1, whatever the work.
_FULL_SIZE = 4000  # With fewer samples than this there is less to learn, and less work.
_STEP_OVERHEAD = 100  # In nodes.
_TRIAL_SAMPLES = 1_200_000
_MOST_TRIALS = 10
_LEAST_STEPS = 100
_BNN_SAMPLES = 2_000_000
_CONVOLUTION_SAMPLES = 500_000
# Factors on the votes' share. A small design for two classes is often best as a tree to one vote.
_VOTE_SHARES = {
    "one sum": (0.7, 0.3, 0.0, 1.0, 0.15),
    "graded": (0.7, 1.0, 0.5),
    "several": (1.0, 0.6, 1.3),
}


@dataclass(frozen=True)
class WorkPlan:
    """What is trained, and for how long."""

    trials: tuple[Layers, ...]
    """The layers of each LUT network to try; none if the layers follow the schedule."""
    steps: int
    refining: float = 0
    """The work of discrete refinement after each trial."""
    polish_rounds: int = 0
    """Further rounds of it for the best trial."""


def plan_for(limits: Limits, classes: ClassCounts, samples: int, settings: Settings) -> WorkPlan:
    """Share the effort out, for a training set of so many `samples`."""
    batch, steps, luts = settings.training.batch, settings.training.steps, limits.luts
    effort = settings.effort * min(1, samples / _FULL_SIZE) ** 0.5
    if not settings.model.is_lut_network:
        seen = _CONVOLUTION_SAMPLES if settings.model.has_windows else _BNN_SAMPLES
        return WorkPlan((), steps or max(_LEAST_STEPS, int(effort * seen / batch)))
    has_one_sum = sums_for(classes) == 1
    kind = "several" if not has_one_sum else "graded" if limits.is_graded else "one sum"
    vote_shares = _VOTE_SHARES[kind]
    first = lut_layers(limits, classes, settings, vote_shares[0])
    step = batch * (sum(layer.nodes or 0 for layer in first) + _STEP_OVERHEAD)
    # Refinement gains much where there is one sum, and little, slowly, where there are several.
    refining = 1.0 if has_one_sum else 0.15
    if steps:
        return WorkPlan((first,), steps, refining * step * steps)

    work, trials, polish_rounds = effort * _WORK, 1, 0
    if has_one_sum and luts is not None:
        polish_rounds = int(0.5 * work / POLISH_ROUND)
        work -= polish_rounds * POLISH_ROUND
    if luts is not None:
        # Several sums gain from long training more than from a choice of shapes.
        least = step * _TRIAL_SAMPLES / batch * (1 if has_one_sum else 12)
        trials = max(1, int(min(work / (1 + refining) / least, _MOST_TRIALS * effort**0.5)))
    shapes = (
        lut_layers(limits, classes, settings, vote_shares[i % len(vote_shares)])
        for i in range(trials)
    )
    work /= trials * (1 + refining)
    steps = int(work / step if trials > 1 else max(work / step, effort * _LARGE_SAMPLES / batch))
    return WorkPlan(tuple(shapes), max(_LEAST_STEPS, steps), refining * work, polish_rounds)
