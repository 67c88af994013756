"""The steps of `predict`: the picture is one region, with one digit in it."""

from dataclasses import dataclass

import numpy as np

from lstmcli.errors import errors_for_path
from lstmcli.inputs.pages import Page
from lstmcli.inputs.sources import Source, source_name
from lstmcli.layout.locate import locate
from lstmcli.layout.regions import Crop, Region
from lstmcli.network.activations import Floats
from lstmcli.network.model import SIDE, Model
from lstmcli.page.fit import fit
from lstmcli.page.ink import AREA
from lstmcli.page.picture import Picture, open_picture
from lstmcli.pipeline import Reader, check_settings, read_page
from lstmcli.recognise.digits import DigitTranscript, run_digit_model, transcribe_digit
from lstmcli.results import PageResult, Result
from lstmcli.verdict.digits import judge_digit

_LEAST_HEIGHT = 26  # pixels in the ink finder's view; a smaller digit would fit into 28×28 blurred


def digit_image(picture: Picture, ink: str = "auto") -> Floats | None:
    """The likeliest mark as a 28×28, with no reader's opinion asked."""
    lines = locate(picture, ink, _LEAST_HEIGHT)
    return fit(lines[0].body) if lines else None


@dataclass(frozen=True)
class DigitReader(Reader[Region, DigitTranscript | None, Result]):
    model: Model
    raw: bool = False
    ink: str = "auto"
    min_confidence: float | None = None  # None for the model's own
    previews: bool = False

    kind = Result
    area = 2 * AREA

    def __post_init__(self) -> None:
        check_settings(self.ink, self.min_confidence)
        self.model.check_takes_images()

    def find_layout(self, picture: Picture) -> Region:
        return Region.whole(picture)

    def cut(self, picture: Picture, layout: Region) -> list[list[Crop]]:
        lines = [] if self.raw else locate(picture, self.ink, _LEAST_HEIGHT)
        return [[Crop(layout, picture, lines)]]

    def recognise(self, crops: list[Crop]) -> list[DigitTranscript | None]:
        [crop] = crops
        if self.raw and crop.picture:
            return [run_digit_model(self.model, crop.picture.raw(self.ink))]
        return [transcribe_digit(self.model, crop, self.previews)]

    def judge(
        self, layout: Region, transcripts: list[DigitTranscript | None]
    ) -> PageResult[Result]:
        least = self.model.min_confidence if self.min_confidence is None else self.min_confidence
        return PageResult([judge_digit(self.model, each, least) for each in transcripts])

    def read(self, source: Source) -> Result:
        self.model.check_reads_digits()
        return read_page(self, Page(source)).readings[0]

    def model_input(self, source: Source) -> tuple[Floats, Result | None]:
        """The 28×28 that `read` settles on, all zeros for a blank, and the verdict if the
        model's outputs are digits."""
        if self.model.reads_digits:
            result = self.read(source)
            image = result.image
        else:
            with errors_for_path(source_name(source)), open_picture(source, self.area) as picture:
                image = picture.raw(self.ink) if self.raw else digit_image(picture, self.ink)
            result = None
        return np.zeros((SIDE, SIDE), np.float32) if image is None else image, result
