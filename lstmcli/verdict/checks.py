"""What checks make of a page's numbers: they settle close calls, never plain writing."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import TypeVar

import numpy as np

from lstmcli import reasons
from lstmcli.inputs.checks import Rule
from lstmcli.quantities import quantity_of
from lstmcli.results.numbers import Entry
from lstmcli.results.pages import Check, PageResult
from lstmcli.results.tables import Cell
from lstmcli.verdict.beliefs import (
    Chances,
    Factor,
    Option,
    Placed,
    beliefs_of,
    holds_for,
    propagate,
)
from lstmcli.verdict.status import doubted

E = TypeVar("E", bound=Entry)

_CLOSE_CALL = 1 / 30  # of the best guess's chance; a less likely reading never takes its place
_LONG_SUM = 6  # numbers; in a longer one, any doubtful number is a likelier cause than a plain one
_EXPLAINS_A_FAILURE = 0.5  # a number with a lower confidence is likelier misread than not


def _option(text: str, entry: Entry) -> Option | None:
    """None for what has no value, such as a time. Leading zeros are no obstacle to a sum."""
    bare = re.sub(r"^([-+]?)0+(?=[0-9])", r"\1", text) or "0"
    marks = [entry.convention.decimal or mark for mark in ".,"]
    point, comma = (quantity_of(bare, entry.convention._replace(decimal=m)).value for m in marks)
    return None if point is None or comma is None else Option(text, (point, comma))


def _is_open(entry: Entry) -> bool:
    """Whether it is unsure only for its confidence, which is all that a check can speak to."""
    doubts = {reasons.LOW_CONFIDENCE, reasons.MAY_BE_CROSSED}
    return entry.status == "unsure" and not entry.is_answered and doubts.issuperset(entry.reasons)


def _options(entry: Entry) -> tuple[list[Option], Chances]:
    """The best guess comes first. There are none if it is unread."""
    if entry.status == "blank":
        texts = [("", 1.0)]
    elif entry.text:
        texts = [(entry.text, entry.confidence or 0), *entry.rivals]
    else:
        texts = list(entry.rivals) * (reasons.MAY_BE_CROSSED in entry.reasons)
    found = [(_option(text, entry), chance) for text, chance in texts]
    if not (found and found[0][0]):
        return [], np.ones(1)
    least = _CLOSE_CALL * found[0][1] if entry.needs_checking else np.inf
    kept = [(option, p) for n, (option, p) in enumerate(found) if option and (not n or p >= least)]
    chances = np.array([max(p, 1e-6) for _, p in kept])
    return [option for option, _ in kept], np.append(chances, max(1 - chances.sum(), 1e-6))


def _settled(entry: E, option: Option, confidence: float, threshold: float, by: str) -> E:
    is_changed = option.text != (entry.text or "")
    said = [reasons.SETTLED(by, entry.text or "blank")] * is_changed
    if _is_open(entry) and confidence >= threshold:
        entry = replace(entry, status="ok" if option.text else "blank", reasons=())
    elif not option.text:
        return entry
    text, sureness = option.text or None, round(confidence, 7) if option.text else None
    return replace(entry, text=text, confidence=sureness, reasons=(*said, *entry.reasons))


def _weighed(readings: list[E], checks: Sequence[Placed], threshold: float) -> list[E]:
    """Each of `checks` has all its numbers read."""
    found = {n: _options(readings[n]) for check in checks for n in check.members}
    priors = {n: chances for n, (_, chances) in found.items()}
    factors = [
        Factor(c, [found[n][0] for n in c.members], [priors[n] for n in c.members]) for c in checks
    ]
    propagate(priors, factors)
    beliefs, by_equations = (
        beliefs_of(priors, each) for each in (factors, [f for f in factors if f.is_equation])
    )
    readings = list(readings)
    for n, (options, _) in found.items():
        if readings[n].status != "blank" and not readings[n].is_answered:
            best = int(beliefs[n][:-1].argmax())
            # The other signs can rule a reading out, but make none surer.
            confidence = float(min(beliefs[n][best], by_equations[n][best]))
            said = [
                (f.messages[f.members.index(n)], c.text)
                for f, c in zip(factors, checks, strict=True)
                if n in f.members
            ]
            _, by = max(said, key=lambda pair: pair[0][best] / pair[0][0])
            readings[n] = _settled(readings[n], options[best], confidence, threshold, by)
    return readings


def _shown(value: Decimal) -> str:
    return f"{value:f}" if len(f"{value:f}") < 20 else f"{float(value):.10g}"


def _outcome(check: Placed, readings: Sequence[Entry]) -> Check:
    options = [_options(readings[n])[0][:1] for n in check.members]
    if not all(options):
        return Check(check.text, None, check.members)
    best = [option for [option] in options]
    sides = check.rule.sides([option.values[0] for option in best])
    shown = (_shown(sides[0]), _shown(sides[1])) if sides else ("a division by 0", "the other side")
    return Check(check.text, holds_for(check.rule, best), check.members, shown)


def _lacks_a_point(check: Placed, readings: Sequence[Entry], member: int) -> bool:
    """Whether an equation would hold with a decimal point somewhere in that number."""
    entry, best = readings[member], {n: _options(readings[n])[0][0] for n in check.members}
    if check.rule.sign != "=" or not (text := entry.text or "").isdecimal():
        return False
    pointed = filter(None, (_option(f"{text[:at]}.{text[at:]}", entry) for at in range(len(text))))
    return any(holds_for(check.rule, [*(best | {member: each}).values()]) for each in pointed)


def _to_blame(check: Placed, readings: Sequence[Entry]) -> list[int]:
    """For a check that fails: all its numbers, unless some are the likely cause."""
    numbers = [n for n in check.members if readings[n].text and not readings[n].is_answered]
    doubtful = [n for n in numbers if readings[n].needs_checking]
    if len(numbers) > _LONG_SUM:
        causes = doubtful + [n for n in numbers if _lacks_a_point(check, readings, n)]
        return sorted(set(causes)) or numbers
    has_cause = any((readings[n].confidence or 0) < _EXPLAINS_A_FAILURE for n in doubtful)
    return doubtful if has_cause else numbers


def checked(page: PageResult[E], checks: Sequence[Placed], threshold: float) -> PageResult[E]:
    """It may be applied again after a review, since each reading keeps what it was without."""
    before = [
        replace(each, **each.unchecked) if each.unchecked and not each.is_answered else each
        for each in page.readings
    ]
    usable = [check for check in checks if _outcome(check, before).holds is not None]
    readings = _weighed(before, usable, threshold)
    outcomes = [_outcome(check, readings) for check in checks]
    failed = [pair for pair in zip(checks, outcomes, strict=True) if pair[1].holds is False]
    for n, outcome in [(n, each) for check, each in failed for n in _to_blame(check, readings)]:
        why = reasons.CHECK_FAILS(outcome.text, *outcome.sides)
        readings[n] = replace(doubted(readings[n], why), reasons=(why, *readings[n].reasons))
    for n in {n for check in usable for n in check.members}:
        kept = {
            name: getattr(before[n], name) for name in ("status", "text", "confidence", "reasons")
        }
        readings[n] = replace(readings[n], unchecked=kept)
    return replace(page, readings=readings, checks=tuple(outcomes))


def in_form(rules: Sequence[Rule], readings: Sequence[Entry]) -> list[Placed]:
    index = {reading.name: n for n, reading in enumerate(readings)}
    return [Placed(rule, tuple(index[name] for name in rule.names), rule.text) for rule in rules]


def in_tables(rule: Rule, cells: Sequence[Cell]) -> Iterator[Placed]:
    """For each row or column that has numbers at the rule's places, and no words."""
    by_row = rule.names[0].startswith("c")
    lines: dict[tuple[int | None, int | None], dict[str, int]] = {}
    for n, cell in enumerate(cells):
        line, name = (cell.row, f"c{cell.column}") if by_row else (cell.column, f"r{cell.row}")
        lines.setdefault((cell.table, line), {})[name] = n
    for (_, line), index in lines.items():
        if set(rule.names) <= set(index):
            members = tuple(index[name] for name in rule.names)
            has_words = any(
                cells[n].is_words or cells[n].words or cells[n].is_heading for n in members
            )
            if any(cells[n].text for n in members) and not has_words:
                yield Placed(
                    rule, members, f"{rule.text} in {'row' if by_row else 'column'} {line}"
                )


def checked_tables(
    page: PageResult[Cell], rules: Sequence[Rule], threshold: float
) -> PageResult[Cell]:
    """A rule that fits no row or column of the page has failed, lest a slip in it pass unseen."""
    placed = {rule: list(in_tables(rule, page.readings)) for rule in rules}
    page = checked(page, [each for own in placed.values() for each in own], threshold)
    has_numbers = any(cell.text for cell in page.readings)
    unfit = [Check(rule.text, False, ()) for rule, own in placed.items() if has_numbers and not own]
    return replace(page, checks=(*page.checks, *unfit))
