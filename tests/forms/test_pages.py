"""Aligning and cutting drawn pages. The reader is a fake, which reads any writing as 7."""

import functools

import numpy as np
import pytest
from PIL import Image, ImageChops, ImageDraw, ImageOps

from lstmcli import reasons
from lstmcli.batch import read_pages
from lstmcli.inputs.pages import Page
from lstmcli.page.picture import picture_of
from lstmcli.readers.forms import FormReader
from lstmcli.verdict.forms import form_of
from lstmcli_samples import make_forms
from lstmcli_samples.make_forms import FIELDS, blank, filled, photograph
from tests.fakes import always
from tests.helpers import SAMPLES

TEXTS = {"counter": "Ben", "hours": "4", "rain": "v", "cars": "  7"}
STATUSES = ["ok", "ok", "ok", "blank", "ok", "blank", "blank"]


@pytest.fixture(scope="module")
def reader_of(tmp_path_factory):
    @functools.cache
    def reader(is_filled_in=False):
        folder = tmp_path_factory.mktemp("form")
        (written(seed=9, total="123") if is_filled_in else blank()).save(folder / "a.png")
        (folder / "a.toml").write_text(make_forms.template("a.png", checks=[]))
        return FormReader.of(folder / "a.toml", always("7"), min_confidence=0.5)

    return reader


def written(seed=0, **more):
    return filled(TEXTS | more, np.random.default_rng(seed))


def read(reader, image):
    [page] = read_pages(reader, [Page(image)], 1)
    return form_of(page)


def statuses(form):
    return [field.status for field in form.fields.values()]


@pytest.mark.parametrize(("turn", "slant", "bend"), [(90, 0.04, 5), (200, 0.12, 10)])
def test_a_slanted_bent_and_turned_photo_is_laid_over_its_form(reader_of, turn, slant, bend):
    """The same photo of a page with a dot in one field shows where that field is."""

    def photo(page):
        return photograph(page, np.random.default_rng(turn), slant, bend).rotate(turn, expand=True)

    form, dotted = read(reader_of(), photo(written())), Image.new("RGB", make_forms.PAGE)
    assert statuses(form) == STATUSES
    ImageDraw.Draw(dotted).circle(FIELDS["total"][1][2:], 5, "blue")
    where = np.argwhere(np.asarray(photo(dotted))[..., 2] > 110).mean(axis=0)[::-1]
    np.testing.assert_allclose(form.fields["total"].outline[2], where, atol=3)


def test_the_templates_picture_may_be_filled_in(reader_of):
    reader = reader_of(is_filled_in=True)
    assert statuses(read(reader, written())) == STATUSES
    itself = read(reader, written(seed=9, total="123"))
    assert (itself.fields["counter"].status, itself.fields["rain"].text) == ("ok", "1")
    assert itself.fields["total"].text
    empty = read(reader, blank())
    assert (empty.status, empty.fields["rain"].text) == ("blank", "0")


def test_a_watermark_is_no_writing_and_pencil_on_it_is(tmp_path):
    def marked(page, shift):
        stripes = Image.new("RGB", page.size, "white")
        for x in range(shift, 2000, 37):
            ImageDraw.Draw(stripes).line((x, 0, x - 400, 1300), (228,) * 3, 9)
        return ImageChops.multiply(page, stripes)

    marked(blank(), 0).save(tmp_path / "a.png")
    (tmp_path / "a.toml").write_text(make_forms.template("a.png", checks=[]))
    page = filled(TEXTS, np.random.default_rng(0), colour=(150,) * 3)
    reader = FormReader.of(tmp_path / "a.toml", always("7"), min_confidence=0.5)
    form = read(reader, marked(page, 3))
    assert [field.text for field in form.fields.values()] == [None, "7", "1", None, "7", None, None]
    assert statuses(form).count("blank") == 3


def test_a_field_that_cannot_be_seen_is_never_blank(reader_of):
    page = written()
    page.paste("white", (560, 330, 900, 480))
    fields = read(reader_of(), page.crop((0, 0, 1000, 850))).fields
    doubts = {name: field.reasons[0] for name, field in fields.items() if field.status == "unsure"}
    assert doubts.pop("counter", reasons.HIDDEN) == reasons.HIDDEN
    assert doubts == {"rain": reasons.HIDDEN, "lorries": reasons.OUTSIDE, "total": reasons.OUTSIDE}
    assert (fields["rain"].text, fields["total"].box) == (None, None)


def other_form_with_the_same_heading():
    fields = {
        f"q{n}": (f"Q{n}", (400, 300 + 75 * n, 560, 350 + 75 * n), "number") for n in range(9)
    }
    return blank(fields, notes=[])


@pytest.mark.parametrize(
    "page",
    [
        other_form_with_the_same_heading,
        lambda: ImageOps.mirror(written()),
        lambda: Image.open(SAMPLES / "tables/marks.jpg"),
        lambda: Image.new("L", (3, 2000), 255),
    ],
)
def test_another_page_is_an_error_with_no_fields(reader_of, page):
    form = read(reader_of(), page())
    assert (form.status, form.fields, form.checks) == ("error", {}, [])
    assert "not this form" in form.reason


def test_a_field_gets_all_its_own_writing_and_none_of_the_forms_lines(reader_of):
    reader, picture = reader_of(), picture_of(written(cars="1 1", lorries="48||"))
    [crops] = reader.cut(picture, reader.find_layout(picture))
    boxes = {
        name: [bool(box) for box in crop.boxes] for name, crop in zip(FIELDS, crops, strict=True)
    }
    assert [boxes[name] for name in ("bicycles", "cars", "lorries")] == [[], [1, 0, 1], [1, 0, 0]]


def test_a_number_that_is_half_out_of_its_box_is_doubted(tmp_path):
    blank().save(tmp_path / "a.png")
    (tmp_path / "a.toml").write_text('page = "a.png"\nfields.a.box = [400, 250, 760, 306]')
    reader, picture = (
        FormReader.of(tmp_path / "a.toml", always("7")),
        picture_of(written(counter="23456")),
    )
    [[crop]] = reader.cut(picture, reader.find_layout(picture))
    assert crop.region.doubts == (reasons.ASTRIDE,)


def test_a_number_that_runs_past_an_open_side_is_read_whole(tmp_path):
    blank().save(tmp_path / "a.png")
    (tmp_path / "a.toml").write_text('page = "a.png"\nfields.a.box = [480, 270, 630, 340]')
    reader, picture = (
        FormReader.of(tmp_path / "a.toml", always("7")),
        picture_of(written(counter="23456")),
    )
    [[crop]] = reader.cut(picture, reader.find_layout(picture))
    columns = np.flatnonzero(
        np.min(written(counter="23456").crop((260, 270, 900, 335)), (0, 2)) < 128
    )
    assert 260 + columns[-1] > 630 + 35  # a whole digit is outside
    assert crop.lines[0].box.width * reader.form.frames[0].to_form[0, 0] == pytest.approx(
        np.ptp(columns), abs=5
    )
