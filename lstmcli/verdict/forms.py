"""From the transcripts of a form's fields to a reading of each, and to the page's own status."""

import re
from collections.abc import Sequence
from dataclasses import replace

from lstmcli import reasons
from lstmcli.inputs.templates import FieldSpec
from lstmcli.layout.field_crops import Marking
from lstmcli.reasons import Reason
from lstmcli.recognise.fields import FieldWriting
from lstmcli.recognise.transcript import Transcript
from lstmcli.results.forms import Field, Form
from lstmcli.results.pages import PageResult, Status
from lstmcli.verdict.columns import weighed_by_form
from lstmcli.verdict.combs import texts_of
from lstmcli.verdict.numbers import Context, judge_entry
from lstmcli.verdict.pattern import matches
from lstmcli.verdict.status import doubted

TICKED, UNTICKED = "1", "0"
# Shares of a field's area that are ink which the form lacks.
_SPECK, _TICK = 0.006, 0.025
_NAME = 0.003  # in a field for a picture, which is far larger than its writing
_MISSED = 0.02  # so much is no dirt, even where the ink finder sees no writing
_FILLED_IN = 0.5  # of the middle of a tick's box
_IN_LINE = 0.25  # of its width; a field's sides may lie so far from those of the one above it
_MOST_NAMED = 4  # fields, in a page's reason


def _tick(marking: Marking, is_the_templates_own: bool) -> Field:
    """The template's picture may be a filled-in form, so ink that it has too may be a tick."""
    is_central = marking.middle > _SPECK
    if (
        marking.new > _TICK
        or marking.middle > _FILLED_IN
        or (is_central and not marking.is_middle_small)
    ):
        return Field(status="ok", text=TICKED, confidence=1.0)
    if marking.new > _SPECK or (is_central and is_the_templates_own):
        text = TICKED if is_central else UNTICKED
        return Field(status="unsure", text=text, confidence=0.5, reasons=(reasons.FAINT_TICK,))
    return Field(status="ok", text=UNTICKED, confidence=1.0)


def _picture(marking: Marking, is_the_templates_own: bool) -> Field:
    is_written = marking.new > _NAME or (marking.middle > _NAME and is_the_templates_own)
    return Field(status="ok" if is_written else "blank")


def _merged(field: FieldWriting, pattern: re.Pattern[str] | None) -> FieldWriting:
    """With all its readings in its main line."""
    if not field.writing.lines:
        return field
    keeps_minus = bool(pattern and any(matches(pattern, f"-{'1' * n}") for n in range(1, 9)))
    main = replace(field.writing.lines[0], texts=texts_of(field, keeps_minus))
    if field.boxes:  # its digits stand apart by design, so no gap is to be found
        main = replace(main, line=main.line._replace(body=main.line.body[:, :1]))
    return _with_main_line(field, main)


def _with_main_line(field: FieldWriting, line: Transcript) -> FieldWriting:
    return field._replace(writing=replace(field.writing, lines=[line, *field.writing.lines[1:]]))


def _weighed_in_columns(
    specs: Sequence[FieldSpec], fields: list[FieldWriting]
) -> list[FieldWriting]:
    """Fields of one size that stand above each other mostly hold numbers of one form."""
    columns: list[list[int]] = []
    for index, (spec, field) in enumerate(zip(specs, fields, strict=True)):
        if field.writing.lines and not (spec.comb or spec.pattern):
            left, _, right, _ = spec.box
            for column in columns:
                other_left, _, other_right, _ = specs[column[-1]].box
                if max(abs(left - other_left), abs(right - other_right)) < _IN_LINE * (
                    right - left
                ):
                    column.append(index)
                    break
            else:
                columns.append([index])
    weighed = list(fields)
    for column in columns:
        lines = weighed_by_form([fields[index].writing.lines[0] for index in column])
        for index, line in zip(column, lines, strict=True):
            weighed[index] = _with_main_line(fields[index], line)
    return weighed


