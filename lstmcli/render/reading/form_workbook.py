"""Forms as an Excel workbook: one sheet, with a row for each page."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lstmcli.render.reading.forms import header
from lstmcli.render.reading.number_format import notes_on_text
from lstmcli.render.reading.workbook import DIGIT, PICTURE_ROW, PLAIN_ROW, Book
from lstmcli.results.forms import Field
from lstmcli.results.pages import PageResult
from lstmcli.text import printable
from lstmcli.verdict.forms import form_of

_BEFORE_THE_FIELDS = 3  # columns
_WIDEST_TEXT = 60  # characters


class FormWorkbook(Book):
    def __init__(self, folder: Path, names: Sequence[str]) -> None:
        super().__init__(folder)
        self._sheet, self._rows, self._has_a_form = self._book.add_worksheet("forms"), 1, False
        titles = [printable(name) for name in header(names)]
        bold = self._book.add_format({"bold": True})
        self._widths = [DIGIT * (len(title) + 4) for title in titles]  # with a filter's button
        for column, title in enumerate(titles):
            self._sheet.write_string(0, column, title, bold)

    def _text(self, column: int, text: str, is_shaded: bool = False) -> None:
        self._sheet.write_string(
            self._rows, column, printable(text), self._format("@", is_shaded, "left")
        )
        self._widths[column] = max(self._widths[column], DIGIT * min(len(text) + 1, _WIDEST_TEXT))

    def add(self, page: PageResult[Field]) -> None:
        form = form_of(page)
        fields = [
            f if f.needs_checking or f.is_words else replace(f, picture=None)
            for f in form.fields.values()
        ]
        self._keep_pictures(fields)
        self._text(0, form.path or "")
        self._sheet.write(self._rows, 1, form.page, self._format("General", False))
        self._text(2, form.status, form.status in ("unsure", "error"))
        for column, field in enumerate(fields, _BEFORE_THE_FIELDS):
            self._widths[column] = max(
                self._widths[column], self._put(self._sheet, self._rows, column, field)
            )
        self._text(len(self._widths) - 1, form.reason or "")
        self._sheet.set_row_pixels(
            self._rows, PICTURE_ROW if any(f.picture for f in fields) else PLAIN_ROW
        )
        self.notes = notes_on_text(fields) | self.notes
        self._rows += 1
        self._has_a_form |= form.status != "error"

    def finish(self) -> bytes:
        if not self._has_a_form:
            return b""
        for column, width in enumerate(self._widths):
            self._sheet.set_column_pixels(column, column, width)
        self._sheet.autofilter(0, 0, self._rows - 1, len(self._widths) - 1)
        self._sheet.freeze_panes(1, 1)
        self._sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
        return super().finish()
