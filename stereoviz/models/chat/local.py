"""A checkpoint on this machine, as a chat model."""

from collections.abc import Iterator, Mapping
from itertools import groupby

import torch

from stereoviz.errors import UserError
from stereoviz.models.batching import Tokens, attention_mask, pad
from stereoviz.models.chat import template
from stereoviz.models.chat.messages import THINKING_ENDS, THINKING_STARTS, Reply, Request
from stereoviz.models.gated import GatedModel
from stereoviz.models.preflight import inspect

# Each step reads all the weights once, however many replies it adds to.
_MOST_REPLIES, _MOST_BATCH_TOKENS = 24, 12_000


class LocalChat:
    def __init__(self, model: GatedModel) -> None:
        if model.family.objective == "masked" or not inspect(model).lm_head:
            raise UserError(f"{model.ref.name} cannot write replies. Name a chat model.")
        self._model = model
        ends = model.module.generation_config.eos_token_id
        ends = [model.tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])]
        self._ends = [token for token in dict.fromkeys(ends) if token is not None]
        self.left_out: set[str] = set()
        # Special tokens are no part of a reply, but those around reasoning show where it is.
        self._unwritten = {
            number
            for number, token in model.tokenizer.added_tokens_decoder.items()
            if token.special
            and not (THINKING_STARTS.match(token.content) or THINKING_ENDS.match(token.content))
        }

    def replies(self, requests: Mapping[str, Request]) -> Iterator[tuple[str, Reply]]:
        tokens = {name: self._tokens(request) for name, request in requests.items()}

        def settings(name: str) -> tuple[int, float]:
            return requests[name].max_tokens, requests[name].temperature

        ordered = sorted(requests, key=lambda name: (settings(name), len(tokens[name])))
        for (most, _), alike in groupby(ordered, settings):
            names = list(alike)
            size = max(1, min(_MOST_REPLIES, _MOST_BATCH_TOKENS // (len(tokens[names[-1]]) + most)))
            for at in range(0, len(names), size):
                batch = names[at : at + size]
                written = self._write([tokens[name] for name in batch], requests[batch[0]])
                yield from zip(batch, written, strict=True)

    def _tokens(self, request: Request) -> Tokens:
        model = self._model
        tokens = template.tokens(model, request.messages)
        if len(tokens) + request.max_tokens > model.context_tokens:
            raise UserError(
                f"A prompt of {len(tokens):,} tokens and its reply of {request.max_tokens:,} do "
                f"not fit in the {model.context_tokens:,} that {model.ref.name} reads. Shorten it."
            )
        return tokens

    @torch.no_grad()
    def _write(self, prompts: list[Tokens], settings: Request) -> list[Reply]:
        model, filler = self._model, self._ends[0]
        is_causal = model.family.objective == "causal"
        inputs = model.inputs(prompts)
        if is_causal:  # a decoder goes on from its last token, so its padding comes first
            backwards = [prompt[::-1] for prompt in prompts]
            inputs["input_ids"] = pad(backwards, filler, model.device).flip(1)
            inputs["attention_mask"] = attention_mask(backwards, model.device).flip(1)
        torch.manual_seed(settings.seed)
        sampling = {"temperature": settings.temperature} if settings.temperature else {}
        written = model.module.generate(
            **inputs,
            **sampling,
            do_sample=bool(sampling),
            num_beams=1,
            max_new_tokens=settings.max_tokens,
            eos_token_id=self._ends,
            pad_token_id=filler,
        )[:, inputs["input_ids"].shape[1] if is_causal else 1 :]
        return [self._reply(row) for row in written.tolist()]

    def _reply(self, tokens: list[int]) -> Reply:
        end = next((at for at, token in enumerate(tokens) if token in self._ends), None)
        text = self._model.tokenizer.decode([t for t in tokens[:end] if t not in self._unwritten])
        return Reply.of(text, is_cut=end is None)
