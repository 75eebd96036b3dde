"""The references have the whole interface, and what the manual names or links to exists."""

import functools
import re

import pytest

from manual import PAGES, ROOT, blocks, code_spans, prose

INTERFACE = (ROOT / "tests/python/data/interface.txt").read_text()
FOLDERS = [
    "include",
    "src",
    "python",
    "cli",
    "tapp",
    "mpi",
    "operators",
    "cmake",
    "scripts",
    "tests",
    "bench",
    "examples",
]


def words(text):
    return set(re.findall(r"\w+", " ".join(code_spans(text))))


def table_rows(page):
    """Each row, with the head of its table."""
    tables = [table.splitlines() for table in re.findall(r"(?m)(?:^\|.*\n)+", prose(page))]
    return [(head, row) for head, _, *rows in tables for row in rows]


def missing_from(page, entries):
    """An entry is a few names that must be in one row, or in its table's head."""
    rows = [words(head + row) for head, row in table_rows(page)]
    return sorted({entry for entry in entries if not any(row >= set(entry) for row in rows)})


def test_the_c_reference_is_whole():
    names = set(re.findall(r"(?m)^(?:symbol|inline|type|macro) (\w+)", INTERFACE))
    wrapped = {f"{name}_sized" for name in names}
    fields = re.findall(r"(?m)^field (\w+)\.(\w+)", INTERFACE)
    assert len(names) > 100
    entries = [(name,) for name in names - wrapped] + fields
    assert missing_from("docs/c-reference.md", entries) == []


def test_the_python_reference_is_whole():
    facts = re.findall(r"(?m)^python (?:\w+\.)*(\w+)\.(\w+)(?:\((\w+)\))?", INTERFACE)
    assert len(facts) > 100
    # These stand for arguments that are only passed on.
    unnamed = ("", "arguments", "keywords", "others")
    entries = [fact[:2] if fact[2] in unnamed else fact for fact in facts]
    assert missing_from("docs/python-reference.md", entries) == []


def test_the_python_reference_has_nothing_more():
    cells = [row.split("|")[1] for _, row in table_rows("docs/python-reference.md")]
    listed = {re.match(r"[\w.]*", span)[0] for cell in cells for span in code_spans(cell)}
    known = set(re.findall(r"\w+", INTERFACE))
    assert {word for name in listed for word in name.split(".")} - known == set()


@functools.cache
def words_of_the_sources():
    files = [file for folder in FOLDERS for file in (ROOT / folder).rglob("*")]
    sources = [file for file in files if file.suffix in (".h", ".c", ".cl", ".cmake", ".txt")]
    text = "".join(file.read_text("utf-8") for file in [ROOT / "CMakeLists.txt", *sources])
    return set(re.findall(r"\w+", text))


@pytest.mark.parametrize("page", PAGES)
def test_c_names_exist(page):
    """A name that ends in an underscore is a prefix."""
    pattern = r"(?i)(el|einloom|tapp)_\w*[^_]"
    names = {word for word in words(prose(page)) if re.fullmatch(pattern, word)}
    assert names - words_of_the_sources() == set()


@pytest.mark.parametrize("page", PAGES)
def test_files_and_make_targets_exist(page):
    code = code_spans(prose(page)) + [code for _, code in blocks(page)]
    paths = [span for span in code if re.fullmatch(rf"({'|'.join(FOLDERS)})/[\w./-]*", span)]
    assert [path for path in paths if not (ROOT / path).exists()] == []
    targets = {target for text in code for target in re.findall(r"(?m)^make ([\w-]+)", text)}
    assert targets - set(re.findall(r"(?m)^([\w-]+):", (ROOT / "Makefile").read_text())) == set()


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https:)([^)]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    assert [page for page in PAGES[1:] if f"({page})" not in prose("README.md")] == []
