"""The steps of `form read`: each field of the template is a region."""

import functools
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Self

from lstmcli.errors import errors_for_path
from lstmcli.inputs.templates import Template, errors_about, load_template
from lstmcli.layout.forms.cutting import cut_fields
from lstmcli.layout.forms.fields import (
    FORM_AREA,
    VIEW_AREA,
    FormLayout,
    PreparedForm,
    find_fields,
    prepare,
)
from lstmcli.layout.regions import Crop
from lstmcli.network.model import Model
from lstmcli.page.picture import Picture, open_picture
from lstmcli.pipeline import Reader
from lstmcli.readers.numbers import NumberSettings
from lstmcli.recognise.fields import FieldWriting, transcribe_fields
from lstmcli.results.forms import Field
from lstmcli.results.pages import PageResult
from lstmcli.verdict.checks import checked, in_form
from lstmcli.verdict.forms import judge_fields
from lstmcli.verdict.pattern import compile_pattern


@dataclass(frozen=True, kw_only=True)
class FormReader(NumberSettings, Reader[FormLayout, FieldWriting, Field]):
    template: Template
    form: PreparedForm
    patterns: tuple[re.Pattern[str] | None, ...]  # for each field
    keeps_photo: bool = False

    kind = Field
    area = VIEW_AREA

    @classmethod
    def of(cls, path: str | os.PathLike[str], model: Model, **settings: Any) -> Self:
        """Raises what is wrong with the template at `path`."""
        template, patterns = load_template(path), []
        with errors_for_path(path):
            for each in template.fields:
                with errors_about(f"field {each.name}"):
                    patterns.append(compile_pattern(each.pattern))
            about_page = functools.partial(errors_about, f"its page, {template.page}")
            with ExitStack() as stack:
                with about_page(), errors_for_path(None):
                    picture = stack.enter_context(open_picture(template.page, FORM_AREA))
                template.check_fits(*picture.size)
                with about_page():
                    form = prepare(template, picture)
        return cls(model, template=template, form=form, patterns=tuple(patterns), **settings)

    def find_layout(self, picture: Picture) -> FormLayout:
        return find_fields(self.form, picture)

    def cut(self, picture: Picture, layout: FormLayout) -> Iterator[list[Crop]]:
        return cut_fields(self.form, picture, layout)

    def recognise(self, crops: list[Crop]) -> list[FieldWriting]:
        return transcribe_fields(self.model, crops)

    def judge(self, layout: FormLayout, transcripts: list[FieldWriting]) -> PageResult[Field]:
        fields = judge_fields(self.template.fields, self.patterns, transcripts, self.context)
        return self.rejudge(PageResult(fields))

    def rejudge(self, result: PageResult[Field]) -> PageResult[Field]:
        checks = in_form(self.template.checks, result.readings)
        return checked(result, checks, self.context.threshold)
