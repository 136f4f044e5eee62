"""`shoal sql`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import click
import msgspec

import shoal
from shoal._cli.target import open_target
from shoal._cli.terminal import printable
from shoal._sql import formats


@click.command()
@click.argument("target")
@click.argument("statement", required=False)
@click.option(
    "--format",
    type=click.Choice(["txt", "csv", "json"]),
    default="txt",
    show_default=True,
    help="How to print the rows.",
)
@click.option(
    "--time-zone",
    default="Z",
    metavar="ZONE",
    help="The time zone of dates, such as Asia/Shanghai or +08:00.  [default: UTC]",
)
def command(target: str, statement: str | None, format: str, time_zone: str) -> None:
    """Run SQL statements.

    TARGET is a data folder or the URL of a server. With no STATEMENT, statements that each end in a
    semicolon are read at a prompt or from a pipe.
    """
    with open_target(target) as db:
        prompting = statement is None and sys.stdin.isatty()
        for text in _read(prompting) if statement is None else [statement]:
            try:
                _show(_pages(db, text, time_zone), format)
            except (shoal.Error, KeyboardInterrupt) as error:
                if not prompting:
                    raise
                click.echo(f"shoal: {printable(str(error)) or 'interrupted'}", err=True)


def _read(prompting: bool) -> Iterator[str]:
    from shoal._sql.statements import split

    if prompting:
        with suppress(ImportError):
            import readline  # noqa: F401  It gives `input` editing and a history.
        click.echo("End a statement with a semicolon. Ctrl-D or exit leaves.", err=True)
    rest = ""
    while True:
        try:
            line = input(("   > " if rest else "sql> ") if prompting else "")
        except EOFError:
            break
        except UnicodeDecodeError:
            raise click.ClickException("the statements are not UTF-8") from None
        except KeyboardInterrupt:
            if not prompting:
                raise
            click.echo()
            rest = ""
            continue
        if not rest and line.strip(" ;").lower() in ("exit", "quit"):
            return
        rest += line.removeprefix("\ufeff") + "\n"
        if ";" in line or not rest.strip():
            whole, rest = split(rest)
            yield from whole
    whole, rest = split(f"{rest};")
    yield from (*whole, *filter(None, [rest]))


def _pages(db: shoal.Database, statement: str, zone: str) -> Iterator[dict[str, Any]]:
    if any("\ud800" <= character <= "\udfff" for character in statement):
        raise shoal.BadRequest("the statement is not UTF-8")
    # A pager may keep the next page waiting.
    body = {"query": statement, "time_zone": zone, "fetch_size": 10_000, "page_timeout": "30m"}
    page = db.request("POST", "/_sql", body)
    try:
        yield page
        while "cursor" in page:
            page = db.request("POST", "/_sql", {"cursor": page["cursor"]})
            yield page
    finally:
        if "cursor" in page:
            with suppress(shoal.Error):
                db.request("POST", "/_sql/close", {"cursor": page["cursor"]})


def _show(pages: Iterator[dict[str, Any]], format: str) -> None:
    first = next(pages)
    names = [column["name"] for column in first["columns"]]
    if format == "csv":
        _write_csv([names, *first["rows"]])
        for page in pages:
            _write_csv(page["rows"])
        return
    rows = [*first["rows"], *(row for page in pages for row in page["rows"])]
    if format == "json":
        click.echo(msgspec.json.encode({"columns": first["columns"], "rows": rows}))
        return
    from rich.cells import cell_len

    lines = [
        [printable(cell) if isinstance(cell, str) else cell for cell in row]
        for row in (names, *rows)
    ]
    click.echo(formats.to_text(lines, header=True, measure=cell_len), nl=False)


def _write_csv(rows: list[list[Any]]) -> None:
    text = formats.to_csv(rows)
    if sys.stdout.isatty():
        text = "".join(f"{printable(line)}\n" for line in text.split("\r\n")[:-1])
    click.echo(text.encode(), nl=False)
