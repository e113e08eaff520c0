"""A request to export a fix or a mask, and what the scorecard says of it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from stereoviz.errors import UserError
from stereoviz.features.fix import text
from stereoviz.features.fix.result import FixResult
from stereoviz.features.fix.view import FixView
from stereoviz.features.pruning.model_card import model_card, public_name
from stereoviz.features.pruning.result import scorecard_of
from stereoviz.runs import store
from stereoviz.runs.manifest import ModelRef, digest

_NAMED = 20


@dataclass(frozen=True)
class Export:
    model: ModelRef  # which may have a fix
    heads: tuple[str, ...] = ()

    @cached_property
    def scorecards(self) -> list[FixResult]:
        """The fix's own, and the mask's if it has been put to one."""
        runs = [
            store.get(self.model.fix) if self.model.fix else None,
            scorecard_of(self.model, self.heads) if self.heads else None,
        ]
        return [FixResult.read(run) for run in runs if run]

    @property
    def rejections(self) -> list[FixResult]:
        return [result for result in self.scorecards if result.verdict != "recommended"]

    @property
    def warning(self) -> str:
        return " ".join(
            f"The scorecard rejects this change (run {result.run.id}). {text.answer(result).text}"
            for result in self.rejections
        )

    @property
    def usual_name(self) -> str:
        """Its tag tells apart two masks of one size, and two fixes of one model."""
        change = f"pruned-{len(self.heads)}" if self.heads else "fixed"
        tag = digest([self.model.revision, sorted(self.heads)])[:6]
        name = Path(public_name(self.model)).name
        return f"{name}-{'rejected' if self.rejections else change}-{tag}"

    def write(self, out: str | Path, force: bool = False) -> Path:
        if not (self.heads or self.model.fix):
            raise UserError("Name at least one head to prune, such as --prune 9.3,11.0.")
        heads, folder = self.model.shape.canonical(self.heads), Path(out).expanduser().resolve()
        if self.rejections and not force:
            raise UserError(
                f"{self.warning} To export it anyway, add --force (in Python, force=True)."
            )
        views = list(map(FixView, self.scorecards))
        if heads:
            verdicts = [part for view in views for part in view.card_opening()]
            card = model_card(self.model, heads, verdicts)
        else:
            card = views[0].model_card()
        from stereoviz.models.export import export  # imports torch

        export(self.model, heads, folder, card)
        return folder

    def left_behind(self, folder: Path) -> list[str]:
        """The original's files and folders that its export in `folder` lacks."""
        from stereoviz.models.export import left_behind

        return left_behind(self.model, folder)

    def left_behind_text(self, folder: Path) -> str:
        names = self.left_behind(folder)
        more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
        listed = ", ".join(names[:_NAMED])
        return listed and f"Left behind, since the model does not need them: {listed}{more}."
