"""The ways to train, as data."""

import math
from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class Recipe:
    units: int
    layers: int
    outputs: int  # 11 has a class for "not a digit"
    activation: str
    epochs: int
    batch: int
    learning_rate: float
    mean: float = 0.0
    std: float = 1.0
    weight_decay: float = 0.0
    label_smoothing: float = 0.0
    one_cycle: bool = False  # warm up, then fall to nothing; clips gradients too
    augment: bool = False
    nondigit_share: float = 0.0  # made-up examples per real one, drawn afresh each epoch
    fewest_steps: int = 0  # a small data set gets more epochs, unless their number is given


DEFAULT = Recipe(
    units=128,
    layers=2,
    outputs=11,
    activation="softmax",
    epochs=32,
    batch=128,
    learning_rate=4e-3,
    mean=0.1,
    std=0.3,
    weight_decay=0.05,
    label_smoothing=0.03,
    one_cycle=True,
    augment=True,
    nondigit_share=0.14,
    fewest_steps=600,
)
ARTICLE = Recipe(
    units=2,
    layers=1,
    outputs=10,
    activation="sigmoid",
    epochs=1,
    batch=20,
    learning_rate=1e-3,
)
TINY = replace(
    DEFAULT,
    units=64,
    layers=1,
    outputs=10,
    epochs=28,
    learning_rate=1.2e-2,
    nondigit_share=0.0,
)
RECIPES = {"default": DEFAULT, "article": ARTICLE, "tiny": TINY}


@dataclass(frozen=True)
class Schedule:
    """For fine-tuning."""

    batch: int
    learning_rate: float
    epochs: int
    fewest_steps: int  # a small data set gets more epochs
    most_epochs: int  # but not so many that it is learnt by heart
    least_reach: float  # the share of the way from the old weights to the trained ones
    trusted: tuple[int, int]  # images; from the first to the second, that share rises to 1

    def reach_for(self, images: int) -> float:
        return float(np.interp(np.log(images), np.log(self.trusted), [self.least_reach, 1]))

    def epochs_for(self, batches: int) -> int:
        return min(self.most_epochs, max(self.epochs, math.ceil(self.fewest_steps / batches)))
