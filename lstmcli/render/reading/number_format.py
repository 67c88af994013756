"""A number as a spreadsheet stores it, with a format that shows it as it was written."""

import re
from collections.abc import Sequence

from lstmcli.notation import parts_of_number
from lstmcli.results.numbers import Entry

_LONGEST_GENERAL = 10  # digits; General shows a longer number with an exponent
_CHOICES = {
    "decimal": ("its mark may divide thousands or decimals", "--decimal . or --decimal ,"),
    "brackets": ("brackets may mean a loss", "--brackets negative or --brackets positive"),
}


def _literal(text: str) -> str:
    return "".join(f"\\{character}" for character in text)


def stored_number(entry: Entry) -> tuple[float, str] | None:
    """None where only the text keeps all that was written, as for 3/4 or -0."""
    quantity, parts = entry.quantity, parts_of_number(entry.text or "")
    if entry.value is None or quantity.value is None or parts is None:
        return None
    is_percentage, has_minus = parts["unit_after"] == "%", "-" in parts.string
    if has_minus and not quantity.value:
        return None
    value = float(quantity.value / 100 if is_percentage else quantity.value)
    places = -int(quantity.value.as_tuple().exponent)
    if parts.string.removeprefix("-").isdecimal() and len(parts.string) <= _LONGEST_GENERAL:
        return value, "0" * len(parts.string) if re.match("0.", parts.string) else "General"
    figure = "#,##0" if quantity.is_grouped else "0"
    if places:  # with room for a correction to show as it is typed
        figure += "." + "0" * places + "######" * entry.needs_checking
    shown = _literal(parts["unit_before"] or "") + figure
    shown += "%" if is_percentage else _literal(parts["unit_after"] or "")
    outer = _literal(parts["outer_unit"] or "")
    positive, negative = "+" * (parts["sign"] == "+") + shown, f"-{shown}"
    if parts["bracket"]:
        if has_minus or value >= 0:
            return value, f"{outer}({positive});{outer}({negative})"
        return value, f"{outer}{shown};{outer}({shown})"
    return value, f"{positive};{negative}" if positive != shown else shown


def notes_on_text(entries: Sequence[Entry]) -> dict[str, str]:
    """A note for each option that would turn some of its text into numbers."""
    examples = {cell.quantity.open_choice: cell.text for cell in reversed(entries)}
    return {
        choice: f"{examples[choice]} is stored as text, since {why}; {option} would settle it."
        for choice, (why, option) in _CHOICES.items()
        if choice in examples
    }
