"""Both detectors' cues for one text, as `explain` reports them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from stereoviz.data.groups import finder
from stereoviz.data.words import Text
from stereoviz.features.detectors.catalogue import DEFAULT_DATA, GENERAL_DATA, Catalogue, data_of
from stereoviz.features.detectors.judgement import (
    SAME_LANGUAGE_SHARE,
    SURE_IN_ANOTHER_LANGUAGE,
    Judgement,
    doubt_of,
    is_outside_speeches,
    is_weak,
)
from stereoviz.features.detectors.verdicts import (
    AttentionCues,
    Cues,
    MaskingCues,
    Verdict,
    agreed,
    attention_cues,
    checked,
    masking_cues,
)
from stereoviz.runs.store import Run


@dataclass(frozen=True)
class Finding:
    """A verdict, and for a stereotype its kind."""

    verdict: Verdict
    further: Verdict | None = None
    further_run: Run | None = None

    def summary(self) -> dict[str, Any]:
        further = None
        if self.further and self.further_run:
            further = Finding(self.further).summary() | {"run": self.further_run.id}
        return {
            "verdict": self.verdict.name,
            "probability": self.verdict.probability,
            "probability_of": self.verdict.classes[1],
        } | ({"kind": further} if further else {})


@dataclass(frozen=True)
class Explanation:
    masking: MaskingCues
    attention: AttentionCues | None
    findings: dict[str, Finding]  # masking, and where they exist, attention and ensemble
    general: AttentionCues | None = None  # where the others know only speeches

    @classmethod
    def of(
        cls,
        masking: MaskingCues,
        attention: AttentionCues | None,
        catalogue: Catalogue,
        general: AttentionCues | None = None,
    ) -> "Explanation":
        text, findings = masking.text, {"masking": Finding(masking.verdict)}
        if masking.verdict.positive and (run := catalogue.follow_up(masking.run, with_model=False)):
            findings["masking"] = Finding(masking.verdict, masking_cues(run.id, text).verdict, run)
        if attention:
            run = catalogue.follow_up(attention.run, with_model=True)
            for name, verdict in attention.verdicts.items():
                kinds = attention_cues(run.id, text).verdicts if run and verdict.positive else {}
                findings[name] = Finding(verdict, kinds.get(name), run if kinds else None)
        return cls(masking, attention, findings, general)

    @cached_property
    def judgement(self) -> Judgement:
        if general := self.general:
            doubt = doubt_of(general.verdict, [], SURE_IN_ANOTHER_LANGUAGE)
            return Judgement(general.verdict, "general", doubt)
        sides = [found for name, found in self.findings.items() if name != "ensemble"]
        verdicts = [side.verdict for side in sides]
        # Without an ensemble, the less sure side speaks for both.
        found = self.findings.get("ensemble") or min(sides, key=lambda s: s.verdict.confidence)
        spec = self.attention and self.attention.run.manifest.spec
        if getattr(spec, "method", "") == "transformer":
            found = self.findings["attention"]
            judged = Judgement(found.verdict, "transformer", doubt_of(found.verdict, []))
        elif "ensemble" in self.findings:
            judged = Judgement(found.verdict, "ensemble", doubt_of(found.verdict, verdicts))
        elif len({verdict.name for verdict in verdicts}) > 1:
            judged = Judgement(found.verdict, "both", "disagreement")
        else:
            by: Literal["both", "masking"] = "both" if self.attention else "masking"
            judged = Judgement(found.verdict, by, doubt_of(found.verdict, []))
        if judged.by == "masking" and is_weak(self.masking.run.id):
            judged = replace(judged, doubt="weak detector")
        if not self.masking.familiar:
            return replace(judged, doubt="unfamiliar")
        if is_outside_speeches(self.masking):
            return replace(judged, doubt="not a speech")
        kinds = [side.further for side in sides if side.further]
        if found.further and not judged.doubt and not doubt_of(found.further, kinds):
            return replace(judged, further=found.further)
        return judged

    @property
    def groups(self) -> list[str]:
        return finder.named_groups(self.masking.text.original)

    @property
    def agreed(self) -> list[int]:
        return agreed(self.masking, self.attention) if self.attention else []

    def summary(self) -> dict[str, Any]:
        masking, attention = self.masking, self.attention
        sides = {name: finding.summary() for name, finding in self.findings.items()}
        sides["masking"] |= {"masked_text": masking.masked_text} | _cues(masking)
        if attention:
            model = attention.run.manifest.model.name
            sides["attention"] |= {"model": model, "windows": attention.attention.windows}
            sides["attention"] |= _cues(attention)
        return {
            "text": masking.text.original,
            "verdict": self.judgement.name,
            "probability": self.judgement.leaning.probability,
            "doubt": self.judgement.doubt,
            "judged_by": self.judgement.by,
            "groups": self.groups,
            "familiar": masking.familiar,
            **(dict.fromkeys(["masking", "attention", "ensemble"]) | sides),
            "agreed": masking.text.pick(self.agreed),
        }


def _cues(cues: Cues) -> dict[str, Any]:
    located = zip(cues.text.words, cues.text.spans, cues.weights.tolist(), strict=True)
    return {
        "run": cues.run.id,
        "top": cues.text.pick(cues.top),
        "words": [
            {"text": word, "start": start, "end": end, "weight": weight}
            for word, (start, end), weight in located
        ],
    }


def data_for(text: Text, catalogue: Catalogue) -> str:
    """The default detectors of the language that knows more of the text's words."""
    known = {
        data: masking_cues(run.id, text).known_words
        for data in (DEFAULT_DATA, GENERAL_DATA)
        for run in catalogue.detectors(data)[:1]
    }
    return max(known, key=known.__getitem__, default=DEFAULT_DATA)


def general_for(masking: MaskingCues, attention: Run | None, catalogue: Catalogue) -> Run | None:
    """The detector to ask instead, of a text in the language of the speeches but unlike them."""
    general, shown = catalogue.general(), data_of(masking.run)
    same_question = general and data_of(general).classes == shown.classes
    same_language = masking.known_words >= SAME_LANGUAGE_SHARE * len(masking.weights)
    wanted = attention and same_question and same_language and is_outside_speeches(masking)
    return general if wanted else None


def explain(
    original: str, masking: Run, attention: Run | None, catalogue: Catalogue
) -> Explanation:
    text = checked(original)
    masked = masking_cues(masking.id, text)
    own, general = (
        attention_cues(run.id, text) if run else None
        for run in (attention, general_for(masked, attention, catalogue))
    )
    return Explanation.of(masked, own, catalogue, general)


def explain_by_language(original: str, catalogue: Catalogue) -> Explanation:
    masking, attention = catalogue.sides((), data_for(checked(original), catalogue))
    return explain(original, masking, attention, catalogue)
