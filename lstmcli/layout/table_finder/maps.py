"""What the layout network is shown of a page, and the maps that it gives back."""

import functools
import math
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageFilter

from lstmcli.engine import tuned
from lstmcli.network.activations import ACTIVATIONS, Floats
from lstmcli.network.layers import DepthToSpace, Upsample
from lstmcli.network.modelfile import bundled_model
from lstmcli.page.filters import Array, runs
from lstmcli.page.geometry import Box
from lstmcli.page.ink import contrasts
from lstmcli.page.picture import Picture

SIZE = 10  # pixels: writing of this size, between a digit's height and a row's, is seen best
# The network gives a pixel for every 4×4 of its input. The fine maps have 2×2 values in each.
FINE_MAPS = "row divider", "column divider", "writing"
COARSE_MAPS = "table", "number", "struck out", "sideways", "size"
CHANNELS = (*(f"{name} {part}" for part in range(4) for name in FINE_MAPS), *COARSE_MAPS)

_COARSENING, _BLUR = 8, 1.2  # a pixel's surroundings reach about their product, in pixels
_SPECK = 8  # pixels of the maps; less writing is not even a digit


def contrast(grey: Image.Image) -> Floats:
    """The network's input (height, width): how much darker than its surroundings each pixel is."""
    blurred = grey.reduce(_COARSENING).filter(ImageFilter.GaussianBlur(_BLUR))
    around = np.asarray(blurred.resize(grey.size, Image.Resampling.BILINEAR))
    return np.asarray(contrasts().take(around * np.uint16(256) + np.asarray(grey)))


@dataclass(frozen=True)
class Maps:
    """Of a part of a picture, with a pixel for every 2×2 that the network saw. All are chances,
    but for the last two."""

    row_divider: Floats  # between two rows, whether or not a line is printed there
    column_divider: Floats
    writing: Floats  # within a line of writing
    table: Floats
    number: Floats  # that the writing here is a number
    struck: Floats  # that it is struck out
    sideways: Floats  # that it runs up or down
    size: Floats  # of the writing here, in the picture's pixels
    darkness: Floats  # the `contrast` that the network was shown
    scale: float  # the network's pixels for each of the picture's
    matrix: Array  # (3, 2): from x, y and 1 in the maps to x and y in the picture
    faintest: float = 0  # the least contrast that the network was shown

    @property
    def tilt(self) -> float:
        return float(self.matrix[0, 1] / self.matrix[0, 0])

    def in_picture(self, points: Array) -> Array:
        """`points` (..., 2) are x and y, where a pixel's middle is at a half."""
        return np.asarray(points @ self.matrix[:2] + self.matrix[2])

    @functools.cached_property
    def lines(self) -> Array:
        """(n, 4, 2): each line of writing's corners in the picture, clockwise from its top left."""
        _, _, lengths, labels, boxes = runs(self.writing > 0.5)
        boxes = boxes[np.bincount(labels, lengths) >= _SPECK]
        return self.in_picture(boxes[:, [[0, 1], [2, 1], [2, 3], [0, 3]]])

    def in_maps(self, points: Array) -> Array:
        return np.asarray((points - self.matrix[2]) @ np.linalg.inv(self.matrix[:2]))


def _levelled(page: Floats, tilt: float) -> tuple[Floats, Array]:
    """Turned so that lines of slope `tilt` are level, and the matrix that leads back."""
    if not tilt:
        return page, np.eye(3, 2)
    back = np.array([[1, tilt], [-tilt, 1]]) / math.hypot(1, tilt)
    sides = np.array(page.shape[::-1])
    size = np.ceil(sides @ np.abs(back))
    matrix = np.vstack([back, sides / 2 - size / 2 @ back])
    turned = Image.fromarray(page).transform(
        (int(size[0]), int(size[1])),
        Image.Transform.AFFINE,
        matrix.T.ravel().tolist(),
        Image.Resampling.BICUBIC,
    )
    return np.asarray(turned), matrix


def find_maps(
    picture: Picture, box: Box, scale: float, tilt: float = 0, faintest: float = 0
) -> Maps:
    """The network's view of `box`, at `scale` and with lines of slope `tilt` made level.
    It is not shown contrast below `faintest`."""
    model = bundled_model("layout")
    size = max(1, round(box.width * scale)), max(1, round(box.height * scale))
    page, matrix = _levelled(contrast(picture.resized(box, size, "L")), tilt)
    if faintest:
        page = np.where(np.abs(page) < faintest, np.float32(0), page)
    padding = [(0, -side % n) for side, n in zip(page.shape, model.size_multiple, strict=True)]
    height, width = (-(-side // 4) for side in page.shape)
    page = np.pad(page, padding)
    logits = tuned.run(model, page[..., None])[:height, :width]
    darkness = np.asarray(Image.fromarray(page).reduce(2))[: 2 * height, : 2 * width]

    chances = ACTIVATIONS["sigmoid"](logits[..., :-1])
    sizes = SIZE / scale * np.exp2(logits[..., -1:].clip(-4, 4))
    fine = DepthToSpace().apply(chances[..., : 4 * len(FINE_MAPS)])
    coarse = Upsample().apply(np.dstack([chances[..., 4 * len(FINE_MAPS) :], sizes]))
    matrix = matrix * [[2], [2], [1]] * (box.width / size[0], box.height / size[1])
    matrix[2] += box[:2]
    rows, columns, writing = np.moveaxis(fine, 2, 0)
    table, number, struck, sideways, sizes = np.moveaxis(coarse, 2, 0)
    return Maps(
        rows,
        columns,
        writing,
        table,
        number,
        struck,
        sideways,
        sizes,
        darkness,
        scale,
        matrix,
        faintest,
    )
