"""Reliance on the AI: the eight kinds of event (Gu et al., Figure 5), and RAIR and RSR.

An event is a site where the first, unaided decision and the AI disagree. `_pos` sites are truths.
Relative AI reliance (RAIR) is correct AI reliance (cair) out of that and under-reliance. Relative
self-reliance (RSR) is correct self-reliance (csr) out of that and over-reliance.
"""

import numpy as np

from studyapp.analysis.data import Array
from studyapp.analysis.matching.marks_to_truth import PointSets, Rule, match_points
from studyapp.analysis.measures.rates import CountArrays, Rate, share

RELIANCE = ("rair", "rsr")
EVENT_KINDS = (
    *("csr_neg", "csr_pos", "over_neg", "over_pos"),
    *("cair_pos", "cair_neg", "under_pos", "under_neg"),
)


def reliance_totals(counts: CountArrays) -> CountArrays:
    kinds = ("cair", "under", "csr", "over")
    return {kind: counts[f"{kind}_pos"] + counts[f"{kind}_neg"] for kind in kinds}


def reliance(counts: CountArrays) -> dict[str, Rate]:
    cair, under, csr, over = reliance_totals(counts).values()
    return {"rair": share(cair, under), "rsr": share(csr, over)}


def events_at(sites: Array, kind: str, before: Array, ai: Array, after: Array) -> CountArrays:
    """The events at "pos" or "neg" sites, from where the reader and the AI were right."""
    reader_right, ai_right = sites & before & ~ai, sites & ai & ~before
    return {
        f"csr_{kind}": reader_right & after,
        f"over_{kind}": reader_right & ~after,
        f"cair_{kind}": ai_right & after,
        f"under_{kind}": ai_right & ~after,
    }


def events_on_one_spot(before: Array, ai: Array, after: Array, rule: Rule) -> CountArrays:
    """The four "neg" events, from how many false points lie all within reach of each other."""
    marked_before, marked_after = before > 0, after > 0
    if rule == "any":
        own_errors = before * ~ai
        repeated = own_errors * marked_after
    else:
        own_errors = before - (ai & marked_before)
        repeated = np.minimum(own_errors, after - (ai & marked_after))
    return _false_events(ai & ~marked_before, marked_after, own_errors - repeated, repeated)


def _false_events(
    reader_right: Array, swayed: Array, corrected: Array, repeated: Array
) -> CountArrays:
    return {
        "csr_neg": reader_right & ~swayed,
        "over_neg": reader_right & swayed,
        "cair_neg": corrected,
        "under_neg": repeated,
    }


def events_among_false_points(
    before: PointSets, ai: PointSets, after: PointSets, radius_px: float, rule: Rule
) -> CountArrays:
    """The four "neg" events, where it takes matching to say which points are of one cell."""
    marked_before, before_at_ai = match_points(ai, before, radius_px, rule)
    # A mark midway between two proposals is no evidence of a changed mind.
    marked_after, after_at_ai = match_points(ai, after, radius_px, rule, favoured=marked_before)
    reader_right, own_errors = ai.present & ~marked_before, before.without(before_at_ai)
    unspent = after.without(after_at_ai) if rule == "one_to_one" else after
    repeated = match_points(own_errors, unspent, radius_px, rule)[0]
    return _false_events(reader_right, marked_after, own_errors.present & ~repeated, repeated)
