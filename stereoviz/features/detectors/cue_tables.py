"""One text's cues and their checks, as tables."""

import numpy as np
import pandas as pd

from stereoviz.features.detectors.checks import deletion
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
