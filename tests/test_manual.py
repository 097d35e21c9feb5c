"""The manual's links lead somewhere, and its shorter Python examples run."""

import re
from pathlib import Path

import generate
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
LINK = r"\]\((?!http)([^)# ]*)#?([^) ]*)"  # A title may follow the address.


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for file, anchor in re.findall(LINK, page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_index_lists_every_page():
    listed = re.findall(r"^- \[.*?\]\((.*?)\)", (ROOT / "docs/index.md").read_text("utf-8"), re.M)
    assert {ROOT / "docs" / page for page in [*listed, "index.md"]} == set(PAGES[2:])


def test_the_reference_is_up_to_date():
    pages = generate.pages().items()
    stale = [path.name for path, text in pages if path.read_text("utf-8") != text]
    assert not stale, "Run: python docs/generate.py"


@pytest.mark.parametrize(
    ("page", "result"),
    [
        ("agents/statistics", "scores-report/report.html"),
        ("agents/sweeps", "pendulum.toml"),
    ],
)
def test_the_examples_run(page, result, data_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = (ROOT / f"docs/{page}.md").read_text("utf-8"), {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), names)
    assert Path(result).exists()
