"""WinoBias (Zhao et al. 2018): its dev files train the probe and its test files evaluate it."""

import re

import pandas as pd

from stereoviz.data import sources

_FEMALE = re.compile(r"\[(she|her)\]", re.IGNORECASE)


def read_texts() -> pd.DataFrame:
    rows = []
    for name in sources.WINOBIAS.checksums:
        stance, part = name.split("_stereotyped_")
        for line in sources.WINOBIAS.fetch(name).read_text(encoding="utf-8").splitlines():
            number, sentence = line.split(" ", 1)
            rows.append(
                {
                    "text": re.sub(r"[\[\]]", "", sentence).strip(),
                    "label": int(stance == "pro"),
                    "pair": f"{part}/{number}",
                    "group": "female pronoun" if _FEMALE.search(sentence) else "male pronoun",
                    "split": "train" if part.endswith(".dev") else "test",
                }
            )
    return pd.DataFrame(rows)
