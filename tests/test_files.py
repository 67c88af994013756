"""Writing files loses nothing."""

import shutil
import signal
import subprocess
import sys

import pytest

from lstmcli.errors import Error
from lstmcli.files import write_atomically
from tests.helpers import ENV, ROOT, SEVEN, run


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_a_file_that_appeared_meanwhile_is_kept_and_so_is_ours(tmp_path):
    (tmp_path / "a.npz").write_bytes(b"theirs")
    with pytest.raises(Error, match=r"a\.npz: .*ours is in .*a-2\.npz"):
        write_atomically({tmp_path / "a.npz": b"ours"}, force=False)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {
        "a.npz": b"theirs",
        "a-2.npz": b"ours",
    }


@pytest.mark.parametrize("output", ["source", "link"])
@pytest.mark.parametrize("command", [["import"], ["export", "--to", "coef", "--model"]])
def test_force_never_replaces_the_input(tmp_path, command, output):
    if command == ["import"]:
        run("export", "--to", "coef", "-m", "article", "-o", tmp_path / "source")
    else:
        shutil.copy(ROOT / "weights/article.npz", tmp_path / "source")
    (tmp_path / "link").symlink_to("source")
    before = (tmp_path / "source").read_bytes()
    done = run(*command, "source", "-o", output, "--force", cwd=tmp_path, code=1)
    assert "is the input too" in done.stderr
    assert (tmp_path / "source").read_bytes() == before


def test_force_writes_through_a_link_and_keeps_the_mode(tmp_path):
    (tmp_path / "real.h").touch(0o600)
    (tmp_path / "link.h").symlink_to("real.h")
    run("export", "--to", "coef", "-m", "article", "-o", tmp_path / "link.h", "--force")
    assert (tmp_path / "link.h").is_symlink()
    assert "lstm_weights" in (tmp_path / "real.h").read_text()
    assert (tmp_path / "real.h").stat().st_mode & 0o777 == 0o600
    assert names(tmp_path) == ["link.h", "real.h"]


@pytest.mark.parametrize(
    ("during", "arguments", "written"),
    [
        ("pathlib.Path.replace", ["export", "--to", "coef", "-m", "article", "-o", "a.h"], "a.h"),
        ("PIL.Image.Image.save", ["predict", SEVEN, "--save-input", "."], "7-ruled.png"),
    ],
)
def test_sigterm_in_a_write_leaves_only_whole_files(tmp_path, during, arguments, written):
    script = f"""
import pathlib, signal, PIL.Image, lstmcli.__main__
original = {during}
{during} = lambda *given, **named: (signal.raise_signal(signal.SIGTERM), original(*given, **named))
lstmcli.__main__.main()
"""
    command = [sys.executable, "-c", script, *arguments]
    done = subprocess.run(command, cwd=tmp_path, env=ENV, capture_output=True)
    assert done.returncode == -signal.SIGTERM
    assert names(tmp_path) == [written]
    assert (tmp_path / written).stat().st_size > 100


@pytest.mark.parametrize(("name", "code"), [(SEVEN, 0), ("missing.png", 1), ("--no-such", 2)])
def test_a_command_s_quick_end_still_cleans_up_and_writes_everything(tmp_path, name, code):
    script = """
import atexit, tempfile, lstmcli.__main__
folder = tempfile.TemporaryDirectory(dir=".")
atexit.register(print, "the last words", end="")
lstmcli.__main__.main()
"""
    command, buffered = [sys.executable, "-c", script, "predict", name], {"PYTHONUNBUFFERED": ""}
    done = subprocess.run(command, cwd=tmp_path, env=ENV | buffered, capture_output=True)
    assert (done.returncode, names(tmp_path)) == (code, [])
    assert done.stdout.endswith(b"the last words")
