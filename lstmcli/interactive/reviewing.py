"""`--review`."""

from collections.abc import Sequence
from typing import ClassVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widgets import Static

from lstmcli.errors import Error, errors_for_path
from lstmcli.inputs.pages import Page
from lstmcli.interactive.app import FullScreenApp
from lstmcli.render.reading import review as view
from lstmcli.review.answers import Answers
from lstmcli.review.questions import Question, typed_label
from lstmcli.review.surroundings import surroundings
from lstmcli.text import printable

KEYS = " enter save  b blank  # not a number  up back  down skip  tab zoom  esc end"
ZOOMS = (1.35, 3, 10_000)  # times the writing's height; the last shows the whole page
_OTHER_LINES = 6  # the heading, the bar over the picture, the prompt and the keys
_LONGEST_ANSWER = 60


class Questions:
    """A place in the questions, which come least sure first."""

    def __init__(self, questions: Sequence[Question], answers: Answers) -> None:
        self.all = sorted(questions, key=lambda each: each.confidence or 0)
        self.given: dict[int, str] = {}
        self.index, self._answers = 0, answers

    @property
    def current(self) -> Question:
        return self.all[self.index]

    @property
    def left(self) -> int:
        return len(self.all) - len(self.given)

    @property
    def is_over(self) -> bool:
        return self.index == len(self.all)

    def answer(self, typed: str) -> None:
        """Saves it, and goes on to the next that has no answer. With nothing typed, it is the
        earlier answer or the guess."""
        default = self.given.get(self.index, self.current.guess)
        label = typed_label(typed, self.current) if typed.strip() else default
        if label is None:
            raise Error("there is no guess to accept; type an answer, or press down to skip")
        self._answers.add(self.current.place, label)
        self.given[self.index] = label
        while self.index in self.given:
            self.index += 1


class ReviewScreen(Screen[None]):
    """Every key goes through one handler, so that answers typed ahead keep their order."""

    DEFAULT_CSS = """
    ReviewScreen #picture { height: 1fr; }
    ReviewScreen #prompt { height: 3; }
    """

    def __init__(self, questions: Questions) -> None:
        super().__init__()
        self.questions = questions
        self._typed = self._problem = ""
        self._zoom = 0
        self._drawn: object = None
        self._has_ended = False

    def compose(self) -> ComposeResult:
        for name in "heading", "picture", "prompt":
            yield Static(id=name, markup=False)
        yield Static(KEYS, id="keys", markup=False)

    def on_resize(self) -> None:
        self._show()

    def _show(self) -> None:
        at, (width, height) = self.questions, self.size
        if self._has_ended:
            return
        heading = view.heading(at.current, at.index + 1, at.left, len(at.all), width)
        prompt = view.prompt(at.current, at.given.get(at.index), self._typed, self._problem)
        self.query_one("#heading", Static).update(heading)
        self.query_one("#prompt", Static).update(prompt)
        if self._drawn != (wanted := (at.index, self._zoom, width, height)):
            self._drawn = wanted
            self._draw(at.current, width, height)

    def _draw(self, question: Question, width: int, height: int) -> None:
        size = max(8, width - 2), 2 * max(2, height - _OTHER_LINES)
        picture, page = self.query_one("#picture", Static), Page(*question.place)
        has_greys = not self.app.no_color and self.app.console.color_system in ("256", "truecolor")
        try:
            with errors_for_path(question.place.path):
                seen = surroundings(page, question.writing, ZOOMS[self._zoom], size)
            picture.update(view.picture(seen, width, has_greys))
        except Error as error:  # the file has changed since it was read
            picture.update(f"\n{printable(str(error))}")

    def _type(self, text: str) -> None:
        self._typed = (self._typed + printable(text))[:_LONGEST_ANSWER]

    def _enter(self) -> None:
        typed, self._typed = self._typed, ""
        try:
            self.questions.answer(typed)
        except Error as error:
            self._problem = f"not saved: {error.reason}" if error.path else error.reason

    def on_paste(self, event: events.Paste) -> None:
        self._type(event.text.strip())
        self._show()

    def on_key(self, event: events.Key) -> None:
        event.stop()
        if self._has_ended:
            return
        at, before, self._problem = self.questions, self.questions.index, ""
        match event.key:
            case "enter" | "ctrl+j":
                self._enter()
            case "up":
                at.index = max(0, at.index - 1)
            case "down":
                at.index += 1
            case "tab":
                self._zoom = (self._zoom + 1) % len(ZOOMS)
            case "backspace":
                self._typed = self._typed[:-1]
            case _ if event.is_printable:
                self._type(event.character or "")
        if at.index != before:
            self._typed, self._zoom = "", 0
        if event.key == "escape" or at.is_over:
            self._has_ended = True
            self.app.exit()
        self._show()


class ReviewApp(FullScreenApp, inherit_bindings=False):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "interrupt", priority=True)]

    def __init__(self, questions: Questions) -> None:
        super().__init__()
        self.questions, self.is_interrupted = questions, False

    def get_default_screen(self) -> ReviewScreen:
        return ReviewScreen(self.questions)

    def action_interrupt(self) -> None:
        self.is_interrupted = True
        self.exit()
