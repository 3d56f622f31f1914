import argparse
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.utils import timezone

from studyapp.accounts.selectors import demo_researcher_link
from studyapp.management import base
from studyapp.management.installation import migrate
from studyapp.management.server import add_address_arguments, listen, serve, yield_to_readers
from studyapp.reading.selectors.links import reader_link
from studyapp.site.services import demo_prepare, demo_reader, slide_demo_prepare
from studyapp.studies.selectors.assistant import assistant_is_complete


class Command(base.Command):
    help = "Make a ready study with the slug demo, serve it, and print two links to it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--images", type=Path, metavar="FOLDER", help="a study folder, in place of drawn tissue"
        )
        parser.add_argument(
            "--model",
            metavar="DIR",
            help='a detector, or "starter", in place of the folder\'s ai.csv',
        )
        parser.add_argument("--slide-for", metavar="URL", help=argparse.SUPPRESS)
        add_address_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        if url := options["slide_for"]:
            signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # So that no half of it stays.
            yield_to_readers()
            reader = demo_reader(study=slide_demo_prepare(now=timezone.now()))
            self.say(f"  On a slide:  {reader_link(reader, url)}")
            return
        listener = listen(options["host"], options["port"])
        migrate()
        study = demo_prepare(images=options["images"], model=options["model"], say=self.say)
        reader = demo_reader(study=study)

        def announce(url: str) -> None:
            if not assistant_is_complete(study):
                self.say("The detector is working on stage 2. You can start stage 1 now.")
            if not options["images"]:
                self.say("A link for counting on a drawn slide will follow the two below.")
            self.say("\nThe demo is running; Ctrl-C stops it.\n")
            self.say(f"  Reader:      {reader_link(reader, url)}")
            self.say(f"  Researcher:  {demo_researcher_link(url)}")
            if options["images"]:
                return
            # In a process of its own, so that the first visitor's pages do not wait for it.
            command = [sys.executable, "-m", "studyapp", "demo", f"--slide-for={url}"]
            drawing = children.enter_context(subprocess.Popen(command, start_new_session=True))
            children.callback(drawing.terminate)
            threading.Thread(target=drawing.wait, daemon=True).start()

        with ExitStack() as children:
            serve(listener, announce)

    def say(self, line: str) -> None:
        self.stdout.write(line + "\n")
        self.stdout.flush()
