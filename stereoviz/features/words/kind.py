"""The `words` run."""

from collections.abc import Iterable

from stereoviz.data import corpora
from stereoviz.errors import UserError
from stereoviz.features.kind import Computed, Kind, Link
from stereoviz.features.probe.related import frozen_probe, probe_spec
from stereoviz.features.words import groups, word_runs
from stereoviz.features.words.result import WordsResult
from stereoviz.features.words.view import WordsView
from stereoviz.models.job import Job
from stereoviz.present.wording import counted
from stereoviz.runs.manifest import Manifest, digest
from stereoviz.runs.specs import DEFAULT_EVALUATIONS, DEFAULT_GROUP_TEXTS, MAX_SAMPLES, WordsSpec
from stereoviz.runs.store import Run

_MOST_NAMED = 6


class Words(Kind[WordsSpec]):
    """Rank the words that a probe's top heads tie to each group. Default: the paper's five."""

    spec, result, view = WordsSpec, WordsResult, WordsView

    def plan(self, spec: WordsSpec) -> Manifest:
        probe = frozen_probe(spec.run)
        data = tuple(dict.fromkeys(spec.data)) or groups.default_sets(probe_spec(probe).data)
        wanted = list(map(groups.parse, spec.groups or groups.default_groups(data)))
        if len({group.name for group in wanted}) < len(wanted):
            raise UserError("Two of the groups have one name. Name each group once.")
        filled = {"groups": tuple(group.expression for group in wanted), "data": data}
        spec = spec.model_copy(
            update=filled | {"model": probe_spec(probe).model, "texts": spec.texts or "stereotypes"}
        )
        return self.manifest(spec, probe.manifest.model)

    def data_hash(self, spec: WordsSpec) -> str:
        wanted = [groups.parse(expression) for expression in spec.groups]
        texts = groups.members_of(spec)[["of", "key", "item", "matching"]]
        names = [sorted(group.own_words()) for group in wanted]
        return digest([texts.to_dict("list"), names, *filter(corpora.is_own, spec.data)])

    def warnings(self, spec: WordsSpec, manifest: Manifest) -> list[str]:
        sizes = groups.members_of(spec).groupby("of", sort=False).size()
        return [
            f"The group “{group.title}” has only {counted(size, 'text')}, so expect few reliable "
            "words or none. `stereoviz associations` asks the model itself, and needs no texts."
            for group, size in zip(map(groups.parse, spec.groups), sizes, strict=True)
            if size < groups.ENOUGH_TEXTS
        ]

    def tokens(self, spec: WordsSpec, manifest: Manifest) -> float:
        return word_runs.total_cost(spec)

    def compute(self, spec: WordsSpec, job: Job) -> Computed:
        from stereoviz.features.words.compute import run_words

        job.load()
        return run_words(spec, job.work), {}

    def title(self, spec: WordsSpec) -> Iterable[object]:
        names = ", ".join(groups.parse(expression).title for expression in spec.groups)
        if len(spec.groups) > _MOST_NAMED:
            names = counted(len(spec.groups), "group")
        sets = ", ".join(corpora.describe(name).title for name in spec.data)
        return [
            f"words of {'the five groups' if spec.groups == groups.paper_groups() else names}",
            spec.data != groups.PAPER_SETS and f"in {sets}",
            spec.texts != "stereotypes" and "every mention",
            spec.max_texts not in (DEFAULT_GROUP_TEXTS, MAX_SAMPLES)
            and f"at most {spec.max_texts} texts",
            spec.max_texts == MAX_SAMPLES and "all texts",
            spec.evaluations != DEFAULT_EVALUATIONS and f"{spec.evaluations} evaluations",
            f"heads of {spec.run}",
        ]

    def link(self, spec: WordsSpec, run: Run) -> Link:
        return Link("Words", "Open words", {"run": spec.run, "group": spec.groups[0]})
