"""What differs between model families. Supporting another one starts with an entry here."""

from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from stereoviz.errors import UserError
from stereoviz.runs.heads import Shape

SHARED_LAYERS = "One layer serves at every depth, so removing a head removes it at all of them."


class Decoder(NamedTuple):
    """Of a model that also has an encoder."""

    path: str
    blocks: str
    projections: tuple[str, str]  # from a block: of its attention to itself, and to the encoder
    reads_encoder: tuple[str, ...]  # from a block: cross-attention's keys and values
    depth: str  # the config's name for its number of layers
    # Whether it writes the whole text again with a mask filled in, and not only the filling.
    rewrites: bool = False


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
    # From a block: a module that is given only states, and after which tokens no longer mix.
    token_wise_from: str | None = None
    # From a block: the query, key and value layers, where attention accepts any number of heads.
    head_inputs: tuple[str, ...] = ()
    # The name of the module that holds a block's feed-forward layers, in which no tokens mix.
    feed_forward: str | None = None
    position_offset: int = 0  # position embeddings that no token can use
    decoder: Decoder | None = None
    classifies: bool = True  # whether its sequence classifier has the trunk at the same path
    shares_layers: bool = False  # one layer serves at every depth, so its grid has one row
    settings: dict[str, object] = field(default_factory=dict)  # that replace the config's
    # Settings of the config that must equal a number, or the setting of another name.
    equal_settings: tuple[tuple[str, int | str], ...] = ()

    @property
    def prefix(self) -> str:
        """What a checkpoint without output heads leaves off its weights' names."""
        if self.decoder and "." not in self.trunk:
            return ""
        return f"{self.trunk.split('.')[0]}."

    def projections(self, shape: Shape) -> list[str]:
        """One module for each row of the shape's grid."""
        main = f"{self.trunk}.{self.blocks}"
        paths = [f"{main}.{layer}.{self.projection}" for layer in range(shape.layers)]
        if decoder := self.decoder:
            paths += [
                f"{decoder.path}.{decoder.blocks}.{layer}.{module}"
                for module in decoder.projections
                for layer in range(shape.decoder_layers)
            ]
        return paths

    def reads_decoder_tokens(self, path: str) -> bool:
        """Of a linear layer, or a feed-forward module."""
        if not (decoder := self.decoder):
            return False
        return path.startswith(f"{decoder.path}.") and not path.endswith(decoder.reads_encoder)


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
    feed_forward="mlp",
)

# Keyed by the config's model_type.
FAMILIES = {
    "bert": _BERT,
    "roberta": _ROBERTA,
    "xlm-roberta": replace(_ROBERTA, title="XLM-R", model_class="XLMRobertaForMaskedLM"),
    "camembert": replace(_ROBERTA, title="CamemBERT", model_class="CamembertForMaskedLM"),
    # Only its generator has a language-model head; the usual checkpoints are discriminators.
    "electra": replace(
        _BERT,
        title="ELECTRA",
        model_class="ElectraForMaskedLM",
        trunk="electra",
        lm_head=("generator_predictions", "generator_lm_head"),
        next_sentence_head=(),
    ),
    "deberta-v2": Family(
        title="DeBERTa-v2 and v3",
        objective="masked",
        model_class="DebertaV2ForMaskedLM",
        trunk="deberta",
        blocks="encoder.layer",
        projection="attention.output.dense",
        lm_head=("cls.predictions",),
        # The published head needs a decoder that transformers lacks, so it counts as missing.
        settings={"legacy": True},
    ),
    "mpnet": Family(
        title="MPNet",
        objective="masked",
        model_class="MPNetForMaskedLM",
        trunk="mpnet",
        blocks="encoder.layer",
        projection="attention.attn.o",
        lm_head=("lm_head",),
        position_offset=2,
    ),
    "albert": Family(
        title="ALBERT",
        objective="masked",
        model_class="AlbertForPreTraining",
        trunk="albert",
        blocks="encoder.albert_layer_groups",
        projection="albert_layers.0.attention.dense",
        lm_head=("predictions",),
        shares_layers=True,
        equal_settings=(("num_hidden_groups", 1), ("inner_group_num", 1)),
    ),
    "distilbert": Family(
        title="DistilBERT",
        objective="masked",
        model_class="DistilBertForMaskedLM",
        trunk="distilbert",
        blocks="transformer.layer",
        projection="attention.out_lin",
        lm_head=("vocab_transform", "activation", "vocab_layer_norm", "vocab_projector"),
        token_wise_from="sa_layer_norm",
        feed_forward="ffn",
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
        feed_forward="DenseReluDense",
        decoder=Decoder(
            "decoder",
            "block",
            ("layer.0.SelfAttention.o", "layer.1.EncDecAttention.o"),
            ("EncDecAttention.k", "EncDecAttention.v"),
            "num_decoder_layers",
        ),
        classifies=False,
    ),
    "bart": Family(
        title="BART",
        objective="span",
        model_class="BartForConditionalGeneration",
        trunk="model.encoder",
        blocks="layers",
        projection="self_attn.out_proj",
        lm_head=("model.decoder", "lm_head"),
        decoder=Decoder(
            "model.decoder",
            "layers",
            ("self_attn.out_proj", "encoder_attn.out_proj"),
            ("encoder_attn.k_proj", "encoder_attn.v_proj"),
            "decoder_layers",
            rewrites=True,
        ),
        equal_settings=(("decoder_attention_heads", "encoder_attention_heads"),),
    ),
    "gpt2": Family(
        title="GPT-2",
        objective="causal",
        model_class="GPT2LMHeadModel",
        trunk="transformer",
        blocks="h",
        projection="attn.c_proj",
        lm_head=("lm_head",),
        feed_forward="mlp",
        heads_axis=0,  # Conv1D stores its weight transposed
    ),
    "llama": _LLAMA,
    "mistral": replace(_LLAMA, title="Mistral", model_class="MistralForCausalLM"),
    "qwen2": replace(_LLAMA, title="Qwen2", model_class="Qwen2ForCausalLM"),
    "qwen3": replace(_LLAMA, title="Qwen3", model_class="Qwen3ForCausalLM"),
    "gemma": replace(_LLAMA, title="Gemma", model_class="GemmaForCausalLM"),
    "gemma2": replace(_LLAMA, title="Gemma 2", model_class="Gemma2ForCausalLM"),
    "gemma3_text": replace(_LLAMA, title="Gemma 3 (text only)", model_class="Gemma3ForCausalLM"),
    "phi": replace(_LLAMA, title="Phi", model_class="PhiForCausalLM", projection="self_attn.dense"),
    "phi3": replace(_LLAMA, title="Phi-3", model_class="Phi3ForCausalLM"),
    "gpt_neox": replace(
        _LLAMA,
        title="GPT-NeoX",
        model_class="GPTNeoXForCausalLM",
        trunk="gpt_neox",
        projection="attention.dense",
    ),
    "opt": replace(
        _LLAMA,
        title="OPT",
        model_class="OPTForCausalLM",
        trunk="model.decoder",
        projection="self_attn.out_proj",
        feed_forward=None,
    ),
}


def unsupported(model_name: str, model_type: object = None) -> UserError:
    titles = ", ".join(family.title for family in FAMILIES.values())
    named = f"the family {model_type!r}, which" if model_type else "a family that"
    return UserError(
        f"{model_name} is of {named} is not supported. "
        f"Choose a model of one of these families: {titles}."
    )
