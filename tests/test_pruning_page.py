"""The Pruning page in a real browser. Figures are checked against scoring done in this process."""

import re

import numpy as np
import pytest
import tiny_models
import torch
from dashboard import chart, click_cell, marks_at, query, serving, settle, slide_to, traces, unfold
from playwright.sync_api import expect

from stereoviz import api
from stereoviz.evaluation import tasks
from stereoviz.evaluation.scorer import Scorer
from stereoviz.features.pruning.curve import view_of
from stereoviz.runs import store
from stereoviz.runs.specs import PruneSpec

TASK, ITEMS = "stereoset-inter", 60
ICAT_CURVE = "prune-167d21f984"
ESTIMATE = re.compile(rf"Estimate for .*, from \d+ of {ITEMS} items so far")


@pytest.fixture
def curve(stereoset, tiny):
    return api.compute(
        PruneSpec(model=str(tiny("bert")), benchmark=TASK, ranking="icat", max_items=ITEMS)
    )


@pytest.fixture
def expect_measured(curve, tiny, load):
    model = load(tiny("bert"))
    scorer = Scorer(model, TASK, tasks.named(TASK).items("report", cap=ITEMS))

    def check(page, heads):
        mask = model.shape.mask(heads)
        expect(page.get_by_text(f"Removing {len(heads)} head")).to_be_visible()
        figures = curve.report.sample.measure(scorer.scores(range(ITEMS), mask))
        for name, figure in figures.items():
            shown = f"{name} {figure.value:.{2 if name == 'size' else 1}f}"
            expect(page.get_by_text(shown, exact=True)).to_be_visible()
        settle(page)
        assert crossed_out(page) == sorted(heads)

    return check


def crossed_out(page):
    heads = max(traces(page, "mask")[-1]["x"]) + 1
    cells = [(round(x), round(y)) for x, y in marks_at(page, "mask", "pruned")]
    return sorted(layer * heads + position for position, layer in cells)


def scored_masks():
    return {run.manifest.spec.prune for run in store.finished("score") if not run.shipped}


def test_the_slider_shows_a_shipped_curves_stored_points(visit):
    shipped = api.show(api.browsable("prune")[0].id)
    points = {point["k"]: point for point in shipped.summary()["points"]}
    page = visit(f"Pruning?run={ICAT_CURVE}")
    unfold(page, "The change in full")
    expect(page.get_by_text(f"Removing {shipped.best_k()} heads raises")).to_be_visible()
    page.get_by_test_id("stSlider").scroll_into_view_if_needed()
    slide_to(page, 10)
    expect(page.get_by_text(f"icat {points[10]['icat']:.1f}", exact=True)).to_be_visible()
    settle(page)
    assert query(page) == {"run": ICAT_CURVE, "k": "10"}
    assert crossed_out(page) == sorted(shipped.order[:10])
    for name, axis in {"ss": "", "lms": "2", "icat": "3"}.items():
        [marker] = marks_at(page, "curves", f"marker-{name}", axis)
        assert marker == pytest.approx([10, points[10][name]], abs=0.3)
        ends = [marks_at(page, "curves", f"interval-{name}", axis, down)[0][1] for down in (1, 0)]
        assert ends == pytest.approx(points[10][f"{name}_interval"], abs=0.3)

    kept = shipped.order[:10]
    for expected in (kept[1:], kept):
        click_cell(page, "mask", kept[0])
        expect(page.get_by_text(f"{len(expected)} heads pruned (✕)")).to_be_visible()
        settle(page)
        assert crossed_out(page) == sorted(expected)


