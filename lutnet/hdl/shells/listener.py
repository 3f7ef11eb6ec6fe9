"""The core of a signal between a microphone and some output pins."""

from typing import Any

from amaranth.hdl import Module
from amaranth.lib.wiring import Component, In, Out

from lutnet.hdl.shells.display import Display
from lutnet.hdl.shells.i2s import I2sReceiver
from lutnet.hdl.shells.socket import Socket


class Listener(Component):
    """Has the receiver's pins `sck`, `ws` and `sd`, and the display's as `out_0` and so on."""

    about = "an I2S microphone, the core, and pins that show its class"

    def __init__(
        self, receiver: I2sReceiver, core: Component, display: Display, *, active_low: bool
    ) -> None:
        self._receiver, self._socket, self._display = receiver, Socket(core), display
        self._active_low = active_low
        lights = {f"out_{index}": Out(1) for index in range(len(display.pins))}
        super().__init__({"sck": Out(1), "ws": Out(1), "sd": In(1), **lights})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.receiver = receiver = self._receiver
        m.submodules.socket = socket = self._socket
        m.submodules.display = display = self._display
        sck, ws, sd, *lights = (getattr(self, member) for member in self.signature.members)
        m.d.comb += [sck.eq(receiver.sck), ws.eq(receiver.ws), receiver.sd.eq(sd)]
        m.d.comb += [socket.data.eq(receiver.x), socket.valid.eq(receiver.valid)]
        m.d.comb += [display.y.eq(socket.outputs[0]), display.valid.eq(socket.done)]
        for light, pin in zip(lights, display.pins, strict=True):
            m.d.comb += light.eq(~pin if self._active_low else pin)
        return m
