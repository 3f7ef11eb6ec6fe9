import gzip
import io
import struct
import tarfile

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file, load_digits

from lutnet.data.load import load, load_inputs
from lutnet.data.quantisers import Range
from lutnet.errors import LutnetError

IMAGES = np.arange(10 * 2 * 3, dtype=np.uint8).reshape(10, 2, 3)
LABELS = np.arange(10, dtype=np.uint8) % 2


def idx(array):
    return struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.tobytes()


def inputs_of(samples):
    return [Range(name=name, bits=8, low=0, step=1) for name in samples.names], samples.target


@pytest.fixture
def idx_folder(tmp_path):
    (tmp_path / "train-images-idx3-ubyte.gz").write_bytes(gzip.compress(idx(IMAGES[:6])))
    (tmp_path / "train-labels-idx1-ubyte.gz").write_bytes(gzip.compress(idx(LABELS[:6])))
    (tmp_path / "t10k-images.idx3-ubyte").write_bytes(idx(IMAGES[6:]))
    (tmp_path / "t10k-labels.idx1-ubyte").write_bytes(idx(LABELS[6:]))
    return tmp_path


def test_idx_folder(idx_folder):
    data = load(idx_folder)
    assert (data.train.image_shape, data.train.values.dtype) == ((1, 2, 3), np.uint8)
    assert data.train.values.tolist() == IMAGES[:6].reshape(6, 6).tolist()
    assert data.test.targets.tolist() == LABELS[6:].tolist()
    predicted = load_inputs(idx_folder, *inputs_of(data.train))
    assert predicted.values.tolist() == IMAGES[6:].reshape(4, 6).tolist()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (idx(LABELS[6:])[:-1], "has 11 bytes, and should have 12"),
        (idx(LABELS[7:]), "4 samples need one label each"),
        (b"<html>", "not an idx file"),
    ],
)
def test_damaged_idx(idx_folder, content, message):
    (idx_folder / "t10k-labels.idx1-ubyte").write_bytes(content)
    with pytest.raises(LutnetError, match=message):
        load(idx_folder)


def test_a_folder_of_tables(tmp_path):
    with pytest.raises(LutnetError, match="holds no train part"):
        load(tmp_path)
    (tmp_path / "a_train.csv").write_text("n,y\n1,p\n2,q\n")
    (tmp_path / "a_test.csv").write_text("n,y\n3,q\n")
    assert load(tmp_path).test.values.tolist() == [[3]]
    (tmp_path / "b_train.csv").touch()
    with pytest.raises(LutnetError, match="several files that could be the train part"):
        load(tmp_path)


def test_npz_with_and_without_parts(tmp_path):
    parts = {"X_train": IMAGES[:6], "y_train": LABELS[:6], "X_test": IMAGES[6:]}
    np.savez(tmp_path / "parts.npz", **parts, y_test=LABELS[6:, None])
    data = load(tmp_path / "parts.npz")
    assert (len(data.train), data.test.values[0, 0]) == (6, IMAGES[6, 0, 0])
    np.savez(tmp_path / "whole.npz", x=IMAGES.reshape(10, 6), y=np.array(["cat", "dog"])[LABELS])
    data = load(tmp_path / "whole.npz")
    assert (len(data.train), len(data.test), data.train.target.labels) == (8, 2, ("cat", "dog"))
    assert len(load_inputs(tmp_path / "whole.npz", *inputs_of(data.train))) == 10


def test_images_flatten_channel_first():
    images = np.zeros((2, 2, 2, 2), np.uint8)
    images[:, 1, 0, 0] = 1
    assert load((images, [0, 1]), test=(images, [0, 1])).train.values[0].argmax() == 4
    colour = np.zeros((2, 5, 6, 3), np.uint8)
    colour[:, 0, 1, 2] = 1
    samples = load((colour, [0, 1]), test=(colour, [0, 1]), images=True).train
    assert (samples.image_shape, samples.values[0].argmax()) == ((3, 5, 6), 2 * 30 + 1)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"foo": IMAGES}, "holds 'foo'. It needs arrays x and y"),
        ({"x": IMAGES}, "has no labels"),
        ({"x": IMAGES, "y": np.eye(2)[LABELS]}, "one label each"),
        ({"x": np.array([{}] * 10), "y": LABELS}, "pickled"),
        ({"x": np.full((10, 2), np.inf), "y": LABELS}, "infinity"),
        ({"x": IMAGES, "y": np.full(10, np.nan)}, "no finite label"),
    ],
)
def test_bad_npz(tmp_path, arrays, message):
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(LutnetError, match=message):
        load(tmp_path / "bad.npz")


def test_column_options_are_not_silently_dropped():
    with pytest.raises(LutnetError, match="only to tables"):
        load((IMAGES, LABELS), label="kind")


