"""The methods on cells. A rule is stated only where the study gave it something to apply to."""

from collections.abc import Iterator
from math import comb

import numpy as np

from studyapp.analysis.design import Panel, unaided_first
from studyapp.analysis.results import Results
from studyapp.analysis.voting.other_rules import FOLDS
from studyapp.analysis.voting.reader_groups import EVERY_SIZE_TO, PUBLISHED_RUNS
from studyapp.reports import conditions as c
from studyapp.reports import wording as w
from studyapp.reports.manuscript.blocks import Block, paragraph


def cells(results: Results) -> list[Block]:
    if not results.has_marks:
        return []
    scoring = _scoring(results), _missing(results), *_of_conditions(results), _reliance(results)
    votes = _voting(results), _other_votes(results), _agreement(results), depth_in_words(results)
    return paragraph(*scoring) + paragraph(*votes)


def depth_in_words(results: Results) -> str:
    """Which of over two conditions with marks the closer look at cells is of."""
    if not results.data.is_named or set(results.data.readings["condition"]) <= {
        *results.conditions
    }:
        return ""
    return (
        "The closer look at cells, such as votes and agreement on each, is only of "
        + c.listed(results, results.conditions)
        + ", on what a reader read in both" * (len(results.conditions) == 2)
        + "."
    )


def _of_conditions(results: Results) -> Iterator[str]:
    taken = results.by_condition.questions
    if "prefill" in taken:
        kept = "the reader left it standing"
        if "origin" not in results.data.marks:
            kept = "the reader ended with a mark within that radius of it"
        yield f"A prefilled mark was right if it was a hit, and was kept if {kept}."
    if "classes" in taken:
        yield "A class did not enter the matching. It was judged on the hits whose class was known."
    if "reliance" in taken:
        yield (
            "For each condition with proposals, relative AI reliance (RAIR) and relative "
            "self-reliance (RSR) were counted as in Gu et al. (2024), at cells where the AI "
            "disagreed with the reader's last unaided reading of the image. A reading was left out "
            "if it had no such reading before it, if an AI had been seen since, or if no proposals "
            "were switched on. The AI's advice was what it showed at the highest sensitivity used."
        )


def _gaps(results: Results, panel: Panel) -> tuple[int, int]:
    """How many of the panel's pairs of a reader and an image lack a reading, out of how many."""
    read = results.data.read_grid(panel.sets[0].readings)[list(panel.readers)]
    return int((~read).sum()), read.size


def _missing(results: Results) -> str:
    design = results.design
    if results.data.is_named or results.data.has_parts(*results.conditions):
        left = "A reading that was not made, or whose image could not be assessed, was missing."
        return left * bool(len(results.data.missing) or design.unfinished)
    panels = filter(None, (design.main, design.control_arm))
    gaps, pairs = np.sum([_gaps(results, panel) for panel in panels], axis=0)
    if not gaps:
        return ""
    return (
        f"In {gaps:,} of the {pairs:,} pairs of a reader and an image, the image was not read or "
        "could not be assessed, and was treated as missing"
        + (", in both conditions." if len(design.main.sets) == 2 else ".")
    )


def _scoring(results: Results) -> str:
    if results.data.truth is None:
        return ""
    radius, groups = f"{results.data.settings.radius_um:g} µm", results.groups
    rule = (
        f"A mark was a hit if any reference point lay within {radius} of it."
        if results.method.is_published
        else f"Marks were matched one to one with reference points within {radius}, by optimal "
        "assignment."
    )
    return (
        f"{rule} Precision is hits / (hits + false marks), recall is hits / (hits + misses), "
        "and F1 is their harmonic mean. Counts were pooled over images, and "
        "rates were averaged over readers"
        + (" or groups" if (groups["k"] > 1).any() else "")
        + (", leaving out those that were undefined." if groups["undefined"].any() else ".")
    )


