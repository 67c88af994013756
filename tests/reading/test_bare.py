"""One mark on bare paper is cut out by its shade, and anything else is left to the ink finder."""

import pytest
from PIL import Image, ImageDraw

import lstmcli
from lstmcli.layout import locate
from lstmcli.page.bare import bare_mark
from lstmcli.page.picture import picture_of

SEVEN = [(20, 15), (40, 15), (27, 45)]


def paper(*strokes, ink=40):
    image = Image.new("L", (60, 60), 220)
    for stroke in strokes:
        ImageDraw.Draw(image).line(stroke, ink, 3)
    return image


def test_a_lone_mark_is_cut_to_its_ink():
    image = paper(SEVEN)
    assert bare_mark(picture_of(image)).box == image.point(lambda x: x < 220).getbbox()


@pytest.mark.parametrize(
    "image",
    [
        pytest.param(paper(), id="empty"),
        pytest.param(paper(SEVEN, ink=200), id="faint"),
        pytest.param(paper(SEVEN, [(5, 30), (12, 30)]), id="with a minus"),
        pytest.param(paper([(0, 15), *SEVEN]), id="at the edge"),
        pytest.param(paper([(10, 10), (50, 10), (50, 50), (10, 50), (10, 10)]), id="a box"),
        pytest.param(paper([(30, 10), (30, 50)]), id="a scrap of a line"),
        pytest.param(paper([(30, 30), (34, 34)]), id="a speck"),
        pytest.param(paper(SEVEN, ink=255), id="light ink"),
    ],
)
def test_anything_else_is_left_to_the_ink_finder(image):
    assert bare_mark(picture_of(image)) is None


@pytest.mark.parametrize(
    ("stroke", "is_asked"),
    [(SEVEN, False), ([(15, 45), (22, 15), (30, 45), (38, 15), (45, 45)], True)],
)
def test_the_ink_finder_is_asked_only_about_a_doubtful_one(monkeypatch, stroke, is_asked):
    shown, find_inks = [], locate.find_inks
    monkeypatch.setattr(
        locate, "find_inks", lambda parts, *rest: shown.extend(parts) or find_inks(parts, *rest)
    )
    assert bare_mark(picture_of(paper(stroke)))
    result = lstmcli.predict(paper(stroke))
    assert (bool(shown), result.status == "ok") == (is_asked, not is_asked)
