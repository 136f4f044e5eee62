"""`shoal search`."""

from __future__ import annotations

import shutil
import sys
from typing import Any
from urllib.parse import quote

import click
import msgspec

from shoal._api.queries import combined
from shoal._cli.target import open_target
from shoal._cli.terminal import counted, printable


@click.command()
@click.argument("target")
@click.argument("index")
@click.argument("query")
@click.option(
    "--size",
    type=click.IntRange(min=0),
    default=10,
    show_default=True,
    metavar="N",
    help="How many hits to show.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the REST answer.")
def command(target: str, index: str, query: str, size: int, as_json: bool) -> None:
    """Search an index, an alias or a pattern.

    TARGET is a data folder or the URL of a server. QUERY is a query string, such as
    'title:dune AND year:[1960 TO *]', or a query in JSON, such as '{"match": {"title": "dune"}}'.
    """
    body = {"query": combined(_parse(query), None), "size": size, "track_total_hits": True}
    with open_target(target) as db:
        path = f"/{quote(db[index].name, safe='', errors='replace')}/_search"
        answer = db.request("POST", path, body, params={"allow_partial_search_results": "false"})
    if as_json:
        click.echo(msgspec.json.format(msgspec.json.encode(answer)))
        return
    hits = answer["hits"]["hits"]
    for line in _table(hits):
        click.echo(line)
    total = counted(answer["hits"]["total"]["value"], "match", "matches")
    click.echo(f"{len(hits):,} of {total} in {answer['took']} ms")


def _parse(query: str) -> Any:
    # A query string can begin with a brace too, as an open range does, but no quote follows it.
    if not query.replace(" ", "").replace("\n", "").startswith('{"'):
        return query
    try:
        return msgspec.json.decode(query)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise click.BadParameter(str(error), param_hint="QUERY") from None


def _table(hits: list[dict[str, Any]]) -> list[str]:
    """Score, id and source. The source is cut to the width of a terminal, but whole in a pipe."""
    several = len({hit["_index"] for hit in hits}) > 1
    ids = [printable(f"{hit['_index']}/{hit['_id']}" if several else hit["_id"]) for hit in hits]
    id_width = max(map(len, ids), default=0)
    lines = []
    for hit, id in zip(hits, ids, strict=True):
        source = msgspec.json.format(msgspec.json.encode(hit.get("_source", {})), indent=0).decode()
        lines.append(f"{hit['_score']:8.4f}  {id:{id_width}}  {printable(source)}")
    return [_cut(line) for line in lines] if sys.stdout.isatty() else lines


def _cut(line: str) -> str:
    from rich.cells import cell_len, set_cell_size

    width = shutil.get_terminal_size().columns
    return line if cell_len(line) <= width else set_cell_size(line, width - 1) + "…"
