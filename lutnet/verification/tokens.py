"""Cutting Verilog into tokens, and refusing text that tools would cut differently."""

import re
from itertools import islice

from lutnet.errors import LutnetError
from lutnet.hdl.names import KEYWORDS

END = "the end of the file"
NAME = re.compile(r"[A-Za-z_][\w$]*|\\[\w$\[\]:]+", re.ASCII)

_TOKEN = re.compile(
    r"""[A-Za-z_][\w$]* | [,;)\[\]{}.] | \\[!-~]+ | \(\*(?!\s*\)) | \(\s*\*\s*\) | \*\)
    | (?:\d[\d_]*\s*)?'[sS]?[bodhBODH]\s*[\w?]+ | \d[\w.]* | "(?:\\.|[^"\\\n])*"
    | `(?:timescale[ \t]+\d+[ \t]*\w?s[ \t]*/[ \t]*\d+[ \t]*\w?s|default_nettype[ \t]+\w+)
    | [`$]\w+ | <<<? | >>>? | [=!]==? | [<>]= | && | \|\| | \*\* | ~[&|^] | \^~ | [+-]: | \+\+ | --
    | [^ \t\r\n]""",
    re.VERBOSE | re.ASCII,
)
_COMMENT = re.compile(r'"(?:\\.|[^"\\\n])*"|\\[!-~]+|(//[^\n]*|/\*.*?\*/)', re.DOTALL)
_DIRECTIVE = re.compile(
    r"/[/*]+\s*(?:\w+\s+|(?:synopsys|synthesis|pragma)[^\n]*?)"
    r"(?:translate_off|synthesis_off|read_comments_as_HDL|(?:full|parallel)_case|black_?box)",
    re.IGNORECASE,
)
# Some tools end a comment at a lone carriage return, or a file at Ctrl-Z.
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]|\r(?!\n)")
_CONSTRUCTS = {
    "#": "a delay",
    "`ifdef": "conditional compilation",
    "`ifndef": "conditional compilation",
    ".": "a hierarchical name",
    END: "a file that ends early",
}


class OutsideSubsetError(LutnetError):
    """The Verilog holds something that is not in the subset that lutnet accepts."""


def without_comments(text: str) -> str:
    """The text without its comments, but with the same line numbers."""
    return _COMMENT.sub(lambda m: " " + "\n" * m[0].count("\n") if m[1] else m[0], text)


def plain(name: str) -> str:
    """An escaped name is the same as the name without its backslash."""
    return name[1:] if name[0] == "\\" and name[1:] not in KEYWORDS else name


def refusal(file: str, text: str, offset: int, construct: str) -> OutsideSubsetError:
    line = 1 + text.count("\n", 0, offset)
    return OutsideSubsetError(
        f"{file}:{line}: {construct} is outside the subset of Verilog that lutnet accepts, because "
        "tools may read it differently. Rewrite it, or simulate it without --formal by "
        "--simulator icarus or verilator."
    )


class Tokens:
    """A cursor over the tokens of one file. `token` is the next one."""

    def __init__(self, file: str, text: str) -> None:
        if found := _CONTROL.search(text):
            raise refusal(file, text, found.start(), f"the control character {found[0]!r}")
        for found in _COMMENT.finditer(text):
            if found[1] and _DIRECTIVE.match(found[1]):
                raise refusal(file, text, found.start(), "a comment that directs synthesis")
        self._file, self._code = file, without_comments(text)
        self._tokens: list[str] = [*_TOKEN.findall(self._code), END, END]
        self._names = {t: plain(t) for t in set(self._tokens) - KEYWORDS if NAME.fullmatch(t)}
        self.place, self.token = 0, self._tokens[0]

    @property
    def following(self) -> str:
        return self._tokens[self.place + 1]

    @property
    def at_name(self) -> bool:
        return self.token in self._names

    def take(self) -> str:
        taken = self.token
        self.place += 1
        self.token = self._tokens[self.place]
        return taken

    def accept(self, token: str) -> bool:
        return self.token == token and bool(self.take())

    def expect(self, token: str) -> None:
        if self.token != token:
            raise self.refuse()
        self.take()

    def name(self) -> str:
        if self.token not in self._names:
            raise self.refuse()
        return self._names[self.take()]

    def refuse(self, construct: str | None = None, place: int | None = None) -> OutsideSubsetError:
        """The error for `construct`, by default the next token, at the token number `place`."""
        place = self.place if place is None else place
        found = next(islice(_TOKEN.finditer(self._code), place, None), None)
        construct = construct or _CONSTRUCTS.get(self.token, f"'{self.token[:40]}' here")
        return refusal(
            self._file, self._code, found.start() if found else len(self._code), construct
        )
