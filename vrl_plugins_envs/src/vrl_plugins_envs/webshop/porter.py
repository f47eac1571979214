"""Porter's stemmer as in his reference implementation, which is the one that Lucene has.

Snowball's `porter` differs from it. NLTK's matches, but takes longer to import than the whole shop
takes to open.
"""

import re

_STEP_2 = {
    "ational": "ate", "tional": "tion", "enci": "ence", "anci": "ance", "izer": "ize",
    "bli": "ble", "alli": "al", "entli": "ent", "eli": "e", "ousli": "ous", "ization": "ize",
    "ation": "ate", "ator": "ate", "alism": "al", "iveness": "ive", "fulness": "ful",
    "ousness": "ous", "aliti": "al", "iviti": "ive", "biliti": "ble", "logi": "log",
}  # fmt: skip
_STEP_3 = {
    "icate": "ic", "ative": "", "alize": "al", "iciti": "ic", "ical": "ic", "ful": "", "ness": "",
}  # fmt: skip
_STEP_4 = {
    "al": "", "ance": "", "ence": "", "er": "", "ic": "", "able": "", "ible": "", "ant": "",
    "ement": "", "ment": "", "ent": "", "ion": "", "ou": "", "ism": "", "ate": "", "iti": "",
    "ous": "", "ive": "", "ize": "",
}  # fmt: skip
_PLURAL = re.compile(r"(?:(?<=ss)es|(?<=i)es|(?<!s)s)\Z")
_STEPS = [
    (rules, tuple(rules), least) for rules, least in ((_STEP_2, 1), (_STEP_3, 1), (_STEP_4, 2))
]


def stem(word: str) -> str:
    if len(word.encode("utf-16-le")) <= 4:  # two characters, as Java counts them
        return word
    if word.endswith("s"):
        word = _PLURAL.sub("", word)
    if word.endswith(("ed", "ing")):
        word = _without_tense(word)
    if word.endswith("y") and "v" in _shape(word[:-1]):
        word = word[:-1] + "i"
    for rules, suffixes, least in _STEPS:
        if word.endswith(suffixes):
            suffix = next(filter(word.endswith, suffixes))
            root = word.removesuffix(suffix)
            if _measure(root) >= least and (suffix != "ion" or root.endswith(("s", "t"))):
                word = root + rules[suffix]
    if word.endswith("e") and _measure(word[:-1]) > 0 and not _is_short(word[:-1]):
        word = word[:-1]
    return word[:-1] if word.endswith("ll") and _measure(word) > 1 else word


def _without_tense(word: str) -> str:
    if word.endswith("eed"):
        return word[:-1] if _measure(word[:-3]) else word
    root = word[:-2] if word.endswith("ed") else word[:-3]
    shape = _shape(root)
    if "v" not in shape:
        return word
    if root[-2:-1] == root[-1] and shape[-1] == "c":
        return root if root[-1] in "lsz" else root[:-1]
    return root + "e" if root.endswith(("at", "bl", "iz")) or _is_short(root) else root


def _shape(word: str) -> str:
    """Return a `v` for each vowel and a `c` for anything else. After a consonant, y is a vowel."""
    shape = ""
    for letter in word:
        shape += "v" if letter in "aeiou" or (letter == "y" and shape.endswith("c")) else "c"
    return shape


def _measure(word: str) -> int:
    return _shape(word).count("vc")


def _is_short(word: str) -> bool:
    shape = _shape(word)
    return shape.count("vc") == 1 and shape.endswith("cvc") and word[-1] not in "wxy"
