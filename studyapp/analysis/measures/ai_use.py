"""How readers used the AI and its evidence cards (Gu et al., Equations 1–3)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from studyapp.analysis.data import Array, StudyData
from studyapp.analysis.measures.ai_advice import proposals_in, usual_thresholds
from studyapp.analysis.measures.ai_alone import setting_name
from studyapp.analysis.measures.rates import Rate, leave_cases_out, ratio
from studyapp.analysis.method import Method
from studyapp.analysis.voting.reader_groups import Pool
from studyapp.domain.replay import Logged, replay_steps

_BLANKS: dict[str, Any] = {
    "proposal": 0,
    "marks": [],
    "mark": "",
    "x": 0,
    "y": 0,
    "confidence": None,
}
_SWITCHED = {on: _BLANKS | {"ai_on": on} for on in (False, True)}


@dataclass(frozen=True, eq=False)
class AiUse:
    # reader, images, activation_rate, active_time_share, card_rate, seconds_per_card,
    # usual_sensitivity
    readers: pd.DataFrame
    means: pd.DataFrame  # measure, readers, value, low, high, p, why
    sensitivities: pd.DataFrame  # reader, sensitivity, threshold, images
    periods: pd.DataFrame  # reader, image, ai_on, start, end: seconds into the reader's work
    cards: pd.DataFrame  # reader, seconds: each time that a card was opened


def ai_use(data: StudyData, aided: pd.DataFrame, counted: Pool, method: Method) -> AiUse:
    periods, cards = _from_events(data, aided)
    openings = cards.groupby("reading").size().reindex(aided.index).fillna(aided["cards_opened"])
    parts = {
        "activation_rate": (aided["ai_shown"], np.ones(len(aided))),
        "active_time_share": (aided["ai_seconds"], aided["seconds"]),
        "card_rate": (aided["cards_opened"], _boxes_shown(data, aided)),
        "seconds_per_card": (aided["card_seconds"], openings),
    }
    users = np.unique(data.reader_numbers(aided))
    counted = tuple(r for r in counted if r in users) or tuple(users.tolist())
    draw = method.draw([counted], 1, len(data.readers))
    images = data.grid(aided, 1, 0).sum(axis=1)
    readers, means = pd.DataFrame({"reader": data.reader_names, "images": images}), []
    for measure, (part, whole) in parts.items():
        rate = reader_ratios(data, aided, part, whole)
        readers[measure] = rate.value[:, 0]
        own = Rate(rate.value[list(counted)], rate.base[list(counted)])
        if defined := int(np.isfinite(own.value[:, 0]).sum()):
            is_share = measure in ("activation_rate", "card_rate", "active_time_share")
            if measure == "active_time_share":
                # An interval of a share needs a count of events, so images stand in for seconds.
                own = Rate(own.value, images[list(counted), None])
            interval = method.mean(own, draw, is_share=is_share).interval()
            means.append({"measure": measure, "readers": defined, **interval._asdict()})
    usual = {
        reader: setting_name(data, cutoff) for reader, cutoff in usual_thresholds(aided).items()
    }
    readers["usual_sensitivity"] = [usual.get(name, "none") for name in data.reader_names]
    used = aided.groupby(["reader", "ai_threshold"]).size().reset_index(name="images")
    used["sensitivity"] = [setting_name(data, cutoff) for cutoff in used["ai_threshold"]]
    used = used.rename(columns={"ai_threshold": "threshold"})
    return AiUse(
        readers.iloc[users], pd.DataFrame(means), used, periods, cards[["reader", "seconds"]]
    )


def reader_ratios(data: StudyData, readings: pd.DataFrame, part: Array, whole: Array) -> Rate:
    """`part` over `whole` where both are known, as reader × (all cases, then without each)."""
    both = np.array([part, whole], float)
    both[:, np.isnan(both).any(axis=0)] = 0
    top, bottom = (leave_cases_out(data.by_case(data.grid(readings, row, 0.0))) for row in both)
    return Rate(ratio(top, bottom), bottom)


def _boxes_shown(data: StudyData, aided: pd.DataFrame) -> Array:
    if data.ai is None:
        return np.full(len(aided), np.nan)
    boxes = proposals_in(data, aided, aided["ai_threshold"].to_numpy())
    if data.areas:
        # A card can be opened outside the area, and a share must not pass 1.
        boxes = np.fmax(boxes, aided["cards_opened"].to_numpy())
    # Readers in an arm or a condition without cards could open none, so they have no rate.
    arms = [data.readers_by_arm[arm.name] for arm in data.settings.arms if arm.cards is False]
    with_cards = [
        name for name in aided["condition"].unique() if data.settings.condition(name).cards
    ]
    has_cards = aided["condition"].isin(with_cards).to_numpy()
    in_such_an_arm = np.isin(data.reader_numbers(aided), [*set().union(*arms)])
    return np.where(has_cards & ~in_such_an_arm, boxes, np.nan)


def _from_events(data: StudyData, aided: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    periods: list[list] = []
    cards: list[list] = []
    events_of, clock = data.events.groupby("reading").indices, dict.fromkeys(data.reader_names, 0.0)
    columns = ["load", "seq", "client_ms", "kind", "ai_on", "arrived_in_load"]
    log = data.events[columns].to_numpy(object)
    in_order = aided.sort_values(["stage", "position"], kind="stable")
    whose = in_order.index.tolist(), in_order["reader"].tolist(), in_order["image"].tolist()
    for reading, reader, image in zip(*whose, strict=True):
        ai_on, seconds, card_seconds = False, 0.0, 0.0
        for event, state in replay_steps(_logged(log[events_of.get(reading, [])])):
            if elapsed := state.seconds - seconds:
                if not periods or periods[-1][:3] != [reader, image, ai_on]:
                    periods.append([reader, image, ai_on, clock[reader], 0])
                periods[-1][-1] = clock[reader] = clock[reader] + elapsed
            if on_card := state.card_seconds - card_seconds:
                cards[-1][-1] += on_card
            if event.kind == "card_opened":
                cards.append([reading, reader, 0.0])
            ai_on, seconds, card_seconds = bool(state.ai_on), state.seconds, state.card_seconds
    return (
        pd.DataFrame(periods, columns=["reader", "image", "ai_on", "start", "end"]),
        pd.DataFrame(cards, columns=["reading", "reader", "seconds"]),
    )


def _logged(rows: Array) -> Iterator[Logged]:
    """Rows as events to replay. Timing needs no marks or boxes, so blanks stand in for them."""
    for load, seq, client_ms, kind, switch, arrived_in_load in rows.tolist():
        fields = _SWITCHED.get(switch, _BLANKS)
        yield Logged(load, seq, client_ms, kind, fields, arrived_in_load or None)
