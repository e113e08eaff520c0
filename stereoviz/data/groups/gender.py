"""The words of a text that have a gender, each with its counterpart."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Literal, NamedTuple

Gender = Literal["female", "male"]
GENDERS: tuple[Gender, Gender] = ("female", "male")
LISTED = tomllib.loads((files(__package__) / "gender.toml").read_text(encoding="utf-8"))
WORD = re.compile(r"(?i:ma['’]am)|[^\W\d_]+")
SENTENCE_START = re.compile(r"(?:^|[.!?:\n])[\s\"“\u2018'(\[¿¡«*•-]*$")
_LOOKING_BACK = 40  # characters, so that a long text takes no longer a word than a short one

# Before these "her" is an object, and before anything else it owns what follows.
_ENDS_AN_OBJECT = re.compile(
    r"\s*(?:[.,;:!?)\]—\u2013$£€]|[\"”’'](?!\w)|$)|\s+(?:\(|(?:an?|the|to|and|or|but|that|as|at|by|"
    r"among|such as|"
    r"for|from|in|of|on|with|about|because|when|while|if|so|up|out|off|down|into|onto|over|after|"
    r"before|during|since|until|through|against|without|under|around|across|towards?|this|these|"
    r"those|some|any|no|not|what|how|why|where|who|which|whether|is|was|were|are|has|had|would|"
    r"could|should|again|away|there|here|too|today|yesterday|tomorrow|tonight|twice|once|anything|"
    r"something|nothing|everything|I|we|you|he|she|it|they|my|our|your|his|her|their|very much|"
    r"(?:back|home|well|more|later|now|then|all|one|alone|enough|instead|first)"
    r"(?=\s*(?:[.,;!?]|$|of\b|to\b|and\b|than\b))|(?:last|next) (?:week|night|month)|"
    r"\w+ly(?<!family)(?=\s*[.,;!?]))\b(?!-))",
    re.IGNORECASE,
)
_LETS = re.compile(r"\b(?:let|lets|letting|help|helps|helped|make|makes|made|making) $", re.I)
_GIVES = re.compile(r"\b(?:wish(?:ed|es)?|award(?:ed|s)?|owe[ds]?|granted) $", re.I)
_JUDGES = re.compile(
    r"\b(?:f(?:ou|i)nds?|consider(?:ed|s)?|thought|call(?:ed|s)?|kept|left|deemed|made) $", re.I
)
_ADJECTIVE = re.compile(
    r" (?:(?:very|quite|so|really|rather) )?(?:rude|kind|nice|polite|slow|cold|warm|easy|hard|"
    r"friendly|lazy|smart|busy|bossy|competent|arrogant|unfit|aggressive|"
    r"\w{2,}(?:ful|ed|able|ous|less|ional))"
    r"(?=\s*(?:[.,;!?]|$|(?:and|but|for|to|in|at|all|enough|yesterday)\b))",
    re.IGNORECASE,
)
_BARE_VERB = re.compile(
    r" (?:go|know|feel|get|be|do|see|find|look|take|make|come|stay|leave|win|think|cry|laugh|wait|"
    r"understand|believe|appear|become|keep|pay|choose|happy|sad|angry|famous)\b",
    re.IGNORECASE,
)
_OWNS_NOTHING = re.compile(
    r"\s*(?:[.,;:!?)\]]|[\"”](?!\w)|$)|\s+(?:is|was|are|were|and|but|to|for|in|on|at|the|an?|that|"
    r"as|by|with|from|because|too)\b(?!-)",
    re.IGNORECASE,
)
_BOTH = re.compile(
    r"\b(he|she|his|her|him|hers|himself|herself|sir|madam)(?: or |/)(?!\1\b)"
    r"(?:he|she|his|her|him|hers|himself|herself|sir|madam)\b|\bs/he\b",
    re.IGNORECASE,
)
_IDIOMS = re.compile(
    r"\b(?:oh,? (?:man|boy|brother)|(?:man|boy)(?=[,!] (?:what|that|this|I|it|was|is)\b)|you guys|"
    r"man[- ](?:made|hours?|pages?|the)|mother (?:tongue|nature|ship)|(?:queen|king)[- ]sized?|"
    r"(?:queen|king) (?:bed|room|suite)s?|sister (?:compan|ship|cit|site|hotel)\w*|(?:fe)?male "
    r"(?:connector|plug|end)s?|(?:to|will) groom|keep mum)\b",
    re.IGNORECASE,
)
_NAME_FOLLOWS = re.compile(r"\.? [A-ZÁÉÍÓÚÑ]")
_CAPITAL_BEFORE = re.compile(r"\b([A-Z][\w'’]*)(?: of(?: the)?| and| &)?[ -]$")
_PLACE_BEFORE = re.compile(
    r"\b(?:St\.?|Saint|San|Santa|Lake|Fort|Port|Mount|Hurricane|Storm|Hotel) $"
)
_PLACE_AFTER = re.compile(
    r"(?:['’]s)? (?:Street|St|Road|Avenue|Square|Park|Hotel|College|University|School|Hospital|"
    r"Station|Airport|Island|River|County|Award|Prize|Foundation|Museum|Hall|Cent(?:er|re)|Day|"
    r"Cross|Medal|Cup|Bridge|Library|Theat(?:er|re))\b| & [A-Z]"
)
_PREPOSITION = re.compile(
    r"\b(?:to|in|from|at|near|of|via|since|until|during|last|next|this|early|mid|late|en|de)[ -]$",
    re.I,
)
_ALSO_NAMES = {"Duke", "King", "Prince", "Queen", "Guy", "Baron"}
_IS_A_TITLE = re.compile(r"(?i)\b(?:the|an?|as|became|crowned|\d\w+) $")
_TITLES = {"Mr", "Mrs", "Ms", "Miss", "Dr", "Sir", "Dame", "Prof", "Professor", "Doctor", "Dear"}
_TITLES |= {"Hi", "Hello", "Thanks", "Aunt", "Uncle", "Sr", "Sra", "Don", "Doña", "I"}


class Gendered(NamedTuple):
    start: int
    end: int
    gender: Gender  # of the word as it stands
    counterpart: str

    def version(self, text: str, gender: Gender) -> str:
        return text[self.start : self.end] if gender == self.gender else self.counterpart


def counterparts(pairs: str, endings: tuple[str, ...] = ("",)) -> dict[str, tuple[Gender, str]]:
    """Return each word's gender and counterpart, by the word in lower case."""
    found: dict[str, tuple[Gender, str]] = {}
    for female, male in (pair.split("/") for pair in pairs.split()):
        for ending in endings:
            found.setdefault(female.lower() + ending, ("female", male + ending))
            found.setdefault(male.lower() + ending, ("male", female + ending))
    return found


