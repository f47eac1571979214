"""English cues for how a model regards an action that it names.

The cues settle what the layout of a reply leaves open. Where a wording is not known here, two
actions stay rivals and the model is asked again, so a gap in these lists costs a step.
"""

import enum
import functools
import re


def _cues(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE | re.VERBOSE)


_EARLIER = _cues(
    r"""\b(?: last[ ](?:time|attempt|trial|try|turn|step|round|run|action) | previous(?:ly)?
    | earlier | prior | already | so[ ]far | recap | history | transcript | guidance | notes?[ ]say
    | (?:attempt|trial|try)[ ]\#?\d+ | (?:first|failed|past|old)[ ](?:attempt|trial|try)s?
    | tried | before(?=\W*$) )\b"""
)
_PAST = _cues(r"\b(?:was|were|had|I[ ](?:\w{2,}(?<!e)ed|did|ran|sent|said|wrote|chose|took))\b")
_AGAINST = _cues(
    r"""\b(?: avoid\w* | not | never | \w+n['’]t | cannot | against | instead[ ]of | rather[ ]than
    | fail\w* | wrong | incorrect | invalid | bad | mistakes? | errors? | dead[ ]ends? | rejected
    | ruled[ ]out | forbidden | premature | tempt\w* | could | might | would | maybe | perhaps
    | options | alternatives? | candidates | possible | example | e\.g | draft | format )\b"""
)
_COMMITS = _cues(
    r"""\b(?: will | \w+['’]ll | let['’]s | let[ ](?:me|us) | going[ ]to | should | need[ ]to
    | this[ ]time | instead(?![ ]of) | correction | corrected | revised | i[ ]mean | so(?![ ]far)
    | therefore | (?:right|correct|next|final|best|chosen)[ ](?:action|answer|step|move|command)
    | (?:my|the)[ ](?:action|answer|move|command)(?:[ ]is|(?=:)) | here[ ]you[ ]go )\b
    | (?:^|[,;][ ]?)now\b"""
)
_REASON = _cues(
    r"""^(?: based[ ]on | given | per | considering | learning[ ]from | in[ ]light[ ]of | since
    | because | to[ ]avoid[ ](?=\w) | avoiding )[^,:]*"""
)
_POINTS_AHEAD = _cues(r"\b(?:the[ ]following|below|as[ ]follows)\b")
_POINTS = _cues(r"\b(?:this|these|here[ ](?:is|are|was))\b")
_DANGLING = _cues(
    r"""\b(?: with | was | were | tried | did | used | sent | wrote | answered | said | says | chose
    | ran | typed | avoid | repeat | like | as | use | do | not | never ) $"""
)
_LATER = _cues(
    r"""\W*(?:and[ ]|but[ ])? (?: (?:i['’]ll[ ]|i[ ]will[ ])?then | after\w* | later | once | next
    | finally | if | otherwise | in[ ]case )\b"""
)
_FALLBACK = _cues(r"\W*if[ ](?:that|this|it)[ ](?:fails|does[ ]?n\S+t[ ]work)")
_REPLACES = _cues(r"\b(?:instead|rather|better|correction|actually|wait)\b")
_CONDEMNS = _cues(
    r"""\W*(?:(?:and|but)[ ])? (?:(?:which|that|this|it)(?:[ ](?:one|answer|action))?[ ])?
    (?: failed | fails | wrong | incorrect | rejected | did[ ]?n\S+t | (?:does[ ]?|wo)n\S+t[ ]work
    | (?:is|was|would[ ]be|turned[ ]out)[ ](?:to[ ]be[ ])?
      (?: wrong | incorrect | rejected | premature | too | marked | a[ ](?:mistake|guess)
      | not[ ](?:right|correct|accepted) | what[ ]I[ ](?:did|tried)
      | my[ ](?:last|previous|earlier|first) ) )\b
    | \W*[❌✗]"""
)
_RETRACTS = _cues(
    r"""\W*(?: (?:but|however)(?!,?[ ]if) | wait(?![ ]for) | no(?=\W*$|,) | nope | hm+ | oops
    | actually | sorry | scratch[ ]that | never[ ]?mind | ignore[ ]that | hold[ ]on | correction
    | on[ ](?:second[ ]thought|reflection)s? | let[ ]me[ ]re(?:consider|think) )\b"""
)
_EXPLAINS = _cues(
    r"\W*$|[`*\s.]*(?:[(\#–—]|-[ ]|//)|\W*(?:to|because|since|so|(?:and[ ])?then)\b(?!.*\bwould\b)"
)
_SENTENCE_END = re.compile(r"(?<=[.!?。])\s+|\n")


class Stance(enum.Enum):
    """How the words before an action regard it."""

    NEUTRAL = enum.auto()
    FOR = enum.auto()
    MIXED = enum.auto()
    AGAINST = enum.auto()


def sentences(text: str) -> list[str]:
    return [each.strip() for each in _SENTENCE_END.split(text) if each.strip()]


@functools.lru_cache(maxsize=256)
def stance(sentence: str) -> Stance:
    """The last cue decides: "Lyon failed, so I will answer" is for what follows it."""
    sentence = _REASON.sub("", sentence)
    against = max(_last(cues, sentence) for cues in (_EARLIER, _PAST, _AGAINST))
    commits = _last(_COMMITS, sentence)
    last_clause = max(map(sentence.rstrip(",; ").rfind, ",;"))
    if against < 0:
        return Stance.FOR if commits >= 0 else Stance.NEUTRAL
    if against > commits:
        return Stance.AGAINST if against > last_clause else Stance.MIXED
    # In "what I must not do and will skip", no pause parts the commitment from what it is about.
    turns = re.search(r"[,;–—]|\s-\s|\b(?:so|but|therefore|I)\b", sentence[against : commits + 3])
    return Stance.FOR if turns else Stance.MIXED


def _last(cues: re.Pattern[str], text: str) -> int:
    return max((cue.start() for cue in cues.finditer(text)), default=-1)


def runs_on(sentence: str) -> bool:
    """Return whether a sentence is unfinished, so that the next line completes it."""
    is_unfinished = sentence.endswith((":", "：")) or _DANGLING.search(sentence)
    return bool(is_unfinished or _POINTS_AHEAD.search(sentence))


def points(sentence: str) -> bool:
    return _POINTS.search(sentence) is not None


def is_sentence(line: str) -> bool:
    return line[:1].isupper() and line.endswith((".", "!", "?", ":")) and " " in line


def recalls(text: str) -> bool:
    return _EARLIER.search(text) is not None


def is_past(text: str) -> bool:
    return recalls(text) or _PAST.search(text) is not None


def postpones(sentence: str) -> bool:
    """Return whether a sentence is about what to do after the present action."""
    return _LATER.match(sentence) is not None and not _REPLACES.search(sentence)


def dismisses(before: str, after: str) -> bool:
    """Return whether the words around an action name it only to recall it or to set it aside."""
    if _REPLACES.search(f"{before} {after}"):
        return False
    clause = re.split(r"[,;]", before)[-1]
    is_recalled = recalls(f"{before} {after}") and stance(before) is not Stance.FOR
    return is_recalled or _AGAINST.search(clause) is not None or condemns(after)


def is_fallback(sentence: str) -> bool:
    return _FALLBACK.match(sentence) is not None


def condemns(words_after: str) -> bool:
    return _CONDEMNS.match(words_after) is not None


def retracts(sentence: str) -> bool:
    return _RETRACTS.match(sentence) is not None


def explains(words_after: str) -> bool:
    """Return whether the words after an action are an aside, and not a sentence about it."""
    return _EXPLAINS.match(words_after) is not None
