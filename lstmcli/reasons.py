"""Every reason that a reading can have. A reason is a value until it is shown."""

from dataclasses import dataclass, field, replace

_CHECK = "check it by eye"


@dataclass(frozen=True)
class Reason:
    """Calling one gives it the facts that its wording has braces for. They do not count in
    comparing, so `LOW_CONFIDENCE in reading.reasons` holds whatever the threshold was."""

    wording: str
    advice: str = ""
    facts: tuple[object, ...] = field(default=(), compare=False)

    def __call__(self, *facts: object) -> "Reason":
        return replace(self, facts=facts)

    @property
    def cause(self) -> str:
        """Without the advice, for where there is little room."""
        return self.wording.format(*self.facts)

    def __str__(self) -> str:
        return "; ".join(filter(None, [self.cause, self.advice]))


def of_error(message: str) -> Reason:
    """An `Error` gives its cause, a semicolon and its advice."""
    cause, _, advice = message.partition("; ")
    return Reason("{}", advice)(cause)


# Any writing.
LOW_CONFIDENCE = Reason("confidence is below {:g}, and it might be {}", _CHECK)
MAY_BE_A_BORDER = Reason("it might be a scrap of a box's side, and no 1", _CHECK)
STRAY_MARK = Reason("another mark of its size stands apart, and might be a digit", _CHECK)
ANSWERED_BLANK = Reason("answered as blank")
ANSWERED_NO_NUMBER = Reason("answered as not a number")

# One digit.
NO_MARK = Reason("no mark found", "if there is one, crop closer to it")
NOTHING_DRAWN = Reason("hold the mouse button down on the left, and draw one digit")
ONE_SHADE = Reason("every pixel is the same")
SEVERAL_MARKS = Reason(
    "more than one digit-sized mark", "crop to one digit, or use `lstmcli table`"
)
SEVERAL_DIGITS = Reason(
    "more than one digit", "use `lstmcli read` for a number, or crop to one digit"
)
NO_DIGIT = Reason("the mark does not look like a digit", _CHECK)
MAY_BE_STRUCK = Reason("it might be crossed out, or no digit at all", _CHECK)
MAY_BE_LONGER = Reason("it might be the number {}", f"use `lstmcli read`, or {_CHECK}")
MAY_BE_A_PART = Reason("it might be a part of the larger mark beside it", _CHECK)
ANSWERED_LONGER = Reason("answered as {}, which is more than one digit", "use `lstmcli read`")

# A number.
NO_WRITING = Reason("no writing found", "if there is some, crop closer to it")
SEVERAL_LINES = Reason("more than one line of numbers", "crop to one, or use `lstmcli table`")
NO_NUMBER = Reason("this is no number: perhaps words, a fraction or an unknown sign", _CHECK)
STRUCK_OUT = Reason("it is struck out", _CHECK)
CORRECTED = Reason("something beside it is struck out", _CHECK)
HANDWRITTEN_UNIT = Reason("its handwritten letter may be a digit", "give its unit with --pattern")
WIDE_GAP = Reason("there is a wide gap in it, so it may be two numbers", _CHECK)
WORDS = Reason("words, and no number")
AGAINST_THE_PATTERN = Reason("it reads as {}, which does not match the pattern", _CHECK)

# A cell.
UNCLEAR_MARK = Reason("there is a mark here, but no number", _CHECK)
ODD_MARK = Reason("no other number has the mark between its digits, which may be a speck", _CHECK)
LOST_POINT = Reason("the rest of its column has decimals, so it may have a faint point", _CHECK)
FAINT = Reason("the writing is very faint", _CHECK)
UNREAD_STROKE = Reason("a stroke at its end may be a 1", _CHECK)
STRAY_LINE = Reason("this may be a stray line and no number", _CHECK)
SEVERAL_IN_CELL = Reason("more than one line of numbers in the cell", _CHECK)
OTHER_WRITING = Reason("there is other writing in the cell too", _CHECK)
ASTRIDE = Reason("the writing lies across a line, and may belong to the next cell", _CHECK)
UNCLEAR_LINE = Reason("a line here is unclear, so it may belong to another cell", _CHECK)
STRUCK_THROUGH = Reason("a line runs through it, so it may be struck out", _CHECK)
AMONG_WORDS = Reason("it stands among words, so it may be a letter or a symbol", _CHECK)
MERGED = Reason("part of a merged cell, read at its first place")
GRID_IN_DOUBT = Reason(
    "the grid is in doubt, since {}", "check its rows and columns with --overlay"
)

# A form's field.
OUTSIDE = Reason("the field is outside the picture, or partly so", "take the page again, whole")
HIDDEN = Reason("the form's print is missing around the field, so it may be covered", _CHECK)
CROSSED_THROUGH = Reason("its boxes are crossed through")
MAY_BE_CROSSED = Reason("its boxes may be only crossed through", _CHECK)
FAINT_TICK = Reason("there is a mark here, which may be a tick or not", _CHECK)
UNSURE_FIELDS = Reason("unsure of {}", "settle that with --review")

# A check.
SETTLED = Reason("the check {} changed its best guess from {}")
CHECK_FAILS = Reason("the check {} fails, with {} against {}", "compare its numbers with the page")
CHECK_UNREAD = Reason("the check {} has a number with no value", "see the page")
CHECK_UNFIT = Reason(
    "the check {} fits no row or column of numbers", "see --overlay for their places"
)

# A page.
NO_TABLE = Reason("no table found", "if there is one, crop closer to it")
NUMBERS_OUTSIDE = Reason("{} outside any table {} not read", "see --overlay")
TURNED = Reason("the page was turned {} degrees clockwise to be read")
TOO_SMALL = Reason("the writing is a very small part of the page", "crop closer to it with --crop")
OTHER_PAGES = Reason("only the first page was read", "add --pages all to read the others")
OTHER_FRAMES = Reason("only the first page was read", "split the file to read the others")
