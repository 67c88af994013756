"""Pictures of real output. Needs the DejaVu fonts, and LibreOffice for the workbook.

python docs/screenshots.py                   redraw everything in docs/images
python docs/screenshots.py -o out.png [--columns 140] [--light] [--no-color] -- trace 7.png
"""

import argparse
import io
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pypdfium2
from PIL import Image, ImageDraw, ImageFont, ImageOps
from refresh import ROOT, capture
from rich.color import blend_rgb
from rich.color_triplet import ColorTriplet
from rich.console import Console
from rich.style import Style
from rich.terminal_theme import DEFAULT_TERMINAL_THEME, TerminalTheme
from rich.text import Text

import lstmcli
from lstmcli.inputs.pages import Page
from lstmcli.interactive.stepping import Stepper
from lstmcli.pipeline import read_page
from lstmcli.readers.tables import TableReader
from lstmcli.render.reading import review
from lstmcli.render.tracing.screen import screen
from lstmcli.review.answers import Answers
from lstmcli.review.questions import questions_about
from lstmcli.review.sitting import Sitting
from lstmcli.review.surroundings import ZOOMS, view_of
from lstmcli.tracing.changes import Change
from lstmcli.training.synthetic import letterforms, pen_paths

IMAGES = ROOT / "docs" / "images"
SEVEN, SHEET = "samples/7-ruled.jpg", "samples/tables/marks.jpg"
CELL_WIDTH, CELL_HEIGHT, FONT_SIZE, MARGIN = 10, 20, 16, 16

LIGHT = DEFAULT_TERMINAL_THEME
DARK = TerminalTheme(
    (24, 26, 32),
    (220, 222, 228),
    [
        *((0, 0, 0), (235, 95, 95), (110, 200, 120), (225, 190, 100)),
        *((95, 160, 240), (200, 125, 220), (85, 190, 200), (220, 222, 228)),
    ],
)

# A font's blocks leave seams, so they are drawn: left, top, right, bottom, as shares of a cell.
BOXES: dict[str, list[tuple[float, float, float, float]]] = {
    **{block: [(0, 1 - n / 8, 1, 1)] for n, block in enumerate("▁▂▃▄▅▆▇█", 1)},
    **{block: [(0, 0, n / 8, 1)] for n, block in enumerate("▏▎▍▌▋▊▉", 1)},
    **{shade: [(0, 0, 1, 1)] for shade in "░▒▓"},
    "▀": [(0, 0, 1, 0.5)],
    "─": [(0, 0.5, 1, 0.55)],
    "│": [(0.5, 0, 0.6, 1)],
    "┌": [(0.5, 0.5, 1, 0.55), (0.5, 0.5, 0.6, 1)],
    "┐": [(0, 0.5, 0.6, 0.55), (0.5, 0.5, 0.6, 1)],
    "└": [(0.5, 0.5, 1, 0.55), (0.5, 0, 0.6, 0.5)],
    "┘": [(0, 0.5, 0.6, 0.55), (0.5, 0, 0.6, 0.5)],
    "┬": [(0, 0.5, 1, 0.55), (0.5, 0.5, 0.6, 1)],
    "┴": [(0, 0.5, 1, 0.55), (0.5, 0, 0.6, 0.5)],
}
OPACITY = {"░": 0.25, "▒": 0.5, "▓": 0.75}


def colour_of(style: Style, character: str, theme: TerminalTheme) -> ColorTriplet:
    full = style.color.get_truecolor(theme) if style.color else theme.foreground_color
    opacity = OPACITY.get(character, 1) * (0.6 if style.dim else 1)
    return blend_rgb(theme.background_color, full, opacity)


def draw(ansi: str, columns: int, theme: TerminalTheme) -> Image.Image:
    regular = ImageFont.truetype("DejaVuSansMono.ttf", FONT_SIZE)
    bold = ImageFont.truetype("DejaVuSansMono-Bold.ttf", FONT_SIZE)
    lines, console = Text.from_ansi(ansi.rstrip()).split(), Console()
    size = columns * CELL_WIDTH + 2 * MARGIN, len(lines) * CELL_HEIGHT + 2 * MARGIN
    image = Image.new("RGB", size, theme.background_color)
    pen = ImageDraw.Draw(image)
    for row, line in enumerate(lines):
        for place, character in enumerate(line.plain):
            x, y = MARGIN + place * CELL_WIDTH, MARGIN + row * CELL_HEIGHT
            style = line.get_style_at_offset(console, place)
            colour = colour_of(style, character, theme)
            cell = x, y, x + CELL_WIDTH - 1, y + CELL_HEIGHT - 1
            if style.reverse:
                pen.rectangle(cell, colour)
                colour = theme.background_color
            elif style.bgcolor:
                pen.rectangle(cell, style.bgcolor.get_truecolor(theme, foreground=False))
            for left, top, right, bottom in BOXES.get(character, []):
                start = x + round(left * CELL_WIDTH), y + round(top * CELL_HEIGHT)
                end = x + round(right * CELL_WIDTH) - 1, y + round(bottom * CELL_HEIGHT) - 1
                pen.rectangle((start, end), colour)
            if character not in BOXES:
                pen.text((x, y), character, colour, bold if style.bold else regular)
    return image


