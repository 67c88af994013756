from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import lstmcli
from lstmcli.network.modelfile import model_header, save_model
from lstmcli.page.geometry import Box
from lstmcli.page.lines import Framing
from lstmcli.page.marks import Line
from lstmcli.page.picture import picture_of
from lstmcli.recognise.transcript import Transcript, with_second_looks
from lstmcli.recognise.two_readers import pooled, read_lines
from lstmcli.training.synthetic.alphabet import QUICK_LABELS, in_alphabet
from tests.fakes import always

FULL = "", *"0123456789#$"
SHORT, LONG = np.zeros((32, 40), np.float32), np.zeros((32, 400), np.float32)


def pair(quick, full):
    return replace(always(full, FULL), quick=always(quick))


def texts(model, image):
    [seen] = read_lines(model, [image])
    return {text: round(chance, 3) for text, chance in seen.texts.items()}


def test_a_short_number_that_is_plain_to_the_quick_reader_goes_no_further():
    assert texts(pair("3", "8"), SHORT) == {"3": 1}


def test_a_long_number_gets_both_readers():
    assert texts(pair("3", "8"), LONG) == {"3": 0.5, "8": 0.5}


@pytest.mark.parametrize(("quick", "full", "image"), [("#", "8", SHORT), ("3", "$", LONG)])
def test_the_full_reader_decides_what_only_it_can_spell(quick, full, image):
    assert texts(pair(quick, full), image) == {full: 1}


def test_the_lines_keep_their_order():
    found = read_lines(pair("3", "$"), [LONG, SHORT, LONG, SHORT])
    assert [max(each.texts, key=each.texts.get) for each in found] == ["$", "3", "$", "3"]


@pytest.mark.parametrize(("best", "wanted"), [("5", "3"), ("$5", "8")])
def test_a_close_call_goes_to_the_quick_reader_if_that_can_spell_it(best, wanted):
    picture, box = picture_of(Image.new("RGB", (400, 32), "white")), Box(0, 0, 400, 32)
    line = Line(SHORT, SHORT, box, box, np.ones(3), False, False)
    model = replace(always("8", FULL), quick=always("#" if wanted == "8" else "3"))
    first = Transcript(line, None, None, {best: 0.5, "6": 0.25}, FULL)
    framings = Framing(), Framing(0.2)
    [again] = with_second_looks(model, [(picture, line)], [first], framings, in_haste=True)
    assert again.texts == pytest.approx({best: 1 / 6, "6": 1 / 12, wanted: 2 / 3}, abs=1e-3)


def test_pooling_shares_out_what_the_quick_reader_cannot_spell():
    chances = pooled({"535": 0.2, "#35": 0.8}, {"$35": 0.9, "535": 0.1})
    assert chances == pytest.approx({"$35": 0.81, "535": 0.19})


@pytest.mark.parametrize(
    ("label", "known"),
    [("-1,5", "-1,5"), ("$35", "#35"), ("8:30", "8#30"), ("New York", "#"), ("2 m.p.h", "2 #")],
)
def test_a_run_of_other_characters_is_one_unknown_thing(label, known):
    assert in_alphabet(label, QUICK_LABELS) == known


def test_the_file_holds_both_readers(tmp_path):
    save_model(pair("3", "8"), tmp_path / "pair.npz")
    loaded = lstmcli.load_model(tmp_path / "pair.npz")
    assert model_header(loaded)["version"] == 3
    assert texts(loaded, LONG) == {"3": 0.5, "8": 0.5}


def test_a_quick_reader_may_have_no_label_of_its_own():
    with pytest.raises(lstmcli.Error, match="some of the same labels"):
        replace(always("1"), quick=always("$", FULL))
