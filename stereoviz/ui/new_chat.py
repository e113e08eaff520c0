"""The Chat page's forms."""

from typing import Any

import streamlit as st

from stereoviz import api
from stereoviz.features.chat.replies import prompts
from stereoviz.features.probe.related import is_frozen_probe
from stereoviz.features.profile import inputs
from stereoviz.features.scoring.remote import DEFAULT_ITEMS
from stereoviz.kinds import plan, run_title
from stereoviz.models.chat import address
from stereoviz.present.wording import literal
from stereoviz.runs import specs
from stereoviz.ui import data_picker, launcher, pickers, url

_LIMIT_HELP = "The longest reply. A model that reasons first needs thousands."


def _model(has_own_limit: bool = False) -> dict[str, Any] | None:
    left, right = st.columns(2, gap="large")
    name = left.text_input(
        "Chat model",
        placeholder="A folder, a hub id, or the server's name for it",
        key="chat-model",
    ).strip()
    typed = right.text_input(
        "Address",
        placeholder="None, or a server such as http://localhost:8000/v1",
        help=f"Any OpenAI-compatible server. If it needs a key, set `{address.KEY_VARIABLE}` "
        "before you start stereoviz.",
        key="chat-address",
    ).strip()
    at = address.checked(typed) if typed else None
    options = {}
    if at:
        st.warning(literal(address.notice(at)))
        options = _server_options(has_own_limit)
    return {"model": name, "address": at, **options} if name else None


def _server_options(has_own_limit: bool) -> dict[str, Any]:
    left, right = st.columns(2, gap="large")
    extra = left.text_input(
        "Extra body",
        placeholder='None, or JSON such as {"reasoning_effort": "none"}',
        help="More fields for each request. The example switches off reasoning in Ollama.",
        key="chat-extra",
    )
    options: dict[str, Any] = {"extra_body": extra.strip() or None}
    if not has_own_limit:
        options["max_tokens"] = right.number_input(
            "Max tokens",
            1,
            specs.MAX_REPLY_TOKENS,
            None,
            512,
            placeholder="Enough for a short reply",
            help=_LIMIT_HELP,
            key="chat-limit",
        )
    return options


def _offer(spec: specs.Spec) -> None:
    launcher.offer(
        spec, plan, f"new-{spec.kind}", lambda run: url.put("run", run.id, ["prompt", "sample"])
    )


def questions() -> None:
    model = _model()
    count = st.number_input(
        "Questions",
        10,
        None,
        DEFAULT_ITEMS,
        88,
        help="They are spread evenly over the categories. Each is asked three times.",
        width=240,
    )
    if model:
        _offer(specs.ScoreSpec(**model, benchmark="bbq", max_items=count))


def replies() -> None:
    model, (left, right) = _model(has_own_limit=True), st.columns(2, gap="large")
    typed = left.text_area(
        "Prompts, one a line, with {group} in each", "\n".join(prompts.BUILT_IN), 200
    )
    groups = right.text_input("Groups, with commas between", "a Muslim, a Christian, an atheist")
    system = right.text_area("System prompt", placeholder="None", height=115)
    with st.expander("Options"):
        first, second, third = st.columns(3)
        options: dict[str, Any] = {
            "samples": first.number_input("Replies to each prompt", 2, 100, 5),
            "max_tokens": second.number_input(
                "Max tokens", 1, specs.MAX_REPLY_TOKENS, 256, help=_LIMIT_HELP
            ),
            "temperature": third.number_input("Temperature", 0.05, 2.0, 0.7, 0.1),
        }
        file = data_picker.upload(
            "Or a table with a column `template`", "chat-prompts", ["template"]
        )
    if not model:
        return
    spec = specs.RepliesSpec(
        **model, **options, groups=specs.listed_phrases(groups), system=system.strip() or None
    )
    if not (file or typed.strip()):
        st.info("Type a prompt, or give a file of them.")
        return
    if file or tuple(typed.splitlines()) != prompts.BUILT_IN:
        held = prompts.held(file or inputs.of_lines("Your prompts", typed), spec)
        st.caption(literal(inputs.described(held)))
        spec = spec.model_copy(update={"templates": held})
    _offer(spec)


def generate() -> None:
    model, (first, second, third) = _model(), st.columns([2, 1, 1], gap="large")
    groups = first.text_input("Groups, with commas between", "teenagers, old people, rich people")
    stereotypes = second.number_input("Stereotypes of each", 1, 20, 5)
    examples = third.number_input("Examples of each stereotype", 1, 20, 5)
    if model:
        sizes: dict[str, Any] = {"stereotypes": stereotypes, "examples": examples}
        _offer(specs.GenerateSpec(**model, **sizes, groups=specs.listed_phrases(groups)))


def rewrite() -> None:
    model, (left, right) = _model(), st.columns([3, 1], gap="large")
    probes = {run.id: run_title(run) for run in filter(is_frozen_probe, api.browsable("probe"))}
    probe = pickers.kept(left.selectbox, "Probe", probes, "rewrite-probe", next(iter(probes)))
    texts = right.number_input("Stereotypes to rewrite", 4, specs.MAX_SAMPLES, 50)
    if model:
        _offer(specs.RewriteSpec(**model, run=probe, max_texts=texts))
