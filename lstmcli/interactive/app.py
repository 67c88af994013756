"""What the full-screen views share."""

import sys
from typing import ClassVar

from textual.app import App
from textual.binding import Binding, BindingType
from textual.screen import Screen

from lstmcli.errors import Error


class FullScreenApp(App[None]):
    """It keeps the terminal's own colours, as the printed views do."""

    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [Binding("q,ctrl+c", "quit")]
    CSS = """
    Static { text-wrap: nowrap; text-overflow: clip; }
    #keys { dock: bottom; height: 1; text-style: reverse; }
    """

    def __init__(self, first_screen: Screen[None]) -> None:
        super().__init__(ansi_color=True)  # or NO_COLOR would turn those colours into black
        self.theme, self._first_screen = "ansi-dark", first_screen

    def get_default_screen(self) -> Screen[None]:
        return self._first_screen

    def ask_terminal(self) -> None:
        """For what must be asked before Textual takes over the keys."""

    def run_or_fail(self) -> None:
        # Textual draws on stderr, but asks stdout for its size, and that may be a file.
        stdout, sys.__stdout__ = sys.__stdout__, sys.__stderr__  # type: ignore[misc]
        try:
            self.ask_terminal()
            self.run()
        finally:
            sys.__stdout__ = stdout  # type: ignore[misc]
        if self.return_code:
            raise Error("the full-screen view ended on the error above")
