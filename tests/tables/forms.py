"""Forms for tests to read. Their numbers are printed, so that any sound reader gets them right."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

MARKS = [
    ["Name", "Maths", "French", "Art"],
    ["Hannah", "34", "72", "45"],
    ["Mehmet", "27", "", "53"],
    ["Karen", "48", "37", "24"],
    ["Matthew", "73", "42", "35"],
]
NUMBERS = [row[1:] for row in MARKS[1:]]
MARGIN, ROW, COLUMN = 70, 50, 130  # pixels


def write(page, text, x, y, size=28, ink="black"):
    ImageDraw.Draw(page).text((x, y), text, ink, ImageFont.load_default(size), "mm")


def middle(row, column):
    """Of a cell, counted from 0."""
    return MARGIN + (column + 0.5) * COLUMN, MARGIN + (row + 0.5) * ROW


def form(rows=MARKS, rules="black", without=(), cell=(COLUMN, ROW), size=28):
    """`without` names the rules to leave out, as ("x", 0) for the left border."""
    xs = MARGIN + cell[0] * np.arange(len(rows[0]) + 1)
    ys = MARGIN + cell[1] * np.arange(len(rows) + 1)
    page = Image.new("RGB", (xs[-1] + MARGIN, ys[-1] + MARGIN), "white")
    lines = {("x", n): (x, ys[0], x, ys[-1]) for n, x in enumerate(xs.tolist())}
    lines |= {("y", n): (xs[0], y, xs[-1], y) for n, y in enumerate(ys.tolist())}
    for name, line in lines.items():
        if rules and name not in without:
            ImageDraw.Draw(page).line(line, rules, 2)
    for row, column in np.ndindex(len(rows), len(rows[0])):
        write(page, rows[row][column], xs[column] + cell[0] / 2, ys[row] + cell[1] / 2, size)
    return page


def squared(side, size=(800, 1000), colour=(170, 190, 220)):
    pixels = np.full((size[1], size[0], 3), 255, np.uint8)
    pixels[::side] = pixels[:, ::side] = colour
    return Image.fromarray(pixels)


def numbers_of(table):
    """Each cell's number, "" if it is blank, and "#" for other writing."""
    return [
        [cell.text or ("" if cell.status == "blank" else "#") for cell in row] for row in table.rows
    ]


def truth_of(rows):
    return [["#" if text[:1].isalpha() else text for text in row] for row in rows]
