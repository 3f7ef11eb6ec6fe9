"""The parameters of each command, read from `lutnet/__init__.pyi` without importing any of them."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from lutnet.docstrings import split_docstring

_STUB = Path(__file__).parent.parent / "__init__.pyi"
_NUMBERS = {"int": int, "float": float, "bool": bool, "Folds": int}


class Declared(NamedTuple):
    """One parameter of a public function."""

    name: str
    kind: type
    """The type of one value on the command line: str, int, float or bool."""
    types: tuple[str, ...]
    """The members of its annotation's union."""
    default: Any
    description: str
    is_variadic: bool

    def takes(self, container: str) -> bool:
        return any(each.startswith(container) for each in self.types)


def declarations() -> Iterator[tuple[str, str, list[Declared]]]:
    """The name, the description and the parameters of each public function."""
    for node in ast.parse(_STUB.read_bytes()).body:
        if isinstance(node, ast.FunctionDef):
            text, descriptions = split_docstring(ast.get_docstring(node))
            written = node.args
            defaults = dict(zip(written.args[::-1], written.defaults[::-1], strict=False))
            defaults |= {
                a: d for a, d in zip(written.kwonlyargs, written.kw_defaults, strict=True) if d
            }
            parameters = []
            for each in filter(None, [*written.args, written.vararg, *written.kwonlyargs]):
                types = _members(each.annotation)
                kind = _NUMBERS.get(re.sub(r"^(Sequence|ByPort)\[|\]$", "", types[0]), str)
                default = ast.literal_eval(defaults[each]) if each in defaults else None
                facts = default, descriptions[each.arg], each is written.vararg
                parameters.append(Declared(each.arg, kind, types, *facts))
            yield node.name, text, parameters


def _members(annotation: Any) -> tuple[str, ...]:
    if isinstance(annotation, ast.BinOp):
        return _members(annotation.left) + _members(annotation.right)
    return (annotation.id if isinstance(annotation, ast.Name) else ast.unparse(annotation),)
