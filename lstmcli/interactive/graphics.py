"""Real pictures, in a terminal that has Sixel or kitty's graphics."""

import logging
import os
from typing import Any


def picture_widget() -> Any:
    """The class of a widget for an image, or None. It asks the terminal, so call it before an
    app runs."""
    if os.environ.get("NO_COLOR") or os.environ.get("LSTMCLI_PICTURES") == "0":
        return None
    if {"TMUX", "STY"} & set(os.environ) or os.environ.get("TERM_PROGRAM") == "Apple_Terminal":
        return None  # these would show the question itself, as a title or as text
    logging.getLogger("textual_image").setLevel(logging.ERROR)  # or it tells of each silence
    from textual_image import renderable

    if renderable.Image not in (renderable.SixelImage, renderable.TGPImage):
        return None
    from textual_image.widget import Image

    return Image
