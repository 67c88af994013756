"""What a written number is worth, where it can mean only one thing."""

import functools
import re
from decimal import Decimal
from typing import NamedTuple

from lstmcli.errors import Error
from lstmcli.notation import parts_of_number

_EXACT_DIGITS = 15  # that a JSON number or a spreadsheet keeps
_PLAIN = re.compile(r"(?P<whole>0|[1-9][0-9]*|(?=[.,]))(?:(?P<point>[.,])(?P<places>[0-9]+))?")
_GROUPED = re.compile(  # in threes, or in twos and then a three, as in India
    r"(?P<whole>[1-9][0-9]{0,2}(?P<comma>[., '])(?:[0-9]{3}(?P=comma))*[0-9]{3}"
    r"|[1-9][0-9]?,(?:[0-9]{2},)+[0-9]{3})"
    r"(?:(?!(?P=comma))(?P<point>[.,])(?P<places>[0-9]+))?"
)


class Convention(NamedTuple):
    """How a page writes its numbers, as far as that is known."""

    decimal: str | None = None  # "." or ","
    brackets: str | None = None  # "negative" or "positive"

    def check(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise Error(f"decimal must be '.' or ',', not {self.decimal!r}")
        if self.brackets not in (None, "negative", "positive"):
            raise Error(f"brackets must be 'negative' or 'positive', not {self.brackets!r}")


UNKNOWN_CONVENTION = Convention()


class Quantity(NamedTuple):
    value: Decimal | None = None  # with as many places as were written
    unit: str | None = None
    is_grouped: bool = False  # in thousands
    decimal: str | None = None  # the decimal mark that its own spelling shows
    open_choice: str | None = None  # the field of `Convention` that would give it a value

    @property
    def number(self) -> int | float | None:
        if self.value is None:
            return None
        return int(self.value) if self.value.as_tuple().exponent == 0 else float(self.value)


def _figure(figure: str, decimal: str | None) -> Quantity:
    plain, grouped = _PLAIN.fullmatch(figure), _GROUPED.fullmatch(figure)
    if plain and grouped:  # such as 1,234
        if decimal is None:
            return Quantity(open_choice="decimal")
        found, shown = plain if plain["point"] == decimal else grouped, None
    elif either := plain or grouped:
        found = either
        shown = found["point"] or ("," if "." in figure else "." if "," in figure else None)
    else:
        return Quantity()
    digits = re.sub("[^0-9]", "", found["whole"]) or "0"
    places = found["places"] or ""
    if len(digits + places) > _EXACT_DIGITS:
        return Quantity()
    return Quantity(Decimal(f"{digits}.{places}"), is_grouped=found is grouped, decimal=shown)


@functools.lru_cache(maxsize=4096)
def quantity_of(text: str | None, convention: Convention = UNKNOWN_CONVENTION) -> Quantity:
    """A time, a date, a bound, a power and a code such as 007 have no value."""
    if not (parts := parts_of_number(text or "")):
        return Quantity()
    units = list(filter(None, parts.group("outer_unit", "unit_before", "unit_after")))
    signs = (parts["sign"] or "") + "-" * parts["figure"].startswith("-")
    unit = "".join(units) or None
    if parts["relation"] or parts["mark"] or len(units) > 1 or len(signs) > 1:
        return Quantity(unit=unit)
    quantity = _figure(parts["figure"].removeprefix("-"), convention.decimal)._replace(unit=unit)
    if quantity.value is None:
        return quantity
    if parts["bracket"] and not signs and convention.brackets is None:
        return quantity._replace(value=None, open_choice="brackets")
    is_negative = signs == "-" if signs else parts["bracket"] and convention.brackets == "negative"
    return quantity._replace(value=-quantity.value) if is_negative else quantity
