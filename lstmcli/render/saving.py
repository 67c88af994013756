"""`--save-input`: the 28×28 that the model saw, as a PNG."""

from pathlib import Path

import numpy as np
from PIL import Image

from lstmcli.errors import Error, errors_for_path
from lstmcli.files import create_new, deferred_signals
from lstmcli.reading.result import Result

_LONGEST_STEM = 50  # characters, which is at most 200 bytes


class InputSaver:
    """Only ever creates new files, so no input and no earlier output can be lost."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._next_copy: dict[str, int] = {}  # only for the names that have clashed
        with errors_for_path(folder):
            if folder.is_file():
                raise Error("is a file; --save-input needs a folder")
            folder.mkdir(parents=True, exist_ok=True)

    def save(self, result: Result) -> None:
        if result.image is None:
            return
        stem = "stdin" if result.path in (None, "-") else Path(result.path or "").stem
        stem = stem[:_LONGEST_STEM].lstrip(".") or "input"
        stem += f"-page{result.page}" if (result.page or 1) > 1 else ""
        with errors_for_path(self.folder), deferred_signals():
            path, copy = create_new(self.folder / f"{stem}.png", self._next_copy.get(stem, 1))
            try:
                Image.fromarray(np.rint(result.image * 255).astype(np.uint8)).save(path)
            except BaseException:
                path.unlink(missing_ok=True)
                raise
        if copy > 1:
            self._next_copy[stem] = copy + 1
