import io
import json
import shutil
import subprocess
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command

from studyapp.analysis.results import analyze
from studyapp.formats.files.checksums import files_in, write_checksums
from studyapp.formats.study_data import read_study_data
from studyapp.formats.tables.writer import write_table
from studyapp.models import Study
from studyapp.reports.csv_tables import data_tables
from tests.exports.uploads import outcome, upload
from tests.governance.support import at, exported, files_of, locked, logged, named_reader, staff
from tests.support import ANSWERS, DOT, bring_to, read_csv, read_current

NAMES = ["Quintessa Zarubin", "Oyelaran Fitzwilliam"]


def zip_of(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.slow
def test_an_archive_names_nobody_and_gives_the_same_results_elsewhere(
    small_study, tmp_path, researcher
):
    study = small_study(practice=1)
    for number, name in enumerate(NAMES):
        reader = bring_to(named_reader(study, name, f"{name.split()[1]}@clinic.example".lower()))
        read_current(reader, [DOT, (20, 20)][number:])
        bring_to(reader, stage=2, finished=True)
    lock_hash = locked(study)
    call_command("study", "archive", study.slug, "--out", tmp_path)
    archive = tmp_path / f"{study}-archive.zip"
    with pytest.raises(CommandError, match="already exists"):
        call_command("study", "archive", study.slug, "--out", archive)

    files = files_of("", archive.read_bytes())
    for table in ("readers", "readings", "marks", "events"):
        for form in ("/", ".csv"):
            answer = researcher.get(f"/api/v1/studies/{study}/{table}{form}")
            files[table + form] = answer.getvalue()
            assert b"R02" in files[table + form]
    files["export"] = b"".join(
        files_of("", researcher.get(at("export", study)).getvalue()).values()
    )
    assert study.readers.get(code="R01").contact.institution == ANSWERS["institution"]
    for word in (*" ".join(NAMES).split(), "clinic.example", ANSWERS["institution"]):
        assert [name for name, data in files.items() if word.lower().encode() in data.lower()] == []

    shutil.unpack_archive(archive, tmp_path / "unpacked")
    top = tmp_path / "unpacked" / study.slug
    assert subprocess.run(["sha256sum", "--quiet", "-c", "SHA256SUMS"], cwd=top).returncode == 0
    expected = ["audit.csv", "data/dictionary.csv", "data/study.toml", "images/0003.png"]
    assert set(expected) < set(files_in(top))
    assert lock_hash in (top / "report" / "report.html").read_text()
    assert "report/report.docx" in files_in(top)

    call_command("study", "import", archive, "--slug", "copy")
    copy = Study.objects.get(slug="copy")
    again = exported(copy, tmp_path / "again")
    call_command("study", "verify", again, "--hash", lock_hash)
    pixels = study.images.filter(practice=False).values_list("name", "pixel_hash")
    assert list(copy.images.values_list("name", "pixel_hash")) == list(pixels)
    assert logged(copy)[0] == ("a test (imported)", "lock data", lock_hash)
    tables = data_tables(analyze(read_study_data(again)))
    assert len(tables["scores"]) == 4
    for name, table in tables.items():
        rows = table.to_numpy(object, na_value=None).tolist()
        write_table(tmp_path / "table.csv", list(table.columns), rows)
        assert read_csv(tmp_path / "table.csv") == read_csv(top / "report" / f"{name}.csv"), name

    shutil.copyfile(top / "images" / "0001.png", top / "images" / "0002.png")
    with pytest.raises(CommandError, match=r"0002\.png has been changed"):
        call_command("study", "import", top, "--slug", "damaged")
    write_checksums(top / "SHA256SUMS", set(files_in(top)) - {"SHA256SUMS"})
    with pytest.raises(CommandError, match="not the pixels that were read"):
        call_command("study", "import", top, "--slug", "forged")
    assert Study.objects.count() == 2


def test_an_export_zipped_again_on_a_mac_imports_in_parts_in_the_browser(study, owner):
    bring_to(named_reader(study), finished=True)
    lock_hash = locked(study)
    files = files_of("", owner.get(at("export", study)).getvalue())
    litter = {"__MACOSX/._x": "", f"{study}/.DS_Store": ""}
    content = zip_of({name[1:]: data for name, data in files.items()} | litter)
    colleague = staff(None, "colleague")
    assert lock_hash in upload(colleague, content, part_bytes=len(content) // 3).text
    copy = colleague.user.studies.get()
    assert (copy.slug, copy.lock_hash) == (f"{study}-2", lock_hash)
    manifests = [
        json.loads(files_of("", client.get(at("export", s)).getvalue())[f"/{s}/export.json"])
        for client, s in ((owner, study), (colleague, copy))
    ]
    for fact in ("protocol_hash", "truth", "ai", "lock", "closed_at"):
        assert manifests[0][fact] and manifests[0][fact] == manifests[1][fact]


def test_a_bad_upload_names_its_cause_and_leaves_nothing(transactional_db, settings, tmp_path):
    settings.DATA_DIR = tmp_path
    client = staff(None, "colleague")
    for content, cause in (
        (b"image,x,y\n", "not a ZIP file"),
        (zip_of({"../images.csv": ""}), "could lead outside"),
        (zip_of({"holiday/notes.txt": ""}), "images.csv"),
    ):
        page = upload(client, content)
        assert "was not imported" in page.text and cause in page.text
        assert str(settings.DATA_DIR) not in page.text
    assert Study.objects.get().kind == "arriving" and files_in(settings.DATA_DIR / "imports") == []
    assert not list(settings.DATA_DIR.glob("studies/*"))


def test_an_upload_goes_on_where_it_broke_off_and_is_its_senders_own(db):
    def send(client, offset, part, size=6):
        sent = {"identity": "x", "size": size, "offset": offset}
        return client.post("/import/part", sent | {"part": SimpleUploadedFile("p", part)}).json()

    client, other = staff(None, "one"), staff(None, "other")
    parts = [(0, b"abc"), (0, b"abc"), (5, b"f"), (0, b""), (3, b"def")]
    assert [send(client, *part)["received"] for part in parts] == [3, 3, 3, 3, 6]
    assert send(other, 0, b"") == {"received": 0}
    assert "over the limit of 20 GB" in send(other, 0, b"", size=20 * 2**30 + 1)["detail"]
    for sender in (client, other):
        assert "not a ZIP file" in outcome(sender, sender.post("/import", {"identity": "x"})).text
