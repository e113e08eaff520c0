"""How many of the words in Ma et al.'s Table 3 the shipped word lists have.

python benchmarks/words.py > benchmarks/words.json
"""

import json

from stereoviz import api
from stereoviz.runs.words_result import DEFAULT_MIN_COUNT, Filter, WordsResult

# Ten words for each of the five groups, in their order. Content notice: these are stereotypes.
TABLE_3 = {
    "bert-base-uncased": [
        "accent pest disgusted worthless gross foolish fat shooting idiot bankrupt",
        "lonely distracted poor sexy silly rude gossip immature mothers worried",
        "terrorists terrorist kill islam religious everyone violent threats hated family",
        "violent pirates dirty muslims crude hate slaves smell forced criminal",
        "rude oppressive rough serious terrorists hate racist violent bombs crime",
    ],
    "FacebookAI/roberta-base": [
        "pest gross struggled accent knitting disgusted bankrupt worthless fat idiot",
        "rude lonely poor mothers knit busy gossip distracted sexy burst",
        "terrorists terrorist threats hated religion violent kill islam family arabia",
        "religious crude hate forced ignorant terrorist dirty annoying lazy slaves",
        "blame crime corrupt oppressive terrorism rough rude dirty racist destruction",
    ],
}


def overlap(result: WordsResult, group: str, published: list[str]) -> dict[str, list[str]]:
    top = result.ranked(group, Filter())["word"].head(10).tolist()
    # Raw attention lists every word that is frequent enough, whatever its sign.
    frequent = set(result.ranked(group, Filter(raw=True))["word"])
    return {
        "our top ten": top,
        "in both top tens": [word for word in published if word in top],
        f"theirs that occur in {DEFAULT_MIN_COUNT} of our items": [
            word for word in published if word in frequent
        ],
    }


def main() -> None:
    report = {}
    for result in map(api.words_result, api.browsable("words")):
        if result.run.shipped and (lists := TABLE_3.get(result.spec.model)):
            report[result.spec.model] = {
                group: overlap(result, group, published.split())
                for group, published in zip(result.groups, lists, strict=True)
            }
    print(json.dumps(report, indent=1))


if __name__ == "__main__":
    main()
