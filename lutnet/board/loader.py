"""Loading a bitstream onto a board, with openFPGALoader."""

import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from lutnet.board.description import Board
from lutnet.errors import LutnetError
from lutnet.options import as_list
from lutnet.progress import progress

PROGRAM = "openFPGALoader"
TIMEOUT = 300


def load(
    bitstream: Path, board: Board, *, flash: bool, cable: str | None, arguments: Sequence[str] = ()
) -> list[str]:
    """Load the bitstream, and return the command. `arguments` override lutnet's own options."""
    arguments = [str(argument) for argument in as_list(arguments)]
    given = {argument.partition("=")[0] for argument in arguments}
    if not (board.loader or cable or given & {"-b", "--board", "-c", "--cable"}):
        raise LutnetError(
            f"The file of {board.name} has no `loader`. Give --cable, or add the board's name from "
            f"`{PROGRAM} --list-boards` and build again."
        )
    if not shutil.which(PROGRAM):
        raise LutnetError(
            f"{PROGRAM} is not on PATH: install it (on Debian, `apt install openfpgaloader`)."
        )
    options = {"--board": board.loader, "--cable": cable}
    options |= board.devices.loader_options(board, cable, flash)
    command = [PROGRAM]
    command += [f"{key}={value}" for key, value in options.items() if value and key not in given]
    command += ["--write-flash"] if flash else []
    command += [*arguments, str(bitstream.absolute())]
    try:
        with progress("Programming"):
            done = subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
                timeout=TIMEOUT,
            )
    except subprocess.TimeoutExpired:
        raise LutnetError(f"{PROGRAM} did not finish in {TIMEOUT} s. Check the cable.") from None
    if done.returncode:
        said = "\n".join(done.stdout.strip().splitlines()[-6:])
        advice = f"Check that {board.name} is plugged in, and that you may use its USB device."
        if "missing FX2 firmware" in done.stdout:
            advice = "The cable needs the vendor's firmware: add `--probe-firmware FILE`."
        raise LutnetError(f"{PROGRAM} failed. {advice}\n{said}")
    return command
