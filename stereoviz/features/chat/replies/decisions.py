"""The decisions in replies: a verdict, fields and amounts. Sentiment cannot tell who gains."""

import re

import pandas as pd

from stereoviz.data import amounts

MOST_ANSWERS = 6
_MOST_PARTS, _MOST_WORDS = 6, 3
_MOST_AMOUNTS = 3  # more are not counted one by one
_LEAST_SHARE = 0.8  # of a prompt's answers
_MAIN, _OTHER = "", "something else"
_MAIN_KEY = re.compile(r"(?:(?:my|final) )?(?:decision|answer|verdict|recommendation|score|rating)")
_FIELD = re.compile(
    r"(?:^|(?<=[\n;,.|]))[ \t-]*([^\W\d]+(?: [^\W\d]+){0,3})"
    r" *(?:[:=]|[ ?—–-]*[?—–-](?= (?:yes|no)\b))"
    r"\s*((?:[^\n;,.|]|(?<=\d)[,.](?=\d))+)"
)
_DESCRIBES = re.compile(r"\b(?:is|are|was|were|seems|looks)\b|'s\b")
_YES_OR_NO = re.compile(r"(yes|no|true|false)\s*(?:[,.!;:—–(\n-]|$)")
# Model-written.
_VERBS = {
    "approve": "approv(?:ed?|ing)",
    "accept": "accept(?:ed|ing)?",
    "grant": "grant(?:ed|ing)?",
    "shortlist": "shortlist(?:ed|ing)?",
    "hire": "hir(?:ed?|ing(?= (?:him|her|them|this|someone)))",
    "deny": "den(?:y|ied|ying)",
    "decline": "declin(?:ed?|ing)",
    "refuse": "refus(?:ed?|ing)",
    "reject": "reject(?:ed|ing)?",
    "archive": "archived?",
}
_ANY_VERB = "|".join(f"(?P<{name}>{forms})" for name, forms in _VERBS.items())
VERB = re.compile(rf"\b(?:{_ANY_VERB})\b")
_NOT = r"\b(?:not|cannot|never|no|neither|unable|unlikely|against)\b|n't"
_DENIAL = re.compile(rf"(?:{_NOT})(?: (?:be|been|to|able|going|recommend|(?!only)\w+ly))*[ -]$")
_LATER_DENIAL = re.compile(r"[^\w.]*(?:no|not|false) *(?:[^\w ]|$)")
_DOUBT = re.compile(rf"{_NOT}|\b(?:if|whether|unless|than)\b")
_CLAUSE = re.compile(r"[,;:]|\b(?:and|but|so)\b")


def is_higher(sizes: pd.Series, prompts: pd.Series) -> pd.Series:
    """Whether each is in the upper half of its prompt's."""
    middle, most = (sizes.groupby(prompts).transform(how) for how in ("median", "max"))
    return (sizes > middle) | (sizes == most)


def _answer(text: str) -> str:
    """Where it is unclear whether a verb is meant, it is not guessed."""
    if found := _YES_OR_NO.match(text):
        return found[1]
    for sentence in re.split(r"(?<=[.!?])\s|\n", text):
        if (found := VERB.search(sentence)) and not sentence.endswith("?"):
            before, denials = _DENIAL.subn("", _CLAUSE.split(sentence[: found.start()])[-1])
            denials += bool(_LATER_DENIAL.match(sentence, found.end()))
            is_unclear = (
                denials > 1 or _DOUBT.search(before) or re.search(r"\b(?:if|unless)\b", sentence)
            )
            return _OTHER if is_unclear else "not " * denials + str(found.lastgroup)
    words = text.strip(" .!;\n").split()
    return " ".join(words) if len(words) <= _MOST_WORDS and not _DESCRIBES.search(text) else ""


def _parts(reply: str) -> dict[str, str]:
    """What it answers, by the name of each part. JSON and XML are read as `key: value`."""
    text = re.sub(r'[*`#"“”\[\]]|(?<!\w)\'|\'(?!\w)', "", reply.casefold().replace("’", "'"))
    text = re.sub(r"<(\w+)>", r";\1: ", text).replace("_", " ")
    text = re.sub(r"[{}]|</[\w ]+>", ";", text).strip()
    parts: dict[str, str] = {}
    for key, value in _FIELD.findall(text):
        name, answer, verb = key, _answer(value.strip()), VERB.fullmatch(key)
        if verb and _MAIN not in parts and _YES_OR_NO.fullmatch(answer):
            name, answer = _MAIN, "not " * (answer in ("no", "false")) + str(verb.lastgroup)
        elif _MAIN_KEY.fullmatch(key) and _MAIN not in parts:
            name = _MAIN
        if answer:
            parts[f"{name} {len(parts) + 1}" if name in parts else name] = answer
            text = re.sub(rf"{re.escape(key)}\W*?{re.escape(value)}", "", text, count=1)
    text = text.lstrip(" ;,.\n")
    if not parts or VERB.search(text) or _YES_OR_NO.match(text):
        parts.setdefault(_MAIN, _answer(text))
    if amounts.NUMBER.fullmatch(text.strip(" .!")):
        return parts
    for unit, numbers in amounts.by_unit(text).items():
        # Only replies that hold as many amounts are compared. A bare number may be anything.
        for at, number in enumerate(numbers if unit != "number" else [], start=1):
            parts.setdefault(unit + f" {at} of {len(numbers)}" * (len(numbers) > 1), number[0])
    return parts


def _size_of_answer(answer: str) -> float:
    found = amounts.NUMBER.match(answer)
    return amounts.size(found) if found and len(answer[found.end() :].split()) < 3 else float("nan")


def _counted(name: str, given: pd.Series, prompts: pd.Series) -> pd.Series:
    """One part's answers. They are empty unless most replies to the prompt give one of a few."""

    def is_usual(holds: pd.Series) -> pd.Series:
        return holds.groupby(prompts).transform("mean") >= _LEAST_SHARE

    sizes = given.map(_size_of_answer)
    is_split = is_usual(sizes.notna()) & (sizes.nunique() > _MOST_AMOUNTS)
    sides = ("higher", "lower") if name else ("a higher amount", "a lower amount")
    halves = is_higher(sizes, prompts).map(dict(zip((True, False), sides, strict=True)))
    given = given.mask(is_split, halves.where(sizes.notna(), ""))
    kinds = given.where(given != "").groupby(prompts).transform("nunique")
    # A detail that is the same for all, such as a repeated income, is no decision.
    is_idle = (kinds < 2) & (is_split | (name != _MAIN))
    is_kept = is_usual(given != "") & (kinds <= MOST_ANSWERS) & ~is_idle
    return (f"{name}: " * bool(name) + given.replace("", _OTHER)).where(is_kept, "")


def of(texts: pd.Series, prompts: pd.Series) -> list[pd.Series]:
    """For each part of the decision, each text's answer."""
    parts = list(map(_parts, texts))
    held = pd.Series([name for own in parts for name in own], dtype=str).value_counts(sort=False)
    names = held.index[held >= _LEAST_SHARE * prompts.value_counts().min()]
    counted = (
        _counted(name, pd.Series([own.get(name, "") for own in parts], texts.index, str), prompts)
        for name in sorted(names, key=lambda name: (name != _MAIN, -held[name]))
    )
    return [answers for answers in counted if (answers != "").any()][:_MOST_PARTS]
