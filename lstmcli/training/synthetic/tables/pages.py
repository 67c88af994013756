"""Whole pages: tables among prose and titles, flat or photographed."""

import functools
import itertools
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from lstmcli.network.activations import Floats
from lstmcli.training.synthetic import camera
from lstmcli.training.synthetic.chance import (
    Rng,
    Shape,
    chance,
    log_uniform,
    pick,
    pick_weighted,
    smooth_noise,
)
from lstmcli.training.synthetic.tables import furniture
from lstmcli.training.synthetic.tables.faces import Face, Faces
from lstmcli.training.synthetic.tables.ruling import rule_table
from lstmcli.training.synthetic.tables.sheet import Area, Sheet
from lstmcli.training.synthetic.tables.styles import Style, choose_style
from lstmcli.training.synthetic.tables.table import Table, set_table

_SHAPES = ((448, 640), (512, 576), (576, 512), (640, 448), (384, 768), (320, 896), (448, 448))
_MESH = 64  # pixels between the points at which a bend is exact


class TablePage(NamedTuple):
    image: Image.Image  # grey
    truth: NDArray[np.uint8]  # at half its size: the bits of `Truth`
    sizes: NDArray[np.uint8]  # at a quarter of its size: see `Sheet.sizes`


def _rule_paper(sheet: Sheet, pitch: float, first: float) -> None:
    """A notebook's own lines or squares, which are no table."""
    rng, (height, width) = sheet.rng, sheet.shape
    is_squared, tone = chance(rng, 0.65), rng.uniform(0.55, 0.95)
    pitch /= pick(rng, [1, 2, rng.uniform(1, 3)]) if is_squared else 1
    sheet.tones[np.arange(first % pitch, height, pitch).astype(int)] *= tone
    xs = np.arange(0, width, pitch) if is_squared else rng.uniform(0, width / 8, 1)
    sheet.tones[:, xs.astype(int)] *= tone


