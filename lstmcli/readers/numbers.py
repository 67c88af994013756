"""The steps of `read`: the picture is one region, with one number in it."""

import re
from dataclasses import dataclass, field

from lstmcli.layout.locate import FOR_A_NUMBER
from lstmcli.layout.regions import Crop, Region
from lstmcli.network.model import Model
from lstmcli.page.lines import Framing
from lstmcli.page.picture import Picture
from lstmcli.pipeline import check_settings
from lstmcli.quantities import UNKNOWN_CONVENTION, Convention
from lstmcli.readers.whole import WholePictureReader
from lstmcli.recognise.transcript import Transcript, Writing, transcribe_main_lines
from lstmcli.results.numbers import Number
from lstmcli.results.pages import PageResult
from lstmcli.verdict.numbers import Context, judge_number

# With wide sides, so that the reader still sees a 1 that the ink finder took for a ruled line.
FRAMINGS = (Framing(0.1, 1.25, 0.8), Framing(0.15, 1.1, 0.8), Framing(0.06, 1.5, 0.8))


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


class NumberReader(NumberSettings, WholePictureReader[Writing, Number]):
    kind = Number
    area = 4 * FOR_A_NUMBER.area
    looks = FOR_A_NUMBER

    def recognise(self, crops: list[Crop]) -> list[Writing]:
        # Over two more framings, the quick reader alone does as well as both.
        return transcribe_main_lines(self.model, crops, FRAMINGS, in_haste=True)

    def judge(self, layout: Region, transcripts: list[Writing]) -> PageResult[Number]:
        return PageResult([judge_number(each, self.context) for each in transcripts])

    def transcribe(self, picture: Picture) -> tuple[Transcript, bool] | None:
        """For training: the line that would be judged, and whether it has a rival."""
        lines = self.transcribe_all([picture])[0].lines
        return (lines[0], len(lines) > 1) if lines else None
