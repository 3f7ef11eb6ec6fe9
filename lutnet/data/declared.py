"""Word formats that the user declares, so that the ports do not depend on the data or training."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches

import numpy as np

from lutnet.data.columns import category_of
from lutnet.data.quantisers import (
    MAX_FRACTION_BITS,
    MAX_WORD_BITS,
    Categories,
    FixedWord,
    Quantiser,
)
from lutnet.data.samples import Samples
from lutnet.data.sources import listed, plain_text
from lutnet.data.targets import Classes, Target
from lutnet.errors import LutnetError

log = logging.getLogger(__name__)

_SPELLINGS = "u8, s12, fixed(12,8), ufixed(12,8), ap_fixed<12,4>, ap_ufixed<12,4> or ap_int<12>"
_NUMBERS = r"(?P<bits>\d{1,6})[,:](?P<point>-?\d{1,6})"
_HLS_MODES = r"(,(?P<rounding>ap_trn|ap_rnd)(,(ap_sat|ap_wrap)(,0)?)?)?"
_FORMS = (
    r"(?P<sign>[us])(?P<bits>\d{1,6})",
    r"ap_(?P<sign>u?)int<(?P<bits>\d{1,6})>",
    rf"(?P<sign>u?)fixed[(:]{_NUMBERS}\)?",
    rf"ap_(?P<sign>u?)fixed<{_NUMBERS}{_HLS_MODES}>",
)


def parse_word(text: str, name: str = "") -> FixedWord:
    """The word that a format such as `s12`, `fixed(12,8)` or `ap_fixed<12,4>` names.

    A missing value gets the most negative code, or in an unsigned word the greatest.
    """
    plain = "".join(text.lower().split())
    found = next(filter(None, (re.fullmatch(form, plain) for form in _FORMS)), None)
    if found is None:
        modes = " The supported HLS rounding modes are AP_TRN and AP_RND." * (",ap_" in plain)
        raise LutnetError(f"{text!r} is not the format of a word. Write {_SPELLINGS}.{modes}")
    parts, is_hls = found.groupdict(), plain.startswith("ap_")
    bits, point, signed = int(parts["bits"]), parts.get("point"), parts["sign"] != "u"
    # HLS counts the bits before the binary point.
    fraction = 0 if point is None else bits - int(point) if is_hls else int(point)
    if not 1 <= bits <= MAX_WORD_BITS:
        raise LutnetError(f"{text} has {bits} bits, and a word has 1 to {MAX_WORD_BITS}.")
    if abs(fraction) > MAX_FRACTION_BITS:
        raise LutnetError(f"{text} has its binary point over {MAX_FRACTION_BITS} places away.")
    truncates = is_hls and parts.get("rounding") != "ap_rnd"
    return FixedWord(
        name=name,
        bits=bits,
        signed=signed,
        fraction=fraction,
        rounding="truncate" if truncates else "nearest",
        missing=-(1 << bits - 1) if signed else (1 << bits) - 1,
    )


def parse_formats(formats: Sequence[str]) -> dict[str, FixedWord]:
    """The word of each `COLUMN=FORMAT`. A format with no column is the default, under key ""."""
    words: dict[str, FixedWord] = {}
    for text in formats:
        column, _, spelling = text.rpartition("=")
        column = plain_text(column.strip())
        if column in words:
            what = f"column {column!r}" if column else "all columns"
            raise LutnetError(f"--format is given twice for {what}.")
        words[column] = parse_word(spelling, column)
    return words


def declare_target(target: Target, word: FixedWord | None, score_word: FixedWord | None) -> Target:
    """`target` with the declared words of its output and of its class scores."""
    if not isinstance(target, Classes):
        if score_word:
            raise LutnetError(f"--score-format is for classes. Give --format {target.name}=FORMAT.")
        scale = {"word": word.value_range, "step": word.step} if word else {}
        return target.model_copy(update=scale)
    if word and (word.fraction or word.value_range[1] < len(target.labels) - 1):
        raise LutnetError(
            f"The format of {target.name!r} must hold the class numbers 0 to "
            f"{len(target.labels) - 1}, with no fraction."
        )
    if score_word and score_word.fraction:
        raise LutnetError("Scores are whole numbers, so --score-format is one such as u8 or s12.")
    words = {"word": word, "score_word": score_word}
    return target.model_copy(update={key: each and each.value_range for key, each in words.items()})


def declare_inputs(
    samples: Samples, words: Mapping[str, FixedWord], categories: Mapping[str, Sequence[str]]
) -> Samples:
    """`samples` with the `words` of `parse_formats`, and codes for the listed `categories`."""
    if strays := [name for name in words if name and name not in samples.names]:
        close = get_close_matches(strays[0], samples.names, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"They are {listed(samples.names)}."
        raise LutnetError(f"--format names {strays[0]!r}, which is not a feature. {hint}")
    declared: dict[int, Quantiser] = {}
    for column, name in enumerate(samples.names):
        if column not in samples.categories:
            if word := words.get(name) or words.get(""):
                declared[column] = word.model_copy(update={"name": name})
        elif name in categories:
            declared[column] = _listed_categories(
                samples, column, categories[name], words.get(name)
            )
        elif name in words:
            raise LutnetError(
                f"Column {name!r} holds categories. To fix their codes, list them, as in "
                f"--categories {name}=FIRST,SECOND."
            )
    if "" in words and len(samples.categories) == len(samples.names):
        raise LutnetError("--format is for numbers, and every feature here holds categories.")
    return replace(samples, words=declared)


def _listed_categories(
    samples: Samples, column: int, texts: Sequence[str], word: FixedWord | None
) -> Categories:
    """Number the categories in the order given. The next code is for missing and unlisted ones."""
    name = samples.names[column]
    codes = {category_of(plain_text(text.strip())): code for code, text in enumerate(texts)}
    if len(codes) < len(texts) or "" in codes:
        raise LutnetError(f"The categories of {name!r} must differ, and none may be empty.")
    bits = len(codes).bit_length()
    if word and (word.signed or word.fraction or word.bits < bits):
        raise LutnetError(
            f"The categories of {name!r}, with one for missing, need u{bits} or wider."
        )
    found = samples.categories[column]
    if others := [index for index, text in enumerate(found) if text not in codes]:
        rows = int(np.isin(samples.values[:, column], others).sum())
        fault = f"{rows:,} rows of {name!r} hold categories that are not listed"
        fault += f" ({listed([found[index] for index in others], 3)})"
        if 2 * rows > len(samples):
            raise LutnetError(f"{fault}.")
        log.warning("%s. They get the code of a missing value.", fault)
    return Categories(name=name, bits=word.bits if word else bits, codes=codes, missing=len(codes))
