"""Digits from our own pen paths, ready for a digit model."""

import numpy as np

from lstmcli.training.examples import Examples
from lstmcli.training.synthetic import letterforms, pen_paths
from lstmcli.training.synthetic.chance import Rng, pick


def drawn_digits(count: int, rng: Rng) -> Examples:
    labels = np.arange(count) % 10
    paths = (pick(rng, letterforms.DIGIT_PATHS[label]) for label in labels.tolist())
    images = [pen_paths.fitted(pen_paths.write(path, rng), rng) for path in paths]
    return Examples(np.stack(images), labels)
