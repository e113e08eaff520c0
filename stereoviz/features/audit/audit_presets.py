"""How much an audit looks at. Sizes are in words, so that long texts take no longer."""

from dataclasses import dataclass
from typing import Any

from stereoviz.data import corpora, own_data, user_tables
from stereoviz.features.fix import methods
from stereoviz.runs.manifest import ModelRef
from stereoviz.runs.specs import DEFAULT_GROUP_TEXTS, DEFAULT_MAX_TEXTS, Depth, FixMethod

_FEWEST_ROWS = 200
_MOST_WORDS_READ = 200  # of one text, before the model's limit cuts it


@dataclass(frozen=True)
class Preset:
    corpus_words: int | None  # of the user's own data
    game_words: int
    most_game_texts: int
    samples: int | None
    verified_heads: int
    max_items: int | None
    groups: int
    group_words: int
    most_group_texts: int
    group_items: int | None  # of each group, in a language model's profile
    fix_size: dict[str, Any]  # options of the fix
    heads_size: dict[str, Any]
    words_size: dict[str, Any]
    controls: bool  # the random and the Shapley curves, and the other benchmarks

    def fix_method(self, model: ModelRef) -> FixMethod | None:
        """A quick audit fits no second method when the first is rejected."""
        return None if self.controls else methods.usual(model)

    def game_texts(self, data: str) -> int:
        return max(10, min(self.most_game_texts, round(self.game_words / _mean_words(data))))

    def group_texts(self, data: str) -> int:
        # SHAP's passes over a long text grow with its length too.
        words = _mean_words(data)
        fitting = self.group_words / (words * max(1, words / 32))
        return max(3, min(self.most_group_texts, round(fitting)))


PRESETS: dict[Depth, Preset] = {
    "quick": Preset(
        corpus_words=25_000,
        game_words=2000,
        most_game_texts=120,
        samples=8,
        verified_heads=5,
        max_items=250,
        groups=3,
        group_words=350,
        most_group_texts=40,
        group_items=10,
        fix_size={},
        heads_size={"max_items": 120, "stability": 0.9, "guard_samples": 4},
        words_size={},
        controls=False,
    ),
    "thorough": Preset(
        corpus_words=None,
        game_words=15_000,
        most_game_texts=DEFAULT_MAX_TEXTS,
        samples=None,
        verified_heads=10,
        max_items=None,
        groups=5,
        group_words=6000,
        most_group_texts=DEFAULT_GROUP_TEXTS,
        group_items=None,
        fix_size={},
        heads_size={},
        words_size={},
        controls=True,
    ),
}


def _mean_words(data: str) -> float:
    texts = corpora.read_frame(data)[0]["text"]
    # By characters, since not every language puts spaces between words. Special tokens add two.
    return 2 + float((texts.str.len() / 5.5).clip(upper=_MOST_WORDS_READ).mean())


def capped(data: str, depth: Depth) -> str:
    """The data set, or a sample of a user's that is too large for the preset."""
    words = PRESETS[depth].corpus_words
    if words is None or not corpora.is_own(data) or "max_rows" in user_tables.about(data).options:
        return data
    whole = user_tables.Copy("own", user_tables.about(data), user_tables.rows(data))
    return own_data.sampled(whole, max(_FEWEST_ROWS, round(words / _mean_words(data)))).hold()
