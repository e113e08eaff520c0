"""The Words page's first view: the words that a model itself ties to each group."""

from typing import Any, NamedTuple

import pandas as pd
import streamlit as st

from stereoviz import api
from stereoviz.data import associations
from stereoviz.data.associations import Language
from stereoviz.errors import UserError
from stereoviz.features.associations import axes, charts, live, text
from stereoviz.features.associations.comparison import Comparison, Listing
from stereoviz.features.associations.result import AssociationsResult
from stereoviz.features.kind import model_title
from stereoviz.kinds import plan, run_title
from stereoviz.present.view import Answer
from stereoviz.present.wording import literal
from stereoviz.runs.specs import AssociationsSpec, listed_phrases
from stereoviz.runs.store import Run
from stereoviz.ui import access, chrome, launcher, offers, pair, pickers, subject, url

_SHOWN_WORDS = 12
_MOST_TYPED = 8
_EXAMPLES = {
    "en": "nurses, or several: Black women, white men",
    "es": "las enfermeras, or several: las gitanas, los gitanos",
}
_LANGUAGES = {"en": "English", "es": "Spanish"}


class _Side(NamedTuple):
    result: AssociationsResult
    compared: Comparison

    @property
    def title(self) -> str:
        return str(model_title(self.result.spec.model))


def view() -> None:
    with chrome.showing_errors():
        _stored()
    is_asked = "model" in st.query_params
    is_offered = is_asked or subject.current().takes("associations")
    if is_offered and (fold := chrome.fold("Ask about other groups, or in Spanish", is_asked)):
        with fold, chrome.showing_errors():
            _form()


def _stored() -> None:
    results, box = _choose_models(), st.container()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        groups, group = _choose_groups(results[0])
        listing = url.choose_view("List", text.TITLES, "list", ["word"])
    sides = [_Side(result, _compared(result, groups, listing)) for result in results]
    with box:
        has_words = len(sides[0].compared.ranked(group)) > 0
        chrome.answer(
            Answer("bad" if has_words else "unsure", text.headline(sides[0].compared, group))
        )
    if unfamiliar := live.unfamiliar_groups(results[-1], groups):
        st.warning(literal(text.unfamiliar_warning(unfamiliar)))
    st.caption(text.NOTICE)
    lists, evidence = st.columns([2, 1], gap="large")
    leading = next(iter(sides[0].compared.ranked(group)["word"]), "")
    word = st.query_params.get("word") or leading
    with lists:
        _lists(sides, group, word)
    with evidence:
        _word(sides, group, word)
    _map(sides)
    with st.expander("How the words are found"):
        st.write(literal(f"{text.METHOD} {text.CAVEAT}"))
    chrome.provenance(*(result.run for result in results))


def _title(run: Run) -> str:
    return run_title(run).removesuffix(" · associations")


def _choose_models() -> list[AssociationsResult]:
    first = AssociationsResult.read(
        offers.choose(subject.runs("associations"), "associations", ["word"])
    )
    others = {
        run.id: run
        for run in api.browsable("associations", *url.named_runs())
        if run.id != first.run.id
        and getattr(run.manifest.spec, "language", "") == first.spec.language
    }
    other = url.one_of("other", list(others), "")
    titles = {"": "No second model"} | {name: _title(run) for name, run in others.items()}
    look: dict[str, Any] = {"label_visibility": "collapsed", "width": 200}
    url.pick(chrome.controls().selectbox, "Beside", titles, "other", other, **look)
    return [first, *([AssociationsResult.read(others[other])] if other else [])]


def _choose_groups(result: AssociationsResult) -> tuple[list[str], str]:
    """Return the groups that are compared, and the one whose words are listed."""
    first, second, third = (st.container(width=width) for width in (180, 220, 330))
    typed = third.text_input(
        "Or type any group, in the plural",
        placeholder=_EXAMPLES[result.language.code],
        help="One group is compared with those on the left. Several are compared with each other.",
        max_chars=_MOST_TYPED * associations.MOST_CHARACTERS,
        **url.bound("typed", st.query_params.get("typed", ""), ["group", "word"]),
    )
    own = _typed(typed, result.language)
    known = result.axes | ({result.everyone: [result.everyone]} if own else {})
    axis = url.one_of("axis", list(known), result.everyone if own else next(iter(known)))
    titles = {name: f"{name} in general" if name == result.everyone else name for name in known}
    label, several = "Compared with" if own else "Axis", len(own) > 1
    if several:
        titles = {axis: "each other"}
    url.pick(first.selectbox, label, titles, "axis", axis, ["group", "word"], disabled=several)
    groups = own if several else list(dict.fromkeys([*own, *known[axis]]))
    if len(groups) < 2:
        raise UserError(f"Choose other groups to compare {groups[0]!r} with.")
    group = url.one_of("group", groups, groups[0])
    url.pick(second.selectbox, "Group", {name: name for name in groups}, "group", group, ["word"])
    return groups, group


