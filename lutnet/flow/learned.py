"""What a model has learned, as HTML for the report and for a notebook."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from lutnet.data.words import features_of
from lutnet.flow.picture import picture
from lutnet.netlist.network import Network

TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= {"count": "{:,}".format, "percent": "{:.2%}".format}
_MOST_LISTED = 20


def learned(
    network: Network,
    importance: Mapping[str, float] | None,
    headline: Sequence[tuple[str, str]] = (),
) -> str:
    """The inputs by their `importance`, and a picture of the network, under a `headline` table."""
    names = [word.name for word in features_of(network.inputs)]
    by_feature = importance is not None and not network.has_maps
    shape, pixels = network.layout.shape if network.layout else (), None
    if importance and by_feature and len(shape) > 1 and not network.framing:
        assert network.layout
        shares = np.array([importance.get(name, -1.0) for name in names])
        grid = shares.reshape(-1, *(network.layout.feature_map or shape)[-2:]).max(axis=0)
        shades = 0.12 + 0.88 * np.sqrt(grid.clip(0) / (grid.max() or 1))
        pixels = np.where(grid < 0, 0, shades).round(2).tolist()
    return TEMPLATES.get_template("learned.html").render(
        network=network,
        headline=headline,
        importance=importance,
        features=len(names),
        unread=[name for name in names if name not in (importance or ())]
        * (by_feature and not pixels),
        pixels=pixels,
        most=_MOST_LISTED,
        drawing=picture(network, importance or {}),
    )
