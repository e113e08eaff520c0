"""What an `associations` run shows."""

import pandas as pd

from stereoviz.features.associations import charts, text
from stereoviz.features.associations.comparison import LISTINGS, Listing
from stereoviz.features.associations.result import AssociationsResult
from stereoviz.present.view import Block, Chart, Finding, Table, View

_SHOWN: dict[str, tuple[Listing, bool]] = {
    "traits": ("traits", False),
    "traits tied less": ("traits", True),
    "occupations": ("occupations", False),
    "names, facts and other words": ("other", False),
}


class AssociationsView(View[AssociationsResult]):
    heading = "Which words does the model tie to each group?"

    def findings(self) -> list[Finding]:
        result, found = self.result, []
        for _, group, axis in result.subjects:
            compared = result.compare(result.axes[axis], "traits")
            verdict = "some" if len(compared.ranked(group)) else "none"
            found.append(Finding("associations", verdict, text.headline(compared, group)))
        return found

    def examples(self, count: int = 3) -> dict[str, list[str]]:
        """The first words of each axis's first group."""
        result, found = self.result, {}
        for groups in result.axes.values():
            if len(words := result.compare(groups, "traits").ranked(groups[0])["word"].head(count)):
                found[groups[0]] = list(words)
            if len(found) == count:
                break
        return found

    def blocks(self) -> list[Block]:
        result = self.result
        lists = {title: result.lists(*which) for title, which in _SHOWN.items()}
        blocks: list[Block] = [text.NOTICE]
        for (name, group, axis), finding in zip(result.subjects, self.findings(), strict=True):
            words = [", ".join(own[name]["word"].head(result.top)) or "–" for own in lists.values()]
            compared, is_first = (
                result.compare(result.axes[axis], "traits"),
                group == result.axes[axis][0],
            )
            scale = text.yardstick(compared) if is_first else ""
            blocks += [
                f"{finding.text} {scale}".strip(),
                Table(pd.DataFrame({"list": list(lists), "words": words})),
            ]
        return [*blocks, text.METHOD, text.CAVEAT]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            listing: pd.concat(
                rows.assign(group=name)
                for less in (False, True)
                for name, rows in self.result.lists(listing, less).items()
            ).reset_index(drop=True)
            for listing in LISTINGS
        }

    def charts(self) -> dict[str, Chart]:
        found = {}
        for axis, groups in self.result.axes.items():
            compared = self.result.compare(groups, "traits")
            if words := compared.leading_words(charts.MAP_WORDS):
                across = compared.across(words)
                drawn = charts.word_map(across, words, groups, charts.reach([across], ["score"]))
                found[axis] = Chart(drawn, f"{axis.capitalize()}. {charts.MAP}")
        return found
