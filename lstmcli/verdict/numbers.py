"""From the transcripts of a region's writing to one number, and how far to trust it."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import TypeVar

import numpy as np

from lstmcli import reasons
from lstmcli.notation import (
    STRUCK,
    as_shown,
    has_handwritten_letter,
    is_number,
    is_print,
    same_number,
    tidied,
    with_i_and_l_in_place,
)
from lstmcli.page.geometry import Box
from lstmcli.page.marks import Line
from lstmcli.quantities import UNKNOWN_CONVENTION, Convention, quantity_of
from lstmcli.reasons import Reason
from lstmcli.recognise.characters import characters_of, passes_over_a_stroke
from lstmcli.recognise.ctc import added, likeliest
from lstmcli.recognise.transcript import Transcript, Writing
from lstmcli.results.numbers import Entry, Number
from lstmcli.verdict.pattern import matches
from lstmcli.verdict.status import doubted

E = TypeVar("E", bound=Entry)

_SURELY_NO_NUMBER = 0.8  # past this chance, the writing gets no best guess
_AGAINST_THE_PATTERN = 0.5  # the weight that a reading keeps if it does not match
_FAR_LIKELIER = 3  # times the best reading that matches; no pattern overrules so likely a one
_MOST_RIVALS = 8
_WIDE_GAP = 1.4  # heights of the writing
_PLAINLY_A_NUMBER, _AT_THE_EDGE = 0.8, 0.1  # a chance, and a share of its height
_SURE_OF_WORDS = 0.8
_MOST_LINES_OF_WORDS = 2  # more may be only the part of a longer text that was read
PLAINLY_SPELT = 0.9  # the chance of a text with its very dots and commas


@dataclass(frozen=True)
class Context:
    """What the user has said about the numbers, and then the habits of their column."""

    threshold: float
    pattern: re.Pattern[str] | None = None
    convention: Convention = UNKNOWN_CONVENTION
    unit: str | None = None
    decimal: str | None = None
    groups_by_spaces: bool = False


def judge_number(writing: Writing, context: Context) -> Number:
    """The one number of a page."""
    kind = partial(Number, convention=context.convention)  # for an answer that may follow
    if not writing.lines or _is_only_paper(writing.lines[0]):
        return kind(status="blank", reasons=(reasons.NO_WRITING,))
    plain = [each for each in writing.lines if _is_plainly_in(each, writing.region.box)]
    main, *rivals = plain or writing.lines
    if rivals:
        return kind(status="several", reasons=(reasons.SEVERAL_LINES,))
    number = _with_words(_judge_line(kind, main, context), [main])
    if number.text == "1" and main.line.may_be_a_border:
        number = replace(number, status="unsure", reasons=(reasons.MAY_BE_A_BORDER,))
    has_stray_mark = writing.has_stray_mark or len(writing.lines) > 1
    doubts = [reasons.STRAY_MARK] * has_stray_mark + [reasons.FAINT] * main.line.is_faint
    return replace(
        doubted(number, *doubts),
        box=list(main.line.box),
        characters=characters_of(main, _labels_of(main, number.text)) if number.text else None,
        image=main.crop.image,
        image_box=list(main.crop.box),
    )


def judge_entry(entry_type: type[E], writing: Writing, context: Context) -> E:
    """The number in one region among others, such as a cell."""
    kind = partial(entry_type, convention=context.convention)
    if not writing.is_written:
        return kind(status="blank")
    if not writing.lines:
        return kind(status="unsure", reasons=(reasons.UNCLEAR_MARK,))
    main, chances = writing.lines[0], [each.number_chance for each in writing.lines]
    if sum(chance > 0.5 for chance in chances) > 1:
        why = reasons.SEVERAL_IN_CELL
        return kind(status="several", reasons=(why,), number_chance=max(chances))
    entry = _with_words(_judge_line(kind, main, context), writing.lines)
    doubts = [reasons.OTHER_WRITING] * (len(chances) > 1 and not entry.words)
    if entry.text and " " not in entry.text and _has_gap(main.line):
        doubts.append(reasons.WIDE_GAP)
    return doubted(entry, *doubts, *writing.region.doubts)


def _is_plainly_in(transcript: Transcript, region: Box) -> bool:
    """Beside such a number, one that is unclear or runs out of view is only a stray mark."""
    reach = _AT_THE_EDGE * transcript.line.height
    around = transcript.line.box.grown(reach, reach)
    return around.within(region) == around and max(transcript.numbers.values()) > _PLAINLY_A_NUMBER


def _is_only_paper(transcript: Transcript) -> bool:
    """Faint marks are lines and grain, unless they read as more than one could."""
    has_digits = transcript.chance_of(
        lambda text: is_number(text) and re.search("[02-9].|.[02-9]", text)
    )
    return transcript.line.is_faint and has_digits < 0.5


def _labels_of(transcript: Transcript, text: str) -> str:
    spellings = (tidied(each.replace(STRUCK, " ")) for each in transcript.texts)
    return next(each for each in spellings if as_shown(each) == text)


def _with_words(entry: E, lines: Sequence[Transcript]) -> E:
    """If the reader is sure of every line, and they are print."""
    if entry.text or len(lines) > _MOST_LINES_OF_WORDS:
        return entry
    first, *others = (each.line.box for each in lines)
    is_one_row = all(abs(box.top - first.top) < first.height / 2 for box in others)
    in_order = sorted(
        lines, key=lambda each: each.line.box.left if is_one_row else each.line.box.top
    )
    best = list(map(_likeliest_spelling, in_order))
    words = " ".join(text for text, _ in best)
    if is_print(words) and all(text and chance > _SURE_OF_WORDS for text, chance in best):
        return replace(entry, words=as_shown(words), reasons=(reasons.WORDS,))
    return entry


def _likeliest_spelling(line: Transcript) -> tuple[str, float]:
    return likeliest(added((with_i_and_l_in_place(text), p) for text, p in line.texts.items()))


def _has_gap(line: Line) -> bool:
    inked = np.flatnonzero(line.body.any(axis=0))
    return bool(np.diff(inked).max(initial=0) > _WIDE_GAP * len(line.body))


def _judge_line(kind: Callable[..., E], transcript: Transcript, context: Context) -> E:
    """The likeliest text that fits the context."""
    number_chance, doubts = transcript.number_chance, []
    is_struck = transcript.chance_of(lambda text: STRUCK in text) > 0.5
    if number_chance < 1 - _SURELY_NO_NUMBER:
        why = reasons.STRUCK_OUT if is_struck else reasons.NO_NUMBER
        return kind(status="unsure", reasons=(why,), number_chance=number_chance)
    if is_struck or not any(map(is_number, transcript.texts)):
        transcript, doubts = _without_the_struck(transcript), [reasons.CORRECTED]
    chances = transcript.numbers

    def chance(text: str) -> float:
        return chances[same_number(text)]

    ranked = sorted(
        filter(is_number, transcript.texts),
        key=lambda text: (-chance(text), -transcript.texts[text]),
    )
    text, confidence, fits = ranked[0], chance(ranked[0]), False
    if context.pattern:
        matching = [each for each in ranked if matches(context.pattern, as_shown(each))]
        fits = bool(matching)
        text = matching[0] if matching else text
        if matching and confidence < _FAR_LIKELIER * chance(text):
            fitting = sum(map(chance, set(map(same_number, matching))))
            confidence = chance(text) / (fitting + _AGAINST_THE_PATTERN * (1 - fitting))
        else:
            confidence = chance(text)
            doubts.append(reasons.AGAINST_THE_PATTERN(as_shown(ranked[0])))
    if not fits:
        doubts += _doubts_of_form(text, context)
    if not fits and passes_over_a_stroke(transcript):
        doubts.append(reasons.UNREAD_STROKE)
    allowed = matching if fits else ranked
    if misspelt := [each for each in allowed if _has_another_value(each, text)]:
        confidence *= 1 - sum(transcript.texts[each] for each in misspelt) / chance(text)
    if confidence < context.threshold:
        others = (each for each in ranked if same_number(each) != same_number(text))
        rival = max([*misspelt, *islice(others, 1)], key=transcript.texts.__getitem__, default=None)
        is_rival = chance(rival or "") > 1 - number_chance
        other = as_shown(rival) if rival and is_rival else "no number at all"
        doubts.append(reasons.LOW_CONFIDENCE(context.threshold, other))
    is_plain = transcript.texts[text] > PLAINLY_SPELT * chance(text)
    # A comma that may be a point must not become a thousands mark by the column's say.
    habit = context.decimal if is_plain or (context.decimal or "") in text else None
    entry = kind(
        status="ok",
        text=as_shown(text),
        confidence=round(min(confidence, 1.0), 7),
        number_chance=number_chance,
        rivals=_rivals(allowed, text, confidence, chance),
        convention=context.convention._replace(decimal=context.convention.decimal or habit),
    )
    return doubted(entry, *doubts)


def _has_another_value(spelling: str, text: str) -> bool:
    """As 5,412.684 has beside 5,412,684."""
    if spelling == text or same_number(spelling) != same_number(text):
        return False
    values = {quantity_of(as_shown(each)).value for each in (spelling, text)}
    return len(values) > 1 and None not in values


def _rivals(
    ranked: list[str], text: str, confidence: float, chance: Callable[[str], float]
) -> tuple[tuple[str, float], ...]:
    """For a check to choose among, on the scale of `confidence`."""
    others = {same_number(each): each for each in reversed(ranked[:_MOST_RIVALS])}
    others.pop(same_number(text), None)
    scale = confidence / chance(text)
    return tuple((as_shown(each), scale * chance(each)) for each in others.values())


def _without_the_struck(transcript: Transcript) -> Transcript:
    texts = ((tidied(text.replace(STRUCK, " ")), p) for text, p in transcript.texts.items())
    return replace(transcript, texts=added(texts))


def _doubts_of_form(text: str, context: Context) -> Iterator[Reason]:
    """What only a pattern or a column's habit makes sure."""
    quantity = quantity_of(as_shown(text))
    if has_handwritten_letter(text) and quantity.unit != context.unit:
        yield reasons.HANDWRITTEN_UNIT
    if " " in text and not (context.groups_by_spaces and quantity.is_grouped):
        yield reasons.WIDE_GAP
