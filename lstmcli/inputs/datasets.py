"""Labelled images for `eval` and `train`, from whichever form they come in."""

import functools
import io
import os
import posixpath
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lstmcli.errors import Error, errors_for_path, parsing
from lstmcli.inputs import arrays
from lstmcli.inputs.archives import open_zip, read_member
from lstmcli.inputs.fingerprints import fingerprint, fingerprint_of
from lstmcli.inputs.labels import (
    BLANK,
    LABELS_FILE,
    NOT_A_NUMBER,
    REPLACED,
    Label,
    check_number,
    labels_from_folders,
    listed_lines,
    read_labels,
    rewriting_notes,
)
from lstmcli.inputs.pages import Page
from lstmcli.inputs.paths import is_image_name, natural_key, walk
from lstmcli.inputs.sources import Contents, Source
from lstmcli.network.model import DIGITS, OTHER, SIDE

_TEXTS = [*DIGITS, NOT_A_NUMBER]  # by class
_CLASSES = {text: index for index, text in enumerate(_TEXTS)} | {BLANK: OTHER}
_FORMS = (
    "give folders named 0 to 9, a CSV with the columns path and label, an IDX images file, "
    "or an .npz"
)


@dataclass(frozen=True)
class Dataset:
    path: str
    texts: Sequence[str]  # each image's label: a number as written, BLANK or NOT_A_NUMBER
    sources: Callable[[], Iterator[Source | Error]]  # in the same order
    names: Sequence[str] = ()  # of files; images in an array go by their index
    rows: Sequence[Label] = ()  # of a labels file
    squares: NDArray[Any] | None = None  # (count, 28, 28), when the images are such an array
    notes: Sequence[str] = ()  # what was left out, chosen or changed, for the user to know
    idx: Sequence[Path] = ()  # the IDX files that the images and labels came from

    @property
    def files(self) -> list[str | Path]:
        """All that it was read from."""
        return [self.path, *self.names, *self.idx]

    def name(self, index: int) -> str:
        return self.names[index] if self.names else f"{self.path}[{index}]"

    def pages(self) -> Iterator[Page]:
        """What each label is about: its source, or the part of it that its row names."""
        if not self.rows:
            return map(Page, self.sources())
        pairs = zip(self.sources(), self.rows, strict=True)
        return (Page(source, row.page, row.rotate, row.box) for source, row in pairs)

    @functools.cached_property
    def labels(self) -> NDArray[np.int64]:
        """The texts as a digit model's classes: 0 to 9, or OTHER."""
        for row in self.rows:
            if row.text not in _CLASSES:
                raise Error(
                    f"line {row.line}: the label '{row.text[:30]}' is not one digit, which is what "
                    f"this model reads; write 0 to 9, or {NOT_A_NUMBER} for anything else, "
                    "or use the model `numbers`",
                    self.path,
                )
        return np.array([_CLASSES[text] for text in self.texts], np.int64)

    @property
    def numbers(self) -> Sequence[str]:
        """The texts, each checked to be something that the number reader can say."""
        with errors_for_path(self.path):
            for row in self.rows:
                check_number(row)
        return self.texts


def load_dataset(path: str, split: arrays.Split = "test") -> Dataset:
    """`split` chooses where the data has both a training and a test part."""
    with errors_for_path(path):
        if os.path.isdir(path):
            return _from_folder(path, split)
        with open(path, "rb") as file:
            start = file.read(2)
        if start == b"PK":
            with parsing("archive", arrays.ADVICE), open_zip(path) as archive:
                return _from_zip(path, archive, split)
        if start in (b"\x1f\x8b", b"\0\0"):
            return _from_arrays(path, arrays.read_idx(Path(path)))
        if pixels := arrays.read_pixel_csv(Path(path)):
            return _from_arrays(path, pixels)
        if is_image_name(Path(path).name):
            raise Error(f"not a data set; {_FORMS}")
        return _from_labels_file(path) or _refuse(path)


def _refuse(labels_file: str | None) -> Dataset:
    if labels_file:
        raise Error(f"has no header with the columns path and label; {_FORMS}", labels_file)
    raise Error(f"no labelled images found; {_FORMS}")


def _from_arrays(path: str, found: arrays.Arrays) -> Dataset:
    images, labels, notes, files = found
    squares = images if images.shape[1:] == (SIDE, SIDE) else None
    texts = [_TEXTS[label] for label in labels]
    return Dataset(path, texts, lambda: iter(images), squares=squares, notes=notes, idx=files)


def _from_labels_file(path: str) -> Dataset | None:
    with errors_for_path(path), open(path, "rb") as file:
        if not (rows := read_labels(file)):
            return None
    folder = os.path.dirname(path)
    rows, notes = _current(rows, lambda row: fingerprint(os.path.join(folder, row.path)))
    names = [os.path.join(folder, row.path) for row in rows]
    return Dataset(path, [row.text for row in rows], lambda: iter(names), names, rows, notes=notes)


