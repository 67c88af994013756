"""`form init`, on the sample stack and on drawn pages."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

from lstmcli.inputs.templates import load_template
from lstmcli.layout.forms.stack import Stack
from lstmcli.layout.forms.survey import survey
from lstmcli.page.picture import picture_of
from lstmcli_samples.make_forms import BLACK, FIELDS, blank, filled, pen
from tests.helpers import SAMPLES, SEVEN, run

PAGES = sorted((SAMPLES / "forms/pages").iterdir())


def offers(first, *others):
    stack = Stack(picture_of(first))
    for page in others:
        stack.add(picture_of(page))
    return survey(stack.layers(), stack.size)


def comb_at(found, box):
    [offer] = [each for each in found if np.abs(np.subtract(each.box, box)).max() <= 8]
    return offer.comb


def test_from_photos_to_a_template_that_reads_them(tmp_path):
    done = run("form", "init", *PAGES[:4], SEVEN, "-o", "count.toml", cwd=tmp_path, code=1)
    assert "7-ruled.jpg: it is not this form" in done.stderr
    assert "7 fields from 4 pages" in done.stdout
    fields = load_template(tmp_path / "count.toml").fields
    assert [(each.kind, each.comb) for each in fields] == [
        *(("picture", None), ("number", None), ("tick", None)),
        *[("number", 3)] * 4,
    ]
    form = Image.open(tmp_path / "count.png")
    assert form.size == Image.open(PAGES[0]).size
    left, top, right, bottom = fields[1].box
    assert np.min(form.crop((left + 8, top + 8, right - 8, bottom - 8))) > 200  # no writing is left
    assert Image.open(tmp_path / "count-fields.png").height > form.height
    row = run("form", "read", "count.toml", PAGES[5], "-f", "tsv", cwd=tmp_path).stdout
    assert row.split("\t")[3:10] == ["?", "3.5", "1", "59", "273", "40", "372"]


@pytest.mark.parametrize("texts", [{}, {"hours": "2.5", "cars": "147", "total": " 47"}])
def test_one_page_offers_its_boxes(texts):
    found = offers(filled(texts, np.random.default_rng(0)))
    for _, box, comb in list(FIELDS.values())[1:]:
        assert comb_at(found, box) == (3 if comb == 3 else None)


def test_columns_with_headings_are_no_comb_and_notches_are():
    def page(texts):
        sheet, rng = blank({}), np.random.default_rng(len(texts))
        draw = ImageDraw.Draw(sheet)
        for column, row in np.ndindex(3, 2):
            left, top = 200 + 80 * column, 650 + 80 * row
            draw.rectangle((left, top, left + 80, top + 80), outline=BLACK, width=2)
            draw.text((left + 22, 675), f"Q{column}", BLACK, font_size=30)
        draw.line((200, 950, 520, 950), BLACK, 2)
        for notch in range(200, 521, 80):
            draw.line((notch, 934, notch, 950), BLACK, 2)
        for column, text in enumerate(texts):
            for top in 738, 885:
                sheet.paste(BLACK, (215 + 80 * column, top), pen(text, 44, rng))
        return sheet

    found = offers(page(""), page("583"))
    assert [each.comb for each in found] == [None, None, None, 4]
    assert comb_at(found, (280, 730, 360, 810)) is None


def test_it_replaces_nothing(tmp_path):
    blank().save(tmp_path / "a.png")
    assert "--force" in run("form", "init", PAGES[0], "-o", tmp_path / "a.toml", code=1).stderr
    done = run("form", "init", tmp_path, "-o", tmp_path / "a.toml", "--force", code=1)
    assert "a.png: is the input too" in done.stderr
    run("form", "init", PAGES[0], "-o", tmp_path / "b.png", code=2)
    assert [path.name for path in tmp_path.iterdir()] == ["a.png"]
