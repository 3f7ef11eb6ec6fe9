"""Layers that slide a window over an image or a signal.

They take feature maps as [sample, channel, row, column], or flattened in that order, and a signal
is a feature map of one row. Dense layers follow a `torch.nn.Flatten`.
"""

from collections.abc import Sequence
from functools import partial
from math import log, prod

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from lutnet.data.targets import Target
from lutnet.errors import LutnetError
from lutnet.netlist import layers
from lutnet.netlist.layers import Layer, LayerBuilder
from lutnet.netlist.network import Network, NetworkBuilder
from lutnet.netlist.nodes import Bit, Sum, Threshold
from lutnet.netlist.window import Shape, Window
from lutnet.train.export import add_module
from lutnet.train.gradients import straight_through
from lutnet.train.heads import choose_class, class_target
from lutnet.train.layer_plan import PLAIN_BNN, LayerPlan
from lutnet.train.lutnet import LutnetHead, LutnetLayer, Neurons, biases_within

_COVER = 0.7
_WORD_REACH = 1.8
"""At first, the words of a layer rise over so many deviations of its sums."""


class Convolution(nn.Module):
    """A dense module that is applied at each position of a window.

    Args:
        module: From bits to bits, such as a `LutLayer`. It gets the values in the window in the
            order channel, row, column.
        window: The shape of the input, and the kernel, stride and padding.
        fill: The bit that the padding holds.
    """

    def __init__(self, module: nn.Module, window: Window, *, fill: int = 0) -> None:
        super().__init__()
        self.module, self.window, self.fill = module, window, fill
        if isinstance(module, LutnetLayer):
            module.tile_over(window)
        self.in_features = prod(window.shape)

    def forward(self, x: Tensor) -> Tensor:
        window = self.window
        maps = _padded(x.reshape(-1, *window.shape), window, self.fill)
        for axis, (kernel, stride) in enumerate(zip(window.kernel, window.stride, strict=True), 2):
            maps = maps.unfold(axis, kernel, stride)
        # The LUT kernel wants the samples of each value side by side, so this is its only copy.
        positions = maps.permute(1, 4, 5, 0, 2, 3).reshape(window.size, -1).T
        return self.module(positions).T.unflatten(1, (len(x), *window.grid)).transpose(0, 1)  # type: ignore[no-any-return]

    def export(self, builder: LayerBuilder, sources: Sequence[int], name: str) -> Sequence[int]:
        if getattr(self.module, "is_tiled", False):
            return self.module.export_tiled(builder, self.window, self.fill, name)  # type: ignore[no-any-return, operator]
        position = LayerBuilder(self.window.size)
        outputs = add_module(self.module, position, range(self.window.size))
        fields = {"name": name, "window": self.window, "fill": self.fill}
        return builder.add(Layer.sliding(position.layers, outputs, **fields))


