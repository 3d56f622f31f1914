"""The whole analysis of a study. The same data, method and seed give the same numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from studyapp.analysis.areas.per_reading import Counting, counting
from studyapp.analysis.by_condition import ByCondition
from studyapp.analysis.candidates import Candidates, find_candidates
from studyapp.analysis.cell_table import cell_table, find_cells
from studyapp.analysis.comparisons import (
    EFFECT_COLUMNS,
    NO_VOTES,
    PrimaryResult,
    Samples,
    effects,
    named_effects,
    primary_of_cells,
    primary_of_outcomes,
    samples_of,
)
from studyapp.analysis.data import Array, StudyData, empty_table
from studyapp.analysis.design import (
    Design,
    Panel,
    ReadingSet,
    counted_readers,
    find_design,
    relied_on,
)
from studyapp.analysis.inference.interval import Interval
from studyapp.analysis.inference.minimum_sizes import LARGEST_K
from studyapp.analysis.matching.cell_map import CellMap, map_cells
from studyapp.analysis.measures import single_readers
from studyapp.analysis.measures.agreement import agreement, counts_of, densities
from studyapp.analysis.measures.ai_advice import Advice, advice_in
from studyapp.analysis.measures.ai_alone import AiAlone, ai_alone
from studyapp.analysis.measures.ai_use import AiUse, ai_use
from studyapp.analysis.measures.confidence import Calibration, calibration
from studyapp.analysis.measures.participant_flow import flow, participants
from studyapp.analysis.measures.questionnaires import form_changes, form_summary
from studyapp.analysis.measures.rates import CountArrays, ratio
from studyapp.analysis.measures.reliance_rair_rsr import EVENT_KINDS, RELIANCE
from studyapp.analysis.measures.roc_ratings import Ratings, ratings
from studyapp.analysis.measures.subgroups import subgroups
from studyapp.analysis.measures.timing import Timing, time_cost, timing
from studyapp.analysis.method import Method
from studyapp.analysis.outcomes.analysis import analyze_outcomes, design_of_answers
from studyapp.analysis.outcomes.types import Outcomes
from studyapp.analysis.reading_order import READER_IMAGE, in_time
from studyapp.analysis.voting import summaries
from studyapp.analysis.voting.other_rules import small_group_thresholds, whole_panel_rules
from studyapp.analysis.voting.reader_groups import Pool, group_sizes
from studyapp.analysis.voting.scores_by_group_size import Voting, vote_groups
from studyapp.analysis.voting.sequential_panels import sequential_panels
from studyapp.cores import SpareCores
from studyapp.domain.endpoints import CELL_ENDPOINTS
from studyapp.domain.errors import InputError

# So many readers, with one image each, are far more likely to be a column of readings' names.
_MANY_READERS = 300

# Called with what is being done, and how much of the whole is done out of how much.
Progress = Callable[[str, int, int], None]


@dataclass(eq=False)
class Results:
    """Every result; what does not apply to a study is empty or None. See docs/analysis.md."""

    data: StudyData
    method: Method
    design: Design
    flow: pd.DataFrame = field(default_factory=pd.DataFrame)
    participants: pd.DataFrame = field(default_factory=pd.DataFrame)
    outcomes: Outcomes = field(default_factory=Outcomes)
    # With named conditions: cells, time and reliance in each, and every pair. Also classes,
    # and the measures of slides.
    by_condition: Outcomes = field(default_factory=Outcomes)
    counting: Counting = field(default_factory=Counting)
    relied_against: dict[str, tuple[str, ...]] = field(default_factory=dict)
    ai_use_by_condition: dict[str, AiUse] = field(default_factory=dict)
    # Each of several AIs by itself: ai, and the columns of `AiAlone.points`.
    ais: pd.DataFrame = field(default_factory=pd.DataFrame)
    form_changes: pd.DataFrame = field(default_factory=pd.DataFrame)
    # From here on, all but `primary`, `scores`, `reliance` and `forms` is of `conditions` alone.
    # These three are of the recommended method alone.
    samples: Samples | None = None
    primary: PrimaryResult | None = None
    effects: pd.DataFrame = field(default_factory=empty_table(EFFECT_COLUMNS))
    scores: pd.DataFrame = field(default_factory=empty_table(single_readers.SCORE_COLUMNS))
    reliance: pd.DataFrame = field(default_factory=empty_table(single_readers.RELIANCE_COLUMNS))
    groups: pd.DataFrame = field(default_factory=empty_table(summaries.GROUP_COLUMNS))
    control_groups: pd.DataFrame = field(default_factory=empty_table(summaries.GROUP_COLUMNS))
    contrasts: pd.DataFrame = field(default_factory=empty_table(summaries.CONTRAST_COLUMNS))
    runs: pd.DataFrame = field(default_factory=pd.DataFrame)
    reliance_runs: pd.DataFrame = field(default_factory=pd.DataFrame)
    pools: Sequence[Pool] = ()
    published_tests: pd.DataFrame = field(default_factory=pd.DataFrame)
    obuchowski_rockette: pd.DataFrame = field(default_factory=pd.DataFrame)
    areas: pd.DataFrame = field(default_factory=pd.DataFrame)
    ratings: Ratings | None = None
    calibration: Calibration | None = None
    forms: pd.DataFrame = field(default_factory=pd.DataFrame)
    ai: AiAlone | None = None
    beating_ai: pd.DataFrame = field(default_factory=pd.DataFrame)
    ai_use: AiUse | None = None
    timing: Timing | None = None
    time_cost: pd.DataFrame = field(default_factory=pd.DataFrame)
    sensitivity_analyses: pd.DataFrame = field(default_factory=pd.DataFrame)
    subgroups: pd.DataFrame = field(default_factory=pd.DataFrame)
    thresholds: pd.DataFrame = field(default_factory=pd.DataFrame)
    panel_rules: pd.DataFrame = field(default_factory=pd.DataFrame)
    sequential: pd.DataFrame = field(default_factory=pd.DataFrame)
    agreement: pd.DataFrame = field(default_factory=pd.DataFrame)
    densities: pd.DataFrame = field(default_factory=pd.DataFrame)
    consensus: pd.DataFrame = field(default_factory=pd.DataFrame)
    # `cell_table`, with the share of the analysed readers in each condition: share_unaided, …
    cells: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def has_marks(self) -> bool:
        """False for a study of answers alone, which has `outcomes` and no results for cells."""
        return bool(self.design.main.sets)

    @property
    def conditions(self) -> list[str]:
        """The one or two whose cells are analysed in depth."""
        return self.design.main.conditions

    @property
    def why_no_votes(self) -> str:
        """Why groups of readers are not scored, if they are not."""
        return NO_VOTES if self.has_marks and self.data.has_parts(*self.conditions) else ""

    def mean(
        self, metric: str, condition: str, k: int = 1, *, control: bool = False
    ) -> Interval | None:
        table = self.control_groups if control else self.groups
        names, rows = list(table), table.to_numpy(object)[table["k"].to_numpy() == k].tolist()
        for row in (dict(zip(names, one, strict=True)) for one in rows):
            if (row["metric"], row["condition"]) == (metric, condition):
                return Interval(row["mean"], row["low"], row["high"], why=row["why_no_interval"])
        return None

    def contrast(self, kind: str, metric: str, k: int = 1) -> Interval | None:
        """A row of `contrasts`, in the last condition."""
        wanted = [kind, k, metric, self.conditions[-1]]
        rows = (row for row in self.contrasts.to_numpy().tolist() if row[:4] == wanted)
        return next((Interval(*row[4:]) for row in rows), None)

    def effect(self, kind: str, metric: str, arm: str = "", against: str = "") -> Interval | None:
        rows = self.effects[EFFECT_COLUMNS].drop(columns="readers").to_numpy().tolist()
        wanted = [kind, arm, against, metric]
        return next((Interval(*row[4:]) for row in rows if row[:4] == wanted), None)


def analyze(
    data: StudyData,
    *,
    method: str = "recommended",
    seed: int = 0,
    progress: Progress | None = None,
    exploratory: bool = True,
    cores: SpareCores | None = None,
) -> Results:
    """Runs the analysis. Without `exploratory` it stops at the primary result, which is quick."""

    def report(step: str, percent: float) -> None:
        if progress:
            progress(step, int(percent), 100)

    chosen = Method(method, seed)
    check_readers_are_people(data)
    design = (
        design_of_answers(data)
        if data.answers_only
        else find_design(data, without_non_users=chosen.is_published)
    )
    if not design.main.readers:
        raise InputError(
            "The published method leaves out readers who kept the AI off, and that is everyone "
            "here. Use the recommended method."
        )
    results, panel = Results(data, chosen, design), design.main
    report("Comparing readers", 0)
    planned = data.settings.primary
    of_cells = planned is not None and planned.endpoint in CELL_ENDPOINTS
    if not (of_cells or chosen.is_published):
        results.primary = primary_of_outcomes(data, design, chosen)
    aided, spare = _aided_readings(data), cores or SpareCores()
    if has_scores := data.truth is not None and not data.answers_only:
        advice = advice_in(data, aided)
        cell_map = _cell_map(data, panel.sets, advice)
        votes = _begin_votes(results, cell_map, advice, spare) if exploratory else None
    if exploratory:
        results.flow = flow(data, design)
        results.participants = participants(data, design)
        results.forms = form_summary(data, design)
        results.form_changes = form_changes(data, design)
        results.outcomes = analyze_outcomes(data, design, seed)
        _add_conditions(results)
    if data.answers_only:
        if of_cells and not chosen.is_published and data.truth is not None:
            results.primary = PrimaryResult(planned) if planned else None
        report("Done", 100)
        return results
    if has_scores:
        per_image = single_readers.count_readers(cell_map, chosen.rule)
        if not chosen.is_published:
            results.samples = samples_of(data, design, per_image, chosen)
        if of_cells and results.samples:
            results.primary = primary_of_cells(data, design, cell_map, results.samples, chosen)
    if not exploratory:
        return results
    if results.samples:
        results.effects = effects(design, results.samples, _has_reliance(data, panel))
        if data.is_named:
            results.effects = named_effects(data, design, results.effects, results.by_condition)
    results.timing = timing(data, panel, chosen)
    if len(aided) and data.settings.condition(aided["condition"].iat[0]).boxes:
        results.ai_use = ai_use(data, aided, panel.readers, chosen)
    candidates = {r.condition: find_candidates(data, r.readings, panel.readers) for r in panel.sets}
    _add_agreement(results, candidates)
    report("Listing cells", 10)
    _add_cells(results)
    if has_scores and votes:
        report("Scoring readers", 15)
        _add_single_readers(results, cell_map, advice, per_image)
        report("Trying other rules", 25)
        if len(panel.readers) > 1:
            _add_panel_rules(results, candidates)
        # Other cores start with the first of these, so this one starts with the last.
        results.thresholds = votes.thresholds()
        report("Voting", 40)
        small = votes.small()
        report("Voting", 60)
        _add_groups(results, cell_map, advice, small | votes.large())
        _add_sensitivity_analyses(results, cell_map, advice)
    report("Done", 100)
    return results


def check_readers_are_people(data: StudyData) -> None:
    if data.provenance.is_export or len(data.readers) <= _MANY_READERS:
        return
    tables = data.all_readings if data.lists_readings else data.marks, data.image_answers
    read = {pair for table in tables for pair in zip(table["reader"], table["image"], strict=True)}
    if _MANY_READERS < len(read) == len({reader for reader, _ in read}):
        raise InputError(
            f"There are {len(read):,} readers, and each has read one image. Check that the "
            "reader column names people, not readings."
        )


def _aided_readings(data: StudyData) -> pd.DataFrame:
    """Each reader's first of each image in the pair's condition with `data.ai`."""
    names = [name for name in data.pair_of_cells if data.settings.condition(name).aided][-1:]
    return data.readings[data.readings["condition"].isin(names)].drop_duplicates(READER_IMAGE)


def _add_conditions(results: Results) -> None:
    data, design, method = results.data, results.design, results.method
    results.counting = counting(data, design, method.rule)
    every = ByCondition(data, design, method.rule, results.counting)
    results.by_condition = every.outcomes()
    if not data.is_named:
        return
    results.relied_against = every.relied_against()
    columns = [*single_readers.RELIANCE_COLUMNS, *EVENT_KINDS, "condition"]
    results.reliance = _flagged(results, every.reader_reliance().reindex(columns=columns))
    readers = tuple(sorted(counted_readers(data, design)))
    for name, own in in_time(data.readings).groupby("condition"):
        if (condition := data.settings.condition(name)).boxes:
            first = own.drop_duplicates(READER_IMAGE)
            use = ai_use(data.with_ai(condition.ai), first, readers, method)
            results.ai_use_by_condition[name] = use
    read = np.asarray(data.read_grid(data.readings).any(axis=0))
    alone = {
        name: ai_alone(data.with_ai(name), ai.proposals, method.rule, read).points
        for name, ai in data.ais.items()
        if ai.proposals is not None and data.truth is not None
    }
    if alone:
        results.ais = _stack(alone).rename(columns={"condition": "ai"})


def _flagged(results: Results, table: pd.DataFrame) -> pd.DataFrame:
    """With each reader's status. A column `condition` comes last."""
    about = results.participants[["reader", "status", "simulated"]]
    table = table.astype({"reader": about["reader"].dtype}).merge(about, on="reader", how="left")
    return table[sorted(table.columns, key=lambda name: name == "condition")]


