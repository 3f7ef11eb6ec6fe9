"""torch's functions and tensor methods by name, with torch's own parameter names."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from lutnet.convert.builder import (
    Builder,
    GraphValue,
    Pooling,
    Reduction,
    Unsupported,
    each_axis,
    same_padding,
    window,
)
from lutnet.numerics.graph import SlidingWindow

QUESTIONS = {
    *("shape", "size", "dim", "ndim", "ndimension", "numel", "len", "stride", "is_contiguous"),
    *("dtype", "device", "is_floating_point", "is_cuda", "is_nested", "requires_grad"),
}
"""Calls that read only a tensor's metadata, and so need no translation."""
LAYOUT = {
    *("view", "view_as", "reshape", "reshape_as", "flatten", "unflatten", "squeeze", "unsqueeze"),
    *("permute", "transpose", "swapaxes", "movedim", "moveaxis", "mT", "pad"),
    *("getitem", "narrow", "select", "index_select", "split", "chunk", "unbind", "flip"),
}


def translations(build: Builder) -> dict[str, Callable[..., GraphValue]]:
    def same(input: GraphValue, *_: Any, **__: Any) -> GraphValue:
        return input

    def dropout(input: GraphValue, p: float, training: bool, inplace: bool = False) -> GraphValue:
        if training and p:
            raise Unsupported("it drops values even in eval mode")
        return input

    def add(input: Any, other: Any, *, alpha: float = 1, sign: int = 1) -> GraphValue:
        other = build.scale(other, alpha) if isinstance(other, GraphValue) else other * alpha
        return build.add(input, other, sign)

    def batch_norm(
        input: GraphValue,
        running_mean: Any,
        running_var: Any,
        *,
        weight: Any,
        bias: Any,
        training: bool,
        momentum: float,
        eps: float,
    ) -> GraphValue:
        if training:
            raise Unsupported("it has no running statistics")
        weight, bias = 1 if weight is None else weight, 0 if bias is None else bias
        return build.batch_norm(input, weight, bias, running_mean, running_var, eps)

    def matmul(input: GraphValue, other: Any) -> GraphValue:
        return build.dense(input, other if isinstance(other, GraphValue) else other.T)

    def softmax(
        input: GraphValue,
        dim: int | None,
        _stacklevel: int = 3,
        dtype: Any = None,
        *,
        log: bool = False,
    ) -> GraphValue:
        if dim is None:
            dim = 0 if len(input.shape) in (0, 2) else 1
        return build.softmax(input, dim, log=log)

    def reduce(
        kind: Reduction, input: GraphValue, dim: Any = (), keepdim: bool = False
    ) -> GraphValue:
        return build.reduce(kind, input, np.ravel(dim).tolist(), keepdim)

    def concatenate(tensors: Any, dim: int = 0, *, axis: int = 0) -> GraphValue:
        return build.concatenate(tensors, dim or axis)

    def stack(tensors: Any, dim: int = 0) -> GraphValue:
        parts = [build.rearrange(each, partial(np.expand_dims, axis=dim)) for each in tensors]
        return build.concatenate(parts, dim)

    known: dict[str, Callable[..., GraphValue]] = {
        **dict.fromkeys(("contiguous", "clone", "detach", "float", "double", "to"), same),
        **dict.fromkeys(("dropout", "dropout1d", "dropout2d", "dropout3d"), dropout),
        **dict.fromkeys(("matmul", "mm"), matmul),
        **dict.fromkeys(
            ("clamp", "clip"), lambda input, min=None, max=None: build.clip(input, min, max)
        ),
        "linear": lambda input, weight, bias=None: build.dense(input, weight, bias),
        "batch_norm": batch_norm,
        "add": add,
        "sub": partial(add, sign=-1),
        "rsub": lambda input, other: build.add(other, input, -1),
        "mul": lambda input, other: build.multiply(input, other),
        "div": lambda input, other: build.divide(input, other),
        "neg": lambda input: build.scale(input, -1),
        "relu": lambda input, inplace=False: build.clip(input, 0),
        "relu6": lambda input, inplace=False: build.clip(input, 0, 6),
        "hardtanh": lambda input, min_val=-1, max_val=1, inplace=False: build.clip(
            input, min_val, max_val
        ),
        "clamp_min": lambda input, min: build.clip(input, low=min),
        "clamp_max": lambda input, max: build.clip(input, high=max),
        "elu": lambda input, alpha=1.0, inplace=False: build.activation(input, "elu", alpha),
        "sigmoid": lambda input: build.activation(input, "sigmoid"),
        "tanh": lambda input: build.activation(input, "tanh"),
        "leaky_relu": lambda input, negative_slope=0.01, inplace=False: build.leaky_relu(
            input, negative_slope
        ),
        "prelu": lambda input, weight: build.leaky_relu(
            input, weight.reshape(-1, *[1] * (len(input.shape) - 1))
        ),
        "softmax": softmax,
        "log_softmax": partial(softmax, log=True),
        **dict.fromkeys(("cat", "concat", "concatenate"), concatenate),
        "stack": stack,
        "sum": partial(reduce, "sum"),
        "mean": partial(reduce, "average"),
        "amax": partial(reduce, "max"),
    }
    for rank in (1, 2, 3):
        known |= {
            f"conv{rank}d": partial(_conv, build),
            f"max_pool{rank}d": partial(_max_pool, build, rank),
            f"avg_pool{rank}d": partial(_average_pool, build, rank),
            f"adaptive_max_pool{rank}d": partial(_adaptive_pool, build, "max", rank),
            f"adaptive_avg_pool{rank}d": partial(_adaptive_pool, build, "average", rank),
        }
    return known


def _window(rank: int, kernel: Any, stride: Any, padding: Any, dilation: Any = 1) -> SlidingWindow:
    pairs = [(each, each) for each in each_axis(padding, rank)]
    return window(each_axis(kernel, rank), stride or kernel, pairs, dilation)


def _conv(
    build: Builder,
    input: GraphValue,
    weight: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> GraphValue:
    kernel = weight.shape[2:]
    shape = _window(
        len(kernel), kernel, stride, 0 if isinstance(padding, str) else padding, dilation
    )
    if padding == "same":
        shape = window(kernel, stride, same_padding(shape, input.shape[1:]), dilation)
    return build.conv(input, weight, bias, shape, groups)


def _max_pool(
    build: Builder,
    rank: int,
    input: GraphValue,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> GraphValue:
    shape = _window(rank, kernel_size, stride, padding, dilation)
    return build.pool("max", input, shape, ceil=ceil_mode)


def _average_pool(
    build: Builder,
    rank: int,
    input: GraphValue,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> GraphValue:
    return build.pool(
        "average",
        input,
        _window(rank, kernel_size, stride, padding),
        ceil=ceil_mode,
        count_padding=count_include_pad,
        divisor=divisor_override,
    )


def _adaptive_pool(
    build: Builder,
    kind: Pooling,
    rank: int,
    input: GraphValue,
    output_size: Any,
    return_indices: bool = False,
) -> GraphValue:
    sizes = input.shape[-rank:]
    wanted = [output_size] * rank if isinstance(output_size, int) else output_size
    steps = [divmod(size, each or size) for size, each in zip(sizes, wanted, strict=True)]
    if any(rest for _, rest in steps):
        raise Unsupported(f"its output size {output_size} does not divide {sizes}")
    kernel = [step for step, _ in steps]
    return build.pool(kind, input, window(kernel, kernel))
