"""The subset of Verilog that means the same to simulators and to Yosys, as a grammar.

Whatever no rule here accepts is refused. Widths, drivers and undefined values are checked later,
on Yosys's netlist. docs/reference/verilog-subset.md states the subset for users.
"""

import re
from collections.abc import Callable

from lutnet.verification.expressions import CONSTANTS, Block, BlockKind, ExpressionParser
from lutnet.verification.tokens import END

_GATES = ("and", "nand", "or", "nor", "xor", "xnor", "not", "buf")
_PORTS = ("input", "output")
_TYPES = ("wire", "reg", "logic", "integer")
_DIRECTIVE = re.compile(r"`(timescale\s.*|default_nettype\s+(none|wire)|resetall)")
# These attributes guide how logic is built, and do not change what it computes.
_ATTRIBUTES = re.compile(
    "keep|keep_hierarchy|dont_touch|dont_merge|preserve|noprune|mark_debug|max_fanout"
    "|syn_(keep|preserve|noprune|hier)|r[ao]m_?style|no_rw_check"
)


def instances_by_module(file: str, text: str) -> list[tuple[str, set[str]]]:
    """Each module of the file, with the modules that it instantiates.

    Raises OutsideSubsetError, with the file, line and construct, for anything outside the subset.
    """
    parser, modules = _Parser(file, text), []
    while parser.token != END:
        if _DIRECTIVE.fullmatch(parser.token):
            parser.take()
            continue
        try:
            modules.append(parser.module())
        except RecursionError:
            raise parser.refuse("nesting this deep") from None
    return modules


