"""The `trace` command, run in this process."""

import csv
import re

import numpy as np
from click.testing import CliRunner

from lstmcli.cli.trace import command
from lstmcli.network.modelfile import save_model
from tests.helpers import SAMPLES

TOY = SAMPLES / "toy.csv", "--model", SAMPLES / "toy.npz"


def trace(*arguments, code=0):
    """Its stdout, or its stderr if it is to fail."""
    environment = {"COLUMNS": "80", "LSTMCLI_MODEL": None, "FORCE_COLOR": None}
    done = CliRunner().invoke(
        command, list(map(str, arguments)), env=environment, catch_exceptions=False
    )
    assert done.exit_code == code, done.output
    return done.stderr if code else done.stdout


def columns(*arguments):
    """The csv, as an array for each heading. An empty cell is NaN."""
    header, *rows = csv.reader(trace(*arguments, "--format", "csv").splitlines())
    cells = np.array([[float(cell or "nan") for cell in row] for row in rows])
    return dict(zip(header, cells.T, strict=True))


def saved(folder, model, sequence):
    """The arguments that trace this sequence through this model."""
    save_model(model, folder / "model.npz")
    np.save(folder / "steps.npy", sequence)
    return folder / "steps.npy", "--model", folder / "model.npz"


def decimals(line):
    return [float(cell) for cell in re.findall(r"-?\d+\.\d+", line)]


def flat(text):
    return " ".join(text.split())


def sigmoid(z):
    return 1 / (1 + np.exp(-z))
