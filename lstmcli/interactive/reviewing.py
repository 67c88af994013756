"""`--review`."""

from typing import Any, ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.screen import Screen
from textual.widgets import Static

from lstmcli.errors import Error, errors_for_path
from lstmcli.interactive.app import FullScreenApp
from lstmcli.interactive.graphics import picture_widget
from lstmcli.render.reading import review as view
from lstmcli.review.questions import Question
from lstmcli.review.sitting import Sitting
from lstmcli.review.surroundings import ZOOMS, photo_of, view_of
from lstmcli.text import printable

_OTHER_LINES = 6  # the heading, the bar over the picture, the prompt and the keys
_PHOTO_CELL = (10, 20)  # pixels for each character; the terminal scales them to its own
_LONGEST_ANSWER = 60


class ReviewScreen(Screen[None]):
    """Every key goes through one handler, so that answers typed ahead keep their order."""

    DEFAULT_CSS = """
    ReviewScreen #picture { height: 1fr; }
    ReviewScreen #frame { height: 1fr; align: center middle; }
    ReviewScreen #frame > * { width: auto; height: auto; }
    ReviewScreen #prompt { height: 3; }
    """

    def __init__(self, sitting: Sitting) -> None:
        super().__init__()
        self.sitting = sitting
        self.photo_widget: Any = None  # set if the terminal can show real pictures
        self._typed = self._problem = ""
        self._zoom = 0
        self._drawn: object = None
        self._has_ended = False

    def compose(self) -> ComposeResult:
        yield Static(id="heading", markup=False)
        if self.photo_widget is None:
            yield Static(id="picture", markup=False)
        else:
            yield Container(id="frame")
        yield Static(id="prompt", markup=False)
        yield Static(id="keys", markup=False)

    def on_resize(self) -> None:
        self._show()

    def _show(self) -> None:
        at, (width, height) = self.sitting, self.size
        if self._has_ended:
            return
        heading = view.heading(at, width)
        self.query_one("#heading", Static).update(heading)
        if self._drawn != (wanted := (at.index, self._zoom, width, height)):
            self._drawn = wanted
            self._draw(at.current, width, height - _OTHER_LINES - heading.plain.count("\n"))
        self.query_one("#prompt", Static).update(view.prompt(at, self._typed, self._problem))
        self.query_one("#keys", Static).update(view.keys(at))

    def _draw(self, question: Question, width: int, lines: int) -> None:
        # A real picture has pixels enough for the whole cell, and a page's one number is cut close.
        zooms = ZOOMS[self.photo_widget is not None or question.group is None :]
        zoom, columns, lines = zooms[self._zoom % len(zooms)], max(8, width - 2), max(2, lines)
        has_greys = not self.app.no_color and self.app.console.color_system in ("256", "truecolor")
        try:
            with errors_for_path(question.place.path):
                if self.photo_widget is None:
                    seen = view_of(question, zoom, (columns, 2 * lines))
                    self.query_one("#picture", Static).update(view.picture(seen, width, has_greys))
                else:
                    size = columns * _PHOTO_CELL[0], lines * _PHOTO_CELL[1]
                    self._put(photo_of(question, zoom, size))
        except Error as error:  # the file has changed since it was read
            if self.photo_widget is None:
                self.query_one("#picture", Static).update(f"\n{printable(str(error))}")
            else:
                self._put(None)
                self._problem = str(error)

    def _put(self, image: object) -> None:
        """In a new widget, since one that is given another image keeps its old size."""
        frame = self.query_one("#frame")
        for old in frame.query_children(self.photo_widget):
            old.image = None  # which frees it in the terminal
        frame.remove_children()
        frame.mount(self.photo_widget(image))

    def _type(self, text: str) -> None:
        self._typed = (self._typed + printable(text))[:_LONGEST_ANSWER]

    def on_paste(self, event: events.Paste) -> None:
        self._type(event.text.strip())
        self._show()

    def on_key(self, event: events.Key) -> None:
        event.stop()
        if self._has_ended:
            return
        at, before, self._problem = self.sitting, self.sitting.index, ""
        try:
            self._press(event)
        except Error as error:
            self._problem = f"not saved: {error.reason}" if error.path else error.reason
        if at.index != before:
            self._typed, self._zoom = "", 0
        if event.key == "escape" or at.is_over:
            self._has_ended = True
            self.app.exit()
        self._show()

    def _press(self, event: events.Key) -> None:
        match event.key:
            case "enter" | "ctrl+j":
                typed, self._typed = self._typed, ""
                self.sitting.answer(typed)
            case "up":
                self.sitting.back()
            case "down":
                self.sitting.skip()
            case "x" if not self._typed:
                self.sitting.leave_out()
            case "tab":
                self._zoom += 1
            case "shift+tab":
                self._zoom -= 1
            case "backspace":
                self._typed = self._typed[:-1]
            case _ if event.is_printable:
                self._type(event.character or "")


class ReviewApp(FullScreenApp, inherit_bindings=False):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "interrupt", priority=True)]

    def __init__(self, sitting: Sitting) -> None:
        self._review = ReviewScreen(sitting)
        super().__init__(self._review)
        self.sitting, self.is_interrupted = sitting, False

    def ask_terminal(self) -> None:
        self._review.photo_widget = picture_widget()

    def action_interrupt(self) -> None:
        self.is_interrupted = True
        self.exit()
