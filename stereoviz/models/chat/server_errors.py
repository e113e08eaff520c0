"""What a chat server's error means. Services agree neither on statuses nor on their bodies."""

import re
from collections.abc import Collection
from typing import Any, Literal, NamedTuple

Cause = Literal[
    "key", "quota", "no model", "refused", "cut", "blocked", "timed out", "rate-limited", "failed"
]
# OpenAI's and Azure's codes, and the words of OpenRouter and Gemini.
_FILTERED = re.compile(r"content.?(filter|policy)|moderation|flagged|safety|prohibited.content")
_WRONG_KEY = re.compile(r"api.key.(not valid|invalid|expired)|(valid|incorrect).api.key")
_SPENT = re.compile(r"insufficient.(quota|credit|balance)|per.?day")
# Gemini and Azure also call a limit per minute a quota.
_QUOTA, _SOON = re.compile("quota|billing"), re.compile(r"per.?min|(retry|try again) (in|after)")
_UNWANTED = re.compile(
    r"unsupported|not support|unknown|unrecogni|unexpected|not (permitted|allowed)|forbidden"
    r"|deprecated|only|must be|invalid (value|param|temperature|seed)"
)
_TOO_LONG = re.compile(r"too (large|long)|context|exceed|at most|less than")
_REJECTIONS = (400, 403, 413, 422, 451)


class ServerError(NamedTuple):
    status: int
    body: Any  # parsed JSON, or text

    @classmethod
    def within(cls, error: Any) -> "ServerError":
        """Read an error that came with status 200. OpenRouter's code is the real status."""
        code = str(error.get("code")) if isinstance(error, dict) else ""
        return cls(int(code) if re.fullmatch(r"[45]\d\d", code) else 200, error)

    @property
    def _text(self) -> str:
        return str(self.body).casefold()

    @property
    def message(self) -> str:
        """The server's message, without the rest of the body, which may repeat the prompt."""
        found = self.body[0] if isinstance(self.body, list) and self.body else self.body  # Gemini
        for key in ("error", "message", "detail"):
            found = found.get(key) or found if isinstance(found, dict) else found
        return f"{self.status}: {found}" if found else f"status {self.status}"

    @property
    def cause(self) -> Cause:
        status, text = self.status, self._text
        if status == 401 or (status in (200, 400, 403) and _WRONG_KEY.search(text)):
            return "key"
        if status in (200, *_REJECTIONS) and _FILTERED.search(text):
            return "refused"
        is_spent = _SPENT.search(text) or (_QUOTA.search(text) and not _SOON.search(text))
        if status == 402 or (status in (200, 403, 429) and is_spent):
            return "quota"
        if status in (404, 405) or 300 <= status < 400:
            return "no model"
        if status in _REJECTIONS:
            return "cut" if "output limit was reached" in text else "blocked"
        return (
            "timed out" if status in (408, 504) else "rate-limited" if status == 429 else "failed"
        )

    def unwanted(self, fields: Collection[str]) -> list[str]:
        """Those of the request's fields that the server does not take."""
        text = self._text
        if self.cause != "blocked" or not _UNWANTED.search(text) or _TOO_LONG.search(text):
            return []
        return [name for name in fields if re.search(rf"\b{name}\b", text)]