class XnorConvolution(LutnetLayer):
    """`batch_norm(max_pool(conv2d(x, sign(weight)))) >= 0`: a BNN layer that hardware can fold.

    Pooling the sums trains better than pooling the bits.

    Args:
        window: The shape of the input, and the kernel, stride and padding.
        nodes: The number of output channels.
        plan: How the weights are pruned. Its kind must be bnn.
        words: Read unsigned words, as a first layer does, and not bits as -1 and +1. Words are
            padded with 0.
        fill: What padded bits count as: -1, 0 or +1.
        pool: The window of a max pooling on the convolution's own feature map, if there is one.
        bits: With more than 1, it gives words in place of signs: the batch norm's value, rounded
            and clipped to 0 and `2**bits - 1`.
    """

    error_rate = 0.0
    """The chance that a weight is flipped for half of a batch; `bit_errors` sets it."""

    def __init__(
        self,
        window: Window,
        nodes: int,
        plan: LayerPlan = PLAIN_BNN,
        *,
        words: bool = False,
        fill: int = -1,
        pool: Window | None = None,
        bits: int = 1,
    ) -> None:
        if plan.kind != "bnn" or plan.levels > 1:
            raise LutnetError("For tables or residual levels, put a LutnetLayer in a Convolution.")
        super().__init__(window.size, nodes, plan)
        self.window, self.words, self.fill, self.pool = window, words, fill, pool
        self.in_features = prod(window.shape)
        self.norm = nn.BatchNorm2d(nodes)  # type: ignore[assignment]
        self.top = (1 << bits) - 1
        if bits > 1:
            self.norm.weight.data.fill_(self.top / _WORD_REACH)
            self.norm.bias.data.fill_(0.5)

    def keep(self, channels: Tensor, neurons: Tensor) -> None:
        """Remove all but these input `channels` and `neurons`. Optimisers must be made anew."""
        self.window = _keep_weights(self, self.window, channels, neurons)
        if self.pool:
            self.pool = self.pool.model_copy(update={"shape": (len(neurons), *self.window.grid)})
        saved = self.norm.state_dict()
        self.norm = nn.BatchNorm2d(len(neurons)).to(self.weight.device).train(self.training)  # type: ignore[assignment]
        self.norm.load_state_dict({key: v[neurons] if v.dim() else v for key, v in saved.items()})
        self.out_features = len(neurons)

    def forward(self, x: Tensor) -> Tensor:
        window = self.window
        maps = x.reshape(-1, *window.shape)
        if not window.is_whole:
            maps = maps.contiguous(memory_format=torch.channels_last)
        weights = self._weights().view(-1, window.channels, *window.kernel)
        # Bits stay 0 and 1, which saves passes over the map. The norm takes up the difference.
        padding = window.padding
        if not (self.words or self.fill == -1):
            maps, padding = _padded(maps, window, (self.fill + 1) / 2), (0, 0)
        convolve = partial(torch.conv2d, stride=window.stride, padding=padding)
        convolve = partial(_dense) if window.is_whole else convolve
        if self.error_rate:
            # Every position meets the same errors, and they change that difference too.
            faulty = weights.where(torch.rand_like(weights) >= self.error_rate, -weights)
            shift = None if self.words else (weights - faulty).sum(dim=(1, 2, 3)) / 2
            clean, rest = maps.tensor_split(2)
            sums = torch.cat([convolve(clean, weights), convolve(rest, faulty, shift)])
        else:
            sums = convolve(maps, weights)
        if self.pool:
            sums = _greatest(sums, self.pool)
        if not self.training:
            # A GPU may convolve by transforms, which are not exact.
            return self._word((2 * sums).round().permute(0, 2, 3, 1)).permute(0, 3, 1, 2).to(sums)
        if self.top == 1:
            return self.residual(self.norm(sums))  # type: ignore[no-any-return]
        clipped = nn.functional.hardtanh(self.norm(sums), 0, self.top)
        return straight_through(clipped.detach().round(), clipped)

    @torch.no_grad()
    def export(self, builder: NetworkBuilder, sources: Sequence[int], name: str) -> Sequence[int]:  # type: ignore[override]
        signs, reads = self._signs(), builder.last_channels(self.window)
        falls = self._line()[0] < 0
        directions = 1 - 2 * falls
        # Twice the forward pass's sum, from the sum that the hardware makes.
        factor, shift = (2, 0) if self.words else (1, signs.sum(dim=1).long())
        most = self.window.size << max(each.width for each in reads) * self.words
        # The least of the sums, each counted in its direction, that gives each word; by bisection.
        wanted = 1 + torch.arange(self.top).to(directions)[:, None]
        low = torch.full_like(wanted * directions, -most)
        high = -low + 1
        for _ in range((2 * most + 1).bit_length()):
            middle = (low + high) // 2
            reached = self._word((factor * directions * middle + shift).to(signs)) >= wanted
            low, high = low.where(reached, (middle + 1).minimum(high)), middle.where(reached, high)
        limits = low.cpu().numpy()
        convolution = partial(
            layers.Convolution.of,
            (signs * directions[:, None]).long().cpu().numpy(),
            name=name,
            window=self.window,
            bipolar=not self.words,
            fill=0 if self.words else self.fill,
        )
        # Under a negative gain the greatest sum reaches a limit only if all of them do.
        least = tuple(falls.repeat(self.top).nonzero()[:, 0].tolist())
        if self.top > 1:
            # Sums that start at 0 travel with no offset.
            starts = np.array(convolution(sign=False).output_ranges(reads))[:, 0]
            builder.add(convolution(-starts, sign=False))
            return self._add_words(builder, limits - starts, least, name)
        bits = builder.add(convolution(-limits[0]))
        if not self.pool:
            return bits
        return builder.add(layers.Pool(name=f"{name}_pool", window=self.pool, least=least))

    def _add_words(
        self, builder: LayerBuilder, limits: NDArray[np.int64], least: tuple[int, ...], name: str
    ) -> Sequence[int]:
        """Count the `limits`, [word less 1, channel], that a sum reaches anywhere in the pool."""
        grid, nodes = self.window.grid, self.neurons
        pixel, window = LayerBuilder(nodes), Window(shape=(nodes, *grid))
        reached = pixel.add_nodes(
            "limits",
            (Threshold(sources=(n,), at_least=int(at)) for (_, n), at in np.ndenumerate(limits)),
        )
        if self.pool:
            builder.add(Layer.sliding(pixel.layers, reached, name=f"{name}_limits", window=window))
            pool = self.pool.model_copy(update={"shape": (limits.size, *grid)})
            builder.add(layers.Pool(name=f"{name}_pool", window=pool, least=least))
            pixel, window = LayerBuilder(limits.size), Window(shape=(limits.size, *pool.grid))
            reached = range(limits.size)
        counts = (Sum(sources=(*reached[n::nodes],), weights=(1,) * self.top) for n in range(nodes))
        words = pixel.add_nodes("words", counts)
        return builder.add(Layer.sliding(pixel.layers, words, name=f"{name}_words", window=window))

    def _word(self, doubled_sums: Tensor) -> Tensor:
        gain, offset = self._line()
        values = doubled_sums / 2 * gain + offset
        return values >= 0 if self.top == 1 else values.clamp_(0, self.top).round_()


