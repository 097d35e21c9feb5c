"""The code in the manual of the first release, by page."""

import re
import shlex
from pathlib import Path

_PARTS = re.split(
    r"^## (.*)\n", Path(__file__).with_name("manual-0.1.0.md").read_text("utf-8"), flags=re.M
)
PAGES = dict(zip(_PARTS[1::2], _PARTS[2::2], strict=True))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE)


def commands(page):
    """The arguments of each `primacy` command."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line]


def run_python(page, names=None, part=slice(None)):
    """Run a page's blocks in order, given the `names` that it takes for granted."""
    names = {"__name__": __name__} | (names or {})
    exec("\n".join(blocks(page, "python")[part]), names)
    return names
