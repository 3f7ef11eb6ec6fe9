"""The samples of an anomaly detector: it learns from the normal ones, and is tested on the rest."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutnet.data.labels import identity
from lutnet.data.samples import Samples
from lutnet.data.sources import RawSamples, plain_text
from lutnet.data.targets import Classes
from lutnet.errors import LutnetError

log = logging.getLogger(__name__)

_FEWEST_ROWS = 20
_MOST_KINDS = 100


def alarm_target(name: str, classes: Sequence[str]) -> Classes:
    """The target of an anomaly detector. Its labels are 0 and 1, unless `classes` names them."""
    if len(set(classes)) != len(classes) or len(classes) not in (0, 2):
        raise LutnetError("With --task anomaly, --classes is NORMAL,ANOMALY.")
    if classes:
        return Classes(name=name, labels=tuple(classes))
    return Classes(name=name, labels=("0", "1"), label_type="int")


def normal_label(parts: Sequence[RawSamples], classes: Sequence[str]) -> float | str | None:
    """The label of normal rows, from the first of `parts` with labels; None if none has any.

    It is the first of `classes`, or the only training label, or 0 or false, or the commonest.
    """
    for part in parts:
        if part.labels is not None:
            counts = Counter(_identities(part.labels))
            if len(counts) > _MOST_KINDS:
                raise LutnetError(
                    f"{part.label_name!r} has {len(counts):,} values, so it cannot mark anomalies. "
                    "Name the column that does with --label, or give this one to --keep."
                )
            if classes:
                return identity(plain_text(classes[0]))
            is_flag = set(counts) in ({0, 1}, {"False", "True"})
            return min(counts) if is_flag else counts.most_common(1)[0][0]
    return None


def anomalous(part: RawSamples, normal: float | str | None) -> NDArray[np.int64]:
    """1 for each row whose label is not the `normal` one. Rows without labels count as normal."""
    if part.labels is None:
        return np.zeros(len(part.values), np.int64)
    return np.array([each != normal for each in _identities(part.labels)], np.int64)


def normal_rows(samples: Samples) -> Samples:
    """`samples` without those that are marked as anomalies."""
    normal = np.asarray(samples.targets == 0)
    if normal.sum() < _FEWEST_ROWS:
        raise LutnetError(f"{normal.sum()} normal rows are too few to learn what is normal.")
    if not normal.all():
        log.info("Training leaves out the %d rows that are marked as anomalies.", (~normal).sum())
    return replace(samples.take(normal), all_normal=True)


def _identities(labels: NDArray[Any]) -> list[float | str]:
    texts = list(map(str, labels.tolist()))
    known = {text: identity(plain_text(text)) for text in set(texts)}
    return [known[text] for text in texts]
