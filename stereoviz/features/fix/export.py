"""A request to export a fix or a mask, and what its scorecard or its price says of it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from stereoviz.errors import UserError
from stereoviz.features.fix import text
from stereoviz.features.fix.result import FixResult
from stereoviz.features.fix.view import FixView
from stereoviz.features.pruning import price_text
from stereoviz.features.pruning.model_card import model_card, public_name
from stereoviz.features.pruning.result import scorecard_of
from stereoviz.features.pruning.stored_masks import StoredMasks
from stereoviz.runs import store
from stereoviz.runs.manifest import ModelRef, digest
from stereoviz.runs.specs import DEFAULT_LMS_DROP
from stereoviz.stats.bootstrap import worst

_NAMED = 20
_UNJUDGED = "This mask was not put to the scorecard, so its full cost is unknown."


class _PriceTag(NamedTuple):
    text: str = ""
    is_safe: bool = False
    is_too_high: bool = False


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
    def _stored(self) -> StoredMasks:
        return StoredMasks(self.model)

    @cached_property
    def _price(self) -> _PriceTag:
        """Of a mask with no scorecard. More heads do not mend what a part of them has broken."""
        if not self.heads or self._is_judged or self.model.classes or self.model.ranks:
            return _PriceTag()
        mask = self.model.shape.mask(self.model.shape.indices(self.heads))
        part = self._stored.largest_priced_part(mask)
        if part.any() and (paid := self._stored.price(part)):
            outcome = worst(paid.outcomes.values())
            said = price_text.price(paid, paid.outcomes, DEFAULT_LMS_DROP)
            if (part == mask).all():
                return _PriceTag(said, outcome == "passes", outcome == "fails")
            if outcome == "fails":
                already = f"That is already so with {part.sum()} of these heads."
                return _PriceTag(f"{said} {already}", is_too_high=True)
        return _PriceTag(price_text.UNPRICED)

    @property
    def warning(self) -> str:
        """Why it is written only by force. Empty if nothing speaks against it."""
        reasons = [
            f"The scorecard rejects this change (run {result.run.id}). {text.answer(result).text}"
            for result in self.scorecards
            if result.verdict != "recommended"
        ]
        return " ".join([*reasons, self._price.text] if self._price.is_too_high else reasons)

    @property
    def caution(self) -> str:
        """The warning, or else why the price is not known to be safe."""
        return self.warning or ("" if self._price.is_safe else self._price.text)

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
            verdicts += filter(None, [self._price.text, "" if self._is_judged else _UNJUDGED])
            card = model_card(self.model, heads, verdicts, self._stored)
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
