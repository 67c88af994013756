import shutil

import pytest
from PIL import Image

import lstmcli
from lstmcli.inputs.templates import FieldSpec, load_template, template_text
from lstmcli.readers.templating import as_name, told_apart
from tests.helpers import SAMPLES

PAGE, FIELD = 'page = "traffic.png"\n', "[fields.a]\nbox = [10, 20, 110, 60]\n"


@pytest.fixture
def template(tmp_path):
    shutil.copy(SAMPLES / "forms/traffic.png", tmp_path)
    Image.new("L", (500, 500), 255).save(tmp_path / "white.png")
    return tmp_path / "form.toml"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (PAGE + 'check = ["a = 1"]\n' + FIELD, r"no key check; did you mean checks\?"),
        (PAGE + FIELD + "cmb = 3", r"field a: there is no key cmb; did you mean comb\?"),
        (PAGE + FIELD + 'checks = ["a = 1"]', "field a: checks .* move that line above"),
        (PAGE + 'checks = "a = 1"\n' + FIELD, "checks is no list"),
        (PAGE + 'checks = ["a = b"]\n' + FIELD, "check 'a = b': there is no field named b"),
        (
            PAGE + FIELD.replace("110", "1001"),
            "field a: its box .* is off the page, which is 1000×1300",
        ),
        (PAGE + FIELD.replace("10,", "-1,", 1), "field a: .* off the page"),
        (PAGE + FIELD.replace("110", "5"), "field a: .* is empty"),
        (PAGE + FIELD.replace("110", "nan"), "field a: its box is not four numbers"),
        (PAGE + FIELD.replace(", 60", ""), "field a: its box is not four numbers"),
        (PAGE + "[fields.a]", "field a: it has no box"),
        (PAGE + "[fields]\na = 1", "field a: it is no table"),
        (PAGE + FIELD + "comb = 0", "field a: its comb is 0"),
        (PAGE + FIELD + "comb = true", "field a: its comb is True"),
        (PAGE + FIELD + 'kind = "date"', "field a: there is no kind date"),
        (PAGE + FIELD + 'kind = "tick"\ncomb = 2', "field a: a tick has no comb"),
        (PAGE + FIELD + "pattern = '('", "field a: the pattern is not"),
        (PAGE + FIELD + 'pattern = "\\d"', "not valid TOML: .*line 4.* single quotes"),
        (PAGE + FIELD + FIELD, "not valid TOML: .*twice"),
        (PAGE + FIELD.replace(".a", ".status"), "field status: .* rename it"),
        (PAGE, "no fields"),
        (FIELD, "names no picture"),
        ('page = "gone.png"\n' + FIELD, r"its page, .*gone\.png: no such file"),
        ('page = "form.toml"\n' + FIELD, "its page, .*not an image"),
        ('page = "white.png"\n' + FIELD, "its page, .*too little print"),
    ],
)
def test_a_bad_template_is_refused_before_any_page_is_read(template, text, cause):
    template.write_text(text)
    with pytest.raises(lstmcli.Error, match=rf"form\.toml: .*{cause}"):
        lstmcli.read_forms(template, ["never opened.jpg"])


def test_a_page_in_the_templates_place():
    with pytest.raises(lstmcli.Error, match=r"1\.jpg: .* name the \.toml file before the pages"):
        load_template(SAMPLES / "forms/pages/1.jpg")


def test_as_notepad_saves_it(template):
    text = PAGE.replace("traffic", ".\\\\traffic") + FIELD.replace("110", "110.2")
    template.write_text(text, "utf-8-sig", newline="\r\n")
    loaded = load_template(template)
    assert loaded.page.is_file()
    assert loaded.fields == (FieldSpec("a", (10, 20, 110, 60)),)


def test_what_is_written_is_read_back(template):
    fields = FieldSpec("b", (0, 0, 90, 30), 3), FieldSpec("a b", (0, 0, 9, 9), kind="tick")
    template.write_text(template_text('a "b".png', "x\ny.png", fields))
    loaded = load_template(template)
    assert (loaded.page.name, loaded.fields) == ('a "b".png', fields)


@pytest.mark.parametrize(
    ("label", "name"),
    [
        ("(a) Durée in min:", "duree_in_min"),
        ("3. Number of all the votes", "number_of_all"),
        ("Q12", "q12"),
        ("01.", ""),
    ],
)
def test_a_label_gives_a_name_that_a_check_can_hold(label, name):
    assert as_name(label) == name


def test_equal_names_are_told_apart():
    names = ["ann", "ann", "total", "total", "page", "", "total_1"]
    headings = ["maths", "art", "x", "x", "", "", ""]
    expected = ["ann_maths", "ann_art", "total_2", "total_3", "page_1", "field_1", "total_1"]
    assert told_apart(names, headings) == expected
