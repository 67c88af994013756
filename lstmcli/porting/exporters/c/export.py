"""A model as a folder of C: the forward pass, a self-test, an example program and a Makefile."""

import functools
import math
import textwrap
from pathlib import PurePath
from typing import NamedTuple

from lstmcli.engine.streaming import can_run_by_step
from lstmcli.errors import Error, errors_for_path
from lstmcli.network.activations import SOFTMAXES
from lstmcli.network.layers.base import shape_after
from lstmcli.network.layers.global_pool import GlobalPool
from lstmcli.network.layers.scale import Scale
from lstmcli.network.model import DIGITS, Model
from lstmcli.porting.exporters.c import by_sequence, by_step, float_layers, int8_layers, self_test
from lstmcli.porting.exporters.c.code import Array, Code, Program
from lstmcli.porting.exporters.c.text import comment, fill
from lstmcli.porting.exporters.int8.arithmetic import LARGEST
from lstmcli.porting.exporters.int8.formats import PIXEL_LEVELS
from lstmcli.porting.exporters.int8.quantising import Quantised
from lstmcli.porting.exporters.summary import summarise

_MOST_BYTES = 2**31 - 1  # of an array, which the C indexes with an int
_OUTPUTS_ARE = {
    "softmax": "probabilities that sum to 1",
    "log_softmax": "the logarithms of probabilities",
    "linear": "the last layer's values, with no activation",
}


class Footprint(NamedTuple):
    """In bytes. The code itself and the calls' frames depend on the compiler."""

    weights: int
    state: int
    stack: int


class Export:
    """`steps` is the length of a whole sequence, and `quantised` the model in integers."""

    def __init__(
        self,
        model: Model,
        prefix: str = "lstm",
        steps: int | None = None,
        quantised: Quantised | None = None,
    ) -> None:
        self.model, self.prefix, self.quantised = model, prefix, quantised
        self.steps = steps or model.takes.shape[0]
        with errors_for_path(model.name):
            shape = shape_after(model.layers, (self.steps or model.fewest_steps, model.inputs))
            self.results, self.program = math.prod(shape), self._program()

    def _program(self) -> Program:
        model = self.quantised.integers if self.quantised else self.model
        code = Code(self.prefix, int8_layers.INTEGERS if self.quantised else float_layers.FLOATS)
        if can_run_by_step(model) and not (self.quantised and _pools_all_steps(model)):
            return by_step.program(model, code)
        if not self.steps:
            raise Error("it needs its whole sequence at once, and records no length; give --steps")
        program = by_sequence.program(model, code, self.steps)
        if program.memory.size > _MOST_BYTES:
            raise Error(f"{self.steps:,} steps would take more than 2 GB; give fewer --steps")
        return program

    @property
    def footprint(self) -> Footprint:
        weights = sum(values.nbytes for values in self.program.code.weights.values())
        return Footprint(weights, self.program.memory.size, self.program.stack)

    @functools.cached_property
    def test_data(self) -> dict[str, Array]:
        return self_test.arrays(self.model, self.quantised, self.program.runs_by_step, self.steps)

    def fill(self, template: str, **more: object) -> str:
        """Fill a template with what they all may use, and `more`."""
        code = self.program.code
        return fill(
            template,
            p=self.prefix,
            P=self.prefix.upper(),
            value=code.numbers.type,
            cell=code.numbers.cell_type,
            model=self.model,
            int8=self.quantised,
            steps=self.steps,
            states="ch" if self.model.has_cell_state else "h",
            program=self.program,
            by_step=self.program.runs_by_step,
            weights=code.weights,
            **more,
        )

    def library(self) -> dict[str, str]:
        """The two files that a program needs, by name."""
        header = self.fill(
            "lstm.h",
            name=comment(PurePath(self.model.name).name),
            layers=[": ".join(filter(None, row)) for row in summarise(self.model.layers)],
            meaning=self._meaning(),
            results=self.results,
            units=[layer.units for layer in self.model.recurrent_layers],
        )
        source = self.fill("lstm.c", helpers=self.program.code.helpers)
        return {f"{self.prefix}.h": header, f"{self.prefix}.c": source}

    def files(self) -> dict[str, str]:
        test = self.fill(
            "test.c",
            test_data=self.test_data,
            checked_steps=self_test.STEPS,
            checksum=self_test.checksum,
        )
        return self.library() | {
            f"{self.prefix}_test.c": test,
            f"{self.prefix}_example.c": self.fill("example.c"),
            "Makefile": self.fill("Makefile", board=None),
        }

    def _meaning(self) -> list[str]:
        """What x and y are, as the lines of a comment."""
        paragraphs = [_about_inputs(self.model), _about_outputs(self.model, bool(self.quantised))]
        if self.quantised:
            paragraphs.append(_about_integers(self.quantised, self.prefix))
        lines = [line for paragraph in paragraphs for line in textwrap.wrap(paragraph, 94)]
        for index, label in enumerate(self.model.labels):
            lines.append(f"  y[{index}]: {'the digit ' * (label in DIGITS)}{comment(label)}")
        return lines


def _pools_all_steps(model: Model) -> bool:
    return any(isinstance(layer, GlobalPool) for layer in model.chain)


def _about_integers(quantised: Quantised, prefix: str) -> str:
    upper, takes = prefix.upper(), quantised.takes
    x = "No one scale suits all the inputs, so each has its own: x = (reading - centre) * gain."
    if takes.is_shared:
        reach = f"and can reach {LARGEST * takes.scale:g} either way"
        if takes.scale == quantised.floats.white / PIXEL_LEVELS:
            reach = "so x is a pixel of 0 to 255 times 128"
        x = f"A real input is x times {upper}_INPUT_SCALE, {reach}."
    y = f"A real output is y times {upper}_OUTPUT_SCALE."
    return f"Both are integers, and {prefix}_quantise makes x. {x} {y}"


def _about_inputs(model: Model) -> str:
    x = "A step's x is one row of readings, in their own units."
    if model.takes.kind == "digit":
        pixels = "pixel/255" if model.white == 1 else "pixels of 0 to 255"
        x = f"A step's x is an image's row of {pixels}, from the top, with light ink on black."
    if isinstance(model.chain[0], Scale):
        x += " The model's own scaling of each feature is done inside."
    elif (model.mean, model.std) != (0, 1):
        x += f" The model's own scaling, (x - {model.mean:g}) / {model.std:g}, is done inside."
    return x


def _about_outputs(model: Model, is_int8: bool) -> str:
    y = _OUTPUTS_ARE.get(model.output_activation, f"each a {model.output_activation}")
    if is_int8 and model.output_activation in SOFTMAXES:
        y = f"logits, since the model's {model.output_activation} is left out"
    elif isinstance(model.layers[-1], Scale):
        y = "scaled to their own units"
    elif model.output_activation == "linear" and model.labels:
        y = "logits, with no activation"
    if model.temperature is not None:
        y += f", before the calibration of `predict` (temperature {model.temperature:g})"
    each = " A whole sequence gives a row of them for each step." if model.gives_every_step else ""
    return f"The outputs, y, are {y}.{each}"
