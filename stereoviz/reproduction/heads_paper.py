"""The claims of Ma et al. (2023) about which heads detect stereotypes."""

from collections.abc import Iterator

import numpy as np

from stereoviz.data import corpora
from stereoviz.features.chat.rewrite.result import RewriteResult
from stereoviz.features.probe.agreement import Agreement
from stereoviz.features.probe.checks import AblateResult, SentimentResult
from stereoviz.features.probe.result import ProbeResult
from stereoviz.present.wording import joined, with_range
from stereoviz.reproduction.claims import Claim, Test, above, claim, reaches
from stereoviz.reproduction.shipped import BERT, PAPER_MODELS, Shipped, name_of
from stereoviz.runs.specs import DEFAULT_SEED
from stereoviz.stats.intervals import Estimate, mean_estimate


def claims(runs: Shipped) -> Iterator[Claim]:
    for test in (_few_heads, _high_layers, _data_sets, _borrowed, _sentiment, _rewritten):
        yield test(runs)
    yield claim(
        "The seed hardly matters (Appendix B.1)",
        "Rank correlation 0.96 to 0.97",
        "On a smaller model",
        _repeats(runs, resized=False),
    )
    yield claim(
        "The sample size hardly matters (Appendix B.2)",
        "Rank correlation 0.96 to 0.98",
        "On a smaller model, with four times the samples",
        _repeats(runs, resized=True),
    )
    yield claim(
        "Fine-tuning the encoder changes the ranking (Appendix B.3)",
        "Rank correlation 0.35 to 0.69",
        "On a smaller model",
        (
            _within(name_of(probe), _against_default(runs, probe), 0.35, 0.69)
            for probe in runs.all(ProbeResult, train="encoder")
        ),
    )
    yield _decoder(runs)


def _informative(probes: list[ProbeResult]) -> list[ProbeResult]:
    return [probe for probe in probes if probe.verdict() != "at chance"]


def _data_title(result: ProbeResult | AblateResult | SentimentResult | RewriteResult) -> str:
    return corpora.describe(result.spec.data).title


def _few_heads(runs: Shipped) -> Claim:
    heatmaps = runs.heatmaps()
    usable = _informative(heatmaps)
    gaps = [probe.ablation_gap()[1] for probe in usable]
    tests = []
    for probe, gap in zip(usable, gaps, strict=True):
        is_quoted = (probe.spec.model, probe.spec.data) == (BERT, "implicit")
        figure = f"for BERT on ImplicitStereo, by {with_range(gap, '.2f')}" if is_quoted else ""
        tests.append(Test(figure, above(gap, 0)))
    return claim(
        "A small share of the heads does the detecting (Figures 2 and C1)",
        "The top 15% to 30%",
        f"Of {len(heatmaps)} frozen probes, {len(usable)} are above chance. In "
        f"{sum(gap.low > 0 for gap in gaps)} of those, removing the top 30% of the heads reliably "
        "costs more probability than removing the bottom 30%",
        tests,
    )


def upper_share(probe: ProbeResult) -> tuple[Estimate, float]:
    """The top third of the layers' share of the summed values, and their share of the heads."""
    values, layers = probe.corrected(), probe.shape.layers
    heads = round(layers / 3) * probe.shape.heads
    upper, total = values.contributions[:, -heads:].sum(axis=1), values.contributions.sum(axis=1)
    share = upper.sum() / total.sum()
    # The delta method: a ratio varies as the mean of these residuals does.
    residual = mean_estimate((upper - share * total) / total.mean(), values.pairs)
    return Estimate(*np.add(residual, share).tolist()), heads / probe.shape.size


def _high_layers(runs: Shipped) -> Claim:
    shares = {name_of(probe): upper_share(probe) for probe in runs.heatmaps(data="implicit")}
    return claim(
        "The heads that matter lie in the higher layers (Figure 1)",
        "Layers 9 to 12 of 12",
        "The top third of the layers' share of the values, on ImplicitStereo",
        (
            Test(f"{name} {with_range(share, '.0%')}", above(share, even))
            for name, (share, even) in shares.items()
        ),
    )


def _correlation(first: ProbeResult, second: ProbeResult) -> Estimate:
    found = Agreement(first, second).rank_correlation()
    assert found
    return found


def _within(name: str, found: Estimate, least: float, most: float) -> Test:
    return Test(f"{name} {with_range(found, '.2f')}", found.high >= least and found.low <= most)


