"""The entry point. A command imports what it needs when it runs, so that --help answers at once."""

import atexit
import gc
import io
import logging
import sys

from lutnet.cli.app import app
from lutnet.errors import LutnetError


class _Notes(logging.Handler):
    """Prints log messages. It looks up sys.stderr each time, since a progress bar replaces it."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr)


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        # lutnet owns this process, so it may tune the garbage collector. Collecting during imports
        # and at exit would take a fifth of a short command's time.
        gc.set_threshold(20_000)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    log, notes = logging.getLogger("lutnet"), _Notes()
    log.addHandler(notes)
    log.setLevel(logging.INFO)
    try:
        app(arguments, prog_name="lutnet")
    except LutnetError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(f"Error: {place}{error.strerror or error}.")
    except MemoryError:
        sys.exit("Error: Out of memory.")
    finally:
        log.removeHandler(notes)
