"""English phrases, called cues here, that show how a model regards an action that it names.

The cues settle what the layout of a reply leaves open. Where a wording is not known here, two
actions stay rivals and the model is asked again, so a gap in these lists costs a step.
"""

import enum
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
_INTENDS = _cues(r"\b(?:will|\w+['’]ll|let['’]s|let[ ](?:me|us)|going[ ]to|should|need[ ]to)\b")
_NEGATES = _cues(r"\b(?:avoid\w*|skip\w*|not|never|\w+n['’]t)\b")
_ENDS_IN_AVOID = _cues(
    r"""\b(?: avoid\w* | (?:not|never|\w+n['’]t)[ ](?:to[ ])?(?:repeat|use|try|send|do[ ]this) )
    (?:[ ]\w+){0,3} \W{0,9}$"""
)
_UNTRIED = _cues(r"\b(?:ha(?:ve|s|d)(?:[ ]not|n['’]t)(?:[ ]yet)?|not[ ]yet)[ ]\w+(?:[ ]before)?")
_NUMBERS_AN_ATTEMPT = _cues(r"\W{0,9}(?:attempt|trial|try)[ ]\#?\d+\W{0,9}")
_ACTION_NOUN = r"(?:action|answer|command|step|move|call|line|one)s?"
_POINTS_AHEAD = _cues(
    rf"""\b(?: the[ ]following(?:[ ]again)?\W{{0,9}}$ | the[ ]following[ ]{_ACTION_NOUN}\b
    | {_ACTION_NOUN}[ ]below\b(?![ ][$\d]) | as[ ]follows\b )"""
)
_POINTING_WORD = _cues(r"\b(?:this|these|here[ ](?:is|are|was))\b")
_DANGLING = _cues(
    r"""\b(?: with | was | were | tried | did | used | sent | wrote | answered | said | says | chose
    | ran | typed | avoid | repeat | like | as | use | do | not | never ) $"""
)
_LATER = _cues(
    r"""\W*(?:and[ ]|but[ ])? (?: (?:i['’]ll[ ]|i[ ]will[ ])?then | after[ ](?:that|this|which)
    | afterwards? | later | once(?![ ](?:more|again)) | next | if | otherwise | in[ ]case )\b"""
)
_FUTURE = _cues(r"\b(?:will|\w+['’]ll|can)\b")
_OPENS_A_PLAN = _cues(r"\W*(?:after|finally|(?:this|it)[ ](?:will|should|(?!is\b|was\b)\w+s))\b")
_FALLBACK = _cues(r"\W*if[ ](?:that|this|it)[ ](?:fails|does[ ]?n\S+t[ ]work)")
_REPLACES = _cues(r"\b(?:instead|rather|better|correction|actually|wait)\b")
_CALLS_IT_WRONG = _cues(
    r"""\W*(?:(?:and|but)[ ])? (?:(?:which|that|this|it)(?:[ ](?:one|answer|action))?[ ])?
    (?: failed | fails | wrong | incorrect | rejected | did[ ]?n\S+t | (?:does[ ]?|wo)n\S+t[ ]work
    | (?:is|was|would[ ]be|turned[ ]out)[ ](?:to[ ]be[ ])?
      (?: wrong | incorrect | rejected | premature | too | marked | a[ ](?:mistake|guess)
      | not[ ](?:right|correct|accepted) | what[ ]I[ ](?:did|tried)
      | my[ ](?:last|previous|earlier|first) ) )\b
    | \W*[❌✗]"""
)
_RETRACTS = _cues(
    r"""\W*(?:(?:but|however),?[ ])? (?: wait(?![ ]for) | no(?=\W*$|,) | nope | hm+ | oops
    | actually | sorry(?![ ]for) | scratch[ ]that | never[ ]?mind | ignore[ ]that | hold[ ]on
    | correction | on[ ](?:second[ ]thought|reflection)s? | let[ ]me[ ]re(?:consider|think) )\b"""
)
_BUT = _cues(r"\W*(?:but|however)\b(?!,?[ ]if)")
_FAILURE = _cues(r"\b(?:incorrect|wrong|failed|failure)\b")
_SUBJECT = re.compile(r"(?:I|I['’]\w+|We|The|This|That|There|It|No)[ ]")
_ENGLISH = _cues(r"\b(?:the|this|that|it|is|to|and|of|for|my|me|you|now|here|with|should)\b")
_CLAUSE_END = _cues(r"[,;]|\b(?:but|so)\b(?![ ]far)")
_ASIDE = _cues(
    r"\W*$|[`*\s.]*(?:[(\#–—]|-[ ]|//)|\W*(?:to|because|since|so|(?:and[ ])?then)\b(?!.*\bwould\b)"
)
_PAUSE = re.compile(r"[,;–—]|\s-\s|\b(?:so|but|therefore|I)\b")
_SENTENCE_END = re.compile(r"(?<=[.!?。])\s+|\n")


class Stance(enum.Enum):
    """How the words before an action regard it."""

    NEUTRAL = enum.auto()
    FOR = enum.auto()
    """As in "So I will answer:"."""
    MIXED = enum.auto()
    """The sentence has cues both ways, or a cue against that may be about something else."""
    AGAINST = enum.auto()
    """As in "Last time I tried:" or "I must avoid:"."""


def sentences(text: str) -> list[str]:
    return [each.strip() for each in _SENTENCE_END.split(text) if each.strip()]


def last_sentence(text: str) -> str:
    found = sentences(text[-500:].rstrip("*_ "))
    return found[-1] if found else ""


