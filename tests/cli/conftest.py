import json
import subprocess
import sys

import pytest


@pytest.fixture
def run(tmp_path):
    """Runs the real command in `tmp_path`."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "shoal", *map(str, arguments)]
        done = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, timeout=120, **options
        )
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture
def books(tmp_path):
    rows = [
        {"id": "dune", "title": "Dune, the desert planet", "year": 1965},
        {"id": "solaris", "title": "Solaris, the ocean planet \x1b[31m\x9b", "year": 1961},
        {"id": "santi", "title": "三体", "year": 2008},
    ]
    (tmp_path / "books.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return "books.jsonl"
