import gzip
import json
import shutil
import struct
import zipfile

import numpy as np
import pytest

import lstmcli
from lstmcli.evaluation import DigitEvaluation
from lstmcli.inputs import archives
from lstmcli.inputs.datasets import load_dataset
from lstmcli.reasons import Reason
from lstmcli.results.digits import Result
from tests.drawing import sheet, write
from tests.helpers import run


def test_the_figures_by_hand():
    evaluation = DigitEvaluation()
    for label, result in [
        (1, Result(status="ok", digit=1, confidence=0.99)),
        (1, Result(status="ok", digit=7, confidence=0.95)),
        (2, Result(status="unsure", digit=2, confidence=0.5)),
        (2, Result(status="several")),
        (3, Result(status="error", reasons=(Reason("why"),))),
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


@pytest.mark.parametrize("form", ["file", "folder", "parent", "zip"])
def test_a_labels_file_names_pages_and_parts(tmp_path, form):
    data = tmp_path / "parent" / "set"
    (data / "scans").mkdir(parents=True)
    two_digits = write(sheet(2, size=(400, 200)), 7, left=250)
    two_digits.save(data / "both.png")
    sheet(0).save(data / "scans/form.pdf", save_all=True, append_images=[sheet(4)], resolution=200)
    sheet(7).rotate(90).save(data / "turned.png")
    sheet("H").save(data / "letter.png")
    sheet().save(data / "blank.png")
    (data / "labels.csv").write_text(
        """path,label,page,rotate,box
both.png,2,,,"[0, 0, 200, 200]"
both.png,7,,,50% 0% 100% 100%
scans/form.pdf,9,2,,
turned.png,7,,90,
letter.png,#,,,
blank.png,,,,
gone.png,1,,,
"""
    )
    given = {"file": data / "labels.csv", "folder": data, "parent": data.parent}.get(form)
    given = given or shutil.make_archive(tmp_path / "set", "zip", data.parent)
    summary = json.loads(run("eval", given, "-f", "json", code=1).stdout)
    assert (summary["count"], summary["accuracy"]) == (7, pytest.approx(5 / 7))
    assert summary["other"] == {"count": 2, "rejected": 2}
    [mistake], [unreadable] = summary["mistakes"], summary["unreadable"]
    assert [mistake[key] for key in ("label", "digit", "page", "line")] == [9, 4, 2, 4]
    assert unreadable["path"].endswith("set/gone.png")
    if form == "file":
        assert "form.pdf, page 2 (line 4)" in run("eval", given, code=1).stdout


@pytest.mark.parametrize(
    "text",
    [
        "path,label\na/b.png,007\nc.png,21.50\n",
        "\ufeff Label ;PATH;note\r\n007;a\\b.png;x\r\n;;\r\n 21.50 ; c.png\r\n",
        'Marks, term 2\n\n"path"\t"label"\t"page"\na/b.png\t007\t1.0\nc.png\t21.50\t',
    ],
)
def test_labels_stay_text_however_the_file_is_saved(tmp_path, text):
    (tmp_path / "marks.csv").write_bytes(text.encode())
    dataset = load_dataset(str(tmp_path / "marks.csv"))
    assert dataset.texts == ["007", "21.50"]
    assert dataset.names == [f"{tmp_path}/a/b.png", f"{tmp_path}/c.png"]
    assert "the label '007' is not one digit" in run("eval", dataset.path, code=1).stderr


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"file,digit\na.png,1\n", "no header with the columns path and label"),
        (b"path,label\n", "no rows"),
        (b"path,label,label\na.png,1,2\n", "two columns named label"),
        (b"path,label\na.png,1\nb.png,21,5\n", "line 3: has more cells"),
        (b"path,label\n,1\n", "line 2: has no path"),
        (b"path,label,page\na.pdf,1,0\n", "line 2: pages count from 1"),
        (b"path,label,page\na.pdf,1,ii\n", "line 2: the page is 'ii'"),
        (b"path,label,rotate\na.png,1,45\n", "line 2: rotate is 45"),
        (b"path,label,box\na.png,1,50 50 20 20\n", "line 2: right must be past left"),
        ("path,label\na.png,1\n".encode("utf-16"), "save it as CSV UTF-8"),
    ],
)
def test_a_bad_labels_file(tmp_path, content, cause):
    (tmp_path / "labels.csv").write_bytes(content)
    with pytest.raises(lstmcli.Error, match=rf"labels\.csv: .*{cause}"):
        load_dataset(str(tmp_path))


