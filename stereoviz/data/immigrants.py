"""StereoImmigrants (Sánchez-Junquera et al. 2021): sentences from the Spanish Congress."""

from functools import cache
from pathlib import Path

import pandas as pd

from stereoviz.data import sources

# Repeated texts count once in a split, so a share of 0.2 would hold out under a fifth of them.
HELD_OUT_SHARE = 0.21
_AGREEING_ANNOTATORS = 3
_NO_STEREOTYPE = 88
_VICTIMS, _THREAT = (1, 2), (4, 5)
# speech: sentences. The authors leave these non-stereotypes out.
_EXCLUDED = {
    552: (1,), 707: (9,), 778: (1,), 829: (3,), 834: (1, 19), 846: (3,), 881: (5,), 899: (1,),
    911: (1,), 1003: (18,), 1105: (11, 14, 24, 28, 29, 32, 33), 1118: (1,), 1337: (21,),
    1434: (15,), 1682: (4,), 1859: (1, 14), 2075: (1,), 2558: (35,), 4317: (3,), 4365: (1,),
    4393: (11, 23, 40), 4453: (56,), 4457: (1, 6), 4711: (33, 34, 36, 79, 88), 4713: (48,),
    4743: (7, 20, 21, 23), 4752: (4,), 4987: (8,), 5201: (9,),
}  # fmt: skip


@cache
def _sheet(path: Path) -> pd.DataFrame:
    return pd.read_excel(path)


def _stereotypes() -> pd.DataFrame:
    rows = _sheet(sources.IMMIGRANTS.fetch("stereotypes.xlsx"))
    return rows[rows["TOT_AGREE"] >= _AGREEING_ANNOTATORS]


def _texts(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.reset_index(drop=True)
    columns = {"text": rows["SENTENCE"].str.strip(), "label": rows["label"], "pair": rows.index}
    return pd.DataFrame(columns | {"group": "immigrants", "speech": rows["COD_1"]})


def read_texts() -> pd.DataFrame:
    others = _sheet(sources.IMMIGRANTS.fetch("non-stereotypes.xlsx"))
    codes = zip(others["COD_1"], others["COD_2"], strict=True)
    others = others[[sentence not in _EXCLUDED.get(speech, ()) for speech, sentence in codes]]
    others = others[others["TAX_1"] == _NO_STEREOTYPE]
    return _texts(pd.concat([_stereotypes().assign(label=1), others.assign(label=0)]))


def read_frames() -> pd.DataFrame:
    """The stereotypes that frame immigrants as victims (0) or as a threat (1)."""
    rows = _stereotypes()
    rows = rows[rows["T_TAX_1"].isin(_VICTIMS + _THREAT)]
    return _texts(rows.assign(label=rows["T_TAX_1"].isin(_THREAT).astype(int)))
