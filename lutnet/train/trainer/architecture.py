"""The convolutional networks that a picture's shape and a limit on cycles call for.

Each convolution halves the picture and doubles the channels. One that has few clocks for a window
position is built fully parallel, and pays for each weight, so it keeps only a few for each neuron.
The others are folded, and keep all their weights.
"""

from dataclasses import dataclass
from itertools import count
from math import ceil, prod

import numpy as np

from lutnet.data.samples import Samples
from lutnet.netlist.window import Shape, Window
from lutnet.train.settings import Layers, ListedLayer, Model, Settings

_LEAST_SIDE = 4
_LARGE_SIDE = 40
"""The first layer strides over a picture with longer sides."""
_GROWTH = (1, 2, 4, 6)
"""The channels of each layer, as a multiple of the first one's."""
_SPARSE_GROWTH = 3
_DENSE_GROWTH = 8
_PADDED_CYCLES = 4
"""Padding gives every layer more positions, so it needs so many clocks for a pixel."""
_FIRST_DENSITY = 0.5
_FAN_IN = 2
"""A neuron of a later parallel layer keeps so many times the root of its weights."""
_LEAST_REUSE = 16
"""A layer is folded if it has so many clocks for each window position."""
_VALUE_BITS = 64
_SURVEYED = 300
_NOISE = {1: 0.25, 2: 0.06, 3: 0.03}
"""By the bits between layers: the share of a picture's detail that its codes may lose."""


def wants_convolutions(samples: Samples, settings: Settings) -> bool:
    """Whether pictures have the clocks to be streamed, and nothing asks for a dense network."""
    shape, inputs = samples.image_shape, settings.inputs
    if not (shape and settings.luts and settings.cycles) or settings.model != Model():
        return False
    needs_dense = (
        settings.folds is not None,
        settings.output == "scores",
        settings.threshold_port,
        inputs.comparators or inputs.scheme == "quantile" or (inputs.bits or 0) > 8,
        samples.all_normal or samples.other_targets or samples.guidance.start,
        getattr(samples.target, "score_word", None),
    )
    is_picture = min(shape[1:]) >= _LEAST_SIDE
    return is_picture and settings.cycles >= prod(shape[1:]) and not any(needs_dense)


@dataclass(frozen=True)
class Architecture:
    """Networks that differ only in width. `bits` is that of the words between layers."""

    shape: Shape
    classes: int
    cycles: int
    bits: int

    def layers(self, width: float) -> Layers:
        """Those whose first has about `width` channels."""
        layers, shape = list[ListedLayer](), self.shape
        is_padded = self.cycles >= _PADDED_CYCLES * prod(shape[1:])
        for depth in count():
            if depth and max(shape[1:]) < (_LEAST_SIDE if is_padded else 6):
                break
            window = _window(shape, is_first=not depth, is_padded=is_padded)
            pool = tuple(1 + (side >= 4) for side in window.grid)
            is_parallel = not depth or self.cycles < _LEAST_REUSE * window.positions
            growth = _GROWTH[min(depth, len(_GROWTH) - 1)]
            growth = max(growth, _SPARSE_GROWTH) if depth and is_parallel else growth
            kept = _FAN_IN * window.size**0.5 if depth else _FIRST_DENSITY * window.size
            layers.append(
                ListedLayer(
                    **window.model_dump(exclude={"shape"}),
                    nodes=round(width * growth),
                    pool=pool if max(pool) > 1 else None,  # type: ignore[arg-type]
                    prune=max(0, 1 - max(kept, 6) / window.size) * is_parallel,
                    bits=self.bits,
                )
            )
            shape = (round(width * growth), window.grid[0] // pool[0], window.grid[1] // pool[1])
        if not self.classes:
            return *layers, ListedLayer(nodes=_VALUE_BITS)
        if len(layers) < 3:
            nodes = max(round(width * _DENSE_GROWTH), self.classes)
            layers.append(ListedLayer(nodes=nodes, bits=self.bits))
        return *layers, ListedLayer()

    def input_bits(self, samples: Samples) -> int:
        """The fewest bits of a pixel that keep the detail of nine pictures in ten.

        Detail is the mean square of the steps between neighbours, so ink on paper needs one or two
        bits, and dim photographs need nearly all.
        """
        some = samples.values[:: 1 + len(samples) // _SURVEYED].reshape(-1, *self.shape)
        some = np.nan_to_num(some.astype(np.float32))
        some -= some.min(axis=(0, 2, 3), keepdims=True)
        some /= some.max(axis=(0, 2, 3), keepdims=True) * 1.001 + 1e-30
        detail = sum(np.square(np.diff(some, axis=axis)).mean(axis=(1, 2, 3)) for axis in (2, 3))
        for bits in range(1, 8):
            codes = (some * (1 << bits)).astype(np.intp)
            means = np.bincount(codes.ravel(), some.ravel()) / np.bincount(codes.ravel()).clip(1)
            noise = np.square(some - means[codes]).mean(axis=(1, 2, 3))
            if np.mean(noise <= _NOISE[self.bits] * detail / 2) >= 0.9:
                return bits
        return 8


def _window(shape: Shape, *, is_first: bool, is_padded: bool) -> Window:
    channels, *sides = shape
    strides = [ceil(side / _LARGE_SIDE) if is_first else 1 for side in sides]
    # A lone channel has few weights to a neuron, so its window can afford to be wider.
    reach = 2 if is_first and channels == 1 and min(sides) >= 20 else 1
    reaches = [
        min(max(reach, stride), (side - 1) // 2)
        for side, stride in zip(sides, strides, strict=True)
    ]
    return Window(
        shape=shape,
        kernel=tuple(2 * each + 1 for each in reaches),  # type: ignore[arg-type]
        stride=tuple(strides),  # type: ignore[arg-type]
        padding=tuple(each * is_padded for each in reaches),  # type: ignore[arg-type]
    )
