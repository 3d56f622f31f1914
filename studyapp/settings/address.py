"""Where readers reach the server, and which proxy stands between."""

import re
from contextlib import suppress
from ipaddress import IPv6Address, ip_address

from studyapp.settings.variables import is_loopback, split_url

DEFAULT_PORTS = {"http": 80, "https": 443}


def public_url(url: str, *, plain_http: bool) -> str:
    """Spelled as a browser spells an origin, because forms are checked against it."""
    if not url:
        return ""
    parts = split_url(url)
    host = _host(parts.hostname or "") if parts else None
    if not parts or not host or parts.scheme not in DEFAULT_PORTS or "@" in parts.netloc:
        raise SystemExit(
            "METAPHASE_URL must be the address that readers open, such as https://study.example.org"
        )
    port = "" if parts.port in (None, DEFAULT_PORTS[parts.scheme]) else f":{parts.port}"
    origin = f"{parts.scheme}://{host}{port}"
    if parts.path.strip("/") or parts.query:
        raise SystemExit(
            f"METAPHASE_URL cannot have a path: Metaphase needs a name to itself, such as {origin}"
        )
    if parts.scheme == "http" and not (plain_http or is_loopback(host.strip("[]"))):
        raise SystemExit(
            "METAPHASE_URL starts with http://, so anyone on the network could read passwords and "
            "links. Use https:// and a proxy with TLS, or accept it with METAPHASE_PLAIN_HTTP=yes."
        )
    return origin


def _host(name: str) -> str | None:
    with suppress(ValueError):
        if ":" in name:
            return f"[{IPv6Address(name)}]"
        name = name.removesuffix(".").encode("idna").decode()
        if re.fullmatch(r"[a-z0-9-]+(\.[a-z0-9-]+)*", name):
            return name
    return None


def trusted_proxy(address: str) -> str:
    """Empty leaves it to the server, which knows what it listens on."""
    if address in ("", "*"):
        return address
    try:
        return str(ip_address(address))
    except ValueError:
        raise SystemExit(
            "METAPHASE_PROXY must be the IP address from which the proxy connects, or * if nothing "
            "but the proxy can reach this server."
        ) from None
