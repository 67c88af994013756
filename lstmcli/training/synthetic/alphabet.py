"""The bundled readers' labels, and the labels of a text."""

import re
import string
import unicodedata
from collections.abc import Collection

from lstmcli.notation import (
    CURRENCIES,
    HANDWRITTEN,
    NO_NUMBER,
    RAISED_DIGITS,
    STRUCK,
    with_plain_signs,
)

# An accent is a label after its letter, so that every letter shares what is learnt of it.
_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0326\u0327\u0328"
_LETTERS = string.ascii_letters + "ßæÆøØœŒłŁđĐ\u0131µ"
_SIGNS = "+:%°()'=<>~&*;!?\"[]@" + CURRENCIES + RAISED_DIGITS
QUICK_LABELS = ("", *string.digits, *".,-/", NO_NUMBER, STRUCK, " ")  # CTC's blank comes first
LABELS = (*QUICK_LABELS, *_SIGNS, *_LETTERS, *_ACCENTS, *HANDWRITTEN.values())
_KNOWN = frozenset(LABELS)


def printed_label(text: str) -> str:
    characters = unicodedata.normalize("NFD", with_plain_signs(text))
    return re.sub("#+", NO_NUMBER, "".join(c if c in _KNOWN else NO_NUMBER for c in characters))


def in_alphabet(label: str, labels: Collection[str]) -> str:
    """For a reader with fewer labels, to which a run of other characters is one unknown thing."""
    known = "".join(c if c in labels else NO_NUMBER for c in label)
    return label if known == label else re.sub("#([# .,-]*#)?", NO_NUMBER, known)


def handwritten_label(text: str) -> str:
    return "".join(HANDWRITTEN.get(character, character) for character in text)
