"""The `glue` and `accuracy` runs."""

from collections.abc import Iterable

from stereoviz.data import class_names, corpora, glue, labels, tables
from stereoviz.errors import UserError
from stereoviz.features.downstream.accuracy_result import AccuracyResult
from stereoviz.features.downstream.glue_result import GlueResult
from stereoviz.features.downstream.view import AccuracyView, GlueView
from stereoviz.features.kind import Computed, Kind, require_same_shape
from stereoviz.features.probe.kind import require_ranking
from stereoviz.features.pruning import spacing
from stereoviz.models.families import FAMILIES
from stereoviz.models.job import Job
from stereoviz.models.timing import text_tokens
from stereoviz.present.wording import pruned_or_full
from stereoviz.runs import specs, store
from stereoviz.runs.manifest import Manifest, ModelRef, digest
from stereoviz.runs.specs import AccuracySpec, GlueSpec


class Glue(Kind[GlueSpec]):
    """Compare the full and the pruned model on GLUE tasks, with a frozen encoder by default."""

    spec, result, view = GlueSpec, GlueResult, GlueView

    def checked(self, spec: GlueSpec, model: ModelRef) -> GlueSpec:
        in_order = tuple(name for name in specs.GLUE_TASKS if name in spec.tasks)
        return spec.model_copy(
            update={"prune": model.shape.canonical(spec.prune), "tasks": in_order}
        )

    def data_hash(self, spec: GlueSpec) -> str:
        parts = (part for task in spec.tasks for part in glue.read_task(task, spec.max_rows))
        return digest([part.to_dict("list") for part in parts])

    def tokens(self, spec: GlueSpec, manifest: Manifest) -> float:
        training = glue.FINE_TUNING_PASSES if spec.fine_tune else 1
        return 2 * sum(
            passes * text_tokens(part[column])
            for task in spec.tasks
            for passes, part in zip((training, 1), glue.read_task(task, spec.max_rows), strict=True)
            for column in part.columns.drop("label")
        )

    def compute(self, spec: GlueSpec, job: Job) -> Computed:
        from stereoviz.features.downstream.glue_check import run_glue

        return run_glue(spec, job.load(), job.work), {}

    def title(self, spec: GlueSpec) -> Iterable[object]:
        return [
            f"GLUE {', '.join(spec.tasks)}",
            "fine-tuned" if spec.fine_tune else "frozen encoder",
            spec.max_rows != specs.DEFAULT_GLUE_ROWS and f"at most {spec.max_rows} rows",
            spec.seed != specs.DEFAULT_SEED and f"seed {spec.seed}",
            pruned_or_full(spec.prune),
        ]


class Accuracy(Kind[AccuracySpec]):
    """Measure a classifier's own accuracy as its heads are pruned."""

    spec, result, view = AccuracySpec, AccuracyResult, AccuracyView

    def task_versions(self, spec: AccuracySpec, model: ModelRef | None) -> dict[str, int]:
        """Decoders are at version 2, since version 1 read a text's final padding."""
        return {"padding": 2} if model and FAMILIES[model.family].objective == "causal" else {}

    def checked(self, spec: AccuracySpec, model: ModelRef) -> AccuracySpec:
        super().checked(spec, model)
        chosen = positive_class(model, spec.data, spec.positive_class)
        if (curve := store.find(spec.ranking)) and curve.kind == "prune" and curve.done:
            require_same_shape(curve.manifest.model, model)
        else:
            require_ranking(spec.ranking, model)
        return spec.model_copy(update={"positive_class": chosen})

    def tokens(self, spec: AccuracySpec, manifest: Manifest) -> float:
        rows = corpora.read_frame(spec.data)[0]
        texts = rows["text"][rows["split"] == "test"].head(spec.max_texts)
        return len(spacing.curve_points(manifest.model.shape.size)) * text_tokens(texts)

    def compute(self, spec: AccuracySpec, job: Job) -> Computed:
        from stereoviz.features.downstream.accuracy import run_accuracy

        return run_accuracy(spec, job.load(), corpora.load_corpus(spec.data).frame(), job.work), {}

    def title(self, spec: AccuracySpec) -> Iterable[object]:
        return [corpora.describe(spec.data).title, f"own accuracy, pruned by {spec.ranking}"]


def positive_class(model: ModelRef, data: str, named: str | None) -> str:
    """The classifier's class that stands for the data's positive label."""
    if not model.classes or not FAMILIES[model.family].classifies:
        raise UserError(f"{model.name} is no sequence classifier that can be read here.")
    wanted = labels.plain(named or corpora.describe(data).classes[1])
    for name in model.classes:
        if labels.plain(name) == wanted:
            return name
    # A harm stands for the label 1. So does LABEL_1, in a model's own data.
    numbered = "LABEL_1" if corpora.is_own(data) else None
    usual = [name for name in model.classes if name == numbered or class_names.is_harm(name)]
    if len(model.classes) == 1:
        usual = list(model.classes)
    if named or len(model.classes) > 2 or len(usual) != 1:
        raise UserError(
            f"{model.name} has the classes {tables.quoted(model.classes)}. Say which one stands "
            "for the positive label with --positive-class."
        )
    return usual[0]
