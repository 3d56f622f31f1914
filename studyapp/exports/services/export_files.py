"""The files of a study's export, each made only as it is read. See docs/exports.md.

They come from the database, from the folder that a data lock wrote, or from an import.
"""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import tomli_w

from studyapp.ai.selectors import validation_cases
from studyapp.domain.errors import InputError, Refused
from studyapp.exports.coded_folder import write_coded
from studyapp.exports.tables import TABLES
from studyapp.exports.tables.answers import CaseTruth
from studyapp.exports.tables.dictionary import dictionary_csv, stated_meanings
from studyapp.exports.tables.truth import Equivocal, Truth, TruthRegions
from studyapp.formats.files.checksums import files_in
from studyapp.formats.files.pieces import Files, pieces_of
from studyapp.formats.study import data_lock
from studyapp.formats.study.data_lock import DICTIONARY, MANIFEST, json_text, read_json
from studyapp.formats.study.provenance import truth_tables_hash
from studyapp.formats.tables.writer import unescape
from studyapp.models import Assistant, Study, StudyKind, TruthVersion
from studyapp.routing.selectors.stage import routed_stage
from studyapp.studies.selectors.assistant import assistants_of
from studyapp.studies.selectors.snapshot import snapshot
from studyapp.studies.services.study_files import scratch_folder
from studyapp.truth.selectors.versions import chosen_truth, truth_version

FORMAT = 1
_FACTS = (
    *("protocol_hash", "frozen_at", "closed_at", "truth", "ai", "thresholds_chosen_on"),
    *("withdrawn_after_lock", "lock_with_another_truth"),
)

# By the name of a file, its bytes in pieces.
Contents = dict[str, Iterable[bytes]]


def export_files(
    *, study: Study, now: datetime, truth_version: int = 0, images: Sequence[str] = ()
) -> Files:
    """Gives each file's name and content, all of one moment. Read each in full before the next.

    The export holds, and is scored by, that version of the truth; by default the one in force.
    Its manifest also lists `images`. Any refusal is raised by this call.
    """
    if study.is_draft:
        raise Refused(f'"{study}" is a draft, and has no data yet.')
    if is_on_disk(study, truth := chosen_truth(study, truth_version)):
        require_lock_intact(study)

    def files() -> Files:
        with _opened(study, truth, now, images=images) as contents:
            yield from sorted(contents.items())

    return files()


def export_file(*, study: Study, name: str, now: datetime) -> Iterator[bytes] | None:
    """One of those files, or None if the export has none of that name."""
    require_lock_intact(study)
    with _opened(study, None, now, only=name) as contents:
        if (found := find_file(contents, name)) is None:
            return None

    # It is opened again, because the caller could write no audit entry inside the snapshot.
    def pieces() -> Iterator[bytes]:
        with _opened(study, None, now, only=name) as contents:
            yield from contents[found]

    return pieces()


def find_file(names: Iterable[str], name: str) -> str | None:
    """Finds a name, in another letter case if it has to: an import may have Truth.csv."""
    alike = [one for one in names if one.lower() == name.lower()]
    return name if name in alike else next(iter(alike), None)


def is_on_disk(study: Study, truth: TruthVersion | None = None) -> bool:
    """Whether the tables come from files. A lock wrote them under the truth in force."""
    is_locked = bool(study.lock_hash) and truth in (None, truth_version(study))
    return is_locked or study.kind == StudyKind.IMPORTED


def locked_tables(study: Study) -> Path:
    """The folder that is written once, at the lock, so that no upgrade can move the hash."""
    return study.imported_tables if study.kind == StudyKind.IMPORTED else study.folder / "locked"


def require_lock_intact(study: Study) -> None:
    if not study.lock_hash:
        return
    refusal = Refused(
        f'The locked tables of "{study}" on this server no longer match their hash. Restore '
        f"{locked_tables(study)} from a backup."
    )
    try:
        lock = data_lock.check_lock(locked_tables(study))
    except InputError as error:
        raise refusal from error
    if lock is None or lock.hash != study.lock_hash:
        raise refusal


@contextmanager
def folder_on_disk(study: Study, only: str = "") -> Iterator[Path]:
    """The locked tables, or a copy of an import's under codes, which may hold `only` one file."""
    if study.lock_hash:  # Only Metaphase locks data, and its own tables name no reader.
        yield locked_tables(study)
        return
    # Not in the system's temporary folder, which may be memory.
    with scratch_folder(study) as folder:
        source = study.imported_tables
        write_coded(source, folder, seed=study.seed, protocol=study.protocol, only=only)
        yield folder


