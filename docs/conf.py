"""How Sphinx builds the manual: `make docs`. The pages are plain Markdown."""

import re
from importlib.metadata import version as installed

from pygments.lexers.special import TextLexer
from sphinx.application import Sphinx

project = "primacy"
release = installed("primacy")
extensions = ["myst_parser"]
myst_heading_anchors = 4
highlight_language = "text"
smartquotes = False  # They would turn the two dashes of a flag into one.
html_theme = "furo"
html_title = f"primacy {release}"
html_show_copyright = html_show_sphinx = html_copy_source = html_use_index = False
html_static_path = ["manual.css"]
html_css_files = ["manual.css"]


def add_navigation(app: Sphinx, name: str, source: list[str]) -> None:
    """The lists of index.md are the navigation. A page that none of them names is an error."""
    if name != "index":
        return
    for title, body in re.findall(r"^## (.*)\n((?:(?!## ).*\n)*)", source[0], re.MULTILINE):
        pages = re.findall(r"^- \[(.*?)\]\(([\w/-]+)\.md\)", body, re.MULTILINE)
        entries = "".join(f"{text} <{page}>\n" for text, page in pages)
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {title}\n\n{entries}```\n"


def setup(app: Sphinx) -> None:
    app.connect("source-read", add_navigation)
    app.add_lexer("csv", TextLexer)
