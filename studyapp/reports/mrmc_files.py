"""The files for iMRMC and RJafroc, with every condition in which readers made marks."""

from pathlib import Path

from studyapp.analysis.design import Panel
from studyapp.analysis.measures.roc_ratings import Ratings, ratings
from studyapp.analysis.results import Results
from studyapp.analysis.treatment import REPEAT
from studyapp.formats.mrmc.imrmc import write_imrmc
from studyapp.formats.mrmc.rjafroc import fits_rjafroc, write_rjafroc
from studyapp.formats.tables.writer import write_table


def write_mrmc_files(rated: Ratings | None, folder: Path, notice: str) -> None:
    if not (rated and len(rated.image_of_lesion)):
        return
    fits = fits_rjafroc(rated)
    if not (fits or rated.has_both_kinds):
        return
    folder.mkdir()
    if fits:
        write_rjafroc(folder / "rjafroc.xlsx", rated, notice)
    if rated.has_both_kinds:
        write_imrmc(folder / "study.imrmc", rated, notice)
    names = {"modality": rated.conditions, "reader": rated.readers, "case": rated.images["image"]}
    key = [(kind, n, name) for kind, some in names.items() for n, name in enumerate(some, 1)]
    write_table(folder / "key.csv", ["kind", "number", "name"], key)


def exported_ratings(results: Results) -> Ratings | None:
    """Of the images that everyone read, unless readers were given different ones by design."""
    data, crossed = results.data, results.ratings
    if not crossed or not (data.is_named or data.has_parts()):
        return crossed
    sets = tuple(
        s for s in results.design.counted if s.readings.index.isin(data.readings.index).all()
    )
    names = [one.condition for one in sets]
    is_whole = set(names) - {REPEAT} <= set(crossed.conditions) and len(crossed.images)
    if is_whole and not data.has_parts(*names):
        return crossed
    readers = {number for one in sets for number in data.reader_numbers(one.readings).tolist()}
    return ratings(data, Panel(sets, tuple(sorted(readers))), partial=True)