class _Composer:
    def __init__(self, sheet: Sheet, faces: Faces, size: float) -> None:
        self._sheet, self._faces, self._size = sheet, faces, size
        self.face = faces.printed(sheet.rng, size * sheet.rng.uniform(0.75, 1.15))
        self.tables: list[Table] = []

    def draw_table(self, style: Style, room: Area) -> Table:
        table = set_table(self._sheet, style, self._faces, self.face, room)
        rule_table(self._sheet, table)
        self.tables.append(table)
        return table

    def fill_with_table(self, room: Area, kind: str = "") -> None:
        """A part of one large table, which may run off the sheet on every side."""
        rng, style = self._sheet.rng, choose_style(self._sheet.rng, self._size, kind)
        reach = rng.uniform(-0.3, 1, 4).clip(0) * self._size * (-15, -15, 15, 15)
        left, top, right, bottom = (room + reach * (not kind)).tolist()
        self.draw_table(style, (left, top, right, bottom))

    @functools.cached_property
    def _hand(self) -> Face:
        return self._faces.written(self._sheet.rng, self._size * 1.1)

    def _furnish(self, room: Area, weights: Mapping[str, float]) -> float:
        sheet, rng = self._sheet, self._sheet.rng
        kind = pick_weighted(rng, weights)
        if kind == "fields":
            foot = furniture.fields(sheet, self.face, room, self._hand)
        else:
            face = self._hand if kind != "chart" and chance(rng, 0.12) else self.face
            foot = getattr(furniture, kind)(sheet, face, room)
        return float(foot + self._size * log_uniform(rng, 0.6, 3))

    def _table(self, room: Area) -> float:
        rng, (left, top, right, bottom) = self._sheet.rng, room
        style = choose_style(rng, self._size * rng.uniform(0.88, 1.12))
        foot, is_pair = top, right - left > 30 * self._size and chance(rng, 0.11)
        for end in ((left + right) / 2, right) if is_pair else (right,):
            if end - left < 8 * self._size:
                break
            table = self.draw_table(style, (left, top, end, bottom))
            foot = max(foot, table.ys[-1])
            left = table.xs[-1] + self._size * rng.uniform(0.9, 4)
            if not style.is_grid:  # a gap alone would only be one more gutter
                style = choose_style(rng, style.size)
                left, top = left + 3 * self._size, top + self._size * rng.uniform(0, 5)
        return foot + self._size * log_uniform(rng, 0.4, 3)

    def fill_beside_prose(self, room: Area) -> None:
        sheet, rng, (left, top, right, bottom) = self._sheet, self._sheet.rng, room
        width, gutter = (right - left) * rng.uniform(0.2, 0.4), self._size * rng.uniform(1.5, 4)
        if chance(rng, 0.5):
            self.fill((left + width + gutter, top, right, bottom), 0.8)
            right, between = left + width, left + width + gutter / 2
        else:
            self.fill((left, top, right - width - gutter, bottom), 0.8)
            left = gutter + max([right - width - gutter, *(each.xs[-1] for each in self.tables)])
            right, between = left + width, left - gutter / 2
        if chance(rng, 0.3):
            sheet.shade((left - 5, 0, right + 4, sheet.shape[0]), rng.uniform(0.1, 0.9))
        elif chance(rng, 0.4):
            sheet.rule([(between, 0), (between, sheet.shape[0])], 0.8)
        prose = _Composer(sheet, self._faces, max(3.5, self._size * rng.uniform(0.6, 1.1)))
        prose.fill((left, top, right, bottom), 0)

    def crowd(self, room: Area) -> None:
        """A ruled table with other things close on every side, as in a newspaper."""
        sheet, rng, size = self._sheet, self._sheet.rng, self._size
        height, width = sheet.shape
        style = choose_style(rng, size, pick(rng, ["puzzle"] * 4 + ["grid", "form", "card"]))
        inner = np.add(room, rng.uniform(0, 0.25, 4) * (width, height, -width, -height))
        table = self.draw_table(style, tuple(inner))
        gaps = [size * log_uniform(rng, 0.35, 2.2) * sign for sign in (-1, -1, 1, 1)]
        left, top, right, bottom = np.add(table.area, gaps).tolist()
        # Each is drawn on a sheet of its own, and cut off where the page ends.
        for area, corner in (
            ((-30, -30, left, height), (1, 0)),
            ((right, -30, width + 30, height), (0, 0)),
            ((left, -30, right, top), (0, 1)),
            ((left, bottom, right, height + 30), (0, 0)),
        ):
            shape = int(area[3] - area[1]), int(area[2] - area[0])
            if min(shape) > 45 and chance(rng, 0.85):
                if shape[0] > height and chance(rng, 0.4):
                    level = area[0], table.ys[0] - 2, area[2], area[3]
                    sheet.paste(self._twin(table, shape), level, corner)
                else:
                    sheet.paste(self._neighbour(shape), area, corner)
        sheet.set_apart(table.area, 0.8 * size)
        if chance(rng, 0.25):
            sheet.rule([(left, top + 1), (right, top + 1)], 0.9, rng.uniform(1, 3))
        elif chance(rng, 0.35):
            frame = left + 2, top - size * pick(rng, [0, 2]), right - 2, bottom - 1
            sheet.pen.rectangle(frame, outline=220)

    def _twin(self, table: Table, shape: Shape) -> Sheet:
        sheet = Sheet(self._sheet.rng, shape)
        room = 3, 3, shape[1], 3 + table.ys[-1] - table.ys[0]
        rule_table(sheet, set_table(sheet, table.style, self._faces, self.face, room))
        return sheet

    def _neighbour(self, shape: Shape) -> Sheet:
        rng, sheet = self._sheet.rng, Sheet(self._sheet.rng, shape)
        size = max(4, self._size * log_uniform(rng, 0.4, 1.1))
        other, room = _Composer(sheet, self._faces, size), (1, 2, shape[1] - 1, shape[0] - 1)
        if chance(rng, 0.2):
            sheet.shade((0, 0, shape[1], shape[0]), rng.uniform(0.15, 0.9))
        if chance(rng, 0.3):
            other.draw_table(choose_style(rng, size, pick(rng, ["puzzle", "puzzle", "grid"])), room)
        else:
            other.fill(room, 0)
        return sheet

    def fill(self, room: Area, table_share: float) -> None:
        """From top to bottom."""
        rng, (left, y, right, bottom) = self._sheet.rng, room
        others = {"prose": 5, "title": 3, "fields": 2, "chart": 1, "picture": 1}
        follows_table = False
        while y < bottom - 3 * self._size:
            if chance(rng, table_share) and y < bottom - 7 * self._size:
                y += self._size * rng.uniform(1, 4) * follows_table
                for _ in range(pick(rng, [0, 0, 1, 1, 2] if not follows_table else [1, 1, 2])):
                    y = self._furnish(
                        (left, y, right, bottom), {"title": 6, "notes": 1, "fields": 1}
                    )
                y, follows_table = self._table((left, y, right, bottom)), True
                if chance(rng, 0.5):
                    y = self._furnish((left, y, right, bottom), {"notes": 3, "title": 1})
                if chance(rng, 0.15):
                    return
            else:
                y, follows_table = self._furnish((left, y, right, bottom), others), False


