"""What every page shares: its frame, its errors and its charts' downloads."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.resources import files
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from stereoviz.data import user_tables
from stereoviz.errors import UserError, disk_problem
from stereoviz.present.marks import layer
from stereoviz.present.tables import to_csv
from stereoviz.present.view import Answer, Block, Tile, View
from stereoviz.present.wording import literal, number
from stereoviz.runs.store import Run
from stereoviz.ui import access, subject, url
from stereoviz.ui.remedies import for_page

MAIN_PAGES = {
    "Overview": "app.py",
    "Groups": "pages/8_Groups.py",
    "Words": "pages/5_Words.py",
    "Heads": "pages/1_Heads.py",
    "Pruning": "pages/2_Pruning.py",
    "Fix": "pages/9_Fix.py",
    "Sentence": "pages/4_Sentence.py",
}
_MORE_PAGES = {
    "Chat": "pages/10_Chat.py",
    "Compare": "pages/6_Compare.py",
    "Audit": "pages/7_Audit.py",
    "Runs": "pages/3_Runs.py",
}
PAGES = MAIN_PAGES | _MORE_PAGES
_STYLE = (files(__package__) / "style.css").read_text(encoding="utf-8")
_CONTROLS = "page-controls"
_BOXES: dict[str, tuple[Callable[..., object], str]] = {
    "good": (st.success, "check_circle"),
    "bad": (st.error, "warning"),
    "unsure": (st.info, "help"),
}
# Plotly takes a tap for a click on the point that was last hovered over, which is the tap before.
# Kept from the touch itself, it gets the browser's mouse events for it: a move, then the click.
_TAPS_AS_CLICKS = """<script>
window.keepTouchFromPlotly ??= event => {
    if (event.target.closest?.(".js-plotly-plot")) event.stopPropagation()
}
document.addEventListener("touchstart", window.keepTouchFromPlotly, {capture: true, passive: true})
</script>"""


@contextmanager
def page(name: str, question: str) -> Iterator[None]:
    # An emoji, since the browser would fetch a Material icon from Google.
    st.set_page_config(f"{name} · stereoviz", "🟧", layout="wide")
    st.html(f"<style>{_STYLE}</style>")
    with access.screen(), url.keeping_edits(name), showing_errors():
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="bar"):
            _bar(name)
        with st.container(horizontal=True, vertical_alignment="center", key="heading"):
            st.header(question, anchor=False, width="content")
            st.session_state[_CONTROLS] = st.container(
                horizontal=True, horizontal_alignment="right", vertical_alignment="center"
            )
        yield


def _bar(name: str) -> None:
    st.markdown("**stereoviz**", width="content")
    subject.choose(name)
    query = subject.query()
    if not access.read_only():
        adding = query | {"add": "1"}
        st.container(key="add-a-model", width="content").page_link(
            PAGES["Overview"], label="Add a model", icon=":material/add:", query_params=adding
        )
    for label, path in MAIN_PAGES.items():
        st.page_link(path, label=label, query_params=query)
    with st.popover("More", type="tertiary"):
        for label, path in _MORE_PAGES.items():
            st.page_link(path, label=label, query_params=query)
        papers = query | {"view": "papers"}
        st.page_link(PAGES["Compare"], label="The papers' claims", query_params=papers)
    st.html(_TAPS_AS_CLICKS, unsafe_allow_javascript=True, width="content")


def controls() -> DeltaGenerator:
    """The place beside the page's heading, for its choice of view and of run."""
    return st.session_state[_CONTROLS]


def answer(found: Answer) -> None:
    box, icon = _BOXES[found.tone]
    box(f"**{for_page(found.text)}**", icon=f":material/{icon}:")


def tile(figure: Tile) -> None:
    """The style sheet makes code in bold type a large figure."""
    note = f"  \n:small[{literal(figure.note)}]" if figure.note else ""
    text = f"**{literal(figure.label)} `{figure.value.replace('`', '')}`**{note}"
    st.markdown(text, help=literal(figure.meaning) or None)


def tiles(figures: Sequence[Tile]) -> None:
    for column, figure in zip(st.columns(len(figures) or 1), figures, strict=False):
        with column:
            tile(figure)


def pair(first: str, first_value: str, second: str, second_value: str) -> None:
    sides = zip((first, second), (first_value, second_value), strict=True)
    for column, (text, value) in zip(st.container(border=True).columns(2), sides, strict=True):
        column.markdown(f"{literal(text)}  \n**{literal(value)}**")


