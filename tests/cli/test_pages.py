"""PDFs, TIFF pages, --pages, --rotate and --crop."""

import io
import json

import numpy as np
import pytest
from PIL import Image, TiffImagePlugin

import lstmcli
from lstmcli.batch import read_all
from lstmcli.inputs.boxes import TypedBox
from lstmcli.inputs.pages import Page, PageNumbers, Selection
from lstmcli.inputs.sources import Contents
from lstmcli.page.picture import open_picture
from lstmcli.readers.digits import DigitReader
from tests.drawing import sheet, write
from tests.helpers import json_lines, run

DIGITS = [2, 7, 0, 4]


def pages_file(path, digits=DIGITS, **how):
    first, *rest = (sheet(digit) for digit in digits)
    first.save(path, save_all=True, append_images=rest, resolution=200, **how)
    return path


def read(source, pages="all"):
    selected = Selection(PageNumbers.parse(pages)).pages([source])
    return list(read_all(DigitReader(lstmcli.load_model()), selected, 1))


@pytest.mark.parametrize("name", ["a.pdf", "a.tif"])
def test_every_page_in_order_for_any_jobs(tmp_path, name):
    path = pages_file(tmp_path / name)
    arguments = "predict", path, "-", "--pages", "all", "-f", "jsonl"
    [text] = {run(*arguments, "-j", jobs, stdin=path.read_bytes()).stdout for jobs in (1, 2)}
    assert [(r["path"], r["page"], r["digit"], r["reason"]) for r in json_lines(text)] == [
        (source, page, digit, None)
        for source in (str(path), "-")
        for page, digit in enumerate(DIGITS, 1)
    ]


def test_the_page_column_comes_only_with_the_option(tmp_path):
    pages_file(tmp_path / "a.pdf")
    plain = run("predict", "a.pdf", "-f", "csv", cwd=tmp_path).stdout.splitlines()
    assert plain[0] == "path,status,digit,confidence,reason"
    assert plain[1].startswith("a.pdf,ok,2,")
    assert "add --pages all" in plain[1]
    done = run("predict", "a.pdf", "-f", "csv", "--pages", "2,4-6", cwd=tmp_path, code=1)
    assert [line.split(",")[:4] for line in done.stdout.splitlines()] == [
        ["path", "page", "status", "digit"],
        ["a.pdf", "2", "ok", "7"],
        ["a.pdf", "4", "ok", "4"],
        ["a.pdf", "5", "error", ""],
    ]
    assert "has 4 pages, so there is no page 5" in done.stderr


def test_people_see_which_page_it_was(tmp_path):
    pages_file(tmp_path / "a.tif", [2, 7])
    text = run("predict", "a.tif", "--pages", "all", "--save-input", "in", cwd=tmp_path).stdout
    assert [line.split(maxsplit=4)[-1] for line in text.splitlines()[:2]] == [
        *("a.tif", "a.tif, page 2")
    ]
    assert {path.name for path in tmp_path.glob("in/*")} == {"a.png", "a-page2.png"}


@pytest.mark.parametrize(
    ("text", "pages", "missing"),
    [
        ("ALL", [1, 2, 3, 4], None),
        ("3, 1 - 2,2", [1, 2, 3], None),
        ("3-", [3, 4], None),
        ("7-", [], 7),
        ("4-99999999", [4], 5),
    ],
)
def test_page_numbers_of_four(text, pages, missing):
    numbers = PageNumbers.parse(text)
    assert (list(numbers.among(4)), numbers.first_missing(4)) == (pages, missing)


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--pages", "0", "count from 1"),
        ("--pages", "5-3", "upwards"),
        ("--pages", "first", "such as 1,3-5"),
        ("--rotate", "45", "90"),
        ("--crop", "1,2,3", "left, top, right and bottom"),
        ("--crop", "50,50,20,20", "edges, not sizes"),
        ("--crop", "10,10,50,50%", "all four"),
        ("--crop", "0.1,0.1,0.5,0.5", "5%"),
        ("--crop", "0,0,50%,150%", "at most 100%"),
    ],
)
def test_wrong_usage(option, value, cause):
    assert cause in run("predict", "a.png", option, value, code=2).stderr


