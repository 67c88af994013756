"""A piece of writing with the page around it, for a person to read."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from lstmcli.inputs.pages import Page
from lstmcli.network.activations import Floats
from lstmcli.page.filters import quantile
from lstmcli.page.geometry import Box
from lstmcli.page.picture import Picture, open_picture

_FAINTEST = 24.0  # of 255; fainter marks are not magnified any further


class Surroundings(NamedTuple):
    brightness: Floats  # (height, width) from 0 to 1, with the contrast of the writing stretched
    marked: Box  # in its pixels


def _in_picture(box: Box, picture: Picture) -> Box:
    """A fax's pixels are made square in the picture."""
    x, y = (side / stored for side, stored in zip(picture.size, picture.page_size, strict=True))
    return Box(round(box.left * x), round(box.top * y), round(box.right * x), round(box.bottom * y))


def surroundings(
    page: Page, writing: Box | None, zoom: float, size: tuple[int, int]
) -> Surroundings:
    """At most `size`. It shows `zoom` times the `writing`, or the page's crop if that is None,
    and as much more as fits. What is marked is the crop."""
    with open_picture(
        Page(page.source, page.number, page.rotate), 16 * size[0] * size[1]
    ) as picture:
        whole = Box(0, 0, *picture.size)
        crop = page.crop and Box(*page.crop.within(*picture.page_size))
        marked = _in_picture(crop, picture) if crop else whole
        focus = _in_picture(writing, picture) if writing else marked
        wanted = focus.grown((zoom - 1) / 2 * focus.height, (zoom - 1) / 2 * focus.height)
        wanted = wanted.within(whole)
        scale = min(size[0] / max(1, wanted.width), size[1] / max(1, wanted.height))
        spare = size[0] / scale - wanted.width, size[1] / scale - wanted.height
        shown = wanted.grown(spare[0] // 2, spare[1] // 2).within(whole)
        width, height = (max(2, round(side * scale)) for side in (shown.width, shown.height))
        image = picture.resized(shown, (width, height + height % 2))

    def in_image(box: Box) -> Box:
        x, y = image.width / shown.width, image.height / shown.height
        edges = (np.subtract(box, shown[:2] * 2) * [x, y, x, y]).round().astype(int).tolist()
        return Box(*edges).within(Box(0, 0, *image.size))

    return Surroundings(_stretched(image, in_image(focus)), in_image(marked))


def _stretched(image: Image.Image, focus: Box) -> Floats:
    """Ink of any colour is dark in the darkest channel."""
    grey = np.asarray(image, np.float32).min(axis=2)
    near = grey[focus.top : focus.bottom, focus.left : focus.right]
    near = near if near.size > 16 else grey
    dark, middle, light = (quantile(near, share) for share in (0.01, 0.6, 0.99))
    if light - middle > 2 * (middle - dark):  # light ink is shown dark, like any other
        grey, dark, middle = -grey, -light, -middle
    stretched: Floats = (1 - (middle - grey) / max(middle - dark, _FAINTEST)).clip(0, 1)
    return stretched
