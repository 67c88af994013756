import gzip
import json
import shutil
import struct

import numpy as np
import pytest

import lstmcli
from lstmcli.inputs.datasets import load_dataset
from lstmcli.reading.evaluation import Evaluation
from lstmcli.reading.result import Result
from tests.drawing import sheet
from tests.helpers import run


def test_the_figures_by_hand():
    evaluation = Evaluation()
    for label, result in [
        (1, Result(None, "ok", 1, 0.99)),
        (1, Result(None, "ok", 7, 0.95)),
        (2, Result(None, "unsure", 2, 0.5)),
        (2, Result(None, "several")),
        (3, Result(None, "error", reason="why")),
    ]:
        evaluation.add(f"a {label}", label, result)
    summary = evaluation.summary()
    assert [summary[key] for key in ("accuracy", "ok_share", "ok_accuracy")] == [0.4, 0.4, 0.5]
    assert summary["calibration_error"] == pytest.approx((0.99 + 0.95 - 1 + 0.5) / 3)
    assert summary["recall"][:5] == [None, 0.5, 0.5, 0, None]
    assert (summary["confusion"][1][7], summary["no_guess"][:4]) == (1, [0, 0, 1, 1])
    assert [(m["path"], m["digit"]) for m in summary["mistakes"]] == [("a 1", 7)]
    assert summary["unreadable"] == [{"path": "a 3", "reason": "why"}]


@pytest.mark.parametrize("zipped", [False, True])
def test_folders_of_labels(tmp_path, zipped):
    data = tmp_path / "data"
    for name, shape in {"2/a": 2, "7/b": 7, "7/[bold]": 0, "other/4/c": "H", "stray": 1}.items():
        (data / "set" / name).parent.mkdir(parents=True, exist_ok=True)
        sheet(shape).save(data / "set" / f"{name}.png")
    (data / "set" / "2" / "broken.png").touch()
    (data / "set" / "2" / "._a.png").touch()
    data = shutil.make_archive(data, "zip", data) if zipped else data
    done = run("eval", data, "--format", "json", "--jobs", 1 + zipped, code=1)
    summary = json.loads(done.stdout)
    assert (summary["count"], summary["accuracy"], summary["ok_share"]) == (5, 0.6, 0.6)
    assert summary["other"] == {"count": 1, "rejected": 1}
    assert "1 images have no label" in done.stderr
    text = run("eval", data, code=1).stdout
    for fact in "60.00%", "7 read as 0", "[bold].png", "broken.png: the file is empty":
        assert fact in text


def write_idx(path, array, opener):
    with opener(path, "wb") as file:
        file.write(struct.pack(f">4B{array.ndim}I", 0, 0, 8, array.ndim, *array.shape))
        file.write(array.tobytes())


@pytest.mark.parametrize("name", ["a-images-idx3-ubyte.gz", "a-images.idx3-ubyte", "a.npz"])
def test_arrays(tmp_path, name):
    images = np.uint8([np.rint(lstmcli.predict(sheet(digit)).image * 255) for digit in (2, 7, 4)])
    labels = np.uint8([2, 7, 9])
    if name == "a.npz":
        np.savez(tmp_path / name, images=images.reshape(3, -1) / 255, labels=labels)
    else:
        opener = gzip.open if name.endswith("gz") else open
        write_idx(tmp_path / name, images, opener)
        write_idx(tmp_path / name.replace("images", "labels").replace("3", "1"), labels, opener)
    summary = json.loads(run("eval", name, "--raw", "-f", "json", cwd=tmp_path).stdout)
    assert summary["accuracy"] == pytest.approx(2 / 3)
    assert summary["mistakes"][0]["path"] == f"{name}[2]"


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"x": [0], "y": [0]}, "needs the arrays `images` and `labels`"),
        ({"images": np.zeros((2, 9, 9)), "labels": [1]}, "2 images do not fit"),
        ({"images": np.zeros((1, 9, 9)), "labels": [12]}, "labels must be"),
        ({"images": np.full((1, 9, 9), 255.0), "labels": [1]}, "floats from 0 to 1"),
    ],
)
def test_a_bad_npz(tmp_path, arrays, cause):
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(lstmcli.Error, match=f"bad.npz: .*{cause}"):
        load_dataset(str(tmp_path / "bad.npz"))


def test_other_bad_data(tmp_path):
    assert "no labelled images" in run("eval", tmp_path, code=1).stderr
    images = tmp_path / "a-images-idx3-ubyte"
    write_idx(images, np.zeros((2, 28, 28), np.uint8), open)
    assert "put a-labels-idx1-ubyte beside it" in run("eval", images, code=1).stderr
    images.write_bytes(images.read_bytes()[:100])
    assert "damaged IDX file" in run("eval", images, code=1).stderr
