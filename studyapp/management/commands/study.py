from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser
from django.utils import timezone
from rich.console import Console
from rich.progress import track

from studyapp.disk import atomic_write
from studyapp.domain.errors import InputError, Refused
from studyapp.exports.services.study_export import study_export
from studyapp.exports.services.study_import import opened_and_checked, study_import
from studyapp.formats.study.study_file import read_text
from studyapp.governance.selectors import close_cautions, data_lock_cautions
from studyapp.governance.services.amendments import consent_revise, image_withdraw, study_close
from studyapp.governance.services.archive import archive_write
from studyapp.governance.services.corrections import (
    count_correct,
    pixel_size_correct,
    text_correct,
    wash_out_correct,
)
from studyapp.governance.services.data_lock import data_lock_take
from studyapp.management.base import Group, Options
from studyapp.management.installation import base_url, migrate, operator, study_named
from studyapp.models import Study, StudyKind
from studyapp.reading.selectors.links import reader_link, readers_with_links
from studyapp.reading.services.readers import readers_add
from studyapp.reading.services.simulation import study_simulate
from studyapp.setup.selectors.deletion_preview import added_work, study_contents
from studyapp.setup.selectors.launch_check import advice
from studyapp.setup.services.study_create import study_create
from studyapp.studies.selectors.amendments import changes_since_launch
from studyapp.studies.selectors.assistant import assistant_is_complete
from studyapp.studies.services.audit import audit_record
from studyapp.studies.services.deletion import throwaway_study_delete

_TEMPLATES = sorted(
    file.name.removesuffix(".toml") for file in (files("studyapp") / "study_templates").iterdir()
)


def _audit(study: Study | None, action: str, detail: str = "") -> None:
    audit_record(study=study, by=operator(), action=action, detail=detail, now=timezone.now())


_AMENDMENT_DETAILS = {"image": "pixel-size", "stage": "wash-out", "area-mm2": "cut-offs"}


