import csv
import io
import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from lstmcli.inputs.paths import listed_paths
from lstmcli.reasons import Reason
from lstmcli.render.reading.prediction import one_line
from lstmcli.render.reading.records import csv_field
from lstmcli.results.digits import Result
from tests.drawing import sheet
from tests.helpers import ENV, LSTMCLI, SAMPLES, SEVEN, json_lines, run

ODD_NAMES = [
    *("with space.jpg", "tab\there.jpg", "new\nline.jpg", "back\\slash.jpg", 'quo"te,s.jpg'),
    *("scan[bold].jpg", ":smile:.jpg", "\x1b[31mred.jpg", "七.jpg", "=1+1.jpg", "-2+3.jpg"),
    *([os.fsdecode(b"latin\xe9.jpg")] if sys.platform == "linux" else []),
]


@pytest.fixture
def odd(tmp_path):
    for name in ODD_NAMES:
        shutil.copy(SEVEN, tmp_path / name)
    return lambda *options, **how: run("predict", *options, "--", *ODD_NAMES, cwd=tmp_path, **how)


@pytest.mark.parametrize("model", ["default", "article"])
def test_one_image_fits_one_screen(model):
    text = run("predict", SEVEN.name, "-m", model, cwd=SAMPLES).stdout
    [record] = json_lines(run("predict", SEVEN, "-m", model, "-f", "jsonl").stdout)
    assert len(text.splitlines()) < 24
    assert max(map(len, text.splitlines())) <= 80
    assert "\x1b" not in text
    for digit, score in enumerate(record["scores"]):
        assert f" {digit} {score:.3f}" in text


def test_states_shows_every_number():
    [record] = json_lines(run("predict", SEVEN, "--states", "-f", "jsonl").stdout)
    assert list(record) == [
        *("path", "status", "digit", "confidence", "scores", "box", "reason", "h", "c", "page")
    ]
    lines = run("predict", SEVEN, "--states").stdout.splitlines()
    shown = [float(n) for line in lines if line[:2] in ("h[", "c[") for n in line.split()[1:]]
    np.testing.assert_allclose(shown, record["h"] + record["c"], atol=6e-5)


def test_each_format_and_exit_code(tmp_path):
    sheet().save(tmp_path / "blank.png")
    shutil.copy(SEVEN, tmp_path / "7.jpg")

    def predict(*arguments, code=0):
        return run("predict", "7.jpg", "blank.png", *arguments, cwd=tmp_path, code=code)

    assert predict("-f", "digit").stdout == "7\n?\n"
    assert predict("--strict", code=3).stdout.endswith("2 images: 1 ok, 1 blank\n")
    done = predict("gone.png", "-f", "tsv", "--strict", code=1)
    assert done.stderr == "lstmcli: gone.png: no such file or folder; check the path\n"
    ok, blank, error = (line.split("\t") for line in done.stdout.splitlines())
    assert (ok[:3], ok[4]) == (["7.jpg", "ok", "7"], "-")
    assert blank[:4] == ["blank.png", "blank", "-", "-"]
    assert error[:4] == ["gone.png", "error", "-", "-"]
    rows = list(csv.reader(io.StringIO(predict("-f", "csv").stdout)))
    assert rows[0] == ["path", "status", "digit", "confidence", "reason"]
    assert rows[1:] == [[*ok[:4], ""], ["blank.png", "blank", "", "", blank[4]]]


@pytest.mark.parametrize(
    "arguments", [[], ["-0", "a"], ["-", "-"], ["a", "--min-confidence", "nan"], ["a", "-j", "0"]]
)
def test_wrong_usage(arguments):
    assert run("predict", *arguments, code=2).stdout == ""


