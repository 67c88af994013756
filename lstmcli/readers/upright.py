"""Which way up a page is, by how well some of its lines of writing read each way."""

import numpy as np
from PIL import Image

from lstmcli.layout.table_finder.looks import look_at_page
from lstmcli.layout.table_finder.maps import Maps
from lstmcli.network.model import Model
from lstmcli.notation import is_number, is_print
from lstmcli.page.filters import Array
from lstmcli.page.picture import Picture
from lstmcli.readers.strips import cut_strip, transcribe_strips
from lstmcli.recognise.ctc import likeliest
from lstmcli.recognise.transcript import Transcript

_MAY_BE_SIDEWAYS = 0.25  # the layout network's mean chance, above which that is tried
_MORE_SIDEWAYS = 0.1  # no page is turned so that this chance rises by more
_SAMPLE = 48  # lines
_STEP = 12  # of them are read at a time, until the way is plain
# How strongly a digit says that it is upright. The others look like digits upside down too, and a
# tick on its side is like a 7.
_TELLING = {"3": 1.0, "4": 1.0, "7": 0.6, "2": 0.4, "5": 0.4}
_ANY_NUMBER, _A_LETTER, _MOST_FOR_A_LINE = 0.1, 0.5, 2.0
_SURELY_UPRIGHT = 0.7  # for each line; writing that is upside down never reads so well
_AT_A_GLANCE = 0.6  # the same for numbers alone
_LONGEST = 5  # heights of a line, which tell as much as all of it
_PLAIN_LEAD = (2.0, 4.0)  # times the other way's score, and this much more
_LEAST_LEAD = (1.5, 1.5)  # over the page as it is, to turn it at all


def _evidence(transcript: Transcript) -> float:
    text, chance = likeliest(transcript.texts)
    if is_number(text):
        telling = _ANY_NUMBER + sum(_TELLING.get(digit, 0) for digit in text)
    else:
        telling = _A_LETTER * is_print(text) * max(0, len(text) - 2)
    return chance**2 * min(telling, _MOST_FOR_A_LINE)


def _legibility(model: Model, images: list[Image.Image]) -> float:
    return sum(map(_evidence, transcribe_strips(model, images)))


def _leads(score: float, other: float, lead: tuple[float, float]) -> bool:
    return score > max(lead[0] * other, other + lead[1])


def _is_plain(*scores: float) -> bool:
    return _leads(max(scores), min(scores), _PLAIN_LEAD)


def _spread(quads: Array) -> Array:
    """In steps of the golden ratio, so that the first few come from all over the page."""
    return quads[np.argsort(np.arange(len(quads)) * 0.618034 % 1)]


def _is_upright_at_a_glance(model: Model, picture: Picture, page: Maps) -> bool:
    """Most pages are, by a few of their numbers and the quick reader alone."""
    quads = page.lines
    x, y = page.in_maps(quads.mean(axis=1)).astype(int).T
    numbers = _spread(quads[page.number[y, x] > 0.5])[:_STEP]
    if len(numbers) < _STEP or _sideways(page) > _MAY_BE_SIDEWAYS:
        return False
    images = [cut_strip(picture, quad, _LONGEST) for quad in numbers]
    return _legibility(model.quick or model, images) > _AT_A_GLANCE * _STEP


def _scores(model: Model, picture: Picture, page: Maps) -> tuple[float, float]:
    """As it is and upside down, as if for a whole sample."""
    sample = _spread(page.lines)[:_SAMPLE]
    upright, inverted, count = 0.0, 0.0, 0
    while count < len(sample) and not _is_plain(upright, inverted):
        images = [cut_strip(picture, quad, _LONGEST) for quad in sample[count : count + _STEP]]
        upright, count = upright + _legibility(model, images), count + len(images)
        if upright < _SURELY_UPRIGHT * max(count, _STEP):
            inverted += _legibility(model, [image.rotate(180) for image in images])
    whole = len(sample) / max(1, count)
    return upright * whole, inverted * whole


def _sideways(page: Maps) -> float:
    return float(np.average(page.sideways, weights=page.writing + 1e-6))


def set_upright(model: Model, picture: Picture, page: Maps) -> Maps:
    """Turns the picture, but only on strong evidence. Gives its maps as it then is."""
    if _is_upright_at_a_glance(model, picture, page):
        return page
    scores = dict(zip((0, 180), _scores(model, picture, page), strict=True))
    looks, turned = {0: page}, 0
    if _sideways(page) > _MAY_BE_SIDEWAYS or not _is_plain(scores[0], scores[180]):
        picture.turn(turned := 90)
        looks[90] = look_at_page(picture)
        if _sideways(looks[90]) < _sideways(page) + _MORE_SIDEWAYS:
            scores[90], scores[270] = _scores(model, picture, looks[90])
    best = max(scores, key=scores.__getitem__)
    degrees = best if _leads(scores[best], scores[0], _LEAST_LEAD) else 0
    if degrees != turned:
        picture.turn((degrees - turned) % 360)
    return looks.get(degrees) or look_at_page(picture)