def stance(sentence: str) -> Stance:
    """Return how a sentence regards the action that follows it.

    The last cue decides, so "Lyon failed, so I will answer" is for the action.
    """
    sentence = _UNTRIED.sub("", _REASON.sub("", sentence))
    against = max(_last_position(cues, sentence) for cues in (_EARLIER, _PAST, _AGAINST))
    commits = _last_position(_COMMITS, sentence)
    last_clause = max(sentence.rstrip(",; ").rfind(mark) for mark in ",;")
    if against < 0:
        return Stance.FOR if commits >= 0 else Stance.NEUTRAL
    if against > commits:
        return Stance.AGAINST if against > last_clause else Stance.MIXED
    # In "what I must not do and will skip", no pause parts the commitment from what it is about.
    has_pause = _PAUSE.search(sentence[against : commits + 3])
    return Stance.FOR if has_pause else Stance.MIXED


def _last_position(cues: re.Pattern[str], text: str) -> int:
    """Return where the last of these cues begins in a text, or -1 if it holds none."""
    return max((cue.start() for cue in cues.finditer(text)), default=-1)


def introduces(sentence: str) -> bool:
    """Return whether a sentence announces the next line, as with a colon."""
    return sentence.endswith((":", "：")) or _POINTS_AHEAD.search(sentence) is not None


def is_unfinished(sentence: str) -> bool:
    """Return whether a sentence is unfinished, so that the next line completes it."""
    may_dangle = sentence[-1:].isalpha()
    return introduces(sentence) or (may_dangle and _DANGLING.search(sentence[-20:]) is not None)


def shows_no_intent(lead_in: str) -> bool:
    """Return whether the words that introduce an action show no intention to take it.

    "Let me go back, since that was wrong:" shows one, whatever else it says.
    """
    if stance(lead_in) in (Stance.FOR, Stance.NEUTRAL) or _NUMBERS_AN_ATTEMPT.fullmatch(lead_in):
        return False
    if _ENDS_IN_AVOID.search(lead_in):
        return True
    clauses = _CLAUSE_END.split(_UNTRIED.sub("", lead_in))
    return not any(_INTENDS.search(each) and not _NEGATES.search(each) for each in clauses)


def rules_out(lead_in: str) -> bool:
    """Return whether a lead-in is surely about the action below it, and surely against it.

    "Do not repeat:" is. "My mistake:" may as well be about the action above.
    """
    if _ENDS_IN_AVOID.search(lead_in) or "example" in lead_in.lower():
        return True
    return recalls(lead_in) and not _NEGATES.search(lead_in)


def is_english(text: str) -> bool:
    """Return whether the cues stand a chance of telling what a text says."""
    return _ENGLISH.search(text) is not None


def has_pointing_word(sentence: str) -> bool:
    """Return whether a sentence may point at the next line, with "this" or "here is"."""
    return _POINTING_WORD.search(sentence) is not None


def is_sentence(line: str) -> bool:
    """Return whether a line has a capital, several words and closing punctuation."""
    return line[:1].isupper() and line.endswith((".", "!", "?", ":")) and " " in line


def is_statement(line: str) -> bool:
    """Return whether a line is prose, with or without a full stop, and not an order."""
    return is_sentence(line) or _SUBJECT.match(line) is not None


def reports_failure(text: str) -> bool:
    return _FAILURE.search(text) is not None


def recalls(text: str) -> bool:
    """Return whether a text speaks of an earlier attempt, as with "last time" or "already"."""
    return _EARLIER.search(text) is not None


def is_past(text: str) -> bool:
    """Return whether a text speaks of an earlier attempt, or is in the past tense."""
    return recalls(text) or _PAST.search(text) is not None


def postpones(sentence: str) -> bool:
    """Return whether a sentence is about what to do after the present action."""
    return _LATER.match(sentence) is not None and not _REPLACES.search(sentence)


def plans_for_later(before: str, *, needs_future_tense: bool) -> bool:
    """Return whether the words before an action name it as a step for a later turn."""
    if needs_future_tense and not _FUTURE.search(before):
        return False
    if _OPENS_A_PLAN.match(before) and _FUTURE.search(before) and not _REPLACES.search(before):
        return _AGAINST.search(before) is None
    return postpones(before)


def dismisses(before: str, after: str) -> bool:
    """Return whether the clause that names an action only recalls it or sets it aside."""
    if _REPLACES.search(f"{before} {after}"):
        return False
    *earlier, clause = _CLAUSE_END.split(before)
    if _AGAINST.search(clause) or calls_it_wrong(after):
        return True
    if earlier and is_past(clause):  # as in "Last time, I sent"
        clause = before
    return recalls(f"{clause} {after}") and not _COMMITS.search(f"{clause} {after}")


def is_fallback(sentence: str) -> bool:
    """Return whether a sentence begins like "If that fails"."""
    return _FALLBACK.match(sentence) is not None


def calls_it_wrong(words_after: str) -> bool:
    """Return whether the words after an action begin like "which failed" or "is wrong"."""
    return _CALLS_IT_WRONG.match(words_after) is not None


def retracts(sentence: str) -> bool:
    """Return whether a sentence begins like "Wait", "Actually" or "Scratch that"."""
    return _RETRACTS.match(sentence) is not None


def begins_with_but(sentence: str) -> bool:
    """Return whether a sentence begins with "but", which may take back or only add a caveat."""
    return _BUT.match(sentence) is not None


def is_aside(words_after: str) -> bool:
    """Return whether the words after an action only explain it, as "(to be sure)" does."""
    return _ASIDE.match(words_after) is not None
