"""Queueing and sending mail. A message is one row, and only one worker can claim it."""

import smtplib
import threading
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from email.utils import parseaddr

from django.conf import settings
from django.core.mail import EmailMessage, get_connection
from django.core.mail.backends.base import BaseEmailBackend
from django.db.models import QuerySet

from studyapp.domain.errors import Refused
from studyapp.domain.people import one_line
from studyapp.models import Mail, Reader, Study
from studyapp.outages import when_possible
from studyapp.selectors.links import reader_link
from studyapp.selectors.monitor import contact_of, readers_progress
from studyapp.selectors.recruiting import (
    is_still_true,
    mail_due,
    mail_is_set,
    mail_link_base,
    mailable_readers,
    recruitment_of,
)
from studyapp.services.mail_text import mail_text

# The wait between tries doubles from one round of upkeep up to this many.
LONGEST_WAIT = 16
# Held from a claim until its outcome is stored, so that a worker can end between two messages.
handing_over = threading.Lock()


def mails_queue(*, owed: Iterable[tuple[Reader, str, int]], now: datetime) -> int:
    """Takes each reader with the kind and number of their message, and says how many have one.

    With no mail server nothing is queued, so nothing stale goes out when one is set.
    """
    if not mail_is_set() or not (owed := list(owed)):
        return 0
    allowed = set(mailable_readers().filter(study=owed[0][0].study_id).values_list("pk", flat=True))
    mails = [
        Mail(
            contact=contact, reader=reader, kind=kind, number=number, queued_at=now, next_try_at=now
        )
        for reader, kind, number in owed
        if reader.pk in allowed and (contact := contact_of(reader))
    ]
    Mail.objects.bulk_create(mails, ignore_conflicts=True)
    return len(mails)


def mails_queue_due(*, now: datetime) -> None:
    if not mail_is_set():
        return
    for study in Study.objects.filter(readers__in=mailable_readers()).distinct():
        if mail_link_base(recruitment := recruitment_of(study)):
            rows = readers_progress(study, now)
            owed = [(row.reader, *due) for row in rows if (due := mail_due(row, recruitment, now))]
            mails_queue(owed=owed, now=now)


def mails_retry(*, reader: Reader, now: datetime) -> None:
    """For mail that was refused, or whose worker died before the server had answered."""
    troubled = [mail.pk for mail in reader.mails.all() if mail.needs_a_person(now)]
    if not troubled:
        raise Refused(f"No mail to {reader} has failed.")
    Mail.objects.filter(pk__in=troubled).update(
        state=Mail.State.WAITING, queued_at=now, next_try_at=now, tries=0, sent_at=None, error=""
    )


def mails_send(*, now: datetime) -> None:
    if not mail_is_set():
        return
    ready = Mail.objects.filter(state=Mail.State.WAITING, next_try_at__lte=now)
    for study in Study.objects.filter(readers__mails__in=ready).distinct():
        # Listed first, so that what is known of each reader is newer than their mail.
        mails = list(ready.filter(reader__study=study))
        rows = {row.reader.pk: row for row in readers_progress(study, now)}
        for mail in mails:
            this = ready.filter(pk=mail.pk)
            if not is_still_true(mail, rows[mail.reader_id]):
                this.delete()
            elif this.exists() and (trouble := _deliver(this, now)):
                _put_off(ready, trouble, now)
                return


def _deliver(this: QuerySet[Mail], now: datetime) -> str | None:
    """Gives what is wrong with the server, if that would stop other messages too."""
    connection = get_connection()
    try:
        # Before the claim: a worker that ends while the server is down has taken nothing.
        connection.open()
    except (OSError, UnicodeError) as error:
        return _reason(error)
    else:
        with handing_over:
            return _hand_over(this, connection, now)
    finally:
        with suppress(OSError):
            connection.close()


def _hand_over(this: QuerySet[Mail], connection: BaseEmailBackend, now: datetime) -> str | None:
    mail = this.select_related("contact", "reader__study").first()
    if mail is None:
        return None
    message, token = _message(mail)
    allowed = mailable_readers().filter(link_counter=mail.reader.link_counter)
    if not this.filter(reader__in=allowed).update(state=Mail.State.SENDING, sent_at=now):
        return None
    # Its outcome waits for the database. Left unknown, a person might send it a second time.
    claimed = Mail.objects.filter(pk=mail.pk)
    try:
        connection.send_messages([message])
    except (OSError, ValueError) as error:
        # A spam filter may quote the link that it objects to.
        reason = _reason(error).replace(token, "…")[:500]
        if _is_final(error):
            when_possible(lambda: claimed.update(state=Mail.State.FAILED, error=reason))
            return None
        when_possible(lambda: _put_off(claimed, reason, now))
        return reason if isinstance(error, smtplib.SMTPSenderRefused) else None
    when_possible(lambda: claimed.update(state=Mail.State.SENT, error=""))
    return None


def _message(mail: Mail) -> tuple[EmailMessage, str]:
    reader = mail.reader
    recruitment = recruitment_of(reader.study)
    link = reader_link(reader, mail_link_base(recruitment))
    had_a_link = bool(reader.enrolled_at) or reader.mails.filter(state=Mail.State.SENT).exists()
    text = mail_text(
        reader.study,
        mail,
        name=mail.contact.name,
        link=link,
        note=recruitment.invitation_note,
        again=reader.link_counter > 1 and had_a_link,
    )
    domain = parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2]
    # The same at every try, so a mailbox can drop a copy that followed a broken connection.
    headers = {"Message-ID": f"<{mail.message_id}@{domain}>", "Auto-Submitted": "auto-generated"}
    # No name goes into a header.
    message = EmailMessage(text.subject, text.body, to=[mail.contact.email], headers=headers)
    return message, link.partition("#")[2]


def _answer(error: Exception) -> tuple[int, bytes | str] | None:
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        return next(iter(error.recipients.values()))
    if isinstance(error, smtplib.SMTPResponseException):
        return error.smtp_code, error.smtp_error
    return None


def _reason(error: Exception) -> str:
    if (answer := _answer(error)) is None:
        return one_line(str(error)) or type(error).__name__
    code, words = answer
    return one_line(
        f"{code} {words.decode(errors='replace') if isinstance(words, bytes) else words}"
    )


def _is_final(error: Exception) -> bool:
    """A refusal of this one message for good. A refused sender is the operator's to mend."""
    if not isinstance(error, OSError):
        return True
    answer = _answer(error)
    return bool(answer and answer[0] >= 500 and not isinstance(error, smtplib.SMTPSenderRefused))


def _put_off(mails: QuerySet[Mail], reason: str, now: datetime) -> None:
    for tries in set(mails.values_list("tries", flat=True)):
        wait = timedelta(seconds=settings.UPKEEP_SECONDS * min(2**tries, LONGEST_WAIT))
        mails.filter(tries=tries).update(
            state=Mail.State.WAITING,
            sent_at=None,
            error=reason,
            tries=tries + 1,
            next_try_at=now + wait,
        )
