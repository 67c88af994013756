"""Forms as rows: for a terminal, and as records."""

import json
from collections import Counter
from collections.abc import Sequence

from rich.text import Text

from lstmcli.render.listing import STATUS_STYLES, tally
from lstmcli.render.reading.grid_text import cell_text
from lstmcli.render.reading.records import csv_field, tsv_field
from lstmcli.results.forms import Field, Form
from lstmcli.results.pages import PageResult
from lstmcli.text import printable
from lstmcli.verdict.forms import form_of

_FIELD_KEYS = ("status", "text", "value", "unit", "words", "confidence", "reason", "box")
_PLACE_WIDTH, _STATUS_WIDTH, _LEAST_COLUMN = 16, 6, 5
_KEY = "12? is a best guess, ? is writing that was not read, and abc is a picture."


def header(names: Sequence[str]) -> list[str]:
    return ["path", "page", "status", *names, "reason"]


def _field_text(field: Field | None) -> str:
    return "" if field is None else "?" if field.is_words else cell_text(field)


def record(form: Form, names: Sequence[str], output_format: str, encoding: str = "utf-8") -> str:
    if output_format == "jsonl":
        own = {key: getattr(form, key) for key in ("path", "page", "status", "reason")}
        fields = {n: {key: getattr(f, key) for key in _FIELD_KEYS} for n, f in form.fields.items()}
        checks = [{"check": each.check, "holds": each.holds} for each in form.checks]
        return json.dumps(own | {"fields": fields, "checks": checks})
    texts = [_field_text(form.fields.get(name)) for name in names]
    cells = [form.path or "", str(form.page or ""), form.status, *texts, form.reason or ""]
    if output_format == "tsv":
        return "\t".join(tsv_field(cell, encoding) for cell in cells)
    return ",".join(csv_field(cell, encoding, is_path=not n) for n, cell in enumerate(cells))


def csv_header(names: Sequence[str], encoding: str = "utf-8") -> str:
    return ",".join(csv_field(name, encoding) for name in header(names))


class FormsCsv:
    """For a file."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names, self._lines, self._has_a_form = names, [csv_header(names)], False
        self.notes: dict[str, str] = {}

    def add(self, page: PageResult[Field]) -> None:
        self._lines.append(record(form := form_of(page), self._names, "csv"))
        self._has_a_form |= form.status != "error"

    def finish(self) -> bytes:
        return "".join(f"{line}\n" for line in self._lines).encode() * self._has_a_form


def _shown(field: Field) -> Text:
    """With room after a sure number for the mark that an unsure one has, so that they line up."""
    if field.needs_checking:
        return Text(printable(cell_text(field)), f"reverse {STATUS_STYLES['unsure']}")
    if field.is_words or not field.text:
        return Text("abc " if field.is_words else "· ", "dim")
    return Text(f"{field.text} ")


class FormsView:
    """A row for each page if its fields fit in `width`, and otherwise a few lines."""

    def __init__(self, names: Sequence[str], width: int | None) -> None:
        self._names, self._width = [printable(name) for name in names], width
        self._columns = [max(Text(name).cell_len, _LEAST_COLUMN) + 2 for name in self._names]
        self._is_grid = (width or 200) >= _PLACE_WIDTH + _STATUS_WIDTH + 1 + sum(self._columns)
        self._statuses, self._needs_key = Counter[str](), False

    def _row(self, cells: Sequence[Text]) -> Text:
        padded = (
            Text(" " * max(1, width - cell.cell_len)) + cell
            for cell, width in zip(cells, self._columns, strict=False)
        )
        return Text().join(padded)

    def _pairs(self, cells: Sequence[Text]) -> list[Text]:
        lines = [Text()]
        for name, cell in zip(self._names, cells, strict=False):
            pair = Text.assemble("  ", (f"{name} ", "dim"), cell)
            if self._width and lines[-1] and lines[-1].cell_len + pair.cell_len > self._width:
                lines.append(Text())
            lines[-1].append(pair)
        return lines * bool(cells)

    def page(self, form: Form) -> Text:
        lines, cells = [], [_shown(field) for field in form.fields.values()]
        place = printable(form.place)
        status = form.status.ljust(_STATUS_WIDTH), STATUS_STYLES[form.status]
        if self._is_grid:
            if not self._statuses:
                names = self._row([Text(f"{name} ", "bold") for name in self._names])
                lines.append(Text(" " * _STATUS_WIDTH) + names)
            row = Text.assemble(status, self._row(cells))
            row.pad_right(_STATUS_WIDTH + sum(self._columns) - row.cell_len)
            room = max((self._width or 1000) - row.cell_len - 1, _PLACE_WIDTH)
            lines.append(row.append(f" {place if len(place) <= room else '…' + place[1 - room :]}"))
        else:
            lines += [Text.assemble((place, "bold"), " ", status), *self._pairs(cells)]
        if form.status == "unsure":
            lines += [Text(f"  {printable(why.cause)}", "dim") for why in form.reasons]
        self._statuses[form.status] += 1
        self._needs_key |= any(f.needs_checking or f.is_words for f in form.fields.values())
        for line in lines:
            line.rstrip()
        return Text("\n").join(lines)

    def tally(self) -> Text:
        line = Text("\n") + tally(self._statuses, "page")
        return line.append(f"\n{_KEY}", "dim") if self._needs_key else line