@pytest.mark.parametrize("zero_based", [False, True])
def test_libsvm_as_scikit_learn_writes_it(tmp_path, zero_based):
    x = np.random.default_rng(0).integers(-2, 3, (10, 5)) / 4
    dump_svmlight_file(x, LABELS, str(tmp_path / "train"), zero_based=zero_based, comment="hello")
    # The test file lacks the first and the last feature, which must not shift the others.
    x_test = x * [0, 1, 1, 1, 0]
    dump_svmlight_file(x_test, LABELS, str(tmp_path / "test"), zero_based=zero_based)
    data = load(tmp_path / "train", test=tmp_path / "test")
    assert (data.train.values.tolist(), data.test.values.tolist()) == (x.tolist(), x_test.tolist())


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("-1 1:x", "line 3 is not LABEL INDEX:VALUE"),
        ("-1 1:1 1:2", "line 3 .*unique"),
        ("1:1", "line 3: a sample needs one label"),
        ("-1 999999999:1", "too many"),
    ],
)
def test_bad_libsvm(tmp_path, line, message):
    (tmp_path / "set").write_text(f"+1 1:1\n-1 2:1\n{line}\n")
    with pytest.raises(LutnetError, match=message):
        load(tmp_path / "set")


def test_libsvm_features_that_training_lacks(tmp_path, caplog):
    (tmp_path / "train").write_text("+1 1:1\n-1 2:1\n")
    (tmp_path / "test").write_text("-1 1:5 3:1\n")
    with pytest.raises(LutnetError, match="has feature 3, which training had not"):
        load(tmp_path / "train", test=tmp_path / "test")
    (tmp_path / "test").write_text("-1 1:5 3:1\n" + "+1 1:1 2:1\n" * 100)
    assert load(tmp_path / "train", test=tmp_path / "test").test.values[0].tolist() == [5, 0]
    assert "are ignored" in caplog.text


def test_cifar_archive_and_folder(tmp_path):
    record = bytes([3]) + bytes([10]) * 1024 + bytes([20]) * 1024 + bytes([30]) * 1024
    content = record + bytes([9]) + record[1:]
    with tarfile.open(tmp_path / "cifar-10-binary.tar.gz", "w:gz") as archive:
        for name in ["test_batch", *(f"data_batch_{n}" for n in range(1, 6))]:
            member = tarfile.TarInfo(f"cifar-10-batches-bin/{name}.bin")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    with tarfile.open(tmp_path / "cifar-10-binary.tar.gz") as archive:
        archive.extractall(tmp_path / "unpacked", filter="data")
    for place in (tmp_path, tmp_path / "unpacked"):
        data = load(place)
        assert (len(data.train), len(data.test), data.train.image_shape) == (10, 2, (3, 32, 32))
        assert data.train.target.labels == ("cat", "truck")
        assert data.test.values[0, [0, 1024, 2048]].tolist() == [10, 20, 30]


def test_digits_are_the_same_if_scikit_learn_moves_its_file(monkeypatch):
    direct = load("digits").train
    monkeypatch.setattr("lutnet.data.named._DIGITS", "sklearn/elsewhere.csv.gz")
    loaded = load("digits").train
    assert np.array_equal(direct.values, loaded.values)
    assert np.array_equal(direct.targets, loaded.targets)
    assert direct.target == loaded.target


def test_digits_have_a_fixed_split_of_distinct_samples():
    data = load("digits")
    assert (len(data.train), len(data.test)) == (1438, 359)
    together = sorted(np.vstack([data.train.values, data.test.values]).tolist())
    assert together == sorted(load_digits().data.tolist())
    assert int(data.test.values.sum()) == 111427
    assert (
        load_inputs("digits", *inputs_of(data.train)).values.tolist() == data.test.values.tolist()
    )


def test_unknown_sources(tmp_path):
    with pytest.raises(LutnetError, match="Did you mean the data set 'fashion-mnist'"):
        load("fashion_mnist")
    (tmp_path / "book.xls").touch()
    with pytest.raises(LutnetError, match="Save it as CSV"):
        load(tmp_path / "book.xls")


def test_a_test_part_beside_plain_x_and_y_is_used(tmp_path):
    x, y = np.arange(20).reshape(10, 2), np.arange(10) % 2
    np.savez(tmp_path / "data.npz", x=x, y=y, x_test=-x[:3], y_test=y[:3])
    data = load(tmp_path / "data.npz")
    assert (data.train.values.tolist(), data.test.values.tolist()) == (
        x.tolist(),
        (-x[:3]).tolist(),
    )


def test_libsvm_is_known_under_the_name_of_a_table(tmp_path):
    (tmp_path / "data.csv").write_text("1 1:2 2:5\n-1 1:3 2:4\n" * 5)
    train = load(tmp_path / "data.csv").train
    assert (train.names, train.target.labels) == (("1", "2"), ("-1", "1"))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ((np.eye(3), np.array(["a", None, "b"])), "sample 1 has no label"),
        ((np.eye(3), np.array(["a", "b", np.nan], object)), "sample 2 has no label"),
        (([[1, 2], [3]], [0, 1]), "differ in length"),
        ([np.ones((3, 2)), [0, 1, 0]], "as a tuple"),
        ((np.eye(2), [0, 1], [0, 1]), "not as a tuple of 3"),
    ],
)
def test_bad_arrays(data, message):
    with pytest.raises(LutnetError, match=message):
        load(data)
