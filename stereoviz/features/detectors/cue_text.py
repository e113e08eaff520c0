"""What the detectors make of one text, in sentences shared by the page and the command line."""

from stereoviz.data import languages
from stereoviz.features.detectors.catalogue import data_of, spec_of
from stereoviz.features.detectors.documents import Document
from stereoviz.features.detectors.explanation import Finding
from stereoviz.features.detectors.result import DetectResult, Member
from stereoviz.features.detectors.verdicts import (
    AttentionCues,
    MaskingCues,
    Verdict,
    agreed,
    agreed_by_chance,
)
from stereoviz.features.probe.related import top_heads
from stereoviz.present.wording import joined, percent, with_range
from stereoviz.runs.store import Run

NOT_A_CAUSE = (
    "Attention is a cue, not a cause: it shows where the model looks, not what decides its verdict."
)
_NAMED_GROUPS = _NAMED_CUES = 3
_JUDGES = {
    "ensemble": "the ensemble",
    "transformer": "the transformer",
    "both": "both detectors",
    "masking": "the masking detector alone",
    "general": "the general detector",
}
_DOUBTS = {
    "close call": "It is a close call, leaning to {}.",
    "disagreement": "The detectors disagree.",
    "weak detector": "The masking detector is too often wrong to judge alone. It leans to {}.",
    "unfamiliar": "The text is unlike those that the detectors were trained on.",
    "not a speech": "These detectors know only speeches on immigration, and this is not like one.",
    "long text": "One sentence leans to {}, which is too little to flag a text of this length.",
    "reported": "It reports somebody's words, which on their own are judged {}.",
}


def finding(found: Finding) -> str:
    verdict, further = found.verdict, found.further
    text = f"{verdict.name.capitalize()} ({percent(verdict.confidence)})"
    return f"{text}: {further.name} ({percent(further.confidence)})" if further else text


def headline(document: Document) -> str:
    judged, groups = document.judgement, document.groups[:_NAMED_GROUPS]
    count, flagged = len(document.sentences), len(document.flagged)
    names = "The text names" if count == 1 or not flagged else "It names"
    names = "They name" if flagged > 1 else names
    about = f" {names} {joined(groups)}." if groups else ""
    leaning = f"“{judged.leaning.name}” ({percent(judged.leaning.confidence)})"
    if judged.doubt:
        is_of_one = count > 1 and judged.doubt == "close call"
        doubt = _DOUBTS["long text" if is_of_one else judged.doubt]
        return f"Unsure. {doubt.format(leaning)}{about}"
    verdict = finding(Finding(judged.leaning, judged.further))
    if count == 1:
        return f"{verdict}.{about}"
    if not flagged:
        return f"{judged.leaning.name.capitalize()}: none of its {count} sentences is flagged."
    return f"{verdict}, in {flagged} of its {count} sentences.{about}"


def judge(document: Document) -> str:
    by = document.judgement.by
    weights = document.panel.run_of(by).manifest.weights
    model = f" ({weights.name})" if weights and by != "masking" else ""
    return f"Judged by {_JUDGES[by]}{model}."


def top_cues(document: Document) -> str:
    """A text that is cleared owes that to no word in particular."""
    judged = document.judgement
    if not judged.leaning.positive or judged.doubt == "unfamiliar" or not document.cues:
        return ""
    cues = [f"“{cue.text}”" for cue in document.main_cues[:_NAMED_CUES]]
    return f"The verdict rests most on {joined(cues)}."


def struck(before: Document, after: Document | None, words: list[str]) -> str:
    """Say what the verdict becomes without these words. `after` is None if no word is left."""
    without = f"Without {joined([f'“{word}”' for word in words])}"
    if after is None:
        return f"{without}, nothing is left to judge."
    old, new = (percent(own.judgement.leaning.probability) for own in (before, after))
    of_class = before.judgement.leaning.classes[1]
    moved = f"The probability of “{of_class}” goes from {old} to {new}."
    return f"{without}: {after.judgement.name}. {moved}"


def outside_speeches(document: Document) -> str:
    if not data_of(document.panel.masking).has_speeches or document.judgement.by != "general":
        return ""
    return (
        "The paper's two detectors know only speeches on immigration. This text is not like one, "
        "so their own verdicts may well be wrong."
    )


def of_many(totals: dict[str, int]) -> str:
    return (
        f"Of {totals['rows']:,} texts, {totals['flagged']:,} are flagged and "
        f"{totals['unsure']:,} unsure."
    )


def agreement(masking: MaskingCues, attention: AttentionCues) -> str:
    shared = masking.text.pick(agreed(masking, attention))
    chance = f"chance would give {agreed_by_chance(masking, attention):.1f}"
    if not shared:
        return f"No word is a top cue on both sides ({chance})."
    return f"Top cues on both sides ({len(shared)}, where {chance}): {', '.join(shared)}."


def track_record(result: DetectResult, member: Member, verdict: Verdict) -> str:
    """Say how often the detector was right on unseen texts when it was this sure."""
    bands = result.reliability(member, verdict.positive)
    band = bands[(bands["from"] <= verdict.confidence) & (verdict.confidence <= bands["to"])]
    text = f"Macro F1 {with_range(result.f1(member), '.2f')} on {result.texts:,} unseen texts."
    for row in band.head(1).to_dict("records"):
        right = with_range((row["value"], row["low"], row["high"]), ".0%")
        text += (
            f" Of its {row['n']:,} verdicts of “{verdict.name}” at {row['from']:.0%} to "
            f"{row['to']:.0%}, {right} were right."
        )
    return text


def kind_record(result: DetectResult, member: Member) -> str:
    own_list = ", with a word list of its own" if member == "masking" else ""
    return (
        f"The kind comes from a second detector{own_list}: macro F1 "
        f"{with_range(result.f1(member), '.2f')}."
    )


def attention_source(run: Run) -> str:
    model = run.manifest.model
    if run.kind == "probe":
        heads = ", ".join(model.shape.names[head] for head in top_heads(run))
        return f"Attention of the probe's top heads ({heads}) in {model.name}"
    if spec_of(run).preset == "frozen":
        return f"Pretrained attention in the last layer of {model.name}, not trained on the task"
    return f"Attention in the last layer of {model.name}, trained on the task"


def windows(cues: AttentionCues) -> str:
    if cues.attention.windows == 1:
        return ""
    return (
        f"The text is longer than this model reads at once, so it was read in "
        f"{cues.attention.windows} windows, and its own verdict is their average."
    )


def language_warning(document: Document) -> str:
    if document.judgement.doubt != "unfamiliar":
        return ""
    code = document.panel.language
    language = "texts" if code == languages.OTHER else languages.NAMES[code]
    language = "English or Spanish" if document.panel.general else language
    return (
        f"This does not look like the {language} that these detectors were trained on. It may be "
        "in another language or on a far topic. Do not rely on the verdicts."
    )


def scope(run: Run) -> str:
    data = data_of(run)
    return (
        "A detector knows only the kind of text it was trained on, and its scores hold only there. "
        f"{data.title}: {data.caveat}"
    )
