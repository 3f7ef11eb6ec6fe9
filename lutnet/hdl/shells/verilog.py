# amaranth: UnusedElaboratable=no
"""Each shell as a Verilog module, with the clock and reset that its users expect."""

from collections.abc import Callable, Iterable

from amaranth.hdl import ClockDomain, EnableInserter, Module, Signal

from lutnet.hdl.shells.axis import AxiStream
from lutnet.hdl.shells.listener import Listener
from lutnet.hdl.shells.uart import Uart
from lutnet.hdl.verilog import convert


def axis_module(shell: AxiStream, name: str) -> str:
    """The AXI shell's Verilog, with the synchronous reset `aresetn` and Vivado's port names."""
    m, clock, running = Module(), Signal(name="aclk"), Signal(name="aresetn")
    m.domains.sync = domain = ClockDomain()
    domain.clk = clock
    m.d.comb += domain.rst.eq(~running)
    m.submodules.shell = shell
    ports = [clock, running, *(getattr(shell, member) for member in shell.signature.members)]
    about = f"AXI4-Stream; words a sample: {shell.sample_words}, a result: {shell.result_words}"
    return _convert(m, name, ports, about)


def uart_module(shell: Uart, name: str) -> str:
    """The UART shell's Verilog, with `clk` and the synchronous reset `rst`."""
    m = Module()
    m.domains.sync = domain = ClockDomain()
    m.submodules.shell = shell
    return _convert(m, name, [domain.clk, domain.rst, shell.rx, shell.tx], shell.about)


def board_module(
    shell: Uart | Listener,
    name: str,
    clock: Callable[[Module, Signal], tuple[list[Signal], Signal]],
    high: Iterable[str],
) -> str:
    """The whole chip: the shell's pins, the pins tied `high`, and those that `clock` adds.

    It has no reset, whose net would limit the clock. The line is held idle until the PLL locks,
    and an idle shell keeps the state that the bitstream gave it, whatever the clock does. A
    microphone's shell waits for the lock too.
    """
    m, locked = Module(), Signal(init=1)
    m.domains.sync = domain = ClockDomain(reset_less=True)
    pins, domain.clk = clock(m, locked)
    if isinstance(shell, Uart):
        pins += [rx := Signal(name="rx"), shell.tx]
        m.d.comb += shell.rx.eq(rx | ~locked)
    else:
        pins += [getattr(shell, member) for member in shell.signature.members]
        shell = EnableInserter(locked)(shell)
    m.submodules.shell = shell
    held = [Signal(name=port) for port in high]
    m.d.comb += [port.eq(1) for port in held]
    return _convert(m, name, [*pins, *held], shell.about)


def _convert(m: Module, name: str, ports: Iterable[Signal], about: str) -> str:
    return convert(m, name, list(ports), title=f"Module {name}: {about}.", muxes=True)
