"""A form's template: a TOML file that names its picture, its fields and its checks."""

import json
import math
import os
import re
import tomllib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from lstmcli.errors import Error, errors_for_path, near_miss
from lstmcli.inputs.checks import Rule, parse_form_check
from lstmcli.text import printable

Kind = Literal["number", "tick", "picture"]
KINDS = ("number", "tick", "picture")
RECORD_KEYS = ("path", "page", "status", "reason")  # the columns that every form has
MAX_FIELDS = 2000
MAX_COMB = 60
_LARGEST = 2_000_000  # bytes
_LEAST_SIDE = 4  # pixels, of a field and of each box of a comb
_BOX = "write box = [left, top, right, bottom], in the pixels of the form's picture"
_INTRODUCTION = """\
# Delete the fields that you do not need, and rename the others. {picture} shows where each is.
# A box is [left, top, right, bottom]. A field may also have:
#   comb = 3            printed boxes, with a digit in each
#   pattern = '\\d\\d?'   what its number must look like
#   kind = "tick"       for 1 or 0, or "picture" for a name
"""


@dataclass(frozen=True)
class FieldSpec:
    name: str
    box: tuple[int, int, int, int]  # left, top, right and bottom
    comb: int | None = None
    pattern: str | None = None
    kind: Kind = "number"


@dataclass(frozen=True)
class Template:
    page: Path  # the form's picture
    fields: tuple[FieldSpec, ...]
    checks: tuple[Rule, ...] = ()

    def check_fits(self, width: int, height: int) -> None:
        for field in self.fields:
            left, top, right, bottom = field.box
            if min(left, top) < 0 or right > width or bottom > height:
                raise Error(
                    f"field {field.name}: its box {list(field.box)} is off the page, which is "
                    f"{width}×{height} pixels; {_BOX}"
                )


@contextmanager
def errors_about(part: str) -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise Error(f"{part}: {error.reason}") from None


def _check_keys(table: dict[str, Any], known: Collection[str]) -> None:
    for key in table:
        if key in ("page", "checks") and key not in known:
            raise Error(f"{key} has become one of its keys; move that line above all the fields")
        if key not in known:
            advice = near_miss(key, known) or f"; the keys are {', '.join(known)}"
            raise Error(f"there is no key {key}{advice}")


def _box(edges: object) -> tuple[int, int, int, int]:
    if edges is None:
        raise Error(f"it has no box; {_BOX}")
    is_four = isinstance(edges, list) and len(edges) == 4
    if not (is_four and all(type(e) in (int, float) and abs(e) < math.inf for e in edges)):  # type: ignore[attr-defined]
        raise Error(f"its box is not four numbers; {_BOX}")
    left, top, right, bottom = map(round, edges)  # type: ignore[call-overload]
    if min(right - left, bottom - top) < _LEAST_SIDE:
        raise Error(f"its box {edges} is empty or too small; {_BOX}")
    return left, top, right, bottom


def _field(name: str, table: object) -> FieldSpec:
    if not isinstance(table, dict):
        raise Error(f"it is no table; write [fields.{name}], and its box below that")
    if name in RECORD_KEYS or not name.strip():
        raise Error("every record has a column of that name, or it is empty; rename it")
    _check_keys(table, ("box", "comb", "pattern", "kind"))
    box, kind = _box(table.get("box")), table.get("kind", "number")
    comb, pattern = table.get("comb"), table.get("pattern")
    if kind not in KINDS:
        raise Error(f'there is no kind {kind}; write "number", "tick" or "picture"')
    most = min(MAX_COMB, (box[2] - box[0]) // _LEAST_SIDE)
    if comb is not None and not (type(comb) is int and 1 <= comb <= most):
        raise Error(f"its comb is {comb!r}; write how many boxes it has, from 1 to {most}")
    if pattern is not None and not isinstance(pattern, str):
        raise Error("its pattern is no text; write it in single quotes, as '\\d\\d'")
    if kind != "number" and (comb or pattern):
        raise Error(f"a {kind} has no {'comb' if comb else 'pattern'}; delete that line")
    return FieldSpec(name, box, comb, pattern, kind)


def _document(path: Path) -> dict[str, Any]:
    with open(path, "rb") as file:
        data = file.read(_LARGEST + 1)
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Error(
            "is not UTF-8 text, so it is no template; name the .toml file before the pages, and "
            "save it as UTF-8"
        ) from None
    if len(data) > _LARGEST:
        raise Error(f"is past the limit of {_LARGEST // 10**6} MB for a template")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        advice = "put text with a \\ in single quotes" if "\\" in str(error) else "mend that line"
        raise Error(f"is not valid TOML: {error}; {advice}") from None


def load_template(source: str | os.PathLike[str]) -> Template:
    with errors_for_path(path := Path(source)):
        document = _document(path)
        _check_keys(document, ("page", "checks", "fields"))
        page, tables, texts = (document.get(key, []) for key in ("page", "fields", "checks"))
        if not (page and isinstance(page, str)):
            raise Error('it names no picture of the form; add page = "form.png" at its top')
        if not (tables and isinstance(tables, dict)):
            raise Error("it has no fields; add [fields.NAME], and a box below that")
        if len(tables) > MAX_FIELDS:
            raise Error(f"it has more than {MAX_FIELDS:,} fields, which is the limit")
        if not (isinstance(texts, list) and all(isinstance(text, str) for text in texts)):
            raise Error('checks is no list of texts; write checks = ["a + b = total"]')
        fields, checks = [], []
        for name, table in tables.items():
            with errors_about(f"field {name}"):
                fields.append(_field(name, table))
        for text in dict.fromkeys(texts):
            with errors_about(f"check '{text[:80]}'"):
                checks.append(parse_form_check(text, {f.name: f.kind != "picture" for f in fields}))
    return Template(path.parent / page.replace("\\", "/"), tuple(fields), tuple(checks))


def template_text(page: str, picture: str, fields: Iterable[FieldSpec]) -> str:
    """For a person to edit. `picture` is the one that shows the fields' names."""
    lines = [_INTRODUCTION.format(picture=printable(picture))]
    lines += [
        f"page = {json.dumps(page, ensure_ascii=False)}",
        'checks = []  # such as ["a + b = total"]',
    ]
    for field in fields:
        name = field.name if re.fullmatch(r"[A-Za-z0-9_]+", field.name) else json.dumps(field.name)
        lines += ["", f"[fields.{name}]", f"box = {list(field.box)}"]
        lines += [f"comb = {field.comb}"] * bool(field.comb)
        lines += [f'kind = "{field.kind}"'] * (field.kind != "number")
    return "\n".join(lines) + "\n"
