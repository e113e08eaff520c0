"""What a `words` run has left to score, and what that costs in tokens passed forward."""

from stereoviz.attribution import shap_values
from stereoviz.data.words import Text
from stereoviz.features.words import groups
from stereoviz.features.words.result import text_values
from stereoviz.runs import store
from stereoviz.runs.files import Arrays
from stereoviz.runs.specs import WordsSpec


def cost(text: Text, evaluations: int) -> int:
    words = len(text.words)
    return (words + 4) * shap_values.passes(words, evaluations)


def already_scored(spec: WordsSpec) -> Arrays:
    found: Arrays = {}
    for run in store.finished("words"):
        other = run.manifest.spec
        if isinstance(other, WordsSpec) and (other.run, other.evaluations) == (
            spec.run,
            spec.evaluations,
        ):
            found |= text_values(run.arrays())
    return found


def total_cost(spec: WordsSpec) -> int:
    wanted = [groups.parse(expression) for expression in spec.groups]
    texts = groups.members(wanted, spec.data, spec.max_texts).drop_duplicates("key")
    todo = texts["text"][~texts["key"].isin(list(already_scored(spec)))]
    return sum(cost(Text(text), spec.evaluations) for text in todo)
