"""Under the dashboard: a group's votes on each image, one cell, and one reading played back."""

from typing import Any
from urllib.parse import urlencode

from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from studyapp.analysis.candidates import has_two_passes
from studyapp.analysis.data import StudyData
from studyapp.models import Analysis, Image
from studyapp.pages.researcher.results import for_analysis, settings_query
from studyapp.selectors import tissue
from studyapp.selectors.analyses import analysed_tables
from studyapp.selectors.playback import reading_film

MAX_CROPS = 60


class CellForm(forms.Form):
    image = forms.CharField()
    x = forms.FloatField()
    y = forms.FloatField()


def _page(request: HttpRequest, analysis: Analysis, name: str, **context: Any) -> HttpResponse:
    data, _ = analysed_tables(analysis.data_folder)
    shared = {
        "study": analysis.study,
        "tab": "results",
        "settings": settings_query(analysis.method, analysis.seed),
        "simulated": data.readers["simulated"].any(),
    }
    return render(request, f"researcher/{name}.html", shared | context)


def _stage(request: HttpRequest, data: StudyData) -> int:
    stages = tissue.stages_of(data)
    return next((n for n in stages if str(n) == request.GET.get("stage")), stages[-1])


def _group(request: HttpRequest, data: StudyData, stage: int) -> list[str]:
    """Ticked readers, or those of a chart's point, or else everyone."""
    ticked, from_chart = request.GET.getlist("reader"), f" {request.GET.get('group')} "
    named = [name for name in data.reader_names if name in ticked or f" {name} " in from_chart]
    return named or tissue.readers_of(data, stage)


def _images(analysis: Analysis, data: StudyData) -> list[Image]:
    analysed = set(data.images["image"])
    return [image for image in analysis.study.images.all() if image.name in analysed]


@for_analysis
def votes_page(request: HttpRequest, analysis: Analysis) -> HttpResponse:
    data, _ = analysed_tables(analysis.data_folder)
    images, stage = _images(analysis, data), _stage(request, data)
    asked = [i for i in images if i.name == request.GET.get("image")]
    image = next(iter(asked or [i for i in images if i.case == request.GET.get("case")]), images[0])
    group, place = _group(request, data, stage), images.index(image)
    two_passes = has_two_passes(data, stage)
    locked = two_passes and request.GET.get("marks") == "locked"
    vote = tissue.group_vote(data, image, stage, group, locked=locked)
    listed = [*vote.candidates, *({"x": x, "y": y, "missed": True} for x, y in vote.missed)]
    # The calls and the misses first; then whatever else had support.
    listed.sort(key=lambda cell: not (cell.get("won") or cell.get("missed")))
    crops = tissue.crop_jpegs(image, [(cell["x"], cell["y"]) for cell in listed[:MAX_CROPS]])
    read_it = tissue.readers_of(data, stage, image.name)
    return _page(
        request,
        analysis,
        "votes",
        analysis_settings={"method": analysis.method, "seed": analysis.seed},
        images=images,
        image=image,
        previous=images[place - 1] if place else None,
        next=next(iter(images[place + 1 :]), None),
        stages=tissue.stages_of(data),
        stage=stage,
        readers=tissue.readers_of(data, stage),
        group=group,
        voters=[name for name in group if name in read_it],
        aided=tissue.aided_readers(data, stage, image.name, locked=locked),
        two_passes=two_passes,
        locked=locked,
        choice=urlencode(
            {"stage": stage, "reader": group, "marks": ["locked"] * locked}, doseq=True
        ),
        equivocal=tissue.equivocal_on(data, image),
        vote=vote,
        cells=list(zip(listed, crops, strict=False)),
        unlisted=len(listed) - len(crops),
        radius_px=data.settings.radius_um / image.mpp,
    )


@for_analysis
def cell_page(request: HttpRequest, analysis: Analysis) -> HttpResponse:
    data, cells = analysed_tables(analysis.data_folder)
    form = CellForm(request.GET)
    if not form.is_valid():
        raise Http404
    image = get_object_or_404(analysis.study.images, name=form.cleaned_data["image"])
    point = form.cleaned_data["x"], form.cleaned_data["y"]
    if (cell := tissue.nearest_cell(cells, image.name, point)) is None:
        raise Http404
    return _page(
        request,
        analysis,
        "cell",
        image=image,
        cell=cell,
        has_ai=data.ai is not None,
        crop=tissue.crop_jpegs(image, [(cell["x"], cell["y"])])[0],
        crop_um=tissue.CROP_UM,
        verdicts=tissue.cell_verdicts(data, cell),
    )


@for_analysis
def replay_page(request: HttpRequest, analysis: Analysis) -> HttpResponse:
    data, _ = analysed_tables(analysis.data_folder)
    image = next((i for i in _images(analysis, data) if i.name == request.GET.get("image")), None)
    reader, stage = request.GET.get("reader", ""), _stage(request, data)
    if image is None or reader not in tissue.readers_of(data, stage, image.name):
        raise Http404
    readings, ai = data.readings, analysis.study.protocol.ai
    own = readings[(readings["reader"] == reader) & (readings["image"] == image.name)]
    return _page(
        request,
        analysis,
        "replay",
        image=image,
        reader=reader,
        stage=stage,
        other_stages=sorted(set(own["stage"].tolist()) - {stage}),
        aided=own[own["stage"] == stage]["aided"].any(),
        revealed=(own["stage"] == stage).sum() > 1,
        film=reading_film(data, image, reader, stage),
        truth=tissue.truth_on(data, image),
        equivocal=tissue.equivocal_on(data, image),
        radius_px=data.settings.radius_um / image.mpp,
        box_px=(ai.box_um if ai else data.settings.radius_um) / image.mpp,
    )
