"""What stands between a study and its data lock, or its archive."""

from django.db.models import Count, Q

from studyapp.analysis.method import Method
from studyapp.formats.data_lock import LOCK_LIST
from studyapp.models import Analysis, Study
from studyapp.selectors.analyses import analysis_of, data_version, has_data
from studyapp.selectors.truth import truth_gaps


def lock_cautions(study: Study) -> list[str]:
    """Sentences on what would be left unfinished for good."""
    if study.routed:
        return []
    finished = Count("sittings", filter=Q(sittings__finished_at__isnull=False))
    active = study.readers.filter(enrolled_at__isnull=False, withdrawn_at=None)
    readers = active.annotate(finished=finished).filter(finished__lt=len(study.protocol.stages))
    codes = ", ".join(readers.order_by("id").values_list("code", flat=True))
    return [f"These readers have not finished: {codes}."] * bool(codes) + truth_gaps(study)


def needs_report(study: Study) -> bool:
    return not study.routed and has_data(study)


def current_analysis(study: Study) -> Analysis | None:
    """The one with the default settings, unless the study has moved on since."""
    analysis = analysis_of(study, Method())
    if analysis is None or analysis.data_version != data_version(study):
        return None
    if study.lock_hash and not (analysis.data_folder / LOCK_LIST).exists():
        return None
    return analysis
