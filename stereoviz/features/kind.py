"""The seam for kinds of run: what a kind must say for the queue and every shell to handle it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from stereoviz.data import classes, corpora
from stereoviz.errors import UserError
from stereoviz.features import copies
from stereoviz.features.abilities import Headless, Reuses
from stereoviz.models import checkpoints, timing
from stereoviz.models.job import Job
from stereoviz.present.view import View
from stereoviz.runs import store
from stereoviz.runs.files import Arrays
from stereoviz.runs.manifest import Manifest, ModelRef, SubjectRef
from stereoviz.runs.result import Result
from stereoviz.runs.specs import ClassOptions, Columns, Spec
from stereoviz.runs.store import Run
from stereoviz.subjects import sorts

S = TypeVar("S", bound=Spec)
Computed = tuple[Arrays, dict[str, Any]]  # the result's arrays, and details for its manifest


class Link(NamedTuple):
    page: str
    label: str
    query: dict[str, str]


class Kind(ABC, Generic[S]):
    """A subclass's docstring is its command's help. It imports torch only inside `compute`."""

    spec: type[S]
    result: ClassVar[type[Result]]
    view: ClassVar[type[View]]
    # Raise it when a request would give another result. Older runs open, but answer no request.
    version: ClassVar[int] = 1

    @property
    def name(self) -> str:
        return self.spec.model_fields["kind"].default

    @abstractmethod
    def compute(self, spec: S, job: Job) -> Computed: ...

    def title(self, spec: S) -> Iterable[object]:
        """What follows the model's name: the settings that tell runs apart. False ones drop out."""
        return [self.name]

    @abstractmethod
    def tokens(self, spec: S, manifest: Manifest) -> float:
        """Its cost in tokens passed forward: an upper figure, where it may stop early."""

    def read(self, run: Run) -> Result:
        return self.result.read(run)

    def view_of(self, result: Result) -> View:
        return self.view(result)

    def full_title(self, spec: S) -> str:
        return " · ".join(map(str, filter(None, [model_title(spec.model_name), *self.title(spec)])))

    def plan(self, spec: S) -> Manifest:
        """Check a request and pin it to exact inputs, which gives its run's id."""
        spec = _with_fix(spec)
        head_source = checkpoints.resolve(spec.head_source_name) if spec.head_source_name else None
        return self.plan_on(spec, sorts.resolve(spec), head_source)

    def plan_on(
        self, spec: S, subject: SubjectRef, head_source: ModelRef | None = None
    ) -> Manifest:
        """The same for a subject that is already pinned, such as an earlier run's."""
        if isinstance(spec, ClassOptions):
            subject = classes.as_told(subject, spec.worse_class, spec.problem_type)
            spec = spec.model_copy(update={"worse_class": ",".join(subject.worse) or None})
        kind = self.for_subject(subject, head_source)
        if isinstance(kind, Headless):
            spec = kind.checked_for(spec, subject)
        else:
            spec = kind.checked(spec, checkpoints.with_heads(subject))
        manifest = kind.manifest(spec, subject, head_source)
        # A system with no fingerprint may have changed, so no finished run answers for it.
        while not subject.revision and (stored := store.find(manifest.id)) and stored.done:
            subject = subject.model_copy(update={"asking": subject.asking + 1})
            manifest = manifest.model_copy(update={"headless": subject})
            manifest.id = manifest.id_with({})
        return manifest

    def for_subject(self, subject: SubjectRef, head_source: ModelRef | None) -> "Kind[S]":
        """The kind that does this command's work on this sort of system."""
        return self

    def checked(self, spec: S, model: ModelRef) -> S:
        """The request in the one spelling that its id is made from, or a refusal."""
        if isinstance(spec, Columns):
            corpora.require_enough(spec.data_name)
        return spec

    def manifest(
        self, spec: S, subject: SubjectRef | None, head_source: ModelRef | None = None
    ) -> Manifest:
        model = subject if isinstance(subject, ModelRef) else None
        manifest = Manifest(
            id="",
            spec=spec,
            method_version=self.version,
            model=model,
            headless=None if model else subject,
            head_source=head_source,
            data_hash=self.data_hash(spec),
            task_versions=self.task_versions(spec, model),
            command=copies.command_of(spec),
        )
        return manifest.model_copy(update={"id": manifest.id_with({})})

    def data_hash(self, spec: S) -> str:
        return corpora.fingerprint(corpora.read_frame(spec.data_name)[0])

    def task_versions(self, spec: S, model: ModelRef | None) -> dict[str, int]:
        return {}

    def seconds(self, spec: S, manifest: Manifest) -> float:
        """On this machine's CPU."""
        if isinstance(self, Reuses) and self.reusable_run(spec, manifest):
            return timing.STARTUP_SECONDS
        return timing.run_seconds(manifest, self.tokens(spec, manifest))

    def link(self, spec: S, run: Run) -> Link | None:
        """The page that shows it. With none, the Runs page shows its view."""
        return None

    def check_whole(self, run: Run) -> None:
        """Raises anything if a run from elsewhere cannot be shown."""
        self.read(run).summary()


def _with_fix(spec: S) -> S:
    """A request with --fix, as the same request for the model that the fix made."""
    if not (fix := getattr(spec, "fix", None)):
        return spec
    checkpoints.fixed(fix, of=spec.model_name)
    return spec.model_copy(update={"model": fix, "fix": None})


def runs_differing_in(options: set[str], manifest: Manifest) -> Iterator[Run]:
    """The finished runs of the same request but for these options."""
    for run in store.finished(manifest.spec.kind) if manifest.subject.revision else ():
        if manifest.id_with(run.manifest.spec.model_dump(include=options)) == run.id:
            yield run


def model_title(name: str | None) -> str | None:
    """A fix run's id stands for the model that it made."""
    run = store.find(name) if name and name.startswith("fix-") else None
    return f"{run.manifest.model.name} with {name}" if run else name


def require_same_shape(source: ModelRef, target: ModelRef) -> None:
    have, need = (f"{ref.shape.layers} × {ref.shape.heads}" for ref in (source, target))
    if have != need:
        raise UserError(
            f"{source.name} has {have} heads and {target.name} has {need}. "
            "Heads carry over only between models of one shape."
        )
