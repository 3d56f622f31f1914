"""A model folder's description of itself. Imports no torch: the web process reads it."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

from studyapp.disk import atomic_write
from studyapp.domain.errors import InputError
from studyapp.domain.hashing import json_hash
from studyapp.domain.sensitivity import SENSITIVITIES
from studyapp.formats.files.checksums import file_hash

STARTER_MODEL = Path(__file__).parent / "starter"
MANIFEST_FILE = "manifest.json"
WEIGHTS_FILE = "weights.safetensors"
FORMAT = 1


def case_key(case: str) -> tuple[str, ...]:
    """Normalises a case, so that "MIDOG21_094.tiff", "midog21-94" and "midogpp-094" are equal."""
    text = re.sub(r"\.(tiff?|svs|ndpi|mrxs|png|jpe?g)$", "", case.strip().casefold())
    # The MIDOG releases number their shared slides alike.
    text = re.sub(r"^midog[ _-]?(\+\+|pp|(20)?2[12](?=\D))?", "midog", text)
    parts = re.findall(r"\d+|[^\W\d_]+", text)
    return tuple(part.lstrip("0") or "0" for part in parts) or (text,)


@dataclass(frozen=True)
class Seen:
    """The cases that a model has seen, and the `pixel_hash` of each image."""

    cases: tuple[str, ...] = ()
    image_hashes: tuple[str, ...] = ()

    def among(self, cases: Iterable[str], image_hashes: Iterable[str]) -> list[str]:
        keys, hashes = set(map(case_key, self.cases)), set(self.image_hashes)
        found = [case for case in cases if case_key(case) in keys]
        found += [digest for digest in image_hashes if digest in hashes]
        return list(dict.fromkeys(found))

    def __or__(self, other: "Seen") -> "Seen":
        return Seen(
            tuple(sorted({*self.cases, *other.cases})),
            tuple(sorted({*self.image_hashes, *other.image_hashes})),
        )


@dataclass(frozen=True)
class Scoring:
    """How the networks' outputs make a cell's logit. A model keeps the way it was calibrated in."""

    views: int = 4
    """How many turned and mirrored views of the cell the classifier's logit is averaged over."""
    proposer_weight: float = 0.0
    """That much of the proposer's logit is added."""
    edge_penalty: float = 0.0
    """The logits taken from a cell that the image's edge cuts in half. Less is taken for less."""
    bfloat16: bool = False
    """Whether a CPU that has bfloat16 may use it."""

    def __post_init__(self) -> None:
        if self.views not in (2, 4) or min(self.proposer_weight, self.edge_penalty) < 0:
            raise ValueError("scoring needs 2 or 4 views, and no negative weight")


@dataclass(frozen=True)
class Manifest:
    name: str
    mpp: float
    window_px: int
    """The side of the square that the classifier scores, in the model's pixels."""
    input_px: int
    """The side to which that square is enlarged for EfficientNet."""
    classes: tuple[str, ...]
    """A card's bars: the kinds of mitosis, then "Not mitosis"."""
    thresholds: tuple[float, ...]
    """From the lowest sensitivity to the highest."""
    gate: float
    """The proposer's logit from which a peak is passed to the classifier."""
    calibration: tuple[float, float]
    """The slope and offset that turn a cell's logit into that of a probability."""
    weights_sha256: str
    training: Seen = Seen()
    """What the weights were fitted to."""
    validation: Seen = Seen()
    """What only chose the thresholds or measured the model."""
    record: dict[str, Any] = field(default_factory=dict)
    """How it was made, for people to read."""
    scoring: Scoring = Scoring()

    def as_json(self) -> dict[str, Any]:
        # Not `asdict`, which takes a tenth of a second to copy each image's hash.
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        content = {name: dict(vars(v)) if is_dataclass(v) else v for name, v in values.items()}
        if self.scoring == Scoring():  # A model that does not state it keeps its hash.
            del content["scoring"]
        return content

    @cached_property
    def sha256(self) -> str:
        """The model's identity: its weights and every field here."""
        return json_hash(self.as_json())


def write_manifest(folder: Path, manifest: Manifest) -> None:
    content = {"format": FORMAT, "sha256": manifest.sha256, **manifest.as_json()}
    with atomic_write(folder / MANIFEST_FILE) as file:
        file.write(json.dumps(content, indent=1).encode() + b"\n")


def read_manifest(folder: Path) -> Manifest:
    path, weights = folder / MANIFEST_FILE, folder / WEIGHTS_FILE
    if not (path.is_file() and weights.is_file()):
        raise InputError(
            f"{folder}: this is not a model folder, which holds {MANIFEST_FILE} and "
            f"{WEIGHTS_FILE}. Make one with `metaphase detector train`."
        )
    try:
        content = json.loads(path.read_bytes())
        if content.pop("format") != FORMAT:
            raise InputError(f"{path}: another version of Metaphase wrote this model. Use that.")
        stated_sha256 = content.pop("sha256")
        manifest = _from_json(content)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{path}: the manifest is damaged ({error!r}). Copy the model again."
        ) from error
    if manifest.sha256 != stated_sha256:
        raise InputError(
            f"{path}: the manifest was changed after it was written. Copy the model again; "
            "for other thresholds, use `metaphase detector calibrate`."
        )
    if file_hash(weights) != manifest.weights_sha256:
        raise InputError(
            f"{weights}: the weights do not match the hash in the manifest. Copy the model again."
        )
    return manifest


def _from_json(content: dict[str, Any]) -> Manifest:
    for name in ("classes", "thresholds", "calibration"):
        content[name] = tuple(content[name])
    for name in ("training", "validation"):
        content[name] = Seen(tuple(content[name]["cases"]), tuple(content[name]["image_hashes"]))
    content["scoring"] = Scoring(**content.get("scoring", {}))
    manifest = Manifest(**content)
    falling = all(high > low for high, low in pairwise((1, *manifest.thresholds, 0)))
    if len(manifest.thresholds) != len(SENSITIVITIES) or not falling:
        raise ValueError("thresholds must be five falling values between 0 and 1")
    return manifest
