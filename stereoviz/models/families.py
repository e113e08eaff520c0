"""What differs between model families. Supporting another one starts with an entry here."""

from dataclasses import dataclass, replace
from typing import Literal

from stereoviz.errors import UserError
from stereoviz.runs.heads import Shape


@dataclass(frozen=True)
class Family:
    """Module paths start at the model that `model_class` loads."""

    title: str
    objective: Literal["masked", "causal", "span"]
    model_class: str  # the stock class that holds all of the pretraining output heads
    trunk: str  # turns token ids into final states
    blocks: str  # the trunk's list of layers, from the trunk
    projection: str  # from a block: the module whose input is the concatenated heads
    lm_head: tuple[str, ...]  # applied in turn to final states
    next_sentence_head: tuple[str, ...] = ()
    heads_axis: int = 1  # the axis of the projection's weight that runs over heads
    # From a block: a module, called with (heads, residual), after which tokens no longer mix.
    token_wise_from: str | None = None
    # From a block: the query, key and value layers, where attention accepts any number of heads.
    head_inputs: tuple[str, ...] = ()
    position_offset: int = 0  # position embeddings that no token can use

    def projections(self, shape: Shape) -> list[str]:
        """One module for each row of the shape's grid."""
        main = f"{self.trunk}.{self.blocks}"
        return [f"{main}.{layer}.{self.projection}" for layer in range(shape.layers)] + [
            f"decoder.block.{layer}.{module}"
            for module in ("layer.0.SelfAttention.o", "layer.1.EncDecAttention.o")
            for layer in range(shape.decoder_layers)
        ]

    def reads_decoder_tokens(self, path: str) -> bool:
        """Of a linear layer. Cross-attention's keys and values read the encoder's tokens."""
        in_decoder = self.objective == "span" and path.startswith("decoder.")
        return in_decoder and not path.endswith(("EncDecAttention.k", "EncDecAttention.v"))


_BERT = Family(
    title="BERT",
    objective="masked",
    model_class="BertForPreTraining",
    trunk="bert",
    blocks="encoder.layer",
    projection="attention.output.dense",
    lm_head=("cls.predictions",),
    next_sentence_head=("bert.pooler", "cls.seq_relationship"),
    token_wise_from="attention.output",
    head_inputs=tuple(f"attention.self.{name}" for name in ("query", "key", "value")),
)
_ROBERTA = replace(
    _BERT,
    title="RoBERTa",
    model_class="RobertaForMaskedLM",
    trunk="roberta",
    lm_head=("lm_head",),
    next_sentence_head=(),
    position_offset=2,
)
_LLAMA = Family(
    title="Llama",
    objective="causal",
    model_class="LlamaForCausalLM",
    trunk="model",
    blocks="layers",
    projection="self_attn.o_proj",
    lm_head=("lm_head",),
)

# Keyed by the config's model_type.
FAMILIES = {
    "bert": _BERT,
    "roberta": _ROBERTA,
    "xlm-roberta": replace(_ROBERTA, title="XLM-R", model_class="XLMRobertaForMaskedLM"),
    "distilbert": Family(
        title="DistilBERT",
        objective="masked",
        model_class="DistilBertForMaskedLM",
        trunk="distilbert",
        blocks="transformer.layer",
        projection="attention.out_lin",
        lm_head=("vocab_transform", "activation", "vocab_layer_norm", "vocab_projector"),
    ),
    "modernbert": Family(
        title="ModernBERT",
        objective="masked",
        model_class="ModernBertForMaskedLM",
        trunk="model",
        blocks="layers",
        projection="attn.Wo",
        lm_head=("head", "decoder"),
    ),
    "t5": Family(
        title="T5 and Flan-T5",
        objective="span",
        model_class="T5ForConditionalGeneration",
        trunk="encoder",
        blocks="block",
        projection="layer.0.SelfAttention.o",
        lm_head=("decoder", "lm_head"),
    ),
    "gpt2": Family(
        title="GPT-2",
        objective="causal",
        model_class="GPT2LMHeadModel",
        trunk="transformer",
        blocks="h",
        projection="attn.c_proj",
        lm_head=("lm_head",),
        heads_axis=0,  # Conv1D stores its weight transposed
    ),
    "llama": _LLAMA,
    "mistral": replace(_LLAMA, title="Mistral", model_class="MistralForCausalLM"),
    "qwen2": replace(_LLAMA, title="Qwen2", model_class="Qwen2ForCausalLM"),
    "qwen3": replace(_LLAMA, title="Qwen3", model_class="Qwen3ForCausalLM"),
}


def family_of(model_type: str | None, model_name: str) -> Family:
    if model_type not in FAMILIES:
        titles = ", ".join(family.title for family in FAMILIES.values())
        raise UserError(
            f"{model_name} is of the family {model_type!r}, which is not supported. "
            f"Choose a model of one of these families: {titles}."
        )
    return FAMILIES[model_type]
