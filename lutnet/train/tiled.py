"""Tiled (K, P) LUTNet: one set of tables serves every tile of a layer, helped by bits from RAM."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from lutnet.errors import LutnetError
from lutnet.netlist.hex_bits import to_hex
from lutnet.netlist.layers import Layer, LayerBuilder, Part, Tiled, TiledNeuron, Unit
from lutnet.netlist.nodes import Lut
from lutnet.netlist.window import Window
from lutnet.train.expanded import Tables
from lutnet.train.gradients import straight_through
from lutnet.train.lut import pattern_chances
from lutnet.train.residual import copies


class Tiling:
    """How a layer on `window` is cut, `across` its inputs and `down` its neurons.

    The window's channels hold `levels` levels, one after another. A tile of the inputs is a run
    of them in the order in which a stream brings them, with all their levels.
    """

    def __init__(self, window: Window, levels: int, neurons: int, across: int, down: int) -> None:
        channels, taps = window.channels // levels, window.taps
        width, rest = divmod(channels * taps, across)
        if rest or neurons % down:
            raise LutnetError(
                f"`tiles` is {[across, down]}, which does not divide {channels * taps} inputs "
                f"and {neurons} neurons"
            )
        if channels % width and (width % channels or not window.is_whole):
            raise LutnetError(
                f"{across} tiles have {width} inputs each, which is not a divisor of the "
                f"{channels} channels" + window.is_whole * " or a multiple of them"
            )
        self.window, self.levels, self.across, self.down = window, levels, across, down
        self.columns = torch.arange(channels * taps).view(channels, taps).T.reshape(across, width)
        """[tile, position]: the input there."""
        self.lanes = torch.cat(
            [self.columns + level * channels * taps for level in range(levels)], 1
        )
        """The inputs of each tile, with every level."""
        order = torch.arange(window.channels).view(levels, -1, min(width, channels))
        self.channel_order = order.transpose(0, 1).flatten()
        """The order of the channels in which each tile's levels come together."""

    def split(self, matrix: Tensor) -> Tensor:
        """[neuron, input] as [tile of neurons, tile of inputs, neuron, input]."""
        return matrix[:, self.columns].unflatten(0, (self.down, -1)).transpose(1, 2)

    def repeat(self, tile: Tensor) -> Tensor:
        """The matrix, [neuron, input], all of whose tiles are `tile`."""
        return tile.repeat(self.down, self.across)[:, self.columns.flatten().argsort()]

    def pins(self) -> list[int]:
        """Where the hardware has each of a tile's `lanes`."""
        stream = self.channel_order * self.window.taps + torch.arange(self.window.taps)[:, None]
        return stream.flatten().argsort()[self.lanes[0]].tolist()

    def gather(self, builder: LayerBuilder, sources: Sequence[int] | None, name: str) -> None:
        """Make the last layer what the tiles read. `sources` may be of any layers."""
        last, order = builder.layers[-1] if builder.layers else None, self.channel_order.tolist()
        if sources is not None and self.window.shape[1:] == (1, 1):
            first = builder.size - last.size if last else 0
            sources = [sources[channel] for channel in order]
            is_map = last and last.window and last.window.positions > 1
            if is_map or sources != list(range(first, builder.size)):
                builder.add_nodes(name, copies(sources))
        elif order != sorted(order):
            window = Window(shape=self.window.shape)
            builder.add(Layer.sliding((), order, name=name, window=window))


