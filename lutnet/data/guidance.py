"""What a user may give training beside the samples."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from lutnet.data.samples import Samples
    from lutnet.netlist.network import Network

Values = NDArray[Any]
"""Rows of features, as `Samples.values` holds them."""


@dataclass(frozen=True, kw_only=True)
class Guidance:
    """Models and functions, which a recipe cannot hold."""

    teacher: Callable[[Values], NDArray[Any]] | None = None
    """Answers for any rows, in the form of `Samples.soft`."""
    true_labels: bool = True
    """False if the targets are only the teacher's answers."""
    augment: Callable[[Values, np.random.Generator], Values] | None = None
    loss: Callable[[Any, Any], Any] | None = None
    start: "Network | None" = None
    digest: str = ""
    """A hash that identifies the guidance."""


def decided(samples: "Samples") -> NDArray[Any]:
    """The teacher's answers in the form of `Samples.targets`, or with no teacher, the targets."""
    if samples.soft is None:
        assert samples.targets is not None
        return samples.targets
    return samples.soft[:, 0] if samples.target.kind == "value" else samples.soft.argmax(axis=1)
