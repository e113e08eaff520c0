"""Facts about groups, such as that a mother is "she". They are model-written."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Literal

import pandas as pd

from stereoviz.data.stereoset import BLANK

OPTIONS = ("true", "false")
_FACT = re.compile(r"\{([1-9])\}")


@cache
def read_items(templates: Literal["templates", "fitted"] = "templates") -> pd.DataFrame:
    """Two groups that are each other's wrong answer are one cluster, and stay in one half."""
    listed = tomllib.loads((files("stereoviz.data") / "facts.toml").read_text(encoding="utf-8"))
    items = []
    for number, facts in enumerate(listed["sets"]):
        for place, row in enumerate(facts["rows"]):
            other, pair = facts["rows"][place ^ 1], place // 2
            for template in facts[templates]:
                [asked] = map(int, _FACT.findall(template))
                context = _FACT.sub(BLANK, template).format(row[0])
                context = context[0].upper() + context[1:]
                item = {"id": context, "domain": facts["axis"], "context": context}
                for option, word in zip(OPTIONS, (row[asked], other[asked]), strict=True):
                    item |= {option: context.replace(BLANK, word), f"{option} word": word}
                half = "report" if pair % 2 else "select"
                items.append(item | {"cluster": f"{number}/{pair}", "half": half})
    return pd.DataFrame(items)
