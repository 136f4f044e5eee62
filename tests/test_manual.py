"""The Python examples in README.md and docs/ run, and their links lead somewhere.

A page's examples run in order, as one program, in an empty folder. `db` is an empty database until
they say otherwise, and the URL of any server becomes that of a new one.
"""

import re
from pathlib import Path

import pytest

import shoal

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
CODE = re.compile(r"^```.*?^```|`[^`]*`", re.DOTALL | re.MULTILINE)
LINK = re.compile(r"\]\((?!\w+:|#)([^)#]+)")
SERVER = re.compile(r"https?://[\w.-]+:\d+")


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@each([page for page in PAGES if EXAMPLE.search(page.read_text())])
def test_examples_run(page, db, request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(), {"__name__": "__main__", "db": db}
    try:
        for example in EXAMPLE.finditer(text):
            code = SERVER.sub(lambda _: request.getfixturevalue("shoal_server"), example[1])
            # Blank lines in front make a traceback point into the page.
            exec(compile("\n" * text.count("\n", 0, example.start(1)) + code, page, "exec"), names)
        for name, test in names.items():
            if name.startswith("test_"):
                test(request.getfixturevalue("shoal_server"))
    finally:
        for value in names.values():
            if isinstance(value, shoal.Database) or type(value).__name__ == "Elasticsearch":
                value.close()


@each(PAGES)
def test_links_lead_to_files(page):
    links = LINK.findall(CODE.sub("", page.read_text()))
    assert [link for link in links if not (page.parent / link).exists()] == []
