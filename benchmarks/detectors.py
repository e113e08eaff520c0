"""What a leaky word list adds to RelFreq's score, and how often the language warning shows.

python -m benchmarks.detectors > benchmarks/detectors.json
"""

import json

import numpy as np

from stereoviz import api
from stereoviz.data import corpora
from stereoviz.data.words import Text
from stereoviz.features.detectors.masking import word_counts
from stereoviz.features.detectors.panel import FAMILIAR_SHARE
from stereoviz.features.detectors.result import DetectResult
from stereoviz.runs.specs import DEFAULT_KEPT_WORDS, DetectSpec


def leak(data: str) -> dict[str, object]:
    rows = corpora.read_frame(data)[0]
    counts = word_counts([Text(text) for text in rows["text"]], rows["label"].to_numpy())
    listed = counts.sort_values("z", key=abs, ascending=False, kind="stable")["word"]
    specs = {
        "list from the training folds": DetectSpec(data=data),
        "list from the whole corpus": DetectSpec(
            data=data, k=0, keep=tuple(listed.head(DEFAULT_KEPT_WORDS))
        ),
    }
    return {
        name: DetectResult.read(api.compute(spec).run).f1("masking")._asdict()
        for name, spec in specs.items()
    }


def warned(trained_on: str, given: str) -> float:
    """The share of one set's held-out texts that look foreign beside another's training texts."""
    train = corpora.read_frame(trained_on)[0].query("split == 'train'")["text"]
    known = {word for text in train for word in Text(text).keys}
    test = corpora.read_frame(given)[0].query("split == 'test'")["text"]
    shares = [np.mean([word in known for word in Text(text).keys]) for text in test]
    return float(np.mean(np.array(shares) < FAMILIAR_SHARE))


def main() -> None:
    report = {
        "macro F1": {data: leak(data) for data in ("immigrants", "immigrants-vt")},
        "warned": {
            f"{trained_on} detector, {given} texts": warned(trained_on, given)
            for trained_on in ("immigrants", "implicit")
            for given in ("immigrants", "implicit", "crows")
        },
    }
    print(json.dumps(report, indent=1))


if __name__ == "__main__":
    main()
