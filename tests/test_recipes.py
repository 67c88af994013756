"""Runs the examples in the docs, as they are written there."""

import re
import shutil
import subprocess
import sys

import pytest

from tests.drawing import sheet, write
from tests.helpers import ENV, ROOT, SAMPLE_IMAGES, SEVEN, json_lines, run, to_rounding


def block(page, containing):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    [found] = [code for code in re.findall(r"```\w+\n(.*?)```", text, re.S) if containing in code]
    return found


def output(*command, cwd, code=0):
    done = subprocess.run(command, cwd=cwd, env=ENV, capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    assert done.returncode == code, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recipes")
    (folder / "photos").mkdir()
    for path in SAMPLE_IMAGES:
        shutil.copy(path, folder / "photos")
    shutil.copy(SEVEN, folder / "photos" / "odd\t\\ [name].jpg")
    (folder / "photos" / "empty.png").touch()
    return folder


@pytest.fixture(scope="module")
def plain(folder):
    records = json_lines(run("predict", "photos", "-f", "jsonl", cwd=folder, code=1).stdout)
    assert len(records) == len(SAMPLE_IMAGES) + 2
    return records


def test_one_digit_into_a_variable(folder):
    assert output("bash", "-c", block("batch.md", "--strict"), cwd=folder) == "read 7\n"


def test_sorting_into_folders(folder):
    output("bash", "-c", block("batch.md", "read -r"), cwd=folder)
    copies = {(path.parent.name, path.name) for path in folder.glob("sorted/*/*")}
    expected = {(path.name[0], path.name) for path in SAMPLE_IMAGES}
    assert copies == expected | {("7", "odd\t\\ [name].jpg"), ("error", "empty.png")}


@pytest.mark.parametrize("recipe", ["--files-from", "parallel"])
def test_from_find(folder, plain, recipe):
    if recipe == "parallel" and not shutil.which("parallel"):
        pytest.skip("GNU parallel is not installed")
    script = "export LC_ALL=C\n" + block("batch.md", recipe)
    # The exit code is 1 for the empty file.
    assert json_lines(output("bash", "-c", script, cwd=folder, code=1)) == to_rounding(plain)


def test_one_field_of_many_forms(tmp_path):
    first, second = (sheet(d, size=(2000, 2000), left=1700, top=150) for d in (2, 7))
    write(first, 4, left=900, top=900)
    first.save(tmp_path / "forms.pdf", save_all=True, append_images=[second], resolution=200)
    lines = output("bash", "-c", block("batch.md", "forms.pdf"), cwd=tmp_path).splitlines()
    assert [line.split(",")[1:4] for line in lines[1:]] == [["1", "ok", "2"], ["2", "ok", "7"]]


def test_dask(folder, plain):
    (folder / "recipe.py").write_text(block("batch.md", "LocalCluster"))
    assert json_lines(output(sys.executable, "recipe.py", cwd=folder)) == to_rounding(plain)


def test_the_python_page():
    printed = output(sys.executable, "-c", block("python.md", "import lstmcli"), cwd=ROOT)
    assert printed == block("python.md", "ok 7")
