"""The list of studies."""

from django.contrib.auth.decorators import login_required
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from studyapp.exports.selectors.arrivals import unfinished_imports
from studyapp.models import Membership, Role, Study
from studyapp.studies.pages.paging import searched_page
from studyapp.studies.selectors.access import studies_of


def _known_as(study: Study) -> list[str]:
    return [study.slug, study.protocol.title]


@require_safe
@login_required
def studies(request: HttpRequest) -> HttpResponse:
    enrolled = Count(
        "readers",
        filter=Q(
            readers__enrolled_at__isnull=False,
            readers__simulated=False,
            readers__withdrawn_at=None,
        ),
    )
    listed = studies_of(request.user, Role.values).annotate(enrolled=enrolled)
    roles = dict(Membership.objects.filter(user=request.user.pk).values_list("study", "role"))
    page = searched_page(request, listed.order_by("-created_at"), _known_as)
    rows = [(study, Role(roles[study.pk]) if study.pk in roles else None) for study in page]
    context = {"studies": rows, "page": page, "imports": unfinished_imports(request.user)}
    return render(request, "site/studies.html", context)
