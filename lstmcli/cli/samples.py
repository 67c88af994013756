"""`lstmcli samples`."""

import shlex
from pathlib import Path

import click

from lstmcli.cli import options
from lstmcli.cli.output import emit
from lstmcli.errors import Error, errors_for_path
from lstmcli.text import printable

_TO_TRY = (
    "predict {}/7-ruled.jpg",
    "table {}/tables/marks.jpg -o marks.xlsx",
    "form read {}/forms/traffic.toml {}/forms/pages",
    "read {}/numbers/date.jpg",
    "trace {}/7-ruled.jpg --interactive",
    "trace {}/4-squared.jpg --why",
    "trace {}/toy.csv --model {}/toy.npz",
    "draw",
)


@click.command("samples", short_help="Write out the bundled samples, to try the commands on.")
@click.argument("folder", type=options.OUTPUT_PATH, default="samples", metavar="[DIR]")
@options.force
def command(folder: Path, force: bool) -> None:
    """Write the bundled images and toy models into DIR, and list commands to try on them.

    DIR is `samples` unless you name another. A file that you have changed is not replaced
    without --force.

    \b
    Examples:
      lstmcli samples
      lstmcli samples ~/lesson
    """
    from lstmcli.files import check_writable, write_atomically

    samples = {folder / name: contents for name, contents in _bundled().items()}
    with errors_for_path(folder):
        if folder.is_file():
            raise Error("is a file; name a folder")
        missing = {
            path: contents
            for path, contents in samples.items()
            if not (path.is_file() and path.read_bytes() == contents)
        }
        for path in missing:
            path.parent.mkdir(parents=True, exist_ok=True)
            check_writable(path, force)
    write_atomically(missing, force)
    emit(f"{len(samples)} samples are in {printable(str(folder))}. Try:")
    # A name that starts with a dash would be taken for an option.
    typed = shlex.quote(f"./{folder}" if str(folder).startswith("-") else str(folder))
    for each in _TO_TRY:
        emit(printable(f"  lstmcli {each.replace('{}', typed)}"))


def _bundled() -> dict[Path, bytes]:
    import lstmcli_samples

    root = Path(lstmcli_samples.__file__).parent
    files = (path for path in sorted(root.rglob("*.*")) if path.suffix not in (".py", ".pyc"))
    return {path.relative_to(root): path.read_bytes() for path in files}
