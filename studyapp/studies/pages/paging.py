"""One page of a long list, narrowed by a search. See also `search.html` and `pager.html`."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest

from studyapp.models import Image

ROWS_A_PAGE = 50

Row = TypeVar("Row")


def searched_page(
    request: HttpRequest,
    rows: Sequence[Row] | QuerySet[Any, Row],
    texts: Callable[[Row], Iterable[str]],
    size: int = ROWS_A_PAGE,
) -> Page:
    """Of the rows with a text that holds `?q=`. Give only texts that this visitor may see."""
    if sought := request.GET.get("q", "").strip().casefold():
        rows = [row for row in rows if any(sought in text.casefold() for text in texts(row))]
    return Paginator(rows, size).get_page(request.GET.get("page"))


def images_page(request: HttpRequest, images: QuerySet[Image], size: int = ROWS_A_PAGE) -> Page:
    """Likewise of images, by name or case. Only that page's are loaded."""
    page = searched_page(
        request, images.values_list("id", "name", "case"), lambda row: row[1:], size
    )
    page.object_list = list(images.filter(pk__in=[row[0] for row in page]))
    return page
