"""Applying an answers file to a run's pages, and accounting for every row that was not applied."""

import os
from collections import defaultdict
from dataclasses import replace
from typing import Any, Generic

from lstmcli.inputs.boxes import TypedBox
from lstmcli.inputs.fingerprints import fingerprint
from lstmcli.inputs.labels import REPLACED, Label, listed_lines
from lstmcli.pipeline import Reader
from lstmcli.results.pages import PageResult, R
from lstmcli.review.answers import Answers
from lstmcli.review.matching import match
from lstmcli.review.questions import can_be_answered
from lstmcli.verdict.answers import answered


class Review(Generic[R]):
    def __init__(self, answers: Answers, reader: Reader[Any, Any, R], crop: TypedBox | None):
        self.answers, self._reader, self.crop = answers, reader, crop
        self._outcomes: dict[Label, str | None] = {}  # why each was not applied, or None
        self._files: set[str] = set()  # that were read, of those that have answers

    def applied(self, page: PageResult[R]) -> PageResult[R]:
        if not (page.path and can_be_answered(page) and self.answers.is_about(page.path)):
            return page
        self._files.add(os.path.realpath(page.path))
        rows = self.answers.on_page(page.path, page.page or 1)
        stale = {row: REPLACED for row in rows if row.picture not in ("", fingerprint(page.path))}
        labels, unmatched = match([row for row in rows if row not in stale], page, self.crop)
        self._outcomes |= dict.fromkeys(rows) | stale | unmatched
        if not labels:
            return page
        readings = [
            answered(reading, labels[index]) if index in labels else reading
            for index, reading in enumerate(page.readings)
        ]
        return self._reader.rejudge(replace(page, readings=readings))

    def unused(self) -> list[str]:
        """A message for each cause, once every page has been through `applied`."""
        by_cause = defaultdict(list)
        for row in self.answers.rows:
            if row.line and (why := self._outcomes.get(row, self._why_unread(row))):
                by_cause[why].append(row)
        return [
            f"{listed_lines(rows)} ({rows[0].path}{', ...' * (rows[0].path != rows[-1].path)}): "
            f"not applied, since {why}"
            for why, rows in by_cause.items()
        ]

    def _why_unread(self, row: Label) -> str:
        if not os.path.exists(image := self.answers.image_of(row)):
            return "the file is not there; paths are relative to the answers"
        if os.path.realpath(image) in self._files:
            return "this run read no such page"
        return "this run did not read the file"
