"""Reading one image: decode, locate, run the model, give a verdict."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from lstmcli.errors import Error, errors_for_path
from lstmcli.imaging.locate import AREA, Crop, looks
from lstmcli.inputs.pictures import Picture, Source, open_picture, source_name
from lstmcli.network.activations import Floats
from lstmcli.network.model import SIDE, Model
from lstmcli.reading.result import Result, failure
from lstmcli.reading.verdict import judge


@dataclass(frozen=True)
class Reader:
    model: Model
    raw: bool = False
    ink: str = "auto"
    min_confidence: float | None = None  # None for the model's own

    def __post_init__(self) -> None:
        if self.ink not in ("auto", "dark", "light"):
            raise Error(f"ink must be 'auto', 'dark' or 'light', not {self.ink!r}")
        if self.min_confidence is not None and not 0 <= self.min_confidence <= 1:
            raise Error(f"min_confidence must be from 0 to 1, not {self.min_confidence}")
        self.model.check_takes_images()

    def _looks(self, picture: Picture) -> Iterator[list[Crop]]:
        return iter([[Crop(picture.raw(self.ink), None)]]) if self.raw else looks(picture, self.ink)

    def read(self, source: Source) -> Result:
        self.model.check_reads_digits()
        threshold = (
            self.model.min_confidence if self.min_confidence is None else self.min_confidence
        )
        name = source_name(source)
        with errors_for_path(name), open_picture(source, AREA) as picture:
            result = judge(self.model, self._looks(picture), threshold)
        notes = [result.reason] if result.reason else []
        if picture.has_more_pages:
            notes.append("only the first page was read; split the file to read the others")
        return replace(result, path=name, reason="; ".join(notes) or None)

    def record(self, source: Source | Error) -> Result:
        """Like `read`, but a failure is a result too."""
        try:
            return failure(source) if isinstance(source, Error) else self.read(source)
        except Error as error:
            return failure(error)

    def model_input(self, source: Source) -> tuple[Floats, Result | None]:
        """The 28×28 that `read` settles on, all zeros for a blank, and the verdict if the
        model's outputs are digits."""
        blank = np.zeros((SIDE, SIDE), np.float32)
        if self.model.reads_digits:
            result = self.read(source)
            return blank if result.image is None else result.image, result
        with errors_for_path(source_name(source)), open_picture(source, AREA) as picture:
            return next((crops[0].image for crops in self._looks(picture)), blank), None
