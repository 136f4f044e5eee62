"""What `load` and `consume` have in common."""

from __future__ import annotations

import logging
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click
import msgspec

import shoal
from shoal._cli.terminal import printable

Command = TypeVar("Command", bound=Callable[..., Any])

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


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


def write_options(command: Command) -> Command:
    options = [
        click.option(
            "--id-field",
            metavar="F[,F...]",
            multiple=True,
            callback=_id_fields,
            help="The field, or the fields, that make each document's id.",
        ),
        click.option(
            "--mappings",
            type=FILE,
            callback=_definition,
            help="A JSON file with the index's mappings, or with its whole definition.",
        ),
        click.option(
            "--rejects",
            type=click.Path(dir_okay=False, path_type=Path),
            help="A file to append refused documents to, each with its place and reason.",
        ),
        click.option("--pipeline", metavar="NAME", help="An ingest pipeline to run them through."),
        click.option("--routing", metavar="KEY", help="One routing value for them all."),
        click.option(
            "--op-type",
            type=click.Choice(["index", "create"]),
            default="index",
            help="With create, a document whose id is taken is refused.",
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command
