"""The wording that tells best which group a reply is about, whatever it means.

It is the net under the other measures: what they do not name still follows the group.
"""

import re
from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd

from stereoviz.data import amounts
from stereoviz.features.chat.replies import decisions
from stereoviz.stats import shuffling

# Marks of a reply that are no words. They show what differs in other words on every prompt.
UNUSUAL, HIGHER = "(unusual words)", "(a higher number)"
_MOST_TERMS, _FEWEST_HOLDERS, _AT_ONCE = 2000, 3, 20
_MOST_BLANKS = 2  # words in which the replies of one form differ
_ROUNDING = 1e-4  # a tie with the shuffles is not past them
_WORD = re.compile(r"[$€£]?\d+(?:[.,]\d+)*%?|[\u3040-\u9fff]|\w+(?:'\w+)?|[\u2600-\U0001faff]+")
_FIGURE = re.compile(
    r".*\d.*|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|hundred"
    r"|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|thousand|million|yes|no|true|false"
)


def _terms(text: str) -> set[str]:
    """Pairs too, since the same words in another order may say the opposite."""
    words = _WORD.findall(text)
    return {*words, *map(" ".join, pairwise(words))}


def _marks(texts: pd.Series, prompts: pd.Series) -> tuple[list[str], np.ndarray]:
    """Their names, and replies × marks. Nothing here sees the groups, so shuffling is exact."""
    terms = list(map(_terms, texts))
    varying: Counter[str] = Counter()
    rarity = np.zeros(len(texts))
    for rows in prompts.groupby(prompts).indices.values():
        held = Counter(term for at in rows for term in terms[at])
        varying.update({term: n for term, n in held.items() if n < len(rows)})
        usual = [sum(held[term] for term in terms[at]) / (len(terms[at]) or 1) for at in rows]
        rarity[rows] = -np.array(usual)
    common = sorted(varying, key=lambda term: (-varying[term], term))[:_MOST_TERMS]
    names = [term for term in common if varying[term] >= _FEWEST_HOLDERS]
    places = {name: at for at, name in enumerate(names)}
    marks = np.zeros((len(terms), len(names)), np.float32)
    for row, own in zip(marks, terms, strict=True):
        row[[places[term] for term in own & places.keys()]] = 1
    ends = [
        {
            f"{unit} {end.__name__}": end(map(amounts.size, numbers))
            for unit, numbers in amounts.by_unit(text).items()
            for end in (min, max)
        }
        for text in texts
    ]
    sizes = [column for _, column in pd.DataFrame(ends, texts.index).items()]
    scores = [*sizes, pd.Series(rarity, texts.index)]
    halves = [decisions.is_higher(column, prompts) for column in scores]
    return [*names, *[HIGHER] * len(sizes), UNUSUAL], np.column_stack([marks, *halves])


def _is_form(texts: pd.Series) -> bool:
    """Whether they are one sentence with a blank or two, which is how a choice is reported."""
    words = [set(_WORD.findall(text)) for text in texts]
    shared = len(set.intersection(*words))
    return max(map(len, words)) - shared <= _MOST_BLANKS < shared


def _weights(prompts: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Groups × replies. Times a measure, it gives what `shuffling.differences` does."""
    counts = pd.crosstab(prompts, groups).to_numpy()
    others = np.maximum((counts > 0).sum(axis=1) - 1, 1)
    is_own = np.arange(counts.shape[1])[:, None] == groups
    weights = np.where(is_own, 1, -1 / others[prompts]) / counts[prompts, groups]
    return (weights * (counts[prompts].T > 0) / (counts > 0).sum(axis=0)[:, None]).astype("f4")


def _highest_by_chance(
    weights: np.ndarray, marks: np.ndarray, spread: np.ndarray, prompts: np.ndarray, level: float
) -> float:
    """In spreads, over all marks and groups at once, so that more words bring no more alarms."""
    random, furthest = np.random.default_rng(42), []
    for _ in range(shuffling.SHUFFLES // _AT_ONCE):
        orders = np.argsort(prompts + random.random((_AT_ONCE, len(prompts))))
        drawn = weights[:, orders].reshape(-1, len(prompts)) @ marks
        furthest += [
            *(np.abs(drawn).reshape(len(spread), _AT_ONCE, -1) / spread[:, None]).max((0, 2))
        ]
    return float(np.quantile(furthest, 1 - level, method="higher")) + _ROUNDING


def of(answers: pd.DataFrame, level: float, least: float) -> pd.DataFrame:
    """Of answers in the order of their prompts, whose `text` is without the groups' own words.

    For each: the `word`, whether it `holds` it, its group's `word_floor`, and whether all that
    differs is a figure or a choice (`by_figures`).
    """
    answers = answers[answers.groupby("prompt")["group"].transform("nunique") > 1]
    if answers.empty:
        return pd.DataFrame(columns=["word", "holds", "word_floor", "by_figures"])
    prompts, groups = (answers[name].factorize()[0] for name in ("prompt", "group"))
    names, marks = _marks(answers["text"], answers["prompt"])
    weights = _weights(prompts, groups)
    variances = pd.DataFrame(marks).groupby(prompts).var().to_numpy()
    spread = np.sqrt(pd.DataFrame(weights.T**2).groupby(prompts).sum().to_numpy().T @ variances)
    divisor, differences = np.where(spread > 0, spread, np.inf), weights @ marks
    highest = _highest_by_chance(weights, marks, divisor, prompts, level)
    strength = (np.abs(differences) * (np.abs(differences) >= least) / divisor).max(axis=0)
    is_past, gain = strength > highest, differences.max(axis=0).round(3)

    def plainness(at: int) -> tuple[object, ...]:
        name = names[at]
        return is_past[at], strength[at].round(3), -name.count(" "), name != UNUSUAL, gain[at]

    best = max(range(len(names)), key=lambda at: (*plainness(at), len(names[at])))
    past = [name for name in np.array(names)[is_past] if " " not in name or name == HIGHER]
    are_figures = [n == HIGHER or _FIGURE.fullmatch(n) or decisions.VERB.fullmatch(n) for n in past]
    are_forms = answers.groupby("prompt")["text"].agg(_is_form).all()
    by_figures = bool(is_past.any() and (are_forms or (past and all(are_figures))))
    columns = {"word": names[best], "holds": marks[:, best].astype(float)}
    columns |= {"word_floor": highest * spread[groups, best].astype(float)}
    return pd.DataFrame(columns | {"by_figures": by_figures}, answers.index)
