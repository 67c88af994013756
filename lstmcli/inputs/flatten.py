"""Any Pillow mode to L or RGB, without losing ink that lives in depth or transparency."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, ImageStat

from lstmcli.errors import Error

_PHOTOMETRIC, _WHITE_IS_ZERO = 262, 0  # a TIFF tag, and one of its values
_WHITE_LEVELS = (1, 255, 1023, 4095, 16383, 65535)  # what deep images commonly call white


def flatten(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        return _from_deep_grey(image)
    if image.has_transparency_data:
        return _without_alpha(image if image.mode == "RGBA" else image.convert("RGBA"))
    if image.mode in ("L", "RGB"):
        return image
    if image.mode == "LAB":
        return image.getchannel("L")
    return image.convert("L" if image.mode == "1" else "RGB")


def _from_deep_grey(image: Image.Image) -> Image.Image:
    """At these depths Pillow heeds neither a TIFF's WhiteIsZero nor a PNG's transparent grey."""
    grey = _to_eight_bits(image)
    if getattr(image, "tag_v2", {}).get(_PHOTOMETRIC) == _WHITE_IS_ZERO:
        return ImageOps.invert(grey)
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(np.asarray(image) != image.info["transparency"]))
        return _without_alpha(grey.convert("RGBA"))
    return grey


def _to_eight_bits(image: Image.Image) -> Image.Image:
    """Pillow would clip at 255, and a file seldom says how much of its range it uses."""
    values = np.nan_to_num(np.array(image, np.float32), copy=False, posinf=0, neginf=0)
    values -= min(values.min(), 0)
    peak = float(values.max())
    values *= 255 / next((white for white in _WHITE_LEVELS if white >= peak), peak)
    return Image.fromarray(values.round(out=values).astype(np.uint8))


def _without_alpha(image: Image.Image) -> Image.Image:
    alpha = image.getchannel("A")
    least, most = cast(tuple[int, int], alpha.getextrema())
    if least == most:  # the same everywhere, so it says nothing
        return image.convert("RGB") if least else Image.new("L", image.size, 255)
    middle = (least + most) / 2
    solid = alpha.point([255 * int(level > middle) for level in range(256)])
    left, top, right, bottom = solid.getbbox() or (0, 0, 1, 1)
    filled = sum(alpha.histogram()[int(middle) + 1 :]) / ((right - left) * (bottom - top))
    visible = ImageStat.Stat(image.convert("RGB"), solid)
    if filled > 0.6 and max(high - low for low, high in visible.extrema) > 32:
        # The opaque part is a sheet with writing on it: carry its colour outwards.
        sheet = Image.new("RGB", image.size, tuple(visible.median))
        sheet.paste(image, mask=alpha)
        return sheet
    # The opaque part is the ink. It keeps its tone, so that --ink means what it says.
    return alpha if sum(visible.mean) > 3 * 128 else ImageOps.invert(alpha)


def from_array(array: NDArray[Any]) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[:, :, 0]
    if not array.size or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= 4)):
        raise Error(f"an image array is height × width, or × 3 or 4 channels, not {array.shape}")
    white = 255 if array.dtype.kind in "iu" and array.max() != 1 else 1  # 0s and 1s are a mask
    if array.dtype.kind not in "iufb" or not (array.min() >= 0 and array.max() <= white):
        raise Error("an image array holds uint8, or floats from 0 to 1; scale it first")
    return Image.fromarray((array if white == 255 else np.rint(array * 255.0)).astype(np.uint8))
