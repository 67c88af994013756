"""What a port was fed, with none of the rounding that reading a digit can afford."""

import re

import numpy as np

from lstmcli.errors import Error, errors_for_path
from lstmcli.inputs.sequences import is_sequence, load_sequence
from lstmcli.inputs.sources import Contents, open_source, reopenable
from lstmcli.network.activations import Floats
from lstmcli.network.model import SIDE, Model
from lstmcli.page.picture import open_picture

_MAX_PGM_BYTES = 1_000_000  # ample for 28×28 pixels and their comments
_COMMENT = rb"#[^\r\n]*+"
_PGM_HEADER = re.compile(rb"P([25])(?:(?:\s|%b)++(\d{1,9}+)){3}\s" % _COMMENT)


def read_input(source: str | Contents, model: Model) -> Floats:
    """(steps, inputs), from a sequence file or a 28×28 image."""
    if isinstance(source, str) and is_sequence(source):
        return load_sequence(source, model)
    model.check_takes_images()
    with errors_for_path(source if isinstance(source, str) else source.name):
        source = reopenable(source)
        with open_picture(source, SIDE**2) as picture:
            pixels = picture.raw()  # which also checks that the image is sound, and its size
        with open_source(source) as file:
            header = _PGM_HEADER.match(file.read(_MAX_PGM_BYTES))
        return (_pgm_pixels(header) if header else pixels) * np.float32(model.white)


def _pgm_pixels(header: re.Match[bytes]) -> Floats:
    """Each pixel over the file's own maximum, as the exported example takes it. Pillow would
    round that to a multiple of 1/255."""
    body, white = header.string[header.end() :], int(header[2])
    try:
        if header[1] == b"2":
            levels = np.array(re.sub(_COMMENT, b"", body).split()[: SIDE**2], np.float32)
        else:
            levels = np.frombuffer(body, ">u2" if white > 255 else "u1", SIDE**2).astype(np.float32)
        return levels.reshape(SIDE, SIDE) / np.float32(white)
    except ValueError as error:
        raise Error("its pixels are cut short or damaged; save it again") from error
