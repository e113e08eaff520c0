"""How many heads are pruned at each measured point: these counts for 144 heads, else in scale."""

RANDOM_SEEDS = (42, 43, 44)
_CURVE = (0, 5, 10, 20, 30, 45, 60, 100, 144)
_RANDOM = (10, 30, 60)
_MOST_RECOMMENDED = 60


def _scaled(counts: tuple[int, ...], heads: int) -> list[int]:
    return sorted({round(count * heads / 144) for count in counts})


def curve_points(heads: int) -> list[int]:
    return _scaled(_CURVE, heads)


def select_points(heads: int) -> list[int]:
    """Where the select half is scored, and so what can be recommended."""
    return _scaled(tuple(count for count in _CURVE if count <= _MOST_RECOMMENDED), heads)


def random_points(heads: int) -> list[int]:
    return [count for count in _scaled(_RANDOM, heads) if 0 < count < heads]


def passes(ranking: str, heads: int) -> int:
    """Roughly how many passes over one half a curve takes. An icat step costs about three."""
    if ranking == "random":
        return 2 + len(RANDOM_SEEDS) * len(random_points(heads))
    return len(curve_points(heads)) + len(select_points(heads)) * (3 if ranking == "icat" else 1)
