"""What the hardware would answer, computed from the model."""

import json
import logging
from collections.abc import Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutnet.data import metrics
from lutnet.data.load import Data, load_inputs
from lutnet.data.samples import Samples
from lutnet.data.saturation import warn_of_saturation
from lutnet.data.targets import Classes
from lutnet.data.words import Words, features_of, quantise
from lutnet.errors import LutnetError
from lutnet.flow.folder import (
    DESIGN_MODEL,
    MODEL,
    REPORT,
    TRAINING,
    Folder,
    Place,
    checksum,
    input_folder,
)
from lutnet.flow.result import ModelResult
from lutnet.netlist import file
from lutnet.netlist.check import check
from lutnet.netlist.evaluate import evaluate_values
from lutnet.netlist.network import Network
from lutnet.options import given
from lutnet.progress import progress

log = logging.getLogger(__name__)

Model = Network | ModelResult | Place
"""A Network, its file, a folder with model.json or a design, or the result of `train` or `run`."""


def predict(
    model: Model,
    data: Data,
    *,
    scores: bool = False,
    threshold: int | None = None,
    port: Place | None = None,
    baud: int | None = None,
    timeout: float | None = None,
) -> NDArray[Any]:
    """Give what the hardware would answer: a label or a number for each sample.

    A label has the type that it had in training. A table's columns are matched by name, and its
    labels may be absent. A model with several outputs gives a column for each.

    A model of a signal gives a result for each window: one for each sample of an array or clip in
    a folder, and for a longer recording, one for each hop, just as the core does after a reset.

    With `port`, a request whose reply is lost or damaged is sent again, and five rounds without a
    result are an error. A board that holds another model is refused. An answer that differs from
    the model's gives a warning.

    Args:
        data: The samples: a file, a folder's test part, a DataFrame or an array.
        scores: Give the whole-number scores, as [sample, score], in place of the class. Two classes
            share one score, which is higher for class 1 or an anomaly. Of several outputs, each
            gives its scores in turn, and a number gives its word.
        threshold: The word on the threshold's port, for a model that has one: class 1 is given
            from this score up. By default, the threshold that training chose.
        port: Ask the board on this serial port, and not the model.
        baud: The serial port's rate. By default, that of the build in the model's folder.
        timeout: The seconds to wait for the board before asking again. By default 1.
    """
    if port is None and (baud is not None or timeout is not None):
        raise LutnetError("--baud and --timeout go with --port.")
    network = open_model(model)
    if scores and (port is not None or threshold is not None):
        raise LutnetError("The scores come from the model, and take no --port or --threshold.")
    if scores and not any(output.scores for output in network.outputs):
        raise LutnetError("This model has no class scores.")
    if threshold is not None:
        network = _with_threshold(network, threshold)
    samples = read_samples(network, data)
    warn_of_saturation(network.inputs, samples)
    with progress("Predicting"):
        words = quantise(network.inputs, samples)
        if scores:
            numbers = [n for output in network.outputs for n in output.scores or [output.value]]
            return evaluate_values(network, words, numbers)
        values = evaluate_values(network, words, [output.value for output in network.outputs]).T
    if port is not None:
        baud = _built_baud(model) if baud is None else baud
        values = _from_board(network, words, values.T, str(port), baud=baud, timeout=timeout).T
    columns = [
        np.array(target.typed_labels)[row]
        if isinstance(target, Classes)
        else metrics.values(target, row)
        for target, row in zip((output.target for output in network.outputs), values, strict=True)
    ]
    if len({column.dtype.kind for column in columns}) > 1:
        columns = [column.astype(object) for column in columns]
    return np.column_stack(columns) if network.other_outputs else columns[0]


def _with_threshold(network: Network, threshold: int) -> Network:
    *features, port = network.inputs
    if len(features_of(network.inputs)) > len(features):
        raise LutnetError("This model's threshold is built in. Train it with --threshold-port.")
    low, high = port.value_range
    if not low <= threshold <= high or threshold % 1:
        raise LutnetError(f"The threshold is a whole number from {low} to {high}, not {threshold}.")
    return network.replace(inputs=(*features, port.model_copy(update={"missing": int(threshold)})))


