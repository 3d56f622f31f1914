from argparse import ArgumentTypeError
from pathlib import Path
from typing import TYPE_CHECKING

from django.core.management.base import CommandParser
from rich.console import Console
from rich.table import Table

from allocation.errors import AllocationError
from allocation.goal import AIMS, DEFAULT_BUDGET, DEFAULT_PRICE
from studyapp.domain.errors import InputError
from studyapp.management import base
from studyapp.management.base import Options
from studyapp.management.detector_options import add_device_option
from studyapp.vision.install import require_ai

if TYPE_CHECKING:
    import pandas as pd

_MOST = 100
_TRIO_BUDGET = 1.8
_MEASURES = {
    "accuracy": ("Accuracy", ".1%"),
    "f1": ("F1", ".3f"),
    "reads": ("Reads", ".2f"),
    "classifier_share": ("Classifier's share", ".1%"),
}
# Each experiment's summary, and what its --data holds.
_EXPERIMENTS = {
    "cifar100": ("Teams of 2 to 10 simulated experts on CIFAR-100.", "features.npz"),
    "diversity": ("Two simulated experts whose knowledge overlaps less and less.", "features.npz"),
    "tweets": ("Teams of 2 to 20 simulated experts on offensive tweets.", "tweets.csv"),
    "nih": ("Pairs of radiologists on chest X-rays.", "Google's labels and the PNG images"),
    "atypical": ("Pairs of pathologists on atypical mitoses.", "patches.csv and its images"),
    "trios": ("Trios of readers, with no classifier, against their majority.", "cells.csv"),
}


class Command(base.Group):
    help = "Learn who should decide what, a classifier or one of several experts."

    def add_subcommands(self) -> None:
        train = self.subcommand("train", self.train, "Fit a team on your own tables.")
        for name, holds in {
            "features": "a CSV with id and columns of numbers, or a .npy in the order of LABELS",
            "labels": "a CSV with id, label and, to keep a case's instances together, case",
            "answers": "a CSV with id, expert and answer, or with id and a column for each expert",
        }.items():
            train.add_argument(name, metavar=name.upper(), type=Path, help=holds)
        train.add_argument("--out", type=Path, required=True, metavar="DIR")
        train.add_argument(
            "--method", default="default", help="default, hemmer (the paper's) or a baseline"
        )
        train.add_argument(
            "--aim", choices=AIMS, help="default: f1 if one class is rare, and otherwise accuracy"
        )
        train.add_argument("--target", metavar="LABEL", help="whose F1 (default: the rarest class)")
        _add_budget(train, DEFAULT_BUDGET)
        train.add_argument(
            "--price",
            type=_amount,
            default=DEFAULT_PRICE,
            help="the least that one more read an instance must add (default: %(default)s)",
        )
        train.add_argument("--cap", type=_count, metavar="N", help="the most reads of one instance")
        train.add_argument("--seed", type=_seed, default=0, metavar="N")
        add_device_option(train)

        benchmark = self.subcommand("benchmark", self.benchmark, "Repeat an experiment.")
        experiments = benchmark.add_subparsers(dest="name", required=True, metavar="NAME")
        for name, (summary, holds) in _EXPERIMENTS.items():
            parser = experiments.add_parser(name, help=summary, description=summary)
            parser.add_argument(
                "--data", type=Path, required=True, metavar="DIR", help=f"a folder with {holds}"
            )
            parser.add_argument("--out", type=Path, required=True, metavar="DIR")
            _add_experiment_options(parser, name)

    def handle(self, *args: object, **options: object) -> None:
        require_ai("The allocator needs PyTorch, which is not installed.")
        try:
            super().handle(*args, **options)
        except AllocationError as error:
            raise InputError(str(error)) from error

    def train(self, options: Options) -> None:
        from studyapp.management.allocator_train import train_team

        train_team(options, Console(width=100, highlight=False))

    def benchmark(self, options: Options) -> None:
        from studyapp.management.allocator_benchmark import run_benchmark

        Console(width=100).print(_overview(run_benchmark(options)["summary"]))
        self.stdout.write(f"Wrote the tables and figures to {options['out']}.")


