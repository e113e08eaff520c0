"""A text's verdict and its cues, with the paper's two views, as `explain` reports them."""

from dataclasses import dataclass
from typing import Any

from stereoviz.features.detectors import documents
from stereoviz.features.detectors.documents import Document
from stereoviz.features.detectors.panel import Panel, is_on_immigrants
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
    """One detector's verdict, and for a stereotype its kind."""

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


def _follow_up(cues: Cues, panel: Panel) -> Run | None:
    with_model = isinstance(cues, AttentionCues)
    return panel.catalogue.follow_up(cues.run, with_model) if is_on_immigrants(cues.text) else None


def masking_finding(cues: MaskingCues, panel: Panel) -> Finding:
    if cues.verdict.positive and (run := _follow_up(cues, panel)):
        return Finding(cues.verdict, masking_cues(run.id, cues.text).verdict, run)
    return Finding(cues.verdict)


def attention_findings(cues: AttentionCues, panel: Panel) -> dict[str, Finding]:
    """Of the transformer, and where there is one, of the ensemble."""
    run, findings = _follow_up(cues, panel), {}
    for name, verdict in cues.verdicts.items():
        kinds = attention_cues(run.id, cues.text).verdicts if run and verdict.positive else {}
        findings[name] = Finding(verdict, kinds.get(name), run if kinds else None)
    return findings


@dataclass(frozen=True)
class Explanation:
    document: Document
    masking: MaskingCues
    attention: AttentionCues | None

    @property
    def findings(self) -> dict[str, Finding]:
        """Each view's own verdict on the whole text."""
        panel = self.document.panel
        others = attention_findings(self.attention, panel) if self.attention else {}
        return {"masking": masking_finding(self.masking, panel)} | others

    @property
    def agreed(self) -> list[int]:
        return agreed(self.masking, self.attention) if self.attention else []

    def summary(self) -> dict[str, Any]:
        document, masking, attention = self.document, self.masking, self.attention
        sides = {name: finding.summary() for name, finding in self.findings.items()}
        sides["masking"] |= {"masked_text": masking.masked_text} | _cues(masking)
        if attention:
            model = attention.run.manifest.model.name
            sides["attention"] |= {"model": model, "windows": attention.attention.windows}
            sides["attention"] |= _cues(attention)
        found = document.judgement
        return {
            "text": document.text.original,
            "verdict": found.name,
            "probability": found.leaning.probability,
            "kind": found.further and found.further.name,
            "doubt": found.doubt,
            "judged_by": found.by,
            "judge": document.panel.run_of(found.by).id,
            "groups": document.groups,
            "familiar": found.doubt != "unfamiliar",
            "cues": [cue._asdict() for cue in document.cues],
            "sentences": [sentence.summary() for sentence in document.sentences],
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


def explain(original: str, panel: Panel) -> Explanation:
    text = checked(original)
    [document] = documents.read([text], panel)
    attention = attention_cues(panel.attention.id, text) if panel.attention else None
    return Explanation(document, masking_cues(panel.masking.id, text), attention)
