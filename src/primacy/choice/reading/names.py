"""The names that labs give their columns, spelled as `name_key` spells them."""

from itertools import product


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
GAINS = _words("gain gains win wins won wi")
LOSSES = _words("loss losses lose lost lo")

# Columns that say what kind of screen or phase a row records.
TAGS = _words(
    "task phase part stage expstage testpart taskpart trialpart trialtype trialtag trialname "
    "trialcategory blocktype blockname screen screenid screenname event eventtype type sender "
    "blockcode trialcode"
)
