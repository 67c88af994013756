"""A program that was written against the first release keeps working."""

import subprocess
import sys

import pytest

from tests.helpers import ENV, FIXTURES


@pytest.mark.parametrize(
    "part", ["predict", "evaluate", "trace_and_info", "port", "python", "train"]
)
def test_a_users_program(tmp_path, part):
    if part == "train":
        pytest.importorskip("torch", reason="training needs PyTorch, from lstmcli[train]")
    command = [sys.executable, FIXTURES / "release_user.py", part]
    done = subprocess.run(command, cwd=tmp_path, env=ENV, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, f"{part} works\n"), done.stderr
