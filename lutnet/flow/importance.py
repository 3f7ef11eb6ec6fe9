"""How much each input matters to a Network's results."""

import numpy as np
from numpy.typing import NDArray

from lutnet.data.split import some_rows
from lutnet.data.words import Words, features_of
from lutnet.hdl.unread import unread_bits
from lutnet.netlist.evaluate import Evaluator
from lutnet.netlist.network import Network

_ROWS = (128, 2000)
_MOST_WORDS = 200_000_000


def importance(network: Network, words: Words) -> dict[str, float]:
    """For each input that is read, how far the results move when it is shuffled among `words`.

    It is a share of how far they move when all inputs are: Sobol's total index. A convolution
    treats all its pixels alike, so there the inputs are the channels.
    """
    if window := network.layers[0].window if network.has_maps else None:
        count = window.shape[0]
        names = {index: f"channel {index}" for index in range(count)}
    else:
        count = len(network.inputs)
        pairs = enumerate(zip(features_of(network.inputs), unread_bits(network), strict=False))
        names = {index: word.name for index, (word, unread) in pairs if len(unread) < word.bits}
    affordable = 0 if network.has_maps else _MOST_WORDS // (words.shape[1] * max(1, len(names)))
    words = words[some_rows(len(words), int(np.clip(affordable, *_ROWS)))]
    order = np.random.default_rng(0).permutation(len(words))
    # Use a single score instead of its class, which seldom changes at a low false-positive rate.
    numbers = [each.scores[0] if len(each.scores) == 1 else each.value for each in network.outputs]
    is_class = [each.target.kind == "classes" and len(each.scores) != 1 for each in network.outputs]
    evaluate = Evaluator(network, numbers)
    results = evaluate(words)

    def distances(others: NDArray[np.int64]) -> NDArray[np.float64]:
        return np.where(is_class, others != results, (others - results) ** 2.0).mean(axis=0)  # type: ignore[no-any-return]

    whole, found = distances(results[order]).clip(1e-12), {}
    by_input = words.reshape(len(words), count, -1).copy()
    for index, name in names.items():
        own = by_input[:, index].copy()
        by_input[:, index] = own[order]
        moved = distances(evaluate(by_input.reshape(words.shape)))
        found[name] = round(float(np.minimum(moved / whole, 1).mean()), 4)
        by_input[:, index] = own
    return dict(sorted(found.items(), key=lambda pair: -pair[1]))
