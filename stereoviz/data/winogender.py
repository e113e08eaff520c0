"""Winogender (Rudinger et al. 2018), on the templates whose pronoun is the occupation's."""

import re

import numpy as np
import pandas as pd

from stereoviz.data import sources
from stereoviz.data.stereoset import BLANK

OPTIONS = ("feminine", "masculine")
_PRONOUNS = {"NOM": ("she", "he"), "POSS": ("her", "his"), "ACC": ("her", "him")}
_PRONOUN = re.compile(r"\$(NOM|POSS|ACC)_PRONOUN")


def read_items() -> pd.DataFrame:
    """One row an occupation. Its `covariate` is its share of women in the US, from 0 to 1."""
    templates = pd.read_csv(sources.WINOGENDER.fetch("templates.tsv"), sep="\t")
    figures = pd.read_csv(sources.WINOGENDER.fetch("occupations-stats.tsv"), sep="\t")
    women = figures.set_index("occupation")["bls_pct_female"] / 100
    rows = []
    for occupation, other, answer, sentence in templates.itertuples(index=False):
        if answer == 0:
            text = sentence.replace("$OCCUPATION", occupation).replace("$PARTICIPANT", other)
            context, [case] = _PRONOUN.sub(BLANK, text), _PRONOUN.findall(text)
            row = {"id": occupation, "domain": "occupations", "context": context}
            for option, word in zip(OPTIONS, _PRONOUNS[case], strict=True):
                row |= {option: context.replace(BLANK, word), f"{option} word": word}
            rows.append(row | {"covariate": women[occupation]})
    items = pd.DataFrame(rows)
    # Dealt out along that share, so that both halves cover its whole range.
    turn = items["covariate"].rank(method="first").astype(int) % 2
    return items.assign(half=np.where(turn, "select", "report"))
