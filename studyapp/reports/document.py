"""The report as plain data that JSON can hold. Every string in it is text, never markup."""

from collections.abc import Callable, Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import TypedDict

from studyapp.analysis.measures.rates import CORRECTNESS
from studyapp.analysis.measures.reliance_rair_rsr import RELIANCE
from studyapp.analysis.measures.subgroups import MOST_LEVELS, columns_with_too_many_levels
from studyapp.analysis.results import Results
from studyapp.reports import conditions as c
from studyapp.reports import wording as w
from studyapp.reports.across_conditions import SUBJECTS
from studyapp.reports.answers import answers
from studyapp.reports.condition_answers import condition_answers
from studyapp.reports.counting import counting_answers, counting_notes, counting_tables
from studyapp.reports.figures import agreement as cells
from studyapp.reports.figures import ai_use as use
from studyapp.reports.figures import effects, votes
from studyapp.reports.figures import group_sizes as sizes
from studyapp.reports.figures import participants as people
from studyapp.reports.figures.conditions import form_figures, subject_figures
from studyapp.reports.figures.outcomes import outcome_figures
from studyapp.reports.figures.slides import slide_figures
from studyapp.reports.figures.vega import Figure
from studyapp.reports.highlights.first_screen import highlights
from studyapp.reports.highlights.parts import Highlight
from studyapp.reports.manuscript import sample
from studyapp.reports.manuscript.blocks import Paragraph
from studyapp.reports.manuscript.methods_cells import depth_in_words
from studyapp.reports.manuscript.methods_section import methods
from studyapp.reports.outcome_answers import outcome_answers
from studyapp.reports.primary import exploratory_note, primary_answer
from studyapp.reports.provenance import amendments, cautions, record
from studyapp.reports.schedule import schedule_table
from studyapp.reports.tables import ai_votes_agreement as alternatives
from studyapp.reports.tables import confidence_and_forms as opinions
from studyapp.reports.tables import effects as designs
from studyapp.reports.tables import estimates, readers
from studyapp.reports.tables.conditions import condition_tables
from studyapp.reports.tables.outcomes import outcome_tables
from studyapp.reports.tables.table import Table
from studyapp.reports.verdicts import Answer


class Section(TypedDict):
    id: str
    title: str
    figures: list[Figure]
    tables: list[Table]


class Document(TypedDict):
    title: str
    summary: str
    notices: list[str]  # to show prominently, such as "Simulated readers"
    notes: list[str]  # what was assumed or left out
    primary: Answer | None
    cautions: list[str]  # what bears on every result
    record: list[str]  # the truth's version and the data lock
    amendments: list[str]  # to the protocol, since the launch
    exploratory: str  # says that all that follows is
    answers: list[Answer]
    methods: list[str]  # the paragraphs of the manuscript's methods
    highlights: list[Highlight]  # the first screen of the Results page
    sections: list[Section]
    provenance: dict[str, str | int]  # version, method, seed, data_hash; and those that are known


def build_document(
    results: Results,
    pixel_files: Mapping[str, Path] | None = None,
    on_figures: Callable[[list[Figure]], None] = lambda figures: None,
) -> Document:
    """`pixel_files` has the pictures of images, by their names, for drawing on slides.

    `on_figures` gets those of each section as soon as they are made.
    """
    sections = _sections(results, pixel_files or {}, on_figures)
    data, method, arm = results.data, results.method, results.design.control_arm
    counts = [
        w.counted(len(sample.analysed(results)) - len(arm.readers if arm else ()), "reader")
        + (f" and {len(arm.readers)} in a control arm" if arm else ""),
        w.counted(len(data.images), "image"),
        w.counted(data.images["case"].nunique(), "case"),
    ]
    if data.truth is not None:
        counts.append(w.counted(len(data.truth), data.settings.target, data.settings.targets))
    if len(data.equivocal):
        counts.append(w.counted(len(data.equivocal), "equivocal cell"))
    return Document(
        title=data.settings.title,
        summary=", ".join(counts),
        notices=w.notices(results),
        notes=_notes(results),
        primary=primary_answer(results),
        cautions=cautions(data),
        record=record(data),
        amendments=amendments(data),
        exploratory=exploratory_note(results),
        answers=_answers(results),
        methods=[block.text for block in methods(results) if isinstance(block, Paragraph)],
        highlights=highlights(results),
        sections=[one for one in sections if one["figures"] or one["tables"]],
        provenance={
            "version": version("metaphase"),
            "method": method.name,
            "seed": method.seed,
            "data_hash": data.digest,
            **{
                name: getattr(data.provenance, name)
                for name in ("truth_version", "truth_hash", "model_hash", "lock_hash")
                if getattr(data.provenance, name)
            },
        },
    )


