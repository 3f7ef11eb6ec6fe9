"""Run the guides from their own text: python scripts/guides.py [--update] [PAGE...]

In a `console` block, each line that starts with `$` is run, and the lines below it are its output.
A page's `python` blocks share one namespace, and a `text` block straight after one is its output.
Other blocks, such as those that need a board, are not run. `--update` writes the real output into
the page. Without it, output that differs from the page is an error.
"""

import argparse
import contextlib
import io
import math
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"(?ms)^```(console|python)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?")
STEP = re.compile(r"(?m)^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)")
NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
PERCENTAGE = re.compile(r"(\d+(?:\.\d+)?)%")
MOST_POINTS = 8


def agrees(shown: str, real: str) -> bool:
    """Another processor trains another model, so numbers may differ, and percentages a little."""
    if NUMBER.sub("0", shown).split() != NUMBER.sub("0", real).split():
        return False
    pairs = zip(PERCENTAGE.findall(shown), PERCENTAGE.findall(real), strict=True)
    return all(math.isclose(float(a), float(b), abs_tol=MOST_POINTS) for a, b in pairs)


def run_page(page: str) -> tuple[str, list[str]]:
    """The page with the output that it gives here, and a message for each output that is wrong."""
    names: dict[str, object] = {}
    faults = []

    def compare(code: str, shown: str, real: str, *, is_exact: bool) -> None:
        if not (shown == real if is_exact else agrees(shown, real)):
            faults.append(f"For\n{code}\nthe page shows\n{shown}\nbut the output is\n{real}")

    def run_command(step: re.Match[str]) -> str:
        real = subprocess.check_output(["bash", "-o", "pipefail", "-c", step[1]], text=True)
        compare(step[1], step[2], real, is_exact=not step[1].startswith("lutnet "))
        return f"$ {step[1]}\n{real}"

    def run_block(block: re.Match[str]) -> str:
        language, code, shown = block.groups("")
        if language == "console":
            return f"```console\n{STEP.sub(run_command, code)}```\n"
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(code, names)
        real = printed.getvalue()
        compare(code, shown, real, is_exact=False)
        return f"```python\n{code}```\n" + (real and f"\n```text\n{real}```\n")

    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("examples").symlink_to(ROOT / "examples")
        return BLOCK.sub(run_block, page), faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", type=Path)
    parser.add_argument("--update", action="store_true")
    options = parser.parse_args()
    for path in options.pages or sorted((ROOT / "docs" / "guides").glob("*.md")):
        real, faults = run_page(path.read_text("utf-8"))
        if options.update:
            path.write_text(real, "utf-8")
        elif faults:
            sys.exit("\n".join([f"{path} is out of date.", *faults]))


if __name__ == "__main__":
    main()
