"""Any kind of result as one record for a program: tsv, csv or jsonl."""

import dataclasses
import json
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from lstmcli.results.pages import Reading
from lstmcli.text import printable


def _as_text(value: object) -> str:
    return "" if value is None else f"{value:.4f}" if isinstance(value, float) else str(value)


def _as_json(value: Any) -> object:
    """For what `json` does not know: a state's float32s at their shortest, or a dataclass."""
    if isinstance(value, np.ndarray):
        return [float(str(number)) for number in value]
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def _encodable(text: str, encoding: str) -> str:
    """What the output's encoding lacks becomes `\\xNN` escapes of its UTF-8 bytes."""
    if text.isascii():
        return text
    return "".join(
        character
        if character.encode(encoding, "ignore")
        else "".join(f"\\x{byte:02x}" for byte in character.encode())
        for character in text
    )


def tsv_field(text: str, encoding: str) -> str:
    return _encodable(printable(text.replace("\\", "\\\\")), encoding) or "-"


def _without_formula(text: str, is_path: bool) -> str:
    """A spreadsheet runs a cell that starts with one of = + - @. A path is the same file after
    ./, a signed number is no formula, and any other text gets the mark that says it is text."""
    if text == "-" or not (text.lstrip().startswith(tuple("=+-@")) or text[:1] in ("\t", "\n")):
        return text
    if is_path:
        return f"./{text}"
    return text if re.fullmatch(r"[+-][0-9.,]*[0-9]%?", text) else f"'{text}"


def csv_field(text: str, encoding: str = "utf-8", is_path: bool = False) -> str:
    # A quoted field may hold tabs and newlines as they are.
    text = "\n".join("\t".join(map(printable, line.split("\t"))) for line in text.split("\n"))
    text = _encodable(_without_formula(text, is_path), encoding)
    return '"' + text.replace('"', '""') + '"' if any(mark in text for mark in ',;"\t\n') else text


def format_record(result: Reading, form: str, fields: Sequence[str], encoding: str) -> str:
    values = {name: getattr(result, name) for name in fields}
    if form == "jsonl":
        return json.dumps(values, default=_as_json)
    texts = {name: _as_text(value) for name, value in values.items()}
    if form == "tsv":
        return "\t".join(tsv_field(text, encoding) for text in texts.values())
    return ",".join(csv_field(text, encoding, name == "path") for name, text in texts.items())
