"""What a detect run found, in sentences shared by the page and the command line."""

from stereoviz.data import corpora
from stereoviz.features.detectors.result import DetectResult, Member
from stereoviz.features.detectors.titles import member_title
from stereoviz.present.wording import with_interval

ORACLE = (
    "The oracle is told the label, and counts a text as right if RelFreq or the transformer is. "
    "It bounds any way of choosing between those two; no detector can do what it does."
)
LEAK = (
    "Each word list is built from its own training texts only. A list built from the whole "
    "corpus, as the paper describes, has seen the test labels and scores higher."
)


def headline(result: DetectResult) -> str:
    member = result.asked_for
    return (
        f"{member_title(result.spec, member)}: macro F1 {with_interval(result.f1(member))} on "
        f"{result.texts:,} texts that it was not trained on."
    )


def ensemble_gain(result: DetectResult) -> str:
    def against(member: Member, name: str) -> str:
        lead = result.lead("ensemble", member)
        reliable = "" if lead.excludes_zero else ", which is no reliable difference"
        return f"{with_interval(lead, '+.3f')} against {name}{reliable}"

    if not result.spec.has_transformer:
        return ""
    gains = [
        against("masking", "RelFreq"),
        against("ngrams", "the n-grams"),
        against("transformer", "the transformer"),
    ]
    return f"On the same texts, the ensemble's F1 is {'; '.join(gains)}."


def caveats(result: DetectResult) -> str:
    spec, data = result.spec, corpora.describe(result.spec.data)
    notes = [f"{data.title}: {data.caveat}"]
    if data.has_speeches and not spec.by_speech:
        notes.append("As in the paper, one speech may give both training and test texts.")
    if spec.has_transformer and result.f1("transformer").high < 0.5:
        notes.append("The transformer learnt nothing. Train it again with a lower --learning-rate.")
    if spec.keep or spec.drop:
        notes.append("Words chosen after seeing the corpus can make the score too high.")
    return " ".join(notes)
