import os
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lutnet
from lutnet.errors import LutnetError
from lutnet.netlist import file
from lutnet.netlist.passes import simplify
from tests.networks import KINDS, random_network

STORED = Path(__file__).with_name("version1.json")
TEXT = STORED.read_text()


def test_a_version_1_file_keeps_its_meaning(tmp_path):
    # "yes" needs two of (size >= 1.5, red, weight >= 100), and not both large and green.
    rows = ["1.5,red,5", "1.4,red,5", "1.4,red,100", "2,green,500", "0,green,500", "0,red,"]
    (tmp_path / "fruit.csv").write_text("\n".join(["size,colour,weight", *rows]))
    labels = lutnet.predict(STORED, tmp_path / "fruit.csv").tolist()
    assert labels == ["yes", "no", "yes", "no", "no", "no"]
    assert file.dumps(file.load(STORED)) == TEXT


def test_a_version_3_file_keeps_its_meaning():
    text = STORED.with_name("version3.json").read_text()
    network = file.loads(text)
    assert simplify(network).layout.shape == (1,)
    # The words are 2, -1, -4 and, for the missing value, -16.
    found = lutnet.predict(network, pd.DataFrame({"level": [1.2, -0.1, -2, None]})).tolist()
    assert found == [["rises", 1, 1], ["calm", -1.5, 4], ["calm", -1.5, 4], ["calm", -6, 4]]
    assert file.dumps(network) == text
    with pytest.raises(LutnetError, match="needs format version 3"):
        file.loads(text.replace('"version": 3', '"version": 2'))


def test_the_manuals_example_does_what_it_says():
    manual = (Path(__file__).parents[2] / "docs/reference/model-file.md").read_text("utf-8")
    network = file.loads(manual.split("```json")[1].split("```")[0])
    table = pd.DataFrame({"size": [1.5, 1.4, 3], "colour": ["red", "red", "green"]})
    assert lutnet.predict(network, table).tolist() == ["yes", "no", "no"]
    exec(manual.split("```python")[1].split("```")[0], names := {})
    assert names["changes"].tolist() == [5, -2, -7]


@pytest.mark.parametrize("kind", KINDS)
def test_round_trip(tmp_path, kind):
    network = random_network(3, kind)
    file.save(network, tmp_path / "new" / "model.json")
    assert file.load(tmp_path / "new" / "model.json") == network


def test_any_text_may_be_a_label():
    network = file.loads(TEXT)
    target = network.target.model_copy(update={"labels": ('"},\n[\\', "\u732b \u2028")})
    network = network.model_copy(update={"target": target})
    assert file.loads(file.dumps(network).encode()) == network


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "model.json").write_text(TEXT)
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        file.save(random_network(), tmp_path / "model.json")
    assert [path.read_text() for path in tmp_path.iterdir()] == [TEXT]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (TEXT[300:], "", "cut short: its JSON breaks at line 9"),
        (TEXT, "[1]", "Not a model file"),
        ('"version": 1', '"version": 4', "version 4, and this lutnet reads 1 to 3. Upgrade"),
        ('"2:2"', '"2:1F"', r"layers\[2\].nodes\[0\]: A table of 2 inputs has 4 entries"),
        ('"2:2"', '"3:02"', "has the table 3:02, but 2 sources"),
        ('"2:2"', "2", "K:HEX"),
        ("at_least", "atleast", r"Unknown key 'layers\[0\].nodes\[0\].atleast'. Did you mean"),
        ('"step":0.5', '"step":0', r"inputs\[0\].step cannot be 0"),
        ('"low":0.0', '"low":NaN', r"inputs\[0\].low cannot be nan"),
        ('"argmaxes"', '"recurrent"', r"layers\[4\]: .*'recurrent'"),
        (' "output": 10,\n', "", "'output' is missing"),
        # The checker's rules.
        ('[3,1],"table"', '[3,6],"table"', "node 0 of layer 'votes' reads value 6, but"),
        ('[3,1,4],"table"', '[3,1,5],"table"', "reads value 5, but .* only 0 to 4"),
        ('[3,1],"table"', '[3,-1],"table"', "reads value -1"),
        ('[3,1],"table"', '[3,2],"table"', "takes bits, but value 2 runs from 0 to 3"),
        ('[6],"weights"', '[0],"weights"', "needs format version 3"),
        ('"weights":[2,1]', '"weights":[2]', "1 weights for 2 sources"),
        ('"weights":[2,1]', f'"weights":[{2**63},1]', "a weight or a bias of more than 62 bits"),
        ('"weights":[2,1]', f'"weights":[{2**62 - 1},1]', "needs 63 bits"),
        ('"position":1', '"position":2', "bit 2 of a value of 2 bits"),
        ('"at_least":3', f'"at_least":{2**70}', "threshold of more than"),
        ('"output": 10', '"output": 11', "value 11, which does not exist"),
        ('"output": 10', '"output": 8', "can be -1, but must never be negative"),
        ('"output": 10', '"output": 0', "can be 7, but there are only 2 classes"),
        ("[8,9],\n", "[8,9,9],\n", "3 scores for 2 classes"),
        ('"name": "counts"', '"name": "votes"', "2 layers are named 'votes'"),
        ('"name":"weight"', '"name":"size"', "2 inputs are named 'size'"),
        ('"yes"', '"no"', "2 classes are named 'no'"),
        ('"red":1', '"red":2', "'colour' has the code 2, which does not fit"),
        ("[10.0,100.0]", "[100.0,10.0]", "edges that do not ascend"),
        ("[10.0,100.0]", "[1,2,3,4]", "'weight' has the code 4"),
    ],
    ids=lambda value: value[:20],
)
def test_a_damaged_file_is_refused_with_its_cause(tmp_path, old, new, message):
    assert old in TEXT
    (tmp_path / "model.json").write_text(TEXT.replace(old, new))
    with pytest.raises(LutnetError, match=rf"(?s)model\.json: .*{message}"):
        file.load(tmp_path / "model.json")


def test_an_invalid_network_is_not_saved(tmp_path):
    network = file.loads(TEXT).model_copy(update={"output": 99})
    with pytest.raises(LutnetError, match="does not exist"):
        file.save(network, tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


@settings(max_examples=300)
@given(st.integers(0, len(TEXT) - 1), st.integers(0, 4), st.text('019-[]{}",:.e', max_size=2))
def test_any_edit_gives_a_message_or_a_network_that_can_be_saved(start, length, new):
    try:
        network = file.loads(TEXT[:start] + new + TEXT[start + length :])
    except LutnetError:
        return
    assert file.loads(file.dumps(network)) == network
