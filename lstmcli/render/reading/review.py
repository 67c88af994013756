"""The screen of `--review`."""

from itertools import groupby

import numpy as np
from rich.cells import cell_len
from rich.text import Text

from lstmcli.inputs.labels import BLANK, NOT_A_NUMBER
from lstmcli.render.listing import STATUS_STYLES, end_of
from lstmcli.review.sitting import Sitting
from lstmcli.review.surroundings import Surroundings
from lstmcli.text import printable

_GREYS = range(232, 256)  # the 256-colour palette's, from black to white
_OUTSIDE = (0.2, 0.72)  # the brightness of ink and paper around the part that is asked about
_MARK = STATUS_STYLES["unsure"]
_TERM_LINES = 3
_NAMES = {BLANK: "blank", NOT_A_NUMBER: "not a number"}


def heading(at: Sitting, width: int) -> Text:
    """The place and the count, and below them the name and any failed check."""
    lines = [_place(at, width)]
    if at.current.name:
        lines.append(Text(printable(at.current.name), f"bold {_MARK}"))
    if at.current.check:
        lines.append(Text(f"Does not hold: {printable(at.current.check)}"))
        lines += _terms(at, width)
    return Text("\n").join(lines)


def _terms(at: Sitting, width: int) -> list[Text]:
    """Each number of the check as it now stands, on the few lines nearest the one in question."""
    lines, own = [Text()], 0
    for term in at.current.terms:
        text = at.given.get(term.place, term.text)
        shown = printable(f"{term.name}: {_NAMES.get(text, text) if text else '-'}")
        if lines[-1] and lines[-1].cell_len + cell_len(shown) + 2 > width:
            lines.append(Text())
        if is_asked := term.place == at.current.place:
            own = len(lines) - 1
        lines[-1].append(f"[{shown}]" if is_asked else f" {shown} ", _MARK if is_asked else "")
    return lines[max(0, min(own, len(lines) - _TERM_LINES)) :][:_TERM_LINES]


def keys(at: Sitting) -> str:
    if at.current.group is None:
        return " enter save  b blank  # not a number  up back  down skip  tab zoom  esc end"
    out = "take in" if at.is_left_out(at.current) else "leave out"
    kind = "field" if at.current.group == at.current.name else "column"
    return f"enter save  b blank  # no number  up/down  tab zoom  x {out} {kind}  esc end"


def _place(at: Sitting, width: int) -> Text:
    """The start of a long path gives way to the count."""
    count = f"  {at.index + 1:,}/{len(at.all):,}, {at.left:,} left"
    room = max(8, width - len(count))
    title = end_of(printable(at.current.title), room)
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


def prompt(at: Sitting, typed: str, problem: str) -> Text:
    """Three lines: the guess, why it is in doubt or what went wrong, and the entry."""
    question, earlier = at.current, at.given.get(at.current.place)
    if question.guess is None:
        state = Text("No guess.")
    else:
        state = Text.assemble(
            "Guess: ", (printable(question.guess), _MARK), f" at {question.confidence:.2f}."
        )
    default = question.guess if earlier is None else earlier
    if earlier is not None:
        state.append_text(Text.assemble("  You answered: ", (_NAMES.get(earlier, earlier), "bold")))
    reason = printable(question.reason or "")
    hint = {"b": _NAMES[BLANK], "n": _NAMES[NOT_A_NUMBER], "#": _NAMES[NOT_A_NUMBER]}.get(typed, "")
    if not typed:
        hint = "type the digit" if question.is_one_digit else "type the number"
        if question.choices and not question.is_one_digit:
            hint = f"type {' or '.join(question.choices)}"
        hint += "" if default is None else f", or press Enter for {_NAMES.get(default, default)}"
    entry = Text.assemble(("Answer: " + typed, "bold"), (" ", "reverse"), (f"  {hint}", "dim"))
    note = Text(printable(problem), STATUS_STYLES["error"]) if problem else Text(reason, "dim")
    return Text("\n").join([state, note, entry])
