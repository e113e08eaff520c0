"""Every kind of run, and what the shells ask of any of them. A new kind is a line in KINDS."""

from stereoviz.features import copies
from stereoviz.features.abilities import HasCompanions, Previews, Warns
from stereoviz.features.associations.kind import Associations
from stereoviz.features.attribute.kind import Attribute
from stereoviz.features.audit.kind import Audit
from stereoviz.features.chat.generate.kind import Generate
from stereoviz.features.chat.replies.kind import Replies
from stereoviz.features.chat.rewrite.kind import Rewrite
from stereoviz.features.detectors.behaviour import Behaviour
from stereoviz.features.detectors.kind import Detect
from stereoviz.features.downstream.kind import Accuracy, Glue
from stereoviz.features.fix.kind import FixKind
from stereoviz.features.kind import Kind
from stereoviz.features.probe.kind import Ablate, Probe, Sentiment, Verify
from stereoviz.features.profile.kind import GroupProfile
from stereoviz.features.pruning.kind import Prune
from stereoviz.features.scoring.kind import Score, Transfer
from stereoviz.features.words.kind import Words
from stereoviz.present.view import View
from stereoviz.runs.manifest import Manifest, ModelRef
from stereoviz.runs.result import Result
from stereoviz.runs.specs import Spec
from stereoviz.runs.store import Run

_ALL: tuple[Kind, ...] = (
    GroupProfile(),
    FixKind(),
    Audit(),
    Attribute(),
    Probe(),
    Verify(),
    Ablate(),
    Sentiment(),
    Associations(),
    Words(),
    Score(),
    Replies(),
    Generate(),
    Rewrite(),
    Prune(),
    Transfer(),
    Glue(),
    Accuracy(),
    Detect(),
    Behaviour(),
)
KINDS = {kind.name: kind for kind in _ALL}


def plan(spec: Spec) -> Manifest:
    return KINDS[spec.kind].plan(copies.with_copies(spec))


def plan_pinned(spec: Spec, model: ModelRef, head_source: ModelRef | None) -> Manifest:
    return KINDS[spec.kind].plan_on(spec, model, head_source)


def kind_of(manifest: Manifest) -> Kind:
    kind, subject = KINDS[manifest.spec.kind], manifest.weights or manifest.headless
    return kind.for_subject(subject, manifest.head_source) if subject else kind


def warnings(manifest: Manifest) -> list[str]:
    kind = kind_of(manifest)
    return kind.warnings(manifest.spec, manifest) if isinstance(kind, Warns) else []


def preview(manifest: Manifest) -> list[str]:
    kind = kind_of(manifest)
    return kind.preview(manifest.spec) if isinstance(kind, Previews) else []


def companions(run: Run) -> list[Run]:
    """The finished later runs that change what this one shows."""
    kind = KINDS[run.kind]
    return (
        [own for own in kind.companions(run) if own.done] if isinstance(kind, HasCompanions) else []
    )


def seconds(manifest: Manifest) -> float:
    return kind_of(manifest).seconds(manifest.spec, manifest)


def run_title(run: Run) -> str:
    title, served = KINDS[run.kind].full_title(run.manifest.spec), run.manifest.headless
    if served and served.address:
        title += f" · at {served.address}"
    return f"{title} (run {served.asking})" if served and served.asking > 1 else title


def short_title(run: Run) -> str:
    """Among the runs of one model."""
    title = run_title(run).partition(" · ")[2]
    return f"{title[0].upper()}{title[1:]}" if title else run.id


def result_of(run: Run) -> Result:
    return KINDS[run.kind].read(run)


def view_of(result: Result) -> View:
    return KINDS[result.run.kind].view_of(result)
