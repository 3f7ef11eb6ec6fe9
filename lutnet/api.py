"""Giving each public function its whole signature and documentation.

An option is declared once: as a field of a record such as `Recipe`, with its meaning in the
docstring below it, or as a parameter of one function, with its meaning under `Args:`. This module
puts those together for `help()`. `lutnet.stub` passes them on to editors and the command line.
"""

import ast
import inspect
import textwrap
from collections.abc import Callable, Iterable, Iterator
from functools import cache, wraps
from inspect import Parameter
from itertools import pairwise
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel

from lutnet.docstrings import split_docstring
from lutnet.errors import LutnetError
from lutnet.options import given

Function = TypeVar("Function", bound=Callable[..., Any])

# Parameters that mean the same in several functions. A function's own description goes first.
_SHARED = {
    "source": "A recipe (a YAML file, or a built-in one such as mnist) or data (a file, a folder, "
    "a public set's name, a DataFrame or arrays). By default, the bundled digits.",
    "model": "A model file, the folder that holds it, or a Network.",
    "folder": "A folder that holds a design.",
    "out": "The output folder.",
    "data": "The test samples: a file, a folder's test part, a DataFrame or arrays.",
    "samples": "Take this many samples at random. By default, all.",
    "seed": "Fixes every random choice.",
    "top": "The Verilog's top module. By default, the one that no other instantiates.",
}
_SECTION = "Record | Mapping[str, Any]"


class _Source(str):
    """An annotation as it is written, since an expanded alias such as `Data` fills a page."""

    __repr__ = str.__str__


def takes(
    record: type[BaseModel], *keys: str, without: Iterable[str] = (), inherited: bool = False
) -> Callable[[Function], Function]:
    """Declare that a function's `**options` are fields of `record`: `keys`, or else all of them.

    An option of None is not passed on. `inherited` says that the defaults are not the record's.
    """
    chosen = [key for key in keys or record.model_fields if key not in without]

    def decorate(function: Any) -> Any:
        own = inspect.signature(function).parameters
        refused = record.model_fields.keys() - {*chosen, *own}

        @wraps(function)
        def checked(*arguments: Any, **options: Any) -> Any:
            passed = given(options) | {key: options[key] for key in options.keys() & own}
            for key in sorted(refused & {key.partition(".")[0] for key in passed}):
                raise LutnetError(f"{function.__name__} has no option {key!r}.")
            return function(*arguments, **passed)

        checked.__dict__["options"] = record, [key for key in chosen if key not in own], inherited
        return checked

    return decorate


@cache
def documented(public: Any) -> Any:
    """`public`, with a docstring that describes every parameter. A function's signature too."""
    text, own = split_docstring(public.__doc__)
    if not inspect.isclass(public):
        public.__signature__, entries = _parameters(public, own)
    elif issubclass(public, BaseModel) and not own:
        entries = dict(_described_fields(public, public.model_fields))
    elif hasattr(public, "options"):
        entries = dict(_described_fields(*public.options)) | own
    else:
        return public
    lines = (
        textwrap.fill(f"{name}: {meaning}", 96, initial_indent=" " * 4, subsequent_indent=" " * 8)
        for name, meaning in entries.items()
    )
    public.__doc__ = "\n".join([text, "", "Args:", *lines])
    return public


def _parameters(function: Any, own: dict[str, str]) -> tuple[inspect.Signature, dict[str, str]]:
    written: Any = ast.parse(inspect.getsource(function)).body[0]
    arguments = (node for node in ast.walk(written.args) if isinstance(node, ast.arg))
    types = {argument.arg: _source(argument.annotation) for argument in arguments}
    parameters, entries = [], {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind != Parameter.VAR_KEYWORD:
            parameters.append(parameter.replace(annotation=types[name]))
            meaning = own.get(name) or _common_meaning(name)
            entries[name] = _description(meaning, parameter.annotation, parameter.default)
    if hasattr(function, "options"):
        record, keys, inherited = function.options
        entries |= _described_fields(record, keys, own, inherited=inherited)
        for key in keys:
            field = record.model_fields[key]
            kind = getattr(record, "keyword_types", {}).get(key) or _type_text(field.annotation)
            default = None if inherited or isinstance(field.default, BaseModel) else field.default
            kind = _Source(kind.removesuffix(" | None") + " | None")
            parameters.append(
                Parameter(key, Parameter.KEYWORD_ONLY, default=default, annotation=kind)
            )
    return inspect.Signature(parameters, return_annotation=_source(written.returns)), entries


def _source(annotation: Any) -> _Source:
    is_quoted = isinstance(annotation, ast.Constant) and isinstance(annotation.value, str)
    return _Source(annotation.value if is_quoted else ast.unparse(annotation))


def _common_meaning(key: str) -> str:
    if key in _SHARED:
        return _SHARED[key]
    from lutnet.flow.recipe import Recipe

    return field_meanings(Recipe).get(key, "")


def _described_fields(
    record: type[BaseModel],
    keys: Iterable[str],
    own: dict[str, str] | None = None,
    *,
    inherited: bool = False,
) -> Iterator[tuple[str, str]]:
    """Each key with its description. The keys within a section follow it, as `section.key`."""
    for key in keys:
        field = record.model_fields[key]
        meaning = (own or {}).get(key) or field_meanings(record).get(key) or _common_meaning(key)
        yield key, _description(meaning, field.annotation, None if inherited else field.default)
        if isinstance(field.default, BaseModel):
            section = type(field.default)
            for name, description in _described_fields(section, section.model_fields):
                yield f"{key}.{name}", description


@cache
def field_meanings(record: type) -> dict[str, str]:
    """The docstring under each field of `record`, which Python itself does not keep."""
    meanings: dict[str, str] = {}
    for base in record.__bases__:
        if issubclass(base, BaseModel) and base is not BaseModel:
            meanings |= field_meanings(base)
    written: Any = ast.parse(inspect.getsource(record)).body[0]
    for pair in pairwise(written.body):
        match pair:
            case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                meanings[name] = " ".join(text.split())
    return meanings


def _description(meaning: str, annotation: Any, default: Any) -> str:
    """The meaning, and then the choices and the default as the code has them."""
    if not meaning:
        return ""
    choices = [choice for choice in _choices(annotation) if isinstance(choice, str)]
    if not all(choice in meaning for choice in choices):
        meaning += f" One of {', '.join(choices)}."
    if isinstance(default, tuple) and default:
        default = ",".join(map(str, default))
    if isinstance(default, str | int | float) and not isinstance(default, bool):
        meaning += f" By default {default}."
    return meaning


def _choices(annotation: Any) -> list[Any]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for argument in get_args(annotation) for choice in _choices(argument)]


def _type_text(annotation: Any) -> str:
    """A field's type, as what a caller may pass for it."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _type_text(arguments[0])
    if origin in (Union, UnionType):
        return " | ".join(map(_type_text, arguments))
    if origin is Literal:
        return f"Literal{list(arguments)}"
    if origin is tuple:
        return f"Sequence[{_type_text(arguments[0])}]"
    if origin is dict:
        return f"Mapping[{', '.join(map(_type_text, arguments))}]"
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        return _SECTION
    return "None" if annotation is NoneType else str(annotation.__name__)
