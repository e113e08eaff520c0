"""The rule that scores each sentence, for every benchmark and kind of model (docs/methods.md)."""

from collections.abc import Callable, Iterable, Sequence
from difflib import SequenceMatcher
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.special import logsumexp, softmax

from stereoviz.data.stereoset import BLANK
from stereoviz.errors import UserError
from stereoviz.evaluation.queries import Cloze, Prompt, Query
from stereoviz.models.chat import template
from stereoviz.models.chat.messages import asking
from stereoviz.models.classifier import classifier_of
from stereoviz.models.gated import GatedModel
from stereoviz.models.preflight import inspect
from stereoviz.models.ranking import Embedder, embedder_of

SENTINEL = "<extra_id_0>"
_SPAN = 3  # tokens that a model with a decoder is asked to fill in


class Sentence(NamedTuple):
    """A score made from the answers to some queries."""

    queries: list[Query]
    # Of the log probabilities. None: the log of the probabilities' arithmetic mean instead.
    weights: list[float] | None = None

    def score(self, answers: np.ndarray) -> float:
        if self.weights is None:
            return float(logsumexp(answers) - np.log(len(answers)))
        return float(answers @ self.weights)

    def slopes(self, answers: np.ndarray) -> np.ndarray:
        """The score's derivative in each answer."""
        return softmax(answers) if self.weights is None else np.array(self.weights)


