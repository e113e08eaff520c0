"""The `detect` run."""

from collections.abc import Iterable

from stereoviz.data import corpora
from stereoviz.features.detectors import requests, titles
from stereoviz.features.detectors.folds import transformer_passes
from stereoviz.features.detectors.presets import INNER_FOLDS, default_epochs
from stereoviz.features.detectors.result import DetectResult
from stereoviz.features.detectors.view import DetectView
from stereoviz.features.kind import Computed, Kind, Link
from stereoviz.models import timing
from stereoviz.models.job import Job
from stereoviz.runs import store
from stereoviz.runs.manifest import Manifest
from stereoviz.runs.specs import DetectSpec, Preset
from stereoviz.runs.store import Run

_TOKENS_PER_WORD = 1.55  # multilingual vocabularies cut words finer than English ones
_LINEAR_FIT_SECONDS_PER_WORD = 1e-5


class Detect(Kind[DetectSpec]):
    """Train a stereotype detector, and measure it on texts that it has not seen."""

    spec, result, view = DetectSpec, DetectResult, DetectView

    def plan(self, spec: DetectSpec) -> Manifest:
        corpora.require_enough(spec.data)
        return self.manifest(*requests.complete(spec))

    def data_hash(self, spec: DetectSpec) -> str:
        # A copy's name also covers its language, which a detector uses.
        return spec.data if corpora.is_own(spec.data) else super().data_hash(spec)

    def reusable_run(self, spec: DetectSpec, manifest: Manifest) -> Run | None:
        """The two methods with a transformer fit the same members, and report different ones."""
        if not spec.has_transformer:
            return None
        other = "ensemble" if spec.method == "transformer" else "transformer"
        run = store.find(manifest.id_with({"method": other}))
        return run if run and run.done else None

    def tokens(self, spec: DetectSpec, manifest: Manifest) -> float:
        return _tokens(spec, _words(spec))

    def seconds(self, spec: DetectSpec, manifest: Manifest) -> float:
        fitting = 0 if self.reusable_run(spec, manifest) else _linear_seconds(spec, _words(spec))
        return super().seconds(spec, manifest) + fitting

    def compute(self, spec: DetectSpec, job: Job) -> Computed:
        from stereoviz.features.detectors.compute import run_detect

        return run_detect(spec, job.manifest, job.work)

    def title(self, spec: DetectSpec) -> Iterable[object]:
        masking = titles.member_title(spec, "masking")
        return [
            corpora.describe(spec.data).title,
            titles.METHODS[spec.method] if spec.has_transformer else masking,
            titles.training(spec),
            titles.protocol(spec),
        ]

    def link(self, spec: DetectSpec, run: Run) -> Link:
        side = "run" if run.manifest.weights else "masking"
        return Link("Sentence", "Try it on a text", {"data": spec.data, side: run.id})


def retraining_seconds(detector: Manifest, preset: Preset) -> float:
    """Estimate the time to train another model of this detector's size, with no download."""
    epochs = default_epochs(preset, detector.details["train_texts"])
    data, words = detector.spec.data_name, detector.details["words"]
    spec = DetectSpec(data=data, method="ensemble", folds=1, preset=preset, epochs=epochs)
    passes = timing.pass_seconds(detector.model, _tokens(spec, words))
    return timing.STARTUP_SECONDS + passes + _linear_seconds(spec, words)


def _words(spec: DetectSpec) -> int:
    return sum(len(text.split()) for text in corpora.read_frame(spec.data)[0]["text"])


def _tokens(spec: DetectSpec, words: int) -> float:
    return words * _TOKENS_PER_WORD * transformer_passes(spec) if spec.has_transformer else 0


def _linear_seconds(spec: DetectSpec, words: int) -> float:
    assert spec.folds
    fits = spec.folds + INNER_FOLDS
    if spec.has_transformer:
        fits += 3 * spec.folds * (1 + INNER_FOLDS)  # the n-grams are about three times as slow
    return fits * words * _LINEAR_FIT_SECONDS_PER_WORD