class TiledTables(Tables):
    """Tables of `k` inputs, of which `stored` are learned bits that differ from tile to tile.

    A node has an output for each value of its stored bits, so the kernel runs once for each tile
    of the inputs, whatever those of the neurons.
    """

    def __init__(self, tiling: Tiling, neurons: int, count: int, k: int, stored: int) -> None:
        lanes = tiling.lanes.shape[1]
        super().__init__(
            lanes, neurons // tiling.down, tiling.levels, count, k - stored, 1 << stored
        )
        self.tiling = tiling
        shape = tiling.down, tiling.across, self.nodes, stored
        self.stored = nn.Parameter(torch.empty(shape).uniform_(-0.1, 0.1))
        """[tile of neurons, tile of inputs, node, bit]; a bit is 1 from zero up."""

    def start_from(self, weights: Tensor, mask: Tensor) -> None:
        """Each table starts as the XNOR of pin 0 and stored bit 0, which is the weight's sign."""
        weights, mask = self.tiling.split(weights), self.tiling.split(mask)[0, 0]
        kept = weights[:, :, mask]
        self.stored.data[..., 0] = kept.repeat(1, 1, self.levels)
        slopes = self._start_pins(weights.mean(dim=(0, 1)), mask)[:, None].repeat(
            1, self.outputs, 1
        )
        signs = torch.arange(self.outputs) % 2 * 2 - 1
        slopes[..., 0] = kept.abs().mean(dim=(0, 1))[:, None] * signs
        self._start_entries(slopes)

    def totals(self, x: Tensor) -> Tensor:
        if self.training:
            self.stored.data.clamp_(-1, 1)
        lanes = x.T.index_select(0, self.tiling.lanes.T.flatten().to(x.device))
        bits = self(lanes.view(self.in_features, -1).T).T
        bits = bits.reshape(self.nodes, self.outputs, self.tiling.across, len(x))
        chips = [straight_through((self.stored >= 0).to(bits), self.stored)]
        if self.error_rate:
            # Half of the batch meets one chip, whose errors are the same at every position.
            intact = torch.rand_like(self.stored) >= self.error_rate
            chips.append(chips[0].where(intact, 1 - chips[0]))
        parts = [
            torch.einsum("tino,nois->nts", pattern_chances(chip), share)
            for chip, share in zip(chips, bits.tensor_split(len(chips), dim=3), strict=True)
        ]
        totals = self._sum_by_neuron(torch.cat(parts, dim=2) if self.error_rate else parts[0])
        return totals.transpose(1, 2).flatten(1, 2)

    def sizes(self) -> Tensor:
        return super().sizes().repeat(self.tiling.down) * self.tiling.across

    def add_sums(
        self,
        builder: LayerBuilder,
        sources: Sequence[int] | None,
        name: str,
        part: Part,
        weights: Tensor,
        biases: Sequence[int],
        *,
        fill: int = 0,
        sign: bool = False,
    ) -> Sequence[int]:
        """Add a tiled layer; with `sign`, it gives 1 for a sum of 0 or more."""
        self.tiling.gather(builder, sources, f"{name}_inputs")
        luts, terms = self.luts(self.tiling.pins()), self._terms(weights)
        stored = self.stored.shape[-1]
        units = [
            Unit(weights=factors, nodes=tuple(self._joined(luts, *each) for each in enumerate(own)))
            for own, factors in terms
        ]
        # Every neuron stores as many bits as the largest unit reads.
        most = max(len(own) for own, _ in terms)
        words = torch.zeros(self.tiling.down, self.neurons, self.tiling.across, most, stored)
        for unit, (own, _) in enumerate(terms):
            words[:, unit, :, : len(own)] = self.stored[:, :, own].cpu() >= 0
        neurons = [
            TiledNeuron(bits=to_hex(bits.numpy()), bias=bias)
            for bits, bias in zip(words.flatten(0, 1), biases, strict=True)
        ]
        layer = Tiled(
            name=name,
            part=part,
            window=self.tiling.window,
            lanes=self.in_features,
            stored=most * stored,
            fill=fill,  # type: ignore[arg-type]
            sign=sign,
            units=tuple(units),
            neurons=tuple(neurons),
        )
        return builder.add(layer)

    def _joined(self, luts: Sequence[Lut], place: int, node: int) -> Lut:
        """A node's outputs as one table, whose highest inputs are its unit's `place`th word."""
        outputs, stored = luts[node * self.outputs :][: self.outputs], self.stored.shape[-1]
        first = self.in_features + place * stored
        return Lut(
            sources=(*outputs[0].sources, *range(first, first + stored)),
            table=sum(lut.table << (word << self.k) for word, lut in enumerate(outputs)),
        )
