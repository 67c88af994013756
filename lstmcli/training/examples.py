"""Data sets as the 28×28 inputs that a model trains on."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from lstmcli.errors import Error, errors_for_path
from lstmcli.inputs.datasets import Dataset
from lstmcli.inputs.labels import BLANK
from lstmcli.network.activations import Floats
from lstmcli.network.model import SIDE
from lstmcli.page.picture import Picture, open_picture
from lstmcli.readers.digits import DigitReader, digit_image

NO_MARK = "no mark found"

# Hears how many images were just dealt with, and why one was left out.
Done = Callable[[int, Error | None], None]
Indexes = NDArray[np.int64]
Made = TypeVar("Made")


class Examples(NamedTuple):
    images: Floats  # (count, 28, 28), white ink on black, from 0 to 1
    labels: NDArray[np.int64]

    def take(self, which: NDArray[Any]) -> "Examples":
        return Examples(self.images[which], self.labels[which])


def join(*parts: Examples) -> Examples:
    return Examples(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


def made_from_pages(
    dataset: Dataset, make: Callable[[Picture], Made], area: int, done: Done
) -> Iterator[tuple[int, Made]]:
    """With each image's place in the data set. `make` raises `Error` to leave one out."""
    for place, page in enumerate(dataset.pages()):
        line = f" (line {dataset.rows[place].line})" if dataset.rows else ""
        try:
            with errors_for_path(dataset.name(place)), open_picture(page, area) as picture:
                made = make(picture)
        except Error as error:
            is_rightly_blank = dataset.texts[place] == BLANK and error.reason == NO_MARK
            done(1, None if is_rightly_blank else Error(error.reason + line, error.path))
        else:
            done(1, None)
            yield place, made


def as_published(dataset: Dataset, raw: bool, ink: str) -> bool:
    """Whether it is an array already in MNIST's form, which is taken as it is."""
    squares = dataset.squares
    if squares is None or ink == "dark":
        return False
    return raw or bool(squares[:, [0, -1]].mean() < 0.1 * _white(squares))


def _white(squares: NDArray[Any]) -> int:
    return 255 if squares.dtype.kind in "iu" else 1


def digit_images(dataset: Dataset, raw: bool, ink: str, done: Done) -> tuple[Floats, list[int]]:
    """(count, 28, 28), and the place of each in the data set."""
    if dataset.squares is not None and as_published(dataset, raw, ink):
        images = dataset.squares.astype(np.float32)
        images /= _white(dataset.squares)
        done(len(images), None)
        return images, list(range(len(images)))

    def model_input(picture: Picture) -> Floats:
        image = picture.raw(ink) if raw else digit_image(picture, ink)
        if image is None:
            raise Error(NO_MARK)
        return image

    made = dict(made_from_pages(dataset, model_input, DigitReader.area, done))
    return np.array(list(made.values()), np.float32).reshape(-1, SIDE, SIDE), list(made)


def prepare(dataset: Dataset, raw: bool, ink: str, done: Done) -> Examples:
    labels = dataset.labels  # a bad one is refused before the work
    images, places = digit_images(dataset, raw, ink, done)
    return Examples(images, labels[places])


def held_out_split(count: int, rng: np.random.Generator) -> tuple[Indexes, Indexes]:
    """For training and for validation, which gets a fifth of a small set and 3,000 at most."""
    if count < 2:
        raise Error(f"training needs at least 2 usable images, and has {count}; add more")
    order = rng.permutation(count)
    held = max(1, min(count // 5, max(100, count // 10), 3000))
    return order[held:], order[:held]


def split(examples: Examples, rng: np.random.Generator) -> tuple[Examples, Examples]:
    training, held_out = held_out_split(len(examples.labels), rng)
    return examples.take(training), examples.take(held_out)
