"""`shoal consume`."""

from __future__ import annotations

import signal
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import click

import shoal
from shoal._api.arguments import as_lines
from shoal._cli.intake import say, show_notes, write_options
from shoal._cli.options import FILE
from shoal._cli.target import open_target
from shoal._cli.terminal import counted
from shoal._loading.consuming import Consuming, default_groups
from shoal._loading.readers.kafka import Message, Topics
from shoal._loading.readers.kafka_client import check_settings
from shoal._loading.rejects import Rejects

_SECONDS = click.FloatRange(min=0)


@click.command(short_help="Load JSON messages from Kafka.", context_settings={"show_default": True})
@click.argument("target")
@click.argument("index")
@click.option("--brokers", metavar="HOST:PORT[,...]", required=True, help="Kafka's brokers.")
@click.option(
    "--topic",
    metavar="NAME",
    multiple=True,
    required=True,
    help="A topic to read. Repeat it for several.",
)
@click.option(
    "--group",
    metavar="NAME",
    help="The consumer group.  [default: shoal-INDEX-ID, by the target's id]",
)
@click.option(
    "--id-from-key",
    is_flag=True,
    help="Take each document's id from its message's key, and let a tombstone delete it.",
)
@write_options
@click.option(
    "--batch-size",
    metavar="N",
    type=click.IntRange(min=1),
    default=10_000,
    help="Write a batch when it has this many messages.",
)
@click.option(
    "--batch-seconds",
    metavar="S",
    type=_SECONDS,
    default=1.0,
    help="Write a batch when it has waited this long.",
)
@click.option(
    "--until-idle",
    metavar="S",
    type=_SECONDS,
    help="Exit after this many seconds with no message, if Kafka has none left.",
)
@click.option("--config", type=FILE, help="A file of librdkafka's settings, one KEY=VALUE a line.")
@click.option(
    "-X",
    "settings",
    metavar="KEY=VALUE",
    multiple=True,
    help="A librdkafka setting. Repeat it for several.",
)
def command(
    target: str,
    index: str,
    brokers: str,
    topic: tuple[str, ...],
    group: str | None,
    id_from_key: bool,
    mappings: dict[str, Any] | None,
    rejects: Path | None,
    batch_size: int,
    batch_seconds: float,
    until_idle: float | None,
    config: Path | None,
    settings: tuple[str, ...],
    **options: Any,
) -> int:
    """Load JSON messages from Kafka topics, until Ctrl-C or SIGTERM.

    TARGET is a data folder or the URL of a server. INDEX may hold a date of each document, as in
    'events-{at:%Y-%m}'. Offsets are committed only once their messages are written, so with
    --id-from-key or --id-field each message counts exactly once.
    """
    show_notes()
    if id_from_key and options["id_field"]:
        raise shoal.BadRequest("ids come from --id-from-key or from --id-field, not from both")
    given = _settings(config, settings)
    check_settings(given)
    with ExitStack() as stack:
        file = stack.enter_context(Rejects(rejects)) if rejects else None

        def report(refused: list[tuple[Message, shoal.Refusal]]) -> None:
            for (name, partition, offset, *_), refusal in refused:
                say(f"{name}, partition {partition}, offset {offset}: {refusal.error}")
                if file:
                    file.add(refusal, topic=name, partition=partition, offset=offset)
            if file:
                file.sync()

        def stop(number: int, frame: object) -> None:
            consuming.stopping = True
            signal.signal(number, signal.SIG_DFL)  # A second one does not wait.

        db = stack.enter_context(open_target(target, create=True))
        request = as_lines(db[index].name, **options)
        group, former = (group, None) if group else default_groups(db._backend, request)
        topics = stack.enter_context(closing(Topics(brokers, topic, group, given, former)))
        consuming = Consuming(
            db._backend, request, mappings, topics, report, ids_from_keys=id_from_key
        )
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, stop)
        consuming.run(batch_size, batch_seconds, until_idle)
    click.echo(_summary(consuming, index))
    return 0


def _summary(done: Consuming, index: str) -> str:
    text = f"Loaded {counted(done.loaded, 'document')} into {index}"
    text += f", deleted {done.deleted:,}" if done.deleted else ""
    text += f", and refused {done.refused:,}." if done.refused else "."
    if done.superseded:
        text += f" Skipped {counted(done.superseded, 'message')} that newer ones had superseded."
    if done.unmatched:
        text += f" Found no document for {counted(done.unmatched, 'tombstone')}."
    return text


def _settings(config: Path | None, given: tuple[str, ...]) -> dict[str, str]:
    try:
        lines = config.read_text("utf-8-sig").splitlines() if config else []
    except UnicodeDecodeError:
        raise shoal.BadRequest(f"{config} is not UTF-8") from None
    places = [(f"{config}:{number}", line.strip()) for number, line in enumerate(lines, 1)]
    places = [(place, line) for place, line in places if line and not line.startswith("#")]
    settings = {}
    for place, line in [*places, *(("-X", option) for option in given)]:
        key, equals, value = line.partition("=")
        if not equals:  # The line is not shown, since it may be a password.
            raise shoal.BadRequest(f"{place}: a Kafka setting is written KEY=VALUE")
        settings[key.strip()] = value.strip()
    return settings