class XnorScores(LutnetHead):
    """A BNN head on a whole feature map, in the form that hardware can fold.

    Args:
        shape: The channels, rows and columns of the input.
        classes: The number of classes.
        plan: How the weights are pruned. Its kind must be bnn.
        bits: The width of the unsigned words that it reads.
    """

    def __init__(
        self, shape: Shape, classes: int, plan: LayerPlan = PLAIN_BNN, *, bits: int = 1
    ) -> None:
        if plan.kind != "bnn":
            raise LutnetError("For a head of tables, use a LutnetHead.")
        super().__init__(prod(shape), classes, plan)
        self.window, self.words, self.top = Window.whole(shape), bits > 1, (1 << bits) - 1
        self.log_scale.data -= log(2) * (bits - 1)

    def keep(self, channels: Tensor) -> None:
        """Remove all but these input `channels`. Optimisers must be made anew."""
        self.window = _keep_weights(self, self.window, channels, torch.arange(self.neurons))

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.flatten(1))

    @torch.no_grad()
    def finish(
        self, builder: NetworkBuilder, sources: Sequence[int], target: Target | None
    ) -> Network:
        signs, offsets = self._signs().long(), self._offsets()
        # A count of agreements is half of the dot product and the fan-in.
        biases = (signs < 0).sum(dim=1) + offsets if self.words else self.sizes() + 2 * offsets
        ups, downs = (self.top * (signs == sign).sum(dim=1) for sign in (1, -1))
        ends = (-downs, ups) if self.words else (-ups - downs, ups + downs)
        biases = biases_within(target, biases, *ends)
        fields = {"name": "scores", "part": "head", "window": self.window, "sign": False}
        scores = layers.Convolution.of(
            signs.cpu().numpy(), biases.long().cpu().numpy(), bipolar=not self.words, **fields
        )
        return choose_class(builder, builder.add(scores), class_target(target, self.neurons))