@pytest.mark.parametrize(
    ("name", "degrees", "crop"),
    [
        ("a.png", 0, "1200,300,1500,600"),
        ("a.jpg", 90, "60%,30%,75%,60%"),
        ("a.pdf", 180, "[1200, 300, 1500, 600]"),
        ("a.tif", 270, "1200,300,9999,600"),
    ],
)
def test_a_box_is_on_the_whole_turned_page(tmp_path, name, degrees, crop):
    page = write(sheet(2, size=(2000, 1000), left=900, top=400), 7, left=1300, top=400)
    page.rotate(degrees, expand=True).save(tmp_path / name, resolution=200)  # anticlockwise
    done = run("predict", tmp_path / name, "--rotate", degrees, "--crop", crop, "-f", "jsonl")
    record = json.loads(done.stdout)
    assert (record["status"], record["digit"]) == ("ok", 7)
    np.testing.assert_allclose(record["box"], [1315, 397, 1388, 502], atol=6)


def test_the_turn_comes_after_exif_and_a_large_jpeg_is_cropped_in_full_detail(tmp_path):
    page = sheet(7, size=(3000, 2000), left=2050, top=550)
    exif = Image.Exif()
    exif[0x0112] = 6
    page.rotate(180).save(tmp_path / "a.jpg", exif=exif, quality=95)
    part = Page(tmp_path / "a.jpg", rotate=90, crop=TypedBox.parse("2000,500,2200,700"))
    with open_picture(part, 256 * 256) as picture:
        assert (picture.size, picture.page_size) == ((200, 200), (3000, 2000))
        pixels = picture.view((0, 0, 200, 200), 256 * 256)
    np.testing.assert_allclose(pixels.transpose(1, 2, 0), sheet(7), atol=30)


def test_a_crop_off_the_page_names_the_pages_size(tmp_path):
    sheet(2).save(tmp_path / "a.png")
    assert "200×200" in run("predict", tmp_path / "a.png", "--crop", "300,0,400,9", code=1).stderr


def test_a_tiff_cut_short_keeps_its_whole_pages_and_reports_the_rest(tmp_path):
    path = pages_file(tmp_path / "a.tif", compression="tiff_lzw")
    with Image.open(path) as image:
        image.seek(2)
        third_page = image.tag_v2[273][0]
    path.write_bytes(path.read_bytes()[: third_page + 10])
    results = [(result.page, result.status, result.digit) for result in read(path)]
    assert results == [(1, "ok", 2), (2, "ok", 7), (3, "error", None)]


@pytest.mark.parametrize("mark", [{254: 1}, {254: 4}, {255: 2}])
@pytest.mark.parametrize("frames", ["Pt", "tP", "PtPt", "t"])
def test_a_tiffs_thumbnails_and_masks_are_not_pages(tmp_path, frames, mark):
    with TiffImagePlugin.AppendingTiffWriter(tmp_path / "a.tif", new=True) as file:
        for kind in frames:
            image, tags = (sheet(2), {}) if kind == "P" else (sheet(7).convert("P"), mark)
            image.save(file, "TIFF", tiffinfo=tags)
            file.newFrame()
    digits = [2] * frames.count("P") or [7]
    assert [(r.page, r.digit) for r in read(tmp_path / "a.tif")] == list(enumerate(digits, 1))
    assert bool(lstmcli.predict(tmp_path / "a.tif").reason) == (len(digits) > 1)


def test_a_plain_image_is_one_page():
    sheet(2).save(file := io.BytesIO(), "PNG")
    results = read(Contents("a", file.getvalue()), "1-2")
    assert [(result.page, result.status) for result in results] == [(1, "ok"), (2, "error")]