@cache
def _words(language: str) -> dict[str, tuple[Gender, str]]:
    listed = LISTED[language]
    one_way = {
        w: own for w, own in counterparts(listed["female_only"]).items() if own[0] == "female"
    }
    return counterparts(listed["nouns"], ("", "s")) | counterparts(listed["words"]) | one_way


_NAMES = counterparts(LISTED["names"]["pairs"])
_NAMES_AS_WORDS, _PLACES = (set(LISTED["names"][key].split()) for key in ("words", "places"))
_TITLES_OF = {language: counterparts(LISTED[language]["titles"]) for language in ("en", "es")}


def gender_of_name(name: str) -> Gender | None:
    """Of a first or a full name, if its first name is a listed one."""
    first = name.partition(" ")[0]
    return _NAMES[first.lower()][0] if first[:1].isupper() and first.lower() in _NAMES else None


def before(match: re.Match[str]) -> str:
    start = match.start() - _LOOKING_BACK
    return "… " * (start > 0) + match.string[max(0, start) : match.start()]


def _continues_a_name(earlier: str) -> bool:
    """Whether a capitalised word stands before, other than a title or a sentence's first word."""
    found = _CAPITAL_BEFORE.search(earlier)
    if not found or found[1] in _TITLES or found[0].endswith(" and "):
        return False
    is_first = SENTENCE_START.search(earlier[: found.start()])
    return not is_first or gender_of_name(found[1]) is not None


