"""Each table of an export as pages of JSON and as a CSV file, and the export's other files."""

from datetime import datetime
from functools import partial
from typing import Any, TypeVar

from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from django.urls import URLPattern, path
from django.utils import timezone
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.generics import GenericAPIView, ListAPIView
from rest_framework.request import Request
from rest_framework.response import Response

from studyapp.domain.errors import InputError, Refused
from studyapp.exports.api.common import (
    DATA_ERRORS,
    PAGE_ERRORS,
    NumberedPages,
    OneKindOfAnswer,
    Pages,
    own_study,
)
from studyapp.exports.services.export_files import export_file, export_files, is_on_disk
from studyapp.exports.services.file_rows import file_rows
from studyapp.exports.tables.base import Row, Table
from studyapp.formats.files.zip_archive import zip_stream
from studyapp.models import Study
from studyapp.studies.pages.downloads import attachment
from studyapp.studies.selectors.snapshot import snapshot
from studyapp.studies.services.audit import audit_record

T = TypeVar("T")
_FIELDS: dict[type, Any] = {
    str: serializers.CharField,
    int: serializers.IntegerField,
    float: serializers.FloatField,
    bool: serializers.BooleanField,
    datetime: serializers.DateTimeField,
}
# A draft has no export, so it must not give its truth or its AI. These tables hold neither.
_OF_A_DRAFT = {"readers.csv", "readings.csv", "marks.csv", "events.csv", "stage_answers.csv"}


class _Download(GenericAPIView[Any]):
    content_negotiation_class = OneKindOfAnswer

    def study_with(self, slug: str, file: str) -> Study:
        study = own_study(self.request, slug)
        if study.is_draft and file not in _OF_A_DRAFT:
            raise NotFound("This study is a draft, and has no data yet.")
        return study

    def log(self, study: Study) -> None:
        if self.request.method == "GET":
            by, detail = str(self.request.user), self.request.path
            audit_record(study=study, by=by, action="download", detail=detail, now=timezone.now())

    def send(self, slug: str, file: str) -> StreamingHttpResponse:
        study = self.study_with(slug, file)
        pieces = _found(export_file(study=study, name=file, now=timezone.now()))
        self.log(study)
        return StreamingHttpResponse(pieces, headers=attachment(f"{slug}-{file}"))

    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, Refused | InputError):
            return Response({"detail": str(exc)}, status=409)
        return super().handle_exception(exc)


def _found(content: T | None) -> T:
    if content is None:
        raise NotFound("This study's export has no such file. Its export.json lists them.")
    return content


class ExportFile(_Download):
    """One file of the study's export. export.json lists them all under `files`."""

    @extend_schema(
        operation_id="file",
        tags=["export"],
        responses={(200, "application/json"): dict, (200, "*/*"): bytes, **DATA_ERRORS},
    )
    def get(self, request: Request, slug: str, name: str) -> StreamingHttpResponse:
        return self.send(slug, name)


class ExportZip(_Download):
    """The whole export, all of one moment."""

    @extend_schema(
        operation_id="export_zip",
        tags=["export"],
        responses={(200, "application/zip"): bytes, **DATA_ERRORS},
    )
    def get(self, request: Request, slug: str) -> StreamingHttpResponse:
        study = self.study_with(slug, "export.zip")
        files = export_files(study=study, now=timezone.now())
        self.log(study)
        return StreamingHttpResponse(zip_stream(files, slug), headers=attachment(f"{slug}.zip"))


def _page(table: Table, request: Request) -> tuple[Pages, list[Row]]:
    by_id, numbered = Pages(), NumberedPages()
    for pages in (by_id, numbered):
        pages.page_size = min(Pages.page_size, table.most_at_once)
        pages.max_page_size = table.most_at_once
    if is_on_disk(table.study):
        return numbered, numbered.paginate(lambda *span: _found(file_rows(table, *span)), request)
    with snapshot():
        records = _found(table.records() if table.exists() else None)
        if isinstance(records, QuerySet):
            return by_id, table.rows(by_id.paginate_queryset(records, request) or [])
        page = numbered.paginate(lambda start, count: records[start : start + count], request)
        return numbered, table.rows(page)


def table_urls(table: type[Table]) -> list[URLPattern]:
    name, file = table.name, f"{table.name}.csv"
    fields = {
        c.name: _FIELDS[c.type](
            allow_null=True,
            required=c in table.columns and not c.only_with,
            help_text=c.widest_meaning,
        )
        for c in table.columns + table.optional_columns
    }
    row = inline_serializer(name.removesuffix("s").title(), fields, many=True)
    schema = partial(extend_schema, description=table.meaning, tags=[name])

    class Json(_Download, ListAPIView[Any]):
        pagination_class = Pages

        @schema(operation_id=name, responses={200: row, **PAGE_ERRORS, **DATA_ERRORS})
        def get(self, request: Request, *args: Any, **kwargs: Any) -> Response:
            study = self.study_with(kwargs["slug"], file)
            pages, rows = _page(table(study), request)
            # A download is logged once, not for each of its pages.
            if not (pages.cursor and pages.cursor.position):
                self.log(study)
            return pages.get_paginated_response(rows)

    class Csv(_Download):
        @schema(operation_id=f"{name}_csv", responses={(200, "text/csv"): str, **DATA_ERRORS})
        def get(self, request: Request, slug: str) -> StreamingHttpResponse:
            return self.send(slug, file)

    return [
        path(f"studies/<str:slug>/{name}/", Json.as_view(), name=name),
        path(f"studies/<str:slug>/{file}", Csv.as_view(), name=f"{name}_csv"),
    ]
