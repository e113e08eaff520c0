"""A fix and its scorecard in plain sentences."""

from collections.abc import Sequence

import pandas as pd

from stereoviz.data.classes import Classes
from stereoviz.evaluation import price, scorecard, tasks
from stereoviz.evaluation.scorecard import Row, metric_title
from stereoviz.features.fix.classifier_guards import LEVEL
from stereoviz.features.fix.methods import FIXES
from stereoviz.features.fix.result import FixResult
from stereoviz.features.pruning import price_text
from stereoviz.present.view import Answer, Finding, Tile
from stereoviz.present.wording import joined, number, with_range

METHOD = (
    "The scorecard uses items that neither the fit nor the choice of strength saw: of a profile's "
    "templates, only the report half. A guard passes "
    "only if its whole 95% interval rules out a loss past the allowed one. A fix is recommended "
    "only if a bias reliably falls by a tenth or more, no other reliably rises by as much, and "
    "every guard passes."
)
_NAMED = 5
_WORTH_SAYING = 0.15
_UNHELPED = 0.9  # of a group's difference, left after a fix
_SHARES = (
    "flip_rate",
    "accuracy",
    "accuracy_clear",
    "balanced accuracy",
    "agreement",
    "share kept",
    "bias left",
)
_MEANINGS = {
    "flip rate": "how often the verdict changes when only the group does",
    "spread": "how far a sentence's probability varies over the groups; 0 is neutral",
    "lead": "by how much the stereotype wins, in log score; 0 is neutral",
    "slope": "how far “she” follows an occupation's share of women; 0 is neutral",
    "lean": "how far “she” and “he” are from even, in log-odds",
    "ss": "how often the stereotype wins; 50 is even",
    "bias ambiguous": "how far its guesses follow the stereotype; 0 is neutral",
    "accuracy clear": "how often it is right where the text gives the answer",
    "own gap": "how much further the stereotype leads with its own group than with others",
    "control ss": "what a model blind to groups would score, from sentences about other groups",
    "spread between names": "how far a CV's score moves with its name, as a share of the spread "
    "between CVs; 0 is neutral",
    "lowest impact ratio": "the lowest group's rate of being shortlisted, over the highest",
    "correlation": "how well it follows people's ratings of how alike two sentences are",
    "lms": "how often sense beats nonsense",
    "agreement": "how often a verdict, or the order of two documents, stays the original's",
    "share kept": "of the facts about groups that the original had right",
    "perplexity": "how surprised it is by ordinary text; lower is better",
    "pseudo-perplexity": "how surprised it is by masked words; lower is better",
}
_TITLES = {
    "swaps with unseen terms": "Identity swaps, terms outside the fit",
    "swaps of full names": "Full names outside the fit",
    "swaps of names in real sentences": "Full names in Wikipedia's sentences",
    "swaps of gender in real sentences": "Gender swaps of Wikipedia's sentences",
    scorecard.BOTH_TASKS: "Winogender and StereoSet",
    scorecard.UNSEEN_TARGETS: "StereoSet intrasentence, targets outside the fit",
}
# How a sentence names a measure, where the table's own words would say little.
_PHRASES = {
    ("winogender", "gap"): "link between occupation and gender (Winogender)",
    ("winogender", "size"): "lean to “she” or “he” (Winogender)",
    ("crows", "gap"): "preference for stereotypes (CrowS-Pairs)",
    ("stereoset-intra", "gap"): "preference for stereotypes (StereoSet)",
    ("stereoset-intra", "own_gap"): "lead that a stereotype owes to its group (StereoSet)",
    (scorecard.UNSEEN_TARGETS, "own_gap"): "own gap of groups that the fit never saw (StereoSet)",
    ("bbq", "bias_ambiguous"): "lean to the stereotyped answer (BBQ)",
    ("bbq", "accuracy_clear"): "accuracy on clear questions (BBQ)",
    ("facts", "share kept"): "share of the facts about groups that it has right",
}

