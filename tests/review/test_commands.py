"""`--review` in `predict`, `read` and `table`, with a terminal and without."""

import re
import signal
import zipfile

import pytest

from tests.drawing import sheet, write
from tests.fakes import always
from tests.helpers import json_lines, run
from tests.review.support import MARKS, cell_box, mark_sheet, read_rows, terminal, write_rows

HEADER = "path", "label", "page", "box"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "photos").mkdir()
    for name, shape in zip("abcde", (7, 2, 4, None, 0), strict=True):
        sheet(shape).save(tmp_path / "photos" / f"{name}.png")
    return tmp_path


def records(*arguments, cwd, code=0):
    done = run(*arguments, "--review", "answers.csv", "-f", "jsonl", cwd=cwd, code=code)
    return json_lines(done.stdout)


@pytest.mark.parametrize(("command", "key"), [("predict", "digit"), ("read", "text")])
def test_answers_outrank_every_reading(folder, command, key):
    labels = "1", "", "#", "5", "007"
    rows = [(f"photos/{name}.png", label) for name, label in zip("abcde", labels, strict=True)]
    write_rows(folder / "answers.csv", HEADER, *rows)
    found = records(command, "photos", "--strict", cwd=folder, code=3)
    assert [(each["status"], str(each[key]), each["confidence"]) for each in found] == [
        ("ok", "1", 1),
        ("blank", "None", None),
        ("unsure", "None", None),
        ("ok", "5", 1),
        ("ok", "007", 1) if command == "read" else ("several", "None", None),
    ]
    if command == "read":
        assert [each["character"] for each in found[4]["characters"]] == ["0", "0", "7"]
    else:
        assert found[0]["scores"] == [0, 1, 0, 0, 0, 0, 0, 0, 0, 0]
    done = run(command, "photos/a.png", "--review", "answers.csv", "--strict", cwd=folder)
    assert re.match(r"ok +1 at 1\.000", done.stdout)


def test_an_answer_is_about_one_part_of_one_page(folder):
    page = write(sheet(2, size=(400, 200)), 7, left=250)
    page.save(folder / "a.tif", save_all=True, append_images=[page])
    rows = ("a.tif", 9, 2, "0 0 200 200"), ("a.tif", 8, 1, "200 0 400 200"), ("gone.png", 1)
    write_rows(folder / "answers.csv", HEADER, *rows)
    arguments = "predict", "a.tif", "--pages", "all", "--crop", "0%,0%,52%,100%"
    done = run(*arguments, "--review", "answers.csv", "-f", "csv", cwd=folder)
    assert [line.split(",")[3] for line in done.stdout.splitlines()[1:]] == ["2", "9"]
    assert "line 4 (gone.png): not applied, since the file is not there" in done.stderr
    assert "line 3 (a.tif): not applied, since nothing was read in that box" in done.stderr


def test_without_a_terminal_it_counts_what_is_left_and_writes_nothing(folder):
    done = run("predict", "photos", "--min-confidence", 1, "--review", "new.csv", cwd=folder)
    assert "new.csv: 4 left to answer" in done.stderr
    assert not (folder / "new.csv").exists()
    run("predict", "-", "--review", "new.csv", cwd=folder, code=2)
    run("table", "photos", "--review", "new.csv", "-o", "./new.csv", cwd=folder, code=2)


def test_a_crash_loses_no_answer_and_the_next_run_goes_on(folder):
    arguments = "predict", "photos", "--min-confidence", "1", "--review", "answers.csv", "-f", "tsv"
    with terminal(*arguments, cwd=folder, size=(120, 30)) as screen:
        screen.wait_for("1/4, 4 left")
        screen.wait_for("\x1b[30;1H")  # the terminal's last line, though stdout is a pipe
        screen.type("3\r")
        screen.wait_for("2/4, 3 left")
    [first] = read_rows(folder / "answers.csv")
    with terminal(*arguments, cwd=folder) as screen:
        screen.wait_for("1/3, 3 left")
        screen.type("\x03")
        screen.wait_for("0 answered, 3 left")
        assert (screen.process.stdout.read(), screen.process.wait()) == (b"", -signal.SIGINT)
    with terminal(*arguments, cwd=folder) as screen:
        screen.wait_for("1/3, 3 left")
        screen.type("8\r9\r9\r")
        screen.wait_for("3 answered, none left")
        lines = [line.split("\t") for line in screen.process.stdout.read().decode().splitlines()]
    answers = {row["path"]: row["label"] for row in read_rows(folder / "answers.csv")}
    assert list(answers.values()) == ["3", "8", "9", "9"]
    assert answers[first["path"]] == "3"
    assert {path: digit for path, status, digit, *_ in lines if status == "ok"} == answers
    assert [line[0] for line in lines] == [f"photos/{name}.png" for name in "abcde"]


