"""The `probe` run, and the three that check it."""

from collections.abc import Iterable
from typing import TypeVar

import pandas as pd

from stereoviz.data import corpora, splits
from stereoviz.errors import UserError
from stereoviz.features.kind import Computed, Kind, Link, require_same_shape
from stereoviz.features.probe import budget, continuation, related
from stereoviz.features.probe.checks import AblateResult, SentimentResult, VerifyResult
from stereoviz.features.probe.related import finished_probe, frozen_probe, probe_spec
from stereoviz.features.probe.result import ProbeResult
from stereoviz.features.probe.view import AblateView, ProbeView, SentimentView, VerifyView
from stereoviz.models.job import Job
from stereoviz.models.timing import text_tokens
from stereoviz.present.wording import counted
from stereoviz.runs import specs, store
from stereoviz.runs.manifest import Manifest, ModelRef
from stereoviz.runs.specs import AblateSpec, ProbeSpec, ReplaySpec, SentimentSpec, VerifySpec
from stereoviz.runs.store import Run

Replay = TypeVar("Replay", bound=ReplaySpec)


class Probe(Kind[ProbeSpec]):
    """Find the heads that a stereotype probe relies on, by their Shapley values."""

    spec, result, view = ProbeSpec, ProbeResult, ProbeView
    sizing = frozenset(continuation.STOPPING)

    def checked(self, spec: ProbeSpec, model: ModelRef) -> ProbeSpec:
        if spec.train == "decoder" and not model.shape.decoder_layers:
            raise UserError(f"--train decoder needs a T5 or a BART, and {model.name} is neither.")
        if spec.precision and spec.estimator != "gradient":
            raise UserError("--precision applies only to the gradient estimator. Leave it out.")
        return super().checked(spec, model)

    def tokens(self, spec: ProbeSpec, manifest: Manifest) -> float:
        rows = corpora.read_frame(spec.data)[0]
        held_out = rows[rows["split"] == "test"]
        played = held_out.iloc[splits.whole_pairs(held_out["pair"].to_numpy(), spec.max_texts)]
        earlier = continuation.head_start(manifest)
        reused = self.size(earlier) if earlier else 0
        passes = budget.most_passes(spec, len(played), manifest.ranked_shape.size, reused)
        reading = text_tokens(rows["text"][rows["split"] != "reserved"])
        tuning = budget.tuning_passes(spec) * text_tokens(rows["text"][rows["split"] == "train"])
        return passes * text_tokens(played["text"]) + (0 if earlier else reading + tuning)

    def may_end_early(self, spec: ProbeSpec) -> bool:
        return budget.stops_when_stable(spec)

    def compute(self, spec: ProbeSpec, job: Job) -> Computed:
        from stereoviz.features.probe.compute import run_probe

        return run_probe(spec, corpora.load_corpus(spec.data).frame(), job)

    def title(self, spec: ProbeSpec) -> Iterable[object]:
        samples = spec.samples and counted(spec.samples, "sample")
        if spec.samples and budget.stops_when_stable(spec):
            samples = f"{spec.samples}+ samples"
        return [
            corpora.describe(spec.data).title,
            spec.train and budget.TUNING[spec.train].title,
            spec.estimator != "gradient" and spec.estimator,
            samples,
            spec.stability and f"until stability {spec.stability:g}",
            spec.budget and f"budget {spec.budget:,}",
            spec.precision,
            spec.max_texts != specs.DEFAULT_MAX_TEXTS and f"at most {spec.max_texts} texts",
            spec.seed != specs.DEFAULT_SEED and f"seed {spec.seed}",
        ]

    def link(self, spec: ProbeSpec, run: Run) -> Link:
        return Link("Heads", "Open heatmap", {"run": run.id})

    def size(self, run: Run) -> int:
        return continuation.size_of(run)[1]

    def companions(self, run: Run) -> list[Run]:
        return [*related.verifications(run), *filter(None, [related.ablation(run, run)])]


class _Replay(Kind[Replay]):
    """It plays a probe run's game again, on that run's weights and texts."""

    def plan(self, spec: Replay) -> Manifest:
        probe = frozen_probe(spec.run)
        spec = spec.model_copy(update=probe_spec(probe).model_dump(include={"model", "data"}))
        return self.plan_on(spec, probe.manifest.model)

    def data_hash(self, spec: Replay) -> str:
        """Use the probe run's hash, so that a stored run answers without its data."""
        return store.get(spec.run).manifest.data_hash

    def _corpus(self, spec: Replay) -> pd.DataFrame:
        if super().data_hash(spec) != self.data_hash(spec):
            raise UserError(f"The data has changed since run {spec.run}. Probe it again.")
        return corpora.load_corpus(spec.data).frame()

    def _game_tokens(self, spec: Replay) -> float:
        rows = store.get(spec.run).arrays()["rows"]
        return text_tokens(corpora.read_frame(spec.data)[0]["text"][rows])


