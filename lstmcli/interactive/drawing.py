"""`draw`."""

from pathlib import Path
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.message import Message
from textual.screen import Screen
from textual.widgets import Static

from lstmcli.errors import Error, errors_for_path
from lstmcli.files import create_new, write_atomically
from lstmcli.inputs.pages import Page
from lstmcli.interactive.sketch import Cell, Sketch
from lstmcli.interactive.stepping import Stepper, SteppingScreen
from lstmcli.readers.digits import DigitReader
from lstmcli.render.reading import drawing
from lstmcli.render.second_opinion import changed_answer
from lstmcli.results.digits import Result
from lstmcli.text import printable
from lstmcli.tracing.changes import Change
from lstmcli.verdict.digits import UNDRAWN
from lstmcli.verdict.status import failure

_KEYS = " c clear  u undo  s save  t trace  q quit"
_READING_DELAY = 0.08  # seconds; the moves within it share one reading, so the pen never lags


class Drawing:
    """The strokes, what the model makes of them, and where they are saved."""

    def __init__(
        self, reader: DigitReader, output: Path | None = None, force: bool = False
    ) -> None:
        self.reader, self.output, self.sketch = reader, output, Sketch()
        self._may_replace = force

    def read(self) -> Result:
        if not self.sketch.strokes:
            return UNDRAWN
        try:
            return self.reader.read(drawn := self.sketch.picture())
        except Error as error:
            return failure(Result, Page(drawn), printable(str(error))).readings[0]

    def save(self) -> Path:
        """To `output`, or else to a new file each time."""
        if self.output:
            write_atomically({self.output: self.sketch.png()}, self._may_replace)
            self._may_replace = True  # it is ours now
            return self.output
        with errors_for_path(first := Path("drawing.png")):
            path, _ = create_new(first)
        write_atomically({path: self.sketch.png()})
        return path


class Canvas(Static):
    class Changed(Message):
        pass

    def __init__(self, sketch: Sketch) -> None:
        super().__init__()
        self.sketch, self.border_title = sketch, "draw here"
        self._stroke: list[Cell] | None = None
        self._undoable: list[list[list[Cell]]] = []

    def _show(self) -> None:
        self.update(drawing.canvas(self.sketch.dots()), layout=False)
        self.post_message(self.Changed())

    def _change_to(self, strokes: list[list[Cell]]) -> None:
        self._undoable.append(self.sketch.strokes)
        self.sketch.strokes = strokes

    def clear(self) -> None:
        if self.sketch.strokes:
            self._change_to([])
            self._show()

    def undo(self) -> None:
        if self._undoable:
            self.sketch.strokes = self._undoable.pop()
            self._show()

    def _extend(self, event: events.MouseEvent) -> None:
        area = self.content_region
        x = min(max(0, event.screen_x - area.x), self.sketch.columns - 1)
        y = min(max(0, event.screen_y - area.y), self.sketch.lines - 1)
        if self._stroke is not None and self._stroke[-1:] != [(x, y)]:
            self._stroke.append((x, y))
            self._show()

    def on_resize(self) -> None:
        self.sketch.columns, self.sketch.lines = (max(1, side) for side in self.content_size)
        self._show()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self.capture_mouse()
        self._stroke = []
        self._change_to([*self.sketch.strokes, self._stroke])
        self._extend(event)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        self._extend(event)

    def on_mouse_up(self, event: events.MouseUp) -> None:
        self._extend(event)
        self._stroke = None
        self.release_mouse()


class DrawingTraceScreen(SteppingScreen):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "app.pop_screen")]
    LEAVING = "esc back"


class DrawingScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("c", "clear"),
        Binding("u", "undo"),
        Binding("s", "save"),
        Binding("t", "trace"),
    ]
    DEFAULT_CSS = """
    DrawingScreen Canvas { width: 1fr; height: 100%; border: solid ansi_default; }
    DrawingScreen #reading { width: 1fr; height: 100%; }
    """

    def __init__(self, drawn: Drawing) -> None:
        super().__init__()
        self.drawn, self.canvas = drawn, Canvas(drawn.sketch)
        self._is_reading_due = False

    def compose(self) -> ComposeResult:
        with Horizontal():
            yield self.canvas
            yield Static(id="reading")
        yield Static(_KEYS, id="keys", markup=False)

    def _say(self, message: str) -> None:
        self.query_one("#keys", Static).update(f" {printable(message)}" if message else _KEYS)

    def on_canvas_changed(self) -> None:
        if not self._is_reading_due:
            self._is_reading_due = True
            self._say("")
            self.set_timer(_READING_DELAY, self._show_reading)

    def _show_reading(self) -> None:
        self._is_reading_due = False
        panel = self.query_one("#reading", Static)
        panel.update(drawing.reading(self.drawn.read(), *panel.size))

    def action_clear(self) -> None:
        self.canvas.clear()

    def action_undo(self) -> None:
        self.canvas.undo()

    def action_save(self) -> None:
        try:
            saved = f"saved {self.drawn.save()}" if self.drawn.sketch.strokes else "nothing to save"
            self._say(f"{_KEYS.strip()}    {saved}")
        except Error as error:
            self._say(str(error))

    def action_trace(self) -> None:
        model, result = self.drawn.reader.model.for_pixels, self.drawn.read()
        if result.image is None or not model.recurrent_layers:
            self._say(f"{_KEYS.strip()}    nothing to trace")
            return
        last = Change(len(model.recurrent_layers) - 1)
        stepper = Stepper("your drawing", model, result.image, last, note=changed_answer(result))
        self.app.push_screen(DrawingTraceScreen(stepper))