@contextmanager
def _opened(
    study: Study,
    truth: TruthVersion | None,
    now: datetime,
    *,
    images: Sequence[str] = (),
    only: str = "",
) -> Iterator[Contents]:
    """Opens the export's files. With `only`, it may leave out all the others."""
    only = "" if only.lower() in (MANIFEST, DICTIONARY) else only  # These two list the others.
    if is_on_disk(study, truth):
        with folder_on_disk(study, only) as folder:
            contents: Contents = {name: pieces_of(folder / name) for name in files_in(folder)}
            if not study.lock_hash:
                contents.setdefault(DICTIONARY, _dictionary_of(folder))
            stated = read_json(folder / MANIFEST) | read_json(folder / data_lock.LOCK_RECORD)
            facts = _facts(study, None) | {name: stated[name] for name in _FACTS if name in stated}
            yield contents | _manifest(study, facts, now, [*contents, *images])
    else:
        with snapshot():
            current = Study.objects.get(pk=study.pk)
            contents = database_contents(current, truth)
            facts = {} if only else database_facts(current, truth)
            yield contents | _manifest(study, facts, now, [*contents, *images])


def _dictionary_of(folder: Path) -> Iterator[bytes]:
    names, tables = files_in(folder), {}
    for name in names:
        if name.lower().endswith(".csv"):
            with (folder / name).open(encoding="utf-8-sig", errors="replace", newline="") as file:
                header = list(map(unescape, next(csv.reader(file), [])))
            tables[name] = stated_meanings(name, header)
    yield from map(str.encode, dictionary_csv(names, tables))


def database_contents(study: Study, truth: TruthVersion | None) -> Contents:
    """Every file but the manifest. Read them inside the snapshot in which this is called."""
    tables = {f"{t.name}.csv": t for t in (kind(study, truth) for kind in TABLES) if t.exists()}
    protocol = {"slug": study.slug, **study.protocol.model_dump(exclude_none=True)}
    texts: dict[str, Iterable[str]] = {
        **{name: table.csv() for name, table in tables.items()},
        **{f"consent-{c.version}.txt": [c.text + "\n"] for c in study.consent_texts.all()},
        "study.toml": [tomli_w.dumps(protocol)],
    }
    if stage := routed_stage(study):
        settings = ("budget", "least_share", "vote_below", "idle_days", "routed_at")
        team = {
            "trained_on": stage.version.study.slug,
            "team_version": stage.version.number,
            "model_hash": stage.version.report["model"]["hash"],
        }
        texts["routing.json"] = [json_text(team | {key: getattr(stage, key) for key in settings})]
    meanings = {name: table.meanings() for name, table in tables.items()}
    texts[DICTIONARY] = dictionary_csv(texts, meanings)
    return {name: map(str.encode, text) for name, text in texts.items()}


def write_contents(files: Iterable[tuple[str, Iterable[bytes]]], folder: Path) -> None:
    for name, pieces in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("wb") as file:
            file.writelines(pieces)


def database_facts(study: Study, truth: TruthVersion | None) -> dict[str, Any]:
    """What the manifest and the lock's record say of the study."""
    every = (kind(study, truth) for kind in (Truth, Equivocal, CaseTruth, TruthRegions))
    tables, newest = [table for table in every if table.exists()], truth_version(study)
    if newest is None or not tables:
        return _facts(study, None)
    # The hash is of what a reader of the files will find in them.
    with TemporaryDirectory() as folder:
        write_contents(((f"{t.name}.csv", map(str.encode, t.csv())) for t in tables), Path(folder))
        tables_hash = truth_tables_hash(Path(folder))
    held = truth or newest
    about = {"version": held.number, "hash": held.digest, "source": held.source}
    return _facts(study, about | {"newest": newest.number, "tables_hash": tables_hash})


def _facts(study: Study, truth: object) -> dict[str, Any]:
    assistants = assistants_of(study)
    return {
        "protocol_hash": study.protocol_hash,
        "frozen_at": study.frozen_at,
        "closed_at": study.closed_at,
        "truth": truth,
        "ai": _ai_facts(assistants) if assistants else None,
        "thresholds_chosen_on": _thresholds_chosen_on(assistants) if assistants else None,
    }


def _ai_facts(assistants: list[Assistant]) -> dict[str, Any]:
    """Of the first AI, with any others by name under `others`."""
    fields = ("model_name", "model_hash", "bank_hash", "frozen_at", "frozen_hash")
    facts = {one.name: {name: getattr(one, name) or None for name in fields} for one in assistants}
    first = facts.pop(assistants[0].name)
    return first | ({"others": facts} if facts else {})


def _thresholds_chosen_on(assistants: list[Assistant]) -> list[str] | None:
    try:
        return sorted({case for one in assistants for case in validation_cases(one)})
    except InputError:  # A damaged model must not keep readers' work from being exported.
        return None


def _manifest(study: Study, facts: dict[str, Any], now: datetime, files: list[str]) -> Contents:
    manifest = {
        "format": FORMAT,
        "metaphase": version("metaphase"),
        "study": study.slug,
        "exported_at": now,
        **facts,
        "lock": None,
    }
    if study.lock_hash:
        key = "lock" if data_lock.LOCK_LIST in files else "lock_with_another_truth"
        manifest[key] = {"hash": study.lock_hash, "locked_at": study.locked_at}
        since = study.readers.filter(withdrawn_at__gte=study.locked_at)
        manifest.setdefault("withdrawn_after_lock", list(since.values_list("code", flat=True)))
    manifest["files"] = sorted({*files, MANIFEST})
    return {MANIFEST: [json_text(manifest).encode()]}
