"""From a neuron's sum to its bits: batch norm, then residual binarisation."""

from collections.abc import Sequence
from typing import Any, Self

import torch
from torch import Tensor, nn

from lutnet.boolean.arithmetic import COPY
from lutnet.netlist.layers import LayerBuilder
from lutnet.netlist.nodes import Lut, Threshold
from lutnet.train.gradients import straight_through

_SURROGATE_WIDTH = 0.7


def copies(sources: Sequence[int]) -> tuple[Lut, ...]:
    """Nodes that bring bits of several layers together in one. They cost no logic."""
    return tuple(Lut(sources=(source,), table=COPY) for source in sources)


class _Step(torch.autograd.Function):
    """1 from zero up, else 0. The gradient is a triangle of area 1 that reaches ±`width`."""

    @staticmethod
    def forward(context: Any, x: Tensor, width: float) -> Tensor:
        context.save_for_backward(x)
        context.width = width
        return torch.ge(x, 0, out=torch.empty_like(x))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        (x,), width = context.saved_tensors, context.width
        return x.abs().mul_(-(width**-2)).add_(1 / width).relu_().mul_(gradient), None


class Residual(nn.Module):
    """A value as `levels` bits, as in ReBNet (Ghasemzadeh and others, 2018).

    Bit `l` is the sign of what is left of the value after `magnitude[j] * (±1)` is taken off for
    each earlier bit `j`. The magnitudes are learned. The layer that reads the bits weighs them by
    the nearest powers of two, which cost a sum no logic.
    """

    def __init__(self, levels: int) -> None:
        super().__init__()
        self.levels = levels
        self.exponents = nn.Parameter(-torch.arange(levels, dtype=torch.float32))
        """The logarithms of the magnitudes, to base 2."""

    @classmethod
    def of_word(cls, bits: int) -> Self:
        """The levels for a layer that reads the bit planes of words, the most significant first."""
        return cls(bits).requires_grad_(False)

    def forward(self, values: Tensor) -> Tensor:
        """[neuron, sample] to [level * neuron, sample]."""
        bits = [_Step.apply(values, _SURROGATE_WIDTH)]
        if self.levels == 1:
            return bits[0]  # type: ignore[no-any-return]
        centre = torch.zeros_like(values)
        for magnitude in self.exponents.exp2()[:-1]:
            centre = centre + magnitude * (2 * bits[-1].detach() - 1)
            bits.append(_Step.apply(values - centre, _SURROGATE_WIDTH))
        return torch.cat(bits)

    def weights(self) -> Tensor:
        """What each level counts for in a sum: powers of two, of which the least is 1."""
        steps = (self.exponents - self.exponents.min()).clamp(max=self.levels + 1)
        return straight_through((1 << steps.detach().round().long()).to(steps), steps.exp2())

    def export(
        self, builder: LayerBuilder, sums: Sequence[int], values: Sequence[Tensor], name: str
    ) -> Sequence[int]:
        """Add the bits, given the value at each of a neuron's sums from 0 up, which never falls.

        Each level has a comparison for each pattern of the earlier bits, which choose among them.
        """
        centres, magnitudes = self.exponents.new_zeros(1), self.exponents.exp2()
        levels: list[Sequence[int]] = []
        bits: Sequence[int]
        for level in range(self.levels):
            nodes = tuple(
                Threshold(sources=(total,), at_least=least)
                for total, value in zip(sums, values, strict=True)
                for least in (value[:, None] - centres < 0).sum(dim=0).tolist()
            )
            label = f"{name}_level{level + 1}" if level else name
            bits = builder.add_nodes(label, nodes)
            if level:
                choices = len(centres)
                table = sum(
                    (address >> level + address % choices & 1) << address
                    for address in range(1 << level + choices)
                )
                choosers = tuple(
                    Lut(sources=(*earlier, *bits[neuron * choices :][:choices]), table=table)
                    for neuron, earlier in enumerate(zip(*levels, strict=True))
                )
                bits = builder.add_nodes(f"{label}_bits", choosers)
            levels.append(bits)
            centres = torch.cat([centres - magnitudes[level], centres + magnitudes[level]])
        bits = [bit for each in levels for bit in each]
        if self.levels > 1:
            return builder.add_nodes(f"{name}_levels", copies(bits))
        return bits
