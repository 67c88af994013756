"""The Python API. Import it from `lstmcli`."""

import os
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from lstmcli.batch import read_all, read_pages
from lstmcli.engine import tuned
from lstmcli.errors import Error, require
from lstmcli.inputs.pages import ALL_PAGES, TURNS, Page, PageNumbers, Selection
from lstmcli.inputs.sources import Source
from lstmcli.network.activations import Floats
from lstmcli.network.model import Model
from lstmcli.network.modelfile import BUNDLED, bundled_model, load_model
from lstmcli.pipeline import read_page
from lstmcli.quantities import Convention
from lstmcli.readers.digits import DigitReader
from lstmcli.readers.numbers import NumberReader
from lstmcli.results.digits import Result
from lstmcli.results.forms import Field, Form
from lstmcli.results.numbers import Character, Number
from lstmcli.results.pages import Check
from lstmcli.results.tables import Cell, Table, tables_of
from lstmcli.tracing.values import VALUES_BY_TYPE, GRUValues, LSTMValues
from lstmcli.verdict.pattern import compile_pattern

__all__ = [
    "Cell",
    "Character",
    "Check",
    "Error",
    "Field",
    "Form",
    "GRUValues",
    "LSTMValues",
    "Model",
    "Number",
    "Result",
    "Table",
    "forward",
    "load_model",
    "predict",
    "predict_many",
    "read",
    "read_forms",
    "read_many",
    "read_tables",
    "trace",
]

ModelOrName = Model | str | os.PathLike[str] | None


def _resolve(model: ModelOrName, default: str = "default") -> Model:
    if isinstance(model, Model):
        return model
    if not isinstance(model, str | os.PathLike | None):
        raise Error(
            f"a model is a name, a path or what load_model gives, not {type(model).__name__}; "
            "check the order of the arguments"
        )
    model = model or default
    return bundled_model(model) if model in BUNDLED else load_model(model)


def _check_several(paths: object, function: str) -> None:
    if isinstance(paths, str | os.PathLike):
        raise Error(f"{function} takes several paths; put this one in a list", paths)


def _check_jobs(jobs: int) -> None:
    if not isinstance(jobs, int) or jobs < 1:
        raise Error(f"jobs must be a whole number from 1, not {jobs!r}")


def _number_reader(
    model: ModelOrName,
    pattern: str | re.Pattern[str] | None,
    decimal: str | None,
    brackets: str | None,
    ink: str,
    min_confidence: float | None,
) -> NumberReader:
    model, convention = _resolve(model, "numbers"), Convention(decimal, brackets)
    return NumberReader(model, ink, min_confidence, compile_pattern(pattern), convention=convention)


def predict(
    image: Source,
    model: ModelOrName = None,
    *,
    raw: bool = False,
    ink: str = "auto",
    min_confidence: float | None = None,
) -> Result:
    """Read the digit in a path, a PIL image or an array (uint8, or floats from 0 to 1).

    Raises `lstmcli.Error` if the image cannot be read."""
    return DigitReader(_resolve(model), raw, ink, min_confidence).read(image)


def predict_many(
    paths: Iterable[Source],
    model: ModelOrName = None,
    jobs: int = 1,
    *,
    raw: bool = False,
    ink: str = "auto",
    min_confidence: float | None = None,
) -> Iterator[Result]:
    """One result per image, in order and as each is ready, from `jobs` processes.

    An image that cannot be read gives a result whose status is "error"."""
    _check_jobs(jobs)
    _check_several(paths, "predict_many")
    reader = DigitReader(_resolve(model), raw, ink, min_confidence)
    reader.model.check_reads_digits()
    return read_all(reader, map(Page, paths), jobs, isinstance(paths, Sequence))


def read(
    image: Source,
    model: ModelOrName = None,
    *,
    pattern: str | re.Pattern[str] | None = None,
    decimal: str | None = None,
    brackets: str | None = None,
    ink: str = "auto",
    min_confidence: float | None = None,
) -> Number:
    """Read the number in an image, as `predict` takes one, or on a file's first page.

    Raises `lstmcli.Error` if the image cannot be read."""
    reader = _number_reader(model, pattern, decimal, brackets, ink, min_confidence)
    return read_page(reader, Page(image)).readings[0]


def read_many(
    paths: Iterable[Source],
    model: ModelOrName = None,
    jobs: int = 1,
    *,
    pattern: str | re.Pattern[str] | None = None,
    decimal: str | None = None,
    brackets: str | None = None,
    ink: str = "auto",
    min_confidence: float | None = None,
) -> Iterator[Number]:
    """One result for every page of each image, in order and as each is ready, from `jobs`
    processes. A page that cannot be read gives a result whose status is "error"."""
    _check_jobs(jobs)
    _check_several(paths, "read_many")
    reader = _number_reader(model, pattern, decimal, brackets, ink, min_confidence)
    return read_all(reader, Selection(ALL_PAGES).pages(paths), jobs, isinstance(paths, Sequence))


