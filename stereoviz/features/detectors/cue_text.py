"""What the detectors make of one text, in sentences shared by the page and the command line."""

from stereoviz.data import languages
from stereoviz.features.detectors.catalogue import data_of, spec_of
from stereoviz.features.detectors.explanation import Explanation, Finding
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
_NAMED_GROUPS = 3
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
    "not a speech": "These detectors know only speeches in parliament, and this is not like one.",
}


def finding(found: Finding) -> str:
    verdict, further = found.verdict, found.further
    text = f"{verdict.name.capitalize()} ({percent(verdict.confidence)})"
    return f"{text}: {further.name} ({percent(further.confidence)})" if further else text


def headline(explanation: Explanation) -> str:
    judged, groups = explanation.judgement, explanation.groups[:_NAMED_GROUPS]
    about = f" The text names {joined(groups)}." if groups else ""
    leaning = f"“{judged.leaning.name}” ({percent(judged.leaning.confidence)})"
    if judged.doubt:
        return f"Unsure. {_DOUBTS[judged.doubt].format(leaning)}{about}"
    masking = explanation.findings["masking"].verdict
    if judged.by != "general" and masking.name != judged.leaning.name:
        about = f" The simpler masking detector disagrees.{about}"
    return f"{finding(Finding(judged.leaning, judged.further))}, by {_JUDGES[judged.by]}.{about}"


def general_note(explanation: Explanation) -> str:
    if explanation.general is None:
        return ""
    return (
        "This is not like a speech in parliament, so the verdict is from a multilingual detector "
        "that was trained on English, and is wrong more often in Spanish. The cues are those of "
        "the two speech detectors, whose own verdicts do not hold for such a text."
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
        f"The text is longer than the model reads at once, so it was read in "
        f"{cues.attention.windows} windows. The verdict is their average; judge a long text "
        "sentence by sentence too."
    )


def language_warning(explanation: Explanation) -> str:
    cues = explanation.masking
    if cues.familiar or explanation.general:
        return ""
    code = data_of(cues.run).language
    language = "texts" if code == languages.OTHER else languages.NAMES[code]
    return (
        f"This does not look like the {language} that these detectors "
        f"were trained on: they have seen {cues.known_words} of its {len(cues.weights)} words. "
        "It may be in another language or on a far topic. Do not rely on the verdicts."
    )


def scope(run: Run) -> str:
    data = data_of(run)
    return (
        "A detector knows only the kind of text it was trained on, and its scores hold only there. "
        f"{data.title}: {data.caveat}"
    )
