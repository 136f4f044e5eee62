"""`shoal backup`."""

from __future__ import annotations

from pathlib import Path

import click

from shoal._cli.target import open_target


@click.command()
@click.argument("target")
@click.argument("destination", metavar="DEST", type=click.Path(file_okay=False, path_type=Path))
def command(target: str, destination: Path) -> None:
    """Copy all indices to a new data folder, while writes go on.

    TARGET is a data folder or the URL of a server, and DEST is new or empty. The copy holds every
    write that was acknowledged before the command began. To restore it, open or serve DEST.
    """
    with open_target(target) as db:
        db._backend.backup(destination)
    click.echo(f"Backed up to {destination}.")
