"""Write the generated pages of docs/reference: python docs/generate.py

They are committed, so that the manual reads as Markdown. A test fails when one is out of date.
"""

from pathlib import Path

from generators import agents, api, commands, models

REFERENCE = Path(__file__).with_name("reference")
MARK = "<!-- Written by `python docs/generate.py`. Edit the docstrings, not this page. -->"


def pages() -> dict[Path, str]:
    texts = dict(api.pages()) | {
        "commands": commands.page(),
        "models": models.models_page(),
        "tasks": models.tasks_page(),
        "agents": agents.agents_page(),
        "reproduce": agents.studies_page(),
    }
    return {REFERENCE / f"{name}.md": f"{text}\n\n{MARK}\n" for name, text in texts.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
