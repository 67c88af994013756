"""The steps to a status that every kind of reading shares."""

from dataclasses import replace

from lstmcli import reasons
from lstmcli.inputs.pages import Page
from lstmcli.reasons import Reason
from lstmcli.results.pages import PageResult, R


def doubted(reading: R, *doubts: Reason) -> R:
    """What was `ok` is `unsure` if there are any `doubts`. Its earlier reasons stay first."""
    if not doubts:
        return reading
    status = "unsure" if reading.status == "ok" else reading.status
    return replace(reading, status=status, reasons=reading.reasons + doubts)


def failure(kind: type[R], page: Page, message: str) -> PageResult[R]:
    """The result of a page that could not be read."""
    why = reasons.of_error(message)
    reading = kind(path=page.name, page=page.number, status="error", reasons=(why,))
    return PageResult([reading], path=page.name, page=page.number)
