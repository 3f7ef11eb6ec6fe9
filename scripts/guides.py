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
COMMAND = re.compile(r"(?m)^\$ ((?:.*\\\n)*.*)\n")
NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


def with_real_output(page: str) -> str:
    """The page as it would be if every block showed what it prints here and now."""
    names: dict[str, object] = {}

    def run(block: re.Match[str]) -> str:
        language, code = block[1], block[2]
        if language == "console":
            steps = (
                step[0] + subprocess.check_output(step[1], shell=True, text=True)
                for step in COMMAND.finditer(code)
            )
            return f"```console\n{''.join(steps)}```\n"
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(code, names)
        output = printed.getvalue()
        return f"```python\n{code}```\n" + (output and f"\n```text\n{output}```\n")

    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("examples").symlink_to(ROOT / "examples")
        return BLOCK.sub(run, page)


def agrees(shown: str, real: str) -> bool:
    """Another processor trains another model, so numbers may differ, and percentages a little."""
    if NUMBER.sub("0", shown).split() != NUMBER.sub("0", real).split():
        return False
    percentages = (map(float, re.findall(r"(\d+(?:\.\d+)?)%", text)) for text in (shown, real))
    return all(math.isclose(a, b, abs_tol=8) for a, b in zip(*percentages, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", type=Path)
    parser.add_argument("--update", action="store_true")
    options = parser.parse_args()
    for path in options.pages or sorted((ROOT / "docs" / "guides").glob("*.md")):
        page = path.read_text("utf-8")
        real = with_real_output(page)
        if options.update:
            path.write_text(real, "utf-8")
            continue
        for shown, printed in zip(page.splitlines(), real.splitlines(), strict=True):
            if not agrees(shown, printed):
                sys.exit(f"{path} shows\n{shown}\nwhere the output is\n{printed}")


if __name__ == "__main__":
    main()
