"""What lutnet needs to know of a board.

Every text here ends up in a script or on a command line, so each is held to a plain pattern.
"""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from lutnet.budget import Megahertz
from lutnet.record import Record
from lutnet.targets.base.devices import Devices
from lutnet.targets.families import FAMILIES

Pin = Annotated[str, Field(coerce_numbers_to_str=True, pattern=r"^[A-Za-z0-9]{1,8}$")]
Word = Annotated[str, Field(max_length=64, pattern=r"^[A-Za-z0-9][A-Za-z0-9_./-]*$")]

BRIDGES = {
    **dict.fromkeys(("ft230x", "ft231x", "ft232r", "ft2232d"), 3_000_000),
    **dict.fromkeys(("ft232h", "ft2232h", "ft4232h"), 12_000_000),
}
"""The USB-to-serial chips whose rates are known, with the fastest of each in baud."""


class Clock(Record):
    """The board's oscillator."""

    pin: Pin
    """The oscillator's pin, or `internal` for the oscillator inside an iCE40 UltraPlus. That one
    may be 10% fast or slow, so the design must meet a clock that is 10% higher. The serial rate is
    off by the same share, so keep it low: `predict` tries rates within 20% until the board
    answers."""
    mhz: Megahertz
    """The oscillator's frequency. The internal one makes 48, 24, 12 or 6 MHz."""
    pll_pad: bool = False
    """On iCE40, this states that the pin is the PLL's own pad. lutnet knows the pads, and only
    checks it."""

    @property
    def is_internal(self) -> bool:
        return self.pin.lower() == "internal"


class Serial(Record):
    """The pins of the serial line, as the FPGA sees them."""

    rx: Pin
    """The pin on which the FPGA receives."""
    tx: Pin
    """The pin on which the FPGA sends."""
    bridge: str | None = None
    """The USB-to-serial chip: ft230x, ft231x, ft232r, ft2232d, ft232h, ft2232h or ft4232h. If it is
    given, a rate that it cannot make to within 3% is refused."""

    @field_validator("bridge")
    @classmethod
    def _is_known(cls, bridge: str | None) -> str | None:
        if bridge is not None and bridge.lower() not in BRIDGES:
            raise ValueError(f"Choose one of {', '.join(BRIDGES)}, or leave it out")
        return bridge and bridge.lower()


class Microphone(Record):
    """An I²S microphone, such as the INMP441, with 24 bits of data in each slot of 32 cycles.

    The FPGA drives its clocks at the rate of the model's recordings. The mean rate is within 0.1%,
    and each edge within half a clock of its place; the report gives the rate. The microphone's
    offset is removed by a filter that cuts off at 1/800 of that rate."""

    sck: Pin
    """The pin for the bit clock, which is also called BCLK."""
    ws: Pin
    """The pin for the word select, which is also called LRCLK."""
    sd: Pin
    """The pin on which the FPGA receives the data."""
    channel: Literal["left", "right"] = "left"
    """The slot that the microphone sends in: left if its L/R pin is grounded. A model of two
    channels takes two microphones on the same pins, the left one first."""
    gain: Literal[1, 2, 4, 8, 16, 32, 64, 128, 256] = 16
    """What its samples are multiplied by, after which they saturate. With 1, its full scale is that
    of a sound file. Speech is far quieter than that, so take 1 only for recordings that this
    microphone made and that were not amplified."""
    slowest: float = Field(default=7800, ge=100, le=1e6)
    """Its least samples in a second: 7,800 for the INMP441, and 16,000 for the SPH0645. For a
    slower model, it runs at 2, 4 or more times the model's rate, and its samples are averaged."""
    fastest: float = Field(default=50_000, ge=100, le=1e6)
    """Its most samples in a second. No cycle of the bit clock is shorter than this allows, which
    may leave the rate up to 3% too low. A model that needs still more is refused."""


class OutputPins(Record):
    """The pins, such as those of LEDs, that show the class of what a microphone hears.

    Each class has a pin of its own if there are enough. Otherwise the first pin is on for any
    class, and the others give its number in binary, lowest bit first. Classes are numbered from 0
    in the model's order. All pins are off for the class `nothing` or `silence`, which has no
    number."""

    pins: tuple[Pin, ...] = Field(min_length=1, max_length=64)
    """The pins, in order."""
    active_low: bool = False
    """Whether a pin is low when it is on."""
    repeats: int = Field(default=2, ge=1, le=255)
    """A class is shown once this many results in a row have given it. It is at most the number of
    windows that hold any one sample."""
    hold: float = Field(default=1, ge=0, le=3600)
    """The seconds for which a class stays, unless another takes its place."""


