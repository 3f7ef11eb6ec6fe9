"""Learning which events share a counter, and with which weights.

A counter and its delay lines cost many times more than an event. So a few counters that each sum
several events give more information per LUT than many counters of one event each. The weights are
learned by gradient descent through a small floating-point network, and are pruned until the front
end fits.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from math import gcd

import numpy as np
import torch
from torch import Tensor, nn

from lutnet.train.settings import Settings
from lutnet.train.signals.features import Event, Feature, Frames, Mix, Simple
from lutnet.train.signals.probe import Labels
from lutnet.train.signals.windows import Windows
from lutnet.train.trainer.learn import limited_threads

_STEPS, _BATCH, _HIDDEN = 2000, 128, 64
_RATE, _DECAY = 0.01, 0.05
_PRUNING = (0.15, 0.7)
"""The part of training in which terms are pruned. Afterwards the weights are rounded."""
_PRUNE_EVERY = 20
_SPARSITY = 0.004
_NOISE = 0.35
"""The noise added to each word, in standard deviations. It models the detail that the LUT network
will not resolve."""
_MOST_WEIGHT = 4


class Mixer:
    """Learns weighted sums of the features in `pool`. Word `n` starts out as feature `n`."""

    def __init__(
        self, pool: Sequence[Simple], frames: Frames, windows: Windows, labels: Labels
    ) -> None:
        self.pool, self.labels = pool, labels
        frames = frames._replace(number=min(len(frames.ages(each)) for each in pool))
        self.counts = torch.empty(len(windows), frames.columns, len(pool), dtype=torch.float16)
        self.deviations = torch.empty(len(pool), 1)
        for index, feature in enumerate(pool):
            sums = windows.sums(feature, frames).T.astype(np.float32)
            self.deviations[index] = deviation = float(sums.std()) + 1
            self.counts[..., index] = torch.from_numpy((sums - sums.mean()) / deviation)

    def mixes(
        self, words: int, cost: Callable[[list[Feature]], float], luts: float, settings: Settings
    ) -> list[Feature]:
        """At most `words` mixes, with as many terms as keep their `cost` within `luts`."""
        steps = int(_STEPS * settings.effort**0.5)
        with limited_threads(1), torch.random.fork_rng(()), torch.enable_grad():  # type: ignore[no-untyped-call]
            torch.manual_seed(settings.seed)
            weights = self._train(words, lambda features: cost(features) <= luts, steps)
        return list(dict.fromkeys(self._features(weights)))

    def _train(self, words: int, fits: Callable[[list[Feature]], bool], steps: int) -> Tensor:
        """The weights of the standardised counts, as [feature, word]."""
        targets, shares = torch.tensor(self.labels.targets), torch.tensor(self.labels.weights)
        starts = torch.eye(len(self.pool), words)
        # The sum of a channel is a word of its own.
        is_event = torch.tensor([isinstance(each, Event) for each in self.pool])
        kept = (is_event[:, None] & is_event[:words]) | (starts > 0)
        weights = nn.Parameter(starts / 2 + 0.01 * torch.randn_like(starts))
        norm = nn.BatchNorm1d(words)
        network = nn.Sequential(
            nn.Flatten(),
            nn.Linear(words * self.counts.shape[1], _HIDDEN),
            nn.SiLU(),
            nn.Linear(_HIDDEN, targets.shape[1]),
        )
        others = [*norm.parameters(), *network.parameters()]
        groups = [{"params": [weights], "weight_decay": 0}, {"params": others}]
        optimiser = torch.optim.AdamW(groups, weight_decay=_DECAY, fused=True)  # type: ignore[arg-type]
        first, last = (int(share * steps) // _PRUNE_EVERY * _PRUNE_EVERY for share in _PRUNING)
        for step in range(steps):
            for group in optimiser.param_groups:
                group["lr"] = _RATE * min((step + 1) / 20, 1, 3 * (1 - step / steps))
            if first < step <= last and step % _PRUNE_EVERY == 0:
                kept = self._pruned(weights.detach() * kept, fits, (last - step) / (last - first))
            rows, used = torch.randint(len(targets), (_BATCH,)), weights * kept
            if step > last:
                used = used + (self._rounded(used.detach())[1] - used).detach()
            sums = self.counts[rows].float() @ used
            coded = 2 * torch.tanh(norm(sums.flatten(0, 1)) / 2).view_as(sums)
            answers = network(coded + _NOISE * torch.randn_like(coded))
            if self.labels.is_value:
                losses = (answers - targets[rows]) ** 2
            else:
                losses = -targets[rows] * answers.log_softmax(1)
            loss = losses.sum(1) @ shares[rows] / _BATCH
            if step < last:
                loss = loss + _SPARSITY * _importance(used).sum()
            optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            optimiser.step()
        return weights.detach() * kept

    def _pruned(
        self, weights: Tensor, fits: Callable[[list[Feature]], bool], left: float
    ) -> Tensor:
        """The mask of the terms to keep, when the share `left` of the pruning is still to come."""
        ranks = _importance(weights).flatten().argsort(descending=True).argsort().view_as(weights)
        counts = range(1, min(int(weights.count_nonzero()), 2 * len(self.pool)) + 1)

        def is_too_many(count: int) -> bool:
            return not fits(self._features(weights * (ranks < count)))

        final = max(1, bisect_left(counts, True, key=is_too_many))
        return (ranks < final * (weights.numel() / final) ** left**1.5) & (weights != 0)

    def _rounded(self, weights: Tensor) -> tuple[Tensor, Tensor]:
        """Round the weights to powers of two, which cost only wiring.

        Returns the integer weights of the raw counts, and their equivalents for the standardised
        counts.
        """
        plain = weights / self.deviations
        units = (plain.abs().amax(0) + 1e-12) / _MOST_WEIGHT * torch.logspace(0, -2, 9, 2)[:, None]
        whole = (plain.abs() / units[:, None]).clamp(1, _MOST_WEIGHT).log2().round().exp2()
        whole *= plain.sign()
        nearest = whole * units[:, None] * self.deviations
        best, words = ((nearest - weights) ** 2).sum(1).argmin(0), torch.arange(len(units[0]))
        return whole[best, :, words].T, nearest[best, :, words].T

    def _features(self, weights: Tensor) -> list[Feature]:
        features: list[Feature] = []
        for column in self._rounded(weights)[0].T.int().tolist():
            terms = [term for term in zip(self.pool, column, strict=True) if term[1]]
            unit = gcd(*(weight for _, weight in terms))
            events = tuple((each, w // unit) for each, w in terms if isinstance(each, Event))
            features += [Mix(events)] if len(events) > 1 else [each for each, _ in terms]
        return features


def _importance(weights: Tensor) -> Tensor:
    """Each term's share in its word."""
    shares: Tensor = weights.abs() / weights.norm(dim=0).clamp(1e-6)
    return shares
