"""Checks, on readings that are given as plain data."""

from dataclasses import replace
from decimal import Decimal

import pytest

from lstmcli import reasons
from lstmcli.errors import Error
from lstmcli.inputs.checks import parse_form_check, parse_table_check
from lstmcli.results.forms import Field
from lstmcli.results.pages import PageResult
from lstmcli.results.tables import Cell
from lstmcli.verdict.answers import answered
from lstmcli.verdict.checks import checked, checked_tables, in_form
from lstmcli.verdict.forms import form_of

THRESHOLD = 0.9
FIELDS = {"a": True, "b": True, "name": False, "for": True, "total": True}


def entry(written, kind=Field, **facts):
    """From a plain text, from each text's chance, or from None for what is unread."""
    if not written:
        return kind(status="blank" if written == "" else "unsure", **facts)
    (text, chance), *rivals = ({written: 0.999} if isinstance(written, str) else written).items()
    doubts = (reasons.LOW_CONFIDENCE(THRESHOLD, "other"),) * (chance < THRESHOLD)
    status = "unsure" if doubts else "ok"
    return kind(
        status=status, text=text, confidence=chance, rivals=tuple(rivals), reasons=doubts, **facts
    )


def judged(page, *checks):
    names = {each.name: True for each in page.readings}
    rules = [parse_form_check(check, names) for check in checks]
    return checked(page, in_form(rules, page.readings), THRESHOLD)


def form(*checks, **written):
    return judged(PageResult([entry(each, name=name) for name, each in written.items()]), *checks)


def shown(page):
    return [(each.text or "") + "?" * each.needs_checking for each in page.readings]


@pytest.mark.parametrize(
    ("check", "holds"),
    [
        ("a + b = 0.3", True),  # as floats are not
        ("a+b == .30", True),
        ("a + b < 0.3", False),
        ("a + b <= 0.3", True),
        ("for > total", False),
        ("for ≥ 007", True),
        ("(a + b) * 10 + for = total", True),
        ("-a + b * 2 = a * 3", True),
        ("total - for - a = 2.9", True),
        ("total / 3 * 3 = total", True),
        ("sum(a:for) = 7.3", True),
        ("SUM(a, b * 2, for:total) = 17.5", True),
        ("a / (total - 10) = 0", False),
    ],
)
def test_arithmetic(check, holds):
    values = {"a": "0.1", "b": "0.2", "for": "7", "total": "10"}
    rule = parse_form_check(check, FIELDS)
    assert rule.holds([Decimal(values[name]) for name in rule.names]) == holds


@pytest.mark.parametrize(
    ("check", "cause"),
    [
        ("a + b = totl", "no field named totl; did you mean total"),
        ("a + name = total", "name is a picture"),
        ("a + b", "not one comparison"),
        ("0 < a < b", "not one comparison"),
        ("a + = b", "not a whole comparison"),
        ("", "not a whole comparison"),
        ("a != b", "it has !"),
        ("a ** 2 = b", "not a whole comparison"),
        ("open('x') = a", "it has '"),
        ("max(a, b) = total", "no sum"),
        ("a:b = total", "belongs in sum"),
        ("sum(b:a) = total", "write a:b"),
        ("1 = 1", "names nothing"),
        pytest.param("a + " * 5000 + "b = total", "too long", id="long"),
    ],
)
def test_a_bad_check_is_refused_with_its_cause(check, cause):
    with pytest.raises(Error, match=cause):
        parse_form_check(check, FIELDS)


def test_a_sum_settles_a_close_call_and_says_so():
    page = form("a + b = total", a="12", b={"85": 0.55, "35": 0.4}, total="47")
    assert shown(page) == ["12", "35", "47"]
    assert page.readings[1].reason == "the check a + b = total changed its best guess from 85"
    assert (form_of(page).status, page.readings[1].value) == ("ok", 35)


def test_a_sum_makes_a_right_guess_surer_in_silence():
    [_, b, _] = form("a + b = total", a="012", b={"35": 0.5}, total="47").readings
    assert (b.status, b.reason, b.confidence > 0.99) == ("ok", None, True)


def test_it_takes_two_sums_to_settle_two_doubts_that_cancel():
    written = {"a": {"1": 0.5, "7": 0.5}, "b": "2", "c": {"3": 0.5, "9": 0.5}, "d": "10"}
    assert shown(form("a + b = c", **written)) == ["1?", "2", "3?", "10"]
    assert shown(form("a + b = c", "c + 1 = d", **written)) == ["7", "2", "9", "10"]


@pytest.mark.parametrize("total", [{"57": 0.92, "47": 0.08}, {"57": 0.8, "47": 0.01}])
def test_plain_writing_is_never_overruled(total):
    page = form("a + b = total", a="12", b="35", total=total)
    assert shown(page) == ["12?", "35?", "57?"]
    assert {each.cause for each in page.readings} == {
        "the check a + b = total fails, with 47 against 57"
    }
    assert (form_of(page).status, page.checks[0].holds, page.passes_strict) == (
        "unsure",
        False,
        False,
    )


