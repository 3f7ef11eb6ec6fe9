"""The expressions of the Verilog subset, and the names that each may read."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from lutnet.verification.tokens import Tokens

CONSTANTS = ("parameter", "localparam", "genvar")
_UNARY = {"+", "-", "!", "~", "&", "|", "^", "~&", "~|", "~^", "^~"}
_BINARY = {"+", "-", "*", "/", "%", "**", "<<", ">>", "<<<", ">>>", "&", "|", "^", "~^", "^~"}
_BINARY |= {"&&", "||", "==", "!=", "<", "<=", ">", ">="}
_SYSTEM_FUNCTIONS = ("$signed", "$unsigned", "$clog2")
_LITERAL = re.compile(
    r"(?P<size>\d[\d_]*)?\s*(?:'s?(?P<base>[bodh])\s*(?P<digits>[\da-fxz?_]+))?", re.IGNORECASE
)
_STRING = re.compile(r'"[\w .,;=-]*"', re.ASCII)

BlockKind = Literal["clocked", "always @*", "initial", "function"]


@dataclass
class Block:
    """What the statements of one procedural block have done so far."""

    kind: BlockKind
    assigned: set[str] = field(default_factory=set)
    """The variables that were given a whole value with `=`, on every path to here."""
    written: set[str] = field(default_factory=set)
    early_reads: dict[str, int] = field(default_factory=dict)
    """The signals that were read while not yet `assigned`, and the token of each first read."""


class ExpressionParser(Tokens):
    """One method for each rule."""

    _kinds: dict[str, str]
    """The keyword that declared each name in scope."""
    _block: Block | None

    @property
    def _assigned(self) -> set[str]:
        return self._block.assigned if self._block else set()

    def _list(self, rule: Callable[[], object]) -> None:
        rule()
        while self.accept(","):
            rule()

    def _bracketed(self, rule: Callable[[], object]) -> None:
        self.expect("(")
        if self.token != ")":
            self._list(rule)
        self.expect(")")

    def _declared_name(self) -> str:
        name = self.name()
        if self.token == ".":
            raise self.refuse(f"the hierarchical name {name}.{self.following}")
        if not self._kinds.get(name):
            inside = self._block and self._block.kind == "function"
            where = "in this function" if inside else "above"
            raise self.refuse(f"using {name}, which is not declared {where},", self.place - 1)
        return name

    def _select(self) -> None:
        self.take()
        self._expression()
        if self.token in (":", "+:", "-:"):
            self.take()
            self._expression()
        self.expect("]")

    def _expression(self) -> None:
        self._operand()
        while self.token in _BINARY or self.token == "?":
            if self.take() == "?":
                self._expression()
                self.expect(":")
            self._operand()

    def _operand(self) -> None:
        while self.token in _UNARY:
            self.take()
        if self.token in _SYSTEM_FUNCTIONS or (self.at_name and self.following == "("):
            self.take()
            self._bracketed(self._expression)
        elif self.at_name:
            self._read()
        elif self.accept("("):
            self._expression()
            self.expect(")")
        elif self.accept("{"):
            self._list(self._expression)
            if self.token == "{":
                self._operand()
            self.expect("}")
        else:
            self._literal()

    def _read(self) -> None:
        kind = self._kinds[name := self._declared_name()]
        if kind not in CONSTANTS and name not in self._assigned:
            # Blocks may share an integer as their loop counter, so its value is valid only in the
            # block that sets it.
            if kind == "integer":
                raise self.refuse(f"reading the integer {name} outside the block that sets it")
            if self._block:
                self._block.early_reads.setdefault(name, self.place - 1)
        while self.token == "[":
            self._select()

    def _literal(self, wildcards: str = "") -> None:
        if not ((self.token.isdecimal() and len(self.token) < 10) or _STRING.fullmatch(self.token)):
            if not (number := _LITERAL.fullmatch(self.token)):
                raise self.refuse()
            digits = (number["digits"] or number["size"]).lower().replace("_", "")
            if re.search("[xz?]", digits.translate(dict.fromkeys(map(ord, wildcards)))):
                raise self.refuse("an x or z constant")
            bits = {"b": 1, "o": 3, "h": 4}.get((number["base"] or "d").lower(), 3.4)
            if not (number["size"] and number["base"]) and len(digits.lstrip("0")) * bits > 31:
                raise self.refuse("a large number with no size")
        self.take()
