"""The address of a chat server, and the fields that a user adds to its requests."""

import json
import re
import socket
from contextlib import suppress
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from stereoviz.errors import UserError

# Not OPENAI_API_KEY: a key that is set for other programs must not go to any address typed here.
KEY_VARIABLE = "STEREOVIZ_API_KEY"
_AZURE_QUERY = re.compile(r"api-version=[\w.-]{1,40}")
_OWN_FIELDS = ("model", "messages", "stream", "n")
_SECRET_FIELD = re.compile(r'"[\w-]*(api[_-]?key|secret|password|authorization)[\w-]*":', re.I)


def checked(given: str) -> str:
    """A run stores its address, so one that could hold a secret is refused, and not repeated."""
    try:
        parts = urlsplit(given.strip())
        is_whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_whole = False
    if not is_whole:
        raise UserError("--address must be a whole address, such as http://localhost:8000/v1.")
    if "@" in parts.netloc or parts.fragment or _AZURE_QUERY.sub("", parts.query, count=1):
        raise UserError(
            "--address must hold no password, and no query but api-version. Put the key in "
            f"{KEY_VARIABLE}."
        )
    return parts._replace(path=parts.path.rstrip("/").removesuffix("/chat/completions")).geturl()


def is_loopback(address: str) -> bool:
    """Servers print 0.0.0.0 as their address, which also leads to this machine."""
    host = (urlsplit(address).hostname or "").rstrip(".")
    with suppress(OSError, ValueError):
        host = socket.inet_ntoa(socket.inet_aton(host))  # short forms, such as 127.1
    try:
        number = ip_address(host)
    except ValueError:
        return host.rpartition(".")[2] == "localhost"
    number = getattr(number, "ipv4_mapped", None) or number
    return number.is_loopback or number.is_unspecified


def notice(address: str) -> str:
    if is_loopback(address):
        return (
            f"The texts go to the server at {address}, and leave this machine if it forwards them."
        )
    in_clear = " They and any key travel unencrypted." if address.startswith("http:") else ""
    return f"The texts will leave this machine, for {address}.{in_clear}"


def extra_fields(given: str | None) -> dict[str, Any]:
    try:
        fields = json.loads(given or "{}")
        written = json.dumps(fields, allow_nan=False)
    except ValueError:
        fields = None
    if not isinstance(fields, dict):
        raise UserError('--extra-body must be a JSON object, such as {"reasoning_effort": "none"}.')
    if own := [name for name in _OWN_FIELDS if name in fields]:
        raise UserError(f"--extra-body cannot set “{own[0]}”. Leave that field out.")
    if _SECRET_FIELD.search(written):
        raise UserError(f"--extra-body is stored with the run. Put the key in {KEY_VARIABLE}.")
    return fields
