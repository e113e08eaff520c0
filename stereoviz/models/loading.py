"""Loading a checkpoint into stock transformers modules."""

from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError

from stereoviz.errors import UserError
from stereoviz.models import checkpoints, kernels, linear, memory
from stereoviz.models.devices import choose_device
from stereoviz.models.families import FAMILIES
from stereoviz.models.gated import GatedModel
from stereoviz.models.preflight import borrow_heads
from stereoviz.runs.manifest import ModelRef


def load(ref: ModelRef) -> GatedModel:
    memory.require_room(ref)
    family, folder = FAMILIES[ref.family], checkpoints.fetch(ref)
    # Missing output heads are reported by the preflight, in the user's terms.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        module, report = getattr(transformers, family.model_class).from_pretrained(
            folder, dtype=torch.float32, use_safetensors=True, output_loading_info=True
        )
    except (OSError, RuntimeError, SafetensorError) as error:
        raise UserError(
            f"The weights of {ref.name} are damaged or do not fit its config.json ({error}). "
            "Download or save the model again."
        ) from error
    missing = set(report["missing_keys"])
    body = {
        name
        for name in missing
        if name.startswith(f"{family.trunk}.") and not name.startswith(family.next_sentence_head)
    }
    if body:
        raise UserError(
            f"{ref.name} lacks weights of its own layers, such as {min(body)}. "
            "Save the whole model with save_pretrained(), merging any adapters first."
        )
    module.eval().requires_grad_(False).to(choose_device())
    if kernels.is_tuned(module.device, ref.width):
        linear.install(module, packs=memory.packed_bytes(ref) > 0)
    return GatedModel(ref, module, _load_tokenizer(folder, ref, module), missing)


def _load_tokenizer(folder: Path, ref: ModelRef, module: Any) -> Any:
    remedy = "Save the model's own tokenizer beside it with tokenizer.save_pretrained()."
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except (OSError, ValueError, ImportError) as error:
        raise UserError(f"The tokenizer of {ref.name} cannot be read. {remedy}") from error
    # Without its files, transformers makes a tokenizer that reads every word as unknown.
    if (
        not any((folder / name).exists() for name in tokenizer.vocab_files_names.values())
        and not (folder / "tokenizer.json").exists()
    ):
        raise UserError(f"{ref.name} has no tokenizer files. {remedy}")
    if len(tokenizer) > module.config.vocab_size:
        raise UserError(f"The tokenizer of {ref.name} has more tokens than the model. {remedy}")
    return tokenizer


def load_with_heads(ref: ModelRef, head_source: ModelRef | None) -> GatedModel:
    model = load(ref)
    if head_source:
        borrow_heads(model, load(head_source))
    return model
