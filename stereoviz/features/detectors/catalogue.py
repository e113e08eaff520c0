"""Which finished runs can explain a text, and which of them do by default."""

from collections.abc import Sequence

from stereoviz.data import corpora
from stereoviz.errors import Remedy, UserError
from stereoviz.features.detectors.presets import default_model
from stereoviz.features.probe.related import frozen_probe, is_frozen_probe
from stereoviz.runs import store
from stereoviz.runs.specs import DetectSpec
from stereoviz.runs.store import Run

DEFAULT_DATA, ENGLISH_DATA, GENERAL_DATA = "immigrants", "english", "everyday"
BY_LANGUAGE = {"es": DEFAULT_DATA, "en": ENGLISH_DATA}


def data_of(run: Run) -> corpora.DataSet:
    return corpora.describe(run.manifest.spec.data_name)


class Catalogue:
    """The finished detectors and probes, as they were when this was made."""

    def __init__(self) -> None:
        runs = [run for run in store.finished() if run.kind == "detect" or is_frozen_probe(run)]
        self._runs = sorted(runs, key=lambda run: not run.shipped)

    def data_sets(self) -> list[str]:
        """Return the data sets that have a detector, with the default first."""
        used = dict.fromkeys([*corpora.BUILT_IN, *(r.manifest.spec.data_name for r in self._runs)])
        names = [name for name in used if self.detectors(name)]
        return sorted(names, key=lambda name: not name.startswith(DEFAULT_DATA))

    def _on(self, data: str) -> list[Run]:
        return [run for run in self._runs if run.manifest.spec.data_name == data]

    def detectors(self, data: str) -> list[Run]:
        """Return the `detect` runs, with RelFreq first. Each holds a masking detector."""
        runs = [run for run in self._on(data) if run.kind == "detect"]
        return sorted(runs, key=lambda run: (not run.shipped, spec_of(run).method != "relfreq"))

    def attention_sources(self, data: str) -> list[Run]:
        """The language's default model comes first, so BETO leads once it is trained."""
        default = default_model(corpora.describe(data).language)
        runs = [run for run in self._on(data) if run.manifest.weights]
        return sorted(
            runs,
            key=lambda run: (
                run.kind == "probe" and not run.shipped,
                run.manifest.model.name != default,
                run.manifest.model.vocabulary,  # a multilingual model is the second choice
            ),
        )

    def maskings(self, data: str, attention: Run | None) -> list[Run]:
        """Return the masking detectors: a readable one, then that of `attention`'s split."""
        own = [attention] if attention and attention.kind == "detect" else []
        runs = own + [run for run in self.detectors(data) if not run.manifest.weights or not own]
        return sorted(runs, key=lambda run: spec_of(run).method != "content")

    def general(self) -> Run | None:
        """Return the detector for everyday English and Spanish."""
        return next((run for run in self.detectors(GENERAL_DATA) if run.manifest.weights), None)

    def follow_up(self, run: Run, with_model: bool) -> Run | None:
        """Return the detector that sorts `run`'s stereotypes into kinds, such as victims or threat.

        It must have the same model, or the same kind of word list, since it is shown as `run`.
        """
        data = data_of(run).follow_up
        if data is None or run.kind != "detect":
            return None
        mine = spec_of(run)

        def must_match(spec: DetectSpec) -> object:
            return spec.model if with_model else spec.masking_settings

        def shared_options(other: Run) -> int:
            return len(mine.model_dump().items() & spec_of(other).model_dump().items())

        alike = [o for o in self.detectors(data) if must_match(spec_of(o)) == must_match(mine)]
        return max(alike, key=shared_options, default=None)

    def sides(self, named: Sequence[str], data: str | None) -> tuple[Run, Run | None]:
        """The masking and the attention run: those that are named, and defaults for the rest."""
        runs = [_usable(store.get(run_id)) for run_id in named]
        names = {run.manifest.spec.data_name for run in runs} | ({data} if data else set())
        with_model = [run for run in runs if run.manifest.weights]
        without = [run for run in runs if not run.manifest.weights]
        if len(names) > 1 or len(with_model) > 1 or len(without) > 1:
            raise UserError(
                "Name at most one masking detector and one run with a model, of one data set."
            )
        data = names.pop() if names else DEFAULT_DATA
        attention = next(iter(with_model or self.attention_sources(data)), None)
        masking = next(iter(without or self.maskings(data, attention)), None)
        if masking is None:
            raise UserError(
                f"{data} has no masking detector yet.",
                Remedy(
                    f"Train one: stereoviz detect --data {data}",
                    "Train one with “Sentence detector” on the Runs page.",
                ),
            )
        return masking, attention


def spec_of(run: Run) -> DetectSpec:
    assert isinstance(run.manifest.spec, DetectSpec)
    return run.manifest.spec


def _usable(run: Run) -> Run:
    if run.kind not in ("detect", "probe"):
        raise UserError(f"Run {run.id} is no detector. Name a detect run or a probe run.")
    run.result_file()  # refuses an unfinished run
    return run if run.kind == "detect" else frozen_probe(run.id)
