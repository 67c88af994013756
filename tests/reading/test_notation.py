"""What counts as a number, what it is worth, and how a workbook shows it."""

import pytest

import lstmcli
from lstmcli.notation import (
    HANDWRITTEN,
    as_shown,
    is_number,
    is_print,
    tidied,
    with_i_and_l_in_place,
)
from lstmcli.quantities import Convention
from lstmcli.render.reading.grid_text import as_csv
from lstmcli.render.reading.number_format import notes_on_text, stored_number
from lstmcli.results.tables import Cell, Table


def cell(text, status="ok", **convention):
    return Cell(status=status, text=text, convention=Convention(**convention))


@pytest.mark.parametrize(
    ("text", "value", "unit"),
    [
        *[("12", 12, None), ("+1,6", 1.6, None), ("-0.75", -0.75, None), (".5", 0.5, None)],
        *[("$40", 40, "$"), ("-$5", -5, "$"), ("$-5", -5, "$"), ("9,50€", 9.5, "€")],
        *[("37°", 37, "°"), ("37°C", 37, "°C"), ("12%", 12, "%"), ("5g", 5, "g"), ("6'", 6, "'")],
        *[("Rs500", 500, "Rs"), ("12m²", 12, "m²"), ("(-3)", -3, None), ("0,250", 0.25, None)],
        *[("1,234.5", 1234.5, None), ("1.234,5", 1234.5, None), ("1.234.567", 1234567, None)],
        *[("12,34,567", 1234567, None), ("1'234", 1234, None), ("1234.567", 1234.567, None)],
        *[("8:30", None, None), ("14/03/26", None, None), ("1.2.26", None, None)],
        *[("10²", None, None), ("<8", None, None), ("~50kg", None, "kg"), ("5+", None, None)],
        *[("(250)", None, None), ("1,234", None, None), ("30.000", None, None)],
        *[("007", None, None), ("(1.6-2.6)", None, None), ("7 8", None, None), ("--5", None, None)],
        *[("1234567890123456", None, None), ("1,234,5", None, None), ("$5g", None, "$g")],
    ],
)
def test_the_value_and_unit_of_a_number(text, value, unit):
    assert is_number(text)
    assert (cell(text).value, cell(text).unit) == (value, unit)
    assert type(cell(text).value) is type(value)


@pytest.mark.parametrize(
    ("text", "convention", "value"),
    [
        ("1,234", {"decimal": "."}, 1234),
        ("1,234", {"decimal": ","}, 1.234),
        ("30.000", {"decimal": ","}, 30000),
        ("3,5", {"decimal": "."}, 3.5),
        ("(250)", {"brackets": "negative"}, -250),
        ("(250)", {"brackets": "positive"}, 250),
        ("($1,250)", {"brackets": "negative"}, None),
        ("$(1,250)", {"brackets": "negative", "decimal": "."}, -1250),
    ],
)
def test_a_convention_settles_a_value(text, convention, value):
    assert cell(text, **convention).value == value


def test_digits_with_a_gap_have_a_value_only_once_they_are_known_to_be_one_number():
    assert (cell("1 234", "unsure").value, cell("1 234").value) == (None, 1234)


@pytest.mark.parametrize("setting", [{"decimal": ";"}, {"brackets": "minus"}])
def test_an_unknown_convention_is_refused(setting):
    with pytest.raises(lstmcli.Error, match=f"{next(iter(setting))} must be"):
        lstmcli.read("no-such.png", **setting)


@pytest.mark.parametrize("text", ["North", "2 children", "2nd", "B12", "Ref.", "1O", "(%)"])
def test_print_that_is_not_one_number(text):
    assert (tidied(text), is_number(text), is_print(text)) == (text, False, True)


@pytest.mark.parametrize("text", ["", "#", "2#", "(25", "✗", "✗9", "No#", HANDWRITTEN["A"] + "1"])
def test_what_is_neither(text):
    assert (is_number(text), is_print(text)) == (False, False)


def test_tidying():
    typed = ["500.-", "$ 35", "12 kg", "1  234", "\u22125", "9·81", "-"]
    assert list(map(tidied, typed)) == ["500", "$35", "12kg", "1 234", "-5", "9.81", ""]
    assert as_shown("Cafe\u0301 5" + HANDWRITTEN["g"]) == "Café 5g"


@pytest.mark.parametrize(
    ("entry", "stored"),
    [
        (cell("12"), (12, "General")),
        (cell("2.50"), (2.5, "0.00")),
        (cell("2.50", "unsure"), (2.5, "0.00######")),
        (cell("12.5%"), (0.125, "0.0%")),
        (cell("-$1,234.50"), (-1234.5, r"\$#,##0.00")),
        (cell("5kg"), (5, r"0\k\g")),
        (cell("+7"), (7, "+0;-0")),
        (cell("(250)", brackets="negative"), (-250, "0;(0)")),
        (cell("(250)", brackets="positive"), (250, "(0);(-0)")),
        (cell("123456789012"), (123456789012, "0")),
    ],
)
def test_a_workbook_shows_a_number_as_it_was_written(entry, stored):
    assert stored_number(entry) == stored


def one_row(*cells):
    return Table("a.png", 1, 1, 0, None, [list(cells)])


def test_a_note_names_the_option_that_would_make_text_a_number():
    notes = notes_on_text(one_row(cell("30.000"), cell("1,250"), cell("(4)"), cell("8:30")).cells)
    assert [("30.000" in note, "--decimal" in note) for note in notes.values()] == [
        (True, True),
        (False, False),
    ]
    assert "--brackets" in notes["brackets"]


def test_words_and_signs_stay_text_in_a_csv():
    words = [Cell(status="unsure", words=text) for text in ("North", "=SUM(A1)", "@home")]
    row = one_row(*words, cell("+7"), cell("=4"), cell("-12%"))
    assert as_csv(row) == "North,'=SUM(A1),'@home,+7,'=4,-12%"


@pytest.mark.parametrize(
    ("read", "meant"),
    [("ltem", "Item"), ("TotaI", "Total"), ("UNlT lDS", "UNIT IDS"), ("Net lncome", "Net Income")]
    + [("Côte d'lvoire", "Côte d'Ivoire")]
    + [(each, each) for each in ("lbs", "loss", "llama", "McIntosh", "Phase II", "l'an", "Al")],
)
def test_the_letters_around_an_upright_stroke_say_whether_it_is_i_or_l(read, meant):
    assert with_i_and_l_in_place(read) == meant


def test_a_lone_letter_that_may_be_a_digit_is_not_given_as_a_word():
    assert [is_print(each) for each in ("S", "O", "A", "So")] == [False, False, True, True]
