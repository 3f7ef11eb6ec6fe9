"""LUTNet (Wang and others, 2019): layers that go from real weights to XNORs, and on to tables.

The steps are `prune`, `binarise`, `expand` and `shrink`, with training after each.
`lutnet.train.schedule.Schedule` takes them as each layer's plan says.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from lutnet.data.targets import Target
from lutnet.errors import LutnetError
from lutnet.netlist.layers import Layer, LayerBuilder, Part
from lutnet.netlist.network import Network, NetworkBuilder
from lutnet.netlist.nodes import Sum
from lutnet.netlist.window import Window
from lutnet.train.expanded import Tables
from lutnet.train.gradients import straight_through
from lutnet.train.heads import choose_class, class_target
from lutnet.train.layer_plan import LayerPlan
from lutnet.train.residual import Residual
from lutnet.train.tiled import TiledTables, Tiling


class Neurons(nn.Module):
    """Each neuron's count of agreeing inputs, or once expanded, of its tables that give 1.

    `reads` is the `residual` of the layer before. The input then holds one level after another,
    and the levels share their weights. Eval mode always uses the weights' signs, so it is the
    exported hardware at every step of the schedule.
    """

    mask: Tensor
    binary: Tensor
    tables: Tables | None
    disturb: Callable[[Tensor, Tensor], Tensor] | None = None
    """Gives the sums under bit errors, from the true ones and their variance under a coin flip."""

    def __init__(
        self, in_features: int, neurons: int, plan: LayerPlan, reads: Residual | None
    ) -> None:
        super().__init__()
        if min(in_features, neurons) < 1:
            raise LutnetError(f"A layer needs inputs and neurons, not {in_features} and {neurons}.")
        self.reads = reads or Residual.of_word(1)
        inputs, rest = divmod(in_features, self.reads.levels)
        if rest:
            raise LutnetError(f"{in_features} bits do not make {self.reads.levels} equal levels.")
        self.in_features, self.neurons, self.plan = in_features, neurons, plan
        self.tile_over(Window(shape=(in_features, 1, 1)))
        self.weight = nn.Parameter(torch.empty(neurons, inputs).uniform_(-0.1, 0.1))
        self.register_buffer("mask", torch.ones(neurons, inputs))
        self.register_buffer("binary", torch.tensor(False))
        self.register_module("tables", None)
        self.register_load_state_dict_pre_hook(Neurons._fit_saved)  # type: ignore[no-untyped-call]

    def extra_repr(self) -> str:
        return f"{self.in_features}, {self.neurons}, {self.plan}"

    @property
    def is_tiled(self) -> bool:
        return isinstance(self.tables, TiledTables)

    def tile_over(self, window: Window) -> None:
        """Say, before training, that the input is `window`, so that tiles follow its stream."""
        tiles = self.plan.tiles
        self.tiling = Tiling(window, self.reads.levels, self.neurons, *tiles) if tiles else None

    def prune(self, share: float) -> None:
        """Keep the largest weights, so that `share` are gone. Tiles lose the same positions.

        With fixed wiring they are ranked across the layer, and gone for good. With learned wiring
        every neuron keeps as many as the others, within one. The pruned weights then go on
        training unseen, and a later call may bring them back in place of others.
        """
        _check_share(share)
        if self.tables is not None:
            raise LutnetError("Prune a layer before expanding it; `shrink` prunes its tables.")
        sizes, mask = self._tile(self.weight.detach().abs()), self._tile(self.mask) > 0
        kept = sizes.numel() - round(share * sizes.numel())
        if self.plan.wiring == "fixed":
            chosen = sizes.where(mask, -1).flatten().topk(min(kept, int(mask.sum()))).indices
        else:
            # Ranked across the layer, the weights that come back would crowd into a few neurons.
            each, spare = divmod(kept, len(sizes))
            tops, columns = sizes.topk(each + bool(spare), dim=1)
            places = columns + sizes.shape[1] * torch.arange(len(sizes)).to(columns)[:, None]
            extras = places[:, each:].flatten()[tops[:, each:].flatten().topk(spare).indices]
            chosen = torch.cat([places[:, :each].flatten(), extras])
        mask = sizes.new_zeros(sizes.numel()).index_fill_(0, chosen, 1).view_as(sizes)
        self.mask.copy_(self.tiling.repeat(mask) if self.tiling else mask)

    def binarise(self) -> None:
        """Train on with the weights' signs; the gradient passes straight through."""
        self.binary.fill_(True)

    def expand(self) -> None:
        """Put a table in place of each XNOR that is left. Optimisers must then be made anew."""
        if self.plan.kind != "lutnet" or self.tables is not None:
            raise LutnetError("Only a layer of kind lutnet can be expanded, and only once.")
        self.binarise()
        if count := int(self._tile(self.mask).count_nonzero()):
            tables = self.new_tables(count)
            tables.start_from(self.weight.detach().cpu(), self.mask.cpu() > 0)
            self.tables = tables.to(self.weight.device)

    def shrink(self, share: float) -> None:
        """Logic Shrinkage: remove the tables' least salient inputs, until `share` are gone."""
        _check_share(share)
        if self.tables is not None:
            self.tables.shrink(share)
        elif self.mask.any():
            raise LutnetError("Expand a layer before shrinking its tables.")

    def sizes(self) -> Tensor:
        """The XNORs or tables that each neuron counts, at each level of the input."""
        return self.mask.sum(dim=1) if self.tables is None else self.tables.sizes()

    def _tile(self, matrix: Tensor) -> Tensor:
        """The sum of the tiles of `matrix`, which is [neuron, input]."""
        return self.tiling.split(matrix).sum(dim=(0, 1)) if self.tiling else matrix

    def _sums(self, x: Tensor) -> Tensor:
        """The weighted count less half of its greatest, [neuron, sample]."""
        if x.dim() != 2 or x.shape[1] != self.in_features:
            raise LutnetError(f"Expected [sample, {self.in_features}] bits, not {list(x.shape)}.")
        x = x.to(self.weight.dtype)
        if self.tables is not None:
            return self._weigh(self.tables.totals(x) - self.sizes()[:, None] / 2)
        sums = self._weights() @ self._weigh((x - 0.5).T.unflatten(0, (self.reads.levels, -1)))
        if self.disturb:
            terms = self.sizes() * self.reads.weights().detach().square().sum()
            return self.disturb(sums.T, terms / 4).T
        return sums

    def _weigh(self, levels: Tensor) -> Tensor:
        if len(levels) == 1:
            return levels.squeeze(0)
        return (levels * self.reads.weights()[:, None, None]).sum(dim=0)

    def _weights(self) -> Tensor:
        if not self.training:
            return self._signs()
        # Beyond ±1 a weight would take too long to come back.
        self.weight.data.clamp_(-1, 1)
        seen = self.weight if self.plan.wiring == "learned" else self.weight * self.mask
        if self.binary:
            return straight_through(self._signs(), seen)
        # A mean size of 1 leaves the sums on the scale that binary weights will give them.
        kept = self.weight.detach() * self.mask
        kept *= self.mask.sum() / kept.abs().sum().clamp(min=1e-9)
        return straight_through(kept, seen)

    def _signs(self) -> Tensor:
        # Adding zero turns -0.0 into 0.0, whose sign is +1.
        return self.mask.copysign(self.weight.detach() + 0.0)

    def _greatest(self) -> Tensor:
        return self.sizes() * self.reads.weights().detach().sum()

    def _add_sums(
        self,
        builder: LayerBuilder,
        sources: Sequence[int],
        name: str,
        part: Part,
        directions: Tensor,
        biases: Tensor,
    ) -> Sequence[int]:
        """Add `bias + direction * weighted count` for each neuron."""
        weights = (self.reads.weights().detach()[:, None] * directions).long().cpu()
        starts = biases.long().tolist()
        if self.tables is not None:
            return self.tables.add_sums(builder, sources, name, part, weights, starts)
        rows = zip(self._signs().long().cpu(), weights.T.tolist(), starts, strict=True)
        nodes = (_agreements(signs, sources, levels, bias) for signs, levels, bias in rows)
        return builder.add_nodes(name, nodes, part)

    def new_tables(self, count: int) -> Tables:
        """Untrained tables for `count` weights, in the form that the plan asks for."""
        plan = self.plan
        tables = (
            TiledTables(self.tiling, self.neurons, count, plan.k, plan.stored)
            if self.tiling
            else Tables(self.in_features, self.neurons, self.reads.levels, count, plan.k)
        )
        tables.wiring.requires_grad_(plan.wiring == "learned")
        return tables.train(self.training)

    def _fit_saved(self, saved: dict[str, Tensor], prefix: str, *_: Any) -> None:
        """Be expanded or not, as the state that is about to be loaded is."""
        if (owners := saved.get(f"{prefix}tables.owners")) is None:
            self.tables = None
        elif self.tables is None or len(owners) != len(self.tables.owners):
            self.tables = self.new_tables(len(owners)).to(self.weight.device)


