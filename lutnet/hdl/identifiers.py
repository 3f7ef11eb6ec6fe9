"""Turning users' text into names that are legal in Verilog, VHDL and C alike."""

import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence

from lutnet.hdl.names import MAX_NAME_LENGTH, RESERVED

# IEEE 1076-2019, and the names that a component's ports must not hide.
_VHDL = """
abs access after alias all and architecture array assert assume assume_guarantee attribute begin
block body buffer bus case component configuration constant context cover default disconnect downto
else elsif end entity exit fairness file for force function generate generic group guarded if impure
in inertial inherit inout is label library linkage literal loop map mod nand new next nor not null
of on open or others out package parameter port postponed private procedure process property
protected pure range record register reject release rem report restrict restrict_guarantee return
rol ror select sequence severity shared signal sla sll sra srl strong subtype then to transport type
unaffected units until use variable view vmode vpkg vprop vunit wait when while with xnor xor
ieee std work std_logic std_logic_vector boolean false natural real true
"""
VHDL_RESERVED = frozenset(_VHDL.split())


def identifiers(texts: Sequence[tuple[str, str]], taken: Iterable[str] = ()) -> list[str]:
    """A name for each (text, prefix). No two are the same even if case is ignored.

    A legal text stays as it is. Otherwise its accents are removed and other symbols become
    underscores. It gets the prefix if it is then reserved or starts with a digit, and a checksum of
    the text if it would be confused with another. So a name does not depend on the order of the
    texts.
    """
    reserved = {*RESERVED, *VHDL_RESERVED, *map(str.lower, taken)}
    names = []
    for text, prefix in texts:
        letters = "".join(
            each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each)
        )
        name = "_".join(re.findall("[A-Za-z0-9]+", letters))[:MAX_NAME_LENGTH].rstrip("_")
        if any(each.isalpha() and not each.isascii() for each in letters) or not name:
            name = f"{name or prefix}_{_checksum(text)}"
        names.append(f"{prefix}_{name}" if name[0].isdigit() or name.lower() in reserved else name)
    uses, final = Counter(map(str.lower, names)), []
    for (text, _), name in zip(texts, names, strict=True):
        if uses[name.lower()] > 1 and not name == text == text.lower():
            name = f"{name}_{_checksum(text)}"
        while name.lower() in reserved:  # As when an output has the name of a feature.
            name = f"{name}_{_checksum(text)}"
        reserved.add(name.lower())
        final.append(name)
    return final


def _checksum(text: str) -> str:
    return f"{zlib.crc32(text.encode()):08x}"[:6]
