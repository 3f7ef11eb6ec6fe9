"""A layer of K-input look-up tables with learned wiring."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from lutnet.errors import LutnetError
from lutnet.netlist.layers import LayerBuilder
from lutnet.netlist.nodes import MAX_LUT_INPUTS, Lut
from lutnet.train.kernels import lut as kernels
from lutnet.train.kernels.lut import CANDIDATES, GRAIN

_DOUBT = 0.1


class LutLayer(nn.Module):
    """Look-up tables with learned wiring, on bits given as 0.0 and 1.0, [sample, in_features].

    In training, a pin is the mean of eight candidate inputs, weighted by `wiring`. The node reads
    its table of entries in [0, 1] by multilinear interpolation, and draws its output as a bit with
    that probability; the gradient passes straight through the draw. In eval mode each pin takes
    its heaviest candidate and each entry is rounded, which is exactly the exported hardware.

    Any optimiser trains it. `LutOptimiser` does better, since it also replaces poor candidates.

    Args:
        in_features: The number of input bits.
        nodes: The number of tables.
        k: The pins of each table, 2 to 6.
        outputs: The tables that share the pins of one node: 1, 2 or 4. With 2 and up to five pins,
            a node is one LUT on families with two-output LUTs.
    """

    sources: Tensor
    error_rate = 0.0
    """The chance that an entry is misread in training; `bit_errors` sets it."""

    def __init__(self, in_features: int, nodes: int, k: int = 6, *, outputs: int = 1) -> None:
        super().__init__()
        if not 2 <= k <= MAX_LUT_INPUTS:
            raise LutnetError(f"A LUT has 2 to {MAX_LUT_INPUTS} inputs, not {k}.")
        if outputs not in (1, 2, 4) or outputs << k > 1 << MAX_LUT_INPUTS:
            raise LutnetError(
                f"A LUT has 1 output, or 2 with up to 5 inputs, or 4 with up to 4, not {outputs}."
            )
        if min(in_features, nodes) < 1:
            raise LutnetError(f"A layer needs inputs and nodes, not {in_features} and {nodes}.")
        self.in_features, self.nodes, self.k, self.outputs = in_features, nodes, k, outputs
        self.out_features = nodes * outputs
        self.counts = ((0,) * k, (0,) * outputs)

        # Each table starts as a gentle linear function, so that every pin has a gradient.
        patterns = (torch.arange(1 << k) >> torch.arange(k)[:, None] & 1) - 0.5
        signs = torch.randint(2, (nodes, outputs, k)) * 2.0 - 1
        self.tables = nn.Parameter((0.5 + 0.15 * signs @ patterns).clamp(0, 1).flatten(1))
        self.register_buffer("sources", torch.randint(in_features, (CANDIDATES, nodes, k)).int())
        self.wiring = nn.Parameter(torch.full((CANDIDATES, nodes, k), 0.5 / CANDIDATES))
        self.wiring.data[0] += 0.5

    def extra_repr(self) -> str:
        return f"{self.in_features}, {self.nodes}, k={self.k}, outputs={self.outputs}"

    def forward(self, x: Tensor) -> Tensor:
        if x.dim() != 2 or x.shape[1] != self.in_features:
            raise LutnetError(f"Expected [sample, {self.in_features}] bits, not {list(x.shape)}.")
        x = x.to(self.tables.dtype)
        if not self.training:
            return self._look_up(x)
        self._restore_constraints()
        if x.device.type == "cpu" and x.dtype == torch.float32:
            return self.fused(x, seed=int(torch.randint(1 << 31, ())))
        probability = self.probabilities(x)
        return (
            probability + ((torch.rand_like(probability) < probability) * 1 - probability).detach()
        )

    def probabilities(self, x: Tensor) -> Tensor:
        """The chance that each output is 1, in plain torch: the layer's definition."""
        tables, wiring = self._misread()
        pins = (x[:, self.sources] * wiring).sum(dim=1)
        low, high = pattern_chances(pins[..., :3]), pattern_chances(pins[..., 3:])
        tables = tables.view(self.nodes, self.outputs, high.shape[-1], low.shape[-1])
        return torch.einsum("snh,nohl,snl->sno", high, tables, low).flatten(1)

    def fused(self, x: Tensor, *, seed: int = -1) -> Tensor:
        """`probabilities` by the CPU kernel, or with a `seed`, bits drawn from them."""
        return _Fused.apply(x, *self._misread(), self, seed)  # type: ignore[no-any-return]

    def operands(self) -> tuple[Tensor, Tensor]:
        """The tables and the wiring that training reads."""
        return self.tables, self.wiring

    def chosen_sources(self) -> Tensor:
        """The input on each pin in hardware, [node, pin]."""
        return self.sources.gather(0, self.wiring.argmax(dim=0, keepdim=True))[0].long()

    def fix_wiring(self) -> None:
        """Put each pin's whole weight on its best candidate, and stop learning the wiring."""
        best = self.wiring.argmax(dim=0, keepdim=True)
        self.wiring.data.zero_().scatter_(0, best, 1.0)
        self.wiring.requires_grad_(False)

    def set_node(self, node: int, table: Lut) -> None:
        """Make a node of one output equal to `table`, whose sources are inputs of this layer.

        Its entries begin a little away from 0 and 1, so that training can still move them.
        """
        pins = len(table.sources)
        entries = np.resize([table.table >> index & 1 for index in range(1 << pins)], 1 << self.k)
        self.tables.data[node] = torch.from_numpy(_DOUBT + (1 - 2 * _DOUBT) * entries)
        self.sources[0, node, :pins] = torch.tensor(table.sources)
        self.wiring.data[:, node, :pins] = 0
        self.wiring.data[0, node, :pins] = 1

    def export(self, builder: LayerBuilder, sources: Sequence[int], name: str) -> Sequence[int]:
        return builder.add_nodes(name, self.luts(sources))

    def luts(self, sources: Sequence[int]) -> tuple[Lut, ...]:
        """Each output as a node that reads the values `sources`."""
        pins = np.asarray(sources)[self.chosen_sources().cpu().numpy()].repeat(self.outputs, axis=0)
        tables = np.packbits(self._entries().cpu().numpy(), axis=1, bitorder="little")
        return tuple(
            Lut(sources=tuple(inputs), table=int.from_bytes(table, "little"))
            for inputs, table in zip(pins.tolist(), tables, strict=True)
        )

    def _misread(self) -> tuple[Tensor, Tensor]:
        (tables, wiring), rate = self.operands(), self.error_rate
        return rate + (1 - 2 * rate) * tables if rate else tables, wiring

    def _entries(self) -> Tensor:
        return self.tables.view(self.out_features, -1) >= 0.5

    def _look_up(self, x: Tensor) -> Tensor:
        # As [value, sample], since whole rows are far quicker to pick than columns.
        bits = (x >= 0.5).to(torch.uint8).T.contiguous()
        address = bits.new_zeros(self.nodes, len(x))
        for pin, sources in enumerate(self.chosen_sources().T):
            address.add_(bits.index_select(0, sources), alpha=1 << pin)
        address = address.repeat_interleave(self.outputs, dim=0).long()
        return self._entries().to(x.dtype).gather(1, address).T

    def _restore_constraints(self) -> None:
        """Undo what a general optimiser does to entries in [0, 1] and weights on the simplex."""
        self.tables.data.clamp_(0, 1)
        wiring = self.wiring.data
        if wiring.min() < 0 or (wiring.sum(dim=0) - 1).abs().max() > 1e-4:
            ranks = torch.arange(1, CANDIDATES + 1, device=wiring.device).view(-1, 1, 1)
            levels = (wiring.sort(dim=0, descending=True).values.cumsum(dim=0) - 1) / ranks
            wiring.sub_(levels.amax(dim=0)).clamp_(min=0)


