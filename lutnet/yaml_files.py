"""Strict YAML 1.2: `1e-3` is a number, `no` is a word, and a key is given once."""

import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import ConstructorError, SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from lutnet.data.sources import reading
from lutnet.errors import LutnetError

MOST_CHARACTERS = 1 << 18
"""The limit on the text, and on what it stands for once its aliases are written out."""
MOST_DEPTH = 16
_CHARACTERS_A_VALUE = 8
# The library's words for a fault, and plainer ones.
_PLAINER = {
    r".*'\\t'.*": "YAML takes spaces here, not a tab",
    r"maximum depth.*": f"it nests more than {MOST_DEPTH} deep",
    r'found duplicate key "(.*?)" with.*': r"the key '\1' is given twice",
    r"could not determine a constructor for (.*)": r"\1 is not read: write a plain value",
}


class _Values(SafeConstructor):
    """Keeps `010` and `2024-01-01` as written, since they may name a column."""

    def construct_document(self, root: Any) -> Any:
        size, waiting = 0, [root]
        while waiting:
            node = waiting.pop()
            size += _CHARACTERS_A_VALUE
            if node.id == "scalar":
                size += len(node.value)
            elif node.id == "sequence":
                waiting += node.value
            elif all(key.id == "scalar" for key, _ in node.value):
                waiting += [each for pair in node.value for each in pair]
            else:
                raise ConstructorError(problem="a key must be a word", problem_mark=node.start_mark)
            if size > MOST_CHARACTERS:
                raise ConstructorError(problem="it has too many values, or aliases repeat too many")
        return super().construct_document(root)

    def whole_number(self, node: Any) -> int | str:
        text = str(self.construct_scalar(node))
        return int(text) if re.fullmatch(r"[-+]?(0|[1-9](_?[0-9]){0,39})", text) else text


_Values.add_constructor("tag:yaml.org,2002:int", _Values.whole_number)
for _kind in "timestamp", "value":
    _Values.add_constructor(f"tag:yaml.org,2002:{_kind}", _Values.construct_yaml_str)


def parse(text: str, origin: object) -> Any:
    """The value that `text` stands for. A message about it starts with `origin`."""
    if len(text) > MOST_CHARACTERS:
        raise LutnetError(f"{origin} is too long: the most is {MOST_CHARACTERS:,} characters.")
    loader = YAML(typ="safe", pure=True)
    loader.Constructor, loader.max_depth = _Values, MOST_DEPTH
    try:
        # Text that is copied from a web page has no-break spaces, which YAML takes for letters.
        return loader.load(text.replace("\xa0", " "))
    except MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = " ".join(str(error.problem).split())
        for pattern, plainer in _PLAINER.items():
            problem = re.sub(pattern, plainer, problem)
        raise LutnetError(f"{origin}{line}: {problem}.") from None
    except (YAMLError, ValueError, OverflowError, KeyError, TypeError, AssertionError):
        raise LutnetError(f"{origin} is not YAML text.") from None


def read(path: Path, example: str) -> dict[Any, Any]:
    """The keys and values of a file, of which `example` is one."""
    with reading(path, save_as="UTF-8"), path.open(encoding="utf-8-sig") as file:
        fields = parse(file.read(MOST_CHARACTERS + 1), path)
    if not isinstance(fields, dict):
        raise LutnetError(f"{path} should hold keys and values, such as `{example}`.")
    return fields
