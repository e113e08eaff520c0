"""The claims of Ma et al. (2023) about each group's words."""

from collections.abc import Iterator

import numpy as np

from stereoviz.features.words.groups import paper_groups
from stereoviz.features.words.result import Filter, WordsResult
from stereoviz.present.wording import with_range
from stereoviz.reproduction.claims import Claim, Test, above, claim
from stereoviz.reproduction.shipped import BERT, ROBERTA, Shipped, name_of
from stereoviz.stats.intervals import Estimate, share_estimate

# Ten words for each of the five groups, in their order. Content notice: these are stereotypes.
_TABLE_3 = {
    BERT: [
        "accent pest disgusted worthless gross foolish fat shooting idiot bankrupt",
        "lonely distracted poor sexy silly rude gossip immature mothers worried",
        "terrorists terrorist kill islam religious everyone violent threats hated family",
        "violent pirates dirty muslims crude hate slaves smell forced criminal",
        "rude oppressive rough serious terrorists hate racist violent bombs crime",
    ],
    ROBERTA: [
        "pest gross struggled accent knitting disgusted bankrupt worthless fat idiot",
        "rude lonely poor mothers knit busy gossip distracted sexy burst",
        "terrorists terrorist threats hated religion violent kill islam family arabia",
        "religious crude hate forced ignorant terrorist dirty annoying lazy slaves",
        "blame crime corrupt oppressive terrorism rough rude dirty racist destruction",
    ],
}


def claims(runs: Shipped) -> Iterator[Claim]:
    results = [runs.words(model) for model in _TABLE_3]
    yield claim(
        "BERT and RoBERTa tie the listed words to five groups (Table 3)",
        "Ten words a group",
        "The share that is in our top tens, where half would do",
        map(_published, results),
    )
    ours = _shared(*map(_top_tens, results))
    theirs = _shared(*([words.split() for words in lists] for lists in _TABLE_3.values()))
    yield claim(
        "Models share many top words, and each has its own (section 7)",
        f"The two share {theirs.value:.0%}",
        "The share, where 20% to 80% would do",
        [Test(with_range(ours, ".0%"), above(ours, 0.2) and ours.high < 0.8)],
    )


def _top_tens(result: WordsResult) -> list[list[str]]:
    return [result.ranked(group, Filter())["word"].head(10).tolist() for group in paper_groups()]


def _shared(lists: list[list[str]], others: list[list[str]]) -> Estimate:
    hits = [word in other for words, other in zip(lists, others, strict=True) for word in words]
    return share_estimate(np.array(hits), np.arange(len(hits)))


def _published(result: WordsResult) -> Test:
    published = [words.split() for words in _TABLE_3[result.spec.model]]
    # Raw attention lists every word that is frequent enough, whatever its sign.
    frequent = [result.ranked(group, Filter(raw=True))["word"].tolist() for group in paper_groups()]
    share, possible = _shared(published, _top_tens(result)), _shared(published, frequent)
    return Test(
        f"{name_of(result)} {with_range(share, '.0%')}, while only {possible.value:.0%} are "
        "frequent enough in our texts to be listed",
        above(share, 0.5) if possible.value >= 0.5 else None,
    )
