"""The command's options, messages and exit codes."""

import shutil

import pytest
from click.testing import CliRunner
from PIL import Image

from lstmcli.cli.trace import command
from tests.helpers import SAMPLES, SEVEN, run

TOY_MODEL = "--model", SAMPLES / "toy.npz"
TOY = SAMPLES / "toy.csv", *TOY_MODEL


@pytest.mark.parametrize(
    ("option", "index", "valid"),
    [("--layer", 1, "0 to 0"), ("--unit", -1, "0 to 1"), ("--step", 0, "1 to 4")],
)
def test_an_index_out_of_range_is_given_the_range(option, index, valid):
    done = CliRunner().invoke(command, [*map(str, TOY), option, str(index)])
    assert done.exit_code == 2
    assert option in done.stderr
    assert f"go from {valid}." in done.stderr
    assert not done.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.csv"], "missing.csv: no such file"),
        ([SAMPLES], "is a folder"),
        ([SAMPLES / "toy.csv"], "toy.csv: has 4 row(s) of 5, and default takes 28"),
        ([SEVEN, *TOY_MODEL], "toy.npz: takes 5 values a step"),
    ],
)
def test_bad_input_gets_one_line(arguments, message):
    done = run("trace", *arguments, "-f", "csv", code=1)
    (line,) = done.stderr.splitlines()
    assert message in line
    assert not done.stdout


def test_a_blank_is_traced_with_a_warning(tmp_path):
    Image.new("L", (90, 90), 255).save(tmp_path / "page.png")
    done = run("trace", "page.png", cwd=tmp_path)
    assert done.stderr.startswith("lstmcli: page.png: blank, but traced anyway: ")
    assert done.stdout.count(f"│{' ' * 28}│") == 28


@pytest.mark.parametrize("encoding", ["cp1252", "gbk"])
def test_a_legacy_console_gets_ascii(encoding):
    output = run("trace", SEVEN, env={"PYTHONIOENCODING": encoding}, encoding="ascii").stdout
    assert "\\" not in output
    assert max(map(len, output.splitlines())) <= 80


def test_a_name_stays_text(tmp_path):
    shutil.copy(TOY[0], tmp_path / "[red]\x1b[2J.csv")
    output = run("trace", "[red]\x1b[2J.csv", *TOY_MODEL, "--step", 1, cwd=tmp_path).stdout
    assert output.startswith("[red]\\x1b[2J.csv through")


def test_a_plot_replaces_a_file_only_with_force(tmp_path):
    picture = tmp_path / "gates.png"
    picture.write_bytes(b"mine")
    assert "--force" in run("trace", *TOY, "--plot", picture, code=1).stderr
    assert "is the input" in run("trace", picture, "--plot", picture, "--force", code=1).stderr
    assert picture.read_bytes() == b"mine"
    assert "Dense step" in run("trace", *TOY, "--plot", picture, "--force").stdout
    assert Image.open(picture).format == "PNG"
    assert ".png" in run("trace", *TOY, "--plot", tmp_path / "gates.pdf", code=2).stderr
    assert list(tmp_path.iterdir()) == [picture]
