"""The `glue` run: the full against the pruned model on GLUE tasks (Ma et al. 2023, Table 2)."""

import copy
from functools import partial
from math import ceil

import numpy as np
import pandas as pd
import torch
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import Tensor, nn

from stereoviz.data import glue
from stereoviz.data.glue import BATCH_ROWS, EPOCHS, LEARNING_RATE
from stereoviz.models import gates
from stereoviz.models.batching import batches
from stereoviz.models.gated import GatedModel, token_mean
from stereoviz.runs.files import Arrays
from stereoviz.runs.specs import GlueSpec, GlueTask
from stereoviz.runs.workspace import Workspace

MAX_TOKENS = 128


class Rows:
    """One part of a task, tokenized."""

    def __init__(self, model: GatedModel, table: pd.DataFrame) -> None:
        sentences = [table[column].tolist() for column in table.columns.drop("label")]
        if len(sentences) == 2 and model.family.objective == "causal":
            # This tokenizer would run the two sentences together.
            sentences[1] = [f"\n{text}" for text in sentences[1]]
        limit = min(MAX_TOKENS, model.max_tokens)
        encoded = model.tokenize(*sentences, truncation=True, max_length=limit)
        self.model = model
        self._tokens = encoded["input_ids"]
        has_segments = getattr(model.module.config, "type_vocab_size", 0) > 1
        self._segments = encoded.get("token_type_ids") if has_segments else None
        self.labels = table["label"].to_numpy()
        self.lengths = np.array([len(row) for row in self._tokens])

    def mean_states(self, rows: np.ndarray, mask: np.ndarray) -> Tensor:
        """One batch: each text's mean final state."""
        model = self.model
        settings = gates.Pass(gates.by_row(model.tensor(~mask[None]), model.shape))
        segments = [self._segments[row] for row in rows] if self._segments else []
        inputs = model.inputs([self._tokens[row] for row in rows], segments)
        return token_mean(model.states(inputs, settings), inputs["attention_mask"])

    def features(self, rows: np.ndarray, mask: np.ndarray) -> Arrays:
        tokens = [self._tokens[row] for row in rows]
        return {"states": self.model.each(tokens, lambda at: self.mean_states(rows[at], mask))}


def run_glue(spec: GlueSpec, model: GatedModel, work: Workspace) -> Arrays:
    pruned = model.shape.indices(spec.prune)
    masks = {"full": model.shape.mask([]), "pruned": model.shape.mask(pruned)}
    tasks = {
        t: [Rows(model, part) for part in glue.read_task(t, spec.max_rows)] for t in spec.tasks
    }
    passes = glue.FINE_TUNING_PASSES if spec.fine_tune else 1
    costs = {
        t: passes * train.lengths.sum() + dev.lengths.sum() for t, (train, dev) in tasks.items()
    }
    work.expect(len(masks) * sum(costs.values()))
    arrays = {}
    for task, (train, dev) in tasks.items():
        arrays[f"{task}/labels"] = dev.labels
        arrays[f"{task}/train_rows"] = np.array(len(train.labels))
        for side, mask in masks.items():
            work.begin(f"GLUE {task}, {side} model")
            name = f"{task}-{side}"
            if spec.fine_tune:
                tune = partial(_fine_tune, task, train, dev, mask, spec.seed, work)
                arrays[f"{task}/{side}"] = work.shard(name, costs[task], tune)["predictions"]
            else:
                arrays[f"{task}/{side}"] = _frozen(task, train, dev, mask, name, work)
    return arrays


def _frozen(
    task: GlueTask, train: Rows, dev: Rows, mask: np.ndarray, name: str, work: Workspace
) -> np.ndarray:
    """A ridge regression on the mean state, its strength chosen by leave-one-out error."""
    features = [
        work.gather(f"{name}-{part}", rows.lengths, partial(rows.features, mask=mask))["states"]
        for part, rows in (("train", train), ("dev", dev))
    ]
    ridge = make_pipeline(StandardScaler(), RidgeCV(np.logspace(0, 5, 11)))
    outputs = ridge.fit(features[0].astype(float), train.labels).predict(features[1])
    return outputs if task == "stsb" else (outputs > 0.5).astype(float)


def _fine_tune(
    task: GlueTask, train: Rows, dev: Rows, mask: np.ndarray, seed: int, work: Workspace
) -> Arrays:
    """Train every weight with the pruned heads held off, predict, and put the weights back."""
    model = train.model
    original = copy.deepcopy(model.trunk.state_dict())
    torch.manual_seed(seed)
    head = nn.Linear(model.state_width, 1).to(model.device)
    loss = nn.MSELoss(reduction="sum") if task == "stsb" else nn.BCEWithLogitsLoss(reduction="sum")
    labels, shuffle = model.tensor(train.labels), np.random.default_rng(seed)
    steps = [
        rows
        for _ in range(EPOCHS)
        for rows in np.array_split(shuffle.permutation(len(labels)), ceil(len(labels) / BATCH_ROWS))
    ]
    try:
        model.trunk.train().requires_grad_(True)
        weights = [*model.trunk.parameters(), *head.parameters()]
        optimiser = torch.optim.AdamW(weights, LEARNING_RATE, weight_decay=0)
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, total_iters=len(steps))
        for step, rows in enumerate(steps):
            work.begin(f"GLUE {task}: fine-tuning, epoch {1 + step * EPOCHS // len(steps)}")
            for batch in batches(train.lengths[rows].tolist(), model.batcher.tokens):
                means = train.mean_states(rows[batch], mask)
                (loss(head(means)[:, 0], labels[rows[batch]]) / len(rows)).backward()
            nn.utils.clip_grad_norm_(weights, 1.0)
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
        model.trunk.eval()
        states = dev.features(np.arange(len(dev.labels)), mask)["states"]
    finally:
        model.trunk.eval().requires_grad_(False).load_state_dict(original)
    outputs = head(model.tensor(states))[:, 0].detach().cpu().numpy().astype(float)
    return {"predictions": outputs if task == "stsb" else (outputs > 0).astype(float)}
