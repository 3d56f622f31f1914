"""What is asked after each block of a stage, and what is left for the stage's end."""

from itertools import takewhile
from typing import NamedTuple

from django.db.models import BooleanField, ExpressionWrapper, Q

from studyapp.domain.questionnaires import Questionnaire, When
from studyapp.domain.ready_forms import READY_FORMS
from studyapp.models import Reading, Sitting
from studyapp.studies.selectors.prepared import Prepared, Slot

_READINGS = Prepared(
    Reading.objects.filter(sitting=Slot("sitting"), block__gt=0)
    .annotate(is_open=ExpressionWrapper(Q(completed_at=None), BooleanField()))
    .values_list("block", "is_open", "image__withdrawn")
    .distinct()
)


class BlockForms(NamedTuple):
    """The forms that follow one block. Their answers belong to its condition."""

    number: int
    condition: str
    asked: Questionnaire


def _block_forms(sitting: Sitting) -> list[BlockForms]:
    reader, protocol = sitting.reader, sitting.reader.study.protocol
    forms = protocol.stage(sitting.stage).after.forms
    if not (forms and sitting.sequence and reader.study.asks_after_blocks):
        return []
    blocks = protocol.schedule.blocks(sitting.stage, reader.arm, sitting.sequence)
    if len(blocks) == 1:
        return []
    # A control arm may read several blocks in one condition, and is asked after the last.
    last = {block.condition: number for number, block in enumerate(blocks, 1)}
    following = []
    for condition, number in last.items():
        has_ai = protocol.ai_of(condition) is not None
        if own := tuple(form for form in forms if has_ai or not READY_FORMS[form].about_ai):
            following.append(BlockForms(number, condition, Questionnaire(forms=own)))
    return sorted(following, key=lambda block: block.number)


def unanswered_blocks(sitting: Sitting) -> list[BlockForms]:
    """In order, whether or not they have been read. It makes no query."""
    return [block for block in _block_forms(sitting) if block.number > sitting.blocks_answered]


def blocks_read(sitting: Sitting) -> set[int]:
    """The blocks of which the reader has read something, and has nothing left to read."""
    rows = _READINGS.all(sitting=sitting.pk)
    unread = {block for block, is_open, withdrawn in rows if is_open and not withdrawn}
    return {block for block, is_open, _ in rows if not is_open} - unread


def images_just_read(sitting: Sitting, block: BlockForms) -> int:
    """How many images in a row, up to that block's last, were read in its condition."""
    read = sitting.readings.filter(block__range=(1, block.number)).exclude(completed_at=None)
    # By position, so that an image with two passes goes by its second.
    last = dict(read.order_by("position", "pass_number").values_list("position", "condition"))
    return len(list(takewhile(lambda name: name == block.condition, reversed(last.values()))))


def stage_questionnaire(sitting: Sitting, when: When) -> Questionnaire:
    """What is asked before or after the whole stage: all but the forms that follow its blocks."""
    reader = sitting.reader
    asked = reader.study.protocol.questionnaire(sitting.stage, when, reader.arm)
    if when == "before" or not (blocks := _block_forms(sitting)):
        return asked
    moved = {form for block in blocks for form in block.asked.forms}
    return asked.model_copy(update={"forms": tuple(f for f in asked.forms if f not in moved)})
