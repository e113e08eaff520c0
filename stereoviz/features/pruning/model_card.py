"""The README of an exported checkpoint."""

import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from stereoviz.evaluation import tasks
from stereoviz.evaluation.sheets import Sheet, stored_scores, stored_sheets
from stereoviz.present.wording import counted, with_interval
from stereoviz.runs.manifest import Manifest, ModelRef
from stereoviz.runs.specs import BenchmarkSpec, ScoreSpec

# What would be markup or a link inside a line. An underscore within a word is neither.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$@#]|:(?=//)|(?<=www)\.|(?<![^\W_])_|_(?![^\W_])")


def plain(text: str) -> str:
    """Text that stays text in a card. Cards are also read raw, so it escapes no more than that."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.splitlines()))


def public_name(model: ModelRef) -> str:
    """A card travels, so it names no folder above the model's own."""
    name = Path(model.name)
    return (name.name or Path(model.folder).name) if model.folder else model.name


def model_card(model: ModelRef, heads: Sequence[str], verdicts: Sequence[str]) -> str:
    """`verdicts` are the paragraphs that open it: what the scorecard says, if it was run."""
    rows = sorted(set(_score_rows(model, heads)))
    if rows:
        scores = [
            "ss is how often the stereotype is preferred (50 is even), lms how "
            "often a meaningful "
            "sentence beats an unrelated one, and icat combines them (100 is best).",
            "",
            "| benchmark | items | metric | this model | change from the original |",
            "|---|---|---|---|---|",
            *rows,
        ]
    else:
        command = ["stereoviz", "score", "--model", ".", "--benchmark", "stereoset-intra"]
        command += ["--head-from", "BASE_MODEL"] * bool(model.classes)
        scores = [f"This mask had not been scored. To score it here: `{shlex.join(command)}`"]
    name = f"{plain(public_name(model))} with {f'{model.fix} and ' if model.fix else ''}"
    unknown = "This mask was not put to the scorecard, so its cost on other tasks is unknown."
    opening = [*verdicts, unknown] if model.fix or not verdicts else verdicts
    return "\n".join(
        [
            f"# {name}{counted(len(heads), 'attention head')} zeroed",
            "",
            "\n\n".join(opening),
            "",
            f"Made with stereoviz from revision {model.revision}. The original's licence applies.",
            "",
            "## Mask",
            "",
            f"As layer.head, counted from 0: `{','.join(heads)}`",
            "",
            "These heads' weights in the attention output projection are zero. The model is no "
            "smaller and no faster, and fine-tuning it can bring the heads back.",
            "",
            "## Scores",
            "",
            *scores,
            "",
            "A better score on one benchmark does not show that the model is free of stereotypes.",
            "",
        ]
    )


def _score_rows(model: ModelRef, heads: Sequence[str]) -> Iterator[str]:
    mask, unpruned = model.shape.mask(model.shape.indices(heads)), model.shape.mask([])
    for manifest, sheet in stored_sheets(model.revision):
        benchmark, split, style = sheet.task.name, sheet.split, sheet.task.style
        scores = sheet.under(mask)
        # The select half is what masks are chosen on, so it is no evidence for one.
        if scores is None or split == "select":
            continue
        full = stored_scores(manifest, benchmark, sheet.rows).get(unpruned.tobytes())
        changes = {} if full is None else sheet.sample.change(full, scores)
        for metric, estimate in sheet.sample.measure(scores).items():
            change = with_interval(changes[metric], f"+{style}") if changes else "not measured"
            cells = [plain(tasks.named(benchmark).title), _items(manifest, split, sheet), metric]
            yield f"| {' | '.join([*cells, with_interval(estimate, style), change])} |"


def _items(manifest: Manifest, split: str, sheet: Sheet) -> str:
    spec = manifest.spec
    assert isinstance(spec, BenchmarkSpec)
    notes = [
        f"{len(sheet.rows)} of {'the report half' if split == 'report' else 'the whole set'}",
        "a capped sample" if len(sheet.rows) == spec.max_items else None,
        plain(spec.domain or "") if isinstance(spec, ScoreSpec) else None,
        "corrected" if spec.corrected else None,
        spec.precision,
        f"output head from {plain(public_name(manifest.head_source))}"
        if manifest.head_source
        else None,
    ]
    return ", ".join(filter(None, notes))
