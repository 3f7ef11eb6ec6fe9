"""The generated reference pages are current, and leave nothing unexplained."""

import runpy
import subprocess
from pathlib import Path

import pytest

from lutnet.board.description import Board

SCRIPTS = Path(__file__).parents[1] / "scripts"


def test_the_pages_are_current():
    for path, text in runpy.run_path(str(SCRIPTS / "reference.py"))["pages"]().items():
        assert path.read_text("utf-8") == text, "Run: python scripts/reference.py"


def test_every_field_of_the_file_formats_is_described():
    script = runpy.run_path(str(SCRIPTS / "reference.py"))
    report, port_map = script["report_fields"](), script["port_map_fields"]()
    assert "verification.proof.verdict" in report and "inputs.first" in port_map
    for fields in (report, port_map, script["all_fields"](Board)):
        assert [key for key, meaning in fields.items() if not meaning] == []


@pytest.mark.parametrize(
    ("real", "agrees"),
    [
        ("Accuracy  91.2%  in 1,003 LUTs", True),
        ("Accuracy 60.0% in 98 LUTs", False),
        ("Accuracy 93.5% in 98 cells", False),
    ],
)
def test_a_guide_may_differ_from_its_output_only_in_small_ways(real, agrees):
    check = runpy.run_path(str(SCRIPTS / "guides.py"))["agrees"]
    assert check("Accuracy 93.5% in 98 LUTs", real) == agrees


def test_a_guide_is_run_and_wrong_output_is_found():
    run_page = runpy.run_path(str(SCRIPTS / "guides.py"))["run_page"]
    page = "```console\n$ echo 1\n1\n$ true\n```\n"
    page += "```python\nprint('90%')\n```\n\n```text\n90%\n```\n"
    assert run_page(page) == (page, [])
    for right, wrong in [("1\n$", "2\n$"), ("true\n", "true\nmore\n"), ("\n90%", "\n70%")]:
        real, faults = run_page(page.replace(right, wrong))
        assert real == page and len(faults) == 1
    with pytest.raises(subprocess.CalledProcessError):
        run_page("```console\n$ false | cat\n```\n")


def test_the_readme_shows_the_output_of_the_trigger_guide():
    readme, guide = (SCRIPTS.parent / name for name in ("README.md", "docs/guides/trigger.md"))
    shown = readme.read_text("utf-8").split("```text\n")[1].split("```")[0]
    for line in shown.splitlines():
        assert " ".join(line.split()) in " ".join(guide.read_text("utf-8").split())
