"""Run the tutorials in an empty folder, with the primacy that this Python has installed.

    PYTHON docs/run_tutorials.py [--write] [NAME ...]

The blocks of a page run in order, and its Python blocks share their names.

- A block whose first line is `# NAME.py` or `# NAME.toml` is saved as that file, for every page.
- A `text` block holds lines that the block before it must print. Numbers may differ, as they do
  between processors. So a comment `<!-- check: EXPRESSION -->` states what the page concludes.
- A picture's title is the file that the tutorial must have drawn.

`--write` puts the printed numbers and the pictures into the pages. Then read the prose again.
"""

import argparse
import contextlib
import io
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

PAGES = {page.stem: page for page in sorted(Path(__file__).resolve().parent.glob("tutorials/*.md"))}

_FILE = re.compile(r"^```\w+\n(# (\w+\.(?:py|toml))\n.*?)^```", re.MULTILINE | re.DOTALL)
_STEP = re.compile(
    r"^```(?P<kind>\w+)\n(?P<body>.*?)^```"
    r"|<!-- check: (?P<claim>.*?) -->"
    r'|!\[[^]]*\]\((?P<picture>\S+) "(?P<drawn>[^"]+)"\)',
    re.MULTILINE | re.DOTALL,
)


@dataclass
class Walk:
    """One reader's way through a page, in the current folder."""

    names: dict = field(default_factory=dict)
    printed: str = ""
    pictures: dict[str, bytes] = field(default_factory=dict)

    def step(self, found: re.Match[str]) -> str:
        """Do what this piece of the page says, and give the piece as it should stand."""
        if found["claim"]:
            if not eval(f"({found['claim']})", {"read": pd.read_csv, **self.names}):
                sys.exit(f"This no longer holds: {found['claim']}")
        elif found["picture"]:
            self.pictures[found["picture"]] = Path(found["drawn"]).read_bytes()
        elif found["kind"] == "text":
            return f"```text\n{''.join(matching(found['body'], self.printed))}```"
        elif not _FILE.match(found[0]):
            self.printed = {"sh": shell, "python": self.python}[found["kind"]](found["body"])
            print(self.printed, end="", flush=True)
        return found[0]

    def python(self, code: str) -> str:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(code, self.names)
        return printed.getvalue()


def shell(commands: str) -> str:
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    done = subprocess.run(["bash", "-ec", commands], env=os.environ | {"PATH": path}, **streams)
    if done.returncode:
        sys.exit(f"{commands}{done.stdout}That ended with status {done.returncode}.")
    return done.stdout


def matching(shown: str, printed: str) -> list[str]:
    """The printed lines that the shown ones stand for, in order."""
    lines = iter(printed.splitlines(keepends=True))
    found = []
    for line in shown.splitlines():
        found.append(next((each for each in lines if _words(each) == _words(line)), ""))
        if not found[-1]:
            sys.exit(f"The page shows a line that was not printed: {line}")
    return found


def _words(line: str) -> list[str]:
    return re.sub(r"[-−]?\d[\d,]*(\.\d+)?(e-?\d+)?", "0", line).split()


def run(page: Path, write: bool = False) -> None:
    walk, text = Walk(), page.read_text("utf-8")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for each in page.parent.glob("*.md"):
            for content, name in _FILE.findall(each.read_text("utf-8")):
                Path(name).write_text(content, "utf-8")
        sys.path.insert(0, folder)
        fresh = _STEP.sub(walk.step, text)
        sys.path.remove(folder)
    if write:
        page.write_text(fresh, "utf-8")
        for picture, content in walk.pictures.items():
            (page.parent / picture).write_bytes(content)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(PAGES)}")
    parser.add_argument("--write", action="store_true", help="update the outputs and pictures")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - PAGES.keys():
        parser.error(f"There is no tutorial {min(unknown)}. Choose from {', '.join(PAGES)}.")
    for name in arguments.names or PAGES:
        print(f"== {name}", flush=True)
        run(PAGES[name], arguments.write)