class LutnetLayer(Neurons):
    """A LUTNet layer, whose neurons count, apply batch norm, and give one bit for each level.

    Args:
        in_features: The number of input bits.
        nodes: The number of neurons.
        plan: Whether the XNORs become tables, and how they are pruned and wired.
        reads: The `residual` of the layer before, if that has several levels.
    """

    def __init__(
        self, in_features: int, nodes: int, plan: LayerPlan, reads: Residual | None = None
    ) -> None:
        super().__init__(in_features, nodes, plan, reads)
        self.out_features = nodes * plan.levels
        self.norm = nn.BatchNorm1d(nodes)
        self.residual = Residual(plan.levels)

    def forward(self, x: Tensor) -> Tensor:
        sums = self._sums(x)
        if self.training:
            if self.tiling:
                self.norm.weight.data.abs_()
            return self.residual(self.norm(sums[None]).squeeze(0)).T  # type: ignore[no-any-return]
        gain, offset = self._line()
        return self.residual(sums * gain[:, None] + offset[:, None]).T  # type: ignore[no-any-return]

    @torch.no_grad()
    def export(self, builder: LayerBuilder, sources: Sequence[int], name: str) -> Sequence[int]:
        # Under a negative gain it is the disagreements that are counted.
        falls = self._line()[0] < 0
        sums = self._add_sums(
            builder, sources, f"{name}_counts", "layers", 1 - 2 * falls, falls * self._greatest()
        )
        return self.residual.export(builder, sums, self._values(), name)

    @torch.no_grad()
    def export_tiled(
        self, builder: LayerBuilder, window: Window, fill: int, name: str
    ) -> Sequence[int]:
        """Add the layer at every position of `window`, which `tile_over` was given."""
        assert isinstance(self.tables, TiledTables) and self.tables.tiling.window == window
        weights = self.reads.weights().long().cpu()[:, None].expand(-1, self.neurons)
        values, sign = self._values(), self.plan.levels == 1
        biases = [-int((value < 0).sum()) * sign for value in values]
        sums = self.tables.add_sums(
            builder, None, name, "layers", weights, biases, fill=fill, sign=sign
        )
        if sign:
            return sums
        position = LayerBuilder(self.neurons)
        bits = self.residual.export(position, range(self.neurons), values, name)
        each = Window(shape=(self.neurons, *window.grid))
        return builder.add(Layer.sliding(position.layers, bits, name=f"{name}_levels", window=each))

    def _values(self) -> list[Tensor]:
        """Each neuron's value at every count, so that no threshold is rounded twice."""
        gain, offset = self._line()
        return [
            (torch.arange(int(most) + 1, device=most.device) - most / 2) * slope + start
            for most, slope, start in zip(self._greatest(), gain.abs(), offset, strict=True)
        ]

    def _line(self) -> tuple[Tensor, Tensor]:
        """The batch norm of eval mode, whose own rounding would depend on the batch's layout."""
        norm = self.norm
        assert norm.running_var is not None and norm.running_mean is not None
        # Neurons that share tables cannot count in opposite directions.
        gain = (norm.weight.abs() if self.tiling else norm.weight) / (
            norm.running_var + norm.eps
        ).sqrt()
        return gain, norm.bias - gain * norm.running_mean


