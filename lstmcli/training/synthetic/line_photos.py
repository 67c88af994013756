"""An inked line on some paper, as a camera or a scanner gives it."""

import numpy as np
from PIL import Image

from lstmcli.network.activations import Floats
from lstmcli.page.lines import as_darkness
from lstmcli.training.synthetic import camera, pens
from lstmcli.training.synthetic.chance import (
    Rng,
    chance,
    log_uniform,
    smooth_noise,
)
from lstmcli.training.synthetic.entries import Entry
from lstmcli.training.synthetic.papers import Sheet


def on_paper(
    rng: Rng,
    entry: Entry,
    place: pens.Placement,
    ink: Floats,
    size: float,
    pen_width: float,
    drop: float | None,
    lens: str,
) -> Image.Image:
    shape, points = (len(ink), ink.shape[1]), place(entry.writing.outline())
    sheet = Sheet(rng, shape, [*points.min(axis=0).tolist(), *points.max(axis=0).tolist()], size)
    strength = log_uniform(rng, 0.2, 0.95)
    paper = camera.lighting(rng, shape, 0.55 * strength)
    divisions, rules = (
        [float(place(np.array([x, 0.5]))[0]) for x in xs]
        for xs in (entry.writing.divisions, entry.writing.rules)
    )
    if rules:
        lines = sheet.rules(max(1.3, pen_width * log_uniform(rng, 0.45, 1.2)), rules)
        paper *= 1 - lines * min(1, strength * rng.uniform(0.55, 1.3))
    elif divisions or chance(rng, 0.55 if lens == "small" else 0.3):
        frame = sheet.frame(pen_width * log_uniform(rng, 0.35, 1.2), divisions, chance(rng, 0.3))
        paper *= 1 - frame * min(1, strength * log_uniform(rng, 0.25, 1.4))
    if chance(rng, 0.025):  # the black of a scanner, or a ledger's thick rule
        paper *= 1 - sheet.surround() * min(1, strength * rng.uniform(1, 2.5))
    if drop is not None:
        paper *= 1 - sheet.dotted_line(drop * size) * min(1, strength * rng.uniform(0.5, 1.5))
    elif chance(rng, 0.08 if entry.is_printed else 0.17):
        paper *= 1 - sheet.ruling(pen_width) * strength * log_uniform(rng, 0.1, 0.65)
    elif chance(rng, 0.08 if entry.is_printed or lens == "small" else 0.35):
        paper *= 1 - sheet.guilloche() * strength * rng.uniform(0.1, 0.5)
    if chance(rng, 0.1):
        paper *= 1 - sheet.streaks() * strength * rng.uniform(0.05, 0.3)
    if chance(rng, 0.08):
        paper *= 1 - sheet.dust(pen_width) * strength * rng.uniform(0.2, 0.7)
    if chance(rng, 0.1):  # smudges, and what was rubbed out
        paper *= 1 - (smooth_noise(rng, shape, size / 4) - 1).clip(0, 1) * strength * 0.3
    image = paper * (1 - strength * ink.clip(0, 1)) * rng.uniform(0.5, 0.9)
    noise = strength * log_uniform(rng, 0.003, 0.035) * min(1, pen_width / 1.5)
    if chance(rng, 0.06):  # a scanner that pushes the paper to white and the ink to black
        soft = camera.blur(image / np.median(image), size * 0.03)
        image = (1 - (1 - soft - 0.12 * strength) / strength * rng.uniform(1.5, 3)).clip(0, 1)
    if lens == "sharp":
        return camera.photograph(rng, image[None], size / 30, size / 17, noise / 2)
    if lens == "small":  # a cell of a large photo: a dozen pixels high, but clean
        return camera.photograph(
            rng, camera.blur(image, size * rng.uniform(0.03, 0.06))[None], 0, size / 11, noise / 3
        )
    return camera.photograph(rng, image[None], size / 18, size / 11, noise)


def cut_by_the_edge(rng: Rng, photo: Image.Image, margins: list[float]) -> Floats:
    """Where the picture ends inside the margin, the reader is given bare paper."""
    cuts = [int(max(0, margin) * rng.random()) * chance(rng, 0.25) for margin in margins]
    window = np.s_[cuts[1] : photo.height - cuts[3], cuts[0] : photo.width - cuts[2]]
    darkness = np.zeros((photo.height, photo.width), np.float32)
    darkness[window] = as_darkness(np.asarray(photo, np.float32)[window])
    return darkness
