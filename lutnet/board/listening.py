# amaranth: UnusedElaboratable=no
"""Whether and how a model listens to a board's microphone."""

from math import ceil

from lutnet.board.description import Board, OutputPins
from lutnet.data.layout import Framing
from lutnet.data.quantisers import FixedWord
from lutnet.data.recordings import NOTHING
from lutnet.data.targets import Classes, Target
from lutnet.design import Design
from lutnet.errors import LutnetError
from lutnet.hdl.shells.display import Display, patterns
from lutnet.hdl.shells.i2s import I2sReceiver, Sampling
from lutnet.hdl.shells.listener import Listener


def connected(
    board: Board, mhz: float, framing: Framing | None, channels: int, target: Target
) -> Board:
    """The board as such a model uses it: without its microphone, unless the model is of a signal.

    A model that cannot listen to the microphone is refused.
    """
    if not (board.microphone and board.outputs):
        return board
    if not framing and board.uart:
        return board.model_copy(update={"microphone": None, "outputs": None})
    needs = f"The microphone of {board.name} needs a model"
    if not framing or not framing.rate:
        raise LutnetError(f"{needs} of sound files, made with --signal.")
    if channels > 2:
        raise LutnetError(f"{needs} of one channel or two, and this one has {channels}.")
    if not isinstance(target, Classes):
        raise LutnetError(f"{needs} that gives a class, for its pins to show.")
    _patterns(target, len(board.outputs.pins))
    sampling(board, mhz, framing.rate)
    return board


def sampling(board: Board, mhz: float, rate: float) -> Sampling:
    """The nearest that the board's microphone comes to `rate`."""
    assert board.microphone
    return Sampling.nearest(rate, mhz, board.microphone.slowest, board.microphone.fastest)


def listener(design: Design, board: Board, mhz: float) -> tuple[Listener, float]:
    """The shell for a `connected` board that has kept its microphone, and its sample rate."""
    network, microphone, outputs = design.network, board.microphone, board.outputs
    framing, target = network.framing, network.target
    assert microphone and outputs and framing and framing.rate and isinstance(target, Classes)
    words = [word for word in network.inputs if isinstance(word, FixedWord) and word.signed]
    if len(words) < len(network.inputs):
        raise LutnetError("A microphone gives signed words. Train with --format s16.")
    slots = [0, 1] if len(words) == 2 else [int(microphone.channel == "right")]
    timing, pins = sampling(board, mhz, framing.rate), len(outputs.pins)
    hold = max(1, ceil(outputs.hold * framing.rate / framing.hop))
    receiver = I2sReceiver(timing, words, slots, microphone.gain)
    display = Display(_patterns(target, pins), pins, repeats_for(outputs, framing), hold)
    return Listener(
        receiver, design.instance(), display, active_low=outputs.active_low
    ), timing.rate


def pins_of_classes(board: Board, target: Target) -> dict[str, tuple[str, ...]]:
    """The output pins that are on for each class, by their names on the package."""
    assert board.outputs and isinstance(target, Classes)
    pins = board.outputs.pins
    return {
        label: tuple(str(pin) for place, pin in enumerate(pins) if pattern >> place & 1)
        for label, pattern in zip(target.labels, _patterns(target, len(pins)), strict=True)
    }


def repeats_for(outputs: OutputPins, framing: Framing) -> int:
    """How many equal results in a row light a class: at most the windows that share a sample."""
    return min(outputs.repeats, ceil(framing.window / framing.hop))


def quiet_class(target: Target) -> int | None:
    """The class that lights no pin, if there is one."""
    labels = target.labels if isinstance(target, Classes) else ()
    return next((n for n, each in enumerate(labels) if each.lower() in (NOTHING, "silence")), None)


def _patterns(target: Classes, pins: int) -> list[int]:
    return patterns(len(target.labels), quiet_class(target), pins)
