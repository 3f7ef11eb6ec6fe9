"""What a user may give training beside the samples."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from lutnet.netlist.network import Network

Values = NDArray[Any]
"""Rows of features, as `Samples.values` holds them."""


@dataclass(frozen=True, kw_only=True)
class Guidance:
    """Models and functions, which a recipe cannot hold."""

    teacher: Callable[[Values], NDArray[Any]] | None = None
    """Answers for any rows, in the form of `Samples.soft`."""
    augment: Callable[[Values, np.random.Generator], Values] | None = None
    loss: Callable[[Any, Any], Any] | None = None
    start: "Network | None" = None
    digest: str = ""
    """The same only for the same guidance."""
