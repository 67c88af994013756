"""Data sets as the 28×28 inputs that a model trains on."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lstmcli.errors import Error, errors_for_path
from lstmcli.inputs.datasets import Dataset
from lstmcli.inputs.pages import Page
from lstmcli.inputs.pictures import open_picture
from lstmcli.network.activations import Floats
from lstmcli.network.model import DIGITS, OTHER, SIDE
from lstmcli.reading.digits import DigitReader, digit_image


class Examples(NamedTuple):
    images: Floats  # (count, 28, 28), white ink on black, from 0 to 1
    labels: NDArray[np.int64]

    def take(self, which: NDArray[Any]) -> "Examples":
        return Examples(self.images[which], self.labels[which])

    def counts_by_class(self) -> str:
        """Every digit is listed, so that one with no images stands out."""
        counts = np.bincount(self.labels, minlength=OTHER).tolist()
        return ", ".join(f"{n}: {c:,}" for n, c in zip([*DIGITS, "other"], counts, strict=False))


def join(*parts: Examples) -> Examples:
    return Examples(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


def _model_input(page: Page, raw: bool, ink: str) -> Floats:
    with open_picture(page, DigitReader.area) as picture:
        image = picture.raw(ink) if raw else digit_image(picture, ink)
    if image is None:
        raise Error("no mark found")
    return image


def prepare(
    dataset: Dataset, raw: bool, ink: str, done: Callable[[int, Error | None], None]
) -> Examples:
    """An array already in MNIST's form is taken as it is; all else goes through the locator.
    `done` hears how many images were just dealt with, and why one was left out."""
    squares = dataset.squares
    if squares is not None and ink != "dark":
        images = squares.astype(np.float32)
        images /= 255 if squares.dtype.kind in "iu" else 1
        if raw or images[:, [0, -1]].mean() < 0.1:
            done(len(images), None)
            return Examples(images, dataset.labels)
    images = np.zeros((len(dataset.labels), SIDE, SIDE), np.float32)
    found = np.zeros(len(images), bool)
    for index, page in enumerate(dataset.pages()):
        try:
            with errors_for_path(dataset.name(index)):
                images[index], found[index] = _model_input(page, raw, ink), True
            done(1, None)
        except Error as error:
            done(1, error)
    return Examples(images, dataset.labels).take(found)


def provenance_of(dataset: Dataset, examples: Examples) -> dict[str, Any]:
    """What the model file says of its data. No folder names, since models get shared."""
    digest = hashlib.sha256(examples.images.data)
    digest.update(examples.labels.tobytes())
    name = Path(dataset.path).resolve().name
    return {"name": name, "images": len(examples.labels), "sha256": digest.hexdigest()[:16]}


def split(examples: Examples, rng: np.random.Generator) -> tuple[Examples, Examples]:
    """For training and for validation, which gets a fifth of a small set and 3,000 at most."""
    count = len(examples.labels)
    if count < 2:
        raise Error(f"training needs at least 2 usable images, and has {count}; add more")
    order = rng.permutation(count)
    held = max(1, min(count // 5, max(100, count // 10), 3000))
    return examples.take(order[held:]), examples.take(order[:held])
