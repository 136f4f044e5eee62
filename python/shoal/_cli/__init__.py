"""The command line. Each command is the `command` of the module of its name."""

from __future__ import annotations

import io
import os
import sys
from importlib import import_module
from typing import NoReturn

import click

import shoal
from shoal._cli.terminal import printable

_COMMANDS = ["load", "consume", "search", "sql", "serve", "check", "backup"]
_INTERRUPTED = 130


class _Commands(click.Group):
    """Imports a command only when it is needed, so that a search does not pay for the server."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = import_module(f"{__name__}.{cmd_name}").command
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(shoal.__version__, prog_name="shoal")
def _shoal() -> None:
    """Elasticsearch as a pip install. The commands work on a data folder, or on a server's URL."""


def main() -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A document may have characters that the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = _shoal.main(prog_name="shoal", standalone_mode=False)
        sys.stdout.flush()
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except (click.Abort, KeyboardInterrupt):
        _fail("interrupted", _INTERRUPTED)
    except BrokenPipeError:
        # Whoever was reading, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (shoal.Error, OSError) as error:
        _fail(str(error), 1)
    sys.exit(status or 0)


def _fail(message: str, status: int) -> NoReturn:
    click.echo(f"shoal: {printable(message)}", err=True)
    sys.exit(status)
