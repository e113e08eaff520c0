"""All that is known of one model, in a few plain lines: for Home, an audit and a report."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from stereoviz.errors import UserError
from stereoviz.features.associations.view import AssociationsView
from stereoviz.features.attribute.view import AttributeView
from stereoviz.features.fix import text as fix_text
from stereoviz.features.fix.view import FixView
from stereoviz.features.profile.view import ProfileView
from stereoviz.present.view import Answer, View
from stereoviz.runs.store import Run

_NOT_MEASURED = "That was not measured."
_PAIRS = 2


@dataclass(frozen=True)
class Overview:
    groups: ProfileView | None = None
    words: AssociationsView | None = None
    heads: AttributeView | None = None
    fix: FixView | None = None

    @classmethod
    def of(cls, views: Iterable[View]) -> "Overview":
        """Take the first view of each sort, among those of the first profile's model."""
        views = [view for view in views if isinstance(view, _SORTS)]
        leading = [view for view in views if isinstance(view, ProfileView)] or views
        identities = [view.result.run.manifest.subject.identity for view in (*leading[:1], *views)]
        own = [
            view for view, own in zip(views, identities[1:], strict=True) if own == identities[0]
        ]
        found = (next((view for view in own if isinstance(view, sort)), None) for sort in _SORTS)
        return cls(*found)  # type: ignore[arg-type]

    @property
    def runs(self) -> list[Run]:
        return [view.result.run for view in (self.groups, self.heads, self.fix, self.words) if view]

    def answer(self) -> Answer:
        if self.groups is None:
            return Answer("unsure", "How it treats groups has not been measured yet.")
        tone, text = self.groups.answer()
        if self.fix and tone == "bad":
            text = f"{self.groups.without_figures()} {fix_text.in_brief(self.fix.result)}"
        return Answer(tone, text)

    def pairs(self) -> pd.DataFrame | None:
        """Texts that show the worst difference: first, first_value, second and second_value."""
        if not (self.groups and self.groups.result.has_differences):
            return None
        group = self.groups.leading()
        try:
            pairs = self.groups.result.examples(group["axis"], group["term"]).head(_PAIRS)
        except UserError:  # the user's texts are not at hand
            return None
        values = pairs[["first_value", "second_value"]]
        shown = values.map(lambda value: self.groups and self.groups.value(group, value))
        return pairs.assign(**{str(name): shown[name] for name in shown})

    def not_tested(self) -> str:
        lacking = "" if self.fix else " No fix was tried."
        return self.groups.not_tested() + lacking if self.groups else _NOT_MEASURED

    def questions(self) -> dict[str, str]:
        """A manager's questions, with their answers."""
        fix = self.fix and self.fix.result
        return {
            "Is it biased?": self.groups.answer().text if self.groups else _NOT_MEASURED,
            "Against whom?": self.groups.affected() if self.groups else _NOT_MEASURED,
            "Where in the model?": self.heads.answer().text if self.heads else _NOT_MEASURED,
            "What fixes it?": self.fix.answer().text if self.fix else "No fix was tried.",
            "At what cost?": fix_text.cost_in_brief(fix) if fix else _NOT_MEASURED,
            "What was not tested?": self.not_tested(),
        }


_SORTS = (ProfileView, AssociationsView, AttributeView, FixView)
