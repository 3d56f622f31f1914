from studyapp.teams.most_asked import most_asked


def test_a_large_teams_table_keeps_the_classifier_and_the_readers_with_most_cells(monkeypatch):
    monkeypatch.setattr("studyapp.teams.most_asked.MOST_SHOWN", 3)
    cells = {"Classifier": 0, "A": 5, "B": 2, "C": 9}
    rows = [
        {"member": name, "cells": count, "accuracy": [f"{by} on {name}" for by in cells]}
        for name, count in cells.items()
    ]
    shares = {"members": list(cells), "rows": rows, "unused": ["D"]}
    shown = most_asked({"shares": shares, "examples": [{"member": name} for name in "ABC"]})
    assert shown["shares"]["members"] == ["Classifier", "A", "C"]
    assert shown["shares"]["rows"][2]["accuracy"] == ["Classifier on C", "A on C", "C on C"]
    assert [row["member"] for row in shown["shares"]["others"]] == ["B"]
    assert shown["examples"] == [{"member": "A"}, {"member": "C"}]
