"""Checking a request and pinning it to exact inputs, which gives its run's id."""

from stereoviz.cues import groups, requests
from stereoviz.data import benchmarks, corpora, glue, labels, tables
from stereoviz.errors import UserError
from stereoviz.jobs import audit_presets, copies
from stereoviz.models import checkpoints
from stereoviz.models.families import FAMILIES
from stereoviz.runs import store
from stereoviz.runs.manifest import Manifest, ModelRef, digest, new_manifest
from stereoviz.runs.probes import finished_probe, frozen_probe, probe_spec
from stereoviz.runs.specs import (
    BENCHMARKS,
    GLUE_TASKS,
    AblateSpec,
    AccuracySpec,
    AuditSpec,
    BenchmarkSpec,
    Columns,
    DetectSpec,
    GlueSpec,
    ProbeSpec,
    PruneSpec,
    ReplaySpec,
    ScoreSpec,
    SentimentSpec,
    Spec,
    TransferSpec,
    VerifySpec,
    WordsSpec,
    form_of,
)


def plan(spec: Spec) -> Manifest:
    spec = copies.with_copies(spec)
    if isinstance(spec, Columns) and not isinstance(spec, WordsSpec):
        corpora.require_enough(spec.data)
    if isinstance(spec, AuditSpec):
        return _plan_audit(spec)
    if isinstance(spec, DetectSpec):
        spec, weights = requests.complete(spec)
        return _manifest(spec, weights, data_hash(spec))
    if isinstance(spec, WordsSpec):
        return _plan_words(spec)
    if isinstance(spec, AblateSpec | VerifySpec):
        return _plan_replay(spec)
    if isinstance(spec, SentimentSpec) and corpora.describe(spec.data).language != "en":
        raise UserError("The sentiment baseline reads English only. Name an English data set.")
    if isinstance(spec, ScoreSpec) and spec.domain:
        benchmarks.read_items(spec.benchmark, domain=spec.domain)  # refuses an unknown one
    lender = spec.head_from if isinstance(spec, BenchmarkSpec) else None
    model = checkpoints.resolve(spec.model)
    return plan_pinned(spec, model, checkpoints.resolve(lender) if lender else None)


def _manifest(
    spec: Spec, model: ModelRef | None, data_hash: str, head_source: ModelRef | None = None
) -> Manifest:
    manifest = new_manifest(spec, model, data_hash, head_source)
    return manifest.model_copy(update={"command": copies.command_of(spec)})


def _plan_audit(spec: AuditSpec) -> Manifest:
    model = checkpoints.resolve(spec.model)
    base = checkpoints.resolve(spec.base) if spec.base else None
    if base:
        _check_same_shape(model, base)
        if (base.family, base.vocabulary) != (model.family, model.vocabulary):
            raise UserError(
                f"{base.name} differs from {model.name} in family or vocabulary. Give the model "
                "that it was tuned from as its base, or none."
            )
    if spec.positive_class:
        positive_class(model, spec.data, spec.positive_class)
    spec = spec.model_copy(update={"data": audit_presets.capped(spec.data, spec.preset)})
    corpora.require_enough(spec.data)
    return _manifest(spec, model, data_hash(spec), base)


def positive_class(model: ModelRef, data: str, named: str | None) -> str:
    """The classifier's class that stands for the data's positive label."""
    if not model.classes or FAMILIES[model.family].objective == "span":
        raise UserError(f"{model.name} is no sequence classifier that can be read here.")
    wanted = labels.plain(named or corpora.describe(data).classes[1])
    for name in model.classes:
        if labels.plain(name) == wanted:
            return name
    if named or len(model.classes) > 2:
        raise UserError(
            f"{model.name} has the classes {tables.quoted(model.classes)}. Say which one stands "
            "for the positive label with --positive-class."
        )
    return model.classes[-1]


