"""What each detector makes of one text: its verdict, and the words that are its cues."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import ceil

import numpy as np
import scipy

from stereoviz.attribution.attention import Attention
from stereoviz.data.words import Text
from stereoviz.errors import UserError
from stereoviz.features.detectors.catalogue import data_of
from stereoviz.features.detectors.detectors import attention_detector, masking_detector
from stereoviz.runs import store
from stereoviz.runs.store import Run

MAX_CHARACTERS = 20_000
MOST_TOP_CUES = 5
_TEXTS_KEPT = 32


@dataclass(frozen=True)
class Verdict:
    classes: tuple[str, str]
    log_odds: float  # of class 1

    @property
    def positive(self) -> bool:
        return self.log_odds > 0

    @property
    def name(self) -> str:
        return self.classes[self.positive]

    @property
    def probability(self) -> float:
        """Of class 1, whatever the verdict."""
        return float(scipy.special.expit(self.log_odds))

    @property
    def confidence(self) -> float:
        return float(scipy.special.expit(abs(self.log_odds)))


@dataclass(frozen=True)
class MaskingCues:
    run: Run
    text: Text
    verdict: Verdict
    weights: np.ndarray  # each word's part of the log-odds
    rest: float  # the part of the masked words, the punctuation and the intercept
    kept: np.ndarray
    masked_text: str

    @property
    def top(self) -> list[int]:
        """The words that push hardest towards the verdict."""
        return _strongest(self.weights if self.verdict.positive else -self.weights)

    def scores(self, texts: Sequence[Text]) -> np.ndarray:
        detector = masking_detector(self.run.id)
        return detector.scale * detector.linear.scores(texts)


@dataclass(frozen=True)
class AttentionCues:
    run: Run
    text: Text
    verdict: Verdict
    attention: Attention
    ensemble: Verdict | None

    @property
    def verdicts(self) -> dict[str, Verdict]:
        return {"attention": self.verdict} | ({"ensemble": self.ensemble} if self.ensemble else {})

    @property
    def weights(self) -> np.ndarray:
        return self.attention.received

    @property
    def top(self) -> list[int]:
        return _strongest(self.weights)

    def scores(self, texts: Sequence[Text]) -> np.ndarray:
        detector = attention_detector(self.run.id)
        return detector.scale * detector.reader.scores(texts)


Cues = MaskingCues | AttentionCues


def _strongest(weights: np.ndarray) -> list[int]:
    """At most a quarter of the words, so that two lists do not agree by covering the text."""
    order = np.argsort(-weights, kind="stable")[: min(MOST_TOP_CUES, ceil(len(weights) / 4))]
    return order[weights[order] > 0].tolist()


def checked(original: str) -> Text:
    if len(original) > MAX_CHARACTERS:
        raise UserError(
            f"The text has {len(original):,} characters, and the limit is {MAX_CHARACTERS:,}. "
            "Give a shorter passage."
        )
    try:
        original.encode()
    except UnicodeError:
        raise UserError("The text is not valid Unicode. Give it as UTF-8.") from None
    text = Text(original)
    if not text.words:
        raise UserError("The text has no words to judge. Give at least one.")
    return text


@lru_cache(maxsize=_TEXTS_KEPT)
def masking_cues(run_id: str, text: Text) -> MaskingCues:
    run, detector = store.get(run_id), masking_detector(run_id)
    shares, mask = detector.scale * detector.linear.contributions(text), detector.linear.mask
    return MaskingCues(
        run,
        text,
        Verdict(data_of(run).classes, float(shares.sum())),
        shares[:-1],
        float(shares[-1]),
        mask.kept(text),
        mask.apply(text),
    )


@lru_cache(maxsize=_TEXTS_KEPT)
def attention_cues(run_id: str, text: Text) -> AttentionCues:
    run, detector = store.get(run_id), attention_detector(run_id)
    raw, attention = detector.reader.read(text)
    classes, score = data_of(run).classes, detector.scale * raw
    together = Verdict(classes, detector.ensemble(text, score)) if detector.ensemble else None
    return AttentionCues(run, text, Verdict(classes, score), attention, together)


def agreed(masking: MaskingCues, attention: AttentionCues) -> list[int]:
    return sorted(set(masking.top) & set(attention.top))


def agreed_by_chance(masking: MaskingCues, attention: AttentionCues) -> float:
    return len(masking.top) * len(attention.top) / len(masking.weights)