def _reliance(results: Results) -> str:
    if results.reliance_runs.empty:
        return ""
    data, panel = results.data, results.design.main
    readers, aided = list(panel.readers), panel.sets[-1].readings
    cutoffs = data.grid(aided, aided["ai_threshold"], np.nan)[readers]
    read = ~np.isnan(cutoffs)
    levels, ever_off = np.unique(cutoffs[cutoffs < np.inf]), bool(np.isposinf(cutoffs).any())
    text = (
        "Relative AI reliance (RAIR) and relative self-reliance (RSR) were counted as in Gu et "
        "al. (2024), at cells where the unaided decision and the AI disagreed"
    )
    if not unaided_first(data, *panel.sets)[readers][read].all():
        text += " and the unaided reading came first"
    sentences = [
        f"{text}.",
        _advice(levels.tolist()),
        "An image on which it was never on gave no events." if ever_off else "",
        _group_advice(results, len(levels) > 1, ever_off),
    ]
    if data.is_named:  # `_of_conditions` says how single readers' reliance is counted.
        sentences = sentences[-1:]
    if results.mean("rair", "repeat", control=True):
        sentences.append(
            "The floor is the same count for unaided re-reading, against the advice that aided "
            "readers were shown."
        )
    return " ".join(filter(None, sentences))


def _advice(thresholds: list[float]) -> str:
    """From the thresholds at which readers were shown proposals."""
    if not thresholds:
        return "No reader switched the AI on."
    if len(thresholds) > 1:
        return (
            "The AI's advice was what the reader was shown at the highest sensitivity that they "
            "used on that image."
        )
    if thresholds[0] == -np.inf:
        return "The AI's advice was all of its proposals."
    return f"The AI's advice was its proposals with a score of at least {thresholds[0]:g}."


def _group_advice(results: Results, levels_differ: bool, ever_off: bool) -> str:
    sizes = set(results.reliance_runs["k"]) - {1}
    used = {pool for k in sizes for pool in results.method.pools_for(results.pools, k)}
    if not used or not (levels_differ or ever_off):
        return ""
    members = f"{w.listed([str(len(pool)) for pool in results.pools if pool in used])} readers"
    if levels_differ:
        return (
            "For a group, the advice was the highest sensitivity that more than half its members "
            f"reached, and members came from a pool with the same usual sensitivity ({members})."
        )
    return (
        "A group had the advice where more than half its members did, and members came from the "
        f"{members} who had it on most images."
    )


def _voting(results: Results) -> str:
    data, panel = results.data, results.design.main
    if len(panel.readers) < 2:
        return ""
    blind = "" if data.truth is None else " without sight of the reference"
    text = (
        f"Marks were joined into candidate cells{blind}, closest pair first, while all stayed "
        f"within {data.settings.radius_um:g} µm of each other and no reader appeared twice (a "
        "repeated click on one spot joined nothing). A candidate with more than half the votes "
        "became one mark at its mean."
    )
    groups = results.groups[(results.groups["k"] > 1) & (results.groups["metric"] == "recall")]
    if groups.empty:
        return text
    largest = min(groups["k"].max(), EVERY_SIZE_TO)
    sizes = "3" if largest == 3 else f"each odd size from 3 to {largest}"
    if beyond := sorted(set(groups["k"][groups["k"] > largest])):
        sizes += f", and of {w.listed([str(k) for k in beyond])},"
    error = np.nanmax([0, *results.groups["sampling_error"]])
    if results.method.is_published:
        drawn = f"{PUBLISHED_RUNS} random groups of {sizes} were voted"
    elif list(groups["groups"]) == [comb(len(panel.readers), k) for k in groups["k"]]:
        drawn = f"Every possible group of {sizes} was voted"
    else:
        drawn = (
            f"Groups of {sizes} were voted: all of them where they were few, else a balanced "
            f"random sample (standard error from sampling at most {error:.4f})"
        )
    if _gaps(results, panel)[0]:
        drawn += ", each on the images that all its members had read"
    return f"{text} {drawn}."


def _agreement(results: Results) -> str:
    if results.agreement.empty:
        return ""
    return "Agreement on cells is Dice's coefficient, as the mean over pairs of readers."


def _other_votes(results: Results) -> str:
    if "Dawid–Skene" not in list(results.panel_rules.get("rule", ())):
        return ""
    folds = min(FOLDS, results.data.images["case"].nunique())
    return (
        f"Skill weights and Dawid–Skene error rates were learned by {folds}-fold cross-validation "
        "over cases."
    )
