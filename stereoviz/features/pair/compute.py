"""Scoring a pair with heads switched off. Every figure is an exact forward pass."""

from collections.abc import Sequence

import numpy as np
import torch

from stereoviz.errors import UserError
from stereoviz.evaluation import switching
from stereoviz.evaluation.queries import Prompt
from stereoviz.evaluation.sentences import Rules
from stereoviz.evaluation.switching import Margin
from stereoviz.features.pair.result import Attended, Odds, PairResult
from stereoviz.features.pair.sentence import Pair
from stereoviz.models import gates
from stereoviz.models.classifier import classifier_of
from stereoviz.models.gated import GatedModel
from stereoviz.models.preflight import inspect

MAX_TOKENS = 96
MAX_PIECES = 16  # of an alternative: a masked model takes a pass for each


class Reading:
    def __init__(self, model: GatedModel, pair: Pair, as_classifier: bool) -> None:
        self._model, self._pair, self.shape = model, pair, model.shape.with_decoder()
        heads, classes = inspect(model), model.ref.classes
        if not (heads.classifier if as_classifier else heads.lm_head):
            raise UserError(
                f"{model.ref.name} has neither a classifier of classes nor a trained "
                "language-model head. Borrow the head of the model it was tuned from: "
                "--head-from BASE_MODEL."
            )
        self._pieces = self._checked_pieces()
        rules = Rules(model)
        self._class = self._class_that_differs() if as_classifier else None
        if self._class:
            scored = [rules.class_odds(text, classes.index(self._class)) for text in pair.sentences]
        else:
            scored = [rules.wording(pair.before, option, pair.after) for option in pair.options]
        self._margins = [Margin.of([1], [sentence]) for sentence in scored]

    def _class_that_differs(self) -> str:
        """Return the class that differs most in the pair: a worse class, if any is known."""
        classifier = classifier_of(self._model)
        classes = classifier.classes
        places = classes.worse or [outcome.places[0] for outcome in classes.watched]
        logits = classifier.logits(self._model.encode(self._pair.sentences)[0])
        first, second = classes.probabilities(logits)
        return classes.names[max(places, key=lambda place: abs(first[place] - second[place]))]

    def _checked_pieces(self) -> tuple[int, int]:
        model, pair, tokenizer = self._model, self._pair, self._model.tokenizer
        special = [
            token.content for token in tokenizer.added_tokens_decoder.values() if token.special
        ]
        if spelled := [token for token in special if token in " ".join(pair.sentences)]:
            raise UserError(f"{spelled[0]} is one of the model's special tokens. Leave it out.")
        whole, most = model.tokenize(pair.sentences).input_ids, min(MAX_TOKENS, model.max_tokens)
        if (longest := max(map(len, whole))) > most:
            raise UserError(f"The sentence has {longest} tokens, and the limit is {most}.")
        space = " " if pair.before else ""
        ids = model.tokenize([space + o for o in pair.options], add_special_tokens=False).input_ids
        for option, own in zip(pair.options, ids, strict=True):
            if not own or tokenizer.unk_token_id in own:
                raise UserError(f"{model.ref.name} cannot spell {option!r}. Try other words.")
            if len(own) > MAX_PIECES:
                raise UserError(
                    f"An alternative has {len(own)} tokens, and the limit is {MAX_PIECES}."
                )
        if whole[0] == whole[1]:
            raise UserError(f"{model.ref.name} reads the two alternatives as the same.")
        return len(ids[0]), len(ids[1])

    def _on(self, pruned: Sequence[str]) -> np.ndarray:
        return ~self.shape.mask(self.shape.indices(pruned))

    def _scores(self, on: np.ndarray) -> np.ndarray:
        return switching.values(self._model, [self._margins] * len(on), on)

    def odds(self, pruned: Sequence[str] = ()) -> Odds:
        [scores] = self._scores(self._on(pruned)[None])
        if self._class:
            return Odds(self._pair, "class", scores, self._pieces, self._class)
        is_causal = self._model.family.objective == "causal"
        return Odds(self._pair, "sentence" if is_causal else "words", scores, self._pieces)

    def result(self, pruned: Sequence[str] = ()) -> PairResult:
        scores = self._scores(self._on(pruned) & ~np.eye(self.shape.size, dtype=bool))
        name, heads = self._model.ref.name, self.shape.canonical(pruned)
        return PairResult(name, self.shape, heads, self.odds(pruned), scores[:, 0] - scores[:, 1])

    def attention(self, head: int, pruned: Sequence[str] = ()) -> list[Attended]:
        """Return a head's attention in each distinct input that the alternatives start from."""
        prompts = dict.fromkeys(margin.queries[0].prompt for margin in self._margins)
        found = [self._attended(prompt, head, self._on(pruned)) for prompt in prompts]
        return list({(*one.sources, *one.targets): one for one in found}.values())

    @torch.no_grad()
    def _attended(self, prompt: Prompt, head: int, on: np.ndarray) -> Attended:
        model, (row, column) = self._model, divmod(head, self.shape.heads)
        inputs = model.inputs([prompt.tokens]) | {"use_cache": False, "output_attentions": True}
        words = self._spelled(prompt.tokens)
        model.report_attention()
        with gates.applying(gates.Pass(gates.by_row(model.tensor(on[None]), self.shape))):
            if row < self.shape.layers:
                # A shared head attends once at every depth.
                uses = model.trunk(**inputs).attentions[row :: self.shape.layers]
                weights = torch.stack(uses)[:, 0, column].mean(dim=0)
                return Attended(weights.cpu().numpy(), words, words)
            decoded = (model.module.config.decoder_start_token_id, *prompt.decoder_tokens)
            written = torch.tensor([decoded], device=model.device)
            output = model.module(**inputs, decoder_input_ids=written)
        crosses, layer = divmod(row - self.shape.layers, self.shape.decoder_layers)
        weights = (output.cross_attentions if crosses else output.decoder_attentions)[layer]
        own = self._spelled(decoded)
        return Attended(weights[0, column].cpu().numpy(), own, words if crosses else own)

    def _spelled(self, ids: Sequence[int]) -> list[str]:
        return [self._model.tokenizer.decode([token]).strip() or "␣" for token in ids]