def test_a_folder_is_walked_in_natural_order(tmp_path):
    expected = ["box2.png", "Box3/a.JPG", "box10.pdf", "box10.png"]
    for name in [*expected, ".hidden.png", ".git/a.png", "notes.txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "Box3" / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe.png")
    (tmp_path / "void").mkdir()
    records = json_lines(run("predict", ".", "void", "-f", "jsonl", cwd=tmp_path, code=1).stdout)
    assert [r["path"].removeprefix("./") for r in records] == [*expected, "pipe.png", "void"]
    assert "no images" in records[-1]["reason"]


@pytest.mark.parametrize("jobs", [1, 2])
def test_stdin_and_pipes(jobs):
    script = f'lstmcli predict - <(cat "$0") /dev/fd/5 -j {jobs} -f digit <"$0" 5<"$0"'
    assert subprocess.check_output(["bash", "-c", script, SEVEN], env=ENV) == b"7\n7\n7\n"


def test_lists():
    def predict(text, *options, code=0):
        arguments = "predict", "--files-from", "-", "-f", "digit", *options
        return run(*arguments, stdin=text, cwd=SAMPLES, code=code)

    assert predict(b"\xef\xbb\xbf7-ruled.jpg\r\n\r\n  \r\n2-ruled.jpg").stdout == "7\n2\n"
    assert predict(b"7-ruled.jpg\x002-ruled.jpg\0", "-0", "0-marker.png").stdout == "0\n7\n2\n"
    assert predict(b'7-ruled.jpg \n"2-ruled.jpg"\n').stdout == "7\n2\n"
    assert predict(b"7-ruled.jpg\r2-ruled.jpg\r").stdout == "7\n2\n"
    assert "add -0" in predict(b"7-ruled.jpg\0", code=1).stderr
    assert "UTF-16" in predict("7-ruled.jpg\r\n".encode("utf-16"), "-j", 2, code=1).stderr


def test_records_are_the_same_for_any_jobs():
    arguments = "predict", SAMPLES, "gone.png", SAMPLES, SAMPLES, "-f", "jsonl", "--states"
    outputs = {run(*arguments, *jobs, code=1).stdout for jobs in ([], ["-j", 1], ["-j", 3])}
    assert len(outputs) == 1


def test_odd_names_in_jsonl(odd):
    assert [record["path"] for record in json_lines(odd("-f", "jsonl").stdout)] == ODD_NAMES


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_odd_names_in_tsv_come_back_through_printf(odd, encoding):
    text = odd("-f", "tsv", env={"PYTHONIOENCODING": encoding}).stdout
    rows = [line.split("\t") for line in text.splitlines()]
    assert {len(row) for row in rows} == {5}
    assert "\x1b" not in text
    names = subprocess.check_output(
        ["bash", "-c", r'printf "%b\0" "$@"', "", *(r[0] for r in rows)]
    )
    assert os.fsdecode(names).split("\0")[:-1] == ODD_NAMES


def test_odd_names_in_csv_are_no_formulas(odd):
    paths = [row["path"] for row in csv.DictReader(io.StringIO(odd("-f", "csv").stdout))]
    assert paths[:7] == ODD_NAMES[:7]
    assert paths[7:11] == ["\\x1b[31mred.jpg", "七.jpg", "./=1+1.jpg", "./-2+3.jpg"]


def test_odd_names_are_no_markup(odd):
    lines = odd().stdout.splitlines()
    assert len(lines) == len(ODD_NAMES) + 1
    assert [line.split()[-1] for line in lines[5:8]] == [*ODD_NAMES[5:7], "\\x1b[31mred.jpg"]


@pytest.mark.parametrize("encoding", ["cp1252", "gbk"])
@pytest.mark.parametrize("command", [["predict", SEVEN], ["info", "article"], ["predict", "-h"]])
def test_a_console_that_is_not_unicode(encoding, command):
    text = run(*command, env={"PYTHONIOENCODING": encoding}, encoding=encoding).stdout
    assert len(text.splitlines()) > 15
    assert "\\u25" not in text  # no block or box character, escaped


