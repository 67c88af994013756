"""The 28×28 inputs that a digit model trains on, and the part of any data that is held out."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lstmcli.errors import Error
from lstmcli.network.activations import Floats
from lstmcli.network.model import DIGITS, OTHER

Indexes = NDArray[np.int64]
Example = tuple[Floats, str]  # an image, and what is written in it


class Examples(NamedTuple):
    images: Floats  # (count, 28, 28), white ink on black, from 0 to 1
    labels: NDArray[np.int64]

    def take(self, which: NDArray[Any]) -> "Examples":
        return Examples(self.images[which], self.labels[which])


def examples_of(pairs: Sequence[Example]) -> Examples:
    images = np.array([image for image, _ in pairs], np.float32)
    labels = [int(text) if text in DIGITS else OTHER for _, text in pairs]
    return Examples(images, np.array(labels, np.int64))


def join(*parts: Examples) -> Examples:
    return Examples(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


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
