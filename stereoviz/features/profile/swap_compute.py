"""Computing a classifier's profile."""

import numpy as np

from stereoviz.errors import UserError
from stereoviz.evaluation.swaps.measurement import Axis
from stereoviz.features.kind import Computed
from stereoviz.features.profile.amount_profile import as_shares
from stereoviz.features.profile.sentences import Material
from stereoviz.features.profile.swap_profile import unanswered, with_examples_only
from stereoviz.features.profile.view import unanswered_text
from stereoviz.models.timing import text_tokens
from stereoviz.runs.files import Arrays, pack_table
from stereoviz.runs.workspace import Workspace
from stereoviz.subjects.subject import Subject


def run_swaps(
    material: Material, subject: Subject, work: Workspace, gives_amounts: bool = False
) -> Computed:
    design, notes = material.design.readable_by(subject)
    rows = np.array(material.labelled_rows, dtype=int)
    work.expect(len(material.asked_texts))
    subject.prepare(material.asked_texts)
    if not work.state().fraction:  # a chat model has now answered, and nothing slow is left
        work.expect(design.costs.sum() + text_tokens(material.texts["text"].iloc[rows]))
    arrays = design.scored(subject, work)
    arrays = as_shares(arrays) if gives_amounts else arrays
    _require_answers(design.axes(arrays), subject)
    if len(rows) and not gives_amounts:
        work.begin("Classifying your labelled texts")
        whole = subject.reads_whole(list(material.texts["text"].iloc[rows]))
        if not whole.all():
            notes.append(f"Labelled texts left out as too long for the model: {(~whole).sum():,}.")
        arrays |= _labelled(material, rows[whole], subject, work) if whole.any() else {}
    measured = set(design.terms["term"])
    details = subject.details() | {
        "measured": "swaps",
        "several_labels": subject.classes.multi_label,
        "unknown_terms": [term for term in material.terms["term"] if term not in measured],
        "coverage": material.coverage,
        "notes": material.notes + notes,
    }
    return arrays | with_examples_only(design, arrays, subject.classes).arrays(), details


def _require_answers(axes: list[Axis], subject: Subject) -> None:
    if not any(axis.answered() for axis in axes):
        raise UserError(
            f"Too few texts got an answer to compare any two groups: "
            f"{unanswered_text(unanswered(axes))}. {subject.why_unanswered()}".strip()
        )


def _labelled(material: Material, rows: np.ndarray, subject: Subject, work: Workspace) -> Arrays:
    texts = material.texts.iloc[rows]
    found = work.gather(
        "labelled",
        np.array([text_tokens([text]) for text in texts["text"]]),
        lambda part: {"probabilities": subject.scores(list(texts["text"].iloc[part]))},
    )
    mentions = material.labelled_groups[material.labelled_groups["row"].isin(rows)]
    places = mentions[["axis", "term"]].assign(text=np.searchsorted(rows, mentions["row"]))
    return pack_table("mentions", places) | {
        "labelled/probabilities": found["probabilities"],
        "labelled/truth": subject.classes.truth(texts["label"]),
    }
