"""What `table` leaves behind when its run or its disk fails, and what it takes for its own."""

import os
import resource
import shutil
import signal
import subprocess
import zipfile
from pathlib import Path

import pytest

from tests.fakes import always
from tests.helpers import ENV, LSTMCLI, SEVEN, json_lines, run
from tests.review.support import terminal
from tests.tables.forms import form


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("temp").mkdir()
    form().save("a.png")
    always("#", saved_as=tmp_path / "fake.npz")  # so that every cell has a picture
    monkeypatch.setitem(ENV, "LSTMCLI_MODEL", str(tmp_path / "fake.npz"))


def start(*arguments, **how):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    env = ENV | {"TMPDIR": os.path.abspath("temp")}
    command = [LSTMCLI, "table", "-f", "csv", "-j", "1", *arguments]
    return subprocess.Popen(command, **pipes, env=env, bufsize=0, **how)


def sheets_in(path):
    if path.endswith(".csv"):
        return len(Path(path).read_text().split("\n\n"))
    return sum(name.startswith("xl/worksheets/sheet") for name in zipfile.ZipFile(path).namelist())


@pytest.mark.parametrize(
    ("name", "ending"),
    [
        ("xlsx", signal.SIGINT),
        ("xlsx", signal.SIGTERM),
        ("csv", signal.SIGHUP),
        ("xlsx", signal.SIGPIPE),
    ],
)
def test_finished_pages_are_saved_under_another_name(name, ending):
    def heed():  # a background job ignores it
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.signal(signal.SIGHUP, signal.SIG_DFL)

    Path(f"out.{name}").write_text("whole")
    with start("--files-from", "-", "-o", f"out.{name}", "--force", preexec_fn=heed) as process:
        process.stdin.write(b"a.png\n")
        process.stdout.readline()
        if ending == signal.SIGPIPE:
            process.stdout.close()
            process.stdin.write(b"a.png\n")
        else:
            process.send_signal(ending)
        assert process.wait(120) == -ending
        assert f"in out-partial.{name}" in process.stderr.read().decode()
    assert sheets_in(f"out-partial.{name}") == 1 + (ending == signal.SIGPIPE)
    assert Path(f"out.{name}").read_text() == "whole"
    assert not os.listdir("temp")


def test_ctrl_c_in_a_review_saves_the_pages_and_replaces_no_earlier_part(tmp_path):
    Path("out-partial.csv").write_text("earlier")
    always("1", saved_as="fake.npz")
    arguments = (
        "a.png",
        "--pattern",
        "999",
        "--rotate",
        "0",
        "--review",
        "answers.csv",
        "-o",
        "out.csv",
    )
    with terminal("table", *arguments, cwd=tmp_path) as screen:
        screen.wait_for(" left")
        screen.type("999\r")
        screen.wait_for("2/")
        screen.type("\x03")
        screen.wait_for("in out-partial-2.csv")
    assert Path("out-partial.csv").read_text() == "earlier"
    assert Path("out-partial-2.csv").read_text().startswith("999,1?,")
    assert not Path("out.csv").exists()


@pytest.mark.parametrize("room", [100, 4000], ids=["for no picture", "for no workbook"])
def test_a_full_disk_is_named(room):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    with start("a.png", "-o", "out.xlsx", preexec_fn=limit) as process:
        _, said = process.communicate(timeout=120)
    assert (process.returncode, b"Traceback" in said) == (1, False)
    assert said.endswith(b"lstmcli: out.xlsx: File too large\n")
    assert (sorted(os.listdir()), os.listdir("temp")) == (["a.png", "fake.npz", "temp"], [])


@pytest.mark.parametrize(
    ("command", "option", "image"),
    [("table", "--overlay", "a.png"), ("predict", "--save-input", SEVEN)],
)
@pytest.mark.parametrize("into", ["scans", "scans/march"])
def test_each_sheet_is_read_once_wherever_our_pictures_go(command, option, image, into):
    os.makedirs("scans/march")
    sheets = ["scans/a.png", "scans/march/b.png"]
    for name in sheets:
        shutil.copy(image, name)
    for _ in range(2):
        records = json_lines(run(command, "scans", option, into, "-f", "jsonl").stdout)
        assert list(dict.fromkeys(record["path"] for record in records)) == sheets
    assert len(list(Path("scans").rglob("*.png"))) == 2 + 4


def test_an_overlay_is_passed_over_in_any_folder_but_read_if_it_is_named():
    run("table", "a.png", "--overlay", "seen")
    done = run("table", ".", "-f", "jsonl")
    assert {record["path"] for record in json_lines(done.stdout)} == {"./a.png"}
    assert "seen/a.png: passed over" in done.stderr
    assert "read since it was named" in run("table", "seen/a.png", "--overlay", "seen").stderr