class LutnetHead(Neurons):
    """A LUTNet head. Each class's logit is its count plus a whole bias, times a learned scale.

    Args:
        in_features: The number of input bits.
        classes: The number of classes.
        plan: Whether the XNORs become tables, and how they are pruned and wired.
        reads: The `residual` of the layer before, if that has several levels.
    """

    def __init__(
        self, in_features: int, classes: int, plan: LayerPlan, reads: Residual | None = None
    ) -> None:
        if plan.levels > 1:
            raise LutnetError("The last layer gives scores, so it has no `levels`.")
        super().__init__(in_features, classes, plan, reads)
        self.bias = nn.Parameter(torch.zeros(classes))
        self.log_scale = nn.Parameter(torch.tensor(0.7))

    def forward(self, x: Tensor) -> Tensor:
        sums, half = self._sums(x), self._greatest() / 2
        # The spread of a count grows as the root of its terms, which pruning makes fewer.
        terms = self.sizes().sum() / self.neurons * self.reads.weights().detach().square().sum()
        scale = self.log_scale.exp() / terms.clamp(min=1).sqrt()
        return scale * (sums.T + straight_through(self._offsets() + half, self.bias))

    @torch.no_grad()
    def finish(
        self, builder: NetworkBuilder, sources: Sequence[int], target: Target | None
    ) -> Network:
        offsets = self._offsets()
        biases = biases_within(target, offsets - offsets.min(), 0 * offsets, self._greatest())
        scores = self._add_sums(builder, sources, "scores", "head", torch.ones_like(biases), biases)
        return choose_class(builder, scores, class_target(target, self.neurons))

    def _offsets(self) -> Tensor:
        return (self.bias.detach() - self._greatest() / 2).round()


def biases_within(target: Target | None, biases: Tensor, lows: Tensor, highs: Tensor) -> Tensor:
    """Keep scores in their declared word. Without biases, they run from `lows` to `highs`."""
    if not (word := getattr(target, "score_word", None)):
        return biases
    return biases.clamp(word[0] - lows, word[1] - highs)


def _check_share(share: float) -> None:
    if not 0 <= share <= 1:
        raise LutnetError(f"The share to remove runs from 0 to 1, and {share} does not.")


def _agreements(signs: Tensor, sources: Sequence[int], weights: Sequence[int], bias: int) -> Sum:
    """`bias` plus the count of sources that agree with their sign; a sign of 0 is pruned.

    `sources` hold one level after another, and each level's count has one of `weights`.
    """
    kept = signs.nonzero()[:, 0]
    places, factors = kept.tolist(), signs[kept].tolist()
    starts = range(0, len(sources), len(signs))
    return Sum(
        sources=tuple(sources[start + place] for start in starts for place in places),
        weights=tuple(weight * factor for weight in weights for factor in factors),
        bias=bias + factors.count(-1) * sum(weights),
    )