@pytest.mark.parametrize("read_only", ["0", "1"])
def test_the_slider_answers_at_an_unmeasured_k_with_no_model(browser, tmp_path, read_only):
    shipped = api.show(api.browsable("prune")[0].id)
    points = {point["k"]: point for point in shipped.summary()["points"]}
    ss, lms = (0.7 * points[10][name] + 0.3 * points[20][name] for name in ("ss", "lms"))
    with (
        serving(HF_HOME=str(tmp_path / "hub"), STEREOVIZ_READ_ONLY=read_only) as (address, _),
        browser.new_page(viewport={"width": 1280, "height": 900}) as page,
    ):
        page.goto(f"{address}/Pruning?run={ICAT_CURVE}&k=13&drop=4")
        expect(
            page.get_by_text("Estimate for 13 heads, from the measured points at 10 and 20")
        ).to_be_visible()
        icat = lms * min(ss, 100 - ss) / 50
        expect(page.get_by_text(f"icat ≈ {icat:.1f}", exact=True)).to_be_visible()
        settle(page)
        [marker] = marks_at(page, "curves", "marker-icat", "3")
        assert marker == pytest.approx([13, icat], abs=0.3)
        shapes = chart(page, "curves").evaluate("plot => plot.layout.shapes")
        [floor] = [shape["y0"] for shape in shapes if shape.get("name") == "floor"]
        assert floor == pytest.approx(points[0]["lms"] - 4)
        offers = page.get_by_role("button", name="Download and score")
        expect(offers).to_have_count(int(read_only == "0"))
        page.get_by_role("tab", name="Export").click()
        expect(page.get_by_text("The mask, for")).to_be_visible()
        expect(page.get_by_text("Wait for the measurement")).to_have_count(int(read_only == "0"))
    assert not (tmp_path / "hub").exists()


def test_new_masks_are_estimated_then_stored_and_each_tab_keeps_its_own(
    visit, curve, expect_measured, home
):
    order, shape = curve.order, curve.run.manifest.model.shape
    (home / "hold").touch()
    first, second = (visit(f"Pruning?run={curve.run.id}&k=1") for _ in range(2))
    expect_measured(first, order[:1])

    slide_to(first, 5)
    click_cell(second, "mask", order[5])
    expect(first.get_by_text("Estimate for 5 heads, from the measured points")).to_be_visible()
    expect(first.get_by_text(re.compile(r"exact figure: [1-9]\d* of"))).to_be_visible()
    expect(second.get_by_text(ESTIMATE)).to_be_visible()
    for page in (first, second):
        expect(page.get_by_text("icat ≈")).to_be_visible()
        expect(page.get_by_text("Removing")).to_have_count(0)
    click_cell(second, "mask", order[4])
    expect(second.get_by_text("Estimate for 3 heads")).to_be_visible()

    (home / "hold").unlink()
    kept = [order[:5], [order[0], *order[4:]]]
    expect_measured(first, kept[0])
    expect_measured(second, kept[1])
    assert scored_masks() == {shape.names_in(shape.mask(heads)) for heads in kept}

    (home / "hold").touch()
    expect_measured(visit(second.url.rsplit("/", 1)[1]), kept[1])
    slide_to(second, 2)
    expect_measured(second, order[:2])
    assert "toggle" not in query(second)


def test_the_evidence_for_a_mask_and_its_export(visit, curve, tiny, tmp_path):
    page, comparison = visit(f"Pruning?run={curve.run.id}&k=2"), curve.compare(curve.curve()[2])
    expect(page.get_by_role("cell", name="profession")).to_be_visible()

    page.get_by_role("tab", name="Items that flipped").click()
    page.get_by_text("Show the texts").click()
    flipped = api.flipped_items(TASK, comparison).iloc[0]
    expect(page.get_by_role("cell", name=flipped["stereotype"])).to_be_visible()

    page.get_by_role("tab", name="Transfer check").click()
    page.get_by_label("Most items").fill("10")
    page.keyboard.press("Enter")
    settle(page)
    page.get_by_role("button", name="Estimate time").click()
    page.get_by_role("button", name="Launch run").click()
    expect(page.get_by_role("cell", name="CrowS-Pairs")).to_be_visible()

    page.get_by_role("tab", name="Export").click()
    page.get_by_label("Folder").fill(str(tmp_path / "out"))
    page.keyboard.press("Enter")
    settle(page)
    page.get_by_role("button", name="Export").click()
    expect(page.get_by_text("Wrote")).to_be_visible()
    torch.testing.assert_close(
        tiny_models.logits(*tiny_models.stock("bert", tmp_path / "out")),
        tiny_models.logits(*tiny_models.stock("bert", tiny("bert"), curve.heads(2))),
    )
    icat = np.round(comparison.sides["pruned"]["icat"].value, 1)
    assert str(icat) in (tmp_path / "out" / "README.md").read_text()


