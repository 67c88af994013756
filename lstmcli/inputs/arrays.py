"""Labelled digits that are stored as numbers: IDX files, an .npz, or a CSV of pixels."""

import gzip
import math
import re
from itertools import chain
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lstmcli.errors import Error, errors_for_path, parsing
from lstmcli.inputs.dialect import separator_of
from lstmcli.network.model import OTHER, SIDE

MAX_BYTES = 4_000_000_000
ADVICE = "download or save it again"
_PIXELS = SIDE * SIDE
_EMPTY_CELLS = ",;\t \n"
_IDX_IMAGES = re.compile(r"(.*)images[-.]idx3-ubyte(\.gz)?")

Split = Literal["train", "test"]  # which to take, of a set that has both


class Arrays(NamedTuple):
    images: NDArray[Any]  # (count, height, width), perhaps with channels
    labels: NDArray[np.int64]  # 0 to 9, or OTHER
    notes: tuple[str, ...]  # what was chosen or changed, for the user to know
    files: tuple[Path, ...] = ()  # of IDX images and labels


def _checked(images: NDArray[Any], labels: NDArray[Any], name: str, *notes: str) -> Arrays:
    if images.shape[1:] in ((_PIXELS,), (SIDE, SIDE, 1), (1, SIDE, SIDE)):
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
    if name.lower().startswith("emnist"):
        images = np.ascontiguousarray(images.swapaxes(1, 2))
        notes += ("EMNIST stores its images transposed, so they were turned back",)
    return Arrays(images, labels.ravel().astype(np.int64), notes)


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise Error(f"holds more than {MAX_BYTES // 10**9} GB of images; split it")


def read_npz(path: str, split: Split) -> Arrays:
    with np.load(path, allow_pickle=False) as arrays:
        if {"images", "labels"} <= set(arrays):
            return _checked(arrays["images"], arrays["labels"], "")
        for part in split, "train", "test":  # Keras's names
            if {f"x_{part}", f"y_{part}"} <= set(arrays):
                return _checked(arrays[f"x_{part}"], arrays[f"y_{part}"], "", f"using x_{part}")
        raise Error(f"needs the arrays `images` and `labels`, and has {', '.join(arrays)}")


def _read_idx_array(path: Path, dimensions: int) -> NDArray[np.uint8]:
    with errors_for_path(path), open(path, "rb") as raw, parsing("IDX file", ADVICE):
        file = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
        if file.read(4) != bytes([0, 0, 8, dimensions]):
            raise Error(f"not an IDX file of {'images' if dimensions > 1 else 'labels'}; name one")
        shape = np.frombuffer(file.read(4 * dimensions), ">u4").tolist()
        check_size(math.prod(shape))
        return np.frombuffer(file.read(math.prod(shape)), np.uint8).reshape(shape)


def read_idx(path: Path, *notes: str) -> Arrays:
    images = _read_idx_array(path, 3)
    name = path.name.replace("images", "labels").replace("idx3", "idx1").removesuffix(".gz")
    # Some archives unpack each file into a folder of its own name.
    for beside in path.parent / name, path.parent / f"{name}.gz", path.parent.parent / name / name:
        if beside.is_file() and beside != path:
            found = _checked(images, _read_idx_array(beside, 1), path.name, *notes)
            return found._replace(files=(path, beside))
    raise Error(f"its labels are missing; put {name} beside it")


def read_idx_folder(folder: Path, split: Split) -> Arrays | None:
    """None if it holds no IDX images."""
    # By the start of the name, since a set is often there both gzipped and not.
    sets = {
        found[1].lower(): path
        for path in sorted(folder.rglob("*idx3-ubyte*"), reverse=True)
        if (found := _IDX_IMAGES.fullmatch(path.name)) and path.is_file() and path.name[0] != "."
    }
    wanted = [path for start, path in sets.items() if ("train" in start) == (split == "train")]
    paths = wanted or list(sets.values())
    if len(paths) > 1:
        raise Error(f"holds several sets, such as {paths[0].name} and {paths[1].name}; name one")
    return read_idx(paths[0], f"using {paths[0].name}") if paths else None


def _pixel_columns(names: list[str], label: int) -> list[int]:
    """Where the 784 pixels are, in their order: by number if they are named as pixel0 is."""
    numbered = {
        int(found[1]): column
        for column, name in enumerate(names)
        if (found := re.fullmatch(r"pixel_?(\d+)", name))
    }
    if len(numbered) == _PIXELS:
        return [numbered[number] for number in sorted(numbered)]
    if len(names) > _PIXELS + 1:
        raise Error(f"has {len(names)} columns; keep only the label and the {_PIXELS} pixels")
    return [column for column in range(len(names)) if column != label]


def read_pixel_csv(path: Path) -> Arrays | None:
    """A row for each image: its label and 784 pixels. None if the rows are not that long."""
    with (
        open(path, encoding="utf-8-sig", errors="replace") as file,
        parsing("table of pixels", f"give each row a label and {_PIXELS} numbers"),
    ):
        start = (file.readline(100_000).rstrip(_EMPTY_CELLS) for _ in range(10))
        first = next((line for line in start if len(line) > _PIXELS), "")
        separator = separator_of(first)
        cells = [cell.strip().strip('"').lower() for cell in first.split(separator)]
        if len(cells) < _PIXELS:
            return None
        if len(cells) == _PIXELS:
            raise Error("has pixels but no column of labels; name the file that has them")
        check_size(path.stat().st_size)
        named = [index for index, cell in enumerate(cells) if cell in ("label", "class", "target")]
        label = named[0] if named else 0
        columns = [label, *_pixel_columns(cells, label)]
        has_header = bool(named) or not re.match(r"[0-9.]+(e.*)?$", cells[-1])
        lines = file if has_header else chain([first], file)
        if not (rows := [line for line in lines if line.strip(_EMPTY_CELLS)]):
            raise Error("has no rows below its header; add a line for each image")
        table = np.loadtxt(
            rows,
            np.float32,
            comments=None,
            delimiter=separator,
            usecols=columns,
            quotechar='"',
            ndmin=2,
        )
    labels, images = table[:, 0], table[:, 1:]
    if not named and not labels.any() and table[:, -1].any():
        raise Error("its labels seem to come last; move them first, or head their column `label`")
    if images.min() >= 0 and 1 < images.max() <= 255:
        images = images.round(out=images).astype(np.uint8)
    return _checked(images, labels, path.name)