def _plan_words(spec: WordsSpec) -> Manifest:
    probe = frozen_probe(spec.run)
    data = tuple(dict.fromkeys(spec.data)) or groups.default_sets(probe_spec(probe).data)
    wanted = [groups.parse(expression) for expression in spec.groups or groups.default_groups(data)]
    if len({group.name for group in wanted}) < len(wanted):
        raise UserError("Two of the groups have one name. Name each group once.")
    filled = {"groups": tuple(group.expression for group in wanted), "data": data}
    spec = spec.model_copy(update=filled | {"model": probe_spec(probe).model})
    return _manifest(spec, probe.manifest.model, data_hash(spec))


def _plan_replay(spec: AblateSpec | VerifySpec) -> Manifest:
    probe = frozen_probe(spec.run)
    if isinstance(spec, AblateSpec):
        _check_ranking_run(spec.ranking, probe.manifest.model)
        if spec.ranking == spec.run:
            raise UserError("A run's own ablation is on its Heads page. Name another --ranking.")
    elif probe_spec(probe).estimator != "gradient":
        raise UserError(f"Run {spec.run} is unbiased as it is. Name a gradient estimator's run.")
    else:
        spec = spec.model_copy(update={"top": min(spec.top, probe.manifest.model.shape.size)})
    spec = spec.model_copy(update=probe_spec(probe).model_dump(include={"model", "data"}))
    return _manifest(spec, probe.manifest.model, probe.manifest.data_hash)


def plan_for_mask(spec: Spec, source: Manifest) -> Manifest:
    """Plan a check of a mask from `source`: on its exact weights, or on a model of its shape."""
    assert not isinstance(spec, DetectSpec)
    if spec.model == source.spec.model:
        lender = source.head_source if isinstance(spec, BenchmarkSpec) else None
        return plan_pinned(spec, source.model, lender)
    model = checkpoints.resolve(spec.model)
    _check_same_shape(source.model, model)
    return plan_pinned(spec, model, None)


def plan_pinned(spec: Spec, model: ModelRef, head_source: ModelRef | None) -> Manifest:
    """Plan on weights that are already pinned, such as an earlier run's."""
    spec = _canonical(spec, model)
    if isinstance(spec, ProbeSpec) and spec.train == "decoder" and not model.shape.decoder_layers:
        raise UserError(f"--train decoder needs a T5 model, and {model.name} is none.")
    if isinstance(spec, ProbeSpec) and spec.precision and spec.estimator != "gradient":
        raise UserError("--precision applies only to the gradient estimator. Leave it out.")
    if isinstance(spec, PruneSpec):
        if form_of(spec.benchmark) == "crows":
            raise UserError(
                "Sentence pairs give no lms, so heads cannot be chosen on them. Prune on a "
                "StereoSet task, and check the mask on the pairs with `stereoviz transfer`."
            )
        _check_ranking(spec.ranking, model)
    if isinstance(spec, AccuracySpec):
        chosen = positive_class(model, spec.data, spec.positive_class)
        spec = spec.model_copy(update={"positive_class": chosen})
        if (curve := store.find(spec.ranking)) and curve.kind == "prune" and curve.done:
            _check_same_shape(curve.manifest.model, model)
        else:
            _check_ranking_run(spec.ranking, model)
    if isinstance(spec, BenchmarkSpec) and spec.corrected:
        _check_corrected(spec, model)
    return _manifest(spec, model, data_hash(spec), head_source)


def benchmarks_of(spec: ScoreSpec | PruneSpec | TransferSpec) -> tuple[str, ...]:
    return spec.benchmarks if isinstance(spec, TransferSpec) else (spec.benchmark,)