def _number(field: FieldWriting, context: Context) -> Field:
    writing = field.writing
    if not writing.lines:
        is_marked = field.marking.new > _MISSED or reasons.ASTRIDE in writing.region.doubts
        return (
            Field(status="unsure", reasons=(reasons.UNCLEAR_MARK,))
            if is_marked
            else Field(status="blank")
        )
    main, lines = writing.lines[0], list(zip(writing.lines, field.may_be_print, strict=True))
    written = [line for line, is_print in lines if not is_print]
    written = written or [line for line, _ in lines if line.number_chance > 0.5]
    crossed = main.texts.get("", 0) if field.boxes else 0
    if not written or crossed >= max(context.threshold, 0.5):
        return Field(status="blank", reasons=(reasons.CROSSED_THROUGH,) * bool(written))
    if crossed > max(0.5, main.number_chance):
        return Field(status="unsure", reasons=(reasons.MAY_BE_CROSSED,), rivals=(("", crossed),))
    return judge_entry(Field, replace(writing, lines=written), context)


def judge_fields(
    specs: Sequence[FieldSpec],
    patterns: Sequence[re.Pattern[str] | None],
    fields: Sequence[FieldWriting],
    context: Context,
) -> list[Field]:
    is_the_templates_own = all(field.marking.new <= _NAME for field in fields)
    fields = _weighed_in_columns(specs, list(map(_merged, fields, patterns)))
    readings = []
    for spec, pattern, field in zip(specs, patterns, fields, strict=True):
        region = field.writing.region
        if spec.kind == "number":
            reading = _number(field, replace(context, pattern=pattern))
        else:
            reading = (_tick if spec.kind == "tick" else _picture)(
                field.marking, is_the_templates_own
            )
        if unseen := [why for why in region.doubts if why in (reasons.OUTSIDE, reasons.HIDDEN)]:
            others = [why for why in reading.reasons if why not in unseen]
            text = reading.text if reading.text != UNTICKED or spec.kind == "number" else None
            confidence = reading.confidence if text else None
            reading = replace(
                reading,
                status="unsure",
                text=text,
                confidence=confidence,
                reasons=(*unseen, *others),
            )
        readings.append(
            replace(
                reading,
                name=spec.name,
                kind=spec.kind,
                is_comb=bool(spec.comb),
                convention=context.convention,
                choices=(TICKED, UNTICKED) * (spec.kind == "tick"),
                box=list(region.box) if field.writing.thumbnail else None,
                outline=region.quad,
                picture=field.writing.thumbnail,
            )
        )
    return readings


def _doubts(page: PageResult[Field]) -> list[Reason]:
    failed = [reasons.CHECK_FAILS(check.text, *check.sides) for check in page.failed_checks]
    names = [
        f"{field.name}{' (outside the picture)' * (reasons.OUTSIDE in field.reasons)}"
        for field in page.readings
        if field.status not in ("ok", "blank") and field.reasons[:1] != (reasons.CHECK_FAILS,)
    ]
    more = f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)
    unsure = [reasons.UNSURE_FIELDS(", ".join(names[:_MOST_NAMED]) + more)] * bool(names)
    unread = [reasons.CHECK_UNREAD(check.text) for check in page.checks if check.holds is None]
    return failed + (unsure or unread)


def form_of(page: PageResult[Field]) -> Form:
    """The whole page's verdict, once its checks and any answers are in its readings."""
    first = page.readings[0]
    if first.status == "error":
        return Form(path=page.path, page=page.page, status="error", reasons=first.reasons)
    is_empty = all(
        f.status == "blank" or (f.kind, f.status, f.text) == ("tick", "ok", UNTICKED)
        for f in page.readings
    )
    status: Status = "blank" if is_empty else "ok"
    fields = {field.name or "": field for field in page.readings}
    form = Form(
        path=page.path, page=page.page, status=status, fields=fields, checks=list(page.checks)
    )
    return doubted(form, *_doubts(page))
