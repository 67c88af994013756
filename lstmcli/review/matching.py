"""Which reading each answer is for. An answer's box need only be nearly right, since another
model or version draws a box a little differently, and so does a person."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from lstmcli.errors import errors_for_path
from lstmcli.inputs.boxes import TypedBox
from lstmcli.inputs.labels import Label
from lstmcli.inputs.pages import Page
from lstmcli.page.filters import Array
from lstmcli.page.geometry import Box
from lstmcli.page.picture import open_picture
from lstmcli.reasons import MERGED, SEVERAL_IN_CELL, WIDE_GAP
from lstmcli.results.digits import Result
from lstmcli.results.numbers import Number
from lstmcli.results.pages import PageResult, Reading

_SAME_PLACE = 0.6  # the overlap of two boxes, over their union
_INSIDE = 0.8  # of a box that is drawn round the writing; so much of it must be in one region

# Why an answer matches nothing.
NO_BOX = "there is no box; copy the cell's from its jsonl record"
NO_REGION = "nothing was read in that box; copy the box from a jsonl record, or read that part too"
NO_TURN = "the page was turned to be read; copy rotate as well from its jsonl record"
OTHER_TURN = "the page was read at another turn; give the same --rotate"
SHARED = "another answer is about another part of the same cell; keep one"

PageSize = Callable[[int], tuple[int, int]]  # at a turn


class Matches(NamedTuple):
    labels: dict[int, str]  # by the index of the reading
    unmatched: dict[Label, str]  # and why


def is_whole_page(reading: Reading) -> bool:
    """Or else it is one of its page's cells or fields."""
    return isinstance(reading, Result | Number)


def match(answers: Sequence[Label], page: PageResult[Any], crop: TypedBox | None) -> Matches:
    """`answers` are those about this page. A later one outranks an earlier."""

    @functools.cache
    def size(rotate: int) -> tuple[int, int]:
        source = Page(page.path or "", page.page, rotate)
        with errors_for_path(page.path), open_picture(source, 1) as picture:
            return picture.page_size

    if answers and is_whole_page(page.readings[0]):
        return _for_one(answers, page, crop, size)
    return _for_regions(answers, page, size) if answers else Matches({}, {})


def _for_one(
    answers: Sequence[Label], page: PageResult[Any], crop: TypedBox | None, size: PageSize
) -> Matches:
    """The box may be that of `--crop`, or of the writing."""

    def is_near(answer: Label) -> bool:
        places = [_pixels(crop, page.rotate, size), *filter(None, [page.readings[0].box])]
        overlaps, _ = _overlaps(_pixels(answer.box, page.rotate, size), np.array(places))
        return bool(overlaps.max() >= _SAME_PLACE)

    upright = [each for each in answers if each.rotate == page.rotate]
    exact = [each for each in upright if each.box == crop]
    near = [each for each in upright if each.box != crop and is_near(each)]
    unmatched = {
        each: NO_REGION if each in upright else OTHER_TURN
        for each in answers
        if each not in exact + near
    }
    return Matches({0: (exact or near)[-1].text} if exact or near else {}, unmatched)


def _for_regions(answers: Sequence[Label], page: PageResult[Any], size: PageSize) -> Matches:
    regions = np.array([each.box or (0, 0, 0, 0) for each in page.readings])
    # Where a cell may hold two numbers, a box round one of them is no answer for the cell.
    unfit = {MERGED, SEVERAL_IN_CELL, WIDE_GAP}
    holds_one = np.array([unfit.isdisjoint(each.reasons) for each in page.readings])
    found: dict[int, list[tuple[Label, Box]]] = {}
    unmatched = {}
    for answer in answers:
        if page.rotate and not answer.says_rotate:
            unmatched[answer] = NO_TURN  # its box may be in the page as stored, or as turned
            continue
        box = _pixels(answer.box, answer.rotate, size)
        if turn := (page.rotate - answer.rotate) % 360:
            box = box.turned(turn, size(answer.rotate))
        overlaps, inside = _overlaps(box, regions)
        if overlaps.max() >= _SAME_PLACE:
            found.setdefault(int(overlaps.argmax()), []).append((answer, box))
        elif (inside := inside * holds_one).max() >= _INSIDE:
            found.setdefault(int(inside.argmax()), []).append((answer, box))
        else:
            unmatched[answer] = NO_REGION if answer.box else NO_BOX
    labels = {}
    for index, own in found.items():
        answer, box = own[-1]
        if _overlaps(box, np.array([other for _, other in own]))[0].min() > 1 - _INSIDE:
            labels[index] = answer.text
        elif _overlaps(box, regions[[index]])[0] >= _SAME_PLACE:
            labels[index] = answer.text  # the whole cell's answer outranks those about its parts
        else:
            unmatched |= {each: SHARED for each, _ in own}
    return Matches(labels, unmatched)


def _pixels(box: TypedBox | None, rotate: int, size: PageSize) -> Box:
    if box and not box.in_percent:
        return Box(*map(round, box.edges))
    shares = box.edges if box else (0, 0, 100, 100)
    return Box(*(round(s * side / 100) for s, side in zip(shares, size(rotate) * 2, strict=True)))


def _overlaps(box: Box, others: Array) -> tuple[Array, Array]:
    """The area that it shares with each of `others` (count, 4): over the joint area, and over
    its own."""
    sides = np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])
    shared, area = sides.clip(0).prod(axis=1), max(1, box.width * box.height)
    return shared / (area + (others[:, 2:] - others[:, :2]).prod(axis=1) - shared), shared / area
