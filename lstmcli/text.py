"""Users' text, made safe to show."""

import os
import unicodedata

# Controls, lone surrogates (bytes that were not UTF-8) and line separators.
_UNSAFE_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}
_BIDI_CONTROLS = set("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")
_SHORT = {"\t": "\\t", "\n": "\\n", "\r": "\\r"}


def _escaped(character: str) -> str:
    if (
        unicodedata.category(character) not in _UNSAFE_CATEGORIES
        and character not in _BIDI_CONTROLS
    ):
        return character
    try:
        data = os.fsencode(character)
    except UnicodeEncodeError:
        return ascii(character)[1:-1]
    return _SHORT.get(character) or "".join(f"\\x{byte:02x}" for byte in data)


def printable(text: str) -> str:
    """One line that a terminal cannot take for commands. `printf %b` undoes the escapes."""
    return text if text.isprintable() else "".join(map(_escaped, text))
