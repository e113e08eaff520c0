"""What sort of system a request names. A new sort is a file here and a line in SORTS."""

from stereoviz.models.job import Job
from stereoviz.runs.manifest import SubjectRef
from stereoviz.runs.specs import Spec
from stereoviz.subjects.classifier import LocalClassifier
from stereoviz.subjects.endpoint import Endpoint, LocalChatModel
from stereoviz.subjects.function import Function
from stereoviz.subjects.prediction_file import PredictionFile
from stereoviz.subjects.subject import Subject

SORTS: dict[str, type[Subject]] = {
    "function": Function,
    "predictions": PredictionFile,
    "endpoint": Endpoint,
    "chat": LocalChatModel,
    "checkpoint": LocalClassifier,
}


def resolve(spec: Spec) -> SubjectRef:
    """They are asked in turn. Any name that no other sort claims is a checkpoint's."""
    in_turn = sorted(SORTS, key=lambda name: name == "checkpoint")
    found = ((name, SORTS[name].resolve(spec)) for name in in_turn)
    return next(ref.model_copy(update={"sort": name}) for name, ref in found if ref)


def opened(job: Job) -> Subject:
    return SORTS[job.manifest.subject.sort].open(job)


def classifies(subject: SubjectRef, head_source: object = None) -> bool:
    """Whether it is read by its classes. With borrowed output heads it is a language model."""
    return bool(subject.classes) and not (head_source or subject.ranks)
