"""Tables built from blocks of text. Unlike Rich's, they never cut or fold a number to fit."""

import textwrap
from collections.abc import Iterable

from rich.text import Text

Block = list[Text]  # lines of one width
Sections = list[list[Text]]  # the parts of a page
_WIDEST_PROSE = 100


def number(value: float, decimals: int) -> str:
    if abs(value) >= 10_000:
        return f"{value:.{decimals - 1}e}"
    return f"{value:z.{decimals}f}"


def column(head: str, cells: Iterable[str | Text], gap: int = 1) -> Block:
    """Aligned to the right, with `gap` spaces before it."""
    lines = [Text(head, "bold"), *map(Text.assemble, cells)]
    width = gap + max(line.cell_len for line in lines)
    return [Text.assemble(" " * (width - line.cell_len), line) for line in lines]


def numbers(head: str, values: Iterable[float], decimals: int, gap: int = 1) -> Block:
    return column(head, (number(float(value), decimals) for value in values), gap)


def beside(*blocks: Block, gap: int = 0) -> Block:
    return [Text(" " * gap).join(parts) for parts in zip(*blocks, strict=True)]


def width_of(*blocks: Block) -> int:
    return sum(block[0].cell_len for block in blocks)


def prose(text: str, width: int, style: str = "") -> list[Text]:
    lines = textwrap.wrap(
        text, min(width, _WIDEST_PROSE), break_long_words=False, break_on_hyphens=False
    )
    return [Text(line, style) for line in lines]


def page(*sections: list[Text]) -> Text:
    """The sections that are not empty, with a blank line between them."""
    lines = [line for section in sections if section for line in (*section, Text())][:-1]
    for line in lines:
        line.rstrip()
    return Text("\n").join(lines)
