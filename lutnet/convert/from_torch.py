"""Reads a torch module by running it once and noting every call that touches the input."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from lutnet.convert.builder import Builder, GraphValue, Unsupported, refusal
from lutnet.convert.torch_calls import LAYOUT, QUESTIONS, translations
from lutnet.errors import LutnetError
from lutnet.numerics.evaluate import evaluate
from lutnet.numerics.graph import Graph

_BATCH = 2


def from_torch(module: nn.Module, input_shape: Sequence[int] | None) -> Graph:
    """The module as it is in eval mode. It is left as it was found."""
    if isinstance(module, torch.jit.ScriptModule):
        raise LutnetError("A TorchScript module cannot be read. Give the original, or ONNX.")
    if not (input_shape := input_shape or dense_input(module)):
        raise LutnetError("Give input_shape, without the batch axis: the module does not tell it.")
    builder = Builder(input_shape, _BATCH)
    like = next((p for p in module.parameters() if p.is_floating_point()), torch.zeros(()))
    tracer = _Tracer(builder, type(module).__name__)
    with torch.inference_mode(False), torch.no_grad(), evaluating(module):
        draws = np.random.default_rng(0).normal(size=(2, _BATCH, *builder.input.shape))
        example, trial = (torch.tensor(each).to(like) for each in draws)
        tracer.note(example, builder.input)
        try:
            with tracer.naming(module), tracer:
                output = module(example)
        except (RuntimeError, ValueError, IndexError, TypeError) as error:
            shape = builder.input.shape
            raise LutnetError(f"The module fails on an input of shape {shape}: {error}") from None
        is_several = isinstance(output, tuple | list)
        values = [tracer.convert(each) for each in (output if is_several else [output])]
        if not values or not all(isinstance(value, GraphValue) for value in values):
            raise LutnetError("The module must return tensors that are computed from its input.")
        graph = builder.finish(*values)
        found, output = evaluate(graph, _array(trial)), module(trial)
        if len(values) > 1:
            output = [torch.hstack([each.reshape(_BATCH, -1) for each in output])]
        wanted = _array(output[0] if is_several else output)
    # Compiled code inside the module would escape the tracer, and pass for a constant.
    tolerance = torch.finfo(like.dtype).eps ** (1 / 3) * max(1, np.abs(wanted).max())
    if found.shape != wanted.shape or np.abs(found - wanted).max() > tolerance:
        raise LutnetError("The module does something that cannot be traced. Export it to ONNX.")
    return graph


def dense_input(module: nn.Module) -> tuple[int] | None:
    """The shape of a sample, if the first layer tells it."""
    first = next((each for each in module.modules() if hasattr(each, "weight")), None)
    if isinstance(first, nn.Linear):
        return (first.in_features,)
    if isinstance(first, nn.BatchNorm1d):
        return (first.num_features,)
    return None


def _array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.detach().cpu().double().numpy()


@contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Put the module in eval mode, and restore its mode afterwards."""
    modes = {each: each.training for each in module.modules()}
    module.eval()
    try:
        yield
    finally:
        for each, mode in modes.items():
            each.training = mode


class _Tracer(TorchFunctionMode):
    def __init__(self, builder: Builder, root: str) -> None:
        super().__init__()
        self._builder = builder
        self._translations = translations(builder)
        self._modules = [("", root)]
        # Holding each tensor keeps its id from being reused.
        self._traced: dict[int, tuple[torch.Tensor, int, GraphValue]] = {}

    def note(self, tensor: torch.Tensor, value: GraphValue) -> None:
        self._traced[id(tensor)] = tensor, tensor._version, value

    def convert(self, argument: Any) -> Any:
        """A GraphValue if it depends on the input, or else an array if it is a tensor."""
        if isinstance(argument, list | tuple) and self._touches(argument):
            return list(map(self.convert, argument))
        if id(argument) not in self._traced:
            return _array(argument) if isinstance(argument, torch.Tensor) else argument
        _, version, value = self._traced[id(argument)]
        if argument._version != version:
            raise LutnetError("The module changes a tensor in place, and then reads a view of it.")
        return value

    @contextmanager
    def naming(self, root: nn.Module) -> Iterator[None]:
        """Keep track of which submodule is running."""

        def enter(name: str, module: nn.Module, _: Any) -> None:
            self._modules.append((name, type(module).__name__))

        def leave(*_: Any) -> None:
            self._modules.pop()

        with ExitStack() as hooks:
            for name, module in root.named_modules():
                hooks.enter_context(module.register_forward_pre_hook(partial(enter, name)))
                hooks.enter_context(module.register_forward_hook(leave))
            yield

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        is_property = func.__name__ == "__get__"
        name = (func.__self__ if is_property else func).__name__.strip("_")  # type: ignore[attr-defined]
        if name in QUESTIONS or not self._touches([args, list(kwargs.values())]):
            return func(*args, **kwargs)
        path, kind = self._modules[-1]
        self._builder.name = path or name
        given = [self.convert(each) for each in args]
        named = {key: self.convert(each) for key, each in kwargs.items()}
        try:
            if name not in LAYOUT and name not in self._translations:
                raise Unsupported
            result = func(*args, **kwargs)
            results = result if isinstance(result, tuple) else (result,)
            try:
                if name in LAYOUT:
                    moves = (partial(_move, func, args, kwargs, n) for n in range(len(results)))
                    values = [self._builder.rearrange(given[0], move) for move in moves]
                else:
                    with np.errstate(all="ignore"):
                        values = [self._translations[name](*given, **named)]
            except (TypeError, AttributeError, LookupError, ValueError):
                raise Unsupported("it has arguments that are not supported") from None
            if len(results) != len(values) or not all(
                isinstance(each, torch.Tensor) and each.is_floating_point() for each in results
            ):
                raise Unsupported("its result is not one floating-point tensor")
            for tensor, value in zip(results, values, strict=True):
                if tensor.shape != (_BATCH, *value.shape):
                    raise Unsupported("it changes the batch axis")
                self.note(tensor, value)
        except Unsupported as reason:
            raise refusal(name, f"in {kind} {path!r}" if path else f"in {kind}", reason) from None
        return result

    def _touches(self, argument: Any) -> bool:
        if isinstance(argument, list | tuple):
            return any(map(self._touches, argument))
        return id(argument) in self._traced


def _move(
    func: Callable[..., Any], args: Any, kwargs: Any, part: int, numbers: np.ndarray
) -> np.ndarray:
    moved = func(torch.from_numpy(numbers), *args[1:], **kwargs)
    return _array(moved[part] if isinstance(moved, tuple) else moved)
