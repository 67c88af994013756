import csv
import io
import json
import shutil

import pytest
from PIL import Image, ImageDraw

import lstmcli
from tests.drawing import sheet, write
from tests.helpers import SAMPLES, SEVEN, json_lines, run, to_rounding

NUMBERS = SAMPLES / "numbers"
LABELS = dict(list(csv.reader((NUMBERS / "labels.csv").read_text().splitlines()))[1:])


def written(*digits, gap=75):
    page = sheet(size=(100 + gap * len(digits), 200))
    for place, digit in enumerate(digits):
        write(page, digit, left=40 + gap * place)
    return page


def test_every_sample_is_read():
    results = lstmcli.read_many([NUMBERS / name for name in LABELS], jobs=2)
    assert [(each.status, each.text) for each in results] == [("ok", t) for t in LABELS.values()]


def test_each_format_and_exit_code(tmp_path):
    sheet().save(tmp_path / "blank.png")
    shutil.copy(NUMBERS / "minus.jpg", tmp_path)

    def read(*arguments, code=0):
        return run("read", "minus.jpg", "blank.png", *arguments, cwd=tmp_path, code=code).stdout

    assert read("-f", "text") == "-0.75\n?\n"
    assert read("--strict", code=3).endswith("2 images: 1 ok, 1 blank\n")
    header, *rows = csv.reader(io.StringIO(read("gone.png", "-f", "csv", code=1)))
    assert header == ["path", "page", "status", "text", "confidence", "reason"]
    assert [row[:4] for row in rows] == [
        ["minus.jpg", "1", "ok", "-0.75"],
        ["blank.png", "1", "blank", ""],
        ["gone.png", "", "error", ""],
    ]
    assert read("-f", "tsv").splitlines()[0].split("\t") == [*rows[0][:5], "-"]


def test_each_character_has_the_box_in_which_it_was_drawn():
    buffer = io.BytesIO()
    written(4, 0, 7, gap=100).save(buffer, "PNG")
    [record] = json_lines(run("read", "-", "-f", "jsonl", stdin=buffer.getvalue()).stdout)
    assert list(record)[6:] == ["box", "characters", "value", "unit", "words"]
    assert record["box"] == pytest.approx([52, 50, 325, 150], abs=12)
    assert [each["character"] for each in record["characters"]] == ["4", "0", "7"]
    for middle, each in zip((90, 190, 290), record["characters"], strict=True):
        assert each["box"][0] < middle < each["box"][2]
        assert record["confidence"] <= each["confidence"] <= 1


@pytest.mark.parametrize("name", ["21.5.jpg", "reference.jpg"])
def test_one_image_fits_one_screen_with_its_characters_under_it(name):
    lines = run("read", name, cwd=NUMBERS).stdout.splitlines()
    assert len(lines) < 24
    assert max(map(len, lines)) <= 80
    assert lines[-3].split() == list(LABELS[name])


def test_one_field_of_every_page(tmp_path):
    pages = [sheet(size=(1000, 700)) for _ in range(3)]
    for page, digits in zip(pages, [(2, 0), (7, 4), (5, 2)], strict=True):
        page.paste(written(*digits), (700, 0))
        page.paste(written(4, 4, 4), (50, 400))
    sideways = [page.rotate(90, expand=True) for page in pages]
    sideways[0].save(tmp_path / "f.pdf", save_all=True, append_images=sideways[1:], resolution=200)
    field = "read", tmp_path / "f.pdf", "--rotate", 90, "--crop", "65%,0%,100%,35%", "-f", "jsonl"
    records = json_lines(run(*field).stdout)
    assert [(r["page"], r["text"]) for r in records] == [(1, "20"), (2, "74"), (3, "52")]
    assert all(700 < r["characters"][0]["box"][0] < 780 for r in records)
    [alone] = json_lines(run(*field, "--pages", 2, "-j", 2).stdout)
    assert alone == to_rounding(records[1])


def test_a_small_number_is_found_in_a_large_photo():
    page = sheet(size=(3000, 4000), paper=(226, 222, 214))
    for place, digit in enumerate([2, 5, 0]):
        write(page, digit, 1800 + 70 * place, 900, 90, "navy", 6)
    assert lstmcli.read(page).text == "250"


def test_a_line_of_24_digits():
    digits = [2, 0, 4, 7, 5, 0] * 4
    assert lstmcli.read(written(*digits, gap=90)).text == "204750" * 4


@pytest.mark.parametrize("size", [40, 60, 90])
def test_a_long_printed_line_on_a_large_page(size):
    page, text = sheet(size=(2400, 3200)), "0741852963" * 4
    ImageDraw.Draw(page).text((200, 1500), text, "black", font_size=size)
    assert lstmcli.read(page).text == text


def test_two_lines_are_several_and_the_reason_names_table():
    page = sheet(size=(250, 400))
    page.paste(written(2, 0))
    page.paste(written(7, 4), (0, 200))
    result = lstmcli.read(page)
    assert (result.status, result.text) == ("several", None)
    assert "lstmcli table" in result.reason


def test_letters_are_unsure_with_no_text():
    result = lstmcli.read(written("H", "A", "W", gap=105), min_confidence=0)
    assert (result.status, result.text) == ("unsure", None)


def test_a_pattern_that_the_writing_does_not_match_makes_it_unsure():
    def status(pattern):
        return run("read", NUMBERS / "postcode.jpg", "--pattern", pattern, "-f", "text").stdout

    assert (status(r"\d{5}"), status(r"\d{4}")) == ("04109\n", "?\n")
    assert "not a regular expression" in run("read", SEVEN, "--pattern", "(", code=2).stderr


def test_a_very_long_line_is_refused_with_its_limit():
    number = written(2, 0, 4, 7, gap=80).crop((40, 35, 360, 165)).reduce(4)
    strip = Image.new("RGB", (60 * number.width, number.height))
    for place in range(60):
        strip.paste(number, (place * number.width, 0))
    with pytest.raises(lstmcli.Error, match="more than 100 times as long"):
        lstmcli.read(strip)


def test_the_environments_model_applies_only_where_it_fits():
    digits, numbers = {"LSTMCLI_MODEL": "article"}, {"LSTMCLI_MODEL": "numbers"}
    assert run("read", NUMBERS / "date.jpg", "-f", "text", env=digits).stdout == "14/03/26\n"
    assert run("predict", SEVEN, "-f", "digit", env=numbers).stdout == "7\n"
    assert "numbers" in run("read", SEVEN, "-m", "article", code=1).stderr


def test_predict_sends_a_number_to_read():
    [record] = json_lines(run("predict", NUMBERS / "21.5.jpg", "-f", "jsonl").stdout)
    assert record["status"] == "several"
    assert "lstmcli read" in record["reason"]


def test_eval_scores_whole_numbers_and_shows_the_mistake(tmp_path):
    labels = LABELS | {"21.5.jpg": "21,5", "minus.jpg": "075"}
    with (tmp_path / "labels.csv").open("w", newline="") as file:
        rows = [(NUMBERS / name, label) for name, label in labels.items()]
        csv.writer(file).writerows([("path", "label"), *rows])

    def score(*options):
        return run("eval", tmp_path / "labels.csv", "-m", "numbers", *options).stdout

    summary = json.loads(score("-f", "json"))
    figures = [summary[key] for key in ("count", "accuracy", "ok_share", "ok_accuracy")]
    assert figures == [5, 0.8, 1, 0.8]
    assert json.loads(score("-f", "json", "--digits-only"))["accuracy"] == 1
    assert "minus.jpg" in score()
