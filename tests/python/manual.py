"""The manual's pages, split into code blocks and the rest."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page):
    """The language and the code of each."""
    return BLOCK.findall((ROOT / page).read_text("utf-8"))


def prose(page):
    return BLOCK.sub("", (ROOT / page).read_text("utf-8"))


def code_spans(text):
    return re.findall(r"`([^`]+)`", text)