def _add_experiment_options(parser: CommandParser, name: str) -> None:
    if name in ("cifar100", "tweets"):
        parser.add_argument("--experts", type=_counts, metavar="2,5", help="only these team sizes")
    if name == "diversity":
        parser.add_argument("--runs", type=_counts, metavar="1,6", help="only these, of 1 to 11")
    if name == "tweets":
        encoder = parser.add_mutually_exclusive_group()
        encoder.add_argument("--glove", type=Path, metavar="FILE", help="such as glove.6B.100d.txt")
        encoder.add_argument(
            "--encoder", help="a Hugging Face model or its folder (default: all-MiniLM-L6-v2)"
        )
    if name in ("nih", "atypical"):
        encoder = parser.add_mutually_exclusive_group()
        encoder.add_argument(
            "--encoder",
            default="resnet18.a1_in1k",
            help="a timm model or its folder (default: %(default)s)",
        )
        encoder.add_argument(
            "--features", type=Path, metavar="FILE", help="a CSV or .npz, in place of the images"
        )
    if name in ("nih", "atypical", "trios"):
        aim = "accuracy" if name == "nih" else "f1"
        parser.add_argument("--aim", choices=AIMS, default=aim, help="default: %(default)s")
    _add_budget(parser, _TRIO_BUDGET if name == "trios" else DEFAULT_BUDGET)
    if name == "nih":
        parser.add_argument(
            "--shared",
            type=int,
            default=800,
            metavar="N",
            help="a pair must share more images than this (default: %(default)s)",
        )
    parser.add_argument(
        "--seeds", type=_count, default=5, metavar="N", help="how many (default: 5)"
    )
    parser.add_argument("--methods", type=_words, metavar="default,hemmer", help="only these")
    parser.add_argument(
        "--missing",
        type=_share,
        default=0.0,
        metavar="0.7",
        help="hide this share of the experts' answers from training and validation",
    )
    parser.add_argument(
        "--epochs",
        type=_count,
        metavar="N",
        help="train the paper's methods this long, without stopping early",
    )
    add_device_option(parser)


def _add_budget(parser: CommandParser, default: float) -> None:
    parser.add_argument(
        "--budget",
        type=_amount,
        default=default,
        metavar="READS",
        help="the most reads an instance, on average (default: %(default)s)",
    )


def _overview(summary: "pd.DataFrame") -> Table:
    from studyapp.reports.allocator_tables import METHOD_NAMES

    shown = [name for name in _MEASURES if name in summary]
    means = summary.groupby("method")[shown].mean()
    table = Table("Method", *(_MEASURES[n][0] for n in shown), title="Means of all runs", box=None)
    for method, name in METHOD_NAMES.items():
        if method in means.index:
            table.add_row(name, *(format(means.loc[method, n], _MEASURES[n][1]) for n in shown))
    return table


def _words(text: str) -> list[str]:
    return list(dict.fromkeys(word.strip().lower() for word in text.split(",") if word.strip()))


def _count(text: str, least: int = 1, most: int = _MOST) -> int:
    if not text.isdecimal() or not least <= int(text) <= most:
        raise ArgumentTypeError(f'"{text}" is not a whole number from {least} to {most}')
    return int(text)


def _counts(text: str) -> list[int]:
    return sorted(set(map(_count, _words(text))))


def _seed(text: str) -> int:
    return _count(text, 0, 2**32 - 1)


def _amount(text: str) -> float:
    try:
        if 0 <= (amount := float(text)) < float("inf"):
            return amount
    except ValueError:
        pass
    raise ArgumentTypeError(f'"{text}" is not a number from 0, such as 0.5')


def _share(text: str) -> float:
    try:
        if 0 <= (share := float(text)) < 1:
            return share
    except ValueError:
        pass
    raise ArgumentTypeError(f'"{text}" is not a share from 0 to below 1, such as 0.7')