def _from_board(
    network: Network, words: Words, expected: NDArray[Any], port: str, **options: Any
) -> NDArray[Any]:
    from lutnet.board.link import ask  # It loads Amaranth, which the model alone does not need.

    outputs = ask(network, words, port, **given(options)).reshape(expected.shape)
    if wrong := np.count_nonzero((outputs != expected).any(axis=1)):
        fault = f"The board and the model differ on {wrong:,} of {len(words):,} samples."
        for output, column in zip(network.outputs, outputs.T, strict=True):
            if isinstance(output.target, Classes) and column.max() >= len(output.target.labels):
                raise LutnetError(f"{fault} It answers with a class that does not exist.")
        log.warning("%s Try a build with a lower --clock.", fault)
    return outputs


def _built_baud(model: Model) -> int | None:
    if not isinstance(model, Network):
        with suppress(OSError, ValueError, KeyError, TypeError):
            return int(json.loads((home_of(model) / REPORT).read_bytes())["recipe"]["baud"])
    return None


def home_of(model: Place) -> Path:
    """The folder that holds the model's file."""
    if not isinstance(model, str | PathLike):
        raise LutnetError(
            f"A model is a folder, a file, a Network or the result of `train`, not "
            f"{type(model).__name__}. That of a fitted LutClassifier or LutRegressor is `network_`."
        )
    path = model.folder if isinstance(model, ModelResult) else Path(model).expanduser()
    return path if path.is_dir() else path.parent


def open_model(model: Model) -> Network:
    refuse_an_edit(model, network := read_model(model))
    return network


def read_model(model: Model) -> Network:
    if isinstance(model, Network):
        check(model)
        return model
    if isinstance(model, ModelResult):
        return model.network
    input_folder(home_of(model))
    return file.load(_file_of(model))


def _file_of(model: Place) -> Path:
    path = Path(model).expanduser()
    if not path.is_dir():
        return path
    return path / (DESIGN_MODEL if is_design_only(path) else MODEL)


def is_design_only(path: Path) -> bool:
    """Whether `path` is a folder whose only model is the copy that `generate` puts in sim/."""
    return not (path / MODEL).exists() and (path / DESIGN_MODEL).exists()


def refuse_an_edit(
    model: Model, network: Network, records: Sequence[str] = (TRAINING, REPORT)
) -> None:
    """Refuse a run's model.json that was edited, since the results beside it no longer apply."""
    if isinstance(model, Network | ModelResult) or _file_of(model).name != MODEL:
        return
    home, path, recorded = home_of(model), _file_of(model), {}
    with suppress(OSError, LutnetError):
        if (written := Folder(home).checksum_of(path.relative_to(home).as_posix())) is not None:
            recorded["lutnet wrote there"] = written
    for name in records:
        with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
            recorded[f"{name} describes"] = json.loads((home / name).read_bytes())["model_sha256"]
    for what, expected in reversed(recorded.items()):
        if not is_model(expected, path, network):
            raise LutnetError(
                f"{path} was edited or replaced: it is not the model that {what}. To use "
                "it as it is, give it another name. To restore it, run its command again."
            )


def is_model(sha256: object, path: Path, network: Network) -> bool:
    """Whether `network`, read from `path`, has that checksum, whatever Git did to its line ends."""
    return sha256 == checksum(path.read_bytes()) or sha256 == checksum(file.dumps(network).encode())


def read_samples(network: Network, data: Data, **options: Any) -> Samples:
    """The features of `data` that the model reads. The rest is as for `load_inputs`."""
    options |= {"layout": network.layout, "framing": network.framing}
    targets = [output.target for output in network.outputs]
    return load_inputs(data, features_of(network.inputs), *targets, **options)


def read_labelled_if_possible(
    network: Network, data: Data, without: str, **options: Any
) -> Samples:
    """Read the samples, with labels if possible. If not, log the warning text `without`."""
    try:
        return read_samples(network, data, labelled=True, **options)
    except LutnetError as error:
        samples = read_samples(network, data)
        log.warning("%s %s", without, error)
        return samples


def assess(
    network: Network,
    samples: Samples,
    *,
    balance: bool = False,
    in_training: NDArray[np.bool_] | None = None,
) -> metrics.Assessment:
    """How well the integer network does on labelled samples."""
    assert samples.targets is not None
    outputs, scores = answers(network, quantise(network.inputs, samples))
    return metrics.assess(
        network.target,
        samples.targets,
        outputs,
        scores,
        balance=balance,
        in_training=in_training,
        groups=samples.groups,
        weights=samples.weights,
    )


def answers(network: Network, words: Words) -> tuple[NDArray[Any], NDArray[Any] | None]:
    """The outputs, and the scores if the network has any."""
    values = evaluate_values(network, words, [network.output, *network.scores])
    return values[:, 0], values[:, 1:] if network.scores else None
