"""What people add to their writing. Each takes its box, and gives strokes in the same units."""

from itertools import pairwise

import numpy as np

from lstmcli.training.synthetic import pen_paths
from lstmcli.training.synthetic.chance import Rng, chance, log_uniform, pick
from lstmcli.training.synthetic.pen_paths import Stroke
from lstmcli.training.synthetic.writing import line


def underline(rng: Rng, box: list[float]) -> list[Stroke]:
    left, _, right, bottom = box
    reach = max(0, 0.7 - (right - left)) / 2
    left, right = left - reach - rng.uniform(-0.05, 0.3), right + reach + rng.uniform(-0.05, 0.3)
    y, rise = bottom + rng.uniform(0.13, 0.35), rng.normal(0, 0.035)
    rows = [y, y + rng.uniform(0.1, 0.2)][: 1 + chance(rng, 0.15)]
    strokes = [line(rng, (left, row + rise), (right, row - rise), 0.012) for row in rows]
    if chance(rng, 0.35):  # and a clerk's cross, to say that it has been checked
        x = pick(rng, [right + rng.uniform(-0.1, 0.3), rng.uniform(left, right)])
        centre = np.array([x, y + rng.uniform(0.2, 0.5) - 0.2 * (x > right)])
        for angle in rng.uniform(-0.2, 0.9) + np.array([0, rng.uniform(1.1, 2)]):
            arm = np.array([np.cos(angle), np.sin(angle)]) * rng.uniform(0.15, 0.4)
            strokes.append(line(rng, tuple(centre - arm), tuple(centre + arm), 0.04))
    return strokes


def ring(rng: Rng, box: list[float]) -> list[Stroke]:
    centre, half = np.add(box[:2], box[2:]) / 2, np.subtract(box[2:], box[:2]) / 2
    radii = half * 1.2 + rng.uniform(0.12, 0.45)
    radii = np.maximum(radii, radii.max() * rng.uniform(0.7, 1.05) if half[0] < 1 else 0)
    by_hand = pick(rng, [0, 1, 1])
    turn = rng.uniform(0, 6.3) + np.linspace(0, 6.3 + by_hand * rng.uniform(-0.5, 0.9), 48)
    swell = rng.normal(0, 0.04) * np.sin(2 * turn + rng.uniform(0, 6))
    swell += np.linspace(-1, 1, 48) * rng.normal(0, 0.06)
    circle = np.stack([np.cos(turn), np.sin(turn)], 1) * (1 + by_hand * swell[:, None])
    return [centre + rng.normal(0, 0.05, 2) + circle * radii]


def square(rng: Rng, box: list[float]) -> list[Stroke]:
    """Around a number, as a golfer marks a bad score."""
    half = np.maximum(np.subtract(box[2:], box[:2]) / 2, 0.3) + rng.uniform(0.13, 0.4, 2)
    signs = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)])
    corners = np.add(box[:2], box[2:]) / 2 + signs * half + rng.normal(0, 0.05, (5, 2))
    return [line(rng, tuple(start), tuple(end), 0.02) for start, end in pairwise(corners)]


def crossing_out(rng: Rng, box: list[float]) -> list[Stroke]:
    left, top, right, bottom = box
    reach = max(0, 0.6 - (right - left)) / 2
    left, right = left - reach - rng.uniform(0.1, 0.35), right + reach + rng.uniform(0.1, 0.35)
    kind = rng.random()
    if kind < 0.55:
        rows = pick(rng, [[0.5], [0.5], [0.38, 0.62], [0.38, 0.62], [0.3, 0.5, 0.7]]) + rng.normal(
            0, 0.04, 1
        )
        rise = rng.normal(0.05, 0.1)
        heights = top + rows * (bottom - top)
        return [line(rng, (left, y + rise), (right, y - rise), 0.015) for y in heights]
    if kind < 0.62:
        return [line(rng, (left, bottom), (right, top), 0.03)] * (right - left > 1.6) or [
            line(rng, (left, y), (right, y - 0.6), 0.02) for y in (bottom, bottom - 0.3)
        ]
    if kind < 0.72:
        return [
            line(rng, (left, top), (right, bottom), 0.03),
            line(rng, (right, top), (left, bottom), 0.03),
        ]
    return [pen_paths.scribble(rng) / 9 * [right - left, bottom - top] + [left, top]]


def slash(rng: Rng, box: list[float]) -> list[Stroke]:
    """Through a zero."""
    left, top, right, bottom = box
    across, down = rng.uniform(-0.15, 0.15), rng.uniform(-0.15, 0.2)
    return [line(rng, (right + across, top - down), (left - across, bottom + down), 0.01)]


def closing_mark(rng: Rng, box: list[float]) -> list[Stroke]:
    """The dot, dash or both that end an amount."""
    x, top, strokes = box[2], rng.uniform(0.1, 0.6), []
    for mark in pick(rng, [".", ".", ".", "-", "_", ".-", "._", "._", "=", "=", ",-", ".=", ","]):
        x += rng.uniform(0.12, 0.4)
        length = rng.uniform(0.02, 0.08) if mark in ".," else log_uniform(rng, 0.2, 1.1)
        for y in {"-": [0.6], "=": [top, top + 0.25]}.get(mark, [0.92]):
            y += rng.normal(0, 0.06)
            fall = 0.25 if mark == "," else rng.normal(0, 0.03)
            strokes.append(line(rng, (x, y), (x + length, y + fall), 0.04))
        x += length
    return strokes


def stamp(rng: Rng, box: list[float]) -> list[Stroke]:
    """A round office stamp, with a band of small lettering, somewhere over the writing."""
    centre = np.add(box[:2], box[2:]) / 2 + rng.normal(0, 0.55, 2)
    radius, turn = rng.uniform(0.6, 1.3), np.linspace(0, 2 * np.pi, 50)
    circle = np.stack([np.cos(turn), np.sin(turn)], 1)
    rims = [centre + circle * radius * share for share in [1, 0.55][: 1 + chance(rng, 0.3)]]
    spots = centre + circle[:: int(rng.integers(2, 5))] * radius * 0.77
    return rims + [spot + rng.uniform(-0.09, 0.09, (4, 2)) * radius for spot in spots]
