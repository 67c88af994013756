"""The screen of `--review`."""

from itertools import groupby

import numpy as np
from rich.cells import cell_len
from rich.text import Text

from lstmcli.inputs.labels import BLANK, NOT_A_NUMBER
from lstmcli.render.listing import STATUS_STYLES
from lstmcli.review.questions import Question
from lstmcli.review.surroundings import Surroundings
from lstmcli.text import printable

_GREYS = range(232, 256)  # the 256-colour palette's, from black to white
_OUTSIDE = (0.2, 0.72)  # the brightness of ink and paper around the part that is asked about
_MARK = STATUS_STYLES["unsure"]
_NAMES = {BLANK: "blank", NOT_A_NUMBER: "not a number"}


def heading(question: Question, number: int, left: int, total: int, width: int) -> Text:
    """The start of a long path gives way to the count."""
    count, title = f"  {number:,}/{total:,}, {left:,} left", printable(question.title)
    room = max(8, width - len(count))
    if cell_len(title) > room:
        title = title[-room:]
        while cell_len(title) > room - 3:
            title = title[1:]
        title = f"...{title}"
    return Text.assemble((title, "bold"), " " * (room - cell_len(title)), count)


def _in_greys(view: Surroundings) -> list[Text]:
    left, top, right, bottom = view.marked
    brightness = np.interp(view.brightness, (0, 1), _OUTSIDE)
    brightness[top:bottom, left:right] = view.brightness[top:bottom, left:right]
    colours = np.take(_GREYS, np.rint(brightness * (len(_GREYS) - 1)).astype(int)).tolist()
    lines = [Text() for _ in colours[::2]]
    for line, upper, lower in zip(lines, colours[::2], colours[1::2], strict=True):
        for (above, below), run in groupby(zip(upper, lower, strict=True)):
            line.append("▀" * len(list(run)), f"color({above}) on color({below})")
    return lines


def _in_shapes(view: Surroundings) -> list[Text]:
    ink = view.brightness < 0.6
    return [Text("".join(" ▀▄█"[cell] for cell in row)) for row in ink[::2] + 2 * ink[1::2]]


def picture(view: Surroundings, width: int, has_greys: bool) -> Text:
    """Two pixels to a character. Bars above it and beside it point out the marked part."""
    left, top, right, bottom = view.marked
    rows, columns = view.brightness.shape
    is_part = view.marked != (0, 0, columns, rows)
    indent = " " * ((width - columns) // 2 - 1)
    above, before, after = "▄██" if has_greys else "v><"  # with no colour, a bar looks like ink
    lines = [Text(f"{indent} {' ' * left}{above * (right - left) * is_part}", _MARK)]
    for row, line in enumerate(_in_greys(view) if has_greys else _in_shapes(view)):
        sides = (before, after) if is_part and top <= 2 * row + 1 and 2 * row < bottom else "  "
        lines.append(Text.assemble(indent, (sides[0], _MARK), line, (sides[1], _MARK)))
    return Text("\n").join(lines)


def prompt(question: Question, earlier: str | None, typed: str, problem: str) -> Text:
    """Three lines: the guess, why it is in doubt or what went wrong, and the entry."""
    if question.guess is None:
        state = Text("No guess.")
    else:
        state = Text.assemble("Guess: ", (question.guess, _MARK), f" at {question.confidence:.2f}.")
    default = question.guess if earlier is None else earlier
    if earlier is not None:
        state.append_text(Text.assemble("  You answered: ", (_NAMES.get(earlier, earlier), "bold")))
    reason = printable(question.reason or "")
    hint = {"b": _NAMES[BLANK], "n": _NAMES[NOT_A_NUMBER], "#": _NAMES[NOT_A_NUMBER]}.get(typed, "")
    if not typed:
        hint = "type the digit" if question.is_one_digit else "type the number"
        hint += "" if default is None else f", or press Enter for {_NAMES.get(default, default)}"
    entry = Text.assemble(("Answer: " + typed, "bold"), (" ", "reverse"), (f"  {hint}", "dim"))
    note = Text(printable(problem), STATUS_STYLES["error"]) if problem else Text(reason, "dim")
    return Text("\n").join([state, note, entry])
