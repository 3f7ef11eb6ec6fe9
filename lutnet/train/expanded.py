"""The tables that take the place of a pruned layer's XNORs, and their counts."""

from collections.abc import Sequence

import torch
from torch import Tensor

from lutnet.netlist.layers import LayerBuilder, Part
from lutnet.netlist.nodes import Sum
from lutnet.train.gradients import straight_through
from lutnet.train.lut import LutLayer

_FIRST_SLOPE = 0.3
_STEEPNESS = 3.0
_UNREAD_SHARE = 0.3
_REDRAWS = 8


class Tables(LutLayer):
    """For each of `count` weights, a table of `k` pins for each of the input's `levels`.

    Nodes are numbered level by level. Training reads an entry as its rounded value, but for a
    ramp round 0.5, and the gradient passes straight through. A pin that Logic Shrinkage has removed
    reads 0.
    """

    owners: Tensor
    """The neuron that counts each weight's tables."""
    live: Tensor
    """[node, pin]: false once the pin is removed."""
    chances: Tensor
    """How often each input is offered to a pin."""

    def __init__(
        self, in_features: int, neurons: int, levels: int, count: int, k: int, outputs: int = 1
    ) -> None:
        super().__init__(in_features, levels * count, k, outputs=outputs)
        self.neurons, self.levels = neurons, levels
        self.register_buffer("owners", torch.zeros(count, dtype=torch.long))
        self.register_buffer("live", torch.ones(self.nodes, k, dtype=torch.bool))
        self.register_buffer("chances", torch.ones(in_features))

    def start_from(self, weights: Tensor, mask: Tensor) -> None:
        """Take over from `weights`, [neuron, input], of which `mask` marks those that are left.

        Pin 0 is the weight's own input and the others are drawn at random. Each table starts as
        the sum of its own weight's product and those of the pruned weights on its other pins.
        """
        self._start_entries(self._start_pins(weights, mask)[:, None])

    def totals(self, x: Tensor) -> Tensor:
        """How many of each neuron's tables give 1, [level, neuron, sample]."""
        return self._sum_by_neuron(self(x).T)

    def sizes(self) -> Tensor:
        """How many tables each neuron counts at each level."""
        return self.owners.bincount(minlength=self.neurons)

    def shrink(self, share: float) -> None:
        """Logic Shrinkage: remove the least salient pins, until `share` of all are gone.

        A pin's salience is the sum of the changes that it makes to the table's entries. Removing
        it averages each such pair of entries.
        """
        entries = self._spread(self.tables.detach().view(self.out_features, -1))
        entries = entries.view(self.nodes, self.outputs, -1)
        partners = [torch.arange(1 << self.k) ^ 1 << pin for pin in range(self.k)]
        changes = [(entries - entries[..., other]).abs().sum(dim=(1, 2)) for other in partners]
        salience = torch.where(self.live, torch.stack(changes, dim=1), -1.0).flatten()
        self.live.view(-1)[salience.argsort(stable=True)[: round(share * len(salience))]] = False
        for live, other in zip(self.live.T, partners, strict=True):
            entries = torch.where(live[:, None, None], entries, (entries + entries[..., other]) / 2)
        self.tables.data.copy_(entries.flatten(1))

    def add_sums(
        self,
        builder: LayerBuilder,
        sources: Sequence[int],
        name: str,
        part: Part,
        weights: Tensor,
        biases: Sequence[int],
    ) -> Sequence[int]:
        """Add the tables and each neuron's sum of them, with `weights` as [level, neuron]."""
        bits = builder.add_nodes(f"{name}_tables", self.luts(sources))
        nodes = tuple(
            Sum(sources=tuple(bits[node] for node in own), weights=factors, bias=bias)
            for (own, factors), bias in zip(self._terms(weights), biases, strict=True)
        )
        return builder.add_nodes(name, nodes, part)

    def operands(self) -> tuple[Tensor, Tensor]:
        ramp = ((self.tables.detach() - 0.5) * _STEEPNESS + 0.5).clamp(0, 1)
        tables = straight_through(ramp, self.tables)
        return tables, self.wiring if self.live.all() else self.wiring * self.live

    def _terms(self, weights: Tensor) -> list[tuple[list[int], tuple[int, ...]]]:
        """Each neuron's nodes, and the weight of each."""
        owners = self.owners.cpu()
        factors, owners = weights[:, owners].flatten(), owners.repeat(self.levels)
        groups = owners.argsort(stable=True).split(owners.bincount(minlength=self.neurons).tolist())  # type: ignore[no-untyped-call]
        return [(nodes.tolist(), tuple(factors[nodes].tolist())) for nodes in groups]

    def _entries(self) -> Tensor:
        return self._spread(super()._entries())

    def _spread(self, entries: Tensor) -> Tensor:
        """Copy the entries that are in use to the addresses that removed pins cannot reach."""
        addresses = torch.arange(1 << self.k, device=entries.device)
        reach = (self.live.long() << addresses[: self.k]).sum(dim=1, keepdim=True)
        return entries.gather(1, addresses & reach.repeat_interleave(self.outputs, dim=0))

    def _sum_by_neuron(self, bits: Tensor) -> Tensor:
        levels = torch.arange(self.levels, device=bits.device)[:, None]
        totals = bits.new_zeros(self.levels * self.neurons, *bits.shape[1:])
        totals = totals.index_add(0, (levels * self.neurons + self.owners).flatten(), bits)
        return totals.unflatten(0, (self.levels, self.neurons))

    def _start_pins(self, weights: Tensor, mask: Tensor) -> Tensor:
        """Wire the tables, and return the weight that each starts with on each pin."""
        owners, firsts = mask.nonzero().T
        self.owners.copy_(owners)
        # An input that pruning left unread is likely a constant, or a neuron not worth building.
        uses = mask.sum(dim=0).float()
        chances = uses + _UNREAD_SHARE * uses.mean()
        self.chances.copy_(chances.repeat(self.levels))
        pins = firsts[:, None]
        for _ in range(self.k - 1):
            draws = _draw(chances, len(pins), _REDRAWS)
            is_new = (draws[:, :, None] != pins[:, None]).all(dim=2)
            pins = torch.cat([pins, draws.gather(1, is_new.byte().argmax(1, keepdim=True))], dim=1)
        self.sources.copy_(_draw(self.chances, *self.sources.shape))
        self.sources[0] = torch.cat([pins + level * len(uses) for level in range(self.levels)])
        self.wiring.data.zero_()[0] = 1
        slopes = (weights * ~mask)[owners[:, None], pins]
        slopes[:, 0] = weights[mask]
        return slopes

    def _start_entries(self, slopes: Tensor) -> None:
        """Set the first entries from each output's weight on each pin, [weight, output, pin]."""
        patterns = (torch.arange(1 << self.k) >> torch.arange(self.k)[:, None] & 1) * 2.0 - 1
        slopes = slopes / slopes.abs().amax(dim=2, keepdim=True).clamp(min=1e-9)
        entries = (0.5 + _FIRST_SLOPE * slopes @ patterns).clamp(0, 1)
        self.tables.data.copy_(entries.flatten(1).repeat(self.levels, 1))


def _draw(chances: Tensor, *shape: int) -> Tensor:
    return torch.multinomial(chances, torch.Size(shape).numel(), replacement=True).view(shape)