def _cell_map(data: StudyData, sets: Sequence[ReadingSet], advice: Advice) -> CellMap:
    readings = [one.readings for one in sets]
    if len(sets) == 1:
        return map_cells(data, readings)
    return map_cells(data, readings, advice.shown, relied_on(data, *sets))


def _stack(by_condition: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(by_condition, names=["condition"]).reset_index(0).reset_index(drop=True)


def _has_reliance(data: StudyData, panel: Panel) -> bool:
    """Whether the pair is an unaided condition, and one that followed it and showed proposals."""
    if data.ai is None or [one.aided for one in panel.sets] != [False, True]:
        return False
    shows_cells = data.settings.condition(panel.conditions[1]).shows_cells
    return shows_cells and (not data.is_named or bool(relied_on(data, *panel.sets).any()))


def _add_agreement(results: Results, candidates: dict[str, Candidates]) -> None:
    data, panel = results.data, results.design.main
    counts = {one.condition: counts_of(data, one.readings, panel.readers) for one in panel.sets}

    def each(table: Callable[[Candidates, Array], pd.DataFrame]) -> pd.DataFrame:
        return _stack({key: table(found, counts[key]) for key, found in candidates.items()})

    results.densities = each(lambda found, counts: densities(data, found, counts))
    results.consensus = each(lambda one, _: one.table.assign(votes=one.votes)[one.majority])
    if len(panel.readers) > 1:
        results.agreement = each(lambda found, counts: pd.DataFrame([agreement(found, counts)]))
        results.sequential = each(lambda found, _: sequential_panels(found, results.method.seed))


def _add_panel_rules(results: Results, candidates: dict[str, Candidates]) -> None:
    data, panel, tables = results.data, results.design.main, {}
    for one in panel.sets:
        own = one.readings[np.isin(data.reader_numbers(one.readings), panel.readers)]
        overlap = data.scored_by(own, least=2) if data.has_scopes else None
        found = candidates[one.condition]
        tables[one.condition] = whole_panel_rules(data, found, results.method.rule, overlap)
    results.panel_rules = _stack(tables)


def _add_cells(results: Results) -> None:
    data, panel = results.data, results.design.main
    cells, readers = find_cells(data, results.method.rule), list(panel.readers)
    results.cells = cell_table(data, cells)
    for one in panel.sets:
        votes = cells.marked_in(data, one.readings)[readers].sum(axis=0)
        voters = cells.read_in(data, one.readings)[readers].sum(axis=0)
        results.cells[f"votes_{one.condition}"] = votes
        results.cells[f"share_{one.condition}"] = ratio(votes, voters)
    for one in _other_sets(results):
        votes = cells.marked_in(data, one.readings).sum(axis=0)
        results.cells[f"votes_{one.condition}"] = votes
        results.cells[f"share_{one.condition}"] = ratio(
            votes, cells.read_in(data, one.readings).sum(axis=0)
        )


def _other_sets(results: Results) -> list[ReadingSet]:
    """The readings with marks that count in named conditions outside the pair."""
    data = results.data
    return [
        one
        for one in (results.design.counted if data.is_named else ())
        if one.condition in set(data.readings["condition"]) - set(results.conditions)
    ]


def _add_single_readers(
    results: Results, cell_map: CellMap, advice: Advice, per_image: CountArrays
) -> None:
    data, design, method = results.data, results.design, results.method
    panel = design.main
    results.scores = _flagged(results, single_readers.stage_scores(data, method.rule))
    if design.pairs and data.ai is not None and not data.is_named:
        paired = cell_map if _has_reliance(data, panel) else _cell_map(data, design.pairs, advice)
        counts = (
            per_image if paired is cell_map else single_readers.count_readers(paired, method.rule)
        )
        results.reliance = _flagged(results, single_readers.reader_reliance(data, paired, counts))
    if data.ai is not None:
        read = np.asarray(cell_map.read[list(panel.readers)].any(axis=0))
        results.ai = ai_alone(data, data.ai, method.rule, read)
    results.subgroups = subgroups(data, panel, per_image, method)
    if data.ai is None or (data.is_named and not _has_reliance(data, panel)):
        results.subgroups = results.subgroups[~results.subgroups["metric"].isin(RELIANCE)]
    results.ratings = ratings(data, panel)
    results.calibration = calibration(data, panel, method)
    results.areas = single_readers.reader_areas(results.ratings)
    if len(panel.sets) == 2:
        tests = single_readers.tests_between_conditions(data, panel, per_image, results.ratings)
        results.obuchowski_rockette = tests
    if others := _other_sets(results):
        sets = sorted(
            [*panel.sets, *others],
            key=lambda one: [*data.condition_names, one.condition].index(one.condition),
        )
        if len((every := ratings(data, replace(panel, sets=tuple(sets)))).images):
            results.ratings, results.areas = every, single_readers.reader_areas(every)


class _Votes(NamedTuple):
    """The longest parts of the analysis. Each gives its result once it is there."""

    large: Callable[[], Voting]
    small: Callable[[], Voting]
    thresholds: Callable[[], pd.DataFrame]


def _begin_votes(results: Results, cell_map: CellMap, advice: Advice, cores: SpareCores) -> _Votes:
    data, method, panel = results.data, results.method, results.design.main
    pools = advice.pools(panel.readers) if _has_reliance(data, panel) else None
    results.pools = pools or ()
    sizes = [1] if results.why_no_votes else group_sizes(len(panel.readers))
    about = cell_map, data.case_of_image, method, panel.readers, pools
    larger, smaller = [k for k in sizes if k > LARGEST_K], [k for k in sizes if k <= LARGEST_K]
    return _Votes(
        cores.begin(vote_groups, *about, larger) if larger else Voting,
        cores.begin(vote_groups, *about, smaller),
        cores.begin(small_group_thresholds, cell_map, panel.readers, panel.conditions, method)
        if len(sizes) > 1
        else pd.DataFrame,
    )


def _add_groups(results: Results, cell_map: CellMap, advice: Advice, voting: Voting) -> None:
    data, design, method, panel = results.data, results.design, results.method, results.design.main
    control: Voting | None = None
    if design.control:
        readers, sham = design.control.readers, advice.sham(panel.readers, design.control.readers)
        unaided, sizes = (
            _cell_map(data, design.control.sets, sham),
            range(1, (1 if results.why_no_votes else LARGEST_K) + 1, 2),
        )
        has_floor = _has_reliance(data, panel) and len(design.control.sets) == 2
        like_pools = sham.pools(readers) if has_floor else None
        control = vote_groups(unaided, data.case_of_image, method, readers, like_pools, sizes)
        results.control_groups = summaries.group_means(control, design.control)
    results.groups = summaries.group_means(voting, panel)
    is_arm = design.kind in ("control", "parallel")
    results.contrasts = summaries.contrasts(voting, panel, control, is_arm)
    minutes = results.timing.minutes if results.timing else {}
    results.runs = summaries.correctness_runs(data, voting, panel, minutes)
    results.reliance_runs = summaries.reliance_runs(data, voting)
    last = results.runs[results.runs["condition"] == panel.conditions[-1]]
    results.time_cost = time_cost(sample_of_runs(last), with_p=method.is_published)
    if results.ai:
        beside = summaries.ai_beside_groups(data, panel, cell_map.read, results.ai, method.rule)
        results.beating_ai = summaries.beating_the_ai(voting, panel, beside)
    if method.is_published:
        results.published_tests = summaries.published_tests(voting, panel)


def sample_of_runs(runs: pd.DataFrame, most: int = 100) -> pd.DataFrame:
    """Every single reader, and for each larger k a fixed random choice of its groups."""
    shuffled = runs.iloc[np.random.default_rng(0).permutation(len(runs))]
    return shuffled[(shuffled.groupby("k").cumcount() < most) | (shuffled["k"] == 1)].sort_index()


def _add_sensitivity_analyses(results: Results, cell_map: CellMap, advice: Advice) -> None:
    data, design, panel = results.data, results.design, results.design.main
    non_users = design.non_users if panel.is_aided else ()
    others = {
        "Without non-users of the AI": tuple(r for r in panel.readers if r not in non_users),
        "With non-users of the AI": design.started if design.nobody_finished else design.finished,
        "With unfinished readers": tuple(
            r for r in design.started if r in panel.readers or r not in design.finished
        ),
    }
    tables = []
    for who, readers in others.items():
        if readers and readers != panel.readers:
            pools = advice.pools(readers) if _has_reliance(data, panel) else None
            sizes = (1,) if results.why_no_votes else (1, 3)
            voting = vote_groups(
                cell_map, data.case_of_image, results.method, readers, pools, sizes
            )
            means = summaries.group_means(voting, replace(panel, readers=readers))
            tables.append(means.assign(who=who))
    if tables:
        main = results.groups[results.groups["k"] <= 3].assign(who="Main analysis")
        results.sensitivity_analyses = pd.concat([main, *tables], ignore_index=True)