def _answers(results: Results) -> list[Answer]:
    of_cells, named = answers(results), condition_answers(results)
    found = named + of_cells if results.data.is_named else of_cells + named
    return found + counting_answers(results) + outcome_answers(results)


def published_differs(results: Results) -> list[str]:
    """The caution on the published method, if it was used."""
    if not results.method.is_published:
        return []
    has_ai = bool(results.data.all_readings["aided"].any())
    return [
        "This report uses the method published by Gu et al. (2024), to compare with that paper. "
        f"It differs from the recommended method in {'four' if has_ai else 'three'} ways: several "
        "marks on one cell are several hits; "
        + "readers who kept the AI off are left out; "
        * has_ai
        + "100 random groups stand for each size; and its intervals and tests treat those runs as "
        "independent. The runs reuse the same readers and images, so the intervals are too narrow "
        "and the p-values too small to speak for other readers or cases."
    ]


def _notes(results: Results) -> list[str]:
    data, design = results.data, results.design
    notes = published_differs(results)
    notes += [*data.notes, *results.outcomes.warnings]
    if unfinished := [name for name in data.condition_names if name in design.unfinished]:
        notes += _of_unfinished(results, unfinished)
    if not results.has_marks:
        return notes
    notes += counting_notes(results)
    if in_depth := depth_in_words(results):
        notes.append(in_depth)
    if results.why_no_votes and data.truth is not None:
        notes.append(f"Small groups of readers are not scored on cells: {results.why_no_votes}.")
    if design.nobody_finished and not data.is_named:
        notes.append(
            "Too few readers have finished, so everyone counts, on the images that they read."
        )
    if design.pairs and not data.is_named and design.main.conditions != ["unaided", "aided"]:
        notes.append("Too few readers have finished both conditions to compare them yet.")
    if unassessable := int((data.missing["why"] == "unassessable").sum()):
        notes.append(
            f"Readings left out because the reader could not assess the image: {unassessable}. "
            "Where conditions are compared, that reader's other reading of it is left out too."
        )
    sets = [*design.main.sets, *(design.control.sets if design.control else ()), *design.counted]
    compared = {stage for one in sets for stage in one.readings["stage"]}
    if others := sorted(set(data.readings["stage"]) - compared):
        notes.append(
            f"Only single readers' scores are given for stage {w.listed(list(map(str, others)))}."
        )
    could_vote = len(design.main.readers) > 2 and not results.why_no_votes
    if len(runs := results.reliance_runs) and runs["k"].max() == 1 and could_vote:
        notes.append(
            "No three readers were shown the same proposals on most images, so groups have no "
            "RAIR or RSR."
        )
    if data.truth is not None and (columns := columns_with_too_many_levels(data)):
        notes.append(
            f"Results are not split by {w.listed(columns)}: over {MOST_LEVELS} different values."
        )
    return notes


def _of_unfinished(results: Results, names: list[str]) -> Iterator[str]:
    read = {one.condition for one in results.design.counted}
    if begun := [name for name in names if name in read]:
        yield (
            f"Too few readers have finished {c.listed(results, begun)}, so everyone counts there, "
            "on the images that they read."
        )
    if waiting := [name for name in names if name not in read]:
        yield f"Nothing has been read in {c.listed(results, waiting, 'or')} yet."


def _outcomes_title(results: Results) -> str:
    kinds = {question.kind for question in results.outcomes.questions.values()}
    names = [f"{kind}s" for kind in ("count", "grade") if kind in kinds]
    return w.capital(w.listed(names)) if kinds <= {"count", "grade"} else "Answers"


