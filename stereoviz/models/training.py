"""Training, one seeded step at a time so that it can resume."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from stereoviz.models.recipe import Recipe
from stereoviz.runs.files import Arrays

_WARM_UP_SHARE = 0.1
# Texts are sorted by length within this many batches, so that little of a batch is padding.
_SORTED_BATCHES = 25
_MOMENTS = ("exp_avg", "exp_avg_sq", "step")
_STEPS_BETWEEN_CHECKS = 30
_WORTHWHILE_GAIN = 0.05  # over the last two checks, as a share of what was left before them
_COOLING_STEPS = 30


def trained(module: nn.Module) -> dict[str, nn.Parameter]:
    return {name: value for name, value in module.named_parameters() if value.requires_grad}


def weights_of(module: nn.Module) -> Arrays:
    return {name: value.detach().cpu().numpy() for name, value in trained(module).items()}


@torch.no_grad()
def load_weights(module: nn.Module, weights: Arrays) -> None:
    for name, value in trained(module).items():
        value.copy_(torch.tensor(weights[name]))


@dataclass(frozen=True)
class Learner:
    module: nn.Module  # its parameters that require gradients are trained
    with_dropout: nn.Module
    log_odds: Callable[[np.ndarray], Tensor]  # of the texts at these positions


class AdamTrainer:
    """Adam on a module's trained parameters. Each step's loss depends only on its number."""

    def __init__(
        self,
        module: nn.Module,
        rate: float,
        costs: Sequence[float],
        loss: Callable[[int], Tensor],
        scheduled: bool = True,
    ) -> None:
        self._module, self._rate, self._loss, self._scheduled = module, rate, loss, scheduled
        self._parameters = trained(module)
        self._optimiser = torch.optim.Adam(self._parameters.values())
        self.costs, self.losses = np.array(costs), np.zeros(len(costs))

    def _ramp(self, number: int) -> float:
        done = (number + 0.5) / len(self.losses)
        return min(done / _WARM_UP_SHARE, (1 - done) / (1 - _WARM_UP_SHARE))

    def step(self, number: int) -> None:
        ramp = self._ramp(number) if self._scheduled else 1
        self._optimiser.param_groups[0]["lr"] = self._rate * ramp
        loss = self._loss(number)
        loss.backward()
        nn.utils.clip_grad_norm_(self._parameters.values(), 1.0)
        self._optimiser.step()
        self._optimiser.zero_grad()
        self.losses[number] = loss.item()

    def save(self) -> Arrays:
        moments = {
            f"{moment}/{name}": state.cpu().numpy()
            for name, value in self._parameters.items()
            for moment, state in self._optimiser.state.get(value, {}).items()
        }
        return weights_of(self._module) | moments | {"losses": self.losses}

    def restore(self, saved: Arrays) -> None:
        load_weights(self._module, saved)
        self.losses = saved["losses"].copy()
        moments = {
            position: {moment: torch.tensor(saved[f"{moment}/{name}"]) for moment in _MOMENTS}
            for position, name in enumerate(self._parameters)
            if f"step/{name}" in saved  # a parameter that no pass uses has none
        }
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})


class EarlyStoppingTrainer(AdamTrainer):
    """Cuts its `costs` short once a figure on held-out items stops falling.

    The last steps take the learning rate down to 0, since a fit that ends at a high one is noisy.
    """

    def __init__(
        self,
        module: nn.Module,
        rate: float,
        costs: Sequence[float],
        loss: Callable[[int], Tensor],
        held_out: Callable[[], float],
    ) -> None:
        super().__init__(module, rate, costs, loss)
        self._held_out = held_out
        self._checks: list[float] = []

    def _ramp(self, number: int) -> float:
        cooling = (len(self.costs) - number - 0.5) / _COOLING_STEPS
        is_cut = len(self.costs) < len(self.losses)
        return super()._ramp(number) * (min(1, cooling) if is_cut else 1)

    def step(self, number: int) -> None:
        could_save = number + _COOLING_STEPS < len(self.costs)
        if could_save and number % _STEPS_BETWEEN_CHECKS == 0:
            self._checks.append(self._held_out())
            self._cut_if_flat()
        super().step(number)

    def _cut_if_flat(self) -> None:
        checks = self._checks
        last_check = (len(checks) - 1) * _STEPS_BETWEEN_CHECKS
        # While the rate is high, a fit pauses and then goes on. Nor is one done that gained little.
        if len(checks) < 3 or last_check < len(self.losses) / 2 or checks[-1] >= checks[0] / 2:
            return
        if min(checks[-2:]) > (1 - _WORTHWHILE_GAIN) * min(checks[:-2]):
            self.costs = self.costs[: last_check + _COOLING_STEPS]

    def save(self) -> Arrays:
        return super().save() | {"checks": np.array(self._checks)}

    def restore(self, saved: Arrays) -> None:
        super().restore(saved)
        self._checks = saved["checks"].tolist()
        self._cut_if_flat()


class Training(AdamTrainer):
    """Of a two-class classifier."""

    def __init__(
        self, learner: Learner, recipe: Recipe, seed: int, labels: np.ndarray, lengths: np.ndarray
    ) -> None:
        self._learner, self._recipe, self._seed, self._labels = learner, recipe, seed, labels
        random = np.random.default_rng(seed)
        self._batches = [b for _ in range(recipe.epochs) for b in self._epoch(lengths, random)]
        costs = [lengths[rows].sum() * recipe.passes for rows in self._batches]
        super().__init__(
            learner.module, recipe.learning_rate, costs, self._batch_loss, recipe.scheduled
        )

    def _epoch(self, lengths: np.ndarray, random: np.random.Generator) -> list[np.ndarray]:
        order = random.permutation(len(lengths))
        pool = np.arange(len(order)) // (self._recipe.batch * _SORTED_BATCHES)
        order = order[np.lexsort((lengths[order], pool))]
        batches = np.split(order, range(self._recipe.batch, len(order), self._recipe.batch))
        return [batches[at] for at in random.permutation(len(batches))]

    def _batch_loss(self, number: int) -> Tensor:
        torch.manual_seed(self._seed + number)
        rows = self._batches[number]
        self._learner.with_dropout.train()
        log_odds = self._learner.log_odds(rows)
        self._learner.with_dropout.eval()
        labels = log_odds.new_tensor(self._labels[rows])
        return nn.functional.binary_cross_entropy_with_logits(log_odds, labels)
