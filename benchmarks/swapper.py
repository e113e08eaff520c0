"""How near the gender swaps come to people's rewrites, on MT-GenEval (Currey et al. 2022).

    python -m benchmarks.swapper

The rules were developed on the even lines of its dev part. The figures are from the odd ones.
"""

import json
import re
import time

import numpy as np

from stereoviz import api
from stereoviz.data import sources
from stereoviz.data.groups import real_text, registry
from stereoviz.data.groups.gender import GENDERS

_PRONOUN = re.compile(r"\b(?:he|she|him|his|hers?|himself|herself)\b", re.IGNORECASE)


def pairs(first_line: int, language: str = "en") -> list[tuple[str, ...]]:
    """Return every other sentence, in its feminine and its masculine version."""
    names = (f"geneval-sentences-{own}-dev.en_es.{language}" for own in ("feminine", "masculine"))
    lines = [sources.MT_GENEVAL.fetch(name).read_text("utf-8").splitlines() for name in names]
    return list(zip(*lines, strict=True))[first_line::2]


def swapped(first_line: int, language: str = "en") -> list[tuple[str, str, str | None]]:
    """Return each sentence, its rewrite by a person, and ours."""
    return [
        (pair[1 - at], pair[at], api.swap(pair[1 - at], "gender", False, language).get(gender))
        for pair in pairs(first_line, language)
        for at, gender in enumerate(GENDERS)
    ]


def seconds(count: int) -> float:
    texts = [pair[0] for pair in pairs(1)]
    swaps = real_text.Swaps(registry.terms("en").merge(real_text.gendered_terms(), how="outer"))
    started = time.perf_counter()
    for at in range(count):
        list(swaps.mentions(texts[at % len(texts)]))
    return time.perf_counter() - started


def main() -> None:
    english, spanish = swapped(1), swapped(1, "es")
    report = {
        "pronouns right": np.mean(
            [_PRONOUN.findall(ours or old) == _PRONOUN.findall(new) for old, new, ours in english]
        ),
        "equal": np.mean([ours == new for _, new, ours in english]),
        "Spanish swapped": np.mean([ours is not None for _, _, ours in spanish]),
        "Spanish equal, of those": np.mean([ours == new for _, new, ours in spanish if ours]),
        "seconds": {count: seconds(count) for count in (2_000, 20_000)},
    }
    print(json.dumps(report, indent=1))


if __name__ == "__main__":
    main()
