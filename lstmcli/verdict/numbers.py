"""From the transcripts of a region's writing to one number, and how far to trust it."""

import re
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from lstmcli import reasons
from lstmcli.errors import Error
from lstmcli.page.marks import Line
from lstmcli.recognise.alphabet import is_number, same_number
from lstmcli.recognise.characters import characters_of
from lstmcli.recognise.transcript import Transcript, Writing
from lstmcli.results import Entry, Number
from lstmcli.verdict.status import doubted

E = TypeVar("E", bound=Entry)

_SURELY_NO_NUMBER = 0.8  # past this chance, the writing gets no best guess
_AGAINST_THE_PATTERN = 0.5  # the weight that a reading keeps if it does not match
_FAR_LIKELIER = 3  # times the best reading that matches; no pattern overrules so likely a one
_WIDE_GAP = 1.4  # heights of the writing


@dataclass(frozen=True)
class Context:
    """What the user has said about the numbers."""

    threshold: float
    pattern: re.Pattern[str] | None = None


def compile_pattern(pattern: str | re.Pattern[str] | None) -> re.Pattern[str] | None:
    try:
        return None if pattern is None else re.compile(pattern)
    except re.error as error:
        raise Error(f"the pattern is not a regular expression ({error})") from None


def judge_number(writing: Writing, context: Context) -> Number:
    """The one number of a page."""
    if not writing.lines:
        return Number(status="blank", reasons=(reasons.NO_WRITING,))
    main, *rivals = writing.lines
    if rivals:
        return Number(status="several", reasons=(reasons.SEVERAL_LINES,))
    number = _judge_line(Number, main, context)
    if number.text == "1" and main.line.may_be_a_border:
        number = replace(number, status="unsure", reasons=(reasons.MAY_BE_A_BORDER,))
    return replace(
        number,
        box=list(main.line.box),
        characters=characters_of(main, number.text) if number.text else None,
        image=main.crop.image,
        image_box=list(main.crop.box),
    )


def judge_entry(kind: type[E], writing: Writing, context: Context) -> E:
    """The number in one region among others, such as a cell."""
    if not writing.is_written:
        return kind(status="blank")
    if not writing.lines:
        return kind(status="unsure", reasons=(reasons.UNCLEAR_MARK,))
    main, chances = writing.lines[0], [each.chance_of(is_number) for each in writing.lines]
    if sum(chance > 0.5 for chance in chances) > 1:
        why = reasons.SEVERAL_IN_CELL
        return kind(status="several", reasons=(why,), number_chance=max(chances))
    doubts = [reasons.OTHER_WRITING] * (len(chances) > 1)
    doubts += [reasons.WIDE_GAP] * (chances[0] > 0.5 and _has_gap(main.line))
    return doubted(_judge_line(kind, main, context), *doubts, *writing.region.doubts)


def _has_gap(line: Line) -> bool:
    inked = np.flatnonzero(line.body.any(axis=0))
    return bool(np.diff(inked).max(initial=0) > _WIDE_GAP * len(line.body))


def _judge_line(kind: type[E], transcript: Transcript, context: Context) -> E:
    """The likeliest text that fits the context."""
    number_chance, chances = transcript.chance_of(is_number), transcript.numbers
    if number_chance < 1 - _SURELY_NO_NUMBER:
        return kind(status="unsure", reasons=(reasons.NO_NUMBER,), number_chance=number_chance)

    def chance(text: str) -> float:
        return chances[same_number(text)]

    ranked = sorted(
        filter(is_number, transcript.texts),
        key=lambda text: (-chance(text), -transcript.texts[text]),
    )
    text, confidence, doubts = ranked[0], chance(ranked[0]), []
    if context.pattern:
        matching = [each for each in ranked if context.pattern.fullmatch(each)]
        text = matching[0] if matching else text
        if matching and confidence < _FAR_LIKELIER * chance(text):
            fitting = sum(map(chance, set(map(same_number, matching))))
            confidence = chance(text) / (fitting + _AGAINST_THE_PATTERN * (1 - fitting))
        else:
            confidence = chance(text)
            doubts.append(reasons.AGAINST_THE_PATTERN(ranked[0]))
    if confidence < context.threshold:
        rival = next((each for each in ranked if same_number(each) != same_number(text)), None)
        is_rival = rival and chance(rival) > 1 - number_chance
        other = rival if is_rival else "no number at all"
        doubts.append(reasons.LOW_CONFIDENCE(context.threshold, other))
    confidence = round(min(confidence, 1.0), 7)
    entry = kind(status="ok", text=text, confidence=confidence, number_chance=number_chance)
    return doubted(entry, *doubts)
