"""How numbers are written, and what a reader's labels mean beyond the characters that they show.

Which labels a reader has, its own file says."""

import functools
import re
import string
import unicodedata

NO_NUMBER = "#"  # a handwritten word, another script, a fraction, or any sign without a label
STRUCK = "✗"  # whatever is struck out
SEPARATORS = ".,-/"  # at the end of a number, these are no part of it
CURRENCIES = "$€£¥₹¢"
RAISED_DIGITS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
# A handwritten letter may be a badly written digit, so it has a label of its own: the same letter
# in Unicode's sans-serif italics.
HANDWRITTEN = {
    letter: chr(0x1D608 + index)
    for index, letter in enumerate(string.ascii_uppercase + string.ascii_lowercase)
}
_LIKE_A_DIGIT = frozenset("IlOoSsZzgq")  # alone, each may be a neatly written digit
_AS_LETTERS = str.maketrans({label: letter for letter, label in HANDWRITTEN.items()})
# A true minus, dashes, a raised point, primes, curly quotes and narrow spaces.
_AS_TYPED = str.maketrans(
    "\u2212\u2013\u2014·\u2019\u2032\u201c\u201d\u2033\u00a0\u202f", '---.\'\'"""  '
)

_CURRENCY = rf"(?:[{CURRENCIES}]|(?:US|[ACR])\$|Rs\.?|kr\.?|USD|EUR|GBP|CHF|INR)"
# One or two letters are a unit, unless they make an ordinal or look like digits.
_UNIT = rf"""(?:
    [%'"] | °[CF]? | {_CURRENCY} | min | lbs | kWh | kcal | kPa | hPa | ppm | mph | km/h | m/s
    | (?!st|nd|rd|th|[OoI]) [A-Za-zµ]{{1,2}} [²³]?
)"""
_NUMBER = rf"""(?x)
    (?P<relation>[=<>~])?
    (?P<outer_unit>{_CURRENCY}(?=\())?
    (?P<bracket>\()?
    (?P<sign>[+-])?
    (?P<unit_before>{_CURRENCY})?
    (?P<figure>[.,/-]* [0-9] (?:[0-9.,/:'° -]* [0-9])?)
    (?P<mark>[{RAISED_DIGITS}]+|\+)?
    (?P<unit_after>{_UNIT})?
    (?(bracket)\))
"""


def parts_of_number(text: str) -> re.Match[str] | None:
    return re.fullmatch(_NUMBER, text)


def as_shown(text: str) -> str:
    """A text of a reader's labels, as people see it."""
    return text if text.isascii() else unicodedata.normalize("NFC", text.translate(_AS_LETTERS))


def with_plain_signs(text: str) -> str:
    return text.translate(_AS_TYPED)


@functools.lru_cache(maxsize=8192)
def is_number(text: str) -> bool:
    """`text` is `tidied`."""
    return bool(parts_of_number(as_shown(text)))


@functools.lru_cache(maxsize=8192)
def tidied(text: str) -> str:
    """A number loses any closing dot or dash, and any space that is not between two digits.
    Words keep theirs."""
    text = " ".join(with_plain_signs(text).split())
    bare = re.sub("(?<![0-9]) | (?![0-9])", "", text).rstrip(SEPARATORS)
    return bare if is_number(bare) or not any(map(str.isalpha, bare)) else text


@functools.lru_cache(maxsize=8192)
def same_number(text: str) -> str:
    """One spelling for the texts that count as equal: a dot and a comma are seldom told apart."""
    return as_shown(text).replace(",", ".")


def with_i_and_l_in_place(words: str) -> str:
    """Many fonts draw I and l alike, so the letters around one say which it is."""
    words = re.sub(
        r"(?<![\w-])l(?=[bcdfgmnprstvz][a-z]{2}|[A-Z]{2})|(?<=[A-Z]{2})l(?![a-z])", "I", words
    )
    return re.sub("(?<=[a-z]{2})I(?![A-Z])", "l", words)


def has_handwritten_letter(text: str) -> bool:
    return text != text.translate(_AS_LETTERS)


def is_print(text: str) -> bool:
    """Printed words that are no number. Only a letter shows that they are printed."""
    if NO_NUMBER in text or STRUCK in text or has_handwritten_letter(text) or is_number(text):
        return False
    if text in _LIKE_A_DIGIT:
        return False
    return any(map(str.isalpha, text)) or text.strip("()") in ("%", *CURRENCIES)
