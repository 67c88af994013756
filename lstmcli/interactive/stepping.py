"""`trace --interactive`."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import Screen
from textual.widgets import Static

from lstmcli.errors import Error
from lstmcli.network.activations import Floats
from lstmcli.network.model import Model
from lstmcli.render.tracing.pages import one_step
from lstmcli.render.tracing.screen import screen
from lstmcli.tracing.changes import Change
from lstmcli.tracing.ranking import rank_units
from lstmcli.tracing.recording import step_count, trace_layer

MOST_STEPS = 5_000  # every step's values are held, for every layer


class Stepper:
    """A place in the traces of all the layers. It starts in the layer of `change`."""

    def __init__(
        self,
        name: str,
        model: Model,
        item: Floats,
        change: Change,
        unit: int = 0,
        step: int = 1,
        note: str = "",
    ) -> None:
        counts = [step_count(model, item, n) for n in range(len(model.recurrent_layers))]
        if max(counts) > MOST_STEPS:
            raise Error(
                f"has {max(counts):,} steps, past the limit of {MOST_STEPS:,} for --interactive; "
                "use a part of it",
                name,
            )
        self.traces = [
            trace_layer(model, item, layer, set(range(1, count + 1)), change)
            for layer, count in enumerate(counts)
        ]
        self.name, self.unit, self.step, self.note = name, unit, step, note
        self.trace = self.traces[change.layer]

    def move(self, steps: int = 0, units: int = 0, layers: int = 0) -> None:
        """Steps stop at their ends. Units and layers go round."""
        self.trace = self.traces[(self.trace.layer + layers) % len(self.traces)]
        self.step = min(max(1, self.step + steps), self.trace.step_count)
        self.unit = (min(self.unit, self.trace.units - 1) + units) % self.trace.units


class ArithmeticScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter,escape", "app.pop_screen")]
    DEFAULT_CSS = "ArithmeticScreen VerticalScroll { scrollbar-size-vertical: 1; }"

    def __init__(self, stepper: Stepper) -> None:
        super().__init__()
        self.stepper = stepper

    def compose(self) -> ComposeResult:
        with VerticalScroll():
            yield Static(id="view")
        yield Static(" up/down scroll   enter back   q quit", id="keys")

    def on_resize(self) -> None:
        at = self.stepper
        view = one_step(at.trace, at.name, at.unit, at.step, self.size.width - 1)
        self.query_one("#view", Static).update(view)


class SteppingScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)"),
        Binding("down", "move(1)"),
        Binding("pageup", "move(-10)"),
        Binding("pagedown", "move(10)"),
        Binding("home", f"move(-{MOST_STEPS})"),
        Binding("end", f"move({MOST_STEPS})"),
        Binding("left", "move(0, -1)"),
        Binding("right", "move(0, 1)"),
        Binding("l", "move(0, 0, 1)"),
        Binding("t", "top_unit"),
        Binding("enter", "arithmetic"),
    ]
    DEFAULT_CSS = "SteppingScreen #view { height: 1fr; }"
    LEAVING = "q quit"

    def __init__(self, stepper: Stepper) -> None:
        super().__init__()
        self.stepper = stepper

    def compose(self) -> ComposeResult:
        layer = "l layer  " * (len(self.stepper.traces) > 1)
        yield Static(id="view")
        keys = f" up/down step  left/right unit  t top unit  {layer}enter arithmetic"
        yield Static(f"{keys}  {self.LEAVING}", id="keys")

    def on_resize(self) -> None:
        self._show()

    def _show(self) -> None:
        at, (width, height) = self.stepper, self.size
        view = screen(at.trace, at.name, at.unit, at.step, width, height - 1, at.note)
        self.query_one("#view", Static).update(view)

    def action_move(self, steps: int, units: int = 0, layers: int = 0) -> None:
        self.stepper.move(steps, units, layers)
        self._show()

    def action_top_unit(self) -> None:
        self.stepper.unit = rank_units(self.stepper.trace).units[0]
        self._show()

    def action_arithmetic(self) -> None:
        self.app.push_screen(ArithmeticScreen(self.stepper))
