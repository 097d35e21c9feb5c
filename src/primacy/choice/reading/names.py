"""The names that labs give their columns, spelled as `name_key` spells them."""

import re
from itertools import product

from primacy.tables.table import name_key


def _numbered(*stems: str) -> frozenset[str]:
    endings = ("", "id", "n", "no", "nr", "num", "number", "idx", "index", "count")
    return frozenset(
        {stem + ending for stem, ending in product(stems, endings)}
        | {start + stem for start, stem in product(("i", "current"), stems)}
    )


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


RUNS = _numbered("run", "session", "sess", "day")

# For each role, its usual names, and then those that count only where no earlier one is present.
USUAL = {
    "participant": (
        _numbered("participant", "subject", "subj", "sub", "ppt", "pp"),
        _words("subjectcode subjectname participantcode participantname")
        | _words("id pid sid ssid uid workerid prolificpid prolificid participantprivateid vp vpn")
        | _numbered("user", "person", "player", "animal", "mouse", "rat", "monkey", "agent"),
    ),
    "trial": (
        _numbered("trial", "trl") | _words("trials trialinblock trialwithinblock blocktrial"),
        _numbered("round", "step") | _words("t"),
    ),
    "block": (
        _numbered("block", "blk") | _words("blocks"),
        _numbered("game", "episode", "round"),
        _words("blockname blockcode"),
    ),
    "problem": (_numbered("problem", "gamble"),),
    "condition": (_words("condition cond conditionid conditionname"),),
    "choice": (
        _words("choice choices chosen response action selection decision subchoose")
        | _words("chosenoption chosenarm chosenbandit chosenstimulus chosendeck selectedoption"),
        _words("resp responses actions choose selected option arm bandit deck machine pick"),
        _words("key keys keypress keypressed button buttonpressed"),
    ),
    "reward": (
        _words("reward rewards outcome outcomes payoff payoffs"),
        _words("points feedback rew rwd rewarded payout result earned earnings reinforcement"),
        _words("score money r"),
    ),
}
FIRST_CHOICES = _words("level1choice choice1 firstchoice stage1choice choicestage1 action1 c1 a1")
SECOND_CHOICES = _words("level2choice choice2 secondchoice stage2choice choicestage2 action2 c2 a2")
STATES = _words("state state2 secondstate stage2state level2state s2")
_PICTURES = ("image", "img", "picture", "pic", "symbol", "fractal")
_CUES = ("context", "cue", "stimulus", "stim", "pair", "state", *_PICTURES)
_ASPECTS = _words("type name label code file filename path pair colour color shape category")
CONTEXTS = (
    _numbered(*_CUES)
    | {cue + aspect for cue, aspect in product(_CUES, _ASPECTS | {*_PICTURES})}
    | _words("stimuli cues")
)
FORCED = _words("forced isforced forcedchoice forcedtrial isforcedtrial")
MAYBE_FORCED = _words(
    "force forcedoption forcedarm instructed isinstructed instructedtrial instructedchoice "
    "imposed free isfree freechoice freetrial"
)
FORCED_WORD = re.compile(r"(?<![a-z])(forced?|instructed)(?![a-z])|forced(choice|trial)", re.I)
FORCED_LABEL = "(forced?|instructed)([ _-]?[a-z]+)?"
TRUTH = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}
MISS_WORD = re.compile(r"miss(ed|ing)?|timed?.?out|too.?(slow|late)|no.?resp(onse)?", re.I)
NO_GO = re.compile(r"0|false|no|no.?(go|press)|withh[eo]ld", re.I)
GAINS = _words("gain gains win wins won wi")
LOSSES = _words("loss losses lose lost lo")

# Columns that say what kind of screen or phase a row records.
TAGS = _words(
    "task phase part stage expstage testpart taskpart trialpart trialtype trialtag trialname "
    "trialcategory blocktype blockname screen screenid screenname event eventtype type sender "
    "blockcode trialcode"
)


def is_participant(name: str) -> bool:
    return any(name_key(name) in tier for tier in USUAL["participant"])
