"""`shoal check`."""

from __future__ import annotations

import click

import shoal
from shoal._cli.target import existing_folder
from shoal._cli.terminal import counted, printable


@click.command(short_help="Look for damage in a data folder.")
@click.argument("data")
def command(data: str) -> int:
    """Verify every checksum and invariant in a data folder, which may be in use.

    Each damaged file is named, and the exit status is then 1.
    """
    with shoal.open(existing_folder(data)) as db:
        report = db.request("POST", "/_shoal/check")
    for name, index in report["indices"].items():
        verdict = "damaged" if index["faults"] else "not checked" if index["unchecked"] else "sound"
        click.echo(f"{printable(name)}: {counted(index['shards'], 'shard')}, {verdict}")
        for fault in index["faults"] + index["unchecked"]:
            click.echo(f"  {printable(fault)}")
    if not report["indices"]:
        click.echo("The folder is sound, and has no indices.")
    return 0 if report["sound"] else 1