def folder_labels(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    dataset = load_dataset(str(folder))
    found = zip(dataset.names, dataset.labels.tolist(), strict=True)
    return {name.removeprefix(f"{folder}/"): label for name, label in found}


@pytest.mark.parametrize("writers", [(1, 2, 3), (9, 10, 11), (2024,)])
@pytest.mark.parametrize("layout", ["{digit}/{writer}/x.png", "{writer}/{digit}/x.png"])
def test_a_writers_number_is_no_label(tmp_path, layout, writers):
    expected = {layout.format(digit=d, writer=w): d for d in range(10) for w in writers}
    assert folder_labels(tmp_path, expected) == expected


def test_folders_that_could_be_read_either_way_are_refused(tmp_path):
    with pytest.raises(lstmcli.Error, match=r"more than one folder of 3/1/x\.png"):
        folder_labels(tmp_path, ["3/1/x.png", "3/2/x.png", "8/1/x.png"])


def test_other_in_any_case_and_a_labels_file_of_another_kind(tmp_path):
    (tmp_path / "labels.csv").write_text("id,name\n")
    expected = {"1/a.png": 1, "Other/a.png": 10}
    assert folder_labels(tmp_path, expected) == expected


IMAGES = np.random.default_rng(0).integers(0, 256, (5, 28, 28), np.uint8)
LABELS = np.uint8([3, 1, 4, 1, 5])


def check_arrays(dataset, part):
    np.testing.assert_array_equal(dataset.squares, IMAGES[part])
    assert dataset.labels.tolist() == LABELS[part].tolist()


@pytest.mark.parametrize("form", ["keras", "idx", "idx-in-own-folders"])
def test_a_set_with_both_parts_gives_each_command_its_own(tmp_path, form):
    parts = {"train": np.s_[:3], "test": np.s_[3:]}
    path = tmp_path / "mnist.npz" if form == "keras" else tmp_path
    arrays = {}
    for split, part in parts.items():
        arrays |= {f"x_{split}": IMAGES[part], f"y_{split}": LABELS[part]}
        for kind, array in ("images-idx3", IMAGES[part]), ("labels-idx1", LABELS[part]):
            name = f"{split.replace('test', 't10k')}-{kind}-ubyte"
            folder = tmp_path / ("raw" if form == "idx" else name)
            folder.mkdir(exist_ok=True)
            write_idx(folder / name, array, open)
            if form == "idx":
                write_idx(folder / f"{name}.gz", array, gzip.open)
    np.savez(tmp_path / "mnist.npz", **arrays)
    for split, part in parts.items():
        check_arrays(load_dataset(str(path), split), part)


def test_emnist_is_turned_back(tmp_path):
    path = tmp_path / "emnist-digits-test-images-idx3-ubyte"
    write_idx(path, IMAGES.transpose(0, 2, 1), open)
    write_idx(tmp_path / "emnist-digits-test-labels-idx1-ubyte", LABELS, open)
    check_arrays(load_dataset(str(path)), np.s_[:])


@pytest.mark.parametrize("header", ["label,{}", "{},class", ""])
def test_a_csv_of_pixels(tmp_path, header):
    columns = [LABELS, IMAGES.reshape(5, -1)]
    table = np.column_stack(columns[::-1] if "class" in header else columns)
    header = header.format(",".join(f"pixel{index}" for index in range(784)))
    np.savetxt(tmp_path / "train.csv", table, "%d", ",", header=header, comments="")
    check_arrays(load_dataset(str(tmp_path / "train.csv")), np.s_[:])
    np.savetxt(tmp_path / "test.csv", table[:, 1:], "%d", ",")
    with pytest.raises(lstmcli.Error, match="no column of labels"):
        load_dataset(str(tmp_path / "test.csv"))


def test_pixels_go_by_their_names_and_no_row_is_dropped(tmp_path):
    names = ["note", *(f"pixel{index}" for index in reversed(range(784))), "label"]
    table = np.column_stack([LABELS, IMAGES.reshape(5, -1), LABELS])[:, ::-1]
    np.savetxt(path := tmp_path / "a.csv", table, "%d", ";", header=";".join(names), comments="")
    check_arrays(load_dataset(str(path)), np.s_[:])
    path.write_text(path.read_text() + "#REF!" + ";#REF!" * 785)
    with pytest.raises(lstmcli.Error, match="#REF!"):
        load_dataset(str(path))


@pytest.mark.parametrize("zip64", [False, True])
def test_a_zip_has_limits(tmp_path, monkeypatch, zip64):
    if zip64:
        monkeypatch.setattr(zipfile, "ZIP_FILECOUNT_LIMIT", 1)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for size in 1, 2, 3:
            archive.writestr(f"1/{size}.png", b"x" * size)
    monkeypatch.setattr(archives, "MAX_MEMBER_BYTES", 2)
    monkeypatch.setattr(archives, "MAX_ENTRIES", 3)
    _, fits, too_large = load_dataset(str(tmp_path / "a.zip")).sources()
    assert fits.data == b"xx"
    assert "past the limit" in too_large.reason
    monkeypatch.setattr(archives, "MAX_ENTRIES", 2)
    with pytest.raises(lstmcli.Error, match="limit of 2 entries"):
        load_dataset(str(tmp_path / "a.zip"))