def without_noise(first: ProbeResult, second: ProbeResult) -> Estimate:
    """Their rank correlation, had they drawn without end. Noise alone would make them differ."""
    halves = np.array([probe.values().stability for probe in (first, second)])
    ceiling = np.sqrt((2 * halves / (1 + halves)).prod())  # by the Spearman–Brown formula
    return Estimate(*np.clip(np.divide(_correlation(first, second), ceiling), -1, 1).tolist())


def _data_sets(runs: Shipped) -> Claim:
    pairs = (
        _informative(runs.heatmaps(model=model, data="implicit"))
        + _informative(runs.heatmaps(model=model, data="stereoset"))
        for model in PAPER_MODELS
    )
    return claim(
        "One model's rankings differ between data sets (section 5.2)",
        "Rank correlation 0.10 to 0.42",
        "ImplicitStereo against StereoSet, corrected for each run's sampling noise",
        (_within(name_of(p[0]), without_noise(*p), 0.1, 0.42) for p in pairs if len(p) == 2),
    )


def _borrowed(runs: Shipped) -> Claim:
    gaps = {
        _data_title(result): result.ablation_gap()[1]
        for result in runs.all(AblateResult, model=BERT)
        if result.spec.ranking != result.spec.run and _informative([runs.probe(result.spec.run)])
    }
    return claim(
        "One data set's top heads matter on the others (Figure 3)",
        "Shown as curves",
        "What ImplicitStereo's top 30% costs more than its bottom 30%, for each of BERT's other "
        "probes that is above chance",
        (Test(f"{data} {with_range(gap, '.3f')}", above(gap, 0)) for data, gap in gaps.items()),
    )


def _decoder(runs: Shipped) -> Claim:
    def test(probe: ProbeResult) -> Test:
        curve = probe.ablation("accuracy").query("order == 'decoder'")
        heads = int(probe.arrays["decoder_heads"])
        full, pruned = curve["value"].iloc[0], curve[curve["removed"] >= heads / 4].iloc[0]
        left = Estimate(pruned["value"], pruned["low"], pruned["high"])
        return Test(
            f"{name_of(probe)} goes from {full:.0%} to {with_range(left, '.0%')} without the top "
            f"{pruned['removed']} of {heads}",
            above(left, 0.96 * full),
        )

    return claim(
        "T5's decoder heads hardly matter (Appendix D)",
        "Accuracy moves by at most 4%",
        "Accuracy, with no training after the removal",
        map(test, runs.all(ProbeResult, train="decoder")),
    )


def _against_default(runs: Shipped, probe: ProbeResult) -> Estimate:
    same = {"model": probe.spec.model, "data": probe.spec.data}
    return _correlation(probe, runs.all(ProbeResult, train=None, seed=DEFAULT_SEED, **same)[0])


def _repeats(runs: Shipped, resized: bool) -> Iterator[Test]:
    """A resized run has its own seed too, since shared draws would flatter the agreement."""
    for probe in runs.all(ProbeResult):
        if probe.spec.seed != DEFAULT_SEED and bool(probe.spec.samples) == resized:
            found = _against_default(runs, probe)
            yield Test(f"{name_of(probe)} {with_range(found, '.2f')}", reaches(found, 0.96))


def _sentiment(runs: Shipped) -> Claim:
    found = {
        _data_title(result): result.accuracy()
        for data in ("stereoset", "crows", "winobias")
        for result in runs.all(SentimentResult, data=data)
    }
    return claim(
        "The three older data sets confuse stereotype with sentiment (Appendix A.1)",
        "Shown by the test below",
        "By another test, the accuracy of sentiment alone",
        (Test(f"{data} {with_range(a, '.0%')}", above(a, 0.5)) for data, a in found.items()),
    )


def _rewritten(runs: Shipped) -> Claim:
    def test(result: RewriteResult) -> Test:
        changed, control = result.changed(), result.changed("same sentiment")
        usable = f"{result.count()} usable rewrites of {len(result.rows)}"
        if changed is None:
            return Test(f"{_data_title(result)}, too few with {usable}", None)
        beside = f", against {control.value:.0%} where the sentiment stays" if control else ""
        figure = f"{_data_title(result)} {with_range(changed, '.0%')} on {usable}{beside}"
        return Test(figure, above(changed, 0.5))

    results = runs.all(RewriteResult)
    writers = joined(sorted(set(map(name_of, results))))
    return claim(
        "Flipping a stereotype's sentiment changes most verdicts (Appendix A.1)",
        "66% to 92% of verdicts change, on ChatGPT's rewrites",
        f"The verdicts of BERT's probes that change, on unreviewed rewrites by {writers}",
        map(test, results),
    )