def _current(rows: list[Label], picture: Callable[[Label], str]) -> tuple[list[Label], list[str]]:
    """Without the answers that were given for another picture of the same name, and notes."""
    stale = dict.fromkeys(r for r in rows if r.picture and picture(r) not in ("", r.picture))
    if len(stale) == len(rows):
        raise Error(f"none of its labels can be used, since {REPLACED}")
    rows = [row for row in rows if row not in stale]
    notes = [f"{listed_lines(list(stale))}: left out, since {REPLACED}"] if stale else []
    return rows, notes + rewriting_notes(rows)


def _labelled(paths: list[Sequence[str]]) -> tuple[list[int], list[str], list[str]]:
    """The indexes of the files that their folders label, their labels, and notes."""
    labels, notes = labels_from_folders(paths)
    kept = [index for index, label in enumerate(labels) if label is not None]
    if len(kept) < len(paths):
        notes.append(f"{len(paths) - len(kept)} images have no label (left out)")
    return kept, [label for label in labels if label is not None], notes


def _labels_file_among(top: set[str], exists: Callable[[str], bool]) -> str | None:
    """At the top, or in the only folder there, as zipping a folder leaves it."""
    visible = [name for name in top if not name.startswith((".", "__MACOSX"))]
    folders = ["", *(f"{name}/" for name in visible if len(visible) == 1)]
    return next(filter(exists, (folder + LABELS_FILE for folder in folders)), None)


def _from_folder(path: str, split: arrays.Split) -> Dataset:
    listing = _labels_file_among(set(os.listdir(path)), lambda name: Path(path, name).is_file())
    listing = listing and os.path.join(path, listing)
    if listing and (dataset := _from_labels_file(listing)):
        return dataset
    found = list(walk(path))
    names = [str(entry.path) if isinstance(entry, Error) else entry for entry in found]
    kept, texts, notes = _labelled([Path(name).relative_to(path).parts or [""] for name in names])
    if kept:
        sources = [found[index] for index in kept]
        return Dataset(path, texts, lambda: iter(sources), [names[i] for i in kept], notes=notes)
    idx = arrays.read_idx_folder(Path(path), split)
    return _from_arrays(path, idx) if idx else _refuse(listing)


def _from_zip(path: str, archive: zipfile.ZipFile, split: arrays.Split) -> Dataset:
    members = {
        posixpath.normpath(member.filename.replace("\\", "/")): member
        for member in archive.infolist()
        if not member.is_dir()
    }
    if "xl/workbook.xml" in members:
        raise Error("is a workbook; save it as CSV UTF-8")
    images = [
        name
        for name in sorted(members, key=natural_key)
        if is_image_name(name) and not any(part.startswith(".") for part in name.split("/"))
    ]
    if not images and any(name.endswith(".npy") for name in members):
        arrays.check_size(sum(member.file_size for member in members.values()))
        return _from_arrays(path, arrays.read_npz(path, split))

    def dataset(inside: list[str], texts: list[str], **rest: Any) -> Dataset:
        names = [f"{path}/{name}" for name in inside]
        wanted = [(name, members.get(key)) for name, key in zip(names, inside, strict=True)]
        return Dataset(path, texts, lambda: _unzipped(path, wanted), names, **rest)

    if listing := _labels_file_among({n.split("/")[0] for n in members}, members.__contains__):
        with errors_for_path(f"{path}/{listing}"):
            rows = read_labels(io.BytesIO(read_member(archive, members[listing])))
        if rows:
            folder = posixpath.dirname(listing)

            def inside(row: Label) -> str:
                return posixpath.normpath(posixpath.join(folder, row.path))

            @functools.cache
            def picture(name: str) -> str:
                found = members.get(name)
                return fingerprint_of(io.BytesIO(read_member(archive, found))) if found else ""

            rows, notes = _current(rows, lambda row: picture(inside(row)))
            texts = [row.text for row in rows]
            return dataset([inside(row) for row in rows], texts, rows=rows, notes=notes)
    kept, texts, notes = _labelled([PurePosixPath(name).parts for name in images])
    if kept:
        return dataset([images[index] for index in kept], texts, notes=notes)
    if not images and any("ubyte" in name or name.endswith(".csv") for name in members):
        raise Error("holds no image files; unpack it, and name its IDX or CSV file")
    return _refuse(listing and f"{path}/{listing}")


def _unzipped(
    path: str, wanted: list[tuple[str, zipfile.ZipInfo | None]]
) -> Iterator[Contents | Error]:
    with errors_for_path(path), zipfile.ZipFile(path) as archive:
        for name, member in wanted:
            try:
                with errors_for_path(name), parsing("member of the zip", arrays.ADVICE):
                    if member is None:
                        raise Error("is not in the zip; check the path")
                    data = read_member(archive, member)
                yield Contents(name, data)
            except Error as error:
                yield error
