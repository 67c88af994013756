"""A note that `predict` overruled the model. It goes with records too, so it needs no Rich."""

from lstmcli.results.digits import Result
from lstmcli.results.pages import Reading


def changed_answer(result: Reading | None) -> str:
    """One short line, for the views that give no verdict."""
    if not isinstance(result, Result) or result.first_guess in (None, result.digit):
        return ""
    return (
        f"This model's likeliest digit is {result.first_guess}, but predict's second opinion "
        f"makes it {result.digit}."
    )
