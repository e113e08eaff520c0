"""The detectors that are at hand for a text, and which of them judges each sentence."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from stereoviz.data import languages
from stereoviz.data.words import Text
from stereoviz.features.detectors.catalogue import (
    BY_LANGUAGE,
    ENGLISH_DATA,
    Catalogue,
    data_of,
    spec_of,
)
from stereoviz.features.detectors.detectors import attention_detector, masking_detector
from stereoviz.features.detectors.judgement import Judge, Judgement, judged
from stereoviz.features.detectors.result import DetectResult
from stereoviz.features.detectors.verdicts import Verdict
from stereoviz.runs import store
from stereoviz.runs.store import Run

# Below this share of known words, a text is taken to be in another language. The general detector
# reads any topic, and so needs fewer.
FAMILIAR_SHARE, _GENERAL_FAMILIAR_SHARE = 0.6, 0.4
_LEAST_F1 = 0.7  # for a masking detector to judge alone
# Speeches have long sentences in a narrow vocabulary.
_SPEECH_WORDS, _SPEECH_SHARE = 18, 0.8
_ON_IMMIGRANTS = re.compile(
    r"\b(?:(?:in|e)?migra(?!ña)|extranjer|refugiad|pateras?\b|cayuco|sin papeles|menas\b|"
    r"efecto llamada|repatria|solicitantes? de asilo|subsaharian|magreb)"
)


def is_on_immigrants(text: Text) -> bool:
    return bool(_ON_IMMIGRANTS.search(" ".join(text.keys)))


@lru_cache(maxsize=16)
def _is_weak(masking_run: str) -> bool:
    return DetectResult.read(store.get(masking_run)).f1("masking").value < _LEAST_F1


def _known_share(text: Text, runs: Sequence[Run]) -> float:
    vocabularies = [masking_detector(run.id).vocabulary for run in runs]
    known = sum(any(word in own for own in vocabularies) for word in text.keys)
    return known / max(1, len(text.keys))


@dataclass(frozen=True, eq=False)
class Panel:
    masking: Run
    attention: Run | None
    catalogue: Catalogue
    general: Run | None = None  # judges what the other two are not made for

    @classmethod
    def of(
        cls, masking: Run, attention: Run | None, catalogue: Catalogue, is_chosen: bool = True
    ) -> "Panel":
        """A detector that the user has chosen judges, unless it knows only speeches."""
        data, general = data_of(masking), catalogue.general()
        is_usual = not is_chosen and masking.manifest.spec.data_name == ENGLISH_DATA
        stands_in = attention and general and data_of(general).classes == data.classes
        wanted = stands_in and (data.has_speeches or is_usual)
        return cls(masking, attention, catalogue, general if wanted else None)

    @property
    def language(self) -> str:
        return data_of(self.masking).language

    @cached_property
    def _own_judge(self) -> Judge:
        if self.attention is None:
            return "masking"
        if self.attention.kind == "probe":
            return "both"
        return "transformer" if spec_of(self.attention).method == "transformer" else "ensemble"

    def is_like_a_speech(self, text: Text) -> bool:
        """Whether detectors that were trained on speeches about immigration can judge it."""
        return (
            data_of(self.masking).has_speeches
            and len(text.words) >= _SPEECH_WORDS
            and is_on_immigrants(text)
            and _known_share(text, [self.masking]) >= _SPEECH_SHARE
        )

    def judge_of(self, sentence: Text) -> Judge:
        is_general = self.general and not self.is_like_a_speech(sentence)
        return "general" if is_general else self._own_judge

    def run_of(self, by: Judge) -> Run:
        run = {"general": self.general, "masking": self.masking}.get(by, self.attention)
        assert run
        return run

    @cached_property
    def _dictionaries(self) -> list[Run]:
        """A small training set lacks most words of its language, so a large one's count too."""
        large = self.catalogue.detectors(BY_LANGUAGE.get(self.language, ""))[:1]
        return [self.masking, *large, *filter(None, [self.general])]

    def is_familiar(self, text: Text) -> bool:
        least = _GENERAL_FAMILIAR_SHARE if self.general else FAMILIAR_SHARE
        return _known_share(text, self._dictionaries) >= least

    def plainly(self, by: Judge, texts: Sequence[Text]) -> list[Judgement]:
        """Judge these texts in one batch, with no doubt but their detectors' own."""
        sides: dict[str, Sequence[float]] = {}
        if by in ("masking", "both", "ensemble"):
            masking = masking_detector(self.masking.id)
            sides["masking"] = (masking.scale * masking.linear.scores(texts)).tolist()
        if by != "masking":
            detector = attention_detector(self.run_of(by).id)
            scores = sides["attention"] = (detector.scale * detector.reader.scores(texts)).tolist()
            if by == "ensemble" and detector.ensemble:
                sides["ensemble"] = list(map(detector.ensemble, texts, scores))
        classes = data_of(self.masking).classes
        return [
            judged(by, {name: Verdict(classes, own[at]) for name, own in sides.items()})
            for at in range(len(texts))
        ]

    def judge(self, sentences: Sequence[Text]) -> list[Judgement]:
        judges = list(map(self.judge_of, sentences))
        batches = {
            by: iter(
                self.plainly(by, [s for s, own in zip(sentences, judges, strict=True) if own == by])
            )
            for by in set(judges)
        }
        return [
            self._qualified(next(batches[by]), sentence)
            for by, sentence in zip(judges, sentences, strict=True)
        ]

    def _qualified(self, found: Judgement, sentence: Text) -> Judgement:
        if found.by == "general":
            return found
        if data_of(self.masking).has_speeches and not self.is_like_a_speech(sentence):
            return replace(found, doubt="not a speech")
        if found.by == "masking" and _is_weak(self.masking.id):
            return replace(found, doubt="weak detector")
        if found.is_flagged and (kinds := self._follow_up):
            [kind] = kinds.plainly(kinds._own_judge, [sentence])
            return found if kind.doubt else replace(found, further=kind.leaning)
        return found

    @cached_property
    def _follow_up(self) -> "Panel | None":
        """The detectors that sort these ones' stereotypes into kinds."""
        masking = self.catalogue.follow_up(self.masking, with_model=False)
        attention = self.attention and self.catalogue.follow_up(self.attention, with_model=True)
        run = masking or attention
        return Panel(run, attention, self.catalogue) if run else None