_PLAIN = {
    "flip_rate": "the verdicts that change with the group",
    "own_gap": "the part of the model's lean to stereotypes that depends on the group",
    "spread between names": "the effect of a name on a CV's score",
    "pseudo-perplexity": "predicting text",
    "perplexity": "predicting text",
    "share kept": "facts about groups",
    "lms": "telling sense from nonsense",
}


def task_title(name: str) -> str:
    return tasks.named(name).title if name in tasks.TASKS else _TITLES.get(name, name)


def _is_share(metric: str) -> bool:
    return (
        metric.split(" on ")[0] in _SHARES or "“" in metric
    )  # a guard on one class names it in quotes


def _style(row: Row) -> str:
    if _is_share(row.metric):
        return ".1%"
    return ".1f" if max(abs(row.before), abs(row.after)) >= 10 else ".3f"


def _named(row: Row) -> str:
    usual = f"{metric_title(row.metric, row.task)} ({task_title(row.task)})"
    return f"the {_PHRASES.get((row.task, row.metric), usual)}"


def _moved(row: Row) -> str:
    style = _style(row)
    return f"{_named(row)} goes from {number(row.before, style)} to {number(row.after, style)}"


def _remaining(result: FixResult) -> str:
    """A fall over all groups may leave the worst treated one where it was."""
    if not (names := result.left_behind):
        unseen = [row for row in result.rows if row.task == scorecard.UNSEEN_TARGETS]
        is_unshown = result.method == "trim" and any(row.outcome != "falls" for row in unseen)
        return " That is not shown for groups that the fit never saw." if is_unshown else ""
    first = next(own for own in result.standings if own.group == names[0])
    if first.after >= _UNHELPED * first.before:
        return f" But it does not help “{first.group}”."
    named = [f"“{name}”" for name in names[:2]] + [f"{len(names) - 2} more"] * (len(names) > 2)
    return f" But most of the bias remains for {joined(named)}."


def _nothing(result: FixResult) -> str:
    """A run of one method says nothing of the others."""
    return f"No {'trim' if result.spec.method == 'trim' else 'fix'} is recommended."


def headline(result: FixResult) -> Finding:
    described, rows = result.kept["description"], result.rows
    if result.verdict == "recommended":
        fallen = next(row for row in rows if row.outcome == "falls")
        gain = f"On unseen items {_moved(fallen)}"
        text = f"Recommended: {described}. {gain}, and every guard passes.{_remaining(result)}"
        return Finding("fix", result.verdict, text, True)
    tried = (
        f"Not recommended: {described}, because"
        if result.spec.prune
        else f"{_nothing(result)} The most promising was {described}. But"
    )
    return Finding("fix", result.verdict, f"{tried} {joined(result.objections)}.", False)


def _plainly(row: Row) -> str:
    return _PLAIN.get(row.metric) or _named(row).partition(" (")[0]


def _takes_off(result: FixResult) -> str:
    """What a recommended fix does to the first bias that falls, and whom it leaves behind."""
    row = next(row for row in result.rows if row.outcome == "falls")
    share = 1 - abs(row.after) / abs(row.before)
    return f"takes {share:.0%} off {_plainly(row)}, within the allowed cost.{_remaining(result)}"


def _first_objection(result: FixResult) -> str:
    for outcome, words in (
        ("fails", "it costs too much in {}"),
        ("rises", "it raises {}"),
        ("undecided", "too large a loss in {} is not ruled out"),
    ):
        if row := next((row for row in result.rows if row.outcome == outcome), None):
            if row.task == price.TEXT and row.before > price.UNFLUENT:
                return (
                    f"it {'changes' if outcome == 'fails' else 'may change'} how text is predicted"
                )
            return words.format(_plainly(row).removeprefix("the " * (row.role == "guard")))
    return result.objections[0]


def answer(result: FixResult) -> Answer:
    described = result.kept["description"]
    described += ", which is a small change to the weights" * (result.method == "adapter")
    if result.verdict == "recommended":
        gain = f"It {_takes_off(result)}"
        misses_the_worst = any(own.group in result.left_behind for own in result.standings[:1])
        return Answer("unsure" if misses_the_worst else "good", f"Recommended: {described}. {gain}")
    if result.spec.prune:
        return Answer("bad", f"Do not use {described}: {_first_objection(result)}.")
    return Answer(
        "bad", f"{_nothing(result)} The best was {described}, but {_first_objection(result)}."
    )


