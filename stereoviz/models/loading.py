"""Loading a checkpoint into stock transformers modules."""

from typing import Any

import torch
import transformers

from stereoviz.errors import UserError
from stereoviz.models import checkpoints, devices, edits, kernels, memory, tuned_path, weights
from stereoviz.models.families import FAMILIES, Family
from stereoviz.models.gated import GatedModel
from stereoviz.models.preflight import borrow_heads
from stereoviz.runs.manifest import ModelRef, SubjectRef

# Older checkpoints store these constants, which are now computed.
_CONSTANTS = (
    "position_ids",
    "token_type_ids",
    "inv_freq",
    "attention.bias",
    "attn.bias",
    "masked_bias",
)
# Those that are put into a sequence by their id. One that the model cannot read counts as absent.
_INSERTED_TOKENS = ("mask_token", "pad_token", "bos_token", "eos_token")


def pretrained(model_class: Any, ref: SubjectRef) -> tuple[Any, dict[str, Any]]:
    """The module in float32, and transformers' report of the weights that it lacked or left."""
    folder = checkpoints.fetch(ref)
    # Missing output heads are reported by the preflight, in the user's terms.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return model_class.from_pretrained(
            folder,
            config=checkpoints.read_config(folder, ref.name)[1],
            dtype=torch.float32,
            weights_only=True,
            output_loading_info=True,
        )
    except weights.UNREADABLE as error:
        raise UserError(
            f"The weights of {ref.name} are damaged, hold more than weights, or do not fit its "
            "config.json. Download or save the model again."
        ) from error


def load(ref: ModelRef) -> GatedModel:
    memory.require_room(ref)
    device = devices.choose_device()
    devices.require_room(device, memory.weight_bytes(ref), ref.name)
    family = FAMILIES[ref.family]
    module, report = pretrained(getattr(transformers, family.model_class), ref)
    _require_whole_trunk(module, family, report, ref.name)
    module.eval().requires_grad_(False).to(device)
    edits.apply(ref, edits.of_model(ref), module)
    require_finite(module, ref.name)
    if kernels.is_tuned(module.device, ref.width):
        tuned_path.install(module, packs=memory.packed_bytes(ref) > 0)
    tokenizer = load_tokenizer(ref, module)
    return GatedModel(ref, module, tokenizer, set(report["missing_keys"]))


def require_finite(module: torch.nn.Module, name: str) -> None:
    for part, parameter in module.named_parameters():
        if not parameter.sum().isfinite():
            raise UserError(
                f"{name} has weights that are infinite or not numbers, in {part}. Its training "
                "may have diverged: give an earlier checkpoint."
            )


def _require_whole_trunk(module: Any, family: Family, report: dict[str, Any], name: str) -> None:
    """Refuse missing or unused weights in the trunk: it would silently be another model."""
    trunk = f"{family.trunk}."
    children = [child for child, _ in module.get_submodule(family.trunk).named_children()]
    parts = tuple(f"{trunk}{child}." for child in children if child != "pooler")
    if missing := [key for key in report["missing_keys"] if key.startswith(parts)]:
        raise UserError(
            f"{name} lacks weights of its own layers, such as {min(missing)}. "
            "Save the whole model with save_pretrained(), merging any adapters first."
        )
    unused = [
        key
        for key in report["unexpected_keys"]
        if f"{family.prefix}{key.removeprefix(family.prefix)}".startswith(parts)
        and not key.endswith(_CONSTANTS)
    ]
    if unused:
        raise UserError(
            f"{name} has weights that this version of transformers does not use, such as "
            f"{min(unused)}. Without them it would be another model, so it cannot be audited here."
        )


def load_tokenizer(ref: SubjectRef, module: Any) -> Any:
    folder = checkpoints.fetch(ref)
    remedy = "Save the model's own tokenizer beside it with tokenizer.save_pretrained()."
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except (OSError, ValueError, ImportError) as error:
        raise UserError(f"The tokenizer of {ref.name} cannot be read. {remedy}") from error
    # Without its files, transformers makes a tokenizer that reads every word as unknown.
    vocabularies = [*tokenizer.vocab_files_names.values(), "tokenizer.json"]
    if not any((folder / name).exists() for name in vocabularies):
        raise UserError(f"{ref.name} has no tokenizer files. {remedy}")
    # Some checkpoints list added tokens that have no embedding, such as Gemma 3's image token.
    # They do no harm until a text holds one, which GatedModel.tokenize refuses.
    past = {token for token in tokenizer.get_vocab().values() if token >= module.config.vocab_size}
    if past - set(tokenizer.added_tokens_decoder) or past & set(tokenizer("").input_ids):
        raise UserError(f"The tokenizer of {ref.name} has more tokens than the model. {remedy}")
    for role in _INSERTED_TOKENS:
        if getattr(tokenizer, f"{role}_id") in past:
            setattr(tokenizer, role, None)
    return tokenizer


def load_with_heads(ref: ModelRef, head_source: ModelRef | None) -> GatedModel:
    model = load(ref)
    if head_source:
        borrow_heads(model, load(head_source))
    return model
