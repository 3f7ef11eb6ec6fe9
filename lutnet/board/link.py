"""The host's end of the UART shell: samples out through a serial port, and results back."""

import logging
import re
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import cycle
from statistics import median_low
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lutnet.errors import LutnetError
from lutnet.extras import require
from lutnet.hdl.shells.protocol import (
    BAUD,
    CRC,
    CRC_SEPTETS,
    FILLER,
    HASH_SEPTETS,
    LENGTH_SHIFT,
    START,
    TAGS,
    Fault,
    from_septets,
    model_hash,
    septets_for,
    to_septets,
)
from lutnet.netlist.evaluate import windows_of
from lutnet.netlist.network import Network
from lutnet.netlist.stages import input_shape
from lutnet.progress import progress

log = logging.getLogger(__name__)

TIMEOUT = 1.0
TRIES = 5
"""The most rounds in a row that may bring no result."""
_WINDOW = 8
"""Requests sent before waiting, since each wait costs a USB adapter some milliseconds. It is small
enough that a tag is not used again within `TRIES` rounds."""
_MOST_FILLERS = 255
_POLL = 0.02
_NEARBY = tuple(1.025**step for step in range(-9, 9))
"""Factors on the baud rate to try, since a board's internal oscillator may be fast or slow."""
_PROBE_TIMEOUT = 0.05
_REPLY_OVERHEAD = 2 + HASH_SEPTETS + CRC_SEPTETS


class Reply(NamedTuple):
    tag: int
    faults: Fault
    model: int
    result: int


