"""A PNG for each page, in a folder: what `--save-input` and `--overlay` write."""

from pathlib import Path

import numpy as np
from PIL import Image

from lstmcli.errors import Error, errors_for_path
from lstmcli.files import create_new, deferred_signals
from lstmcli.results import Reading, Result

_LONGEST_STEM = 50  # characters, which is at most 200 bytes


class PictureSaver:
    """Only ever creates new files, so no input and no earlier output can be lost."""

    def __init__(self, folder: Path, option: str) -> None:
        self.folder = folder
        self._next_copy: dict[str, int] = {}  # only for the names that have clashed
        with errors_for_path(folder):
            if folder.is_file():
                raise Error(f"is a file; {option} needs a folder")
            folder.mkdir(parents=True, exist_ok=True)

    def save_input(self, result: Result) -> None:
        """The 28×28 that the model saw."""
        if result.image is not None:
            self.save(Image.fromarray(np.rint(result.image * 255).astype(np.uint8)), result)

    def save(self, image: Image.Image, result: Reading) -> None:
        stem = "stdin" if result.path in (None, "-") else Path(result.path or "").stem
        stem = stem[:_LONGEST_STEM].lstrip(".") or "input"
        stem += f"-page{result.page}" if (result.page or 1) > 1 else ""
        with errors_for_path(self.folder), deferred_signals():
            path, copy = create_new(self.folder / f"{stem}.png", self._next_copy.get(stem, 1))
            try:
                image.save(path, compress_level=3)
            except BaseException:
                path.unlink(missing_ok=True)
                raise
        if copy > 1:
            self._next_copy[stem] = copy + 1
