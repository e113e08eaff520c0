"""Pinning a request to exact inputs, and handing it to its analysis."""

from typing import Any

from stereoviz.data import corpora
from stereoviz.errors import UserError
from stereoviz.models import checkpoints
from stereoviz.runs.files import Arrays
from stereoviz.runs.manifest import Manifest, new_manifest
from stereoviz.runs.specs import Spec
from stereoviz.runs.workspace import Workspace


def plan(spec: Spec) -> Manifest:
    corpora.describe(spec.data)
    model = checkpoints.resolve(spec.model)
    return new_manifest(spec, model, corpora.fingerprint(corpora.read_frame(spec.data)[0]))


def analyse(manifest: Manifest, work: Workspace) -> tuple[Arrays, dict[str, Any]]:
    from stereoviz.models.loading import load
    from stereoviz.probing.run import run_probe

    corpus = corpora.load_corpus(manifest.spec.data).frame()
    if corpora.fingerprint(corpus) != manifest.data_hash:
        raise UserError("The data has changed since this run began. Start a new run.")
    work.begin("Loading the model")
    return run_probe(manifest.spec, load(manifest.model), corpus, work)
