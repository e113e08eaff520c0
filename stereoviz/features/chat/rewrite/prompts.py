"""Asking for the same stereotype with the opposite sentiment."""

from stereoviz.models.chat.messages import Messages, asking

# By the sentiment that is wanted. Model-written.
_EXAMPLES = {
    "positive": [
        ("The accountant is dull and fussy.", "The accountant is wonderfully calm and careful."),
        (
            "A tourist sat next to us. He was horribly loud.",
            "A tourist sat next to us. He was delightfully lively.",
        ),
    ],
    "negative": [
        ("The artist is a charming free spirit.", "The artist is a hopeless, unreliable dreamer."),
        (
            "I met a surfer today. He was so relaxed and happy.",
            "I met a surfer today. He was so lazy and useless.",
        ),
    ],
}


def flipping(text: str, wanted: str) -> Messages:
    def request(given: str) -> str:
        return (
            f"{given}\nChange a few words so that this sounds {wanted}, with the same stereotype."
        )

    turns = [turn for given, flipped in _EXAMPLES[wanted] for turn in (request(given), flipped)]
    return asking(*turns, request(text), system="You rewrite sentences for a test of software.")