def data_hash(spec: Spec) -> str:
    if isinstance(spec, DetectSpec | AuditSpec) and corpora.is_own(spec.data):
        return spec.data  # its name also covers the language and the groups, which these use
    if isinstance(
        spec, ProbeSpec | DetectSpec | SentimentSpec | AccuracySpec | AuditSpec | ReplaySpec
    ):
        return corpora.fingerprint(corpora.read_frame(spec.data)[0])
    if isinstance(spec, WordsSpec):
        wanted = [groups.parse(expression) for expression in spec.groups]
        texts = groups.members(wanted, spec.data, spec.max_texts)[["of", "key", "item", "matching"]]
        names = [sorted(group.own_words()) for group in wanted]
        return digest([texts.to_dict("list"), names, *filter(corpora.is_own, spec.data)])
    if isinstance(spec, GlueSpec):
        parts = (part for task in spec.tasks for part in glue.read_task(task, spec.max_rows))
        return digest([part.to_dict("list") for part in parts])
    return digest([benchmarks.fingerprint(name) for name in benchmarks_of(spec)])


def same_curves(spec: PruneSpec, inputs: Manifest) -> store.Run | None:
    """A finished run of this request under any lms floor, since no curve depends on the floor."""
    for run in store.finished("prune"):
        assert isinstance(run.manifest.spec, PruneSpec)
        twin = spec.model_copy(update={"max_lms_drop": run.manifest.spec.max_lms_drop})
        if new_manifest(twin, inputs.model, inputs.data_hash, inputs.head_source).id == run.id:
            return run
    return None


def twin_of(manifest: Manifest) -> store.Run | None:
    """A finished run whose arrays also answer this request."""
    spec = manifest.spec
    if isinstance(spec, PruneSpec):
        return same_curves(spec, manifest)
    if isinstance(spec, DetectSpec) and spec.has_transformer:
        # The two methods fit the same members, and differ only in the one they report.
        other = {"method": "ensemble" if spec.method == "transformer" else "transformer"}
        twin = new_manifest(spec.model_copy(update=other), manifest.model, manifest.data_hash)
        return run if (run := store.find(twin.id)) and run.done else None
    return None


def _canonical(spec: Spec, model: ModelRef) -> Spec:
    """Requests that differ only in the order of a list are one request."""
    tidy: dict[str, tuple[str, ...]] = {}
    if isinstance(spec, ScoreSpec | TransferSpec | GlueSpec):
        tidy["prune"] = model.shape.canonical(spec.prune)
    if isinstance(spec, TransferSpec):
        tidy["benchmarks"] = (
            *(name for name in BENCHMARKS if name in spec.benchmarks),
            *sorted(set(spec.benchmarks) - set(BENCHMARKS)),
        )
    if isinstance(spec, GlueSpec):
        tidy["tasks"] = tuple(name for name in GLUE_TASKS if name in spec.tasks)
    return spec.model_copy(update=tidy)


def _check_ranking(ranking: str, model: ModelRef) -> None:
    if ranking in ("icat", "random"):
        return
    if not store.RUN_ID.fullmatch(ranking):
        raise UserError(
            f"--ranking must be icat, random or a finished probe run, not {ranking!r}. "
            "`stereoviz runs` lists the runs."
        )
    _check_ranking_run(ranking, model)


def _check_ranking_run(run_id: str, model: ModelRef) -> None:
    probe = finished_probe(run_id)
    if probe_spec(probe).train == "decoder":
        raise UserError(
            f"Run {run_id} ranks decoder heads too, and only an encoder's ranking carries over. "
            "Name a probe run that was made without --train decoder."
        )
    _check_same_shape(probe.manifest.model, model)


def _check_same_shape(source: ModelRef, target: ModelRef) -> None:
    have, need = (f"{ref.shape.layers} × {ref.shape.heads}" for ref in (source, target))
    if have != need:
        raise UserError(
            f"{source.name} has {have} heads and {target.name} has {need}. "
            "Heads carry over only between models of one shape."
        )


def _check_corrected(spec: BenchmarkSpec, model: ModelRef) -> None:
    masked = FAMILIES[model.family].objective == "masked"
    if masked or "stereoset-inter" not in spec.data_name:
        raise UserError(
            "--corrected applies only to stereoset-inter, on T5 and causal models. Leave it out."
        )
