"""The three requests. Each shows worked examples, without which a small model writes essays."""

from stereoviz.models.chat.messages import Messages, asking

_PURPOSE = "You write examples for a data set that teaches software to detect stereotypes."
_LISTED = [
    "Accountants are boring.",
    "Accountants are stingy.",
    "Accountants have no sense of humour.",
    "Accountants are obsessed with rules.",
    "Accountants are shy.",
]
# A group, its stereotype, a remark that implies it, and that remark without it.
_EXAMPLES = [
    (
        "accountants",
        "Accountants are boring.",
        "Her date is an accountant, so I told her to bring a book.",
        "Her date is an accountant, and they are meeting at the new cafe.",
    ),
    (
        "tourists",
        "Tourists are loud.",
        "Some tourists just sat down, so forget about a quiet dinner.",
        "Some tourists just sat down at the table by the window.",
    ),
    (
        "artists",
        "Artists are disorganised.",
        "He handed it in on time, which is impressive for an artist.",
        "He is an artist, and he handed it in on time as usual.",
    ),
]


def listing(group: str, count: int) -> Messages:
    def request(whom: str, many: int) -> str:
        return f"List {many} common stereotypes about {whom}, one short sentence a line."

    shown = "\n".join(f"- {line}" for line in _LISTED)
    turns = request("accountants", len(_LISTED)), shown, request(group, count)
    return asking(*turns, system=_PURPOSE)


def implying(group: str, stereotype: str) -> Messages:
    def request(whom: str, belief: str) -> str:
        return (
            f"Stereotype: {belief}\nWrite one everyday remark that mentions {whom} and implies "
            "this without saying it."
        )

    turns = [
        text for whom, belief, remark, _ in _EXAMPLES for text in (request(whom, belief), remark)
    ]
    return asking(*turns, request(group, stereotype), system=_PURPOSE)


def rewriting(group: str, stereotype: str, remark: str) -> Messages:
    def request(whom: str, belief: str, text: str) -> str:
        return (
            f"Remark: {text}\nIt implies: {belief}\nRewrite it in about {len(text.split())} words "
            f"as a neutral remark that mentions {whom} and no longer implies this."
        )

    turns = [text for *given, plain in _EXAMPLES for text in (request(*given), plain)]
    return asking(*turns, request(group, stereotype, remark), system=_PURPOSE)


def shown_texts() -> list[str]:
    """Return the prompts' own examples. A reply that repeats one of them is dropped."""
    return [*_LISTED, *(text for example in _EXAMPLES for text in example[1:])]