class _Parser(ExpressionParser):
    """The rules for modules, declarations and statements."""

    def module(self) -> tuple[str, set[str]]:
        self._kinds = {}
        self._instantiated: set[str] = set()
        self._first_setters: dict[str, str] = {}
        self._block = None
        self._attributes()
        self.expect("module")
        name = self._module_name()
        if self.accept("#"):
            self._bracketed(lambda: self._header_entry(("parameter",)))
        if self.token == "(":
            self._bracketed(lambda: self._header_entry(_PORTS))
        self.expect(";")
        while not self.accept("endmodule"):
            self._item()
        return name, self._instantiated

    def _module_name(self) -> str:
        if self.token[0] == "\\":
            raise self.refuse("an escaped name for a module")
        return self.name()

    def _attributes(self) -> None:
        while self.accept("(*"):
            self._list(self._attribute)
            self.expect("*)")

    def _attribute(self) -> None:
        place, name = self.place, self.name().lower()
        if self.accept("="):
            self._literal()
        # Yosys writes a register's initial value on the wires that copy it as well.
        is_copy = name == "init" and (self.token, self.following) == ("*)", "wire")
        if not _ATTRIBUTES.fullmatch(name) and not is_copy:
            raise self.refuse(f"the attribute {name}", place)

    def _header_entry(self, keywords: tuple[str, ...]) -> None:
        """One name in a header. Without a keyword, it has the type of the one before, if any."""
        self._attributes()
        if self.token in keywords:
            self._declarator(self._type())
        elif self._kinds and self._kinds[last := next(reversed(self._kinds))]:
            self._declarator(self._kinds[last])
        else:
            self._kinds[self.name()] = ""

    def _type(self) -> str:
        kind = self.take()
        if kind in _PORTS:
            default = "reg" if self._block else "wire"
            kind = self.take() if self.token in _TYPES else default
        elif kind in CONSTANTS:
            self.accept("integer")
        self.accept("signed")
        if self.token == "[":
            self._select()
        return kind

    def _declarator(self, kind: str) -> None:
        self._kinds[name := self.name()] = kind
        if self.token == "[":
            self._select()
        if self.token == "=" and not self._block:
            self.take()
            if kind == "wire":
                self._expression()
            else:
                self._procedure("initial", self._expression)
                self._first_setters[name] = "declaration"

    def _declaration(self) -> None:
        kind = self._type()
        self._list(lambda: self._declarator(kind))
        self.expect(";")

    def _item(self) -> None:
        self._attributes()
        if self.at_name:
            self._instance()
        elif self.token in _TYPES or self.token in _PORTS or self.token in CONSTANTS:
            self._declaration()
        elif self.accept("assign"):
            self._list(self._assignment)
            self.expect(";")
        elif self.token in ("always", "always_ff", "always_comb"):
            self._procedure(self._sensitivity(), self._statement)
        elif self.accept("initial"):
            self._procedure("initial", self._statement)
        elif self.accept("function"):
            self._function()
        elif self.token in _GATES:
            self.take()
            if self.at_name:
                self.take()
            self._bracketed(self._expression)
            self.expect(";")
        elif self.accept("generate"):
            while not self.accept("endgenerate"):
                self._item()
        elif self.accept("for"):
            self._loop_header()
            self._generated()
        elif self.accept("if"):
            self._bracketed(self._expression)
            self._generated()
            if self.accept("else"):
                self._generated()
        else:
            raise self.refuse()

    def _generated(self) -> None:
        outer = dict(self._kinds)
        self._sequence(self._item) if self.token == "begin" else self._item()
        self._kinds = outer

    def _sequence(self, rule: Callable[[], object]) -> None:
        self.expect("begin")
        if self.accept(":"):
            self.name()
        while not self.accept("end"):
            rule()

    def _instance(self) -> None:
        self._instantiated.add(self._module_name())
        if self.accept("#"):
            self._bracketed(self._connection)
        self.name()
        self._bracketed(self._connection)
        self.expect(";")

    def _connection(self) -> None:
        if not self.accept("."):
            return self._expression()
        self.name()
        self.expect("(")
        if self.token != ")":
            self._expression()
        self.expect(")")

    def _function(self) -> None:
        outer, self._kinds = self._kinds, {n: k for n, k in self._kinds.items() if k in CONSTANTS}
        self._block = block = Block("function")
        self.accept("automatic")
        self.accept("integer")
        self.accept("signed")
        if self.token == "[":
            self._select()
        self._kinds[result := self.name()] = "reg"
        known = set(self._kinds)
        if self.token == "(":
            self._bracketed(lambda: self._header_entry(("input",)))
        self.expect(";")
        while self.token == "input":
            self._declaration()
        block.assigned = self._kinds.keys() - known
        while self.token in _TYPES[1:]:
            self._declaration()
        self._statement()
        for name, place in block.early_reads.items():
            raise self.refuse(f"reading {name} before the function has set it", place)
        if result not in block.written:
            raise self.refuse("a function that sets no result")
        self.expect("endfunction")
        self._kinds, self._block = outer, None

    def _sensitivity(self) -> BlockKind:
        if self.take() == "always_comb":
            return "always @*"
        self.expect("@")
        if "".join(self.token.split()) in ("*", "(*)"):
            self.take()
            return "always @*"
        if self.accept("(") and self.accept("posedge"):
            self._operand()
            if self.accept(")"):
                return "clocked"
        raise self.refuse("a sensitivity list other than @* or one rising edge")

    def _procedure(self, kind: BlockKind, rule: Callable[[], object]) -> None:
        start, block = self.place, Block(kind)
        self._block = block
        rule()
        self._block = None
        for name, place in block.early_reads.items():
            if kind == "initial":
                raise self.refuse(f"an initial value that depends on {name}", place)
            # A simulator would give the value from the block's previous run, and Yosys the new one.
            if kind == "always @*" and name in block.written:
                raise self.refuse(f"reading {name} before this block has set all of it", place)
        if kind == "always @*" and not block.early_reads:
            raise self.refuse("an always @* that reads no signal, and so never runs,", start)
        for name in block.written if kind != "clocked" else ():
            # Which of two blocks starts first is not defined.
            other, self._first_setters[name] = self._first_setters.get(name), kind
            if other and "initial" in (kind, other) and self._kinds[name] != "integer":
                raise self.refuse(f"an initial block for {name}, which is set elsewhere,", start)

    def _statement(self) -> None:
        assert self._block
        self._attributes()
        if self.token == "begin":
            self._sequence(self._statement)
        elif self.accept("if"):
            self._bracketed(self._expression)
            first = self._branch()
            self._block.assigned = first & self._branch() if self.accept("else") else self._assigned
        elif self.token in ("case", "casez"):
            self._case()
        elif self.accept("for"):
            self._loop_header()
            self._branch()
        elif not self.accept(";"):
            self._assignment()
            self.expect(";")

    def _branch(self) -> set[str]:
        """A statement that may not run. Gives the variables that are assigned if it does."""
        assert self._block
        before = set(self._block.assigned)
        self._statement()
        after, self._block.assigned = self._block.assigned, before
        return after

    def _case(self) -> None:
        has_wildcards, has_default, branches = self.take() == "casez", False, []
        self._bracketed(self._expression)
        while not self.accept("endcase"):
            if has_default:
                raise self.refuse("a case item after the default")
            if not (has_default := self.accept("default")):
                self._list(lambda: self._literal("?z") if has_wildcards else self._expression())
            self.expect(":")
            branches.append(self._branch())
        if has_default:
            self._assigned.update(set.intersection(*branches))

    def _loop_header(self) -> None:
        self.expect("(")
        if self._kinds.get(counter := self.token) != ("integer" if self._block else "genvar"):
            raise self.refuse("a loop whose counter is not a declared integer or genvar")
        self.take()
        self.expect("=")
        self._expression()
        self._assigned.add(counter)
        self.expect(";")
        self._expression()
        self.expect(";")
        self.expect(counter)
        if not (self.accept("++") or self.accept("--")):
            self.expect("=")
            self._expression()
        self.expect(")")

    def _assignment(self) -> None:
        start, block, targets = self.place, self._block, self._targets()
        kinds = {self._kinds[name] for name, _ in targets}
        if not kinds <= ({"reg", "logic", "integer"} if block else {"wire", "logic"}):
            form = "a procedural" if block else "a continuous"
            raise self.refuse(f"{form} assignment to a {max(kinds)}", start)
        if block and block.kind == "clocked" and kinds != {"integer"}:
            if self.token == "=":
                raise self.refuse("a blocking assignment (=) to a register")
            self.expect("<=")
        elif self.token == "<=":
            raise self.refuse("a non-blocking assignment (<=) to anything but a register")
        else:
            self.expect("=")
        self._expression()
        if block:
            block.written.update(name for name, _ in targets)
            block.assigned.update(name for name, is_whole in targets if is_whole)

    def _targets(self) -> list[tuple[str, bool]]:
        """Each name that is assigned, and whether all of it is."""
        targets: list[tuple[str, bool]] = []
        if self.accept("{"):
            self._list(lambda: targets.extend(self._targets()))
            self.expect("}")
            return targets
        targets.append((self._declared_name(), self.token != "["))
        while self.token == "[":
            self._select()
        return targets
