"""What a design tells apart: the AI from practice, and one arm from another."""

from studyapp.analysis.measures.rates import CORRECTNESS
from studyapp.analysis.measures.reliance_rair_rsr import RELIANCE
from studyapp.analysis.results import Results
from studyapp.reports import conditions as c
from studyapp.reports import wording as w
from studyapp.reports.tables.table import Table, by_metric, metric_names, printed, reasons


def ai_and_practice(results: Results) -> list[Table]:
    """Named conditions have theirs among every pair."""
    if results.data.is_named:
        return []
    table = results.effects[results.effects["effect"].isin(["ai", "practice"])]
    names = {"ai": "The AI", "practice": "Practice"}
    rows = (
        [names[effect], found.readers, *cells]
        for (effect,), found, cells in by_metric(
            table.assign(condition="change"), ["effect"], CORRECTNESS
        )
    )
    if results.design.kind == "crossover":
        how = "Each is net of the other, with the two orders of reading weighing alike."
    elif "practice" in set(table["effect"]):
        how = "Practice is the control arm's change, and the AI's effect what the others add to it."
    else:
        how = "Final marks with the AI, less those of the control arm."
    return printed(
        "effects",
        "The AI's effect"
        + (", and that of practice" if "practice" in set(table["effect"]) else ""),
        f"Single readers, with the {w.interval_note(results)}. {how}{reasons(table)}",
        ["Effect", "Readers", *metric_names(CORRECTNESS)],
        rows,
        file="effects",
    )


def arms(results: Results) -> list[Table]:
    paired = len(results.design.main.sets) == 2
    own = "Each arm's score with the AI" + (" less its unaided score" if paired else "")
    if results.data.is_named:
        own = f"Each arm's {'change' if paired else 'score'} {c.step(results)}"
    return [
        *_arms(results, CORRECTNESS, "Correctness in each arm", own, signed=paired),
        *_arms(results, RELIANCE, "Reliance in each arm", "Each arm's mean", signed=False),
    ]


def _arms(
    results: Results, metrics: tuple[str, ...], title: str, own: str, *, signed: bool
) -> list[Table]:
    table = results.effects[results.effects["metric"].isin(metrics)].assign(condition="")
    table = table[table["effect"].isin(["in_arm", "between_arms"])]
    rows = [
        [
            f"“{arm}” less “{against}”" if against else w.arm_in_words(results, arm),
            found.readers,
            *cells,
        ]
        for effect in ("in_arm", "between_arms")
        for (arm, against), found, cells in by_metric(
            table[table["effect"] == effect],
            ["arm", "against"],
            metrics,
            signed=signed or effect == "between_arms",
        )
    ]
    return printed(
        f"arms-{metrics[0]}",
        title,
        f"{own}, then the differences between arms, with the "
        f"{w.interval_note(results)}.{reasons(table)}",
        ["Arm", "Readers", *metric_names(metrics)],
        rows,
        file="effects",
    )
