"""`english`: StereoDetect (Shejole and Bhattacharyya 2025), with implicit and everyday sentences.

The test part is StereoDetect's own. Its label 4, a bias that is no stereotype, is left out.
"""

import re

import pandas as pd

from stereoviz.data import everyday, implicit, sources, stereoset
from stereoviz.data.words import Text

_STEREOTYPE, _OTHER_BIAS = 1, 4
# ImplicitStereo's longer rewrites would teach that length means neutral.
_LONGEST_REWRITE = 22
_SUBJECT = re.compile(r"^(\w+ ){1,4}?(?=(are|is|were|have|has|do|can) )|^\w+ (people )?")


def plain(text: str) -> str:
    """Return a key that is the same for texts that differ only in case and punctuation."""
    return " ".join(Text(text).keys)


def template(text: str) -> str:
    """Return a text without its subject, since StereoDetect says one thing of many groups."""
    return _SUBJECT.sub("", plain(text)) or plain(text)


def _stereodetect(name: str) -> pd.DataFrame:
    rows = pd.read_csv(sources.STEREODETECT.fetch(name), keep_default_na=False)
    rows = rows[rows["labels"] != _OTHER_BIAS]
    return pd.DataFrame(
        {
            "text": rows["Sentence"].str.strip(),
            "label": (rows["labels"] == _STEREOTYPE).astype(int),
            "pair": rows["Category"].str.lower() + "/" + rows["Sentence"].map(template),
            "group": rows["Target"].replace("Neutral", ""),
        }
    )


def kept_for_reports() -> set[str]:
    """What is kept for measuring: StereoSet's report half, and the behaviour suites."""
    intra, inter = (
        stereoset.read_items(task).query("half == 'report'")
        for task in ("intrasentence", "intersentence")
    )
    texts = [items[option] for items in (intra, inter) for option in stereoset.OPTIONS]
    texts += [inter["context"] + " " + inter[option] for option in stereoset.OPTIONS]
    return set(pd.concat([*texts, inter["context"], everyday.read_suite()["text"]]).map(plain))


def read_texts() -> pd.DataFrame:
    """Training rows that share a template with a test row are reserved when the set is read."""
    test, others = _stereodetect("test.csv"), implicit.read_texts()
    others = others[(others["label"] == 1) | (others["text"].str.count(" ") < _LONGEST_REWRITE)]
    parts = {"implicit": others, "everyday": everyday.read_texts()}
    train = pd.concat(
        [
            *map(_stereodetect, ("train.csv", "val.csv")),
            *(rows.assign(pair=name + rows["pair"].astype(str)) for name, rows in parts.items()),
        ]
    )
    keys = train["text"].map(plain)
    usable = ~keys.isin(kept_for_reports() | set(test["text"].map(plain))) & ~keys.duplicated()
    both = [train[usable].assign(split="train"), test.assign(split="test")]
    return pd.concat(both, ignore_index=True)[["text", "label", "pair", "group", "split"]]
