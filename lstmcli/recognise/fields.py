"""Transcribing a form's fields. A comb is read as a whole and box by box, since people do not
always keep to one digit in each."""

from collections.abc import Sequence
from typing import NamedTuple

from lstmcli.layout.field_crops import FieldCrop, Marking
from lstmcli.layout.regions import Crop
from lstmcli.network.activations import Floats
from lstmcli.network.model import Model
from lstmcli.page.lines import Framing
from lstmcli.recognise.digits import lone_digit_scores
from lstmcli.recognise.transcript import Transcript, Writing, transcribe

# With the lines rubbed out, wide sides cost nothing, and show a point that the ink finder missed.
_RUBBED_OUT, _AS_PRINTED, _IN_A_BOX = Framing(0.1, 1.25, 0.8), Framing(0.15, 1.25, 0.45), Framing()


class Opinions(NamedTuple):
    """Of a mark that may be one digit."""

    texts: dict[str, float]  # the number reader's
    digits: Floats | None  # the digit model's scores


class FieldWriting(NamedTuple):
    writing: Writing
    as_printed: Transcript | None  # its main line, with the form's own lines left in
    digits: Floats | None  # the digit model's scores for that line
    boxes: list[Opinions | None]  # of a comb
    may_be_print: Sequence[bool]
    marking: Marking


def transcribe_fields(model: Model, crops: Sequence[Crop]) -> list[FieldWriting]:
    fields = [crop for crop in crops if isinstance(crop, FieldCrop)]
    written = [(crop.picture, crop) for crop in fields if crop.picture]
    lines, printed, boxes = (
        iter(transcribe(model, placed, framing))
        for placed, framing in [
            ([(picture, line) for picture, crop in written for line in crop.lines], _RUBBED_OUT),
            ([(crop.as_printed, crop.lines[0]) for crop in fields if crop.as_printed], _AS_PRINTED),
            ([(picture, box) for picture, crop in written for box in crop.boxes if box], _IN_A_BOX),
        ]
    )
    whole = [crop.lines[0] if crop.lines and not crop.boxes else None for crop in fields]
    in_boxes = iter(lone_digit_scores(model, [x for crop in fields for x in crop.boxes if x]))
    return [
        FieldWriting(
            Writing.of(crop, [next(lines) for _ in crop.lines]),
            next(printed) if crop.as_printed else None,
            scores,
            [Opinions(next(boxes).texts, next(in_boxes)) if box else None for box in crop.boxes],
            crop.may_be_print,
            crop.marking,
        )
        for crop, scores in zip(fields, lone_digit_scores(model, whole), strict=True)
    ]
