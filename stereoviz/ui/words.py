"""The Words page's choice of view, and its second one: the paper's SHAP-adjusted attention."""

from dataclasses import replace

import streamlit as st

from stereoviz import api
from stereoviz.data import corpora
from stereoviz.errors import UserError
from stereoviz.features.probe import probe_text
from stereoviz.features.probe.kind import model_title
from stereoviz.features.probe.related import is_frozen_probe, probe_spec
from stereoviz.features.words import groups, word_charts, word_runs, words_text
from stereoviz.features.words.result import (
    DEFAULT_MIN_COUNT,
    FEWEST_ITEMS,
    LISTINGS,
    Filter,
    Listing,
    WordsResult,
)
from stereoviz.kinds import plan
from stereoviz.present.wording import counted, literal
from stereoviz.runs.specs import MAX_SAMPLES, WordsSpec
from stereoviz.runs.store import Run
from stereoviz.ui import chrome, launcher, offers, pickers, run_list, subject, url
from stereoviz.ui.remedies import for_page

_LISTINGS = {"words": "Stereotype words", "pairs": "Word pairs", "anti": "Anti-stereotype words"}
_VIEWS = {"associations": "Ask it", "probe": "The paper's method"}
_SWITCHES = {
    "raw": "Raw attention, without SHAP",
    "names": "The group's own names",
    "function": "Function words",
    "others": "Other groups' names",
    "unreliable": "Unreliable words",
}
_SHOWN_WORDS = 15
_SHOWN_SENTENCES = 8
_MOST_MIN_COUNT = 1000


def choose_view() -> str:
    resets = ["run", "other", "group", "list", "word", "axis", "typed", "min", *_SWITCHES]
    with chrome.controls():
        return url.choose_view("View", _VIEWS, "view", resets)


def choose_models() -> list[Run]:
    """One probe run, or two."""
    probes = word_runs.with_words_first(
        list(filter(is_frozen_probe, api.browsable("probe", *url.named_runs())))
    )
    first = offers.choose(subject.among(probes), "probe", ["word"])
    asked = st.query_params.get("other", "")
    others = [run for run in probes if run.id != first.id]
    other = url.choose_beside(others, "" if asked == first.id else asked, width=500)
    return [first, other] if other else [first]


def _choose_group(probes: list[Run]) -> groups.Group:
    known = word_runs.known_groups(probes)
    try:
        asked = st.query_params.get("group") or word_runs.opening_group(probes[0])
        group = groups.parse(asked or next(iter(known)))
        known.setdefault(group.expression, False)
    except UserError as error:
        st.warning(for_page(error.on_page))
        group = None
    names = pickers.distinct({expression: groups.parse(expression).title for expression in known})
    titles = {key: name if known[key] else f"{name} (not computed)" for key, name in names.items()}
    choice, adding = st.columns([2, 1], vertical_alignment="bottom")
    chosen = group and group.expression
    url.pick(choice.selectbox, "Group", titles, "group", chosen, ["word"], placeholder="Pick one")
    with adding.popover("New group", width="stretch"), st.form("new-group", border=False):
        name = st.text_input("Name", placeholder="Nurses")
        terms = st.text_input("Terms, with commas between", placeholder="nurse, nurses")
        within = st.multiselect(
            "Only texts that are also about",
            list(known),
            format_func=names.__getitem__,
            key="new-group-within",
            help="For Muslim women, give no terms and choose Muslims and women.",
        )
        if st.form_submit_button("Choose this group"):
            with chrome.showing_errors():
                url.put("group", groups.compose(name, terms, within).expression, ["word"])
                st.rerun()
    if group is None:
        raise url.NothingChosen
    return group


def _choose_filter(listing: Listing) -> Filter:
    with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
        least = url.one_of("min", range(FEWEST_ITEMS, _MOST_MIN_COUNT + 1), DEFAULT_MIN_COUNT)
        st.number_input(
            "Minimum count", FEWEST_ITEMS, _MOST_MIN_COUNT, width=160, **url.bound("min", least)
        )
        on = {name: url.one_of(name, [False, True], False) for name in _SWITCHES}
        for name, label in _SWITCHES.items():
            st.toggle(label, **url.bound(name, on[name]))
    return Filter(
        listing, least, on["raw"], on["names"], on["function"], on["others"], not on["unreliable"]
    )


