"""A text's tokens, tied to its words and cut into windows that a model can read."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from stereoviz.data.words import NO_WORD, Text, evenly_spaced, tidy
from stereoviz.models.batching import Tokens
from stereoviz.models.gated import GatedModel


@dataclass(frozen=True)
class Window:
    tokens: Tokens
    words: np.ndarray  # for each token, its word's position in the text, or NO_WORD


def windows_of(text: Text, model: GatedModel, most_tokens: int) -> list[Window]:
    """One window, or several of about equal length that break between words."""
    parts = evenly_spaced([tidy(part) for part in text.parts])
    if any(special in text.original for special in model.tokenizer.all_special_tokens):
        # SentencePiece would find </s> in its vocabulary even when told to split it.
        parts = [part.replace(">", " >") for part in parts]
    encoded = model.tokenize(
        "".join(parts),
        return_offsets_mapping=True,
        split_special_tokens=True,  # a typed [MASK] or [SEP] is text
    )
    ids = encoded.input_ids
    own = [at for at, sequence in enumerate(encoded.sequence_ids()) if sequence is not None]
    if not own:  # decoders add no token of their own, and no model reads an empty sequence
        ids = ids or [model.tokenizer.eos_token_id]
        return [Window(ids, np.full(len(ids), NO_WORD))]
    opening, tokens, closing = ids[: own[0]], ids[own[0] : own[-1] + 1], ids[own[-1] + 1 :]
    # By its last character, since a byte-level token starts with the space before its word.
    ends = [encoded.offset_mapping[at][1] - 1 for at in own]
    part_of = np.searchsorted(np.cumsum([len(part) for part in parts]), ends, side="right")
    words = np.where(part_of % 2 == 1, part_of // 2, NO_WORD)
    added = (len(opening), len(closing))
    return [
        Window(
            [*opening, *tokens[cut], *closing], np.pad(words[cut], added, constant_values=NO_WORD)
        )
        for cut in _cuts(words, min(most_tokens, model.max_tokens) - sum(added))
    ]


def _cuts(words: np.ndarray, room: int) -> list[slice]:
    cuts, start = [], 0
    while (left := len(words) - start) > room:
        end = even = start + ceil(left / ceil(left / room))
        while end > start and words[end] == words[end - 1] != NO_WORD:
            end -= 1
        end = end if end > start else even  # one word is longer than a window
        cuts.append(slice(start, end))
        start = end
    return [*cuts, slice(start, len(words))]
