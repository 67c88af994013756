"""The answers file, whoever has saved it meanwhile."""

import os

import pytest

import lstmcli
from lstmcli.inputs.boxes import TypedBox
from lstmcli.inputs.datasets import load_dataset
from lstmcli.review.answers import Answers, Place
from tests.review.support import read_rows

BOX = TypedBox((120, 140, 220, 160))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_it_is_a_labels_file_with_paths_relative_to_itself(folder):
    (folder / "checked").mkdir()
    answers = Answers(path := folder / "checked" / "answers.csv")
    answers.add(Place("scans/a.pdf", 2, 90, BOX, "sha256:0a"), "007")
    answers.add(Place("checked/=b.png", 1, 0, None), "#")
    answers.add(Place("c.png", 1, 0, TypedBox((0, 5, 50.5, 20), True)), "")
    answers.add(Place("d.png", 1, 0, None), "-3-4")
    assert path.read_text() == (
        "path,label,page,rotate,box,as_typed,picture\n"
        '../scans/a.pdf,007,2,90,"[120, 140, 220, 160]",[007],sha256:0a\n'
        "./=b.png,#,1,0,,,\n"
        '../c.png,,1,0,"[0%, 5%, 50.5%, 20%]",,\n'
        "../d.png,'-3-4,1,0,,[-3-4],\n"
    )
    assert load_dataset(str(path)).numbers == ["007", "#", "", "-3-4"]
    [row] = Answers(path).on_page(str(folder / "scans" / "a.pdf"), 2)
    assert (row.rotate, row.box, row.text, row.picture) == (90, BOX, "007", "sha256:0a")
    assert Answers(path).on_page("scans/a.pdf", 1) == []


@pytest.mark.parametrize("name", ['a,"b";\n.png', " a.png", "a\\b.png ", os.fsdecode(b"\xe9.png")])
def test_any_name_finds_its_answer_again(folder, name):
    Answers(folder / "answers.csv").add(Place(name, 1, 0, None), "4")
    assert [row.text for row in Answers(folder / "answers.csv").on_page(name, 1)] == ["4"]


@pytest.mark.parametrize(
    ("saved", "after"),
    [
        (b"", b"path,label,page,rotate,box,as_typed,picture\nb.png,5,1,0,,,\n"),
        (b"path,label", b"path,label\nb.png,5\n"),
        (b"label,note,path\r1,x,a.png\r", b"label,note,path\r1,x,a.png\r5,,b.png\r"),
        (
            b"\xef\xbb\xbfTerm 2;;\r\nPath;Label;Note\r\na.png;1;\xe9",
            b"\xef\xbb\xbfTerm 2;;\r\nPath;Label;Note\r\na.png;1;\xe9\r\nb.png;5;\r\n",
        ),
    ],
)
def test_an_answer_follows_the_form_that_the_file_has_by_then(folder, saved, after):
    answers = Answers(path := folder / "answers.csv")
    path.write_bytes(saved)
    answers.add(Place("b.png", 1, 0, None), "5")
    assert path.read_bytes() == after


def test_columns_that_an_answer_needs_are_added(folder):
    (path := folder / "answers.csv").write_bytes(b"path;label\r\na.png;1\r\n")
    Answers(path).add(Place("b.pdf", 3, 0, BOX), "5")
    assert path.read_bytes() == (
        b"path;label;page;box\r\na.png;1\r\nb.pdf;5;3;[120, 140, 220, 160]\r\n"
    )


def test_a_changed_answer_leaves_no_row_of_the_old_one(folder):
    (path := folder / "answers.csv").write_text('path,label,note\na.png,1,"two\nlines"\nb.png,2,\n')
    Answers(path).add(Place("a.png", 1, 0, None), "7")
    assert path.read_text() == "path,label,note\nb.png,2,\na.png,7,\n"


@pytest.mark.parametrize(
    ("typed", "saved", "meant"),
    [
        ("007", "7", "007"),
        ("21.50", "21,5", "21.50"),
        ("1,250", "1250", "1,250"),
        ("3/4", "04-Mar", "3/4"),
        ("3/4", "4/3/2026", "3/4"),
        ("14/03/26", "2026-03-14", "14/03/26"),
        ("1234567890123456", "1.23457E+15", "1234567890123456"),
        ("3/4", "04. Mrz", "3/4"),
        ("8:30", "08:30:00", "8:30"),
        ("12%", "12.00%", "12%"),
        ("(250)", "-250", "(250)"),
        ("11/11/2024", "11/12/2024", "11/12/2024"),
        ("8:30", "08:35:00", "08:35:00"),
        ("12%", "12", "12"),
        ("007", "8", "8"),
        ("21.50", "215", "215"),
        ("14/03/26", "15/03/2026", "15/03/2026"),
        ("3/4", "#", "#"),
        ("3/4", "", ""),
    ],
)
def test_a_spreadsheets_rewriting_is_undone_and_a_correction_stands(folder, typed, saved, meant):
    Answers(path := folder / "answers.csv").add(Place("a.png", 1, 0, None), typed)
    text = path.read_text().replace(f'"{typed}"', typed)
    path.write_text(text.replace(f"a.png,{typed},", f'a.png,"{saved}",'))
    assert f'"{saved}"' in path.read_text()
    dataset = load_dataset(str(path))
    assert dataset.numbers == [meant]
    assert [f"as {meant} for {saved};" in note for note in dataset.notes] == [True] * (
        meant != saved
    )


@pytest.mark.parametrize(
    ("typed", "saved"),
    [("5.2", "absent"), ("3/4", "05-Mar"), ("3/4", "04-May"), ("1234567890123456", "2.23457E+15")],
)
def test_a_correction_that_is_no_number_is_refused_by_its_line(folder, typed, saved):
    (path := folder / "answers.csv").write_text(f"path,label,as_typed\na.png,{saved},[{typed}]\n")
    with pytest.raises(lstmcli.Error, match="line 2: the label"):
        Answers(path)


@pytest.mark.parametrize("label", ["+1,6", "=5", "-3-4", "$40"])
def test_no_label_is_a_formula_and_each_comes_back(folder, label):
    Answers(path := folder / "answers.csv").add(Place("a.png", 1, 0, None), label)
    assert read_rows(path)[0]["label"][0] not in "+=-@"
    assert [row.text for row in Answers(path).rows] == [label]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("12,13\n14,15\n", "has no header"), ("path,label\na.png,1\nb.png,1O\n", "line 3: .*'1O'")],
)
def test_a_file_of_something_else_is_refused(folder, text, cause):
    (path := folder / "marks.csv").write_text(text)
    with pytest.raises(lstmcli.Error, match=rf"marks\.csv: {cause}"):
        Answers(path)
