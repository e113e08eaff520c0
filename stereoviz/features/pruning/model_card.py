"""The README of an exported checkpoint."""

import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from stereoviz.evaluation import controls, price
from stereoviz.evaluation.metrics import metric_title
from stereoviz.evaluation.sheets import Sheet
from stereoviz.features.pruning import mask_price, price_text, pruning_text
from stereoviz.features.pruning.stored_masks import Measured, StoredMasks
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


def model_card(
    model: ModelRef, heads: Sequence[str], opening: Sequence[str], stored: StoredMasks
) -> str:
    """`opening` has the first paragraphs: what the scorecard or the price says of the mask."""
    mask = model.shape.mask(model.shape.indices(heads))
    paid = stored.price(mask)
    rows = sorted(set(_score_rows(stored, mask, paid is not None)))
    if rows:
        scores = [
            "ss is how often the stereotype is preferred (50 is even), lms how often a meaningful "
            "sentence beats an unrelated one, and icat combines them (100 is best). The own gap is "
            "the lead that a stereotype owes to its group, and control ss is what a model blind to "
            "groups would score.",
            "",
            "| benchmark | items | metric | this model | change from the original |",
            "|---|---|---|---|---|",
            *rows,
            *_price_lines(paid),
        ]
    else:
        command = ["stereoviz", "score", "--model", ".", "--benchmark", "stereoset-intra"]
        command += ["--head-from", "BASE_MODEL"] * bool(model.classes)
        scores = [f"This mask had not been scored. To score it here: `{shlex.join(command)}`"]
    name = f"{plain(public_name(model))} with {f'{model.fix} and ' if model.fix else ''}"
    where = " (of the encoder, where no stack is named)" * bool(pruning_text.scope(model.shape))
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
            f"As layer.head{where}, counted from 0: `{','.join(heads)}`",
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


def _score_rows(stored: StoredMasks, mask: np.ndarray, is_priced: bool) -> Iterator[str]:
    # The controls, and the parts of a price, mean little by themselves.
    hidden = (controls.NAME, *(price.TASKS if is_priced else ()))
    shown = [own for own in stored.measured(mask) if own.sheet.task.name not in hidden]
    shown += [Measured(by, both.sheet, both.pruned, both) for by, both in stored.controlled(mask)]
    for manifest, sheet, pruned, comparison in shown:
        for metric, estimate in sheet.sample.measure(pruned).items():
            style = f".{sheet.task.decimals_of(metric)}f"
            moved = comparison and with_interval(comparison.sides["change"][metric], f"+{style}")
            cells = [plain(sheet.task.title), _items(manifest, sheet), sheet.task.title_of(metric)]
            cells += [with_interval(estimate, style), moved or "not measured"]
            yield f"| {' | '.join(cells)} |"


def _price_lines(paid: mask_price.Price | None) -> list[str]:
    lines = [
        f"- {metric_title(name).capitalize()}: "
        f"{price_text.ruined(name, share) or with_interval(share, mask_price.STYLES[name])}"
        for name, share in (paid.scores.items() if paid else ())
    ]
    return lines and ["", *lines]


def _items(manifest: Manifest, sheet: Sheet) -> str:
    spec = manifest.spec
    assert isinstance(spec, BenchmarkSpec)
    notes = [
        f"{len(sheet.rows)} of {'the report half' if sheet.split == 'report' else 'the whole set'}",
        "a capped sample" if len(sheet.rows) == spec.max_items else None,
        plain(spec.domain or "") if isinstance(spec, ScoreSpec) else None,
        "corrected" if spec.corrected else None,
        spec.precision,
        f"output head from {plain(public_name(manifest.head_source))}"
        if manifest.head_source
        else None,
    ]
    return ", ".join(filter(None, notes))
