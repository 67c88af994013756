"""From several readings of a field to one chance for each text."""

import heapq
import re
from collections.abc import Iterator, Sequence

from lstmcli.notation import NO_NUMBER, STRUCK, as_shown
from lstmcli.recognise.ctc import Texts, added
from lstmcli.recognise.fields import FieldWriting, Opinions
from lstmcli.verdict.lone_digits import with_digit_scores

# The weights of a field's readings.
_RUBBED_OUT, _AS_PRINTED, _BY_BOXES = 1.0, 1.0, 2.0
_FILLER = re.compile("[Xx/=-]*")  # what people put in a box that they do not use
_CROSSED = 0.8  # the chance that what is no number, or is struck out, is only such a filler
_STRAY_POINT = 0.5  # that a point among a comb's digits means nothing
_OUT_OF_PLACE = 0.15  # the weight, in a comb, of a text with other signs or letters
_BEAM = 30  # texts


def _without_fillers(texts: Texts, keeps_minus: bool) -> Iterator[tuple[str, float]]:
    for text, chance in texts.items():
        shown = as_shown(text).replace(" ", "")
        if re.fullmatch(f"[{STRUCK}{NO_NUMBER}X]+[0-9]+", shown):
            yield re.sub("[^0-9]", "", shown), chance * _CROSSED
            chance *= 1 - _CROSSED
        bare = re.sub("^[Xx/=-]+|[Xx/=-]+$", "", shown)
        if keeps_minus and bare and shown.startswith("-"):
            bare = f"-{bare}"
        if re.fullmatch("[0-9]+[.,][0-9.,]+", bare):
            yield re.sub("[.,]", "", bare), chance * _STRAY_POINT
            chance *= 1 - _STRAY_POINT
        yield bare if not any(map(str.isalpha, bare)) else text, chance


def _as_in_a_comb(texts: Texts, keeps_minus: bool) -> Texts:
    """Digits are likelier there than 3° or 5o, but no likelier than a crossing-out."""
    plain = added(_without_fillers(texts, keeps_minus))
    usual = f"-?[0-9.,{STRUCK}{NO_NUMBER}]*"
    weighted = {t: p * (1 if re.fullmatch(usual, t) else _OUT_OF_PLACE) for t, p in plain.items()}
    scale = sum(plain.values()) / max(sum(weighted.values()), 1e-9)
    return {text: chance * scale for text, chance in weighted.items()}


def _in_box(opinions: Opinions | None) -> Iterator[tuple[str, float]]:
    """A filler is an X, whatever it looks like, but for a dash, which may be a minus."""
    for text, chance in with_digit_scores(*opinions).items() if opinions else [("", 1.0)]:
        if not opinions or text == "-":
            yield text, chance
        elif _FILLER.fullmatch(as_shown(text)):
            yield "X", chance
        elif not text.strip(NO_NUMBER + STRUCK):
            yield from [("X", chance * _CROSSED), (text, chance * (1 - _CROSSED))]
        else:
            yield text, chance


def _by_boxes(boxes: Sequence[Opinions | None]) -> Texts:
    texts = {"": 1.0}
    for box in boxes:
        own = added(_in_box(box))
        longer = added((a + b, p * q) for a, p in texts.items() for b, q in own.items())
        texts = dict(heapq.nlargest(_BEAM, longer.items(), key=lambda pair: pair[1]))
    return texts


def texts_of(field: FieldWriting, keeps_minus: bool) -> Texts:
    """Of its main line. In a comb, a dash before the digits is a filler unless `keeps_minus`."""
    assert field.as_printed
    views = [(field.writing.lines[0].texts, _RUBBED_OUT), (field.as_printed.texts, _AS_PRINTED)]
    if field.boxes:
        views.append((_by_boxes(field.boxes), _BY_BOXES))
        views = [(_as_in_a_comb(texts, keeps_minus), weight) for texts, weight in views]
    total = sum(weight for _, weight in views)
    texts = added((text, p * weight / total) for own, weight in views for text, p in own.items())
    return with_digit_scores(texts, field.digits)