def read_tables(
    source: Source,
    model: ModelOrName = None,
    *,
    pages: str = "all",
    columns: str | None = None,
    rotate: int | None = None,
    pattern: str | re.Pattern[str] | None = None,
    decimal: str | None = None,
    brackets: str | None = None,
    ink: str = "auto",
    min_confidence: float | None = None,
) -> Iterator[Table]:
    """The tables of an image or a PDF, a page at a time and each page's largest first. `pages`
    and `columns` are written as "1,3-5". Without `rotate`, each page is turned upright.

    Raises `lstmcli.Error` on reaching a page that cannot be read."""
    from lstmcli.readers.tables import (  # `predict` needs none of it
        TableReader,
        parse_columns,
    )

    if rotate not in (None, *TURNS):
        raise Error(f"rotate must be 0, 90, 180 or 270, not {rotate!r}")
    reader = TableReader(
        _resolve(model, "numbers"),
        ink,
        min_confidence,
        compile_pattern(pattern),
        None if columns is None else parse_columns(str(columns)),
        may_turn=rotate is None,
        convention=Convention(decimal, brackets),
    )
    chosen = Selection(PageNumbers.parse(str(pages)), rotate or 0).pages([source])
    return (table for page in chosen for table in tables_of(read_page(reader, page)))


def read_forms(
    template: str | os.PathLike[str],
    paths: Iterable[Source],
    model: ModelOrName = None,
    jobs: int = 1,
    *,
    decimal: str | None = None,
    brackets: str | None = None,
    min_confidence: float | None = None,
) -> Iterator[Form]:
    """One result for every page of each image, in order and as each is ready, from `jobs`
    processes. A page that cannot be read, or is another form, has the status "error".

    Raises `lstmcli.Error` at once for a bad template, or without the extra `forms`."""
    _check_jobs(jobs)
    _check_several(paths, "read_forms")
    require("cv2", "forms", "read_forms")
    from lstmcli.readers.forms import FormReader
    from lstmcli.verdict.forms import form_of

    settings = {"min_confidence": min_confidence, "convention": Convention(decimal, brackets)}
    reader = FormReader.of(template, _resolve(model, "numbers"), **settings)
    return (form_of(page) for page in read_pages(reader, Selection(ALL_PAGES).pages(paths), jobs))


def trace(
    source: Source, model: ModelOrName = None, *, raw: bool = False, ink: str = "auto"
) -> list[LSTMValues | GRUValues]:
    """For each recurrent layer, (steps, width) arrays: an LSTM's x, i, f, g, o, c and h, or a
    GRU's x, z, r, n and h.

    `source` is an image, as for `predict`, or the path of a .csv or .npy sequence. docs/trace.md
    says when an array is taken as a sequence."""
    from lstmcli.tracing.loading import load_input  # `predict` needs none of it
    from lstmcli.tracing.recording import record_all

    model = _resolve(model)
    model, item, _ = load_input(source, model, raw, ink)
    recorded = zip(model.recurrent_layers, record_all(model, item), strict=True)
    return [VALUES_BY_TYPE[layer.TYPE](**values) for layer, values in recorded]


def forward(model: ModelOrName, batch: ArrayLike, jobs: int = 1) -> Floats:
    """The last layer's own outputs (N, outputs) for `batch` (N, steps, features), from `jobs`
    threads. A digit is pixel/255, unless the model was imported with its own scaling of 0 to 255.
    A model with an output at every step gives (N, steps, outputs)."""
    _check_jobs(jobs)
    model = _resolve(model)
    try:
        given = np.asarray(batch)
        with np.errstate(over="ignore"):
            values = given.astype(np.float32, copy=False)
    except (TypeError, ValueError) as error:
        raise Error(f"the batch is not an array of numbers ({error})") from error
    model.check_batch_shape(values.shape)
    if not np.isfinite(values).all():
        raise Error("the batch holds NaN or infinity")
    if model.input_name == "pixel/255" and given.dtype.kind in "iu" and values.max(initial=0) > 1:
        # Not an error, since a model may have been trained on such pixels.
        message = f"forward takes pixel/255, and this batch is {given.dtype}; divide it by 255"
        warnings.warn(message, stacklevel=2)
    outputs = tuned.run_batch(model, values, jobs)
    model.check_finite("on the way to its outputs", outputs)
    return outputs
