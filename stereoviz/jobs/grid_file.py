"""A TOML file of many requests (docs/grids.md)."""

import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, get_origin

from stereoviz.errors import UserError
from stereoviz.runs.specs import SPECS, Spec

MAX_REQUESTS = 10_000
# Lists that multiply a table's requests, and the option that each entry fills.
_AXES = {"models": "model", "data": "data", "seeds": "seed"}
# Options that multiply them too when they are lists, but that other requests do not inherit.
_CHOICES = ("benchmark", "ranking", "prune")
# Options that a table can fill with another request, and that request's usual kind.
_NEEDS = {"run": "probe", "ranking": "probe", "prune": "prune"}


@dataclass(frozen=True)
class Request:
    kind: str
    options: dict[str, Any]
    needs: dict[str, "Request"]

    def spec(self, answer: Callable[[str, "Request"], Any]) -> Spec:
        """`answer` gives the value of an option that depends on another request."""
        answers = {option: answer(option, other) for option, other in self.needs.items()}
        return SPECS[self.kind](**self.options, **answers)

    @property
    def title(self) -> str:
        options = [f"{name}={value}" for name, value in self.options.items()]
        needs = [f"{name}=({other.title})" for name, other in self.needs.items()]
        return " ".join([self.kind, *options, *needs])


def read(path: Path) -> list[Request]:
    """Every request is checked here, so that a mistake does not surface hours in."""
    try:
        top = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UserError(f"{path} cannot be read as a TOML file ({error}).") from error
    tables = top.pop("runs", [{}])
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise UserError(f"{path}: start each table of runs with [[runs]].")
    requests: list[Request] = []
    for number, table in enumerate(tables, start=1):
        try:
            for request in _expand(top | table):
                _placeholder("", request)
                requests.append(request)
                if len(requests) > MAX_REQUESTS:
                    raise UserError(f"A grid holds at most {MAX_REQUESTS:,} runs. Split the file.")
        except UserError as error:
            place = f"{path}, [[runs]] table {number}" if table else path
            raise UserError(f"{place}: {error}") from None
    return requests


def _placeholder(option: str, request: Request) -> Any:
    """Check a request without running it, and return a dummy for the option that it fills."""
    request.spec(_placeholder)
    return ("0.0",) if option == "prune" else "probe-0000000000"


def _known(kind: Any) -> str:
    if not isinstance(kind, str) or kind not in SPECS:
        raise UserError(f"kind must be one of: {', '.join(SPECS)}.")
    return kind


def _expand(table: dict[str, Any]) -> Iterator[Request]:
    options = {key.replace("-", "_"): value for key, value in table.items()}
    kind = _known(options.pop("kind", "probe"))
    axes = {}
    for axis, option in _AXES.items():
        if axis in options and not _takes_list(kind, axis):
            values = options.pop(axis)
            axes[option] = values if isinstance(values, list) else [values]
            if not axes[option]:
                raise UserError(f"{axis} is empty.")
    choices = {name: options[name] for name in _CHOICES if _is_choice(name, options.get(name))}
    for cell in _combinations(axes):
        for chosen in _combinations(choices):
            yield _request(kind, options | chosen, cell)


def _takes_list(kind: str, option: str) -> bool:
    """Whether the option is itself a list, as `data` is for `words`, and so multiplies nothing."""
    field = SPECS[kind].model_fields.get(option)
    return field is not None and get_origin(field.annotation) is tuple


def _is_choice(option: str, value: Any) -> bool:
    """A `prune` list of strings is one mask."""
    return isinstance(value, list) and any(option != "prune" or type(v) is dict for v in value)


def _combinations(lists: dict[str, list[Any]]) -> Iterator[dict[str, Any]]:
    return (dict(zip(lists, values, strict=True)) for values in product(*lists.values()))


def _request(kind: str, options: dict[str, Any], cell: dict[str, Any]) -> Request:
    """Of its cell's model, data and seed, a request takes those that its command takes."""
    takes = [name for name in SPECS[kind].option_names() if not _takes_list(kind, name)]
    own = {name: value for name, value in cell.items() if name in takes}
    needs = {}
    inherited = cell | ({"model": options["model"]} if "model" in options else {})
    for name, value in options.items():
        if name in _NEEDS and isinstance(value, dict):
            others = {key: option for key, option in value.items() if key != "kind"}
            needs[name] = _request(_known(value.get("kind", _NEEDS[name])), others, inherited)
        else:
            own[name.replace("-", "_")] = value
    return Request(kind, own, needs)
