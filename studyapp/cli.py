"""The `metaphase` command: Django's management commands, with a shorter front page."""

import gc
import os
import sys
from tempfile import TemporaryDirectory

USAGE = """\
Metaphase runs studies of how pathologists work with AI.

  metaphase demo              make a ready study and serve it
  metaphase serve             serve your studies
  metaphase study …           create, amend, simulate, export, lock and archive a study
  metaphase analyze           turn a study folder into a report, figures and tables
  metaphase vote              write the majority of a study folder's readers
  metaphase createsuperuser   make a researcher's account
  metaphase detect            find mitoses in images or slides
  metaphase detector …        train and evaluate a detector, build its example bank
  metaphase allocator …       learn who should read what, or repeat an experiment on it
  metaphase convert           turn another tool's annotations into a table of truth
  metaphase power             plan how many readers and cases a study needs
  metaphase worker            run background jobs in a process of their own
  metaphase scheduler         send mail and do the upkeep, when workers run on Redis
  metaphase backup            copy the whole installation into one file, while it runs
  metaphase restore           verify a backup and bring it back, on either database
  metaphase mail resume       send mail again after a restore
  metaphase account …         reset a second factor, or let an account pick the server's slides

Add --help to any of them. `metaphase help` also lists Django's own commands.
"""

# These work on files alone, so the server's settings cannot stop them.
ON_FILES = ("allocator", "convert", "detect", "detector", "help", "power", "vote")
# These use no model or URL either, which take half a second to load.
WITHOUT_APPS = ("vote",)
SERVER_VARIABLES = ("METAPHASE_", "DATABASE_URL", "REDIS_URL", "EMAIL_")


def main() -> None:
    # Imports are late, since every process that a command starts loads this module too.
    if (arguments := sys.argv[1:])[:1] != ["analyze"]:
        return _through_django(arguments)
    # Else its idle threads spin, on the cores that the other processes need.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    from studyapp.management import analyze_folder

    return analyze_folder.main(arguments[1:])


def _through_django(arguments: list[str]) -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "studyapp.settings")
    if arguments and f"  metaphase {arguments[0]} " in USAGE:
        # Until the command begins. Collecting would take a third of the time that its code loads.
        gc.disable()
    from importlib.metadata import version

    from django.core.management import execute_from_command_line, load_command_class

    if arguments in ([], ["-h"], ["--help"]):
        sys.stdout.write(USAGE)
    elif arguments == ["--version"]:
        print(version("metaphase"))
    elif arguments[0] in ON_FILES or arguments[-1] in ("-h", "--help"):
        for name in [name for name in os.environ if name.startswith(SERVER_VARIABLES)]:
            del os.environ[name]
        with TemporaryDirectory(prefix="metaphase-") as nothing:
            os.environ["METAPHASE_DATA"] = nothing
            if arguments[0] in WITHOUT_APPS:
                load_command_class("studyapp", arguments[0]).run_from_argv(
                    ["metaphase", *arguments]
                )
            else:
                execute_from_command_line(["metaphase", *arguments])
    else:
        execute_from_command_line(["metaphase", *arguments])