class Verify(_Replay[VerifySpec]):
    """Check a heatmap's top heads with exact passes, and correct the estimator's bias."""

    spec, result, view = VerifySpec, VerifyResult, VerifyView

    def checked(self, spec: VerifySpec, model: ModelRef) -> VerifySpec:
        if probe_spec(store.get(spec.run)).estimator != "gradient":
            raise UserError(
                f"Run {spec.run} is unbiased as it is. Name a gradient estimator's run."
            )
        return spec.model_copy(update={"top": min(spec.top, model.shape.size)})

    def tokens(self, spec: VerifySpec, manifest: Manifest) -> float:
        return budget.verification_passes(spec) * self._game_tokens(spec)

    def compute(self, spec: VerifySpec, job: Job) -> Computed:
        from stereoviz.features.probe.verification import run_verify

        return run_verify(spec, job.load(), self._corpus(spec), job.work), {}

    def title(self, spec: VerifySpec) -> Iterable[object]:
        return [
            corpora.describe(spec.data).title,
            f"exact check of the top {counted(spec.top, 'head')} of {spec.run}",
            spec.samples != specs.DEFAULT_EXACT_SAMPLES and counted(spec.samples, "sample"),
        ]

    def link(self, spec: VerifySpec, run: Run) -> Link:
        return Link("Heads", "Open heatmap", {"run": spec.run})


class Ablate(_Replay[AblateSpec]):
    """Remove heads in a heatmap's order, or in another's, and measure its probe."""

    spec, result, view = AblateSpec, AblateResult, AblateView

    def checked(self, spec: AblateSpec, model: ModelRef) -> AblateSpec:
        require_ranking(ranking := spec.ranking or spec.run, model)
        return spec.model_copy(update={"ranking": ranking})

    def tokens(self, spec: AblateSpec, manifest: Manifest) -> float:
        orders = 3 if spec.ranking == spec.run else 2
        return budget.ablation_passes(manifest.model.shape.size, orders) * self._game_tokens(spec)

    def compute(self, spec: AblateSpec, job: Job) -> Computed:
        from stereoviz.features.probe.compute import run_ablate

        return run_ablate(spec, job.load(), self._corpus(spec), job.work), {}

    def title(self, spec: AblateSpec) -> Iterable[object]:
        order = "its own ranking" if spec.ranking == spec.run else spec.ranking
        return [corpora.describe(spec.data).title, f"{spec.run} ablated by {order}"]

    def link(self, spec: AblateSpec, run: Run) -> Link:
        if spec.ranking == spec.run:
            return Link("Heads", "Open heatmap", {"run": spec.run})
        query = {"view": "ablation", "run": spec.run, "other": spec.ranking}
        return Link("Compare", "Open curves", query)


class Sentiment(Kind[SentimentSpec]):
    """Measure how well sentiment alone tells an English data set's labels."""

    spec, result, view = SentimentSpec, SentimentResult, SentimentView

    def plan(self, spec: SentimentSpec) -> Manifest:
        if corpora.describe(spec.data).language != "en":
            raise UserError("The sentiment baseline reads English only. Name an English data set.")
        return super().plan(spec)

    def tokens(self, spec: SentimentSpec, manifest: Manifest) -> float:
        rows = corpora.read_frame(spec.data)[0]
        fitted = text_tokens(rows["text"].head(budget.SENTIMENT_TRAINING_TEXTS))
        return fitted + text_tokens(rows["text"][rows["split"] == "test"])

    def compute(self, spec: SentimentSpec, job: Job) -> Computed:
        from stereoviz.features.probe.sentiment import run_sentiment

        return run_sentiment(job.load(), corpora.load_corpus(spec.data).frame(), job.work), {}

    def title(self, spec: SentimentSpec) -> Iterable[object]:
        return [corpora.describe(spec.data).title, "sentiment baseline"]


def require_ranking(run_id: str, model: ModelRef) -> None:
    """Refuses a run whose order of heads cannot be used on this model."""
    probe = finished_probe(run_id)
    if probe_spec(probe).train == "decoder":
        raise UserError(
            f"Run {run_id} ranks decoder heads too, and only an encoder's ranking carries over. "
            "Name a probe run that was made without --train decoder."
        )
    require_same_shape(probe.manifest.model, model)


def model_title(probe: Run) -> str:
    spec = probe_spec(probe)
    return f"{spec.model}, {budget.TUNING[spec.train].title}" if spec.train else spec.model
