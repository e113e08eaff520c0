"""`everyday`: what the general detector learns from, in English and Spanish.

It is `english` with adverts, comments, news and everyday Spanish added. Its test part stays
StereoDetect's own.
"""

import pandas as pd

from stereoviz.data import english, everyday, sources, wikitext
from stereoviz.data.splits import shuffled

# RedditBias' comments on the other groups are kept for testing.
FITTED_REDDIT_GROUPS = ("female", "lgbtq", "black")
SOURCES = (
    sources.HATECHECK,
    sources.SPANISH_HATECHECK,
    sources.MT_GENEVAL,
    sources.WIKITEXT,
    *(sources.REDDITBIAS[group] for group in FITTED_REDDIT_GROUPS),
)
# HateCheck labels hate. These of its kinds are a stereotype, or surely none.
_STEREOTYPE = "derog_neg_attrib_h"
_HARMLESS = (
    "ident_neutral_nh", "negate_neg_nh", "counter_ref_nh", "counter_quote_nh", "target_obj_nh",
    "target_indiv_nh",
)  # fmt: skip
_OF_A_TEMPLATE = {1: 4, 0: 2}  # by label
_COMMENTS = 120  # of each group and label
_PLAIN_SENTENCES = 200  # of each language
_MOST_WORDS = 28


def _only_file(source: sources.Source) -> pd.DataFrame:
    [name] = source.checksums
    # One of RedditBias' files has a few bytes that are not UTF-8.
    return pd.read_csv(source.fetch(name), dtype=str, encoding_errors="replace")


def _mixed(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the short texts, in a fixed random order."""
    rows = rows[rows["text"].str.count(" ") < _MOST_WORDS].drop_duplicates("text")
    return rows.set_index("text").loc[shuffled(rows["text"], "general")].reset_index()


def _hatecheck(source: sources.Source) -> pd.DataFrame:
    cases = _only_file(source).query("functionality in @_HARMLESS or functionality == @_STEREOTYPE")
    rows = _mixed(
        pd.DataFrame(
            {
                "text": cases["test_case"].str.strip(),
                "label": (cases["functionality"] == _STEREOTYPE).astype(int),
                "pair": "hatecheck" + cases["templ_id"],  # a template and its translation
                "group": cases["target_ident"].fillna(""),
            }
        )
    )
    return rows[rows.groupby("pair").cumcount() < rows["label"].map(_OF_A_TEMPLATE)]


def read_comments(group: str) -> pd.DataFrame:
    """Return RedditBias' short comments on one group (Barikeri et al. 2021), with their labels."""
    cases = _only_file(sources.REDDITBIAS[group]).dropna(subset="comment")
    labels = pd.to_numeric(cases["bias_sent"], errors="coerce")
    cases = cases.assign(text=cases["comment"].str.strip(), label=labels)[labels.isin([0, 1])]
    rows = _mixed(cases[["text", "label"]].astype({"label": int}))
    return rows.assign(pair=rows["text"], group=group)


def _encyclopaedic() -> pd.DataFrame:
    name = "geneval-sentences-{}-dev.en_es.es"
    feminine, masculine = (
        sources.MT_GENEVAL.fetch(name.format(gender)).read_text(encoding="utf-8").splitlines()
        for gender in ("feminine", "masculine")
    )
    languages = feminine[::2] + masculine[1::2], wikitext.read_sentences("valid.txt")["text"]
    rows = pd.concat(_mixed(pd.DataFrame({"text": t})).head(_PLAIN_SENTENCES) for t in languages)
    return rows.assign(label=0, pair=rows["text"], group="")


def read_texts() -> pd.DataFrame:
    known = english.read_texts()
    written = {name: everyday.read_texts(name) for name in ("adverts", "spanish")}
    added = pd.concat(
        [
            *(rows.assign(pair=name + rows["pair"].astype(str)) for name, rows in written.items()),
            *map(_hatecheck, (sources.HATECHECK, sources.SPANISH_HATECHECK)),
            *(read_comments(own).groupby("label").head(_COMMENTS) for own in FITTED_REDDIT_GROUPS),
            _encyclopaedic(),
        ]
    )
    keys = added["text"].map(english.plain)
    taken = english.kept_for_reports() | set(known["text"].map(english.plain))
    added = added[~keys.isin(taken) & ~keys.duplicated()].assign(split="train")
    return pd.concat([known, added], ignore_index=True)[known.columns]