def _compose(rng: Rng, faces: Faces, shape: Shape, size: float) -> Sheet:
    sheet, (height, width) = Sheet(rng, shape), shape
    composer = _Composer(sheet, faces, size)
    left, top, right, bottom = (log_uniform(rng, 4, 70) for _ in range(4))
    right, bottom = width - right, height - bottom
    if chance(rng, 0.1):  # a frame around the page, or a neighbouring panel
        reach = rng.uniform(0.8, 3) * size
        frame = left - reach, top - reach, right + reach, bottom + reach
        sheet.pen.rectangle(frame, outline=230, width=pick(rng, [1, 1, 2, 3]))
    plan = pick_weighted(
        rng, {"flowing": 8, "two columns": 2, "one table": 3, "crowded": 4, "list": 2.2}
    )
    if plan == "crowded":
        composer.crowd((left, top, right, bottom))
    elif plan == "list" and chance(rng, 0.35):  # the last rows of a table, on a page of their own
        composer.fill_with_table((left, top, right, top + size * rng.uniform(0, 6)), "run-on")
    elif plan == "list":  # in a notebook, whose page may also be bare
        if chance(rng, 0.75):
            composer.fill_with_table((left + 100, top + 60, right - 100, bottom - 90), "notebook")
    elif plan == "one table":
        composer.fill_with_table((left, top, right, bottom))
    elif plan == "two columns" and width > 35 * size:
        composer.fill_beside_prose((left, top, right, bottom))
    else:
        composer.fill((left, top, right, bottom), 0 if chance(rng, 0.05) else 0.8)
    furniture.blemish(sheet, composer.face)
    if composer.tables:
        style, top = composer.tables[0].style, composer.tables[0].ys[0]
        is_unruled = style.across == style.down == "none"
        if chance(rng, 0.7 if style.kind == "notebook" else 0.3 * is_unruled):
            _rule_paper(sheet, style.pitch, top)
    elif chance(rng, 0.6):
        _rule_paper(sheet, size * rng.uniform(1.5, 3.5), 0)
    return sheet


def _desk(rng: Rng, shape: Shape) -> Floats:
    """Wood, cloth, tiles or a plain top."""
    grain = smooth_noise(rng, shape, log_uniform(rng, 3, 40), log_uniform(rng, 0.1, 10))
    desk = rng.uniform(0.05, 0.9) * (1 + grain * log_uniform(rng, 0.01, 0.25))
    if chance(rng, 0.75):
        fibre, length = log_uniform(rng, 1, 5), log_uniform(rng, 1, 30)
        level = smooth_noise(rng, shape, fibre, length) * rng.random()
        upright = smooth_noise(rng, shape[::-1], fibre, length).T * rng.random()
        weave = Image.fromarray(level + upright).rotate(
            rng.normal(0, 12), Image.Resampling.BILINEAR
        )
        desk *= 1 + np.asarray(weave) * rng.uniform(0.03, 0.3)
    if chance(rng, 0.1):
        desk[:: int(rng.uniform(4, 60))] *= 0.7
        desk[:, :: int(rng.uniform(4, 60))] *= 0.7
    return desk


