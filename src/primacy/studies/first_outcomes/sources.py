"""Where the laboratories' files come from, and where they are looked for."""

from dataclasses import dataclass
from pathlib import Path

from primacy.cache import PinnedFile, cache_folder
from primacy.errors import PrimacyError

HOST = "https://raw.githubusercontent.com"


@dataclass(frozen=True)
class LabFile:
    """The file `path` of a GitHub repository, which belongs in the cache's `labs/FOLDER`.

    Attributes:
        commit, sha256: Only a file that has them is fetched.
        export: The name of a CSV export that may stand in for it.
    """

    folder: str
    repository: str
    path: str
    commit: str = ""
    sha256: str = ""
    export: str = ""

    @property
    def name(self) -> str:
        return f"{self.folder}/{Path(self.path).name}"

    @property
    def pinned(self) -> PinnedFile:
        url = f"{HOST}/{self.repository}/{self.commit}/{self.path}"
        return PinnedFile("labs", self.name, url, self.sha256)

    @property
    def remedy(self) -> str:
        if self.sha256:
            return "Run `primacy fetch labs`."
        return f"Save {self.path} from github.com/{self.repository} as labs/{self.name}."

    def find(self) -> Path | None:
        """The user's copy, which may be gzipped."""
        names = [self.name, *([f"{self.folder}/{self.export}"] if self.export else [])]
        paths = (cache_folder() / "labs" / (name + end) for name in names for end in ("", ".gz"))
        return next((path for path in paths if path.is_file()), None)


_ROBOTS = "nivlab/RobotFactory"
_ROBOTS_COMMIT = "f5ca2c31ff13b06e7108a624334be9ecbcdb6004"

GERSHMAN = LabFile(
    "gershman2018",
    "sjgershm/exploration",
    "data1.csv",
    "3116a7dbb44fb9900d47c3a5259363a00656a2fb",
    "e84d9a294f1119913f0f4ae781b5f18b3c361193d8825746cb7e232a65e943ef",
)
BAHRAMI = LabFile(
    "bahrami2020",
    "XinxiaomengLiu/A-Comparative-Analysis-of-DNN-and-RL-Models",
    "DataAllSubjectsRewards.csv",
    "24fc2071d6e15a8b77f40ea6099d80169a75fcbf",
    "32c013d8c916065ac602c10fbc3bb6ad5b8966a1925ed79c68082d00114fd116",
)
NUSSENBAUM = LabFile(
    "nussenbaum2020",
    "hartleylabnyu/online_two_step_replication",
    "analysis_code_and_data/data/online/online_mat_files/online_data_for_matlab.txt",
    "6272daa4c172115a98c808a476252c57b8804d4e",
    "d9a7f2a55fc4089478688c3995bcfeb5481b206a390dfd137f372aa5118df276",
)
ZOROWITZ = LabFile(
    "zorowitz2023",
    _ROBOTS,
    "study02/data/s1/pgng.csv",
    _ROBOTS_COMMIT,
    "2f7f62a93a77a25f136886827b566ad5858aed8caf41ff604c78b161046f0966",
)
ZOROWITZ_EXCLUSIONS = LabFile(
    "zorowitz2023",
    _ROBOTS,
    "study02/data/s1/reject.csv",
    _ROBOTS_COMMIT,
    "9d0a9206e40762809404d7f248e07f4f94fa8a551fa2c438c9b29289ef5d4166",
)
TOMOV = LabFile("tomov2020", "tomov/Exploration-Data-Analysis", "data.csv")
MASON = LabFile("mason2024", "yuki-961004/binaryRL", "data/Mason_2024_Exp1.rda", export="exp1.csv")
BAVARD = LabFile("bavard2021", "hrl-team/range", "data.mat")
STEINGROEVER = tuple(
    LabFile("steingroever2015", "kiansweeney11/ca4015-assignment-1", f"{series}_100.csv")
    for series in ("choice", "wi", "lo")
)

PINNED = GERSHMAN, BAHRAMI, NUSSENBAUM, ZOROWITZ, ZOROWITZ_EXCLUSIONS


def fetch_labs() -> list[Path]:
    """Download the pinned files into the cache. One that fails does not hold back the others."""
    paths, failures = [], []
    for file in PINNED:
        try:
            paths.append(file.pinned.download())
        except PrimacyError as error:
            failures.append(str(error))
    if failures:
        raise PrimacyError("\n".join(failures))
    return paths