class MaxPool(nn.Module):
    """The greatest bit in `window`, channel by channel.

    Bits tie all the time, so torch's gradient would go to the first of them. Here every bit gets
    it, less for each other bit of the window that is set.

    Args:
        window: The shape of the input, and the kernel, stride and padding.
    """

    def __init__(self, window: Window) -> None:
        super().__init__()
        self.window, self.in_features = window, prod(window.shape)

    def forward(self, x: Tensor) -> Tensor:
        maps = x.reshape(-1, *self.window.shape)
        greatest = _greatest(maps.detach(), self.window)
        if not self.training:
            return greatest
        window = self.window
        logs = nn.functional.avg_pool2d(
            (1 - _COVER * maps).log(),
            window.kernel,
            window.stride,
            window.padding,
            divisor_override=1,
        )
        return straight_through(greatest, -logs.exp() / _COVER)

    def export(self, builder: LayerBuilder, sources: Sequence[int], name: str) -> Sequence[int]:
        return builder.add(layers.Pool(name=name, window=self.window))


class Planes(nn.Module):
    """Words as their bit planes, the most significant first. It costs no logic.

    Args:
        shape: The channels, rows and columns of the input.
        bits: The width of a word.
    """

    def __init__(self, shape: Shape, bits: int) -> None:
        super().__init__()
        self.window, self.bits, self.in_features = Window(shape=shape), bits, prod(shape)

    def forward(self, words: Tensor) -> Tensor:
        maps = words.reshape(-1, *self.window.shape).long()
        return torch.cat([maps >> bit & 1 for bit in reversed(range(self.bits))], dim=1).float()

    def export(self, builder: LayerBuilder, sources: Sequence[int], name: str) -> Sequence[int]:
        channels = self.window.channels
        nodes = tuple(
            Bit(sources=(channel,), position=bit)
            for bit in reversed(range(self.bits))
            for channel in range(channels)
        )
        position = LayerBuilder(channels)
        outputs = position.add_nodes("bits", nodes, "encoder")
        fields = {"name": name, "part": "encoder", "window": self.window}
        return builder.add(Layer.sliding(position.layers, outputs, **fields))


def _keep_weights(layer: Neurons, window: Window, channels: Tensor, neurons: Tensor) -> Window:
    """Cut the weights of `layer`, which reads `window`, and give the window that is left."""

    def cut(matrix: Tensor) -> Tensor:
        return matrix.detach().view(layer.neurons, -1, window.taps)[neurons][:, channels].flatten(1)

    layer.weight, layer.mask = nn.Parameter(cut(layer.weight)), cut(layer.mask)
    shape = len(channels), *window.shape[1:]
    layer.neurons, layer.in_features = len(neurons), prod(shape)
    return window.model_copy(update={"shape": shape})


def _dense(maps: Tensor, weights: Tensor, bias: Tensor | None = None) -> Tensor:
    """A convolution of one position, which is much faster as a matrix product."""
    return nn.functional.linear(maps.flatten(1), weights.flatten(1), bias)[..., None, None]


def _padded(maps: Tensor, window: Window, fill: float) -> Tensor:
    rows, columns = window.padding
    margins = (columns, columns, rows, rows)
    return nn.functional.pad(maps, margins, value=fill) if window.padded else maps


def _greatest(maps: Tensor, window: Window) -> Tensor:
    return torch.max_pool2d(maps, window.kernel, window.stride, window.padding)
