"""`--save-input`: the 28×28 that the model saw, as a PNG."""

import itertools
from pathlib import Path

import numpy as np
from PIL import Image

from lstmcli.errors import Error, about
from lstmcli.reading.result import Result

_LONGEST_STEM = 50  # characters, which is at most 200 bytes


class InputSaver:
    """Only ever creates new files, so no input and no earlier output can be lost."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._next_copy: dict[str, int] = {}  # only for the names that have clashed
        with about(folder):
            if folder.is_file():
                raise Error("is a file; --save-input needs a folder")
            folder.mkdir(parents=True, exist_ok=True)

    def save(self, result: Result) -> None:
        if result.image is None:
            return
        stem = "stdin" if result.path in (None, "-") else Path(result.path or "").stem
        stem = stem[:_LONGEST_STEM].lstrip(".") or "input"
        for copy in itertools.count(self._next_copy.get(stem, 1)):
            path = self.folder / (f"{stem}.png" if copy == 1 else f"{stem}-{copy}.png")
            with about(path):
                try:
                    path.touch(exist_ok=False)
                except FileExistsError:
                    continue
                try:
                    Image.fromarray(np.rint(result.image * 255).astype(np.uint8)).save(path)
                except BaseException:
                    path.unlink(missing_ok=True)
                    raise
            if copy > 1:
                self._next_copy[stem] = copy + 1
            return
