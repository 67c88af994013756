"""The trace of a number, and where `predict` and `read` know more than the trace."""

import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import lstmcli
from lstmcli.render.tracing.heading import verdict
from lstmcli.render.tracing.line import collapsing
from lstmcli.tracing.recording import trace_layer
from tests.networks import line_reader
from tests.trace.support import columns, flat, trace

# The scores of the blank, 0, 1 and a dot. The paths 1_1, 1_., 111 and 11. are all that there are.
SCORES = np.array([[0, 0, 1, 0], [0.6, 0, 0.4, 0], [0, 0, 0.9, 0.1]], np.float32)


def printed(text, path):
    image = Image.new("L", (60 + 40 * len(text), 110), 235)
    ImageDraw.Draw(image).text((30, 20), text, 30, ImageFont.load_default(64))
    image.save(path)
    return path


def said(result, model, scores):
    return flat(" ".join(line.plain for line in verdict(result, model, scores, 80)))


@pytest.mark.parametrize("number", ["3305", "20482048"])
def test_a_number_is_shown_step_by_step_in_both_directions(number, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = trace(printed(number, "number.png"), "--model", "numbers")
    assert max(map(len, text.splitlines())) <= 80
    emitted = "".join(re.findall(r"^ +emits (.*)", text, re.M)).replace(" ", "")
    assert re.sub(r"(.)\1+", r"\1", emitted).replace("_", "") == number
    assert len(emitted) == lstmcli.read("number.png").image.shape[1] // 4
    assert re.search(rf"^drop the blanks +{number}$", text, re.M)
    assert f", {number} at" in text.partition("read says:")[2]
    panels = text.count(" its score ")
    for direction in "layer 0, forward", "layer 1, backward":
        assert text.count(direction) == panels > 0
    assert len(re.findall(r"^ +f [·░▒▓█]+$", text, re.M)) == 2 * panels


def test_python_and_csv_give_both_directions_of_a_number(tmp_path):
    path = printed("47", tmp_path / "number.png")
    forward, backward = lstmcli.trace(path, "numbers")
    assert np.array_equal(forward.x, backward.x)
    np.testing.assert_allclose(backward.c[-1], backward.i[-1] * backward.g[-1], atol=1e-6)
    cells = columns(path, "-m", "numbers", "--layer", 1, "--unit", 5)
    np.testing.assert_allclose(cells["h"], backward.h[:, 5], atol=1e-6)
    assert "Plain, it reads 47 at" in trace(path, "-m", "numbers", "--set", "f=0")


def test_a_blank_page_has_no_line_to_trace(tmp_path):
    with pytest.raises(lstmcli.Error, match=r"blank\.png: has no one line to trace: no writing"):
        trace(printed(" ", tmp_path / "blank.png"), "--model", "numbers")


def test_ctc_is_worked_out_for_three_steps():
    model = line_reader()
    three_steps = trace_layer(model, np.zeros((8, 6, 1), np.float32), 1, {2})
    text = flat(
        " ".join(line.plain for line in collapsing(replace(three_steps, scores=SCORES), 80))
    )
    assert "likeliest 1_1 merge the repeats 1_1 drop the blanks 11 " in text
    assert "scores is 0.540" in text
    assert text.endswith("11 at 0.540; 1 at 0.360; 1. at 0.100.")


@pytest.mark.parametrize(
    ("text", "confidence", "ending"),
    [
        ("11", 0.54, "read says: ok, 11 at 0.540"),
        ("11", 0.7, "the usual framing, which alone gives 11 a chance of 0.540."),
        ("1", 0.46, "ignores a closing dot or dash."),
    ],
)
def test_it_says_when_read_had_more_to_go_on(text, confidence, ending):
    result = lstmcli.Number(status="ok", text=text, confidence=confidence)
    assert said(result, line_reader(), SCORES).endswith(ending)


@pytest.mark.parametrize(
    ("first_guess", "ending"),
    [(None, "ok, 7 at 0.950"), (7, "changed the scores."), (1, "changed the answer.")],
)
def test_it_says_what_a_second_opinion_changed(first_guess, ending):
    result = lstmcli.Result(status="ok", digit=7, confidence=0.95, first_guess=first_guess)
    text = said(result, lstmcli.load_model("article"), np.eye(10)[first_guess or 7] * 0.6)
    assert text.endswith(ending)
    assert (f"alone says {first_guess} at 0.600" in text) == (first_guess is not None)
