"""`--review`: the answers go between the reading and every output."""

import pickle
import tempfile
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from typing import Any

from lstmcli.cli.output import has_terminal, progress, report
from lstmcli.files import deferred_signals
from lstmcli.inputs.labels import rewriting_notes
from lstmcli.results.pages import PageResult, R
from lstmcli.review.applying import Review
from lstmcli.review.questions import Question, open_count, questions_about

Pages = Generator[PageResult[R], None, None]


def reviewed(pages: Pages[R], review: Review[R], keep: Callable[[PageResult[R]], None]) -> Pages[R]:
    """Each page's result, with the answers applied. If the run is cut short while pages are held
    back for the questions, `keep` gets them."""
    with closing(pages):
        if has_terminal():
            review.answers.check_writable()  # now, before anything is read
            yield from _after_asking(review, pages, keep)
        else:
            yield from _without_asking(review, pages)
    for note in rewriting_notes(review.answers.rows) + review.unused():
        report(f"{review.answers.path}: {note}")


def _without_asking(review: Review[R], pages: Pages[R]) -> Iterator[PageResult[R]]:
    left = 0
    for page in map(review.applied, pages):
        left += open_count(page)
        yield page
    if left:
        report(f"{review.answers.path}: {left:,} left to answer; run this in a terminal to do so")


def _after_asking(
    review: Review[R], pages: Pages[R], keep: Callable[[PageResult[R]], None]
) -> Iterator[PageResult[R]]:
    """The least sure can come first only once all is read. Meanwhile the results wait in a file."""
    questions: dict[object, Question] = {}  # by place, since a file may be named twice
    with tempfile.TemporaryFile() as waiting:
        count = 0

        def held() -> Iterator[PageResult[R]]:
            waiting.seek(0)
            return (review.applied(pickle.load(waiting)) for _ in range(count))

        try:
            with progress("Reading", None) as advance:
                for page in pages:
                    with deferred_signals():
                        pickle.dump(page, waiting)
                        count += 1
                    asked = questions_about(review.applied(page), review.crop)
                    questions |= {each.place: each for each in asked}
                    advance()
            if questions:
                _ask(list(questions.values()), review)
        except KeyboardInterrupt:
            for page in held():
                keep(page)
            raise
        yield from held()


def _ask(questions: list[Question], review: Review[Any]) -> None:
    from lstmcli.interactive.reviewing import ReviewApp
    from lstmcli.review.sitting import Sitting

    app = ReviewApp(sitting := Sitting(questions, review.answers))
    app.run_or_fail()
    out = f"{sitting.left_out:,} left out, " * bool(sitting.left_out)
    rest = f"{sitting.left:,} left; run the same command to go on" if sitting.left else "none left"
    report(f"{review.answers.path}: {len(sitting.given):,} answered, {out}{rest}")
    if app.is_interrupted:
        raise KeyboardInterrupt
