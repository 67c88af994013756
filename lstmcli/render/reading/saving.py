"""A PNG for each page, in a folder: what `--save-input` and `--overlay` write."""

import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from PIL import Image, PngImagePlugin

from lstmcli.errors import Error, errors_for_path
from lstmcli.files import create_new, deferred_signals
from lstmcli.results.pages import PageResult

_LONGEST_STEM = 50  # characters, which is at most 200 bytes
_START = 128  # bytes of a PNG, which hold the mark of its maker

Draw = Callable[[PageResult[Any]], Image.Image | None]


def was_saved_by(option: str, path: str) -> bool:
    if not (path.lower().endswith(".png") and os.path.isfile(path) and os.access(path, os.R_OK)):
        return False
    with open(path, "rb") as file:
        return f"tEXtSoftware\0lstmcli {option}".encode() in file.read(_START)


class PictureSaver:
    """Only ever creates new files, so no input and no earlier output can be lost. Each is marked
    as ours, so that it can be told from an input in the same folder."""

    def __init__(self, folder: Path, option: str, draw: Draw) -> None:
        self.folder, self.option, self._draw = folder, option, draw
        self._next_copy: dict[str, int] = {}  # only for the names that have clashed
        self._writing = threading.Lock()  # another thread may be walking the folder
        with errors_for_path(folder):
            if folder.is_file():
                raise Error(f"is a file; {option} needs a folder")
            folder.mkdir(parents=True, exist_ok=True)

    def is_beside(self, path: str) -> bool:
        return os.path.realpath(os.path.dirname(path)) == os.path.realpath(self.folder)

    def has_saved(self, path: str) -> bool:
        """In this run or an earlier one."""
        with self._writing:
            return self.is_beside(path) and was_saved_by(self.option, path)

    def save(self, page: PageResult[Any]) -> None:
        if (image := self._draw(page)) is None:
            return
        stem = "stdin" if page.path in (None, "-") else Path(page.path or "").stem
        stem = stem[:_LONGEST_STEM].lstrip(".") or "input"
        stem += f"-page{page.page}" if (page.page or 1) > 1 else ""
        mark = PngImagePlugin.PngInfo()
        mark.add_text("Software", f"lstmcli {self.option}")
        with errors_for_path(self.folder), deferred_signals(), self._writing:
            path, copy = create_new(self.folder / f"{stem}.png", self._next_copy.get(stem, 1))
            try:
                image.save(path, compress_level=3, pnginfo=mark, icc_profile=None)
            except BaseException:
                path.unlink(missing_ok=True)
                raise
        if copy > 1:
            self._next_copy[stem] = copy + 1
