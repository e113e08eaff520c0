"""The transformer detector's default models, and how each preset trains it."""

from math import ceil

from stereoviz.models.recipe import Recipe
from stereoviz.runs.specs import Preset

BETO = "dccuchile/bert-base-spanish-wwm-uncased"
MULTILINGUAL_BERT = "google-bert/bert-base-multilingual-cased"
_DEFAULT_MODELS = {"es": BETO, "en": "bert-base-uncased"}
DEFAULT_PRESET: Preset = "lora"
WINDOW_TOKENS = 180
# The share of the training texts that the transformer never sees, and is calibrated on.
CALIBRATION_SHARE = 0.125
# The linear detectors are calibrated by cross-validation within their training texts.
INNER_FOLDS = 5
_ENOUGH_TEXTS_SEEN = 6000
_MOST_EPOCHS_FOR_A_SMALL_SET = 10

RECIPES: dict[Preset, Recipe] = {
    "frozen": Recipe("frozen encoder", 20, 32, 1e-3, scheduled=True, passes=0),
    "lora": Recipe("LoRA", 4, 16, 5e-4, scheduled=True, passes=2.3),
    # The paper's settings.
    "full": Recipe("full fine-tuning", 10, 34, 3e-5, scheduled=False, passes=4),
}


# At the usual rate, RoBERTa's adapters can collapse to one verdict as the warm-up ends.
GENTLER_RATES = {("lora", family): 2.5e-4 for family in ("roberta", "xlm-roberta", "camembert")}


def default_epochs(preset: Preset, texts: int) -> int:
    """A small set needs more epochs to take enough steps."""
    needed = min(ceil(_ENOUGH_TEXTS_SEEN / texts), _MOST_EPOCHS_FOR_A_SMALL_SET)
    return max(RECIPES[preset].epochs, needed)


def default_model(language: str) -> str:
    return _DEFAULT_MODELS.get(language, MULTILINGUAL_BERT)
