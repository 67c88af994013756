"""What `--overlay` and `--save-input` write, and keeping it from being read as more pages."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from lstmcli.cli.output import report
from lstmcli.inputs.paths import Input, expand
from lstmcli.render.reading.saving import PictureSaver, was_saved_by


def overlay_saver(folder: Path | None) -> PictureSaver | None:
    if folder is None:
        return None
    from lstmcli.render.reading.overlay import overlay  # which loads the fonts

    return PictureSaver(folder, "--overlay", overlay)


def sources_of(paths: Iterable[str], saver: PictureSaver | None) -> Iterator[Input]:
    """In a folder our own pictures are passed over, and all others are read. A file that is named
    is always read. Whatever may be a surprise is told, once."""
    told = set()

    def tell(path: str, note: str) -> None:
        if note not in told:
            told.add(note)
            report(f"{path}: {note}")

    def is_ours(found: str) -> bool:
        if saver and saver.has_saved(found):
            return True
        if was_saved_by("--overlay", found):
            tell(found, "passed over, as is every overlay in a folder; name one to read it")
            return True
        if saver and saver.is_beside(found) and found.lower().endswith(".png"):
            tell(found, f"read as a page, like all else that was in the folder of {saver.option}")
        return False

    for path in paths:
        if saver and not os.path.isdir(path) and was_saved_by(saver.option, path):
            tell(path, f"read since it was named, though {saver.option} wrote it")
        yield from expand([path], is_ours)
