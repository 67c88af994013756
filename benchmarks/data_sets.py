"""The measuring sets in DATA, which docs/accuracy.md describes."""

import csv
import re
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lstmcli.inputs.datasets import load_dataset
from lstmcli.network.model import OTHER


def is_for_tuning(path: Path) -> bool:
    if path.parent.parent.name == "drawings":
        return path.name[0] in "ace"
    return int(re.findall(r"\d+", path.name)[0]) % 2 == 1


def labelled(data: Path, name: str) -> tuple[list[Path], list[int]]:
    paths = sorted(path for path in (data / "dev" / name).rglob("*") if path.is_file())
    return paths, [OTHER if name == "letters" else int(path.parent.name) for path in paths]


def mnist_digits(data: Path) -> tuple[list[Any], list[int]]:
    mnist = load_dataset(str(data / "mnist" / "t10k-images-idx3-ubyte.gz"))
    return list(mnist.sources()), mnist.labels.tolist()


@contextmanager
def unpacked(data: Path, name: str) -> Iterator[list[tuple[Path, str]]]:
    """Each image of a zip in `numbers/`, with its label."""
    with tempfile.TemporaryDirectory() as folder:
        zipfile.ZipFile(data / "numbers" / f"{name}.zip").extractall(folder)
        labels = next(Path(folder).rglob("labels.csv"))
        with labels.open() as file:
            yield [(labels.parent / row["path"], row["label"]) for row in csv.DictReader(file)]
