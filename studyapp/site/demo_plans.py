"""The settings and words of the demo's studies."""

# Round numbers, set with no sight of any truth.
THRESHOLDS = [0.95, 0.9, 0.8, 0.6, 0.3]
# Made up for the drawn fields, which have this area and up to five mitoses. Half are high.
DRAWN_COUNT = {"area_mm2": 0.09, "cut_offs": [4], "grades": ["low", "high"]}
_CONSENT = """\
This is a demonstration of Metaphase, not a real study.

{task}, and you can stop at any point.

Your clicks, your timing and your answers are stored on the computer that runs this demo, under a \
code. Nothing is sent anywhere else. In a real study, this page shows the text that the ethics \
board approved.
"""
CONSENT = _CONSENT.format(
    task="You will look for mitoses in a few images: first on your own, then with an AI that you "
    "can switch on and tune. It takes about ten minutes"
)
NEW_CASES_STUDY = {
    "notice": "Drawn tissue",
    "images": {"table": "images.csv"},
    "truth": {"table": "truth.csv"},
    "consent": {"text": _CONSENT.format(task="You will look for mitoses in a few images")},
    "count": DRAWN_COUNT,
    "stages": [{"name": "On your own"}],
}
_SLIDE_TASK = (
    "You will find the most active area of a drawn slide and count the mitoses in it: first on "
    "your own, then with a made-up AI's hot spots and boxes. It takes about five minutes"
)
SLIDE_STUDY = {
    "title": "Demo: counting on a drawn slide with and without AI",
    "notice": "Drawn tissue",
    "target": {
        "instructions": "Find the part with the most mitoses, and place the area there. Mark each "
        "mitosis in it once, at its centre."
    },
    "images": {"table": "images.csv", "slides": ["*.tif"]},
    "truth": {"table": "truth.csv"},
    "ai": {"table": "ai.csv", "thresholds": THRESHOLDS, "sensitivity": "high", "starts_on": True},
    "consent": {"text": _CONSENT.format(task=_SLIDE_TASK)},
    # A tenth of a clinical area, as the slide is small. The cut-off is made up.
    "count": {"area_mm2": 0.2, "cut_offs": [7], "grades": ["low", "high"], "placed_by": "reader"},
    "conditions": [
        {"name": "alone"},
        {
            "name": "helped",
            "label": "Hot spots and boxes",
            "ai": True,
            "area": "suggested",
            "shows": ["hot_spots", "heat_map", "boxes"],
        },
    ],
    "stages": [
        {"name": "On your own", "condition": "alone"},
        {"name": "With AI", "condition": "helped", "wash_out_days": 0, "feedback": "after_stage"},
    ],
}