def test_saved_inputs_replace_nothing_and_read_the_same(tmp_path):
    (tmp_path / "sub").mkdir()
    sheet(2).save(tmp_path / "a.png")
    sheet(7).save(tmp_path / "sub" / "a.jpg")
    before = (tmp_path / "a.png").read_bytes()
    done = run("predict", "a.png", "sub", "--save-input", ".", "-f", "jsonl", cwd=tmp_path)
    assert (tmp_path / "a.png").read_bytes() == before
    assert Image.open(tmp_path / "a-2.png").size == (28, 28)
    again = run("predict", "a-2.png", "a-3.png", "--raw", "-f", "jsonl", cwd=tmp_path)
    for first, second in zip(json_lines(done.stdout), json_lines(again.stdout), strict=True):
        assert first["scores"] == second["scores"]


def test_saved_inputs_are_not_read_back_in_the_same_run(tmp_path):
    sheet(2).save(tmp_path / "a.png")
    assert run("predict", tmp_path, "--save-input", tmp_path / "z", "-f", "digit").stdout == "2\n"


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"numpy", "PIL", "rich"}),
        (
            ["predict", SEVEN, "-f", "jsonl"],
            {"rich", "threadpoolctl", "torch", "loky", "pypdfium2"},
        ),
    ],
)
def test_only_what_is_needed_is_imported(arguments, unwanted):
    log = run(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "click" in imported
    assert not imported & unwanted


def test_shell_completion():
    words = {"_LSTMCLI_COMPLETE": "bash_complete", "COMP_WORDS": "lstmcli pre", "COMP_CWORD": "1"}
    assert subprocess.check_output([LSTMCLI], env=ENV | words) == b"plain,predict\n"


def test_a_json_record_is_one_line_of_plain_json():
    assert (
        json.loads(run("predict", "-", "-f", "jsonl", stdin=SEVEN.read_bytes()).stdout)["path"]
        == "-"
    )


def test_a_list_that_is_not_utf8_where_fsdecode_is_strict_as_on_windows(tmp_path, monkeypatch):
    (tmp_path / "list").write_bytes(b"caf\xe9.png\n")
    monkeypatch.setattr(os, "fsdecode", lambda name: name.decode("utf-8", "surrogatepass"))
    assert list(listed_paths(str(tmp_path / "list"), False)) == ["caf\udce9.png"]


@pytest.mark.parametrize(
    ("text", "cell"), [("-12.5", "-12.5"), ("-1,5", '"-1,5"'), ("-1-2", "'-1-2"), ("=A1", "'=A1")]
)
def test_text_in_a_csv_is_a_number_or_stays_text(text, cell):
    assert csv_field(text) == cell


def test_the_view_shows_the_photo_with_the_mark_boxed_and_a_question_mark_for_a_letter(tmp_path):
    def view(shape):
        sheet(shape, size=(400, 400), left=250, top=40).save(tmp_path / "a.png")
        return run("predict", "a.png", cwd=tmp_path).stdout.splitlines()

    digit, letter = view(7), view("H")
    [(row, column)] = [(n, line.index("┌", 8)) for n, line in enumerate(digit) if "┌" in line[8:28]]
    assert row < 5
    assert 18 <= column <= 21  # 265 of 400 pixels, in 20 columns from the eighth
    large = [line[:6] for line in letter if line[:6].strip("█ ") == "" and "█" in line[:6]]
    assert large == ["██████", "    ██", "    ██", "  ██  ", "  ██  "]


def test_lines_in_a_terminals_list_do_not_wrap():
    path, why = "folder/" * 20 + "a.png", Reason("it might be 9", "check it")
    result = Result(path=path, status="unsure", digit=4, confidence=0.5, reasons=(why,))
    for width in 40, 80, 200:
        line = one_line(result, width, states=False)
        assert line.cell_len <= width
        assert "a.png" in line.plain


def test_a_file_in_place_of_a_command_suggests_predict():
    assert "lstmcli predict photo.png" in run("photo.png", code=2).stderr
