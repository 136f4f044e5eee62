"""What `load` and `consume` have in common."""

from __future__ import annotations

import logging
import sys
from pathlib import Path
from typing import Any

import click
import msgspec

import shoal
from shoal._cli.options import FILE, together
from shoal._cli.terminal import printable


def say(message: object) -> None:
    # `sys.stderr` is looked up each time, since a progress bar puts itself in its place.
    print(printable(str(message)), file=sys.stderr, flush=True)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def show_notes() -> None:
    log = logging.getLogger("shoal.load")
    log.setLevel(logging.INFO)
    log.addHandler(_Notes())


def _id_fields(context: click.Context, option: object, values: tuple[str, ...]) -> list[str]:
    return [field.strip() for value in values for field in value.split(",")]


def _definition(context: click.Context, option: object, path: Path | None) -> Any:
    try:
        return path and msgspec.json.decode(path.read_text("utf-8-sig"), type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise shoal.BadRequest(f"cannot read {path}: {error}") from None


write_options = together(
    click.option(
        "--id-field",
        metavar="F[,F...]",
        multiple=True,
        callback=_id_fields,
        help="Take each document's id from these fields, so that loading it again doubles nothing.",
    ),
    click.option(
        "--mappings",
        type=FILE,
        callback=_definition,
        help="A JSON file with the index's mappings, or with mappings, settings and aliases.",
    ),
    click.option(
        "--rejects",
        type=click.Path(dir_okay=False, path_type=Path),
        help="Append refused documents to this file, each with its place and reason.",
    ),
    click.option("--pipeline", metavar="NAME", help="Run documents through this ingest pipeline."),
    click.option("--routing", metavar="KEY", help="Give all documents this routing value."),
    click.option(
        "--op-type",
        type=click.Choice(["index", "create"]),
        default="index",
        show_default=True,
        help="If an id is taken, index replaces the document and create refuses the new one.",
    ),
)