def pattern_chances(pins: Tensor) -> Tensor:
    """The chance of each pattern of independent bits; pin 0 is a pattern's lowest bit."""
    chances = pins.new_ones((*pins.shape[:-1], 1))
    for pin in pins.unbind(dim=-1):
        chances = torch.cat([chances * (1 - pin[..., None]), chances * pin[..., None]], dim=-1)
    return chances


def _as_rows(values: Tensor) -> Tensor:
    """[sample, value] as the kernels want it: transposed, and padded to their grain."""
    if len(values) % GRAIN:
        return nn.functional.pad(values.detach().T, (0, -len(values) % GRAIN)).contiguous()
    return values.detach().T.contiguous()


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, x: Tensor, tables: Tensor, wiring: Tensor, layer: LutLayer, seed: int
    ) -> Tensor:
        # The kernels do not check bounds, and a state_dict can hold anything.
        if layer.sources.min() < 0 or layer.sources.max() >= x.shape[1]:
            raise LutnetError(f"The layer's wiring reads beyond its {x.shape[1]} inputs.")
        saved = (_as_rows(x), tables, wiring, layer.sources)
        context.save_for_backward(*saved)
        context.layer = layer
        y = torch.empty(layer.out_features, len(x) + -len(x) % GRAIN)
        kernels.forward(*layer.counts, *_operands(layer, saved), kernels.NOISE, seed, y.numpy())
        return y[:, : len(x)].T

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, y_grad: Tensor) -> tuple[Tensor | None, ...]:
        layer, (rows, tables, wiring, _) = context.layer, context.saved_tensors
        needs_x, _, needs_wiring = context.needs_input_grad[:3]
        table_grad = torch.empty_like(tables)
        wiring_grad = torch.empty(wiring.shape if needs_wiring else (0, 0, 0))
        pin_grad = torch.empty(rows.shape[1] // GRAIN * needs_x, layer.nodes * layer.k, GRAIN)
        operands = _operands(layer, context.saved_tensors)
        gradients = (_as_rows(y_grad), table_grad, wiring_grad, pin_grad)
        kernels.backward(*layer.counts, *operands, *(tensor.numpy() for tensor in gradients))
        x_grad = None
        if needs_x:
            x_grad = torch.zeros_like(rows)
            kernels.scatter(operands[0], *operands[3:], pin_grad.numpy(), 0, x_grad.numpy())
            x_grad = x_grad[:, : len(y_grad)].T
        return x_grad, table_grad, wiring_grad if needs_wiring else None, None, None


def _operands(layer: LutLayer, tensors: Sequence[Tensor]) -> tuple[Any, ...]:
    return np.arange(layer.nodes, dtype=np.int32), *(tensor.detach().numpy() for tensor in tensors)
