"""Django's SMTP settings, from EMAIL_URL and EMAIL_FROM. A slip in either stops the command."""

from email.utils import formataddr, parseaddr
from typing import Any
from urllib.parse import urlparse

import environ

# SMTP alone: django-environ's other schemes would write readers' links to a file or a log.
DEFAULT_PORTS = {"smtp": 25, "smtp+tls": 587, "smtp+ssl": 465}


def mail_settings(url: str, sender: str) -> dict[str, Any]:
    try:
        parts = urlparse(url.strip())
        port = parts.port or DEFAULT_PORTS[parts.scheme]
        usable = parts.scheme in DEFAULT_PORTS and parts.hostname and "@" not in parts.fragment
    except (KeyError, ValueError):
        usable = False
    if not usable:
        # The value is not repeated, as it holds a password.
        raise SystemExit(
            "EMAIL_URL must look like smtp+tls://USER:PASSWORD@HOST:587, or start with "
            "smtp+ssl:// or smtp://. In a password, write # as %23, / as %2F and ? as %3F."
        )
    name, address = parseaddr(sender)
    if "@" not in address.strip("@") or not address.isascii():
        raise SystemExit(
            "EMAIL_URL is set, so set EMAIL_FROM to the sender of the mail, such as "
            "'Study team <studies@example.org>'."
        )
    return environ.Env.email_url_config(parts) | {
        "EMAIL_PORT": port,
        "DEFAULT_FROM_EMAIL": formataddr((name, address)),
    }
