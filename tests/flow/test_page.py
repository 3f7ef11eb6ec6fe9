import csv
from collections import Counter
from html.parser import HTMLParser

import numpy as np
import pytest

import lutnet
from lutnet.board.files import open_board
from lutnet.flow.page import page as render
from lutnet.flow.report import Build
from lutnet.hdl.ports import PortMap
from lutnet.netlist.file import load

LABELS = ["<script>alert(1)</script>", 'a "b" & c', "{{ 7 * 7 }}"]
COLUMNS = ["<img src=x onerror=alert(1)>", "</table>größe"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.rows, self.text = Counter(), set(), [], ""
        self._in_cell = False
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags[tag] += 1
        self.attributes |= {name for name, _ in attributes}
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")
            self._in_cell = True

    def handle_endtag(self, tag):
        self._in_cell &= tag not in ("td", "th")

    def handle_data(self, data):
        self.text += data
        if self._in_cell:
            self.rows[-1][-1] += data


def run(folder, label_of):
    x = np.random.default_rng(0).random((300, 2)).round(3)
    for name, part in ("train", x[:200]), ("test", x[200:]):
        with (folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([[*COLUMNS, "<b>"], *([*r, label_of(r)] for r in part)])
    options = {"luts": 30, "augment": False, "training": {"steps": 200, "threads": 1}}
    return lutnet.run(folder, folder / "out", **options), Page(folder / "out/report.html"), x[200:]


def test_the_page_shows_the_run_and_keeps_text_as_text(tmp_path):
    def label_of(row):
        return LABELS[int(1.49 * row.sum())]

    report, page, test = run(tmp_path, label_of)
    assert not {"script", "img", "link"} & set(page.tags)
    assert not {"src", "href", "onerror"} & page.attributes
    assert all(name in page.text for name in COLUMNS)
    # Two training curves, a ROC curve for each class, and that of guessing.
    assert page.tags["polyline"] == 2 + len(LABELS) + 1
    assert f"{report.accuracy:.2%}" in page.text
    rows = {row[0]: row[1:] for row in page.rows}
    assert rows["whole design"][0] == str(report.luts)
    predicted = lutnet.predict(tmp_path / "out", tmp_path / "test.csv")
    counts = Counter(zip(map(label_of, test), predicted, strict=True))
    for label in LABELS:
        assert [int(cell or 0) for cell in rows[label][:3]] == [counts[label, p] for p in LABELS]

    lutnet.generate(tmp_path / "out", tmp_path / "out", pipeline=1)
    assert not (tmp_path / "out/report.html").exists()


def test_a_regression_gets_its_predictions_plotted(tmp_path):
    report, page, _ = run(tmp_path, lambda row: 1e6 + 5 * row[0])
    in_picture = report._repr_html_().count("<circle")
    assert page.tags["circle"] - in_picture == report.test_samples == 100
    shown = page.text.partition("test R²")[0].split()[-1]
    assert float(shown) == pytest.approx(report.r2, abs=1e-3)
    assert page.text.count("1,000,002") == 2 and "e+06" not in page.text

    out = tmp_path / "out"
    build = Build(
        board=open_board("icebreaker"), clock_mhz=12, latency_ns=16.33e6, baud=9600, model_hash="0"
    )
    check = report.verification.checks[0].model_copy(update={"fault": "the core stops"})
    verification = report.verification.model_copy(
        update={"before_ram_mapping": True, "checks": (check,)}
    )
    changes = {"rmse": 56061.2, "latency_cycles": 1, "build": build, "verification": verification}
    ports = PortMap.model_validate_json((out / "sim/ports.json").read_bytes())
    text = render(report.model_copy(update=changes), load(out / "model.json"), ports, None).decode()
    for said in "56,061", "1 clock later", "16.33 ms", "netlist was not checked", "the core stops":
        assert said in text
