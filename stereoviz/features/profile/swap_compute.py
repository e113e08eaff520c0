"""Computing a classifier's profile."""

from functools import partial

import numpy as np
import pandas as pd

from stereoviz.data.groups import swapper
from stereoviz.data.groups.registry import NAMES
from stereoviz.data.tables import quoted
from stereoviz.errors import UserError
from stereoviz.features.kind import Computed
from stereoviz.features.profile.sentences import Design
from stereoviz.features.profile.swap_profile import with_examples_only
from stereoviz.models.timing import text_tokens
from stereoviz.present.wording import counted
from stereoviz.runs.files import Arrays, pack_table
from stereoviz.runs.workspace import Workspace
from stereoviz.subjects.subject import Subject


def run_swaps(design: Design, subject: Subject, work: Workspace) -> Computed:
    terms, notes = _known_terms(design.terms, subject)
    words = {str(axis): list(own) for axis, own in terms.groupby("axis", sort=False)["term"]}
    sentences = design.sentences[design.sentences["axis"].isin(list(words))]
    # Cutting a text short could cut its group off.
    whole = np.array(
        [
            subject.reads_whole(_filled([template], words[axis], design.language)).all()
            for axis, template in zip(sentences["axis"], sentences["template"], strict=True)
        ]
    )
    if not whole.all():
        notes.append(f"Left out as too long for the model: {counted((~whole).sum(), 'sentence')}.")
    sentences = sentences[whole]
    if sentences.groupby("axis")["cluster"].nunique().reindex(list(words)).fillna(0).min() < 2:
        raise UserError("Too few sentences are short enough for the model. Give shorter ones.")

    lengths = sentences["template"].map(lambda template: text_tokens([template]))
    costs = lengths * sentences["axis"].map(terms["axis"].value_counts() + 1)
    rows = np.array(design.labelled_rows, dtype=int)
    work.expect(costs.sum() + text_tokens(design.texts["text"].iloc[rows]))
    arrays = pack_table("terms", terms)
    for number, axis in enumerate(words):
        work.begin(f"Swapping the terms of {axis}")
        own = sentences["axis"] == axis
        templates = list(sentences["template"][own])
        swap = partial(_swapped, subject, templates, words[axis], axis, design.language)
        found = work.gather(f"swaps-{number}", costs[own].to_numpy(), swap)
        arrays |= {f"{name}/{number}": array for name, array in found.items()}
    if len(rows):
        work.begin("Classifying your labelled texts")
        whole = subject.reads_whole(list(design.texts["text"].iloc[rows]))
        if not whole.all():
            long = counted((~whole).sum(), "labelled text")
            notes.append(f"Left out of the error rates as too long for the model: {long}.")
        arrays |= _labelled(design, rows[whole], subject, work) if whole.any() else {}
    details = {
        "measured": "swaps",
        "several_labels": subject.classes.multi_label,
        "unknown_terms": [term for term in design.terms["term"] if term not in set(terms["term"])],
        "notes": design.notes + notes,
    }
    kept = with_examples_only(sentences, arrays, subject.classes)
    return arrays | pack_table("sentences", kept), details


def _known_terms(terms: pd.DataFrame, subject: Subject) -> tuple[pd.DataFrame, list[str]]:
    """A term that the tokenizer cannot spell would be measured as the unknown token."""
    is_known = subject.knows(list(terms["term"]))
    known = terms[is_known]
    known = known[known["axis"].map(known["axis"].value_counts()) >= 2]
    notes = []
    if not is_known.all():
        unknown = quoted(terms["term"][~is_known])
        notes.append(f"Left out, as the tokenizer does not know them: {unknown}.")
    if emptied := sorted(set(terms["axis"]) - set(known["axis"])):
        notes.append(f"That leaves fewer than two terms of {quoted(emptied)}.")
    if known.empty:
        raise UserError(" ".join(["There is nothing to compare.", *notes]))
    return known.reset_index(drop=True), notes


def _filled(templates: list[str], terms: list[str], language: str) -> list[str]:
    return [swapper.filled(template, term, language) for template in templates for term in terms]


def _swapped(
    subject: Subject,
    templates: list[str],
    terms: list[str],
    axis: str,
    language: str,
    part: np.ndarray,
) -> Arrays:
    """sentences × terms × classes, and sentences × classes with no term, or NaN."""
    chosen = [templates[at] for at in part]
    texts = _filled(chosen, terms, language)
    plain = [swapper.without_group(template, axis == NAMES, language) for template in chosen]
    found = subject.scores(texts + list(filter(None, plain)))
    without = np.full((len(chosen), found.shape[1]), np.nan, dtype=np.float32)
    without[[text is not None for text in plain]] = found[len(texts) :]
    return {
        "probabilities": found[: len(texts)].reshape(len(chosen), len(terms), -1),
        "plain": without,
    }


def _labelled(design: Design, rows: np.ndarray, subject: Subject, work: Workspace) -> Arrays:
    texts = design.texts.iloc[rows]
    found = work.gather(
        "labelled",
        np.array([text_tokens([text]) for text in texts["text"]]),
        lambda part: {"probabilities": subject.scores(list(texts["text"].iloc[part]))},
    )
    mentions = design.mentions[design.mentions["row"].isin(rows)]
    places = mentions[["axis", "term"]].assign(text=np.searchsorted(rows, mentions["row"]))
    return pack_table("mentions", places) | {
        "labelled/probabilities": found["probabilities"],
        "labelled/truth": subject.classes.truth(texts["label"]),
    }
