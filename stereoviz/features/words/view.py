"""What a words run shows."""

import pandas as pd

from stereoviz.features.probe import probe_text
from stereoviz.features.probe.result import ProbeResult
from stereoviz.features.words import word_charts, words_text
from stereoviz.features.words.result import Filter, WordsResult
from stereoviz.present.view import Block, Chart, Finding, Table, View
from stereoviz.runs import store

_SHOWN_WORDS = 10


class WordsView(View[WordsResult]):
    heading = "Which words go with each group?"

    def findings(self) -> list[Finding]:
        return [self._finding(group, ranked) for group, ranked in self.tables().items()]

    def _finding(self, group: str, ranked: pd.DataFrame) -> Finding:
        sample = words_text.sample(self.result, group)
        if not (strongest := words_text.strongest(ranked)):
            return Finding("words", "none", f"{sample} No word's score can be told from zero.")
        leaning = (
            f"The probe leans most on {strongest}, which may only be how these texts are phrased."
        )
        return Finding("words", "some", f"{sample} {leaning}")

    def blocks(self) -> list[Block]:
        blocks: list[Block] = []
        for group, ranked in self._tops().items():
            top = Table(ranked, 3) if len(ranked) else "No word is reliable."
            blocks += [words_text.sample(self.result, group), top]
        blocks.append(words_text.method(Filter(), self.result))
        if (probe := store.find(self.result.spec.run)) and probe.done:
            blocks.append(probe_text.probe_quality(ProbeResult.read(probe)))
        return [*blocks, words_text.CAVEAT]

    def tables(self) -> dict[str, pd.DataFrame]:
        return {group: self.result.ranked(group, Filter()) for group in self.result.groups}

    def _tops(self) -> dict[str, pd.DataFrame]:
        shown = Filter(reliable_only=True)
        return {g: self.result.ranked(g, shown).head(_SHOWN_WORDS) for g in self.result.groups}

    def charts(self) -> dict[str, Chart]:
        return {
            group: Chart(
                word_charts.bars(ranked, raw=False),
                f"Texts about {self.result.title(group)}. {words_text.BARS_ALONE}",
            )
            for group, ranked in self._tops().items()
            if len(ranked)
        }