def data_for(text: Text, catalogue: Catalogue) -> str:
    """Return the default data set of the language that knows more of the text's words."""

    def fit(language: str) -> tuple[float, int]:
        runs = catalogue.detectors(BY_LANGUAGE[language])[:1]
        stop = languages.stop_words(language)
        # Each large set holds a few words of the other language, so the commonest count twice.
        common = sum(word in stop for word in text.keys) / max(1, len(text.keys))
        return (_known_share(text, runs) + common if runs else -1), language == "en"

    return BY_LANGUAGE[max(BY_LANGUAGE, key=fit)]


class Panels:
    """The named runs and a data set's defaults, or with neither, those of each text's language."""

    def __init__(self, detectors: Sequence[str] = (), data: str | None = None) -> None:
        self._catalogue = catalogue = Catalogue()
        self._by_language = not detectors and data is None
        wanted = BY_LANGUAGE.values() if self._by_language else [data]
        self._panels = {
            name: Panel.of(*catalogue.sides(detectors, name), catalogue, bool(detectors))
            for name in wanted
        }

    def of(self, text: Text) -> Panel:
        if self._by_language:
            return self._panels[data_for(text, self._catalogue)]
        [only] = self._panels.values()
        return only

    @property
    def runs(self) -> list[Run]:
        own = ((p.masking, p.attention, p.general) for p in self._panels.values())
        return [run for runs in own for run in runs if run]

    @property
    def run_ids(self) -> list[str]:
        return [run.id for run in self.runs]