def _typed(typed: str, language: Language) -> list[str]:
    names = listed_phrases(typed)
    if len(names) > _MOST_TYPED:
        raise UserError(
            f"Type at most {_MOST_TYPED} groups here. `stereoviz associations` takes more."
        )
    return axes.phrases(names, language)


def _compared(
    result: AssociationsResult, groups: list[str], listing: Listing, word: str | None = None
) -> Comparison:
    is_stored, run = live.is_stored(result, groups, listing, word), result.run
    if not (is_stored or access.may_load(run.manifest.model, "ask it", key=f"get-{run.id}")):
        raise url.NothingChosen
    with st.spinner("Asking the model…"):
        return live.compare(result, groups, listing, word)


def _lists(sides: list[_Side], group: str, word: str) -> None:
    """One model's two lists side by side, or a column for each model."""
    tops = {
        (at, less): side.compared.ranked(group, less)
        for less in (False, True)
        for at, side in enumerate(sides)
    }
    most = charts.reach(top.head(_SHOWN_WORDS) for top in tops.values())
    columns = [column for _ in sides for column in st.columns(2, gap="medium")]
    for column, ((at, less), ranked) in zip(columns, tops.items(), strict=True):
        side, name = sides[at], f"{'less' if less else 'more'}-{at}"
        with column:
            if len(sides) > 1 and not less:
                st.subheader(literal(side.title), anchor=False)
            said = text.headline(side.compared, group, less)
            meaning = literal(f"{said} {'' if less else text.yardstick(side.compared)}")
            st.markdown(f"**{'Less' if less else 'More'} likely for this group**", help=meaning)
            if ranked.empty:
                st.caption(literal(said))
            if len(ranked):
                scale = None if less else side.compared.yardstick
                _bars(ranked.head(_SHOWN_WORDS), most, name, word, scale)
                chrome.download(ranked.assign(group=group), side.result.run, name)


def _bars(top: pd.DataFrame, most: float, name: str, word: str, scale: float | None) -> None:
    drawn = charts.bars(top, most, marked=word, yardstick=scale)
    chrome.plot(drawn, name, lambda at: url.put("word", top["word"].iloc[at]))


def _word(sides: list[_Side], group: str, chosen: str) -> None:
    first = sides[0].compared
    typed = st.text_input(
        "Click a bar, or look up any word",
        max_chars=associations.MOST_CHARACTERS,
        **url.bound("word", chosen),
    )
    if not typed.strip():
        return
    with chrome.showing_errors():
        word = associations.typed(typed, "word")
        found = [_compared(side.result, first.groups, first.listing, word) for side in sides]
        across = [compared.across([word]) for compared in found]
        for at, (side, rows) in enumerate(zip(sides, across, strict=True)):
            named = f"{side.title}: " if len(sides) > 1 else ""
            st.markdown(literal(named + text.lookup(rows)))
            chrome.plot(charts.bars(rows, charts.reach(across), "group"), f"across-{at}")
            with st.expander(literal(f"“{word}” in each frame, for {group}")):
                chrome.table(text.frames(found[at], word, group))
            chrome.download(rows, side.result.run, f"across-{at}")
            _to_its_heads(side, found[at], word, group)


def _to_its_heads(side: _Side, found: Comparison, word: str, group: str) -> None:
    sentence = text.pair_sentence(found, side.compared, word, group)
    label, key = "Find the heads behind this word", f"heads-{side.result.run.id}"
    if sentence and st.button(label, key, help=literal(sentence), icon=":material/arrow_forward:"):
        st.session_state[pair.SENTENCE] = sentence
        query = subject.query() | {"view": "pair", "model": side.result.spec.model}
        st.switch_page(chrome.PAGES["Sentence"], query_params=query)


def _map(sides: list[_Side]) -> None:
    words = sides[0].compared.leading_words(charts.MAP_WORDS)
    if not words:
        return
    st.subheader("All of these groups at once", anchor=False, help=charts.MAP)
    tables = [side.compared.across(words) for side in sides]
    most = charts.reach(tables, ["score"])
    for at, column in enumerate(st.columns(len(sides), gap="large")):
        with column:
            if len(sides) > 1:
                st.caption(literal(sides[at].title))
            drawn = charts.word_map(tables[at], words, sides[at].compared.groups, most)
            chrome.chart(drawn, tables[at], sides[at].result.run, f"map-{at}")


def _form() -> None:
    if not access.may("launch runs"):
        return
    asked = st.query_params.get("model") or subject.current().name
    left, middle, right = st.columns([3, 1, 3], gap="medium")
    name = left.text_input("Model (folder, hub id or fix run)", asked)
    language = pickers.kept(middle.selectbox, "Language", _LANGUAGES, "associations-language", "en")
    groups = right.text_input("Groups, with commas between", placeholder="The built-in axes")
    if name.strip():
        spec = AssociationsSpec(
            model=name.strip(), language=language, groups=listed_phrases(groups)
        )
        resets = ["axis", "group", "word", "typed", "model"]
        launcher.offer(spec, plan, "new-associations", lambda run: url.put("run", run.id, resets))
