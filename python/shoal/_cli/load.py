"""`shoal load`."""

from __future__ import annotations

import io
import os
import signal
import sys
import time
from itertools import count
from pathlib import Path
from typing import Any

import click

import shoal
from shoal._cli.intake import say, show_notes, write_options
from shoal._cli.target import open_target
from shoal._cli.terminal import counted
from shoal._loading.readers.columns import DATE_ORDERS, DECIMALS
from shoal._loading.readers.files import FORMATS

_INPUT = click.Path(exists=True, dir_okay=False, allow_dash=True)
_REFUSALS_SHOWN = 100


@click.command(short_help="Load files: JSON, CSV, Parquet and others.")
@click.argument("target")
@click.argument("index")
@click.argument("files", metavar="FILE...", nargs=-1, type=_INPUT)
@write_options
@click.option(
    "--fast",
    is_flag=True,
    help="Until the end, refresh rarely, sync the log lazily and keep no replicas.",
)
@click.option(
    "--format",
    type=click.Choice(FORMATS),
    help="The files' format, if their names and first bytes do not tell.",
)
@click.option(
    "--encoding",
    metavar="NAME",
    default="utf-8",
    show_default=True,
    help="The files' encoding, such as gb18030 or utf-16.",
)
@click.option(
    "--records",
    metavar="NAME",
    help="JSON: the list that holds the documents, such as data.items; . for the object itself.",
)
@click.option("--delimiter", metavar="C", help="CSV: what separates the cells; \\t for a tab.")
@click.option("--header-line", metavar="N", type=int, help="CSV: the line that names the columns.")
@click.option("--decimal", type=click.Choice(DECIMALS), help="CSV: the decimal mark.")
@click.option(
    "--date-order",
    type=click.Choice(DATE_ORDERS),
    help="CSV: the order in a date such as 03/04/2025.",
)
@click.option(
    "--base-year",
    metavar="YYYY",
    type=int,
    help="CSV: the earliest year that two digits can mean.",
)
def command(
    target: str, index: str, files: tuple[str, ...], delimiter: str | None, **options: Any
) -> int:
    """Load JSON Lines, JSON, bulk, CSV, TSV or Parquet files, which may be gzipped.

    TARGET is a data folder, which is made if it is missing, or the URL of a server. INDEX is made
    by its first document, and may hold a date of each, as in 'events-{at:%Y-%m}'. A FILE of -, or
    none, is standard input.

    A document that is refused is reported with its file and line, the others are kept, and the exit
    status is 1.
    """
    if index not in files and Path(index).suffix and os.path.isfile(index):  # noqa: PTH113  It never raises.
        raise click.UsageError(f"{index} is a file; name the INDEX before the files")
    if not files and sys.stdin.isatty():
        raise click.UsageError("give a FILE to load, or pipe one in")
    started, refusals = time.monotonic(), count(1)

    def report(refusal: shoal.Refusal) -> None:
        if (number := next(refusals)) <= _REFUSALS_SHOWN:
            say(refusal)
        elif number == _REFUSALS_SHOWN + 1:
            rejects = options["rejects"]
            say(f"Further refusals are only {f'written to {rejects}' if rejects else 'counted'}.")

    show_notes()
    # A scheduler stops a task this way, and the settings must then be restored too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with open_target(target, create=True) as db:
        try:
            result = db[index].load(
                [_standard_input() if file == "-" else file for file in files or "-"],
                delimiter="\t" if delimiter in ("\\t", "tab") else delimiter,
                on_error=report,
                progress=True,
                **options,
            )
        except (KeyboardInterrupt, shoal.Error) as error:
            for note in getattr(error, "__notes__", ()):
                say(note)
            raise
    loaded, refused = result.loaded, result.refused
    ending = f", and refused {refused:,}" if refused else ""
    seconds = time.monotonic() - started
    click.echo(f"Loaded {counted(loaded, 'document')} into {index} in {seconds:.1f} s{ending}.")
    return 1 if refused else 0


def _standard_input() -> io.FileIO:
    """The stream is unbuffered, since Python cannot exit while a thread waits inside
    `sys.stdin`."""
    stream = io.FileIO(sys.stdin.fileno(), closefd=False)
    stream.name = "<stdin>"
    return stream
