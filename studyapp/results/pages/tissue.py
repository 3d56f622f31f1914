"""Under the dashboard: the votes on each image, one case, one cell, and one reading replayed."""

from itertools import chain
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from studyapp.analysis.data import StudyData
from studyapp.domain.payloads import Pixels
from studyapp.models import Analysis, Image, Scan
from studyapp.results.pages.dashboard import analysis_context, for_analysis
from studyapp.results.selectors import tissue
from studyapp.results.selectors.case_answers import answers_on
from studyapp.results.selectors.excerpts import Excerpt, Outline, analysed_study
from studyapp.results.selectors.replay import passes_of, reading_film, values_shown
from studyapp.studies.selectors.pixel_levels import pixels_payload, shown_file

MAX_CROPS = 60
# With more images than this, one is chosen by typing its name.
MAX_LISTED = 200


class CellForm(forms.Form):
    image = forms.CharField()
    x = forms.FloatField()
    y = forms.FloatField()


def _page(
    request: HttpRequest, analysis: Analysis, data: StudyData, name: str, **context: Any
) -> HttpResponse:
    shared = analysis_context(analysis) | {
        "simulated": data.readers["simulated"].any(),
        "has_truth": data.truth is not None,
        "truth_version": data.provenance.truth_version,
    }
    # Hundreds of links may start so.
    for page in ("cell", "replay"):
        shared[f"{page}_url"] = f"{reverse(page, args=[analysis.study.slug])}?{shared['settings']}"
    return render(request, f"results/{name}.html", shared | context)


def _stage(request: HttpRequest, stages: list[int]) -> int | None:
    return next((n for n in stages if str(n) == request.GET.get("stage")), None)


def _named(request: HttpRequest, data: StudyData) -> list[str]:
    """Ticked readers, or those of a chart's point."""
    ticked, from_chart = request.GET.getlist("reader"), f" {request.GET.get('group')} "
    return [name for name in data.reader_names if name in ticked or f" {name} " in from_chart]


def _condition(request: HttpRequest, outline: Outline) -> str | None:
    """A chart's point gives it by its label. Locked marks are those of the baseline."""
    if request.GET.get("marks") == "locked":
        return outline.baseline
    asked, labels = request.GET.get("condition"), outline.labels
    return asked if asked in labels else next((k for k in labels if labels[k] == asked), None)


def _ballots(request: HttpRequest, excerpt: Excerpt) -> tissue.Ballots:
    outline = excerpt.outline
    stage, condition = _stage(request, list(outline.stages)), _condition(request, outline)
    found = outline.analysed.get(condition or outline.leading)
    if stage is None and found:
        return tissue.analysed_ballots(excerpt, condition or outline.leading)
    condition = found.condition if condition and found else condition
    read_in = [number for number, one in outline.stages.items() if condition in one.polls]
    stage = stage or max(read_in or outline.stages)
    return tissue.stage_ballots(excerpt, stage, condition, _named(request, excerpt.data))


def _picture(data: StudyData, image: Image, condition: str) -> dict[str, Any]:
    """What was read in that condition, for field.html."""
    name = data.settings.condition(condition).scan
    scan = tissue.scan_of(image, name)
    return {"scan": scan, "lacking_scan": "" if scan else name}


def _pixels(image: Image, scan: Scan | None) -> Pixels | None:
    """For the viewer: the scan's, or else the image's own."""
    if not image.has_pixels:
        return None
    url = reverse("image_pixels", args=[image.study.slug, image.position])
    query = f"?{urlencode({'scan': scan.name})}" if scan else ""
    return pixels_payload(shown_file(scan or image), url + query)


def _images(analysis: Analysis, outline: Outline) -> dict[str, str]:
    """The case of each analysed image that the study still has, in their order."""
    listed = analysis.study.images.values_list("name", "case")
    return {name: case for name, case in listed if name in outline.cases}


def _sought(request: HttpRequest, images: dict[str, str]) -> str | None:
    """The image with that name, or else the first of that case or with that in its name."""
    typed, case = request.GET.get("image", ""), request.GET.get("case")
    found = chain(
        [typed] if typed in images else [],
        (name for name in images if images[name] in (case, typed)),
        (name for name in images if typed.strip().casefold() in name.casefold()),
    )
    return next(found, None)


@for_analysis
def votes_page(request: HttpRequest, analysis: Analysis) -> HttpResponse:
    study = analysed_study(analysis)
    outline, labels = study.outline, study.outline.labels
    if outline.answers_only:
        raise Http404
    found = _sought(request, cases := _images(analysis, outline))
    images = list(cases)
    image = analysis.study.images.get(name=found or images[0])
    excerpt, place = study.excerpt([image.name]), images.index(image.name)
    data, ballots = excerpt.data, _ballots(request, excerpt)
    poll, stage_of = ballots.poll, ballots.stage_by_reader(image.name)
    readers = poll.readers
    group = _named(request, data) or readers
    vote = tissue.group_vote(data, image, ballots, group)
    listed = [*vote.candidates, *({"x": x, "y": y, "missed": True} for x, y in vote.missed)]
    # The calls and the misses first; then whatever else had support.
    listed.sort(key=lambda cell: not (cell.get("won") or cell.get("missed")))
    condition, picture = poll.condition, _picture(data, image, poll.condition)
    places = [(cell["x"], cell["y"]) for cell in listed[:MAX_CROPS]]
    crops = tissue.crop_jpegs(image, places, picture["scan"])
    has_mixed_stages = any(len(stage.polls) > 1 for stage in outline.stages.values())
    has_all_stages = any(one.stage is None for one in outline.analysed.values())
    offered = outline.conditions * (has_mixed_stages or has_all_stages)
    return _page(
        request,
        analysis,
        data,
        "votes",
        images=images if len(images) <= MAX_LISTED else None,
        image_count=len(images),
        is_not_found=found is None,
        image=image,
        previous=images[place - 1] if place else None,
        next=next(iter(images[place + 1 :]), None),
        stages=list(outline.stages),
        has_all_stages=has_all_stages,
        conditions=[(name, labels[name]) for name in offered],
        label=labels[condition],
        **picture,
        poll=poll,
        readers=[(name, stage_of.get(name)) for name in readers],
        group=set(group),
        voters={name for name in group if name in stage_of},
        choice=urlencode(
            {"stage": poll.stage or "", "condition": condition, "reader": _named(request, data)},
            doseq=True,
        ),
        equivocal=tissue.equivocal_on(data, image),
        vote=vote,
        places=tissue.places_of(data, image, ballots, group),
        cells=list(zip(listed, crops, strict=False)),
        unlisted=len(listed) - len(crops),
        radius_px=tissue.radius_px(data, image),
    )


