"""Grouping ink into lines, on maps made by hand."""

import numpy as np

from lstmcli.page.geometry import Box
from lstmcli.page.ink import InkMap, completed
from lstmcli.page.marks import find_lines

STROKE = (60, 40, 64, 80)


def lines(*boxes, chance=1.0, shown=(0, 0, 200, 160), unmarked=(0, 0, 0, 0)):
    writing = np.zeros((160, 200), np.float32)
    for left, top, right, bottom in boxes:
        writing[top:bottom, left:right] = chance
    colours = np.where(writing[..., None], [200, 30, 30], [240, 240, 240]).astype(np.float32)
    colours[unmarked[1] : unmarked[3], unmarked[0] : unmarked[2]] = 60
    return find_lines(completed(InkMap(writing, colours, Box(*shown))))


def boxes(found):
    return [tuple(line.box) for line in found]


def test_doubtful_ink_counts_only_on_bare_paper():
    assert lines() == lines(STROKE, chance=0.3) == []
    assert lines(STROKE, chance=0.6, unmarked=(0, 100, 200, 102)) == []
    assert boxes(lines(STROKE, chance=0.6)) == [STROKE]


def test_boxes_are_in_the_pictures_pixels():
    assert boxes(lines(STROKE, shown=(1000, 500, 1400, 820))) == [(1120, 580, 1128, 660)]


def test_characters_far_apart_are_one_line():
    assert boxes(lines(STROKE, (150, 44, 154, 84))) == [(60, 40, 154, 84)]


def test_a_detached_bar_and_a_broken_stroke_stay_with_their_digit():
    [line] = lines(STROKE, (66, 30, 90, 34), (60, 84, 64, 110))
    assert line.body_box == (60, 30, 90, 110)


def test_a_line_below_is_another_and_the_heavier_comes_first():
    assert boxes(lines(STROKE, (60, 100, 68, 140))) == [(60, 100, 68, 140), STROKE]


def test_a_dot_belongs_to_the_line_but_not_to_the_digit():
    [line] = lines(STROKE, (45, 77, 48, 80))
    assert (line.box, line.body_box) == ((45, 40, 64, 80), STROKE)


def test_a_one_at_the_edge_counts_and_a_sliver_of_a_cut_digit_does_not():
    assert boxes(lines((60, 40, 70, 80), (0, 40, 4, 80))) == [(0, 40, 70, 80)]
    sliver = (0, 40, 10, 43), (7, 40, 10, 80), (0, 77, 10, 80)
    assert boxes(lines((60, 40, 70, 80), *sliver)) == [(60, 40, 70, 80)]


def test_a_mark_is_alone_only_with_no_gap_and_nothing_else_on_the_paper():
    assert lines(STROKE)[0].is_alone
    assert not lines(STROKE, (80, 40, 84, 80))[0].is_alone
    assert not lines(STROKE, unmarked=(0, 40, 4, 80))[0].is_alone


def test_a_dot_alone_is_dust():
    assert [line.is_dust for line in lines(STROKE, (150, 130, 155, 135))] == [False, True]


def test_red_ink_is_made_dark_by_green_and_blue():
    [line] = lines(STROKE)
    paper, ink = line.as_grey(np.array([[240, 240, 240], [200, 30, 30]]))
    assert paper - ink > 190