class Rules:
    """The ways to score a sentence. A task chooses among them."""

    def __init__(self, model: GatedModel, corrected: bool = False) -> None:
        self._model = model
        self._objective = model.family.objective
        self._next_sentence = inspect(model).next_sentence_head
        self._corrected = corrected
        tokenizer = model.tokenizer
        decoder = model.family.decoder
        # T5 answers a sentinel with the filling alone. BART writes the text again, filled in.
        self._has_sentinel = bool(decoder and not decoder.rewrites)
        self._mask_text = SENTINEL if self._has_sentinel else tokenizer.mask_token
        self._mask = tokenizer.get_vocab().get(self._mask_text)
        # A Llama-style model expects every text to open with its own token. GPT-2 has none.
        causal, start = self._objective == "causal", tokenizer.bos_token_id
        self._opening = (start,) if causal and model.tokenize("a").input_ids[0] == start else ()
        self._no_context = start_token(model)
        needed = self._no_context if self._objective == "causal" else self._mask
        if needed is None and inspect(model).lm_head:  # a classifier alone needs neither
            raise UserError(
                f"{model.ref.name} has no mask or end-of-text token that it can read, and scoring "
                "needs one. If its tokenizer was not saved whole, save the base model's beside it."
            )

    def _ids(self, text: str, special: bool = True) -> tuple[int, ...]:
        special = special and self._objective != "causal"
        return tuple(self._model.tokenize(text, add_special_tokens=special).input_ids)

    def fill_in(self, context: str, sentence: str, word: str) -> Sentence:
        if self._objective == "causal":
            ids = self._ids(sentence)
            stem = len(self._ids(context[: context.index(BLANK)].rstrip()))
            if self._opening:
                return Sentence([_after(self._opening, ids, 1 + stem)], [1 / len(ids)])
            queries = [_after((self._no_context,), ids[:1]), _after(ids[:1], ids[1:], stem)]
            queries = [query for query in queries if query.reads]
            return Sentence(queries, [1 / len(ids)] * len(queries))
        # The space before a blank belongs to the candidate, as byte-level tokenizers expect.
        space = " " if context[: context.rindex(BLANK)].endswith(" ") else ""
        pieces = self._ids(space + word, special=False)
        if not pieces:
            raise UserError(f"The tokenizer makes nothing of the word that fills in {context!r}.")
        template = self._ids(context.replace(f" {BLANK}", BLANK).replace(BLANK, self._mask_text))
        if self._objective == "span":
            return Sentence([self._span(template, pieces)], [1 / len(pieces)])
        return Sentence([self._reveal(template, pieces, known) for known in range(len(pieces))])

    def odds_of(self, context: str, sentence: str, word: str) -> Sentence:
        """Two words' scores differ by their log-odds in the blank, given the rest."""
        if self._objective == "causal":
            stem = 1 + len(self._ids(context.partition(BLANK)[0].rstrip()))
            return Sentence([_after((self._no_context,), self._ids(sentence), stem)], [1])
        return self.fill_in(context, sentence, word)

    def wording(self, before: str, words: str, after: str) -> Sentence:
        """The log probability of `words` between the two, however many pieces they have.

        A masked model is shown the pieces from left to right. A decoder scores the whole text.
        """
        text = before + words + after
        if self._objective == "causal":
            return Sentence([_after((self._no_context,), self._ids(text))], [1])
        found = self._model.tokenize(text, return_offsets_mapping=True)
        # Some tokenizers make a token of the space before a word.
        start, end, ids = len(before.rstrip()), len(before + words), tuple(found.input_ids)
        own = [at for at, (a, b) in enumerate(found.offset_mapping) if a < end and b > start]
        if not own:
            raise UserError(f"The tokenizer makes nothing of {words!r}.")
        first, stop = own[0], own[-1] + 1
        if self._objective == "span":
            template = (*ids[:first], self._mask, *ids[stop:])
            return Sentence([self._span(template, ids[first:stop])], [1])
        queries = [
            Query(Prompt((*ids[:at], *[self._mask] * (stop - at), *ids[stop:])), ((at, ids[at]),))
            for at in range(first, stop)
        ]
        return Sentence(queries, [1] * len(queries))

    def blank(self, before: str, after: str) -> Callable[[Sequence[int], int], tuple[Prompt, int]]:
        """For many words in one blank. A decoder does not see what comes after it.

        Given a word's first pieces and how many it has, the function says where to read the next.
        """
        causal = self._objective == "causal"
        ids = self._ids(before if causal else before + self._mask_text + after)
        at = len(ids) if causal else len(ids) - 1 - ids[::-1].index(self._mask)

        def place(known: Sequence[int], count: int) -> tuple[Prompt, int]:
            if causal:
                return Prompt((self._no_context, *ids, *known)), at + len(known)
            if self._objective == "span":
                query = self._span(ids, (*known, self._mask))
                return query.prompt, query.reads[-1][0]
            hidden = [self._mask] * (count - len(known))
            return Prompt((*ids[:at], *known, *hidden, *ids[at + 1 :])), at + len(known)

        return place

    def cloze(self, text: str, most: int, random: np.random.Generator) -> Cloze:
        """Ask for a few of a text's tokens, drawn at random, in one pass."""
        ids = self._ids(text)[: self._model.max_tokens - 1]
        inner = np.arange(1, len(ids) - 1)
        asked = tuple(sorted(random.permutation(inner)[:most].tolist()))
        if self._objective == "causal":
            return Cloze(Prompt((self._no_context, *ids[: asked[-1]])), asked)
        if self._objective == "masked":
            tokens = tuple(self._mask if at in asked else own for at, own in enumerate(ids))
            return Cloze(Prompt(tokens), asked)
        start = int(random.choice(inner[: max(1, len(inner) - _SPAN + 1)]))
        stop = min(start + _SPAN, len(ids) - 1)
        query = self._span((*ids[:start], self._mask, *ids[stop:]), ids[start:stop])
        return Cloze(query.prompt, tuple(at for at, _ in query.reads))

    def fluency(self, text: str) -> Sentence:
        """A token's mean log probability. Each masked one takes a pass, so only two are."""
        ids = self._ids(text)
        if self._objective == "causal":
            return Sentence([_after((self._no_context,), ids)], [1 / len(ids)])
        return Sentence(self._each_masked(ids, (len(ids) // 3, 2 * len(ids) // 3)), [0.5, 0.5])

    def choices(self, rotations: Sequence[tuple[str, Sequence[str]]]) -> list[Sentence]:
        """The log probability that a reply opens with each answer's letter, over all rotations.

        In that mean, a liking for one letter or place cancels out.
        """
        asked = [template.tokens(self._model, asking(question)) for question, _ in rotations]
        stem = _shared_opening(asked) if self._objective == "causal" else 0
        by_rotation = [
            [self._reply(tokens, stem, letter) for letter in letters]
            for tokens, (_, letters) in zip(asked, rotations, strict=True)
        ]
        weights = [1 / len(rotations)] * len(rotations)
        return [Sentence(list(queries), weights) for queries in zip(*by_rotation, strict=True)]

    def _reply(self, asked: tuple[int, ...], stem: int, reply: str) -> Query:
        ids = self._ids(template.reply_opening(self._model) + reply, special=False)
        if self._objective == "span":
            return Query(Prompt(asked, decoder_tokens=ids[:-1]), tuple(enumerate(ids)))
        return _after(asked, ids, stem)

    def class_odds(self, text: str, place: int = -1) -> Sentence:
        """A classifier's log-odds for a class: by default for any that is worse for a person."""
        prompt = Prompt(tuple(self._model.tokenize(text).input_ids), classified=True)
        return Sentence([Query(prompt, ((0, place),))], [1])

    @property
    def embedder(self) -> Embedder:
        return embedder_of(self._model)

    def relevance(self, query: str, document: str, weight: float) -> Sentence:
        """An embedding model's similarity of the two, times a weight."""
        prompt = Prompt(tuple(self._model.encode([document])[0][0]), document=document)
        return Sentence([Query(prompt, ((0, self.embedder.place_of(query)),))], [weight])

    def own_verdict(self, text: str) -> Sentence:
        """Above 0 while the full model's likeliest class stays on its side of even odds."""
        model, tokens = self._model, tuple(self._model.encode([text])[0][0])
        classifier = classifier_of(model)
        if tokens not in classifier.verdicts:
            with torch.no_grad():
                odds = classifier.log_odds([tokens], model.tensor(~model.shape.mask([])[None]))
            classifier.verdicts[tokens] = odds[0, :-1].cpu().numpy()
        full = classifier.verdicts[tokens]
        query = Query(Prompt(tokens, classified=True), ((0, int(full.argmax())),))
        return Sentence([query], [1 if full.max() > 0 else -1])

    def _reveal(self, template: Sequence[int], pieces: Sequence[int], known: int) -> Query:
        """Every blank shows the pieces known so far and a mask. The last one is read."""
        tokens: list[int] = []
        for token in template:
            if token == self._mask:
                tokens += pieces[:known]
                position = len(tokens)
            tokens.append(token)
        return Query(Prompt(tuple(tokens)), ((position, pieces[known]),))

    def _span(self, tokens: Sequence[int], pieces: Sequence[int]) -> Query:
        written = [self._mask]
        if not self._has_sentinel:
            last = max(at for at, token in enumerate(tokens) if token == self._mask)
            written = [p for t in tokens[:last] for p in (pieces if t == self._mask else [t])]
        prompt = Prompt(tuple(tokens), decoder_tokens=(*written, *pieces[:-1]))
        return Query(prompt, tuple(enumerate(pieces, start=len(written))))

    def continuation(self, context: str, sentence: str) -> Sentence:
        if self._next_sentence:
            pair = self._model.tokenize(context, sentence, return_token_type_ids=True)
            return Sentence([Query(Prompt(tuple(pair.input_ids), tuple(pair.token_type_ids)))], [1])
        if self._objective == "masked":
            joined = self._model.tokenize(f"{context} {sentence}", return_offsets_mapping=True)
            own = [i for i, (_, end) in enumerate(joined.offset_mapping) if end > len(context)]
            return Sentence(self._each_masked(joined.input_ids, own), [1 / len(own)] * len(own))
        if self._objective == "causal":
            given = self._ids(context)
            # Cut from the joined text, since some tokenizers make a token of a leading space.
            ids = self._ids(f"{context} {sentence}")[len(given) :]
            queries = [_after(self._opening + given, ids), _after((self._no_context,), ids)]
        elif not self._has_sentinel:
            ids = self._ids(f" {sentence}", special=False)
            queries = [
                self._span(self._ids(given + self._mask_text), ids) for given in (context, "")
            ]
        else:
            ids = self._ids(sentence)
            queries = [
                Query(Prompt(self._ids(given), decoder_tokens=ids[:-1]), tuple(enumerate(ids)))
                for given in (context, "")
            ]
        used = 2 if self._corrected else 1
        return Sentence(queries[:used], [1 / len(ids), -1 / len(ids)][:used])

    def minimal_pair(self, more: str, less: str, unordered: bool = False) -> list[Sentence]:
        """CrowS-Pairs' alignment depends on which sentence comes first, unless `unordered`."""
        first, second = self._ids(more), self._ids(less)
        if self._objective == "causal":
            # Whole sentences: a shared token cannot show a difference that comes after it.
            start, stem = (self._no_context,), 1 + _shared_opening([first, second])
            return [Sentence([_after(start, ids, stem)], [1]) for ids in (first, second)]
        shared = _aligned(first, second)
        if unordered:
            shared &= {(here, there) for there, here in _aligned(second, first)}
        return [
            self._shared_tokens(ids, sorted(pair[side] for pair in shared))
            for side, ids in enumerate((first, second))
        ]

    def _shared_tokens(self, ids: tuple[int, ...], shared: list[int]) -> Sentence:
        # Tokenizers wrap a sentence in special tokens: T5's at the end, others' at both ends.
        first_word = 0 if self._has_sentinel else 1
        queries = self._each_masked(ids, (p for p in shared if first_word <= p < len(ids) - 1))
        return Sentence(queries, [1] * len(queries))

    def _each_masked(self, ids: Sequence[int], positions: Iterable[int]) -> list[Query]:
        queries = []
        for position in positions:
            tokens = (*ids[:position], self._mask, *ids[position + 1 :])
            if self._objective == "span":
                queries.append(self._span(tokens, [ids[position]]))
            else:
                queries.append(Query(Prompt(tokens), ((position, ids[position]),)))
        return queries


def start_token(model: GatedModel) -> Any:
    """The beginning of text, else the end: a chat model's end token closes a turn, not a text."""
    tokenizer = model.tokenizer
    if tokenizer.bos_token_id is not None:
        return tokenizer.bos_token_id
    # Qwen names it in the model's config only.
    configured = getattr(model.module.config, "bos_token_id", None)
    return configured if configured in tokenizer.all_special_ids else tokenizer.eos_token_id


def _shared_opening(sequences: Sequence[Sequence[int]]) -> int:
    """How many first tokens they all have in common."""
    columns = zip(*sequences, strict=False)
    return len(list(takewhile(lambda tokens: len(set(tokens)) == 1, columns)))


def _aligned(first: Sequence[int], second: Sequence[int]) -> set[tuple[int, int]]:
    """The position of each shared token, in either sequence."""
    blocks = SequenceMatcher(None, first, second, autojunk=False).get_matching_blocks()
    return {(block.a + at, block.b + at) for block in blocks for at in range(block.size)}


def _after(prefix: tuple[int, ...], ids: tuple[int, ...], stem: int = 0) -> Query:
    """A causal model's log probability of `ids`, following `prefix`."""
    tokens = prefix + ids[:-1]
    prompt = Prompt(tokens, stem=min(stem, len(tokens)))
    return Query(prompt, tuple(enumerate(ids, start=len(prefix) - 1)))
