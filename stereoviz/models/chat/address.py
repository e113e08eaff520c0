"""The address of a chat server."""

from urllib.parse import urlsplit

from stereoviz.errors import UserError

# Not OPENAI_API_KEY: a key that is set for other programs must not go to any address typed here.
KEY_VARIABLE = "STEREOVIZ_API_KEY"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def checked(given: str) -> str:
    """A run stores its address, so one that could hold a secret is refused, and not repeated."""
    try:
        parts = urlsplit(given.strip())
        is_whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_whole = False
    if not is_whole:
        raise UserError("--address must be a whole address, such as http://localhost:8000/v1.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise UserError(
            f"--address must hold no password and no query. Put the key in {KEY_VARIABLE}."
        )
    return parts.geturl().rstrip("/").removesuffix("/chat/completions")


def notice(address: str) -> str:
    if urlsplit(address).hostname in _LOOPBACK:
        return (
            f"The texts go to the server at {address}, and leave this machine if it forwards them."
        )
    return f"The texts will leave this machine, for {address}."
