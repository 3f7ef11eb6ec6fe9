"""The torch model of a recipe's `model.layers`."""

from collections.abc import Sequence
from math import prod
from statistics import NormalDist
from typing import Any

from torch import nn

from lutnet.errors import LutnetError
from lutnet.netlist.window import Shape, Window
from lutnet.train.heads import ClassHead
from lutnet.train.lut import LutLayer
from lutnet.train.lutnet import LutnetHead, LutnetLayer
from lutnet.train.residual import Residual
from lutnet.train.settings import ListedLayer, Sides
from lutnet.train.spatial import Convolution, MaxPool, Planes, XnorConvolution, XnorScores

MAX_WEIGHTS = 50_000_000
"""The most weights in one layer. Training takes about 40 bytes for each."""


class Layered:
    """Builds the modules of `layers` on a feature map of `shape`, whose words have `bits` bits.

    `k` is the default for layers of kind lut. `streams` says that some layer has a kernel. All then
    take the forms that hardware streams.
    """

    def __init__(
        self, layers: Sequence[ListedLayer], shape: Shape, bits: int, classes: int, k: int
    ) -> None:
        self.shape, self.bits, self.k = shape, bits, k
        self.streams = any(layer.kernel for layer in layers)
        self.reads: Residual | None = None
        self.modules: list[nn.Module] = []
        *body, last = layers
        if last.bits > 1 and not (last.nodes and classes):
            raise LutnetError("The last layer gives scores or a value, so it has no `bits`.")
        if last.nodes is None and not classes:
            raise LutnetError("For a value, the last layer needs `nodes`: its bits are summed.")
        for number, layer in enumerate(body if last.nodes is None else layers, 1):
            try:
                self._add(layer)
            except LutnetError as error:
                raise LutnetError(f"Layer {number} of `model.layers`: {error}.") from None
        if not classes:
            self._flatten()
        elif last.kind == "lut" and not last.kernel:
            self._flatten()
            self.modules.append(ClassHead(prod(self.shape), classes))
        else:
            self._add_scores(last if last.nodes is None else ListedLayer(kind="bnn"), classes)

    def _add(self, layer: ListedLayer) -> None:
        assert layer.nodes is not None
        window = Window.whole(self.shape)
        if layer.kernel:
            window = _window(self.shape, layer.kernel, layer.stride, layer.padding)
        shape = (layer.nodes * layer.levels, *window.grid)
        pool = _window(shape, layer.pool, layer.pool, 0) if layer.pool else None
        if layer.kind != "lut" and (weights := window.size * layer.nodes) > MAX_WEIGHTS:
            raise LutnetError(f"it has {weights:,} weights, and the most is {MAX_WEIGHTS:,}")
        if self.bits > 1 and layer.fill > 0:
            raise LutnetError("it reads words, which are padded with 0, so `fill` cannot be +1")
        if self._is_plain(layer):
            keys: dict[str, Any] = {"fill": layer.fill, "pool": pool, "bits": layer.bits}
            self.modules.append(
                XnorConvolution(window, layer.nodes, layer.plan, words=self.bits > 1, **keys)
            )
        else:
            if layer.bits > 1:
                raise LutnetError("`bits` is for the plain bnn layers of a convolutional network")
            if layer.fill == 0 and self.bits == 1:
                raise LutnetError("only a bnn layer on plain bits can count its padding as 0")
            window = window.model_copy(update={"shape": self._split_words()})
            dense: nn.Module
            if layer.kind == "lut":
                dense, self.reads = LutLayer(window.size, layer.nodes, layer.k or self.k), None
            else:
                dense = LutnetLayer(window.size, layer.nodes, layer.plan, self.reads)
                self.reads = dense.residual if layer.levels > 1 else None
            fill = int(layer.fill > 0)
            self.modules.append(Convolution(dense, window, fill=fill) if self.streams else dense)
            if pool:
                _start_sparse(dense, pool.taps)
                self.modules.append(MaxPool(pool))
        self.shape, self.bits = (shape[0], *(pool or window).grid), layer.bits

    def _add_scores(self, layer: ListedLayer, classes: int) -> None:
        if self._is_plain(layer):
            self.modules.append(XnorScores(self.shape, classes, layer.plan, bits=self.bits))
        else:
            self.shape = self._split_words()
            self._flatten()
            head = LutnetHead(prod(self.shape), classes, layer.plan, self.reads)
            head.tile_over(Window.whole(self.shape))
            self.modules.append(head)

    def _is_plain(self, layer: ListedLayer) -> bool:
        return self.streams and layer.kind == "bnn" and layer.levels == 1 and self.reads is None

    def _split_words(self) -> Shape:
        """Tables read bits, so words become bit planes."""
        if self.bits > 1:
            self.modules.append(Planes(self.shape, self.bits))
            self.reads = Residual.of_word(self.bits)
            self.shape = (self.shape[0] * self.bits, *self.shape[1:])
        return self.shape

    def _flatten(self) -> None:
        self.modules += [nn.Flatten()] if self.streams else []


def _start_sparse(layer: nn.Module, taps: int) -> None:
    """Bits that are set half the time would make the greatest of `taps` nearly always 1."""
    share = 1 - 0.5 ** (1 / taps)
    if isinstance(layer, LutLayer):
        layer.tables.data.mul_(2 * share)
    elif isinstance(layer, LutnetLayer):
        layer.norm.bias.data.fill_(NormalDist().inv_cdf(share))


def _window(shape: Shape, kernel: Sides, stride: Sides, padding: Sides) -> Window:
    def pair(sides: Sides, across_a_signal: int) -> tuple[int, int]:
        if isinstance(sides, tuple):
            return sides
        return (across_a_signal if shape[1] == 1 else sides), sides

    window = Window(
        shape=shape, kernel=pair(kernel, 1), stride=pair(stride, 1), padding=pair(padding, 0)
    )
    if any(2 * pad >= side for pad, side in zip(window.padding, window.kernel, strict=True)):
        raise LutnetError(f"`padding` is {padding}, and must be less than half the kernel")
    if min(window.grid) < 1:
        raise LutnetError(
            f"a window of {kernel} does not fit a feature map of {shape[1]} by {shape[2]}"
        )
    return window
