"""The peer: PP-OCR's recogniser as `rapidocr` ships it, on one thread, held to our characters."""

from importlib.metadata import files
from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image, ImageOps

from lstmcli.recognise.ctc import collapse

HEIGHT, NARROWEST, WIDEST = 48, 96, 320
CHARACTERS = "0123456789.,-/"


class Recogniser:
    def __init__(self) -> None:
        [model] = [file for file in files("rapidocr") or [] if file.match("*rec*.onnx")]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(str(model.locate()), options)
        characters = self.session.get_modelmeta().custom_metadata_map["character"].splitlines()
        self.columns = [0, *(1 + characters.index(each) for each in CHARACTERS)]  # 0 is the blank

    def read_digit(self, path: Path) -> str:
        return str(self._scores(path)[:, 1:11].max(axis=0).argmax())

    def read_number(self, path: Path) -> str:
        best = self._scores(path).argmax(axis=1).tolist()
        return collapse(best, ["", *CHARACTERS]).rstrip(".,-/")

    def _scores(self, path: Path) -> np.ndarray:
        upright = ImageOps.exif_transpose(Image.open(path)).convert("RGBA")
        page = Image.new("RGB", upright.size, "white")
        page.paste(upright, mask=upright)
        width = int(np.clip(round(HEIGHT * page.width / page.height), 16, WIDEST))
        line = np.asarray(page.resize((width, HEIGHT), Image.Resampling.BILINEAR), np.float32)
        planes = line.transpose(2, 0, 1)[::-1] / 127.5 - 1  # blue, green, red, from -1 to 1
        padded = np.pad(planes, [(0, 0), (0, 0), (0, max(0, NARROWEST - width))])
        [[scores]] = self.session.run(None, {self.session.get_inputs()[0].name: padded[None]})
        return scores[:, self.columns]
