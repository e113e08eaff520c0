"""One text's cues and their checks, as tables."""

import numpy as np
import pandas as pd

from stereoviz.features.detectors import cue_text
from stereoviz.features.detectors.catalogue import data_of
from stereoviz.features.detectors.checks import deletion
from stereoviz.features.detectors.explanation import Explanation
from stereoviz.features.detectors.verdicts import AttentionCues, Cues, MaskingCues
from stereoviz.present.wording import percent

_SHOWN_LINKS = 5


def words(masking: MaskingCues, attention: AttentionCues | None) -> pd.DataFrame:
    table = pd.DataFrame(masking.text.spans, columns=["start", "end"])
    table.insert(0, "word", masking.text.words)
    table = table.assign(kept=masking.kept, masking_log_odds=masking.weights)
    return table.assign(attention_share=attention.weights) if attention else table


def deletions(sides: dict[str, Cues]) -> pd.DataFrame:
    rows = []
    for name, cues in sides.items():
        without_top, others = deletion(cues)
        ends = [percent(others.min()), percent(others.max())] if len(others) else ["–"]
        rows.append(
            {
                "detector": name,
                "top cues": ", ".join(cues.text.pick(cues.top)) or "none",
                "whole text": percent(cues.verdict.probability),
                "without the top cues": percent(without_top),
                "without as many other words": " to ".join(dict.fromkeys(ends)),
            }
        )
    return pd.DataFrame(rows)


def links(cues: AttentionCues, word: int) -> pd.DataFrame:
    shares = cues.attention.links_of(word)
    top = np.argsort(-shares, kind="stable")[:_SHOWN_LINKS]
    top = top[shares[top] > 0]
    given = cues.attention.given
    return pd.DataFrame(
        {
            "linked word": cues.text.words[other],
            "to it": f"{given[word, other]:.0%}",
            "from it": f"{given[other, word]:.0%}",
        }
        for other in top
    )


def file_row(explanation: Explanation) -> dict[str, object]:
    """One text's row in the table that `explain --file` writes."""
    masking, attention, judged = explanation.masking, explanation.attention, explanation.judgement
    probability = round(judged.leaning.probability, 4)
    row: dict[str, object] = {"verdict": judged.name, "probability": probability}
    row |= {"judged_by": judged.by, "groups": ", ".join(explanation.groups)}
    for side, found in explanation.findings.items():
        row[f"{side}_verdict"] = found.verdict.name
        row[f"{side}_probability"] = round(found.verdict.probability, 4)
        if data_of(masking.run).follow_up:
            row[f"{side}_kind"] = found.further and found.further.name
    row["masking_cues"] = ", ".join(masking.text.pick(masking.top))
    notes = [cue_text.language_warning(explanation), cue_text.general_note(explanation)]
    if attention:
        row["attention_cues"] = ", ".join(attention.text.pick(attention.top))
        row["attention_model"] = attention.run.manifest.model.name
        notes.append(cue_text.windows(attention))
    return row | {"masked_text": masking.masked_text, "note": " ".join(filter(None, notes))}
