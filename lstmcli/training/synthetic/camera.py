"""What light, a lens and a JPEG do to a page. Images are (channels, height, width), 0 to 1."""

import functools
import io
import math

import numpy as np
from PIL import Image

from lstmcli.network.activations import Floats
from lstmcli.training.synthetic.chance import (
    Rng,
    Shape,
    chance,
    coordinates,
    log_uniform,
    pick,
    smooth_noise,
)


@functools.lru_cache(maxsize=1024)
def _gaussian(length: int, sigma: float) -> Floats:
    distance = np.arange(length)[:, None] - np.arange(length)
    weights = np.exp(-0.5 * (distance / sigma) ** 2) * (np.abs(distance) < 4 * sigma)
    matrix: Floats = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    return matrix


def blur(image: Floats, sigma: float, stretch: float = 1) -> Floats:
    """`stretch` makes it that much longer across than down."""
    down, across = (max(0.2, round(5 * s) / 5) for s in (sigma, sigma * stretch))
    return _gaussian(image.shape[-2], down) @ image @ _gaussian(image.shape[-1], across).T


def lighting(rng: Rng, shape: Shape, depth: float = 1) -> Floats:
    """Uneven light, the shadow of a hand or a phone, and the paper's own mottle."""
    x, y = coordinates(shape)
    light = 1 + smooth_noise(rng, shape, max(shape)) * rng.uniform(0, 0.1) * depth
    if chance(rng, 0.3):
        angle = rng.uniform(0, 2 * math.pi)
        edge = (x - rng.uniform(0, x.size)) * math.cos(angle)
        edge = edge + (y - rng.uniform(0, y.size)) * math.sin(angle)
        edge += smooth_noise(rng, shape, max(shape) / 3) * rng.uniform(0, 0.12) * max(shape)
        light *= 1 - depth * rng.uniform(0.05, 0.35) * (
            1 + np.tanh(edge / log_uniform(rng, 1.5, 30))
        )
    if chance(rng, 0.5):
        mottle = smooth_noise(rng, shape, log_uniform(rng, 1.5, 12), log_uniform(rng, 0.5, 4))
        light *= 1 + mottle * log_uniform(rng, 0.002, 0.025) * depth
    return light


def cast_shadow(rng: Rng, shape: Shape) -> Floats:
    """The light that a hand or a phone lets by under one lamp: deep, and with a sharp edge."""
    x, y = coordinates(shape)
    inside = np.full(shape, np.inf, np.float32)
    first, middle = rng.uniform(0, 2 * math.pi), rng.uniform(0.2, 0.9, 2) * shape
    for angle in [first, first + rng.uniform(1, 2)][: 1 + chance(rng, 0.6)]:
        inside = inside.clip(
            max=(x - middle[1]) * math.cos(angle) + (y - middle[0]) * math.sin(angle)
        )
    inside += smooth_noise(rng, shape, max(shape) / 6) * rng.uniform(0, 0.04) * max(shape)
    light: Floats = 1 - rng.uniform(0.2, 0.4) * (1 + np.tanh(inside / log_uniform(rng, 1.5, 10)))
    return light


def photograph(
    rng: Rng, image: Floats, softest: float, coarsest: float, noise: float
) -> Image.Image:
    """`softest` is the widest blur, and `coarsest` the largest sensor pixel, in pixels."""
    if chance(rng, 0.75):
        image = blur(image, rng.uniform(0.3, max(0.4, softest)), log_uniform(rng, 0.75, 1.35))
    if chance(rng, 0.25):  # a phone's sharpening, which leaves a light halo
        image = image + (image - blur(image, rng.uniform(1, 3))) * rng.uniform(0.3, 1.5)
    height, width = image.shape[1:]
    pixel = log_uniform(rng, 1, max(1, coarsest)) if chance(rng, 0.6) else 1
    small = (max(4, round(width / pixel)), max(4, round(height / pixel)))
    if noise:
        grain = rng.standard_normal(
            image.shape if chance(rng, 0.3) else (height, width), np.float32
        )
        image = image + grain * (noise * pixel)
    levels = (image * 255 + 0.5).clip(0, 255).astype(np.uint8)
    photo = Image.fromarray(levels[0] if len(levels) == 1 else levels.transpose(1, 2, 0))
    photo = photo.resize(small, Image.Resampling.BOX)
    if noise and chance(rng, 0.5):
        saved = io.BytesIO()
        # Faint or small writing would not survive what bold writing does.
        lowest = np.interp(float(image.std()) / pixel, [0.01, 0.08], [88, 40])
        photo.save(saved, "JPEG", quality=int(rng.uniform(lowest, 96)))
        photo = Image.open(saved)
    enlarging = [Image.Resampling.BICUBIC] * 19 + [Image.Resampling.NEAREST]
    return photo.resize((width, height), pick(rng, enlarging))