def test_a_likely_misreading_takes_the_blame_for_a_failure():
    assert shown(form("a + b = total", a="12", b={"36": 0.3}, total="47")) == ["12", "36?", "47"]


def test_in_a_long_sum_any_doubtful_number_takes_the_blame():
    ones = {f"n{index}": "1" for index in range(6)}
    assert shown(form("sum(n0:n5) = total", **ones, total={"7": 0.8})) == [*"111111", "7?"]
    assert shown(form("sum(n0:n5) = total", **ones, total="7")) == [*["1?"] * 6, "7?"]


def test_a_number_that_lacks_its_point_takes_the_blame_and_stays_as_written():
    written = {f"n{index}": "1.5" for index in range(5)} | {"n5": "89", "total": "8.39"}
    assert shown(form("sum(n0:n5) = total", **written)) == [*["1.5"] * 5, "89?", "8.39"]


def test_other_signs_only_rule_out():
    assert shown(form("a <= 50", a={"71": 0.6, "21": 0.39})) == ["21?"]
    [a] = form("a <= 50", a={"21": 0.6, "71": 0.39}).readings
    assert (a.status, a.confidence) == ("unsure", 0.6)


def test_a_check_says_nothing_of_a_number_that_it_does_not_depend_on():
    assert shown(form("a * b = c", a={"5": 0.6}, b="", c="")) == ["5?", "", ""]


def test_a_blank_is_0_and_blanks_alone_confirm_nothing():
    assert form("a + b = c", a="5", b="", c="5").checks[0].holds
    assert form_of(form("a + b = c", a="", b="", c="")).status == "blank"


@pytest.mark.parametrize("b", [None, "8:30"])
def test_a_number_with_no_value_leaves_a_check_open(b):
    page = form("a + b = c", a="5", b=b, c="6")
    assert (page.checks[0].holds, form_of(page).status, page.passes_strict) == (
        None,
        "unsure",
        False,
    )
    assert shown(page)[::2] == ["5", "6"]


@pytest.mark.parametrize("written", [("1,250", "750", "2,000"), ("13.706", "0.5", "14.206")])
def test_a_mark_may_be_decimal_or_part_thousands(written):
    assert form("a + b = c", **dict(zip("abc", written, strict=True))).checks[0].holds


def test_a_sum_lifts_no_doubt_but_that_of_confidence():
    struck = replace(entry({"5": 0.6}, name="a"), reasons=(reasons.CORRECTED,))
    assert shown(judged(PageResult([struck]), "a = 5")) == ["5?"]


def test_answers_are_judged_again():
    def after(page, *labels):
        pairs = zip(page.readings, labels, strict=True)
        readings = [answered(each, label) if label else each for each, label in pairs]
        return judged(replace(page, readings=readings), "a + b = c")

    page = form("a + b = c", a="12", b="35", c="57")
    mended = after(page, None, None, "47")
    assert (shown(mended), mended.passes_strict) == (["12", "35", "47"], True)
    confirmed = after(page, "12", "35", "57")
    assert (shown(confirmed), confirmed.passes_strict) == (["12", "35", "57"], False)
    assert form_of(confirmed).status == "unsure"


def table(rows, *checks):
    cells = [
        entry(
            None if each == "abc" else each,
            Cell,
            table=1,
            row=row,
            column=column,
            is_words=each == "abc",
        )
        for row, written in enumerate(rows, 1)
        for column, each in enumerate(written, 1)
    ]
    return checked_tables(
        PageResult(cells), [parse_table_check(each) for each in checks], THRESHOLD
    )


def test_a_tables_checks_hold_for_each_row_or_column_with_numbers():
    rows = [
        ["abc", "1", "2", "abc"],
        ["abc", {"7": 0.5, "1": 0.4}, "2", "3"],
        ["abc", "", "", ""],
        ["abc", "4", "5", "8"],
        ["abc", "5", "7", "12"],
    ]
    page = table(rows, "c2 + C3 = c4", "sum(r2:r4) = r5")
    assert [(each.text.split(" in ")[1], each.holds) for each in page.checks] == [
        *(("row 2", True), ("row 4", False), ("row 5", True)),
        *(("column 2", True), ("column 3", True), ("column 4", False)),
    ]
    assert shown(page)[5] == "1"


def test_a_check_that_fits_nowhere_fails():
    assert not table([["1", "2", "3"]], "c1 + c2 = c4").passes_strict


@pytest.mark.parametrize(("check", "cause"), [("c1 = r2", "both"), ("c0 = c1", "c0 is no column")])
def test_a_bad_check_for_a_table(check, cause):
    with pytest.raises(Error, match=cause):
        parse_table_check(check)
