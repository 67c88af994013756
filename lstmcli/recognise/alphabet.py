"""What a reader's characters mean. Which ones it has, its own file says in `labels`."""

from collections.abc import Sequence

from lstmcli.errors import Error

NO_NUMBER = "#"  # the reader's label for writing that it has no character for
SEPARATORS = ".,-/"  # at the end of a number, these are no part of it


def same_number(text: str) -> str:
    """One spelling for the texts that count as equal: a dot and a comma are seldom told apart."""
    return text.replace(",", ".")


def is_number(text: str) -> bool:
    """Digits, with any signs but no letters."""
    has_words = NO_NUMBER in text or any(map(str.isalpha, text))
    return any(map(str.isdigit, text)) and not has_words


def encode(text: str, labels: Sequence[str]) -> list[int]:
    """Each character's place in a model's `labels`."""
    if unknown := set(text).difference(labels):
        raise Error(f"the model has no character '{min(unknown)}'")
    return [labels.index(character) for character in text]
