"""A result as one record for a program: digit, tsv, csv or jsonl."""

import json

from lstmcli.reading.result import Result
from lstmcli.text import printable

CSV_HEADER = "path,status,digit,confidence,reason"
_JSON_FIELDS = ("path", "status", "digit", "confidence", "scores", "box", "reason")


def _fields(result: Result) -> list[str]:
    digit = "" if result.digit is None else str(result.digit)
    confidence = "" if result.confidence is None else f"{result.confidence:.4f}"
    return [result.path or "", result.status, digit, confidence, result.reason or ""]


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


def _tsv_field(text: str, encoding: str) -> str:
    return _encodable(printable(text.replace("\\", "\\\\")), encoding) or "-"


def _csv_field(text: str, encoding: str) -> str:
    # A quoted field may hold tabs and newlines as they are.
    text = "\n".join("\t".join(map(printable, line.split("\t"))) for line in text.split("\n"))
    if (text != "-" and text.lstrip().startswith(("=", "+", "-", "@"))) or text[:1] in ("\t", "\n"):
        text = f"./{text}"  # the same file, and no formula to a spreadsheet
    text = _encodable(text, encoding)
    return '"' + text.replace('"', '""') + '"' if any(mark in text for mark in ',;"\t\n') else text


def record(result: Result, form: str, states: bool = False, encoding: str = "utf-8") -> str:
    if form == "digit":
        return str(result.digit) if result.status == "ok" else "?"
    if form == "tsv":
        return "\t".join(_tsv_field(text, encoding) for text in _fields(result))
    if form == "csv":
        return ",".join(_csv_field(text, encoding) for text in _fields(result))
    values = {name: getattr(result, name) for name in _JSON_FIELDS}
    if states:
        for name, state in ("h", result.h), ("c", result.c):
            values[name] = None if state is None else [float(str(value)) for value in state]
    return json.dumps(values)