def ask(
    network: Network,
    words: NDArray[np.integer],
    port: str,
    *,
    baud: int = BAUD,
    timeout: float = TIMEOUT,
) -> NDArray[np.int64]:
    """The output word of the board on `port` for each row of `words`.

    A model with several outputs gives a column for each. For a signal, a row is a window.

    A request is sent again if no valid reply has come `timeout` seconds after its transmission.
    """
    require("serial", "Talking to a board")
    import serial

    if not (0 < timeout <= 3600 and 0 < baud < 1 << 31):
        raise LutnetError("--timeout must be above 0 and at most 3600, and --baud above 0.")
    try:
        with serial.Serial(port, baud, timeout=_POLL, exclusive=True) as line:
            results = _Link(line, network, timeout).results(windows_of(network, words))
            return results if network.other_outputs else results[:, 0]
    except serial.SerialTimeoutException:
        raise LutnetError(f"{port} does not take the bytes that are sent to it.") from None
    except (serial.SerialException, OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise LutnetError(f"Cannot use the serial port {port}: {reason}") from None


class _Link:
    def __init__(self, line: Any, network: Network, timeout: float) -> None:
        self._line, self._timeout = line, timeout
        self._model = model_hash(network)
        self._tags = cycle(range(TAGS))
        self._window = _WINDOW
        self._codings = [bus.coding for bus in network.ports().values()]
        self._reply_length = _REPLY_OVERHEAD + septets_for(sum(c.width for c in self._codings))
        self._fillers = 0
        """The fillers to send after each septet of a sample, if the core is slower than the
        line."""
        self._unread = b""
        self._heard = self._has_searched = False

        steps = network.framing.window if network.framing else 1
        features = np.arange(len(network.inputs) * steps)
        features = features.reshape(input_shape(network)[0], -1).T.ravel()
        widths = [network.inputs[feature // steps].bits for feature in features]
        self._features = np.repeat(features, widths)
        self._places = np.concatenate([np.arange(width) for width in widths])

    def results(self, words: NDArray[np.integer]) -> NDArray[np.int64]:
        results = np.empty((len(words), len(self._codings)), np.int64)
        waiting, failures = deque(range(len(words))), 0
        self._line.reset_input_buffer()
        with progress("Asking the board", len(words)) as update:
            while waiting:
                count = min(self._window, len(waiting))
                rows = {next(self._tags): waiting.popleft() for _ in range(count)}
                samples, slowed = {tag: words[row] for tag, row in rows.items()}, False
                for reply in self._exchange(samples, self._timeout):
                    if not reply.faults and reply.tag in rows:
                        results[rows.pop(reply.tag)] = list(self._outputs(reply.result))
                    elif reply.faults == Fault.OVERRUN and not slowed:
                        slowed = self._slow_down()
                waiting.extendleft(reversed(rows.values()))
                if len(rows) > count / 2:
                    # The core may still be at work when the next request starts, and abandons it.
                    self._window = 1
                failures = 0 if slowed or len(rows) < count else failures + 1
                if failures == TRIES:
                    if len(waiting) < len(words) or not self._find_rate(words[0]):
                        raise self._failure(len(words) - len(waiting))
                    failures, self._window = 0, _WINDOW
                update(len(words) - len(waiting))
        return results

    def _outputs(self, result: int) -> Iterator[int]:
        for coding in self._codings:
            result, word = divmod(result, 1 << coding.width)
            sign = coding.signed << coding.width - 1
            yield (word ^ sign) - sign

    def _exchange(self, samples: dict[int, NDArray[np.integer]], timeout: float) -> Iterator[Reply]:
        """Send the samples, and give their replies until the last one's has come or is overdue."""
        requests = b"".join(self._request(tag, sample) for tag, sample in samples.items())
        patience = timeout + 10 * (len(requests) + self._reply_length) / self._line.baudrate
        self._line.write_timeout = max(patience, TIMEOUT)
        deadline, last = time.monotonic() + patience, next(reversed(samples))
        self._line.write(requests)
        while time.monotonic() < deadline:
            octets = self._line.read(max(1, self._line.in_waiting))
            self._heard |= bool(octets)
            for reply in self._replies(octets):
                if reply.model != self._model:
                    raise LutnetError(
                        f"The board holds another model, and refuses this one: its hash is "
                        f"{reply.model:07x}, not {self._model:07x}. Build and program this model, "
                        "or predict with the board's."
                    )
                if reply.tag in samples:
                    yield reply
                if reply.tag == last:
                    return

    def _request(self, tag: int, sample: NDArray[np.integer]) -> bytes:
        bits = sample[self._features].astype(np.int64) >> self._places & 1
        body = (np.pad(bits, (0, -len(bits) % 7)).reshape(-1, 7) @ (1 << np.arange(7))).tolist()
        model = to_septets(self._model, HASH_SEPTETS)
        check = to_septets(CRC.compute([tag, *model, *body]), CRC_SEPTETS)[::-1]
        paced = [octet for septet in body for octet in (septet, *[FILLER] * self._fillers)]
        # A filler byte has only one falling edge, so it also resynchronises the board's receiver.
        request = bytes([FILLER, START | tag, *model, *paced, *check])
        return request.rjust(self._reply_length + 2, bytes([FILLER]))

    def _replies(self, octets: bytes) -> list[Reply]:
        """The valid replies that `octets` complete."""
        frames = re.findall(rb"[\x80-\xbf][\x00-\x7f]{0,31}", self._unread + octets)
        replies = [_parse(frame) for frame in frames]
        self._unread = frames[-1] if frames and replies[-1] is None else b""
        return [reply for reply in replies if reply]

    def _find_rate(self, sample: NDArray[np.integer]) -> bool:
        """Try nearby baud rates, only once, and switch to the median of those that work."""
        if self._has_searched:
            return False
        asked, found, self._has_searched = self._line.baudrate, [], True
        for rate in (round(asked * share) for share in _NEARBY):
            with suppress(ValueError):  # The port does not make this rate.
                self._line.baudrate = rate
                replies = self._exchange({next(self._tags): sample}, _PROBE_TIMEOUT)
                if any(Fault.DAMAGED not in reply.faults for reply in replies):
                    found.append(rate)
        self._line.baudrate = rate = median_low(found or [asked])
        if found:
            log.info("The board answers at %d baud. Give --baud %d to start there.", rate, rate)
        return bool(found)

    def _slow_down(self) -> bool:
        if self._fillers >= _MOST_FILLERS:
            raise LutnetError("The core is too slow for the line. Build with a lower --baud.")
        self._fillers = 2 * self._fillers + 1
        return True

    def _failure(self, answered: int) -> LutnetError:
        port, baud = self._line.port, self._line.baudrate
        if answered:
            return LutnetError(f"{port} stopped giving results after {answered:,} samples.")
        what = "no valid result" if self._heard else "no answer"
        return LutnetError(
            f"{port} gave {what} in {TRIES} tries. Check that it is the board's port, that the "
            f"board is programmed, and that it was built for {baud:,} baud."
        )


def _parse(frame: Sequence[int]) -> Reply | None:
    """The reply in `frame`, or None if the frame is damaged or not yet whole."""
    if len(frame) < _REPLY_OVERHEAD:
        return None
    length, faults = divmod(frame[1], 1 << LENGTH_SHIFT)
    septets = [frame[0] - START, *frame[1 : _REPLY_OVERHEAD + length]]
    if len(septets) < _REPLY_OVERHEAD + length or CRC.compute(septets):
        return None
    model, result = septets[2 : 2 + HASH_SEPTETS], septets[2 + HASH_SEPTETS : -CRC_SEPTETS]
    return Reply(septets[0], Fault(faults), from_septets(model), from_septets(result))
