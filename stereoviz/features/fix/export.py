"""A request to export a fix or a mask, and what its scorecard or its price says of it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from stereoviz.errors import UserError
from stereoviz.features.fix import text
from stereoviz.features.fix.result import FixResult
from stereoviz.features.fix.view import FixView
from stereoviz.features.pruning import pruning_text, stored_mask
from stereoviz.features.pruning.mask_price import Price
from stereoviz.features.pruning.model_card import model_card, public_name
from stereoviz.features.pruning.result import scorecard_of
from stereoviz.runs import store
from stereoviz.runs.manifest import ModelRef, digest
from stereoviz.runs.specs import DEFAULT_LMS_DROP

_NAMED = 20
_UNJUDGED = "This mask was not put to the scorecard, so its full cost is unknown."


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
    def _is_judged(self) -> bool:
        """Whether the mask has a scorecard, which has the last word on it."""
        return scorecard_of(self.model, self.heads) is not None

    @cached_property
    def _measured(self) -> list[stored_mask.Measured]:
        return stored_mask.measurements(self.model, self.heads) if self.heads else []

    @cached_property
    def _price(self) -> Price | None:
        return None if not self.heads or self._is_judged else stored_mask.price_in(self._measured)

    @property
    def _price_text(self) -> str:
        paid = self._price
        return pruning_text.price(paid, paid.outcomes, DEFAULT_LMS_DROP) if paid else ""

    @property
    def warning(self) -> str:
        """Why it is written only by force. Empty if nothing speaks against it."""
        reasons = [
            f"The scorecard rejects this change (run {result.run.id}). {text.answer(result).text}"
            for result in self.scorecards
            if result.verdict != "recommended"
        ]
        if self._price and "fails" in self._price.outcomes.values():
            reasons.append(f"This mask's price is too high. {self._price_text}")
        return " ".join(reasons)

    @property
    def usual_name(self) -> str:
        """Its tag tells apart two masks of one size, and two fixes of one model."""
        change = f"pruned-{len(self.heads)}" if self.heads else "fixed"
        tag = digest([self.model.revision, sorted(self.heads)])[:6]
        name = Path(public_name(self.model)).name
        return f"{name}-{'rejected' if self.warning else change}-{tag}"

    def write(self, out: str | Path, force: bool = False) -> Path:
        if not (self.heads or self.model.fix):
            raise UserError("Name at least one head to prune, such as --prune 9.3,11.0.")
        heads, folder = self.model.shape.canonical(self.heads), Path(out).expanduser().resolve()
        if self.warning and not force:
            raise UserError(
                f"{self.warning} To export it anyway, add --force (in Python, force=True)."
            )
        views = list(map(FixView, self.scorecards))
        if heads:
            verdicts = [part for view in views for part in view.card_opening()]
            verdicts += filter(None, [self._price_text, "" if self._is_judged else _UNJUDGED])
            card = model_card(self.model, heads, verdicts, self._measured)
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
