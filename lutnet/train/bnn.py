"""Binarised layers: XNOR with one-bit weights, popcount, and a threshold.

They are the neurons of `lutnet.train.lutnet`, with weights that are binary from the start.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from lutnet.data.targets import Target
from lutnet.netlist.network import Network, NetworkBuilder
from lutnet.train.heads import choose_class, class_target
from lutnet.train.layer_plan import PLAIN_BNN
from lutnet.train.lutnet import LutnetLayer, Neurons


class XnorLayer(LutnetLayer):
    """Bits to bits: `batch_norm(dot product) >= 0`, as in Courbariaux and others, 2016.

    Args:
        in_features: The number of input bits.
        out_features: The number of neurons.
        affine: Whether the batch norm learns a scale and a bias.
    """

    def __init__(self, in_features: int, out_features: int, *, affine: bool = True) -> None:
        super().__init__(in_features, out_features, PLAIN_BNN)
        self.norm.requires_grad_(affine)
        self.binarise()
        self.register_load_state_dict_pre_hook(_migrate)  # type: ignore[no-untyped-call]


class XnorHead(Neurons):
    """A head of one-bit weights. Each class's logit is a dot product times one learned scale.

    Args:
        in_features: The number of input bits.
        classes: The number of classes.
    """

    def __init__(self, in_features: int, classes: int) -> None:
        super().__init__(in_features, classes, PLAIN_BNN, None)
        self.out_features = classes
        self.log_scale = nn.Parameter(torch.tensor(float(in_features)).log() / -2)
        self.binarise()
        self.register_load_state_dict_pre_hook(_migrate)  # type: ignore[no-untyped-call]

    def forward(self, x: Tensor) -> Tensor:
        return self.log_scale.exp() * (2 * self._sums(x).T)

    @torch.no_grad()
    def finish(
        self, builder: NetworkBuilder, sources: Sequence[int], target: Target | None
    ) -> Network:
        """Add the scores and their argmax, and return the whole Network."""
        # A dot product is twice the agreements less the fan-in, which pruning makes unequal.
        sizes = self.sizes()
        scores = self._add_sums(
            builder, sources, "scores", "head", torch.full_like(sizes, 2), -sizes
        )
        return choose_class(builder, scores, class_target(target, self.neurons))


def _migrate(layer: Neurons, saved: dict[str, Tensor], prefix: str, *_: Any) -> None:
    """Complete a state of lutnet 0.2.0, whose batch norm saw sums that were twice as large."""
    if f"{prefix}binary" in saved or f"{prefix}weight" not in saved:
        return
    if isinstance(layer, XnorLayer) and (mean := f"{prefix}norm.running_mean") in saved:
        variance, eps = f"{prefix}norm.running_var", layer.norm.eps
        saved[mean], saved[variance] = saved[mean] / 2, (saved[variance] + eps) / 4 - eps
    learned = {name for name, value in layer.named_parameters() if value.requires_grad}
    for name, value in layer.state_dict().items():
        is_fixed_norm = name in ("norm.weight", "norm.bias") and name not in learned
        if name == "binary" or name.endswith(".exponents") or is_fixed_norm:
            saved.setdefault(prefix + name, value)
