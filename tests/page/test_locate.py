import tracemalloc

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps

import lstmcli
from lstmcli.layout import locate
from lstmcli.page.picture import picture_of
from tests.drawing import rule, sheet, write
from tests.helpers import SEVEN


def reading(image, **options):
    result = lstmcli.predict(image, **options)
    return result.digit if result.status == "ok" else result.status


def shaded(page):
    y, x = np.mgrid[0 : 1 : page.height * 1j, 0 : 1 : page.width * 1j]
    light = 0.65 + 0.25 * np.tanh(12 * (x + 0.4 * y - 0.7))
    noise = np.random.default_rng(0).normal(0, 3, (*light.shape, 1))
    return (np.asarray(page) * light[..., None] + noise).clip(0, 255).astype(np.uint8)


def speckled(page):
    for x, y in np.random.default_rng(1).integers(0, 200, (25, 2)):
        ImageDraw.Draw(page).ellipse([x, y, x + 2, y + 2], "black")
    return page


def boxed(page, cut=(0, 0, 200, 200), angle=2.5):
    ImageDraw.Draw(page).rectangle([20, 20, 180, 180], outline="black", width=4)
    page = page.rotate(angle, Image.Resampling.BICUBIC, fillcolor="white")
    return page.filter(ImageFilter.GaussianBlur(1)).crop(cut)


def tight(page):
    return page.crop(ImageOps.invert(page).getbbox())


SETTINGS = {
    "plain": sheet,
    "pencil": lambda digit: sheet(digit, (200, 200, 200), ink=(165, 165, 165), width=3),
    "chalk": lambda digit: shaded(sheet(digit, (40, 80, 60), ink="white")),
    "shadow": lambda digit: shaded(sheet(digit, ink="navy", width=3)),
    "hairline": lambda digit: write(sheet(size=(600, 600)), digit, 100, 100, 400, width=1),
    "thick": lambda digit: sheet(digit, width=20),
    "specks": lambda digit: speckled(sheet(digit)),
    "ruled": lambda digit: write(rule(sheet(), 27), digit, ink="navy", width=3),
    "squared": lambda digit: shaded(write(rule(sheet(), 13, True, width=1), digit, width=2)),
    "box": lambda digit: boxed(sheet(digit)),
    "cut box": lambda digit: boxed(sheet(digit), (28, 5, 195, 172)),
    "margin": lambda digit: ImageOps.expand(sheet(digit, "black", ink="white"), 50, "white"),
    "on a table": lambda digit: ImageOps.expand(sheet(digit, width=3), 70, "brown").rotate(
        8, fillcolor="brown"
    ),
    "small": lambda digit: write(sheet(size=(2400, 3200)), digit, 1900, 300, 70, "navy", 4),
    "tiny": lambda digit: tight(sheet(digit, width=14)).reduce(7),
}


@pytest.mark.parametrize("digit", [0, 1, 2, 4, 5, 7])
@pytest.mark.parametrize("setting", SETTINGS)
def test_the_digit_is_found(setting, digit):
    assert reading(SETTINGS[setting](digit)) == digit


@pytest.mark.parametrize("digit", [0, 1, 2, 4, 5, 7])
def test_a_tight_crop(digit):
    assert lstmcli.predict(tight(sheet(digit, width=12))).digit == digit


@pytest.mark.parametrize("squared", [False, True])
@pytest.mark.parametrize("digit", [2, 7])
def test_a_stroke_along_a_line_is_kept(digit, squared):
    """The 7's bar and the 2's foot lie exactly on lines. Without them they read as 1 and 7."""
    page = write(
        rule(sheet(size=(600, 800)), 50, squared, width=3), digit, 150, 250, 300, "navy", 4
    )
    assert reading(shaded(page)) == digit


def test_bent_lines_that_stop_at_a_margin():
    lines = np.asarray(rule(sheet(size=(400, 400)), 30, colour=(70, 70, 70), start=70))
    sag = (((np.arange(400) - 200) / 200) ** 2 * 10).astype(int)
    bent = lines[(np.arange(400)[:, None] + sag) % 400, np.arange(400)]
    assert reading(write(Image.fromarray(bent), 0, 120, 90, 200, width=3)) == 0


BLANKS = {
    "white": sheet(),
    "black": sheet(paper="black"),
    "shadow and noise": shaded(sheet()),
    "ruled": shaded(rule(sheet(), 27)),
    "squared": shaded(rule(sheet(), 20, squared=True)),
    "specks": speckled(sheet()),
    "box": boxed(sheet()),
    "one side of a box": boxed(sheet(), (5, 40, 150, 160)),
    "two sides of a box": boxed(sheet(), (40, 5, 195, 160), -3),
    "one pixel": sheet(size=(1, 1)),
}


