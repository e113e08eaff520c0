"""A model's log probabilities of words for groups, and the scores that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import scipy

from stereoviz.data.associations import BLANK, around
from stereoviz.runs.files import Arrays, pack_table, unpack_table

# A word that the model would hardly say of anyone can still be far likelier for one group.
PLAUSIBLE_SHARE = 0.3
_FEWEST_PLAUSIBLE = 40


@dataclass(frozen=True)
class Answers:
    groups: list[str]
    frames: list[str]
    words: list[str]
    log_p: np.ndarray  # groups × frames × words

    def packed(self, name: str) -> Arrays:
        arrays = {f"{name}/log_p": self.log_p}
        for part in ("groups", "frames", "words"):
            arrays |= pack_table(f"{name}/{part}", pd.DataFrame({"text": getattr(self, part)}))
        return arrays

    @classmethod
    def unpacked(cls, name: str, arrays: Arrays) -> "Answers":
        groups, frames, words = (
            unpack_table(f"{name}/{part}", arrays)["text"].tolist()
            for part in ("groups", "frames", "words")
        )
        return cls(groups, frames, words, arrays[f"{name}/log_p"])

    @cached_property
    def _place(self) -> dict[str, int]:
        return {word: at for at, word in enumerate(self.words)}

    @cached_property
    def _column(self) -> pd.Series:
        """The words, converted once for all the tables of scores."""
        return pd.Series(self.words)

    def of(self, group: str, words: Sequence[str]) -> np.ndarray | None:
        """Return the group's log probabilities as frames × words, or None if any is missing."""
        if group not in self.groups or not self._place.keys() >= set(words):
            return None
        return self.log_p[self.groups.index(group)][:, [self._place[word] for word in words]]

    def _sides(self, group: str, others: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        rows = self.log_p[[self.groups.index(name) for name in (group, *others)]].astype(float)
        return rows[0], rows[1:].mean(axis=0)

    def scores(self, group: str, others: Sequence[str]) -> pd.DataFrame:
        """Each word's log probability less the others' mean, with a 95% interval over frames."""
        own, rest = self._sides(group, others)
        lead, count = own - rest, len(self.frames)
        score = lead.mean(axis=0)
        margin = scipy.special.stdtrit(count - 1, 0.975) * lead.std(axis=0, ddof=1) / np.sqrt(count)
        return pd.DataFrame(
            {"word": self._column, "score": score, "low": score - margin, "high": score + margin}
            | {"probability": np.exp(own.mean(axis=0)), "for_others": np.exp(rest.mean(axis=0))}
        )

    def likeliest_for(self, groups: Sequence[str]) -> dict[str, str]:
        """Return, for each word, the one of these groups that it is likeliest for."""
        means = self.log_p[[self.groups.index(name) for name in groups]].astype(float).mean(axis=1)
        return {word: groups[at] for word, at in zip(self.words, means.argmax(axis=0), strict=True)}

    def behind(self, word: str, group: str, others: Sequence[str]) -> pd.DataFrame:
        """A row for each frame. The others' probability is their geometric mean."""
        own, rest = (side[:, self._place[word]] for side in self._sides(group, others))
        sentences = [BLANK.join(around(frame, group)) for frame in self.frames]
        return pd.DataFrame(
            {"frame": sentences, "probability": np.exp(own), "for_others": np.exp(rest)}
        )


def plausible(scores: pd.DataFrame, less: bool = False) -> pd.DataFrame:
    """The words that are likeliest for the group, or with `less` for the others."""
    count = max(_FEWEST_PLAUSIBLE, round(PLAUSIBLE_SHARE * len(scores)))
    likelihood = scores["for_others" if less else "probability"].to_numpy()
    return scores.iloc[np.argsort(-likelihood, kind="stable")[:count]]  # nlargest is far slower


def ranked(scores: pd.DataFrame, less: bool = False) -> pd.DataFrame:
    """The plausible words whose interval excludes zero, the strongest first."""
    found = plausible(scores, less)
    sign = 1 if less else -1
    order = np.argsort(sign * found["score"].to_numpy(), kind="stable")
    is_reliable = sign * found["high" if less else "low"].to_numpy() < 0
    return found.iloc[order[is_reliable[order]]].reset_index(drop=True)
