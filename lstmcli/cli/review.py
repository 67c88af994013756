"""`--review`: the answers go between the reading and every output."""

import pickle
import tempfile
from collections.abc import Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from lstmcli.cli.output import has_terminal, progress, report
from lstmcli.inputs.pages import Selection
from lstmcli.review.answers import Answers
from lstmcli.review.questions import Question, Review

if TYPE_CHECKING:
    from lstmcli.results import PageResult, R


def _open(path: Path, selection: Selection) -> Review:
    """Fails now, before anything is read."""
    answers = Answers(path)
    if has_terminal():
        answers.check_writable()
    if answers.orphans:
        first, count = answers.orphans[0], len(answers.orphans)
        report(
            f"{path}: line {first.line}: {first.path} is not there, so its answer is not used "
            f"({count:,} such in all); paths are relative to this file"
        )
    return Review(answers, selection)


def reviewed(
    pages: "Generator[PageResult[R], None, None]", path: Path, selection: Selection
) -> "Generator[PageResult[R], None, None]":
    """Each page's results, with the answers in the file at `path` applied."""
    with closing(pages):
        review = _open(path, selection)
        yield from (_after_asking if has_terminal() else _without_asking)(review, pages)


def _without_asking(review: Review, pages: "Iterator[PageResult[R]]") -> "Iterator[PageResult[R]]":
    left = 0
    for results in pages:
        left += sum(1 for _ in review.questions(results.readings))
        yield review.applied(results)
    if left:
        report(f"{review.answers.path}: {left:,} left to answer; run this in a terminal to do so")


def _after_asking(review: Review, pages: "Iterator[PageResult[R]]") -> "Iterator[PageResult[R]]":
    """The least sure can come first only once all is read. Meanwhile the results wait in a file."""
    questions: dict[object, Question] = {}  # by place, since a file may be named twice
    with tempfile.TemporaryFile() as waiting:
        count = 0
        with progress("Reading", None) as advance:
            for results in pages:
                pickle.dump(results, waiting)
                questions |= {each.place: each for each in review.questions(results.readings)}
                count += 1
                advance()
        if questions:
            _ask(list(questions.values()), review.answers)
        waiting.seek(0)
        for _ in range(count):
            yield review.applied(pickle.load(waiting))


def _ask(questions: list[Question], answers: Answers) -> None:
    from lstmcli.interactive.reviewing import Questions, ReviewApp

    app = ReviewApp(asked := Questions(questions, answers))
    app.run_or_fail()
    rest = f"{asked.left:,} left; run the same command to go on" if asked.left else "none left"
    report(f"{answers.path}: {len(asked.given):,} answered, {rest}")
    if app.is_interrupted:
        raise KeyboardInterrupt