@pytest.mark.parametrize("name", BLANKS)
def test_nothing_written_is_blank(name):
    result = lstmcli.predict(BLANKS[name])
    assert (result.status, result.digit, result.scores, result.box) == ("blank", None, None, None)


@pytest.mark.parametrize("gap", [90, 170])
@pytest.mark.parametrize("pair", [(1, 2), (4, 0), (7, 7)])
def test_two_digits_are_several(pair, gap):
    assert reading(write(sheet(pair[0], size=(400, 200)), pair[1], left=50 + gap)) == "several"


@pytest.mark.parametrize("x", [6, 12, 48, 54])
def test_a_scrap_of_grid_in_an_empty_cell_is_no_one(x):
    cell = sheet(size=(60, 60))
    ImageDraw.Draw(cell).line([x, 10, x, 52], "black", 3)
    assert "ok" not in (lstmcli.predict(cell).status, lstmcli.read(cell).status)


@pytest.mark.parametrize("count", [2, 3, 12])
def test_a_page_of_small_scattered_digits_is_several(count):
    page = sheet(size=(900, 1200))
    for n in range(count):
        write(page, (2, 0, 4)[n % 3], 80 + n * 330 % 740, 60 + 90 * n * (12 // count), 40, width=5)
    assert reading(page) == "several"


@pytest.mark.parametrize("ink", [0, 255])
def test_a_one_that_runs_from_the_top_edge_to_the_bottom(ink):
    square = np.full((16, 16), 255 - ink, np.uint8)
    square[:, 7:9] = ink
    assert lstmcli.predict(square).digit == 1


def test_a_one_that_touches_the_edge_is_not_dropped():
    assert reading(write(sheet(0), 1, left=-47)) in ("several", "unsure")


@pytest.mark.parametrize("mark", [[15, 100, 45, 100], [36, 146, 44, 146]])
def test_a_minus_or_a_point_is_not_dropped(mark):
    page = sheet(5)
    ImageDraw.Draw(page).line(mark, "black", 8)
    assert "lstmcli read" in lstmcli.predict(page).reason


def test_writing_that_the_edge_cuts_off_does_not_count():
    assert reading(write(sheet(2), 0, left=160)) == 2


@pytest.mark.parametrize("letter", "AHW")
def test_a_letter_is_unsure_whatever_the_threshold(letter):
    result = lstmcli.predict(sheet(letter), min_confidence=0)
    assert result.status == "unsure"
    assert "does not look like a digit" in result.reason


def test_a_scribbled_out_digit_is_unsure():
    page = sheet(2)
    zigzag = [(55 + 90 * (turn % 2), 50 + 11 * turn) for turn in range(10)]
    ImageDraw.Draw(page).line(zigzag, "black", 4)
    assert reading(page) == "unsure"


def test_the_threshold_changes_the_status_and_not_the_digit():
    result = lstmcli.predict(SEVEN, min_confidence=1)
    assert (result.status, result.scores) == ("unsure", lstmcli.predict(SEVEN).scores)


def test_ink_chooses_between_a_dark_and_a_light_mark():
    page = write(sheet(7, "grey", (400, 200)), 2, left=250, ink="white")
    assert (reading(page, ink="dark"), reading(page, ink="light")) == (7, 2)


def test_a_long_strip_takes_little_memory():
    strip = np.random.default_rng(0).integers(0, 256, (14, 50_000), np.uint8)
    tracemalloc.start()
    try:
        assert lstmcli.predict(strip).status != "ok"
        assert tracemalloc.get_traced_memory()[1] < 30e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("seed", range(60))
def test_any_size_and_content_gets_a_verdict(seed):
    rng = np.random.default_rng(seed)
    height, width = np.exp(rng.uniform(0, 6.5, 2)).astype(int)
    cells = rng.integers(0, 256, (*rng.integers(1, 30, 2), 3), np.uint8)
    cells = cells if seed % 2 else np.uint8(cells[..., 0] > 40) * 255
    result = lstmcli.predict(Image.fromarray(cells).resize((width, height), seed % 3))
    if result.status in ("ok", "unsure"):
        left, top, right, bottom = result.box
        assert 0 <= left < right <= width
        assert 0 <= top < bottom <= height
    else:
        assert result.status in ("blank", "several")


def test_a_glance_leaves_a_small_digit_to_the_closer_looks(monkeypatch):
    page = sheet(size=(900, 1200))
    write(page, 2, 400, 500, 60, width=6)
    assert reading(page) == 2
    monkeypatch.setattr(locate, "find_ink", lambda *_: pytest.fail("it looked again"))
    assert locate.locate(picture_of(page), "auto", locate.AT_A_GLANCE) == []
