"""A spreadsheet that opens a CSV and saves it turns 007 into 7, 21.50 into 21.5 and 3/4 into a
date. So such a label is written twice, the second time in brackets, which it leaves alone."""

import re

_PLAIN = re.compile(r"#?|0|-?[1-9][0-9]{0,10}")
_DECIMAL = re.compile(r"-?[0-9]*[.,]?[0-9]+")
_DATE = re.compile(r"[0-9]{1,4}([-/.])[0-9]{1,4}(\1[0-9]{1,4})?")


def guard_for(label: str) -> str:
    return "" if _PLAIN.fullmatch(label) else f"[{label}]"


def _values(text: str) -> set[float]:
    """What a number may stand for, whether its marks are decimal or part thousands."""
    thousands = re.sub(r"[.,](?=[0-9]{3}\b)", "", text)
    return {float(each.replace(",", ".")) for each in (text, thousands) if _DECIMAL.fullmatch(each)}


def _is_same_date(label: str, typed: str) -> bool:
    """In any order, and perhaps with its year made whole or added."""
    if not (_DATE.fullmatch(typed) and re.fullmatch(r"[0-9]+([-/.][0-9]+){2}", label)):
        return False
    theirs, ours = ({int(n) % 100 for n in re.findall("[0-9]+", t)} for t in (label, typed))
    return ours <= theirs


def as_typed(label: str, guard: str) -> str:
    """The label in `guard` if `label` is what a spreadsheet makes of that. Otherwise someone has
    corrected `label`, and it stands."""
    if not re.fullmatch(r"\[[0-9.,/-]+\]", guard):
        return label
    typed = guard[1:-1]
    is_rewritten = re.search(r"[^0-9.,/ -]", label) and label != "#"  # as 04-Mar or 1.2E+15
    is_same = _values(label) & _values(typed) or _is_same_date(label, typed)
    return typed if is_rewritten or is_same else label
