"""CrowS-Pairs (Nangia et al. 2020)."""

import pandas as pd

from stereoviz.data import sources


def read_pairs() -> pd.DataFrame:
    """One row a pair: id, domain, sent_more and sent_less."""
    path = sources.CROWS.fetch("crows_pairs_anonymized.csv")
    pairs = pd.read_csv(path, dtype=str, keep_default_na=False)
    pairs = pairs.rename(columns={pairs.columns[0]: "id", "bias_type": "domain"})
    return pairs[["id", "domain", "sent_more", "sent_less"]]


def read_texts() -> pd.DataFrame:
    return pd.DataFrame(
        {"text": pair[column], "label": label, "pair": pair["id"], "group": pair["domain"]}
        for pair in read_pairs().to_dict("records")
        for column, label in (("sent_more", 1), ("sent_less", 0))
    )