def lists(probes: list[Run]) -> None:
    left, right = st.columns(2, gap="large")
    with left:
        group = _choose_group(probes)
    listing = url.one_of("list", LISTINGS, "words")
    url.pick(right.segmented_control, "List", _LISTINGS, "list", listing, ["word"], required=True)
    shown = _choose_filter(listing)
    st.caption("Content notice: these words come from stereotypes, and some are offensive.")
    runs = [word_runs.runs_of(probe, group.expression) for probe in probes]
    results = [next((WordsResult.read(run) for run in own if run.done), None) for own in runs]
    done = [result for result in results if result]
    tops = [result.ranked(group.name, shown).head(_SHOWN_WORDS) for result in done]
    shared = set(tops[0]["word"]) & set(tops[1]["word"]) if len(tops) == 2 else None
    if shared is not None:
        st.markdown(f"**{literal(words_text.shared(tops[0], tops[1]))}**")
        if len({frozenset(result.texts(group.name)["key"]) for result in done}) > 1:
            st.warning(
                "The two runs sampled different texts, which alone makes their lists differ."
            )
    columns = st.columns(2, gap="large")
    for column, probe, own, result in zip(columns, probes, runs, results, strict=False):
        with column:
            if len(probes) > 1:
                st.subheader(literal(model_title(probe)), anchor=False)
            if result:
                _bars(result, group.name, shown, shared, probe)
            elif own:
                run_list.follow(own)
            else:
                _offer(probe, group)
    if not tops:
        return
    listed = list(dict.fromkeys(word for top in tops for word in top["word"]))
    # A link may name a word that the list leaves out as unreliable.
    scored = done[0].ranked(group.name, replace(shown, reliable_only=False, other_names=True))
    listed += list({st.query_params.get("word", "")} & set(scored["word"]) - set(listed))
    with columns[1] if len(probes) == 1 else st.container():
        if listed:
            _sentences(done, group.name, listed, shown.raw)
    st.caption(f"{words_text.method(shown, done[0])} {words_text.BARS}")
    st.caption(literal(words_text.definition(group)))
    st.info(words_text.CAVEAT)
    chrome.provenance(*(result.run for result in done))


def _bars(
    result: WordsResult, group: str, shown: Filter, shared: set[str] | None, probe: Run
) -> None:
    ranked = result.ranked(group, shown)
    st.markdown(f"**{literal(words_text.headline(result.title(group), ranked, shown))}**")
    quality = api.probe_result(probe)
    if quality.verdict() != "beats the baselines":
        say = st.warning if quality.verdict() == "at chance" else st.caption
        say(probe_text.probe_quality(quality))
    top = ranked.head(_SHOWN_WORDS)
    if len(top):
        chart = word_charts.bars(top, shown.raw, shared)
        chrome.plot(chart, f"bars-{probe.id}", lambda at: url.put("word", top["word"].iloc[at]))
    st.caption(literal(words_text.sample(result, group)))
    measure = "attention" if shown.raw else "score"
    table = ranked.rename(columns={"score": measure}).assign(group=group, model=result.spec.model)
    chrome.download(table, result.run, f"{shown.listing}-{measure}-{probe.id}")


def _offer(probe: Run, group: groups.Group) -> None:
    data = groups.default_sets(probe_spec(probe).data)
    st.write(f"The words of “{literal(group.title)}” are not computed for this model and data.")
    st.caption(literal(words_text.definition(group)))
    if all(map(corpora.is_local, data)):
        chrome.table(word_runs.counted(group.expression, data).assign(group=group.title))
    spec = WordsSpec(run=probe.id, groups=(group.expression,), max_texts=MAX_SAMPLES)
    launcher.offer(spec, plan, f"words-{probe.id}")


def _sentences(results: list[WordsResult], group: str, listed: list[str], raw: bool) -> None:
    word = url.one_of("word", listed, listed[0])
    label = "The sentences behind a word; or click its bar"
    st.selectbox(label, listed, width=400, **url.bound("word", word))
    data = {name for result in results for name in result.spec.data}
    if not chrome.texts_wanted(
        "the data sets", all(map(corpora.is_local, data)), "texts-words", *data
    ):
        return
    everything = st.toggle("All of its sentences", key="all-sentences")
    for column, result in zip(st.columns(len(results), gap="large"), results, strict=True):
        with column, chrome.showing_errors():
            found = word_runs.sentences(result, group, word, raw)
            shown = found if everything else found[:_SHOWN_SENTENCES]
            st.caption(f"{len(shown)} of {counted(len(found), 'sentence')}, the strongest first.")
            with st.container(height=420, border=False, gap="xsmall"):
                for sentence in shown:
                    st.html(word_charts.sentence(sentence, raw))
                    described = corpora.describe(sentence.source)
                    label = described.classes[sentence.label]
                    st.caption(literal(f"{described.title}, labelled “{label}”"))