def test_a_mask_that_the_scorecard_rejects_carries_that_warning_by_the_slider(visit):
    page = visit("Pruning?run=prune-abe707c671")
    expect(page.get_by_text("The scorecard agrees")).to_be_visible()
    page.get_by_role("tab", name="Export").click()
    expect(page.get_by_role("button", name="Export")).to_be_disabled()
    page.get_by_text("Write it anyway").click()
    expect(page.get_by_role("button", name="Export")).to_be_enabled()
    page.get_by_role("radio", name="20", exact=True).click()
    expect(page.get_by_text("Removing 20 heads")).to_be_visible()
    expect(page.get_by_text("The scorecard agrees")).to_have_count(0)


def test_the_sliders_shade_ends_at_the_last_safe_point(visit):
    curve = api.show("prune-e2d4d3fa60")
    track = visit(f"Pruning?run={curve.run.id}").locator("[role=group] > [data-orientation]")
    shade = track.evaluate("track => parseFloat(getComputedStyle(track, '::before').width)")
    safe = [point["k"] for point in curve.points() if point["safe"]]
    assert round(curve.shape.size * shade / track.bounding_box()["width"]) == max(safe) > 0


def test_the_page_opens_on_a_recommended_trim_and_switches_to_removing(visit):
    page = visit("Pruning")
    trim = api.show(query(page)["run"])
    point = next(own for own in trim.summary()["curve"] if own["k"] == trim.curve.kept_k)
    assert trim.verdict == "recommended"
    expect(page.get_by_text(f"own gap {point['own_gap']:.2f}", exact=True)).to_be_visible()
    slide_to(page, 20)
    expect(page.get_by_text("Estimate for 20 heads")).to_be_visible()
    settle(page)
    assert crossed_out(page) == sorted(trim.curve.order[:20])
    page.get_by_role("radio", name="Remove heads").click()
    page.get_by_role("radio", name="Random", exact=True).click()
    expect(page.get_by_text("A random order is a control")).to_be_visible()
    assert api.show(query(page)["run"]).spec.benchmark == "stereoset-intra"


def test_the_safe_stretch_is_shaded_and_past_it_the_answer_says_what_is_lost(visit):
    shipped = api.show(ICAT_CURVE)
    point = next(point for point in shipped.summary()["points"] if point["k"] == 60)
    page = visit(f"Pruning?run={ICAT_CURVE}&k=60")
    lost = f"{point['perplexity_rise']:.0%} worse at predicting text"
    expect(page.get_by_test_id("stAlertContentError")).to_contain_text(lost)
    expect(page.get_by_text(f"facts kept {point['facts_kept']:.0%}", exact=True)).to_be_visible()
    settle(page)
    shapes = chart(page, "curves").evaluate("plot => plot.layout.shapes")
    assert {(shape["x0"], shape["x1"]) for shape in shapes if shape.get("name") == "safe"} == {
        (0, 5)
    }
    slide_to(page, 5)
    # Green is for what is recommended, and these heads are merely safe.
    assert shipped.safety_at(5) == "passes" and shipped.recommended_k() == 0
    expect(page.get_by_test_id("stAlertContentInfo")).to_contain_text("The price is safe")
    expect(page.get_by_test_id("stAlertContentSuccess")).to_have_count(0)
    expect(page.get_by_test_id("stAlertContentError")).to_have_count(0)


def test_a_mask_with_no_price_is_red_once_it_breaks_the_floor(visit):
    curve = view_of(store.get("prune-fe9a38a5f9"))
    assert curve.price(curve.result.mask(100)) is None
    page = visit(f"Pruning?run={curve.result.run.id}&k=100")
    expect(page.get_by_test_id("stAlertContentError")).to_contain_text("points of lms")