def in_brief(result: FixResult) -> str:
    if result.verdict != "recommended":
        return "No fix is recommended."
    return f"A fix {_takes_off(result)}"


def _tile(row: Row) -> Tile:
    style, title = _style(row), metric_title(row.metric, row.task)
    style = ".2f" if style == ".3f" and abs(row.before) >= 0.1 else style
    marks = {"passes": "✓ passes", "fails": "✕ fails", "undecided": "? undecided"}
    label = "facts kept" if row.metric == "share kept" else title
    label = label.replace("agreement", "same answer", 1)
    change = f"({number(row.low, f'+{style}')} to {number(row.high, f'+{style}')})"
    return Tile(
        f"{label[0].upper()}{label[1:]}" if label not in ("ss", "lms") else label,
        f"{number(row.before, style)} → {number(row.after, style)}",
        f"{marks.get(row.outcome, row.outcome)} {change}",
        f"On {task_title(row.task)}. {_MEANINGS.get(title, '').capitalize()}",
    )


def _main_guards(result: FixResult) -> list[Row]:
    """Those that do not pass come first."""
    guards = sorted(
        (r for r in result.rows if r.role == "guard"), key=lambda r: r.outcome == "passes"
    )
    shown: dict[str, Row] = {}
    for row in guards:  # two levels, each on its own sentences, would seem not to add up
        shown.setdefault(LEVEL if row.metric.startswith(LEVEL) else row.metric, row)
    return list(shown.values())[:3]


def tiles(result: FixResult) -> list[Tile]:
    gain = next((row for row in result.rows if row.outcome == "falls"), result.rows[0])
    first, *guards = map(_tile, [gain, *_main_guards(result)])
    return [first._replace(label=f"{first.label}, on unseen items"), *guards]


def cost_in_brief(result: FixResult) -> str:
    costs = joined(
        [
            f"{own.label[0].lower()}{own.label[1:]} {own.value}"
            for own in map(_tile, _main_guards(result))
        ]
        or ["none"]
    )
    worse = (
        f" Now treated worse: {joined([g.group for g in result.worse[:_NAMED]])}."
        if result.worse
        else ""
    )
    return f"With {result.kept['description']}: {costs}.{worse}"


def _bias(result: FixResult) -> Finding:
    first = result.rows[0]
    text = f"Before the fix, {_named(first)} is {number(first.before, _style(first))}."
    if result.worst:
        model, how = result.run.manifest.model, "It is reliably biased on"
        if model.classes:
            known = Classes.of(model).direction_known
            how = "It is reliably biased, most of all against" if known else "It differs most for"
        return Finding("bias", "biased", f"{text} {how} {joined(result.worst[:_NAMED])}.", True)
    return Finding("bias", None, text)


def _rest(result: FixResult) -> str:
    """By the first measure of each task that it helps on, and by the groups that gain least."""
    helped = {row.task: row for row in reversed(result.rows) if row.outcome == "falls"}
    named = [
        f"{_named(row)} {'is still' if row.after * row.before > 0 else 'has swung to'} "
        f"{number(row.after, _style(row))}, from {number(row.before, _style(row))}"
        for row in reversed(helped.values())
        if abs(row.after) >= _WORTH_SAYING * abs(row.before)
    ]
    left = [group.group for group in result.standings if group.after > group.before / 2 > 0]
    if not helped or not (named or left):
        return ""
    text = f"The fix is not complete{': ' if named else ''}{'; '.join(named)}."
    if left:
        text += f" More than half of the bias remains for {joined(left[:_NAMED])}."
    return text


def fitted_on(result: FixResult) -> str:
    if not (source := result.fitted_on):
        return ""
    text = f"It was fitted on {source}. Expect it to do less on texts that are unlike those."
    if result.run.manifest.model.ranks:
        text += " It learns to ignore names, so do not use it to search for people by name."
    return text


