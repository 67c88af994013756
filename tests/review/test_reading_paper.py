"""Runs the commands of docs/reading-paper.md, as they are written there."""

import re
import subprocess

import pytest

import lstmcli
from tests.helpers import ENV, ROOT
from tests.review.support import MARKS, cell_box, mark_sheet, write_rows

pytest.importorskip("torch", reason="training needs PyTorch, from lstmcli[train]")


def test_from_photos_to_a_workbook_to_a_tuned_model(tmp_path):
    sheets = {"sheets/1.jpg": MARKS, "sheets/2.jpg": MARKS[::-1], "more-sheets/1.jpg": MARKS[1:]}
    rows = []
    for name, marks in sheets.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        mark_sheet(marks).save(tmp_path / name, quality=90)
        rows += [
            (name, text, cell_box(row, column))
            for row, texts in enumerate(marks, 1)
            for column, text in enumerate(texts, 1)
        ]
    # There is no terminal here, so the answers are given beforehand.
    write_rows(tmp_path / "answers.csv", ("path", "label", "box"), *rows[:24])
    write_rows(tmp_path / "checked.csv", ("path", "label", "box"), *rows[24:])
    page = (ROOT / "docs" / "reading-paper.md").read_text(encoding="utf-8")
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.S))
    env = ENV | {"OMP_NUM_THREADS": "1"}
    done = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=env, capture_output=True)
    assert done.returncode == 0, done.stderr
    for shown in b"On 4 held-out images", b"Choosing a threshold", b"9 images":
        assert shown in done.stdout
    assert len(list(tmp_path.glob("seen/*.png"))) == 2
    assert {path.name for path in tmp_path.glob("*.xlsx")} == {"marks.xlsx", "more-marks.xlsx"}
    assert lstmcli.load_model(tmp_path / "mine.npz").provenance["data"][0]["images"] == 24
