"""Reading one image: decode, locate, run the model, give a verdict."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lstmcli.errors import Error, errors_for_path
from lstmcli.imaging.locate import AREA, Crop, looks
from lstmcli.inputs.pages import Page
from lstmcli.inputs.pictures import Picture, open_picture
from lstmcli.inputs.sources import Source, source_name
from lstmcli.network.activations import Floats
from lstmcli.network.model import SIDE, Model
from lstmcli.reading.batch import read_page
from lstmcli.reading.result import Result
from lstmcli.reading.verdict import judge


@dataclass(frozen=True)
class Reader:
    model: Model
    raw: bool = False
    ink: str = "auto"
    min_confidence: float | None = None  # None for the model's own

    result_type = Result
    area = AREA

    def __post_init__(self) -> None:
        if self.ink not in ("auto", "dark", "light"):
            raise Error(f"ink must be 'auto', 'dark' or 'light', not {self.ink!r}")
        if self.min_confidence is not None and not 0 <= self.min_confidence <= 1:
            raise Error(f"min_confidence must be from 0 to 1, not {self.min_confidence}")
        self.model.check_takes_images()

    def _looks(self, picture: Picture) -> Iterator[list[Crop]]:
        return iter([[Crop(picture.raw(self.ink), None)]]) if self.raw else looks(picture, self.ink)

    def read_picture(self, picture: Picture) -> list[Result]:
        if self.raw and not np.ptp(image := picture.raw(self.ink)):
            return [Result(None, "blank", reason="every pixel is the same", image=image)]
        threshold = (
            self.model.min_confidence if self.min_confidence is None else self.min_confidence
        )
        return [judge(self.model, self._looks(picture), threshold)]

    def read(self, source: Source) -> Result:
        self.model.check_reads_digits()
        return read_page(self, Page(source))[0]

    def model_input(self, source: Source) -> tuple[Floats, Result | None]:
        """The 28×28 that `read` settles on, all zeros for a blank, and the verdict if the
        model's outputs are digits."""
        blank = np.zeros((SIDE, SIDE), np.float32)
        if self.model.reads_digits:
            result = self.read(source)
            return blank if result.image is None else result.image, result
        with errors_for_path(source_name(source)), open_picture(source, AREA) as picture:
            return next((crops[0].image for crops in self._looks(picture)), blank), None
