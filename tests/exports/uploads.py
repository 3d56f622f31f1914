"""Importing a study as its page does."""

from unittest import mock

from django.core.files.uploadedfile import SimpleUploadedFile

from tests.support import run_open_jobs


def run_queued_jobs():
    """On the test's own connection, which may be inside its transaction."""
    with mock.patch("studyapp.jobs.tasks.run.close_old_connections"):
        run_open_jobs()


def send(client, content, part_bytes=2**20, **fields):
    for offset in range(0, len(content), part_bytes):
        part = SimpleUploadedFile("part", content[offset : offset + part_bytes])
        sent = {"identity": "theirs.zip/1/1", "size": len(content), "offset": offset, "part": part}
        client.post("/import/part", sent)
    return client.post("/import", {"identity": "theirs.zip/1/1", **fields})


def outcome(client, sent):
    run_queued_jobs()
    return client.get(sent.url)


def upload(client, content, **more):
    return outcome(client, send(client, content, **more))