def save_small(image: Image.Image, path: Path) -> None:
    image.quantize(256, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)


def screenshot(
    arguments: list[str], path: Path, columns: int = 80, light: bool = False, colour: bool = True
) -> None:
    output = capture(arguments, columns, FORCE_COLOR="1", NO_COLOR="" if colour else "1")
    prompt = f"\x1b[2m$\x1b[0m lstmcli {' '.join(arguments)}\n"
    save_small(draw(prompt + output, columns, LIGHT if light else DARK), path)


def in_colour(view: Text) -> str:
    output = io.StringIO()
    console = Console(file=output, force_terminal=True, color_system="256", width=80)
    console.print(view, soft_wrap=True)
    return output.getvalue()


def stepping(path: Path) -> None:
    """The interactive trace of the article's 7, at the bar."""
    name = "docs/images/article-7.png"
    digit = lstmcli.predict(ROOT / name, "article", raw=True).image
    trace = Stepper(name, lstmcli.load_model("article"), digit, Change(0)).trace
    save_small(draw(in_colour(screen(trace, name, 1, 10, 80, 23)), 80, DARK), path)


def reviewing(path: Path) -> None:
    """The review, at the least sure number of the sample mark sheet."""
    name = "samples/tables/marks.jpg"
    page = read_page(TableReader(lstmcli.load_model("numbers"), min_confidence=1), Page(name))
    asked = [each for each in questions_about(page, None) if each.guess]
    at = Sitting(asked, Answers(Path("no-answers.csv")))
    heading = review.heading(at, 80)
    lines = 18 - heading.plain.count("\n")
    parts = (
        heading,
        review.picture(view_of(at.current, ZOOMS[0], (78, 2 * lines)), 80, True),
        review.prompt(at, "", ""),
        Text(review.keys(at).ljust(80), "reverse"),
    )
    save_small(draw(in_colour(Text("\n").join(parts)), 80, DARK), path)


def spreadsheet(path: Path) -> None:
    """The sample sheet, beside its workbook as LibreOffice prints it."""
    with tempfile.TemporaryDirectory() as folder:
        capture(["table", SHEET, "-o", f"{folder}/marks.xlsx"])
        subprocess.run(["soffice", "--convert-to", "pdf", "marks.xlsx"], cwd=folder, check=True)
        page = pypdfium2.PdfDocument(Path(folder, "marks.pdf").read_bytes())[0]
    printed = page.render(scale=4).to_pil().convert("RGB")
    printed = ImageOps.expand(printed.crop(ImageOps.invert(printed).getbbox()), 60, "white")
    photo, book = (ImageOps.contain(x, (800, 380)) for x in (Image.open(ROOT / SHEET), printed))
    both = Image.new("RGB", (photo.width + 70 + book.width, 380), "white")
    both.paste(photo)
    both.paste(book, (photo.width + 70, 0))
    font = ImageFont.truetype("DejaVuSansMono.ttf", 60)
    ImageDraw.Draw(both).text((photo.width + 42, 190), "→", "grey", font, "mm")
    save_small(both, path)


def form_fields(path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        capture(["form", "init", "samples/forms/pages", "-o", f"{folder}/count.toml"])
        save_small(ImageOps.contain(Image.open(f"{folder}/count-fields.png"), (800, 800)), path)


def handwritten(digits: str, path: Path) -> None:
    page, rng, left = Image.new("L", (330, 150), 245), np.random.default_rng(0), 40
    for digit in digits:
        strokes = pen_paths.write(letterforms.DIGIT_PATHS[int(digit)][0], rng, wobble=0.6)
        mark = pen_paths.draw(strokes, 210, 14).reduce(3)
        page.paste(30, (left, 35), mark)
        left += mark.width + 8
    page.crop((0, 0, left + 32, page.height)).save(path, optimize=True)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("arguments", nargs="*", help="for lstmcli")
    parser.add_argument("-o", "--output", type=Path, default=Path("screenshot.png"))
    parser.add_argument("--columns", type=int, default=80)
    parser.add_argument("--light", action="store_true")
    parser.add_argument("--no-color", action="store_true")
    given = parser.parse_args()
    if given.arguments:
        screenshot(given.arguments, given.output, given.columns, given.light, not given.no_color)
        return
    screenshot(["predict", SEVEN], IMAGES / "predict.png")
    screenshot(["table", SHEET], IMAGES / "table.png")
    spreadsheet(IMAGES / "spreadsheet.png")
    form_fields(IMAGES / "form-fields.png")
    screenshot(["trace", SEVEN], IMAGES / "trace.png")
    stepping(IMAGES / "interactive.png")
    reviewing(IMAGES / "review.png")
    handwritten("335", IMAGES / "number.png")
    for name, arguments in ("plot.png", [SEVEN]), ("why.png", ["samples/4-squared.jpg", "--why"]):
        capture(["trace", *arguments, "--plot", str(IMAGES / name), "--force"])
        save_small(Image.open(IMAGES / name), IMAGES / name)


if __name__ == "__main__":
    main()