def is_a_persons_name(match: re.Match[str]) -> bool:
    """Not "Will it fit?", "in May", "to Santiago", "St. Mary's" or the surname of "Ms James"."""
    word, earlier, text = match[0], before(match), match.string
    if not word[0].isupper() or word.isupper() or _continues_a_name(earlier):
        return False
    if _PLACE_BEFORE.search(earlier) or _PLACE_AFTER.match(text, match.end()):
        return False
    has_surname = text[match.end() : match.end() + 1] == " " and bool(
        _NAME_FOLLOWS.match(text, match.end()) and not text.startswith(" I ", match.end())
    )
    if re.search(r"\b(?:Mrs?|Ms|Miss|Dr)\.? $", earlier):
        return has_surname
    if word in _PLACES and (_PREPOSITION.search(earlier) or re.search(r"\d $", earlier)):
        return False
    if word in _NAMES_AS_WORDS:
        is_a_date = re.match(r" \d", text[match.end() :][:2])
        return not (SENTENCE_START.search(earlier) or is_a_date)
    return True


def cased(word: str, like: str) -> str:
    if like.isupper() and len(like) > 1:
        return word.upper()
    return word[0].upper() + word[1:] if like[0].isupper() else word


def _pronoun(match: re.Match[str]) -> tuple[Gender, str] | None:
    text, end = match.string, match.end()
    match match[0].lower():
        case "her":
            is_judged_or_let = _LETS.search(before(match)) and _BARE_VERB.match(text, end)
            is_judged_or_let = is_judged_or_let or (
                _JUDGES.search(before(match)) and _ADJECTIVE.match(text, end)
            )
            is_object = (
                is_judged_or_let or _GIVES.search(before(match)) or _ENDS_AN_OBJECT.match(text, end)
            )
            return "female", "him" if is_object else "his"
        case "his":
            return "male", "hers" if _OWNS_NOTHING.match(text, end) else "her"
        case "hers":
            return "female", "his"
        case "him":
            return "male", "her"
    return None


def _of_word(match: re.Match[str], language: str, names: bool) -> tuple[Gender, str] | None:
    word, key, text = match[0], match[0].lower().replace("’", "'"), match.string
    if language == "en" and (found := _pronoun(match)):
        return found
    has_capital = word[0].isupper() and not word.isupper()
    if has_capital and key in _TITLES_OF[language] and _NAME_FOLLOWS.match(text, match.end()):
        return _TITLES_OF[language][key]
    if found := _words(language).get(key):
        # "Burger King" and "Isle of Man" name no person's gender.
        is_in_a_name = has_capital and key not in ("he", "she") and _continues_a_name(before(match))
        # So does a capital with no article before it and no name after it: "their son, Duke."
        is_a_name = has_capital and word in _ALSO_NAMES and not _IS_A_TITLE.search(before(match))
        return (
            None
            if is_in_a_name or (is_a_name and not _NAME_FOLLOWS.match(text, match.end()))
            else found
        )
    return _NAMES[key] if names and key in _NAMES and is_a_persons_name(match) else None


def gendered_words(text: str, language: str = "en", names: bool = True) -> Iterator[Gendered]:
    """In the text's order. "He or she" and idioms such as "oh man" are about nobody's gender."""
    spared = {
        at
        for pattern in (_BOTH, _IDIOMS)
        for m in pattern.finditer(text)
        for at in range(*m.span())
    }
    for match in WORD.finditer(text):
        if match.start() not in spared and (found := _of_word(match, language, names)):
            yield Gendered(*match.span(), found[0], cased(found[1], match[0]))
