"""The area penalty, which makes training prune the network down to its budget.

Each adder, comparator and hidden node adds its LUT cost to the loss. Inputs are rewired away from
nodes that help too little, and a node that nothing reads is removed. A source of cost c, on which
the pins of live nodes put a total weight u, adds `penalty * c * log(u + 0.3)`, so its readers share
its cost. The penalty is steered to make the area fall from the wide start to the budget. Below the
budget it turns into a small reward, which brings unread nodes back.
"""

import numpy as np
from numpy.typing import NDArray

from lutnet.train.kernels.update import add_usage
from lutnet.train.optimiser import REDRAW_EVERY, LutOptimiser
from lutnet.train.trainer.job import TrainingJob
from lutnet.train.trainer.lut_network import LutNetwork
from lutnet.train.trainer.shapes import node_cost

_FIRM_USE = 0.3
_START, _END = 0.1, 0.6
_MOST_RECOUNTS = 12
_STEPS_A_RECOUNT = 27  # Mapping the network takes about as long as this many steps.
_SMALL_PENALTY = 0.004
_PRESSURE_LIMITS = (-3, 13)
_STEERING = 40
_DAMPING = 1.5
"""The area answers late, so a pressure that only builds up would swing and prune too much."""


def value_costs(job: TrainingJob, network: LutNetwork) -> NDArray[np.float64]:
    """The LUTs of each value, but for the voting nodes, which are counted with the head."""
    hidden = np.full(network.firsts[-2] - network.firsts[0], node_cost(job.settings))
    return np.concatenate([job.bit_costs, hidden, np.zeros(network.layers[-1].nodes)])


class AreaPenalty:
    def __init__(
        self, job: TrainingJob, network: LutNetwork, optimiser: LutOptimiser, rest: int
    ) -> None:
        """`rest` is the likely area of the voting nodes and the head."""
        self.job, self.network, self.optimiser, self.luts = job, network, optimiser, job.luts or 0
        self.costs = np.concatenate([value_costs(job, network), job.adder_sizes[0]])
        """Of each value, and then of each word that the encoder reads."""
        self.words = job.coding.features + network.firsts[-1]
        """The place in `costs` of the word of each of the encoder's bits."""
        self.state = {"pressure": 1.0, "rest": float(rest), "start": 0.0}
        """The penalty on a log scale, the area that `costs` leaves out, and the area at first."""

    def usage(self, *, hard: bool = False) -> tuple[NDArray[np.float64], list[NDArray[np.int32]]]:
        """The weight on each value, and the live nodes of each layer; `hard` is as exported."""
        usage = np.zeros(self.network.firsts[-1])
        usage[self.network.firsts[-2] :] = 1
        live: list[NDArray[np.int32]] = []
        for layer in reversed(self.network.layers):
            nodes = np.flatnonzero(usage[layer.in_features :][: layer.nodes]).astype(np.int32)
            wiring = layer.wiring.numpy(force=True)
            if hard:
                is_best = wiring.argmax(axis=0) == np.arange(len(wiring))[:, None, None]
                wiring = is_best.astype(np.float32)
            add_usage(wiring, layer.sources.numpy(force=True), nodes, usage)
            live.insert(0, nodes)
        return usage, live

    def update(self, usage: NDArray[np.float64]) -> None:
        """Steer the penalty and set it on the candidates. Call it after each redraw."""
        state, done, steps = self.state, self.optimiser.done, self.optimiser.steps
        pruned = min(1.0, (done / steps - _START) / (_END - _START))
        if pruned <= 0:
            return
        recounts = min(_MOST_RECOUNTS, 1 + steps // _STEPS_A_RECOUNT)
        plain = float(self.costs @ (self._with_words(self.usage(hard=True)[0]) > 0))
        if pruned > 0.5 and done * recounts % steps < REDRAW_EVERY * recounts:
            # Passes and mapping merge and pair what the plain sum of costs counts apart.
            state["rest"] = self.job.area(self.network.model) - plain
        usage = self._with_words(usage)
        area = float(self.costs @ np.minimum(1, usage / _FIRM_USE))
        # A candidate that loses its pin takes no area, so in the end only the winners count.
        area += pruned**2 * (plain - area)
        state["start"] = state["start"] or area
        room = max(0.5, self.luts - state["rest"])
        wanted = room + max(0, state["start"] - room) * (1 - pruned) ** 2
        excess = np.clip(10 * (area / wanted - 1), -1, 1)
        pull = excess * min(0.5, _STEERING * REDRAW_EVERY / steps)
        state["pressure"] = float(np.clip(state["pressure"] + pull, *_PRESSURE_LIMITS))
        penalty = _SMALL_PENALTY * np.sinh(state["pressure"] + _DAMPING * excess)
        penalties = (penalty * self.costs / (usage + _FIRM_USE)).astype(np.float32)
        penalties[: len(self.words)] += penalties[self.words]
        for each in self.optimiser.states:
            penalties.take(each.layer.sources.numpy(force=True).ravel(), out=each.penalties.ravel())

    def _with_words(self, usage: NDArray[np.float64]) -> NDArray[np.float64]:
        """A word is used as much as all its bits together."""
        whole = np.bincount(self.words, usage[: len(self.words)], len(self.costs))
        return np.concatenate([usage, whole[len(usage) :]])
