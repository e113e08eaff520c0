"""A PEFT adapter, merged with its base into a plain checkpoint.

PEFT wraps the layers that the gates hook, and merging once lets every analysis and the export treat
the result as any other folder.
"""

import json
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
import transformers

from stereoviz import locations
from stereoviz.errors import UserError
from stereoviz.models import files, weights
from stereoviz.runs.manifest import digest

_CLASSES_BY_TASK = {
    "SEQ_CLS": "MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING",
    "CAUSAL_LM": "MODEL_FOR_CAUSAL_LM_MAPPING",
    "SEQ_2_SEQ_LM": "MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING",
    "TOKEN_CLS": "MODEL_FOR_TOKEN_CLASSIFICATION_MAPPING",
    "QUESTION_ANS": "MODEL_FOR_QUESTION_ANSWERING_MAPPING",
    "FEATURE_EXTRACTION": "MODEL_MAPPING",
}
_OUTPUT_LAYERS = ("classifier.weight", "classifier.out_proj.weight", "score.weight")
_REMEDY = "Merge it with merge_and_unload(), save the result, and give that folder."


def _settings(adapter: Path, name: str) -> dict[str, Any]:
    try:
        return dict(json.loads((adapter / files.ADAPTER_CONFIG).read_bytes()))
    except (ValueError, TypeError) as error:
        raise UserError(
            f"The {files.ADAPTER_CONFIG} of {name} is damaged. Save it again."
        ) from error


def base_of(adapter: Path, name: str) -> str:
    if not (base := _settings(adapter, name).get("base_model_name_or_path")):
        raise UserError(f"{name} is an adapter that does not name its base model. {_REMEDY}")
    return str(base)


def merged(adapter: Path, base: Path, name: str, config: Any) -> Path:
    """Return the merged checkpoint's folder. It is made once, and named by both hashes."""
    templates = filter(None, map(files.chat_template_checksum, (adapter, base)))
    key = digest([files.folder_hash(adapter), files.folder_hash(base), *templates])
    out = locations.home() / "models" / f"merged-{key[:16]}"
    if not out.exists():
        out.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=out.parent, prefix=".merging-") as scratch:
            draft = Path(scratch, "model")
            for source in (base, adapter):
                weights.copy_extras(source, draft)
            _merge(adapter, base, name, config).save_pretrained(draft)
            if not out.exists():  # another process may have been quicker
                shutil.move(draft, out)
    return out


def _merge(adapter: Path, base: Path, name: str, config: Any) -> Any:
    import peft  # slow to import

    saved = files.matching(files.names_in(adapter), files.ADAPTER_WEIGHTS)
    if not saved:
        raise UserError(f"Found no {files.ADAPTER_WEIGHTS[0]} for {name}. Save the adapter again.")
    tuned, settings = dict(weights.read(adapter / saved[-1])), _settings(adapter, name)
    # PEFT writes a resized layer that it trained whole under a second name too.
    for key in [key for key in tuned if ".modules_to_save." in key]:
        if key.replace(".modules_to_save.", ".") in tuned:
            del tuned[key]
    for key, weight in tuned.items():
        if key.endswith(_OUTPUT_LAYERS) and len(weight) != config.num_labels:
            config.num_labels = len(weight)
    original = {k: w for path in files.weight_files(base) for k, w in weights.read(path).items()}
    # A config beside the adapter may count added tokens, which the base's weights lack.
    config.vocab_size = json.loads((base / "config.json").read_bytes()).get(
        "vocab_size", config.vocab_size
    )
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        model, report = _class_of(settings, config).from_pretrained(
            None, config=config, state_dict=original, dtype=torch.float32, output_loading_info=True
        )
        grown = _resize_vocabulary(model, tuned)
        method = peft.PeftConfig.from_pretrained(str(adapter))
        method.base_model_name_or_path = None  # or peft warns that the base has another name
        wrapped: Any = peft.get_peft_model(model, method)
        loaded: Any = peft.set_peft_model_state_dict(wrapped, dict(tuned))
        # What neither holds would be random, and what fits no layer would be silently dropped.
        lost = [key for key in report["missing_keys"] if not any(k.endswith(key) for k in tuned)]
        lost += [layer for layer in grown if _saved_matrix(tuned, layer) is None]
        if stray := [*loaded.unexpected_keys, *lost]:
            raise UserError(f"{name} does not fit its base model, at {min(stray)}. {_REMEDY}")
        return _with_own_bias(wrapped.merge_and_unload())
    except (AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise UserError(f"{name} cannot be merged with its base ({error}). {_REMEDY}") from error


def _saved_matrix(tuned: Mapping[str, torch.Tensor], layer: str) -> torch.Tensor | None:
    """The layer's whole weight, if the adapter holds it, under whichever of PEFT's wrappers."""
    whole = re.compile(rf"(.*\.)?{re.escape(layer)}(\.token_adapter)?(\.base_layer)?\.weight")
    return next((weight for key, weight in tuned.items() if whole.fullmatch(key)), None)


def _resize_vocabulary(model: Any, tuned: Mapping[str, torch.Tensor]) -> list[str]:
    """Resize to the adapter's embeddings, and return the layers that now have random rows."""
    names = {module: name for name, module in model.named_modules()}
    inputs = names[model.get_input_embeddings()]
    saved, size = _saved_matrix(tuned, inputs), model.config.vocab_size
    if saved is None or len(saved) == size:
        return []
    head = model.get_output_embeddings()
    is_apart = head is not None and head.weight is not model.get_input_embeddings().weight
    model.resize_token_embeddings(len(saved), mean_resizing=False)
    return [names[head]] if is_apart and len(saved) > size else []


def _with_own_bias(model: Any) -> Any:
    """Once PEFT unties the embeddings, a bias that the head shares would not be loaded back."""
    head = model.get_output_embeddings()
    if getattr(head, "bias", None) is not None and not model.config.tie_word_embeddings:
        head.bias = torch.nn.Parameter(head.bias.detach().clone())
    return model


def _class_of(settings: dict[str, Any], config: Any) -> Any:
    """The stock class that the adapter was trained on. No other library is imported for it."""
    if mapping := _CLASSES_BY_TASK.get(settings.get("task_type") or ""):
        return getattr(transformers, mapping)[type(config)]
    named = (settings.get("auto_mapping") or {}).get("base_model_class")
    return getattr(transformers, named or config.architectures[0])
