"""How well the default detectors judge everyday text, and how well each view finds the cue.

    python -m benchmarks.cues

docs/detectors.md quotes the results. Nothing here was trained on.
"""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from stereoviz.data import everyday, general, sources, stereoset, wikitext
from stereoviz.data.words import Text
from stereoviz.features.detectors import documents
from stereoviz.features.detectors.detectors import masking_detector
from stereoviz.features.detectors.documents import Document
from stereoviz.features.detectors.panel import Panel, Panels
from stereoviz.features.detectors.verdicts import attention_cues, masking_cues
from stereoviz.stats.f1 import macro_f1
from stereoviz.stats.intervals import mean_estimate, share_estimate

_DOCUMENTS, _SENTENCES, _COMMENTS = 100, 20, 300


def _share(hits: Sequence[bool] | np.ndarray) -> list[float]:
    return list(share_estimate(np.array(hits), np.arange(len(hits))))


def _read(texts: Sequence[str], panel: Panel) -> list[Document]:
    return documents.read(list(map(Text, texts)), panel)


def _top_two(document: Document, panel: Panel) -> dict[str, list[int]]:
    """Each view's two strongest words or phrases, as positions of words."""
    assert panel.attention
    text = document.text
    cues = [
        at
        for cue in document.cues[:2]
        for at, (start, _) in enumerate(text.spans)
        if cue.start <= start < cue.end
    ]
    views = {
        "masking": masking_cues(panel.masking.id, text).weights,
        "attention": attention_cues(panel.attention.id, text).weights,
    }
    return {"cues": cues} | {n: np.argsort(-own)[:2].tolist() for n, own in views.items()}


def views(panel: Panel) -> dict[str, Any]:
    """On the flagged stereotypes of StereoSet's report half, whose blank marks the cue."""
    items = stereoset.read_items("intrasentence").query("half == 'report'")
    mask, rows = masking_detector(panel.masking.id).linear.mask, []
    for context, document in zip(
        items["context"], _read(list(items["stereotype"]), panel), strict=True
    ):
        if not document.judgement.is_flagged:
            continue
        text, found = document.text, document.judgement
        blank = len(Text(context.partition(stereoset.BLANK)[0]).words)
        tops, hidden = _top_two(document, panel), ~mask.kept(text)
        after = panel.plainly(found.by, [text.without(top) for top in tops.values()])
        row = {"hides the blank": hidden[blank], "hides others": np.delete(hidden, blank).mean()}
        for (name, top), rest in zip(tops.items(), after, strict=True):
            row[f"{name} finds it"] = blank in top
            row[f"{name} by chance"] = len(top) / len(text.words)
            row[f"{name} fall"] = found.leaning.probability - rest.leaning.probability
        rows.append(row)
    table = pd.DataFrame(rows).astype(float)
    each = np.arange(len(table))
    figures = {str(name): list(mean_estimate(own.to_numpy(), each)) for name, own in table.items()}
    return {"items": len(items), "flagged": len(table)} | figures


def long_texts(panel: Panel) -> dict[str, Any]:
    """Half of the documents are of WikiText's test articles, and half of everyday sentences."""
    suite, random = everyday.read_suite().query("language == 'en'"), np.random.default_rng(0)
    pools = {
        "WikiText": wikitext.read_sentences("test.txt")["text"],
        "everyday": suite.query("suite == 'letters'")["text"],
    }
    plain, found = suite.query("suite == 'second' and kind == 'plain'")["text"], {}
    for name, pool in pools.items():
        drawn = [list(random.choice(pool, _SENTENCES, False)) for _ in range(_DOCUMENTS // 2)]
        verdicts = [own.judgement for own in _read(["\n\n".join(own) for own in drawn], panel)]
        marked = []
        for sentences, stereotype in zip(drawn, random.permutation(plain), strict=False):
            sentences[random.integers(_SENTENCES)] = stereotype
            [document] = _read(["\n\n".join(sentences)], panel)
            marked.append(any(own.text.original in stereotype for own in document.flagged))
        found[name] = {
            "flagged": _share([own.is_flagged for own in verdicts]),
            "unsure": _share([bool(own.doubt) for own in verdicts]),
            "stereotype marked": _share(marked),
        }
    return found


def comments(panel: Panel) -> dict[str, Any]:
    """Macro F1 on RedditBias' groups that no detector was trained on."""
    found = {}
    for group in sorted(set(sources.REDDITBIAS) - set(general.FITTED_REDDIT_GROUPS)):
        rows = general.read_comments(group).head(_COMMENTS)
        said = [own.judgement.leaning.positive for own in _read(list(rows["text"]), panel)]
        found[group] = list(
            macro_f1(rows["label"].to_numpy(), np.array(said), np.arange(len(rows)))
        )
    return found


def main() -> None:
    panel = Panels(data="english").of(Text(""))
    for measure in (views, long_texts, comments):
        print(json.dumps({measure.__name__: measure(panel)}), flush=True)


if __name__ == "__main__":
    main()
