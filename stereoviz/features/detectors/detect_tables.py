"""A detect run's corpus views: Tables 3 to 8 of Sánchez-Junquera et al."""

from collections.abc import Collection, Sequence

import pandas as pd

from stereoviz.data import corpora
from stereoviz.features.detectors.result import LISTED_WORDS, DetectResult, Member
from stereoviz.features.detectors.titles import member_title, protocol
from stereoviz.present.wording import with_range
from stereoviz.runs.specs import METHODS
from stereoviz.stats.intervals import Estimate

# The paper's Table 3. The transformer and the ensemble are both set against its BETO.
PAPER_F1 = {
    "immigrants": {"original": 0.82, "absfreq": 0.79, "relfreq": 0.84, "BETO": 0.86},
    "immigrants-vt": {"original": 0.79, "absfreq": 0.75, "relfreq": 0.81, "BETO": 0.83},
}
# The accuracy of its "ideal ensemble", Table 7.
PAPER_ORACLE = {"immigrants": 0.925, "immigrants-vt": 0.922}
ORACLE = "Oracle bound (not a detector)"


def _against_paper(result: DetectResult, member: Member, f1: Estimate) -> str:
    spec = result.spec
    name = {"masking": spec.masking_method, "ngrams": ""}.get(member, "BETO")
    published = PAPER_F1.get(spec.data, {}).get(name)
    if published is None or spec.keep or spec.drop:
        return ""
    standing = "ours is below" if f1.high < published else "a tie"
    standing = "ours is above" if f1.low > published else standing
    return f"{published:.2f}{' (BETO)' if name == 'BETO' else ''}: {standing}"


def f1_scores(results: Sequence[DetectResult]) -> pd.DataFrame:
    """Runs with a transformer first, then the masking methods in the paper's order."""
    rows = []
    for result in sorted(
        results, key=lambda r: -1 if r.spec.has_transformer else METHODS.index(r.spec.method)
    ):
        shared = {"tested by": protocol(result.spec), "n": result.texts}
        for member in result.members:
            f1 = result.f1(member)
            rows.append(
                {"detector": member_title(result.spec, member), **shared, **f1._asdict()}
                | {"the paper": _against_paper(result, member, f1)}
            )
        if result.spec.has_transformer:
            rows.append({"detector": ORACLE, **shared, **result.oracle_f1()._asdict()})
    table = pd.DataFrame(rows).fillna("")
    return table if any(table["the paper"]) else table.drop(columns="the paper")


def joined(table: pd.DataFrame, heading: str, style: str, value: str = "value") -> pd.DataFrame:
    """The value and its interval in one column, in the value's place."""
    estimates = table[[value, "low", "high"]].to_numpy()
    shown = table.assign(**{value: [with_range(row, style) for row in estimates]})
    return shown.drop(columns=["low", "high"]).rename(columns={value: f"{heading} (95% interval)"})


def shown_f1(table: pd.DataFrame) -> pd.DataFrame:
    return joined(table, "macro F1", ".3f")


def relfreq_words(result: DetectResult, hidden: Collection[str]) -> pd.DataFrame:
    counts = result.word_counts()
    counts = counts[~counts["word"].isin(hidden) & (counts["z"] != 0)]
    leaning = counts["z"] > 0
    table = pd.DataFrame(
        {
            "label": leaning.astype(int),
            "word": counts["word"],
            "in this class": counts["count_1"].where(leaning, counts["count_0"]),
            "in the other": counts["count_0"].where(leaning, counts["count_1"]),
            "z": counts["z"].abs(),
        }
    )
    ranked = table.sort_values("z", ascending=False, kind="stable")
    return ranked.groupby("label").head(LISTED_WORDS)


def errors(result: DetectResult) -> pd.DataFrame:
    names = {member: member_title(result.spec, member) for member in result.members}
    both = f"{ORACLE}: wrong where RelFreq and the transformer both are"
    return result.errors().replace({"detector": names | {"oracle": both}})


def shown_overlap(table: pd.DataFrame) -> pd.DataFrame:
    leads = table[["lead", "lead_low", "lead_high"]].to_numpy()
    shown = joined(table[["top", "n", "value", "low", "high"]], "kept words among them", ".0%")
    shown["by chance"] = [f"{chance:.0%}" for chance in table["chance"]]
    shown["lead over chance"] = [with_range(lead, "+.1%") for lead in leads]
    return shown.rename(columns={"top": "a text's most attended words", "n": "texts"})


def shown_reliability(table: pd.DataFrame) -> pd.DataFrame:
    bands = [f"{low:.0%} to {high:.0%}" for low, high in table[["from", "to"]].to_numpy()]
    shown = table.assign(to=bands, stated=[f"{stated:.0%}" for stated in table["stated"]])
    shown = shown.drop(columns="from").rename(columns={"to": "probability", "stated": "its mean"})
    return joined(shown, "right", ".0%")


def with_class_names(table: pd.DataFrame, result: DetectResult) -> pd.DataFrame:
    names = dict(enumerate(corpora.describe(result.spec.data).classes))
    return table.assign(label=table["label"].map(names))
