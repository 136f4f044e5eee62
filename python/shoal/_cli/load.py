"""`shoal load`."""

from __future__ import annotations

import time
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import click
import msgspec
from rich import progress
from rich.console import Console

import shoal
from shoal._api.loading import Loading
from shoal._cli.target import open_target
from shoal._cli.terminal import counted, printable
from shoal._readers.files import read_file

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_REFUSALS_SHOWN = 100


@click.command()
@click.argument("target")
@click.argument("index")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=_FILE)
@click.option("--id-field", metavar="F", help="The field that holds each document's id.")
@click.option("--mappings", type=_FILE, help="A JSON file with the index's mappings.")
def command(
    target: str, index: str, files: tuple[Path, ...], id_field: str | None, mappings: Path | None
) -> int:
    """Load JSON Lines files into an index.

    The folder and the index are made if they are missing. A document that is refused is reported
    with its file and line, the others are kept, and the exit status is 1.
    """
    definition = _read_definition(mappings) if mappings else None
    readers = [read_file(file) for file in files]
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    started = time.monotonic()

    def report(refusal: shoal.Refusal) -> None:
        if loading.refused <= _REFUSALS_SHOWN:
            console.print(printable(str(refusal)))
        elif loading.refused == _REFUSALS_SHOWN + 1:
            console.print("Further refusals are only counted.")

    with open_target(target, create=True) as db:
        if definition is not None:
            _define(db, index, definition)
        loading = db[index]._loading(id_field, on_error=report)
        try:
            with _progress_bar(console) as bar:
                total = (
                    sum(f.stat().st_size for f in files) if all(map(Path.is_file, files)) else None
                )
                task = bar.add_task(index, total=total, documents=0, rate=0)

                def advance(consumed: int) -> None:
                    rate = loading.loaded / (time.monotonic() - started)
                    bar.update(task, advance=consumed, documents=loading.loaded, rate=rate)

                for file, chunks in zip(files, readers, strict=True):
                    loading.feed(chunks, str(file), advance)
                loading.finish(refresh=True, flush=True)
        except KeyboardInterrupt:
            kept = counted(loading.loaded, "document")
            console.print(f"Stopping. At least the first {kept} will be kept.")
            raise

    click.echo(_summary(loading, index, time.monotonic() - started))
    return 1 if loading.refused else 0


def _read_definition(path: Path) -> dict[str, Any]:
    """The file holds mappings, or the whole body of `PUT /index`."""
    try:
        given = msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise shoal.BadRequest(f"cannot read {path}: {error}") from None
    whole = given and given.keys() <= {"mappings", "settings", "aliases"}
    return given if whole else {"mappings": given}


def _define(db: shoal.Database, index: str, definition: dict[str, Any]) -> None:
    """An index that is there already must agree with the definition, or be able to."""
    with suppress(shoal.IndexExists):
        db.create_index(index, **definition)
        return
    path = "/" + quote(index, safe="")
    if settings := definition.get("settings"):
        db.request("PUT", f"{path}/_settings", settings)
    if mappings := definition.get("mappings"):
        db.request("PUT", f"{path}/_mapping", mappings)
    for name, alias in (definition.get("aliases") or {}).items():
        db.request("PUT", f"{path}/_alias/{quote(name, safe='')}", alias)


def _progress_bar(console: Console) -> progress.Progress:
    return progress.Progress(
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.fields[documents]:,} documents, {task.fields[rate]:,.0f}/s"),
        progress.TimeRemainingColumn(),
        console=console,
        transient=True,
        refresh_per_second=4,
        disable=not console.is_terminal,
    )


def _summary(loading: Loading, index: str, seconds: float) -> str:
    refused = f", and refused {loading.refused:,}" if loading.refused else ""
    return f"Loaded {counted(loading.loaded, 'document')} into {index} in {seconds:.1f} s{refused}."