def summary_lines(document: Document) -> list[str]:
    """Its answers, with all that bears on them."""
    primary = document["primary"]
    return [
        ". ".join([document["summary"], *document["notices"]]) + ".",
        *([f"{primary['question']}. {primary['headline']}"] if primary else []),
        *document["cautions"],
        *document["record"],
        document["exploratory"],
        *(f"{answer['question']} {answer['headline']}" for answer in document["answers"]),
        *(f"Note: {note}" for note in document["notes"]),
    ]


def _sections(
    r: Results, pixel_files: Mapping[str, Path], on_figures: Callable[[list[Figure]], None]
) -> list[Section]:
    def section(key: str, title: str, figures: list[Figure], *tables: list[Table]) -> Section:
        on_figures(figures)
        return Section(
            id=key, title=title, figures=figures, tables=[x for some in tables for x in some]
        )

    def subject(key: str, name: str) -> Section:
        title = SUBJECTS[name][0]
        return section(key, title, subject_figures(r, name), condition_tables(r, name))

    def opinions_section() -> Section:
        tables = opinions.confidence(r), opinions.forms(r)
        return section("opinions", "What readers said", form_figures(r), *tables)

    if r.data.is_named:
        time = subject("time", "time")
    else:
        time = section("time", "Reading time", use.time_figures(r), readers.time(r))
    of_any_study = [
        section("schedule", "The schedule", [], schedule_table(r)),
        section("participants", "Participants", people.flow_figures(r), readers.participants(r)),
        section("outcomes", _outcomes_title(r), outcome_figures(r), outcome_tables(r)),
    ]
    if not r.has_marks:
        return [*of_any_study, time, subject("limits", "time_limit"), opinions_section()]
    return [
        *of_any_study,
        section(
            "areas",
            "Where readers counted" if r.data.areas else "Where readers looked",
            slide_figures(r, pixel_files) + subject_figures(r, "areas"),
            counting_tables(r),
            condition_tables(r, "areas"),
        ),
        subject("coverage", "coverage"),
        subject("sight", "sight"),
        subject("sight-reliance", "reliance_seen"),
        section(
            "change",
            "Comparing the conditions",
            subject_figures(r, "cells") + votes.change_figures(r) + effects.effect_figures(r),
            condition_tables(r, "cells"),
            designs.ai_and_practice(r),
            designs.arms(r),
            estimates.differences(r, "change", CORRECTNESS),
            estimates.differences(r, "control", CORRECTNESS),
            estimates.obuchowski_rockette(r),
            estimates.areas(r),
            estimates.sensitivity_analyses(r),
        ),
        subject("classes", "classes"),
        time,
        subject("limits", "time_limit"),
        subject("prefill", "prefill"),
        section("use", "Use of the AI", use.use_figures(r), readers.ai_use(r)),
        section(
            "reliance",
            "Reliance on the AI",
            subject_figures(r, "reliance") + votes.reliance_figures(r),
            condition_tables(r, "reliance"),
            estimates.means(r, RELIANCE),
            estimates.differences(r, "vote", RELIANCE),
            estimates.means(r, RELIANCE, control=True),
            estimates.differences(r, "floor", RELIANCE),
            estimates.published_tests(r, RELIANCE),
            readers.reliance_events(r),
        ),
        section(
            "correctness",
            "Correctness of readers and groups",
            votes.correctness_figures(r) + sizes.size_figures(r),
            estimates.means(r, CORRECTNESS),
            estimates.differences(r, "vote", CORRECTNESS),
            estimates.means(r, CORRECTNESS, control=True),
            estimates.published_tests(r, CORRECTNESS),
            alternatives.ai_scores(r),
        ),
        section(
            "cost",
            "Cost, and other ways to vote",
            sizes.cost_figures(r) + sizes.threshold_figures(r),
            alternatives.other_votes(r),
        ),
        section(
            "agreement",
            "Agreement",
            cells.cell_figures(r) + cells.density_figures(r),
            alternatives.agreement(r),
            alternatives.densities(r),
        ),
        opinions_section(),
        section("subgroups", "Subgroups", people.subgroup_figures(r), estimates.subgroups(r)),
        section("readers", "Each reader", [], readers.reader_scores(r), readers.reader_reliance(r)),
    ]
