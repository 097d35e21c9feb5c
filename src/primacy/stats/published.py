"""The learning curves that Nikishin et al. (2022) released, as long tables in the data cache."""

import gzip
import hashlib
import io
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from primacy.cache import cache_folder, download
from primacy.errors import PrimacyError
from primacy.files import atomic_write
from primacy.outputs import set_aside, sole_writer
from primacy.tables import limits

COMMIT = "502ec52131471646cce871f9b7a94fac3cd2e651"
ARCHIVE_URL = f"https://github.com/evgenii-nikishin/rl_with_resets/archive/{COMMIT}.zip"
# GitHub does not promise the same archive bytes for ever, so the numbers are what is pinned.
DIGESTS = {
    "sac": "18c35456948aae5d57f9dc854afdf94155becf1244294433a07b82e7458be0a0",
    "drq": "fd1100591699110cb5acfbb513ac0020201efc55f7088d49fb2a9510794e9c34",
    "spr": "14a6713a72104f273c65f6cf1ed8e9954a94126b3cbcf85c316bfd478b4457f1",
}

_CONTROL_COLUMNS = ["agent", "task", "seed", "env_step", "return"]
_ATARI_COLUMNS = ["agent", "game", "run", "agent_step", "hns"]
_ATARI_STEPS = range(10_000, 100_001, 10_000)


def fetch_scores() -> list[Path]:
    """Download the SAC, DrQ and SPR curves, unless sound copies are cached. Return their paths.

    They come from `evgenii-nikishin/rl_with_resets` at a fixed commit, and their numbers are
    checked against pinned digests. The download is tested only against a local imitation of it.
    """
    paths = {name: cache_folder() / "scores" / f"primacy_{name}.csv.gz" for name in DIGESTS}
    wanted = [name for name, path in paths.items() if not _is_sound(path, DIGESTS[name])]
    if wanted:
        with sole_writer(paths["sac"].parent):
            tables = _download_tables(wanted)
            for name in [name for name in wanted if digest(tables[name]) == DIGESTS[name]]:
                if paths[name].exists():
                    set_aside(paths[name])
                with atomic_write(paths[name]) as file:
                    file.write(gzip.compress(tables[name].to_csv(index=False).encode(), 6, mtime=0))
                wanted.remove(name)
    if wanted:
        raise PrimacyError(
            f"The curves for {', '.join(wanted)} in {ARCHIVE_URL} are not the expected numbers, "
            "so they were not saved. Try again, and report it if this persists."
        )
    return list(paths.values())


def digest(table: pd.DataFrame) -> str:
    """A hash of a five-column table's content, to four decimals, whatever the order of its rows."""
    columns = (table[name].tolist() for name in table)
    lines = (
        f"{agent},{task},{seed},{step:.0f},{round(score, 4) + 0.0:.4f}"
        for agent, task, seed, step, score in zip(*columns, strict=True)
    )
    return hashlib.sha256("\n".join(sorted(lines)).encode()).hexdigest()


def _is_sound(path: Path, expected: str) -> bool:
    try:
        return digest(pd.read_csv(path)) == expected
    except (OSError, EOFError, ValueError, TypeError, zlib.error):
        return False


def _download_tables(names: list[str]) -> dict[str, pd.DataFrame]:
    with tempfile.TemporaryDirectory() as scratch:
        file = download(ARCHIVE_URL, Path(scratch, "archive.zip"))
        try:
            with zipfile.ZipFile(file) as archive:
                limits.check_bytes(ARCHIVE_URL, sum(m.file_size for m in archive.infolist()))
                return {name: _table(archive, name) for name in names}
        except (zipfile.BadZipFile, zlib.error, ValueError, EOFError) as error:
            raise PrimacyError(f"{ARCHIVE_URL} arrived damaged ({error}). Try again.") from error


def _table(archive: zipfile.ZipFile, name: str) -> pd.DataFrame:
    rows: list[tuple] = []
    for member in sorted(archive.namelist()):
        path = PurePosixPath(member)
        if name != "spr" and path.match(f"curves/{name}/*/*/*.txt"):
            rows += _control_rows(name, path, archive.read(member))
        elif name == "spr" and path.match("curves/spr/*.npy"):
            rows += _atari_rows(path, archive.read(member))
    return pd.DataFrame(rows, columns=_ATARI_COLUMNS if name == "spr" else _CONTROL_COLUMNS)


def _control_rows(name: str, path: PurePosixPath, content: bytes) -> Iterator[tuple]:
    """`SETTINGS/TASK/SEED.txt` has a step and a return on each line."""
    settings, task = path.parts[-3:-1]
    ratio = re.search(r"updates_per_step_(\d+)", settings)
    agent = name + ("+resets" if "resets_True" in settings else "")
    agent += f"_rr{ratio[1]}" if ratio and name == "sac" else ""
    for step, score in np.loadtxt(io.BytesIO(content), ndmin=2).tolist():
        yield agent, task, int(path.stem), int(step), score


def _atari_rows(path: PurePosixPath, content: bytes) -> Iterator[tuple]:
    """`AGENT_GAME.npy` has human-normalised scores. Its axis of length ten is the steps."""
    agent, _, game = path.stem.partition("_")
    scores = np.atleast_2d(np.load(io.BytesIO(content), allow_pickle=False).squeeze())
    for run, curve in enumerate(scores if scores.shape[1] == len(_ATARI_STEPS) else scores.T):
        for step, score in zip(_ATARI_STEPS, curve.tolist(), strict=False):
            yield agent, game.replace("_", ""), run, step, score
