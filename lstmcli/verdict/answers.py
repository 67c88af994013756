"""What a person's answer makes of a reading."""

from dataclasses import replace
from typing import cast

import numpy as np

from lstmcli import reasons
from lstmcli.inputs.labels import BLANK, NOT_A_NUMBER
from lstmcli.network.model import DIGITS
from lstmcli.notation import tidied
from lstmcli.results.digits import Result
from lstmcli.results.numbers import Character, Entry, Number
from lstmcli.results.pages import R, Reading
from lstmcli.results.tables import Cell

_REASONS = {BLANK: (reasons.ANSWERED_BLANK,), NOT_A_NUMBER: (reasons.ANSWERED_NO_NUMBER,)}


def answered(reading: R, label: str) -> R:
    label = tidied(label)
    text = None if label in _REASONS else label
    new: Reading = replace(
        reading,
        status="ok" if text else "unsure" if label else "blank",
        reasons=_REASONS.get(label, ()),
        notes=(),
        is_answered=True,
    )
    if isinstance(new, Result):
        new = _digit(new, label)
    if isinstance(new, Entry):
        picture = new.picture if label == NOT_A_NUMBER else None
        new = replace(new, text=text, confidence=1.0 if text else None, picture=picture)
        new = replace(new, words=None) if text else new
    if isinstance(new, Number):
        new = replace(new, characters=_characters(new, text) if text else None)
    if isinstance(new, Cell):
        new = replace(new, is_words=label == NOT_A_NUMBER)
    return cast(R, new)


def _digit(result: Result, label: str) -> Result:
    result = replace(result, first_guess=None, not_a_digit=0.0)
    if label in DIGITS:
        scores = [float(digit == label) for digit in DIGITS]
        return replace(result, digit=int(label), confidence=1.0, scores=scores)
    if result.status == "ok":
        result = replace(result, status="several", reasons=(reasons.ANSWERED_LONGER(label),))
    return replace(result, digit=None, confidence=None, scores=None, box=None)


def _characters(number: Number, text: str) -> list[Character] | None:
    """In the places of those that were read, or else spread evenly."""
    if number.box is None:
        return None
    boxes = [each.box for each in number.characters or []]
    if len(boxes) != len(text):
        left, top, right, bottom = number.box
        edges = np.linspace(left, right, len(text) + 1).round().astype(int).tolist()
        boxes = [[edges[n], top, edges[n + 1], bottom] for n in range(len(text))]
    return [Character(character, 1.0, box) for character, box in zip(text, boxes, strict=True)]
