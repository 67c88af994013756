"""A mark sheet whose every cell's place is known, and a terminal to run a command in."""

import csv
import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
from contextlib import contextmanager

import pytest
from PIL import ImageDraw

from tests.drawing import sheet, write
from tests.helpers import ENV, LSTMCLI

MARKS = [["27", "40", "5"], ["12", "7", "45"], ["50", "24", "72"], ["4", "15", "20"]]


def cell_box(row, column):
    """Both count from 1."""
    return [140 * column - 100, 70 * row - 30, 140 * column + 40, 70 * row + 40]


def mark_sheet(marks=MARKS):
    page = sheet(size=(140 * len(marks[0]) + 80, 70 * len(marks) + 80))
    for row, texts in enumerate(marks, 1):
        for column, text in enumerate(texts, 1):
            left, top, _, _ = box = cell_box(row, column)
            ImageDraw.Draw(page).rectangle(box, outline="black", width=1)
            for index, digit in enumerate(text):
                write(page, int(digit), left + 30 + 36 * index, top + 16, 38, "navy", 3)
    return page


def write_rows(path, *rows):
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows(rows)


def read_rows(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


class Terminal:
    def __init__(self, ours, process):
        self._ours, self.process, self.seen = ours, process, b""

    def type(self, keys):
        self.seen = b""
        os.write(self._ours, keys.encode())

    def wait_for(self, text):
        while text.encode() not in self.seen:
            if not select.select([self._ours], [], [], 120)[0]:
                pytest.fail(f"{text} never came")
            self.seen += os.read(self._ours, 65536)


@contextmanager
def terminal(*arguments, cwd, size=(80, 24)):
    """With stdout redirected."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", size[1], size[0], 0, 0))
    streams = {"stdin": theirs, "stderr": theirs, "stdout": subprocess.PIPE}
    env = {name: value for name, value in ENV.items() if name not in ("TMUX", "STY")}
    env |= {"TERM": "xterm-256color", "TERM_PROGRAM": ""}
    with subprocess.Popen([LSTMCLI, *arguments], **streams, env=env, cwd=cwd) as process:
        os.close(theirs)
        try:
            yield Terminal(ours, process)
        finally:
            process.kill()
            os.close(ours)
