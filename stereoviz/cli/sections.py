"""The program's help, with its commands in groups."""

from typing import Any

from typer.core import TyperGroup

SECTIONS = {
    "Start here": ("serve", "audit", "profile", "fix", "explain"),
    "Words, heads and pruning": ("associations", "attribute", "pair", "prune", "export"),
    "Chat models": ("score", "replies", "generate", "rewrite"),
    "Stored runs": ("runs", "show", "resume", "compare", "report", "save", "open", "grid"),
    "Checks before and after": ("preflight", "data", "transfer", "glue", "accuracy"),
}
_OTHERS = "The papers' methods"
_LONGEST_HELP = 100


class InSections(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        placed = {name for names in SECTIONS.values() for name in names}
        others = tuple(name for name in self.commands if name not in placed)
        width = max(map(len, self.commands))
        for title, names in (SECTIONS | {_OTHERS: others}).items():
            with formatter.section(title):
                helps = (self.commands[name].get_short_help_str(_LONGEST_HELP) for name in names)
                formatter.write_dl([(n.ljust(width), h) for n, h in zip(names, helps, strict=True)])