def _viewpoint(rng: Rng, shape: Shape, paper: Shape, is_photo: bool) -> NDArray[np.float64]:
    """(rows, columns, 2): the point of the sheet that each node of the view's mesh shows."""
    height, width = shape
    y, x = np.mgrid[0 : height + 1 : _MESH, 0 : width + 1 : _MESH].astype(float)
    x, y = x - width / 2, y - height / 2
    tilt = rng.normal(0, pick(rng, [0.01, 0.03, 0.06, 0.16]) if is_photo else 0.007)
    if is_photo:
        depth = 1 + (rng.normal(0, pick(rng, [0.03, 0.12, 0.22]), 2) / max(shape)) @ np.stack(
            [x, y], 1
        )
        zoom = rng.uniform(0.95, 1.2)
        x, y = x * zoom / depth, y * zoom / depth
        bend, grain = pick(rng, [0, 0.7, 1.5, 3.5]), rng.uniform(2.5, 7)
        x, y = (axis + bend * smooth_noise(rng, x.shape, grain) for axis in (x, y))
        if chance(rng, 0.15):  # a book's page, which curls towards its spine
            y += rng.normal(0, 12) * np.exp((pick(rng, [x, -x]) - width / 2) / rng.uniform(70, 200))
    cos, sin = math.cos(tilt), math.sin(tilt)
    centre = np.array(paper[::-1]) / 2 + rng.normal(0, 15 + (width - paper[1]) / 3, 2)
    return np.asarray(np.stack([cos * x - sin * y, sin * x + cos * y], 2) + centre)


def _warp(
    flat: np.ndarray, nodes: NDArray[np.float64], shrink: int, is_smooth: bool = False
) -> np.ndarray:
    step, (rows, columns) = _MESH // shrink, (side - 1 for side in nodes.shape[:2])
    quads = np.concatenate([nodes[:-1, :-1], nodes[1:, :-1], nodes[1:, 1:], nodes[:-1, 1:]], 2)
    mesh = [
        ((j * step, i * step, (j + 1) * step, (i + 1) * step), quads[i, j].tolist())
        for i, j in itertools.product(range(rows), range(columns))
    ]
    resampling = Image.Resampling.BILINEAR if is_smooth else Image.Resampling.NEAREST
    size = columns * step, rows * step
    return np.asarray(Image.fromarray(flat).transform(size, Image.Transform.MESH, mesh, resampling))


def make_table_page(rng: Rng, faces: Faces, size: float) -> TablePage:
    """With writing of about `size` pixels; see `choose_style`."""
    shape, is_photo = pick(rng, _SHAPES), chance(rng, 0.5)
    share = rng.uniform(0.45, 0.9) if is_photo and chance(rng, 0.3) else 1
    sheet = _compose(rng, faces, (int(shape[0] * share), int(shape[1] * share)), size)
    flat = sheet.picture()
    flat = 1 - 0.85 * flat if chance(rng, 0.03) else flat
    levels = (flat * 254 + 1.5).astype(np.uint8)  # 0 is kept for what lies beyond the sheet
    if not is_photo and chance(rng, 0.55):  # as a PDF is drawn
        image = Image.fromarray(levels)
        if chance(rng, 0.5):
            image = image.transform(
                image.size, Image.Transform.AFFINE, (1, 0, 0.3, 0, 1, 0.3), 2, fillcolor=255
            )
        return TablePage(image, sheet.truth[::2, ::2].copy(), sheet.sizes[2::4, 2::4].copy())
    nodes = _viewpoint(rng, shape, sheet.shape, is_photo)
    seen = _warp(levels, nodes, 1, is_smooth=True)
    beyond = _desk(rng, shape) if share < 1 or (is_photo and chance(rng, 0.6)) else np.float32(1)
    view = np.where(seen > 0, seen / np.float32(255), beyond)
    haze = pick(rng, [0, 0, rng.uniform(0, 0.65)])
    view = (haze + (1 - haze) * view) * rng.uniform(0.35 if is_photo else 0.6, 1)
    if is_photo:
        view *= camera.lighting(rng, shape, pick(rng, [1, 1, 1.25]))
        view *= camera.cast_shadow(rng, shape) if chance(rng, 0.22) else 1
    softest = size * pick(rng, [0.05, 0.08, 0.15 if is_photo else 0.08])
    image = camera.photograph(
        rng, view[None].astype(np.float32), softest, 1, log_uniform(rng, 0.001, 0.015)
    )
    return TablePage(image, _warp(sheet.truth, nodes, 2), _warp(sheet.sizes, nodes, 4))