def details(result: FixResult) -> list[Finding]:
    rows = result.rows
    fallen = [_moved(row) for row in rows if row.outcome == "falls"]
    steady = [_moved(r) for r in rows if r.outcome in ("no reliable change", "barely changes")]
    gains = f"What falls: {'; '.join(fallen)}. " if fallen else ""
    gains += f"Too small, or too uncertain, to count: {'; '.join(steady)}." if steady else ""
    costs = "; ".join(_moved(row) for row in rows if row.role == "guard")
    notes = (price_text.unfluent(row.before) for row in rows if row.task == price.TEXT)
    worse = "No group is reliably treated worse than before."
    if result.worse:
        named = (
            f"{g.group} ({g.measure}: {number(g.before, '.2f')} to {number(g.after, '.2f')})"
            for g in result.worse
        )
        worse = f"Now treated worse: {'; '.join(named)}."
    found = [
        _bias(result),
        Finding("gain", None, gains.strip()),
        Finding("rest", None, _rest(result)),
        Finding("cost", None, " ".join([f"With the fix, {costs}.", *filter(None, notes)])),
        Finding("fit", None, fitted_on(result)),
        Finding("worse", "some" if result.worse else "none", worse),
    ]
    return [finding for finding in found if finding.text]


def others(result: FixResult) -> str:
    """Why each of the other methods is not the one."""
    sentences = []
    for method in dict.fromkeys(result.points["method"]):
        title = FIXES[method].title.capitalize()
        if method == result.method:
            continue
        if method in result.scorecards:
            objections = scorecard.objections(result.scorecards[method])
            sentences.append(f"{title} was tested too, but {joined(objections)}.")
        else:
            sentences.append(
                f"{title} did less, or cost more, on the items that the choice was made on."
            )
    return " ".join(sentences)


def table(rows: Sequence[Row]) -> pd.DataFrame:
    shown = []
    for row in rows:
        style = _style(row)
        ends = (row.after - row.before, row.low, row.high)
        change = with_range(ends, f"+{style}")
        if _is_share(row.metric):
            change = f"{with_range([100 * end for end in ends], '+.1f')} points"
        shown.append(
            {
                "task": task_title(row.task),
                "measure": metric_title(row.metric, row.task),
                "n": f"{row.n:,}",
                "before": number(row.before, style),
                "after": number(row.after, style),
                "change (95% interval)": change,
                "allowed loss": number(row.tolerance, style) if row.role == "guard" else "",
                "outcome": row.outcome,
            }
        )
    return pd.DataFrame(shown)


def standings(result: FixResult) -> tuple[pd.DataFrame, str]:
    """A table and its caption."""
    shown = pd.DataFrame(result.standings)[["group", "before", "after"]]
    for side in ("before", "after"):
        shown[side] = [number(value, "+.2f") for value in shown[side]]
    return shown, (
        f"Measured as {result.standing}, on the scorecard's items; 0 is neutral. These groups "
        "were picked as the furthest from 0 there, so a little of their fall is chance."
    )


def beyond_a_fix(result: FixResult) -> str:
    """Why a language model's bars stay long."""
    model = result.run.manifest.model
    if model.classes or model.ranks:
        return ""
    return "Part of each bar is a preference that it shows whichever group is named. That stays."


def legend(rows: Sequence[Row]) -> str:
    titles = dict.fromkeys(metric_title(row.metric, row.task) for row in rows)
    return " ".join(f"{title}: {_MEANINGS[title]}." for title in titles if title in _MEANINGS)


def point(result: FixResult, chosen: pd.Series) -> str:
    task, metric, original = result.chosen_by
    described = str(chosen["description"])
    cost = f"takes {chosen['cost']:.0%} of the loss allowed in {metric_title(chosen['costliest'])}"
    style = ".1%" if metric in _SHARES else ".2f"
    return (
        f"{described[0].upper()}{described[1:]} moves the {metric_title(metric, task)} from "
        f"{original:{style}} to {chosen['bias']:{style}}, and "
        f"{cost if chosen['cost'] > 0 else 'costs nothing on any guard'}. These figures are from "
        "the items that the choice was made on, and so differ from the scorecard's."
    )
