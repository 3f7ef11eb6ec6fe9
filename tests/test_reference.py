"""The generated reference pages are current, and leave nothing unexplained."""

import runpy
from pathlib import Path

import pytest

from lutnet.api import field_meanings
from lutnet.board.description import Board
from lutnet.flow.report import Report

SCRIPTS = Path(__file__).parents[1] / "scripts"


def test_the_pages_are_current():
    for path, text in runpy.run_path(str(SCRIPTS / "reference.py"))["pages"]().items():
        assert path.read_text("utf-8") == text, "Run: python scripts/reference.py"


@pytest.mark.parametrize("record", [Report, Board])
def test_every_field_is_described(record):
    assert set(field_meanings(record)) == set(record.model_fields)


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
