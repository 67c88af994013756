"""The steps of `read`: the picture is one region, with one number in it."""

import re
from dataclasses import dataclass, field

from lstmcli.layout.locate import locate
from lstmcli.layout.regions import Crop, Region
from lstmcli.network.model import Model
from lstmcli.page.ink import AREA
from lstmcli.page.lines import Framing
from lstmcli.page.picture import Picture
from lstmcli.pipeline import Reader, check_settings
from lstmcli.quantities import UNKNOWN_CONVENTION, Convention
from lstmcli.recognise.transcript import Transcript, Writing, transcribe_main_line
from lstmcli.results import Number, PageResult
from lstmcli.verdict.numbers import Context, judge_number

# With wide sides, so that the reader still sees a 1 that the ink finder took for a ruled line.
FRAMINGS = (Framing(0.1, 1.25, 0.8), Framing(0.15, 1.1, 0.8), Framing(0.06, 1.5, 0.8))
_LEAST_HEIGHT = 14  # pixels, in the ink finder's view


@dataclass(frozen=True)
class NumberSettings:
    """What every reader of numbers is told."""

    model: Model
    ink: str = "auto"
    min_confidence: float | None = None  # None for the model's own
    pattern: re.Pattern[str] | None = None
    convention: Convention = field(default=UNKNOWN_CONVENTION, kw_only=True)

    def __post_init__(self) -> None:
        check_settings(self.ink, self.min_confidence)
        self.convention.check()
        self.model.check_reads_numbers()

    @property
    def context(self) -> Context:
        least = self.model.min_confidence if self.min_confidence is None else self.min_confidence
        return Context(least, self.pattern, self.convention)


class NumberReader(NumberSettings, Reader[Region, Writing, Number]):
    kind = Number
    area = 4 * AREA

    def find_layout(self, picture: Picture) -> Region:
        return Region.whole(picture)

    def cut(self, picture: Picture, layout: Region) -> list[list[Crop]]:
        return [[Crop(layout, picture, locate(picture, self.ink, _LEAST_HEIGHT))]]

    def recognise(self, crops: list[Crop]) -> list[Writing]:
        return [transcribe_main_line(self.model, crop, FRAMINGS) for crop in crops]

    def judge(self, layout: Region, transcripts: list[Writing]) -> PageResult[Number]:
        return PageResult([judge_number(each, self.context) for each in transcripts])

    def transcribe(self, picture: Picture) -> tuple[Transcript, bool] | None:
        """For training: the line that would be judged, and whether it has a rival."""
        [crops] = self.cut(picture, self.find_layout(picture))
        lines = self.recognise(crops)[0].lines
        return (lines[0], len(lines) > 1) if lines else None