class Command(Group):
    help = "Create, run, lock, export, archive and import a study."

    def add_subcommands(self) -> None:
        parser = self.subcommand("init", self.init, "Write a study file to start from.")
        parser.add_argument("file", nargs="?", type=Path, default=Path("study.toml"))
        parser.add_argument("--template", choices=_TEMPLATES, default="default")

        parser = self.subcommand("create", self.create, "Create a study from a study file.")
        parser.add_argument("file", type=Path, metavar="STUDY.toml")
        parser.add_argument("--slug", help="in place of the file's, to make a copy for a rehearsal")
        parser.add_argument(
            "--replace", action="store_true", help="redefine a study in which nobody has enrolled"
        )

        parser = self.subcommand("import", self.import_, "Bring in a study folder or an archive.")
        parser.add_argument("source", type=Path, metavar="FOLDER_OR_ZIP")
        parser.add_argument("--slug", help="by default, the folder's or the archived study's name")
        parser.add_argument("--title", default="", help="in place of the one in its study.toml")

        parser = self.subcommand("verify", self.verify, "Check an export or archive by its hashes.")
        parser.add_argument("source", type=Path, metavar="FOLDER_OR_ZIP")
        parser.add_argument("--hash", help="the data lock's hash, as it was quoted")

        parser = self.on_a_study("links", "Print the readers' personal links.")
        parser.add_argument("--add", type=int, metavar="N", help="add N readers, and print theirs")

        parser = self.on_a_study("simulate", "Have simulated readers take the study.")
        parser.add_argument("--readers", type=int, required=True, metavar="N")

        parser = self.on_a_study("amend", "Change one thing in a launched study, on the record.")
        change = parser.add_mutually_exclusive_group(required=True)
        change.add_argument("--withdraw-image", metavar="NAME")
        change.add_argument("--consent", type=Path, metavar="FILE")
        change.add_argument("--pixel-size", type=float, metavar="UM", help="in µm per pixel")
        change.add_argument("--wash-out", type=float, metavar="DAYS")
        change.add_argument("--preset", metavar="NAME", help="grade counts by this preset")
        change.add_argument("--cut-offs", nargs="+", metavar="N", help='such as 2 "> 20"')
        change.add_argument("--title", metavar="TEXT")
        change.add_argument("--contact", metavar="TEXT")
        change.add_argument("--instructions", type=Path, metavar="FILE")
        parser.add_argument(
            "--image",
            nargs="+",
            action="extend",
            metavar="NAME",
            help="whose pixel size it is; by default all",
        )
        parser.add_argument("--area-mm2", type=float, help="the area that the cut-offs are for")
        parser.add_argument(
            "--stage", type=int, help="which the wash-out precedes, if there are more than two"
        )
        parser.add_argument("--reason", required=True)

        parser = self.on_a_study("close", "End all reading for good, and release held feedback.")
        parser.add_argument("--yes", action="store_true", help="even if readers have not finished")

        parser = self.on_a_study("export", "Write the study's tables to a folder.")
        parser.add_argument("--out", type=Path, required=True, metavar="FOLDER")
        parser.add_argument("--images", action="store_true", help="write the test images too")
        parser.add_argument(
            "--truth-version", type=int, default=0, metavar="N", help="in place of the one in force"
        )

        parser = self.on_a_study("lock", "Close the study, and fix its data under a hash for good.")
        parser.add_argument("--yes", action="store_true", help="even if something is unfinished")

        parser = self.on_a_study("archive", "Write data, images, report and log as one ZIP file.")
        parser.add_argument("--out", type=Path, required=True, metavar="FILE")

        parser = self.on_a_study("delete", "Delete an imported study, or a simulated rehearsal.")
        parser.add_argument("--yes", action="store_true", help="even if it holds people's work")

    def on_a_study(self, name: str, summary: str) -> CommandParser:
        parser = self.subcommand(name, getattr(self, name), summary)
        parser.add_argument("slug")
        return parser

    def init(self, options: Options) -> None:
        path = options["file"] / "study.toml" if options["file"].is_dir() else options["file"]
        if path.exists():
            raise InputError(f"{path} already exists. Give another name.")
        template = files("studyapp") / "study_templates" / f"{options['template']}.toml"
        path.write_bytes(template.read_bytes())
        self.stdout.write(f"Wrote {path}. Edit it, then run: metaphase study create {path}")

    def create(self, options: Options) -> None:
        migrate()
        console = Console(stderr=True)
        study = study_create(
            path=options["file"],
            slug=options["slug"],
            replace=options["replace"],
            track=partial(track, description="Images", console=console, transient=True),
            tell=self.stdout.write,
        )
        _audit(study, "replace from a study file" if options["replace"] else "create")
        images = study.images.filter(withdrawn=False)
        tests, practice = (images.filter(practice=flag).count() for flag in (False, True))
        self.stdout.write(f'Created "{study}", with {tests} test and {practice} practice images.')
        if findings := advice(study):
            self.stdout.write("Worth a look. To change it, edit the file and add --replace:")
            self.stdout.write("\n".join(f"  - {finding.text}" for finding in findings))
        if not assistant_is_complete(study):
            self.stdout.write("Its proposals and cards will be computed once a worker runs.")
        self.stdout.write(f"For real readers:  metaphase study links {study} --add 5")
        self.stdout.write(f"Or to rehearse:    metaphase study simulate {study} --readers 10")

    def import_(self, options: Options) -> None:
        migrate()
        study = study_import(
            source=options["source"],
            title=options["title"],
            slug=options["slug"],
            by=operator(),
            now=timezone.now(),
            warn=self.stderr.write,
            note=self.stderr.write,
        )
        images = list(study.images.all())
        with_pixels = sum(image.has_pixels for image in images)
        self.stdout.write(f'Imported "{study}": {len(images)} images, {with_pixels} with pixels.')
        if study.lock_hash:
            self.stdout.write(f"Its data match their lock, whose hash is {study.lock_hash}")
        self.stdout.write(f"Run metaphase serve, and open {base_url()}/studies/{study}/")

    def verify(self, options: Options) -> None:
        with opened_and_checked(options["source"]) as found:
            quoted = (options["hash"] or "").strip().lower()
            if found.lock is None and (quoted or not found.is_archive):
                raise InputError(f"{options['source']} has no data lock to check.")
            if found.lock and quoted not in ("", found.lock.hash):
                raise InputError(f"These data have another hash: {found.lock.hash}")
        if found.is_archive:
            self.stdout.write("Every file of the archive matches its hash.")
        if found.lock:
            self.stdout.write(f"The data are as they were locked. Their hash is {found.lock.hash}")
        else:
            self.stdout.write("The data had not been locked.")

    def links(self, options: Options) -> None:
        study = study_named(options["slug"])
        if options["add"] is None:
            readers = list(readers_with_links().filter(study=study))
        else:
            readers = readers_add(study=study, count=options["add"])
            _audit(study, "add readers", ", ".join(map(str, readers)))
        if not readers:
            raise Refused(f'"{study}" has no readers yet. Add some with --add N.')
        _audit(study, "download", "readers' links")
        for reader in readers:
            self.stdout.write(f"{reader}  {reader_link(reader, base_url())}")
        if not settings.PUBLIC_URL:
            self.stderr.write("These are for this computer. Set METAPHASE_URL for another address.")

    def simulate(self, options: Options) -> None:
        study = study_named(options["slug"])
        readers = study_simulate(study=study, count=options["readers"], now=timezone.now())
        _audit(study, "simulate readers", str(len(readers)))
        self.stdout.write(f'{len(readers)} simulated readers took "{study}".')
        if not assistant_is_complete(study):
            self.stdout.write("They will read the stages with AI when its job has finished.")

    def amend(self, options: Options) -> None:
        given = {name for name, value in options.items() if value is not None}
        for detail, setting in _AMENDMENT_DETAILS.items():
            if detail.replace("-", "_") in given and setting.replace("-", "_") not in given:
                raise InputError(f"--{detail} goes with --{setting}.")
        study, reason, now = study_named(options["slug"]), options["reason"], timezone.now()
        signed: dict[str, Any] = {"study": study, "reason": reason, "by": operator(), "now": now}
        if "withdraw_image" in given:
            image_withdraw(name=options["withdraw_image"], **signed)
        elif "consent" in given:
            consent_revise(text=read_text(options["consent"]), **signed)
        elif "pixel_size" in given:
            pixel_size_correct(names=options["image"] or [], mpp=options["pixel_size"], **signed)
        elif "wash_out" in given:
            if "stage" not in given and len(study.protocol.stages) > 2:
                raise InputError("Say with --stage which stage the wash-out comes before.")
            stage = options["stage"] if "stage" in given else 2
            wash_out_correct(stage=stage, days=options["wash_out"], **signed)
        elif keys := given & {"preset", "cut_offs", "area_mm2"}:
            count_correct(count={key: options[key] for key in keys}, **signed)
        elif "instructions" in given:
            text_correct(kind="instructions", value=read_text(options["instructions"]), **signed)
        else:
            kind = "title" if "title" in given else "contact"
            text_correct(kind=kind, value=options[kind], **signed)
        change = changes_since_launch(study)[-1]
        self.stdout.write(f"Recorded. {change.what}\n{change.effect}".strip())

    def close(self, options: Options) -> None:
        study, now = study_named(options["slug"]), timezone.now()
        if (cautions := close_cautions(study)) and not options["yes"]:
            raise Refused(" ".join([*cautions, "To close it all the same, add --yes."]))
        study_close(study=study, now=now)
        _audit(study, "close")
        self.stdout.write(f'Closed "{study}".')

    def export(self, options: Options) -> None:
        study, out = study_named(options["slug"]), options["out"]
        study_export(
            study=study,
            out=out,
            now=timezone.now(),
            with_images=options["images"],
            truth_version=options["truth_version"],
        )
        _audit(study, "download", "the export")
        self.stdout.write(f'Wrote "{study}" to {out}.')

    def lock(self, options: Options) -> None:
        study = study_named(options["slug"])
        cautions = (
            [] if study.is_locked or study.kind == StudyKind.IMPORTED else data_lock_cautions(study)
        )
        if cautions and not options["yes"]:
            raise Refused(" ".join([*cautions, "To lock the data all the same, add --yes."]))
        lock_hash = data_lock_take(study=study, by=operator(), now=timezone.now())
        self.stdout.write(f'Locked "{study}". The hash of its data is {lock_hash}')

    def archive(self, options: Options) -> None:
        study, out = study_named(options["slug"]), options["out"]
        out = out / f"{study}-archive.zip" if out.is_dir() else out
        if out.exists():
            raise InputError(f"{out} already exists. Give another name.")
        with atomic_write(out, overwrite=False) as file:
            archive_write(study=study, out=file, now=timezone.now())
        _audit(study, "download", "the archive")
        self.stdout.write(f'Archived "{study}" in {out}.')

    def delete(self, options: Options) -> None:
        study = study_named(options["slug"])
        if not (study.is_rehearsal or study.kind == StudyKind.IMPORTED):
            raise Refused(f'"{study}" is not a rehearsal with simulated readers, so it stays.')
        if (study.kind == StudyKind.IMPORTED or added_work(study)) and not options["yes"]:
            raise Refused(
                f'"{study}" holds {study_contents(study)}. To delete it all for good, add --yes.'
            )
        throwaway_study_delete(study=study)
        _audit(
            None,
            "delete imported study" if study.kind == StudyKind.IMPORTED else "delete rehearsal",
            study.slug,
        )
        self.stdout.write(f'Deleted "{study}".')
