"""Going on from a model: the new samples are read so that its ports stay as they are."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lutnet.data.labels import identity
from lutnet.data.quantisers import Categories
from lutnet.data.samples import UNKNOWN_CLASS, Dataset, Samples
from lutnet.data.sources import ModelColumns, SignalOptions, default_names, listed, plain_text
from lutnet.data.targets import Classes, Target
from lutnet.data.user_form import UserForm
from lutnet.data.words import features_of, quantise
from lutnet.errors import LutnetError
from lutnet.flow.folder import TRAINING, checksum
from lutnet.flow.predict import Model, home_of, open_model
from lutnet.hardware import HardwareOptions
from lutnet.netlist import file
from lutnet.netlist.network import Network
from lutnet.options import refuse

_INHERITED = {
    *HardwareOptions.model_fields,
    *("shell", "bus_width", "baud", "images", "inputs"),
}


def inherited_options(start: Model) -> dict[str, Any]:
    """The options of the run that trained the model, as far as they shape the design and its
    ports."""
    network, options = open_model(start), {}
    if recipe := _recipe_of(start, network):
        is_other = recipe["model"]["kind"] != "lut" or network.has_maps
        keys = _INHERITED | ({"model"} if is_other else set())
        options = {key: recipe[key] for key in keys & recipe.keys()}
    # The model itself tells these, also when it has left its run's folder.
    if getattr(network.target, "detects_anomalies", None):
        options["task"] = "anomaly"
    if rate := getattr(network.target, "false_positive_rate", None):
        options["false_positive_rate"] = rate
    if len(features_of(network.inputs)) < len(network.inputs):
        options["threshold_port"] = True
    if framing := network.framing:
        options |= {"signal": True, "window": framing.window, "hop": framing.hop}
        options["sample_rate"] = framing.rate
    return options


def _recipe_of(start: Model, network: Network) -> Any:
    """That of the run which trained `network`, as plain data; None if it is not known."""
    if recipe := getattr(start, "recipe", None):  # A result's folder may hold a later run by now.
        return recipe.model_dump(mode="json")
    if not isinstance(start, Network):
        with suppress(OSError, ValueError, KeyError, TypeError):
            record = json.loads((home_of(start) / TRAINING).read_bytes())
            if record["model_sha256"] == checksum(file.dumps(network).encode()):
                return record["recipe"]
    return None


def load_options(network: Network, options: Mapping[str, Any]) -> dict[str, Any]:
    """What `load` takes to find the model's columns, beside the user's `options`."""
    signal, framing = options.get("signal"), network.framing
    if signal and not framing:
        raise LutnetError("--start keeps the ports, and this model was not trained with --signal.")
    if framing and signal != SignalOptions(**framing.model_dump()):
        raise LutnetError(
            "--start keeps the model's window, hop and sample rate. Leave out those options."
        )
    if network.history and not framing:
        raise LutnetError("This model has delays but no window, so --start cannot go on from it.")
    asked = {key: options[key] or None for key in ("format", "score_format", "classes")}
    refuse(asked, asked, "sets a port, and --start keeps the ports")
    words = features_of(network.inputs)
    targets = [output.target for output in network.outputs]
    model = ModelColumns(
        names=tuple(plain_text(word.name) for word in words),
        count=len(words),
        categories=tuple(plain_text(word.name) for word in words if isinstance(word, Categories)),
        label=plain_text(network.target.name),
        keeps_order=True,
    )
    if framing:
        # All of a signal's columns are read, since those beside its channels mark the recordings.
        model = ModelColumns(count=model.count, label=model.label)
    columns: dict[str, Any] = {"model": model}
    if options["task"] == "anomaly":
        labels = getattr(network.target, "labels", ())
        if len(labels) != 2 or network.other_outputs:
            raise LutnetError("With --task anomaly, the model to start from must give one alarm.")
        return columns | {"classes": () if labels == ("0", "1") else labels}
    tasks = ["classification" if isinstance(each, Classes) else "regression" for each in targets]
    if len(targets) == 1:
        return columns | {"task": tasks[0]}
    label = options["label"] or [each.name for each in targets]
    return columns | {"task": tasks, "label": label}


def with_ports(dataset: Dataset, network: Network) -> Dataset:
    """The samples with the words, the classes and the output words of `network`."""
    words, ports = features_of(network.inputs), network.ports()
    names = tuple(word.name for word in words)
    targets: list[Target] = []
    for output in network.outputs:
        # The new run has a working point of its own.
        fixed: dict[str, Any] = {"false_positive_rate": None, "detects_anomalies": None}
        if not isinstance(output.target, Classes):
            coding = ports[output.port].coding
            word = tuple(coding.of_word(coding.width, signed=coding.signed))
            fixed = {"word": output.target.word or word}
        targets.append(output.target.model_copy(update=fixed))
    if len(dataset.train.names) != len(names):
        raise LutnetError(
            f"The model to start from reads {len(names)} features, and the data has "
            f"{len(dataset.train.names)}: {listed(dataset.train.names)}."
        )

    def fitted(part: Samples) -> Samples:
        layout, values = network.layout or part.layout, part.values
        if network.framing:
            values = _in_order(part, names)
        elif layout and part.layout != layout:
            x = UserForm(part).array(values)
            values = layout.arrange(x.reshape(len(x), -1), x.shape[1:])
        first, *others = (
            (target, _recoded(output, target))
            for output, target in zip(part.outputs, targets, strict=True)
        )
        soft = part.soft
        if soft is not None and isinstance(first[0], Classes):
            soft = (
                soft
                @ np.eye(len(first[0].labels), dtype=soft.dtype)[
                    _class_numbers(part.target, first[0])
                ]
            )
        part = replace(part, names=names, values=values, layout=layout, soft=soft)
        labelled = tuple((target, y) for target, y in others if y is not None)
        part = replace(part, target=first[0], targets=first[1], other_targets=labelled)
        quantise(words, part.take(slice(1)))  # It refuses numbers in the place of categories.
        return replace(part, words=dict(enumerate(words)))

    train = fitted(dataset.train)
    digest = train.guidance.digest + checksum(file.dumps(network).encode())
    train = replace(train, guidance=replace(train.guidance, start=network, digest=digest))
    return Dataset(train, fitted(dataset.test))


def _in_order(windows: Samples, channels: tuple[str, ...]) -> NDArray[Any]:
    """The values with their channels in this order. Unnamed ones are taken to be in it."""
    if default_names(len(channels)) in (windows.names, channels):
        return windows.values
    if absent := listed([name for name in channels if name not in windows.names]):
        raise LutnetError(f"The model to start from reads {absent}, which the data lacks.")
    order = [windows.names.index(name) for name in channels]
    return windows.values.reshape(len(windows), len(order), -1)[:, order].reshape(len(windows), -1)


def refuse_another_label(dataset: Dataset, network: Network) -> None:
    """A column that is left over, such as a weight, must not pass for the model's label."""
    found, own = dataset.train.target.name, plain_text(network.target.name)
    if dataset.train.targets is not None and found != own and "label" not in (found, own):
        raise LutnetError(
            f"The model to start from predicts {own!r}, and the data's label would be {found!r}. "
            "Name the label with --label, or give that column to --ignore."
        )


def _class_numbers(given: Target, target: Classes) -> NDArray[np.int64]:
    """For each class of `given`, that of `target`."""
    assert isinstance(given, Classes)
    known = {identity(plain_text(label)): number for number, label in enumerate(target.labels)}
    return np.array([known.get(identity(plain_text(each)), UNKNOWN_CLASS) for each in given.labels])


def _recoded(samples: Samples, target: Target) -> NDArray[Any] | None:
    if not isinstance(target, Classes) or not isinstance(samples.target, Classes):
        return samples.targets
    numbers = _class_numbers(samples.target, target)
    if new := listed(np.array(samples.target.labels)[numbers == UNKNOWN_CLASS].tolist()):
        raise LutnetError(f"--start keeps the model's classes, and {new} is not among them.")
    return None if samples.targets is None else np.append(numbers, UNKNOWN_CLASS)[samples.targets]
