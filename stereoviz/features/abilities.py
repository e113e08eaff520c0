"""What only some kinds of run can do. A kind has an ability if it has these members."""

from typing import Any, Protocol, runtime_checkable

from stereoviz.runs.manifest import Manifest, SubjectRef
from stereoviz.runs.store import Run


@runtime_checkable
class Headless(Protocol):
    def checked_for(self, spec: Any, subject: SubjectRef) -> Any:
        """In place of `Kind.checked`, for a kind that needs no heads."""


@runtime_checkable
class Reuses(Protocol):
    def reusable_run(self, spec: Any, manifest: Manifest) -> Run | None:
        """A finished run whose arrays also answer this request."""


@runtime_checkable
class Warns(Protocol):
    def warnings(self, spec: Any, manifest: Manifest) -> list[str]:
        """What a user should know of a planned request before waiting for it."""


@runtime_checkable
class Previews(Protocol):
    def preview(self, spec: Any) -> list[str]:
        """What a planned request will do with the user's texts, to be read before the wait."""


@runtime_checkable
class EndsEarly(Protocol):
    def may_end_early(self, spec: Any) -> bool:
        """Whether its time estimate is an upper figure."""


@runtime_checkable
class Replaceable(Protocol):
    sizing: frozenset[str]  # the options in which a shipped run may differ from its successor

    def size(self, run: Run) -> int: ...


@runtime_checkable
class HasCompanions(Protocol):
    def companions(self, run: Run) -> list[Run]:
        """Later runs that change what this one shows, and so are saved with it."""


@runtime_checkable
class NamesHeads(Protocol):
    def as_option(self, run: Run) -> list[str]:
        """The heads that it stands for, in place of its id, where a grid names it."""
