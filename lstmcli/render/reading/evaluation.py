"""The views of `eval`, and of a tuned model beside the old one."""

from collections import Counter
from typing import Any

from rich.text import Text

from lstmcli.evaluation import Tally
from lstmcli.network.model import OTHER
from lstmcli.render.listing import tally
from lstmcli.text import printable


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.2%}"


def _confusion(summary: dict[str, Any]) -> list[Text]:
    width = max(4, len(str(max(map(max, summary["confusion"]))))) + 1
    heads = "".join(f"{head:>{width}}" for head in [*range(10), "none"])
    lines = [Text(f"label{heads}   recall", "dim")]
    for label, row in enumerate(summary["confusion"]):
        line = Text(f"{label:>5}")
        for guess, count in enumerate([*row, summary["no_guess"][label]]):
            style = "dim" if not count else "green" if guess == label else "bold red"
            line.append(f"{count or '.':>{width}}", style)
        lines.append(line + f"{_percent(summary['recall'][label]):>9}")
    return lines


def _thresholds(summary: dict[str, Any]) -> list[Text]:
    lines = [Text("--min-confidence         ok     to review   wrong and ok", "dim")]
    for row in summary["thresholds"]:
        is_used = row["min_confidence"] == summary["min_confidence"]
        counts = f"{row['ok']:>11,}{row['to_review']:>14,}{row['wrong_ok']:>15,}"
        line = f"{row['min_confidence']:<16g}{counts}{'  (in use)' * is_used}"
        lines.append(Text(line, "bold" if is_used else ""))
    return lines


def side_by_side(old: Tally, new: Tally) -> Text:
    """What `train --init` ends with."""
    title = f"On {new.images:,} held-out image{'s' * (new.images != 1)}"
    names = "best guess right", "ok", "wrong and ok", "left to review"
    lines = [Text(f"{title:26}{'old model':>15}{'new model':>17}", "bold")]
    for name, *counts in zip(names, old[1:], new[1:], strict=True):
        cells = (f"{count:>9,}{count / new.images:>8.1%}" for count in counts)
        lines.append(Text(f"{name:24}{''.join(cells)}"))
    return Text("\n").join(lines)


def place_of(mistake: dict[str, Any]) -> str:
    page = f", page {mistake['page']}" if (mistake["page"] or 1) > 1 else ""
    line = f" (line {mistake['line']})" if mistake["line"] else ""
    return f"{printable(mistake['path'])}{page}{line}"


def report(summary: dict[str, Any]) -> Text:
    lines = [
        tally(Counter(summary["statuses"])),
        Text(f"accuracy           {_percent(summary['accuracy']):>8}  best guess, over all files"),
        Text(f"ok                 {_percent(summary['ok_share']):>8}"),
        Text(f"accuracy when ok   {_percent(summary['ok_accuracy']):>8}"),
        Text(f"calibration error  {_percent(summary['calibration_error']):>8}"),
    ]
    if others := summary["other"]["count"]:
        rejected = _percent(summary["other"]["rejected"] / others)
        title = "non-digits not ok" if "confusion" in summary else "non-numbers not ok"
        lines.append(Text(f"{title:19}{rejected:>8}  of {others}"))
    lines += [Text("\nChoosing a threshold", "bold"), *_thresholds(summary)]
    if "confusion" in summary and others < summary["count"]:
        lines += [Text("\nBest guess by label", "bold"), *_confusion(summary)]
    if summary["mistakes"]:
        lines.append(Text("\nMost confident mistakes", "bold"))
    for mistake in summary["mistakes"]:
        label = {OTHER: "other", "": "blank"}.get(
            mistake["label"], printable(str(mistake["label"]))
        )
        guess, width = (mistake["text"], 8) if "text" in mistake else (str(mistake["digit"]), 1)
        reading = f"{label:>{max(5, width)}} read as {guess:{width}} at {mistake['confidence']:.3f}"
        lines.append(Text(f"{reading}  {mistake['status']:7} {place_of(mistake)}"))
    if summary["unreadable"]:
        lines.append(Text("\nUnreadable, and counted as wrong", "bold"))
    lines += [Text(printable(f"  {bad['path']}: {bad['reason']}")) for bad in summary["unreadable"]]
    return Text("\n").join(lines)
