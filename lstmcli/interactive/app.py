"""What the full-screen views share."""

from typing import ClassVar

from textual.app import App
from textual.binding import Binding, BindingType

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

    def __init__(self) -> None:
        super().__init__(ansi_color=True)  # or NO_COLOR would turn those colours into black
        self.theme = "ansi-dark"

    def run_or_fail(self) -> None:
        self.run()
        if self.return_code:
            raise Error("the full-screen view ended on the error above")
