"""One verdict on a text, or "unsure"."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from stereoviz.features.detectors.catalogue import data_of
from stereoviz.features.detectors.result import DetectResult
from stereoviz.features.detectors.verdicts import MaskingCues, Verdict
from stereoviz.runs import store

UNSURE = "unsure"
SURE = 0.7  # a verdict with a lower probability is a close call
SURE_IN_ANOTHER_LANGUAGE = 0.85  # the general detector is calibrated on English
_LEAST_F1 = 0.7  # for a masking detector to judge alone
# Speeches have long sentences in a narrow vocabulary.
_SPEECH_WORDS, _SPEECH_SHARE = 18, 0.8
# The general detector reads any topic, so only the language is in doubt.
SAME_LANGUAGE_SHARE = 0.4

Doubt = Literal["close call", "disagreement", "weak detector", "unfamiliar", "not a speech"]


@dataclass(frozen=True)
class Judgement:
    leaning: Verdict
    by: Literal["ensemble", "transformer", "both", "masking", "general"]
    doubt: Doubt | None = None
    further: Verdict | None = None  # a stereotype's kind

    @property
    def name(self) -> str:
        return UNSURE if self.doubt else self.leaning.name


def doubt_of(verdict: Verdict, sides: list[Verdict], sure: float = SURE) -> Doubt | None:
    """Say why a verdict is in doubt, if so: it is close, or it contradicts all of `sides`."""
    if verdict.confidence < sure:
        return "close call"
    if sides and all(side.positive != verdict.positive for side in sides):
        return "disagreement"
    return None


@lru_cache(maxsize=16)
def is_weak(masking_run: str) -> bool:
    return DetectResult.read(store.get(masking_run)).f1("masking").value < _LEAST_F1


def is_outside_speeches(cues: MaskingCues) -> bool:
    """Whether detectors that know only speeches are given something else."""
    words = len(cues.weights)
    is_like_one = words >= _SPEECH_WORDS and cues.known_words >= _SPEECH_SHARE * words
    return data_of(cues.run).has_speeches and not is_like_one
