"""What `form read` gives."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from lstmcli.page.geometry import Quad
from lstmcli.quantities import Quantity, quantity_of
from lstmcli.results.numbers import Entry
from lstmcli.results.pages import Check, Reading


@dataclass(frozen=True, kw_only=True)
class Field(Entry):
    """One field of a form. A tick's text is 1 or 0, and a picture has none."""

    kind: str = "number"
    is_comb: bool = field(default=False, repr=False, compare=False)
    outline: Quad | None = field(default=None, repr=False, compare=False)  # in the picture

    @property
    def quantity(self) -> Quantity:
        """People fill a comb's unused boxes with zeros."""
        text = re.sub("^0+(?=[0-9])", "", self.text or "") if self.is_comb else self.text
        return quantity_of(text, self.convention)

    @property
    def is_words(self) -> bool:
        """Its writing is kept only as a picture."""
        return self.kind == "picture" and self.status == "ok"

    @property
    def passes_strict(self) -> bool:
        return self.status in ("ok", "blank")


@dataclass(frozen=True, kw_only=True)
class Form(Reading):
    """One page of a stack. If it is not the template's form, it has no fields or checks."""

    fields: Mapping[str, Field] = field(default_factory=dict)  # in the template's order
    checks: list[Check] = field(default_factory=list)

    @property
    def reason(self) -> str | None:
        return (
            "; ".join([*(why.cause for why in self.reasons[:-1]), *map(str, self.reasons[-1:])])
            or None
        )
