"""What the views of every kind of result share: the status, a line in a list, and the tally."""

from collections import Counter

from rich.cells import cell_len
from rich.text import Text

from lstmcli.results.pages import Reading
from lstmcli.text import printable

STATUS_STYLES = {
    "ok": "bold green",
    "unsure": "bold dark_orange3",
    "blank": "bold",
    "several": "bold magenta",
    "error": "bold red",
}
_SHORTEST_PATH, _SHORTEST_REASON = 16, 12  # characters


def headline(result: Reading, reading: str) -> Text:
    return Text.assemble((f"{result.status:8}", STATUS_STYLES[result.status]), reading)


def end_of(path: str, room: int) -> str:
    """As much of it as fits."""
    if cell_len(path) <= room:
        return path
    path = path[-room:]
    while cell_len(path) > room - 3:
        path = path[1:]
    return f"...{path}"


def list_line(result: Reading, reading: str, width: int | None) -> Text:
    """With a `width`, the reason is shortened to fit, and then the start of the path."""
    line, place = headline(result, reading), printable(result.place)
    reason = printable(result.reason or "")
    if width:
        room = max(width - line.cell_len, _SHORTEST_PATH)
        place = end_of(place, room)
        room -= cell_len(f"{place}  ()")
        if cell_len(reason) > room:
            reason = printable(result.cause)
        if cell_len(reason) > room:
            cut = Text(reason)
            cut.truncate(max(0, room - 3))
            reason = f"{cut.plain}..." if room >= _SHORTEST_REASON else ""
    return Text.assemble(line, place, (f"  ({reason})" if reason else "", "dim"))


def tally(
    counts: Counter[str], noun: str = "image", styles: dict[str, str] = STATUS_STYLES
) -> Text:
    """Only what has a style is counted."""
    parts = [Text(f"{counts[name]} {name}", styles[name]) for name in styles if counts[name]]
    total = sum(counts[name] for name in styles)
    whole = f"{total} {noun}{'s' * (total != 1)}{': ' * bool(parts)}"
    return Text.assemble(whole, Text(", ").join(parts))


def framed(title: str, rows: list[str] | list[Text], width: int) -> list[Text]:
    title = f" {title} " if len(title) + 2 <= width else ""
    return [
        Text(f"┌{title.center(width, '─')}┐", "dim"),
        *(Text.assemble(("│", "dim"), row, ("│", "dim")) for row in rows),
        Text(f"└{'─' * width}┘", "dim"),
    ]
