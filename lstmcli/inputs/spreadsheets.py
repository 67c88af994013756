"""A spreadsheet that opens a CSV and saves it turns 007 into 7, 21.50 into 21.5 and 3/4 into a
date. So such a label is written twice, the second time in brackets, which it leaves alone."""

import math
import re
from collections import Counter

_PLAIN = re.compile(r"#?|0|-?[1-9][0-9]{0,10}")
_DECIMAL = re.compile(r"-?[0-9]*[.,]?[0-9]+")
_SCIENTIFIC = re.compile(r"-?[0-9](?:[.,]([0-9]+))?E[-+][0-9]{1,2}")
_DATE = re.compile(r"[0-9]{1,4}([-/.])[0-9]{1,4}(\1[0-9]{1,4})?")
_TIME = re.compile(r"0?([0-9]+:[0-9]{2}(?::[0-9]{2})??)(?::00)?(?: AM)?")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def guard_for(label: str) -> str:
    return "" if _PLAIN.fullmatch(label) else f"[{label}]"


def _values(text: str) -> set[tuple[str, float]]:
    """What a number may stand for, with its unit, whether its marks are decimal or part
    thousands."""
    text = re.sub(r"^\((.*)\)$", r"-\1", text).replace("+", "").replace(" ", "")
    unit, text = re.sub("[-0-9.,]", "", text), re.sub("[%$£€¥]", "", text)
    spellings = text, re.sub(r"[.,](?=[0-9]{3}\b)", "", text)
    return {(unit, float(each.replace(",", "."))) for each in spellings if _DECIMAL.fullmatch(each)}


def _is_same_number(label: str, typed: str) -> bool:
    if short := _SCIENTIFIC.fullmatch(label):
        value, error = float(label.replace(",", ".")), 0.5 / 10 ** len(short[1] or "")
        return any(math.isclose(value, each, rel_tol=error) for _, each in _values(typed))
    return bool(_values(label) & _values(typed))


def _is_same_time(label: str, typed: str) -> bool:
    theirs, ours = _TIME.fullmatch(label), _TIME.fullmatch(typed)
    return bool(theirs and ours and theirs[1] == ours[1])


def _is_same_date(label: str, typed: str) -> bool:
    """In any order, perhaps with its year made whole or added, and its month named."""
    month = re.search(r"[^\W\d]{3,}", label)
    theirs, ours = (Counter(int(n) % 100 for n in re.findall("[0-9]+", t)) for t in (label, typed))
    if not _DATE.fullmatch(typed) or theirs.total() < (1 if month else 3):
        return False
    missing = list((ours - theirs).elements())
    if month and month[0][:3].lower() in _MONTHS:
        return missing in ([], [_MONTHS.index(month[0][:3].lower()) + 1])
    return len(missing) <= bool(month)  # a month in another language may be any


def as_typed(label: str, guard: str) -> str:
    """The label in `guard` if `label` may be what a spreadsheet makes of that. Otherwise someone
    has corrected `label`, and it stands."""
    if not (found := re.fullmatch(r"\[(.+)\]", guard)):
        return label
    tests = _is_same_number, _is_same_time, _is_same_date
    return found[1] if any(is_same(label, found[1]) for is_same in tests) else label
