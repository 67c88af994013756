"""The answers file of `--review`: a labels file that grows by a row with each answer."""

import csv
import io
import os
import re
from pathlib import Path
from typing import NamedTuple

from lstmcli.errors import Error, errors_for_path
from lstmcli.files import check_writable, write_atomically
from lstmcli.inputs.boxes import TypedBox
from lstmcli.inputs.labels import TYPED, Header, Label, check_number, parse_labels
from lstmcli.inputs.spreadsheets import guard_for

_NEW_HEADER = f"path,label,page,rotate,box,{TYPED},picture\n".encode()
_UNSAID = {"page": "1", "rotate": "0"}  # what a missing column means
_NO_FORMULA = re.compile(r"[^-+=@'].*|-[0-9]*[.,]?[0-9]+|")
_LARGEST = 100_000_000  # bytes


class Place(NamedTuple):
    """What an answer is about."""

    path: str
    page: int
    rotate: int
    box: TypedBox | None  # None for the whole page
    picture: str = ""  # the file's fingerprint


def _file_key(path: str) -> str:
    """The same however the file is reached, and as a labels file gives its name back."""
    return os.path.normcase(os.path.realpath(path.replace("\\", "/").rstrip()))


def _subject(row: Label) -> object:
    """Within its file. Of two answers with the same, only the later counts."""
    return row.page or 1, row.rotate, row.box, row.picture


def _box_cell(box: TypedBox | None) -> str:
    """In brackets, or a spreadsheet would take 120,140,220,160 for one number."""
    if box is None:
        return ""
    return f"[{', '.join(f'{edge:.10g}' + '%' * box.in_percent for edge in box.edges)}]"


def _encoded(cells: list[str], separator: str, ending: bytes) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerow(cells)
    return text.getvalue().removesuffix("\r\n").encode("utf-8", "surrogateescape") + ending


class Answers:
    """Someone may have saved the file from a spreadsheet, even during the review, so each answer
    is written in the columns and with the separator that the file has by then."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with errors_for_path(path):
            _, self.rows = self._parse(self._contents())  # as it was found
            for row in self.rows:
                check_number(row)
        self._by_file: dict[str, dict[int, list[Label]]] = {}  # and by page
        for row in self.rows:
            self._rows_on(self.image_of(row), row.page or 1).append(row)

    def _contents(self) -> bytes:
        if self.path.exists() and not self.path.is_file():
            raise Error("is not a regular file; name a CSV for the answers")
        if self.path.exists() and self.path.stat().st_size > _LARGEST:
            raise Error(f"is past the limit of {_LARGEST // 10**6} MB for answers; start another")
        data = self.path.read_bytes() if self.path.exists() else b""
        return data if data.strip(b"\xef\xbb\xbf \r\n") else b""

    @staticmethod
    def _parse(data: bytes, with_rows: bool = True) -> tuple[Header, list[Label]]:
        if found := parse_labels(io.BytesIO(data or _NEW_HEADER), with_rows):
            return found
        raise Error("has no header with the columns path and label; name a new file for answers")

    def image_of(self, row: Label) -> str:
        return os.path.join(self.path.parent, row.path)

    def _rows_on(self, path: str, page: int) -> list[Label]:
        return self._by_file.setdefault(_file_key(path), {}).setdefault(page, [])

    def is_about(self, path: str) -> bool:
        return _file_key(path) in self._by_file

    def on_page(self, path: str, page: int) -> list[Label]:
        return self._by_file.get(_file_key(path), {}).get(page, [])

    def check_writable(self) -> None:
        check_writable(self.path, force=True)
        if self.path.exists() and not os.access(self.path, os.W_OK):
            raise Error("is read-only, so no answer could be saved; change its mode", self.path)

    def _relative(self, image: str) -> str:
        folder, name = os.path.split(image)
        path = os.path.join(os.path.realpath(folder), name)
        home = os.path.realpath(self.path.parent)
        if Path(path).drive == Path(home).drive:
            path = Path(os.path.relpath(path, home)).as_posix()
        # After ./ it is the same file, and no formula or number to a spreadsheet.
        return path if re.match(r"[./]|\w.*[^\W\d_]", path, re.S) else f"./{path}"

    def add(self, place: Place, label: str) -> None:
        """It is on the disk when this returns, and takes the place of any earlier answer."""
        cells = {
            "path": self._relative(place.path),
            "label": label if _NO_FORMULA.fullmatch(label) else f"'{label}",
            "page": str(place.page),
            "rotate": str(place.rotate),
            "box": _box_cell(place.box),
            TYPED: guard_for(label),
            "picture": place.picture,
        }
        new = Label(0, cells["path"], label, *place[1:])
        earlier = self._rows_on(place.path, place.page)
        with errors_for_path(self.path):
            self._append(cells)
            if _subject(new) in map(_subject, earlier):
                self._drop_all_but_last(new)
        earlier.append(new)

    def _append(self, cells: dict[str, str]) -> None:
        data = self._contents()
        (line, separator, names), _ = self._parse(data, with_rows=False)
        lines = (data or _NEW_HEADER).splitlines(keepends=True)
        heading = lines[line - 1].rstrip(b"\r\n")
        ending = lines[line - 1][len(heading) :] or b"\n"
        missing = [n for n, cell in cells.items() if n not in names and cell != _UNSAID.get(n, "")]
        if missing or not data:
            lines[line - 1] = separator.encode().join([heading, *map(str.encode, missing)]) + ending
            write_atomically({self.path: b"".join(lines)})
        row = _encoded([cells.get(name, "") for name in names + missing], separator, ending)
        with open(self.path, "ab") as file:
            file.write(row if lines[-1].endswith((b"\n", b"\r")) else ending + row)
            file.flush()
            os.fsync(file.fileno())

    def _drop_all_but_last(self, new: Label) -> None:
        """Or `train` would learn the answer that was taken back."""
        data = self._contents()
        (header, rows), lines = self._parse(data), data.splitlines(keepends=True)
        starts = [header.line, *(row.line for row in rows)]  # a quoted cell may span lines
        file = _file_key(self.image_of(new))
        same = [n for n, row in enumerate(rows) if _subject(row) == _subject(new)]
        same = [n for n in same if _file_key(self.image_of(rows[n])) == file]
        for index in reversed(same[:-1]):
            del lines[starts[index] : starts[index + 1]]
        write_atomically({self.path: b"".join(lines)})
