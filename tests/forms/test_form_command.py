"""`form read`, `table --check` and `read_forms`, on the samples."""

import csv
import re
import zipfile

import pytest

import lstmcli
from lstmcli_samples import make_forms
from tests.helpers import SAMPLES, SEVEN, json_lines, run
from tests.review.support import terminal

TEMPLATE, PAGES = SAMPLES / "forms/traffic.toml", sorted((SAMPLES / "forms/pages").iterdir())
NAMES = list(make_forms.FIELDS)


def read(*arguments, **how):
    return run("form", "read", TEMPLATE, *arguments, **how)


def test_the_sample_stack_is_read_as_it_was_written(tmp_path):
    done = read(*PAGES, "-f", "csv", "-o", tmp_path / "a.csv", "--strict", "-j", 2, code=3)
    header, *rows = csv.reader(done.stdout.splitlines())
    assert header == ["path", "page", "status", *NAMES, "reason"]
    for path, row, (_, hours, rain, *counts) in zip(PAGES, rows, make_forms.PAGES, strict=True):
        adds_up = path.name != "4.jpg"
        counts = [each.strip() + "?" * (not adds_up) for each in counts]
        status = "ok" if adds_up else "unsure"
        assert row[:-1] == [str(path), "1", status, "?", hours, "1" if rain else "0", *counts]
    assert "fails, with 526 against 536" in rows[3][-1]
    assert (tmp_path / "a.csv").read_text() == done.stdout


def test_the_records_the_workbook_and_the_overlay(tmp_path):
    how = "-f", "jsonl", "-o", "a.xlsx", "--overlay", "seen"
    stranger, record = json_lines(read(SEVEN, PAGES[1], *how, cwd=tmp_path, code=1).stdout)
    assert (stranger["status"], stranger["fields"], stranger["checks"]) == ("error", {}, [])
    assert list(record) == ["path", "page", "status", "reason", "fields", "checks"]
    assert record["checks"] == [{"check": make_forms.CHECK, "holds": True}]
    assert list(record["fields"]) == NAMES
    [form] = lstmcli.read_forms(TEMPLATE, PAGES[1:2])
    for key in "status", "text", "value", "unit", "confidence", "reason", "box":
        assert getattr(form.fields["cars"], key) == record["fields"]["cars"][key]
    assert (form.status, form.fields["cars"].value, form.checks[0].holds) == ("ok", 340, True)

    with zipfile.ZipFile(tmp_path / "a.xlsx") as book:
        sheet = book.read("xl/worksheets/sheet1.xml").decode()
        assert len([name for name in book.namelist() if "media" in name]) == 1  # the counter's name
    numbers = re.findall(r'<c r="[D-J]3" s="\d+"><v>(.*?)</v>', sheet)
    assert numbers == ["3", "1", "26", "340", "52", "418"]
    assert [path.name for path in (tmp_path / "seen").iterdir()] == ["2.png"]


def test_a_review_shows_a_failed_check_and_an_answer_mends_it(tmp_path):
    [form] = lstmcli.read_forms(TEMPLATE, PAGES[3:4])
    answers = {"bicycles": "35", "cars": "462", "lorries": "29", "total": "526"}
    least_sure_first = sorted(answers, key=lambda name: form.fields[name].confidence)
    arguments = PAGES[3], "--review", "answers.csv", "--strict", "-f", "tsv"
    with terminal("form", "read", TEMPLATE, *arguments, cwd=tmp_path, size=(120, 40)) as screen:
        for left, name in zip([4, 3, 2, 1], least_sure_first, strict=True):
            screen.wait_for(f"{left} left")
            if left == 4:
                screen.wait_for(make_forms.CHECK)
            screen.type(f"{answers[name]}\r")
        screen.wait_for("4 answered")
        row = screen.process.stdout.read().decode()
        assert screen.process.wait() == 0
    assert row.split("\t")[2:10] == ["ok", "?", "4", "1", "35", "462", "29", "526"]
    assert read(*arguments, cwd=tmp_path).stdout == row


@pytest.mark.parametrize("command", [["read", TEMPLATE], ["init", "-o", "a.toml"]])
def test_without_the_extra_it_says_how_to_install_it(tmp_path, command):
    (tmp_path / "cv2.py").write_text("raise ImportError")
    done = run("form", *command, SEVEN, env={"PYTHONPATH": str(tmp_path)}, cwd=tmp_path, code=1)
    assert "needs lstmcli[forms]; install it with" in done.stderr


def test_table_takes_checks():
    marks = "table", SAMPLES / "tables/marks.jpg", "-f", "csv"
    done = run(*marks, "--check", "c2 <= 95", "--check", "c3 < c9", "--strict", code=3)
    assert [row.split(",")[1] for row in done.stdout.splitlines()[4:]] == ["36", "100?", "67"]
    assert "c2 <= 95 in row 6 fails, with 100 against 95" in done.stderr
    assert "c3 < c9 fits no row or column" in done.stderr
    assert "total is no column" in run(*marks, "--check", "c2 = total", code=2).stderr
