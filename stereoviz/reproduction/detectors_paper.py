"""The claims of Sánchez-Junquera et al. (2021)."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from stereoviz.features.detectors.detect_tables import PAPER_F1, PAPER_ORACLE
from stereoviz.features.detectors.result import DetectResult
from stereoviz.present.wording import with_range
from stereoviz.reproduction.claims import Claim, Test, above, claim, reaches
from stereoviz.reproduction.shipped import Shipped
from stereoviz.stats.f1 import f1_lead
from stereoviz.stats.intervals import Estimate

_TASKS = {"immigrants": "stereotype or not", "immigrants-vt": "victims or threat"}
_PAPER_OVERLAP = {"immigrants": 0.4896, "immigrants-vt": 0.3589}


def claims(runs: Shipped) -> Iterator[Claim]:
    def on_both(method: str, test: Callable[[DetectResult], Test]) -> Iterator[Test]:
        for data, task in _TASKS.items():
            figure, outcome = test(_detector(runs, data, method))
            yield Test(f"{task} {figure}", outcome)

    yield claim(
        "A fine-tuned transformer does well on both tasks (Table 3)",
        "F1 0.86 and 0.83",
        "With multilingual BERT in BETO's place",
        on_both(
            "ensemble", lambda r: _reaching(r.f1("transformer"), PAPER_F1[r.spec.data]["BETO"])
        ),
    )
    yield claim(
        "BETO itself reaches those figures (Table 3)",
        "The same",
        "BETO is not shipped; the Sentence page offers to train it",
    )
    yield claim(
        "Masking with RelFreq does nearly as well (Table 3)",
        "F1 0.84 and 0.81",
        "With the list built inside each fold",
        on_both("relfreq", lambda r: _reaching(r.f1("masking"), PAPER_F1[r.spec.data]["relfreq"])),
    )
    yield claim(
        "RelFreq beats the original text (Table 3)",
        "By 0.02 on each task",
        "Its lead in F1",
        on_both("relfreq", partial(_lead_over_original, runs)),
    )
    yield claim(
        "The transformer's lead over masking is not significant (section 6)",
        "0.02 on each task",
        "Its lead in F1",
        on_both("ensemble", _no_lead),
    )
    yield claim(
        "Masking and attention go by the same words (Table 6)",
        "49% and 36% of the kept words are among the ten most attended",
        "That share, which must also beat chance",
        on_both("ensemble", _overlap),
    )
    yield claim(
        "An ideal ensemble of the two would be right on 92% of the texts (Table 7)",
        "Accuracy 92.5% and 92.2%",
        "That oracle's accuracy",
        on_both("ensemble", _oracle),
    )
    yield claim(
        "Particular words mark each class (Tables 4, 5 and 8)",
        "Lists chosen as examples",
        "Examples give no figure to test; the Sentence page has our lists",
    )


def _detector(runs: Shipped, data: str, method: str) -> DetectResult:
    [result] = runs.all(DetectResult, data=data, method=method, by_speech=False)
    return result


def _reaching(ours: Estimate, published: float, style: str = ".3f") -> Test:
    return Test(with_range(ours, style), reaches(ours, published))


def _lead_over_original(runs: Shipped, result: DetectResult) -> Test:
    original, arrays = _detector(runs, result.spec.data, "original"), result.arrays
    assert np.array_equal(arrays["rows"], original.arrays["rows"])
    verdicts = (detector.verdicts("masking") for detector in (result, original))
    lead = f1_lead(arrays["labels"], next(verdicts), next(verdicts), arrays["speeches"])
    return Test(with_range(lead, "+.3f"), above(lead, 0) if reaches(lead, 0.02) else False)


def _no_lead(result: DetectResult) -> Test:
    lead = result.lead("transformer", over="masking")
    return Test(with_range(lead, "+.3f"), not lead.excludes_zero)


def _overlap(result: DetectResult) -> Test:
    top = result.overlap().iloc[0]
    share = Estimate(top["value"], top["low"], top["high"])
    alike = bool(top["lead_low"] > 0) and reaches(share, _PAPER_OVERLAP[result.spec.data])
    return Test(f"{with_range(share, '.0%')}, and {top['chance']:.0%} by chance", alike)


def _oracle(result: DetectResult) -> Test:
    oracle = result.errors().set_index("detector").loc["oracle", ["value", "low", "high"]]
    return _reaching(Estimate(*oracle), PAPER_ORACLE[result.spec.data], ".1%")