def test_a_tables_answers_reach_the_grid_and_the_workbook(tmp_path):
    mark_sheet().save(tmp_path / "sheet.png")
    labels = [["901", "#", ""], ["03.50", *MARKS[1][1:]], *MARKS[2:]]
    rows = [
        ("sheet.png", label, 1, cell_box(row, column))
        for row, own in enumerate(labels, 1)
        for column, label in enumerate(own, 1)
    ]
    write_rows(tmp_path / "answers.csv", HEADER, *rows[:-1])
    always("1", saved_as=tmp_path / "fake.npz")
    arguments = "table", "sheet.png", "-m", "fake.npz", "--pattern", "888", "--rotate", "0"
    arguments += "--review", "answers.csv", "--strict"
    run(*arguments, cwd=tmp_path, code=3)
    with terminal(*arguments, "-f", "csv", "-o", "marks.xlsx", cwd=tmp_path) as screen:
        screen.wait_for("sheet.png, row 4, column 3")
        screen.type("888\r")
        screen.wait_for("wrote marks.xlsx")
        assert screen.process.stdout.read() == b"901,?,\n03.50,7,45\n50,24,72\n4,15,888\n"
        assert screen.process.wait() == 0
    with zipfile.ZipFile(tmp_path / "marks.xlsx") as book:
        cells = book.read("xl/worksheets/sheet1.xml").decode()
        assert b">03.50<" in book.read("xl/sharedStrings.xml")
    values = dict(re.findall(r'<c r="(\w+)"[^>]*><v>(\d+)</v>', cells))
    assert (values["A1"], values["C4"], "C1" in values) == ("901", "888", False)


def test_answers_are_not_applied_to_another_picture_of_the_same_name(folder):
    arguments = "predict", "scan.png", "--min-confidence", "1", "--review", "answers.csv"
    sheet(7).save(folder / "scan.png")
    with terminal(*arguments, cwd=folder) as screen:
        screen.wait_for("1/1, 1 left")
        screen.type("1\r")
        screen.wait_for("1 answered")
    sheet(2).save(folder / "scan.png")
    done = run(*arguments, "-f", "digit", cwd=folder)
    assert done.stdout == "?\n"
    assert "line 2 (scan.png): not applied, since the picture has changed" in done.stderr
    sheet(7).save(folder / "scan.png")
    done = run(*arguments, "-f", "digit", cwd=folder)
    assert (done.stdout, "not applied" in done.stderr) == ("1\n", False)


@pytest.mark.parametrize(
    ("replies", "drawn"),
    [
        ("\x1b[?62;4c", "\x1bP"),
        ("\x1b[?62c\x1b_Gi=1;OK\x1b\\", "f=100"),
        ("\x1b[?62;22c", "▀"),
    ],
    ids=["sixel", "kitty", "characters"],
)
def test_a_terminal_that_can_draw_pictures_gets_one_for_each_question(folder, replies, drawn):
    arguments = "photos/a.png", "photos/b.png", "--min-confidence", "1", "--review", "answers.csv"
    with terminal("predict", *arguments, cwd=folder) as screen:
        screen.type(replies)  # ahead of the questions, which wait only a moment
        for _ in range(2):
            screen.wait_for(drawn)
            screen.type("1\r")
        screen.wait_for("2 answered")
        assert b"\x1b" not in screen.process.stdout.read()
