"""`lstmcli draw`."""

from pathlib import Path

import click

from lstmcli.cli import options
from lstmcli.cli.output import check_terminal, console, report


@click.command("draw", short_help="Draw a digit with the mouse, and watch it being read.")
@options.model
@click.option(
    "--output",
    "-o",
    type=options.OUTPUT_PATH,
    metavar="FILE.png",
    help="Save the drawing here when you quit.",
)
@options.force
def command(model_name: str, output: Path | None, force: bool) -> None:
    """Draw a digit with the mouse, on the left half of the screen, and watch the scores.

    The key c clears, u undoes, s saves, and t opens the drawing in the interactive trace. q ends
    it and prints the last reading.

    \b
    Examples:
      lstmcli draw
      lstmcli draw -o seven.png
    """
    from lstmcli.files import check_writable

    if output and output.suffix.lower() != ".png":
        raise click.BadParameter("the drawing is a PNG, so end its name in .png.", param_hint="-o")
    check_terminal("`draw`", "give an image to `lstmcli predict`")
    if output:
        check_writable(output, force)

    from lstmcli.interactive.app import FullScreenApp
    from lstmcli.interactive.drawing import Drawing, DrawingScreen
    from lstmcli.readers.digits import DigitReader
    from lstmcli.render.reading.drawing import reading_line

    model = options.fitting_model(model_name, "default", "digit")
    model.check_reads_digits()
    drawn = Drawing(DigitReader(model), output, force)
    try:
        FullScreenApp(DrawingScreen(drawn)).run_or_fail()
    finally:
        if output and drawn.sketch.strokes:
            report(f"wrote {drawn.save()}")
        elif output:
            report(f"nothing was drawn, so {output} was not written")
    result = drawn.read()
    reason = result.reason if drawn.sketch.strokes else "nothing was drawn"
    console().print(reading_line(result) + f"  ({reason})" * bool(reason), soft_wrap=True)
