"""The steps of `predict`: the picture is one region, with one digit in it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lstmcli.errors import errors_for_path
from lstmcli.inputs.pages import Page
from lstmcli.inputs.sources import Source, source_name
from lstmcli.layout.locate import AT_A_GLANCE, FOR_A_DIGIT, Looks, locate
from lstmcli.layout.regions import Crop, Region
from lstmcli.network.activations import Floats
from lstmcli.network.model import SIDE, Model
from lstmcli.page.fit import fit
from lstmcli.page.picture import Picture, open_picture
from lstmcli.pipeline import check_settings, read_page
from lstmcli.readers.whole import WholePictureReader
from lstmcli.recognise.digits import PLAIN_INK, DigitTranscript, run_digit_model, transcribe_digits
from lstmcli.results.digits import Result
from lstmcli.results.pages import PageResult
from lstmcli.verdict.digits import is_plain, judge_digit


def digit_image(picture: Picture, ink: str = "auto") -> Floats | None:
    """The likeliest mark as a 28×28, with no reader's opinion asked."""
    lines = locate(picture, ink, AT_A_GLANCE)
    if not lines or lines[0].ink.max() < PLAIN_INK:
        lines = locate(picture, ink, FOR_A_DIGIT)
    return fit(lines[0].body) if lines else None


@dataclass(frozen=True)
class DigitReader(WholePictureReader[DigitTranscript | None, Result]):
    model: Model
    raw: bool = False
    ink: str = "auto"
    min_confidence: float | None = None  # None for the model's own
    previews: bool = False

    kind = Result
    area = 2 * AT_A_GLANCE.area
    looks = FOR_A_DIGIT

    def __post_init__(self) -> None:
        check_settings(self.ink, self.min_confidence)
        self.model.check_takes_images()

    def cut_all(self, pictures: Sequence[Picture], looks: Looks) -> list[Crop]:
        if self.raw:
            return [Crop(self.find_layout(picture), picture) for picture in pictures]
        return super().cut_all(pictures, looks)

    def recognise(self, crops: list[Crop]) -> list[DigitTranscript | None]:
        if self.raw:
            images = [crop.picture.raw(self.ink) for crop in crops if crop.picture]
            return list(run_digit_model(self.model, images))
        return transcribe_digits(self.model, crops, self.previews)

    def judge(
        self, layout: Region, transcripts: list[DigitTranscript | None]
    ) -> PageResult[Result]:
        least = self.model.min_confidence if self.min_confidence is None else self.min_confidence
        return PageResult([judge_digit(self.model, each, least) for each in transcripts])

    def transcribe_all(self, pictures: Sequence[Picture]) -> list[DigitTranscript | None]:
        """Most digits are plain at a glance, which takes half the time."""
        seen = self.recognise(self.cut_all(pictures, AT_A_GLANCE))
        again = [n for n, each in enumerate(pictures) if self._needs_more(each, seen[n])]
        for n, finer in zip(
            again, super().transcribe_all([pictures[n] for n in again]), strict=True
        ):
            seen[n] = finer
        return seen

    def _needs_more(self, picture: Picture, seen: DigitTranscript | None) -> bool:
        """Where a digit is small, a glance can miss another. And what is doubtful on bare paper
        may be a digit with a ring or an underline, which only the ink finder leaves out."""
        if seen and seen.line and seen.line.is_by_shade and seen.opinions:
            return judge_digit(self.model, seen, self.model.min_confidence).status != "ok"
        if self.raw or math.prod(picture.size) <= AT_A_GLANCE.area:
            return False
        is_small = AT_A_GLANCE.passes_over(picture, seen.line if seen else None)
        return is_small or not is_plain(self.model, seen)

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
