"""The part of a large team's report that fits a page."""

from studyapp.teams.points import Part

MOST_SHOWN = 12


def most_asked(report: Part) -> Part:
    """Its shares and examples, for the classifier and the readers who were asked first most."""
    shares = report["shares"]
    rows = shares["rows"]
    by_cells = sorted(range(1, len(rows)), key=lambda n: -rows[n]["cells"])
    kept = [0, *sorted(by_cells[: MOST_SHOWN - 1])]
    names = [rows[n]["member"] for n in kept]
    return {
        "shares": shares
        | {
            "members": names,
            "rows": [rows[n] | {"accuracy": [rows[n]["accuracy"][k] for k in kept]} for n in kept],
            "others": [rows[n] for n in by_cells[MOST_SHOWN - 1 :]],
        },
        "examples": [group for group in report["examples"] if group["member"] in names],
    }