class Board(Record):
    """A board, as its YAML file describes it."""

    name: str = Field(min_length=1, max_length=64)
    """The board's name. By default, that of its file."""
    description: str = ""
    """A line for `lutnet boards` to show."""
    family: str
    """The FPGA family: ice40, ecp5, gowin, xilinx or intel."""
    device: Word
    """The vendor's name for the chip. For Gowin, Xilinx and Intel, it is the whole part number."""
    package: Word | None = None
    """For iCE40 and ECP5, the package as nextpnr names it."""
    speed: Literal[6, 7, 8] | None = None
    """For ECP5, the speed grade."""
    series: Word | None = None
    """For Gowin, the die as nextpnr names it, such as GW1N-9C. It sets the limits of the PLL."""
    luts: int = Field(ge=1)
    """The number of LUTs in the chip."""
    ram: int = Field(default=0, ge=0)
    """The bits of block RAM in the chip."""
    clock: Clock
    """The board's oscillator."""
    uart: Serial | None = None
    """The serial line to the host. Only a board with a microphone can do without it."""
    microphone: Microphone | None = None
    """A microphone, which takes the place of the serial line for a model of a signal."""
    outputs: OutputPins | None = None
    """The pins that show what the microphone hears."""
    high: tuple[Pin, ...] = Field(default=(), max_length=32)
    """Pins that the design holds high, to keep other chips on the board quiet."""
    io_standard: str | None = Field(default=None, pattern=r"^[A-Za-z0-9][A-Za-z0-9_. -]{0,31}$")
    """The I/O standard of all the pins. By default 3.3 V."""
    loader: Word | None = None
    """The board's name in `openFPGALoader --list-boards`."""

    @property
    def high_pins(self) -> dict[str, str]:
        return {f"high_{index}": pin for index, pin in enumerate(self.high)}

    @property
    def pins(self) -> dict[str, str]:
        """The pin of each port of the top module."""
        clock = {} if self.clock.is_internal else {"clk": self.clock.pin}
        return clock | (self._microphone_pins or self._serial_pins) | self.high_pins

    @property
    def _serial_pins(self) -> dict[str, str]:
        return {"rx": self.uart.rx, "tx": self.uart.tx} if self.uart else {}

    @property
    def _microphone_pins(self) -> dict[str, str]:
        if not (self.microphone and self.outputs):
            return {}
        lights = {f"out_{index}": pin for index, pin in enumerate(self.outputs.pins)}
        return self.microphone.model_dump(include={"sck", "ws", "sd"}) | lights

    @property
    def devices(self) -> Devices:
        """What its family knows of boards."""
        devices = FAMILIES[self.family].devices
        assert devices
        return devices

    @property
    def standard(self) -> str:
        return self.io_standard or self.devices.io_standard

    @field_validator("family")
    @classmethod
    def _has_devices(cls, family: str) -> str:
        if family not in FAMILIES or not FAMILIES[family].devices:
            known = (name for name in FAMILIES if FAMILIES[name].devices)
            raise ValueError(f"Choose one of {', '.join(known)}")
        return family

    @model_validator(mode="after")
    def _suits_its_family(self) -> Self:
        example, pattern, needed = self.devices.example, self.devices.pattern, self.devices.keys
        if not re.fullmatch(pattern, self.device, re.IGNORECASE):
            raise ValueError(f"{self.device!r} is no {self.family} device, such as {example}")
        for key in ("package", "speed", "series"):
            if (getattr(self, key) is None) == (key in needed):
                fault = "is missing" if key in needed else "has no meaning"
                raise ValueError(f"{key!r} {fault} for a board of family {self.family}")
        if bool(self.microphone) != bool(self.outputs):
            raise ValueError("'microphone' and 'outputs' go together: give both, or neither")
        if not (self.uart or self.microphone):
            raise ValueError("'uart' is missing")
        pins = (self.pins | self._serial_pins).values()
        if len({pin.upper() for pin in pins}) < len(pins):
            others = ", the microphone's, the outputs" * bool(self.microphone)
            raise ValueError(
                f"clock.pin, uart.rx, uart.tx{others} and high must all be different pins"
            )
        if self.clock.is_internal:
            own = self.devices.oscillator
            if own is None or not re.fullmatch(own.devices, self.device, re.IGNORECASE):
                raise ValueError(f"clock.pin: lutnet knows no internal oscillator in {self.device}")
            if self.clock.mhz not in own.rates:
                rates = ", ".join(map(str, own.rates))
                raise ValueError(f"clock.mhz of the internal oscillator is one of {rates}")
        return self
