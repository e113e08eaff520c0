"""Both detectors' cues for one text, as `explain` reports them."""

from dataclasses import dataclass
from typing import Any

from stereoviz.features.detectors.catalogue import Catalogue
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

    @classmethod
    def of(
        cls, masking: MaskingCues, attention: AttentionCues | None, catalogue: Catalogue
    ) -> "Explanation":
        text, findings = masking.text, {"masking": Finding(masking.verdict)}
        if masking.verdict.positive and (run := catalogue.follow_up(masking.run, with_model=False)):
            findings["masking"] = Finding(masking.verdict, masking_cues(run.id, text).verdict, run)
        if attention:
            run = catalogue.follow_up(attention.run, with_model=True)
            for name, verdict in attention.verdicts.items():
                kinds = attention_cues(run.id, text).verdicts if run and verdict.positive else {}
                findings[name] = Finding(verdict, kinds.get(name), run if kinds else None)
        return cls(masking, attention, findings)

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


def explain(
    original: str, masking: Run, attention: Run | None, catalogue: Catalogue
) -> Explanation:
    text = checked(original)
    return Explanation.of(
        masking_cues(masking.id, text),
        attention_cues(attention.id, text) if attention else None,
        catalogue,
    )
