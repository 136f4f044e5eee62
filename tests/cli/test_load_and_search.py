import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from importlib import import_module

import click
import pytest

import shoal


def test_load_then_search(run, books):
    loaded = run("load", "data", "books", books, "--id-field", "id")
    assert (loaded.returncode, loaded.stderr) == (0, "")
    assert loaded.stdout.startswith("Loaded 3 documents into books")

    lines = run("search", "data", "books", "title:(desert OR planet)").stdout.splitlines()
    assert [line.split()[1] for line in lines[:2]] == ["dune", "solaris"]
    assert lines[2].startswith("2 of 2 matches")
    assert not {"\x1b", "\x9b"} & set("".join(lines))

    query = '{"range": {"year": {"gt": 1962}}}'
    answer = json.loads(run("search", "data", "books", query, "--size", 1, "--json").stdout)
    assert (answer["hits"]["total"]["value"], len(answer["hits"]["hits"])) == (2, 1)


@pytest.mark.parametrize("wrap", [False, True], ids=["mappings", "whole definition"])
def test_mappings_apply_and_loading_can_be_repeated(run, books, tmp_path, wrap):
    mappings = {"properties": {"title": {"type": "keyword"}}}
    whole = {"mappings": mappings, "settings": {"number_of_shards": 2}}
    (tmp_path / "m.json").write_text(json.dumps(whole if wrap else mappings), encoding="utf-8-sig")
    for _ in range(2):
        done = run("load", "data", "books", books, "--id-field", "id", "--mappings", "m.json")
        assert done.returncode == 0
    with shoal.open(tmp_path / "data") as db:
        assert (db["books"].count(), db["books"].count({"term": {"title": "三体"}})) == (3, 1)


def test_refusals_are_reported_and_the_rest_is_kept(run, books):
    done = run("load", "data", "books", books, "/dev/stdin", input='{"year": "soon"}\n\n{oops\n{}')
    assert done.returncode == 1
    first, second = done.stderr.splitlines()
    assert first.startswith("/dev/stdin:1: ") and "year" in first
    assert second.startswith("/dev/stdin:3: ")
    assert "Loaded 4 documents" in done.stdout and "refused 2" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("load new books missing.jsonl", "missing.jsonl"),
        ("load new books books.jsonl --mappings books.jsonl", "books.jsonl"),
        ("load data BOOKS books.jsonl", "BOOKS"),
        ("load books.jsonl books books.jsonl", "books.jsonl"),
        ("load new books.jsonl", "INDEX"),
        ("load localhost:1 books books.jsonl", "http://localhost:1"),
        ('search data books {"query":{"match_all":{}}}', "query itself"),
        ("search new books dune", "new"),
        ("search data bookz dune", "books"),
        ("search data books title:(dune", "title:(dune"),
        ('search data books {"match":', "QUERY"),
        ("search data books", "QUERY"),
        ("check new", "new"),
        ("backup new copy", "new"),
        ("backup data data", "empty"),
        ("dance", "dance"),
    ],
)
def test_a_failure_is_one_line(run, books, tmp_path, arguments, named):
    with shoal.open(tmp_path / "data") as db:
        db.create_index("books")
    done = run(*arguments.split())
    assert done.returncode != 0
    (line,) = done.stderr.splitlines()
    assert named in line
    assert not (tmp_path / "new").exists()


def test_what_the_terminal_cannot_show_is_escaped(run, books):
    run("load", "data", "books", books)
    done = run(
        "search", "data", "books", "id:santi", env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert (done.returncode, r"\u4e09\u4f53" in done.stdout) == (0, True)


def test_help_explains_every_command_and_option(run):
    listed = run("--help").stdout.partition("Commands:")[2]
    assert "..." not in listed
    for name in (line.split()[0] for line in listed.strip().splitlines()):
        options = import_module(f"shoal._cli.{name}").command.params
        assert [
            option.name
            for option in options
            if isinstance(option, click.Option) and not option.help
        ] == []


@pytest.mark.parametrize(("term", "first"), [("xterm", b"100%"), ("dumb", b"Loaded 3")])
def test_a_terminal_gets_a_progress_bar_if_it_can_redraw_one(books, tmp_path, term, first):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "shoal", "load", "data", "books", books]
    env = {"TERM": term, "PYTHONPATH": os.environ.get("PYTHONPATH", "")}
    with subprocess.Popen(command, cwd=tmp_path, stdout=theirs, stderr=theirs, env=env):
        os.close(theirs)
        shown = b""
        with suppress(OSError), open(ours, "rb", buffering=0) as terminal:  # noqa: PTH123
            while piece := terminal.read(4096):
                shown += piece
    assert first in shown.partition(b"\n")[0]


def test_ctrl_c_stops_a_load_and_keeps_its_beginning(run, tmp_path):
    command = [
        sys.executable,
        "-m",
        "shoal",
        "load",
        "data",
        "things",
        "/dev/stdin",
        "--id-field",
        "n",
    ]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as loader:
        # The refusal shows that a chunk is in. The pipe stays open, as a stalled producer's does.
        loader.stdin.write("oops\n")
        loader.stdin.writelines(f'{{"n": {n}}}{" " * 10_000}\n' for n in range(1000))
        loader.stdin.flush()
        assert loader.stderr.readline().startswith("/dev/stdin:1: ")
        loader.send_signal(signal.SIGINT)
        assert loader.wait(timeout=60) == 130
        assert loader.stderr.read().endswith("shoal: interrupted\n")
    assert run("check", "data").returncode == 0
    with shoal.open(tmp_path / "data") as db:
        kept = db["things"].count()
        assert 0 < kept == db["things"].count({"range": {"n": {"lt": kept}}})
