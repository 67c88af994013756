"""The options that commands share."""

import glob
import math
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from lstmcli.cli.output import report
from lstmcli.errors import Error

if TYPE_CHECKING:
    from lstmcli.network.model import Model

Command = TypeVar("Command", bound=Callable[..., Any])


def _expanded(path: str) -> list[str]:
    """Windows's shells leave ~, variables and wildcards to the program."""
    if sys.platform != "win32" or os.path.lexists(path):
        return [path]
    path = os.path.expandvars(os.path.expanduser(path))
    return sorted(glob.glob(path, recursive=True)) or [path]


class _Path(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if isinstance(value, str) and not (param and param.nargs == -1):
            value, *others = _expanded(value)
            if others:
                self.fail(f"it matches {len(others) + 1} files; name one.", param, ctx)
        return super().convert(value, param, ctx)


def paths(name: str, **settings: Any) -> Callable[[Command], Command]:
    """An argument of any number of paths."""

    def expand(ctx: click.Context, param: click.Parameter, typed: tuple[str, ...]) -> object:
        return tuple(each for path in typed for each in _expanded(path))

    return click.argument(name, nargs=-1, type=PATH, callback=expand, **settings)


# Paths are checked when they are opened, so that a bad one is exit code 1 and not wrong usage.
PATH = _Path(readable=False, allow_dash=True)
OUTPUT_PATH = _Path(readable=False, path_type=Path)


def _model(default: str, choices: str) -> Callable[[Command], Command]:
    return click.option(
        "--model",
        "-m",
        "model_name",
        type=PATH,
        default=default,
        envvar="LSTMCLI_MODEL",
        metavar="NAME|FILE",
        help=f"{choices} Also read from LSTMCLI_MODEL.",
    )


def fitting_model(name: str, default: str | None, *kinds: str) -> "Model":
    """The model of --model. One from LSTMCLI_MODEL counts only if it takes one of `kinds`."""
    from lstmcli.network.modelfile import load_model

    chosen = load_model(name)
    source = click.get_current_context().get_parameter_source("model_name")
    if source is click.core.ParameterSource.ENVIRONMENT and chosen.takes.kind not in kinds:
        if default is None:
            raise click.UsageError(
                f"LSTMCLI_MODEL takes {chosen.takes}; name a model with --model."
            )
        return load_model(default)
    return chosen


model = _model("default", "A bundled model's name, such as default or article, or a model file.")
number_model = _model("numbers", "The bundled model numbers, or a file that was tuned from it.")
raw = click.option(
    "--raw", is_flag=True, help="Take a 28×28 image as it is (pixel/255), with no locating."
)
ink = click.option(
    "--ink",
    type=click.Choice(["auto", "dark", "light"]),
    default="auto",
    help="Whether the ink is darker or lighter than the paper. [default: auto]",
)
jobs = click.option(
    "--jobs",
    "-j",
    type=click.IntRange(min=1),
    metavar="N",
    help="Processes to read with. [default: every usable core, once the list proves long]",
)
sheet = click.option(
    "--output",
    "-o",
    type=OUTPUT_PATH,
    metavar="FILE",
    help="Write what was read to FILE.xlsx or FILE.csv.",
)
overlay = click.option(
    "--overlay",
    type=OUTPUT_PATH,
    metavar="DIR",
    help="Save each page as a new PNG in DIR, with its readings drawn on it.",
)
force = click.option("--force", is_flag=True, help="Replace files that already exist.")


def output(help: str, metavar: str = "FILE") -> Callable[[Command], Command]:
    return click.option(
        "--output", "-o", type=OUTPUT_PATH, required=True, metavar=metavar, help=help
    )


def steps(help: str, name: str = "--steps") -> Callable[[Command], Command]:
    return click.option(name, type=click.IntRange(1, 100_000), metavar="N", help=help)


def formats(*names: str) -> Callable[[Command], Command]:
    """--format, with `rich` as its default and `names` as the other choices."""
    return click.option(
        "--format",
        "-f",
        "output_format",
        type=click.Choice(["rich", *names]),
        default="rich",
        help="rich, the default, is for people; the rest are for programs.",
    )


def finite(context: click.Context, parameter: click.Parameter, value: float | None) -> float | None:
    """A callback for float options, since NaN passes every range check."""
    if value is not None and not math.isfinite(value):
        raise click.BadParameter(f"{value} is not a finite number.")
    return value


def parsed_by(parse: Callable[[str], object]) -> Callable[..., object]:
    """A callback for an option whose text `parse` reads, or refuses with an `Error`."""

    def callback(context: click.Context, parameter: click.Parameter, text: str | None) -> object:
        try:
            return None if text is None else parse(text)
        except Error as error:
            raise click.BadParameter(f"{error.reason}.") from None

    return callback


named_columns = click.option(
    "--columns",
    callback=parsed_by(lambda text: [name.strip() for name in text.split(",")]),
    metavar="A,B",
    help="The CSV's columns that the model takes, by header and in the model's order.",
)
min_confidence = click.option(
    "--min-confidence",
    type=click.FloatRange(0, 1),
    callback=finite,
    metavar="P",
    help="Below this a reading is unsure. [default: the model's threshold]",
)


def warn_if_unreachable(model: "Model", threshold: float | None) -> None:
    if threshold is None or threshold <= 0.5:
        return
    from lstmcli.training.ceiling import confidence_ceiling

    if (ceiling := confidence_ceiling(model)) < threshold:
        report(
            f"warning: this model's confidence seldom passes {int(ceiling * 1e4) / 1e4:g}, so a "
            f"threshold of {threshold:g} leaves nearly everything unsure; choose one with `eval`"
        )


def _compiled(text: str) -> object:
    from lstmcli.verdict.pattern import compile_pattern  # here, since --help loads no NumPy

    return compile_pattern(text)


pattern = click.option(
    "--pattern",
    callback=parsed_by(_compiled),
    metavar="REGEX",
    help="Take the likeliest reading that matches this in full, such as '\\d\\d'.",
)
decimal = click.option(
    "--decimal",
    type=click.Choice([".", ","]),
    help="The decimal mark, which gives a number such as 1,234 its value.",
)
brackets = click.option(
    "--brackets",
    type=click.Choice(["negative", "positive"]),
    help="What brackets mean, which gives a number such as (250) its value.",
)
