"""Reading in several processes gives what one process gives, and ends cleanly."""

import os
import signal
import subprocess
import sys
import time
from unittest import mock

import numpy as np
from PIL import Image, ImageSequence

import lstmcli
from lstmcli import pool
from lstmcli.child import Child
from tests.drawing import sheet
from tests.helpers import ENV, SEVEN, run

DIGITS = [2, 7, 0, 4]


def python(tmp_path, script, env=None):
    (tmp_path / "script.py").write_text(f"import lstmcli\nSEVEN = {str(SEVEN)!r}\n{script}")
    command = [sys.executable, tmp_path / "script.py"]
    done = subprocess.run(
        command, capture_output=True, text=True, env=ENV | (env or {}), timeout=120
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_a_generator_may_reuse_or_close_what_it_has_yielded(tmp_path):
    first, *rest = map(sheet, DIGITS)
    first.save(tmp_path / "a.tif", save_all=True, append_images=rest)

    def images():
        yield from ImageSequence.Iterator(Image.open(tmp_path / "a.tif"))
        for digit in DIGITS:
            sheet(digit).save(tmp_path / "a.png")
            with Image.open(tmp_path / "a.png") as image:
                yield image
        canvas, buffer = sheet(), np.zeros((200, 200, 3), np.uint8)
        for digit in DIGITS:
            canvas.paste(sheet(digit))
            yield canvas
        for digit in DIGITS:
            buffer[:] = sheet(digit)
            yield buffer
        for digit in DIGITS:
            ink = Image.fromarray(np.uint8(np.asarray(sheet(digit, mode="L")) == 0))
            ink.putpalette([0, 0, 0, 0, 0, 0, 0, 255], "RGBA")
            yield ink

    results = list(lstmcli.predict_many(images(), jobs=2))
    assert [result.digit for result in results] == DIGITS * 5
    assert results == list(lstmcli.predict_many(images()))


def test_a_loop_may_be_left_while_its_iterator_lives_on(tmp_path):
    script = """
results = lstmcli.predict_many([SEVEN] * 500, jobs=2)
for result in results:
    break
print(result.digit)
"""
    assert python(tmp_path, script) == "7\n"


def test_the_callers_own_classes_reach_the_workers(tmp_path):
    script = """
class Name(str):
    pass
print([each.digit for each in lstmcli.predict_many([Name(SEVEN)] * 2, jobs=2, ink=Name("dark"))])
"""
    assert python(tmp_path, script) == "[7, 7]\n"


def test_a_daemon_process_may_ask_for_workers(tmp_path):
    script = """
import multiprocessing
def read(paths):
    return [result.digit for result in lstmcli.predict_many(paths, jobs=2)]
if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as daemons:
        print(daemons.apply(read, [[SEVEN] * 3]))
"""
    assert python(tmp_path, script) == "[7, 7, 7]\n"


def test_what_a_worker_prints_is_no_record(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('hello', flush=True)")
    done = run("predict", SEVEN, SEVEN, "-j", 2, "-f", "digit", env={"PYTHONPATH": str(tmp_path)})
    assert done.stdout == "hello\n7\n7\n"  # the command's own Python greets too


def test_what_python_prints_as_it_starts_does_not_spoil_a_pdf(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('hello', end='', flush=True)")
    sheet(7).save(tmp_path / "a.pdf")
    done = run("predict", tmp_path / "a.pdf", "-f", "digit", env={"PYTHONPATH": str(tmp_path)})
    assert done.stdout == "hello7\n"


def test_leaving_the_loop_ends_a_busy_worker():
    answers = pool.map_in_order(time.sleep, iter([0, 3600, 3600]), 2, lambda seconds, how: how)
    assert next(answers) is None
    with mock.patch.object(Child, "end", autospec=True, side_effect=Child.end) as end:
        answers.close()
    assert {call.args[0].process.returncode for call in end.call_args_list} == {-signal.SIGKILL}


def test_a_worker_that_starts_early_has_its_module_and_takes_the_first_item():
    def is_imported(name):
        import sys

        return name in sys.modules

    def ask():
        return list(pool.map_in_order(is_imported, iter(["colorsys"]), 2, lambda name, how: how))

    with pool.early_worker("colorsys"):
        assert [ask(), ask()] == [[True], [False]]


def test_one_that_is_never_needed_is_ended():
    ending = mock.patch.object(Child, "end", autospec=True, side_effect=Child.end)
    with ending as end, pool.early_worker("colorsys"):
        end.assert_not_called()
    assert end.call_args.args[0].process.returncode is not None


def test_modules_among_the_users_files_are_not_run(tmp_path):
    for name in "random", "queue", "signal":
        (tmp_path / f"{name}.py").write_text("raise SystemExit('it was run')")
    done = run("predict", SEVEN, SEVEN, "-j", 2, "-f", "digit", cwd=tmp_path)
    assert (done.stdout, done.stderr) == ("7\n7\n", "")


def test_a_death_costs_only_the_item_in_hand():
    def square(number):
        if number in (0, 37, 38):
            os.kill(os.getpid(), signal.SIGKILL)
        return number**2

    answers = pool.map_in_order(square, iter(range(60)), 2, lambda number, how: (number, how))
    assert list(answers) == [(n, "signal 9") if n in (0, 37, 38) else n * n for n in range(60)]


def test_work_goes_on_where_no_worker_can_start(monkeypatch):
    monkeypatch.setattr(subprocess, "Popen", mock.Mock(side_effect=BlockingIOError))
    assert [result.digit for result in lstmcli.predict_many([SEVEN] * 3, jobs=2)] == [7] * 3


def test_the_default_jobs_heed_python_cpu_count_and_a_containers_limit(monkeypatch):
    monkeypatch.setenv("PYTHON_CPU_COUNT", "5")
    assert pool.usable_cores() == 5
    monkeypatch.delenv("PYTHON_CPU_COUNT")
    limit, exists = "/sys/fs/cgroup/cpu.max", os.path.exists
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: set(range(64)), raising=False)
    monkeypatch.setattr(os.path, "exists", lambda path: path == limit or exists(path))
    with mock.patch("builtins.open", mock.mock_open(read_data="300000 100000")):
        assert pool.usable_cores() == 3