@for_analysis
def case_page(request: HttpRequest, analysis: Analysis) -> HttpResponse:
    """The tissue in each condition, beside every reader's count or answer."""
    study, name = analysed_study(analysis), request.GET.get("name", "")
    outline, named = study.outline, analysis.study.images.filter(Q(name=name) | Q(case=name))
    if not (images := [one for one in named if one.name in outline.cases]):
        raise Http404
    # A count is of all a case's images.
    cases = {name, *(outline.cases[image.name] for image in images)}
    excerpt = study.excerpt([image for image, case in outline.cases.items() if case in cases])
    data = excerpt.data
    pictures: list[dict[str, Any]]
    if outline.answers_only:
        pictures = [{"image": image} for image in images if image.has_pixels]
    else:
        analysed = {key: tissue.analysed_ballots(excerpt, key) for key in outline.analysed}
        pictures = [
            {
                "image": image,
                "label": outline.labels[key],
                "condition": key,
                "vote": tissue.group_vote(data, image, one, one.poll.readers),
                "places": tissue.places_of(data, image, one, data.reader_names),
                "equivocal": tissue.equivocal_on(data, image),
                "radius_px": tissue.radius_px(data, image),
                **_picture(data, image, one.poll.condition),
            }
            for image in images
            for key, one in analysed.items()
        ]
    return _page(
        request,
        analysis,
        data,
        "case",
        pictures=pictures,
        has_marks=not outline.answers_only,
        tables=answers_on(excerpt, name),
    )


@for_analysis
def cell_page(request: HttpRequest, analysis: Analysis) -> HttpResponse:
    study, form = analysed_study(analysis), CellForm(request.GET)
    if not (form.is_valid() and form.cleaned_data["image"] in study.outline.cases):
        raise Http404
    image = get_object_or_404(analysis.study.images, name=form.cleaned_data["image"])
    point = form.cleaned_data["x"], form.cleaned_data["y"]
    data = (excerpt := study.excerpt([image.name])).data
    if (cell := tissue.nearest_cell(excerpt, point)) is None:
        raise Http404
    return _page(
        request,
        analysis,
        data,
        "cell",
        image=image,
        cell=cell,
        has_ai=data.ai is not None,
        ai_name=next((name for name, one in data.ais.items() if one.proposals is data.ai), ""),
        crop=tissue.crop_jpegs(image, [(cell["x"], cell["y"])])[0],
        crop_um=tissue.CROP_UM,
        verdicts=tissue.cell_verdicts(excerpt, cell),
    )


@for_analysis
def replay_page(request: HttpRequest, analysis: Analysis) -> HttpResponse:
    study, name = analysed_study(analysis), request.GET.get("image", "")
    if name not in study.outline.cases or not (stages := study.outline.all_stages):
        raise Http404
    image, data = get_object_or_404(analysis.study.images, name=name), study.excerpt([name]).data
    reader, readings = request.GET.get("reader", ""), data.all_readings
    own = readings[(readings["reader"] == reader) & (readings["image"] == image.name)]
    stage = _stage(request, stages) or stages[-1]
    if not (passes := passes_of(data, image, reader, stage)):
        raise Http404
    last, labels = passes[-1], study.outline.labels
    takes_marks = own[own["stage"] == stage].index.isin(data.readings.index).any()
    ai = analysis.study.protocol.every_ai.get(last.ai)
    companion = tissue.scan_of(image, last.companion)
    return _page(
        request,
        analysis,
        data,
        "replay",
        image=image,
        reader=reader,
        stage=stage,
        other_stages=sorted(set(own["stage"].tolist()) - {stage}),
        condition=last,
        label=", then ".join(labels[one.name] for one in passes),
        takes_marks=takes_marks,
        passes=len(passes),
        film=reading_film(data, image, reader, stage),
        questions={question.name: question.title for question in data.settings.questions},
        advice=values_shown(data, image, reader, stage),
        first_class=next(iter(data.settings.classes), ""),
        pixels={
            "image": _pixels(image, tissue.scan_of(image, last.scan)),
            "companion": companion and _pixels(image, companion),
        },
        truth=tissue.truth_on(data, image),
        equivocal=tissue.equivocal_on(data, image),
        radius_px=tissue.radius_px(data, image),
        box_px=(ai.box_um if ai else data.settings.radius_um) / image.mpp,
        **_picture(data, image, last.name),
    )
