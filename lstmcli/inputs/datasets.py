"""Labelled images for `eval` and `train`: folders, a zip of them, IDX files or an .npz."""

import gzip
import math
import os
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lstmcli.errors import Error, errors_for_path, parsing
from lstmcli.inputs.paths import is_image_name, natural_key, walk
from lstmcli.inputs.sources import Contents, Source
from lstmcli.network.model import DIGITS, OTHER, SIDE

MAX_ARRAY_BYTES = 4_000_000_000
_LABELS = {name: label for label, name in enumerate([*DIGITS, "other"])}
_FORMS = "give folders named 0 to 9 (zipped or not), an IDX images file, or an .npz"
_ADVICE = "download or save it again"


@dataclass(frozen=True)
class Dataset:
    path: str
    labels: NDArray[np.int64]  # 0 to 9, or OTHER
    sources: Callable[[], Iterator[Source | Error]]  # in the labels' order
    names: Sequence[str] = ()  # of files; images in an array go by their index
    squares: NDArray[Any] | None = None  # (count, 28, 28), when the images are such an array
    unlabelled: int = 0  # images left out, since no folder of theirs names a label

    def name(self, index: int) -> str:
        return self.names[index] if self.names else f"{self.path}[{index}]"


def load_dataset(path: str) -> Dataset:
    with errors_for_path(path):
        if os.path.isdir(path):
            return _from_folder(path)
        with open(path, "rb") as file:
            start = file.read(4)
        if start[:2] == b"PK":
            with parsing("archive", _ADVICE):
                return _from_archive(path)
        if start[:2] in (b"\x1f\x8b", b"\0\0"):
            return _from_idx(path)
        raise Error(f"not a data set; {_FORMS}")


def _label_of(parts: Sequence[str]) -> int | None:
    """The nearest folder that names a label. Under `other/`, everything is other."""
    if "other" in parts[:-1]:
        return OTHER
    return next((_LABELS[part] for part in reversed(parts[:-1]) if part in _LABELS), None)


def _labelled(parts: list[Sequence[str]]) -> tuple[list[int], NDArray[np.int64]]:
    """The indexes of the files that have a label, and their labels."""
    labels = [_label_of(each) for each in parts]
    kept = [index for index, label in enumerate(labels) if label is not None]
    if not kept:
        raise Error(f"no labelled images found; {_FORMS}")
    return kept, np.array([labels[index] for index in kept])


def _from_folder(path: str) -> Dataset:
    found = list(walk(path))
    names = [str(entry.path) if isinstance(entry, Error) else entry for entry in found]
    kept, labels = _labelled([Path(name).relative_to(path).parts for name in names])
    return Dataset(
        path,
        labels,
        lambda: (found[index] for index in kept),
        [names[index] for index in kept],
        unlabelled=len(found) - len(kept),
    )


def _from_archive(path: str) -> Dataset:
    with zipfile.ZipFile(path) as archive:
        members = sorted(archive.infolist(), key=lambda member: natural_key(member.filename))
    if any(member.filename.endswith(".npy") for member in members) and not any(
        is_image_name(member.filename) for member in members
    ):
        _check_size(sum(member.file_size for member in members))
        with np.load(path, allow_pickle=False) as arrays:
            if not {"images", "labels"} <= set(arrays):
                raise Error(f"needs the arrays `images` and `labels`, and has {', '.join(arrays)}")
            return _from_arrays(path, arrays["images"], arrays["labels"])

    def parts(member: zipfile.ZipInfo) -> Sequence[str]:
        return PurePosixPath(member.filename.replace("\\", "/")).parts

    found = [
        member
        for member in members
        if is_image_name(member.filename.lstrip("./"))
        and not any(part.startswith(".") for part in parts(member))
    ]
    kept, labels = _labelled([parts(member) for member in found])
    names = [f"{path}/{found[index].filename}" for index in kept]

    def sources() -> Iterator[Source | Error]:
        with zipfile.ZipFile(path) as archive:
            for index, name in zip(kept, names, strict=True):
                try:
                    with errors_for_path(name), parsing("member of the zip", _ADVICE):
                        if found[index].file_size > 10**9:
                            raise Error("is larger than 1 GB; scale it down")
                        data = archive.read(found[index])
                    yield Contents(name, data)
                except Error as error:
                    yield error

    return Dataset(path, labels, sources, names, unlabelled=len(found) - len(kept))


def _check_size(size: int) -> None:
    if size > MAX_ARRAY_BYTES:
        raise Error(f"holds more than {MAX_ARRAY_BYTES // 10**9} GB of images; split it")


def _read_idx(path: Path, dimensions: int) -> NDArray[np.uint8]:
    with errors_for_path(path), open(path, "rb") as raw, parsing("IDX file", _ADVICE):
        file = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
        if file.read(4) != bytes([0, 0, 8, dimensions]):
            raise Error(f"not an IDX file of {'images' if dimensions > 1 else 'labels'}; {_FORMS}")
        shape = np.frombuffer(file.read(4 * dimensions), ">u4").tolist()
        _check_size(math.prod(shape))
        return np.frombuffer(file.read(math.prod(shape)), np.uint8).reshape(shape)


def _from_idx(path: str) -> Dataset:
    images = _read_idx(Path(path), 3)
    name = re.sub("idx3", "idx1", Path(path).name.replace("images", "labels")).removesuffix(".gz")
    for beside in Path(path).with_name(name), Path(path).with_name(f"{name}.gz"):
        if beside.exists() and beside != Path(path):
            return _from_arrays(path, images, _read_idx(beside, 1))
    raise Error(f"its labels are missing; put {name} beside it")


def _from_arrays(path: str, images: NDArray[Any], labels: NDArray[Any]) -> Dataset:
    if images.shape[1:] in ((SIDE * SIDE,), (SIDE, SIDE, 1), (1, SIDE, SIDE)):
        images = images.reshape(-1, SIDE, SIDE)
    if images.ndim not in (3, 4) or not images.size:
        raise Error(f"`images` must be count × height × width, not {images.shape}")
    if labels.size != len(images):
        raise Error(f"{len(images)} images do not fit labels of the shape {labels.shape}")
    if labels.dtype.kind not in "iuf" or not np.isin(labels, range(OTHER + 1)).all():
        raise Error(f"labels must be 0 to 9, or {OTHER} for what is no digit")
    white = 255 if images.dtype.kind in "iu" else 1
    if images.dtype.kind not in "iufb" or not (images.min() >= 0 and images.max() <= white):
        raise Error("images must be whole numbers from 0 to 255, or floats from 0 to 1")
    squares = images if images.shape[1:] == (SIDE, SIDE) else None
    return Dataset(path, labels.ravel().astype(np.int64), lambda: iter(images), squares=squares)
