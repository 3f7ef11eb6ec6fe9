"""Which of a folder's Verilog files make up the core, and whether they keep to the subset."""

import re
from collections import Counter
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from lutnet.errors import LutnetError
from lutnet.hdl.names import is_primitive
from lutnet.synthesis.yosys import Sources
from lutnet.verification.grammar import instances_by_module
from lutnet.verification.tokens import plain, refusal, without_comments

_DEFINITION = re.compile(r"\b(?:module|macromodule|primitive)\s+(?:automatic\s+)?([\w$]+|\\\S+)")
_STEP = r"\.\s*(?:[A-Za-z_][\w$]*|\\\S+)\s*(?:\[[^\]]*\]\s*)?"
# All the ways in which one module can act on the inside of another.
_REACH = re.compile(rf'"[^"\n]*"|\b(bind|force)\b|({_STEP}{_STEP})')


Instances = Mapping[str, set[str]]


class CoreSources(NamedTuple):
    sources: Sources
    """The files that define the top module and those below it."""
    other_modules: tuple[str, ...]
    """The modules in any file that are no part of the core, such as a shell."""
    undefined: tuple[str, ...] = ()
    """The modules that the core holds and no file defines, such as a vendor's cells."""
    instances: Instances = MappingProxyType({})
    """The modules that each module of its files instantiates."""


def core_sources(sources: Sources, top: str, parsed: Instances | None = None) -> CoreSources:
    """Find the files of module `top`, and refuse them unless they keep to the subset.

    Any other file may hold what it likes, except a way to reach into the core. `parsed` are the
    `instances` of another top among the same sources, whose files need not be read again.
    """
    texts = {file: content.decode("latin-1") for file, content in sources}
    codes = {file: without_comments(text) for file, text in texts.items()}
    defined = [(plain(m), file) for file, code in codes.items() for m in _DEFINITION.findall(code)]
    homes, definitions = dict(defined), Counter(module for module, _ in defined)
    if top not in homes:
        raise LutnetError(f"No file in rtl/ defines module {top}.")

    instances = dict(parsed or {})
    reached, pending = set(), [top]
    while pending:
        if (module := pending.pop()) in reached or module not in homes:
            continue
        reached.add(module)
        if definitions[module] > 1:
            files = " and ".join(file for name, file in defined if name == module)
            raise LutnetError(f"Module {module} is defined more than once, in {files}.")
        if is_primitive(module):
            raise LutnetError(
                f"{homes[module]} defines {module}, which is the name of a vendor's cell. The "
                "vendor's tools would use their own cell, so remove or rename this module."
            )
        if module not in instances:
            instances.update(instances_by_module(homes[module], texts[homes[module]]))
        pending += instances[module]

    used = {homes[module] for module in reached}
    for file in sorted(codes.keys() - used):
        for found in _REACH.finditer(codes[file]):
            if found.lastindex:
                construct = f"'{found[1]}'" if found[1] else "a hierarchical name"
                construct += ", which may reach into the core,"
                raise refusal(file, codes[file], found.start(), construct)
    return CoreSources(
        tuple(source for source in sources if source[0] in used),
        tuple(module for module in homes if module not in reached),
        tuple(sorted(set().union(*map(instances.__getitem__, reached)) - reached)),
        instances,
    )