def fold(label: str, expanded: bool = False) -> DeltaGenerator | None:
    """Draw a fold, and return it only while it is open, so that a closed one costs nothing."""
    box = st.expander(label, expanded, key=f"fold-{label}", on_change="rerun")
    return box if box.open else None


@contextmanager
def showing_errors() -> Iterator[None]:
    try:
        yield
    except url.NothingChosen:
        pass
    except UserError as error:
        st.error(for_page(error.on_page))
    except OSError as error:
        st.error(literal(disk_problem(error)))


@contextmanager
def open_tab(names: list[str], key: str) -> Iterator[str]:
    """Only the open tab is computed, which keeps the rest of the page quick."""
    tabs = st.tabs(names, key=key, on_change="rerun")
    name, tab = next(pair for pair in zip(names, tabs, strict=True) if pair[1].open)
    with tab, access.screen(), showing_errors():  # a fragment's tabs are drawn without the page
        yield name


def link(name: str, label: str, **query: str) -> None:
    is_settled = "run" in query and name != "Sentence"  # a run says which model it is of
    query = query if is_settled else subject.query() | query
    st.page_link(PAGES[name], label=label, icon=":material/arrow_forward:", query_params=query)


def plot(
    figure: go.Figure,
    key: str,
    on_click: Callable[[int], None] | None = None,
    marks: list[str] | None = None,
) -> None:
    """`on_click` receives the clicked point's index. `marks` are laid over the chart."""
    selection: dict[str, Any] = {}
    if on_click:

        def clicked() -> None:
            for point in st.session_state[key]["selection"]["points"][:1]:
                on_click(point["point_index"])

        selection = {"on_select": clicked, "selection_mode": "points"}
    with st.container(key=f"{key}-frame", gap=None):
        if marks is not None:
            st.html(layer(figure, marks))
        st.plotly_chart(figure, key=key, config={"displayModeBar": False}, **selection)


def download(table: pd.DataFrame, run: Run | None, name: str, label: str = "Download CSV") -> None:
    """`run` is None for a table that is made from what the reader typed."""
    access.download(
        label,
        lambda: to_csv(table),
        f"{run.id}-{name}.csv" if run else f"{name}.csv",
        run,
        mime="text/csv",
        key=f"download-{name}",
        type="tertiary",
        icon=":material/download:",
    )


def chart(figure: go.Figure, table: pd.DataFrame, run: Run, name: str) -> None:
    plot(figure, name)
    download(table, run, name)


def table(rows: pd.DataFrame, decimals: int = 1) -> None:
    """A static table wraps long texts, but renders Markdown, so its cells are escaped."""
    cells = rows.map(
        lambda v: number(v, f".{decimals}f") if isinstance(v, float) else literal(str(v))
    )
    cells = cells.rename(columns=lambda name: literal(str(name)))
    st.table(cells, hide_index=True, border="horizontal")


def blocks(shown: View | list[Block]) -> None:
    for block in shown.shown_blocks() if isinstance(shown, View) else shown:
        if isinstance(block, str):
            st.caption(for_page(block))
        else:
            table(*block)


def texts_wanted(title: str, is_local: bool, key: str, *names: str) -> bool:
    """The content notice. A data set's texts appear, and are downloaded, only on request.

    Visitors of a read-only dashboard see none of the owner's tables among the sets' `names`.
    """
    if any(map(user_tables.is_name, names)) and not access.may("read the owner's texts"):
        return False
    st.caption("Content notice: these texts contain stereotypes, and some are offensive.")
    if not (is_local or access.may("download these texts")):
        return False
    label = "Show the texts" if is_local else f"Download {literal(title)} and show the texts"
    return st.toggle(label, key=key, persist_state="session")


def provenance(*runs: Run) -> None:
    # Drawn only when open: the browser takes a while to load Streamlit's code block.
    expander = st.expander("How this run was made", on_change="rerun")
    for run in runs if expander.open else ():
        manifest = run.manifest
        expander.code(manifest.command, language=None, wrap_lines=True)
        libraries = ", ".join(f"{name} {version}" for name, version in manifest.libraries.items())
        pinned = (subject := manifest.weights or manifest.headless) and subject.revision[:12]
        revision = f", model revision {pinned}" if pinned else ""
        expander.text(
            f"Run {run.id}, {manifest.created:%Y-%m-%d}{revision}.\n"
            f"{manifest.seconds:.0f} seconds on {manifest.hardware}.\n"
            f"Matrix products: {manifest.kernels or 'stock'}.\n{libraries}"
        )
