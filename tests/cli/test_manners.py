"""Signals, pipes, dying workers and full disks. Each test ends only processes that it started."""

import contextlib
import json
import os
import pty
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.helpers import ENV, LSTMCLI, SAMPLE_IMAGES, SEVEN, run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc and /dev/full")
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


@contextlib.contextmanager
def started(*command):
    with subprocess.Popen(command, **PIPES, env=ENV, bufsize=0, start_new_session=True) as process:
        try:
            yield process
        finally:
            process.kill()


def streaming(jobs, form="jsonl"):
    return started(LSTMCLI, "predict", "--files-from", "-", "-f", form, "-j", str(jobs))


def ask(process):
    process.stdin.write(bytes(SEVEN) + b"\n")
    return process.stdout.readline()


def workers(process):
    tasks = Path(f"/proc/{process.pid}/task").glob("*/children")
    return [int(pid) for children in tasks for pid in children.read_text().split()]


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_record_comes_without_more_input_and_ctrl_c_ends_all(jobs):
    with streaming(jobs) as process:
        assert [json.loads(ask(process))["digit"] for _ in range(4)] == [7] * 4
        children = workers(process)
        assert bool(children) == (jobs > 1)
        process.stdin.write((bytes(SEVEN) + b"\n") * 40)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
        assert all(json.loads(line)["digit"] == 7 for line in process.stdout)
        assert process.stderr.read() == b""
        assert not any(Path(f"/proc/{pid}").exists() for pid in children)


def test_ctrl_c_ends_a_shell_loop():
    loop = "for i in 1 2; do lstmcli predict --files-from - -f digit; echo went on; done"
    with started("bash", "-c", loop) as shell:
        assert ask(shell) == b"7\n"
        os.killpg(shell.pid, signal.SIGINT)
        assert shell.communicate(timeout=60) == (b"", b"")


@pytest.mark.parametrize(("jobs", "form"), [(1, "rich"), (2, "tsv")])
def test_a_closed_pipe_ends_it_quietly(jobs, form):
    with streaming(jobs, form) as process:
        ask(process)
        process.stdout.close()
        process.stdin.write(bytes(SEVEN) + b"\n")
        assert process.wait(60) == -signal.SIGPIPE
        assert process.stderr.read() == b""


def test_a_dead_worker_is_reported_and_replaced():
    with streaming(2) as process:
        ask(process)
        [worker] = workers(process)
        os.kill(worker, signal.SIGKILL)
        out, err = process.communicate((bytes(SEVEN) + b"\n") * 10, timeout=60)
    statuses = sorted(json.loads(line)["status"] for line in out.splitlines())
    assert (process.returncode, statuses) == (1, ["error"] + ["ok"] * 9)
    assert b"died (signal 9)" in err


def test_workers_end_when_the_command_is_killed():
    with streaming(2) as process:
        ask(process)
        process.kill()
        # The workers share its stderr, which closes only when the last of them has gone.
        assert process.communicate(timeout=60)[1] == b""


@pytest.mark.parametrize("form", ["rich", "csv"])
def test_a_full_disk_is_an_error(form):
    with open("/dev/full", "w") as full:
        command = [LSTMCLI, "predict", SEVEN, "-f", form]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, env=ENV)
    assert done.returncode == 1
    assert done.stderr == "lstmcli: cannot write the output: No space left on device\n"


def test_progress_goes_to_a_terminal_and_not_into_the_records():
    ours, theirs = pty.openpty()
    command, env = [LSTMCLI, "predict", *SAMPLE_IMAGES, "-f", "digit"], ENV | {"TERM": "xterm"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, env=env) as process:
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError), open(ours, "rb", 0) as terminal:
            while block := terminal.read(4096):
                shown += block
        assert process.stdout.read().replace(b"\n", b"") == b"012334567899"
    assert b"Reading" in shown


def test_a_closed_pipe_as_windows_reports_it():
    script = """
import errno, sys, lstmcli.cli.main
def write(text):
    sys.platform = "win32"
    raise OSError(errno.EINVAL, "Invalid argument")
sys.stdout.write = write
lstmcli.cli.main.run()
"""
    done = subprocess.run([sys.executable, "-c", script, "predict", SEVEN, "-f", "tsv"], **PIPES)
    assert (done.returncode, done.stderr) == (-signal.SIGPIPE, b"")


def test_on_windows_paths_are_globs_and_a_pattern_is_not(tmp_path):
    script = """
import os, sys, types, click.core, lstmcli.cli.main, lstmcli.cli.options
lstmcli.cli.options.sys = types.SimpleNamespace(platform="win32")
click.core.os = types.SimpleNamespace(**vars(os) | {"name": "nt"})
lstmcli.cli.main.run()
"""
    for name in "1.jpg", "2.jpg", "[1].jpg":
        (tmp_path / name).write_bytes(SEVEN.read_bytes())

    def on_windows(*arguments):
        command, env = [sys.executable, "-c", script, *arguments], ENV | {"HOME": str(tmp_path)}
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=env)

    done = on_windows("read", "?.jpg", "[1].jpg", "~/2*", "--pattern", "[0-9]*", "-f", "jsonl")
    records = [json.loads(line) for line in done.stdout.splitlines()]
    paths = ["1.jpg", "2.jpg", "[1].jpg", str(tmp_path / "2.jpg")]
    assert [(each["path"], each["text"]) for each in records] == [(path, "7") for path in paths]
    assert on_windows("trace", "2*").returncode == 0
    assert "matches 2 files" in on_windows("trace", "?.jpg").stderr


@pytest.mark.parametrize("before", [["info", "article"], ["predict", "--crop"], []])
def test_a_usage_error_repeats_no_escape_sequence(before):
    message = run(*before, "\x1b]0;title\x07", code=2).stderr
    assert "Error: " in message
    assert not {"\x1b", "\x07"} & set(message)


def test_help_groups_the_commands_by_user():
    sections = re.findall(r"^(\w+):\n((?:  \w.*\n)+)", run("--help").stdout, re.M)
    listed = {title: re.findall(r"^  (\w+)", lines, re.M) for title, lines in sections}
    assert list(listed) == ["Reading", "Learning", "Porting"]
    assert {"predict", "eval", "train"} <= set(listed["Reading"])
    assert {"trace", "info"} <= set(listed["Learning"])
    assert {"import", "export", "verify"} <= set(listed["Porting"])


def test_ctrl_c_while_workers_start_shows_no_traceback():
    with streaming(2) as process:
        process.stdin.write((bytes(SEVEN) + b"\n") * 40)
        while not workers(process):
            time.sleep(0.005)
        os.killpg(process.pid, signal.SIGINT)
        assert process.communicate(timeout=60)[1] == b""
        assert process.returncode == -signal.SIGINT
