"""The agent, task and seed among the folder names of a layout that no library prescribes."""

import re

from primacy.stats.scores import CONTROL_TASK

Parts = tuple[str, ...]

NO_TASK = "task"
SB3_TENSORBOARD = re.compile(r"[A-Z][A-Za-z0-9]*_\d+")
# The folders in which scripts keep one run's files apart.
INNER = re.compile(
    r"((eval(uation)?s?|train(ing)?|tb|tensorboard|monitors?|logs?|results|runs)[-_]?)+", re.I
)

_NAMING_DEPTH = 3
_ENVIRONMENT = re.compile(r"[A-Za-z][A-Za-z0-9]*-v\d+")
_STATED_TASK = re.compile(r"(?<![a-z])(?:task|env|env_id|env_name|game)=([^,]+?)(?=,|_[a-z]+=|$)")
_SEED = re.compile(r"(?<![a-z])seed(?:[-_= ]|: )?(\d+)", re.I)
_NUMBERED = re.compile(r"(?:^|[-_ ])(?:run|trial|s)?[-_ ]?(\d+)$", re.I)
_SETTING = re.compile(
    r"(:|(?<![a-z])(rr|utd|lr|bs|ratio|size|width|depth|layers|envs|steps|every))[-_ ]\d+$"
    r"|\de-\d+$",
    re.I,
)
# When a run was launched: a date with a time of day, TensorBoard's default name, or a Unix time.
_LAUNCH = re.compile(
    r"(?<!\d)((20)?[1-3]\d([-_.]?)[01]\d\3[0-3]\d[-_T /][0-2]\d([-_.:]?)[0-5]\d(\4[0-5]\d)?"
    r"|[A-Z][a-z]{2}\d\d_\d\d-\d\d-\d\d_[^/_]*|1[5-9]\d{8}(\.\d+)?)(?!\d)"
)


def labels_in(parts: Parts, shared: int, task: str | None) -> tuple[str, str, str, str]:
    """The agent, the task, the seed, and how they were read.

    The agent is whatever tells this path from the others, less the seed, task and launch time.
    All paths share their first `shared` parts, of which only the nearest can name anything.
    """
    launch, words = _take_launch(parts)
    length = max((depth + 1 for depth, word in enumerate(words) if word), default=1)
    start = max(min(shared - 1, length - _NAMING_DEPTH), 0)
    seed, words = _take_seed(words[start:length])
    task, words = _take_task(words, task)
    words = ["" if INNER.fullmatch(word) else _tidied(word) for word in words]
    nearest = next(filter(None, reversed(words)), "agent")
    agent = "/".join(filter(None, words[shared - start :])) or nearest
    if launch and not seed:
        return agent, task, launch, "their paths, with each launch time as a seed"
    return agent, task, seed or "0", "their paths"


def _take_launch(parts: Parts) -> tuple[str | None, list[str]]:
    """The last launch time, which may span two folders, and the words without any."""
    path = "/".join(part.strip("/") for part in parts)
    times = [match[0].replace("/", "_") for match in _LAUNCH.finditer(path)]
    words = _LAUNCH.sub(lambda match: "/" * match[0].count("/"), path).split("/")
    return (times[-1] if times else None), [word.strip("-_ ") for word in words]


def _take_seed(words: list[str]) -> tuple[str | None, list[str]]:
    """The number after `seed`, or else the one that ends the path, and the words without it."""
    for depth, word in reversed(list(enumerate(words))):
        if match := _SEED.search(word):
            below = [each for each in words[depth + 1 :] if not SB3_TENSORBOARD.fullmatch(each)]
            return match[1], [*words[:depth], word.replace(match[0], "", 1), *below]
    if (match := _NUMBERED.search(words[-1])) and not _SETTING.search(words[-1]):
        return match[1], [*words[:-1], words[-1][: match.start()]]
    return None, words


def _take_task(words: list[str], known: str | None) -> tuple[str, list[str]]:
    """The `known` task, or else the last thing named like one, and the words without it."""
    for depth, word in reversed(list(enumerate(words))):
        short = known and len(word) > 3 and known.casefold().startswith(word.casefold())
        match = _STATED_TASK.search(word) or _ENVIRONMENT.search(word)
        if short or match or CONTROL_TASK.fullmatch(word):
            spelled, found = (match[0], match[match.lastindex or 0]) if match else (word, word)
            rest = word.replace(spelled, "", 1)
            return known or found, [*words[:depth], rest, *words[depth + 1 :]]
    return known or NO_TASK, words


def _tidied(word: str) -> str:
    """Without the separators that stood around what was taken out."""
    return re.sub(r"([-_,])[-_,]+", r"\1", word).strip("-_ ,./\\")
