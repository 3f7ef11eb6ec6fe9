"""LIBSVM's sparse text: `LABEL INDEX:VALUE ...`, where a feature that is left out is zero."""

import io
import logging
import re
from itertools import islice
from pathlib import Path

import numpy as np

from lutnet.data.sources import RawSamples, Request, check_size
from lutnet.errors import LutnetError

log = logging.getLogger(__name__)

_LINE = re.compile(rb"\s*([^\s:,;]+\s+)?(qid:\d+\s+)?(\d+:[^\s:,;]+\s*)+(#.*)?\s*")
_LABEL = re.compile(rb"^[ \t]*(?=[^\s#])([^\s:#]+(?![^\s#]))?", re.MULTILINE)


def is_libsvm(text: bytes) -> bool:
    """The format has no suffix of its own, so its first lines decide."""
    start = islice(io.BytesIO(text), 50)
    lines = [line for line in start if len(line.partition(b"#")[0].split()) > 1]
    return bool(lines) and _LINE.fullmatch(lines[0]) is not None


def read_libsvm(path: Path, text: bytes, request: Request) -> RawSamples:
    """Features are named by their index as written, whether the file counts from 0 or from 1."""
    from sklearn.datasets import load_svmlight_file

    labels = []
    for found in _LABEL.finditer(text) if request.labelled else ():
        if not found[1] or b"," in found[1]:
            line = text.count(b"\n", 0, found.start()) + 1
            raise LutnetError(f"{path}, line {line}: a sample needs one label.")
        labels.append(found[1].decode())
    # scikit-learn wants a number for every label, and would lose the spelling of `+1`.
    file = io.BytesIO(_LABEL.sub(b"0 ", text))
    try:
        entries = load_svmlight_file(file, zero_based=True)[0].tocoo()
    except (ValueError, OverflowError) as error:
        line = file.getvalue().count(b"\n", 0, file.tell() - 1) + 1
        raise LutnetError(f"{path}, line {line} is not LABEL INDEX:VALUE ... ({error})") from None
    for row in entries.row[np.isinf(entries.data)]:
        raise LutnetError(f"{path}: sample {row} holds infinity.")

    if request.names is None:
        first = int(entries.col.min(initial=1))
        count = entries.shape[1] - first
    else:
        first, count = int(request.names[0] != "0"), len(request.names)
    check_size(path, entries.shape[0], count)
    columns = entries.col - first
    # A rare feature may be absent from training, but many unknown ones suggest the wrong file.
    known = (columns >= 0) & (columns < count)
    if not known.all():
        stray = f"{path} has feature {entries.col[known.argmin()]}, which training had not"
        if known.mean() < 0.99:
            raise LutnetError(f"{stray}: its features are {first} to {first + count - 1}.")
        log.warning("%s. Such features are ignored.", stray)
    values = np.zeros((entries.shape[0], count))
    values[entries.row[known], columns[known]] = entries.data[known]
    return RawSamples(
        names=request.names or tuple(map(str, range(first, first + count))),
        values=values,
        shape=(count,),
        labels=np.array(labels) if request.labelled else None,
    )
