"""What stands between a study and its data lock, or its archive."""

from django.db.models import Count, Q

from studyapp.analysis.method import Method
from studyapp.formats.study.data_lock import LOCK_LIST
from studyapp.models import Analysis, Sitting, Study, StudyKind
from studyapp.reading.selectors.steps import Progress
from studyapp.results.selectors.analyses import analysis_of, changes_since, has_data
from studyapp.routing.selectors.counts import waiting_caution
from studyapp.routing.selectors.stage import routed_stage
from studyapp.truth.selectors.versions import truth_gaps


def close_cautions(study: Study) -> list[str]:
    """Sentences on the reading that closing the study would cut short."""
    if stage := routed_stage(study):
        return waiting_caution(stage)
    if study.is_closed or not (unfinished := _unfinished_readers(study)):
        return []
    return [
        f'Readers of "{study}" who have not finished: {unfinished}. Closing ends their '
        "reading for good."
    ]


def _unfinished_readers(study: Study) -> int:
    """Those with images or forms left, who have not withdrawn."""
    readers = study.readers.filter(withdrawn_at=None).only("study", "arm").in_bulk()
    last = Sitting.objects.filter(reader__study=study, stage=len(study.protocol.stages))
    for sitting in last.exclude(finished_at=None):
        if reader := readers.get(sitting.reader_id):
            sitting.reader = reader
            if Progress(reader, sitting).sitting is None:
                del readers[reader.pk]
    return len(readers)


def data_lock_cautions(study: Study) -> list[str]:
    """Sentences on what would be left unfinished for good."""
    if stage := routed_stage(study):
        return waiting_caution(stage)
    finished = Count("sittings", filter=Q(sittings__finished_at__isnull=False))
    active = study.readers.filter(enrolled_at__isnull=False, withdrawn_at=None)
    readers = active.annotate(finished=finished).filter(finished__lt=len(study.protocol.stages))
    codes = ", ".join(readers.order_by("id").values_list("code", flat=True))
    return [f"These readers have not finished: {codes}."] * bool(codes) + truth_gaps(study)


def needs_report(study: Study) -> bool:
    return study.kind != StudyKind.ROUTED and has_data(study)


def report_is_due(study: Study) -> bool:
    return needs_report(study) and current_analysis(study) is None


def current_analysis(study: Study) -> Analysis | None:
    """The analysis with the default settings, unless it is out of date."""
    analysis = analysis_of(study, Method())
    if analysis is None or changes_since(analysis):
        return None
    if study.lock_hash and not (analysis.data_folder / LOCK_LIST).exists():
        return None
    return analysis
